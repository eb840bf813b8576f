"""Tests of the lines that mark their omissions with ellipses."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf.headlines.compress.elision import elide_tokens
from nutgraf.headlines.compress.tokens import split_sentence

TOKENS = split_sentence("Water is safe in the northern districts, but only after it has been boiled twice.")


@pytest.mark.parametrize(
    "max_chars, expected",
    [
        (47, "Water is safe in… only after it has…"),
        (18, "Water… only after…"),
        (13, "… only after…"),
    ],
)
def test_elide_tokens_keeps_cues_before_start_of_sentence(max_chars, expected):
    assert elide_tokens(TOKENS, [TOKENS.index("only"), TOKENS.index("after")], max_chars) == expected


@given(st.sets(st.integers(0, len(TOKENS) - 1), min_size=1), st.integers(1, 90))
def test_elide_tokens_keeps_other_words_only_with_all_cues(cue_indices, max_chars):
    tokens = [f"w{index:02}" for index in range(len(TOKENS))]
    result = elide_tokens(tokens, sorted(cue_indices), max_chars)
    kept_indices = {index for index, token in enumerate(tokens) if token in result}
    assert 0 < len(result) <= max_chars
    assert kept_indices <= cue_indices or cue_indices <= kept_indices
