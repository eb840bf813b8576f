"""The evidence network, for inference. `training/evidence/network.py` is the same network in PyTorch.

Two layers read how each query term matches each sentence. Their outputs are pooled over the terms, and two
more layers turn them, with the sentence's own features, into a logit.
"""

import functools
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from nutgraf.kernels.evidence import add_term_biases
from nutgraf.methods.evidence.features import INPUT_NAMES, Features
from nutgraf.pretrained import PRETRAINED_ROOT
from nutgraf.storage.model_directory import Weights, build_corrupt_model_error, read_model, write_model
from nutgraf.utils.arrays import Bools, Floats, sigmoid, split_evenly

METHOD_NAME = "evidence"
PRETRAINED_DIRECTORY = PRETRAINED_ROOT / METHOD_NAME
EMBEDDING_DIM = 128
TERM_SUM_WEIGHT = 0.25  # The terms are pooled by a weighted mean, and by a sum with this weight.
# The input and output size of each linear layer.
LAYER_SIZES = {
    "pair": (len(INPUT_NAMES["pairs"]), 32),
    "term": (len(INPUT_NAMES["terms"]) + EMBEDDING_DIM, 32),
    "match": (32, 16),
    "context": (len(INPUT_NAMES["context"]) + 2 * EMBEDDING_DIM, 32),
    "topic": (EMBEDDING_DIM, 16),
    "condition": (32, 16 + 64),  # a factor for each topic, and a bias for the sentence layer
    "sentence": (len(INPUT_NAMES["sentences"]) + 3 * 16, 64),
    "hidden": (64, 32),
    "output": (32, 1),
    "calibration": (2, 1),
}
UNBIASED_LAYERS = ("pair", "topic", "sentence")

_MAX_CHUNK_SENTENCES = 256  # A longer document is scored in chunks, whose matrices fit in the CPU cache.
_STORED_INPUT_NAMES = {group: list(names) for group, names in INPUT_NAMES.items()}


class EvidenceModel:
    """A trained evidence network.

    Args:
        weights: The `weight` and `bias` of each of `LAYER_SIZES`, named and shaped as in PyTorch.
    """

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._matrices = {name: weights[f"{name}.weight"].T.astype(np.float32, "C") for name in LAYER_SIZES}
        self._biases = {
            name: weights[f"{name}.bias"].astype(np.float32)[None]
            for name in LAYER_SIZES
            if name not in UNBIASED_LAYERS
        }

    def __reduce__(self) -> tuple[object, ...]:
        # The arrays are rebuilt, because the kernels reject the read-only arrays of some unpicklers.
        return type(self), (self.weights,)

    @classmethod
    def load(cls, directory: Path) -> EvidenceModel:
        """Return the model in `directory`.

        Raises:
            ModelError: If the directory cannot be loaded, or its model has other inputs or shapes.
        """
        config, weights = read_model(directory, METHOD_NAME)
        expected_shapes: dict[str, tuple[int, ...]] = {}
        for name, (input_size, output_size) in LAYER_SIZES.items():
            expected_shapes[f"{name}.weight"] = output_size, input_size
            if name not in UNBIASED_LAYERS:
                expected_shapes[f"{name}.bias"] = (output_size,)
        if config.get("inputs") != _STORED_INPUT_NAMES:
            raise build_corrupt_model_error(directory, "its inputs are not those of this release")
        if {name: array.shape for name, array in weights.items()} != expected_shapes:
            raise build_corrupt_model_error(directory, "its weights have the wrong shapes")
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise build_corrupt_model_error(directory, "a weight is not finite")
        return cls(weights)

    def save(self, directory: Path, training_record: Mapping[str, object]) -> None:
        """Write the model to `directory`, with `training_record` as the record of how it was trained."""
        config = {"inputs": _STORED_INPUT_NAMES, "training": training_record}
        write_model(directory, METHOD_NAME, config, self.weights)

    def compute_logits(self, features: Features) -> Floats:
        """Return each sentence's log odds against the alternative that the document has no evidence."""
        matrices, biases = self._matrices, self._biases
        term_count, sentence_count, pair_feature_count = features.pairs.shape
        term_biases = np.concatenate([features.terms, features.term_vectors], 1).dot(matrices["term"])
        term_biases += biases["term"]
        pooling = np.full((2, term_count), TERM_SUM_WEIGHT, np.float32)
        pooling[0] = features.terms[:, 0]
        context = np.concatenate([features.context, features.query_vectors])[None].dot(matrices["context"])
        add_term_biases(context, biases["context"])
        condition = context.dot(matrices["condition"]) + biases["condition"]
        topic_count = matrices["topic"].shape[1]
        topics = features.sentence_vectors.dot(matrices["topic"])
        topics *= condition[:, :topic_count]

        logits = np.empty(sentence_count, np.float32)
        for start, stop in split_evenly(sentence_count, _MAX_CHUNK_SENTENCES):
            states = features.pairs[:, start:stop].reshape(-1, pair_feature_count).dot(matrices["pair"])
            add_term_biases(states, term_biases)
            states = states.dot(matrices["match"])
            add_term_biases(states, biases["match"])
            means, sums = pooling.dot(states.reshape(term_count, -1)).reshape(2, stop - start, -1)
            inputs = np.concatenate([features.sentences[start:stop], means, sums, topics[start:stop]], 1)
            states = inputs.dot(matrices["sentence"])
            add_term_biases(states, condition[:, topic_count:])
            states = states.dot(matrices["hidden"])
            add_term_biases(states, biases["hidden"])
            states.dot(matrices["output"][:, 0], out=logits[start:stop])
        return logits.astype(np.float64) + biases["output"].item()

    def compute_probabilities(self, logits: Floats, is_copy: Bools | None = None) -> Floats:
        """Return the calibrated probability that each sentence is evidence, given all `logits`.

        A sentence for which `is_copy` holds repeats a better one, and does not reduce the others' shares.
        """
        share_weight, logit_weight = self._matrices["calibration"][:, 0].tolist()
        return sigmoid(
            share_weight * compute_share_logits(logits, is_copy)
            + logit_weight * logits
            + self._biases["calibration"].item()
        )


def compute_share_logits(logits: Floats, is_copy: Bools | None = None) -> Floats:
    """Return the log odds of each sentence's expected fraction of the evidence.

    The fractions of "no evidence" and of the sentences without `is_copy` sum to 1.
    """
    shift = max(logits.max().item(), 0)
    weights = np.exp((logits if is_copy is None else logits[~is_copy]) - shift)
    log_shares = np.minimum(logits - (shift + math.log(weights.sum().item() + math.exp(-shift))), -1e-6)
    return log_shares - np.log(-np.expm1(log_shares))


@functools.cache
def load_pretrained_model() -> EvidenceModel:
    """Return the pretrained model, which is loaded once."""
    return EvidenceModel.load(PRETRAINED_DIRECTORY)
