"""Loops of the topic model, a sparse linear classifier over words, capitalized words and bigrams.

`entries` holds the weights as pairs of bytes: a topic index and a positive weight. A pair with the weight 0
ends a feature's row. The first row is empty, so that a missing feature has the row offset 0.
"""

from typing import Any

import cython
import numpy as np

from nutgraf.kernels.characters import UPPER
from nutgraf.utils.arrays import Floats, Ints

if not cython.compiled:
    from math import exp as expf
    from math import sqrt

    from nutgraf.kernels.tokens import hash_bigram
    from nutgraf.kernels.types import (
        BoolMatrix,
        BoolVector,
        ByteVector,
        Float32,
        Float32Matrix,
        Float64Vector,
        HashVector,
        Index,
        IndexVector,
        Int8Matrix,
        prefetch,
    )

_KEYS_PER_TOKEN = 3
_CAPITAL_HASH = 1
_PREFETCH_DISTANCE = 24


def compute_feature_keys(tokens: Any, char_classes: ByteVector) -> Ints:
    """Return three keys for each of `tokens`, shape (3 * n_tokens,).

    They are those of the word; of its capitalized form; and of the bigram that it ends, if one character
    separates it from the previous token. A key that does not apply is 0.
    """
    starts: IndexVector = tokens.starts
    ends: IndexVector = tokens.ends
    hashes: HashVector = tokens.hashes
    result = np.zeros(_KEYS_PER_TOKEN * len(hashes), np.uint32)
    keys: HashVector = result
    for token in range(len(hashes)):
        keys[_KEYS_PER_TOKEN * token] = hashes[token]
        if char_classes[starts[token]] == UPPER:
            keys[_KEYS_PER_TOKEN * token + 1] = hash_bigram(_CAPITAL_HASH, hashes[token])
        if token > 0 and starts[token] == ends[token - 1] + 1:
            keys[_KEYS_PER_TOKEN * token + 2] = hash_bigram(hashes[token - 1], hashes[token])
    return result


def sum_topic_weights(
    row_offsets: IndexVector, token_offsets: IndexVector, entries: ByteVector, topic_count: Index
) -> Floats:
    """Sum the weights of each sentence's features.

    Args:
        row_offsets: The offset in `entries` for each key of `compute_feature_keys`.
        token_offsets: The index of each sentence's first token, followed by the token count.
        entries: The weights.
        topic_count: The number of topics.

    Returns:
        The sums for each sentence, followed by their total; shape (n_sentences + 1, topic_count).
    """
    result = np.zeros((len(token_offsets), topic_count), np.float32)
    sums: Float32Matrix = result
    total_row: Index = len(token_offsets) - 1
    for sentence in range(total_row):
        for index in range(
            _KEYS_PER_TOKEN * token_offsets[sentence], _KEYS_PER_TOKEN * token_offsets[sentence + 1]
        ):
            if cython.compiled and index + _PREFETCH_DISTANCE < len(row_offsets):
                prefetch(cython.address(entries[row_offsets[index + _PREFETCH_DISTANCE]]))
            offset: Index = row_offsets[index]
            while entries[offset + 1]:
                sums[sentence, entries[offset]] += entries[offset + 1]
                offset += 2
        for topic in range(topic_count):
            sums[total_row, topic] += sums[sentence, topic]
    return result


