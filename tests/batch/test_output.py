"""A batch copies the input columns unchanged between all formats, and escapes what is unsafe."""

import json
import os
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers.batch import (
    CELL_STRINGS,
    SENTENCE,
    parse_strict_json,
    read_table,
    run_batch,
    select_columns,
    write_table,
)
from tests.helpers.cli import COMMAND, run_cli
from tests.helpers.data import write_rows

TABLE_FORMATS = ["jsonl", "csv", "tsv", "parquet"]
JSON_NUMBERS = st.from_regex(r"-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,24})?([eE][-+]?[0-9]{1,3})?", fullmatch=True)


@pytest.mark.parametrize("output_format", TABLE_FORMATS)
@pytest.mark.parametrize("input_format", TABLE_FORMATS)
@settings(max_examples=12)
@given(cell_pairs=st.lists(st.tuples(CELL_STRINGS, CELL_STRINGS), min_size=1, max_size=5))
def test_batch_round_trips_strings(input_format, output_format, cell_pairs):
    # The prefix prevents formula escaping, which is tested separately.
    rows = [{"left": f"x{left}", "text": SENTENCE, "right": f"x{right}"} for left, right in cell_pairs]
    result = run_batch(write_table(f"in.{input_format}", rows), f"out.{output_format}")
    assert select_columns(result, [*rows[0], "summary"]) == [row | {"summary": SENTENCE} for row in rows]


@pytest.mark.parametrize("output_format", TABLE_FORMATS)
@settings(max_examples=25)
@given(literals=st.lists(JSON_NUMBERS, min_size=1, max_size=3))
def test_batch_round_trips_json_numbers(output_format, literals):
    lines = [
        f'{{"text": "{SENTENCE}", "value": {literal}, "nested": {{"key": [{literal}]}}}}\n'
        for literal in literals
    ]
    Path("in.jsonl").write_text("".join(lines))
    for row, literal in zip(run_batch("in.jsonl", f"out.{output_format}"), literals, strict=True):
        nested = parse_strict_json(row["nested"]) if isinstance(row["nested"], str) else row["nested"]
        for value in (row["value"], nested["key"][0]):
            representations = [repr(value), f"{value:.17g}"] if isinstance(value, float) else [value]
            assert Decimal(literal) in map(Decimal, representations)


def test_batch_copies_number_literals_verbatim():
    literals = f"[1e400, 1.10, -0, 1E5, {'9' * 5000}]"
    members = f'"text": "{SENTENCE}", "interests": {{"ferry": 1.50}}, "values": {literals}'
    result = run_cli("batch", "-", "-", stdin=f"{{{members}}}")
    assert result.stdout == f'{{{members}, "summary": "{SENTENCE}"}}\n'


@pytest.mark.parametrize("input_format", ["jsonl", "parquet"])
def test_batch_writes_non_finite_numbers_as_json_null(input_format):
    nested = {"values": [float("nan"), float("-inf"), 0.5], "label": 'NaN \\" Infinity'}
    path = write_table(f"in.{input_format}", [{"text": SENTENCE, "nested": nested}])
    expected = nested | {"values": [None, None, 0.5]}
    assert run_batch(path, "out.jsonl")[0]["nested"] == expected
    assert parse_strict_json(run_batch(path, "out.csv")[0]["nested"]) == expected


@pytest.mark.parametrize("output_format", ["csv", "parquet"])
def test_batch_renames_colliding_columns_consistently(output_format):
    write_rows("in.jsonl", [{"text": SENTENCE, "summary": "a"}, {"text": SENTENCE, "input_summary": "b"}])
    first_row, second_row = run_batch("in.jsonl", f"out.{output_format}")
    assert (first_row["input_input_summary"], second_row["input_summary"]) == ("a", "b")


def test_batch_escapes_formulas_in_cells_summaries_and_header():
    rows = [{"text": "@SUM(A1) is the total.", "value": -1.5}, {"text": "Fine.", "=x": "+cmd"}]
    assert run_cli("batch", write_rows("in.jsonl", rows), "out.tsv").returncode == 0
    assert [list(row.values()) for row in read_table("out.tsv")] == [
        ["'@SUM(A1) is the total.", "-1.5", "", "'@SUM(A1) is the total.", ""],
        ["Fine.", "", "'+cmd", "Fine.", ""],
    ]
    assert "\t'=x\t" in Path("out.tsv").read_text()


def test_batch_escapes_formulas_but_not_numbers():
    numbers = [-1e-7, -1e30, "-1e-7", "+1.5"]
    formulas = ["-1e-7+A1", "=1", "-e1", "@1", "\t-1", "-1\n=A1"]
    write_rows("in.jsonl", [{"text": SENTENCE, "value": value} for value in numbers + formulas])
    result = [row["value"] for row in run_batch("in.jsonl", "out.csv")]
    assert result == [*map(str, numbers), *(f"'{formula}" for formula in formulas)]


def test_batch_escapes_terminal_controls_on_stdout():
    row = {"text": "It \x9b31m is \u202e back.", "key\x85": ["\x1b\x7f\u2066"]}
    stdout = run_cli("batch", "-", "-", stdin=json.dumps(row, ensure_ascii=False)).stdout
    assert stdout.isascii()
    assert stdout.rstrip("\n").isprintable()
    assert select_columns([json.loads(stdout)], row) == [row]


@pytest.mark.skipif(os.name != "posix", reason="needs a terminal device")
def test_batch_writes_rows_to_terminal_without_progress_bar(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    write_rows("in.jsonl", [{"text": SENTENCE}])
    controller_fd, terminal_fd = os.openpty()
    with os.fdopen(controller_fd, "rb", buffering=0) as controller, os.fdopen(terminal_fd, "wb") as terminal:
        subprocess.run([COMMAND, "batch", "in.jsonl", "-"], stdout=terminal, stderr=terminal, timeout=60)
        first_line = controller.readline()
    assert json.loads(first_line) == {"text": SENTENCE, "summary": SENTENCE}
