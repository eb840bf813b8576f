"""The default model's network, for inference. `training/default/network.py` is the same network in PyTorch.

The encoder scores every sentence, with one layer over the words and two over the sentences. The reranker then
predicts, for each word of a few candidates, the probability that a reference summary contains it.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from nutgraf.kernels.network import CandidateSet, SentenceEncoder, WordLayer, estimate_tokens
from nutgraf.methods.default.config import BASE_REFERENCE_LENGTH
from nutgraf.methods.default.features import Features
from nutgraf.methods.default.model import Model
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.utils.arrays import Floats, split_evenly

MAX_PASSAGE_SENTENCES = 400  # A longer document is encoded in passages, whose matrices fit in the CPU cache.
_LOGIT_COLUMN = 0
_LOG_LENGTH_COLUMN = 3
_MAX_LOG_LENGTH = 20  # Keeps the result finite, whatever the weights.


class EncoderOutput(NamedTuple):
    """The encoder's predictions for one document.

    Attributes:
        sentence_outputs: A row for each sentence: its logit, its own ROUGE (only a target in training), its
            matches beyond those of its words, the log of the relative reference length, and a reranker bias.
        reference_length: The expected token count of a reference summary.
        word_layer: The document's word layer, which the reranker uses again.
    """

    sentence_outputs: Floats
    reference_length: float
    word_layer: WordLayer

    @property
    def logits(self) -> Floats:
        """Each sentence's logit of being in the best extract."""
        return self.sentence_outputs[:, _LOGIT_COLUMN]


class MatchEstimate(NamedTuple):
    """The expected word and bigram matches of k candidates with a reference summary.

    A subset with the indicator vector `m` expects `matches @ m - m @ overlaps @ m` matches.

    Attributes:
        matches: Shape (k,).
        overlaps: A symmetric matrix, shape (k, k).
        reference_length: The expected token count of that summary.
    """

    matches: Floats
    overlaps: Floats
    reference_length: float


def encode_passages(
    encoder: SentenceEncoder, pool_sentences: Callable[[int, int], Floats], spans: list[tuple[int, int]]
) -> Floats:
    """Return the outputs of `encoder` for all sentences of a text.

    Args:
        encoder: The layers over the sentences.
        pool_sentences: Returns their inputs, from a start and a stop index.
        spans: The start and stop index of each document in the text. A long one is split evenly.
    """
    if len(spans) == 1 and spans[0][1] <= MAX_PASSAGE_SENTENCES:
        return encoder.encode(pool_sentences(*spans[0]))
    return np.concatenate(
        [
            encoder.encode(pool_sentences(offset + start, offset + stop))
            for offset, end in spans
            for start, stop in split_evenly(end - offset, MAX_PASSAGE_SENTENCES)
        ]
    )


class Network:
    """The encoder and the reranker, with the weights of `model`."""

    def __init__(self, model: Model) -> None:
        arrays = {name: array.astype(np.float32) for name, array in model.weights.items()}

        def load_layer(name: str) -> tuple[Floats, Floats]:
            return arrays[f"{name}.weight"].T.copy(), arrays[f"{name}.bias"]

        # The word layer's last input is the idf. Its term and the bias are folded into the embeddings.
        word_weight, word_bias = load_layer("word")
        self._word_weight = word_weight[:-1]
        self._token_embeddings = arrays["rows.weight"] + np.outer(model.vocabulary.idf, word_weight[-1])
        self._shape_embeddings = arrays["shapes.weight"] + word_bias
        layer_names = "sentence", "context", "sentence_out"
        self._encoder = SentenceEncoder(
            [(arrays[f"{name}.weight"], arrays[f"{name}.bias"]) for name in layer_names]
        )
        self._reranker_weight = arrays["close.weight"].T.copy()
        self._word_output_weight, self._word_output_bias = load_layer("word_out")

    def encode(self, text: TokenizedDocument, features: Features) -> EncoderOutput:
        """Return the predictions for every sentence of `text`, from its `features`."""
        word_layer = WordLayer(self._word_weight, self._token_embeddings, self._shape_embeddings, features)
        outputs = encode_passages(
            self._encoder, partial(word_layer.pool_sentences, text.token_offsets), [(0, len(text.starts))]
        )
        mean_log_length = sum(outputs[:, _LOG_LENGTH_COLUMN].tolist()) / len(outputs)
        return EncoderOutput(
            outputs, BASE_REFERENCE_LENGTH * math.exp(min(mean_log_length, _MAX_LOG_LENGTH)), word_layer
        )

    def rerank(self, encoded: EncoderOutput, candidates: CandidateSet) -> MatchEstimate:
        """Return the expected matches of `candidates`, which are sentences of the `encoded` document."""
        outputs = encoded.sentence_outputs
        hidden = encoded.word_layer.compute_states(candidates).dot(self._reranker_weight)
        estimates = estimate_tokens(
            hidden, outputs, self._word_output_weight, self._word_output_bias, candidates
        )
        matches, overlaps = candidates.sum_token_estimates(estimates)
        return MatchEstimate(matches, overlaps, encoded.reference_length)
