"""ABS: Rush, Chopra and Weston 2015, "A Neural Attention Model for Abstractive Sentence Summarization".

    p(next | context, x) ∝ exp(V tanh(U [E y...]) + W enc(x, context))

The layers `u`, `v`, `w` and `p` are the paper's matrices U, V, W and P.

Departures: one pretrained embedding table serves as E, F and G, and is a factor of V and W, because the
training set has thousands of pairs instead of millions. The smoothing weights are learned. The probability of
UNK is divided among the source's out-of-vocabulary words. The model predicts the end of the headline. Adam
replaces plain gradient descent.

The paper's attention sees only a word's own embedding, so it cannot distinguish two out-of-vocabulary words,
and it needs millions of pairs to learn to copy names. `pointer=true` is a further departure for smaller
corpora. The attention then also sees a word's neighbors, its position and where the context occurs in the
source, and a switch copies the attended word. The decoder is still a feed-forward function of the context.
"""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool1d, pad

from nutgraf.errors import OptionError
from nutgraf.headlines.generators.network import (
    FEATURE_BIN_COUNT,
    FEATURE_COUNT,
    DecoderOutput,
    DecoderState,
    GeneratorConfig,
    GeneratorNetwork,
    Memory,
    SourceBatch,
    compute_attention_weights,
)
from nutgraf.methods.neural.inputs import GO, PAD

_MAX_POINTER_OFFSET = 6  # In tokens, from an occurrence of a context token in the source.


@dataclass(frozen=True)
class AbsConfig(GeneratorConfig):
    """The hyperparameters of ABS.

    Attributes:
        encoder: The bag-of-words, convolutional or attention-based encoder.
        context: The number of previous tokens on which a prediction depends (C in the paper).
        window: The number of tokens to each side for smoothing and convolution (Q).
        layers: The number of layers of the convolutional encoder (L).
        width: The size of the hidden layer (H).
        pointer: Whether the attention-based encoder has a switch between generating and copying.
    """

    encoder: Literal["bow", "conv", "attention"] = "attention"
    context: int = 5
    window: int = 2
    layers: int = 3
    width: int = 400
    pointer: bool = False

    def __post_init__(self) -> None:
        if self.pointer and self.encoder != "attention":
            raise OptionError(f"pointer=true needs encoder=attention, not encoder={self.encoder}")


class Network(GeneratorNetwork[AbsConfig]):
    """A feed-forward language model conditioned on the source. `GeneratorNetwork` describes the arguments."""

    config_class = AbsConfig

    def __init__(self, config: AbsConfig, embeddings: Tensor) -> None:
        super().__init__(config, embeddings)
        embedding_dim = embeddings.shape[1]
        kernel_size = 2 * config.window + 1
        self.context_size = config.context
        self.u = nn.Linear(config.context * embedding_dim, config.width)
        self.v = nn.Linear(config.width, embedding_dim)
        self.w = nn.Linear(embedding_dim, embedding_dim, bias=False)
        nn.init.eye_(self.w.weight)  # The untrained network then favors the source's words.
        if config.encoder == "conv":
            self.filters = nn.ModuleList(
                nn.Conv1d(embedding_dim, embedding_dim, kernel_size, padding="same")
                for _ in range(config.layers)
            )
        if config.encoder == "attention":
            self.p = nn.Linear(config.context * embedding_dim, embedding_dim)
            self.smoothing = nn.Parameter(torch.full([kernel_size], 1 / kernel_size))
        self.pointer = Pointer(config, embedding_dim) if config.pointer else None

    def run_encoder(self, batch: SourceBatch) -> tuple[Memory, DecoderState]:
        """Return the attention keys, encoding and token IDs of `batch`, and a context of GO tokens."""
        mask = batch.token_mask
        embedded = self.embed_tokens(batch.token_ids) * mask[..., None]
        context_ids = batch.token_ids.new_full((len(embedded), self.config.context - 1), GO)
        match self.config.encoder:
            case "bow":
                encoded = embedded.sum(1, keepdim=True) / mask.sum(1)[:, None, None]
            case "conv":
                encoded = self._apply_convolutions(embedded.mT, mask[:, None].to(embedded.dtype))[:, None]
            case "attention":
                encoded = self._smooth_embeddings(embedded)
        keys = self.pointer.compute_keys(embedded, batch) if self.pointer else embedded
        return (keys, encoded, batch.token_ids), (context_ids,)

    def run_decoder(
        self, memory: Memory, state: DecoderState, previous_ids: Tensor
    ) -> tuple[DecoderOutput, DecoderState]:
        """Predict the token after each of `previous_ids` from `memory`. `state` holds the earlier context."""
        keys, encoded, source_ids = memory
        history_ids = torch.cat([state[0], previous_ids], 1)
        context = self.embed_tokens(history_ids).unfold(1, self.config.context, 1).flatten(2)
        hidden = self.dropout(self.u(context).tanh())
        if self.config.encoder == "attention":
            scores = self.p(context) @ keys.mT
            if self.pointer:
                scores = scores + self.pointer.score_offsets(history_ids, source_ids, hidden)
            attention = compute_attention_weights(scores, source_ids != PAD)
            encoded = attention @ encoded
        else:
            scores = context.new_zeros(*previous_ids.shape, source_ids.shape[1])
            attention = compute_attention_weights(scores, source_ids != PAD)
        copy_probability = self.pointer(hidden, attention @ keys) if self.pointer else None
        output = DecoderOutput(attention, self.v(hidden) + self.w(encoded), copy_probability)
        return output, (history_ids[:, previous_ids.shape[1] :],)

    def _apply_convolutions(self, features: Tensor, mask: Tensor) -> Tensor:
        """Apply each layer's convolution, pairwise max pooling and tanh, then take the maximum over time."""
        for convolution in self.filters:
            filtered = convolution(features * mask).masked_fill(mask == 0, -1e4)
            features, mask = max_pool1d(filtered, 2, ceil_mode=True).tanh(), mask[..., ::2]
        return features.amax(2)

    def _smooth_embeddings(self, embedded: Tensor) -> Tensor:
        """Return the weighted sum of `embedded` over the window around each token."""
        padded = pad(embedded, (0, 0, self.config.window, self.config.window))
        token_count = embedded.shape[1]
        terms = (
            weight * padded[:, start : start + token_count] for start, weight in enumerate(self.smoothing)
        )
        return sum(terms, torch.zeros_like(embedded))


