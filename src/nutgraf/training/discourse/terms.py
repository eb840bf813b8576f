"""Fitting the weights of the discourse terms, with a structured loss over subsets of sentences.

The objective is linear in those weights. So the runtime's objective with one weight at a time gives the
features of a subset, and the fit is a multinomial logistic regression over the subsets of each document.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from nutgraf.kernels.columns import POINT
from nutgraf.methods.default.discourse.model import TermWeights
from nutgraf.methods.default.scorer import DefaultScorer
from nutgraf.selection.objective import Objective
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.training.discourse.data import analyze_labelled
from nutgraf.training.discourse.labels import LabelledDocument
from nutgraf.utils.arrays import Floats

TERM_NAMES = [field.name for field in fields(TermWeights)]
_CANDIDATE_COUNT = 16
_NEUTRAL_MAX_COUNT = 4  # For fewer sentences, the runtime scales the content terms.
_L2_PENALTY = 0.05


class Choice(NamedTuple):
    """A choice among subsets of one document's sentences.

    Attributes:
        features: For each subset, its expected matches and its value of each of `TERM_NAMES`.
        chosen_index: The row of the preferred subset.
    """

    features: Floats
    chosen_index: int


class Preference(NamedTuple):
    """A judge's `scores` for several `summaries` of one document. A summary is a list of sentence spans."""

    summaries: list[list[list[int]]]
    scores: list[float]


class SubsetEvaluator:
    """Computes the features of subsets with the networks of `scorer`."""

    def __init__(self, scorer: DefaultScorer) -> None:
        self._ranking_scorer = scorer
        scoring = replace(scorer.model.scoring, content_weight=1, context_weight=1)
        self._scorer = DefaultScorer(
            replace(scorer.model, scoring=scoring), copy.copy(scorer.discourse_model)
        )

    def list_choices(self, document: LabelledDocument) -> Iterator[Choice]:
        """Yield the choices of the best summary and of the point of `document`, among all of that size."""
        text, segments = analyze_labelled(document)
        ranking = np.argsort(-self._ranking_scorer.score(text).salience)[:_CANDIDATE_COUNT].tolist()
        point = max(document.segments, key=lambda segment: segment.targets.get(POINT, 0))
        for chosen_segments in (document.best, [point]):
            chosen = tuple(sorted({segments.index(item) for item in chosen_segments if item in segments}))
            # Adding a chosen sentence to the candidates would teach that a low rank is good.
            if chosen and set(chosen) <= set(ranking):
                subsets = list(combinations(sorted(ranking), len(chosen)))
                yield Choice(self.compute_features(text, subsets), subsets.index(chosen))

    def list_preferences(self, document: LabelledDocument, preference: Preference) -> Iterator[Choice]:
        """Yield a choice for each two summaries of `document` that have different scores in `preference`."""
        text, _ = analyze_labelled(document)
        subsets = [
            text.ends.searchsorted(np.mean(spans, 1)).clip(0, len(text) - 1).tolist()
            for spans in preference.summaries
        ]
        features = self.compute_features(text, subsets)
        for better, worse in permutations(range(len(subsets)), 2):
            if preference.scores[better] > preference.scores[worse]:
                yield Choice(features[[better, worse]], 0)

    def compute_features(self, text: TokenizedDocument, subsets: Sequence[Sequence[int]]) -> Floats:
        """Return `Choice.features` for the `subsets` of the sentence indices of `text`."""
        candidates = sorted({index for subset in subsets for index in subset})
        masks = np.array([[index in subset for index in candidates] for subset in subsets], float)
        builder = self._scorer.score(text).objective_builder
        assert builder is not None
        columns = []
        for weights in [TermWeights(), *(TermWeights(**{name: 1}) for name in TERM_NAMES)]:
            self._scorer.discourse_model.term_weights = weights
            columns.append(
                evaluate_subsets(builder.build_objective(candidates, [], _NEUTRAL_MAX_COUNT), masks)
            )
        return np.stack([columns[0], *(column - columns[0] for column in columns[1:])], 1)


def evaluate_subsets(objective: Objective, masks: Floats) -> Floats:
    """Return the value in matches of each row of `masks`, for an `objective` with a reference length."""
    scores = masks @ objective.unary + ((masks @ np.triu(objective.pairwise, 1)) * masks).sum(1)
    missing_context = masks * (1 - masks[:, None] * objective.support).prod(2)
    bonuses = (
        masks @ objective.bonus
        + objective.opening[masks.argmax(1)]
        - missing_context @ objective.context_costs
    )
    return scores * 2 / (1 + masks @ objective.lengths / objective.reference_length) + bonuses


def fit_term_weights(choices: Sequence[Choice]) -> tuple[float, TermWeights]:
    """Return non-negative weights of a match and of the terms that maximize the likelihood of `choices`."""

    def compute_loss(weights: Floats) -> tuple[float, Floats]:
        loss, gradient = _L2_PENALTY * weights @ weights, 2 * _L2_PENALTY * weights
        for features, chosen_index in choices:
            logits = features @ weights
            log_probabilities = logits - np.logaddexp.reduce(logits)
            loss -= log_probabilities[chosen_index]
            gradient += np.exp(log_probabilities) @ features - features[chosen_index]
        return loss, gradient

    initial_weights = np.zeros(1 + len(TERM_NAMES))
    result = minimize(compute_loss, initial_weights, jac=True, bounds=[(0, None)] * len(initial_weights))
    match_weight, *weights = result.x.round(3).tolist()
    return match_weight, TermWeights(*weights)