def compute_topic_probabilities(
    sums: Float32Matrix, token_offsets: IndexVector, config: Any, context_weight: Float32
) -> Floats:
    """Return the softmax over the topics for each row of `sums`, the result of `sum_topic_weights`.

    Args:
        sums: The last row is the document's.
        token_offsets: The index of each sentence's first token, followed by the token count.
        config: The `TopicConfig`.
        context_weight: The weight of the document's logits in those of each sentence.
    """
    result = np.empty((sums.shape[0], sums.shape[1]), np.float32)
    probabilities: Float32Matrix = result
    total_row: Index = sums.shape[0] - 1
    logit_scale: float = config.logit_scale
    length_smoothing: float = config.length_smoothing
    max_length: float = config.max_length
    context_scale: Float32 = 0
    for row in range(total_row, -1, -1):
        token_count: Index = token_offsets[len(token_offsets) - 1]
        if row < total_row:
            token_count = token_offsets[row + 1] - token_offsets[row]
        # Up to `max_length`, the confidence grows with the length. Beyond it, only the density counts.
        length: float = token_count + length_smoothing
        scale: Float32 = logit_scale * sqrt(min(length, max_length)) / length
        max_logit: Float32 = 0
        for topic in range(sums.shape[1]):
            probabilities[row, topic] = scale * sums[row, topic] + context_scale * sums[total_row, topic]
            max_logit = max(max_logit, probabilities[row, topic])
        total: Float32 = 0
        for topic in range(sums.shape[1]):
            probabilities[row, topic] = expf(probabilities[row, topic] - max_logit)
            total += probabilities[row, topic]
        for topic in range(sums.shape[1]):
            probabilities[row, topic] /= total
        if row == total_row:
            context_scale = context_weight * scale
    return result


def compute_token_weights(row_offsets: IndexVector, entries: ByteVector, is_selected: BoolVector) -> Floats:
    """Return how strongly each token indicates one of the topics for which `is_selected` holds.

    Args:
        row_offsets: The offset in `entries` for each key of `compute_feature_keys`.
        entries: The weights.
        is_selected: One flag for each topic.

    Returns:
        The sum, over a token's features, of the highest weight of a selected topic. A bigram counts for both
        of its tokens.
    """
    result = np.zeros(len(row_offsets) // _KEYS_PER_TOKEN)
    weights: Float64Vector = result
    for token in range(len(weights)):
        weights[token] = _weigh_token(row_offsets, token, entries, is_selected)
        if token > 0:
            weights[token - 1] += _weigh_feature(
                row_offsets[_KEYS_PER_TOKEN * token + 2], entries, is_selected
            )
    return result


def restrict_levels(
    levels: Int8Matrix,
    shares: Float32Matrix,
    topics: Any,
    row_offsets: IndexVector,
    token_offsets: IndexVector,
    model: Any,
) -> None:
    """Decide the semantic matches by topic, in place.

    A broad interest matches a sentence that has enough of its topics, and a word that indicates them. A
    narrow interest keeps its matches in the sentences that have enough of its topics.

    Args:
        levels: 1 for a semantic match and otherwise 0, shape (n_sentences, n_interests).
        shares: The probability of each interest's topics in each sentence.
        topics: The `InterestTopics`.
        row_offsets: The offset in the model's entries for each key of `compute_feature_keys`.
        token_offsets: The index of each sentence's first token, followed by the token count.
        model: The `TopicModel`.
    """
    masks: BoolMatrix = topics.masks
    is_broad: BoolVector = topics.is_broad
    min_shares: Float64Vector = topics.min_sentence_shares
    entries: ByteVector = model.entries
    min_weight: Index = model.config.min_word_weight
    for interest in range(levels.shape[1]):
        mask: BoolVector = masks[interest]
        for sentence in range(levels.shape[0]):
            if shares[sentence, interest] < min_shares[interest]:
                levels[sentence, interest] = 0
            elif is_broad[interest]:
                token: Index = token_offsets[sentence]
                end: Index = token_offsets[sentence + 1]
                while token < end and _weigh_token(row_offsets, token, entries, mask) < min_weight:
                    token += 1
                levels[sentence, interest] = token < end


@cython.cfunc
@cython.inline
def _weigh_token(
    row_offsets: IndexVector, token: Index, entries: ByteVector, is_selected: BoolVector
) -> Index:
    """Return the sum of `_weigh_feature` over the features of `token`."""
    weight: Index = 0
    for index in range(_KEYS_PER_TOKEN * token, _KEYS_PER_TOKEN * (token + 1)):
        weight += _weigh_feature(row_offsets[index], entries, is_selected)
    return weight


@cython.cfunc
@cython.inline
def _weigh_feature(offset: Index, entries: ByteVector, is_selected: BoolVector) -> Index:
    """Return the highest weight of a selected topic in the row at `offset`, which is sorted by weight."""
    while entries[offset + 1] and not is_selected[entries[offset]]:
        offset += 2
    return int(entries[offset + 1])
