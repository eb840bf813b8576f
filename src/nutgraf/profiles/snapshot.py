"""Aggregation of a profile's entries and ratings into a snapshot, which scoring reads."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from nutgraf.profiles.repository import ENTRY_TYPES, Entry, Rating
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.keywords import Lexicon, compute_keyword_weights, segment_words
from nutgraf.text.tokenizer import UNKNOWN_ID, tokenize
from nutgraf.text.topics import embed_topics, load_topic_model
from nutgraf.utils.arrays import Floats, Ints, concatenate_ranges, normalize_l2
from nutgraf.utils.strings import compute_join_offsets

MAX_ACTIVE_RATINGS = 1000  # Older ratings stay stored, but have no effect.

_HALF_LIFE_SECONDS = 30 * 24 * 3600
_PRIOR_COUNT = 1.0  # of neutral pseudo-ratings, which reduce the effect of few or old ratings
_MAX_LIKED_KEYWORDS = 12
_MAX_DISLIKED_KEYWORDS = 6
_MIN_KEYWORD_WEIGHT = 0.05
_EPSILON = 1e-12


@dataclass(frozen=True)
class ProfileSnapshot:
    """The state of a profile at one time.

    Attributes:
        interests: The weight of each long-term interest.
        mutes: The words and phrases to avoid.
        sections: The explicit or learned weight of each section, from -1 to 1, by case-folded name.
        categories: The same for each category.
        preference_vector: The embedding of the liked texts minus that of the disliked ones (Rocchio),
            shape (embedding_dim,).
        topic_vector: The same for their topics, as `embed_topics` represents them; shape (n_topics,).
        stem_ids: The sorted stem ids of the keywords of all ratings, shape (n_stems,).
        stem_weights: The signed weight of each of `stem_ids`.
        keywords: The most liked and the most disliked keywords with their weights, from 1 down to -1.
    """

    interests: dict[str, float]
    mutes: tuple[str, ...]
    sections: dict[str, float]
    categories: dict[str, float]
    preference_vector: Floats
    topic_vector: Floats
    stem_ids: Ints
    stem_weights: Floats
    keywords: tuple[tuple[str, float], ...]


class _RatedKeywords(NamedTuple):
    """The keywords of a list of ratings. Each array has one element for each keyword of each rating."""

    rating_indices: Ints
    token_ids: Ints
    stem_ids: Ints
    text_indices: Ints  # into `texts`
    texts: list[str]


def build_snapshot(entries: Sequence[Entry], ratings: Sequence[Rating], now: float) -> ProfileSnapshot:
    """Return the snapshot of a profile.

    Args:
        entries: The profile's entries of all types.
        ratings: The ratings to learn from.
        now: The time to which the ratings' weights decay, in seconds since 1970.
    """
    weights_by_type = {
        entry_type: {entry.name: entry.weight for entry in entries if entry.entry_type == entry_type}
        for entry_type in ENTRY_TYPES
    }
    ignored_words = [name.casefold() for name in weights_by_type["ignored"]]
    ratings = sorted(ratings, key=attrgetter("language"))
    values = np.array([rating.value for rating in ratings])
    ages = np.maximum(now - np.array([rating.time for rating in ratings]), 0)
    decay_weights = 0.5 ** (ages / _HALF_LIFE_SECONDS)
    decayed_values = values * decay_weights
    # Likes and dislikes are normalized separately, so that the larger class does not dominate.
    class_totals = np.where(values > 0, decay_weights[values > 0].sum(), decay_weights[values < 0].sum())
    rating_weights = decayed_values / (class_totals + _PRIOR_COUNT)

    sections = _learn_label_weights([rating.section for rating in ratings], decayed_values, ignored_words)
    categories = _learn_label_weights([rating.category for rating in ratings], decayed_values, ignored_words)
    rated_keywords = _tokenize_keywords(ratings, ignored_words)
    preference_vector, stem_ids, stem_weights, keywords = _learn_keyword_weights(
        rated_keywords, rating_weights
    )
    return ProfileSnapshot(
        interests=weights_by_type["interests"],
        mutes=tuple(weights_by_type["mute"]),
        # An explicit weight overrides a learned one.
        sections=sections | _normalize_label_weights(weights_by_type["sections"]),
        categories=categories | _normalize_label_weights(weights_by_type["categories"]),
        preference_vector=preference_vector,
        topic_vector=_learn_topic_weights(rated_keywords, rating_weights),
        stem_ids=stem_ids,
        stem_weights=stem_weights,
        keywords=keywords,
    )


def list_learned_labels(snapshot: ProfileSnapshot, entries: Sequence[Entry]) -> list[tuple[str, str, float]]:
    """Return "section" or "category", the name and the weight of each label that is not among `entries`."""
    explicit_labels = {(entry.entry_type, entry.name.casefold()) for entry in entries}
    return [
        (kind, label, weight)
        for entry_type, kind, weights in (
            ("sections", "section", snapshot.sections),
            ("categories", "category", snapshot.categories),
        )
        for label, weight in weights.items()
        if (entry_type, label) not in explicit_labels
    ]


def _normalize_label_weights(weights: Mapping[str, float]) -> dict[str, float]:
    """Return `weights` divided by their maximum, by case-folded label."""
    max_weight = max(weights.values(), default=1)
    return {label.casefold(): weight / max_weight for label, weight in weights.items()}


def _learn_label_weights(
    labels: list[str | None], decayed_values: Floats, ignored_words: list[str]
) -> dict[str, float]:
    """Return the smoothed mean rating of each case-folded label. `labels` has one element per rating."""
    values_by_label = defaultdict(list)
    for label, value in zip(labels, decayed_values.tolist(), strict=True):
        if label and label.casefold() not in ignored_words:
            values_by_label[label.casefold()].append(value)
    return {
        label: sum(values) / (sum(map(abs, values)) + _PRIOR_COUNT)
        for label, values in values_by_label.items()
    }


def _tokenize_keywords(ratings: Sequence[Rating], ignored_words: list[str]) -> _RatedKeywords:
    """Return the keywords of `ratings`, which are sorted by language, except forms of `ignored_words`."""
    texts: list[str] = []
    blocks = [np.zeros((4, 0), np.int64)]
    for language, group in itertools.groupby(range(len(ratings)), lambda index: ratings[index].language):
        rating_indices = list(group)
        lines = [ratings[index].keywords for index in rating_indices]
        string = "\n".join([*lines, *ignored_words])
        tokens = segment_words(tokenize(string), language)
        if not len(tokens):
            continue
        lexicon = Lexicon.from_tokens(string, tokens, language)
        # The tokens of `ignored_words` all get the line index len(lines).
        line_indices = np.searchsorted(compute_join_offsets(lines), tokens.starts, "right") - 1
        token_stem_ids = lexicon.stem_ids[lexicon.entry_ids]
        is_kept = ~np.isin(token_stem_ids, token_stem_ids[line_indices == len(lines)])
        entry_ids = lexicon.entry_ids[is_kept]
        rows = [
            np.take(rating_indices, line_indices[is_kept]),
            lexicon.token_ids[entry_ids],
            lexicon.stem_ids[entry_ids],
            entry_ids + len(texts),
        ]
        blocks.append(np.array(rows))
        texts += tokens.get_texts(string, lexicon.first_indices)
    keyword_rating_indices, token_ids, stem_ids, text_indices = np.concatenate(blocks, 1)
    return _RatedKeywords(keyword_rating_indices, token_ids, stem_ids, text_indices, texts)


def _learn_keyword_weights(
    keywords: _RatedKeywords, rating_weights: Floats
) -> tuple[Floats, Ints, Floats, tuple[tuple[str, float], ...]]:
    """Return the `preference_vector`, `stem_ids`, `stem_weights` and `keywords` of a `ProfileSnapshot`."""
    table = load_embedding_table()
    rating_indices = keywords.rating_indices
    if not len(rating_indices):
        zero_vector = table.get_vectors(np.array([UNKNOWN_ID]))[0]
        return zero_vector, keywords.stem_ids, np.zeros(0), ()

    rating_starts = np.flatnonzero(np.diff(rating_indices, prepend=-1))
    keyword_counts = np.diff(rating_starts, append=len(rating_indices))
    ranks = concatenate_ranges(np.zeros_like(keyword_counts), keyword_counts)
    keyword_weights = compute_keyword_weights(keywords.token_ids, ranks)
    weighted_vectors = table.get_vectors(keywords.token_ids) * keyword_weights[:, None]
    rating_vectors = normalize_l2(np.add.reduceat(weighted_vectors, rating_starts))
    preference_vector = rating_weights[rating_indices[rating_starts]].dot(rating_vectors)

    rating_norms = np.sqrt(np.add.reduceat(keyword_weights**2, rating_starts) + _EPSILON)
    keyword_weights /= rating_norms.repeat(keyword_counts)
    stem_ids, first_indices, stem_indices = np.unique(
        keywords.stem_ids, return_index=True, return_inverse=True
    )
    stem_weights = np.bincount(stem_indices, keyword_weights * rating_weights[rating_indices]).astype(float)
    top_keywords = tuple(
        (keywords.texts[keywords.text_indices[first_indices[stem_index]]], weight)
        for stem_index, weight in _select_top_stems(stem_weights, rating_weights)
    )
    return preference_vector, stem_ids, stem_weights, top_keywords


def _learn_topic_weights(keywords: _RatedKeywords, rating_weights: Floats) -> Floats:
    """Return the `topic_vector` of a `ProfileSnapshot`. A rating has topics if it has an English keyword."""
    rating_indices = np.unique(keywords.rating_indices[keywords.token_ids != UNKNOWN_ID])
    words = [keywords.texts[index] for index in keywords.text_indices.tolist()]
    starts, ends = (keywords.rating_indices.searchsorted(rating_indices + step).tolist() for step in (0, 1))
    texts = [", ".join(words[start:end]) for start, end in zip(starts, ends, strict=True)]
    topic_vector: Floats = rating_weights[rating_indices].dot(
        embed_topics(load_topic_model().score_texts(texts))
    )
    return topic_vector.astype(np.float32)


def _select_top_stems(stem_weights: Floats, rating_weights: Floats) -> list[tuple[int, float]]:
    """Return the index and the rescaled weight of the most liked and most disliked stems, highest first."""
    # The strongest stem's weight becomes the confidence of its class: the total weight of those ratings.
    like_confidence = rating_weights.dot(rating_weights > 0)
    dislike_confidence = -rating_weights.dot(rating_weights < 0)
    confidences = np.where(stem_weights > 0, like_confidence, dislike_confidence)
    weights = stem_weights * confidences / (np.abs(stem_weights).max() + _EPSILON)
    order = (-weights).argsort(kind="stable").tolist()
    liked_indices = [index for index in order[:_MAX_LIKED_KEYWORDS] if weights[index] >= _MIN_KEYWORD_WEIGHT]
    disliked_indices = [
        index for index in order[-_MAX_DISLIKED_KEYWORDS:] if weights[index] <= -_MIN_KEYWORD_WEIGHT
    ]
    return [(index, round(weights.item(index), 2)) for index in liked_indices + disliked_indices]
