"""Loops that compute what the evidence model knows about a document before it sees a query.

A segment is a sentence or a heading. The headings of a `Document` follow the last sentence.
"""

from typing import Any

import cython
import numpy as np

from nutgraf.kernels.characters import DIGIT, IN_TOKEN, QUOTE, UNSPACED, UPPER
from nutgraf.utils.arrays import Floats, Ints

if not cython.compiled:
    from math import log, sqrt

    from nutgraf.kernels.tokens import hash_bigram
    from nutgraf.kernels.types import (
        BoolVector,
        Byte,
        ByteVector,
        Flag,
        Float32,
        Float32Matrix,
        Float32Vector,
        HashVector,
        Index,
        IndexVector,
    )

# The bits of a token's kind. `WORD_KINDS` exports those that a word list can set.
NAME = 1
NUMBER = 2
DATE = 4
ANAPHOR = 8
PERSONAL = 16
WORD_KINDS = {"name": NAME, "number": NUMBER, "date": DATE, "anaphor": ANAPHOR, "personal": PERSONAL}

LAYOUT_FEATURES = (
    "length",
    "is a title line",
    "has a terminator",
    "position in the paragraph",
    "paragraph length",
    "position in the section",
    "position in the document",
    "relative position",
    "starts with an anaphor",
    "has a quotation mark",
    "first and second person",
    "centrality",
    "overlap with the lead",
    "new terms",
    "names",
    "numbers",
)
_MAX_TITLE_TOKENS = 16
_MAX_SYMBOL_PREFIX_CHARS = 9
_MAX_ANAPHOR_INDEX = 7
_LEAD_SENTENCE_COUNT = 2


def extend_tokens(
    string: str, char_classes: ByteVector, starts: IndexVector, ends: IndexVector, hashes: HashVector
) -> tuple[Ints, Ints]:
    """Extend tokens to search terms: a letter of an unspaced script to a bigram, and "C" to "C++" or "C#".

    Returns:
        The new end offset and the new hash of each token.
    """
    results = np.empty(len(starts), np.intp), np.empty(len(starts), np.uint32)
    new_ends: IndexVector = results[0]
    new_hashes: HashVector = results[1]
    for token in range(len(starts)):
        end: Index = ends[token]
        new_ends[token], new_hashes[token] = end, hashes[token]
        if char_classes[starts[token]] == UNSPACED:
            if token + 1 < len(starts) and char_classes[end] == UNSPACED:
                new_ends[token] = ends[token + 1]
                new_hashes[token] = hash_bigram(hashes[token], hashes[token + 1])
        elif (
            end < len(string)
            and end - starts[token] <= _MAX_SYMBOL_PREFIX_CHARS
            and char_classes[starts[token]] != DIGIT
        ):
            suffix_length: Index = 0
            if string[end] == "#" and (char_classes[end + 1] < IN_TOKEN or char_classes[end + 1] == UNSPACED):
                suffix_length = 1
            elif string[end] == "+" and end + 1 < len(string) and string[end + 1] == "+":
                suffix_length = 2
            if suffix_length:
                new_ends[token] = end + suffix_length
                new_hashes[token] = hash_bigram(hashes[token], suffix_length)
    return results


