"""Loops that turn the default model's predictions into a ranking and into the terms of its objective.

Each `config` is a `ScoringConfig`, which describes the weights.
"""

from typing import Any

import cython
import numpy as np

from nutgraf.kernels.columns import (
    ANAPHORA,
    DEPENDENCE,
    IMPORTANCE,
    METHOD,
    NOISE,
    POINT,
    PROBLEM,
    RESULT,
    VERDICT,
)
from nutgraf.kernels.mentions import AMOUNT_COUNT_COLUMN, CENTRALITY_COLUMN
from nutgraf.utils.arrays import Bools, Floats

if not cython.compiled:
    from math import log, sqrt

    from nutgraf.kernels.network import sigmoid
    from nutgraf.kernels.tokens import HashTable
    from nutgraf.kernels.types import (
        BoolMatrix,
        Float32Matrix,
        Float64Matrix,
        Float64Vector,
        HashVector,
        Index,
        IndexMatrix,
        IndexVector,
    )

_TYPICAL_LENGTH = 25.0  # in tokens
_MAX_REWARDED_LENGTH = 45.0
_MAX_ABSTRACT_SENTENCES = 15
_FREE_DISTANCE, _MAX_DISTANCE = 4, 60  # in sentences
_MIN_DEPENDENCE_PROBABILITY = 0.6
_AMOUNTS_LOGIT_WEIGHT = 0.4
_ROLE_LOGIT_WEIGHT = 2.0
_MAX_PROBABILITY = 0.99


