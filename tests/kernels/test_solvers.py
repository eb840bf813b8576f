"""The solver kernels agree with a direct evaluation of the objective on each subset."""

from itertools import combinations

import numpy as np
import pytest

from nutgraf.kernels.solvers import search_subsets, select_greedily, sum_covered_weights
from nutgraf.selection.objective import Objective


def generate_objective(generator, candidate_count, **settings):
    """Return an `Objective` with `settings` and random values for every term."""
    unary, opening, bonus = generator.standard_normal((3, candidate_count))
    pairwise = generator.standard_normal((candidate_count, candidate_count))
    return Objective(
        generator.integers(1, 30, candidate_count),
        unary,
        pairwise=pairwise + pairwise.T,
        opening=opening,
        bonus=bonus,
        context_costs=3 * generator.random(candidate_count),
        support=generator.random(pairwise.shape) * (1 - np.eye(candidate_count)),
        coverage=generator.random((candidate_count, 3)) < 0.4,
        coverage_weights=3 * generator.random(3),
        **settings,
    )


def compute_value(objective, subset):
    """Return the value of `subset` by the formula in the docstring of `Objective`."""
    subset = sorted(subset)
    score = objective.unary[subset].sum()
    score += sum(objective.pairwise[pair] for pair in combinations(subset, 2))
    bonus = objective.bonus[subset].sum() + objective.coverage[subset].any(0) @ objective.coverage_weights
    bonus += objective.opening[subset[:1]].sum()
    bonus -= objective.context_costs[subset] @ (1 - objective.support[subset][:, subset]).prod(1)
    if reference_length := objective.reference_length:
        return score / (objective.lengths[subset].sum() + reference_length) + bonus / (2 * reference_length)
    return score + bonus


@pytest.mark.parametrize("candidate_count", [0, 1, 4, 7])
@pytest.mark.parametrize("reference_length", [0, 40])
def test_search_subsets_matches_brute_force(generator, candidate_count, reference_length):
    limit_count = generator.integers(3)
    sizes, capacities = (
        generator.integers(20, size=(limit_count, candidate_count)),
        generator.integers(50, size=limit_count),
    )
    min_count, max_count = sorted(generator.integers(1, 6, 2).tolist())
    objective = generate_objective(generator, candidate_count, reference_length=reference_length)

    def compute_rank(subset):
        return min(len(subset), min_count), compute_value(objective, subset)

    subsets = [
        list(subset) for size in range(max_count) for subset in combinations(range(candidate_count), size + 1)
    ]
    feasible_subsets = [subset for subset in subsets if all(sizes[:, subset].sum(1) <= capacities)]
    expected = max(feasible_subsets, key=compute_rank, default=[])
    assert search_subsets(objective, sizes, capacities, min_count, max_count) == expected


@pytest.mark.parametrize("candidate_count", [0, 1, 4, 9])
def test_select_greedily_takes_highest_gain_per_token_from_empty_segments_first(generator, candidate_count):
    objective = generate_objective(generator, candidate_count, sentence_cost=5)
    segments, expected = generator.integers(3, size=candidate_count), []

    def compute_rank(candidate):
        gain = compute_value(objective, [*expected, candidate]) - compute_value(objective, expected)
        return segments[candidate] not in segments[expected] and gain > 0, gain / (
            objective.lengths[candidate] + 5
        )

    for _ in range(min(6, candidate_count)):
        expected.append(max(set(range(candidate_count)) - set(expected), key=compute_rank))
    assert select_greedily(objective, segments, 6, 6) == expected


@pytest.mark.parametrize("min_count, expected", [(0, [1]), (2, [1, 2])])
def test_select_greedily_takes_negative_gain_only_below_min_count(min_count, expected):
    objective = Objective([1, 1, 1], [-2, 1, -1])
    assert select_greedily(objective, np.arange(3), min_count, 3) == expected


def test_sum_covered_weights_credits_best_covering_sentence(generator):
    priorities, coverage, weights = generator.random(5), generator.random((5, 8)) < 0.3, generator.random(8)
    best_sentences = np.where(coverage, priorities[:, None], -1).argmax(0)
    expected = np.bincount(best_sentences, weights * coverage.any(0), minlength=5)
    np.testing.assert_allclose(sum_covered_weights(priorities, coverage, weights), expected)


@pytest.mark.parametrize(
    "name",
    [
        "lengths",
        "unary",
        "pairwise",
        "opening",
        "bonus",
        "context_costs",
        "support",
        "coverage",
        "coverage_weights",
    ],
)
def test_solver_kernels_reject_replaced_array_of_wrong_shape(name):
    objective = generate_objective(np.random.default_rng(0), 4)
    setattr(objective, name, getattr(objective, name)[:2])
    with pytest.raises(ValueError, match="wrong shape"):
        search_subsets(objective, np.zeros((0, 4), np.intp), np.zeros(0, np.intp), 1, 2)
    with pytest.raises(ValueError, match="wrong shape"):
        select_greedily(objective, np.zeros(4, np.intp), 2, 2)
