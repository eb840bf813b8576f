"""Loops that add sentences to a summary, within its size limits and without duplicates.

The lists come from any scorer, so their indices are checked. Each of `limits` is a `SizeLimit`.
"""

from typing import Any

import cython
import numpy as np

if not cython.compiled:
    from nutgraf.kernels.types import Flag, HashVector, Index, IndexVector

# How closely a sentence repeats another.
DISTINCT = 0
NEAR = 1  # mostly the same words
EXACT = 2  # the same words in the same order, except for a short prefix or suffix

_HASH_BYTES = 4
_AFFIX_BYTES = 3 * _HASH_BYTES
_MIN_COPY_BYTES = 6 * _HASH_BYTES  # In a shorter sentence, one more word often changes the meaning.
_MIN_COPY_FRACTION = 0.7
_MIN_DICE_COEFFICIENT = 0.7
_MIN_CONTAINED_FRACTION = 0.9
_MIN_CONTAINED_TOKENS = 6
# A sentence is compared with the first selected ones, and with the latest that share its prefix or suffix.
# That is all of an ordinary summary, and keeps the cost linear for a very long one.
_MAX_FIRST_COMPARISONS = 24
_MAX_AFFIX_COMPARISONS = 4

_CONTEXT_SEARCH_FACTOR = 2  # A sentence within this multiple of the count may displace one without context.
_ANY_SENTENCE, _NO_FRAGMENT, _WITH_CONTEXT = range(3)  # what a sentence must be to be added


@cython.final
@cython.cclass
class _Fingerprint:
    """A sentence's token hashes: in order as `sequence`, and as the set `tokens`."""

    sequence: bytes
    tokens: set[Any]

    @cython.cfunc
    def compare(self, other: _Fingerprint) -> Index:
        """Return the level at which the sentence and `other` duplicate each other."""
        shared_count: Index = len(self.tokens & other.tokens)
        smaller_count: Index = min(len(self.tokens), len(other.tokens))
        if shared_count < _MIN_DICE_COEFFICIENT * smaller_count:  # This rules out all of the following.
            return DISTINCT
        if shared_count == smaller_count:
            shorter, longer = sorted((self.sequence, other.sequence), key=len)
            if len(shorter) >= max(_MIN_COPY_BYTES, _MIN_COPY_FRACTION * len(longer)) and shorter in longer:
                return EXACT
        is_similar: Flag = 2 * shared_count >= _MIN_DICE_COEFFICIENT * (len(self.tokens) + len(other.tokens))
        is_contained: Flag = (
            smaller_count >= _MIN_CONTAINED_TOKENS and shared_count >= _MIN_CONTAINED_FRACTION * smaller_count
        )
        return NEAR if is_similar or is_contained else DISTINCT


@cython.final
@cython.cclass
class RedundancyFilter:
    """The fingerprints of the sentences that have been selected from the `TokenizedDocument` `text`."""

    _hashes: HashVector
    _hash_bytes: bytes
    _token_offsets: IndexVector
    _uses_trigrams: Flag
    _sequences: set[bytes]
    _first_fingerprints: list[Any]
    _fingerprints_by_affix: dict[bytes, Any]

    def __init__(self, text: Any) -> None:
        self._hashes, self._hash_bytes = text.tokens.hashes, text.tokens.hashes.tobytes()
        self._token_offsets, self._uses_trigrams = text.token_offsets, text.has_letter_tokens
        self._sequences, self._first_fingerprints, self._fingerprints_by_affix = set(), [], {}

    @cython.ccall
    def try_add(self, index: Index, max_level: Index = 0) -> Flag:
        """Add sentence `index` unless it is a duplicate above `max_level`; return whether it was added.

        Raises:
            IndexError: If the document has no sentence at `index`.
        """
        if not 0 <= index < len(self._token_offsets) - 1:
            raise IndexError(f"sentence {index} is out of range for {len(self._token_offsets) - 1} sentences")
        start: Index = self._token_offsets[index]
        stop: Index = self._token_offsets[index + 1]
        sequence: bytes = self._hash_bytes[_HASH_BYTES * start : _HASH_BYTES * stop]
        if sequence in self._sequences and max_level < EXACT:
            return False
        fingerprint: _Fingerprint = _Fingerprint()
        fingerprint.sequence = sequence
        if self._uses_trigrams and stop - start > 2:
            offsets = range(0, len(sequence) - 2 * _HASH_BYTES, _HASH_BYTES)
            fingerprint.tokens = {sequence[offset : offset + 3 * _HASH_BYTES] for offset in offsets}
        else:
            fingerprint.tokens = {self._hashes[token] for token in range(start, stop)}

        others, groups = self._first_fingerprints, [self._first_fingerprints]
        if len(others) >= _MAX_FIRST_COMPARISONS:
            affixes = sequence[:_AFFIX_BYTES], sequence[max(len(sequence) - _AFFIX_BYTES, 0) :]
            groups = [self._fingerprints_by_affix.setdefault(affix, []) for affix in affixes]
            for group in groups:
                others = others + group[max(len(group) - _MAX_AFFIX_COMPARISONS, 0) :]
        for other in others:
            if fingerprint.compare(other) > max_level:
                return False
        self._sequences.add(sequence)
        for group in groups:
            group.append(fingerprint)
        return True


