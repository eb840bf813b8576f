"""Tests of the compression tagger's loss."""

import itertools

import pytest
import torch

from nutgraf.training.headlines.tagger import compute_limited_log_partition, compute_log_partition


def test_compute_log_partition_sums_all_paths_within_padding():
    scores = torch.randn(2, 2, 6, 6, generator=torch.Generator().manual_seed(0))
    counts = [6, 4]
    result = compute_log_partition(scores, torch.arange(6) < torch.tensor(counts)[:, None])
    for row, count in enumerate(counts):
        paths = [path for size in range(count) for path in itertools.combinations(range(1, count - 1), size)]
        path_scores = torch.stack([scores[row, :, [0, *path], [*path, count - 1]].sum(1) for path in paths])
        assert result[row].tolist() == pytest.approx(path_scores.logsumexp(0).tolist(), abs=1e-4)


def test_compute_limited_log_partition_matches_exhaustive_sum_and_gradient():
    scores = torch.randn(2, 6, 6, generator=torch.Generator().manual_seed(0), requires_grad=True)
    counts, max_lengths = [6, 5], [7, 4]
    lengths = torch.tensor([[0, 2, 5, 1, 3, 0], [0, 3, 1, 9, 0, 0]])
    mask = torch.arange(6) < torch.tensor(counts)[:, None]
    result = compute_limited_log_partition(scores, lengths, torch.tensor(max_lengths), mask)
    for row, count in enumerate(counts):
        paths = [path for size in range(count) for path in itertools.combinations(range(1, count - 1), size)]
        paths = [path for path in paths if lengths[row, list(path)].sum() <= max_lengths[row]]
        path_scores = torch.stack([scores[row, [0, *path], [*path, count - 1]].sum() for path in paths])
        expected = path_scores.logsumexp(0)
        torch.testing.assert_close(result[row], expected)
        torch.testing.assert_close(
            torch.autograd.grad(result[row], scores, retain_graph=True), torch.autograd.grad(expected, scores)
        )
