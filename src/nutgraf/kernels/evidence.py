"""Loops that match each term of a query against an indexed document, for the evidence model.

A segment is a sentence or a heading, as in `indexing.py`. A term is a distinct stem of the query.
"""

from typing import Any

import cython
import numpy as np

from nutgraf.kernels.characters import HASH_BY_CODE_POINT

if not cython.compiled:
    from math import log

    from nutgraf.kernels.tokens import HashTable
    from nutgraf.kernels.types import (
        Flag,
        Float32,
        Float32Matrix,
        Float32Vector,
        HashVector,
        Index,
        IndexVector,
        UInt64,
    )

MAX_QUERY_TOKENS = 63  # A set of query tokens is a bit mask in a signed 64-bit integer.

# For each term and sentence.
PAIR_FEATURES = (
    "soft match",
    "same stem",
    "same form",
    "best cosine",
    "best subword similarity",
    "in a bigram of the query",
    "near another term",
    "position of the match",
    "in the previous sentence",
    "in the next sentence",
    "in the earlier sentences",
    "in the paragraph",
    "in the heading",
    "first occurrence",
    "local density",
    "in the best other sentence",
)
SOFT, STEM, EXACT, COSINE, SUBWORD, BIGRAM, PROXIMITY, POSITION = range(8)
PREVIOUS, NEXT, EARLIER, PARAGRAPH, HEADING, FIRST, DENSITY, ANCHOR = range(8, 16)
# For each term.
TERM_FEATURES = ("weight", "idf over sentences", "idf over paragraphs", "best soft match", "general weight")
_PAIR_FEATURE_COUNT = len(PAIR_FEATURES)
_TERM_FEATURE_COUNT = len(TERM_FEATURES)

_MIN_GRAM_COUNT = 4  # A shorter word is part of too many others.
_FIRST_SYLLABIC_CODE_POINT = 0x2E80  # From here on, as in Chinese and Korean, one character is an n-gram.
_MAX_WORD_CHARS = 40
_LOW_48_BITS = 0xFFFFFFFFFFFF
_PROXIMITY_TOKENS = 4
_MIN_REPORTED_SIMILARITY = 0.4


