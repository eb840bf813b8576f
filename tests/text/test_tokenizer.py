"""Token hashes and vocabularies."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf.kernels.tokens import number_distinct_keys
from nutgraf.methods.default.model import load_pretrained_model
from nutgraf.text.english import STOP_WORDS
from nutgraf.text.tokenizer import UNKNOWN_ID, Vocabulary, get_stop_word_vocabulary, hash_words, tokenize


@given(st.lists(st.text("abABéÉ1", min_size=1, max_size=9), max_size=40))
def test_tokenize_gives_equal_hashes_only_to_case_variants(words):
    hashes = tokenize(", ".join(words)).hashes.tolist()
    lower_words = [word.lower() for word in words]
    assert list(map(hashes.index, hashes)) == list(map(lower_words.index, lower_words))


@given(st.lists(st.sampled_from([0, 1, 7, 2**31, 2**32 - 1]), min_size=1))
def test_number_distinct_keys_finds_first_occurrences(keys):
    key_ids, first_indices = number_distinct_keys(np.array(keys, np.uint32))
    assert first_indices[key_ids].tolist() == list(map(keys.index, keys))


@pytest.mark.parametrize("reserved_id_count", [1, 3])
def test_vocabulary_assigns_consecutive_ids_after_reserved_ids(reserved_id_count):
    vocabulary = Vocabulary(["ferry", "Island"], reserved_id_count)
    hashes = hash_words(["island", "bridge", "FERRY"])
    assert len(vocabulary) == reserved_id_count + 2
    assert vocabulary.get_ids(hashes).tolist() == [reserved_id_count + 1, UNKNOWN_ID, reserved_id_count]
    assert vocabulary.contains(hashes).tolist() == [True, False, True]


def test_stop_word_vocabulary_contains_only_stop_words():
    words = sorted({"abused", *STOP_WORDS, *load_pretrained_model().vocabulary.words})
    is_stop_word = get_stop_word_vocabulary("en").contains(hash_words(words))
    assert set(np.array(words)[is_stop_word].tolist()) == STOP_WORDS
    assert not is_stop_word[words.index("abused")]
