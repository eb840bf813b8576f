"""The layout kernel agrees with regular expressions."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf.blocks import _MIN_TURN_COUNT, _count_markup
from nutgraf.kernels.layout import find_paragraphs

FRAGMENTS = ["Ann", "de", "a", "é", "7", "0:05", *":()[].-#>|'\"\t\xa0", " ", " ", "\n", "\n\n"]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join)
PARAGRAPH = re.compile(r"(?m)^[^\S\n]*\S.*(?:\n[^\S\n]*\S.*)*")


@given(TEXTS)
def test_find_paragraphs_finds_runs_of_lines_and_misses_no_markup(string):
    paragraphs = find_paragraphs(string, 0, len(string), False)
    assert [paragraph[:2] for paragraph in paragraphs] == [
        match.span() for match in PARAGRAPH.finditer(string)
    ]
    assert not [
        start for start, end, is_plain in paragraphs if is_plain and _count_markup(string[start : end + 1])
    ]


@pytest.mark.parametrize("line", ["- item", "a) item", "(12) item", "  code", "a | b", "a\tb", "a   b"])
def test_find_paragraphs_joins_only_plain_paragraphs(line):
    string = f'(CNN)One.\n\n"Two."\n \n{line}\n\nThree.\n\nFour.\n'
    result = [
        (string[start:end], is_plain)
        for start, end, is_plain in find_paragraphs(string, 0, len(string), True)
    ]
    assert result == [('(CNN)One.\n\n"Two."', True), (line, False), ("Three.\n\nFour.", True)]
    assert _count_markup(line) == _MIN_TURN_COUNT
