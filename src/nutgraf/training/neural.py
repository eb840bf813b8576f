"""The training recipe of the neural extractors. The headline generators share its network initialization."""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nutgraf.datasets import Row
from nutgraf.datasets.corpora import read_vectors
from nutgraf.errors import OptionError
from nutgraf.methods import METHODS
from nutgraf.methods.neural.embeddings import VectorLoader, build_embedding_matrix, load_table_vectors
from nutgraf.methods.neural.extractor import Extractor, ExtractorConfig, Targets
from nutgraf.methods.neural.inputs import Batch, EncodedDocument, NeuralVocabulary
from nutgraf.methods.neural.model import NeuralModel, get_network_class, load_model
from nutgraf.methods.neural.tokens import Tokenizer
from nutgraf.training.labels import LabelMetrics
from nutgraf.training.loop import RougeValidator, TrainingTask
from nutgraf.training.preparation import ROWS_PER_CHUNK, PreparedChunk, prepare_chunk, prepare_chunks
from nutgraf.training.run import Recipe, Run, SaveFunction
from nutgraf.training.settings import PRETRAINED_INIT_VALUE
from nutgraf.utils.arrays import Bools, Ints, concatenate_ranges

_PREPARATION_TIME_FRACTION = 0.2  # The fraction of --minutes after which no more rows are prepared.
_MAX_REFERENCE_TOKENS = 100
_VALIDATION_BATCH_SIZE = 64  # In documents.
_DEFAULT_SETTINGS = {"epochs": 20, "early_stopping_patience": 3, "learning_rate": 0.001}


class Examples:
    """Prepared rows as flat arrays of token ids, truncated to a model's limits.

    Args:
        chunks: The prepared rows. They are numbered consecutively.
        model: Provides the vocabulary and the limits.

    Attributes:
        labels: Whether each sentence is in the extract, shape (n_sentences,).
    """

    def __init__(self, chunks: Sequence[PreparedChunk], model: NeuralModel) -> None:
        config = model.network.config
        documents, references = [], []
        for chunk in chunks:
            token_ids = model.vocabulary.get_token_ids(chunk.words)
            documents.append(
                EncodedDocument.from_token_ids(
                    token_ids[chunk.word_indices], chunk.sentence_lengths, config.longest_sentence
                )
            )
            references.append(
                EncodedDocument.from_token_ids(
                    token_ids[chunk.reference_word_indices], chunk.reference_lengths, _MAX_REFERENCE_TOKENS
                )
            )
        self._sentences, self._references = _SentenceStore(documents), _SentenceStore(references)
        self.labels: Bools = np.concatenate([chunk.labels for chunk in chunks])
        sentence_counts = np.concatenate([chunk.sentence_counts for chunk in chunks])
        self._first_sentence_indices = sentence_counts.cumsum() - sentence_counts
        self._sentence_counts = np.minimum(sentence_counts, config.longest_document)

    def get_sentence_indices(self, row_indices: Ints) -> Ints:
        """Return the indices of the sentences of the rows at `row_indices`."""
        return concatenate_ranges(
            self._first_sentence_indices[row_indices], self._sentence_counts[row_indices]
        )

    def collate_sentences(self, sentence_indices: Ints, device: torch.device) -> tuple[Batch, Targets]:
        """Return the sentences at `sentence_indices` as a single document, as tensors on `device`."""
        batch = Batch([self._sentences.gather_sentences(sentence_indices)], device)
        return batch, Targets(self._load_labels(sentence_indices, device))

    def collate_rows(
        self, row_indices: Ints, device: torch.device, completed_fraction: float = 1
    ) -> tuple[Batch, Targets]:
        """Return the documents and references of the rows at `row_indices`, as tensors on `device`."""
        sentence_indices = [self.get_sentence_indices(index) for index in row_indices[:, None]]
        documents = [self._sentences.gather_sentences(indices) for indices in sentence_indices]
        references = Batch([self._references.gather_sentences(row_indices)], device)
        labels = self._load_labels(np.concatenate(sentence_indices), device)
        return Batch(documents, device), Targets(labels, references, completed_fraction)

    def _load_labels(self, sentence_indices: Ints, device: torch.device) -> torch.Tensor:
        """Return the labels of the sentences at `sentence_indices`, as floats on `device`."""
        return torch.from_numpy(self.labels[sentence_indices]).float().to(device, non_blocking=True)


