"""Loops that compute the default model's input features, for both training and inference."""

import cython
import numpy as np

from nutgraf.kernels.characters import IN_TOKEN, SYMBOL
from nutgraf.utils.arrays import Floats, Ints

if not cython.compiled:
    from math import log, log1p

    from nutgraf.kernels.tokens import HashTable, hash_bigram
    from nutgraf.kernels.types import (
        BoolVector,
        ByteVector,
        Flag,
        Float32,
        Float32Matrix,
        HashVector,
        Index,
        IndexMatrix,
        IndexVector,
        UInt64,
    )

SHAPE_COUNT = 4 * (SYMBOL + 1)
_WORD_FEATURE_COUNT = 6
_SENTENCE_FEATURE_COUNT = 6

# The features saturate at these values, so that a book stays within the range that training saw.
_MAX_TOKEN_COUNT = 2000
_MAX_SENTENCE_POSITION = 60
_MAX_SENTENCE_LENGTH = 100
_MAX_TITLE_LENGTH = 15
_SCALED_LOGS: Floats = np.log1p(np.arange(_MAX_TOKEN_COUNT, dtype=np.float32)) * 0.5 - 0.5


def get_stem_hashes(hashes: HashVector, token_ids: IndexVector, stem_hash_by_id: HashVector) -> Ints:
    """Return the entry of `stem_hash_by_id` for each of `token_ids`, or that of `hashes` for the id 0."""
    result = np.empty(len(hashes), np.uint32)
    stem_hashes: HashVector = result
    for token in range(len(hashes)):
        stem_hash: UInt64 = stem_hash_by_id[token_ids[token]]
        stem_hashes[token] = stem_hash if token_ids[token] else hashes[token]
    return result


def compute_word_features(stem_hashes: HashVector) -> tuple[Ints, Ints, Floats]:
    """Compute the repetition features of each token, from its entry in `stem_hashes`.

    Returns:
        For each token: the index of the first token with the same stem; the same for it together with the
        next token; and six features, each a scaled logarithm of a number of tokens.
    """
    token_count: Index = len(stem_hashes)
    id_array = np.empty((2, token_count), np.intp)
    ids: IndexMatrix = id_array
    term_ids: IndexVector = ids[0]
    bigram_ids: IndexVector = ids[1]
    terms: HashTable = HashTable(token_count)
    bigrams: HashTable = HashTable(token_count)
    for token in range(token_count):
        next_hash: UInt64 = stem_hashes[token + 1] if token + 1 < token_count else 0
        term_ids[token] = terms.setdefault(stem_hashes[token], token + 1) - 1
        bigram_ids[token] = bigrams.setdefault(hash_bigram(stem_hashes[token], next_hash), token + 1) - 1
    del terms, bigrams

    term_counts: IndexVector = _count_ids(term_ids)
    bigram_counts: IndexVector = _count_ids(bigram_ids)
    result = np.empty((token_count, _WORD_FEATURE_COUNT), np.float32)
    features: Float32Matrix = result
    for token in range(token_count):
        term: Index = term_ids[token]
        bigram: Index = bigram_ids[token]
        features[token, 0] = _get_log(term_counts[term])
        features[token, 1] = _get_log(bigram_counts[bigram])
        features[token, 2] = 0
        if token + 1 < token_count:  # A trigram occurs at most as often as the rarer of its two bigrams.
            features[token, 2] = _get_log(min(bigram_counts[bigram], bigram_counts[bigram_ids[token + 1]]))
        features[token, 3] = _get_log(token - term)
        features[token, 4] = _get_log(token - bigram)
        features[token, 5] = _get_log(term + _MAX_TITLE_LENGTH)
    return id_array[0], id_array[1], result


@cython.cfunc
@cython.inline
def _get_log(count: Index) -> Float32:
    """Return the scaled logarithm of `count`, which saturates."""
    return _SCALED_LOGS[min(count, _MAX_TOKEN_COUNT - 1)]


@cython.cfunc
def _count_ids(ids: IndexVector) -> IndexVector:
    """Count each of `ids`, with repetitions scaled down to a text of at most `_MAX_TOKEN_COUNT` tokens."""
    token_count: Index = len(ids)
    counts: IndexVector = np.zeros(token_count, np.intp)
    for token in range(token_count):
        counts[ids[token]] += 1
    if token_count > _MAX_TOKEN_COUNT:
        for token in range(token_count):
            if counts[token] > 1:
                counts[token] = 1 + ((counts[token] - 1) * _MAX_TOKEN_COUNT + token_count // 2) // token_count
    return counts


def compute_shape_ids(char_classes: ByteVector, starts: IndexVector, ends: IndexVector) -> Ints:
    """Encode the case of each token's first character and the punctuation that follows the token.

    Args:
        char_classes: The class of each character, followed by one `SPACE`.
        starts: The start offset of each token.
        ends: The end offset of each token.

    Returns:
        An id below `SHAPE_COUNT` for each token.
    """
    result = np.empty(len(starts), np.uint8)
    shape_ids: ByteVector = result
    for token in range(len(starts)):
        next_class: Index = char_classes[ends[token]]
        punctuation: Index = 0 if next_class & IN_TOKEN else next_class
        shape_ids[token] = 4 * punctuation + char_classes[starts[token]] % 4
    return result


def compute_sentence_features(
    lengths: IndexVector, has_terminator: BoolVector, part_start_indices: list[int]
) -> Floats:
    """Compute the position and length features of each sentence.

    Args:
        lengths: The token count of each sentence.
        has_terminator: Whether each sentence ends with a terminator.
        part_start_indices: The index of the first sentence of each merged document, if there are several.

    Returns:
        Shape (n_sentences, 6).
    """
    sentence_count: Index = len(lengths)
    token_count: Index = 0
    title_count: Index = 0
    for sentence in range(sentence_count):
        token_count += lengths[sentence]
        title_count += _is_title(lengths[sentence], has_terminator[sentence])

    # A title or a byline does not advance the position, unless most sentences look like one.
    skips_titles: Flag = 2 * title_count <= sentence_count
    positions: IndexVector = np.empty(sentence_count, np.intp)
    restart_indices = set(part_start_indices)
    position: Index = 0
    last_position: Index = 0
    for sentence in range(sentence_count):
        if restart_indices and sentence in restart_indices:
            position = 0
        positions[sentence] = position
        last_position = max(last_position, position)
        position += not (skips_titles and _is_title(lengths[sentence], has_terminator[sentence]))

    result = np.empty((sentence_count, _SENTENCE_FEATURE_COUNT), np.float32)
    features: Float32Matrix = result
    log_document_length: float = log(min(max(token_count, 50), _MAX_TOKEN_COUNT) / 600)
    for sentence in range(sentence_count):
        position = positions[sentence]
        features[sentence, 0] = 0.5 * log1p(min(position, _MAX_SENTENCE_POSITION))
        features[sentence, 1] = position == 0
        features[sentence, 2] = log(min(lengths[sentence], _MAX_SENTENCE_LENGTH) / 20)
        features[sentence, 3] = position / (last_position + 1)
        features[sentence, 4] = has_terminator[sentence]
        features[sentence, 5] = log_document_length
    return result


@cython.cfunc
@cython.inline
def _is_title(length: Index, has_terminator: Flag) -> Flag:
    """Return whether a sentence of `length` tokens is short and unterminated, as a title is."""
    return length <= _MAX_TITLE_LENGTH and not has_terminator
