"""Tokens as arrays of offsets and hashes, and vocabularies that map those hashes to ids."""

import functools
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from nutgraf.kernels.tokens import HashTable, find_tokens
from nutgraf.text.language import get_stop_words
from nutgraf.utils.arrays import Bools, Ints

UNKNOWN_ID = 0


@dataclass(slots=True)
class Tokens:
    """The runs of letters and digits in a string. Each array has shape (n_tokens,).

    Attributes:
        starts: The offset of each token's first character.
        ends: The offset after its last character.
        hashes: A 32-bit hash that ignores letter case.
    """

    starts: Ints
    ends: Ints
    hashes: Ints

    def __len__(self) -> int:
        return len(self.hashes)

    def get_texts(self, string: str, indices: Ints | slice = slice(None)) -> list[str]:
        """Return the tokens at `indices` as they are written in `string`, which was tokenized."""
        slices = map(slice, self.starts[indices].tolist(), self.ends[indices].tolist(), strict=True)
        return list(map(string.__getitem__, slices))


class Vocabulary:
    """Maps token hashes to consecutive ids. Every word list and embedding table is looked up through one.

    Args:
        words: Each must be exactly one token. Letter case is ignored.
        reserved_id_count: The number of ids before the first word's, starting with `UNKNOWN_ID`.

    Attributes:
        hashes: The hash for each id; 0 for a reserved id.
    """

    def __init__(self, words: Collection[str], reserved_id_count: int = 1) -> None:
        self.hashes: Ints = np.concatenate([np.zeros(reserved_id_count, np.uint32), hash_words(words)])
        word_ids = np.arange(reserved_id_count, len(self.hashes))
        self._table = HashTable.from_arrays(self.hashes[reserved_id_count:], word_ids)

    def __len__(self) -> int:
        return len(self.hashes)

    def get_ids(self, hashes: Ints) -> Ints:
        """Return the id for each of `hashes`, or `UNKNOWN_ID` for a word that is not in the vocabulary."""
        return self._table.get_many(hashes)

    def contains(self, hashes: Ints) -> Bools:
        """Return whether each of `hashes` is that of a word in the vocabulary."""
        return self.get_ids(hashes) != UNKNOWN_ID


def tokenize(string: str) -> Tokens:
    """Return the tokens of `string`."""
    _, *token_arrays = find_tokens(str.__str__(string))  # A compiled kernel rejects a subclass of str.
    return Tokens(*token_arrays)


def hash_words(words: Collection[str]) -> Ints:
    """Return the hash of each of `words`. Each must be exactly one token."""
    return tokenize(" ".join(words)).hashes


@functools.cache
def get_stop_word_vocabulary(language: str) -> Vocabulary:
    """Return those stop words of `language` that are exactly one token."""
    return Vocabulary([word for word in get_stop_words(language) if len(tokenize(word)) == 1])
