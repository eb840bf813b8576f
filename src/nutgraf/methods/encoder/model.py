"""Loading a cross-encoder or an embedding model, and scoring texts with either on one scale."""

import contextlib
import functools
import json
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, override

import numpy as np

from nutgraf.errors import ModelError
from nutgraf.limits import check_count
from nutgraf.storage.hub import fetch_model_file, map_load_errors, resolve_model_location
from nutgraf.utils.arrays import Floats
from nutgraf.utils.strings import replace_surrogates
from nutgraf.utils.validation import require_extra

MAX_ENCODED_TEXTS = 20_000  # in one call: several minutes for a small model on a CPU

_DEFAULT_ORGANIZATION = "sentence-transformers"
_CROSS_ENCODER_ARCHITECTURES = ("ForSequenceClassification", "ForCausalLM")
_BATCH_SIZE = 8  # A larger batch has more padding, which costs more on a CPU than it saves.
_MAX_TEXT_CHARS = 2000  # about 512 tokens, beyond which most models truncate
_MAX_CACHED_EMBEDDINGS = 50_000
_MIN_SCORE, _MAX_SCORE = -1, 2
# Each model has its own range of scores, which is measured on these questions and their answers.
_REFERENCE_PAIRS = {
    "When did the bridge open?": "Traffic first crossed the bridge in May 1932, two years late.",
    "Who founded the company?": "The firm was set up by Ines Duarte, a former pharmacist.",
    "What causes the disease?": "The illness comes from a parasite that lives in stagnant water.",
    "How many goals did the team score?": "The visitors scored four times after the interval.",
    "Where do the birds spend the winter?": "In autumn the geese fly south to the marshes of the delta.",
    "Why was the election postponed?": "Officials delayed the vote because the ballots had not arrived.",
}

_load_lock = threading.Lock()


class Encoder(ABC):
    """A sentence-transformers model. It can be used from several threads, and runs one call at a time.

    Args:
        model: The loaded model.

    Attributes:
        is_cross_encoder: Whether the model reads each pair of a query and a text together.
    """

    is_cross_encoder: bool

    def __init__(self, model: Any) -> None:
        self._model = model
        self._lock = threading.Lock()  # The model's tokenizer is not thread-safe.
        scores = self._compute_raw_scores(list(_REFERENCE_PAIRS), list(_REFERENCE_PAIRS.values()))
        is_answer = np.eye(len(scores), dtype=bool)
        self._unrelated_score = scores[~is_answer].mean()
        self._score_range = np.max([scores[is_answer].mean() - self._unrelated_score, scores.std(), 1e-6])

    def compute_scores(self, queries: Sequence[str], texts: Sequence[str]) -> Floats:
        """Score each of `texts` for each of `queries`. Neither is empty.

        Returns:
            Shape (n_queries, n_texts). An unrelated text scores about 0, and an answer about 1.

        Raises:
            InputError: If the model would have to read more than `MAX_ENCODED_TEXTS` inputs.
        """
        queries, texts = (
            [replace_surrogates(string[:_MAX_TEXT_CHARS]) for string in strings]
            for strings in (queries, texts)
        )
        indices = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        input_count = len(indices) * (len(queries) if self.is_cross_encoder else 1)
        check_count(input_count, MAX_ENCODED_TEXTS, "inputs for the encoder")
        with self._lock:
            scores = self._compute_raw_scores(queries, list(indices))[:, [indices[text] for text in texts]]
        scores = np.nan_to_num((scores - self._unrelated_score) / self._score_range)
        return scores.clip(_MIN_SCORE, _MAX_SCORE)

    @abstractmethod
    def _compute_raw_scores(self, queries: list[str], texts: list[str]) -> Floats:
        """Return the model's score of each of the distinct `texts` for each of `queries`."""


class _CrossEncoder(Encoder):
    """A model whose score is the logit of a pair of a query and a text."""

    is_cross_encoder = True

    @override
    def _compute_raw_scores(self, queries: list[str], texts: list[str]) -> Floats:
        pairs = [(query, text) for query in queries for text in texts]
        logits = self._model.predict(
            pairs, batch_size=_BATCH_SIZE, show_progress_bar=False, activation_fn=lambda logits: logits
        )
        if logits.ndim == 2:  # The labels are "irrelevant" and "relevant".
            logits = logits[:, 1] - logits[:, 0]
        return logits.astype(np.float64).reshape(len(queries), len(texts))


