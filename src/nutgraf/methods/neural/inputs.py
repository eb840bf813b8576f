"""The inputs of the neural extractors: from tokens to token ids and batches of tensors.

A batch stores tokens and sentences in flat tensors, which are padded only where a layer requires it.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from nutgraf.methods.neural.recurrent import run_packed_rnn
from nutgraf.methods.neural.tokens import SentenceTokens
from nutgraf.utils.arrays import Ints, concatenate_ranges

SPECIAL_TOKENS = ("<PAD>", "<UNK>", "<GO>", "<EOS>")
PAD = 0  # The token id of padding.
UNK = 1  # The token id of an out-of-vocabulary word.
GO = 2  # The token id that starts a sentence.
EOS = 3  # The token id that ends a sentence.


class EncodedDocument(NamedTuple):
    """The token ids of a sequence of sentences.

    Attributes:
        token_ids: The ids of all sentences, concatenated, shape (n_tokens,).
        lengths: The token count of each sentence, including `GO` and `EOS`, shape (n_sentences,).
    """

    token_ids: Ints
    lengths: Ints

    @classmethod
    def from_token_ids(cls, source_ids: Ints, source_lengths: Ints, max_tokens: int) -> EncodedDocument:
        """Return sentences that are each truncated to `max_tokens` and enclosed in `GO` and `EOS`.

        Args:
            source_ids: The token ids of all sentences, concatenated.
            source_lengths: The token count of each sentence.
            max_tokens: The maximum token count of a sentence, without `GO` and `EOS`.
        """
        source_starts = source_lengths.cumsum() - source_lengths
        truncated_lengths = np.minimum(source_lengths, max_tokens)
        lengths = truncated_lengths + 2
        starts = lengths.cumsum() - lengths
        token_ids = np.full(lengths.sum(), EOS, np.int32)
        token_ids[starts] = GO
        source_indices = concatenate_ranges(source_starts, truncated_lengths)
        token_ids[concatenate_ranges(starts + 1, truncated_lengths)] = source_ids[source_indices]
        return cls(token_ids, lengths)

    def slice_sentences(self, start: int, stop: int) -> EncodedDocument:
        """Return the sentences from index `start` up to, but excluding, index `stop`."""
        token_offset, lengths = self.lengths[:start].sum(), self.lengths[start:stop]
        return EncodedDocument(self.token_ids[token_offset : token_offset + lengths.sum()], lengths)


class NeuralVocabulary:
    """The mapping between words and the rows of a network's embedding matrix.

    Attributes:
        words: The words in order of token id, starting with `SPECIAL_TOKENS`.
        token_ids: The token id of each word.
    """

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self.token_ids = {word: token_id for token_id, word in enumerate(words)}

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def build(cls, counts: Counter[str], min_count: int) -> NeuralVocabulary:
        """Return the vocabulary of the words with at least `min_count` in `counts`, most frequent first."""
        return cls([*SPECIAL_TOKENS, *(word for word, count in counts.most_common() if count >= min_count)])

    def get_token_ids(self, tokens: Sequence[str]) -> Ints:
        """Return the id of each of `tokens`, or `UNK`."""
        return np.array([self.token_ids.get(token, UNK) for token in tokens], np.int32)

    def encode_sentences(self, sentences: SentenceTokens, max_tokens: int) -> EncodedDocument:
        """Return the ids of `sentences`, each truncated to `max_tokens` and enclosed in `GO` and `EOS`."""
        return EncodedDocument.from_token_ids(
            self.get_token_ids(sentences.tokens), sentences.lengths, max_tokens
        )


class Segments:
    """A partition of a flat tensor into consecutive segments: tokens by sentence, or sentences by document.

    All indices are computed on the CPU, so that a forward pass never waits for a GPU.

    Args:
        lengths: The item count of each segment, shape (n_segments,).
        device: The device of the tensors, or None for the CPU.

    Attributes:
        lengths: The argument, as a tensor.
        segment_ids: The segment of each item, shape (n_items,).
        positions: The index of each item within its segment, shape (n_items,).
    """

    def __init__(self, lengths: Ints, device: torch.device | None = None) -> None:
        self._device = device
        self._lengths, self._starts = lengths, lengths.cumsum() - lengths
        self._max_length = int(lengths.max())
        segment_ids = np.arange(len(lengths)).repeat(lengths)
        self.lengths = _copy_indices(lengths, device)
        self.segment_ids = _copy_indices(segment_ids, device)
        self.positions = _copy_indices(np.arange(len(segment_ids)) - self._starts[segment_ids], device)
        self._padded_indices = self.segment_ids * self._max_length + self.positions

    def pad_items(self, items: Tensor) -> Tensor:
        """Return `items`, of shape (n_items, ...), zero-padded to shape (n_segments, max_length, ...)."""
        padded = items.new_zeros(len(self.lengths) * self._max_length, *items.shape[1:])
        return padded.index_copy(0, self._padded_indices, items).unflatten(0, (-1, self._max_length))

    def remove_padding(self, padded: Tensor) -> Tensor:
        """Return the items of `padded`, shape (n_items, ...). This is the inverse of `pad_items`."""
        return padded.flatten(0, 1).index_select(0, self._padded_indices)

    def average_items(self, items: Tensor) -> Tensor:
        """Return the mean of `items`, of shape (n_items, dim), in each segment, shape (n_segments, dim)."""
        sums = items.new_zeros(len(self.lengths), items.shape[1]).index_add(0, self.segment_ids, items)
        return sums / self.lengths[:, None]

    def apply_rnn(self, rnn: nn.RNNBase, items: Tensor) -> tuple[Tensor, Tensor]:
        """Run a recurrent layer over each segment. The layer receives no padding in either direction.

        The layer runs in float32 even under autocast. On CUDA, autocast would run it in float16 whichever
        type was requested: small gradients would underflow, and the outputs could not be mixed with bfloat16.

        Args:
            rnn: An LSTM or a GRU.
            items: The inputs of `rnn`, shape (n_items, input_dim).

        Returns:
            The outputs, shape (n_items, n_directions * hidden_dim), and the final hidden states, shape
            (n_layers * n_directions, n_segments, hidden_dim).
        """
        length_order = (-self._lengths).argsort(kind="stable")
        lengths, starts = self._lengths[length_order], self._starts[length_order]
        steps, ranks = (np.arange(self._max_length)[:, None] < lengths).nonzero()  # In packed order.
        batch_sizes, item_indices = np.bincount(steps), starts[ranks] + steps
        packed_indices = np.empty_like(item_indices)
        packed_indices[item_indices] = np.arange(len(items))
        inputs = items.index_select(0, _copy_indices(item_indices, self._device)).float()
        with torch.autocast(items.device.type, enabled=False):
            if items.is_cpu:
                reversed_indices = torch.from_numpy(
                    packed_indices[starts[ranks] + lengths[ranks] - 1 - steps]
                )
                last_indices = torch.from_numpy(packed_indices[starts + lengths - 1])
                outputs, states = run_packed_rnn(
                    rnn, inputs, batch_sizes.tolist(), reversed_indices, last_indices
                )
            else:
                packed_outputs, states = rnn(PackedSequence(inputs, _copy_indices(batch_sizes, None)))
                outputs, states = packed_outputs.data, states[0] if isinstance(states, tuple) else states
        return (
            outputs.index_select(0, _copy_indices(packed_indices, self._device)),
            states.index_select(1, _copy_indices(length_order.argsort(), self._device)),
        )


class Batch:
    """Several documents as flat tensors.

    Args:
        documents: The documents to concatenate.
        device: The device of the tensors, or None for the CPU.

    Attributes:
        token_ids: The ids of all documents, shape (n_tokens,).
        sentences: The partition of the tokens into sentences.
        documents: The partition of the sentences into documents.
    """

    def __init__(self, documents: Sequence[EncodedDocument], device: torch.device | None = None) -> None:
        token_ids = np.concatenate([document.token_ids for document in documents])
        sentence_lengths = np.concatenate([document.lengths for document in documents])
        self.token_ids = _copy_indices(token_ids, device)
        self.sentences = Segments(sentence_lengths, device)
        self.documents = Segments(np.array([len(document.lengths) for document in documents]), device)


def _copy_indices(indices: Ints, device: torch.device | None) -> Tensor:
    """Return `indices` as an int64 tensor on `device`, without waiting for the device's queued work."""
    return torch.from_numpy(indices).long().to(device, non_blocking=True)