@cython.final
@cython.cclass
class DiscourseTerms:
    """What the discourse model's prediction for one document adds to the ranking and to the objective.

    Args:
        outputs: The model's row for each sentence.
        features: The `sentence_features` of the document's `MentionAnalysis`.
        amounts_bonus: The expected matches of a sentence that is full of amounts.

    Attributes:
        point_index: The sentence that most likely states the point.
        max_method_probability: The highest probability that a sentence states the method of a paper.
        max_verdict_probability: The highest probability that a sentence is the verdict of a fact check.
    """

    point_index: Index = cython.declare(cython.Py_ssize_t, visibility="readonly")
    max_method_probability: float = cython.declare(cython.double, visibility="readonly")
    max_verdict_probability: float = cython.declare(cython.double, visibility="readonly")
    _outputs: Float32Matrix
    _features: Float32Matrix
    _amounts_bonus: float

    def __init__(self, outputs: Float32Matrix, features: Float32Matrix, amounts_bonus: float) -> None:
        self._outputs, self._features = outputs, features
        self._amounts_bonus = amounts_bonus
        self.point_index, self.max_method_probability, self.max_verdict_probability = 0, 0, 0
        for sentence in range(self._outputs.shape[0]):
            if self._outputs[sentence, POINT] > self._outputs[self.point_index, POINT]:
                self.point_index = sentence
            self.max_method_probability = max(self.max_method_probability, self._outputs[sentence, METHOD])
            self.max_verdict_probability = max(self.max_verdict_probability, self._outputs[sentence, VERDICT])

    def compute_general_logits(self, general_outputs: Float32Matrix, rank_weight: float) -> Floats:
        """Blend the logit in each row of `general_outputs` with `rank_weight` of the importance."""
        result = np.empty(general_outputs.shape[0])
        logits: Float64Vector = result
        for sentence in range(len(logits)):
            logits[sentence] = (
                (1 - rank_weight) * float(general_outputs[sentence, 0])
                + rank_weight * float(self._outputs[sentence, IMPORTANCE])
                + rank_weight
                * _ROLE_LOGIT_WEIGHT
                * float(max(self._outputs[sentence, METHOD], self._outputs[sentence, RESULT]))
                + _AMOUNTS_LOGIT_WEIGHT * self._compute_amounts_bonus(sentence)
            )
        return result

    def convert_to_salience(
        self, logits: Float64Vector, noise_penalty: float, min_noise_probability: float
    ) -> tuple[Bools, Bools]:
        """Replace `logits` by their sigmoid, after subtracting `noise_penalty` for noise.

        Returns:
            `Scores.is_low_quality`, which holds above `min_noise_probability`, and `Scores.requires_context`.
        """
        outputs: Float32Matrix = self._outputs
        result = np.empty((2, len(logits)), np.bool_)
        flags: BoolMatrix = result
        for sentence in range(len(logits)):
            logits[sentence] = sigmoid(logits[sentence] - noise_penalty * float(outputs[sentence, NOISE]))
            flags[0, sentence] = float(outputs[sentence, NOISE]) > min_noise_probability
            flags[1, sentence] = float(outputs[sentence, DEPENDENCE]) > _MIN_DEPENDENCE_PROBABILITY
        return result[0], result[1]

    def add_amount_terms(self, matches: Float64Vector, sentence_indices: IndexVector) -> None:
        """Add the bonus for amounts to the expected `matches` of the candidates `sentence_indices`."""
        for candidate in range(len(matches)):
            matches[candidate] += self._compute_amounts_bonus(sentence_indices[candidate])

    def add_centrality_terms(self, objective: Any, sentence_indices: IndexVector, weight: float) -> None:
        """Add to `objective` `weight` times how much more central than the others each candidate is."""
        bonus: Float64Vector = objective.bonus
        mean: float = 0
        for candidate in range(len(bonus)):
            mean += float(self._features[sentence_indices[candidate], CENTRALITY_COLUMN]) / len(bonus)
        for candidate in range(len(bonus)):
            centrality: float = float(self._features[sentence_indices[candidate], CENTRALITY_COLUMN])
            bonus[candidate] += weight * (centrality - mean)

    def add_locality_terms(
        self,
        objective: Any,
        sentence_indices: IndexVector,
        structure: IndexMatrix,
        distance_weight: float,
        paragraph_weight: float,
    ) -> None:
        """Penalize the candidates that are far from the point, or outside its paragraph.

        Args:
            objective: The `Objective`.
            sentence_indices: The sentence index of each of its candidates.
            structure: A row for each sentence, which starts with the number of its paragraph.
            distance_weight: Multiplies the logarithm of the distance.
            paragraph_weight: The penalty outside the paragraph.
        """
        bonus: Float64Vector = objective.bonus
        point: Index = self.point_index
        for candidate in range(len(bonus)):
            index: Index = sentence_indices[candidate]
            distance: Index = min(max(index - point, point - index), _MAX_DISTANCE)
            bonus[candidate] -= distance_weight * log(1 + max(distance - _FREE_DISTANCE, 0))
            if structure[index, 0] != structure[point, 0]:
                bonus[candidate] -= paragraph_weight

    def add_content_terms(
        self,
        objective: Any,
        sentence_indices: IndexVector,
        weights: Any,
        config: Any,
        scale: float,
        brevity: float,
        learned_scale: float = 1,
    ) -> None:
        """Add the terms for what a summary says: its importance, the point, and one sentence for each role.

        Args:
            objective: The `Objective`.
            sentence_indices: The sentence index of each of its candidates.
            weights: The `TermWeights`.
            config: The tuned weights.
            scale: Multiplies all terms.
            brevity: Multiplies the terms for a brief summary.
            learned_scale: Multiplies the terms that have `weights`.
        """
        outputs: Float32Matrix = self._outputs
        lengths: IndexVector = objective.lengths
        bonus: Float64Vector = objective.bonus
        pairwise: Float64Matrix = objective.pairwise
        content_weight: float = scale * learned_scale * config.content_weight
        importance_weight: float = content_weight * weights.importance
        point_weight: float = content_weight * weights.point + scale * brevity * config.brief_point_bonus
        role_weight: float = scale * config.role_bonus
        length_weight: float = scale * min(brevity, 1) * config.brief_length_bonus
        baseline: float = -scale * config.sentence_bonus
        paper_probability: float = 0
        for candidate in range(len(bonus)):
            sentence: Index = sentence_indices[candidate]
            baseline += importance_weight * float(outputs[sentence, IMPORTANCE]) / len(bonus)
            for role in range(PROBLEM, RESULT + 1):
                paper_probability += float(outputs[sentence, role])
        token_weight: float = 0
        if outputs.shape[0] > _MAX_ABSTRACT_SENTENCES:
            token_weight = scale * config.paper_bonus_per_token * min(paper_probability, 1)
        for candidate in range(len(bonus)):
            sentence = sentence_indices[candidate]
            length: float = min(lengths[candidate], _MAX_REWARDED_LENGTH)
            bonus[candidate] += importance_weight * float(outputs[sentence, IMPORTANCE]) - baseline
            bonus[candidate] += point_weight * float(outputs[sentence, POINT])
            bonus[candidate] += length_weight * log(length / _TYPICAL_LENGTH)
            bonus[candidate] += token_weight * (length - _TYPICAL_LENGTH)
            for role in range(PROBLEM, RESULT + 1):
                bonus[candidate] += role_weight * float(outputs[sentence, role])
                for other in range(candidate):
                    shared: float = float(
                        min(outputs[sentence, role], outputs[sentence_indices[other], role])
                    )
                    pairwise[candidate, other] -= role_weight * shared
                    pairwise[other, candidate] -= role_weight * shared

    def add_coherence_terms(
        self, objective: Any, sentence_indices: IndexVector, weights: Any, config: Any, context_scale: float
    ) -> None:
        """Add the terms for how a summary reads: noise, missing context and adjacency.

        Args:
            objective: The `Objective`.
            sentence_indices: The sentence index of each of its candidates.
            weights: The `TermWeights`.
            config: The tuned weights.
            context_scale: Multiplies the terms for context, adjacency and noise.
        """
        outputs: Float32Matrix = self._outputs
        bonus: Float64Vector = objective.bonus
        pairwise: Float64Matrix = objective.pairwise
        context_costs: Float64Vector = objective.context_costs
        noise_weight: float = context_scale * config.noise_penalty
        adjacency_weight: float = context_scale * config.content_weight * weights.adjacency
        context_weight: float = context_scale * config.context_weight * weights.context
        anaphora_weight: float = context_scale * config.anaphora_penalty
        for candidate in range(len(bonus)):
            sentence: Index = sentence_indices[candidate]
            bonus[candidate] -= noise_weight * _compute_risk(outputs[sentence, NOISE])
            context_costs[candidate] += context_weight * _compute_risk(outputs[sentence, DEPENDENCE])
            context_costs[candidate] += anaphora_weight * float(outputs[sentence, ANAPHORA])
            if candidate and sentence_indices[candidate - 1] == sentence - 1:
                pairwise[candidate, candidate - 1] += adjacency_weight
                pairwise[candidate - 1, candidate] += adjacency_weight

    @cython.cfunc
    def _compute_amounts_bonus(self, sentence: Index) -> float:
        """Return the bonus of `sentence`, which saturates with its number of amounts."""
        if self._amounts_bonus == 0:
            return 0
        return self._amounts_bonus * sqrt(self._features[sentence, AMOUNT_COUNT_COLUMN])


