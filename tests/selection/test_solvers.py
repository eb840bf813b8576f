"""The solvers, against a brute-force evaluation of `Objective`; the choice of candidates and of a solver."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nutgraf.selection.budget import SizeLimit
from nutgraf.selection.objective import Constraints, Objective
from nutgraf.selection.scores import NO_SIGNALS, PersonalizationSignals, Scores
from nutgraf.selection.solvers import Proposal, propose_sentences, solve_exhaustive, solve_greedy, solve_ilp
from tests.helpers.selection import RecordingBuilder, build_document

SENTENCE_COUNT = 120
SHORT_DOCUMENT = build_document([5] * SENTENCE_COUNT)
LONG_DOCUMENT = build_document([25] * SENTENCE_COUNT)
DOCUMENT_ORDER = list(range(SENTENCE_COUNT))
SEEDS = st.integers(0, 2**32)


def generate_problem(seed, *, is_linear=False):
    """Return a random objective and its constraints. With `is_linear`, `solve_ilp` accepts the objective."""
    generator = np.random.default_rng(seed)
    candidate_count, target_count, limit_count = generator.integers([1, 0, 0], [8, 5, 3]).tolist()
    terms = {
        "bonus": generator.normal(size=candidate_count),
        "coverage": generator.random((candidate_count, target_count)) < 0.4,
        "coverage_weights": generator.integers(0, 4, target_count),
        "sentence_cost": generator.integers(0, 20),
    }
    if not is_linear:
        matrix = generator.normal(scale=0.5, size=(candidate_count, candidate_count))
        terms |= {
            "pairwise": matrix + matrix.T,
            "opening": generator.normal(size=candidate_count),
            "reference_length": generator.choice([0, 3, 15]),
            "context_costs": generator.uniform(0, 3, candidate_count),
            "support": generator.random(matrix.shape) * (1 - np.eye(candidate_count)),
        }
    objective = Objective(
        generator.integers(1, 12, candidate_count), generator.normal(0.5, 1, candidate_count), **terms
    )
    limits = [
        SizeLimit(generator.integers(0, 9, candidate_count).tolist(), int(generator.integers(0, 20)))
        for _ in range(limit_count)
    ]
    max_count = int(generator.integers(1, 7))
    segments = generator.integers(0, 3, candidate_count).tolist() if generator.random() < 0.5 else None
    return objective, Constraints(limits, int(generator.integers(0, max_count + 1)), max_count, segments)


def compute_score_and_bonus(objective, subset):
    """Return `score(subset)` and `bonus(subset)` for `objective`."""
    if not subset:
        return 0, 0
    score = objective.unary[subset].sum()
    score += sum(objective.pairwise[pair] for pair in combinations(subset, 2))
    is_covered = objective.coverage[subset].any(0)
    bonus = objective.bonus[subset].sum() + objective.opening[min(subset)]
    bonus -= objective.context_costs[subset] @ (1 - objective.support[np.ix_(subset, subset)]).prod(1)
    return score, bonus + objective.coverage_weights[is_covered].sum()


def compute_unused_capacities(limits, subset):
    """Return the capacity that `subset` leaves in each of `limits`, which is negative if it is exceeded."""
    return [capacity - sum(sizes[index] for index in subset) for sizes, capacity in limits]


def compute_value(objective, subset):
    """Return `value(subset)` for `objective`."""
    score, bonus = compute_score_and_bonus(objective, subset)
    if objective.reference_length:
        score /= objective.reference_length + objective.lengths[subset].sum()
        bonus /= 2 * objective.reference_length
    return score + bonus


def list_feasible_subsets(objective, constraints, min_count):
    """Return the subsets of at least `min_count` candidates within the limits and the maximum count."""
    return [
        list(subset)
        for count in range(min_count, constraints.max_count + 1)
        for subset in combinations(range(len(objective.lengths)), count)
        if min(compute_unused_capacities(constraints.limits, subset), default=0) >= 0
    ]


@given(SEEDS)
def test_solve_exhaustive_matches_brute_force(seed):
    objective, constraints = generate_problem(seed)

    def compute_sort_key(subset):
        return min(len(subset), constraints.min_count), compute_value(objective, subset)

    expected = max(list_feasible_subsets(objective, constraints, 1), key=compute_sort_key, default=[])
    assert solve_exhaustive(objective, constraints) == expected


@given(SEEDS)
def test_solve_greedy_selects_highest_marginal_gain_per_token(seed):
    objective, constraints = generate_problem(seed)
    candidates = range(len(objective.lengths))
    segments = constraints.segments or [0] * len(candidates)
    expected = []

    def compute_sort_key(candidate):
        gain = sum(compute_score_and_bonus(objective, [*expected, candidate]))
        gain -= sum(compute_score_and_bonus(objective, expected))
        is_segment_empty = segments[candidate] not in [segments[index] for index in expected]
        return is_segment_empty and gain > 0, gain / (objective.lengths[candidate] + objective.sentence_cost)

    for _ in candidates[: constraints.max_count]:
        best_candidate = max(set(candidates) - set(expected), key=compute_sort_key)
        if len(expected) >= constraints.min_count and compute_sort_key(best_candidate)[1] <= 0:
            break
        expected.append(best_candidate)
    assert solve_greedy(objective, constraints) == expected


@given(SEEDS)
@settings(max_examples=80)
def test_solve_ilp_matches_brute_force(seed):
    objective, constraints = generate_problem(seed, is_linear=True)
    min_count = 0 if constraints.limits else min(constraints.min_count, len(objective.lengths))
    subsets = list_feasible_subsets(objective, constraints, min_count)
    expected = max(subsets, key=lambda subset: compute_value(objective, subset))
    assert solve_ilp(objective, constraints) == expected


@given(SEEDS)
@settings(max_examples=50)
def test_solve_ilp_agrees_with_solve_exhaustive_on_linear_objective(seed):
    objective, constraints = generate_problem(seed, is_linear=True)
    constraints = constraints._replace(min_count=0)
    expected = solve_exhaustive(objective, constraints)
    if compute_value(objective, expected) < 0:  # Only the ILP may select nothing.
        expected = []
    assert solve_ilp(objective, constraints) == expected


@given(st.permutations(range(-3, 5)), st.integers(1, 9))
@settings(max_examples=30)
def test_all_solvers_agree_on_additive_objective_with_equal_lengths(unary, count):
    objective, constraints = Objective(np.full(8, 5), unary), Constraints([], count, count)
    expected = sorted(np.argsort(unary)[-count:].tolist())
    for solve in (solve_exhaustive, solve_greedy, solve_ilp):
        assert sorted(solve(objective, constraints)) == expected


@pytest.mark.parametrize("solve", [solve_exhaustive, solve_greedy])
def test_solver_breaks_ties_by_document_order(solve):
    assert solve(Objective(np.ones(4), np.ones(4)), Constraints([], 2, 2)) == [0, 1]


@pytest.mark.parametrize(
    "term",
    [{"pairwise": np.ones((2, 2))}, {"opening": [1, 0]}, {"reference_length": 9}, {"context_costs": [0, 1]}],
    ids=lambda term: next(iter(term)),
)
def test_solve_ilp_rejects_nonlinear_objective(term):
    with pytest.raises(ValueError, match="only unary, bonus and coverage"):
        solve_ilp(Objective([1, 1], [1, 1], **term), Constraints([], 1, 1))


@pytest.mark.parametrize(
    "solve, constraints",
    [
        (solve_exhaustive, Constraints([SizeLimit([1, 1], 5)], 1, 1)),
        (solve_ilp, Constraints([SizeLimit([1, 1], 5)], 1, 1)),
        (solve_greedy, Constraints([], 1, 1, segments=[0, 1])),
    ],
)
def test_solver_rejects_constraints_of_another_shape(solve, constraints):
    with pytest.raises(ValueError, match=r"shape"):
        solve(Objective([1, 1, 1], [1, 1, 1]), constraints)


def run_propose_sentences(
    constraints,
    text=SHORT_DOCUMENT,
    *,
    ranking=DOCUMENT_ORDER,
    signals=NO_SIGNALS,
    is_linear=False,
    **score_fields,
):
    """Call `propose_sentences` with an objective that prefers earlier sentences.

    `is_linear` goes to the builder and `score_fields` to `Scores`. Returns the proposal and the builder.
    """
    builder = RecordingBuilder(range(SENTENCE_COUNT, 0, -1), is_linear)
    scores = Scores(**{"salience": np.ones(SENTENCE_COUNT), **score_fields}, objective_builder=builder)
    return propose_sentences(text, scores, signals, ranking, constraints), builder


def build_count_constraints(count):
    """Return the constraints for exactly `count` sentences."""
    return Constraints([], count, count)


def build_size_constraints(sizes, capacity):
    """Return the constraints for any number of sentences whose `sizes` sum to at most `capacity`."""
    return Constraints([SizeLimit(sizes, capacity)], 0, SENTENCE_COUNT)


def test_propose_sentences_is_empty_without_objective_builder():
    scores = Scores(np.ones(SENTENCE_COUNT))
    result = propose_sentences(SHORT_DOCUMENT, scores, NO_SIGNALS, DOCUMENT_ORDER, build_count_constraints(2))
    assert result == Proposal([])


@pytest.mark.parametrize("capacity, expected", [(0, []), (1, [119])])
def test_propose_sentences_skips_solver_if_fewer_than_two_sentences_fit(capacity, expected):
    result, builder = run_propose_sentences(build_size_constraints([9] * 119 + [1], capacity))
    assert (result, builder.candidates) == (Proposal(expected), None)


@pytest.mark.parametrize(
    "count, is_linear, candidate_count, is_exact",
    [(1, False, 10, True), (5, False, 10, True), (6, False, 12, False), (6, True, 24, True)],
)
def test_propose_sentences_solves_over_top_ranked_candidates(count, is_linear, candidate_count, is_exact):
    result, builder = run_propose_sentences(
        build_count_constraints(count), ranking=DOCUMENT_ORDER[::-1], is_linear=is_linear
    )
    assert builder.candidates == DOCUMENT_ORDER[-candidate_count:]
    assert result == Proposal(builder.candidates[:count], is_exact)


def test_propose_sentences_caps_greedy_subset_size():
    result, builder = run_propose_sentences(build_count_constraints(55))
    assert (len(result.sentence_indices), len(builder.candidates)) == (40, 80)


def test_propose_sentences_selects_at_most_half_of_greedy_candidates():
    result, _ = run_propose_sentences(build_count_constraints(8), ranking=DOCUMENT_ORDER[:10])
    assert result == Proposal(DOCUMENT_ORDER[:5], is_exact=False)


@pytest.mark.parametrize(
    "capacity, max_count, is_exact",
    [(10, 4, True), (39, 4, True), (40, 5, True), (59, 5, True), (60, 6, False)],
)
def test_propose_sentences_estimates_subset_size_from_size_limit(capacity, max_count, is_exact):
    result, builder = run_propose_sentences(build_size_constraints([10] * SENTENCE_COUNT, capacity))
    assert builder.max_count == max_count
    assert result == Proposal(DOCUMENT_ORDER[: capacity // 10], is_exact)


def test_propose_sentences_passes_candidate_sizes_to_solver():
    result, _ = run_propose_sentences(build_size_constraints([99] * 100 + [20, 10, 10] + [20] * 17, 20))
    assert result == Proposal([101, 102])


@pytest.mark.parametrize("count, lead_index, expected", [(2, 50, 50), (3, 50, 50), (2, 3, 9)])
def test_propose_sentences_adds_lead_to_candidates(count, lead_index, expected):
    _, builder = run_propose_sentences(build_count_constraints(count), lead_index=lead_index)
    assert builder.candidates == [*range(9), expected]


def test_propose_sentences_gives_each_segment_of_long_document_one_sentence():
    result, builder = run_propose_sentences(build_count_constraints(4), LONG_DOCUMENT)
    assert builder.candidates == [*range(8), *range(40, 44), *range(80, 84)]
    assert result == Proposal([0, 40, 80, 1], is_exact=False)


def test_propose_sentences_excludes_low_salience_text_from_segment_sizes():
    salience = np.repeat([0.5, 0.051, 0.049], [70, 20, 30])
    result, _ = run_propose_sentences(build_count_constraints(4), LONG_DOCUMENT, salience=salience)
    assert result.sentence_indices == [0, 30, 60, 1]


@pytest.mark.parametrize(
    "count, text, signals",
    [
        pytest.param(3, LONG_DOCUMENT, NO_SIGNALS, id="small subset"),
        pytest.param(4, SHORT_DOCUMENT, NO_SIGNALS, id="short document"),
        pytest.param(4, LONG_DOCUMENT, PersonalizationSignals(1, np.ones(SENTENCE_COUNT)), id="interests"),
    ],
)
def test_propose_sentences_does_not_stratify_otherwise(count, text, signals):
    assert run_propose_sentences(build_count_constraints(count), text, signals=signals)[0] == Proposal(
        DOCUMENT_ORDER[:count]
    )
