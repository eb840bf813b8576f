"""`read_rows` on JSONL and CSV files: encodings, dialects and invalid rows."""

import csv
import gzip
import io
import json
import lzma
from pathlib import Path

import pytest

import nutgraf
from nutgraf.datasets import Columns, Row, read_rows
from nutgraf.datasets.formats import read_lines

TEXT_SUMMARY_PAIRS = [
    ('The café shut; "rent" rose,\nso it moved.', "It moved."),
    ("Fares rise on Monday.", "Fares rise."),
]
EXPECTED_ROWS = [Row(text, [summary]) for text, summary in TEXT_SUMMARY_PAIRS]
JSONL = "".join(
    json.dumps({"article": text, "Highlights": summary}) + "\n" for text, summary in TEXT_SUMMARY_PAIRS
)


def format_csv(delimiter=",", header=("id", "text", "summary")):
    """Return `TEXT_SUMMARY_PAIRS` as CSV with `delimiter` and the column names in `header`."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows([header, *((1, *pair) for pair in TEXT_SUMMARY_PAIRS)])
    return buffer.getvalue()


def parse_rows(filename, content, text_column=None, reference_column=None):
    """Write `content`, a string or bytes, to `filename`, and return its rows.

    `text_column` and `reference_column` are passed to `Columns`.
    """
    Path(filename).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_rows([Path(filename)], Columns(text_column, reference_column)))


@pytest.mark.parametrize(
    "filename, content",
    [
        ("a.jsonl", JSONL),
        ("a.jsonl", ("\n" + JSONL).replace("\n", "\r\n").encode("utf-16")),
        ("a.jsonl.gz", gzip.compress(JSONL.encode(), mtime=0)),
        ("a.jsonl.xz", lzma.compress(JSONL.encode())),
        ("a.csv", format_csv().encode("utf-8-sig")),
        ("a.csv", format_csv(";", ("ID", " Text ", "SUMMARY")).encode("cp1252")),
        ("a.tsv", format_csv("\t")),
        ("a.csv", "Our summaries, 2024\n\n" + format_csv() + ",,\n\n"),
    ],
    ids=range(8),
)
def test_read_rows_accepts_encodings_and_dialects(filename, content):
    assert parse_rows(filename, content) == EXPECTED_ROWS


@pytest.mark.parametrize(
    "encoding, line_end",
    [("utf-8", "\r"), ("utf-16", "\r\n"), ("utf-16-le", "\n"), ("utf-32", "\n"), ("cp1252", "\r\n")],
)
def test_read_lines_decodes_accents_after_long_ascii_prefix(encoding, line_end):
    lines = ["Fares rise on Monday."] * 4000 + ["The café’s owner said that “crêpes” cost €4."] * 4000
    expected = [line + line_end for line in lines]
    Path("a.txt").write_bytes("".join(expected).encode(encoding))
    assert list(read_lines(Path("a.txt"))) == expected


def test_read_lines_uses_encoding_label():
    Path("a.txt").write_bytes("café\nthé".encode("cp850"))
    assert list(read_lines(Path("a.txt"), encoding="cp850")) == ["café\n", "thé"]


def test_read_rows_uses_named_columns():
    content = format_csv(header=("id", "in", "out"))
    assert parse_rows("a.csv", content, text_column="in", reference_column="OUT") == EXPECTED_ROWS


@pytest.mark.parametrize(
    "filename, content, message_pattern",
    [
        ("a.jsonl", JSONL + "\n{broken\n", "a.jsonl, line 4: the row is not JSON"),
        ("a.jsonl", JSONL + '{"text": "A text."}', "a.jsonl, line 3: the input needs columns"),
        ("a.jsonl", '{"text": 5, "summary": "Five."}', "line 1: column text must be a string.*, not 5"),
        ("a.jsonl", "[" * 100_000, "line 1: the row is not JSON"),
        ("a.csv", format_csv() + "3,A text.,\n", "a.csv, line 5: column summary is empty"),
        ("a.csv", format_csv() + "3,One, two,Both\n", r"line 5: the row has more cells .* \(4 > 3\)"),
        ("a.csv", format_csv() + '3,"Open,Both\n', "line 5: the row has unbalanced quotes"),
        ("a.csv", "in,out\na,b\n", "but has: in, out"),
        ("a.csv", "", "the input has no rows"),
        ("a.jsonl.xz", lzma.compress(JSONL.encode())[:-20], "corrupt or truncated"),
    ],
    ids=range(10),
)
def test_read_rows_reports_file_and_line_of_invalid_row(filename, content, message_pattern):
    with pytest.raises(nutgraf.InputError, match=message_pattern):
        parse_rows(filename, content)


def test_read_rows_treats_question_in_interests_as_query():
    record = {"text": "A text.", "summary": "Text.", "interests": "Why, in the end, did it fail?"}
    (result,) = parse_rows("a.jsonl", json.dumps(record))
    assert (result.query, result.interests) == (record["interests"], {})
