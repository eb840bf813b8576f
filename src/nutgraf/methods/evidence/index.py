"""The evidence model's analysis of a document. Training and inference both use it."""

import functools
from typing import NamedTuple

import numpy as np

from nutgraf.errors import InputError
from nutgraf.kernels import indexing
from nutgraf.kernels.tokens import HashTable, find_tokens, number_distinct_keys
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.keywords import Lexicon
from nutgraf.text.tokenizer import UNKNOWN_ID, Tokens, get_stop_word_vocabulary, hash_words
from nutgraf.utils.arrays import Bools, Floats, Ints
from nutgraf.utils.strings import compute_join_offsets

MAX_SENTENCE_COUNT = 2_000_000  # Each takes about a kilobyte.
DOCUMENT_FEATURES = (
    "document length",
    "has embeddings",
    "mean is a title line",
    "mean paragraph length",
    "mean has a quotation mark",
    "mean first and second person",
)
_AVERAGED_COLUMNS = [indexing.LAYOUT_FEATURES.index(name[5:]) for name in DOCUMENT_FEATURES[2:]]
_ANAPHOR_COLUMN = indexing.LAYOUT_FEATURES.index("starts with an anaphor")

_POINTER_KINDS = ("reference", "boilerplate")
_NUMERAL_KINDS = indexing.WORD_KINDS["number"] | indexing.WORD_KINDS["date"]
_MAX_ANTECEDENT_DISTANCE = 4
_MAX_JOINED_HEADINGS = 3
_COPY_AFFIX_TOKENS = 8
_MIN_WORD_WEIGHT = 0.1
_NEUTRAL_WORD_WEIGHT = 0.5  # in a language without word statistics
_MIN_NAME_CAPITALIZATION_RATE = 0.5
_WORDS_BY_KIND = {
    "number": (
        "one two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty "
        "dozen dozens hundred hundreds thousand thousands million millions billion half twice percent"
    ),
    "date": (
        "january february march april june july august september october november december monday tuesday "
        "wednesday thursday friday saturday sunday yesterday tomorrow century ago"
    ),
    "anaphor": "he she it they his her its their him them this these those",
    "personal": "i me my we our us you your",
}


class Words(NamedTuple):
    """The tokens of a string as search terms, with the properties of its distinct words (entries).

    Attributes:
        tokens: The tokens, as `extend_tokens` returns them.
        lexicon: Their distinct words.
        token_ids: Each entry's index in the embedding table, or `UNKNOWN_ID` if the table does not apply.
        is_stop_word: Whether each entry is a stop word.
        weights: Each entry's rarity in general text, from 0 to 1. It is 0 only for an English stop word.
    """

    tokens: Tokens
    lexicon: Lexicon
    token_ids: Ints
    is_stop_word: Bools
    weights: Floats


def analyze_words(string: str, char_classes: Ints, tokens: Tokens, language: str, *, neutral: bool) -> Words:
    """Return the `Words` of `tokens` in `string`. With `neutral`, no word statistics or embeddings apply."""
    tokens = Tokens(
        tokens.starts,
        *indexing.extend_tokens(string, char_classes, tokens.starts, tokens.ends, tokens.hashes),
    )
    lexicon = Lexicon.from_tokens(string, tokens, language)
    is_stop_word = get_stop_word_vocabulary(language).contains(tokens.hashes.take(lexicon.first_indices))
    if neutral:
        weights = np.where(is_stop_word, np.float32(_MIN_WORD_WEIGHT), np.float32(_NEUTRAL_WORD_WEIGHT))
        return Words(tokens, lexicon, np.full_like(lexicon.token_ids, UNKNOWN_ID), is_stop_word, weights)
    weights = np.maximum(load_embedding_table().idf.take(lexicon.token_ids), _MIN_WORD_WEIGHT)
    weights[is_stop_word] = 0
    return Words(tokens, lexicon, lexicon.token_ids, is_stop_word, weights)


