"""Whether an entire document is about each interest and mute, and the reasons for a match."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from nutgraf.personalization.labels import LabelLevel
from nutgraf.personalization.matching import Matches
from nutgraf.personalization.preferences import MATCH_LEVEL_WEIGHTS, CompiledPreferences
from nutgraf.personalization.terms import MatchLevel
from nutgraf.personalization.topics import TopicMatches
from nutgraf.text.topics import normalize_topic_name
from nutgraf.utils.arrays import Floats, Ints

# The weights of the parts of a score, relative to the cosine similarity of the embeddings.
_PRESENCE_WEIGHT = 0.4
_TOPIC_SHARE_WEIGHT = 0.5
_ALL_INTERESTS_WEIGHT = 0.2
_MUTE_WEIGHT = 2.0

_PRESENCE_SATURATION_FACTOR = 0.3  # times the square root of the sentence count
_MUTE_SIMILARITY_WEIGHT = 0.5
_MUTE_SIMILARITY_THRESHOLD = 0.3
_INTEREST_SCORE_THRESHOLD = 0.3
_MUTE_SCORE_THRESHOLD = 0.5
_MENTIONED_ODDS_FACTOR = 2  # for a broad interest whose own words are in the text, or that a label lists
_MIN_AMBIGUOUS_NAME_SHARE = 0.35  # the probability that its topics need if it is their only evidence

_MAX_REASON_WORDS = 4


@dataclass(frozen=True, slots=True)
class RelevanceReason:
    """Why a document matches one interest or one mute. At least one of the last three attributes is set.

    Attributes:
        name: The interest or the mute, as the user gave it.
        words: Up to four words or phrases of the document that show the match.
        topic: The document's topic, if `name` is a broad subject and one of its topics clearly leads:
            "tennis" for "sports".
        label: The document's category or section, if that matches.
    """

    name: str
    words: tuple[str, ...] = ()
    topic: str | None = None
    label: str | None = None

    def __str__(self) -> str:
        topic = self.topic if self.topic and self.topic.casefold() != self.name.casefold() else ""
        words = ", ".join([word for word in self.words if word.casefold() != self.name.casefold()])
        evidence = f'filed under "{self.label}"' if self.label else ": ".join(filter(None, [topic, words]))
        return f"{self.name} ({evidence})" if evidence else self.name


class Evidence(NamedTuple):
    """How much a document is about one interest or mute.

    Attributes:
        phrase_index: Its index in the compiled preferences.
        score: From about 0 to about 1.
        presence: From 0 to 1: how often the document mentions it.
        is_match: Whether the document is about it.
        is_topic_match: Whether the document has its topic.
        label: The document's label that matches it, if any.
    """

    phrase_index: int
    score: float
    presence: float
    is_match: bool
    is_topic_match: bool
    label: str | None


def weigh_evidence(
    preferences: CompiledPreferences,
    matches: Matches,
    document_vector: Floats,
    label_levels: Mapping[str, Ints],
) -> list[Evidence]:
    """Return the evidence for each interest, query term and mute, from the text and from its labels."""
    terms, topics = preferences.terms, matches.topics
    mention_counts = MATCH_LEVEL_WEIGHTS.take(matches.levels).sum(0).tolist()
    similarities = terms.interest_vectors.dot(document_vector).tolist()
    # One mention is strong evidence in a paragraph, and weak evidence in a book.
    saturation = _PRESENCE_SATURATION_FACTOR * len(matches.text) ** 0.5
    evidence = []
    for index, (mention_count, similarity) in enumerate(zip(mention_counts, similarities, strict=True)):
        is_mute = index >= len(preferences.names)
        is_broad = bool(terms.topics and terms.topics.is_broad.item(index))
        levels = {label: levels.item(index) for label, levels in label_levels.items() if is_mute or is_broad}
        label = next((label for label, level in levels.items() if level == LabelLevel.EXCLUSIVE), None)
        if mention_count and _is_homonym_of_name(matches, index):
            mention_count = 0
        presence = mention_count / (mention_count + saturation)
        threshold = _MUTE_SCORE_THRESHOLD if is_mute else _INTEREST_SCORE_THRESHOLD
        is_topic_match = False
        if topics and is_broad:
            odds = _compute_topic_odds(matches, topics, index, is_listed=any(levels.values()))
            is_match = is_topic_match = odds >= 1 and topics.has_evidence(index)
            share = topics.shares.item(-1, index)
            score = threshold + _TOPIC_SHARE_WEIGHT * share if is_match else threshold * min(odds, 1) ** 2 / 2
        elif is_mute:
            score = presence + _MUTE_SIMILARITY_WEIGHT * max(similarity - _MUTE_SIMILARITY_THRESHOLD, 0)
            is_match = score > threshold
        else:
            score = similarity + _PRESENCE_WEIGHT * presence
            is_match = mention_count >= 1 or (mention_count > 0 and score > threshold)
        if label:
            score, is_match = max(score, threshold + _TOPIC_SHARE_WEIGHT / 2), True
        evidence.append(Evidence(index, score, presence, is_match, is_topic_match, label))
    return evidence


def _compute_topic_odds(matches: Matches, topics: TopicMatches, index: int, *, is_listed: bool) -> float:
    """Return the odds of the broad interest `index`, adjusted for its mentions and for a label that lists it.

    An ambiguous name needs other evidence: "a tough business climate" is not about the climate.
    """
    odds = topics.get_document_odds(index)
    if is_listed or matches.max_levels.item(index) > MatchLevel.SEMANTIC:
        odds *= _MENTIONED_ODDS_FACTOR
    if odds >= 1 and not is_listed and topics.topics.is_ambiguous[index]:
        text, name = matches.text, " ".join([word.text for word in matches.terms.phrases[index].words])
        spans = topics.find_evidence(text, index, 0, len(text.tokens))
        words = {normalize_topic_name(text.string[start:end]) for start, end in spans}
        if words == {normalize_topic_name(name)}:
            return min(odds, topics.shares.item(-1, index) / _MIN_AMBIGUOUS_NAME_SHARE)
    return odds


def _is_homonym_of_name(matches: Matches, index: int) -> bool:
    """Return whether the interest `index` is a capitalized name that the text has only in lowercase.

    "Roast the turkey" does not mention Turkey. A text without any capital is no evidence of the sense.
    """
    phrase, string = matches.terms.phrases[index], matches.text.string
    if not phrase.has_homonym:
        return False
    mentions = [string[item.start : item.end] for item in matches.mentions if item.interest_index == index]
    return bool(mentions) and all(map(str.islower, mentions)) and not string.islower()


def combine_evidence(preferences: CompiledPreferences, evidence: list[Evidence]) -> float:
    """Return the part of a document's relevance that comes from the interests, the query and the mutes."""
    interest_count = len(preferences.names)
    weighted = list(zip(preferences.weights.tolist(), evidence[:interest_count], strict=False))
    max_score: float = max([weight * item.score for weight, item in weighted], default=0)
    total_presence = sum([weight * item.presence for weight, item in weighted])
    mute_score = max([item.score for item in evidence[interest_count:]], default=0)
    return max_score + _ALL_INTERESTS_WEIGHT * math.tanh(total_presence) - _MUTE_WEIGHT * mute_score


def build_reason(name: str, evidence: Evidence, matches: Matches) -> RelevanceReason:
    """Return the reason for `evidence`, which is a match of the interest or mute `name`."""
    index, text, topics = evidence.phrase_index, matches.text, matches.topics
    spans = [(mention.start, mention.end) for mention in matches.mentions if mention.interest_index == index]
    topic = None
    if topics and evidence.is_topic_match:
        topic = topics.get_topic_name(index)
        spans += topics.find_evidence(text, index, 0, len(text.tokens))
    elif not spans:
        for sentence_index in matches.levels[:, index].nonzero()[0][:_MAX_REASON_WORDS].tolist():
            spans += matches.get_spans(sentence_index, index)
    phrases = [" ".join(text.string[start:end].split()) for start, end in spans]
    phrases_by_key = {phrase.casefold(): phrase for phrase in reversed(phrases)}
    keys = list(dict.fromkeys(map(str.casefold, phrases)))[:_MAX_REASON_WORDS]
    return RelevanceReason(name, tuple([phrases_by_key[key] for key in keys]), topic, evidence.label)
