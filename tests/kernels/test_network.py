"""The network kernels agree with NumPy references."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nutgraf.kernels import network


def generate_array(generator, *shape):
    """Return normally distributed float32 values of `shape`."""
    return generator.standard_normal(shape, np.float32)


def compute_sigmoid(logits):
    """Return the logistic function of `logits`, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(logits / 2)


@pytest.fixture
def term_ids(generator, lengths):
    """A term id for each token."""
    return generator.integers(6, size=lengths.sum())


@pytest.fixture
def candidates(token_offsets, term_ids):
    """Every second sentence, as a `CandidateSet`."""
    return network.CandidateSet(list(range(0, len(token_offsets) - 1, 2)), token_offsets, term_ids)


def test_candidate_set_lists_tokens_of_its_sentences(candidates, lengths):
    is_candidate = np.arange(len(lengths)) % 2 == 0
    assert_array_equal(candidates.sentence_indices, np.flatnonzero(is_candidate))
    assert_array_equal(candidates.lengths, lengths[is_candidate])
    assert_array_equal(candidates.token_indices, np.flatnonzero(is_candidate.repeat(lengths)))


@pytest.mark.parametrize("sentence", [-1, 1])
def test_candidate_set_rejects_sentence_out_of_range(sentence):
    with pytest.raises(IndexError, match=f"sentence {sentence} "):
        network.CandidateSet([sentence], np.array([0, 1]), np.array([0]))


def test_sum_token_estimates_matches_product_of_weighted_bags(generator, candidates, term_ids):
    estimates = generator.random((len(candidates.token_indices), 2))

    matches, overlaps = candidates.sum_token_estimates(estimates)

    first_rows = candidates.lengths.cumsum() - candidates.lengths
    bags = np.add.reduceat(np.eye(6)[term_ids[candidates.token_indices]] * estimates[:, 1:], first_rows)
    assert_allclose(matches, np.add.reduceat(estimates[:, 0], first_rows))
    assert_allclose(overlaps, bags @ bags.T)


def test_word_layer_computes_and_pools_states(generator, lengths, token_offsets, candidates):
    weight, token_embeddings, shape_embeddings = (generate_array(generator, size, 11) for size in (6, 9, 4))
    features = SimpleNamespace(
        token_ids=generator.integers(9, size=lengths.sum()),
        shape_ids=generator.integers(4, size=lengths.sum(), dtype=np.uint8),
        word_features=generate_array(generator, lengths.sum(), 6),
        sentence_features=generate_array(generator, len(lengths), 3),
    )

    layer = network.WordLayer(weight, token_embeddings, shape_embeddings, features)

    embeddings = token_embeddings[features.token_ids] + shape_embeddings[features.shape_ids]
    states = (embeddings + features.word_features @ weight).clip(0)
    assert_allclose(layer.compute_states(candidates), states[candidates.token_indices], atol=1e-5)
    means = np.add.reduceat(states, token_offsets[:-1]) / lengths[:, None]
    expected = np.hstack([means, states[token_offsets[:-1]], features.sentence_features])
    start = len(lengths) // 3
    assert_allclose(layer.pool_sentences(token_offsets, start, len(lengths)), expected[start:], atol=1e-5)


def test_sentence_encoder_matches_layers_over_neighbors_and_mean(generator, lengths):
    inputs = generate_array(generator, len(lengths), 7)
    shapes = (11, 7), (11, 44), (5, 11)
    layers = [(generate_array(generator, *shape), generate_array(generator, shape[0])) for shape in shapes]
    states = (inputs @ layers[0][0].T + layers[0][1]).clip(0)
    padded = np.pad(states, ((1, 1), (0, 0)))
    context = np.hstack([padded[:-2], states, padded[2:], np.broadcast_to(states.mean(0), states.shape)])
    states += (context @ layers[1][0].T + layers[1][1]).clip(0)
    expected = states @ layers[2][0].T + layers[2][1]
    assert_allclose(network.SentenceEncoder(layers).encode(inputs), expected, atol=1e-3)


def test_estimate_tokens_matches_output_layer(generator, lengths, candidates):
    hidden = generate_array(generator, len(candidates.token_indices), 11)
    outputs = generate_array(generator, len(lengths), 15)
    weight, bias = generate_array(generator, 11, 3), generate_array(generator, 3)
    states = (hidden + outputs[:, 4:].repeat(lengths, 0)[candidates.token_indices]).clip(0)
    expected = compute_sigmoid(states @ weight + bias) @ [[1, 0], [1, 0], [0, 1]]
    expected[candidates.lengths.cumsum() - candidates.lengths, 0] += outputs[candidates.sentence_indices, 2]
    assert_allclose(network.estimate_tokens(hidden, outputs, weight, bias, candidates), expected, atol=1e-5)
