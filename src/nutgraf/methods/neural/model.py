"""A trained neural extractor as a scorer, and its storage in a model directory."""

import importlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nutgraf.errors import OptionError
from nutgraf.methods.neural.embeddings import build_embedding_matrix, load_table_vectors
from nutgraf.methods.neural.extractor import Extractor
from nutgraf.methods.neural.inputs import Batch, EncodedDocument, NeuralVocabulary
from nutgraf.personalization.preferences import MatchResult
from nutgraf.pretrained import PRETRAINED_ROOT
from nutgraf.selection.scores import Scores
from nutgraf.storage.model_directory import (
    build_corrupt_model_error,
    pack_strings,
    read_model,
    unpack_strings,
    write_model,
)
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.utils.arrays import sigmoid

_WINDOWS_PER_BATCH = 8  # Bounds the memory for a long document.
_NETWORK_CONFIG_KEY = "shape"  # The key of the network's hyperparameters in config.json.
_EMBEDDING_TENSOR_NAME = "embedding.weight"
_SHARED_EMBEDDINGS_KEY = "shared_embeddings"  # In config.json: the stemmer's language, if none are stored.


@dataclass(frozen=True)
class NeuralModel:
    """Scores sentences with a neural extractor.

    Attributes:
        method: The method's name, such as "nn-se".
        network: The extractor.
        vocabulary: The words of its embedding matrix.
    """

    method: str
    network: Extractor[Any]
    vocabulary: NeuralVocabulary

    def encode_text(self, text: TokenizedDocument) -> EncodedDocument:
        """Return the token ids of the sentences of `text`."""
        sentences = self.network.get_tokenizer()(text)
        return self.vocabulary.encode_sentences(sentences, self.network.config.longest_sentence)

    @torch.inference_mode()
    def score(self, text: TokenizedDocument, match: MatchResult | None = None) -> Scores:
        """Return the probability that each sentence of `text` is in the summary. `match` is ignored."""
        document = self.encode_text(text)
        window_size = self.network.config.longest_document
        # These networks have a strong lead bias. Windows therefore overlap, and the scores at the start of
        # every window but the first are discarded.
        overlap = 0 if self.network.is_sentence_level else window_size // 4
        starts = range(0, max(len(text) - overlap, 1), window_size - overlap)
        windows = (document.slice_sentences(start, start + window_size) for start in starts)
        batches = map(Batch, batched(windows, _WINDOWS_PER_BATCH, strict=False))
        batch_logits, batch_terms = zip(*map(self.network.decompose_logits, batches), strict=True)

        logits = torch.cat(batch_logits).double().numpy()
        indices = np.arange(len(logits))
        is_kept = (indices < window_size) | (indices % window_size >= overlap)
        logit_terms = {
            name: torch.cat([terms[name] for terms in batch_terms]).numpy()[is_kept]
            for name in batch_terms[0]
        }
        default_count = self.network.default_sentence_count
        return Scores(sigmoid(logits[is_kept]), default_count=default_count, terms=logit_terms)

    def save(self, directory: Path, training_metadata: Mapping[str, object]) -> None:
        """Write the model to `directory`, with `training_metadata` in its config file.

        Raises:
            OSError: If `directory` cannot be written.
        """
        save_network(directory, self.method, self.network, self.vocabulary, {"training": training_metadata})

    def save_compact(self, directory: Path, training_metadata: Mapping[str, object]) -> None:
        """Write the model like `save`, but in float16 and without its embeddings, as a pretrained model.

        Raises:
            OptionError: If the embeddings are not those that nutgraf's table gives an English vocabulary.
            OSError: If `directory` cannot be written.
        """
        tensors = self.network.state_dict()
        embeddings = tensors.pop(_EMBEDDING_TENSOR_NAME)
        expected = _rebuild_embeddings(self.vocabulary, type(self.network), "en")
        if embeddings.shape != expected.shape or not embeddings.allclose(expected, atol=1e-5):
            raise OptionError("a compact model needs English data, no --embeddings and no tune_embeddings")
        half_tensors = {name: tensor.half() for name, tensor in tensors.items()}
        metadata = {_SHARED_EMBEDDINGS_KEY: "en", "training": training_metadata}
        _write_tensors(directory, self.method, self.network.config, half_tensors, self.vocabulary, metadata)


