"""The optimization problem that every solver reads: an `Objective` and its `Constraints`."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from nutgraf.selection.budget import SizeLimit
from nutgraf.utils.arrays import Bools, Floats, Ints


class Objective:
    """The value of each subset of k candidate sentences, which are in document order.

        score(S) = sum(unary[i]) + sum(pairwise[i, j] for i < j)
        bonus(S) = sum(bonus[i]) + opening[min(S)] + sum(coverage_weights[t] for each target t that S covers)
                   - sum(context_costs[i] * product(1 - support[i, j] for j in S))
        value(S) = score(S) + bonus(S)

    With a `reference_length`, the value is an F-measure: `score(S)` is divided by the sum of that length and
    the subset's. `bonus(S)` is then divided by twice that length, since a bonus that grew as the subset
    shrank would fill the summary with short fragments. A term that is omitted is 0.

    Args:
        lengths: The token count of each candidate, shape (k,).
        unary: Shape (k,).
        pairwise: A symmetric matrix, shape (k, k). Its diagonal is ignored.
        opening: Counts only for the first sentence of the subset, shape (k,).
        bonus: Shape (k,).
        context_costs: The cost of each candidate if no other gives it context, shape (k,).
        support: The probability that a column gives a row its context, shape (k, k). Its diagonal is 0.
        coverage: Whether each candidate covers each target, shape (k, n_targets).
        coverage_weights: Shape (n_targets,).
        reference_length: The expected token count of a reference summary, or 0 for no normalization.
        sentence_cost: What the greedy solver adds to each length when it compares gains per token.

    Raises:
        ValueError: If an array has the wrong shape.
    """

    def __init__(
        self,
        lengths: Ints,
        unary: ArrayLike | None = None,
        *,
        pairwise: Floats | None = None,
        opening: ArrayLike | None = None,
        bonus: Floats | None = None,
        context_costs: Floats | None = None,
        support: Floats | None = None,
        coverage: Bools | None = None,
        coverage_weights: Floats | None = None,
        reference_length: float = 0,
        sentence_cost: float = 0,
    ) -> None:
        candidate_count = len(lengths)
        target_count = 0 if coverage_weights is None else len(coverage_weights)
        self.lengths = _convert_array("lengths", lengths, (candidate_count,), np.intp)
        self.unary = _convert_array("unary", unary, (candidate_count,))
        self.pairwise = _convert_array("pairwise", pairwise, (candidate_count, candidate_count))
        self.opening = _convert_array("opening", opening, (candidate_count,))
        self.bonus = _convert_array("bonus", bonus, (candidate_count,))
        self.context_costs = _convert_array("context_costs", context_costs, (candidate_count,))
        self.support = _convert_array("support", support, (candidate_count, candidate_count))
        self.coverage = _convert_array("coverage", coverage, (candidate_count, target_count), np.bool_)
        self.coverage_weights = _convert_array("coverage_weights", coverage_weights, (target_count,))
        self.reference_length = reference_length
        self.sentence_cost = sentence_cost


class Constraints(NamedTuple):
    """The conditions on a subset of k candidates.

    Attributes:
        limits: The size limits, with a size for each candidate.
        min_count: The preferred minimum number of sentences. Only the size limits override it.
        max_count: The maximum number of sentences, at least 1.
        segments: For the greedy solver, the part of the document that each candidate is in.
    """

    limits: list[SizeLimit]
    min_count: int
    max_count: int
    segments: list[int] | None = None


class ObjectiveBuilder(Protocol):
    """The part of a scorer that values subsets. It is called once, after the candidates are ranked.

    Attributes:
        is_linear: Whether its objectives have only unary, bonus and coverage terms, and are solved as an
            integer linear program.
    """

    is_linear: bool

    def build_objective(
        self, candidate_indices: list[int], limits: list[SizeLimit], max_count: int
    ) -> Objective:
        """Return the objective for selecting up to `max_count` of `candidate_indices`.

        Args:
            candidate_indices: Sentence indices in ascending order.
            limits: The size limits, with a size for every sentence of the document.
            max_count: The maximum number of sentences.
        """


def _convert_array(name: str, values: object, shape: tuple[int, ...], dtype: type = np.float64) -> Any:
    """Return `values` as a writable C-contiguous array of `shape`, or zeros for None."""
    if values is None:
        return np.zeros(shape, dtype)
    array: Any = np.ascontiguousarray(values, dtype)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, expected {shape}")
    return array if array.flags.writeable else array.copy()