class _EmbeddingEncoder(Encoder):
    """A model whose score is the cosine of two embeddings. Those of recently used texts are cached."""

    is_cross_encoder = False

    def __init__(self, model: Any) -> None:
        self._embeddings: dict[str, Floats] = {}  # least recently used first
        super().__init__(model)

    @override
    def _compute_raw_scores(self, queries: list[str], texts: list[str]) -> Floats:
        options = {"batch_size": _BATCH_SIZE, "show_progress_bar": False, "normalize_embeddings": True}
        if new_texts := [text for text in texts if text not in self._embeddings]:
            vectors = self._model.encode_document(new_texts, **options)
            self._embeddings.update(zip(new_texts, map(np.copy, vectors), strict=True))
        embeddings = {text: self._embeddings.pop(text) for text in texts}
        self._embeddings.update(embeddings)
        if len(self._embeddings) > _MAX_CACHED_EMBEDDINGS:
            self._embeddings = dict(list(self._embeddings.items())[-_MAX_CACHED_EMBEDDINGS // 2 :])
        query_vectors = self._model.encode_query(queries, **options).astype(np.float64)
        return query_vectors.dot(np.array(list(embeddings.values())).T)


def load_encoder(encoder: object) -> Encoder:
    """Return the cross-encoder or embedding model `encoder`. It is loaded once, without remote code.

    Args:
        encoder: A directory, or a name on Hugging Face, which is downloaded on first use.

    Raises:
        OptionError: If `encoder` is neither a string nor a path.
        ModelError: If `encoder` is unknown or of another kind, or cannot be downloaded or loaded.
        MissingExtraError: If the `encoder` extra is not installed.
    """
    location = resolve_model_location("encoder", encoder)
    with _load_lock:
        return _load_cached(location)


@functools.cache
def _load_cached(location: str) -> Encoder:
    """Return the encoder at `location`, an absolute path or a name."""
    require_extra("encoder", "sentence_transformers")
    if "/" not in location and not Path(location).is_absolute():
        location = f"{_DEFAULT_ORGANIZATION}/{location}"
    with map_load_errors("encoder", location):
        model_type = _read_model_type(location)  # The imports take seconds, so a wrong name fails first.
    import sentence_transformers
    import transformers

    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    options: dict[str, Any] = {"trust_remote_code": False, "use_kernels": False}  # Both would download code.
    with map_load_errors("encoder", location):
        if model_type == "SentenceTransformer":
            return _EmbeddingEncoder(sentence_transformers.SentenceTransformer(location, **options))
        model = sentence_transformers.CrossEncoder(location, **options)
        if model.num_labels > 2:
            raise ModelError(
                f"the encoder {location!r} is a classifier with {model.num_labels} labels: "
                "choose a reranker or an embedding model"
            )
        return _CrossEncoder(model)


def _read_model_type(location: str) -> str:
    """Return "CrossEncoder" or "SentenceTransformer", according to the configuration files at `location`.

    Raises:
        ModelError: If the configuration is that of another type of model.
        FileNotFoundError: If there is no configuration.
    """

    def read_config(filename: str) -> Any:
        return json.loads(fetch_model_file(location, filename).read_bytes())

    try:
        read_config("modules.json")
    except FileNotFoundError:  # A plain transformers model is a cross-encoder if it has a scoring head.
        architectures = read_config("config.json").get("architectures") or ()
        has_head = any(name.endswith(_CROSS_ENCODER_ARCHITECTURES) for name in architectures)
        return "CrossEncoder" if has_head else "SentenceTransformer"
    model_type = "SentenceTransformer"  # An older model names no type.
    with contextlib.suppress(FileNotFoundError):
        model_type = read_config("config_sentence_transformers.json").get("model_type", model_type)
    if model_type not in ("CrossEncoder", "SentenceTransformer"):
        raise ModelError(
            f"the encoder {location!r} is a {model_type}: choose a cross-encoder or an embedding model"
        )
    return model_type
