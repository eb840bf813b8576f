"""The default method: it ranks all sentences, then builds the objective over the best of them."""

import functools
import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nutgraf.kernels.columns import NOISE
from nutgraf.kernels.network import CandidateSet
from nutgraf.kernels.scoring import DiscourseTerms, add_match_terms, add_opening_terms, add_relevance_terms
from nutgraf.kernels.tokens import HashTable
from nutgraf.methods.default import genres
from nutgraf.methods.default.discourse.features import extract_discourse_features
from nutgraf.methods.default.discourse.model import DiscourseModel, load_discourse_model
from nutgraf.methods.default.features import extract_features, separate_documents
from nutgraf.methods.default.model import Model, load_pretrained_model
from nutgraf.methods.default.network import MatchEstimate, Network
from nutgraf.selection.budget import SizeLimit
from nutgraf.selection.objective import Objective
from nutgraf.selection.scores import NO_SIGNALS, Scores
from nutgraf.text.analysis import MAX_SHORT_DOCUMENT_TOKENS, TokenizedDocument
from nutgraf.text.english import ANAPHORS
from nutgraf.text.tokenizer import hash_words
from nutgraf.utils.arrays import Bools, Ints

if TYPE_CHECKING:
    from nutgraf.methods.default.conditioning import PersonalizedScores, Personalizer
    from nutgraf.personalization.preferences import MatchResult

# Without a budget, the objective chooses among these numbers of sentences.
_MIN_SENTENCE_COUNT = 2
_MAX_SENTENCE_COUNT = 4
_MIN_NOISE_PROBABILITY = 0.7
_MIN_FILLER_PROBABILITY = 0.9  # In a transcript, short informative turns also get high noise probabilities.
# For the sentence that covers an interest.
_MAX_COVERING_NOISE_PROBABILITY = 0.5
_MIN_COVERING_RELEVANCE = 0.5
# In a text of this length, the bonus for amounts rises to its full value between these amounts per token.
_MIN_REPORT_TOKENS = 1000
_MIN_AMOUNT_DENSITY = 0.006
_MAX_AMOUNT_DENSITY = 0.012
# The labels treat a document's first sentence as complete, but "It is ..." or "She was ..." is a teaser.
_DEPENDENT_OPENERS = HashTable.from_arrays(hash_words(ANAPHORS), np.ones(len(ANAPHORS), np.intp))


class DefaultScorer:
    """The `Scorer` of the method "nutgraf", with the weights of `model` and of `discourse_model`."""

    def __init__(self, model: Model, discourse_model: DiscourseModel | None = None) -> None:
        self.discourse_model = discourse_model or load_discourse_model()
        self.model = model
        self.network = Network(model)

    def __reduce__(self) -> tuple[object, ...]:
        # The network is rebuilt, because the kernels reject the read-only arrays of some unpicklers.
        return type(self), (self.model, self.discourse_model)

    @functools.cached_property
    def personalizer(self) -> Personalizer:
        """The personalization model, which a general summary does not load."""
        from nutgraf.methods.default import conditioning

        return conditioning.Personalizer(self.model.vocabulary.idf)

    def score(self, text: TokenizedDocument, match: MatchResult | None = None) -> Scores:
        """Return the scores of `text`, for the user whose preferences gave `match`, if there is one."""
        cache = vars(text)  # as `functools.cached_property` stores a value
        prediction: _Prediction | None = cache.get("default_prediction")
        if prediction is None or prediction.scorer is not self:
            prediction = _Prediction(self, text)
            if text.is_long:  # It may be summarized again, for another user or focus.
                cache["default_prediction"] = prediction
        return _ScoredDocument(prediction, text, match).compute_scores()


def load_default_scorer(model_directory: Path | None) -> DefaultScorer:
    """Return a scorer with the model in `model_directory`, or with the pretrained model for None.

    Raises:
        ModelError: If the directory cannot be loaded.
    """
    return DefaultScorer(Model.load(model_directory) if model_directory else load_pretrained_model())


