"""Reading of Parquet files and dataset directories."""

import datetime

import pandas
import pyarrow
import pyarrow.parquet
import pytest

from nutgraf.datasets import Row
from nutgraf.errors import InputError, NutgrafError
from tests.helpers.batch import SENTENCE, read_corpus, run_batch, select_columns, write_files


def test_read_rows_detects_parquet_by_signature_and_reports_row_number():
    table = pyarrow.table({"id": [1, 2], "article": ["Fares rise.", None], "highlights": ["Up", "None"]})
    pyarrow.parquet.write_table(table[:1], "train")
    assert read_corpus("train") == [Row("Fares rise.", ["Up"])]
    pyarrow.parquet.write_table(table, "a.parquet")
    with pytest.raises(InputError, match="row 2: column article is empty"):
        read_corpus("a.parquet")


@pytest.mark.parametrize("output_format", ["jsonl", "parquet"])
def test_batch_reads_spark_dataset_with_partition_columns(output_format):
    files = {
        "_SUCCESS": b"",
        "._SUCCESS.crc": b"crc",
        "_temporary/0/part-0.parquet": [{"text": "Uncommitted."}],
        "year=2024/zip=01234/.part-0.snappy.parquet.crc": b"crc",
        "year=2024/zip=01234/part-0.snappy.parquet": [{"text": SENTENCE, "score": None}],
        "year=2025/zip=a%2Fb/part-0.snappy.parquet": [{"text": SENTENCE, "score": 2}],
        "year=__HIVE_DEFAULT_PARTITION__/zip=5/part-0.snappy.parquet": [{"text": SENTENCE}],
    }
    write_files(files, "dataset")
    result = run_batch("dataset", f"out.{output_format}")
    assert select_columns(result, ["year", "zip", "score", "summary"]) == [
        {"year": 2024, "zip": "01234", "score": None, "summary": SENTENCE},
        {"year": 2025, "zip": "a/b", "score": 2, "summary": SENTENCE},
        {"year": None, "zip": "5", "score": None, "summary": SENTENCE},
    ]


@pytest.mark.parametrize("partition_on", [None, ["group"]])
def test_batch_reads_dask_dataset_in_order(partition_on):
    import dask.dataframe

    frame = pandas.DataFrame({"id": range(12), "text": SENTENCE, "group": ["a"] * 11 + ["b"]})
    frame["category"] = pandas.Categorical(list("xyz") * 4)
    partitions = dask.dataframe.from_pandas(frame, npartitions=12)
    partitions.to_parquet("dataset", partition_on=partition_on, write_metadata_file=True)
    run_batch("dataset", "out.parquet")
    result = pandas.read_parquet("out.parquet")
    assert result.drop(columns="error").to_dict("list") == frame.assign(summary=SENTENCE).to_dict("list")


def test_batch_preserves_spark_int96_timestamp_after_2262():
    expected = datetime.datetime(9999, 12, 31, 23, 59, 59, 999999)
    table = pyarrow.table({"text": [SENTENCE], "valid_until": [expected]})
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    with pyarrow.parquet.ParquetWriter("in.parquet", table.schema, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"org.apache.spark.sql.parquet.row.metadata": "{}"})
    assert run_batch("in.parquet", "out.parquet")[0]["valid_until"] == expected


@pytest.mark.parametrize(
    "extra_files, output_path, message",
    [
        ({"part-1.parquet": b"PAR1"}, "out.jsonl", "part-1.parquet: the file is not Parquet"),
        ({"part-1.parquet": [{"text": 1}]}, "out.jsonl", "incompatible schemas"),
        ({"_delta_log/0.json": b"{}"}, "out.jsonl", "Delta Lake"),
        ({}, "dataset/part-0.parquet", "inside the input dataset"),
    ],
)
def test_batch_rejects_invalid_dataset(extra_files, output_path, message):
    write_files({"part-0.parquet": [{"text": SENTENCE}], **extra_files}, "dataset")
    with pytest.raises(NutgrafError, match=message):
        run_batch("dataset", output_path)


def test_batch_reads_document_directory_that_contains_parquet():
    write_files({"a.txt": SENTENCE, "out.parquet": [{"text": "Previous output."}]}, "dataset")
    assert [row["summary"] for row in run_batch("dataset", "dataset/out.parquet")] == [SENTENCE]


def test_batch_rejects_empty_dataset():
    write_files({"_SUCCESS": b""}, "dataset")
    with pytest.raises(NutgrafError, match="no documents"):
        run_batch("dataset", "out.jsonl")
