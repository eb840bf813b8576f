"""Tests of the conversion between a sentence and its tokens."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf.headlines.compress.tokens import join_sentence, measure_tokens, split_sentence


@pytest.mark.parametrize(
    "sentence, expected",
    [
        ("Fares rose 12 % to $1,200, at 9:30.", ["Fares", "rose", "12 %", "to", "$1,200", ",", "at", "9:30"]),
        ("It left the U.S.", ["It", "left", "the", "U.S."]),
        ("``Go,'' she said--twice...", ['"Go"', ",", "she", "said", "-", "twice"]),
        ("He called it “safe.”", ["He", "called", "it", "“safe”"]),
    ],
)
def test_split_sentence_keeps_numbers_and_quotation_marks_in_words(sentence, expected):
    assert split_sentence(sentence) == expected


@pytest.mark.parametrize(
    "tokens, expected",
    [
        (["Pier", '"quite', 'safe"', ",", "workers'", "union"], 'Pier "quite safe", workers\' union'),
        (["Pier", "“quite", "safe"], "Pier quite safe"),
        (["safe)", "in", "'90s"], "safe in '90s"),
    ],
)
def test_join_sentence_removes_unpaired_marks(tokens, expected):
    assert join_sentence(tokens) == expected


@given(st.text("ab1 ,;:-—.\"'“”()%\0"))
def test_measure_tokens_bounds_joined_length(sentence):
    tokens = split_sentence(sentence)
    assert len(join_sentence(tokens)) <= sum(measure_tokens(tokens))
