"""Loops that compute the discourse model's input features, for both training and inference."""

from typing import Any

import cython
import numpy as np

from nutgraf.kernels.characters import COLON, DIGIT, IN_TOKEN, LOWER, QUOTE, SPACE, UPPER
from nutgraf.utils.arrays import Floats

if not cython.compiled:
    from math import exp, log, log1p

    from nutgraf.kernels.sentences import get_character
    from nutgraf.kernels.types import (
        BoolVector,
        ByteVector,
        Character,
        Flag,
        Float32Matrix,
        Float32Vector,
        Float64Vector,
        Index,
        IndexMatrix,
        IndexVector,
    )

# A mention id is the sum of a recency, three flags, and `_POSITION_STEP` times 0, 1 or 2.
_NEW, _NEW_AND_REPEATED, _IN_SENTENCE, _IN_PREVIOUS_SENTENCE, _IN_EARLIER_SENTENCE = range(5)
_RECENCY_MASK = 7
IS_BARE_NAME = 8  # "Quill", after an earlier sentence had "Ada Quill"
_IS_QUOTED = 16
FOLLOWS_NAME = 32  # A pronoun may refer to a name in its own sentence.
_POSITION_STEP = 64
_IS_BARE_NAME, _FOLLOWS_NAME = IS_BARE_NAME, FOLLOWS_NAME  # as C constants, which Python cannot import
MENTION_ID_COUNT = 3 * _POSITION_STEP

SENTENCE_FEATURE_COUNT = 34
AMOUNT_COUNT_COLUMN = 16
CENTRALITY_COLUMN = 22
# The caller sets these columns. The first also has a value if the text starts with its title.
TITLE_OVERLAP_COLUMN, IS_NEUTRAL_COLUMN, HAS_SPEAKER_COLUMN, IS_LIST_ITEM_COLUMN = range(30, 34)
PAIR_FEATURE_COUNT = 10

_MAX_HEADING_TOKENS = 15
_OPENING_TOKENS = 7  # A reference within these tokens is part of how a sentence opens.
_DISTANT_TOKENS = 300
_MAX_POSITION = 100
_PREVIOUS_SENTENCE, _LAST_TOKEN, _MARKED_SENTENCE = range(3)  # the columns of `_terms`
_PARAGRAPH, _HEADING_START, _HEADING_STOP = range(3)  # the columns of `structure`