class Pointer(nn.Module):
    """The layers that `pointer=true` adds to the attention-based encoder.

    Args:
        config: The hyperparameters.
        embedding_dim: The dimension of a word embedding, and of an attention key.
    """

    def __init__(self, config: AbsConfig, embedding_dim: int) -> None:
        super().__init__()
        self._context_size = config.context
        self.features = nn.Embedding(FEATURE_COUNT * FEATURE_BIN_COUNT, embedding_dim)
        self.positions = nn.Parameter(torch.zeros(config.longest_source + 1, embedding_dim))
        self.keys = nn.Conv1d(embedding_dim, embedding_dim, 2 * config.window + 1, padding="same")
        self.offsets = nn.Linear(config.width, config.context * (2 * _MAX_POINTER_OFFSET + 1))
        self.switch = nn.Linear(config.width + embedding_dim, 1)
        nn.init.zeros_(self.features.weight)

    def forward(self, hidden: Tensor, attended_keys: Tensor) -> Tensor:
        """Return the probability of copying, shape (batch_size, n_steps)."""
        return self.switch(torch.cat([hidden, attended_keys], 2))[..., 0].float().sigmoid()

    def compute_keys(self, embedded: Tensor, batch: SourceBatch) -> Tensor:
        """Return the attention key of each token of `batch`, with the shape of its embeddings `embedded`."""
        features = nn.functional.one_hot(batch.features, FEATURE_BIN_COUNT).flatten(2).to(embedded.dtype)
        inputs = embedded + features @ self.features.weight + self.positions[: embedded.shape[1]]
        return self.keys((inputs * batch.token_mask[..., None]).mT).mT.tanh()

    def score_offsets(self, history_ids: Tensor, source_ids: Tensor, hidden: Tensor) -> Tensor:
        """Score each source token by its offsets from the occurrences of the context tokens in the source.

        Args:
            history_ids: The tokens of all steps' contexts, shape (batch_size, n_steps + context - 1).
            source_ids: Shape (batch_size, n_tokens).
            hidden: The language model's hidden layer, shape (batch_size, n_steps, width).

        Returns:
            Attention logits, shape (batch_size, n_steps, n_tokens).
        """
        padded_ids = pad(source_ids, (_MAX_POINTER_OFFSET, _MAX_POINTER_OFFSET))
        is_match = history_ids.unfold(1, self._context_size, 1)[..., None] == padded_ids[:, None, None]
        weights = self.offsets(hidden).unflatten(2, (-1, self._context_size))
        terms = weights @ is_match.to(weights.dtype)  # Shape (batch_size, n_steps, n_offsets, n_padded).
        token_count = source_ids.shape[1]
        shifted_terms = [term[..., start : start + token_count] for start, term in enumerate(terms.unbind(2))]
        return torch.stack(shifted_terms).sum(0)
