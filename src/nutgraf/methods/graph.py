"""TextRank and LexRank, which score a sentence by its centrality in a sentence similarity graph."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nutgraf.methods.term_matrix import (
    LinearOperator,
    Matrix,
    TermMatrix,
    build_adjacency_matrices,
    compute_cosine_similarities,
    compute_degrees,
    compute_pagerank,
    sum_cosine_similarities,
)
from nutgraf.personalization.preferences import MatchResult
from nutgraf.selection.scores import Scores
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.utils.arrays import Floats, normalize_by_max

_MAX_SENTENCE_TERMS = 100  # TextRank clips a sentence's term count to this.


type LexRankVariant = Literal["threshold", "continuous", "degree"]


class TextRank:
    """TextRank (Mihalcea and Tarau 2004): PageRank on a graph whose edges are weighted by shared terms.

        similarity(i, j) = shared terms / (log |i| + log |j|)

    Difference from the paper: |i| is the term count plus 1, so that two one-term sentences do not divide
    by 0.
    """

    def score(self, text: TokenizedDocument, match: MatchResult | None = None) -> Scores:
        """Return the PageRank of the sentences of `text`, scaled to a maximum of 1. `match` is ignored."""
        similarities = _compute_textrank_similarities(TermMatrix.from_text(text))
        return Scores(normalize_by_max(compute_pagerank(similarities)))


@dataclass(frozen=True)
class LexRank:
    """LexRank (Erkan and Radev 2004): centrality in the graph of idf-modified cosine similarities.

    Differences from the paper: the continuous variant has no self-loops. Ties in degree are broken by the sum
    of similarities. Above 3,000 sentences, the variants with a threshold rank each window separately.

    Attributes:
        variant: "threshold" for PageRank on the unweighted graph, "continuous" for PageRank with the
            similarities as edge weights, or "degree" for the degree in the unweighted graph.
    """

    variant: LexRankVariant

    def score(self, text: TokenizedDocument, match: MatchResult | None = None) -> Scores:
        """Return the centrality of the sentences of `text`. `match` is ignored."""
        return Scores(compute_centrality(text, self.variant))


def compute_centrality(text: TokenizedDocument, variant: LexRankVariant) -> Floats:
    """Return the LexRank of each sentence of `text` under `variant`, scaled to a maximum of 1."""
    vectors = TermMatrix.from_text(text).compute_tf_idf_vectors()
    if variant == "continuous":
        centrality = compute_pagerank(compute_cosine_similarities(vectors))
    elif variant == "threshold":
        centrality = np.concatenate([compute_pagerank(graph) for graph in build_adjacency_matrices(vectors)])
    else:
        tie_breakers = np.maximum(sum_cosine_similarities(vectors), 0) / len(text)
        centrality = compute_degrees(vectors) + tie_breakers
    return normalize_by_max(centrality)


def _compute_textrank_similarities(term_matrix: TermMatrix) -> Matrix:
    """Return TextRank's similarity of each pair of sentences, with a zero diagonal."""
    log_lengths = np.log1p(term_matrix.sum_by_sentence(term_matrix.counts).clip(1, _MAX_SENTENCE_TERMS))
    incidence = term_matrix.build_matrix(np.ones(len(term_matrix.term_ids)))
    if not isinstance(incidence, np.ndarray):
        return _build_textrank_operator(term_matrix, log_lengths)
    similarities = incidence @ incidence.T / (log_lengths[:, None] + log_lengths)
    np.fill_diagonal(similarities, 0)
    return similarities


def _build_textrank_operator(term_matrix: TermMatrix, log_lengths: Floats) -> LinearOperator:
    """Return the similarity matrix as an operator whose product with a vector takes linear time."""
    # The denominator depends only on the two lengths, so grouping the sum by term and length is exact.
    distinct_lengths, length_ids = np.unique(log_lengths, return_inverse=True)
    inverse_denominators = 1 / (distinct_lengths[:, None] + distinct_lengths)
    sentence_count, length_count = term_matrix.sentence_count, len(distinct_lengths)

    is_shared = term_matrix.sentence_frequencies.take(term_matrix.term_ids) > 1
    sentence_indices = term_matrix.sentence_indices[is_shared]
    distinct_term_ids, shared_term_ids = np.unique(term_matrix.term_ids[is_shared], return_inverse=True)
    group_ids = shared_term_ids * length_count + length_ids.take(sentence_indices)
    diagonal = np.bincount(sentence_indices, minlength=sentence_count) / (2 * log_lengths)

    def multiply_vector(vector: Floats) -> Floats:
        group_sums = np.bincount(
            group_ids, vector.take(sentence_indices), len(distinct_term_ids) * length_count
        )
        contributions = (group_sums.reshape(-1, length_count) @ inverse_denominators).take(group_ids)
        return np.bincount(sentence_indices, contributions, sentence_count) - diagonal * vector

    return LinearOperator(multiply_vector, (sentence_count, sentence_count))
