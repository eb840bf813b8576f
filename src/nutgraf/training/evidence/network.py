"""The evidence network in PyTorch, its loss, and the recipe that trains and calibrates it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nutgraf.datasets import Question, Row
from nutgraf.errors import InputError
from nutgraf.methods.evidence.features import Features
from nutgraf.methods.evidence.index import EvidenceIndex
from nutgraf.methods.evidence.model import (
    LAYER_SIZES,
    PRETRAINED_DIRECTORY,
    TERM_SUM_WEIGHT,
    UNBIASED_LAYERS,
    EvidenceModel,
    compute_share_logits,
)
from nutgraf.text.analysis import analyze_text
from nutgraf.training.evidence.examples import Example, build_example
from nutgraf.training.loop import TrainingTask
from nutgraf.training.run import Recipe, Run, SaveFunction
from nutgraf.training.settings import PRETRAINED_INIT_VALUE

_PREPARATION_TIME_FRACTION = 0.4
_VALIDATION_BATCH_SIZE = 256
_MAX_CALIBRATION_EXAMPLES = 4000
_CALIBRATION_PRIOR_WEIGHT = 3  # With few questions, the calibration stays near the softmax.
_MIN_LOGIT_WEIGHT = 0  # A negative weight could reverse the order of two sentences.


@dataclass(frozen=True)
class EvidenceConfig:
    """The settings that `nutgraf train evidence --set` can change.

    Attributes:
        embedding_dropout: The dropout rate of the embeddings, which can memorize topics.
        neutral_fraction: The fraction of the documents that are featurized as if they were not English.
        unanswerable_fraction: The probability of adding a question about another document, for each question.
    """

    embedding_dropout: float = 0.3
    neutral_fraction: float = 0.12
    unanswerable_fraction: float = 0.04


class EvidenceNetwork(nn.ModuleDict):
    """The network of `EvidenceModel`, with a dropout rate of `embedding_dropout` on the embeddings."""

    def __init__(self, embedding_dropout: float = 0) -> None:
        super().__init__(
            {name: nn.Linear(*sizes, bias=name not in UNBIASED_LAYERS) for name, sizes in LAYER_SIZES.items()}
        )
        self._embedding_dropout = embedding_dropout
        self["calibration"].requires_grad_(False)

    def forward(self, batch: Sequence[Features]) -> Tensor:
        """Return the logits, shape (batch_size, n_sentences). All of `batch` have equally many sentences."""
        device = next(self.parameters()).device
        pairs, terms, sentences, context, term_vectors, sentence_vectors, query_vectors = (
            torch.from_numpy(np.concatenate(arrays)).to(device).float() for arrays in zip(*batch, strict=True)
        )
        batch_size, sentence_count = len(batch), pairs.shape[1]
        term_counts = torch.tensor([len(features.terms) for features in batch], device=device)
        membership = functional.one_hot(torch.repeat_interleave(term_counts), batch_size).T.float()

        def apply_dropout(vectors: Tensor) -> Tensor:
            return functional.dropout(vectors, self._embedding_dropout, self.training)

        term_biases = self["term"](torch.cat([terms, apply_dropout(term_vectors)], 1))
        states = self["match"]((self["pair"](pairs) + term_biases[:, None]).relu()).relu().flatten(1)
        pooled = torch.cat([membership * terms[:, 0], membership * TERM_SUM_WEIGHT]) @ states
        means, sums = pooled.view(2, batch_size, sentence_count, -1)
        context = torch.cat(
            [context.view(batch_size, -1), apply_dropout(query_vectors).view(batch_size, -1)], 1
        )
        condition = self["condition"](self["context"](context).relu())[:, None]
        topics = apply_dropout(self["topic"](sentence_vectors)).view(batch_size, sentence_count, -1)
        topic_count = topics.shape[2]
        inputs = [sentences.view(batch_size, sentence_count, -1), means, sums]
        states = self["sentence"](torch.cat([*inputs, topics * condition[..., :topic_count]], 2))
        states = self["hidden"]((states + condition[..., topic_count:]).relu()).relu()
        logits: Tensor = self["output"](states)[..., 0].float()
        return logits

    def compute_loss(self, examples: Sequence[Example]) -> Tensor:
        """Return the mean cross entropy of a softmax over the sentences and one class for "no evidence"."""
        features, fractions, log_weights = zip(*examples, strict=True)
        logits = self(features)
        targets = torch.from_numpy(np.stack(fractions)).to(logits.device)
        logits = logits + torch.from_numpy(np.stack(log_weights)).to(logits.device)
        return (functional.pad(logits, (0, 1)).logsumexp(1) - (targets * logits).sum(1)).mean()

    def export_model(self) -> EvidenceModel:
        """Return the model with the current weights."""
        return EvidenceModel(
            {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}
        )


def build_recipe(method: str) -> Recipe:
    """Return the recipe of the evidence model, whose name is `method`."""
    settings = {
        "epochs": 2,
        "learning_rate": 0.008,
        "batch_size": 64,
        "weight_decay": 0.05,
        "precision": "fp32",
    }
    return Recipe(method, train_model, EvidenceConfig(), settings, ("init",))


def train_model(run: Run, config: EvidenceConfig) -> SaveFunction:
    """Train and calibrate an evidence model on the questions of `run`.

    Raises:
        InputError: If no training row has a question with evidence.
        ModelError: If the model of `--init` cannot be loaded.
    """
    network = EvidenceNetwork(config.embedding_dropout)
    if init := run.settings.init:
        model_directory = PRETRAINED_DIRECTORY if init == PRETRAINED_INIT_VALUE else Path(init)
        weights = EvidenceModel.load(model_directory).weights
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    generator = np.random.default_rng(run.settings.seed)
    validation_examples = build_examples(run.validation_rows, config, generator, run.settings.language)
    rows = run.iterate_training_rows(_PREPARATION_TIME_FRACTION)
    examples = build_examples(rows, config, generator, run.settings.language)
    if not any(example.fractions.any() for example in examples):
        raise InputError(
            "the data has no question with evidence: add a questions column, or query and evidence columns"
        )

    def run_validation() -> tuple[float, str]:
        batches = list(batched(validation_examples, _VALIDATION_BATCH_SIZE, strict=False))
        total_loss = sum(network.compute_loss(batch).item() * len(batch) for batch in batches)
        return total_loss / len(validation_examples), ""

    def compute_loss(indices: list[int], _completed_fraction: float) -> Tensor:
        return network.compute_loss([examples[index] for index in indices])

    run.fit_network(
        TrainingTask(network, len(examples), compute_loss, run_validation if validation_examples else None)
    )
    fit_calibration(network, (validation_examples + examples)[:_MAX_CALIBRATION_EXAMPLES])
    return network.export_model().save


def build_examples(
    rows: Iterable[Row], config: EvidenceConfig, generator: np.random.Generator, language: str | None
) -> list[Example]:
    """Return an example for each question of `rows`, and some for questions about the previous row."""
    examples: list[Example | None] = []
    previous_row = None
    for row in rows:
        if not row.questions or not len(text := analyze_text(row.source, language, all_blocks=True)):
            continue
        index = EvidenceIndex(text, neutral=generator.random() < config.neutral_fraction)
        questions = list(row.questions)
        if previous_row and previous_row.source != row.source:
            count = generator.binomial(len(previous_row.questions), config.unanswerable_fraction)
            questions += [Question(question.query, ()) for question in previous_row.questions[:count]]
        examples += [build_example(text, index, question, generator) for question in questions]
        previous_row = row
    return [example for example in examples if example]


def fit_calibration(network: EvidenceNetwork, examples: Sequence[Example]) -> None:
    """Fit the calibration layer by logistic regression on whether each sentence of `examples` is evidence."""
    with torch.no_grad():
        batches = batched(examples, _VALIDATION_BATCH_SIZE, strict=False)
        all_logits = torch.cat([network([example.features for example in batch]) for batch in batches])
    rows = [
        [compute_share_logits(logits + example.log_weights) - example.log_weights, logits]
        for logits, example in zip(all_logits.double().cpu().numpy(), examples, strict=True)
    ]
    inputs = torch.tensor(np.concatenate(rows, 1).T)
    labels = torch.tensor(np.concatenate([example.fractions > 0 for example in examples])).double()
    weights = torch.tensor(np.concatenate([example.log_weights for example in examples])).double().exp()
    prior = torch.tensor([1.0, 0.01, 0.0], dtype=torch.double)
    parameters = prior.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([parameters], max_iter=50, line_search_fn="strong_wolfe")

    def compute_loss() -> Tensor:
        optimizer.zero_grad()
        logits = inputs @ parameters[:2].clamp(min=_MIN_LOGIT_WEIGHT) + parameters[2]
        loss = functional.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum")
        loss = (loss + _CALIBRATION_PRIOR_WEIGHT * (parameters - prior).square().sum()) / len(examples)
        torch.autograd.backward(loss)
        return loss

    optimizer.step(compute_loss)
    network["calibration"].load_state_dict(
        {"weight": parameters[None, :2].clamp(min=_MIN_LOGIT_WEIGHT), "bias": parameters[2:]}
    )
