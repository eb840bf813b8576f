"""Batches with several input files, and with a directory as their output."""

import gzip
import json
import os
import signal
from dataclasses import replace
from pathlib import Path

import pandas
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nutgraf.batch.workers import BatchProcessor
from nutgraf.errors import InputError, NutgrafError, OptionError
from tests.helpers.batch import (
    SENTENCE,
    build_runner,
    read_partitions,
    read_table,
    run_batch,
    select_columns,
    start_batch_process,
    write_files,
    write_partitions,
)
from tests.helpers.cli import assert_cli_error, run_cli

ROW = {"text": SENTENCE}
OUTPUT_ROW = ROW | {"summary": SENTENCE}
JSON_VALUES = st.recursive(
    st.sampled_from([None, True, 1, 0.5, 2**60 + 1, "a"]),
    lambda values: st.lists(values, max_size=2) | st.dictionaries(st.sampled_from("ab"), values),
    max_leaves=3,
)


def write_directory(input_path, directory, *, overwrite=False, **summarizer_options):
    """Summarize `input_path` into `directory` in the current process, and return the statistics."""
    runner = build_runner(input_path, **summarizer_options)
    return runner.write_directory(Path(directory), overwrite=overwrite)


def list_visible_files(directory):
    """Return the sorted relative paths of the files under `directory` that are not hidden."""
    paths = (path for path in Path(directory).rglob("[!.]*") if path.is_file())
    return sorted(path.relative_to(directory).as_posix() for path in paths)


def read_files(directory):
    """Return the content of each file under `directory` that is not hidden, by path."""
    return {path: path.read_bytes() for path in Path(directory).rglob("[!.]*") if path.is_file()}


def test_write_directory_keeps_names_formats_and_compression():
    compressed_row = gzip.compress(json.dumps(ROW).encode())
    files = {"a.jsonl": [ROW], "b.JSONL.gz": compressed_row, "empty.jsonl": "", "more/c.tsv": [ROW]}
    write_files(files | {"dataset_info.json": "{}"}, "in")
    assert write_directory("in", "out").row_count == 3
    assert list_visible_files("out") == ["_SUCCESS", *files]
    assert read_table("out/a.jsonl") == [OUTPUT_ROW]
    assert json.loads(gzip.decompress(Path("out/b.JSONL.gz").read_bytes())) == OUTPUT_ROW
    assert read_table("out/more/c.tsv") == [OUTPUT_ROW | {"error": ""}]
    assert read_table("out/empty.jsonl") == []


def test_write_directory_gives_all_csv_files_one_header():
    write_files({"a.csv": [ROW | {"value": "=1"}], "b.csv": [{"summary": "Old."} | ROW]}, "in")
    write_directory("in", "out.tsv")
    shared_cells = OUTPUT_ROW | {"error": ""}
    assert read_table("out.tsv/a.tsv") == [shared_cells | {"value": "=1", "input_summary": ""}]
    assert read_table("out.tsv/b.tsv") == [shared_cells | {"value": "", "input_summary": "Old."}]


@settings(max_examples=15)
@given(values=st.lists(JSON_VALUES, min_size=3, max_size=3))
def test_write_directory_infers_same_parquet_schema_as_single_file(values):
    rows = [{"text": "", "value": value} for value in values]
    write_files({"in.jsonl": rows})
    expected = run_batch("in.jsonl", "single.parquet")
    write_directory(write_partitions("in", rows, 3), "out.parquet", overwrite=True)
    schemas = [pyarrow.parquet.read_schema(f"out.parquet/{index}.parquet") for index in range(3)]
    assert schemas == [pyarrow.parquet.read_schema("single.parquet")] * 3
    assert read_table("out.parquet") == expected


@pytest.mark.parametrize("suffix", ["parquet", "json"])
def test_batch_keeps_partition_columns_in_directory_and_file(suffix):
    rows_by_directory = {"year=2024/error=a": [ROW], "year=2025/error=b": [ROW | {"score": 2}]}
    for name, rows in rows_by_directory.items():
        write_files({f"{name}/part-0.{suffix}": rows if suffix == "parquet" else json.dumps(rows[0])}, "in")
    expected = [
        OUTPUT_ROW | {"score": None, "year": 2024, "input_error": "a", "error": None},
        OUTPUT_ROW | {"score": 2, "year": 2025, "input_error": "b", "error": None},
    ]
    write_directory("in", "out.parquet")
    assert read_table("out.parquet") == run_batch("in", "single.parquet") == expected


