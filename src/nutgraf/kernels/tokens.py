"""Loops that tokenize and hash a string, and the hash table in which tokens are counted and looked up."""

import os

import cython
import numpy as np

from nutgraf.kernels.characters import (
    CLASS_BY_CODE_POINT,
    HASH_BY_CODE_POINT,
    IN_TOKEN,
    JOINS_NEXT,
    JOINS_PREVIOUS,
    SPACE,
    UNCLASSIFIED,
    register_character,
)
from nutgraf.utils.arrays import Ints

if not cython.compiled:
    from nutgraf.kernels.types import (
        Byte,
        ByteVector,
        Character,
        Count,
        Flag,
        HashMatrix,
        HashVector,
        Index,
        IndexVector,
        UInt64,
        prefetch,
    )

IS_COMPILED: bool = cython.compiled

_HASH_BASE = 0x9E3779B5  # Stored rating ids are digests of token hashes, so this must never change.
_BIGRAM_MULTIPLIER = 0x9E3779B1
_LOW_32_BITS = 0xFFFFFFFF
_LOW_64_BITS = 0xFFFFFFFFFFFFFFFF
# The multiplier is random, so that no crafted text can make keys collide. No result depends on it.
_SLOT_MULTIPLIER = int.from_bytes(os.urandom(8)) | 1
_PREFETCH_DISTANCE = 16
_MIN_SLOT_COUNT = 1024  # In a nearly empty table, a miss takes one probe.


def find_tokens(string: str) -> tuple[Ints, Ints, Ints, Ints]:
    """Classify the characters of `string`, find its runs of letters and digits, and hash each.

    The hash of a token is the sum of `hash(character[i]) * BASE ** (i + 1)`, modulo 2 ** 32.

    Returns:
        The class of each character followed by one `SPACE`; then each token's start, end and hash.
    """
    class_by_code_point: ByteVector = CLASS_BY_CODE_POINT
    hash_by_code_point: HashVector = HASH_BY_CODE_POINT
    class_array = np.empty(len(string) + 1, np.uint8)
    char_classes: ByteVector = class_array
    char_hashes: HashVector = np.empty(len(string), np.uint32)
    character: Character
    for offset, character in enumerate(string):
        if class_by_code_point[ord(character)] == UNCLASSIFIED:
            register_character(character)
        char_classes[offset] = class_by_code_point[ord(character)]
        char_hashes[offset] = hash_by_code_point[ord(character)]
    char_classes[len(string)] = SPACE

    token_count: Count = 1 if char_classes[0] >= IN_TOKEN else 0
    for offset in range(len(char_hashes)):
        token_count += (char_classes[offset + 1] >= IN_TOKEN) & (
            not _are_joined(char_classes[offset], char_classes[offset + 1])
        )

    arrays = np.empty(token_count, np.intp), np.empty(token_count, np.intp), np.empty(token_count, np.uint32)
    starts: IndexVector = arrays[0]
    ends: IndexVector = arrays[1]
    hashes: HashVector = arrays[2]
    end: Index = 0
    for token in range(token_count):
        start: Index = end
        while char_classes[start] < IN_TOKEN:
            start += 1
        power: UInt64 = _HASH_BASE
        token_hash: UInt64 = _widen(char_hashes[start]) * power & _LOW_32_BITS
        end = start + 1
        while _are_joined(char_classes[end - 1], char_classes[end]):
            power = power * _HASH_BASE & _LOW_32_BITS
            token_hash = (token_hash + _widen(char_hashes[end]) * power) & _LOW_32_BITS
            end += 1
        starts[token], ends[token], hashes[token] = start, end, token_hash
    return class_array, *arrays


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _are_joined(previous_class: Byte, char_class: Byte) -> Flag:
    """Return whether two adjacent characters of these classes are in the same token."""
    return (previous_class & JOINS_NEXT != 0) & (char_class & JOINS_PREVIOUS != 0)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _widen(value: UInt64) -> UInt64:
    """Return the 32-bit array element `value` as an integer that does not wrap, even uncompiled."""
    return cython.cast(cython.ulonglong, value)


def hash_bigram(first_hash: UInt64, second_hash: UInt64) -> UInt64:
    """Return the 32-bit hash of two consecutive tokens, from `first_hash` and `second_hash`."""
    return (_widen(first_hash) * _BIGRAM_MULTIPLIER + _widen(second_hash)) & _LOW_32_BITS


class HashTable:
    """An open-addressing table from 32-bit keys to positive 32-bit values. A missing key has the value 0.

    Args:
        capacity: The maximum number of keys, which the caller must not exceed.
    """

    def __init__(self, capacity: Index) -> None:
        self._slots: HashMatrix = np.zeros((max(2 * capacity, _MIN_SLOT_COUNT), 2), np.uint32)  # key, value

    @classmethod
    def from_arrays(cls, keys: HashVector, values: IndexVector) -> HashTable:
        """Return the table of `keys` and as many `values`. A repeated key keeps its first value."""
        table: HashTable = HashTable(len(keys))
        for index in range(min(len(keys), len(values))):
            table.setdefault(keys[index], values[index])
        return table

    def __reduce__(self) -> tuple[object, ...]:
        keys, values = np.array(self._slots).T  # The slots are valid only with this process's multiplier.
        return HashTable.from_arrays, (keys[values > 0], values[values > 0].astype(np.intp))

    def setdefault(self, key: UInt64, value: Index) -> Index:
        """Store `value` for `key` unless it has one, and return the stored value."""
        slot: Index = self._find_slot(key)
        if self._slots[slot, 1] == 0:
            self._slots[slot, 0] = key
            self._slots[slot, 1] = value
        return _widen(self._slots[slot, 1])

    def get(self, key: UInt64) -> Index:
        """Return the value of `key`."""
        return _widen(self._slots[self._find_slot(key), 1])

    def get_many(self, keys: HashVector) -> Ints:
        """Return the value of each of `keys`."""
        result = np.empty(len(keys), np.intp)
        values: IndexVector = result
        for index in range(len(keys)):
            if cython.compiled and index + _PREFETCH_DISTANCE < len(keys):
                prefetch(
                    cython.address(self._slots[self._get_first_slot(keys[index + _PREFETCH_DISTANCE]), 0])
                )
            values[index] = self.get(keys[index])
        return result

    def _get_first_slot(self, key: UInt64) -> Index:
        """Return the slot at which the search for `key` starts."""
        slot_count: UInt64 = len(self._slots)
        return ((_widen(key) * _SLOT_MULTIPLIER & _LOW_64_BITS) >> 32) * slot_count >> 32

    def _find_slot(self, key: UInt64) -> Index:
        """Return the slot that holds `key`, or the empty slot for it, by linear probing."""
        slot: Index = self._get_first_slot(key)
        while self._slots[slot, 1] != 0 and self._slots[slot, 0] != key:
            slot = slot + 1 if slot + 1 < len(self._slots) else 0
        return slot


def number_distinct_keys(keys: HashVector) -> tuple[Ints, Ints]:
    """Number the distinct `keys` from 0, in the order of their first occurrence.

    Returns:
        The number of each key, and the index of the first key with each number.
    """
    table: HashTable = HashTable(len(keys))
    results = np.empty(len(keys), np.intp), np.empty(len(keys), np.intp)
    ids: IndexVector = results[0]
    first_indices: IndexVector = results[1]
    distinct_count: Index = 0
    for index in range(len(keys)):
        ids[index] = table.setdefault(keys[index], distinct_count + 1) - 1
        if ids[index] == distinct_count:
            first_indices[distinct_count] = index
            distinct_count += 1
    return results[0], results[1][:distinct_count]