class _Prediction:
    """What the networks of `scorer` predict for `text`, independent of the user's preferences.

    Attributes:
        amounts_bonus: The expected matches of a sentence that is full of amounts.
        verdict_indices: As in `Scores`.
        is_paper: Whether a sentence states a method.
        has_abstract: Whether it is a paper with a recognized result, so the point's paragraph may suffice.
    """

    def __init__(self, scorer: DefaultScorer, text: TokenizedDocument) -> None:
        model, discourse_model = scorer.model, scorer.discourse_model
        self.scorer = scorer
        self.features = features = extract_features(text, model.vocabulary)
        self.encoded = scorer.network.encode(text, features)
        discourse_features = extract_discourse_features(text, features, discourse_model.vocabulary)
        analysis = discourse_features.analysis
        if text.part_starts:  # The discourse model reads each document alone. Only centrality spans them.
            local_features = separate_documents(text, features)
            discourse_features = extract_discourse_features(text, local_features, discourse_model.vocabulary)
        self.discourse = discourse_model.predict(text, discourse_features, self.encoded.sentence_outputs)
        outputs = self.discourse.outputs

        self.amounts_bonus = 0.0
        density = analysis.amount_density
        if density > _MIN_AMOUNT_DENSITY and len(text.tokens) >= _MIN_REPORT_TOKENS:
            fraction = (density - _MIN_AMOUNT_DENSITY) / (_MAX_AMOUNT_DENSITY - _MIN_AMOUNT_DENSITY)
            self.amounts_bonus = model.scoring.amounts_bonus * min(fraction, 1)
        self.terms = terms = DiscourseTerms(outputs, analysis.sentence_features, self.amounts_bonus)

        self.verdict_indices: dict[int, int] | None = None
        self.is_paper = self.has_abstract = terms.max_method_probability > genres.MIN_METHOD_PROBABILITY
        if text.language == "en":  # In another language, the model cannot read a verdict or a result.
            if terms.max_verdict_probability >= genres.MIN_VERDICT_PROBABILITY:
                self.verdict_indices = genres.find_verdicts(text, outputs)
            if self.is_paper:
                self.has_abstract = not genres.assign_result_role(outputs, analysis.structure[:, 0])


