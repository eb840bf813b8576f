"""The layers of the default model's network. BLAS computes the large matrix products, and loops do the rest.

`Model.load` validates the shapes of the weights.
"""

from typing import Any

import cython
import numpy as np

from nutgraf.utils.arrays import Floats

if not cython.compiled:
    from math import exp

    from nutgraf.kernels.tokens import HashTable
    from nutgraf.kernels.types import (
        ByteVector,
        Float32,
        Float32Matrix,
        Float32Vector,
        Float64Matrix,
        Float64Vector,
        Index,
        IndexVector,
        prefetch,
    )

_MATCH_BIAS_COLUMN = 2
_PREFETCH_DISTANCE = 8


@cython.final
@cython.cclass
class CandidateSet:
    """The few sentences that are reranked, and their tokens.

    Args:
        sentence_indices: The indices of the k candidates.
        token_offsets: The index of each sentence's first token, followed by the document's token count.
        term_ids: An id for each token of the document that is equal for equal stems.

    Attributes:
        sentence_indices: Those indices, as an array.
        lengths: The token count of each candidate.
        token_indices: The indices of all their tokens, in order.

    Raises:
        IndexError: If the document has no sentence at one of `sentence_indices`.
    """

    sentence_indices: Any = cython.declare(object, visibility="readonly")
    lengths: Any = cython.declare(object, visibility="readonly")
    token_indices: Any = cython.declare(object, visibility="readonly")
    _sentence_indices: IndexVector
    _lengths: IndexVector
    _token_indices: IndexVector
    _term_numbers: IndexVector
    _term_count: Index

    def __init__(
        self, sentence_indices: list[int], token_offsets: IndexVector, term_ids: IndexVector
    ) -> None:
        self.sentence_indices = np.empty(len(sentence_indices), np.intp)
        self._sentence_indices = self.sentence_indices
        self.lengths = np.empty(len(sentence_indices), np.intp)
        self._lengths = self.lengths
        token_count: Index = 0
        for candidate in range(len(sentence_indices)):
            sentence: Index = sentence_indices[candidate]
            if not 0 <= sentence < len(token_offsets) - 1:
                raise IndexError(
                    f"sentence {sentence} is out of range for {len(token_offsets) - 1} sentences"
                )
            self._sentence_indices[candidate] = sentence
            self._lengths[candidate] = token_offsets[sentence + 1] - token_offsets[sentence]
            token_count += self._lengths[candidate]

        # The terms are numbered again, so that a bag of terms is as small in a book as in an article.
        self.token_indices = np.empty(token_count, np.intp)
        self._token_indices = self.token_indices
        self._term_numbers = np.empty(token_count, np.intp)
        self._term_count = 0
        terms: HashTable = HashTable(token_count)
        row: Index = 0
        for candidate in range(len(sentence_indices)):
            sentence = self._sentence_indices[candidate]
            for token in range(token_offsets[sentence], token_offsets[sentence + 1]):
                self._token_indices[row] = token
                term_number: Index = terms.setdefault(term_ids[token], self._term_count + 1) - 1
                self._term_numbers[row] = term_number
                self._term_count = max(self._term_count, term_number + 1)
                row += 1

    def sum_token_estimates(self, estimates: Float64Matrix) -> tuple[Floats, Floats]:
        """Sum each candidate's expected matches, and compute the dot products of their bags of terms.

        Args:
            estimates: The expected matches and the overlap weight of each of `token_indices`, shape (n, 2).

        Returns:
            The matches, shape (k,), and the overlaps, shape (k, k).
        """
        candidate_count: Index = len(self._lengths)
        results = np.zeros(candidate_count), np.zeros((candidate_count, candidate_count))
        matches: Float64Vector = results[0]
        overlaps: Float64Matrix = results[1]
        bags: Float64Matrix = np.zeros((self._term_count, candidate_count))
        first_row: Index = 0
        for candidate in range(candidate_count):
            stop_row: Index = first_row + self._lengths[candidate]
            for row in range(first_row, stop_row):
                matches[candidate] += estimates[row, 0]
                bags[self._term_numbers[row], candidate] += estimates[row, 1]
            for other in range(candidate + 1):
                overlap: float = 0
                for row in range(first_row, stop_row):
                    overlap += estimates[row, 1] * bags[self._term_numbers[row], other]
                overlaps[candidate, other] = overlaps[other, candidate] = overlap
            first_row = stop_row
        return results


