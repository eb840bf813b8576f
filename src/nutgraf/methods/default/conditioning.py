"""The part of the default model that scores a document for one user.

It first predicts each sentence's relevance. The words of the relevant sentences are those that a summary
for this user is likely to contain, which is what the objective needs.
"""

import functools
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nutgraf.kernels.matching import ExpectedWords
from nutgraf.kernels.network import CandidateSet
from nutgraf.methods.default.features import SENTENCE_FEATURES, Features
from nutgraf.methods.default.network import MatchEstimate
from nutgraf.personalization.features import FEATURE_NAMES, RelevanceFeatures
from nutgraf.pretrained import PRETRAINED_ROOT
from nutgraf.storage.model_directory import read_model, write_model
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.utils.arrays import Floats

_SENTENCE_INPUT_NAMES = ("place", "length")
_SENTENCE_INPUT_COLUMNS = list(map(SENTENCE_FEATURES.index, _SENTENCE_INPUT_NAMES))
INPUT_NAMES = (*FEATURE_NAMES, "general salience", *_SENTENCE_INPUT_NAMES)
PERSONALIZATION_DIRECTORY = PRETRAINED_ROOT / "personalization"
_MODEL_TYPE = "reader"


@dataclass(frozen=True, slots=True)
class PersonalizationConfig:
    """The settings that are tuned on validation data, since real users differ from the synthetic ones.

    Attributes:
        copied_token_count: How many tokens a personal summary copies from the document.
        self_discount: The fraction of a token's own expected count that does not count for its term.
        copy_ratio_weight: The exponent of a word's copy ratio in its expected count.
        idf_weight: The weight of a word's idf in the logarithm of its expected count.
        neutral_idf: The idf that leaves an expected count unchanged.
        function_word_count: Multiplies the function word prior.
        density_weight: In logits, for a sentence that consists of likely words.
        density_smoothing: In tokens; added to a sentence's length for its density.
        repetition_exponent: How quickly a frequent word's repetitions stop being redundant.
        bigram_weight: Converts a bigram's expected count into expected matches.
        general_weight: The weight of the general estimate, since a personal summary covers the main event.
        reference_length_scale: How much longer a personal reference is than a general one.
    """

    copied_token_count: float
    self_discount: float
    copy_ratio_weight: float
    idf_weight: float
    neutral_idf: float
    function_word_count: float
    density_weight: float
    density_smoothing: float
    repetition_exponent: float
    bigram_weight: float
    general_weight: float
    reference_length_scale: float


@dataclass(frozen=True)
class PersonalizationModel:
    """The contents of the personalization model's directory.

    The word statistics are indexed by the ids of the embedding table. The last entry covers rarer words.

    Attributes:
        weights: The weight of each of `INPUT_NAMES` in a short document, in a long one and in a long
            transcript; shape (3, n_inputs).
        log_copy_ratios: The logarithm of how much more frequent a word is in a summary than in its document.
        function_word_prior: A function word's fraction of any summary.
        config: The tuned settings.
    """

    weights: Floats
    log_copy_ratios: Floats
    function_word_prior: Floats
    config: PersonalizationConfig

    def save(self, directory: Path, training_record: Mapping[str, object]) -> None:
        """Write the model to `directory`, with `training_record` as the record of how it was trained."""
        config = {"inputs": INPUT_NAMES, "scoring": asdict(self.config), "training": training_record}
        arrays = {"weights": self.weights, "carried": self.log_copy_ratios, "usual": self.function_word_prior}
        write_model(directory, _MODEL_TYPE, config, arrays)


@functools.cache
def load_personalization_model() -> PersonalizationModel:
    """Return the pretrained personalization model, which is loaded once."""
    config, arrays = read_model(PERSONALIZATION_DIRECTORY, _MODEL_TYPE)
    return PersonalizationModel(
        arrays["weights"], arrays["carried"], arrays["usual"], PersonalizationConfig(**config["scoring"])
    )


def build_inputs(relevance_features: RelevanceFeatures, features: Features, general_logits: Floats) -> Floats:
    """Return the inputs, shape (len(INPUT_NAMES), n_sentences).

    They are `relevance_features`, half of `general_logits`, and the position and length in `features`.
    """
    sentence_inputs = features.sentence_features.take(_SENTENCE_INPUT_COLUMNS, 1).T
    return np.concatenate([relevance_features.values, general_logits[None] * 0.5, sentence_inputs])


class Personalizer:
    """The pretrained personalization model, prepared for the `idf` of a general model's token ids."""

    def __init__(self, idf: Floats) -> None:
        model = load_personalization_model()
        self._config = config = model.config
        self._word_factors = np.exp(config.copy_ratio_weight * model.log_copy_ratios, dtype=np.float32)
        self._word_priors = (config.function_word_count * model.function_word_prior).astype(np.float32)
        self._token_factors = np.exp(config.idf_weight * (idf - config.neutral_idf), dtype=np.float32)
        self._weights = model.weights.astype(np.float64)

    def score_sentences(
        self,
        text: TokenizedDocument,
        features: Features,
        general_logits: Floats,
        relevance_features: RelevanceFeatures,
    ) -> PersonalizedScores:
        """Predict what a summary of `text` for one user contains.

        Args:
            text: The document.
            features: Its features for the general model.
            general_logits: The general model's logit for each sentence.
            relevance_features: How each sentence matches the user's interests.

        Returns:
            The logits and the expected words for that user.
        """
        config = self._config
        weights = self._weights[(2 if text.is_transcript else 1) if text.is_long else 0]
        relevance = weights.dot(build_inputs(relevance_features, features, general_logits))
        expected_words = ExpectedWords(
            relevance,
            text,
            features,
            relevance_features.token_ids,
            self._word_factors,
            self._word_priors,
            self._token_factors,
            config,
        )
        densities = expected_words.sum_match_probabilities() / (text.lengths + config.density_smoothing)
        logits = relevance + config.density_weight * densities
        return PersonalizedScores(logits - (logits.max() - 1), expected_words, config)


class PersonalizedScores(NamedTuple):
    """The predictions for one document and one user.

    Attributes:
        logits: Each sentence's logit for that user.
        expected_words: The words that a summary for that user is expected to contain.
        config: The tuned settings.
    """

    logits: Floats
    expected_words: ExpectedWords
    config: PersonalizationConfig

    def adjust_estimate(
        self, general_estimate: MatchEstimate, candidates: CandidateSet, personalization_weight: float
    ) -> MatchEstimate:
        """Return the expected matches of `candidates`.

        They are `general_estimate` for a `personalization_weight` of 0, and the personal estimate for 1.
        """
        matches, overlaps = candidates.sum_token_estimates(
            self.expected_words.estimate_tokens(candidates.token_indices)
        )
        general_weight = 1 - personalization_weight * (1 - self.config.general_weight)
        return MatchEstimate(
            personalization_weight * matches + general_weight * general_estimate.matches,
            personalization_weight * overlaps + general_weight * general_estimate.overlaps,
            general_estimate.reference_length * self.config.reference_length_scale**personalization_weight,
        )
