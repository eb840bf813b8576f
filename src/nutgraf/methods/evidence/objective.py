"""The selection objective for a question: the most evidence that fits the budget, with its antecedents."""

from nutgraf.methods.evidence.index import EvidenceIndex
from nutgraf.selection.budget import SizeLimit
from nutgraf.selection.objective import Objective
from nutgraf.utils.arrays import Floats, Ints

_ANTECEDENT_SCORE_RATIO = 0.5  # to the score of the sentence with the pronoun
_MAX_COMPLETED_SENTENCES = 8  # Only this many of the best sentences bring their antecedent along.
# In tokens: what the greedy solver adds to each length.
_SIZE_LIMITED_SENTENCE_COST = 12
_COUNT_LIMITED_SENTENCE_COST = 1e6


class EvidenceObjectiveBuilder:
    """Values a subset by the sum of `probabilities`, so two short sentences can outweigh a long one.

    Args:
        index: The document's index.
        lengths: The token count of each sentence.
        probabilities: The probability that each sentence is evidence.
    """

    is_linear = False

    def __init__(self, index: EvidenceIndex, lengths: Ints, probabilities: Floats) -> None:
        self._lengths = lengths
        self._probabilities = probabilities
        self._antecedent_indices = {
            sentence_index: antecedent_index
            for sentence_index in probabilities.argsort()[-_MAX_COMPLETED_SENTENCES:].tolist()
            if (antecedent_index := index.find_antecedent(sentence_index)) is not None
        }

    def compute_salience(self) -> Floats:
        """Return the probabilities, raised for each sentence that a pronoun in a better one refers to."""
        salience = self._probabilities.copy()
        for sentence_index, antecedent_index in self._antecedent_indices.items():
            score = _ANTECEDENT_SCORE_RATIO * self._probabilities.item(sentence_index)
            salience[antecedent_index] = max(salience.item(antecedent_index), score)
        return salience

    def build_objective(
        self, candidate_indices: list[int], limits: list[SizeLimit], max_count: int
    ) -> Objective:
        """Return the expected evidence of `candidate_indices`, with a bonus for each resolved pronoun."""
        values = self._probabilities.take(candidate_indices)
        values[values.argmax()] += len(values)  # No combination of others may displace the best sentence.
        objective = Objective(
            self._lengths.take(candidate_indices),
            values,
            sentence_cost=_SIZE_LIMITED_SENTENCE_COST if limits else _COUNT_LIMITED_SENTENCE_COST,
        )
        candidates = {sentence_index: candidate for candidate, sentence_index in enumerate(candidate_indices)}
        for sentence_index, antecedent_index in self._antecedent_indices.items():
            if sentence_index in candidates and antecedent_index in candidates:
                first, second = candidates[sentence_index], candidates[antecedent_index]
                bonus = _ANTECEDENT_SCORE_RATIO * self._probabilities.item(sentence_index)
                objective.pairwise[first, second] = objective.pairwise[second, first] = bonus
        return objective