@cython.final
@cython.cclass
class WordLayer:
    """`relu(token_embeddings[token_id] + shape_embeddings[shape_id] + word_features @ weight)`.

    An instance serves one document. A state is computed on demand, so that a book's states are never stored.

    Args:
        weight: Shape (6, word_dim).
        token_embeddings: Shape (vocabulary_size, word_dim).
        shape_embeddings: Shape (SHAPE_COUNT, word_dim).
        features: The document's `Features`.
    """

    _weight: Float32Matrix
    _token_embeddings: Float32Matrix
    _shape_embeddings: Float32Matrix
    _token_ids: IndexVector
    _shape_ids: ByteVector
    _word_features: Float32Matrix
    _sentence_features: Float32Matrix

    def __init__(
        self,
        weight: Float32Matrix,
        token_embeddings: Float32Matrix,
        shape_embeddings: Float32Matrix,
        features: Any,
    ) -> None:
        self._weight, self._token_embeddings, self._shape_embeddings = (
            weight,
            token_embeddings,
            shape_embeddings,
        )
        self._token_ids, self._shape_ids = features.token_ids, features.shape_ids
        self._word_features, self._sentence_features = features.word_features, features.sentence_features

    def pool_sentences(self, token_offsets: IndexVector, start: Index, stop: Index) -> Floats:
        """Concatenate the mean word state, the first word state and the features of each sentence.

        Args:
            token_offsets: The index of each sentence's first token, followed by the document's token count.
            start: The index of the first sentence to pool.
            stop: The index after the last one.

        Returns:
            Shape (stop - start, 2 * word_dim + n_sentence_features).
        """
        word_dim: Index = self._weight.shape[1]
        result = np.zeros((stop - start, 2 * word_dim + self._sentence_features.shape[1]), np.float32)
        pooled: Float32Matrix = result
        for row in range(stop - start):
            first_token: Index = token_offsets[start + row]
            length: Index = token_offsets[start + row + 1] - first_token
            self._add_state(pooled, row, first_token)
            for unit in range(word_dim):
                pooled[row, word_dim + unit] = pooled[row, unit]
            for token in range(first_token + 1, first_token + length):
                self._add_state(pooled, row, token)
            for unit in range(word_dim):
                pooled[row, unit] /= length
            for feature in range(self._sentence_features.shape[1]):
                pooled[row, 2 * word_dim + feature] = self._sentence_features[start + row, feature]
        return result

    def compute_states(self, candidates: CandidateSet) -> Floats:
        """Return the state of each token of `candidates`, shape (n_tokens, word_dim)."""
        result = np.zeros((len(candidates._token_indices), self._weight.shape[1]), np.float32)
        states: Float32Matrix = result
        for row in range(states.shape[0]):
            self._add_state(states, row, candidates._token_indices[row])
        return result

    @cython.cfunc
    @cython.inline
    def _add_state(self, sums: Float32Matrix, row: Index, token: Index) -> None:
        """Add the state of `token` to the first `word_dim` columns of `sums[row]`."""
        if cython.compiled and token + _PREFETCH_DISTANCE < len(self._token_ids):
            next_id: Index = self._token_ids[token + _PREFETCH_DISTANCE]
            prefetch(cython.address(self._token_embeddings[next_id, 0]))
            prefetch(cython.address(self._token_embeddings[next_id, self._weight.shape[1] - 1]))
        token_id: Index = self._token_ids[token]
        shape_id: Index = self._shape_ids[token]
        # With the six features in scalars, the C compiler vectorizes the loop over the units.
        x0: Float32 = self._word_features[token, 0]
        x1: Float32 = self._word_features[token, 1]
        x2: Float32 = self._word_features[token, 2]
        x3: Float32 = self._word_features[token, 3]
        x4: Float32 = self._word_features[token, 4]
        x5: Float32 = self._word_features[token, 5]
        zero: Float32 = 0
        for unit in range(self._weight.shape[1]):
            state: Float32 = self._token_embeddings[token_id, unit] + self._shape_embeddings[shape_id, unit]
            state += x0 * self._weight[0, unit] + x1 * self._weight[1, unit] + x2 * self._weight[2, unit]
            state += x3 * self._weight[3, unit] + x4 * self._weight[4, unit] + x5 * self._weight[5, unit]
            sums[row, unit] += max(state, zero)


