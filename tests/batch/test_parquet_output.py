"""The column types and the metadata of a batch's Parquet output."""

import datetime
import json
from decimal import Decimal

import pandas
import pyarrow
import pyarrow.parquet

import nutgraf
from tests.helpers.batch import SENTENCE, read_table, run_batch
from tests.helpers.cli import run_cli
from tests.helpers.data import write_rows


def test_batch_preserves_parquet_types():
    table = pyarrow.table(
        {
            "text": [SENTENCE, None],
            "timestamp": pyarrow.array([1_700_000_000_123_456_789, None], pyarrow.timestamp("ns")),
            "date": [datetime.date(2020, 2, 29), None],
            "decimal": [Decimal("1.10"), None],
            "category": pyarrow.array(["a", None]).dictionary_encode(),
            "nested": [[{"a": 1}], []],
            "binary": [b"\xff", None],
            "float": [float("inf"), 0.5],
        }
    )
    pyarrow.parquet.write_table(table, "in.parquet")
    assert run_cli("batch", "in.parquet", "out.parquet").returncode == 0
    result = pyarrow.parquet.read_table("out.parquet")
    assert result.select(table.column_names) == table
    assert result["summary"].to_pylist() == [SENTENCE, ""]
    assert result["error"].to_pylist() == [None, "the row has no text to summarize"]

    json_row = json.loads(run_cli("batch", "in.parquet", "-").stdout.splitlines()[0])
    expected = {
        "date": "2020-02-29",
        "decimal": "1.10",
        "nested": [{"a": 1}],
        "binary": "/w==",
        "float": None,
    }
    assert {name: json_row[name] for name in expected} == expected


def test_batch_infers_parquet_schema_from_all_jsonl_rows():
    first_row = {"text": "Fine.", "numeric": 1, "mixed": 1, "late": None, "empty": {}, "id": 2**60 + 1}
    last_row = {"text": "Fine.", "numeric": 0.5, "mixed": "one", "late": [2], "new": True, "id": 0.5}
    write_rows("in.jsonl", [first_row] * 1100 + [last_row])
    result = run_cli("batch", "in.jsonl", "out.parquet", "--workers", 1)
    assert result.stderr == "nutgraf: wrote 1,101 rows\n"
    rows = read_table("out.parquet")
    added_cells = {"summary": "Fine.", "error": None}
    assert (
        rows[0] == first_row | {"mixed": "1", "empty": "{}", "new": None, "id": str(2**60 + 1)} | added_cells
    )
    assert rows[-1] == last_row | {"empty": None, "id": "0.5"} | added_cells


def test_batch_avoids_rounding_nested_integers_across_chunks():
    rows = [{"text": "", "ids": [2**60 + 1]}] * 1000 + [{"text": "", "ids": [0.5]}]
    result = run_batch(write_rows("in.jsonl", rows), "out.parquet")
    assert [result[0]["ids"], result[-1]["ids"]] == [f"[{2**60 + 1}]", "[0.5]"]


def test_batch_round_trips_pandas_data_frame(article):
    interests_by_row = [{"puffins": 2}, {"Norway": 1}, None]
    errors = pandas.array([True, None, False], "boolean")
    frame = pandas.DataFrame({"text": article, "interests": interests_by_row, "error": errors})
    frame.to_parquet("in.parquet")
    assert run_cli("batch", "in.parquet", "out.parquet").stderr == "nutgraf: wrote 3 rows\n"
    result = pandas.read_parquet("out.parquet")
    expected = [nutgraf.summarize(article, interests=interests).text for interests in interests_by_row]
    assert list(result["summary"]) == expected
    assert list(result["input_error"]) == [True, None, False]


def test_batch_drops_stale_spark_schema():
    metadata = {b"org.apache.spark.sql.parquet.row.metadata": b"{}", b"owner": b"news"}
    pyarrow.parquet.write_table(pyarrow.table({"text": [SENTENCE]}, metadata=metadata), "in.parquet")
    run_batch("in.parquet", "out.parquet")
    assert pyarrow.parquet.read_schema("out.parquet").metadata == {b"owner": b"news"}
