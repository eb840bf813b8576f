"""Inference for the compression tagger: a bidirectional LSTM with a conditional random field on top.

A sentence of n tokens has n + 2 positions: a start marker, the tokens and an end marker. A compression is a
path from the first position to the last, and its score is the sum of its transitions' scores.
"""

import enum
import functools
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nutgraf.headlines.compress.tokens import normalize_token
from nutgraf.kernels.compression import run_lstm, score_transitions
from nutgraf.storage.model_directory import Weights, pack_strings, write_model
from nutgraf.utils.arrays import Floats, Ints, sigmoid

METHOD_NAME = "compress"
MAX_TOKENS = 80
SCALAR_OUTPUT_COUNT = 3  # After the gap vectors: the adjacency score, the keep score and a token logit.

# The word, its suffix and its shape share one embedding table, with a range of IDs for each.
FEATURE_COUNT = 3
PADDING_ID, UNKNOWN_WORD_ID, _START_ID, _END_ID, _FIRST_SHAPE_ID = range(5)
_SHAPE_BUCKET_COUNT = 509
_SUFFIX_BUCKET_COUNT = 2039
FIRST_WORD_ID = _FIRST_SHAPE_ID + _SHAPE_BUCKET_COUNT + _SUFFIX_BUCKET_COUNT