class BrnnEntities:
    """Personalized BRNN (Bulusu 2018, chapter 4): the best four summary-class sentences that name an entity.

    The entities are the user's interests, from `entities.named_entities` or `Profile.from_bio`.

    Differences from Bulusu: the oracle labels far fewer sentences as positive than Bulusu's corpus, so the
    summary class is every sentence that is more probable than the average training sentence. Other sentences
    fill any remaining budget. If no sentence qualifies, the result is the general summary.

    Args:
        method: The method that the model was trained as: "brnn".
        directory: The model directory, or None for the pretrained model.

    Raises:
        ModelError: If `directory` has no valid model for `method`.
    """

    def __init__(self, method: str, directory: Path | None) -> None:
        self._model = load_model(method, directory)

    def score(self, text: TokenizedDocument, match: MatchResult | None = None) -> Scores:
        """Return BRNN's scores for `text`, with the summary-class sentences that are in `match` first."""
        scores = self._model.score(text)
        if match is None:
            return scores
        is_summary_class = scores.salience >= min(self._model.network.label_share.item(), 0.5)
        is_qualified = is_summary_class & match.find_lexical_matches()
        sentence_count = min(int(is_qualified.sum()), scores.default_count) or scores.default_count
        salience = (scores.salience + is_qualified) / 2
        return replace(scores, salience=salience, default_count=sentence_count, is_final=True)


def get_network_class(method: str) -> type[Extractor[Any]]:
    """Import the module of `method`, such as "nn-se", and return its `Network` class."""
    return importlib.import_module(f"{__package__}.{method.replace('-', '_')}").Network


def load_model(method: str, directory: Path | None) -> NeuralModel:
    """Return the model of `method` from `directory`, or the pretrained one if `directory` is None.

    Raises:
        ModelError: If `directory` has no valid model for `method`.
    """
    network, vocabulary, _ = load_network(
        directory or PRETRAINED_ROOT / method, method, get_network_class(method)
    )
    return NeuralModel(method, network, vocabulary)


def save_network(
    directory: Path, method: str, network: Any, vocabulary: NeuralVocabulary, metadata: Mapping[str, object]
) -> None:
    """Write a PyTorch network and its vocabulary to a model directory.

    Args:
        directory: The model directory.
        method: The method's name.
        network: An extractor or a headline generator, with a dataclass of hyperparameters as its `config`.
        vocabulary: The words of its embedding matrix.
        metadata: Further entries for the config file.

    Raises:
        OSError: If `directory` cannot be written.
    """
    _write_tensors(directory, method, network.config, network.state_dict(), vocabulary, metadata)


def load_network(
    directory: Path, method: str, network_class: Any
) -> tuple[Any, NeuralVocabulary, dict[str, Any]]:
    """Read a model directory that `save_network` wrote.

    Args:
        directory: The model directory.
        method: The expected method name.
        network_class: Has a `config_class` attribute, and is called with a config and the embeddings.

    Returns:
        The network in evaluation mode, its vocabulary, and the contents of the config file.

    Raises:
        ModelError: If `directory` has no valid model for `method`.
    """
    stored_config, arrays = read_model(directory, method)
    try:
        vocabulary = NeuralVocabulary(unpack_strings(arrays["vocabulary"]))
        tensors = {name: torch.tensor(array) for name, array in arrays.items() if name != "vocabulary"}
        if language := stored_config.get(_SHARED_EMBEDDINGS_KEY):
            tensors = {name: tensor.float() for name, tensor in tensors.items()}
            tensors[_EMBEDDING_TENSOR_NAME] = _rebuild_embeddings(vocabulary, network_class, language)
        network_config = network_class.config_class(**stored_config[_NETWORK_CONFIG_KEY])
        with torch.device("meta"):  # Skips allocating and initializing weights that are about to be replaced.
            network = network_class(network_config, tensors[_EMBEDDING_TENSOR_NAME])
        network.load_state_dict(tensors, assign=True)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise build_corrupt_model_error(directory) from error
    return network.eval(), vocabulary, stored_config


def _write_tensors(
    directory: Path,
    method: str,
    network_config: Any,
    tensors: Mapping[str, torch.Tensor],
    vocabulary: NeuralVocabulary,
    metadata: Mapping[str, object],
) -> None:
    """Write `tensors` and `vocabulary` to `directory`, with `network_config` and `metadata` as its config."""
    arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    arrays["vocabulary"] = pack_strings(vocabulary.words)
    write_model(directory, method, {_NETWORK_CONFIG_KEY: asdict(network_config), **metadata}, arrays)


def _rebuild_embeddings(
    vocabulary: NeuralVocabulary, network_class: type[Extractor[Any]], language: str
) -> torch.Tensor:
    """Return the embeddings that training gives `vocabulary` from nutgraf's table."""
    stemmed = network_class.uses_stems
    return torch.from_numpy(
        build_embedding_matrix(vocabulary, load_table_vectors, language, stemmed=stemmed)[0]
    )
