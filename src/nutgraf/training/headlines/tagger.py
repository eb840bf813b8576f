"""The training recipe of the compression tagger."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from nutgraf.datasets import Row
from nutgraf.errors import InputError
from nutgraf.headlines.compress.tagger import (
    FEATURE_COUNT,
    FIRST_WORD_ID,
    MAX_TOKENS,
    PADDING_ID,
    SCALAR_OUTPUT_COUNT,
    UNKNOWN_WORD_ID,
    Lexicon,
    Style,
    Tagger,
    get_lexicon_key,
)
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.training.headlines.labels import LabeledSentence, label_sentence
from nutgraf.training.headlines.pairs import match_reference_lines
from nutgraf.training.loop import TrainingTask
from nutgraf.training.run import Recipe, Run, SaveFunction

_DEFAULT_SETTINGS = {"epochs": 5, "learning_rate": 0.004, "batch_size": 128, "weight_decay": 0.03}
_PREPARATION_DEADLINE_FRACTION = 0.4  # Of --minutes.
_VALIDATION_BATCH_SIZE = 128
_CPU_GROUP_SIZE = (
    32  # Sentences of a similar length are padded together: the cost is quadratic in the length.
)
_STYLE_HEADS = slice(len(Style))
_EMBEDDING_STD = 0.2
_WORD_LOSS_WEIGHT = 0.5
_MAX_TRANSITION_SCORE = 30  # Keeps the partition function finite.


@dataclass(frozen=True)
class TaggerConfig:
    """The hyperparameters of the tagger. The field names are the names for `--set`.

    Attributes:
        most_words: The maximum vocabulary size.
        embedding: The size of the feature embeddings.
        width: The size of the LSTM's state in each direction.
        layers: The number of LSTM layers.
        gap_width: The size of the hidden layer that scores a gap.
        dropout: The dropout probability of the embeddings and between the layers.
        word_dropout: The probability of replacing a word with the unknown word.
    """

    most_words: int = 20_000
    embedding: int = 64
    width: int = 64
    layers: int = 2
    gap_width: int = 32
    dropout: float = 0.1
    word_dropout: float = 0.05


class TaggerBatch(NamedTuple):
    """Labeled sentences, padded to n positions.

    Attributes:
        feature_ids: Shape (batch_size, n, FEATURE_COUNT).
        next_positions: The next kept position after each kept one, else 0, shape (batch_size, n_styles, n).
        word_labels: Whether the reference has each position's word, shape (batch_size, n_styles, n).
    """

    feature_ids: Tensor
    next_positions: Tensor
    word_labels: Tensor

    def select_rows(self, indices: Sequence[int], device: torch.device) -> TaggerBatch:
        """Return the sentences at `indices` on `device`, without the positions that all of them pad."""
        rows = torch.tensor(indices)
        feature_ids = self.feature_ids[rows]
        position_count = int((feature_ids[..., 0] != PADDING_ID).sum(1).max())
        return TaggerBatch(
            feature_ids[:, :position_count].to(device),
            self.next_positions[rows, :, :position_count].to(device).long(),
            self.word_labels[rows, :, :position_count].to(device).float(),
        )


class TaggerNetwork(nn.Module):
    """The trainable, batched equivalent of `Tagger`. The layers' attribute names are the stored tensor names.

    Args:
        config: The hyperparameters.
        lexicon: The vocabulary. Its embeddings start from the pretrained word table.
        head_count: The number of output heads. The first ones are those of `Style`.
    """

    def __init__(self, config: TaggerConfig, lexicon: Lexicon, head_count: int = len(Style)) -> None:
        super().__init__()
        self.config = config
        self.table = nn.Embedding.from_pretrained(_build_embeddings(lexicon, config.embedding), freeze=False)
        self.lstms = nn.ModuleList(  # The forward and the backward LSTM of each layer.
            nn.LSTM(config.embedding if index < 2 else 2 * config.width, config.width, batch_first=True)
            for index in range(2 * config.layers)
        )
        self.output = nn.Linear(2 * config.width, head_count * (3 * config.gap_width + SCALAR_OUTPUT_COUNT))
        self.gap_weights = nn.Parameter(torch.full((head_count, config.gap_width), -0.3))
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, feature_ids: Tensor, heads: slice = _STYLE_HEADS) -> tuple[Tensor, Tensor]:
        """Return the transition scores of `heads`, shape (batch_size, n_heads, n, n), and all logits."""
        mask = feature_ids[..., 0] != PADDING_ID
        if self.training:
            is_dropped = torch.rand(feature_ids.shape, device=mask.device) < self.config.word_dropout
            feature_ids = feature_ids.masked_fill(
                is_dropped & (feature_ids >= FIRST_WORD_ID), UNKNOWN_WORD_ID
            )
        states = self._run_lstms(self.table(feature_ids).sum(2), mask)
        outputs = self.output(states).unflatten(2, (len(self.gap_weights), -1)).transpose(1, 2)
        left, inside, right = outputs[:, heads, :, :-SCALAR_OUTPUT_COUNT].chunk(3, 3)
        adjacency_scores, keep_scores, _ = outputs[:, heads, :, -SCALAR_OUTPUT_COUNT:].unbind(3)
        inside_sums = inside.cumsum(2)
        gap_scores = _score_gaps(left - inside_sums, right + inside_sums - inside, self.gap_weights[heads])
        scores = gap_scores + torch.diag_embed(adjacency_scores[..., :-1], 1) + keep_scores[:, :, None]
        return scores, outputs[..., -1]

    def compute_loss(self, batch: TaggerBatch, styles: slice = _STYLE_HEADS) -> Tensor:
        """Return the negative log-likelihood of the paths of `styles` plus the word loss, per sentence."""
        mask = batch.feature_ids[..., 0] != PADDING_ID
        with torch.autocast(mask.device.type, enabled=False):  # A path sums too many scores for bfloat16.
            scores, word_logits = self(batch.feature_ids, styles)
        scores = scores.clamp(max=_MAX_TRANSITION_SCORE)
        next_positions = batch.next_positions[:, styles]
        path_losses = compute_log_partition(scores, mask) - sum_path_scores(scores, next_positions)
        path_losses = path_losses * (next_positions[..., 0] > 0)
        word_losses = binary_cross_entropy_with_logits(
            word_logits[:, : len(Style)], batch.word_labels, reduction="none"
        )
        return (path_losses.sum() + _WORD_LOSS_WEIGHT * (word_losses * mask[:, None]).sum()) / len(mask)

    def _run_lstms(self, states: Tensor, mask: Tensor) -> Tensor:
        """Run all layers. Reversing each sentence within its padding is far faster than packing the batch."""
        positions = torch.arange(mask.shape[1], device=mask.device)
        reversal = (mask.sum(1, keepdim=True) - 1 - positions).where(mask, positions)[..., None]
        for forward_lstm, backward_lstm in batched(self.lstms, 2, strict=True):
            states = self.dropout(states)
            backward_states = backward_lstm(states.take_along_dim(reversal, 1))[0].take_along_dim(reversal, 1)
            states = torch.cat([forward_lstm(states)[0], backward_states], 2)
        return states


def sum_path_scores(scores: Tensor, next_positions: Tensor) -> Tensor:
    """Return the total of `scores`, shape (..., n, n), along the paths `next_positions`, shape (..., n)."""
    return (scores.gather(-1, next_positions[..., None])[..., 0] * (next_positions > 0)).sum(-1)


def compute_log_partition(scores: Tensor, mask: Tensor) -> Tensor:
    """Return the log-sum-exp of the scores of all paths, shape (batch_size, n_styles).

    With A = exp(scores) above the diagonal, entry [i, j] of inverse(I - A) sums the paths from i to j.

    Args:
        scores: The transition scores, shape (batch_size, n_styles, n, n).
        mask: False at padding, shape (batch_size, n).
    """
    weights = scores.double().exp().triu(1) * mask[:, None, None]
    is_end = nn.functional.one_hot(mask.sum(1) - 1, mask.shape[1]).double()
    ends = is_end[:, None, :, None].expand(-1, scores.shape[1], -1, -1)
    path_sums = torch.linalg.solve_triangular(-weights, ends, upper=True, unitriangular=True)
    return path_sums[..., 0, 0].log().float()


def compute_limited_log_partition(
    scores: Tensor, lengths: Tensor, max_lengths: Tensor, mask: Tensor
) -> Tensor:
    """Return the log-sum-exp of the scores of the paths within a length limit, shape (batch_size,).

    The gradient is the transitions' marginal probabilities. The forward-backward algorithm computes them
    several times faster than automatic differentiation does.

    Args:
        scores: The transition scores, shape (batch_size, n, n).
        lengths: The length of each position, shape (batch_size, n). It is 0 at the markers and the padding.
        max_lengths: The maximum total length of a path, shape (batch_size,).
        mask: False at padding, shape (batch_size, n).
    """
    weights = scores.detach().double().exp().triu(1) * mask[:, None]
    totals = torch.arange(int(max_lengths.max()) + 1, device=mask.device)
    is_end = nn.functional.one_hot(mask.sum(1) - 1, mask.shape[1])
    totals_before, totals_after = totals - lengths[..., None], totals + lengths[..., None]
    # Entry [row, position, total] of `prefixes` sums the paths to `position` with that total length, and that
    # of `suffixes` the paths from `position` that stay within the limit if `total` precedes `position`.
    prefixes, suffixes = torch.zeros(2, *totals_before.shape, dtype=torch.double, device=mask.device)
    prefixes[:, 0, 0] = 1
    for position in range(1, mask.shape[1]):
        sums = (weights[:, None, :position, position] @ prefixes[:, :position])[:, 0]
        indices = totals_before[:, position]
        prefixes[:, position] = sums.gather(1, indices.clamp(min=0)) * (indices >= 0)
    for position in reversed(range(mask.shape[1])):
        sums = (weights[:, None, position, position:] @ suffixes[:, position:])[:, 0]
        sums += is_end[:, position, None]
        indices = totals_after[:, position]
        is_within_limit = indices <= max_lengths[:, None]
        suffixes[:, position] = sums.gather(1, indices * is_within_limit) * is_within_limit
    partitions = suffixes[:, 0, 0]
    marginals = (weights * (prefixes @ suffixes.mT) / partitions[:, None, None]).float()
    return partitions.log().float() + (marginals * (scores - scores.detach())).sum((1, 2))


def build_recipe(method: str) -> Recipe:
    """Return the training recipe of `method`, which is "compress"."""
    return Recipe(method, _train_tagger, TaggerConfig(), _DEFAULT_SETTINGS)


def _score_gaps(starts: Tensor, ends: Tensor, weights: Tensor) -> Tensor:
    """Return `weights @ relu(starts[i] + ends[j])` at each [..., i, j] with j > i + 1, and 0 elsewhere."""
    hidden = (starts[:, :, :, None] + ends[:, :, None]).relu_()
    return (hidden.flatten(2, 3) @ weights[..., None]).view(hidden.shape[:4]).triu(2)


def _train_tagger(run: Run, config: TaggerConfig) -> SaveFunction:
    """Train a tagger with `config` on the rows of `run`, and return the function that saves it."""
    sentences = list(_label_rows(run, run.iterate_training_rows(_PREPARATION_DEADLINE_FRACTION)))
    if not sentences:
        raise InputError("no reference line in --data shares enough words with a sentence to train on")
    run.log_message(f"{len(sentences):,} pairs")
    lexicon = _build_lexicon(sentences, config.most_words)
    validation_sentences = list(_label_rows(run, run.validation_rows))
    examples, validation_examples = (
        encode_sentences(part, lexicon) for part in (sentences, validation_sentences)
    )
    network = TaggerNetwork(config, lexicon)

    def compute_batch_loss(example_indices: list[int], completed_fraction: float) -> Tensor:
        """Return the mean loss of the training examples at `example_indices`."""
        example_indices = sorted(example_indices, key=lambda index: len(sentences[index].tokens))
        group_size = _CPU_GROUP_SIZE if run.device.type == "cpu" else len(example_indices)
        losses = [
            network.compute_loss(examples.select_rows(group, run.device)) * len(group)
            for group in batched(example_indices, group_size, strict=False)
        ]
        return torch.stack(losses).sum() / len(example_indices)

    def run_validation() -> tuple[float, str]:
        """Return the validation loss, and no further metrics for the log."""
        total_loss = sum(
            network.compute_loss(validation_examples.select_rows(indices, run.device)).item() * len(indices)
            for indices in batched(range(len(validation_sentences)), _VALIDATION_BATCH_SIZE, strict=False)
        )
        return total_loss / len(validation_sentences), ""

    run.fit_network(
        TrainingTask(
            network, len(sentences), compute_batch_loss, run_validation if validation_sentences else None
        )
    )
    return Tagger(lexicon, {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}).save


def _label_rows(run: Run, rows: Iterable[Row]) -> Iterator[LabeledSentence]:
    """Yield the sentences that the references of `rows` match.

    If several lines match one sentence, the first is its compression and the last its title.
    """
    for row in rows:
        lines_by_sentence: dict[str, list[str]] = {}
        for sentence, line in match_reference_lines(row, run.analyze_row(row)):
            lines_by_sentence.setdefault(sentence, []).append(line)
        for sentence, lines in lines_by_sentence.items():
            if labeled_sentence := label_sentence(sentence, lines[0], lines[-1]):
                yield labeled_sentence


def _build_lexicon(sentences: Iterable[LabeledSentence], max_words: int) -> Lexicon:
    """Return the `max_words` most frequent words of `sentences`."""
    counts: Counter[str] = Counter()
    for token, count in Counter(token for sentence in sentences for token in sentence.tokens).items():
        counts[get_lexicon_key(token)] += count
    return Lexicon([word for word, _ in counts.most_common(max_words)])


def _build_embeddings(lexicon: Lexicon, embedding_dim: int) -> Tensor:
    """Return random feature embeddings, plus the word table's leading components for its words."""
    table = load_embedding_table()
    vectors = table.get_vectors(np.array(list(map(table.get_token_id, lexicon.words)), np.intp))
    vectors = vectors[:, :embedding_dim] * _EMBEDDING_STD * vectors.shape[1] ** 0.5
    embeddings = torch.randn(FIRST_WORD_ID + len(vectors), embedding_dim) * _EMBEDDING_STD / 4
    embeddings[FIRST_WORD_ID:, : vectors.shape[1]] += torch.from_numpy(vectors)
    return embeddings


def encode_sentences(sentences: Sequence[LabeledSentence], lexicon: Lexicon) -> TaggerBatch:
    """Return all `sentences` as one batch."""
    feature_ids = np.full((len(sentences), MAX_TOKENS + 2, FEATURE_COUNT), PADDING_ID, np.int32)
    next_positions, word_labels = np.zeros((2, len(sentences), len(Style), MAX_TOKENS + 2), np.int8)
    for row, (tokens, paths, word_indices) in enumerate(sentences):
        feature_ids[row, : len(tokens) + 2] = lexicon.encode_features(tokens)
        for style, path in enumerate(paths):
            word_labels[row, style, [index + 1 for index in word_indices[style]]] = 1
            if positions := [index + 1 for index in path]:
                next_positions[row, style, [0, *positions]] = [*positions, len(tokens) + 1]
    return TaggerBatch(*map(torch.from_numpy, (feature_ids, next_positions, word_labels)))
