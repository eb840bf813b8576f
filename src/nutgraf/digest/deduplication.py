"""Group the items that are duplicates of one story: they share a link, or most of their bigrams."""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nutgraf.digest.claims import Claims
from nutgraf.digest.counters import remove_counters
from nutgraf.digest.story import Item
from nutgraf.text.tokenizer import Vocabulary, tokenize
from nutgraf.utils.arrays import Ints
from nutgraf.utils.strings import compute_join_offsets

_COMPARED_PREFIX_CHARS = 700
_MIN_SHARED_BIGRAM_FRACTION = 0.5  # of the bigrams of the shorter item
_MIN_SHARED_BIGRAM_COUNT = 5
_MIN_REPOST_JACCARD_SIMILARITY = 0.95
_MIN_BOILERPLATE_ITEM_COUNT = 3  # A bigram in this many items of one feed is that feed's boilerplate.
_LEAD_WORD_COUNT = 8
_LEAD_PREFIX_CHARS = 25 * _LEAD_WORD_COUNT
_MAX_DATELINE_WORDS = 4  # that a duplicate may insert before the lead
_BATCH_SIZE = 500  # items per call of the tokenizer

# These two limits keep the cost linear in the item count.
_MAX_COMPARISONS_PER_BIGRAM = 6
_MAX_REPRESENTATIVES_PER_GROUP = 12

# A 39-bit hash or an index is packed above a 24-bit index, so that one int64 sort orders the pairs.
_INDEX_BITS = 24
_INDEX_MASK = 2**_INDEX_BITS - 1
_HASH_MASK = 2**39 - 1
_HASH_MULTIPLIER = 0x3779B1

_TRACKING_PARAMETER = re.compile(r"(?:utm_\w+|fbclid|gclid|at_\w+|mc_[ce]id|ocid|cmpid)=[^&#]*&?")
_STOP_WORDS = Vocabulary(
    "a an and as at by for from has have in is it of on s said that the to was with".split()
)


class _Lead(NamedTuple):
    """The hashes of the content words in an item's title and at the start of its body."""

    title_hashes: set[int]
    body_hashes: list[int]


def group_duplicates(items: Sequence[Item]) -> list[list[int]]:
    """Group the duplicates of each story. Items whose negations or numbers differ stay in separate groups.

    Args:
        items: The items to group. An item that matches both a claim and its correction joins the group of
            whichever comes first.

    Returns:
        The indices of each story's items.
    """
    indices_by_group = {index: [index] for index in range(len(items))}
    representative_indices = {index: [index] for index in range(len(items))}
    group_ids = list(range(len(items)))
    get_claims = functools.cache(lambda index: Claims(items[index].title, items[index].document.text))

    def is_correction(earlier_index: int, later_index: int) -> bool:
        """Return whether the items at `earlier_index` and `later_index` differ in negations or numbers."""
        if items[earlier_index].source_key == items[later_index].source_key:
            return get_claims(earlier_index).signature != get_claims(later_index).signature
        return get_claims(earlier_index).is_in_conflict_with(get_claims(later_index))

    for earlier_index, later_index in find_copy_pairs(items):
        target_id, merged_id = group_ids[earlier_index], group_ids[later_index]
        if target_id == merged_id or _is_series(items[earlier_index], items[later_index]):
            continue
        if len(indices_by_group[merged_id]) > len(indices_by_group[target_id]):
            target_id, merged_id = merged_id, target_id
        # A teaser can match both a claim and its correction, so the other members are checked too.
        index_pairs = [
            (earlier_index, later_index),
            *itertools.product(representative_indices[target_id], representative_indices[merged_id]),
        ]
        if any(itertools.starmap(is_correction, dict.fromkeys(index_pairs))):
            continue
        for index in indices_by_group[merged_id]:
            group_ids[index] = target_id
        indices_by_group[target_id] += indices_by_group.pop(merged_id)
        indices = representative_indices[target_id] + representative_indices.pop(merged_id)
        representative_indices[target_id] = _select_representatives(items, indices, get_claims)
    return sorted(map(sorted, indices_by_group.values()))


def _select_representatives(
    items: Sequence[Item], indices: list[int], get_claims: Callable[[int], Claims]
) -> list[int]:
    """Select the `indices` to check later merges against: one per signature, then one per other feed."""
    distinct_indices = {(items[index].source_key, get_claims(index).signature): index for index in indices}
    first_indices_by_signature = {
        signature: index for (_, signature), index in reversed(distinct_indices.items())
    }
    ordered_indices = dict.fromkeys([*first_indices_by_signature.values(), *distinct_indices.values()])
    return list(ordered_indices)[:_MAX_REPRESENTATIVES_PER_GROUP]


def _is_series(item: Item, other: Item) -> bool:
    """Return whether two similar items are distinct posts of one feed, such as daily forecasts."""
    if item.source_key != other.source_key:
        return False
    if remove_counters(item.title) != remove_counters(other.title):
        return True
    words = set(remove_counters(item.document.text).split())
    other_words = set(remove_counters(other.document.text).split())
    return len(words & other_words) < _MIN_REPOST_JACCARD_SIMILARITY * len(words | other_words)


def find_copy_pairs(items: Sequence[Item]) -> list[tuple[int, int]]:
    """Return the index pairs of `items` with the same link or a similar text, sorted by the later index."""
    get_lead = functools.cache(lambda index: _extract_lead(items[index]))
    # Without a similar title or lead, the shared text is a quotation or a sponsor's message.
    similar_pairs = [
        pair for pair in _find_overlapping_pairs(items) if _is_similar_lead(*map(get_lead, pair))
    ]
    return sorted({*similar_pairs, *_find_same_link_pairs(items)}, key=lambda pair: pair[::-1])


