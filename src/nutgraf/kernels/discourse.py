"""The layers of the discourse model. They read only the pretrained weights, whose shapes are fixed."""

from typing import Any

import cython
import numpy as np

from nutgraf.kernels.columns import (
    IMPORTANCE,
    IMPORTANCE_GATE,
    LABEL_COUNT,
    NOISE,
    PAIR_BIAS,
    POINT,
    POINT_GATE,
)
from nutgraf.utils.arrays import Floats

if not cython.compiled:
    from math import exp

    from nutgraf.kernels.network import sigmoid
    from nutgraf.kernels.types import (
        ByteVector,
        Float32,
        Float32Matrix,
        Float32Vector,
        Float64Matrix,
        Float64Vector,
        Index,
        IndexMatrix,
        IndexVector,
        prefetch,
    )

WORD_DIM = 16  # The loops have this size as a literal.
POOL_COUNT = 4  # The maximum, the mean and the first of the word states, and the heading.
_PREFETCH_DISTANCE = 8


@cython.final
@cython.cclass
class DiscourseLayers:
    """The layers that are not matrix products. One instance serves all documents.

    Args:
        weights: The float32 arrays of a `DiscourseModel`, by name.
    """

    _words: Float32Matrix
    _shapes: Float32Matrix
    _mentions: Float32Matrix
    _pair_weight: Float32Matrix
    _support_weight: Float32Vector
    _support_bias: Float32

    def __init__(self, weights: Any) -> None:
        self._words, self._shapes, self._mentions = weights["words"], weights["shapes"], weights["mentions"]
        self._pair_weight = weights["pair.weight"].T.copy()
        self._support_weight = weights["support.weight"][0]
        self._support_bias = weights["support.bias"][0]

    def pool_sentences(
        self,
        word_ids: IndexVector,
        shape_ids: ByteVector,
        token_offsets: IndexVector,
        analysis: Any,
        start: Index,
        stop: Index,
    ) -> Floats:
        """Concatenate the pooled word states and the features of the sentences from `start` to `stop`.

        A word's state is the ReLU of five embeddings: its word, shape and mention, and the previous token's
        word and shape, which are the second half of their rows.

        Args:
            word_ids: The id of each token, followed by those of the headings' tokens.
            shape_ids: The shape of each token.
            token_offsets: The index of each sentence's first token, followed by the document's token count.
            analysis: The document's `MentionAnalysis`.
            start: The index of the first sentence to pool.
            stop: The index after the last one.

        Returns:
            Shape (stop - start, POOL_COUNT * WORD_DIM + n_sentence_features).
        """
        mention_ids: ByteVector = analysis.mention_ids
        features: Float32Matrix = analysis.sentence_features
        structure: IndexMatrix = analysis.structure
        result = np.zeros((stop - start, POOL_COUNT * WORD_DIM + features.shape[1]), np.float32)
        pooled: Float32Matrix = result
        for row in range(stop - start):
            sentence: Index = start + row
            first_token: Index = token_offsets[sentence]
            self._pool_words(
                pooled, row, word_ids, shape_ids, mention_ids, first_token, token_offsets[sentence + 1]
            )
            heading_start: Index = structure[sentence, 1]
            heading_stop: Index = structure[sentence, 2]
            if (
                row
                and heading_start == structure[sentence - 1, 1]
                and heading_stop == structure[sentence - 1, 2]
            ):
                for unit in range(48, 64):
                    pooled[row, unit] = pooled[row - 1, unit]
            else:
                for token in range(heading_start, heading_stop):
                    for unit in range(16):
                        pooled[row, 48 + unit] = max(
                            pooled[row, 48 + unit], self._words[word_ids[token], unit]
                        )
            for feature in range(features.shape[1]):
                pooled[row, 64 + feature] = features[sentence, feature]
        return result

    @cython.cfunc
    def _pool_words(
        self,
        pooled: Float32Matrix,
        row: Index,
        word_ids: IndexVector,
        shape_ids: ByteVector,
        mention_ids: ByteVector,
        first_token: Index,
        stop_token: Index,
    ) -> None:
        """Write the maximum, the mean and the first of the tokens' states to `pooled[row]`."""
        # With local arrays of a literal size, the C compiler vectorizes the loops over the units.
        maxima = cython.declare(cython.float[16])  # type: ignore[misc, valid-type]
        sums = cython.declare(cython.float[16])  # type: ignore[misc, valid-type]
        previous = cython.declare(cython.float[16])  # type: ignore[misc, valid-type]
        zero: Float32 = 0
        length: Float32 = cython.cast(cython.float, stop_token - first_token)
        for unit in range(16):
            maxima[unit] = sums[unit] = previous[unit] = zero
        for token in range(first_token, stop_token):
            if cython.compiled and token + _PREFETCH_DISTANCE < len(word_ids):
                prefetch(cython.address(self._words[word_ids[token + _PREFETCH_DISTANCE], 0]))
                prefetch(cython.address(self._words[word_ids[token + _PREFETCH_DISTANCE], 16]))
                prefetch(cython.address(self._words[word_ids[token + _PREFETCH_DISTANCE], 31]))
            word: Index = word_ids[token]
            shape: Index = shape_ids[token]
            mention: Index = mention_ids[token]
            for unit in range(16):
                state: Float32 = self._words[word, unit] + self._shapes[shape, unit]
                state = max(state + self._mentions[mention, unit] + previous[unit], zero)
                maxima[unit] = max(maxima[unit], state)
                sums[unit] += state
                previous[unit] = self._words[word, 16 + unit] + self._shapes[shape, 16 + unit]
            if token == first_token:
                for unit in range(16):
                    pooled[row, 32 + unit] = sums[unit]
        for unit in range(16):
            pooled[row, unit], pooled[row, 16 + unit] = maxima[unit], sums[unit]
            pooled[row, 16 + unit] /= length

    def activate_outputs(self, outputs: Float32Matrix, general_outputs: Float32Matrix) -> Floats:
        """Convert the columns of `outputs` in place.

        `IMPORTANCE` stays a logit, `POINT` becomes a distribution over the sentences, and the other labels
        become probabilities.

        Args:
            outputs: A row for each sentence.
            general_outputs: The general network's rows, which start with its logit. The gates weigh that.

        Returns:
            For each sentence and for the end, the expected number of earlier sentences that are not noise.
        """
        result = np.empty(outputs.shape[0] + 1)
        positions: Float64Vector = result
        positions[0] = 0
        max_logit: float = -1e30
        for sentence in range(outputs.shape[0]):
            outputs[sentence, POINT] += outputs[sentence, POINT_GATE] * general_outputs[sentence, 0]
            outputs[sentence, IMPORTANCE] += outputs[sentence, IMPORTANCE_GATE] * general_outputs[sentence, 0]
            max_logit = max(max_logit, outputs[sentence, POINT])
            for column in range(LABEL_COUNT):
                if column != POINT and column != IMPORTANCE:
                    outputs[sentence, column] = sigmoid(outputs[sentence, column])
            positions[sentence + 1] = positions[sentence] + 1 - float(outputs[sentence, NOISE])
        total: float = 0
        for sentence in range(outputs.shape[0]):
            outputs[sentence, POINT] = exp(float(outputs[sentence, POINT]) - max_logit)
            total += float(outputs[sentence, POINT])
        for sentence in range(outputs.shape[0]):
            outputs[sentence, POINT] = float(outputs[sentence, POINT]) / total
        return result

    def predict_support(
        self,
        pair_features: Float32Matrix,
        outputs: Float32Matrix,
        sentence_indices: IndexVector,
        window_size: Index,
    ) -> Floats:
        """Predict whether each of k sentences gives a later one the context that it needs.

        Args:
            pair_features: The result of `MentionAnalysis.compute_pair_features`.
            outputs: A row for each sentence of the document.
            sentence_indices: As passed to that method.
            window_size: As passed to that method.

        Returns:
            Shape (k, k): the probability that the column supports the row.
        """
        result = np.zeros((len(sentence_indices), len(sentence_indices)))
        support: Float64Matrix = result
        dim: Index = len(self._support_weight)
        for dependent in range(len(sentence_indices)):
            for slot in range(min(window_size, dependent)):
                antecedent: Index = dependent - slot - 1
                logit: Float32 = self._support_bias
                for unit in range(dim):
                    hidden: Float32 = outputs[sentence_indices[dependent], PAIR_BIAS + unit]
                    hidden += outputs[sentence_indices[antecedent], PAIR_BIAS + dim + unit]
                    for feature in range(pair_features.shape[1]):
                        hidden += (
                            pair_features[dependent * window_size + slot, feature]
                            * self._pair_weight[feature, unit]
                        )
                    if hidden > 0:
                        logit += hidden * self._support_weight[unit]
                support[dependent, antecedent] = sigmoid(logit)
        return result
