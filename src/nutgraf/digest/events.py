"""Group the reports of one event that different newsrooms wrote independently.

Two reports match if their titles and leads have similar idf-weighted word stems, and nothing in them points
to different events or to a correction. Only English reports are compared.
"""

import functools
import itertools
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import numpy as np

from nutgraf.digest.claims import Claims
from nutgraf.digest.deduplication import find_copy_pairs
from nutgraf.digest.story import SECONDS_PER_DAY, Item
from nutgraf.text.embeddings import load_embedding_table
from nutgraf.text.tokenizer import UNKNOWN_ID, tokenize
from nutgraf.utils.arrays import Floats, Ints
from nutgraf.utils.strings import compute_join_offsets

_LEAD_CHARS = 400
_MIN_SIMILARITY = 0.42
_MIN_GROUP_SIMILARITY = 0.3  # of any two reports in a group
_TITLE_COVERAGE_WEIGHT = 1 / 3  # in a similarity; the rest is the cosine
_MIN_PARTIAL_COSINE = 0.15
_MIN_SHARED_STEM_COUNT = 4
_MAX_INTERVAL_SECONDS = 1.5 * SECONDS_PER_DAY
_MIN_ENGLISH_FRACTION = 0.8  # of the tokens
_MIN_TITLE_NAME_RATE = 0.9  # how often a word is capitalized, for it to be a name in a title
_STEM_CHARS = 5

# These two limits keep the cost linear in the item count.
_MAX_COMPARISONS_PER_STEM = 8
_MAX_GROUP_SIZE = 12

_EPSILON = 1e-9
_INDEX_BITS = 24
_INDEX_MASK = 2**_INDEX_BITS - 1

_WORD = re.compile(r"[^\W\d_]{2,}")
_WEEKDAY = re.compile(r"\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b")
# Words that withdraw a report without a negation.
_REVERSAL = re.compile(
    r"(?i)\b(?:den(?:y|ie[sd]|ial)|correct(?:ion|s|ed)|retract\w*|revers(?:e[sd]?|al)|withdr[ae]w\w*|cancel\w*"
    r"|postpone\w*|overturn\w*|refute[sd]?|debunk\w*|hoax|false(?:ly)?|reject\w*|wrongly|scrap(?:s|ped)"
    r"|call(?:s|ed) off|clarif\w+|backtrack\w*)\b"
)


class _Report:
    """The features that distinguish the event of `item` from a similar one."""

    def __init__(self, item: Item) -> None:
        self.item = item
        self.lead = _extract_lead(item)

    @cached_property
    def claims(self) -> Claims:
        """The negations and numbers of the title and the lead."""
        return Claims(self.item.title, self.lead[len(self.item.title) :])

    @cached_property
    def is_title_negated(self) -> bool:
        """Whether the title has a negation."""
        return "not" in Claims(self.item.title, "").signature.split()

    @cached_property
    def stems(self) -> set[str]:
        """The prefixes of the words of the title and the start of the body."""
        return {word[:_STEM_CHARS] for word in _WORD.findall(self.item.get_text(4 * _LEAD_CHARS).lower())}

    @cached_property
    def title_names(self) -> set[str]:
        """The prefixes of the names in the title."""
        table = load_embedding_table()
        names = set()
        for word in _WORD.findall(self.item.title):
            token_id = table.get_token_id(word)
            is_name = token_id == UNKNOWN_ID or table.capitalization_rates[token_id] > _MIN_TITLE_NAME_RATE
            if is_name and word.istitle():
                names.add(word[:_STEM_CHARS].lower())
        return names

    def is_compatible_with(self, other: _Report) -> bool:
        """Return whether the reports are from two newsrooms, and can be of one event with the same facts."""
        item, other_item = self.item, other.item
        if item.source_key == other_item.source_key and _get_host(item) == _get_host(other_item):
            return False
        if item.superseded_time or other_item.superseded_time:
            return False
        times = list(filter(None, [item.published, other_item.published]))
        if times and max(times) - min(times) > _MAX_INTERVAL_SECONDS:
            return False
        weekdays, other_weekdays = set(_WEEKDAY.findall(self.lead)), set(_WEEKDAY.findall(other.lead))
        return not (
            (weekdays and other_weekdays and weekdays.isdisjoint(other_weekdays))
            or (self.title_names - other.stems and other.title_names - self.stems)
            or bool(_REVERSAL.search(self.lead)) != bool(_REVERSAL.search(other.lead))
            or self.is_title_negated != other.is_title_negated
            or self.claims.is_in_conflict_with(other.claims)
            or find_copy_pairs([item, other_item])  # Copies that are separate stories differ in a claim.
        )


def group_events(items: Sequence[Item], known_groups: Iterable[Collection[str]] = ()) -> list[list[int]]:
    """Group the reports of each event.

    Args:
        items: One item for each group of duplicates.
        known_groups: The item ids of events that were found from teasers. Their reports count as similar.

    Returns:
        The indices of each event's reports.
    """
    if len(items) < 2:
        return [[index] for index in range(len(items))]
    vectors = _StemVectors(items)
    get_report = functools.cache(lambda index: _Report(items[index]))
    indices_by_id = {item.id: index for index, item in enumerate(items)}
    known_pairs = {
        pair
        for item_ids in known_groups
        for pair in itertools.combinations(
            sorted(map(indices_by_id.__getitem__, indices_by_id.keys() & item_ids)), 2
        )
    }

    @functools.cache
    def can_merge(index: int, other_index: int) -> bool:
        """Return whether the reports at `index` and the greater `other_index` may be in one group."""
        return (
            (index, other_index) in known_pairs
            or vectors.compute_similarity(index, other_index) >= _MIN_GROUP_SIMILARITY
        ) and get_report(index).is_compatible_with(get_report(other_index))

    groups = [[index] for index in range(len(items))]
    for index, other_index in [*sorted(known_pairs), *vectors.find_similar_pairs()]:
        group, other_group = groups[index], groups[other_index]
        if (
            group is not other_group
            and len(group) + len(other_group) <= _MAX_GROUP_SIZE
            and all(can_merge(*sorted(pair)) for pair in itertools.product(group, other_group))
        ):
            group += other_group
            for member in other_group:
                groups[member] = group
    return sorted(map(sorted, {id(group): group for group in groups}.values()))


