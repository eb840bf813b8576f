"""The personalization kernels agree with NumPy references."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nutgraf.kernels import matching
from nutgraf.kernels.tokens import HashTable


def test_dequantize_rows_scales_selected_rows(generator):
    quantized, scales = generator.integers(-128, 128, (6, 11), np.int8), generator.random(6, np.float32)
    rows = generator.integers(6, size=20)  # more than the prefetch distance
    assert_array_equal(
        matching.dequantize_rows(quantized, scales, rows), quantized[rows] * scales[rows, None]
    )


@pytest.mark.parametrize("row", [-1, 2])
def test_dequantize_rows_rejects_row_out_of_range(row):
    with pytest.raises(IndexError, match=f"row {row} "):
        matching.dequantize_rows(np.ones((2, 3), np.int8), np.ones(2, np.float32), np.array([row]))


def test_match_words_prefers_stem_over_most_similar_term(generator):
    similarities = generator.random((20, 3), np.float32)
    token_ids, stem_ids = generator.integers(9, size=20), generator.integers(12, size=20, dtype=np.uint32)
    terms = SimpleNamespace(
        stem_table=HashTable.from_arrays(np.arange(3, dtype=np.uint32), np.arange(1, 4)),
        idf=generator.random(3, np.float32),
        is_name=np.array([False, True, False]),
    )
    table = SimpleNamespace(idf=generator.random(9, np.float32), topicality=generator.random(9, np.float32))
    lexicon = SimpleNamespace(token_ids=token_ids, stem_ids=stem_ids)

    best_terms, strengths, possible_demonyms = matching.match_words(similarities, lexicon, terms, table)

    has_stem, cosines = stem_ids < 3, similarities.max(1)
    assert_array_equal(best_terms, np.where(has_stem, stem_ids, similarities.argmax(1)))
    is_name = terms.is_name[best_terms]
    semantic_strengths = (
        ((cosines - 0.35) / 0.45).clip(0, 0.95)
        * np.minimum(table.topicality[token_ids] / 0.4, 1)
        * np.exp(3 * np.minimum(table.idf[token_ids] - terms.idf[best_terms], 0))
    )
    assert_allclose(strengths, np.where(has_stem, 1, semantic_strengths * ~is_name), atol=1e-6)
    assert possible_demonyms == np.flatnonzero(~has_stem & is_name & (cosines >= 0.7)).tolist()


def test_sum_strengths_sums_by_sentence_and_term(generator, lengths, token_offsets):
    word_terms, word_strengths = generator.integers(3, size=7), generator.choice([0, 0.3, 1], 7)
    word_ids = generator.integers(7, size=lengths.sum())

    sums, full_matches = matching.sum_strengths(word_terms, word_strengths, word_ids, token_offsets, 3)

    strengths_by_word = np.eye(3)[word_terms] * word_strengths[:, None]
    assert_allclose(sums, np.add.reduceat(strengths_by_word[word_ids], token_offsets[:-1]), atol=1e-5)
    token_sentence_indices = np.arange(len(lengths)).repeat(lengths)
    assert full_matches == [
        (token_sentence_indices[token], token) for token in np.flatnonzero(word_strengths[word_ids] == 1)
    ]


def test_find_semantic_matches_sums_weights_of_strong_terms(generator, lengths):
    strengths = generator.choice(np.float32([0, 0.4, 0.5, 2]), (len(lengths), 4))
    match_weights = generator.choice(np.float32([0, 0.5, 1]), (3, 4))
    expected = (strengths >= 0.5) @ match_weights.T >= 1
    assert_array_equal(matching.find_semantic_matches(strengths, match_weights), expected)


def test_compute_interest_directions_removes_document_component(generator):
    interest_vectors, word_vectors = (generator.standard_normal((size, 11), np.float32) for size in (3, 7))
    weights, topicality = generator.random(3, np.float32), generator.random(9, np.float32)
    lexicon = SimpleNamespace(
        entry_ids=generator.integers(7, size=20), token_ids=generator.integers(9, size=7)
    )
    terms = SimpleNamespace(interest_vectors=interest_vectors)
    matches = SimpleNamespace(
        terms=terms, lexicon=lexicon, entry_vectors=word_vectors, max_levels=np.int8([3, 0, 1])
    )

    directions, word_weights = matching.compute_interest_directions(matches, weights, topicality)

    assert_allclose(word_weights, np.sqrt(topicality[lexicon.token_ids]), atol=1e-6)
    interest_direction = (weights * [1, 0.3, 1]) @ interest_vectors
    document_direction = word_weights[lexicon.entry_ids] @ word_vectors[lexicon.entry_ids]
    interest_direction, document_direction = (
        interest_direction / np.linalg.norm(interest_direction),
        document_direction / np.linalg.norm(document_direction),
    )
    assert_allclose(
        directions,
        [
            interest_direction,
            interest_direction - (interest_direction @ document_direction) * document_direction,
        ],
        atol=1e-5,
    )


def test_add_term_scores_separates_full_matches_partial_matches_and_mentions(generator, lengths):
    strengths = generator.choice(np.float32([0, 0.4, 1, 2.5]), (len(lengths), 3))
    terms = SimpleNamespace(
        idf=generator.random(3, np.float32), term_weights=generator.random((2, 3), np.float32)
    )
    mentions = [SimpleNamespace(sentence_index=len(lengths) - 1, interest_index=1)] * 2
    features, weights = np.zeros((5, len(lengths))), generator.random(2, np.float32)

    matching.add_term_scores(
        features, SimpleNamespace(strengths=strengths, terms=terms, mentions=mentions), weights
    )

    sentence_idf = np.log1p(len(lengths) / (strengths.clip(0, 1).sum(0) + 0.5))
    term_weights = weights @ terms.term_weights * (terms.idf + 0.1) * sentence_idf
    expected = np.zeros_like(features)
    expected[:2] = (
        np.array([np.sqrt(strengths) * (strengths >= 1), strengths * (strengths < 1)]) @ term_weights
    )
    expected[4, -1] = weights[1]
    assert_allclose(features, expected, atol=1e-5)


def test_add_embedding_scores_sums_over_weighted_words(generator, lengths, token_offsets):
    similarities, weights = (
        generator.standard_normal((7, 2), np.float32),
        generator.choice(np.float32([0, 0.5, 1]), 7),
    )
    word_ids, features = generator.integers(7, size=lengths.sum()), np.zeros((4, len(lengths)))

    matching.add_embedding_scores(features, similarities, weights, word_ids, token_offsets)

    scores = np.zeros((4, 7))
    scores[2:] = similarities[:, 0].clip(0) ** 2 * (weights > 0), weights * similarities[:, 1]
    assert_allclose(features, np.add.reduceat(scores[:, word_ids], token_offsets[:-1], 1), atol=1e-5)


def test_add_topic_scores_normalizes_by_heaviest_topic(generator, lengths):
    masks, weights = generator.random((3, 9)) < 0.5, generator.random(3, np.float32)
    shares, features = generator.random((len(lengths) + 1, 3), np.float32), np.zeros((8, len(lengths)))
    matching.add_topic_scores(features, shares, masks, weights)
    assert_allclose(features[5], np.sqrt(shares[:-1] @ weights / (weights @ masks).max()), atol=1e-6)


def test_finish_relevance_features_scales_rows_and_adds_context(generator, lengths):
    lengths = np.tile(lengths, 6)  # more sentences than the context radius
    features = np.zeros((8, len(lengths)))
    features[:5] = generator.random((5, len(lengths))) - [[0], [0], [0], [0.9], [0]]
    expected = features[:5] * lengths**-0.2
    scales = np.abs(expected).max(1)
    scales[:2] = scales[0] + 0.5 * scales[1]
    features[5] = generator.random(len(lengths)) / 2
    expected = np.vstack([expected / scales[:, None], features[5]])

    relevance = matching.finish_relevance_features(features, lengths)

    weighted_sums = ([1, 0.6, 0.3, 0.2, 0, 0.5] @ expected).clip(0)
    assert_allclose(relevance, weighted_sums / weighted_sums.max(), atol=1e-6)
    distances = np.abs(np.arange(len(lengths)) - np.arange(len(lengths))[:, None])
    contexts = [(np.exp(-distances / decay) * (distances <= 4 * decay)) @ relevance**1.5 for decay in (3, 15)]
    assert_allclose(features, [*expected, *(context / context.max() for context in contexts)], atol=1e-6)


def test_expected_words_matches_poisson_model(generator, lengths, token_offsets):
    token_count, relevance = lengths.sum(), generator.standard_normal(len(lengths))
    token_ids, term_ids, bigram_ids = generator.integers(token_count, size=(3, token_count))
    word_ids = generator.integers(8, size=token_count)  # Some exceed the last index of `word_factors`.
    word_factors, word_priors = generator.random((2, 5), np.float32)
    token_factors = generator.random(token_count, np.float32)

    expected_words = matching.ExpectedWords(
        relevance,
        SimpleNamespace(token_offsets=token_offsets),
        SimpleNamespace(token_ids=token_ids, term_ids=term_ids, bigram_ids=bigram_ids),
        word_ids,
        word_factors,
        word_priors,
        token_factors,
        SimpleNamespace(copied_token_count=9, self_discount=0.2, bigram_weight=0.3, repetition_exponent=1.2),
    )

    copy_counts = np.exp(relevance).repeat(lengths)
    copy_counts *= 9 / copy_counts.sum()
    counts = (np.bincount(term_ids, copy_counts)[term_ids] - 0.2 * copy_counts) * token_factors[token_ids]
    counts = counts * word_factors.take(word_ids, mode="clip") + word_priors.take(word_ids, mode="clip")
    word_match_probabilities = -np.expm1(-counts)
    bigram_match_probabilities = -np.expm1(-0.3 * np.bincount(bigram_ids, copy_counts)[bigram_ids])
    redundancies = 0.5 * word_match_probabilities * (1 + counts) ** -1.2
    expected = np.column_stack(
        [word_match_probabilities + bigram_match_probabilities + redundancies, np.sqrt(redundancies)]
    )
    assert_allclose(expected_words.estimate_tokens(np.arange(token_count)), expected, atol=1e-5)
    expected_sums = np.add.reduceat(word_match_probabilities, token_offsets[:-1])
    assert_allclose(expected_words.sum_match_probabilities(), expected_sums, atol=1e-5)