class _SentenceStore:
    """The concatenated sentences of `documents`, with access by index."""

    def __init__(self, documents: Sequence[EncodedDocument]) -> None:
        self._token_ids, self._lengths = map(np.concatenate, zip(*documents, strict=True))
        self._starts = self._lengths.cumsum() - self._lengths

    def gather_sentences(self, indices: Ints) -> EncodedDocument:
        """Return the sentences at `indices`."""
        lengths = self._lengths[indices]
        return EncodedDocument(self._token_ids[concatenate_ranges(self._starts[indices], lengths)], lengths)


class _Validator:
    """Evaluates `model` on the validation rows of `run`, in float32 as inference does."""

    def __init__(self, run: Run, model: NeuralModel) -> None:
        rows, network = run.validation_rows, model.network
        self._network, self._device, self._row_count = network, run.device, len(rows)
        self._examples = Examples([prepare_chunk(rows, network.get_tokenizer(), run.language)], model)
        texts = [run.analyze_row(row) for row in rows]
        self._rouge_validator = RougeValidator(rows, texts, network.default_sentence_count)

    @torch.no_grad()
    def evaluate_network(self) -> tuple[float, LabelMetrics, str]:
        """Return the loss, the metrics against the labels, and the log text of ROUGE."""
        network, examples = self._network, self._examples
        total_loss, sentence_logits, labels = 0.0, [], []
        with torch.autocast(self._device.type, enabled=False):
            for row_indices in batched(range(self._row_count), _VALIDATION_BATCH_SIZE, strict=False):
                batch, targets = examples.collate_rows(np.array(row_indices), self._device)
                logits = network(batch)
                total_loss += network.compute_loss(batch, targets, logits).item() * len(logits)
                sentence_counts = batch.documents.lengths.tolist()
                sentence_logits += [tensor.numpy() for tensor in logits.cpu().split(sentence_counts)]
                labels += [tensor.numpy() for tensor in targets.labels.bool().cpu().split(sentence_counts)]
        metrics = LabelMetrics.compute(sentence_logits, labels, network.get_positive_weight())
        return (
            total_loss / sum(map(len, labels)),
            metrics,
            self._rouge_validator.evaluate_scores(sentence_logits),
        )


def build_recipe(method: str) -> Recipe:
    """Return the recipe of the neural extractor named `method`."""
    network_class = get_network_class(method)
    settings = {**_DEFAULT_SETTINGS, **network_class.training_settings}
    return Recipe(method, _train_model, network_class.config_class(), settings, ("init", "embeddings"))


def initialize_network[ConfigT, NetworkT](
    run: Run,
    network_class: Callable[[ConfigT, torch.Tensor], NetworkT],
    config: ConfigT,
    vocabulary: NeuralVocabulary,
    *,
    stemmed: bool,
) -> NetworkT:
    """Return an untrained network with pretrained word embeddings, and log their coverage.

    Args:
        run: Provides the embeddings file and the language of the training rows.
        network_class: Is called with `config` and the embedding matrix.
        config: The network's hyperparameters.
        vocabulary: The words to embed.
        stemmed: Whether `vocabulary` consists of stems instead of lower-case words.

    Raises:
        DataFileError: If the embeddings file cannot be read.
        OptionError: If the network does not fit in memory.
    """
    language = run.analyze_row(run.training_rows[0]).language
    load_vectors: VectorLoader = load_table_vectors
    if run.settings.embeddings:
        load_vectors = functools.partial(read_vectors, Path(run.settings.embeddings), language)
    embeddings, pretrained_count = build_embedding_matrix(vocabulary, load_vectors, language, stemmed=stemmed)
    run.log_message(
        f"{len(vocabulary):,} words: {pretrained_count:,} with pretrained embeddings, the others random"
    )
    try:
        return network_class(config, torch.from_numpy(embeddings))
    except RuntimeError as error:  # PyTorch raises this for a failed allocation.
        raise OptionError(
            f"a network with {config} does not fit in memory: pass smaller sizes to --set"
        ) from error


