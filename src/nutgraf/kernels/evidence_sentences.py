"""Loops that combine the matches of a query's terms into the evidence model's features of each sentence."""

from typing import Any

import cython
import numpy as np

if not cython.compiled:
    from nutgraf.kernels.evidence import ANCHOR, HEADING, PARAGRAPH, SOFT
    from nutgraf.kernels.indexing import DATE, NAME, NUMBER
    from nutgraf.kernels.types import (
        ByteVector,
        Flag,
        Float32,
        Float32Matrix,
        Float32Vector,
        Index,
        IndexVector,
    )

MATCH_FEATURES = (
    "lexical score",
    "relative lexical score",
    "that of the previous sentence",
    "that of the next sentence",
    "relative score of the paragraph",
    "coverage of the query",
    "longest common phrase",
    "other names",
    "other numbers",
    "other dates",
    "nearness of another name",
    "nearness of another number or date",
    "fraction of terms that the query has",
    "fraction of the heading that the query has",
    "rarest name shared with a matching sentence",
    "terms shared with matching sentences",
    "heading is named by a matching sentence",
    "names another heading",
)


@cython.final
@cython.cclass
class SentenceMatcher:
    """How each sentence matches a query as a whole.

    Args:
        document: An `EvidenceIndex`.
        matcher: The `QueryMatcher` of the query and `document`. Its pair features are completed in place.

    Attributes:
        features: Shape (n_sentences, len(MATCH_FEATURES)).
    """

    features: Any = cython.declare(object, visibility="readonly")
    _matches: Float32Matrix
    _pairs: Float32Matrix
    _terms: Float32Matrix
    _entry_terms: IndexVector
    _entry_masks: IndexVector
    _token_offsets: IndexVector
    _entry_ids: IndexVector
    _entry_weights: Float32Vector
    _kinds: ByteVector
    _paragraph_indices: IndexVector
    _heading_indices: IndexVector
    _term_count: Index
    _sentence_count: Index
    _segment_count: Index

    def __init__(self, document: Any, matcher: Any) -> None:
        self._pairs = matcher.pair_features
        self._terms = matcher.term_features
        self._entry_terms = matcher.entry_terms
        self._entry_masks = matcher.entry_masks
        self._token_offsets = document.token_offsets
        self._entry_ids = document.entry_ids
        self._entry_weights = document.entry_weights
        self._kinds = document.token_kinds
        self._paragraph_indices = document.paragraph_indices
        self._heading_indices = document.heading_indices
        self._term_count = len(self._terms)
        self._sentence_count = len(self._paragraph_indices)
        self._segment_count = len(self._token_offsets) - 1
        self._matches = self.features = np.zeros((self._sentence_count, len(MATCH_FEATURES)), np.float32)

        self._score_sentences()
        self._describe_other_tokens()
        self._follow_links(document.term_ids, document.segment_counts)

    @cython.cfunc
    def _score_sentences(self) -> None:
        """Write the lexical scores, which resemble BM25, and the terms that the best sentences match."""
        count: Index = self._sentence_count
        total_general_weight: float = 1e-6
        for term in range(self._term_count):
            total_general_weight += self._terms[term, 4]
        for term in range(self._term_count):
            weight: Float32 = self._terms[term, 0]
            general_weight: Float32 = self._terms[term, 4] / total_general_weight
            for sentence in range(count):
                row: Index = term * self._segment_count + sentence
                self._matches[sentence, 0] += weight * self._pairs[row, SOFT]
                self._matches[sentence, 4] += weight * max(
                    self._pairs[row, PARAGRAPH], self._pairs[row, HEADING]
                )
                self._matches[sentence, 5] += general_weight * self._pairs[row, SOFT]
        best_score: Float32 = 1e-6
        best_paragraph_score: Float32 = 1e-6
        best_sentence: Index = 0
        for sentence in range(count):
            length: Index = self._token_offsets[sentence + 1] - self._token_offsets[sentence]
            self._matches[sentence, 0] /= 0.8 + 0.008 * max(length, 12)
            best_paragraph_score = max(best_paragraph_score, self._matches[sentence, 4])
            if self._matches[sentence, 0] > best_score and self._heading_indices[sentence] != sentence:
                best_score, best_sentence = self._matches[sentence, 0], sentence
        second_sentence: Index = -1
        for sentence in range(count):
            relative_score: Float32 = min(self._matches[sentence, 0] / best_score, 1.0)
            self._matches[sentence, 1] = relative_score
            self._matches[sentence, 4] /= best_paragraph_score
            if sentence:
                self._matches[sentence, 2] = self._matches[sentence - 1, 1]
                self._matches[sentence - 1, 3] = relative_score
            is_competitor: Flag = sentence != best_sentence and self._heading_indices[sentence] != sentence
            if is_competitor and (second_sentence < 0 or relative_score > self._matches[second_sentence, 1]):
                second_sentence = sentence
        for term in range(self._term_count):
            base: Index = term * self._segment_count
            for sentence in range(count):
                other: Index = second_sentence if sentence == best_sentence else best_sentence
                if other >= 0:
                    self._pairs[base + sentence, ANCHOR] = self._pairs[base + other, SOFT]

    @cython.cfunc
    def _describe_other_tokens(self) -> None:
        """Write the features of the tokens that the query lacks, among which an answer would be."""
        for sentence in range(self._sentence_count):
            name_count: Index = 0
            number_count: Index = 0
            date_count: Index = 0
            last_match: Index = -1000
            last_name: Index = -1000
            last_number: Index = -1000
            name_distance: Index = 500
            number_distance: Index = 500
            run_length: Index = 0
            longest_run: Index = 0
            run_mask: Index = 0
            matched_weight: float = 0
            total_weight: float = 1e-6
            start: Index = self._token_offsets[sentence]
            for position in range(self._token_offsets[sentence + 1] - start):
                entry: Index = self._entry_ids[start + position]
                mask: Index = self._entry_masks[entry]
                if continued_mask := mask >> 1 & run_mask:
                    run_mask, run_length = continued_mask << 1, run_length + 1
                    longest_run = max(longest_run, run_length)
                else:
                    run_mask, run_length = mask, 1
                total_weight += self._entry_weights[entry]
                if self._entry_terms[entry] >= 0:
                    matched_weight += self._entry_weights[entry]
                    last_match = position
                    name_distance = min(name_distance, position - last_name)
                    number_distance = min(number_distance, position - last_number)
                elif self._kinds[start + position] & NAME:
                    name_count += position - last_name > 1
                    last_name = position
                    name_distance = min(name_distance, position - last_match)
                elif self._kinds[start + position] & (NUMBER | DATE):
                    number_count += self._kinds[start + position] & NUMBER != 0
                    date_count += self._kinds[start + position] & DATE != 0
                    last_number = position
                    number_distance = min(number_distance, position - last_match)
            self._matches[sentence, 6] = longest_run / (longest_run + 4.0)
            self._matches[sentence, 7] = name_count / (name_count + 1.0)
            self._matches[sentence, 8] = number_count / (number_count + 0.5)
            self._matches[sentence, 9] = date_count / (date_count + 0.5)
            self._matches[sentence, 10] = 4 / (3.0 + name_distance)
            self._matches[sentence, 11] = 4 / (3.0 + number_distance)
            self._matches[sentence, 12] = matched_weight / total_weight

    @cython.cfunc
    def _follow_links(self, term_ids: IndexVector, segment_counts: IndexVector) -> None:
        """Write the features of the second hop: what a sentence shares with those that match the query.

        A sentence that matches, or is under a heading that the query names, is an anchor for its words. Each
        word keeps the strongest anchors of two paragraphs, so that a paragraph does not support itself.
        """
        links: Float32Matrix = np.zeros((len(segment_counts), 2), np.float32)
        link_paragraphs: IndexVector = np.zeros(len(segment_counts), np.intp)
        word_headings: IndexVector = np.zeros(len(segment_counts), np.intp)  # plus 1
        heading: Index = -1
        coverage: Float32 = 0
        first_sentence: Index = 0
        for sentence in range(self._sentence_count):
            if self._heading_indices[sentence] != heading:
                heading, first_sentence = self._heading_indices[sentence], sentence
                coverage = self._measure_heading_coverage(heading)
                if heading >= 0:
                    for token in range(self._token_offsets[heading], self._token_offsets[heading + 1]):
                        word_headings[term_ids[token]] = heading + 1
            self._matches[sentence, 13] = coverage
            if heading == sentence:
                first_sentence += 1
                continue
            score: Float32 = self._matches[sentence, 1]
            strength: Float32 = 0.5 * score * score * score
            strength += 0.5 * coverage * coverage * (0.5 + 0.5 / (1.0 + sentence - first_sentence))
            if strength < 0.02:
                continue
            paragraph: Index = self._paragraph_indices[sentence]
            for token in range(self._token_offsets[sentence], self._token_offsets[sentence + 1]):
                word: Index = term_ids[token]
                if strength > links[word, 0]:
                    if link_paragraphs[word] != paragraph:
                        links[word, 1] = links[word, 0]
                    links[word, 0], link_paragraphs[word] = strength, paragraph
                elif link_paragraphs[word] != paragraph:
                    links[word, 1] = max(links[word, 1], strength)

        heading = -1
        heading_link: float = 0
        for sentence in range(self._sentence_count):
            paragraph = self._paragraph_indices[sentence]
            if self._heading_indices[sentence] == sentence:
                continue
            if self._heading_indices[sentence] != heading:
                heading, heading_link = self._heading_indices[sentence], 0
                total_weight: float = 1e-6
                if heading >= 0:
                    for token in range(self._token_offsets[heading], self._token_offsets[heading + 1]):
                        word = term_ids[token]
                        weight: float = self._entry_weights[self._entry_ids[token]]
                        if self._entry_terms[self._entry_ids[token]] < 0:
                            rank: Index = 1 if link_paragraphs[word] == paragraph else 0
                            heading_link += weight * links[word, rank]
                        total_weight += weight
                heading_link /= total_weight
            best_link: float = 0
            total_link: float = 0
            named_weight: float = 0
            for token in range(self._token_offsets[sentence], self._token_offsets[sentence + 1]):
                entry: Index = self._entry_ids[token]
                if self._entry_terms[entry] >= 0 or self._entry_weights[entry] <= 0:
                    continue
                word = term_ids[token]
                weight = self._entry_weights[entry] * 8 / (6.0 + segment_counts[word])
                rank = 1 if link_paragraphs[word] == paragraph else 0
                link: float = weight * links[word, rank]
                total_link += link
                if self._kinds[token] & NAME:
                    best_link = max(best_link, link)
                    if word_headings[word] and word_headings[word] != heading + 1:
                        named_weight += weight
            self._matches[sentence, 14] = 2 * best_link
            self._matches[sentence, 15] = 2 * total_link / (total_link + 1)
            self._matches[sentence, 16] = 2 * heading_link
            self._matches[sentence, 17] = 2 * named_weight / (named_weight + 1)

    @cython.cfunc
    def _measure_heading_coverage(self, heading: Index) -> Float32:
        """Return the fraction of the segment `heading` that the query has. Later words weigh less."""
        if heading < 0:
            return 0
        matched_weight: float = 0
        total_weight: float = 1e-6
        discount: float = 1
        for token in range(self._token_offsets[heading], self._token_offsets[heading + 1]):
            entry: Index = self._entry_ids[token]
            weight: float = discount * (self._entry_weights[entry] + 0.02)
            total_weight += weight
            if self._entry_masks[entry]:
                matched_weight += weight
            discount *= 0.8
        return matched_weight / total_weight
