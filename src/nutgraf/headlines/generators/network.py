"""The base class of the generator networks, with its inputs and the tensor operations that subclasses share.

A source's out-of-vocabulary (OOV) words get token IDs after the vocabulary's last, so they can be copied.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from nutgraf.methods.neural.inputs import EOS, GO, PAD, UNK, NeuralVocabulary
from nutgraf.text.english import STOP_WORDS
from nutgraf.utils.arrays import Ints

FEATURE_COUNT = 4  # Per token: word class, letter case, count in the source and frequency rank.
FEATURE_BIN_COUNT = 12  # The number of values of each feature.
_WORD_CLASS_SUFFIXES = ("ing", "ed", "ly", "ion", "al", "er", "s")
_EPSILON = 1e-12  # Keeps logarithms and quotients finite.

type Memory = tuple[Tensor, ...]  # The encoder's outputs, each of shape (batch_size, ...).
type DecoderState = tuple[Tensor, ...]  # Each of shape (batch_size, ...).


class EncodedSource(NamedTuple):
    """The text from which one headline is generated, followed by EOS.

    Attributes:
        token_ids: Shape (n_tokens,).
        sentence_indices: The sentence of each token, shape (n_tokens,).
        features: The feature bins of each token, shape (n_tokens, FEATURE_COUNT).
        oov_words: The distinct OOV words, in the order of their token IDs.
    """

    token_ids: Ints
    sentence_indices: Ints
    features: Ints
    oov_words: list[str]


class SourceBatch:
    """The arrays of `sources` as padded tensors on `device`, each of shape (batch_size, n_tokens, ...).

    Attributes:
        token_ids: As in `EncodedSource`.
        sentence_indices: As in `EncodedSource`.
        features: As in `EncodedSource`.
        token_mask: False at padding.
    """

    def __init__(self, sources: Sequence[EncodedSource], device: torch.device | None = None) -> None:
        self.token_ids = pad_arrays([source.token_ids for source in sources], device)
        self.sentence_indices = pad_arrays([source.sentence_indices for source in sources], device)
        self.features = pad_arrays([source.features for source in sources], device)
        self.token_mask = self.token_ids != PAD


@dataclass(frozen=True)
class GeneratorConfig:
    """The hyperparameters of every generator. The field names are stored, and are the names for `--set`.

    Attributes:
        task: "headline" maps one sentence to one line. "highlights" maps the start of a document to an entire
            reference summary.
        longest_source: The maximum number of source tokens.
        count_threshold: The minimum number of training pairs in which a vocabulary word occurs.
        most_words: The maximum vocabulary size, excluding special tokens.
        width: The size of the hidden layers.
        dropout: The dropout probability.
        word_dropout: Scales the probability of replacing a rare word with UNK during training, which teaches
            the network to handle OOV words.
        beam: The beam width for decoding.
    """

    task: Literal["headline", "highlights"] = "headline"
    longest_source: int = 60
    count_threshold: int = 5
    most_words: int = 7000
    width: int = 200
    dropout: float = 0.3
    word_dropout: float = 0.1
    beam: int = 8


class DecoderOutput(NamedTuple):
    """A decoder's output for each step.

    Attributes:
        attention: Weights that sum to 1 over the source, shape (batch_size, n_steps, n_tokens).
        output_embedding: The vector that is compared with each word's embedding, shape (batch_size, n_steps,
            embedding_dim). None if the network only copies.
        copy_probability: The probability of copying a source token, shape (batch_size, n_steps). It is
            float32, because bfloat16 rounds 0.999 to 1. None if the network has no copy switch.
    """

    attention: Tensor
    output_embedding: Tensor | None
    copy_probability: Tensor | None


class GeneratorNetwork[C: GeneratorConfig](nn.Module):
    """An encoder-decoder with tied embeddings. A subclass implements encoder and decoder.

    The attribute names of layers and parameters, also in subclasses, are the stored tensor names.

    Args:
        config: The hyperparameters.
        embeddings: The initial word embeddings, shape (vocabulary_size, embedding_dim).

    Attributes:
        config_class: The class of `config`.
        context_size: The number of previous tokens on which a prediction depends, or None for all of them.
    """

    config_class: ClassVar[type[Any]]
    context_size: int | None = None

    def __init__(self, config: C, embeddings: Tensor) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding.from_pretrained(embeddings, freeze=False, padding_idx=PAD)
        self.bias = nn.Parameter(torch.zeros(len(embeddings)))
        self.dropout = nn.Dropout(config.dropout)

    def run_encoder(self, batch: SourceBatch) -> tuple[Memory, DecoderState]:
        """Return the encoder's outputs for `batch`, and the decoder's initial state."""
        raise NotImplementedError

    def run_decoder(
        self, memory: Memory, state: DecoderState, previous_ids: Tensor
    ) -> tuple[DecoderOutput, DecoderState]:
        """Run the decoder for one or more steps.

        Args:
            memory: The encoder's outputs.
            state: The state before the first step.
            previous_ids: The token before each step, shape (batch_size, n_steps).

        Returns:
            The output of each step, and the state after the last.
        """
        raise NotImplementedError

    def embed_tokens(self, token_ids: Tensor) -> Tensor:
        """Return the embeddings of `token_ids`, with word dropout and dropout during training."""
        token_ids = self._replace_oov_ids(token_ids)
        if self.training:
            relative_rank = token_ids / self.embedding.num_embeddings
            drop_probability = self.config.word_dropout * (relative_rank * 10).clamp(max=2)
            token_ids = token_ids.where(torch.rand_like(relative_rank) >= drop_probability, UNK)
        return self.dropout(self.embedding(token_ids))

    def compute_log_likelihoods(self, batch: SourceBatch, target_ids: Tensor) -> Tensor:
        """Score target sequences with teacher forcing.

        Args:
            batch: The sources.
            target_ids: One padded target for each source, shape (batch_size, n_steps).

        Returns:
            The log-probability of each target token that is not padding, flattened in row order.
        """
        previous_ids = nn.functional.pad(target_ids[:, :-1], (1, 0), value=GO)
        target_mask = target_ids != PAD
        output, _ = self.run_decoder(*self.run_encoder(batch), previous_ids)
        matches_target = batch.token_ids[:, None] == target_ids[..., None]
        probabilities = target_attention = (output.attention.float() * matches_target).sum(2)[target_mask]
        if output.output_embedding is not None:
            vocabulary_ids = self._replace_oov_ids(target_ids[target_mask])
            logits = self._compute_logits(output.output_embedding[target_mask])
            probabilities = (-nn.functional.cross_entropy(logits, vocabulary_ids, reduction="none")).exp()
            if output.copy_probability is not None:
                probabilities = probabilities * (vocabulary_ids == target_ids[target_mask])
                probabilities = probabilities.lerp(target_attention, output.copy_probability[target_mask])
        return (probabilities + _EPSILON).log()

    def score_next_tokens(self, batch: SourceBatch, output: DecoderOutput, token_id_count: int) -> Tensor:
        """Return the log-probabilities of the next token, shape (n_hypotheses, token_id_count).

        Args:
            batch: A single source.
            output: The decoder's output for each hypothesis. Only the last step is used.
            token_id_count: The vocabulary size plus the number of the source's OOV words.
        """
        attention, source_ids = output.attention[:, -1], batch.token_ids[0]
        probabilities = attention.new_zeros(len(attention), token_id_count)
        if output.output_embedding is None:
            return (probabilities.index_add(1, source_ids, attention) + _EPSILON).log()
        logits = self._compute_logits(output.output_embedding[:, -1])
        probabilities[:, : self.embedding.num_embeddings] = logits.softmax(1)
        if output.copy_probability is None:
            # The probability of UNK is divided among the source's OOV words in proportion to attention.
            oov_attention = attention * (self._replace_oov_ids(source_ids) != source_ids)
            oov_total = oov_attention.sum(1, keepdim=True) + _EPSILON
            copy_probabilities = probabilities[:, UNK, None] * oov_attention / oov_total
        else:
            probabilities *= 1 - output.copy_probability[:, -1:]
            copy_probabilities = attention * output.copy_probability[:, -1:]
        return (probabilities.index_add(1, source_ids, copy_probabilities) + _EPSILON).log()

    def _replace_oov_ids(self, token_ids: Tensor) -> Tensor:
        """Return `token_ids` with UNK for each OOV word."""
        return token_ids.where(token_ids < self.embedding.num_embeddings, UNK)

    def _compute_logits(self, output_embedding: Tensor) -> Tensor:
        """Return the logit of each vocabulary word for `output_embedding`."""
        return nn.functional.linear(output_embedding, self.embedding.weight, self.bias)


def encode_source(sentences: Sequence[Sequence[str]], vocabulary: NeuralVocabulary) -> EncodedSource:
    """Return `sentences`, which hold at least one token, as IDs of `vocabulary` and token features."""
    tokens = [token for sentence in sentences for token in sentence]
    words = [token.lower() for token in tokens]
    oov_words = list(dict.fromkeys(word for word in words if word not in vocabulary.token_ids))
    token_ids = encode_words(words, vocabulary, oov_words)
    counts = Counter(words)
    features = [
        (
            _classify_word(word),
            _classify_case(token),
            min(counts[word], FEATURE_BIN_COUNT - 1),
            _compute_rank_bin(token_id, len(vocabulary)),
        )
        for token, word, token_id in zip(tokens, words, token_ids.tolist(), strict=False)
    ]
    sentence_indices = [index for index, sentence in enumerate(sentences) for _ in sentence]
    return EncodedSource(
        token_ids,
        np.array([*sentence_indices, sentence_indices[-1]], np.int16),
        np.array([*features, (0,) * FEATURE_COUNT], np.int8),
        oov_words,
    )


def encode_words(words: Sequence[str], vocabulary: NeuralVocabulary, oov_words: list[str]) -> Ints:
    """Return the token IDs of `words`, then EOS. A word in neither `vocabulary` nor `oov_words` is UNK."""
    oov_ids = {word: token_id for token_id, word in enumerate(oov_words, len(vocabulary))}
    return np.array(
        [*(vocabulary.token_ids.get(word) or oov_ids.get(word, UNK) for word in words), EOS], np.int32
    )


def pad_arrays(arrays: Sequence[Ints], device: torch.device | None) -> Tensor:
    """Return `arrays` as one int64 tensor on `device`, padded with zeros to the maximum length."""
    return pad_sequence(list(map(torch.from_numpy, arrays)), batch_first=True).to(device, torch.long)


def compute_attention_weights(scores: Tensor, mask: Tensor) -> Tensor:
    """Return the softmax of `scores`, shape (batch_size, n_steps, n_items), where `mask` is true."""
    return scores.masked_fill(~mask[:, None], -torch.inf).softmax(2)


def add_sentence_attention(
    token_scores: Tensor, sentence_attention: Tensor, sentence_indices: Tensor
) -> Tensor:
    """Return `token_scores` plus the logarithm of the attention on each token's sentence.

    Args:
        token_scores: Attention logits, shape (batch_size, n_steps, n_tokens).
        sentence_attention: Attention weights, shape (batch_size, n_steps, n_sentences).
        sentence_indices: The sentence of each token, shape (batch_size, n_tokens).
    """
    log_attention = (sentence_attention + 1e-9).log()
    return token_scores + log_attention.gather(2, sentence_indices[:, None].expand_as(token_scores))


def run_encoder_lstm(lstm: nn.LSTM, inputs: Tensor, mask: Tensor) -> Tensor:
    """Return the outputs of `lstm` for `inputs`. Both directions skip the padding, where `mask` is false."""
    packed = pack_padded_sequence(inputs.float(), mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
    with torch.autocast(inputs.device.type, enabled=False):  # On CUDA, autocast would select float16.
        return pad_packed_sequence(lstm(packed)[0], batch_first=True)[0]


def run_decoder_lstm(lstm: nn.LSTM, inputs: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
    """Run `lstm` on `inputs` from the (hidden, cell) `state`, and return its outputs and its final state."""
    hidden, cell = (tensor[None].float().contiguous() for tensor in state)
    with torch.autocast(inputs.device.type, enabled=False):  # Not every CPU has a bf16 LSTM kernel.
        outputs, (hidden, cell) = lstm(inputs.float(), (hidden, cell))
    return outputs, (hidden[0], cell[0])


def pool_sentences(token_states: Tensor, batch: SourceBatch, reduction: str) -> tuple[Tensor, Tensor]:
    """Pool the token vectors of each sentence.

    Args:
        token_states: Shape (batch_size, n_tokens, hidden_dim).
        batch: The sources of `token_states`.
        reduction: A reduction of `Tensor.scatter_reduce`, such as "mean" or "amax".

    Returns:
        The sentence vectors, shape (batch_size, n_sentences, hidden_dim), and their padding mask.
    """
    sentence_counts = batch.sentence_indices.amax(1) + 1
    max_sentence_count = int(sentence_counts.max())
    # Padding is pooled into an extra sentence, which is discarded.
    indices = batch.sentence_indices.where(batch.token_mask, max_sentence_count)[..., None].expand_as(
        token_states
    )
    pooled = token_states.new_zeros(len(token_states), max_sentence_count + 1, token_states.shape[2])
    pooled = pooled.scatter_reduce(1, indices, token_states, reduction, include_self=False)[
        :, :max_sentence_count
    ]
    return pooled, torch.arange(max_sentence_count, device=token_states.device) < sentence_counts[:, None]


def _classify_word(word: str) -> int:
    """Approximate a part-of-speech tag: 1 for a stop word, 2 a number, 3 a symbol, 4 and up by suffix."""
    if word in STOP_WORDS:
        return 1
    if not word[0].isalpha():
        return 2 if word[-1].isdigit() else 3
    return next((index for index, suffix in enumerate(_WORD_CLASS_SUFFIXES, 5) if word.endswith(suffix)), 4)


def _classify_case(token: str) -> int:
    """Approximate a named entity tag: 2 if `token` is in upper case, 1 if capitalized, otherwise 0."""
    return 2 if token.isupper() else int(token[0].isupper())


def _compute_rank_bin(token_id: int, vocabulary_size: int) -> int:
    """Return the logarithmic bin of `token_id`, which is the frequency rank of its word."""
    if token_id >= vocabulary_size:
        return FEATURE_BIN_COUNT - 1
    return int((FEATURE_BIN_COUNT - 1) * math.log(token_id) / math.log(vocabulary_size))
