"""The three solvers, and the choice of candidate sentences and of a solver for a scorer's objective.

Each solver reads an `Objective` and its `Constraints`, and returns indices into the objective's candidates.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nutgraf.kernels.selection import count_fitting, filter_fitting
from nutgraf.kernels.solvers import search_subsets, select_greedily
from nutgraf.selection.budget import SizeLimit
from nutgraf.selection.objective import Constraints, Objective, ObjectiveBuilder
from nutgraf.selection.scores import PersonalizationSignals, Scores
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.utils.arrays import Ints

EXHAUSTIVE_CANDIDATE_COUNT = 10
_MAX_EXHAUSTIVE_SUBSET_SIZE = 5
_ILP_CANDIDATE_COUNT = 24
_MAX_GREEDY_SUBSET_SIZE = 40  # The greedy solver gets two candidates for each sentence that it selects.
_MIN_SEGMENTED_SUBSET_SIZE = 3
_MIN_STRATIFIED_SUBSET_SIZE = 4
_CANDIDATES_PER_SEGMENT = 4
_MIN_RELATIVE_SALIENCE = 0.1  # of the median; tables and reference lists are below it


class Proposal(NamedTuple):
    """A solver's result.

    Attributes:
        sentence_indices: The proposed sentences.
        is_exact: Whether they are a subset that fits the budget. Otherwise they are in order of preference.
    """

    sentence_indices: list[int]
    is_exact: bool = True


def propose_sentences(
    text: TokenizedDocument,
    scores: Scores,
    signals: PersonalizationSignals,
    ranking: list[int],
    constraints: Constraints,
) -> Proposal:
    """Take the best of `ranking` as candidates, build their objective, and run the appropriate solver.

    A linear objective goes to the ILP solver. Otherwise a small subset is found by exhaustive search and a
    large one greedily. Without interests, each of `scores.segments` or each segment of a long document gets a
    sentence, if it has a useful one.

    Args:
        text: The document.
        scores: Its scores. Without an `objective_builder`, the proposal is empty.
        signals: The user's personalization signals.
        ranking: The indices of the sentences that may be selected, best first.
        constraints: The constraints, with a size for every sentence of `text`.

    Returns:
        The sentences to select first.

    Raises:
        ValueError: If the builder's objective does not match the candidates, or the solver rejects it.
    """
    builder, (limits, min_count, max_count, _) = scores.objective_builder, constraints
    if builder is None:
        return Proposal([])
    ranking = filter_fitting(ranking, limits)
    if len(ranking) < 2:
        return Proposal(ranking)
    if builder.is_linear:
        return Proposal(_run_solver(solve_ilp, builder, ranking[:_ILP_CANDIDATE_COUNT], constraints))

    expected_count = count_fitting(ranking, limits, min(max_count, _MAX_GREEDY_SUBSET_SIZE))
    segments = None
    if signals.relevance is None:
        if scores.segments and expected_count >= _MIN_SEGMENTED_SUBSET_SIZE:
            segments = scores.segments
        elif text.is_long and expected_count >= _MIN_STRATIFIED_SUBSET_SIZE:
            segments = _split_into_segments(text.lengths, scores, expected_count - expected_count // 4)
    if segments:
        candidate_indices = list({*ranking[: 2 * expected_count], *_list_best_by_segment(ranking, segments)})
    elif expected_count > _MAX_EXHAUSTIVE_SUBSET_SIZE:
        candidate_indices = ranking[: 2 * expected_count]
    else:
        candidate_indices = ranking[:EXHAUSTIVE_CANDIDATE_COUNT]
        if scores.lead_index in ranking[EXHAUSTIVE_CANDIDATE_COUNT:]:
            candidate_indices[-1] = scores.lead_index
        max_count = min(max_count, _MAX_EXHAUSTIVE_SUBSET_SIZE, max(expected_count + 1, 4))
        return Proposal(
            _run_solver(
                solve_exhaustive, builder, candidate_indices, Constraints(limits, min_count, max_count)
            )
        )
    max_count = min(expected_count, len(candidate_indices) // (1 if scores.segments and segments else 2))
    constraints = Constraints(limits, min_count, max_count, segments)
    return Proposal(_run_solver(solve_greedy, builder, candidate_indices, constraints), is_exact=False)


def _run_solver(
    solve: Callable[[Objective, Constraints], list[int]],
    builder: ObjectiveBuilder,
    candidate_indices: list[int],
    constraints: Constraints,
) -> list[int]:
    """Return those `candidate_indices` that `solve` selects under the document's `constraints`."""
    candidate_indices = sorted(candidate_indices)
    limits, min_count, max_count, segments = constraints
    objective = builder.build_objective(candidate_indices, limits, max_count)
    if len(objective.lengths) != len(candidate_indices):
        raise ValueError(
            f"the objective has {len(objective.lengths)} candidates, expected {len(candidate_indices)}"
        )
    candidate_limits = [
        SizeLimit(list(map(sizes.__getitem__, candidate_indices)), capacity) for sizes, capacity in limits
    ]
    candidate_segments = segments and [segments[index] for index in candidate_indices]
    selected = solve(objective, Constraints(candidate_limits, min_count, max_count, candidate_segments))
    return [candidate_indices[candidate] for candidate in selected]


