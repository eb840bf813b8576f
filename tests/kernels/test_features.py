"""The feature kernels agree with pure-Python references."""

import math
from collections import Counter
from itertools import pairwise

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nutgraf.kernels.features import (
    SHAPE_COUNT,
    compute_sentence_features,
    compute_shape_ids,
    compute_word_features,
    get_stem_hashes,
)
from nutgraf.kernels.tokens import find_tokens


def count_occurrences(items):
    """Return the count of each of `items`, with repetitions scaled down to a text of 2,000 tokens."""
    counts = Counter(items)
    return [1 + math.floor((counts[item] - 1) * min(2000 / len(items), 1) + 0.5) for item in items]


@given(st.lists(st.sampled_from([1, 77, 2**31 + 5, 2**32 - 9]), max_size=30))
@example(np.random.default_rng(0).zipf(1.5, 2501).clip(1, 999).tolist())
def test_compute_word_features_matches_counts_and_distances(hashes):
    term_ids, bigram_ids, features = compute_word_features(np.array(hashes, np.uint32))

    bigrams = list(pairwise([*hashes, None]))
    assert term_ids.tolist() == list(map(hashes.index, hashes))
    assert bigram_ids.tolist() == list(map(bigrams.index, bigrams))
    bigram_counts, indices = count_occurrences(bigrams), np.arange(len(hashes))
    trigram_counts = list(map(min, pairwise([*bigram_counts, 0])))
    columns = [count_occurrences(hashes), bigram_counts, trigram_counts]
    columns += [indices - term_ids, indices - bigram_ids, term_ids + 15]
    expected = 0.5 * np.log1p(np.minimum(columns, 1999)).T - 0.5
    expected[-1:, 2] = 0
    assert_allclose(features, expected, atol=1e-6)


@given(st.text(st.characters() | st.sampled_from("aZ9 .,\u0301中"), max_size=30))
def test_compute_shape_ids_stays_below_shape_count(string):
    char_classes, starts, ends, _ = find_tokens(string)
    shape_ids = compute_shape_ids(char_classes, starts, ends)
    assert len(shape_ids) == len(starts) and all(shape_ids < SHAPE_COUNT)


def test_compute_shape_ids_distinguishes_case_and_punctuation():
    char_classes, starts, ends, _ = find_tokens('a A 1 a, a. a: a- a" a) a$ b B 2 b，b? b; b— b” b] b%')
    shape_ids = compute_shape_ids(char_classes, starts, ends).tolist()
    assert len(set(shape_ids)) == 10 and shape_ids[:10] == shape_ids[10:]


@given(st.lists(st.tuples(st.integers(1, 150), st.booleans(), st.booleans()), min_size=1, max_size=12))
@example([(30, True, False)] * 90)
def test_compute_sentence_features_matches_positions_and_lengths(sentences):
    lengths, has_terminator, starts_document = map(np.array, zip(*sentences, strict=True))

    features = compute_sentence_features(lengths, has_terminator, starts_document.nonzero()[0].tolist())

    is_title = (lengths <= 15) & ~has_terminator
    advances = ~is_title | (is_title.mean() > 0.5)
    parts = np.split(advances, starts_document.nonzero()[0])
    positions = np.concatenate([part.cumsum() - part for part in parts])
    expected = [
        0.5 * np.log1p(positions.clip(0, 60)),
        positions == 0,
        np.log(lengths.clip(0, 100) / 20),
        positions / (positions.max() + 1),
        has_terminator,
        np.full(len(lengths), np.log(lengths.sum().clip(50, 2000) / 600)),
    ]
    assert_allclose(features.T, expected, atol=1e-6)


def test_get_stem_hashes_keeps_hash_of_unknown_token():
    stem_hashes = get_stem_hashes(np.uint32([9, 2**32 - 1, 7]), np.array([2, 0, 1]), np.uint32([0, 10, 20]))
    assert stem_hashes.tolist() == [20, 2**32 - 1, 10]
