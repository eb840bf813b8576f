"""The training recipe of the neural headline generators, including the tuning of the ABS+ features."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from nutgraf.datasets import Row
from nutgraf.errors import InputError
from nutgraf.evaluation.rouge import rouge
from nutgraf.headlines.article import join_tokens
from nutgraf.headlines.generators.model import GeneratorModel, get_network_class, load_model
from nutgraf.headlines.generators.network import (
    EncodedSource,
    GeneratorConfig,
    GeneratorNetwork,
    SourceBatch,
    encode_source,
    encode_words,
    pad_arrays,
)
from nutgraf.headlines.pipeline import DEFAULT_HEADLINE_CHARS
from nutgraf.methods.neural.inputs import SPECIAL_TOKENS, NeuralVocabulary
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.language import stem_words
from nutgraf.training.headlines.pairs import TokenPair, build_headline_pairs, build_highlight_pairs
from nutgraf.training.loop import TrainingTask
from nutgraf.training.neural import initialize_network
from nutgraf.training.run import Recipe, Run, SaveFunction
from nutgraf.training.settings import PRETRAINED_INIT_VALUE
from nutgraf.utils.arrays import Ints

_DEFAULT_SETTINGS = {"epochs": 30, "early_stopping_patience": 5, "learning_rate": 0.003, "batch_size": 64}
# The deadline of each phase, as a fraction of --minutes.
_VOCABULARY_DEADLINE_FRACTION = 0.04
_PREPARATION_DEADLINE_FRACTION = 0.35
_TUNING_DEADLINE_FRACTION = 1.3
_VALIDATION_BATCH_SIZE = 64
_MAX_ROUGE_VALIDATION_PAIRS = 40
_MAX_TUNING_PAIRS = 200
_TUNING_STEP_SIZES = (2, 1, 0.5)
_MIN_REPLACEMENT_COSINE = 0.5


class GeneratorExample(NamedTuple):
    """An encoded training pair.

    Attributes:
        source: The generator's input.
        target_ids: The token IDs to generate, ending in EOS.
    """

    source: EncodedSource
    target_ids: Ints


def build_recipe(method: str) -> Recipe:
    """Return the training recipe of `method`, which is "abs", "nn-we" or "seq2seq"."""
    default_config = get_network_class(method).config_class()
    return Recipe(method, _train_generator, default_config, _DEFAULT_SETTINGS, ("init", "embeddings"))


def restrict_to_source_words(target_words: list[str], source_words: list[str]) -> list[str]:
    """Return `target_words` restricted to `source_words`, for a model that can only copy.

    A missing word is replaced by a source word with the same stem, or else by its nearest neighbor by
    embedding. It is dropped if no source word is similar.
    """
    candidates = list(dict.fromkeys(source_words))
    missing_words = list(set(target_words).difference(candidates))
    if not missing_words:
        return target_words
    table = load_embedding_table()
    candidate_vectors, missing_vectors = (
        table.get_vectors(np.array([_get_embedding_id(word) for word in words], np.intp))
        for words in (candidates, missing_words)
    )
    candidates_by_stem = dict(zip(stem_words(candidates, "en"), candidates, strict=True))
    missing_stems = stem_words(missing_words, "en")
    replacements = {}
    for word, stem, cosines in zip(
        missing_words, missing_stems, missing_vectors @ candidate_vectors.T, strict=True
    ):
        nearest_word = candidates[cosines.argmax()] if cosines.max() >= _MIN_REPLACEMENT_COSINE else ""
        replacements[word] = candidates_by_stem.get(stem) or nearest_word
    return list(filter(None, [replacements.get(word, word) for word in target_words]))


@functools.cache
def _get_embedding_id(word: str) -> int:
    """Return the ID of `word` in the pretrained embedding table."""
    return load_embedding_table().get_token_id(word)


def _train_generator(run: Run, config: GeneratorConfig) -> SaveFunction:
    """Train a new model with `config`, or the --init model, and return the function that saves it."""
    if init := run.settings.init:
        model = load_model(
            run.method, None if (init, run.method) == (PRETRAINED_INIT_VALUE, "abs") else Path(init)
        )
    else:
        model = _build_model(run, config)
    network, config = model.network, model.network.config
    training_pairs = _build_pairs(run, run.iterate_training_rows(_PREPARATION_DEADLINE_FRACTION), config)
    examples = [_encode_pair(model, pair) for pair in training_pairs]
    if not examples:
        raise InputError(
            "no reference line in --data is similar to a sentence: train with --set task=highlights"
        )
    validation_pairs = list(_build_pairs(run, run.validation_rows, config))
    validation_examples = [_encode_pair(model, pair) for pair in validation_pairs]
    run.log_message(f"{len(examples):,} pairs")

    def compute_batch_loss(example_indices: list[int], completed_fraction: float) -> torch.Tensor:
        """Return the loss on the training examples at `example_indices`."""
        return _compute_loss(network, [examples[index] for index in example_indices], run.device)

    def run_validation() -> tuple[float, str]:
        """Return the validation loss, and ROUGE-1 as text for the log."""
        total_loss = sum(
            _compute_loss(network, batch, run.device).item() * len(batch)
            for batch in batched(validation_examples, _VALIDATION_BATCH_SIZE, strict=False)
        )
        with torch.autocast(run.device.type, enabled=False):
            rouge1 = _compute_rouge1(model, validation_pairs[:_MAX_ROUGE_VALIDATION_PAIRS])
        return total_loss / len(validation_examples), f"ROUGE-1 recall {100 * rouge1:.1f}"

    run.fit_network(
        TrainingTask(
            network, len(examples), compute_batch_loss, run_validation if validation_examples else None
        )
    )
    if run.method == "abs" and validation_pairs and network.config.encoder == "attention":
        return _tune_feature_weights(run, model, validation_pairs[:_MAX_TUNING_PAIRS]).save
    return model.save


def _build_pairs(run: Run, rows: Iterable[Row], config: GeneratorConfig) -> Iterator[TokenPair]:
    """Yield the pairs of `rows` for `config.task`, except those with an empty source."""
    build_row_pairs = build_highlight_pairs if config.task == "highlights" else build_headline_pairs
    for row in rows:
        yield from (
            pair for pair in build_row_pairs(row, run.analyze_row(row), config.longest_source) if pair.source
        )


def _build_model(run: Run, config: GeneratorConfig) -> GeneratorModel:
    """Return an untrained model whose vocabulary comes from the training rows of `run`."""
    counts: Counter[str] = Counter()
    for source, target in _build_pairs(
        run, run.iterate_vocabulary_rows(_VOCABULARY_DEADLINE_FRACTION), config
    ):
        # Sorted, because a set's order differs between processes, and a resumed run needs the same token IDs.
        counts.update(sorted({token.lower() for tokens in (*source, target) for token in tokens}))
    words = NeuralVocabulary.build(counts, config.count_threshold).words
    vocabulary = NeuralVocabulary(words[: len(SPECIAL_TOKENS) + config.most_words])
    network = initialize_network(run, get_network_class(run.method), config, vocabulary, stemmed=False)
    return GeneratorModel(run.method, network, vocabulary)


def _encode_pair(model: GeneratorModel, pair: TokenPair) -> GeneratorExample:
    """Return `pair` as token IDs of `model`."""
    source = encode_source(pair.source, model.vocabulary)
    target_words = [token.lower() for token in pair.target]
    if model.method == "nn-we":
        source_words = [token.lower() for sentence in pair.source for token in sentence]
        target_words = restrict_to_source_words(target_words, source_words)
    return GeneratorExample(source, encode_words(target_words, model.vocabulary, source.oov_words))


def _compute_loss(
    network: GeneratorNetwork[Any], examples: Sequence[GeneratorExample], device: torch.device
) -> torch.Tensor:
    """Return the negative log-likelihood of `examples` per target token."""
    sorted_examples = sorted(examples, key=lambda example: len(example.source.token_ids))
    groups = [sorted_examples]
    if (
        network.config.task == "highlights"
    ):  # Short and long sources are batched separately, to reduce padding.
        max_length = len(sorted_examples[-1].source.token_ids)
        short_count = sum(2 * len(example.source.token_ids) < max_length for example in sorted_examples)
        groups = [sorted_examples[:short_count], sorted_examples[short_count:]]
    loss = torch.zeros((), device=device)
    for group in filter(None, groups):
        sources, targets = zip(*group, strict=True)
        log_likelihoods = network.compute_log_likelihoods(
            SourceBatch(sources, device), pad_arrays(targets, device)
        )
        loss = loss - log_likelihoods.sum()
    return loss / sum(len(example.target_ids) for example in examples)


def _compute_rouge1(model: GeneratorModel, pairs: Sequence[TokenPair]) -> float:
    """Return the mean ROUGE-1 recall, from 0 to 1, of the headlines that `model` generates for `pairs`."""
    scores = [
        rouge(model.decode_headline(source, DEFAULT_HEADLINE_CHARS), join_tokens(target))["rouge1"].recall
        for source, target in pairs
    ]
    return float(np.mean(scores))


def _tune_feature_weights(run: Run, model: GeneratorModel, pairs: Sequence[TokenPair]) -> GeneratorModel:
    """Return `model` with ABS+ weights tuned on `pairs` by coordinate ascent, not MERT.

    As in the paper, the objective is ROUGE-1 recall under a length limit.
    """
    model.network.cpu()  # Beam search for one sentence is faster there.
    best_model = model
    best_score = initial_score = _compute_rouge1(model, pairs)
    unit_vectors = np.eye(len(model.feature_weights))
    for step_size in _TUNING_STEP_SIZES:
        for step in (step_size * sign * unit_vector for unit_vector in unit_vectors for sign in (1, -1)):
            while not run.is_time_exceeded(_TUNING_DEADLINE_FRACTION):
                candidate = replace(
                    best_model, feature_weights=tuple((best_model.feature_weights + step).tolist())
                )
                score = _compute_rouge1(candidate, pairs)
                if score <= best_score:
                    break
                best_model, best_score = candidate, score
    run.log_message(
        "the extractive features raise validation ROUGE-1 recall "
        f"from {100 * initial_score:.1f} to {100 * best_score:.1f}"
    )
    return best_model