def _extract_lead(item: Item) -> _Lead:
    """Hash the content words of the title and of the first `_LEAD_PREFIX_CHARS` characters of `item`."""
    tokens = tokenize(item.get_text(_LEAD_PREFIX_CHARS))
    is_content_word = ~_STOP_WORDS.contains(tokens.hashes)
    is_in_title = tokens.starts < len(item.title)
    return _Lead(
        set(tokens.hashes[is_content_word & is_in_title].tolist()),
        tokens.hashes[is_content_word & ~is_in_title].tolist(),
    )


def _is_similar_lead(lead: _Lead, other: _Lead) -> bool:
    """Return whether two items share more than half of their title words, or of their first body words."""
    shared_title_count = len(lead.title_hashes & other.title_hashes)
    if 2 * shared_title_count > max(len(lead.title_hashes), len(other.title_hashes)):
        return True
    window_size = _LEAD_WORD_COUNT + _MAX_DATELINE_WORDS
    return any(
        2 * len(set(hashes[:_LEAD_WORD_COUNT]).intersection(other_hashes[:window_size])) > _LEAD_WORD_COUNT
        for hashes, other_hashes in itertools.permutations([lead.body_hashes, other.body_hashes])
    )


def _find_same_link_pairs(items: Sequence[Item]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of `items` whose links are equal apart from scheme and tracking parameters."""
    indices_by_link = defaultdict(list)
    for index, item in enumerate(items):
        if item.link:
            link = _TRACKING_PARAMETER.sub("", item.link.partition("://")[2]).rstrip("?&/")
            indices_by_link[link].append(index)
    for link, indices in indices_by_link.items():
        # A home page, or a link that one feed uses for several items, does not identify a story.
        if len(indices) > 1 and re.search("[/?]", link):
            distinct_items = {(items[index].source_key, items[index].id) for index in indices}
            counts_by_source = Counter(source_key for source_key, _ in distinct_items)
            if max(counts_by_source.values()) == 1:
                yield from itertools.pairwise(indices)


def _find_overlapping_pairs(items: Sequence[Item]) -> list[tuple[int, int]]:
    """Return the index pairs of `items` that share most of the bigrams of the shorter one."""
    if len(items) < 2:
        return []
    bigram_hashes, item_indices = _build_inverted_index(items)
    bigram_counts = np.bincount(item_indices, minlength=len(items))
    collisions = [
        _pack_pairs(item_indices[:-step], item_indices[step:])[bigram_hashes[:-step] == bigram_hashes[step:]]
        for step in range(1, _MAX_COMPARISONS_PER_BIGRAM + 1)
    ]
    packed_pairs, shared_counts = np.unique(np.concatenate(collisions), return_counts=True)
    earlier_indices, later_indices = _unpack_pairs(packed_pairs)
    shorter_counts = np.minimum(bigram_counts[earlier_indices], bigram_counts[later_indices])
    thresholds = np.maximum(_MIN_SHARED_BIGRAM_FRACTION * shorter_counts, _MIN_SHARED_BIGRAM_COUNT)
    is_match = shared_counts >= thresholds
    return list(zip(earlier_indices[is_match].tolist(), later_indices[is_match].tolist(), strict=True))


def _build_inverted_index(items: Sequence[Item]) -> tuple[Ints, Ints]:
    """Return sorted, distinct (bigram hash, item index) pairs as two arrays, without feed boilerplate."""
    batch_starts = range(0, len(items), _BATCH_SIZE)
    postings = np.concatenate(
        [_hash_bigrams(items[start : start + _BATCH_SIZE], start) for start in batch_starts]
    )
    postings.sort()
    bigram_hashes, item_indices = _unpack_pairs(postings[np.diff(postings, prepend=-1) != 0])

    source_ids = np.unique([item.source_key for item in items], return_inverse=True)[1]
    _, inverse_indices, item_counts = np.unique(
        _pack_pairs(bigram_hashes, source_ids[item_indices]), return_inverse=True, return_counts=True
    )
    is_informative = item_counts[inverse_indices] < _MIN_BOILERPLATE_ITEM_COUNT
    return bigram_hashes[is_informative], item_indices[is_informative]


def _hash_bigrams(items: Sequence[Item], start_index: int) -> Ints:
    """Return a packed (hash, item index) pair per content-word bigram. Indices start at `start_index`."""
    prefixes = [item.get_text(_COMPARED_PREFIX_CHARS) for item in items]
    tokens = tokenize("\n".join(prefixes))
    is_content_word = ~_STOP_WORDS.contains(tokens.hashes)
    item_indices = np.searchsorted(
        compute_join_offsets(prefixes)[1:], tokens.starts[is_content_word], "right"
    )
    word_hashes = tokens.hashes[is_content_word].astype(np.int64)
    bigram_hashes = (word_hashes[:-1] * _HASH_MULTIPLIER + word_hashes[1:]) & _HASH_MASK
    is_within_item = item_indices[:-1] == item_indices[1:]
    return _pack_pairs(bigram_hashes, item_indices[1:] + start_index)[is_within_item]


def _pack_pairs(values: Ints, indices: Ints) -> Ints:
    """Pack each pair into one integer, with `values` in the high bits and `indices` in the low bits."""
    return values << _INDEX_BITS | indices


def _unpack_pairs(packed_pairs: Ints) -> tuple[Ints, Ints]:
    """Return the values and the indices that `_pack_pairs` combined into `packed_pairs`."""
    return packed_pairs >> _INDEX_BITS, packed_pairs & _INDEX_MASK
