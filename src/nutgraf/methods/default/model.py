"""Saving and loading the default model."""

import functools
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from nutgraf.kernels.features import SHAPE_COUNT
from nutgraf.methods.default.config import (
    PRETRAINED_DIRECTORY,
    NetworkConfig,
    ScoringConfig,
    load_pretrained_scoring,
    migrate_scoring,
)
from nutgraf.methods.default.features import SENTENCE_FEATURES, WORD_FEATURES, ModelVocabulary
from nutgraf.storage.model_directory import (
    Weights,
    build_corrupt_model_error,
    pack_strings,
    read_model,
    unpack_strings,
    write_model,
)
from nutgraf.utils.validation import validate_number

_METHOD_NAME = "nutgraf"
_MAX_SCORING_VALUE = 1e6
_INPUT_LABELS = {"words": list(WORD_FEATURES), "sentences": list(SENTENCE_FEATURES)}


@dataclass(frozen=True)
class Model:
    """The contents of a default model's directory.

    Attributes:
        config: The layer sizes.
        vocabulary: The words that have embeddings.
        weights: The arrays, named as in the PyTorch network.
        scoring: The tuned weights of the objective.
    """

    config: NetworkConfig
    vocabulary: ModelVocabulary
    weights: Weights
    scoring: ScoringConfig

    def save(self, directory: Path, training_record: Mapping[str, object]) -> None:
        """Write the model to `directory`, with `training_record` as the record of how it was trained."""
        vocabulary_arrays: Weights = {
            "vocabulary.words": pack_strings(self.vocabulary.words),
            "vocabulary.idf": self.vocabulary.idf,
            "vocabulary.stem_rows": self.vocabulary.stem_ids,
        }
        config = {
            "shape": asdict(self.config),
            "inputs": _INPUT_LABELS,
            "scoring": asdict(self.scoring),
            "training": training_record,
        }
        write_model(directory, _METHOD_NAME, config, {**self.weights, **vocabulary_arrays})

    @classmethod
    def load(cls, directory: Path) -> Model:
        """Read the model in `directory`. A scoring weight that it omits has the pretrained model's value.

        Raises:
            ModelError: If the directory is missing, damaged or for another method.
        """
        config, arrays = read_model(directory, _METHOD_NAME)
        weights = dict(arrays)
        try:
            words = unpack_strings(weights.pop("vocabulary.words"))
            vocabulary = ModelVocabulary(
                words, weights.pop("vocabulary.idf"), weights.pop("vocabulary.stem_rows")
            )
            stored_scoring = dict(config.get("scoring", {}))
            if config["format_version"] == 1:
                stored_scoring = migrate_scoring(stored_scoring)
            scoring = replace(
                load_pretrained_scoring(),
                **{
                    name: validate_number(name, value, 0, _MAX_SCORING_VALUE)
                    for name, value in stored_scoring.items()
                },
            )
            model = cls(NetworkConfig(**config["shape"]), vocabulary, weights, scoring)
            is_valid = config["inputs"] == _INPUT_LABELS and model._is_consistent()
        except LookupError, TypeError, ValueError, OverflowError:
            is_valid = False
        if not is_valid:
            raise build_corrupt_model_error(directory)
        return model

    def _is_consistent(self) -> bool:
        """Return whether all shapes agree and all settings are valid. The kernels rely on the shapes."""
        word_dim, sentence_dim, reranker_dim = asdict(self.config).values()
        vocabulary = self.vocabulary
        layer_shapes = {
            "word": (word_dim, len(WORD_FEATURES) + 1),
            "sentence": (sentence_dim, 2 * word_dim + len(SENTENCE_FEATURES)),
            "context": (sentence_dim, 4 * sentence_dim),
            "sentence_out": (4 + reranker_dim, sentence_dim),
            "word_out": (3, reranker_dim),
        }
        expected_shapes = {
            "rows.weight": (len(vocabulary), word_dim),
            "shapes.weight": (SHAPE_COUNT, word_dim),
            "close.weight": (reranker_dim, word_dim),
            **{f"{name}.weight": shape for name, shape in layer_shapes.items()},
            **{f"{name}.bias": shape[:1] for name, shape in layer_shapes.items()},
        }
        return (
            {name: array.shape for name, array in self.weights.items()} == expected_shapes
            and np.issubdtype(vocabulary.stem_ids.dtype, np.integer)
            and vocabulary.idf.shape == vocabulary.stem_ids.shape == (len(vocabulary),)
            and all(np.isfinite(array).all() for name, array in self.weights.items() if name != "rows.weight")
            and word_dim > 0
        )


@functools.cache
def load_pretrained_model() -> Model:
    """Return the pretrained default model, which is loaded once."""
    return Model.load(PRETRAINED_DIRECTORY)
