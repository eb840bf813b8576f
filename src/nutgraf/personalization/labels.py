"""Matching of interests against a label: an item's category, or the title of its feed."""

import re
from enum import IntEnum

import numpy as np

from nutgraf.personalization.matching import find_matches
from nutgraf.personalization.terms import MatchLevel, Terms
from nutgraf.text.analysis import analyze_sentences
from nutgraf.text.tokenizer import tokenize
from nutgraf.text.topics import load_topic_model
from nutgraf.utils.arrays import Bools, Ints

_MAX_NAME_WORDS = 3
_MIN_TOPIC_OVERLAP = 0.5

_SEGMENT_SEPARATOR = re.compile(r"[|:>/›»·•–—]| - ")  # "Gazette | Sport"
_LIST_SEPARATOR = re.compile(r"[,;&+]\s| (?:and|und|et|y) ", re.IGNORECASE)  # "News, sport and opinion"


class LabelLevel(IntEnum):
    """How certain a label makes it that an item is about an interest."""

    NONE = 0
    LISTED = 1  # The label lists it among other subjects.
    EXCLUSIVE = 2


def match_label(label: str, terms: Terms, language: str) -> Ints:
    """Return the `LabelLevel` of `label` for each interest in `terms`, which are compiled for `language`.

    A label matches if it has an interest's words, or names a topic within a broad interest: "Tennis" matches
    "sports", but "Sports" does not match "tennis".
    """
    levels = np.zeros(len(terms.phrases), np.int8)
    if label.isdecimal():  # the id of a category
        return levels
    for segment in _SEGMENT_SEPARATOR.split(label):
        is_match = np.array([_match_part(part, terms, language) for part in _LIST_SEPARATOR.split(segment)])
        levels = np.maximum(levels, is_match.any(0).astype(np.int8) + is_match.all(0))
    return levels


def _match_part(part: str, terms: Terms, language: str) -> Bools:
    """Return whether `part`, one item of a label, matches each interest in `terms`."""
    text = analyze_sentences([part], language)
    if not len(text):
        return np.zeros(len(terms.phrases), np.bool_)
    is_match: Bools = find_matches(text, terms).max_levels > MatchLevel.SEMANTIC
    if terms.topics:
        for mask in _find_named_topics(part):
            is_match |= terms.topics.is_broad & (terms.topics.masks[:, mask].mean(1) >= _MIN_TOPIC_OVERLAP)
    return is_match


def _find_named_topics(string: str) -> list[Bools]:
    """Return the topics of each name of a topic in `string`. Of overlapping names, the longest counts.

    An ambiguous name counts only if it is all of `string`: "Reading Chronicle" is not about books.
    """
    model = load_topic_model()
    if (mask := model.resolve_name(string.strip())) is not None:
        return [mask]
    words, masks = tokenize(string).get_texts(string), []
    while words:
        for word_count in range(_MAX_NAME_WORDS, 0, -1):
            name = " ".join(words[:word_count])
            if (mask := model.get_topics(name)) is not None and not model.is_ambiguous_name(name):
                masks.append(mask)
                break
        del words[:word_count]
    return masks