@cython.cfunc
def _compute_risk(probability: float) -> float:
    """Return a bounded `-log(1 - probability)`: a fault that the model is sure of tends to be severe."""
    return -log(1 - _MAX_PROBABILITY * float(probability))


def add_match_terms(
    objective: Any, matches: Float64Vector, overlaps: Float64Matrix, overlap_weight: float, pair_weight: float
) -> None:
    """Add `matches @ m - overlap_weight * m @ overlaps @ m` to `objective`, where `m` indicates a subset.

    Off the diagonal of `overlaps`, the weight is `pair_weight`.
    """
    unary: Float64Vector = objective.unary
    pairwise: Float64Matrix = objective.pairwise
    for candidate in range(len(unary)):
        unary[candidate] += matches[candidate] - overlap_weight * overlaps[candidate, candidate]
        for other in range(len(unary)):
            pairwise[candidate, other] -= 2 * pair_weight * overlaps[candidate, other]


def add_opening_terms(
    objective: Any, sentence_indices: IndexVector, text: Any, openers: HashTable, penalty: float
) -> None:
    """Subtract `penalty` from `objective` for opening the summary with one of the words `openers`.

    Args:
        objective: The `Objective`.
        sentence_indices: The sentence index of each of its candidates.
        text: The `TokenizedDocument`.
        openers: Has the hash of each such word.
        penalty: In matches.
    """
    opening: Float64Vector = objective.opening
    hashes: HashVector = text.tokens.hashes
    token_offsets: IndexVector = text.token_offsets
    for candidate in range(len(opening)):
        if openers.get(hashes[token_offsets[sentence_indices[candidate]]]):
            opening[candidate] -= penalty


def add_relevance_terms(objective: Any, sentence_indices: IndexVector, signals: Any, config: Any) -> None:
    """Add to `objective` the bonuses for relevant candidates, which grow with their lengths.

    Args:
        objective: The `Objective`.
        sentence_indices: The sentence index of each of its candidates.
        signals: `PersonalizationSignals` that have a relevance.
        config: The weights.
    """
    unary: Float64Vector = objective.unary
    bonus: Float64Vector = objective.bonus
    lengths: IndexVector = objective.lengths
    relevance: Float64Vector = signals.relevance
    relevance_weight: float = config.relevance_bonus_per_token * min(signals.strength, 1)
    focus_weight: float = config.focus_bonus_per_token * signals.excess_strength**2
    for candidate in range(len(unary)):
        relevant_length: float = relevance[sentence_indices[candidate]] * lengths[candidate]
        unary[candidate] += relevance_weight * relevant_length
        bonus[candidate] += focus_weight * relevant_length