@cython.final
@cython.cclass
class QueryMatcher:
    """The matches of a query's terms in one document, and the features that follow from them.

    Args:
        document: An `EvidenceIndex`.
        query: A `Query` with 1 to `MAX_QUERY_TOKENS` tokens, and at least one term.
        cosines: The cosine similarity of each distinct word and each term, shape (n_entries, n_terms).

    Attributes:
        entry_terms: The term that has the stem of each distinct word, or -1.
        entry_masks: The set of query tokens that have that stem, as a bit mask.
        pair_features: Shape (n_terms * n_segments, len(PAIR_FEATURES)), term by term. `SentenceMatcher` fills
            the last column.
        term_features: Shape (n_terms, len(TERM_FEATURES)).
    """

    entry_terms: Any = cython.declare(object, visibility="readonly")
    entry_masks: Any = cython.declare(object, visibility="readonly")
    pair_features: Any = cython.declare(object, visibility="readonly")
    term_features: Any = cython.declare(object, visibility="readonly")
    _entry_terms: IndexVector
    _entry_masks: IndexVector
    _cosines: Float32Matrix
    _subwords: Float32Matrix
    _pairs: Float32Matrix
    _terms: Float32Matrix
    _token_offsets: IndexVector
    _entry_ids: IndexVector
    _entry_weights: Float32Vector
    _paragraph_indices: IndexVector
    _heading_indices: IndexVector
    _term_count: Index
    _sentence_count: Index
    _segment_count: Index

    def __init__(self, document: Any, query: Any, cosines: Float32Matrix) -> None:
        self._token_offsets = document.token_offsets
        self._entry_ids = document.entry_ids
        self._entry_weights = document.entry_weights
        self._paragraph_indices = document.paragraph_indices
        self._heading_indices = document.heading_indices
        self._term_count = cosines.shape[1]
        self._sentence_count = len(self._paragraph_indices)
        self._segment_count = len(self._token_offsets) - 1

        entry_count: Index = len(self._entry_weights)
        self._entry_terms = self.entry_terms = np.empty(entry_count, np.intp)
        self._entry_masks = self.entry_masks = np.empty(entry_count, np.intp)
        self._cosines = cosines
        self._subwords = np.zeros((entry_count, self._term_count), np.float32)
        self.pair_features = np.zeros(
            (self._term_count * self._segment_count, _PAIR_FEATURE_COUNT), np.float32
        )
        self._pairs = self.pair_features
        self.term_features = np.zeros((self._term_count, _TERM_FEATURE_COUNT), np.float32)
        self._terms = self.term_features

        self._match_stems(document.entry_stem_ids, query.stem_ids, query.token_terms)
        self._match_subwords(document, query)
        self._match_segments(document.entry_hashes, query.term_hashes)
        self._add_context(query.term_weights)

    def has_match(self) -> bool:
        """Return whether any segment has a term, or a word that is close to one."""
        for row in range(len(self._pairs)):  # noqa: SIM110  A generator would not compile to a C loop.
            if self._pairs[row, SOFT] >= _MIN_REPORTED_SIMILARITY:
                return True
        return False

    def find_spans(
        self, sentence: Index, token_starts: IndexVector, token_ends: IndexVector, max_end: Index
    ) -> list[tuple[int, bool, tuple[tuple[int, int], ...]]]:
        """Find the terms in `sentence`, up to the character offset `max_end`.

        Returns:
            For each such term its index, whether only words of a similar meaning match it, and the offsets of
            the matching words, which are taken from `token_starts` and `token_ends`.

        Raises:
            IndexError: If the document has no `sentence`.
        """
        if not 0 <= sentence < self._sentence_count:
            raise IndexError(f"sentence {sentence} is out of range for {self._sentence_count} sentences")
        results = []
        for term in range(self._term_count):
            row: Index = term * self._segment_count + sentence
            if self._pairs[row, SOFT] < _MIN_REPORTED_SIMILARITY:
                continue
            spans = []
            for token in range(self._token_offsets[sentence], self._token_offsets[sentence + 1]):
                entry: Index = self._entry_ids[token]
                is_match: Flag = self._entry_terms[entry] == term
                if not self._pairs[row, STEM] and self._entry_terms[entry] < 0 < self._entry_weights[entry]:
                    similarity = _combine_similarities(
                        self._cosines[entry, term], self._subwords[entry, term]
                    )
                    is_match = similarity >= _MIN_REPORTED_SIMILARITY
                if is_match and token_ends[token] <= max_end:
                    spans.append((int(token_starts[token]), int(token_ends[token])))
            if spans:
                results.append((term, not self._pairs[row, STEM], tuple(spans)))
        return results

    @cython.cfunc
    def _match_stems(
        self, entry_stem_ids: HashVector, query_stem_ids: HashVector, token_terms: IndexVector
    ) -> None:
        """Find the term of each distinct word, and the set of query tokens that have its stem."""
        table: HashTable = HashTable(len(query_stem_ids))
        masks: IndexVector = np.zeros(len(query_stem_ids) + 1, np.intp)
        terms: IndexVector = np.empty(len(query_stem_ids) + 1, np.intp)
        terms[:] = -1
        bit: Index = 1
        for token in range(len(query_stem_ids)):
            slot: Index = table.setdefault(query_stem_ids[token], token + 1)
            masks[slot] |= bit << token
            terms[slot] = max(terms[slot], token_terms[token])
        for entry in range(len(entry_stem_ids)):
            slot = table.get(entry_stem_ids[entry])
            self._entry_terms[entry], self._entry_masks[entry] = terms[slot], masks[slot]

    @cython.cfunc
    def _match_subwords(self, document: Any, query: Any) -> None:
        """Compare the character n-grams of each term and each distinct word, which matches compounds."""
        grams: IndexVector = np.empty(_MAX_WORD_CHARS, np.intp)
        gram_ids: HashTable = HashTable(self._term_count * _MAX_WORD_CHARS)
        masks: IndexVector = np.zeros(self._term_count * _MAX_WORD_CHARS + 1, np.intp)  # of terms, by gram id
        gram_counts: IndexVector = np.empty(self._term_count, np.intp)
        char_hashes: HashVector = HASH_BY_CODE_POINT
        string: str = query.string
        starts: IndexVector = query.term_starts
        ends: IndexVector = query.term_ends
        bit: Index = 1
        for term in range(self._term_count):
            gram_count: Index = _hash_grams(string, starts[term], ends[term], char_hashes, grams)
            for gram in range(gram_count):
                masks[gram_ids.setdefault(grams[gram], term * _MAX_WORD_CHARS + gram + 1)] |= bit << term
            is_syllabic: Flag = ord(string[starts[term]]) >= _FIRST_SYLLABIC_CODE_POINT
            gram_counts[term] = max(gram_count, 1 if is_syllabic else _MIN_GRAM_COUNT)
        string, starts, ends = document.string, document.entry_starts, document.entry_ends
        for entry in range(len(starts)):
            if self._entry_weights[entry] <= 0:
                continue
            gram_count = _hash_grams(string, starts[entry], ends[entry], char_hashes, grams)
            all_terms: Index = 0
            for gram in range(gram_count):
                grams[gram] = masks[gram_ids.get(grams[gram])]
                all_terms |= grams[gram]
            for term in range(self._term_count if all_terms else 0):
                if all_terms >> term & 1:
                    shared_count: float = 0
                    for gram in range(gram_count):
                        shared_count += grams[gram] >> term & 1
                    # A word that contains the term scores 1, and a long word that the term contains less.
                    similarity: float = max(
                        shared_count / gram_counts[term],
                        shared_count / (max(gram_count, _MIN_GRAM_COUNT) + 1.5),
                    )
                    self._subwords[entry, term] = min(similarity, 1.0)

    @cython.cfunc
    def _match_segments(self, entry_hashes: HashVector, hashes: HashVector) -> None:
        """Write the pair features that depend on one segment alone."""
        best_cosines: Float32Vector = np.empty(self._term_count, np.float32)
        best_subwords: Float32Vector = np.empty(self._term_count, np.float32)
        for segment in range(self._segment_count):
            start: Index = self._token_offsets[segment]
            stop: Index = self._token_offsets[segment + 1]
            for term in range(self._term_count):
                best_cosines[term] = best_subwords[term] = 0
            last_token: Index = -1
            last_row: Index = -1
            for token in range(start, stop):
                entry: Index = self._entry_ids[token]
                matched_term: Index = self._entry_terms[entry]
                if matched_term < 0:
                    if self._entry_weights[entry] > 0:
                        for term in range(self._term_count):
                            best_cosines[term] = max(best_cosines[term], self._cosines[entry, term])
                            best_subwords[term] = max(best_subwords[term], self._subwords[entry, term])
                    continue
                row: Index = matched_term * self._segment_count + segment
                if not self._pairs[row, STEM]:
                    self._pairs[row, STEM] = 1
                    self._pairs[row, POSITION] = 4 / (4.0 + token - start)
                if entry_hashes[entry] == hashes[matched_term]:
                    self._pairs[row, EXACT] = 1
                mask: Index = self._entry_masks[entry]
                bigram: Float32 = 0
                if token > start and self._entry_masks[self._entry_ids[token - 1]] & mask >> 1:
                    bigram += 0.5
                if token + 1 < stop and self._entry_masks[self._entry_ids[token + 1]] >> 1 & mask:
                    bigram += 0.5
                self._pairs[row, BIGRAM] = max(self._pairs[row, BIGRAM], bigram)
                if last_row >= 0 and last_row != row:
                    proximity: Float32 = _PROXIMITY_TOKENS / (_PROXIMITY_TOKENS - 1.0 + token - last_token)
                    self._pairs[row, PROXIMITY] = max(self._pairs[row, PROXIMITY], proximity)
                    self._pairs[last_row, PROXIMITY] = max(self._pairs[last_row, PROXIMITY], proximity)
                last_token, last_row = token, row
            for term in range(self._term_count):
                row = term * self._segment_count + segment
                cosine: Float32 = best_cosines[term]
                subword: Float32 = best_subwords[term]
                self._pairs[row, COSINE], self._pairs[row, SUBWORD] = cosine, subword
                similarity: Float32 = _combine_similarities(cosine, subword)
                self._pairs[row, SOFT] = max(self._pairs[row, STEM], similarity)

    @cython.cfunc
    def _add_context(self, general_weights: Float32Vector) -> None:
        """Write the pair features that depend on other segments, and the term features."""
        count: Index = self._sentence_count
        paragraph_count: Index = self._paragraph_indices[count - 1] + 1
        paragraph_matches: Float32Vector = np.empty(paragraph_count, np.float32)
        total_weight: float = 0
        for term in range(self._term_count):
            base: Index = term * self._segment_count
            paragraph_matches[:] = 0
            sentence_frequency: float = 0
            best_match: Float32 = 0
            earlier: Float32 = 0
            density: Float32 = 0
            for sentence in range(count):
                row: Index = base + sentence
                soft: Float32 = self._pairs[row, SOFT]
                paragraph: Index = self._paragraph_indices[sentence]
                paragraph_matches[paragraph] = max(paragraph_matches[paragraph], soft)
                if sentence:
                    self._pairs[row, PREVIOUS] = self._pairs[row - 1, SOFT]
                    self._pairs[row - 1, NEXT] = soft
                if self._heading_indices[sentence] >= 0:
                    self._pairs[row, HEADING] = self._pairs[base + self._heading_indices[sentence], SOFT]
                if soft > best_match and self._heading_indices[sentence] != sentence:
                    self._pairs[row, FIRST], best_match = soft - best_match, soft
                self._pairs[row, EARLIER], self._pairs[row, DENSITY] = earlier, density
                earlier = max(0.7 * earlier, soft) if earlier > 1e-4 else soft
                density = 0.9 * density + 0.1 * soft if density > 1e-5 else 0.1 * soft
                sentence_frequency += soft * soft * soft
            density = 0
            for sentence in range(count - 1, -1, -1):
                row = base + sentence
                self._pairs[row, PARAGRAPH] = paragraph_matches[self._paragraph_indices[sentence]]
                self._pairs[row, DENSITY] += density
                soft = self._pairs[row, SOFT]
                density = 0.9 * density + 0.1 * soft if density > 1e-5 else 0.1 * soft
            paragraph_frequency: float = 0
            for paragraph in range(paragraph_count):
                soft = paragraph_matches[paragraph]
                paragraph_frequency += soft * soft * soft
            idf: float = _compute_idf(sentence_frequency, count)
            self._terms[term, 0] = idf * (0.3 + general_weights[term])
            self._terms[term, 1] = idf
            self._terms[term, 2] = _compute_idf(paragraph_frequency, paragraph_count)
            self._terms[term, 3] = best_match
            self._terms[term, 4] = general_weights[term]
            total_weight += self._terms[term, 0]
        for term in range(self._term_count):
            self._terms[term, 0] /= total_weight


