"""Loops of sentence selection: the exhaustive and the greedy solver, which evaluate the same objective.

`nutgraf.selection.objective` defines the objective, and `nutgraf.selection.solvers` validates the shapes
of the limits. A candidate is an index into the objective's arrays.
"""

from typing import Any

import cython
import numpy as np

from nutgraf.utils.arrays import Floats

if not cython.compiled:
    from nutgraf.kernels.types import (
        BoolMatrix,
        BoolVector,
        Flag,
        Float64Matrix,
        Float64Vector,
        Index,
        IndexMatrix,
        IndexVector,
    )


@cython.final
@cython.cclass
class _Subset:
    """A stack of selected candidates, which computes the marginal gain of one more."""

    lengths: IndexVector
    unary: Float64Vector
    pairwise: Float64Matrix
    opening: Float64Vector
    bonus: Float64Vector
    support: Float64Matrix
    missing_costs: Float64Matrix  # by subset size, each candidate's context cost given those members
    coverage: BoolMatrix
    coverage_weights: Float64Vector
    members: IndexVector
    size: Index

    def __init__(self, objective: Any, max_size: Index) -> None:
        self.lengths = objective.lengths
        self.unary = objective.unary
        self.pairwise = objective.pairwise
        self.opening = objective.opening
        self.bonus = objective.bonus
        self.support = objective.support
        context_costs: Float64Vector = objective.context_costs
        self.coverage = objective.coverage
        self.coverage_weights = objective.coverage_weights
        candidate_count: Index = len(self.lengths)
        if not (  # An `ObjectiveBuilder` can replace an array after `Objective` has validated it.
            len(self.unary) == len(self.opening) == len(self.bonus) == len(context_costs) == candidate_count
            and self.support.shape[0] == self.support.shape[1] == candidate_count
            and self.pairwise.shape[0] == self.pairwise.shape[1] == self.coverage.shape[0] == candidate_count
            and self.coverage.shape[1] == len(self.coverage_weights)
        ):
            raise ValueError(f"an objective array has the wrong shape for {candidate_count} candidates")
        self.members = np.empty(candidate_count, np.intp)
        self.size = 0
        self.missing_costs = np.empty((max(min(max_size, candidate_count), 1) + 1, candidate_count))
        for candidate in range(candidate_count):
            self.missing_costs[0, candidate] = context_costs[candidate]

    @cython.cfunc
    def push(self, candidate: Index) -> None:
        """Add `candidate`, which is not a member."""
        self.members[self.size] = candidate
        self.size += 1

    @cython.cfunc
    def update_missing_costs(self) -> None:
        """Apply the support of the last member. This must precede the next computation of a gain."""
        member: Index = self.members[self.size - 1]
        for candidate in range(len(self.lengths)):
            self.missing_costs[self.size, candidate] = self.missing_costs[self.size - 1, candidate] * (
                1 - self.support[candidate, member]
            )

    @cython.cfunc
    def pop(self) -> None:
        """Remove the member that was added last."""
        self.size -= 1

    @cython.cfunc
    def compute_score_gain(self, candidate: Index) -> float:
        """Return what `candidate` adds to the unary and pairwise terms."""
        gain: float = self.unary[candidate]
        for index in range(self.size):
            gain += self.pairwise[candidate, self.members[index]]
        return gain

    @cython.cfunc
    def compute_bonus_gain(self, candidate: Index) -> float:
        """Return what `candidate` adds to the bonus, opening, context and coverage terms."""
        gain: float = self.bonus[candidate] - self.missing_costs[self.size, candidate]
        first_member: Index = self.members[0] if self.size else candidate
        for index in range(self.size):
            member: Index = self.members[index]
            gain += self.missing_costs[self.size, member] * self.support[member, candidate]
            first_member = min(first_member, member)
        if self.size == 0:
            gain += self.opening[candidate]
        elif candidate < first_member:
            gain += self.opening[candidate] - self.opening[first_member]
        for target in range(len(self.coverage_weights)):
            if self.coverage[candidate, target] and not self.covers(target):
                gain += self.coverage_weights[target]
        return gain

    @cython.cfunc
    def covers(self, target: Index) -> Flag:
        """Return whether a member covers `target`."""
        is_covered: Flag = False
        for index in range(self.size):
            is_covered = is_covered or self.coverage[self.members[index], target]
        return is_covered