class EvidenceIndex:
    """All that the evidence model computes from a document alone. `get_index` builds it once.

    The segments are the sentences, followed by the headings. An entry is a distinct word.

    Args:
        text: A document with at least one sentence.
        neutral: Whether to read English as other languages are read, without embeddings or word statistics.

    Attributes:
        string: The document's text, followed by its headings.
        token_offsets: Segment `i` has the tokens `token_offsets[i]:token_offsets[i + 1]`.
        tokens: The tokens of all segments.
        entry_ids: The entry of each token.
        term_ids: A number for each token's stem.
        token_kinds: The bits of `indexing.WORD_KINDS` for each token.
        segment_counts: For each of `term_ids`, the number of segments that contain it.
        paragraph_indices: The paragraph of each sentence.
        heading_indices: The segment of each sentence's heading, or -1.
        is_part_start: Whether each sentence is the first of a merged document.
        is_pointer: Whether each sentence only points to content, as a line of a table of contents does. It is
            None for plain prose.
        copy_groups: For overlapping passages, up to two numberings of the sentences. Copies have the same
            number in one of them, also if the end or the start of a passage truncates them.
        sentence_vectors: The embedding of each sentence, shape (n_sentences, embedding_dim).
        layout_features: Shape (n_sentences, len(LAYOUT_FEATURES)).
        document_features: Shape (len(DOCUMENT_FEATURES),).
    """

    def __init__(self, text: TokenizedDocument, *, neutral: bool = False) -> None:
        self.language = text.language
        self.is_neutral = neutral or text.language != "en"
        self.is_part_start = np.zeros(len(text) + 1, np.bool_)
        self.heading_indices = np.full(len(text) + 1, -2, np.intp)
        if text.part_starts:
            self.is_part_start[text.starts.searchsorted(text.part_starts)] = True
            self.heading_indices[self.is_part_start] = -1
        self.string, self.token_offsets = text.string, text.token_offsets
        char_classes, tokens = text.char_classes, text.tokens
        if text.headings:
            char_classes, tokens = self._append_headings(text)
        self.heading_indices = self.heading_indices[:-1]
        is_body_text = text.has_terminator
        if text.blocks:
            is_body_text = is_body_text | text.map_blocks(
                lambda block: block.kind != "prose" or block.speaker is not None
            )
        self.paragraph_indices = indexing.find_paragraphs(
            text.string, text.starts, text.ends, text.lengths, is_body_text, self.heading_indices
        )

        words = analyze_words(self.string, char_classes, tokens, text.language, neutral=self.is_neutral)
        table, first_indices = load_embedding_table(), words.lexicon.first_indices
        self.tokens = tokens = words.tokens
        self.entry_ids = words.lexicon.entry_ids
        self.entry_stem_ids = words.lexicon.stem_ids
        self.entry_hashes = tokens.hashes.take(first_indices)
        self.entry_starts = tokens.starts.take(first_indices)
        self.entry_ends = tokens.ends.take(first_indices)
        self.entry_weights = words.weights
        self.entry_vectors = table.get_vectors(words.token_ids)
        entry_term_ids, term_entries = number_distinct_keys(self.entry_stem_ids)
        self.term_ids = entry_term_ids.take(self.entry_ids)
        self.segment_counts = indexing.count_segments(self.term_ids, self.token_offsets, len(term_entries))

        is_name = table.capitalization_rates.take(words.token_ids) >= _MIN_NAME_CAPITALIZATION_RATE
        entry_kinds = is_name.view(np.uint8)  # 1 is the bit of a name.
        if not self.is_neutral:
            entry_kinds |= _load_kind_table().get_many(self.entry_hashes).astype(np.uint8)
        self.token_kinds = indexing.classify_tokens(
            char_classes,
            tokens.starts,
            tokens.ends,
            self.token_offsets,
            self.entry_ids,
            entry_kinds,
            self.entry_weights,
        )
        self.sentence_vectors = indexing.embed_segments(
            self.entry_vectors, self.entry_weights, self.entry_ids, text.token_offsets
        )
        self.layout_features = indexing.compute_layout_features(text, self)
        self.is_pointer = self._find_pointers(text) if text.blocks or text.headings else None
        self.copy_groups = _group_copies(text) if text.part_starts else []
        self.document_features = np.empty(len(DOCUMENT_FEATURES), np.float32)
        self.document_features[:2] = len(text) / (len(text) + 60), not self.is_neutral
        self.document_features[2:] = self.layout_features.sum(0).take(_AVERAGED_COLUMNS) / len(text)

    def find_antecedent(self, sentence_index: int) -> int | None:
        """Return the sentence that names what a pronoun near the start of `sentence_index` stands for.

        It is the nearest earlier sentence of the section without such a pronoun, or else the previous one.
        """
        has_anaphor, heading_index = (
            self.layout_features[:, _ANAPHOR_COLUMN],
            self.heading_indices[sentence_index],
        )
        index = sentence_index
        while has_anaphor[index] and index and not self.is_part_start[index]:
            if sentence_index - index == _MAX_ANTECEDENT_DISTANCE:
                return sentence_index - 1
            if self.heading_indices[index - 1] != heading_index:
                break
            index -= 1
        return index if index < sentence_index else None

    def find_weaker_copies(self, logits: Floats) -> Bools | None:
        """Return whether each sentence has a copy with a higher of `logits`, or None if none has a copy."""
        if not self.copy_groups:
            return None
        ranking = (-logits).argsort(kind="stable")
        is_weaker = np.zeros(len(logits), np.bool_)
        for groups in self.copy_groups:
            is_weaker[np.delete(ranking, np.unique(groups[ranking], return_index=True)[1])] = True
        return is_weaker

    def _find_pointers(self, text: TokenizedDocument) -> Bools:
        """Return whether each sentence of `text` is boilerplate, a reference or the copy of a heading."""
        is_pointer = np.zeros(len(text), np.bool_)
        if text.blocks:
            is_pointer |= text.map_blocks(lambda block: block.kind in _POINTER_KINDS)
        if text.headings:
            # The sum of the hashes identifies a sequence of words, without its section and page numbers.
            is_word = (self.token_kinds & _NUMERAL_KINDS) == 0
            sums = np.concatenate([[0], (self.tokens.hashes * is_word).cumsum(dtype=np.int64)])
            keys = np.diff(sums[self.token_offsets])
            is_pointer |= np.isin(keys[: len(text)], keys[len(text) :]) & (keys[: len(text)] > 0)
        return is_pointer

    def _append_headings(self, text: TokenizedDocument) -> tuple[Ints, Tokens]:
        """Add a segment for each heading of `text`, and return all character classes and tokens."""
        # Headings that directly follow each other get one more segment, with all their words.
        headings = [heading.text for heading in text.headings]
        headings_by_sentence: dict[int, list[str]] = {}
        sentence_indices = text.starts.searchsorted([heading.start for heading in text.headings])
        self.heading_indices[sentence_indices] = np.arange(len(headings)) + len(text)
        for sentence_index, heading in zip(sentence_indices.tolist(), headings, strict=True):
            headings_by_sentence.setdefault(sentence_index, []).append(heading)
        for sentence_index, group in headings_by_sentence.items():
            if len(group) > 1:
                self.heading_indices[sentence_index] = len(text) + len(headings)
                headings.append(" ".join(reversed(group[-_MAX_JOINED_HEADINGS:])))

        heading_string = "\n".join(headings)
        char_classes, starts, ends, hashes = find_tokens(heading_string)
        shift, tokens = len(text.string) + 1, text.tokens
        token_count = text.token_offsets.item(-1)
        self.string = f"{text.string}\n{heading_string}"
        heading_offsets = starts.searchsorted(compute_join_offsets(headings)[1:]) + token_count
        self.token_offsets = np.concatenate([text.token_offsets, heading_offsets])
        return np.concatenate([text.char_classes, char_classes]), Tokens(
            np.concatenate([tokens.starts[:token_count], starts + shift]),
            np.concatenate([tokens.ends[:token_count], ends + shift]),
            np.concatenate([tokens.hashes[:token_count], hashes]),
        )


