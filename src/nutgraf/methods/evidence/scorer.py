"""The scoring of a document for a query: by evidence for a question, and as a summary for a request."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nutgraf.kernels.evidence import QueryMatcher
from nutgraf.methods import METHODS
from nutgraf.methods.default.scorer import DefaultScorer
from nutgraf.methods.evidence.features import Query, analyze_query, build_features, match_query
from nutgraf.methods.evidence.index import EvidenceIndex, get_index
from nutgraf.methods.evidence.model import EvidenceModel, load_pretrained_model
from nutgraf.methods.evidence.objective import EvidenceObjectiveBuilder
from nutgraf.methods.evidence.requests import load_request_classifier
from nutgraf.methods.scorer import Scorer
from nutgraf.selection.scores import NO_SIGNALS, NOT_MUTED, PersonalizationSignals, Scores
from nutgraf.summary import Reason
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.utils.arrays import Floats

if TYPE_CHECKING:
    from nutgraf.personalization.preferences import MatchResult, UserPreferences

# Takes a document, a query and each sentence's logit, and returns better logits.
type Rescorer = Callable[[TokenizedDocument, str, Floats], Floats]

_POINTER_LOGIT_PENALTY = 4
_INTEREST_LOGIT_WEIGHT = 1.5  # for a sentence that is fully relevant to the user's interests
_MAX_TARGET_COUNT = 3
_MIN_REQUEST_TARGET_PROBABILITY = 0.7
_MIN_REQUEST_LOGIT = 1  # A question that is taken for a request loses more than the reverse.
_MIN_TRANSCRIPT_REQUEST_LOGIT = -4  # In a long meeting, an answer is usually spread over several turns.
# For a long document: the log odds fall by this slope times the query's unmatched weight above the tolerance.
_UNMATCHED_WEIGHT_TOLERANCE = 0.25
_UNMATCHED_WEIGHT_SLOPE = 10


class EvidenceScorer:
    """The `Scorer` of the method "evidence". `QueryScorer` uses its model; without a query, it summarizes.

    Args:
        model_directory: A directory written by `nutgraf train evidence`, or None for the pretrained model.

    Raises:
        ModelError: If the directory cannot be loaded.
    """

    def __init__(self, model_directory: Path | None) -> None:
        self.model = EvidenceModel.load(model_directory) if model_directory else load_pretrained_model()

    def score(self, text: TokenizedDocument, match: MatchResult | None = None) -> Scores:
        """Return the default method's scores of `text`, for the preferences that gave `match`."""
        return METHODS.load().score(text, match)


class QueryMatch(NamedTuple):
    """Where the terms of a question occur in a document.

    Attributes:
        document: The document's index.
        query: The question.
        matcher: Their matches.
        preference_match: The match of the user's other preferences, if there are any.
        signals: The input to sentence selection.
    """

    document: EvidenceIndex
    query: Query
    matcher: QueryMatcher
    preference_match: MatchResult | None
    signals: PersonalizationSignals

    def get_reasons(self, sentence_index: int, end: int) -> tuple[Reason, ...]:
        """Return a `Reason` for each interest and query term in a sentence, up to the offset `end`."""
        reasons = self.preference_match.get_reasons(sentence_index, end) if self.preference_match else ()
        interests, tokens = {reason.interest.casefold() for reason in reasons}, self.document.tokens
        return reasons + tuple(
            Reason(self.query.names[term], "query", is_semantic, spans)
            for term, is_semantic, spans in self.matcher.find_spans(
                sentence_index, tokens.starts, tokens.ends, end
            )
            if self.query.is_reported[term] and self.query.names[term].casefold() not in interests
        )