def find_paragraphs(
    string: str,
    starts: IndexVector,
    ends: IndexVector,
    lengths: IndexVector,
    is_body_text: BoolVector,
    heading_indices: IndexVector,
) -> Ints:
    """Number the paragraphs, and complete `heading_indices` in place.

    A short line without a terminator that opens a paragraph is the heading of the text after it, unless the
    document marks its own headings.

    Args:
        string: The document.
        starts: The offset of each sentence.
        ends: The offset after each sentence.
        lengths: Its token count.
        is_body_text: Whether it cannot be a title line, because of its terminator or its kind.
        heading_indices: On input, the segment of the heading that starts at each sentence, -1 where a part
            without a heading starts, and -2 elsewhere. On output, the segment of each sentence's heading, or
            -1. A title line is its own heading.

    Returns:
        The paragraph of each sentence.
    """
    result = np.empty(len(starts), np.intp)
    paragraph_indices: IndexVector = result
    paragraph: Index = -1
    heading: Index = -1
    previous_break_count: Index = 2
    for sentence in range(len(starts)):
        break_count: Index = 0
        if sentence + 1 < len(starts):
            for offset in range(ends[sentence], starts[sentence + 1]):
                break_count += string[offset] == "\n"
        if heading_indices[sentence] >= -1:
            heading, previous_break_count = heading_indices[sentence], 2
        paragraph += previous_break_count > 1
        is_short_line: Flag = previous_break_count > 1 and break_count > 0
        is_short_line = is_short_line and lengths[sentence] <= _MAX_TITLE_TOKENS
        is_short_line = is_short_line and not is_body_text[sentence] and string[ends[sentence] - 1] != ":"
        if is_short_line and heading < len(starts):
            heading = sentence
        heading_indices[sentence] = heading
        paragraph_indices[sentence] = paragraph
        previous_break_count = break_count
    return result


def classify_tokens(
    char_classes: ByteVector,
    starts: IndexVector,
    ends: IndexVector,
    token_offsets: IndexVector,
    entry_ids: IndexVector,
    entry_kinds: ByteVector,
    entry_weights: Float32Vector,
) -> Ints:
    """Return the kind of each token, from its spelling and from `entry_kinds`, the kind of each word.

    A capital marks a name inside a sentence. At its start, the word must also have the kind `NAME`.
    """
    result = np.zeros(len(starts), np.uint8)
    kinds: ByteVector = result
    for segment in range(len(token_offsets) - 1):
        for token in range(token_offsets[segment], token_offsets[segment + 1]):
            kind: Byte = entry_kinds[entry_ids[token]]
            first_class: Byte = char_classes[starts[token]]
            may_be_name: Flag = token > token_offsets[segment] or kind & NAME != 0
            kind &= 255 - NAME
            if first_class == DIGIT:
                kind |= DATE if ends[token] - starts[token] == 4 else NUMBER
            elif first_class == UPPER and may_be_name and not kind and entry_weights[entry_ids[token]] > 0:
                kind = NAME
            kinds[token] = kind
    return result


def count_segments(term_ids: IndexVector, token_offsets: IndexVector, term_count: Index) -> Ints:
    """Return the number of segments in which each of the `term_count` values of `term_ids` occurs."""
    result = np.zeros(term_count, np.intp)
    counts: IndexVector = result
    last_segments: IndexVector = np.zeros(term_count, np.intp)
    for segment in range(len(token_offsets) - 1):
        for token in range(token_offsets[segment], token_offsets[segment + 1]):
            counts[term_ids[token]] += last_segments[term_ids[token]] <= segment
            last_segments[term_ids[token]] = segment + 1
    return result


def embed_segments(
    entry_vectors: Float32Matrix,
    entry_weights: Float32Vector,
    entry_ids: IndexVector,
    token_offsets: IndexVector,
) -> Floats:
    """Return the L2-normalized weighted sum of each segment's word vectors."""
    dimension: Index = entry_vectors.shape[1]
    result = np.zeros((len(token_offsets) - 1, dimension), np.float32)
    vectors: Float32Matrix = result
    for segment in range(len(token_offsets) - 1):
        for token in range(token_offsets[segment], token_offsets[segment + 1]):
            entry: Index = entry_ids[token]
            weight: Float32 = entry_weights[entry]
            if weight > 0:
                for column in range(dimension):
                    vectors[segment, column] += weight * entry_vectors[entry, column]
        squared_norm: float = 1e-12
        for column in range(dimension):
            squared_norm += vectors[segment, column] * vectors[segment, column]
        scale: Float32 = 1 / sqrt(squared_norm)
        for column in range(dimension):
            vectors[segment, column] *= scale
    return result