@cython.cfunc
def _hash_grams(string: str, start: Index, end: Index, char_hashes: HashVector, grams: IndexVector) -> Index:
    """Write the hash of each character n-gram of `string[start:end]` to `grams`, and return their number.

    The n-grams are trigrams that include the start of the word, or single syllables. A digit has none.
    """
    count: Index = 0
    window: UInt64 = 0
    for offset in range(start, min(end, start + _MAX_WORD_CHARS)):
        code_point: Index = ord(string[offset])
        char_hash: UInt64 = cython.cast(cython.ulonglong, char_hashes[code_point]) >> 16
        window = (window << 16 | char_hash) & _LOW_48_BITS
        if code_point >= _FIRST_SYLLABIC_CODE_POINT:
            window = char_hash << 32 | code_point
        elif offset == start or code_point < 65:
            continue
        grams[count] = window % 2147483629
        count += 1
    return count


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _combine_similarities(cosine: Float32, subword: Float32) -> Float32:
    """Return how well a word with another stem matches a term, up to 0.8. It is negative if unrelated."""
    return 0.8 * max(1.6 * cosine - 0.6, 2.0 * subword - 1.0)


@cython.cfunc
def _compute_idf(frequency: float, count: Index) -> float:
    """Return the inverse document frequency, from 0 to 1, of a term in `frequency` of `count` units."""
    return log((count + 2.0) / (frequency + 1.0)) / log(count + 2.0)


def add_term_biases(states: Float32Matrix, biases: Float32Matrix) -> None:
    """Split the rows of `states` evenly among the rows of `biases`, add each, and apply a ReLU in place."""
    row_count: Index = states.shape[0] // biases.shape[0]
    zero: Float32 = 0
    for term in range(biases.shape[0]):
        for row in range(term * row_count, (term + 1) * row_count):
            for column in range(states.shape[1]):
                states[row, column] = max(states[row, column] + biases[term, column], zero)