class QueryScorer:
    """Scores documents for one query.

    With the default method, a factual question is answered by the evidence model alone. For a request, a
    reduced focus or another method, the query's words are interests, and the evidence is a coverage target.

    Args:
        query: A question or a request.
        scorer: The method. An `EvidenceScorer` treats every query as a question.
        preferences: All of the user's preferences, including `query`.
        other_preferences: The same without `query`, or None if there are no others.
        focus: The validated option, or None.
        rescore: Improves the evidence model's logits.
    """

    def __init__(
        self,
        query: str,
        scorer: Scorer,
        preferences: UserPreferences,
        other_preferences: UserPreferences | None = None,
        focus: float | None = None,
        rescore: Rescorer | None = None,
    ) -> None:
        self._query = query
        self._scorer = scorer
        self._is_default_method = isinstance(scorer, DefaultScorer)
        self._preferences = preferences
        self._other_preferences = other_preferences
        self._strength = 1.0 if focus is None else min(2 * focus, 1)
        self._rescore = rescore
        self._model = scorer.model if isinstance(scorer, EvidenceScorer) else load_pretrained_model()

    def score_document(self, text: TokenizedDocument) -> tuple[Scores, MatchResult | QueryMatch | None]:
        """Return the scores of `text`, which has at least one sentence, and the match of the preferences."""
        index = get_index(text)
        query = analyze_query(self._query, index)
        if not query.names:
            return self._score_summary(text, None)
        matcher = match_query(index, query)
        is_forced = isinstance(self._scorer, EvidenceScorer)
        if not (is_forced or self._rescore or matcher.has_match()):
            return self._score_summary(text, None)
        logits = self._model.compute_logits(build_features(index, query, matcher))
        if self._rescore:
            logits = self._rescore(text, self._query, logits)
        if index.is_pointer is not None:
            logits = logits - _POINTER_LOGIT_PENALTY * index.is_pointer

        request_logit = -math.inf
        if not (is_forced or index.is_neutral):
            request_logit = load_request_classifier().compute_logit(query.token_vectors)
        is_transcript = text.is_long and bool(text.blocks) and text.blocks[-1].speaker is not None
        is_request = request_logit > (_MIN_TRANSCRIPT_REQUEST_LOGIT if is_transcript else _MIN_REQUEST_LOGIT)
        if is_request or self._strength < 1 or not (is_forced or self._is_default_method):
            probabilities = self._model.compute_probabilities(logits, index.find_weaker_copies(logits))
            if is_request:  # A question that was taken for a request still gets a clear answer.
                weights = probabilities * (probabilities >= _MIN_REQUEST_TARGET_PROBABILITY)
            else:
                weights = _compute_answer_weights(probabilities)
            return self._score_summary(text, self._strength**2 * weights)
        scores, signals, match = self._score_question(text, index, logits)
        if text.is_long and not (index.is_neutral or self._rescore):
            scores.salience = _discount_unmatched_terms(scores.salience, query, matcher)
        return scores, QueryMatch(index, query, matcher, match, signals)

    def _score_question(
        self, text: TokenizedDocument, index: EvidenceIndex, logits: Floats
    ) -> tuple[Scores, PersonalizationSignals, MatchResult | None]:
        """Score `text` by the evidence `logits`, adjusted for the user's other preferences."""
        match = self._other_preferences.match_document(text) if self._other_preferences else None
        signals = match.signals if match else NO_SIGNALS
        if signals.relevance is not None:
            logits = logits + _INTEREST_LOGIT_WEIGHT * signals.strength * signals.relevance
        probabilities = self._model.compute_probabilities(logits, index.find_weaker_copies(logits))
        builder = EvidenceObjectiveBuilder(index, text.lengths, probabilities)
        # Two answers may differ only in a name or a number.
        scores = Scores(builder.compute_salience(), is_personalized=True, allows_near_duplicates=True)
        if signals.coverage is not None:  # The best evidence must still come before any interest.
            signals = _add_evidence_targets(signals, _compute_answer_weights(probabilities))
        elif signals.relevance is None and signals.dislike is None:
            # With a relevance, the solver does not spread its candidates over a long document.
            scores.objective_builder, signals = builder, signals._replace(relevance=probabilities, strength=0)
        return scores, signals, match

    def _score_summary(
        self, text: TokenizedDocument, target_weights: Floats | None
    ) -> tuple[Scores, MatchResult | None]:
        """Score `text` with the method, and add a coverage target for the highest of `target_weights`."""
        match = self._preferences.match_document(text)
        if match and target_weights is not None:
            match = replace(match, signals=_add_evidence_targets(match.signals, target_weights))
        return self._scorer.score(text, match), match


def _discount_unmatched_terms(probabilities: Floats, query: Query, matcher: QueryMatcher) -> Floats:
    """Return `probabilities`, in the same order, lowered for the terms of `query` that the document lacks.

    In a long document some sentence matches a part of any query, which the model takes for evidence.
    """
    is_unmatched = np.bincount(matcher.entry_terms + 1, minlength=len(query.names) + 1)[1:] == 0
    unmatched_weight = query.term_weights[is_unmatched].sum().item() / query.term_weights.sum().item()
    odds_ratio = math.exp(-_UNMATCHED_WEIGHT_SLOPE * max(unmatched_weight - _UNMATCHED_WEIGHT_TOLERANCE, 0))
    return odds_ratio * probabilities / (1 + (odds_ratio - 1) * probabilities)


def _compute_answer_weights(probabilities: Floats) -> Floats:
    """Return coverage weights by which the best sentence comes first, whatever the method's salience is."""
    weights = probabilities / 2
    weights[probabilities.argmax()] = 1
    return weights


def _add_evidence_targets(signals: PersonalizationSignals, weights: Floats) -> PersonalizationSignals:
    """Return `signals` with a coverage target for each unmuted sentence among the highest `weights`."""
    if signals.mute_levels is not None:
        weights = weights * (signals.mute_levels == NOT_MUTED)
    indices = (-weights).argsort(kind="stable")[:_MAX_TARGET_COUNT]
    coverage, weights = np.arange(len(weights))[:, None] == indices, weights[indices]
    if signals.coverage is not None and signals.coverage_weights is not None:
        coverage = np.hstack([signals.coverage, coverage])
        weights = np.concatenate([signals.coverage_weights, weights])
    return signals._replace(coverage=coverage, coverage_weights=weights)