def test_write_directory_round_trips_dask_dataset():
    import dask.dataframe

    frame = pandas.DataFrame({"id": range(12), "text": SENTENCE, "group": ["a"] * 11 + ["b"]})
    dask.dataframe.from_pandas(frame, npartitions=12).to_parquet("in", partition_on=["group"])
    write_directory("in", "out")
    result = dask.dataframe.read_parquet("out").compute(scheduler="sync").sort_index()
    assert result.drop(columns="error").to_dict("list") == frame.assign(summary=SENTENCE).to_dict("list")


def test_batch_joins_several_files_in_argument_order():
    write_files({"b.jsonl": f"{json.dumps(ROW | {'id': 1})}\nbroken\n", "more/a.csv": [ROW | {"id": 2}]})
    result = run_cli("batch", "b.jsonl", "more/a.csv", "out.csv", "--workers", 2)
    assert "wrote 3 rows; 1 with an error, such as: b.jsonl, line 2: the row is not JSON" in result.stderr
    rows = select_columns(read_table("out.csv"), ["id", "line", "summary"])
    assert [list(row.values()) for row in rows] == [
        ["1", "", SENTENCE],
        ["", "broken", ""],
        ["2", "", SENTENCE],
    ]


def test_batch_reads_tables_beside_documents_only_with_text_column():
    write_files({"README.md": "About the data.", "a.jsonl": [ROW]}, "in")
    assert run_batch("in", "out.jsonl")[0]["summary"] == "About the data."
    result = run_cli("batch", "in", "-", "--text-column", "text")
    assert json.loads(result.stdout) == OUTPUT_ROW
    assert "skipped 1 of 2 files as not tables, such as README.md" in result.stderr


def test_write_directory_skips_complete_files():
    write_directory(write_partitions("in", [ROW] * 3, 3), "out")
    assert write_directory("in", "out") is None
    Path("out/1.jsonl").unlink()
    write_files({"in/3.jsonl": [ROW]})
    progress = write_directory("in", "out", overwrite=True)
    assert (progress.row_count, progress.skipped_file_count) == (2, 2)
    assert read_partitions("out") == [OUTPUT_ROW] * 4


@pytest.mark.parametrize(
    "change_files, options",
    [
        pytest.param(lambda: None, {"words": 2}, id="other options"),
        pytest.param(lambda: write_files({"in/1.jsonl": [ROW, ROW]}), {}, id="edited input"),
        pytest.param(lambda: write_files({"out/1.jsonl": "edited"}), {}, id="edited output"),
        pytest.param(lambda: Path("in/1.jsonl").unlink(), {}, id="deleted input"),
    ],
)
def test_write_directory_replaces_other_run_only_with_overwrite(change_files, options):
    write_directory(write_partitions("in", [ROW] * 2, 2), "out")
    change_files()
    previous_files = read_files("out")
    with pytest.raises(OptionError, match=r"is not from this run: .* --overwrite"):
        write_directory("in", "out", **options)
    assert read_files("out") == previous_files
    write_directory("in", "out", overwrite=True, **options)
    assert read_partitions("out") == run_batch("in", "expected.jsonl", **options)


