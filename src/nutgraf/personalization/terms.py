"""Compilation of a list of interests into the terms and surface forms that matching searches for."""

import re
from collections.abc import Collection, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nutgraf.kernels.characters import is_unspaced
from nutgraf.kernels.tokens import HashTable
from nutgraf.personalization.topics import InterestTopics
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.keywords import Lexicon
from nutgraf.text.language import get_stop_words
from nutgraf.text.tokenizer import UNKNOWN_ID, tokenize
from nutgraf.utils.arrays import Floats, normalize_l2
from nutgraf.utils.strings import compute_join_offsets

# Capitalization rates. The embedding table gives an unknown word a rate of 0.5.
PROPER_NOUN_CAPITALIZATION_RATE = 0.9
_SURNAME_CAPITALIZATION_RATE = 0.6
_NAME_PART_CAPITALIZATION_RATE = 0.3

# Cosine similarities between an acronym and the words of its expansion.
_MIN_EXPANSION_WORD_SIMILARITY = 0.17
_MIN_EXPANSION_MEAN_SIMILARITY = 0.33
_MIN_NAME_EXPANSION_MEAN_SIMILARITY = 0.25

_IDF_SMOOTHING = 0.1
_PHRASE_IDF_BONUS = 0.1  # added to the idf of a phrase's rarest word
_MAX_TERM_IDF = 0.55
_TOTAL_MATCH_WEIGHT = 1.001  # above 1, so that rounding cannot make the sum of an interest's weights less

_COMPOUNDING_LANGUAGES = frozenset("da de fi hu nb nl no sv".split())
_MIN_COMPOUND_PART_CHARS = 4

_SYMBOL_SUFFIX = re.compile(r"[+#]+$")  # distinguishes C++ and C# from C


class MatchLevel(IntEnum):
    """How directly a sentence matches an interest."""

    NONE = 0
    SEMANTIC = 1  # related words, or the interest's words in any order
    VARIANT = 2  # an inflected form, the initials or the surname
    VERBATIM = 3


class Word(NamedTuple):
    """One token of an interest.

    Attributes:
        text: The token as the user typed it.
        hash: The tokenizer's case-insensitive hash of `text`.
        token_id: The index in the embedding table, or `UNKNOWN_ID`.
        stem_id: The id that all inflected forms of the word share.
    """

    text: str
    hash: int
    token_id: int
    stem_id: int


class SurfaceForm(NamedTuple):
    """A sequence of tokens that names an interest.

    Attributes:
        interest_index: The interest's index in `Terms.phrases`.
        stem_ids: The stem id of each token.
        anchor_index: The index in `stem_ids` of the rarest token. The search starts at its occurrences.
        requires_uppercase: Whether every letter must be uppercase in the document.
        is_surname: Whether the form is only the last word of a person's name.
    """

    interest_index: int
    stem_ids: list[int]
    anchor_index: int
    requires_uppercase: bool = False
    is_surname: bool = False


def is_acronym_expansion(acronym_id: int, token_ids: list[int], *, is_name: bool) -> bool:
    """Return whether a phrase whose initials spell an acronym is that acronym's expansion.

    Two or three initials fit many phrases, so the embeddings must be similar too.

    Args:
        acronym_id: The acronym's index in the embedding table.
        token_ids: The indices in the embedding table of the phrase's words, one for each letter.
        is_name: Whether the phrase is a proper name, which needs less similarity.
    """
    table = load_embedding_table()
    # The embedding of an acronym such as WHO is that of the stop word.
    lacks_embedding = acronym_id == UNKNOWN_ID or not table.topicality.item(acronym_id)
    if is_name and len(token_ids) > 2 and (len(token_ids) > 3 or lacks_embedding):
        return True
    vectors = table.get_vectors(np.array([acronym_id, *token_ids]))
    similarities = vectors[1:].dot(vectors[0])
    min_mean = _MIN_NAME_EXPANSION_MEAN_SIMILARITY if is_name else _MIN_EXPANSION_MEAN_SIMILARITY
    return bool(similarities.min() >= _MIN_EXPANSION_WORD_SIMILARITY and similarities.mean() >= min_mean)