def _split_into_segments(lengths: Ints, scores: Scores, segment_count: int) -> list[int]:
    """Return each sentence's segment, such that the segments have equal token counts of salient text."""
    sizes = lengths * (scores.salience >= _MIN_RELATIVE_SALIENCE * np.median(scores.salience))
    if scores.is_low_quality is not None:
        sizes[scores.is_low_quality] = 0
    return np.minimum(
        (sizes.cumsum() - sizes) * segment_count // max(sizes.sum(), 1), segment_count - 1
    ).tolist()


def _list_best_by_segment(ranking: list[int], segments: list[int]) -> list[int]:
    """Return the first few of `ranking` from each segment."""
    indices_by_segment = defaultdict(list)
    for index in ranking:
        indices_by_segment[segments[index]].append(index)
    return [index for indices in indices_by_segment.values() for index in indices[:_CANDIDATES_PER_SEGMENT]]


def solve_exhaustive(objective: Objective, constraints: Constraints) -> list[int]:
    """Return the best non-empty subset in ascending order, or [] if no candidate fits.

    The time is exponential in `constraints.max_count`.

    Raises:
        ValueError: If `objective` and `constraints` have different numbers of candidates or limits.
    """
    sizes, capacities = _stack_limits(objective, constraints)
    return search_subsets(objective, sizes, capacities, constraints.min_count, constraints.max_count)


def solve_greedy(objective: Objective, constraints: Constraints) -> list[int]:
    """Return up to `constraints.max_count` candidates, selected one by one by marginal gain per token.

    A sentence with a positive gain in a segment that has none yet comes first. Beyond
    `constraints.min_count`, every gain is positive. The size limits are left to the caller.

    Raises:
        ValueError: If `objective` and `constraints` have different numbers of candidates or limits.
    """
    segments = np.zeros_like(objective.lengths)
    segments[:] = constraints.segments or 0
    return select_greedily(objective, segments, constraints.min_count, constraints.max_count)


def solve_ilp(objective: Objective, constraints: Constraints) -> list[int]:
    """Return the best subset in ascending order, by integer linear programming.

    There is one binary variable for each candidate, and one variable for each target that several cover.

    Raises:
        ValueError: If `objective` is not linear or has a negative coverage weight, or its shapes do not
            match `constraints`.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import csr_array, eye_array, hstack

    if (
        objective.pairwise.any()
        or objective.opening.any()
        or objective.reference_length
        or objective.context_costs.any()
    ):
        raise ValueError("solve_ilp takes an objective with only unary, bonus and coverage terms")
    if (objective.coverage_weights < 0).any():
        raise ValueError(
            f"solve_ilp takes no negative coverage_weights, not {objective.coverage_weights.min()}"
        )
    candidate_count = len(objective.lengths)
    coverage, weights = objective.coverage, objective.coverage_weights
    cover_counts = coverage.sum(0)
    gains = objective.unary + objective.bonus + coverage @ (weights * (cover_counts == 1))
    shared_targets = ((cover_counts > 1) & (weights > 0)).nonzero()[0]
    coverage_rows = hstack(
        [-csr_array(coverage[:, shared_targets].T, dtype=float), eye_array(len(shared_targets))]
    )
    sizes, capacities = _stack_limits(objective, constraints)
    budget_rows = np.pad(np.vstack([np.ones(candidate_count), sizes]), ((0, 0), (0, len(shared_targets))))
    # Under a size limit, no number of sentences is guaranteed to fit.
    min_count = 0 if constraints.limits else min(constraints.min_count, candidate_count)
    result = milp(
        -np.concatenate([gains, weights[shared_targets]]),
        integrality=np.arange(candidate_count + len(shared_targets)) < candidate_count,
        bounds=Bounds(0, 1),
        constraints=[
            LinearConstraint(coverage_rows, ub=0),
            LinearConstraint(
                budget_rows, [min_count] + [0] * len(sizes), [constraints.max_count, *capacities]
            ),
        ],
        options={"mip_rel_gap": 0},
    )
    return (result.x[:candidate_count] > 0.5).nonzero()[0].tolist()


def _stack_limits(objective: Objective, constraints: Constraints) -> tuple[Ints, Ints]:
    """Return the sizes, shape (n_limits, k), and the capacities. The kernels rely on these shapes."""
    limits = constraints.limits
    sizes = np.array([limit.sizes for limit in limits], np.intp).reshape(len(limits), len(objective.lengths))
    return sizes, np.array([limit.capacity for limit in limits], np.intp)