@pytest.mark.parametrize(
    "files, input_path, directory, message",
    [
        ({}, "in", "in", "inside the input dataset"),
        ({}, "in", "in/out", "inside the input dataset"),
        ({}, "in/a.jsonl", "in", "is an input file"),
        ({}, "in", ".", "is an input file"),
        ({}, "in", "missing/out", "directory that exists"),
        ({}, "in", "out.parquet.gz", "must end in"),
        ({"out/other.csv": [ROW]}, "in", "out", "would be read as part of the output"),
        ({"out/_metadata": "PAR1"}, "in", "out", "would be read as part of the output"),
        ({"in/a.csv": [ROW]}, "in", "out.jsonl", "would both be written"),
        ({"in/b.parquet": [ROW]}, "in", "out", "pass only Parquet files, or none"),
        ({"in/b.txt": SENTENCE}, "in", "out", "the output must be a file"),
        ({"in/b.csv": [{"id": 1}]}, "in", "out.csv", "b.csv: the input needs a column text"),
    ],
)
def test_write_directory_rejects_invalid_paths_without_changing_files(files, input_path, directory, message):
    write_files({"in/a.jsonl": [ROW], **files})
    previous_paths, previous_files = set(Path().rglob("*")), read_files(".")
    with pytest.raises(NutgrafError, match=message):
        write_directory(input_path, directory, overwrite=True)
    assert (set(Path().rglob("*")), read_files(".")) == (previous_paths, previous_files)


def test_write_directory_keeps_linked_input_and_single_file_output():
    write_files({"in/a.jsonl": [ROW], "out/notes.txt": "Not a table."})
    os.link("in/a.jsonl", "out/a.jsonl")
    with pytest.raises(OptionError, match="is an input file"):
        write_directory("in", "out", overwrite=True)
    Path("out/a.jsonl").unlink()
    run_batch("in", "out/all.jsonl")
    with pytest.raises(OptionError, match=r"all\.jsonl would be read as part of the output"):
        write_directory("in", "out", overwrite=True)


def test_batch_keeps_output_file_that_input_directory_links_to():
    write_files({"in/a.jsonl": [ROW], "b.jsonl": [ROW]})
    Path("in/b.jsonl").symlink_to("../b.jsonl")
    with pytest.raises(OptionError, match="is the input file"):
        run_batch("in", "b.jsonl")
    assert read_table("b.jsonl") == [ROW]


def test_write_directory_stops_worker_whose_lease_is_deleted(monkeypatch):
    def delete_lease(processor, tasks):
        next(Path("out").glob("*.lease")).unlink()
        return process_tasks(processor, tasks)

    process_tasks = BatchProcessor.process_tasks
    monkeypatch.setattr(BatchProcessor, "process_tasks", delete_lease)
    with pytest.raises(NutgrafError, match="deleted during the run"):
        write_directory(write_partitions("in", [ROW] * 2, 2), "out")
    assert list_visible_files("out") == []


def test_write_directory_reports_invalid_file_from_worker_process():
    write_partitions("in", [ROW] * 8, 8)
    write_files({"in/8.jsonl": [{"id": 1}]})
    with pytest.raises(InputError, match=r"8\.jsonl: the input needs a column text"):
        replace(build_runner("in"), worker_count=2).write_directory(Path("out"))
    assert list_visible_files("out") == [f"{index}.jsonl" for index in range(8)]


def test_batch_rejects_second_run_and_resumes_directory_after_kill(large_input, expected_large_output):
    arguments = [write_partitions("in", large_input, 6), "out/", "--sentences", 1, "--workers", 2]
    with start_batch_process(*arguments, process_group=0) as process:
        os.killpg(process.pid, signal.SIGSTOP)
        result = run_cli("batch", *arguments)
        os.killpg(process.pid, signal.SIGKILL)
    assert_cli_error(result, 1, "another run")
    assert not Path("out/_SUCCESS").exists()
    assert "from the earlier run" in run_cli("batch", *arguments).stderr
    assert read_partitions("out") == expected_large_output
    assert {path.suffix for path in Path("out").iterdir()} == {".jsonl", ".nutgraf", ""}


@pytest.mark.parametrize(
    "arguments, exit_code, message",
    [
        (["-", "out/"], 2, "- is not a file"),
        (["a.jsonl", ".", "out.jsonl"], 2, ". is not a file"),
        (["a.jsonl", "missing.jsonl", "out.jsonl"], 1, "no such file"),
        (["b.jsonl", "a.jsonl", "a.jsonl", "--overwrite"], 2, "is the input"),
    ],
)
def test_batch_rejects_invalid_input_list(arguments, exit_code, message):
    write_files({"a.jsonl": [ROW], "b.jsonl": [ROW]})
    assert_cli_error(run_cli("batch", *arguments), exit_code, message)