def compile_compound_pattern(word: str) -> re.Pattern[str]:
    """Return a pattern for `word` as the first or the last part of a compound: "Fußball" in "Fußballverein".

    The rest must be long enough to be a word, so that "Reis" is not found in "Preis" nor "Auto" in "Autor".
    """
    part = re.sub("ß|ss", "(?:ß|ss)", re.escape(word.lower()))
    first_part = rf"(?<!\w){part}(?!\w?en\b|ern\b|ung|isch|lich|ier)(?=\w{{3}})"
    last_part = rf"(?<=\w{{4}})(?<!tran){part}(?=(?:e[mnrs]?|[ns]|ern)?\b)"  # "Transport" is not a sport.
    return re.compile(f"(?={part})(?:{first_part}|{last_part})", re.IGNORECASE)


class Phrase:
    """The lexical analysis of one interest.

    Args:
        interest: The interest as the user typed it.
        words: The tokens of `interest`.
        language: The ISO 639-1 code of the documents to match.

    Attributes:
        words: All tokens.
        hashes: The hash of each of `words`.
        content_words: The `words` that are not stop words.
        proper_nouns: The `content_words` that are usually capitalized, or are unknown and typed capitalized.
        symbol_suffix: The "++" of "C++", or "".
        requires_capital: Whether only capitals distinguish it from stop words: "US", "IT", "The Who".
        is_acronym: Whether it is one word of initials, such as "AI".
        is_name: Whether it is a proper name other than an acronym.
        has_homonym: Whether it is a capitalized name that is another word in lowercase: "Apple", "Turkey".
        initials: The uppercase initials of 2 to 5 `content_words`, or "".
        has_surname: Whether it is a person's full name, whose last word alone is a mention.
    """

    def __init__(self, interest: str, words: list[Word], language: str) -> None:
        stop_words = get_stop_words(language)
        self.words = words
        self.hashes = [word.hash for word in words]
        self.content_words = [word for word in words if word.text.lower() not in stop_words]
        self.proper_nouns = list(filter(_is_proper_noun, self.content_words))
        self.symbol_suffix = match[0] if (match := _SYMBOL_SUFFIX.search(interest)) else ""
        self.requires_capital = not self.content_words and not interest.islower()
        self.is_acronym = len(words) == 1 and _is_acronym(interest, words[0])
        self.is_name = (
            bool(self.proper_nouns) and all(map(_is_name_part, self.content_words)) and not self.is_acronym
        )
        self.has_homonym = (
            self.is_name
            and len(words) == 1
            and not interest.islower()
            and _get_capitalization_rate(words[0]) > PROPER_NOUN_CAPITALIZATION_RATE
        )
        self.initials = _get_initials(self.content_words)
        self.has_surname = language == "en" and self._is_full_name()

    @property
    def informative_words(self) -> list[Word]:
        """The words that indicate the interest in isolation: "York" but not "New" in "New York"."""
        if self.symbol_suffix:
            return []
        return self.proper_nouns if self.is_name else self.content_words

    @property
    def allows_any_order(self) -> bool:
        """Whether the words match in any order. Those of a name or of a Chinese word do not."""
        return len(self.words) == 1 or not (
            self.is_name or any(is_unspaced(word.text[0]) for word in self.words)
        )

    def generate_variants(self) -> list[str]:
        """Return the other spellings: "birdwatching" for "bird watching", "U.S." for "US", and initials.

        `initials` is followed by its dotted form.
        """
        texts = [word.text for word in self.words]
        if self.is_acronym:
            return [".".join(texts[0].upper())]
        compound = "".join(texts)
        if len(texts) < 2 or not compound.isascii():
            return []
        initial_variants = [self.initials, ".".join(self.initials)] if self.initials else []
        is_dotted_acronym = all(len(text) == 1 for text in texts)
        return [compound.upper() if is_dotted_acronym else compound.lower(), *initial_variants]

    def compile_expansion_pattern(self) -> re.Pattern[str]:
        """Return a pattern for consecutive words whose initials spell this phrase, which is an acronym."""
        first_initial, *later_initials = [f"[{char.upper()}{char.lower()}]" for char in self.words[0].text]
        later_words = [
            rf"(?:\s++|-)(?:(?:of|the|and|for|on) )*+{initial}\w{{3,}}+" for initial in later_initials
        ]
        return re.compile(rf"{first_initial}(?<!\w.)\w{{2,}}+{''.join(later_words)}")

    def _is_full_name(self) -> bool:
        """Return whether this is first names and a surname, which may be a common word such as Brown."""
        if not 2 <= len(self.content_words) == len(self.words) <= 3:
            return False
        *first_names, surname = self.words
        return self.proper_nouns[: len(first_names)] == first_names and (
            surname in self.proper_nouns or _get_capitalization_rate(surname) > _SURNAME_CAPITALIZATION_RATE
        )


