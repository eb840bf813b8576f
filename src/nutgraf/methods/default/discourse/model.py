"""Saving, loading and running the discourse model. `training/discourse/network.py` is its PyTorch version."""

import functools
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nutgraf.kernels.discourse import DiscourseLayers
from nutgraf.kernels.mentions import MentionAnalysis
from nutgraf.kernels.network import SentenceEncoder
from nutgraf.methods.default.discourse.features import DiscourseFeatures, DiscourseVocabulary
from nutgraf.methods.default.network import encode_passages
from nutgraf.pretrained import PRETRAINED_ROOT
from nutgraf.storage.model_directory import Weights, read_model, write_model
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.utils.arrays import Floats, Ints

DISCOURSE_DIRECTORY = PRETRAINED_ROOT / "discourse"
_MODEL_TYPE = "discourse"
_MAX_ANTECEDENT_COUNT = 12  # A candidate is compared with this many before it, which keeps the cost linear.


@dataclass(frozen=True, slots=True)
class TermWeights:
    """The learned weights of the discourse terms of the objective, in logits of a reader's preference.

    Attributes:
        importance: For each sentence, times its logit of being in the best summary.
        point: For stating the point.
        adjacency: For each pair of consecutive sentences.
        context: Subtracted for each sentence whose context is missing.
    """

    importance: float = 0
    point: float = 0
    adjacency: float = 0
    context: float = 0


class DiscoursePrediction(NamedTuple):
    """The discourse model's predictions for one document.

    Attributes:
        outputs: A row for each sentence. `nutgraf.kernels.columns` names the columns.
        positions: For each sentence and for the end, the number of earlier sentences that are not noise.
        analysis: The document's features.
    """

    outputs: Floats
    positions: Floats
    analysis: MentionAnalysis


class DiscourseModel:
    """The contents of the discourse model's directory, prepared for inference.

    Args:
        weights: The vocabulary's arrays, and the layers' arrays as the PyTorch network exports them.
        term_weights: The weights of the terms of the objective.
    """

    def __init__(self, weights: Weights, term_weights: TermWeights) -> None:
        self.weights = weights
        self.term_weights = term_weights
        self.vocabulary = DiscourseVocabulary(weights["vocabulary.hashes"], weights["vocabulary.idf"])
        arrays = {name: array.astype(np.float32) for name, array in weights.items()}
        self._layers = DiscourseLayers(arrays)
        layer_names = "sentence", "context", "output"
        self._encoder = SentenceEncoder(
            [(arrays[f"{name}.weight"], arrays[f"{name}.bias"]) for name in layer_names]
        )

    def __reduce__(self) -> tuple[object, ...]:
        # The layers are rebuilt, because the kernels reject the read-only arrays of some unpicklers.
        return type(self), (self.weights, self.term_weights)

    def save(self, directory: Path, training_record: Mapping[str, object]) -> None:
        """Write the model to `directory`, with `training_record` as the record of how it was trained."""
        config = {"terms": asdict(self.term_weights), "training": training_record}
        write_model(directory, _MODEL_TYPE, config, self.weights)

    def predict(
        self, text: TokenizedDocument, features: DiscourseFeatures, general_outputs: Floats
    ) -> DiscoursePrediction:
        """Return the predictions for `text`, from its `features` and the general network's outputs."""
        word_ids, shape_ids, analysis = features
        pool = functools.partial(
            self._layers.pool_sentences, word_ids, shape_ids, text.token_offsets, analysis
        )
        outputs = encode_passages(self._encoder, pool, text.document_spans)
        return DiscoursePrediction(outputs, self._layers.activate_outputs(outputs, general_outputs), analysis)

    def predict_support(self, prediction: DiscoursePrediction, sentence_indices: Ints) -> Floats:
        """Return the probability that a column gives a row its context, for ascending `sentence_indices`."""
        outputs, positions, analysis = prediction
        pair_features = analysis.compute_pair_features(sentence_indices, positions, _MAX_ANTECEDENT_COUNT)
        return self._layers.predict_support(pair_features, outputs, sentence_indices, _MAX_ANTECEDENT_COUNT)


@functools.cache
def load_discourse_model() -> DiscourseModel:
    """Return the pretrained discourse model, which is loaded once."""
    config, weights = read_model(DISCOURSE_DIRECTORY, _MODEL_TYPE)
    return DiscourseModel(weights, TermWeights(**config["terms"]))
