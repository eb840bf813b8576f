"""Header, separator and dialect detection in CSV and TSV."""

import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.batch import CELL_STRINGS, SENTENCE, build_batch_input, read_table
from tests.helpers.cli import run_cli

PLAIN_TSV_CELLS = st.sampled_from(
    ["", "a", "a, b", '"open', 'close"', '"Whole."', '"Stop," he said.', 'a "b" c']
)


def parse_cells(path, content):
    """Write `content` to `path`, assert that no row is malformed, and return the cells of each row."""
    Path(path).write_bytes(content.encode())
    records = list(build_batch_input(path).dataset.files[0].open_table().records)
    assert not any(record.error for record in records)
    return [list(record.fields.values()) for record in records]


def format_plain_tsv(rows):
    """Return `rows`, which are lists of cells, as TSV without quoting."""
    return "".join("\t".join(row) + "\n" for row in rows)


@given(
    cell_pairs=st.lists(st.tuples(CELL_STRINGS, CELL_STRINGS), min_size=1, max_size=5),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_tsv_reader_parses_quoted_dialect(cell_pairs, quoting):
    rows = [[left, SENTENCE, right] for left, right in cell_pairs]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter="\t", quoting=quoting).writerows([["left", "text", "right"], *rows])
    assert parse_cells("in.tsv", buffer.getvalue()) == rows


@given(cell_pairs=st.lists(st.tuples(PLAIN_TSV_CELLS, PLAIN_TSV_CELLS), min_size=1, max_size=6))
def test_tsv_reader_parses_plain_dialect(cell_pairs):
    rows = [["1", text, note] for text, note in cell_pairs]
    assert parse_cells("in.tsv", format_plain_tsv([["id", "text", "note"], *rows])) == rows


def test_tsv_reader_detects_dialect_from_late_rows():
    rows = [["1", '"Yes, it is."'], *[["2", "Plain."]] * 500, ["3", 'It is 5" long.']]
    assert parse_cells("in.tsv", format_plain_tsv([["id", "text"], *rows])) == rows


@pytest.mark.parametrize(
    "path, content, expected",
    [
        ("a.tsv", "text\nOn Monday, it rained; then | snow.\n", [["On Monday, it rained; then | snow."]]),
        ("a.tsv", 'text\n"Two\nlines."\n"Excel, quoted"\n', [["Two\nlines."], ["Excel, quoted"]]),
        ("a.csv", 'text\nOn Monday, it rained,\n"a, b"\n', [["On Monday, it rained,"], ["a, b"]]),
        ("a.tsv", "id,text\n1,Mislabelled.\n", [["1", "Mislabelled."]]),
        ("a.tsv", '"size\ttext\n5"\tPipe.\n', [['5"', "Pipe."]]),
        ("a.tsv", 'id\ttext\n1\t"One.\n\tTwo."\n', [["1", "One.\n\tTwo."]]),
        ("a.csv", '"Last, first",text\n padded, Text.\n', [[" padded", " Text."]]),
        ("a.tsv", 'id\ttext\r\n1\t"a\nb\tc"\r\n', [["1", "a\nb\tc"]]),
        ("a.tsv", 'id\ttext\n1\t"Open\n\n2\t5"\n', [["1", '"Open'], ["2", '5"']]),
        ("a.tsv", 'id\ttext\n1\t"a\nb\tc"\n2\t"d\ne"\n', [["1", "a\nb\tc"], ["2", "d\ne"]]),
        ("a.csv", "id, text\n1, Text.\n", [["1", "Text."]]),
    ],
)
def test_csv_reader_preserves_cells(path, content, expected):
    assert parse_cells(path, content) == expected


@pytest.mark.parametrize(
    "content, expected_cells",
    [
        ('id,"Fare\n(USD)",text\n1,2,Fine.\n', {"id": "1", "Fare\n(USD)": "2", "text": "Fine."}),
        ('id\ttext\n1\t"Stop," he said.\n', {"id": "1", "text": '"Stop," he said.'}),
    ],
    ids=["multiline-header", "plain-tsv"],
)
def test_csv_reader_detects_dialect_on_stdin(content, expected_cells):
    result = run_cli("batch", "-", "-", stdin=content)
    assert json.loads(result.stdout) == expected_cells | {"summary": expected_cells["text"]}


def test_csv_reader_parses_spreadsheet_export():
    Path("in.csv").write_bytes(
        "Stories of May\r\n\r\nId;TEXT;Id\r\n-1;=1+1 is the café's sum.; x\r\n;;\r\n"
        '2;"never closed;y\r\n3;"Two\r\nlines, and ""quotes"".";z\r\n4;One;too;many\r\n'.encode("utf-16")
    )
    assert run_cli("batch", "in.csv", "out.csv").returncode == 0
    rows = read_table("out.csv")
    assert [[row["Id"], row["Id_3"], row["summary"], bool(row["error"])] for row in rows] == [
        ["-1", " x", "'=1+1 is the café's sum.", False],
        ["2", "y", "", True],
        ["3", "z", 'Two lines, and "quotes".', False],
        ["4", "too;many", "", True],
    ]
    assert rows[0]["TEXT"] == "=1+1 is the café's sum."


def test_tsv_reader_reports_ambiguous_quotes_in_one_column():
    rows = '"Stop, he said.\nIt rained.\nThe pipe is 5"\nIt snowed.\n'
    Path("in.tsv").write_text(f"text\n{rows}", newline="")
    result = run_cli("batch", "in.tsv", "-")
    enclosed_row, last_row = map(json.loads, result.stdout.splitlines())
    enclosed_text = "Stop, he said.\nIt rained.\nThe pipe is 5"
    assert (enclosed_row["text"], enclosed_row["summary"]) == (enclosed_text, "")
    assert "line 2: quotation marks enclose 3 lines" in result.stderr
    assert last_row == {"text": "It snowed.", "summary": "It snowed."}
    # The two remedies that the error names.
    assert parse_cells("in.tsv", f'"text"\n{rows}') == [[enclosed_text], ["It snowed."]]
    assert len(parse_cells("in.tsv", f"text\n{rows[1:]}")) == 4


@pytest.mark.parametrize(
    "content, expected",
    [
        ('text\r\n"One.\nTwo."\r\n', [["One.\nTwo."]]),
        ('text\n"One.\n\nTwo."\n', [["One.\n\nTwo."]]),
        ('text\n"One.\nTwo."\n"Three.\nFour."\n', [["One.\nTwo."], ["Three.\nFour."]]),
    ],
    ids=["mixed-terminators", "blank-line", "several-cells"],
)
def test_tsv_reader_parses_multiline_cells_in_one_column(content, expected):
    assert parse_cells("in.tsv", content) == expected