@cython.final
@cython.cclass
class MentionAnalysis:
    """How each token and sentence of a document relates to the text before it.

    Args:
        text: The `TokenizedDocument`.
        features: Its `Features` for the general network.
        word_ids: The discourse model's id of each token, followed by those of the headings' tokens.
        idf: The inverse document frequency for each of those ids.
        part_start_indices: The first sentence of each merged document.
        heading_spans: By the first sentence under each heading, that heading's range in `word_ids`.

    Attributes:
        mention_ids: An id below `MENTION_ID_COUNT` for each token.
        sentence_features: Shape (n_sentences, SENTENCE_FEATURE_COUNT).
        structure: For each sentence, its paragraph's number and its heading's range in `word_ids`. A short
            sentence without a terminator is the heading of the following ones.
        amount_density: The number of prices and percentages per token.
    """

    mention_ids: Any = cython.declare(object, visibility="readonly")
    sentence_features: Any = cython.declare(object, visibility="readonly")
    structure: Any = cython.declare(object, visibility="readonly")
    amount_density: float = cython.declare(cython.double, visibility="readonly")
    _mention_ids: ByteVector
    _features: Float32Matrix
    _structure: IndexMatrix
    _terms: IndexMatrix
    _string: str
    _char_classes: ByteVector
    _token_starts: IndexVector
    _token_ends: IndexVector
    _starts: IndexVector
    _ends: IndexVector
    _token_offsets: IndexVector
    _term_ids: IndexVector
    _word_features: Float32Matrix
    _word_ids: IndexVector
    _idf: Float32Vector
    _open_quote: Character
    _title_stop: Index  # the token after a first sentence that is a heading
    _title_weight: float

    def __init__(
        self,
        text: Any,
        features: Any,
        word_ids: IndexVector,
        idf: Float32Vector,
        part_start_indices: set[int],
        heading_spans: dict[int, tuple[int, int]],
    ) -> None:
        self._string, self._char_classes = text.string, text.char_classes
        self._token_starts, self._token_ends = text.tokens.starts, text.tokens.ends
        self._starts, self._ends, self._token_offsets = text.starts, text.ends, text.token_offsets
        self._term_ids, self._word_features = features.term_ids, features.word_features
        self._word_ids, self._idf = word_ids, idf
        token_count: Index = len(self._term_ids)
        self.mention_ids = np.zeros(token_count, np.uint8)
        self._mention_ids = self.mention_ids
        self.sentence_features = np.zeros((len(self._starts), SENTENCE_FEATURE_COUNT), np.float32)
        self._features = self.sentence_features
        self.structure = np.empty((len(self._starts), 3), np.intp)
        self._structure = self.structure
        self._terms = np.zeros((token_count, 3), np.intp)  # A sentence index in it counts from 1.
        for token in range(token_count):
            self._terms[self._term_ids[token], _LAST_TOKEN] = token
        self._open_quote = " "
        self._title_stop, self._title_weight = 0, 0.5
        self.amount_density = 0
        self._describe_sentences(text.has_terminator, part_start_indices, heading_spans)
        for start, stop in text.document_spans:
            self._describe_document(start, stop)

    def compute_pair_features(
        self, sentence_indices: IndexVector, positions: Float64Vector, window_size: Index
    ) -> Floats:
        """Describe how each of k sentences relates to those of the `window_size` before it in the list.

        Args:
            sentence_indices: In ascending order.
            positions: For each sentence of the document, the number of earlier ones that are not noise.
            window_size: The number of antecedents.

        Returns:
            `PAIR_FEATURE_COUNT` columns. Row `i * window_size + d` is for `i` and its antecedent `i - d - 1`.
        """
        result = np.zeros((len(sentence_indices) * window_size, PAIR_FEATURE_COUNT), np.float32)
        features: Float32Matrix = result
        for first in range(len(sentence_indices)):
            antecedent: Index = sentence_indices[first]
            for token in range(self._token_offsets[antecedent], self._token_offsets[antecedent + 1]):
                if not self._mention_ids[token] & _IS_BARE_NAME:
                    self._terms[self._term_ids[token], _MARKED_SENTENCE] = antecedent + 1
            for slot in range(min(window_size, len(sentence_indices) - first - 1)):
                sentence: Index = sentence_indices[first + slot + 1]
                row: Index = (first + slot + 1) * window_size + slot
                gap: float = max(positions[sentence] - positions[antecedent + 1], 0)
                features[row, 0] = exp(-2 * gap)
                features[row, 1] = 0.5 * log1p(min(gap, _MAX_POSITION))
                features[row, 2] = exp(-positions[antecedent])
                features[row, 3] = (
                    self._structure[sentence, _PARAGRAPH] == self._structure[antecedent, _PARAGRAPH]
                )
                self._describe_shared_terms(features, row, sentence, antecedent)
        return result

    @cython.cfunc
    def _describe_shared_terms(
        self, features: Float32Matrix, row: Index, sentence: Index, antecedent: Index
    ) -> None:
        """Set the features of the terms that `sentence` repeats from `antecedent`, whose terms are marked."""
        given_weight: float = 0.5
        shared_weight: float = 0
        introduced_weight: float = 0
        for token in range(self._token_offsets[sentence], self._token_offsets[sentence + 1]):
            mention_id: Index = self._mention_ids[token]
            if mention_id & _RECENCY_MASK < _IN_PREVIOUS_SENTENCE:
                continue
            term: Index = self._term_ids[token]
            weight: float = self._get_idf(token)
            is_shared: Flag = self._terms[term, _MARKED_SENTENCE] == antecedent + 1
            given_weight += weight
            if mention_id & _IS_BARE_NAME:
                features[row, 4 if is_shared else 5] = 1
            if is_shared:
                shared_weight += weight
                if term >= self._token_offsets[antecedent]:
                    introduced_weight += weight
                if mention_id < 2 * _POSITION_STEP:
                    features[row, 6] = max(features[row, 6], 2 * weight)
        features[row, 7] = 2 * shared_weight / given_weight
        features[row, 8] = 2 * introduced_weight / given_weight
        features[row, 9] = shared_weight / (1 + 0.5 * shared_weight)

    @cython.cfunc
    def _describe_sentences(
        self,
        has_terminator: BoolVector,
        part_start_indices: set[int],
        heading_spans: dict[int, tuple[int, int]],
    ) -> None:
        """Set `structure`, the mention ids, and each feature that does not need the whole document."""
        features: Float32Matrix = self._features
        part_start: Index = 0
        position: Index = 0  # Headings do not count.
        section_position: Index = 0
        paragraph: Index = 0
        heading_start: Index = 0
        heading_stop: Index = 0
        for sentence in range(len(self._starts)):
            if part_start_indices and sentence in part_start_indices:
                part_start, position, section_position, heading_start, heading_stop = sentence, 0, 0, 0, 0
            if heading_spans and sentence in heading_spans:
                heading_start, heading_stop = heading_spans[sentence]
                section_position = 0
            if sentence == 0 or self._has_blank_line(self._ends[sentence - 1], self._starts[sentence]):
                paragraph += 1
                self._open_quote = " "
                features[sentence, 0] = 1
                if sentence:
                    features[sentence - 1, 1] = 1
            self._structure[sentence, _PARAGRAPH] = paragraph
            self._structure[sentence, _HEADING_START] = heading_start
            self._structure[sentence, _HEADING_STOP] = heading_stop
            length: Index = self._token_offsets[sentence + 1] - self._token_offsets[sentence]
            features[sentence, 2] = 0.5 * log1p(min(position, _MAX_POSITION)) - 1
            features[sentence, 3] = position == 0
            features[sentence, 4] = 1 / (1.0 + section_position)
            features[sentence, 5] = log(min(length, 100) / 20.0)
            features[sentence, 6] = not has_terminator[sentence]
            self._describe_characters(sentence)
            self._describe_terms(sentence, part_start)
            if length <= _MAX_HEADING_TOKENS and not has_terminator[sentence]:
                heading_start, heading_stop = self._token_offsets[sentence], self._token_offsets[sentence + 1]
                section_position = 0
                if sentence == 0:
                    self._title_stop = heading_stop
                    for token in range(heading_stop):
                        self._title_weight += self._get_idf(token)
            else:
                position += 1
                section_position += 1
        if len(self._starts):
            features[len(self._starts) - 1, 1] = 1

    @cython.cfunc
    def _describe_characters(self, sentence: Index) -> None:
        """Set the features of the case, punctuation and quotations of `sentence`, and flag quoted tokens."""
        first_token: Index = self._token_offsets[sentence]
        length: Index = self._token_offsets[sentence + 1] - first_token
        letter_count: Index = 0
        capital_count: Index = 0
        number_count: Index = 0
        amount_count: Index = 0
        quoted_count: Index = 0
        offset: Index = self._starts[sentence]
        end: Index = self._ends[sentence]
        self._features[sentence, 7] = self._open_quote != " "
        for token in range(first_token, first_token + length):
            start: Index = self._token_starts[token]
            for gap_offset in range(offset, start):
                if self._char_classes[gap_offset] == QUOTE:
                    self._read_quote(gap_offset)
                elif self._char_classes[gap_offset] == COLON and token < first_token + _OPENING_TOKENS:
                    self._features[sentence, 8] = 1
            offset = self._token_ends[token]
            letter_count += offset - start
            capital_count += self._char_classes[start] == UPPER
            if self._char_classes[start] == DIGIT:
                number_count += 1
                amount_count += self._is_amount(start, offset)
            if self._open_quote != " ":
                quoted_count += 1
                self._mention_ids[token] = _IS_QUOTED
        for gap_offset in range(offset, end):
            if self._char_classes[gap_offset] == QUOTE:
                self._read_quote(gap_offset)
        self._features[sentence, 9] = self._open_quote != " "
        self._features[sentence, 10] = quoted_count / float(length)
        self._features[sentence, 11] = 4 * (0.8 - letter_count / max(end - self._starts[sentence], 1.0))
        self._features[sentence, 12] = 2 * capital_count / float(length)
        self._features[sentence, 13] = 2 * number_count / float(length)
        self._features[sentence, 14] = get_character(self._string, end - 1) == "?"
        # Scrapers end a caption or a subheading with " ."
        self._features[sentence, 15] = end == offset + 2 and self._char_classes[offset] == SPACE
        self._features[sentence, 16] = min(amount_count, 3) / 3.0
        self._features[sentence, 17] = self._char_classes[self._token_starts[first_token]] == LOWER
        self.amount_density += amount_count / float(len(self._term_ids))

    @cython.cfunc
    def _describe_terms(self, sentence: Index, part_start: Index) -> None:
        """Complete the mention ids of `sentence`, and set the features of its new and repeated terms."""
        first_token: Index = self._token_offsets[sentence]
        stop_token: Index = self._token_offsets[sentence + 1]
        total_weight: float = 1
        given_weight: float = 0
        introduced_weight: float = 0
        distant_weight: float = 0
        frequency: float = 0
        first_use: float = 0
        bigram_frequency: float = 0
        title_weight: float = 0
        name_flag: Index = 0
        for token in range(first_token, stop_token):
            term: Index = self._term_ids[token]
            weight: float = self._get_idf(token)
            previous_sentence: Index = self._terms[term, _PREVIOUS_SENTENCE] - 1
            last_token: Index = self._terms[term, _LAST_TOKEN]
            self._terms[term, _PREVIOUS_SENTENCE] = sentence + 1
            # The processor cannot predict these cases, so they are factors and not branches.
            is_new: Flag = previous_sentence < part_start
            is_given: Flag = (previous_sentence >= part_start) & (previous_sentence < sentence)
            mention_id: Index = (
                _IN_SENTENCE
                + is_new * (_NEW + (last_token >= stop_token) - _IN_SENTENCE)
                + is_given * (_IN_EARLIER_SENTENCE - (previous_sentence == sentence - 1) - _IN_SENTENCE)
            )
            introduced_weight += is_new * weight * (float(self._word_features[token, 0]) + 0.15)
            given_weight += is_given * weight
            title_weight += weight * (is_given & (term < self._title_stop))
            is_capitalized: Flag = self._is_capitalized(token)
            if is_capitalized & is_given and self._is_bare_name(token, term):
                mention_id += _IS_BARE_NAME
                self._features[sentence, 18] = 1
            position: Index = min(token - first_token, 1) + (token >= first_token + _OPENING_TOKENS)
            self._mention_ids[token] += mention_id + name_flag + _POSITION_STEP * position
            name_flag |= _FOLLOWS_NAME * (is_capitalized & (token > first_token))
            total_weight += weight
            distant_weight += weight * (max(token - term, last_token - token) > _DISTANT_TOKENS)
            frequency += weight * float(self._word_features[token, 0])
            first_use += weight * (float(self._word_features[token, 5]) - 2)
            bigram_frequency += self._word_features[token, 2] > 0
        self._features[sentence, 30] = 2 * title_weight / self._title_weight
        self._features[sentence, 19] = 2 * given_weight / total_weight
        self._features[sentence, 20] = introduced_weight / (1 + 0.3 * abs(introduced_weight))
        self._features[sentence, 21] = 2 * distant_weight / total_weight
        self._features[sentence, 22] = 3 * frequency / total_weight
        self._features[sentence, 23] = first_use / total_weight
        self._features[sentence, 24] = 2 * bigram_frequency / (stop_token - first_token)

    @cython.cfunc
    def _describe_document(self, start: Index, stop: Index) -> None:
        """Set the features that compare each sentence with its document: the sentences `start:stop`."""
        features: Float32Matrix = self._features
        sentence_count: Index = stop - start
        paragraph_fraction: float = 0
        unterminated_fraction: float = 0
        spaced_fraction: float = 0
        for sentence in range(start, stop):
            paragraph_fraction += float(features[sentence, 0]) / float(sentence_count)
            unterminated_fraction += float(features[sentence, 6]) / float(sentence_count)
            spaced_fraction += float(features[sentence, 15]) / float(sentence_count)
        token_count: Index = self._token_offsets[stop] - self._token_offsets[start]
        log_length: float = 0.5 * log(min(max(token_count, 50), 6000) / 800.0)
        for sentence in range(start, stop):
            # What most sentences of a document have in common does not distinguish noise.
            features[sentence, 6] = float(features[sentence, 6]) * min(1, 2.5 * (1 - unterminated_fraction))
            features[sentence, 15] = float(features[sentence, 15]) * min(
                1, max(0, 3 * (0.8 - spaced_fraction))
            )
            features[sentence, 25] = paragraph_fraction
            features[sentence, 26] = 2 * unterminated_fraction
            features[sentence, 27] = log_length
            features[sentence, 28] = (sentence - start) / float(sentence_count)
            features[sentence, 29] = 1 / float(stop - sentence)

    @cython.cfunc
    @cython.inline
    def _get_idf(self, token: Index) -> float:
        """Return the inverse document frequency of `token`, in double precision even if uncompiled."""
        return float(self._idf[self._word_ids[token]])

    @cython.cfunc
    def _read_quote(self, offset: Index) -> None:
        """Open or close a quotation, unless the mark at `offset` is an apostrophe or is nested."""
        kind: Character = "'" if self._string[offset] in "'‘’" else '"'
        follows_space: Flag = offset == 0 or self._char_classes[offset - 1] == SPACE
        precedes_word: Flag = self._char_classes[offset + 1] >= IN_TOKEN
        if precedes_word and (follows_space or self._char_classes[offset - 1] < IN_TOKEN):
            if self._open_quote == " " and (kind == '"' or self._char_classes[offset + 1] != DIGIT):
                self._open_quote = kind
        elif self._open_quote == kind and (kind == '"' or not precedes_word):
            self._open_quote = " "

    @cython.cfunc
    def _has_blank_line(self, start: Index, stop: Index) -> Flag:
        """Return whether the characters from `start` to `stop` include two line breaks."""
        line_break_count: Index = 0
        for offset in range(start, stop):
            line_break_count += self._string[offset] == "\n"
        return line_break_count >= 2

    @cython.cfunc
    def _is_amount(self, start: Index, end: Index) -> Flag:
        """Return whether the number from `start` to `end` has a currency symbol or is a percentage."""
        if get_character(self._string, start - 1) in "$€£¥" or get_character(self._string, end) in "%€":
            return True
        next_character: Character = get_character(self._string, end + 1)
        return next_character in "%€" or (
            next_character == "p" and self._string.startswith(("percent", "per cent"), end + 1)
        )

    @cython.cfunc
    @cython.inline
    def _is_capitalized(self, token: Index) -> Flag:
        """Return whether `token` is a capital and at least one more character."""
        start: Index = self._token_starts[token]
        return (self._char_classes[start] == UPPER) & (self._token_ends[token] > start + 1)

    @cython.cfunc
    def _is_bare_name(self, token: Index, first_mention: Index) -> Flag:
        """Return whether the capitalized `token` is one word of the longer name at its `first_mention`."""
        if not self._is_capitalized(first_mention):
            return False
        is_part_of_name: Flag = False
        for step in range(-1, 2, 2):
            if self._continues_name(first_mention, step):
                neighbor: Index = token + step
                if 0 <= neighbor < len(self._term_ids) and (
                    self._term_ids[neighbor] == self._term_ids[first_mention + step]
                ):
                    return False
                is_part_of_name = True
        return is_part_of_name and self._get_idf(token) > 0.15

    @cython.cfunc
    def _continues_name(self, token: Index, step: Index) -> Flag:
        """Return whether `token + step` is a capitalized content word, one character from `token`."""
        neighbor: Index = token + step
        if not 0 <= neighbor < len(self._term_ids):
            return False
        left_end: Index = self._token_ends[min(token, neighbor)]
        return (
            self._token_starts[max(token, neighbor)] == left_end + 1
            and self._is_capitalized(neighbor)
            and self._get_idf(neighbor) > 0.15
        )
