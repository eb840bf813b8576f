"""What a scorer passes to the selection, and the personalization signals that the selection adds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nutgraf.kernels.solvers import sum_covered_weights
from nutgraf.selection.objective import ObjectiveBuilder
from nutgraf.utils.arrays import Bools, Floats, Ints

# The values of `PersonalizationSignals.mute_levels`.
NOT_MUTED = 0
SEMANTIC_MUTE = 1  # The sentence is close in meaning to a muted term.
LEXICAL_MUTE = 2  # The sentence contains a muted term.

_EXCESS_STRENGTH_WEIGHT = 4
_MAX_DISLIKE_DISCOUNT = 0.9
_COVERAGE_PRIORITY_WEIGHT = 2


@dataclass(slots=True)
class Scores:
    """A scorer's result. Only `salience` is required. Each array has shape (n_sentences,).

    Attributes:
        salience: The importance of each sentence, from 0 to 1.
        objective_builder: Values subsets of sentences. Without one, sentences are selected by rank.
        is_low_quality: Whether each sentence is a caption, a byline, a fragment or the like.
        requires_context: Whether each sentence is unclear without an earlier one.
        verdict_indices: The sentence that refutes each false claim, by the index of the claim.
        segments: The part of the document that each sentence is in, if each part should get a sentence.
        lead_index: The sentence that states the point. It is always a candidate.
        is_personalized: Whether `salience` already reflects the user's interests.
        is_final: Whether only mutes may change the order of `salience`.
        min_count: The fewest sentences for a short document, when no budget is given.
        default_count: The most sentences in that case. Without an objective, exactly this many are selected.
        terms: Named components of each sentence's logit, for explanations.
        allows_near_duplicates: Whether sentences that differ in only a few words may be selected together.
    """

    salience: Floats
    objective_builder: ObjectiveBuilder | None = None
    is_low_quality: Bools | None = None
    requires_context: Bools | None = None
    verdict_indices: Mapping[int, int] | None = None
    segments: list[int] | None = None
    lead_index: int | None = None
    is_personalized: bool = False
    is_final: bool = False
    min_count: int | None = None
    default_count: int = 3
    terms: Mapping[str, Floats] | None = None
    allows_near_duplicates: bool = False

    def validate(self, sentence_count: int) -> None:
        """Check the arrays against `sentence_count`, and convert a `salience` of another dtype to float64.

        Raises:
            ValueError: If an array does not have one element for each sentence, or a salience is not finite.
        """
        self.salience = np.asarray(self.salience)
        if self.salience.dtype not in (np.float32, np.float64):
            self.salience = self.salience.astype(np.float64)
        arrays: dict[str, ArrayLike | None] = {
            "salience": self.salience,
            "is_low_quality": self.is_low_quality,
            "requires_context": self.requires_context,
            "segments": self.segments,
            **{f"terms[{name!r}]": values for name, values in (self.terms or {}).items()},
        }
        for name, array in arrays.items():
            if array is not None and np.shape(array) != (sentence_count,):
                raise ValueError(f"Scores.{name} has shape {np.shape(array)}, expected ({sentence_count},)")
        if not (is_finite := np.isfinite(self.salience)).all():
            raise ValueError(f"Scores.salience must be finite, but contains {self.salience[~is_finite][0]}")


class PersonalizationSignals(NamedTuple):
    """How a user's preferences apply to the sentences of one document. An array is None if it has no effect.

    Attributes:
        strength: 0 for the general summary, 1 at the default focus, and 2 at the highest.
        relevance: Each sentence's relevance to the interests, from 0 to 1.
        coverage: Shape (n_sentences, n_targets). A target is an interest or query that should get a sentence.
        coverage_weights: The weight of covering each target, up to 1.
        dislike: Each sentence's similarity to what the user rated down, from 0 to 1.
        mute_levels: `NOT_MUTED`, `SEMANTIC_MUTE` or `LEXICAL_MUTE` for each sentence.
    """

    strength: float = 0
    relevance: Floats | None = None
    coverage: Bools | None = None
    coverage_weights: Floats | None = None
    dislike: Floats | None = None
    mute_levels: Ints | None = None

    @property
    def excess_strength(self) -> float:
        """How far `strength` is above its default, from 0 to 1."""
        return max(self.strength - 1, 0)

    def compute_priority(self, scores: Scores) -> tuple[Floats, Floats | None]:
        """Combine `scores` with the signals.

        Returns:
            The priority of each sentence, from 0 to 1, and for each sentence the total weight of the targets
            that it covers best, or None if there are no targets.
        """
        priority, covered_weights = scores.salience, None
        if self.relevance is not None and (relevance_weight := self.get_relevance_weight(scores)):
            priority = (priority + relevance_weight * self.relevance) / (1 + relevance_weight)
        if self.dislike is not None and not scores.is_final:
            priority = priority * (1 - _MAX_DISLIKE_DISCOUNT * self.dislike)
        if self.mute_levels is not None:
            priority = priority * (self.mute_levels == NOT_MUTED)
        if self.coverage is not None and self.coverage_weights is not None and not scores.is_final:
            covered_weights = sum_covered_weights(
                np.array(priority, np.float64), self.coverage, self.coverage_weights
            )
            coverage_bonus = _COVERAGE_PRIORITY_WEIGHT * np.minimum(covered_weights, 1)
            priority = (priority + coverage_bonus) / (1 + _COVERAGE_PRIORITY_WEIGHT)
        return priority, covered_weights

    def get_relevance_weight(self, scores: Scores) -> float:
        """Return the weight of `relevance` relative to the salience in `scores`."""
        if scores.is_final:
            return 0
        # A personalized scorer has already applied the interests at the default strength.
        base_weight = 0 if scores.is_personalized else min(self.strength, 1)
        return base_weight + _EXCESS_STRENGTH_WEIGHT * self.excess_strength**2


NO_SIGNALS = PersonalizationSignals()