def _train_model(run: Run, config: ExtractorConfig) -> SaveFunction:
    """Train the `--init` model, or a new one with `config`, and return its save function."""
    network_class = get_network_class(run.method)
    init_model = _load_init_model(run)
    chunks, row_indices, vocabulary_chunk_count = _prepare_rows(run, network_class.get_tokenizer())
    model = init_model or _initialize_model(run, network_class, config, chunks[:vocabulary_chunk_count])
    network, examples = model.network, Examples(chunks, model)
    del chunks
    sentence_indices = examples.get_sentence_indices(row_indices)
    labels = examples.labels[sentence_indices]
    network.label_share.fill_((labels.sum() + 1) / (len(labels) + 2))  # With Laplace smoothing.
    if not init_model:
        network.initialize_output_bias()

    def compute_loss(example_indices: list[int], completed_fraction: float) -> torch.Tensor:
        if network.is_sentence_level:
            batch, targets = examples.collate_sentences(sentence_indices[example_indices], run.device)
        else:
            batch, targets = examples.collate_rows(
                row_indices[example_indices], run.device, completed_fraction
            )
        return network.compute_loss(batch, targets)

    example_count = len(sentence_indices if network.is_sentence_level else row_indices)
    if not run.validation_rows:
        run.fit_network(TrainingTask(network, example_count, compute_loss, None))
        return model.save

    validator = _Validator(run, model)

    def run_validation() -> tuple[float, str]:
        loss, metrics, rouge_text = validator.evaluate_network()
        return loss, metrics.format_values() + rouge_text

    run.fit_network(TrainingTask(network, example_count, compute_loss, run_validation))
    _, metrics, rouge_text = validator.evaluate_network()
    run.record_validation(metrics, rouge_text)
    return model.save


def _load_init_model(run: Run) -> NeuralModel | None:
    """Return the model that `--init` names, or None without that option."""
    init = run.settings.init
    if init != PRETRAINED_INIT_VALUE:
        return load_model(run.method, Path(init)) if init else None
    if METHODS[run.method].requires_model:
        raise OptionError(f"the method {run.method} has no pretrained model: pass a directory to --init")
    return load_model(run.method, None)


def _prepare_rows(run: Run, tokenize_text: Tokenizer) -> tuple[list[PreparedChunk], Ints, int]:
    """Prepare chunks of the corpus in random order, for as long as the time limit allows.

    Returns:
        The chunks, the indices of their rows that are not held out, and the number of leading chunks that
        determine the vocabulary.
    """
    # The chunks include the held-out rows, so that their cache keys do not depend on the seed.
    row_chunks: list[Sequence[Row]] = list(batched(run.corpus_rows, ROWS_PER_CHUNK, strict=False))
    chunk_order = np.random.default_rng(run.settings.seed).permutation(len(row_chunks))
    row_chunks = [row_chunks[index] for index in chunk_order]
    held_out_ids = set(map(id, run.validation_rows))
    training_masks = [np.array([id(row) not in held_out_ids for row in rows]) for rows in row_chunks]
    row_counts = [int(mask.sum()) for mask in training_masks]
    with contextlib.closing(prepare_chunks(row_chunks, tokenize_text, run.language)) as prepared_chunks:
        chunks, vocabulary_chunk_count = run.collect_chunks(
            prepared_chunks, row_counts, _PREPARATION_TIME_FRACTION
        )
    return chunks, np.concatenate(training_masks[: len(chunks)]).nonzero()[0], vocabulary_chunk_count


def _initialize_model(
    run: Run, network_class: type[Extractor[Any]], config: ExtractorConfig, chunks: Sequence[PreparedChunk]
) -> NeuralModel:
    """Return an untrained model with `config` and a vocabulary from the documents in `chunks`."""
    token_counts: Counter[str] = Counter()
    for chunk in chunks:
        counts = np.bincount(chunk.word_indices, minlength=len(chunk.words))
        token_counts.update(dict(zip(chunk.words, counts.tolist(), strict=True)))
    vocabulary = NeuralVocabulary.build(token_counts, config.count_threshold)
    network = initialize_network(run, network_class, config, vocabulary, stemmed=network_class.uses_stems)
    return NeuralModel(run.method, network, vocabulary)