@cython.final
@cython.cclass
class SentenceEncoder:
    """The three layers over the sentences, which both networks have. One instance serves all documents.

    The second layer adds to each state the ReLU of a linear function of four states: those of the previous
    sentence, of itself and of the next, and their mean over the passage.

    Args:
        layers: The float32 weight and bias of each layer, shaped as in PyTorch.
    """

    _input_weight: object
    _message_weight: object
    _output_weight: object
    _mean_weight: Float32Matrix
    _input_bias: Float32Vector
    _context_bias: Float32Vector
    _output_bias: Float32Vector

    def __init__(self, layers: list[tuple[Any, Any]]) -> None:
        input_weight, context_weight, output_weight = [weight.T.copy() for weight, _ in layers]
        self._input_bias, self._context_bias, self._output_bias = [bias for _, bias in layers]
        self._input_weight, self._output_weight = input_weight, output_weight
        # It is equivalent to multiply the states before shifting them.
        weights = np.split(context_weight, 4)
        self._message_weight, self._mean_weight = np.hstack(weights[:3]), weights[3]

    def encode(self, inputs: Any) -> Floats:
        """Return the outputs for the `inputs` of a passage, each with a row for each of its sentences."""
        state_array = inputs.dot(self._input_weight)
        states: Float32Matrix = state_array
        zero: Float32 = 0
        for sentence in range(states.shape[0]):
            for unit in range(states.shape[1]):
                states[sentence, unit] = max(states[sentence, unit] + self._input_bias[unit], zero)
        self._add_context(states, state_array.dot(self._message_weight))
        result = state_array.dot(self._output_weight)
        outputs: Float32Matrix = result
        for sentence in range(outputs.shape[0]):
            for column in range(outputs.shape[1]):
                outputs[sentence, column] += self._output_bias[column]
        return result

    @cython.cfunc
    def _add_context(self, states: Float32Matrix, messages: Float32Matrix) -> None:
        """Apply the second layer to `states`, in place.

        A row of `messages` has what a sentence sends to the next sentence, to itself and to the previous one.
        """
        sentence_count: Index = states.shape[0]
        dim: Index = states.shape[1]
        shared: Float32Matrix = np.zeros((2, dim), np.float32)  # the sum of the states, and what all receive
        for sentence in range(sentence_count):
            for unit in range(dim):
                shared[0, unit] += states[sentence, unit]
        for source in range(dim):
            mean: Float32 = shared[0, source] / sentence_count
            for unit in range(dim):
                shared[1, unit] += mean * self._mean_weight[source, unit]
        zero: Float32 = 0
        for sentence in range(sentence_count):
            for unit in range(dim):
                update: Float32 = shared[1, unit] + self._context_bias[unit] + messages[sentence, dim + unit]
                if sentence > 0:
                    update += messages[sentence - 1, unit]
                if sentence + 1 < sentence_count:
                    update += messages[sentence + 1, 2 * dim + unit]
                states[sentence, unit] += max(update, zero)


def estimate_tokens(
    hidden: Float32Matrix,
    sentence_outputs: Float32Matrix,
    weight: Float32Matrix,
    bias: Float32Vector,
    candidates: CandidateSet,
) -> Floats:
    """Finish the reranker: `sigmoid(relu(hidden + sentence bias) @ weight + bias)`.

    Args:
        hidden: The projected state of each token of `candidates`, shape (n_tokens, reranker_dim).
        sentence_outputs: A row for each sentence of the document. The last `reranker_dim` columns are a bias.
        weight: Shape (reranker_dim, 3), for a word match, a bigram match and the overlap weight.
        bias: Shape (3,).
        candidates: The sentences.

    Returns:
        Each token's expected word and bigram matches, and its overlap weight, shape (n_tokens, 2).
        A sentence's first token also includes the matches that the sentence has beyond those of its words.
    """
    result = np.empty((hidden.shape[0], 2))
    estimates: Float64Matrix = result
    bias_column: Index = sentence_outputs.shape[1] - hidden.shape[1]
    zero: Float32 = 0
    first_row: Index = 0
    for candidate in range(len(candidates._sentence_indices)):
        sentence: Index = candidates._sentence_indices[candidate]
        for row in range(first_row, first_row + candidates._lengths[candidate]):
            word_logit: Float32 = bias[0]
            bigram_logit: Float32 = bias[1]
            overlap_logit: Float32 = bias[2]
            for unit in range(hidden.shape[1]):
                hidden[row, unit] = max(
                    hidden[row, unit] + sentence_outputs[sentence, bias_column + unit], zero
                )
            for unit in range(hidden.shape[1]):
                word_logit += hidden[row, unit] * weight[unit, 0]
                bigram_logit += hidden[row, unit] * weight[unit, 1]
                overlap_logit += hidden[row, unit] * weight[unit, 2]
            estimates[row, 0] = sigmoid(word_logit) + sigmoid(bigram_logit)
            estimates[row, 1] = sigmoid(overlap_logit)
        estimates[first_row, 0] += sentence_outputs[sentence, _MATCH_BIAS_COLUMN]
        first_row += candidates._lengths[candidate]
    return result


def sigmoid(logit: float) -> float:
    """Return the logistic function of `logit`."""
    return 1 / (1 + exp(min(-logit, 700)))