def compute_layout_features(text: Any, document: Any) -> Floats:
    """Return the `LAYOUT_FEATURES` of each sentence of `text`, whose `EvidenceIndex` is `document`."""
    token_offsets: IndexVector = document.token_offsets
    starts: IndexVector = text.starts
    ends: IndexVector = text.ends
    char_classes: ByteVector = text.char_classes
    has_terminator: BoolVector = text.has_terminator
    paragraph_indices: IndexVector = document.paragraph_indices
    heading_indices: IndexVector = document.heading_indices
    is_part_start: BoolVector = document.is_part_start
    term_ids: IndexVector = document.term_ids
    segment_counts: IndexVector = document.segment_counts
    kinds: ByteVector = document.token_kinds
    entry_ids: IndexVector = document.entry_ids
    entry_weights: Float32Vector = document.entry_weights

    sentence_count: Index = len(starts)
    has_parts: Flag = len(text.part_starts) > 1  # Their order means nothing.
    result = np.empty((sentence_count, len(LAYOUT_FEATURES)), np.float32)
    features: Float32Matrix = result
    first_sentences: IndexVector = np.zeros(len(segment_counts), np.intp)  # plus 1
    paragraph_lengths: IndexVector = np.zeros(paragraph_indices[sentence_count - 1] + 1, np.intp)
    for sentence in range(sentence_count):
        paragraph_lengths[paragraph_indices[sentence]] += 1
    paragraph_start: Index = 0
    section_start: Index = 0
    for sentence in range(sentence_count):
        if sentence and paragraph_indices[sentence] != paragraph_indices[sentence - 1]:
            paragraph_start = sentence
        if heading_indices[sentence] == sentence:
            section_start = sentence + 1
        elif is_part_start[sentence] or (
            sentence and heading_indices[sentence] != heading_indices[sentence - 1]
        ):
            section_start = sentence

        total_weight: float = 0.5
        centrality: float = 0
        lead_weight: float = 0
        new_weight: float = 0
        name_count: Index = 0
        number_count: Index = 0
        personal_count: Index = 0
        starts_with_anaphor: Flag = False
        for token in range(token_offsets[sentence], token_offsets[sentence + 1]):
            kind: Byte = kinds[token]
            if kind & ANAPHOR and not name_count and token - token_offsets[sentence] <= _MAX_ANAPHOR_INDEX:
                starts_with_anaphor = True
            name_count += kind & NAME != 0
            number_count += kind & (NUMBER | DATE) != 0
            personal_count += kind & PERSONAL != 0
            weight: float = entry_weights[entry_ids[token]]
            if weight > 0:
                term: Index = term_ids[token]
                if not first_sentences[term]:
                    first_sentences[term] = sentence + 1
                    new_weight += weight
                repetitions: float = segment_counts[term] - 1
                total_weight += weight
                centrality += weight * repetitions / (repetitions + 1 + 0.03 * sentence_count)
                if repetitions and first_sentences[term] <= _LEAD_SENTENCE_COUNT:
                    lead_weight += weight
        has_quote: Flag = False
        for offset in range(starts[sentence], ends[sentence]):
            if char_classes[offset] == QUOTE and char_classes[offset + 1] < IN_TOKEN:
                has_quote = True

        length: float = token_offsets[sentence + 1] - token_offsets[sentence]
        features[sentence, 0] = log(min(length, 120.0) / 20)
        features[sentence, 1] = heading_indices[sentence] == sentence
        features[sentence, 2] = has_terminator[sentence]
        features[sentence, 3] = 1 / (1.0 + sentence - paragraph_start)
        features[sentence, 4] = log(min(paragraph_lengths[paragraph_indices[sentence]], 12)) / 2
        features[sentence, 5] = 1 / (1.0 + max(sentence - section_start, 0))
        features[sentence, 6] = 0 if has_parts else 4 / (4.0 + sentence)
        features[sentence, 7] = 0.5 if has_parts else (sentence + 0.5) / sentence_count
        features[sentence, 8] = starts_with_anaphor
        features[sentence, 9] = has_quote
        features[sentence, 10] = min(personal_count, 2) / 2.0
        features[sentence, 11] = 2 * centrality / total_weight
        features[sentence, 12] = 2 * lead_weight / total_weight
        features[sentence, 13] = new_weight / total_weight
        features[sentence, 14] = 2 * name_count / (length + 2)
        features[sentence, 15] = 3 * number_count / (length + 2)
    return result