class _ScoredDocument:
    """The `ObjectiveBuilder` that combines the `prediction` for `text` with the `match` of one user."""

    is_linear = False

    def __init__(self, prediction: _Prediction, text: TokenizedDocument, match: MatchResult | None) -> None:
        self._prediction, self._text = prediction, text
        self._config = prediction.scorer.model.scoring
        self._signals = match.signals if match else NO_SIGNALS
        self._personalization_weight = match.personalization_weight if match else 0
        self._personalized: PersonalizedScores | None = None
        self._list_items: list[int] | None = None
        if match and match.features:
            self._personalized = prediction.scorer.personalizer.score_sentences(
                text, prediction.features, prediction.encoded.logits, match.features
            )
        elif (
            (text.blocks or text.headings)
            and self._config.content_scale
            and not (text.part_starts or text.is_long or prediction.is_paper)
        ):
            self._list_items = genres.find_list_items(text)

    def compute_scores(self) -> Scores:
        """Return the scores by which the sentences are ranked, with this object as their builder."""
        config, prediction = self._config, self._prediction
        logits = prediction.terms.compute_general_logits(
            prediction.encoded.sentence_outputs, config.content_rank_weight
        )
        if self._personalized:
            logits += self._personalization_weight * (self._personalized.logits - logits)
        min_noise_probability = (
            _MIN_FILLER_PROBABILITY if self._text.is_transcript else _MIN_NOISE_PROBABILITY
        )
        is_noise, requires_context = prediction.terms.convert_to_salience(
            logits, config.noise_logit_penalty, min_noise_probability
        )
        min_count, default_count = _MIN_SENTENCE_COUNT, _MAX_SENTENCE_COUNT
        if self._list_items:
            min_count = default_count = len(set(self._list_items))
        # In a long document, the few relevant passages matter more than the flow of the summary.
        is_search = self._personalized is not None and self._text.is_long
        return Scores(
            salience=logits,
            objective_builder=self,
            is_low_quality=is_noise,
            requires_context=None if is_search else requires_context,
            verdict_indices=prediction.verdict_indices,
            segments=self._list_items,
            lead_index=prediction.terms.point_index,
            is_personalized=self._personalized is not None,
            min_count=min_count,
            default_count=default_count,
        )

    def build_objective(
        self, candidate_indices: list[int], limits: list[SizeLimit], max_count: int
    ) -> Objective:
        """Return the expected matches of each subset of `candidate_indices`, plus the discourse terms."""
        config, signals, prediction = self._config, self._signals, self._prediction
        candidate_set = CandidateSet(
            candidate_indices, self._text.token_offsets, prediction.features.term_ids
        )
        sentence_indices, lengths = candidate_set.sentence_indices, candidate_set.lengths
        matches, overlaps, reference_length = self._estimate_matches(candidate_set)
        objective = Objective(
            lengths,
            support=prediction.scorer.discourse_model.predict_support(prediction.discourse, sentence_indices),
            coverage=self._get_coverage(sentence_indices),
            coverage_weights=None
            if signals.coverage_weights is None
            else config.coverage_bonus * signals.coverage_weights,
            # A size limit is filled whatever is selected, so length costs nothing below it.
            reference_length=0 if limits else reference_length,
            sentence_cost=config.size_limited_sentence_cost if limits else config.sentence_cost,
        )
        content_scale = config.content_scale
        if signals.relevance is not None:
            add_relevance_terms(objective, sentence_indices, signals, config)
            personalized_scale = 0 if self._text.is_long else config.personalized_content_scale
            content_scale *= 1 - self._personalization_weight * (1 - personalized_scale)
        if signals.dislike is not None:
            objective.unary -= config.dislike_penalty_per_token * signals.dislike[sentence_indices] * lengths
        pair_weight = config.overlap_weight + content_scale * config.redundancy_weight
        add_match_terms(objective, matches, overlaps, config.overlap_weight, pair_weight)
        if prediction.verdict_indices:
            genres.add_refutation_terms(
                objective, candidate_indices, prediction.verdict_indices, config.refutation_penalty
            )
        if self._list_items:
            items = [self._list_items[index] for index in candidate_indices]
            genres.add_list_terms(objective, items, config.coverage_bonus)
        brevity = _measure_brevity(candidate_indices, limits, max_count)
        self._add_discourse_terms(objective, sentence_indices, content_scale, brevity)
        return objective

    def _get_coverage(self, sentence_indices: Ints) -> Bools | None:
        """Return the targets that each candidate covers. Noise covers only what no other candidate does."""
        if self._signals.coverage is None:
            return None
        coverage = self._signals.coverage[sentence_indices]
        is_noise = (
            self._prediction.discourse.outputs[sentence_indices, NOISE] > _MAX_COVERING_NOISE_PROBABILITY
        )
        if is_noise.any():
            coverage[is_noise] &= ~coverage[~is_noise].any(0)
            # A heading need not stand in for prose that matches less exactly: "batteries" for "battery".
            relevance = self._signals.relevance
            if (
                relevance is not None
                and relevance[sentence_indices[~is_noise]].max(initial=0) > _MIN_COVERING_RELEVANCE
            ):
                coverage[is_noise & ~self._text.has_terminator[sentence_indices]] = False
        return coverage

    def _add_discourse_terms(
        self, objective: Objective, sentence_indices: Ints, content_scale: float, brevity: float
    ) -> None:
        """Add the terms for coherence, and `content_scale` times those for content, to `objective`."""
        config, prediction, text = self._config, self._prediction, self._text
        terms = prediction.terms
        weights = prediction.scorer.discourse_model.term_weights
        # In a brief summary the context terms grow with the content terms, which a trained model lacks.
        context_scale = max(
            config.content_scale * brevity,
            1 if objective.reference_length else config.size_limited_context_scale,
        )
        learned_scale = 1.0
        if self._personalized:
            scale = (
                config.personalized_long_context_scale if text.is_long else config.personalized_context_scale
            )
            context_scale *= 1 - self._personalization_weight * (1 - scale)
        elif text.is_long or (text.blocks and text.blocks[0].speaker):
            context_scale = learned_scale = config.unfamiliar_scale
        terms.add_coherence_terms(objective, sentence_indices, weights, config, context_scale)
        if text.language == "en":
            penalty = min(context_scale, 1) * config.opening_penalty
            add_opening_terms(objective, sentence_indices, text, _DEPENDENT_OPENERS, penalty)
        if text.part_starts:  # Merged documents have no single point, so what they agree on is important.
            content_scale *= config.merged_centrality_scale
        else:
            terms.add_content_terms(
                objective, sentence_indices, weights, config, content_scale, brevity, learned_scale
            )
            # A brief summary has its own terms, and the amounts of a report occur throughout it.
            if objective.reference_length and brevity < 1 and not prediction.amounts_bonus:
                terms.add_locality_terms(
                    objective,
                    sentence_indices,
                    prediction.discourse.analysis.structure,
                    content_scale * config.distance_penalty * (self._list_items is None),
                    content_scale * config.outside_abstract_penalty * prediction.has_abstract,
                )
        terms.add_centrality_terms(objective, sentence_indices, content_scale * config.centrality_bonus)

    def _estimate_matches(self, candidates: CandidateSet) -> MatchEstimate:
        """Return the reranker's estimate for `candidates`, adjusted for the document and for the user."""
        prediction = self._prediction
        estimate = prediction.scorer.network.rerank(prediction.encoded, candidates)
        if prediction.amounts_bonus:
            prediction.terms.add_amount_terms(estimate.matches, candidates.sentence_indices)
        if self._text.is_long:
            length_scale = math.sqrt(len(self._text.tokens) / MAX_SHORT_DOCUMENT_TOKENS)
            estimate = estimate._replace(reference_length=length_scale * estimate.reference_length)
        if self._personalized:
            return self._personalized.adjust_estimate(estimate, candidates, self._personalization_weight)
        return estimate


def _measure_brevity(candidate_indices: list[int], limits: list[SizeLimit], max_count: int) -> float:
    """Return 2.25 for a budget of one sentence, 1 for two, and 0 for `_MAX_SENTENCE_COUNT` or more."""
    expected_count: float = max_count
    for sizes, capacity in limits:
        total_size = sum(map(sizes.__getitem__, candidate_indices))
        expected_count = min(expected_count, max(capacity * len(candidate_indices) / max(total_size, 1), 1))
    return max(_MAX_SENTENCE_COUNT - expected_count, 0) ** 2 / 4