def _group_copies(text: TokenizedDocument) -> list[Ints]:
    """Number the sentences of `text` by their first tokens and by their last, where any of those repeat."""
    sums = np.zeros(len(text.tokens) + 1, np.uint32)  # The sum of the hashes identifies a few words.
    text.tokens.hashes.cumsum(out=sums[1:])
    starts, stops = text.token_offsets[:-1], text.token_offsets[1:]
    lengths = np.minimum(text.lengths, _COPY_AFFIX_TOKENS)
    keys = sums[starts + lengths] - sums[starts], sums[stops] - sums[stops - lengths]
    return [groups for groups, firsts in map(number_distinct_keys, keys) if len(firsts) < len(groups)]


def get_index(text: TokenizedDocument) -> EvidenceIndex:
    """Return the index of `text`, which has at least one sentence. It is built once and stored on `text`.

    Raises:
        InputError: If `text` has too many sentences.
    """
    if len(text) > MAX_SENTENCE_COUNT:
        raise InputError(
            f"a query takes up to {MAX_SENTENCE_COUNT:,} sentences, not {len(text):,}: split the document"
        )
    cache = vars(text)  # as `functools.cached_property` stores a value
    if "evidence_index" not in cache:
        cache["evidence_index"] = EvidenceIndex(text)
    index: EvidenceIndex = cache["evidence_index"]
    return index


@functools.cache
def _load_kind_table() -> HashTable:
    """Return the table from the hash of each English word in `_WORDS_BY_KIND` to its kind."""
    kinds = {
        word: indexing.WORD_KINDS[kind] for kind, words in _WORDS_BY_KIND.items() for word in words.split()
    }
    return HashTable.from_arrays(hash_words(kinds), np.array(list(kinds.values()), np.intp))
