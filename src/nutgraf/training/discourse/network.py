"""The discourse model in PyTorch, with its loss. `methods/default/discourse/model.py` runs the weights."""

import random
from collections.abc import Sequence
from itertools import batched

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout

from nutgraf.kernels.columns import (
    DEPENDENCE,
    IMPORTANCE,
    IMPORTANCE_GATE,
    LABEL_COUNT,
    PAIR_BIAS,
    POINT,
    POINT_GATE,
    PROBLEM,
    VERDICT,
)
from nutgraf.kernels.discourse import POOL_COUNT, WORD_DIM
from nutgraf.kernels.features import SHAPE_COUNT
from nutgraf.kernels.mentions import MENTION_ID_COUNT, PAIR_FEATURE_COUNT, SENTENCE_FEATURE_COUNT
from nutgraf.storage.model_directory import Weights
from nutgraf.training.default.tensors import (
    average_by_group,
    compute_offsets,
    concatenate_context,
    drop_tokens,
    sum_by_group,
)
from nutgraf.training.discourse.data import Batch, Example
from nutgraf.training.discourse.words import WordPriors

_SENTENCE_DIM = 32
_PAIR_DIM = 8
_RECENCY_COUNT = 8  # The low bits of a mention id are its recency, and the others are flags.
_WORD_DROPOUT_RATE = 0.15
_DROPOUT_RATE = 0.2
_RESIDUAL_SCALE = 0.25  # Slows the learning of residuals, so that the shared projection is learned first.
_BATCH_SIZE = 16
_LEARNING_RATE = 0.008
_WEIGHT_DECAY = 0.2
_DEPENDENCE_LOSS_WEIGHT = 2.0
_POINT_LOSS_WEIGHT = 2.0
_ROLE_LOSS_WEIGHT = 1.5
_SUPPORT_LOSS_WEIGHT = 0.4