@cython.final
@cython.cclass
class _ExhaustiveSearch:
    """A depth-first search over all subsets that satisfy the constraints."""

    subset: _Subset
    lengths: IndexVector
    reference_length: float
    sizes: IndexMatrix
    remaining: IndexVector
    min_count: Index
    max_count: Index
    best_members: IndexVector
    best_size: Index
    best_count: Index
    best_value: float

    def __init__(
        self, objective: Any, sizes: IndexMatrix, capacities: IndexVector, min_count: Index, max_count: Index
    ) -> None:
        self.subset = _Subset(objective, max_count)
        self.lengths = self.subset.lengths
        self.reference_length = objective.reference_length
        self.sizes = sizes
        self.remaining = capacities
        self.min_count = min_count
        self.max_count = max_count
        self.best_members = np.empty(len(self.lengths), np.intp)
        self.best_size = 0
        self.best_count = -1
        self.best_value = 0

    @cython.cfunc
    def extend(self, first_candidate: Index, score: float, bonus: float, length: Index) -> None:
        """Visit each extension of the subset by candidates from `first_candidate` on."""
        for candidate in range(first_candidate, len(self.lengths)):
            if not self.fits(candidate):
                continue
            new_score: float = score + self.subset.compute_score_gain(candidate)
            new_bonus: float = bonus + self.subset.compute_bonus_gain(candidate)
            new_length: Index = length + self.lengths[candidate]
            self.subset.push(candidate)
            for limit in range(len(self.remaining)):
                self.remaining[limit] -= self.sizes[limit, candidate]
            self.update_best(self.compute_value(new_score, new_bonus, new_length))
            if self.subset.size < self.max_count:
                self.subset.update_missing_costs()
                self.extend(candidate + 1, new_score, new_bonus, new_length)
            for limit in range(len(self.remaining)):
                self.remaining[limit] += self.sizes[limit, candidate]
            self.subset.pop()

    @cython.cfunc
    def fits(self, candidate: Index) -> Flag:
        """Return whether `candidate` is within the remaining capacity of every limit."""
        is_within: Flag = True
        for limit in range(len(self.remaining)):
            is_within = is_within and self.sizes[limit, candidate] <= self.remaining[limit]
        return is_within

    @cython.cfunc
    def compute_value(self, score: float, bonus: float, length: Index) -> float:
        """Return the value of the subset, from the sums of its terms and its token count."""
        if self.reference_length > 0:
            return score / (length + self.reference_length) + bonus / (2 * self.reference_length)
        return score + bonus

    @cython.cfunc
    def update_best(self, value: float) -> None:
        """Keep the subset if it is the closest to `min_count` so far. A higher `value` breaks a tie."""
        count: Index = min(self.subset.size, self.min_count)
        if count > self.best_count or (count == self.best_count and value > self.best_value):
            for index in range(self.subset.size):
                self.best_members[index] = self.subset.members[index]
            self.best_size = self.subset.size
            self.best_count = count
            self.best_value = value


def search_subsets(
    objective: Any, sizes: IndexMatrix, capacities: IndexVector, min_count: Index, max_count: Index
) -> list[int]:
    """Return the candidates of the best non-empty subset, in ascending order, or [] if no candidate fits.

    Args:
        objective: An `Objective` of k candidates.
        sizes: Shape (n_limits, k).
        capacities: Shape (n_limits,). It is modified during the search, and restored.
        min_count: A subset that is closer to this size from below is better, whatever its value.
        max_count: The maximum size of a subset, at least 1.

    Raises:
        ValueError: If the shapes of the arrays of `objective` do not agree.
    """
    search: _ExhaustiveSearch = _ExhaustiveSearch(objective, sizes, capacities, min_count, max_count)
    search.extend(0, 0, 0, 0)
    return [int(search.best_members[index]) for index in range(search.best_size)]


def select_greedily(objective: Any, segments: IndexVector, min_count: Index, max_count: Index) -> list[int]:
    """Repeatedly select the candidate with the highest marginal gain per token.

    Args:
        objective: An `Objective` of k candidates.
        segments: Shape (k,). A candidate with a positive gain in a segment that has none yet comes first.
        min_count: Beyond this number, only candidates with a positive gain are selected.
        max_count: The maximum number of candidates to select.

    Returns:
        The candidates, in the order of selection.

    Raises:
        ValueError: If the shapes of the arrays of `objective` do not agree.
    """
    subset: _Subset = _Subset(objective, max_count)
    lengths: IndexVector = subset.lengths
    sentence_cost: float = objective.sentence_cost
    candidate_count: Index = len(lengths)
    is_selected: BoolVector = np.zeros(candidate_count, np.bool_)
    is_segment_empty: BoolVector = np.ones(candidate_count, np.bool_)
    for _ in range(min(max_count, candidate_count)):
        best_candidate: Index = -1
        best_rate: float = 0
        is_best_preferred: Flag = False
        for candidate in range(candidate_count):
            if is_selected[candidate] or (is_best_preferred and not is_segment_empty[candidate]):
                continue
            gain: float = subset.compute_score_gain(candidate) + subset.compute_bonus_gain(candidate)
            rate: float = gain / (lengths[candidate] + sentence_cost)
            is_preferred: Flag = is_segment_empty[candidate] and gain > 0
            if (
                best_candidate < 0
                or is_preferred > is_best_preferred
                or (is_preferred == is_best_preferred and rate > best_rate)
            ):
                best_candidate, best_rate, is_best_preferred = candidate, rate, is_preferred
        if best_rate <= 0 and subset.size >= min_count:
            break
        subset.push(best_candidate)
        subset.update_missing_costs()
        is_selected[best_candidate] = True
        for candidate in range(candidate_count):
            if segments[candidate] == segments[best_candidate]:
                is_segment_empty[candidate] = False
    return [int(subset.members[index]) for index in range(subset.size)]


def sum_covered_weights(priorities: Float64Vector, coverage: BoolMatrix, weights: Float64Vector) -> Floats:
    """Return for each sentence the total weight of the targets for which it is the best covering sentence.

    Args:
        priorities: Shape (n_sentences,).
        coverage: Shape (n_sentences, n_targets).
        weights: Shape (n_targets,).

    Raises:
        ValueError: If the shapes do not agree.
    """
    if coverage.shape[0] != len(priorities) or coverage.shape[1] != len(weights):
        raise ValueError(
            f"coverage must have shape ({len(priorities)}, {len(weights)}), "
            f"not ({coverage.shape[0]}, {coverage.shape[1]})"
        )
    result = np.zeros(len(priorities))
    sums: Float64Vector = result
    for target in range(len(weights)):
        best_sentence: Index = -1
        for sentence in range(len(priorities)):
            if coverage[sentence, target] and (
                best_sentence < 0 or priorities[sentence] > priorities[best_sentence]
            ):
                best_sentence = sentence
        if best_sentence >= 0:
            sums[best_sentence] += weights[target]
    return result
