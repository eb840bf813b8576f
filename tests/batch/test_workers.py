"""The summary or the error that each row of a batch gets."""

import gzip
import json
from pathlib import Path

import pytest

import nutgraf
from nutgraf.datasets import Columns, Row, read_rows
from tests.helpers.batch import read_table, run_batch, write_files, write_table
from tests.helpers.cli import run_cli
from tests.helpers.data import write_rows


def test_batch_preserves_rows_and_applies_row_options(article):
    rows = [
        {"id": 7, "Text": article, "tags": ["a", {"b": None}]},
        {"Text": article, "interests": "Norway"},
        {"Text": article, "query": "Who paid for it?", "summary": "by a person"},
        {"Text": ["The ferry is back today.", "It rained."], "interests": ""},
    ]
    write_rows("in.jsonl", rows)
    result = run_cli("batch", "in.jsonl", "out.jsonl.gz", "--sentences", 1, "--interests", "goats")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "nutgraf: wrote 4 rows\n")

    shared_options = {"interests": "goats", "sentences": 1}
    options_by_row = [{}, {"interests": "Norway"}, {"query": "Who paid for it?"}, {}]
    expected = [
        row | {"summary": nutgraf.summarize(row["Text"], **shared_options | row_options).text}
        for row, row_options in zip(rows, options_by_row, strict=True)
    ]
    expected[2]["input_summary"] = "by a person"
    with gzip.open("out.jsonl.gz") as file:
        assert list(map(json.loads, file)) == expected
    assert "Norw" in expected[1]["summary"]
    assert expected[1]["summary"] != expected[0]["summary"]


def test_batch_reports_invalid_rows_and_continues():
    lines = [
        b'{"text": "The caf\xe9 is shut on Monday, but the cr\xeaperie is open."}',
        b'{"text": broken',
        b"[1]",
        b'{"text": 5}',
        b'{"text": " "}',
        b'{"id": 1}',
        b'{"text": "It is fine.", "interests": 3}',
        '{"text": "The café “Ørn” is open \\ud800 again."}'.encode(),
    ]
    Path("in.jsonl").write_bytes(b"\r\n".join(lines))
    result = run_cli("batch", "in.jsonl", "out.jsonl", "--encoding", "utf-8")
    assert result.returncode == 0
    assert "6 with an error, such as: line 2: the row is not JSON" in result.stderr
    rows = read_table("out.jsonl")
    assert [bool(row.get("error")) for row in rows] == [False, *[True] * 6, False]
    assert (rows[1]["line"], rows[1]["summary"]) == ('{"text": broken', "")
    assert rows[-1]["summary"] == "The café “Ørn” is open \ud800 again."
    for output_name in ("out.csv", "out.parquet"):
        assert run_cli("batch", "in.jsonl", output_name).returncode == 0
        assert len(read_table(output_name)) == len(lines)


@pytest.mark.parametrize("encoding", ["utf-8", "shift_jis", "iso2022_jp", "utf-16-le"])
def test_batch_detects_encoding_after_long_ascii_prefix(encoding):
    rows = [{"text": "", "padding": "a" * 50_000}] * 4 + [
        {"text": "フェリーは月曜日から運航を再開します。" * 20}
    ]
    lines = [json.dumps(row, ensure_ascii=False) for row in rows]
    Path("in.jsonl").write_bytes("\n".join(lines).encode(encoding))
    assert [row["text"] for row in run_batch("in.jsonl", "out.jsonl")] == [row["text"] for row in rows]


def test_batch_applies_summarize_options_to_directory(article):
    write_files({"docs/a.txt": article, "docs/more/b.pdf": b"%PDF-1.4 cut off"})
    options = ["--bio", "Fond of Norway.", "--words", 40, "--format", "markdown", "--explain"]
    assert run_cli("batch", "docs", "docs/out.csv", *options).returncode == 0
    valid_row, invalid_row = read_table("docs/out.csv")
    expected = run_cli("summarize", "-", *options, stdin=article).stdout.rstrip()
    assert (valid_row["source"], valid_row["summary"]) == (str(Path("docs/a.txt")), expected)
    assert "PDF" in invalid_row["error"]


def test_batch_parses_text_column_in_input_format():
    line = json.dumps({"html": "<html><body><p>The ferry is <b>back</b> on Monday.</p></body></html>"})
    result = run_cli("batch", "-", "-", "--text-column", "html", "--input-format", "html", stdin=line)
    assert json.loads(result.stdout)["summary"] == "The ferry is back on Monday."


def test_batch_marks_truncated_sentence():
    write_rows("in.jsonl", [{"text": "Tap water is safe to drink only after it has been boiled."}])
    assert run_batch("in.jsonl", "out.csv", words=6)[0]["summary"] == "Tap water is safe to drink…"


def test_batch_decodes_binary_text_column():
    values = ["The café is open.".encode(), b"\x89PNG\r\n\x1a\n" + bytes(64), None]
    write_table("in.parquet", [{"text": value, "query": b"cafe", "title": b"Open"} for value in values])
    rows = run_batch("in.parquet", "out.parquet")
    assert [row["text"] for row in rows] == values
    assert [row["summary"] for row in rows] == ["The café is open.", "", ""]
    assert "image" in rows[1]["error"]
    expected = Row("The café is open.", ["Open"], query="cafe")
    assert next(read_rows([Path("in.parquet")], Columns())) == expected
