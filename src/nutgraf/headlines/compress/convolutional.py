"""The convolutional tagger that `nutgraf train compress` wrote in version 0.1.0. Such a model still loads.

It saw neither articles nor punctuation, and learnt no grammar. Its scores of the words are therefore combined
with the transition scores of the pretrained tagger.
"""

import zlib
from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np

from nutgraf.headlines.compress.tagger import HeadScores, Style, Tagger
from nutgraf.headlines.compress.tokens import SEPARATORS
from nutgraf.storage.model_directory import Weights, unpack_strings
from nutgraf.utils.arrays import Floats, sigmoid

_ARTICLES = ("a", "an", "the")
_DILATIONS = (1, 1, 2, 4)
# The ranges of feature IDs in the stored embedding table.
_SEPARATOR_IDS = {
    separator: feature_id
    for feature_id, separator in enumerate(product(("", ",", ";", ":", "-", "&"), ("", *_ARTICLES)), 1)
}
_START_ID, _END_ID, _UNKNOWN_WORD_ID, _FIRST_CASE_ID = range(25, 29)
_FIRST_POSITION_ID = 32
_FIRST_SUFFIX_ID = 48
_SUFFIX_BUCKET_COUNT = 1024


class ConvolutionalTagger:
    """Scores tokens as `Tagger` does.

    Args:
        weights: The arrays of the model directory.
        pretrained_tagger: Provides the transition scores.

    Raises:
        KeyError: If an array is missing.
        ValueError: If the arrays' shapes are inconsistent.
    """

    head_count = len(Style)

    def __init__(self, weights: Weights, pretrained_tagger: Tagger) -> None:
        words = unpack_strings(weights["words"])
        first_word_id = _FIRST_SUFFIX_ID + _SUFFIX_BUCKET_COUNT
        self._word_ids = {word: word_id for word_id, word in enumerate(words, first_word_id)}
        self._weights = {name: array.astype(np.float32) for name, array in weights.items()}
        self._pretrained_tagger = pretrained_tagger
        if len(weights["table.weight"]) != first_word_id + len(words):
            raise ValueError(f"table.weight has {len(weights['table.weight'])} rows for {len(words)} words")
        self.compute_keep_logits([])  # NumPy checks the remaining shapes.

    def score_tokens(self, tokens: Sequence[str], heads: Iterable[int]) -> list[HeadScores]:
        """Return the scores of `tokens` from each of `heads`, which are values of `Style`."""
        keep_logits = self.compute_keep_logits(tokens)
        return [
            HeadScores(transitions + keep_logits, sigmoid(keep_logits) * (keep_logits != 0))
            for transitions, _ in self._pretrained_tagger.score_tokens(tokens, heads)
        ]

    def compute_keep_logits(self, tokens: Sequence[str]) -> Floats:
        """Return the logit of keeping each position of `tokens`, or 0 where it is not a word."""
        positions, feature_ids = self._encode_words(tokens)
        states = self._weights["table.weight"][feature_ids].sum(1)
        for index, dilation in enumerate(_DILATIONS):
            windows = np.clip(np.arange(len(states))[:, None] + [-dilation, 0, dilation], 0, len(states) - 1)
            update = self._apply_layer(f"layers.{index}", states[windows].reshape(len(states), -1)).clip(0)
            states = states + update if index else update
        context = [states, np.maximum.accumulate(states), np.maximum.accumulate(states[::-1])[::-1]]
        states = states + self._apply_layer("whole", np.hstack(context)).clip(0)
        keep_logits = np.zeros(len(tokens) + 2, np.float32)
        keep_logits[positions] = self._apply_layer("heads", states)[1:-1, 0]
        return keep_logits

    def _apply_layer(self, name: str, inputs: Floats) -> Floats:
        """Return the output of the linear layer `name` for `inputs`."""
        return inputs @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _encode_words(self, tokens: Sequence[str]) -> tuple[list[int], list[list[int]]]:
        """Return the positions of the words among `tokens`, and their features between the two markers."""
        positions: list[int] = []
        feature_ids = [[_START_ID] * 5]
        punctuation = article = ""
        for position, token in enumerate(tokens, 1):
            word = token.strip('"“”()') or token
            lowercase = word.lower()
            if word in SEPARATORS or word == "&":
                punctuation = word if word.isascii() else "-"
            elif lowercase in _ARTICLES:
                article = lowercase
            else:
                feature_ids.append(
                    [
                        self._word_ids.get(lowercase, _UNKNOWN_WORD_ID),
                        _FIRST_SUFFIX_ID
                        + zlib.crc32(lowercase[-3:].encode(errors="replace")) % _SUFFIX_BUCKET_COUNT,
                        _FIRST_CASE_ID + (word[0].isupper() + word.isupper() if word[0].isalpha() else 3),
                        _SEPARATOR_IDS[punctuation, article],
                        _FIRST_POSITION_ID + min(int(len(positions) ** 0.7), 15),
                    ]
                )
                positions.append(position)
                punctuation = article = ""
        return positions, [*feature_ids, [_END_ID] * 5]
