"""The sentence-term matrix of a document, and the sentence similarity graphs that are derived from it.

A term is the stem of a word that is not a stop word. The full graph of a long document is never stored.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from nutgraf.kernels.tokens import number_distinct_keys
from nutgraf.methods.default.model import load_pretrained_model
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.tokenizer import get_stop_word_vocabulary
from nutgraf.utils.arrays import Bools, Floats, Ints, split_evenly

# A NumPy array for a short document, where that is faster, and otherwise a SciPy sparse array or a
# `LinearOperator`.
type Matrix = Any

_MAX_DENSE_SENTENCES = 200
_MAX_DENSE_ELEMENTS = 400_000
_DAMPING_FACTOR = 0.85
_CONVERGENCE_TOLERANCE = 1e-7  # The mean change per iteration, where the mean score is 1.
_MIN_DEGREE = 1e-9  # A node with a lower weighted degree is isolated.
_COSINE_THRESHOLD = 0.1  # Two sentences are adjacent if their cosine similarity is higher.
_MAX_WINDOW_SENTENCES = 3000  # About 60,000 words.


@dataclass(frozen=True, slots=True)
class TermMatrix:
    """A sparse matrix of term counts in coordinate format, with its nonzeros ordered by sentence.

    Attributes:
        sentence_count: The number of rows.
        token_term_ids: The term of each token, or -1 for a stop word, shape (n_tokens,).
        sentence_indices: The row of each nonzero, shape (n_nonzeros,).
        term_ids: The column of each nonzero, shape (n_nonzeros,).
        counts: The value of each nonzero, shape (n_nonzeros,).
        sentence_frequencies: The number of sentences that contain each term, shape (n_terms,).
        idf: The inverse document frequency of each term, from 0 to 1, shape (n_terms,). It comes from a news
            corpus for English, and from the document's sentences for other languages.
    """

    sentence_count: int
    token_term_ids: Ints
    sentence_indices: Ints
    term_ids: Ints
    counts: Ints
    sentence_frequencies: Ints
    idf: Floats

    @classmethod
    def from_text(cls, text: TokenizedDocument) -> TermMatrix:
        """Return the term counts of the sentences of `text`."""
        is_stop_word = get_stop_word_vocabulary(text.language).contains(text.tokens.hashes)
        content_indices = (~is_stop_word).nonzero()[0]
        if text.language == "en":  # The pretrained vocabulary is several times faster than a stemmer.
            vocabulary = load_pretrained_model().vocabulary
            token_ids, stem_keys = vocabulary.lookup_tokens(text.tokens.hashes.take(content_indices))
        else:
            stem_keys = text.stems[0].take(content_indices).astype(np.uint32)

        content_term_ids, first_indices = number_distinct_keys(stem_keys)
        term_count = len(first_indices)
        token_term_ids = np.full(len(text.tokens), -1)
        token_term_ids[content_indices] = content_term_ids

        flat_indices, counts = np.unique(
            text.token_sentence_indices.take(content_indices) * term_count + content_term_ids,
            return_counts=True,
        )
        sentence_indices, term_ids = np.divmod(flat_indices, max(term_count, 1))
        sentence_frequencies = np.bincount(term_ids, minlength=term_count)
        if text.language == "en":
            idf: Floats = vocabulary.idf.take(token_ids[first_indices])
        else:
            idf = 1 - np.log(sentence_frequencies) / np.log(len(text) + 1)
        return cls(len(text), token_term_ids, sentence_indices, term_ids, counts, sentence_frequencies, idf)

    def sum_by_sentence(self, values: Floats | Ints | Bools) -> Floats:
        """Return the sum in each sentence of `values`, which has shape (n_nonzeros,)."""
        return np.bincount(self.sentence_indices, values, self.sentence_count).astype(float, copy=False)

    def build_matrix(self, values: Floats) -> Matrix:
        """Return the matrix of shape (n_sentences, n_terms) that has `values` as its nonzeros."""
        shape = row_count, column_count = self.sentence_count, len(self.idf)
        if row_count <= _MAX_DENSE_SENTENCES and row_count * column_count <= _MAX_DENSE_ELEMENTS:
            matrix = np.zeros(shape)
            matrix[self.sentence_indices, self.term_ids] = values
            return matrix
        from scipy.sparse import csr_array

        row_offsets = self.sentence_indices.searchsorted(np.arange(row_count + 1))
        return csr_array((values, self.term_ids, row_offsets), shape)

    def compute_tf_idf_vectors(self) -> Matrix:
        """Return the L2-normalized tf-idf vector of each sentence, shape (n_sentences, n_terms)."""
        tf_idf = self.counts * self.idf.take(self.term_ids)
        norms = np.sqrt(self.sum_by_sentence(tf_idf * tf_idf))
        return self.build_matrix(tf_idf / norms.take(self.sentence_indices))


@dataclass(frozen=True)
class LinearOperator:
    """A symmetric matrix that is defined by its product with a vector, and never stored.

    Attributes:
        multiply_vector: Returns the matrix-vector product.
        shape: The number of rows and columns.
    """

    multiply_vector: Callable[[Floats], Floats]
    shape: tuple[int, int]

    def __matmul__(self, vector: Floats) -> Floats:
        return self.multiply_vector(vector)


def compute_pagerank(edge_weights: Matrix) -> Floats:
    """Return the PageRank of each node of the graph with the symmetric matrix `edge_weights`.

    The result solves `scores = (1 - d) + d * edge_weights @ (scores / degrees)`, with damping factor `d`.
    """
    node_count = edge_weights.shape[0]
    degrees = edge_weights @ np.ones(node_count)
    transition_scales = _DAMPING_FACTOR * (degrees > _MIN_DEGREE) / np.maximum(degrees, _MIN_DEGREE)
    if isinstance(edge_weights, np.ndarray):
        coefficients = np.identity(node_count) - edge_weights * transition_scales
        return np.linalg.solve(coefficients, np.full(node_count, 1 - _DAMPING_FACTOR))
    scores: Floats = np.ones(node_count)
    while True:  # Each iteration multiplies the error by at most the damping factor.
        previous_scores = scores
        scores = 1 - _DAMPING_FACTOR + edge_weights @ (scores * transition_scales)
        if np.abs(scores - previous_scores).mean() < _CONVERGENCE_TOLERANCE:
            return scores


def compute_cosine_similarities(vectors: Matrix) -> Matrix:
    """Return the pairwise similarities of the rows of `vectors` (of norm 1 or 0), with a zero diagonal."""
    if isinstance(vectors, np.ndarray) and len(vectors) <= _MAX_DENSE_SENTENCES:
        similarities = vectors @ vectors.T
        np.fill_diagonal(similarities, 0)
        return similarities
    diagonal, transposed = (vectors * vectors).sum(1), vectors.T
    return LinearOperator(
        lambda vector: vectors @ (transposed @ vector) - diagonal * vector, (len(diagonal), len(diagonal))
    )


def sum_cosine_similarities(vectors: Matrix) -> Floats:
    """Return, for each row of `vectors` (of norm 1 or 0), the sum of its similarities to the other rows."""
    return compute_cosine_similarities(vectors) @ np.ones(vectors.shape[0])


def build_adjacency_matrices(vectors: Matrix) -> Iterator[Matrix]:
    """Yield the 0/1 adjacency matrix of each window of consecutive rows of `vectors` (of norm 1 or 0).

    Two rows are adjacent if their cosine similarity is above a threshold, so a nonzero row is adjacent to
    itself. Thresholding takes quadratic time, which is why a long document is split into windows.
    """
    for start, stop in split_evenly(vectors.shape[0], _MAX_WINDOW_SENTENCES):
        window = vectors[start:stop]
        yield (window @ window.T > _COSINE_THRESHOLD).astype(float)


def compute_degrees(vectors: Matrix) -> Floats:
    """Return the degree of each row of `vectors` in the graphs of `build_adjacency_matrices`."""
    return np.concatenate([adjacency.sum(1) for adjacency in build_adjacency_matrices(vectors)])
