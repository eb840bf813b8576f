"""Features that measure each sentence's relevance to a user's interests, for any scorer."""

from dataclasses import dataclass

import numpy as np

from nutgraf.kernels.matching import (
    add_embedding_scores,
    add_term_scores,
    add_topic_scores,
    compute_interest_directions,
    finish_relevance_features,
)
from nutgraf.personalization.matching import Matches
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.utils.arrays import Floats, Ints

# The first six features depend on the sentence itself, and the last two on its context.
FEATURE_NAMES = (
    "same words",
    "related words",
    "close to the interests as a whole",
    "closer to them than the document is",
    "interests named",
    "topics of the interests",
    "near other matches",
    "in a stretch of matches",
)


@dataclass(frozen=True, slots=True)
class RelevanceFeatures:
    """The relevance features of one document.

    Attributes:
        values: The features, from -1 to 1, shape (len(FEATURE_NAMES), n_sentences).
        relevance: A weighted sum of the sentence features, from 0 to 1, shape (n_sentences,).
        token_ids: The index in the embedding table of each token, shape (n_tokens,).
    """

    values: Floats
    relevance: Floats
    token_ids: Ints


def compute_relevance_features(matches: Matches, weights: Floats) -> RelevanceFeatures:
    """Return the relevance features of each sentence of a document.

    Args:
        matches: The matches of the interests in the document.
        weights: The weight of each interest, shape (n_interests,). An interest with weight 0 is ignored.
    """
    text, lexicon = matches.text, matches.lexicon
    values = np.zeros((len(FEATURE_NAMES), len(text)))
    add_term_scores(values, matches, weights)
    directions, entry_weights = compute_interest_directions(
        matches, weights, load_embedding_table().topicality
    )
    similarities = matches.entry_vectors.dot(directions.T)
    add_embedding_scores(values, similarities, entry_weights, lexicon.entry_ids, text.token_offsets)
    if matches.topics:
        add_topic_scores(values, matches.topics.shares, matches.topics.topics.masks, weights)
    relevance = finish_relevance_features(values, text.lengths)
    return RelevanceFeatures(values, relevance, lexicon.token_ids[lexicon.entry_ids])
