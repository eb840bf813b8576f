"""The topics of a user's interests, and their matches in a document.

A broad interest, such as "sports", names a set of topics and matches where those win the competition among
all topics. A narrow one, such as "chess", matches by its words, and its topics only decide their sense.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nutgraf.kernels.topics import restrict_levels
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.topics import KEYS_PER_TOKEN, TopicScores, load_topic_model
from nutgraf.utils.arrays import Floats, Ints

# Odds, relative to those from which a document is about a set of topics.
_MIN_SENTENCE_ODDS = 5  # Higher than 1, because a document has many sentences that may match by chance.
_MIN_RELATED_WORD_ODDS = 0.5
_MIN_AMBIGUOUS_NAME_ODDS = 1

# A narrow interest has the topics that its own words indicate, if they indicate one clearly.
_MIN_NARROW_PROBABILITY = 0.1
_MIN_NARROW_PROBABILITY_RATIO = 0.15

_MAX_MATCH_PROBABILITY = 0.9  # for an interest that joins most topics
_MIN_LEADING_FRACTION = 0.7
_MAX_EVIDENCE_TOKENS = 4
_EPSILON = 1e-6


class InterestTopics:
    """The topics of a list of interests, compiled once for any number of documents.

    Args:
        interests: The text of each interest, or "" for one that has no topics.
        is_name: Whether each is a proper name, which has topics only if it is the name of one.
        mute_count: How many of the last `interests` are mutes. A muted word matches in any sense.

    Attributes:
        masks: The topics of each interest, shape (n_interests, n_topics).
        is_broad: Whether each interest names its topics, shape (n_interests,).
        is_ambiguous: Whether each is a name of topics that often has another sense.
        has_broad: Whether any is broad.
        is_all_broad: Whether all are.
        match_odds: The odds from which a document is about an interest's topics; 0 if it has none.
        min_sentence_shares: The probability that a sentence needs for a semantic match.
        min_mention_shares: The probability that a sentence needs for a lexical match.
    """

    def __init__(self, interests: Sequence[str], is_name: Sequence[bool], mute_count: int) -> None:
        model = load_topic_model()
        probabilities = model.score_texts(interests)
        max_probabilities = probabilities.max(1, keepdims=True)
        self.masks = (probabilities > _MIN_NARROW_PROBABILITY_RATIO * max_probabilities) & (
            (max_probabilities > _MIN_NARROW_PROBABILITY) & ~np.array(is_name, np.bool_)[:, None]
        )
        self.is_broad = np.zeros(len(interests), np.bool_)
        for index, interest in enumerate(interests):
            if (mask := model.resolve_name(interest)) is not None:
                self.masks[index], self.is_broad[index] = mask, True
        self.has_broad, self.is_all_broad = bool(self.is_broad.any()), bool(self.is_broad.all())
        self._memberships = self.masks.T.astype(np.float32)
        thresholds = model.config.match_probability * self.masks.sum(1) ** model.config.match_size_exponent
        thresholds = thresholds.clip(None, _MAX_MATCH_PROBABILITY)
        self.match_odds: Floats = thresholds / (1 - thresholds)
        odds = self.match_odds * np.where(self.is_broad, _MIN_SENTENCE_ODDS, _MIN_RELATED_WORD_ODDS)
        self.min_sentence_shares: Floats = odds / (1 + odds)
        self.is_ambiguous = list(map(model.is_ambiguous_name, interests))
        odds = self.match_odds * _MIN_AMBIGUOUS_NAME_ODDS * self.is_ambiguous
        odds[len(odds) - mute_count :] = 0
        self.min_mention_shares: Floats = odds / (1 + odds)

    def match_document(self, text: TokenizedDocument) -> TopicMatches:
        """Return how much the English `text` is about the topics of each interest."""
        scores: TopicScores = vars(text).get("topic_scores") or load_topic_model().score_document(text)
        if text.is_long:  # It may be matched again, with other interests.
            vars(text)["topic_scores"] = scores
        return TopicMatches(self, scores, scores.probabilities.dot(self._memberships))


class TopicMatches(NamedTuple):
    """How much a document and its sentences are about the topics of each interest.

    Attributes:
        topics: The topics of the interests.
        scores: The document's topics.
        shares: The total probability of each interest's topics, in each sentence and then in the document;
            shape (n_sentences + 1, n_interests).
    """

    topics: InterestTopics
    scores: TopicScores
    shares: Floats

    def has_candidates(self) -> bool:
        """Return whether a sentence has enough of an interest's topics for a semantic match."""
        return bool(np.count_nonzero(self.shares >= self.topics.min_sentence_shares))

    def restrict_levels(self, text: TokenizedDocument, levels: Ints) -> None:
        """Replace the semantic `levels` of `text`, which were found by embedding, by those of its topics."""
        restrict_levels(
            levels, self.shares, self.topics, self.scores.row_offsets, text.token_offsets, load_topic_model()
        )

    def get_document_odds(self, interest_index: int) -> float:
        """Return the odds that the document is about the topics of `interest_index`; from 1 it is."""
        share = self.shares.item(-1, interest_index)
        return float(share / max(1 - share, _EPSILON) / self.topics.match_odds.item(interest_index))

    def get_topic_name(self, interest_index: int) -> str | None:
        """Return the document's topic among those of `interest_index`, or None if none clearly leads."""
        probabilities = self.scores.probabilities[-1] * self.topics.masks[interest_index]
        topic = probabilities.argmax()
        is_clear = probabilities.item(topic) > _MIN_LEADING_FRACTION * self.shares.item(-1, interest_index)
        return load_topic_model().topic_names[topic] if is_clear else None

    def has_evidence(self, interest_index: int) -> bool:
        """Return whether a word of the document indicates the topics of `interest_index`."""
        weights = load_topic_model().weigh_tokens(self.scores.row_offsets, self.topics.masks[interest_index])
        return bool(weights.item(weights.argmax()) >= 1)

    def find_evidence(
        self, text: TokenizedDocument, interest_index: int, start: int, end: int
    ) -> list[tuple[int, int]]:
        """Return the spans in `text` that most indicate the topics of `interest_index`, in document order.

        They consist of tokens in the range `start:end`. Adjacent tokens form one span.
        """
        row_offsets = self.scores.row_offsets[KEYS_PER_TOKEN * start : KEYS_PER_TOKEN * end]
        weights = load_topic_model().weigh_tokens(row_offsets, self.topics.masks[interest_index])
        indices = (weights >= 1).nonzero()[0].tolist()
        indices.sort(key=weights.item, reverse=True)
        spans: list[tuple[int, int]] = []
        for index in sorted(indices[:_MAX_EVIDENCE_TOKENS]):
            span_start, span_end = (
                text.tokens.starts.item(start + index),
                text.tokens.ends.item(start + index),
            )
            if spans and spans[-1][1] + 1 == span_start:
                span_start = spans.pop()[0]
            spans.append((span_start, span_end))
        return spans