class Terms:
    """A list of interests, compiled once for any number of documents in one language.

    The terms are the stems that occur in the interests, followed by one phrase term for each interest that
    has several informative words and is not a name.

    Args:
        interests: The words and phrases to search for.
        language: The ISO 639-1 code of the documents to match.
        literal_indices: The interests that have no topics, such as the words of a query.
        mute_count: How many of the last `interests` are mutes.

    Attributes:
        phrases: The analysis of each interest.
        topics: The topics of the interests, or None if none may have any.
        homonym_terms: The terms that occur only in interests with a homonym, and in no mute.
        compound_patterns: The index and the pattern of each interest that may be part of a compound.
        surface_forms: The surface forms of all interests, by the stem id of their anchor token.
        expansion_patterns: The index and the expansion pattern of each interest that is an English acronym.
        stem_table: Maps the stem id of each stem term to its index plus 1.
        term_weights: The weight of each term in each interest, shape (n_interests, n_terms). The weights of
            an interest's stems sum to 1, and its phrase term has weight 1.
        match_weights: The same shape. A sentence matches an interest semantically if the weights of the
            terms that it matches sum to at least 1.
        interest_vectors: The embedding of each interest, shape (n_interests, embedding_dim).
        vectors: The embedding of each term, shape (n_terms, embedding_dim).
        idf: The inverse document frequency of each term, shape (n_terms,).
        is_name: Whether similar words do not match a term, shape (n_terms,). The embedding of Sweden is
            similar to that of Norway, but Sweden is not a match for it.
        single_word_names: The lowercase text of each one-word name, by term index.
    """

    def __init__(
        self,
        interests: tuple[str, ...],
        language: str,
        literal_indices: Collection[int] = (),
        mute_count: int = 0,
    ) -> None:
        table = load_embedding_table()
        self.phrases = [
            Phrase(interest, words, language)
            for interest, words in zip(interests, _tokenize_phrases(interests, language), strict=True)
        ]
        self.topics: InterestTopics | None = None
        if len(literal_indices) < len(interests):
            names = ["" if index in literal_indices else name for index, name in enumerate(interests)]
            self.topics = InterestTopics(names, [phrase.is_name for phrase in self.phrases], mute_count)
        self.compound_patterns = [
            (interest_index, compile_compound_pattern(phrase.words[0].text))
            for interest_index, phrase in enumerate(self.phrases)
            if language in _COMPOUNDING_LANGUAGES
            and len(phrase.words) == len(phrase.informative_words) == 1
            and len(phrase.words[0].text) >= _MIN_COMPOUND_PART_CHARS
        ]
        self.surface_forms = _index_surface_forms(self.phrases, language)
        self.expansion_patterns = [
            (interest_index, phrase.compile_expansion_pattern())
            for interest_index, phrase in enumerate(self.phrases)
            if phrase.is_acronym and language == "en"
        ]

        token_ids_by_stem = dict.fromkeys(self.surface_forms, UNKNOWN_ID) | {
            word.stem_id: word.token_id for phrase in self.phrases for word in phrase.informative_words
        }
        term_indices = {stem_id: index for index, stem_id in enumerate(sorted(token_ids_by_stem))}
        token_ids = np.array([token_ids_by_stem[stem_id] for stem_id in term_indices], np.intp)
        self.stem_table = HashTable.from_arrays(
            np.array(list(term_indices), np.uint32), np.arange(1, len(term_indices) + 1)
        )
        multiword_indices = [
            interest_index
            for interest_index, phrase in enumerate(self.phrases)
            if len(phrase.informative_words) > 1 and not phrase.is_name
        ]
        self.term_weights, self.match_weights = _compute_term_weights(
            self.phrases, term_indices, multiword_indices
        )

        stem_weights = self.term_weights[:, : len(term_indices)]
        stem_vectors, stem_idf = table.get_vectors(token_ids), table.idf.take(token_ids)
        self.interest_vectors: Floats = normalize_l2(stem_weights.dot(stem_vectors))
        self.vectors: Floats = np.concatenate([stem_vectors, self.interest_vectors[multiword_indices]])
        phrase_idf = ((stem_weights[multiword_indices] > 0) * stem_idf).max(1, initial=0) + _PHRASE_IDF_BONUS
        self.idf: Floats = np.concatenate([stem_idf, phrase_idf]).clip(None, _MAX_TERM_IDF)

        common_stem_ids = {
            word.stem_id for phrase in self.phrases if not phrase.is_name for word in phrase.informative_words
        }
        self.is_name = np.array(
            [stem_id not in common_stem_ids for stem_id in term_indices] + [False] * len(multiword_indices)
        )
        caseless_stem_ids = {
            word.stem_id
            for index, phrase in enumerate(self.phrases)
            if not phrase.has_homonym or index >= len(interests) - mute_count
            for word in phrase.words
        }
        self.homonym_terms = {
            term_indices[phrase.words[0].stem_id]
            for phrase in self.phrases
            if phrase.has_homonym and phrase.words[0].stem_id not in caseless_stem_ids
        }
        self.single_word_names = {
            term_indices[phrase.words[0].stem_id]: phrase.words[0].text.lower()
            for phrase in self.phrases
            if phrase.is_name and len(phrase.words) == 1 and phrase.informative_words
        }


