"""Lexical and semantic matching of compiled interests against a document."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from nutgraf.kernels.matching import find_semantic_matches, match_words, sum_strengths
from nutgraf.personalization.terms import (
    PROPER_NOUN_CAPITALIZATION_RATE,
    MatchLevel,
    Phrase,
    SurfaceForm,
    Terms,
    is_acronym_expansion,
)
from nutgraf.personalization.topics import TopicMatches
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.keywords import Lexicon
from nutgraf.text.tokenizer import UNKNOWN_ID, tokenize
from nutgraf.utils.arrays import Floats, Ints

# Match strengths. Only a token with the term's own stem has strength 1.
_DEMONYM_STRENGTH = 0.9
_COMPOUND_STRENGTH = 0.95
_MIN_SPAN_STRENGTH = 0.05

_MIN_NAME_CAPITALIZATION_RATE = 0.5  # An unknown word has this rate.

_DEMONYM_SUFFIX = re.compile(r"(?:an|ans|ese|ch|sh|i|is)$")  # "Norwegian" matches "Norway".
_HONORIFICS = frozenset("dr gen gov lady lord miss mr mrs ms prof rep sen sgt sir".split())


class Mention(NamedTuple):
    """A lexical match: an occurrence of one of an interest's surface forms.

    Attributes:
        interest_index: The interest's index in `Terms.phrases`.
        level: `MatchLevel.VARIANT` or `MatchLevel.VERBATIM`.
        sentence_index: The index of the sentence that contains it.
        start: The character offset of its start in the document.
        end: The character offset of its end.
    """

    interest_index: int
    level: MatchLevel
    sentence_index: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Matches:
    """All matches of a list of interests in one document.

    Attributes:
        text: The document.
        terms: The compiled interests.
        lexicon: The distinct words of `text`.
        entry_vectors: The embedding of each entry of `lexicon`, shape (n_entries, embedding_dim).
            They may be zeros if nothing matches.
        entry_terms: The index of the term most similar to each entry, shape (n_entries,).
        entry_strengths: How strongly each entry matches that term, shape (n_entries,): from 0 if it is
            unrelated to 1 if it has the same stem.
        strengths: The sums of those strengths over the tokens, shape (n_sentences, n_terms).
        mentions: The lexical matches.
        levels: The `MatchLevel` of each sentence for each interest, shape (n_sentences, n_interests).
        max_levels: The highest of `levels` in the document, shape (n_interests,).
        topics: The matches by topic, or None if `text` is not English or no match can depend on a topic.
    """

    text: TokenizedDocument
    terms: Terms
    lexicon: Lexicon
    entry_vectors: Floats
    entry_terms: Ints
    entry_strengths: Floats
    strengths: Floats
    mentions: list[Mention]
    levels: Ints
    max_levels: Ints
    topics: TopicMatches | None

    def get_spans(self, sentence_index: int, interest_index: int) -> tuple[tuple[int, int], ...]:
        """Return the sorted character spans in sentence `sentence_index` that match `interest_index`."""
        if self.levels.item(sentence_index, interest_index) > MatchLevel.SEMANTIC:
            spans = {
                (mention.start, mention.end)
                for mention in self.mentions
                if mention.sentence_index == sentence_index and mention.interest_index == interest_index
            }
            return tuple(sorted(spans))
        offsets, tokens = self.text.token_offsets, self.text.tokens
        token_range = slice(offsets.item(sentence_index), offsets.item(sentence_index + 1))
        if self.topics and self.topics.topics.is_broad.item(interest_index):
            return tuple(
                self.topics.find_evidence(self.text, interest_index, token_range.start, token_range.stop)
            )
        entry_ids = self.lexicon.entry_ids[token_range]
        weights = self.terms.match_weights[interest_index][self.entry_terms[entry_ids]]
        is_match = weights * self.entry_strengths[entry_ids] > _MIN_SPAN_STRENGTH
        starts, ends = tokens.starts[token_range][is_match], tokens.ends[token_range][is_match]
        return tuple(zip(starts.tolist(), ends.tolist(), strict=True))


def find_matches(text: TokenizedDocument, terms: Terms) -> Matches:
    """Return the lexical and semantic matches in `text` of `terms`, which has at least one interest.

    A long `text` keeps the latest result for another focus, and its lexicon for other terms.
    """
    previous: dict[str, Any] = vars(text).get("latest_matches", {})
    if previous.get("terms") is terms:
        return Matches(text=text, **previous)
    lexicon = (
        previous["lexicon"] if previous else Lexicon.from_tokens(text.string, text.tokens, text.language)
    )
    matches = _compute_matches(text, terms, lexicon)
    if text.is_long:  # Without `text`, which would form a reference cycle.
        names = [field.name for field in fields(matches) if field.name != "text"]
        vars(text)["latest_matches"] = {name: getattr(matches, name) for name in names}
    return matches


def _compute_matches(text: TokenizedDocument, terms: Terms, lexicon: Lexicon) -> Matches:
    """Return the result of `find_matches`, given the `lexicon` of `text`."""
    interest_topics = terms.topics if text.language == "en" else None
    topics = interest_topics.match_document(text) if interest_topics and interest_topics.has_broad else None
    # Most documents match no interest, so the embeddings and the topics are computed only if they can matter.
    uses_vectors = not topics or not topics.topics.is_all_broad or topics.has_candidates()
    if uses_vectors:
        entry_vectors = load_embedding_table().get_vectors(lexicon.token_ids)
        similarities = entry_vectors.dot(terms.vectors.T)
    else:
        entry_vectors = np.zeros((len(lexicon.token_ids), terms.vectors.shape[1]), np.float32)
        similarities = np.zeros((len(entry_vectors), len(terms.vectors)), np.float32)
    entry_terms, entry_strengths = _match_entries(lexicon, terms, similarities)
    mentions = list(_find_acronym_expansions(text, lexicon, terms))
    for interest_index, token_index in _find_compounds(text, terms):
        entry_id = lexicon.entry_ids.item(token_index)
        if entry_strengths[entry_id] < 1:
            entry_terms[entry_id] = terms.term_weights[interest_index].argmax()
            entry_strengths[entry_id] = _COMPOUND_STRENGTH
        span = text.tokens.starts.item(token_index), text.tokens.ends.item(token_index)
        sentence_index = text.token_sentence_indices.item(token_index)
        mentions.append(Mention(interest_index, MatchLevel.VARIANT, sentence_index, *span))
    strengths, anchors = sum_strengths(
        entry_terms, entry_strengths, lexicon.entry_ids, text.token_offsets, len(terms.vectors)
    )
    if terms.homonym_terms and anchors:
        anchors = _remove_homonyms(text, lexicon, entry_terms, terms, anchors, strengths)
    levels = find_semantic_matches(strengths, terms.match_weights)  # 1 is MatchLevel.SEMANTIC.
    mentions += _find_surface_forms(text, lexicon, terms, anchors)

    if mentions and not uses_vectors:
        entry_vectors = load_embedding_table().get_vectors(lexicon.token_ids)
    if interest_topics and not topics and (mentions or np.count_nonzero(levels)):
        topics = interest_topics.match_document(text)
    if topics:
        topics.restrict_levels(text, levels)
        min_shares = topics.topics.min_mention_shares
        mentions = [
            mention
            for mention in mentions
            if topics.shares.item(mention.sentence_index, mention.interest_index)
            >= min_shares.item(mention.interest_index)
        ]
    for interest_index, level, sentence_index, _, _ in mentions:
        if levels.item(sentence_index, interest_index) < level:
            levels[sentence_index, interest_index] = level
    return Matches(
        text=text,
        terms=terms,
        lexicon=lexicon,
        entry_vectors=entry_vectors,
        entry_terms=entry_terms,
        entry_strengths=entry_strengths,
        strengths=strengths,
        mentions=mentions,
        levels=levels,
        max_levels=levels.max(0),
        topics=topics,
    )


def may_have_mention(string: str, terms: Terms, language: str) -> bool:
    """Return False if `string`, a text in `language`, surely has no lexical match of `terms`."""
    stem_ids = Lexicon.from_tokens(string, tokenize(string), language).stem_ids
    patterns = terms.compound_patterns + terms.expansion_patterns
    return bool(terms.stem_table.get_many(stem_ids).any()) or any(
        pattern.search(string) for _, pattern in patterns
    )


def _match_entries(lexicon: Lexicon, terms: Terms, similarities: Floats) -> tuple[Ints, Floats]:
    """Return `Matches.entry_terms` and `entry_strengths`, from the cosine of each entry and each term."""
    table = load_embedding_table()
    entry_terms, entry_strengths, possible_demonyms = match_words(similarities, lexicon, terms, table)
    for entry_id in possible_demonyms:  # The only semantic match of a name is its demonym.
        word = table.words[lexicon.token_ids[entry_id]]
        name = terms.single_word_names.get(entry_terms.item(entry_id), "")
        if word[0] == name[:1] and _DEMONYM_SUFFIX.search(word):
            entry_strengths[entry_id] = _DEMONYM_STRENGTH
    return entry_terms, entry_strengths


def _remove_homonyms(
    text: TokenizedDocument,
    lexicon: Lexicon,
    entry_terms: Ints,
    terms: Terms,
    anchors: list[tuple[int, int]],
    strengths: Floats,
) -> list[tuple[int, int]]:
    """Return `anchors` without "apple" for the interest "Apple", and subtract those from `strengths`.

    At the start of a sentence, the word's usual case decides: "Apples". A text without capitals keeps all.
    """
    if text.string.islower():
        return anchors
    rates, kept_anchors = load_embedding_table().capitalization_rates, []
    for sentence_index, token_index in anchors:
        entry_id = lexicon.entry_ids.item(token_index)
        term = entry_terms.item(entry_id)
        is_initial = token_index == text.token_offsets.item(sentence_index)
        if term in terms.homonym_terms and (
            text.string[text.tokens.starts.item(token_index)].islower()
            or (is_initial and rates[lexicon.token_ids[entry_id]] < _MIN_NAME_CAPITALIZATION_RATE)
        ):
            strengths[sentence_index, term] -= 1
        else:
            kept_anchors.append((sentence_index, token_index))
    return kept_anchors


def _find_surface_forms(
    text: TokenizedDocument, lexicon: Lexicon, terms: Terms, anchors: list[tuple[int, int]]
) -> Iterator[Mention]:
    """Yield the mentions around `anchors`: the sentence and the index of each token whose stem is a term."""
    stem_ids = lexicon.stem_ids.take(lexicon.entry_ids)
    tokens, offsets = text.tokens, text.token_offsets
    for sentence_index, token_index in anchors:
        for form in terms.surface_forms.get(stem_ids.item(token_index), ()):
            start_index = token_index - form.anchor_index
            end_index = start_index + len(form.stem_ids)
            if len(form.stem_ids) > 1 and (
                start_index < offsets.item(sentence_index)
                or end_index > offsets.item(sentence_index + 1)
                or stem_ids[start_index:end_index].tolist() != form.stem_ids
            ):
                continue
            phrase = terms.phrases[form.interest_index]
            start, end = tokens.starts.item(start_index), tokens.ends.item(end_index - 1)
            if phrase.is_name or phrase.symbol_suffix or phrase.requires_capital or form.requires_uppercase:
                if not _has_required_spelling(text.string, start, end, phrase, form):
                    continue
                if form.is_surname and _is_part_of_other_name(text, lexicon, token_index, sentence_index):
                    continue
            # A user who types "Apple" prefers the company to the fruit.
            has_same_case = phrase.words[0].text[0].islower() or not text.string[start].islower()
            is_verbatim = has_same_case and tokens.hashes[start_index:end_index].tolist() == phrase.hashes
            level = MatchLevel.VERBATIM if is_verbatim else MatchLevel.VARIANT
            yield Mention(form.interest_index, level, sentence_index, start, end + len(phrase.symbol_suffix))


def _has_required_spelling(string: str, start: int, end: int, phrase: Phrase, form: SurfaceForm) -> bool:
    """Return whether `string[start:end]` has the letter case or the suffix that `phrase` and `form` need."""
    mention = string[start:end]
    if form.requires_uppercase or (phrase.requires_capital and phrase.is_acronym):
        return mention.isupper()
    if phrase.requires_capital:
        return not mention[1:].islower() or (len(phrase.words) == 1 and mention[0].isupper())
    if form.is_surname:
        return mention[0].isupper()
    return string.startswith(phrase.symbol_suffix, end)


def _is_part_of_other_name(
    text: TokenizedDocument, lexicon: Lexicon, token_index: int, sentence_index: int
) -> bool:
    """Return whether the surname at `token_index` adjoins a name: "Michelle Obama", not "President Obama"."""
    tokens, offsets = text.tokens, text.token_offsets
    for neighbor_index in (token_index - 1, token_index + 1):
        if not offsets[sentence_index] <= neighbor_index < offsets[sentence_index + 1]:
            continue
        neighbor = text.string[tokens.starts[neighbor_index] : tokens.ends[neighbor_index]]
        token_id = lexicon.token_ids[lexicon.entry_ids[neighbor_index]]
        is_name = (
            token_id == UNKNOWN_ID
            or load_embedding_table().capitalization_rates[token_id] > PROPER_NOUN_CAPITALIZATION_RATE
            or neighbor_index > token_index
        )
        left_index = min(neighbor_index, token_index)
        separator = text.string[tokens.ends[left_index] : tokens.starts[left_index + 1]]
        if separator.isspace() and is_name and neighbor[0].isupper() and neighbor.lower() not in _HONORIFICS:
            return True
    return False


def _find_compounds(text: TokenizedDocument, terms: Terms) -> Iterator[tuple[int, int]]:
    """Yield the interest index and the token index of each compound in `text` that contains an interest."""
    for interest_index, pattern in terms.compound_patterns:
        for match in pattern.finditer(text.string):
            token_index = int(text.tokens.ends.searchsorted(match.start(), "right"))
            if token_index < len(text.tokens):
                yield interest_index, token_index


def _find_acronym_expansions(text: TokenizedDocument, lexicon: Lexicon, terms: Terms) -> Iterator[Mention]:
    """Yield the expansions in `text` of the acronyms in `terms`: "artificial intelligence" for "AI"."""
    for interest_index, pattern in terms.expansion_patterns:
        acronym = terms.phrases[interest_index].words[0]
        for match in pattern.finditer(text.string):
            start_index, end_index = text.tokens.starts.searchsorted(match.span()).tolist()
            token_ids = lexicon.token_ids.take(lexicon.entry_ids[start_index:end_index]).tolist()
            is_name = match[0][0].isupper() and match[0].split()[-1][0].isupper()
            if is_name:  # Only a name may contain stop words.
                token_ids = list(filter(load_embedding_table().topicality.item, token_ids))
            if len(token_ids) == len(acronym.text) and is_acronym_expansion(
                acronym.token_id, token_ids, is_name=is_name
            ):
                sentence_index = text.token_sentence_indices.item(start_index)
                if sentence_index == text.token_sentence_indices[end_index - 1]:
                    yield Mention(interest_index, MatchLevel.VARIANT, sentence_index, *match.span())
