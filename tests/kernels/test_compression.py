"""The compression kernels agree with plain references."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nutgraf.kernels import compression


def test_run_lstm_matches_formula(generator):
    count, dim = generator.integers(1, 8, 2)
    gate_inputs = 3 * generator.standard_normal((count, 8 * dim), np.float32)
    weights = list(generator.standard_normal((2, dim, 4 * dim), np.float32) / 3)
    expected = np.empty((count, 2, dim))
    for direction, rows in enumerate((range(count), reversed(range(count)))):
        hidden = cell = np.zeros(dim)
        for row in rows:
            gates = np.tanh(gate_inputs[row].reshape(2, -1)[direction] + hidden @ weights[direction])
            input_gate, forget_gate, update, output_gate = gates.reshape(4, dim)
            cell = ((1 + forget_gate) * cell + (1 + input_gate) * update) / 2
            hidden = expected[row, direction] = (1 + output_gate) * np.tanh(cell) / 2
    assert_allclose(compression.run_lstm(gate_inputs, weights), expected.reshape(count, -1), atol=2e-3)


def test_score_transitions_matches_formula(generator):
    count, dim = generator.integers(2, 8, 2)
    outputs = generator.standard_normal((3 * dim + 2, count), np.float32)
    gap_weight = generator.standard_normal(dim, np.float32)
    left, inside, right = outputs[:-2].reshape(3, dim, count)
    expected = np.zeros((count, count))
    for source, target in itertools.combinations(range(count), 2):
        hidden = left[:, source] + inside[:, source + 1 : target].sum(1) + right[:, target]
        score = outputs[-2, source] if target == source + 1 else gap_weight @ hidden.clip(0)
        expected[source, target] = score + outputs[-1, target]
    assert_allclose(compression.score_transitions(outputs, gap_weight), expected, atol=1e-4)


def test_combine_scores_matches_formula(generator):
    count = generator.integers(2, 9)
    scores, logits = 10 * generator.standard_normal((2, count, count), np.float32)
    bonuses = generator.standard_normal(count, np.float32)
    log_sigmoids = -np.logaddexp(0, -logits)
    expected = scores + 3 * log_sigmoids + bonuses
    compression.combine_scores(scores, logits, 3, bonuses)
    assert_allclose(np.triu(logits, 1), np.triu(log_sigmoids, 1), atol=1e-4)
    assert_allclose(np.triu(scores, 1), np.triu(expected, 1), atol=1e-3)


def test_find_best_path_matches_exhaustive_search(generator):
    count, max_length = generator.integers(2, 9), int(generator.integers(15))
    scores = generator.standard_normal((count, count), np.float32)
    scores[generator.random(scores.shape) < 0.3] = -np.inf
    lengths = generator.integers(0, 6, count).astype(np.intp)

    def score_path(path):
        """Return the score of `path`, or -inf if it is too long."""
        is_within_limit = lengths[[*path, -1]].sum() <= max_length
        return scores[[0, *path], [*path, -1]].sum() if is_within_limit else -np.inf

    paths = (path for size in range(count) for path in itertools.combinations(range(1, count - 1), size))
    expected = max(map(score_path, paths))
    path, score = compression.find_best_path(scores, lengths, max_length)
    assert score == pytest.approx(expected, abs=1e-4)
    assert score_path(path) == pytest.approx(expected, abs=1e-4)
