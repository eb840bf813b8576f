"""The classifier that tells a request for a summary from a factual question, by the query's words."""

import functools
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from nutgraf.pretrained import PRETRAINED_ROOT
from nutgraf.storage.model_directory import Weights, read_model, write_model
from nutgraf.utils.arrays import Floats

PRETRAINED_DIRECTORY = PRETRAINED_ROOT / "requests"
_MODEL_TYPE = "request classifier"


class RequestClassifier:
    """A convolution over pairs of adjacent word embeddings, max-pooled into one logit.

    Args:
        weights: The weight and bias of the layers `convolution` and `output`, named and shaped as in PyTorch.
    """

    def __init__(self, weights: Weights) -> None:
        self.weights = weights

    def save(self, directory: Path, training_record: Mapping[str, object]) -> None:
        """Write the model to `directory`, with `training_record` as the record of how it was trained."""
        write_model(directory, _MODEL_TYPE, {"training": training_record}, self.weights)

    def compute_logit(self, token_vectors: Floats) -> float:
        """Return the log odds that the query with the embeddings `token_vectors` is a request."""
        weights = self.weights
        states = pair_adjacent_vectors(token_vectors).dot(weights["convolution.weight"].T).max(0)
        states = np.maximum(states + weights["convolution.bias"], 0)
        return float(weights["output.weight"].dot(states).item() + weights["output.bias"].item())


def pair_adjacent_vectors(token_vectors: Floats) -> Floats:
    """Return each row of `token_vectors` joined to the next. A constant vector pads both ends."""
    token_count, dimension = token_vectors.shape
    pairs = np.full((token_count + 1, 2 * dimension), dimension**-0.5, np.float32)
    pairs[1:, :dimension] = pairs[:-1, dimension:] = token_vectors
    return pairs


@functools.cache
def load_request_classifier() -> RequestClassifier:
    """Return the pretrained classifier, which is loaded once."""
    return RequestClassifier(read_model(PRETRAINED_DIRECTORY, _MODEL_TYPE)[1])
