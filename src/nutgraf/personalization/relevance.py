"""Relevance scores of entire documents for a user."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nutgraf.document import Document
from nutgraf.errors import OptionError
from nutgraf.personalization.explanation import (
    RelevanceReason,
    build_reason,
    combine_evidence,
    weigh_evidence,
)
from nutgraf.personalization.labels import match_label
from nutgraf.personalization.matching import Matches, find_matches
from nutgraf.personalization.preferences import UserPreferences
from nutgraf.profiles.interests import InterestsLike
from nutgraf.profiles.profile import Profile
from nutgraf.profiles.repository import normalize_label
from nutgraf.profiles.snapshot import ProfileSnapshot
from nutgraf.text.analysis import Source, TokenizedDocument, analyze_text
from nutgraf.text.keywords import Keywords, compute_keyword_weights, embed_keywords, extract_keywords
from nutgraf.text.language import parse_language_code
from nutgraf.text.topics import embed_topics, load_topic_model
from nutgraf.utils.arrays import Floats, normalize_l2
from nutgraf.utils.validation import is_pair_with_mapping

# The weights of the parts of a score. An interest's weight is 1.
_RATED_EMBEDDING_WEIGHT = 0.5
_RATED_TOPIC_WEIGHT = 0.7
_RATED_STEM_WEIGHT = 1.0
_LABEL_WEIGHT = 0.25

_LABEL_KEYS = ("category", "section")
_LABEL_CACHE_SIZE = 4096

type RelevanceItem = Source | tuple[Source, Mapping[str, str]]


@dataclass(frozen=True, slots=True)
class Relevance:
    """The relevance of one document to a user. The defaults describe a neutral document.

    Attributes:
        score: The value that `relevance` returns.
        reasons: One for each interest that the document is about, the most relevant first.
        mute_reasons: One for each mute that it is about. A passing mention is not enough.
        interest_scores: How well it fits each of `matched`, from about 0 to 1, without the interest's weight.
        rating_score: The part of `score` that comes from rated documents.
    """

    score: float = 0
    reasons: tuple[RelevanceReason, ...] = ()
    mute_reasons: tuple[RelevanceReason, ...] = ()
    interest_scores: Mapping[str, float] = field(default_factory=dict, hash=False)
    rating_score: float = 0

    @property
    def matched(self) -> tuple[str, ...]:
        """The interests that the document is about, the most relevant first."""
        return tuple(self.interest_scores)

    @property
    def muted(self) -> bool:
        """Whether the document is about a mute."""
        return bool(self.mute_reasons)


def relevance(
    texts: Iterable[RelevanceItem],
    *,
    profile: Profile | str | None = None,
    interests: InterestsLike | None = None,
    query: str | None = None,
    mute: InterestsLike | None = None,
    language: str | None = None,
) -> list[float]:
    """Score how relevant each document is to a user.

    Args:
        texts: The documents. An item may be a pair `(text, {"category": ..., "section": ...})`.
        profile: A `Profile`, or the name of a saved one.
        interests: Words and phrases to favor: a list, a comma-separated string or a mapping to weights.
        query: A question or a request in plain words.
        mute: Words and phrases to avoid, in the same forms as `interests`.
        language: An ISO 639-1 code. By default it is detected for each document.

    Returns:
        One score for each item, independent of the other items: about 0 for a neutral document, higher for
        a more relevant one, and negative for a muted or disliked one.

    Raises:
        OptionError: If an argument is invalid, or `profile`, `interests`, `query` and `mute` are all None.
        InputError: If a document exceeds the size limit.
        ProfileError: If `profile` cannot be loaded.
    """
    scorer = _create_scorer(texts, profile, interests, query, mute, language)
    return [scorer.score_document(*_parse_item(item), explain=False).score for item in texts]


def explain_relevance(
    texts: Iterable[RelevanceItem],
    *,
    profile: Profile | str | None = None,
    interests: InterestsLike | None = None,
    query: str | None = None,
    mute: InterestsLike | None = None,
    language: str | None = None,
) -> list[Relevance]:
    """Score each document as `relevance` does, and tell which interests and mutes it is about, and why.

    Args:
        texts: The documents. An item may be a pair `(text, {"category": ..., "section": ...})`, where the
            section may be the title of the item's feed.
        profile: A `Profile`, or the name of a saved one.
        interests: Words and phrases to favor: a list, a comma-separated string or a mapping to weights.
        query: A question or a request in plain words.
        mute: Words and phrases to avoid, in the same forms as `interests`.
        language: An ISO 639-1 code. By default it is detected for each document.

    Returns:
        One `Relevance` for each item, independent of the other items.

    Raises:
        OptionError: If an argument is invalid, or `profile`, `interests`, `query` and `mute` are all None.
        InputError: If a document exceeds the size limit.
        ProfileError: If `profile` cannot be loaded.
    """
    scorer = _create_scorer(texts, profile, interests, query, mute, language)
    return [scorer.score_document(*_parse_item(item)) for item in texts]


class RelevanceScorer:
    """Scores any number of documents for one user. Create a new scorer after the profile changes.

    Args:
        preferences: The user's preferences.
        language: An ISO 639-1 code. By default it is detected for each document.

    Raises:
        OptionError: If `language` is invalid.
        ProfileError: If the profile cannot be read.
    """

    def __init__(self, preferences: UserPreferences, language: str | None = None) -> None:
        # Ratings count through the snapshot's vectors, so their keywords are not matched as interests.
        self._compile_preferences = functools.cache(
            functools.partial(preferences.compile_for_language, include_learned=False)
        )
        self._match_label = functools.lru_cache(_LABEL_CACHE_SIZE)(match_label)
        self._snapshot = preferences.profile.get_snapshot() if preferences.profile else None
        self._language = None if language is None else parse_language_code(language)

    def score_document(
        self, source: object, labels: Mapping[str, object], *, explain: bool = True
    ) -> Relevance:
        """Return the relevance of one document.

        Args:
            source: A text, a `Document` or a list of sentences.
            labels: The document's "category" and "section", such as its feed's title. Both are optional.
            explain: Whether to find the reasons. Without them, only the scores of the result are set.

        Raises:
            OptionError: If `source` has another type, or a label is unknown or not a string.
            InputError: If `source` exceeds the size limit.
        """
        category, section = _parse_labels(labels)
        text, snapshot = analyze_text(source, self._language), self._snapshot
        score = rating_score = 0.0
        if snapshot:
            label_weights = (
                snapshot.categories.get(category.casefold(), 0),
                snapshot.sections.get(section.casefold(), 0),
            )
            score = _LABEL_WEIGHT * sum(label_weights)
        if not len(text):
            return Relevance(round(float(score), 6))

        preferences = self._compile_preferences(text.language)
        matches = find_matches(text, preferences.terms) if preferences else None
        keywords = extract_keywords(text, matches.lexicon if matches else None)
        document_vector = embed_keywords(keywords)
        if snapshot:
            rating_score = _score_ratings(snapshot, keywords, document_vector) + _score_rated_topics(
                snapshot, text, matches
            )
        if not (preferences and matches):
            return Relevance(round(score + rating_score, 6), rating_score=rating_score)

        label_levels = {
            label: self._match_label(label, preferences.terms, text.language)
            for label in (category, section)
            if label
        }
        evidence = weigh_evidence(preferences, matches, document_vector, label_levels)
        score = round(score + rating_score + combine_evidence(preferences, evidence), 6)
        if not explain:
            return Relevance(score, rating_score=rating_score)
        names, weights = (*preferences.names, *preferences.mutes), preferences.weights.tolist()
        matched = [item for item in evidence if item.is_match]
        # A score may be negative, so the weight alone does not put the interests before the mutes.
        matched.sort(
            key=lambda item: (
                item.phrase_index >= len(preferences.names),
                -weights[item.phrase_index] * item.score,
            )
        )
        reasons = [build_reason(names[item.phrase_index], item, matches) for item in matched]
        interest_count = sum(item.phrase_index < len(preferences.names) for item in matched)
        interest_scores = {
            names[item.phrase_index]: round(item.score, 6) for item in matched[:interest_count]
        }
        return Relevance(
            score,
            tuple(reasons[:interest_count]),
            tuple(reasons[interest_count:]),
            interest_scores,
            rating_score,
        )


def _create_scorer(
    texts: object, profile: object, interests: object, query: object, mute: object, language: str | None
) -> RelevanceScorer:
    """Validate the arguments of `relevance`, and return the scorer for them."""
    if isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable):
        raise OptionError(
            f"texts must be a list of texts, not a {type(texts).__name__}: put a single text in a list"
        )
    if profile is None and interests is None and query is None and mute is None:
        raise OptionError("relevance needs a user's preferences: give profile, interests, query or mute")
    return RelevanceScorer(UserPreferences(interests, query, mute, profile, None), language)


def _parse_item(item: Any) -> tuple[object, Mapping[str, object]]:
    """Return the text and the labels of `item`, an item of the `texts` of `relevance`."""
    source, labels = item if is_pair_with_mapping(item) else (item, {})
    if isinstance(source, Document):  # The title and the headings are strong evidence of the topic.
        source = f"{source.title or ''}\n\n{source.text}"
    return source, labels


def _parse_labels(labels: Mapping[str, object]) -> list[str]:
    """Validate `labels`, and return the category and the section. A missing one is ""."""
    if unknown_keys := labels.keys() - _LABEL_KEYS:
        raise OptionError(
            f"unknown label {min(map(repr, unknown_keys))}: a text may have a category and a section"
        )
    return [normalize_label(labels.get(key), key) or "" for key in _LABEL_KEYS]


def _score_ratings(snapshot: ProfileSnapshot, keywords: Keywords, document_vector: Floats) -> float:
    """Return a document's similarity to the rated ones, by embedding and by shared keyword stems."""
    if not len(snapshot.stem_ids):
        return 0
    stem_indices = snapshot.stem_ids.searchsorted(keywords.stem_ids)
    is_rated = snapshot.stem_ids.take(stem_indices, mode="clip") == keywords.stem_ids
    ranks = np.arange(len(keywords.token_ids))
    keyword_weights = normalize_l2(compute_keyword_weights(keywords.token_ids, ranks))
    stem_score = (snapshot.stem_weights.take(stem_indices, mode="clip") * is_rated).dot(keyword_weights)
    similarity = snapshot.preference_vector.dot(document_vector)
    return float(_RATED_EMBEDDING_WEIGHT * similarity + _RATED_STEM_WEIGHT * stem_score)


def _score_rated_topics(snapshot: ProfileSnapshot, text: TokenizedDocument, matches: Matches | None) -> float:
    """Return the similarity of the topics of `text` to those of the rated documents."""
    if text.language != "en" or not len(snapshot.stem_ids):
        return 0
    scores = matches.topics.scores if matches and matches.topics else load_topic_model().score_document(text)
    return _RATED_TOPIC_WEIGHT * float(snapshot.topic_vector.dot(embed_topics(scores.probabilities[-1])))