_SHAPE_TABLE = str.maketrans(
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789“”‘’`£€",
    "X" * 26 + "x" * 26 + "0" * 10 + "\"\"'''$$",
)
_DIGIT_TABLE = str.maketrans("123456789", "0" * 9)
_REPETITION_REGEX = re.compile(r"(?<=x)x+|(?<=XX)X+|(?<=0)0+|[^ -~]+")


class Style(enum.IntEnum):
    """The kinds of output. The tagger has an output head for each."""

    SENTENCE = 0
    HEADLINE = 1


# The pretrained tagger has a further head. Its transition scores are the logits that the transitions are
# grammatical, and its token logits are those of being a cue.
CHECK_HEAD = len(Style)


class HeadScores(NamedTuple):
    """The output of one head for the n positions of a sentence.

    Attributes:
        transitions: Shape (n, n). Entry [i, j] scores keeping j directly after i.
        probabilities: Shape (n,). For a `Style`, the probability that the reference has the position's word.
    """

    transitions: Floats
    probabilities: Floats


class Lexicon:
    """The tagger's vocabulary, which maps tokens to feature IDs.

    Args:
        words: The results of `get_lexicon_key` that have an embedding, in the order of their IDs.
    """

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self._word_ids = dict(zip(words, range(FIRST_WORD_ID, FIRST_WORD_ID + len(words)), strict=True))
        self._encode_token_cached = functools.lru_cache(50_000)(self._encode_token)

    def encode_features(self, tokens: Sequence[str]) -> Ints:
        """Return the feature IDs of the positions of `tokens`, shape (n_tokens + 2, FEATURE_COUNT)."""
        feature_ids = [_START_ID] * FEATURE_COUNT
        for token in tokens:
            feature_ids += self._encode_token_cached(token)
        return np.array(feature_ids + [_END_ID] * FEATURE_COUNT, np.int32).reshape(-1, FEATURE_COUNT)

    def _encode_token(self, token: str) -> tuple[int, int, int]:
        """Return the word ID, the suffix ID and the shape ID of `token`."""
        token = token.replace(" ", "")  # "12 %" is encoded as "12%".
        key = get_lexicon_key(token)
        word_id = self._word_ids.get(key) or self._word_ids.get(key.rpartition("-")[2], UNKNOWN_WORD_ID)
        suffix_bucket = zlib.crc32(key[-3:].encode(errors="replace")) % _SUFFIX_BUCKET_COUNT
        shape = _REPETITION_REGEX.sub("", token.translate(_SHAPE_TABLE))
        shape_id = _FIRST_SHAPE_ID + zlib.crc32(shape.encode()) % _SHAPE_BUCKET_COUNT
        return word_id, _FIRST_SHAPE_ID + _SHAPE_BUCKET_COUNT + suffix_bucket, shape_id


class Tagger:
    """Scores the compressions of a sentence.

    Args:
        lexicon: The vocabulary with which the network was trained.
        weights: The state dict of `nutgraf.training.headlines.tagger.TaggerNetwork`, as arrays.

    Attributes:
        head_count: The number of output heads.

    Raises:
        KeyError: If an array is missing.
        ValueError: If the arrays' shapes are inconsistent.
    """

    def __init__(self, lexicon: Lexicon, weights: Weights) -> None:
        self.lexicon = lexicon
        self._weights = weights
        self._table = weights["table.weight"]
        layer_count = sum(name.endswith("weight_hh_l0") for name in weights) // 2
        self._layers = [_prepare_layer(weights, index) for index in range(layer_count)]
        self._gap_weights = weights["gap_weights"].astype(np.float32)
        self.head_count = len(self._gap_weights)
        shape = (self.head_count, 3 * self._gap_weights.shape[-1] + SCALAR_OUTPUT_COUNT, -1)
        self._output_weights = weights["output.weight"].astype(np.float32).reshape(shape)
        self._output_biases = weights["output.bias"].astype(np.float32).reshape(*shape[:2], 1)
        if len(self._table) != FIRST_WORD_ID + len(lexicon.words):
            raise ValueError(f"table.weight has {len(self._table)} rows for {len(lexicon.words)} words")
        self.score_tokens([], Style)  # NumPy checks the remaining shapes.

    def score_tokens(self, tokens: Sequence[str], heads: Iterable[int]) -> list[HeadScores]:
        """Return the scores of `tokens` from each of `heads`, which are below `head_count`."""
        feature_ids = self.lexicon.encode_features(tokens)
        states = self._table.take(feature_ids.T, 0).astype(np.float32).sum(0)
        for input_weight, bias, recurrent_weights in self._layers:
            gate_inputs = states.dot(input_weight)
            gate_inputs += bias
            states = run_lstm(gate_inputs, recurrent_weights)
        results = []
        for head in heads:
            outputs = self._output_weights[head].dot(states.T)
            outputs += self._output_biases[head]
            results.append(
                HeadScores(score_transitions(outputs, self._gap_weights[head]), sigmoid(outputs[-1]))
            )
        return results

    def save(self, model_directory: Path, training_record: Mapping[str, object]) -> None:
        """Write the tagger to `model_directory` as float16, with `training_record` in its configuration.

        Raises:
            OSError: If `model_directory` cannot be written.
        """
        arrays = {name: array.astype(np.float16) for name, array in self._weights.items()}
        config = {"architecture": "lstm", "training": training_record}
        write_model(
            model_directory, METHOD_NAME, config, {**arrays, "words": pack_strings(self.lexicon.words)}
        )


def get_lexicon_key(token: str) -> str:
    """Return the word of `token` in lower case, with 0 for each digit."""
    return normalize_token(token).translate(_DIGIT_TABLE)


def _prepare_layer(weights: Weights, index: int) -> tuple[Floats, Floats, list[Floats]]:
    """Return the input weight, the bias and the recurrent weights of LSTM layer `index`, for `run_lstm`."""
    input_weight, recurrent_weight, input_bias, recurrent_bias = (
        np.stack(
            [weights[f"lstms.{2 * index + direction}.{name}_l0"].T for direction in range(2)],
            dtype=np.float32,
        )
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    gate_scales = np.array([0.5, 0.5, 1, 0.5], np.float32).repeat(recurrent_weight.shape[1])
    return (
        np.ascontiguousarray(np.hstack(list(input_weight * gate_scales))),
        ((input_bias + recurrent_bias) * gate_scales).ravel(),
        list(np.ascontiguousarray(recurrent_weight * gate_scales)),
    )
