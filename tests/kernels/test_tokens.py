"""The token kernels agree with pure-Python references."""

import pickle
import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nutgraf.kernels import characters
from nutgraf.kernels.tokens import HashTable, find_tokens, number_distinct_keys

KEYS = st.lists(st.sampled_from([0, 1, 2**31, 2**32 - 1]) | st.integers(0, 2**32 - 1), max_size=40)
STRINGS = st.text(st.characters() | st.sampled_from("aZ9 .\0\ud800\u0301\u0e31ก中\U00020000"), max_size=30)
# One letter for each class that is part of a token: word character, unspaced letter, unspaced accent.
LETTER_BY_CLASS = {
    **dict.fromkeys([characters.LOWER, characters.UPPER, characters.DIGIT, characters.ACCENT], "w"),
    characters.UNSPACED: "u",
    characters.UNSPACED_ACCENT: "a",
}


@given(STRINGS)
def test_find_tokens_matches_regular_expression_and_polynomial_hash(string):
    char_classes, starts, ends, hashes = find_tokens(string)

    expected_classes = characters.CLASS_BY_CODE_POINT[list(map(ord, string))].tolist()
    assert char_classes.tolist() == [*expected_classes, characters.SPACE]
    assert characters.UNCLASSIFIED not in expected_classes
    letters = "".join(LETTER_BY_CLASS.get(char_class, " ") for char_class in expected_classes)
    spans = [match.span() for match in re.finditer("w+a?|u|a", letters)]
    assert list(zip(starts, ends, strict=True)) == spans
    char_hashes = characters.HASH_BY_CODE_POINT[list(map(ord, string))].tolist()
    assert hashes.tolist() == [
        sum(value * 0x9E3779B5**power for power, value in enumerate(char_hashes[start:end], 1)) % 2**32
        for start, end in spans
    ]


@given(KEYS, KEYS)
def test_hash_table_matches_dict_also_after_pickling(keys, other_keys):
    table = HashTable.from_arrays(np.array(keys, np.uint32), np.arange(1, len(keys) + 1))
    queries = np.array(keys + other_keys, np.uint32)
    expected = [keys.index(key) + 1 if key in keys else 0 for key in keys + other_keys]

    assert table.get_many(queries).tolist() == expected
    assert pickle.loads(pickle.dumps(table)).get_many(queries).tolist() == expected


def test_hash_table_keeps_every_key_at_full_capacity():
    keys = np.random.default_rng(0).choice(2**32, 6000, replace=False).astype(np.uint32)
    table = HashTable.from_arrays(keys[:5000], np.arange(1, 5001))
    assert table.get_many(keys).tolist() == [*range(1, 5001), *[0] * 1000]


@given(KEYS)
def test_number_distinct_keys_numbers_by_first_occurrence(keys):
    ids, first_indices = number_distinct_keys(np.array(keys, np.uint32))
    distinct_keys = list(dict.fromkeys(keys))
    assert ids.tolist() == list(map(distinct_keys.index, keys))
    assert first_indices.tolist() == list(map(keys.index, distinct_keys))
