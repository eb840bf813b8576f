"""Concept coverage as an integer linear program: Gillick and Favre 2009.

    maximize    sum of weight(c) * covered(c), minus a cost for each word
    subject to  covered(c) <= the number of selected sentences with c, and the budget

Departures: the paper summarizes many documents, and weights a bigram by how many contain it. In one document
bigrams rarely repeat, so terms are concepts too, and a concept is weighted by its sentences, with early ones
counting more. Words have a cost, or else a budget in sentences would select the longest.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from nutgraf.methods.term_matrix import TermMatrix
from nutgraf.selection.budget import SizeLimit
from nutgraf.selection.objective import Objective
from nutgraf.selection.scores import NO_SIGNALS, PersonalizationSignals, Scores
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.utils.arrays import Floats, Ints, normalize_by_max

if TYPE_CHECKING:
    from nutgraf.personalization.preferences import MatchResult

_POSITION_EXPONENT = -0.5
_RELATIVE_TOKEN_COST = 0.4  # As a fraction of the mean concept weight per token of the candidates.
_RANKING_LENGTH_EXPONENT = 0.5
_TIE_BREAKING_COST = 1e-6
_INTEREST_COVERAGE_BONUS = 6  # A multiple of the best candidate's concept weight, so that it dominates.


class Ilp:
    """The `Scorer` of the method "ilp"."""

    def score(self, text: TokenizedDocument, match: MatchResult | None = None) -> Scores:
        """Return the concept density of each sentence of `text`, and an objective that includes `match`."""
        incidence, concept_weights = find_concepts(text)
        scores = Scores(
            normalize_by_max(incidence @ concept_weights / text.lengths**_RANKING_LENGTH_EXPONENT)
        )
        personal_bonuses = _compute_personal_bonuses(scores, match.signals if match else NO_SIGNALS)
        scores.objective_builder = _ConceptCoverage(
            text.lengths, incidence, concept_weights, personal_bonuses
        )
        return scores


def find_concepts(text: TokenizedDocument) -> tuple[csr_array, Floats]:
    """Find the concepts of `text`: its terms and the bigrams of adjacent terms.

    Returns:
        The 0/1 incidence matrix, shape (n_sentences, n_concepts), and each concept's weight, which is 0 for a
        concept in only one sentence.
    """
    matrix = TermMatrix.from_text(text)
    term_ids, sentence_indices, term_count = (
        matrix.token_term_ids,
        text.token_sentence_indices,
        len(matrix.idf),
    )
    is_term = term_ids >= 0
    is_same_sentence = sentence_indices[:-1] == sentence_indices[1:]
    bigram_starts = (is_term[:-1] & is_term[1:] & is_same_sentence).nonzero()[0]
    bigram_keys, bigram_ids = np.unique(
        term_ids[bigram_starts] * term_count + term_ids[bigram_starts + 1], return_inverse=True
    )
    row_indices = np.concatenate([matrix.sentence_indices, sentence_indices[bigram_starts]])
    column_indices = np.concatenate([matrix.term_ids, bigram_ids + term_count])
    incidence = csr_array(
        (np.ones(len(row_indices)), (row_indices, column_indices)), (len(text), term_count + len(bigram_keys))
    ).sign()
    weights = np.arange(1, len(text) + 1) ** _POSITION_EXPONENT @ incidence
    return incidence, weights * (incidence.sum(0) > 1)


@dataclass
class _ConceptCoverage:
    """The `ObjectiveBuilder` for one document. Each array has a row for every sentence or concept."""

    lengths: Ints
    incidence: csr_array
    concept_weights: Floats
    personal_bonuses: Floats
    is_linear: bool = True

    def build_objective(
        self, candidate_indices: list[int], limits: list[SizeLimit], max_count: int
    ) -> Objective:
        """Return the objective over `candidate_indices`: covered concept weight minus token costs.

        Tokens have no cost if there are `limits`. `max_count` is ignored.
        """
        incidence, lengths = self.incidence[candidate_indices], self.lengths[candidate_indices]
        sentence_weights = incidence @ self.concept_weights
        token_cost = 0 if limits else _RELATIVE_TOKEN_COST * sentence_weights.sum() / lengths.sum()
        concept_indices = (incidence.sum(0) * self.concept_weights).nonzero()[0]
        return Objective(
            lengths,
            unary=-token_cost * lengths - _TIE_BREAKING_COST * np.arange(len(candidate_indices)),
            bonus=self.personal_bonuses[candidate_indices] * max(sentence_weights.max(), 1),
            coverage=incidence[:, concept_indices].toarray(),
            coverage_weights=self.concept_weights[concept_indices],
        )


def _compute_personal_bonuses(scores: Scores, signals: PersonalizationSignals) -> Floats:
    """Return each sentence's bonus from `signals`, in units of the best candidate's concept weight."""
    bonuses = np.zeros(len(scores.salience))
    if signals.relevance is not None:
        bonuses += signals.get_relevance_weight(scores) * signals.relevance
    if signals.dislike is not None:
        bonuses -= signals.dislike
    if (covered_weights := signals.compute_priority(scores)[1]) is not None:
        bonuses += _INTEREST_COVERAGE_BONUS * covered_weights
    return bonuses
