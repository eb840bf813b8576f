"""The sentence kernels agree with references that use regular expressions and string methods."""

import re
from types import SimpleNamespace
from unittest import mock

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nutgraf.kernels.sentences import BoundaryScanner, measure_sentences
from nutgraf.kernels.tokens import find_tokens
from nutgraf.text.sentences import split_sentences

SCANNER = BoundaryScanner(".?!\n", frozenset({"prof"}), frozenset(), range(4, 30))
SCANNER_TEXTS = st.lists(
    st.sampled_from(
        ["The cat", "It ran. ", "Why? ", "Prof. ", "3.5", "9%", ".", "!", '"', "’", " ", "\n", "\n\n", "\0"]
    ),
    max_size=12,
).map("".join)
SPLITTER_FRAGMENTS = [
    *(
        "The ferry left port",
        "and came back",
        "So",
        " Dr",
        " MS",
        " Inc",
        "'",
        '"',
        ",",
        "12",
        "a)",
        "b",
        "---",
    ),
    *(". ", ".", "? ", " ", "\n", "\n", "\n\n"),
]
CANDIDATE = re.compile(r"[?!\n]|\.(?![a-z,;:])(?!(?<=\d\.)\d)")
REGULAR_BOUNDARY = re.compile(
    r"(?:(?<=\S)(?=\n\n)|[.?!](?=\n\n)"
    r"""|(?<=[a-z\d][a-z\d%)"’])(?:[?!]|\.["”'’]|(?<!\bProf)\.))"""
    r"""(\s+(?=["“'‘]?[A-Z])|\n\n\s*(?=\d))"""
)


@given(SCANNER_TEXTS)
@example("The cat\n\nThe Prof.\n\nIt ran \n\nWhy?")
def test_boundary_scanner_stops_at_first_irregular_candidate(string):
    expected_spans, start = [], 0
    while candidate := CANDIDATE.search(string, start):
        boundary = REGULAR_BOUNDARY.match(string, candidate.start())
        if not boundary or boundary.start(1) - start not in range(2 if boundary[1][:2] == "\n\n" else 4, 30):
            break
        expected_spans += [start, boundary.start(1)]
        start = boundary.end()

    spans = []
    assert SCANNER.scan(string, 0, 0, spans) == (start, candidate.start() if candidate else len(string))
    assert spans == expected_spans


@pytest.mark.parametrize(
    "string, expected_offset",
    [("The U.S. law passed", 19), ("The U.S. Then more", 7), ("the U.S. law passed", 7)],
)
def test_boundary_scanner_skips_periods_that_continue_sentence(string, expected_offset):
    assert SCANNER.scan(string, 0, 0, []) == (0, expected_offset)


@given(st.lists(st.sampled_from(SPLITTER_FRAGMENTS), max_size=14).map("".join))
def test_split_sentences_is_same_without_scanner_shortcuts(string):
    def find_candidate(string, start, offset, spans):
        match = re.compile(r"[.?!\n]|\Z").search(string, offset)
        return start, match.start()

    with mock.patch("nutgraf.text.sentences._ENGLISH_SCANNER", SimpleNamespace(scan=find_candidate)):
        expected = split_sentences(string, "en")
    assert split_sentences(string, "en") == expected


@given(st.lists(st.text('aZ3 \t.?"]\0\ud800', max_size=12).map(str.strip), max_size=6))
def test_measure_sentences_matches_string_methods(items):
    string = "\n".join(items)
    spans = [offset for match in re.finditer(".+", string) for offset in match.span()]
    char_classes, token_starts, _, _ = find_tokens(string)

    table = measure_sentences(spans, char_classes, token_starts)

    sentences = [item for item in items if re.search(r"\w", item)]
    lengths = [len(re.findall(r"\w+", sentence)) for sentence in sentences]
    assert [string[start:end] for start, end in zip(table.starts, table.ends, strict=True)] == sentences
    assert table.lengths.tolist() == lengths
    assert table.token_offsets.tolist() == [sum(lengths[:index]) for index in range(len(lengths) + 1)]
    assert table.char_counts.tolist() == [len(" ".join(sentence.split())) for sentence in sentences]
    assert table.word_counts.tolist() == [len(sentence.split()) for sentence in sentences]
    for sentence, has_terminator in zip(sentences, table.has_terminator, strict=True):
        assert has_terminator == bool(re.search(r"(?:[.?].{0,2}|\d\])\Z", sentence))