class DiscourseNetwork(nn.Module):
    """Labels every sentence, and pairs of a sentence and a possible antecedent.

    Args:
        priors: The vocabulary, and the features from which the word embeddings are projected.
    """

    def __init__(self, priors: WordPriors) -> None:
        super().__init__()
        self._vocabulary = priors.vocabulary
        self._word_features = torch.from_numpy(priors.features)
        bits = torch.arange(MENTION_ID_COUNT)[:, None] >> torch.arange(3, 8) & 1
        recencies = torch.eye(_RECENCY_COUNT)[torch.arange(MENTION_ID_COUNT) % _RECENCY_COUNT]
        self._mention_features = torch.cat([bits, recencies], 1)
        self.word_projection = nn.Linear(priors.features.shape[1], 2 * WORD_DIM, bias=False)
        self.word_residuals = nn.Parameter(torch.zeros(len(priors.features), 2 * WORD_DIM))
        self.shapes = nn.Parameter(0.1 * torch.randn(SHAPE_COUNT, 2 * WORD_DIM))
        self.mention_projection = nn.Linear(self._mention_features.shape[1], WORD_DIM)
        self.sentence = nn.Linear(POOL_COUNT * WORD_DIM + SENTENCE_FEATURE_COUNT, _SENTENCE_DIM)
        self.context = nn.Linear(4 * _SENTENCE_DIM, _SENTENCE_DIM)
        self.output = nn.Linear(_SENTENCE_DIM, PAIR_BIAS + 2 * _PAIR_DIM)
        self.pair = nn.Linear(PAIR_FEATURE_COUNT, _PAIR_DIM, bias=False)
        self.support = nn.Linear(_PAIR_DIM, 1)
        with torch.no_grad():
            self.output.weight[POINT_GATE:PAIR_BIAS] = 0
            self.output.bias[POINT_GATE:PAIR_BIAS] = 0.5
            self.output.bias[PROBLEM : VERDICT + 1] = -4

    @torch.no_grad()
    def export_weights(self) -> Weights:
        """Return the arrays of a `DiscourseModel`."""
        layers = {name: tensor for name, tensor in self.state_dict().items() if "_" not in name}
        tensors = {
            **layers,
            "words": self._embed_words(torch.arange(len(self.word_residuals))).half(),
            "mentions": self.mention_projection(self._mention_features),
        }
        return {
            **{name: tensor.numpy().copy() for name, tensor in tensors.items()},
            "vocabulary.hashes": self._vocabulary.hashes,
            "vocabulary.idf": self._vocabulary.idf,
        }

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the logits of the labels, shape (n_sentences, LABEL_COUNT), and those of `batch.pairs`."""
        pooled = dropout(self._pool_words(batch), _DROPOUT_RATE, self.training)
        states = self.sentence(torch.cat([pooled, batch.features], 1)).relu()
        inputs = concatenate_context(states, batch.document_indices, batch.sentence_counts)
        residual = self.context(inputs).relu()
        outputs = self.output(states + dropout(residual, _DROPOUT_RATE, self.training))

        logits = outputs[:, :LABEL_COUNT].clone()
        logits[:, [POINT, IMPORTANCE]] += (
            outputs[:, [POINT_GATE, IMPORTANCE_GATE]] * batch.general_logits[:, None]
        )
        dependent_biases, antecedent_biases = outputs[:, PAIR_BIAS:].chunk(2, 1)
        biases = dependent_biases[batch.pairs[:, 0]] + antecedent_biases[batch.pairs[:, 1]]
        return logits, self.support((self.pair(batch.pair_features) + biases).relu())[:, 0]

    def _embed_words(self, word_ids: Tensor) -> Tensor:
        """Return the embeddings of `word_ids`, as a token and as the previous token."""
        residuals = _RESIDUAL_SCALE * self.word_residuals.index_select(0, word_ids)
        return torch.add(self.word_projection(self._word_features[word_ids]), residuals)

    def _pool_words(self, batch: Batch) -> Tensor:
        """Return the pooled word states of each sentence, as `DiscourseLayers.pool_sentences` does."""
        word_ids, token_count = batch.word_ids, len(batch.word_ids)
        if self.training:
            word_ids = drop_tokens(word_ids, _WORD_DROPOUT_RATE)
        distinct_ids, rows = torch.cat([word_ids, batch.heading_word_ids]).unique(return_inverse=True)
        table = self._embed_words(distinct_ids)
        embeddings = table.index_select(0, rows[:token_count]) + self.shapes.index_select(0, batch.shape_ids)
        current_embeddings, previous_embeddings = embeddings.chunk(2, 1)
        first_tokens = compute_offsets(batch.lengths)
        previous_embeddings = previous_embeddings.roll(1, 0).index_fill(0, first_tokens, 0)
        mentions = self.mention_projection(self._mention_features).index_select(0, batch.mention_ids)
        states = (current_embeddings + previous_embeddings + mentions).relu()
        heading_states = table[:, :WORD_DIM].index_select(0, rows[token_count:])
        return torch.cat(
            [
                _pool_maximum(states, batch.lengths),
                average_by_group(states, torch.repeat_interleave(batch.lengths), batch.lengths),
                states.index_select(0, first_tokens),
                _pool_maximum(heading_states, batch.heading_lengths),
            ],
            1,
        )


def compute_losses(batch: Batch, logits: Tensor, pair_logits: Tensor) -> Tensor:
    """Return the summed loss of each label and then of the pairs, for the network's outputs on `batch`."""
    is_known, targets = ~batch.targets.isnan(), batch.targets.nan_to_num()
    losses = binary_cross_entropy_with_logits(logits, targets, is_known.float(), reduction="none").sum(0)
    document_indices, document_count = batch.document_indices, len(batch.sentence_counts)
    point_logits = logits[:, POINT].double()
    log_totals = sum_by_group(point_logits.exp(), document_indices, document_count).log()
    point_sums = sum_by_group(targets[:, POINT], document_indices, document_count)
    points = targets[:, POINT] / point_sums[document_indices].clamp(1e-6)
    losses[POINT] = (points * (log_totals[document_indices] - point_logits)).sum()
    pair_loss = binary_cross_entropy_with_logits(pair_logits, batch.pair_targets, reduction="sum")
    return torch.cat([losses, pair_loss[None]])


def train_network(examples: Sequence[Example], priors: WordPriors, epoch_count: int) -> DiscourseNetwork:
    """Return a new network for `priors` after `epoch_count` passes over `examples`. It is deterministic."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    generator, network = random.Random(0), DiscourseNetwork(priors)
    optimizer = torch.optim.AdamW(
        network.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True
    )
    order = [
        index for _ in range(epoch_count) for index in generator.sample(range(len(examples)), len(examples))
    ]
    batches = list(batched(order, _BATCH_SIZE, strict=False))
    loss_weights = torch.ones(LABEL_COUNT + 1)
    loss_weights[[DEPENDENCE, POINT, -1]] = torch.tensor(
        [_DEPENDENCE_LOSS_WEIGHT, _POINT_LOSS_WEIGHT, _SUPPORT_LOSS_WEIGHT]
    )
    loss_weights[PROBLEM : VERDICT + 1] = _ROLE_LOSS_WEIGHT
    for step, indices in enumerate(batches):
        optimizer.param_groups[0]["lr"] = float(
            np.interp(step / len(batches), (0, 0.05, 1), (0, _LEARNING_RATE, 0))
        )
        batch = Batch([examples[index] for index in indices])
        optimizer.zero_grad()
        torch.autograd.backward(compute_losses(batch, *network(batch)) @ loss_weights / _BATCH_SIZE)
        optimizer.step()
    return network.eval()


def _pool_maximum(states: Tensor, lengths: Tensor) -> Tensor:
    """Return the maximum of 0 and of each run of `lengths` rows of `states`."""
    groups = torch.repeat_interleave(lengths)[:, None].expand_as(states)
    return states.new_zeros(len(lengths), states.shape[1]).scatter_reduce(0, groups, states, "amax")
