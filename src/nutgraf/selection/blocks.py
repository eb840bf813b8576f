"""What block kinds mean for the selection: which sentences come last, and which bring others along."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice, takewhile
from operator import attrgetter

import numpy as np

from nutgraf.document import BODY_KINDS
from nutgraf.kernels.characters import COLON
from nutgraf.selection.budget import Budget
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.utils.arrays import Bools, Floats

_MIN_PARAGRAPH_ITEM_CHARS = 200  # A list item of this length is a paragraph with a bullet.
_MAX_INTRODUCED_SENTENCES = 12
_MAX_MARKUP_GAP_CHARS = 200  # for a fence, or for the rule between two rows of a table
_COLONS = ":："
_INTRODUCED_KINDS = ("list_item", "code")
# These repeat the document's subjects without saying anything about them.
_INDEX_KINDS = ("reference", "boilerplate")


def find_deferred_sentences(text: TokenizedDocument, is_matched: Bools | None = None) -> Bools | None:
    """Find the sentences that are selected only after all others, unless a query asks for them.

    These are the items of a list in a document that is mostly prose, a line that ends with a colon, and the
    blocks outside the body.

    Args:
        text: The document.
        is_matched: Whether each sentence mentions one of the user's interests, which exempts it.

    Returns:
        A flag for each sentence, or None if `text` has only prose.
    """
    if not text.blocks:
        return None
    is_item = text.map_blocks(
        lambda block: block.kind == "list_item" and len(block.text) < _MIN_PARAGRAPH_ITEM_CHARS
    )
    is_body = text.map_blocks(lambda block: block.kind in BODY_KINDS)
    is_deferred = ~is_body
    for index in np.flatnonzero(text.char_classes[text.ends - 1] == COLON).tolist():  # or a semicolon
        is_deferred[index] |= text.string[text.ends.item(index) - 1] in _COLONS
    if 2 * text.lengths.dot(is_item) < text.lengths.dot(is_body & ~is_deferred):
        is_deferred |= is_item
    if is_matched is not None:
        is_informative = is_matched & text.map_blocks(lambda block: block.kind not in _INDEX_KINDS)
        is_deferred &= ~(is_informative if is_informative.any() else is_matched)
    return is_deferred


def add_block_context(
    text: TokenizedDocument, indices: list[int], priorities: Floats, budget: Budget, is_muted: Bools | None
) -> list[int]:
    """Complete the selected sentences `indices` with those that they cannot be read without.

    A list item or code comes with the line that introduces it, that line with its list or code, and a row of
    a plain-text table with the header row. These displace selected sentences of a lower priority.

    Args:
        text: The document.
        indices: The selected sentences, which fit `budget`.
        priorities: The score of every sentence.
        budget: The limits on the summary's length.
        is_muted: Whether each sentence must not be added, or None if all may be.

    Returns:
        The new selection, in document order.
    """
    context_finder = _ContextFinder(text, priorities)
    ranking = sorted(indices, key=priorities.item, reverse=True)
    selected = set(indices)
    candidates = dict.fromkeys(
        candidate
        for index in ranking
        for candidate in context_finder.find_group(index)
        if is_muted is None or candidate in selected or not is_muted[candidate]
    )
    if len(candidates) == len(indices):
        return indices
    max_count = budget.compute_sentence_count(text) or len(text)
    limits = budget.compute_size_limits(text, candidates)
    capacities = [capacity for _, capacity in limits]
    result: list[int] = []
    for index in candidates:
        remaining = [
            capacity - limit.sizes[index] for capacity, limit in zip(capacities, limits, strict=True)
        ]
        if len(result) < max_count and min(remaining, default=0) >= 0:
            result.append(index)
            capacities = remaining
    # The limit on tokens is only an estimate.
    while budget.tokens and not budget.is_satisfied_by(
        "\n".join(map(text.get_sentence, sorted(result))), text.language
    ):
        result.pop()
    return sorted(result or indices)


class _ContextFinder:
    """Finds the sentences that belong with a sentence of `text`, whose scores are `priorities`."""

    def __init__(self, text: TokenizedDocument, priorities: Floats) -> None:
        self._text = text
        self._priorities = priorities
        # The first sentence of each sentence's list, code or table.
        self._run_starts = list(range(len(text)))
        for index in text.map_blocks(lambda block: block.kind != "prose").nonzero()[0].tolist():
            block = text.blocks[index]
            if (
                index
                and block.kind == text.blocks[index - 1].kind
                and not block.is_header
                and _is_adjacent(text, index - 1)
            ):
                self._run_starts[index] = self._run_starts[index - 1]

    def find_group(self, index: int) -> list[int]:
        """Return `index` and its context, in the order in which they are added to a summary."""
        text, run_start = self._text, self._run_starts[index]
        kind = text.blocks[index].kind
        if _introduces_next(text, index):
            is_code = text.blocks[index + 1].kind == "code"
            introduced = list(
                islice(self._iterate_run(index + 1), 1 if is_code else _MAX_INTRODUCED_SENTENCES)
            )
            return [*introduced, index] if is_code else [index, *introduced]
        if kind in _INTRODUCED_KINDS and run_start and _introduces_next(text, run_start - 1):
            return [index, run_start - 1]
        if kind == "table_row" and text.blocks[run_start].is_header:
            if index == run_start:  # The header says nothing without a row.
                index = max(
                    islice(self._iterate_run(index), 1, None), key=self._priorities.item, default=index
                )
            return [index, run_start]
        return [index]

    def _iterate_run(self, start: int) -> Iterator[int]:
        """Yield `start`, and the following sentences of the same list, code or table."""
        indices = range(start, len(self._text))
        return takewhile(lambda index: self._run_starts[index] == self._run_starts[start], indices)


def _introduces_next(text: TokenizedDocument, index: int) -> bool:
    """Return whether sentence `index` ends with a colon, directly before a list or code."""
    return (
        text.string[text.ends.item(index) - 1] in _COLONS
        and index + 1 < len(text)
        and text.blocks[index + 1].kind in _INTRODUCED_KINDS
        and text.blocks[index + 1].kind != text.blocks[index].kind
        and _is_adjacent(text, index)
    )


def _is_adjacent(text: TokenizedDocument, index: int) -> bool:
    """Return whether no heading or other omitted text separates sentence `index` from the next."""
    end, next_start = text.blocks[index].end, text.blocks[index + 1].start
    heading_index = bisect_left(text.headings, end, key=attrgetter("start"))
    has_heading = heading_index < len(text.headings) and text.headings[heading_index].start < next_start
    return not has_heading and next_start - end <= _MAX_MARKUP_GAP_CHARS