class _StemVectors:
    """A sparse unit vector of the word stems in the title and the lead of each of `items`."""

    def __init__(self, items: Sequence[Item]) -> None:
        table, leads = load_embedding_table(), list(map(_extract_lead, items))
        tokens = tokenize("\n".join(leads))
        offsets = compute_join_offsets(leads)
        indices = np.searchsorted(offsets[1:], tokens.starts, "right")
        token_ids = table.get_token_ids(tokens.hashes)
        is_known = token_ids != UNKNOWN_ID
        token_counts = np.bincount(indices, minlength=len(items))
        is_english = np.bincount(indices, is_known, len(items)) >= _MIN_ENGLISH_FRACTION * token_counts
        is_used = is_english[indices] & (~is_known | (table.topicality[token_ids] > 0))
        stem_ids = np.where(is_known, table.stem_ids[token_ids], tokens.hashes).astype(np.uint32)
        idf = np.where(is_known, table.idf[token_ids], 1)[is_used]
        # Sorted by stem and then by item, which makes the arrays an inverted index.
        keys, first_positions, counts = np.unique(
            (stem_ids.astype(np.int64) << _INDEX_BITS | indices)[is_used],
            return_index=True,
            return_counts=True,
        )
        self._stem_ids: Ints = keys >> _INDEX_BITS
        self._indices: Ints = keys & _INDEX_MASK
        idf = idf[first_positions]
        weights = np.sqrt(idf * counts)
        title_ends = np.add(offsets[:-1], [len(item.title) for item in items])
        title_weights = idf * (tokens.starts[is_used][first_positions] < title_ends[self._indices])
        self._title_weights: Floats = (
            title_weights / (np.bincount(self._indices, title_weights) + _EPSILON)[self._indices]
        )
        self._weights: Floats = (
            weights / np.sqrt(np.bincount(self._indices, weights**2) + _EPSILON)[self._indices]
        )
        self._order = self._indices.argsort(kind="stable")
        self._offsets = self._indices[self._order].searchsorted(np.arange(len(items) + 1))
        self._get_vector = functools.cache(self._build_vector)

    def compute_similarity(self, index: int, other_index: int) -> float:
        """Return the similarity of the items at `index` and `other_index`, or 0 if they share few stems.

        The cosine shows a shared subject. The fraction of each title that the other item has shows an event.
        """
        vector, other = self._get_vector(index), self._get_vector(other_index)
        shared_stems = vector.keys() & other.keys()
        if len(shared_stems) < _MIN_SHARED_STEM_COUNT:
            return 0
        cosine = sum([vector[stem][0] * other[stem][0] for stem in shared_stems])
        title_coverage = sum([vector[stem][1] + other[stem][1] for stem in shared_stems]) / 2
        return (1 - _TITLE_COVERAGE_WEIGHT) * cosine + _TITLE_COVERAGE_WEIGHT * title_coverage

    def find_similar_pairs(self) -> list[tuple[int, int]]:
        """Return the index pairs of at least `_MIN_SIMILARITY`, the most similar first."""
        keys, products = [], []
        for step in range(1, _MAX_COMPARISONS_PER_STEM + 1):
            positions = np.flatnonzero(self._stem_ids[:-step] == self._stem_ids[step:])
            keys.append(self._indices[positions] << _INDEX_BITS | self._indices[positions + step])
            products.append(self._weights[positions] * self._weights[positions + step])
        pair_keys, inverse_indices = np.unique(np.concatenate(keys), return_inverse=True)
        # The sum omits common stems of distant items, so it only selects the pairs to compare.
        is_candidate = np.bincount(inverse_indices, np.concatenate(products)) >= _MIN_PARTIAL_COSINE
        pairs = [(key >> _INDEX_BITS, key & _INDEX_MASK) for key in pair_keys[is_candidate].tolist()]
        scored_pairs = sorted([(self.compute_similarity(*pair), pair) for pair in pairs], reverse=True)
        return [pair for similarity, pair in scored_pairs if similarity >= _MIN_SIMILARITY]

    def _build_vector(self, index: int) -> dict[int, tuple[float, float]]:
        """Return the weight of each stem of the item at `index`: in the vector, and in the title."""
        positions = self._order[self._offsets[index] : self._offsets[index + 1]]
        weights = zip(self._weights[positions].tolist(), self._title_weights[positions].tolist(), strict=True)
        return dict(zip(self._stem_ids[positions].tolist(), weights, strict=True))


def _extract_lead(item: Item) -> str:
    """Return the title and the start of the body of `item`."""
    return item.get_text(_LEAD_CHARS)


def _get_host(item: Item) -> str:
    """Return the host of the link of `item`, or "". An aggregator's feed links to many newsrooms."""
    return item.link.split("/")[2] if item.link and item.source_key else ""