def _get_capitalization_rate(word: Word) -> float:
    """Return the fraction of the uses of `word` that are capitalized."""
    return load_embedding_table().capitalization_rates.item(word.token_id)


def _is_proper_noun(word: Word) -> bool:
    """Return whether `word` is usually capitalized, or is unknown and was typed capitalized."""
    return _get_capitalization_rate(word) > PROPER_NOUN_CAPITALIZATION_RATE or (
        word.token_id == UNKNOWN_ID and word.text[0].isupper()
    )


def _is_name_part(word: Word) -> bool:
    """Return whether `word` can be part of a name: it is often capitalized, or was typed capitalized."""
    return _get_capitalization_rate(word) > _NAME_PART_CAPITALIZATION_RATE or word.text[0].isupper()


def _is_acronym(interest: str, word: Word) -> bool:
    """Return whether `interest`, whose only token is `word`, is an acronym: "NATO", or "uk" in lowercase."""
    if not (2 <= len(interest) <= 6 and interest.isascii() and interest.isalpha()):
        return False
    return interest.isupper() or (
        len(interest) <= 3 and _get_capitalization_rate(word) > PROPER_NOUN_CAPITALIZATION_RATE
    )


def _get_initials(words: list[Word]) -> str:
    """Return the uppercase initials of `words` if they are 2 to 5 words of several letters, or else ""."""
    initials = "".join([word.text[0] for word in words if len(word.text) > 1]).upper()
    return initials if 2 <= len(initials) == len(words) <= 5 and initials.isalpha() else ""


