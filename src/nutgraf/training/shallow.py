"""The training recipe of the `features` and `lreg` methods."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from nutgraf.datasets import Row
from nutgraf.evaluation.oracle import compute_labels
from nutgraf.methods.shallow import KeywordTable, Layer, ShallowModel, extract_features
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.training.labels import LabelMetrics
from nutgraf.training.loop import RougeValidator, TrainingTask
from nutgraf.training.run import EmptyConfig, Recipe, Run, SaveFunction
from nutgraf.utils.arrays import Bools, Floats, normalize_l2

_DEFAULT_SETTINGS = {"epochs": 30, "early_stopping_patience": 3, "learning_rate": 0.02, "precision": "fp32"}
# The fractions of --minutes at which the preprocessing phases end.
_KEYWORD_TIME_FRACTION = 0.3
_PREPARATION_TIME_FRACTION = 0.7
# Converts a linear score to a logit: sigmoid(4x) has slope 1 at x = 0.
_LOGIT_SCALE = 4

# Fattah and Ren's genetic algorithm.
_POPULATION_SIZE = 200
_SURVIVOR_COUNT = 10
_GENERATION_COUNT = 100
_MUTATION_RATE = 0.2
_MUTATION_STD = 0.1
_MAX_FITNESS_DOCUMENTS = 2000
_MAX_FITNESS_SENTENCES = 60  # The sentence count at which a document is truncated.


@dataclass(frozen=True)
class FeaturesConfig:
    """The hyperparameters of the `features` method, as named in `--set`.

    Attributes:
        fit: The estimator: least squares, a genetic algorithm, or a feed-forward network.
        hidden_width: The hidden size of the feed-forward network.
    """

    fit: Literal["regression", "genetic", "network"] = "network"
    hidden_width: int = 20


class Example(NamedTuple):
    """One training document.

    Attributes:
        features: The features of its sentences, shape (n_sentences, n_features).
        labels: Whether each sentence is in the extract, shape (n_sentences,).
    """

    features: Floats
    labels: Bools


def build_recipe(method: str) -> Recipe:
    """Return the recipe of `method`, which is "features" or "lreg"."""
    config = FeaturesConfig() if method == "features" else EmptyConfig()
    return Recipe(method, _train_model, config, _DEFAULT_SETTINGS)


def _train_model(run: Run, config: FeaturesConfig | EmptyConfig) -> SaveFunction:
    """Fit the estimator that `config` selects, or LREG's logistic regression, and return a save function."""

    def label_row(row: Row) -> tuple[TokenizedDocument, Bools]:
        text = run.analyze_row(row)
        return text, compute_labels(row, text)

    keywords = None
    if isinstance(config, FeaturesConfig):
        keywords = KeywordTable.from_documents(
            map(label_row, run.iterate_vocabulary_rows(_KEYWORD_TIME_FRACTION))
        )
    validation_documents = [label_row(row) for row in run.validation_rows]
    validation_examples = _build_examples(validation_documents, keywords)
    examples = _build_examples(
        map(label_row, run.iterate_training_rows(_PREPARATION_TIME_FRACTION)), keywords
    )

    if isinstance(config, EmptyConfig):
        layers = _fit_network(run, examples, validation_examples, hidden_dims=[])
    elif config.fit == "network":
        layers = _fit_network(run, examples, validation_examples, hidden_dims=[config.hidden_width])
    elif config.fit == "genetic":
        layers = [_fit_genetic(run, examples)]
    else:
        layers = [_fit_least_squares(examples)]

    model = ShallowModel(run.method, layers, keywords)
    if validation_examples:
        validator = RougeValidator(run.validation_rows, [text for text, _ in validation_documents])
        sentence_scores = [model.compute_logits(example.features) for example in validation_examples]
        uses_cross_entropy = isinstance(config, EmptyConfig) or config.fit == "network"
        labels = [example.labels for example in validation_examples]
        metrics = LabelMetrics.compute(sentence_scores, labels, 1 if uses_cross_entropy else None)
        run.record_validation(metrics, validator.evaluate_scores(sentence_scores))
    return model.save


def _build_examples(
    documents: Iterable[tuple[TokenizedDocument, Bools]], keywords: KeywordTable | None
) -> list[Example]:
    """Return an example for each pair of a text and its labels in `documents`."""
    return [
        Example(extract_features(text, keywords).astype(np.float32), labels) for text, labels in documents
    ]


def _concatenate_examples(examples: Sequence[Example]) -> Example:
    """Return the sentences of all `examples` as one example."""
    features, labels = zip(*examples, strict=True)
    return Example(np.concatenate(features), np.concatenate(labels))