@cython.final
@cython.cclass
@cython.boundscheck(True)
class SelectedSentences:
    """The sentences selected so far. They contain no duplicate and stay within the size limits.

    Args:
        text: The `TokenizedDocument`.
        scores: Its `Scores`.
        limits: The size limits, with a size for every sentence.

    Attributes:
        indices: An ordered set, in the order of selection.
    """

    indices: dict[int, None] = cython.declare(dict, visibility="readonly")
    _text: object
    _scores: object
    _limits: list[Any]  # with the remaining capacities
    _fragment_sizes: list[int]
    _redundancy_filter: RedundancyFilter

    def __init__(self, text: Any, scores: Any, limits: list[Any]) -> None:
        self.indices, self._text, self._scores = {}, text, scores
        self._limits, self._fragment_sizes = limits, []
        self._redundancy_filter = RedundancyFilter(text)

    def add_candidates(self, candidate_indices: list[int], max_count: Index, max_level: Index = 0) -> None:
        """Add the `candidate_indices` that fit and duplicate nothing above `max_level`, up to `max_count`."""
        self._add(candidate_indices, max_count, max_level, _ANY_SENTENCE)

    def fill_budget(self, ranking: list[int], max_count: Index, is_count_required: Flag) -> None:
        """Add sentences of `ranking` up to `max_count`, preferring those that can be read in the summary.

        Noise, fragments and false claims are added only if `is_count_required`, or to an empty summary.
        """
        if len(self.indices) >= max_count or not (ranking := filter_fitting(ranking, self._limits)):
            return
        scores: Any = self._scores
        clean_ranking: list[int] = self.remove_noise(ranking)
        if scores.requires_context is not None:
            self._add(clean_ranking[: _CONTEXT_SEARCH_FACTOR * max_count], max_count, DISTINCT, _WITH_CONTEXT)
        self._add(clean_ranking, max_count, DISTINCT, _NO_FRAGMENT)
        self._add(ranking, max_count if is_count_required else 1, DISTINCT, _ANY_SENTENCE)

    @cython.ccall
    def remove_noise(self, indices: list[int]) -> list[int]:
        """Return `indices` without the low-quality sentences.

        If those are most of the document, they are its content, except for the fillers of a conversation.
        """
        scores: Any = self._scores
        text: Any = self._text
        if scores.is_low_quality is None:
            return indices
        is_noise: list[bool] = np.asarray(scores.is_low_quality).tolist()
        noise_count: Index = is_noise.count(True)
        if 2 * noise_count > len(is_noise) and not (text.is_transcript and noise_count < len(is_noise)):
            return indices
        return [index for index in indices if not is_noise[index]]

    @cython.ccall
    def is_more_than_fragment(self, index: Index) -> Flag:
        """Return whether sentence `index` has its context, or has at least half the mean size."""
        if self._has_context(index):
            return True
        if not self._fragment_sizes:
            self._fragment_sizes = [sum(sizes) // (2 * len(sizes)) for sizes, _ in self._limits]
        is_large: Flag = True
        for limit in range(len(self._limits)):
            is_large = is_large and self._limits[limit][0][index] >= self._fragment_sizes[limit]
        return is_large

    @cython.cfunc
    def _add(self, indices: list[int], max_count: Index, max_level: Index, requirement: Index) -> None:
        """Do as `add_candidates`, for those `indices` that meet `requirement`."""
        scores: Any = self._scores
        if len(self.indices) >= max_count:
            return
        if scores.allows_near_duplicates:
            max_level = max(max_level, NEAR)
        for index in indices:
            if index in self.indices or not _fits_limits(index, self._limits):
                continue
            if self._meets_requirement(index, requirement) and self._redundancy_filter.try_add(
                index, max_level
            ):
                self.indices[index] = None
                self._limits = [(sizes, capacity - sizes[index]) for sizes, capacity in self._limits]
                if len(self.indices) == max_count:
                    return

    @cython.cfunc
    def _meets_requirement(self, index: Index, requirement: Index) -> Flag:
        """Return whether sentence `index` meets `requirement`. A false claim then also needs its verdict."""
        if requirement == _ANY_SENTENCE:
            return True
        scores: Any = self._scores
        verdict_indices = scores.verdict_indices
        if verdict_indices and index in verdict_indices and verdict_indices[index] not in self.indices:
            return False
        return self._has_context(index) if requirement == _WITH_CONTEXT else self.is_more_than_fragment(index)

    @cython.cfunc
    def _has_context(self, index: Index) -> Flag:
        """Return whether sentence `index` stands alone or follows a selected sentence."""
        scores: Any = self._scores
        return (
            scores.requires_context is None or not scores.requires_context[index] or index - 1 in self.indices
        )


@cython.cfunc
@cython.boundscheck(True)
def _fits_limits(index: Index, limits: list[Any]) -> Flag:
    """Return whether sentence `index` is within the capacity of each of `limits`."""
    is_within: Flag = True
    for limit in limits:
        is_within = is_within and limit[0][index] <= limit[1]
    return is_within


@cython.ccall
@cython.boundscheck(True)
def filter_fitting(sentence_indices: list[int], limits: list[Any]) -> list[int]:
    """Return those `sentence_indices` that individually satisfy each of `limits`."""
    for sizes, capacity in limits:
        sentence_indices = [index for index in sentence_indices if sizes[index] <= capacity]
    return sentence_indices


@cython.boundscheck(True)
def count_fitting(ranking: list[int], limits: list[Any], max_count: Index) -> Index:
    """Return how many of the first sentences of `ranking` satisfy `limits` together, up to `max_count`."""
    for sizes, capacity in limits:
        count: Index = 0
        while count < min(max_count, len(ranking)) and sizes[ranking[count]] <= capacity:
            capacity -= sizes[ranking[count]]
            count += 1
        max_count = count
    return max_count