def _tokenize_phrases(phrases: Sequence[str], language: str) -> list[list[Word]]:
    """Return the tokens of each of `phrases`. One lookup for all costs little more than one for each."""
    if not phrases:
        return []
    string = "\n".join(phrases)
    tokens = tokenize(string)
    lexicon = Lexicon.from_tokens(string, tokens, language)
    token_ids = lexicon.token_ids.take(lexicon.entry_ids).tolist()
    stem_ids = lexicon.stem_ids.take(lexicon.entry_ids).tolist()
    words = list(
        map(Word, tokens.get_texts(string), tokens.hashes.tolist(), token_ids, stem_ids, strict=True)
    )
    token_offsets = tokens.starts.searchsorted(compute_join_offsets(phrases)).tolist()
    return [words[start:end] for start, end in pairwise(token_offsets)]


def _index_surface_forms(phrases: list[Phrase], language: str) -> dict[int, list[SurfaceForm]]:
    """Return the surface forms of `phrases`, including surnames and variants, by their anchor's stem id."""
    table = load_embedding_table()
    forms_by_stem: dict[int, list[SurfaceForm]] = {}

    def add_form(interest_index: int, words: list[Word], **conditions: bool) -> None:
        if words:
            idfs = [table.idf.item(word.token_id) for word in words]
            anchor_index = idfs.index(max(idfs))
            form = SurfaceForm(interest_index, [word.stem_id for word in words], anchor_index, **conditions)
            forms_by_stem.setdefault(words[anchor_index].stem_id, []).append(form)

    variants: list[tuple[int, str]] = []
    for interest_index, phrase in enumerate(phrases):
        add_form(interest_index, phrase.words)
        if phrase.has_surname:
            add_form(interest_index, phrase.words[-1:], is_surname=True)
        variants += [(interest_index, variant) for variant in phrase.generate_variants()]

    variant_words = _tokenize_phrases([variant for _, variant in variants], language)
    has_valid_initials = False  # set at the plain initials, and reused for the dotted form that follows them
    for (interest_index, variant), words in zip(variants, variant_words, strict=True):
        phrase = phrases[interest_index]
        if variant == phrase.initials:
            token_ids = [word.token_id for word in phrase.content_words]
            has_valid_initials = is_acronym_expansion(words[0].token_id, token_ids, is_name=True)
        if has_valid_initials or variant.replace(".", "") != phrase.initials:
            add_form(interest_index, words, requires_uppercase=variant.isupper())
    return forms_by_stem


def _compute_term_weights(
    phrases: list[Phrase], term_indices: dict[int, int], multiword_indices: list[int]
) -> tuple[Floats, Floats]:
    """Return `Terms.term_weights` and `Terms.match_weights`. `term_indices` is keyed by stem id."""
    table = load_embedding_table()
    term_weights = np.zeros((len(phrases), len(term_indices) + len(multiword_indices)), np.float32)
    match_weights = np.zeros_like(term_weights)
    for interest_index, phrase in enumerate(phrases):
        idf_by_term = {
            term_indices[word.stem_id]: table.idf.item(word.token_id) + _IDF_SMOOTHING
            for word in phrase.informative_words
        }
        for term_index, idf in idf_by_term.items():
            term_weights[interest_index, term_index] = idf / sum(idf_by_term.values())
            if phrase.allows_any_order:
                match_weights[interest_index, term_index] = _TOTAL_MATCH_WEIGHT / len(idf_by_term)
    for term_index, interest_index in enumerate(multiword_indices, len(term_indices)):
        term_weights[interest_index, term_index] = match_weights[interest_index, term_index] = 1
    return term_weights, match_weights