def _fit_least_squares(examples: Sequence[Example]) -> Layer:
    """Return the linear regression of the labels on the features, scaled to produce logits."""
    features, labels = _concatenate_examples(examples)
    design_matrix = np.pad(features.astype(float), ((0, 0), (0, 1)), constant_values=1)
    coefficients = _LOGIT_SCALE * np.linalg.lstsq(design_matrix, labels - 0.5)[0]
    return coefficients[:-1, None], coefficients[-1:]


def _fit_network(
    run: Run, examples: Sequence[Example], validation_examples: Sequence[Example], hidden_dims: list[int]
) -> list[Layer]:
    """Train a tanh network with `hidden_dims` by gradient descent, and return its layers."""
    all_features = _concatenate_examples(examples).features
    mean, std = all_features.mean(0, np.float64), all_features.std(0, np.float64) + 1e-3
    linear_layers = [nn.Linear(*dims) for dims in pairwise([len(mean), *hidden_dims, 1])]
    network = nn.Sequential(linear_layers[0])
    for layer in linear_layers[1:]:
        network.extend([nn.Tanh(), layer])

    def compute_loss(batch_examples: Sequence[Example]) -> torch.Tensor:
        features, labels = _concatenate_examples(batch_examples)
        inputs = torch.from_numpy((features - mean) / std).to(run.device, torch.float)
        targets = torch.from_numpy(labels).to(run.device, torch.float)
        return binary_cross_entropy_with_logits(network(inputs)[:, 0], targets)

    def compute_training_loss(example_indices: list[int], completed_fraction: float) -> torch.Tensor:
        return compute_loss([examples[index] for index in example_indices])

    def run_validation() -> tuple[float, str]:
        return compute_loss(validation_examples).item(), ""

    run.fit_network(
        TrainingTask(
            network, len(examples), compute_training_loss, run_validation if validation_examples else None
        )
    )
    (weights, bias), *later_layers = [
        (layer.weight.numpy(force=True).T, layer.bias.numpy(force=True)) for layer in linear_layers
    ]
    # The standardization is folded into the first layer, so that inference takes unscaled features.
    return [(weights / std[:, None], bias - mean / std @ weights), *later_layers]


def _fit_genetic(run: Run, examples: Sequence[Example]) -> Layer:
    """Return the linear layer with the highest R-precision that a genetic algorithm finds."""
    generator = np.random.default_rng(run.settings.seed)
    compute_fitness = _build_fitness_function(examples[:_MAX_FITNESS_DOCUMENTS])
    population = normalize_l2(generator.normal(size=(_POPULATION_SIZE, examples[0].features.shape[1])))
    for _ in range(_GENERATION_COUNT):
        ranked_indices = np.argsort([-compute_fitness(genome) for genome in population], kind="stable")
        survivors = population[ranked_indices[:_SURVIVOR_COUNT]]
        if run.is_time_exceeded():
            break
        parent_indices = generator.integers(_SURVIVOR_COUNT, size=(2, _POPULATION_SIZE - _SURVIVOR_COUNT))
        left_parents, right_parents = survivors[parent_indices]
        children = np.where(generator.random(left_parents.shape) < 0.5, left_parents, right_parents)
        is_mutated = generator.random(children.shape) < _MUTATION_RATE
        children += is_mutated * generator.normal(0, _MUTATION_STD, children.shape)
        population = np.concatenate([survivors, normalize_l2(children)])
    weights = _LOGIT_SCALE * survivors[0][:, None]
    return weights, -_concatenate_examples(examples).features.mean(0) @ weights  # The mean logit is 0.


def _build_fitness_function(examples: Sequence[Example]) -> Callable[[Floats], float]:
    """Return a function from feature weights to their mean R-precision on `examples`."""
    max_sentences = min(max(len(example.labels) for example in examples), _MAX_FITNESS_SENTENCES)
    shape = len(examples), max_sentences
    features = np.zeros((*shape, examples[0].features.shape[1]), np.float32)
    labels = np.zeros(shape, np.bool_)
    padding_mask = np.full(shape, -np.inf, np.float32)
    for index, example in enumerate(examples):
        sentence_count = min(len(example.labels), max_sentences)
        features[index, :sentence_count] = example.features[:sentence_count]
        labels[index, :sentence_count] = example.labels[:sentence_count]
        padding_mask[index, :sentence_count] = 0
    positive_counts, document_indices = np.maximum(labels.sum(1), 1), np.arange(len(examples))

    def compute_fitness(weights: Floats) -> float:
        scores = np.tensordot(features, weights.astype(np.float32), 1) + padding_mask
        # R-precision selects as many sentences as the document has positive labels.
        is_selected = scores >= np.sort(scores)[document_indices, -positive_counts][:, None]
        return float(((is_selected & labels).sum(1) / is_selected.sum(1)).mean())

    return compute_fitness
