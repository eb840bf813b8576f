"""Latent semantic analysis, with the personalized term weighting of Móro and Bieliková 2012.

A term's weight is its tf-idf, increased by the user's interest in it. A sentence's score is its norm in the
space of the main topics, each weighted by its singular value (Steinberger and Ježek 2004).

Differences from the paper: the weights are the square root of tf-idf, and a sentence vector is divided by the
square root of its norm; otherwise the longest sentences dominate the topics. The user's annotations are the
passages that they upvoted, and a term's semantic similarity to an interest also counts. There is no model of
a course's concepts or of the user's knowledge.
"""

import numpy as np

from nutgraf.methods.term_matrix import Matrix, TermMatrix
from nutgraf.personalization.preferences import MatchResult
from nutgraf.selection.scores import Scores
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.utils.arrays import Floats, normalize_by_max

_MIN_TOPICS = 3
_MAX_TOPICS = 20
_SENTENCES_PER_TOPIC = 30


class Lsa:
    """Scores sentences by their weight in the main latent topics."""

    def score(self, text: TokenizedDocument, match: MatchResult | None = None) -> Scores:
        """Return the scores of the sentences of `text`, with higher weights for the terms in `match`."""
        term_matrix = TermMatrix.from_text(text)
        term_count = len(term_matrix.idf)
        if match is None:
            return Scores(_compute_salience(term_matrix, np.ones(term_count)))
        term_interest = np.zeros(term_count + 1)  # Stop words have the id -1, so they go to the last element.
        np.maximum.at(term_interest, term_matrix.token_term_ids, match.compute_token_interest())
        term_scales = 1 + match.personalization_weight * term_interest[:-1]
        # No weight turns a single mention into a main topic. The scores are therefore not flagged as
        # personalized, and the selection still applies the preferences.
        return Scores(_compute_salience(term_matrix, term_scales))


def compute_topic_norms(matrix: Matrix, topic_count: int) -> Floats:
    """Return the norm of each row of U·Σ, in the SVD of `matrix` truncated to rank `topic_count`."""
    if min(matrix.shape) <= topic_count:
        return np.sqrt((matrix * matrix).sum(1))
    if isinstance(matrix, np.ndarray):
        eigenvalues, left_vectors = np.linalg.eigh(matrix @ matrix.T)
    else:
        from scipy.sparse.linalg import svds

        left_vectors, singular_values, _ = svds(matrix, topic_count, tol=1e-6, rng=0)
        eigenvalues = singular_values**2
    return np.sqrt(np.square(left_vectors[:, -topic_count:]) @ np.maximum(eigenvalues[-topic_count:], 0))


def _compute_salience(term_matrix: TermMatrix, term_scales: Floats) -> Floats:
    """Return each sentence's score from 0 to 1, with the term weights multiplied by `term_scales`."""
    tf_idf = term_matrix.counts * term_matrix.idf.take(term_matrix.term_ids)
    root_norms = term_matrix.sum_by_sentence(tf_idf).take(term_matrix.sentence_indices) ** 0.25
    weights = np.sqrt(tf_idf) / root_norms * term_scales.take(term_matrix.term_ids)
    topic_count = min(max(_MIN_TOPICS, term_matrix.sentence_count // _SENTENCES_PER_TOPIC), _MAX_TOPICS)
    return normalize_by_max(compute_topic_norms(term_matrix.build_matrix(weights), topic_count))
