"""Write data files, run batches and read their output."""

import contextlib
import csv
import gzip
import json
import subprocess
import time
from decimal import Decimal
from itertools import batched
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import strategies as st

from nutgraf.batch.rows import BatchInput
from nutgraf.batch.runner import BatchRunner
from nutgraf.batch.workers import BatchOptions
from nutgraf.datasets import Columns, read_rows
from tests.helpers.cli import COMMAND
from tests.helpers.data import write_rows

SENTENCE = "The ferry is back."
# Cell values that consist mostly of separators, quotation marks and control characters.
CELL_STRINGS = st.text("ab1 \",;|\t\r\n\\'=-é\x9b\u202e\u2028\ufffd", max_size=8)
# Each function converts text to bytes, with a different encoding, line terminator or compression.
FILE_ENCODERS = [
    pytest.param(str.encode, id="utf-8"),
    pytest.param(lambda text: text.replace("\n", " \r\n").encode("utf-8-sig"), id="bom-crlf"),
    pytest.param(lambda text: f"\n{text}\n\n".encode("utf-16"), id="utf-16"),
    pytest.param(lambda text: gzip.compress(text.replace("\t", "  ").rstrip().encode()), id="gzip"),
]

_SEPARATORS_BY_SUFFIX = {".csv": ",", ".tsv": "\t"}
_POLL_INTERVAL_SECONDS = 0.005


def write_table(path, rows):
    """Write the dictionaries `rows` to `path` in the format of its suffix, and return `path`."""
    suffix = Path(path).suffix
    if suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    elif suffix == ".jsonl":
        write_rows(path, rows)
    else:
        with Path(path).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), delimiter=_SEPARATORS_BY_SUFFIX[suffix])
            writer.writeheader()
            writer.writerows(rows)
    return path


def write_files(contents_by_name, directory="."):
    """Write each string, bytes object or list of rows in `contents_by_name` to a file under `directory`."""
    for name, content in contents_by_name.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            write_table(path, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def parse_strict_json(text):
    """Parse the JSON `text`, with floats as `Decimal`. NaN or an infinity fails the test."""
    return json.loads(text, parse_float=Decimal, parse_constant=lambda name: pytest.fail(f"{name} in JSON"))


def read_table(path):
    """Return the rows of `path` as dictionaries, read without nutgraf in the format of its suffix."""
    suffix = Path(path).suffix
    if suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    with Path(path).open(encoding="utf-8", newline="") as file:
        if suffix == ".jsonl":
            return list(map(parse_strict_json, file))
        return list(csv.DictReader(file, delimiter=_SEPARATORS_BY_SUFFIX[suffix]))


def read_corpus(path):
    """Return the list of `Row` objects that nutgraf reads from `path` with the default columns."""
    return list(read_rows([Path(path)], Columns()))


def select_columns(rows, column_names):
    """Return `rows` with only the cells in `column_names`."""
    return [{name: row[name] for name in column_names} for row in rows]


def build_batch_input(path):
    """Return the `BatchInput` for `path` with the default columns."""
    return BatchInput(
        [Path(path)], text_column=None, interests_column=None, accept_any_suffix=False, on_warning=print
    )


def build_runner(input_path, **summarizer_options):
    """Return a `BatchRunner` that summarizes `input_path` in the current process."""
    return BatchRunner(
        build_batch_input(input_path),
        BatchOptions(summarizer_options),
        worker_count=1,
        scheduler_address=None,
        on_progress=lambda progress: None,
    )


def run_batch(input_path, output_path, **summarizer_options):
    """Summarize `input_path` into `output_path` in the current process, and return the output rows."""
    build_runner(input_path, **summarizer_options).write_file(Path(output_path), overwrite=True)
    return read_table(output_path)


def write_partitions(directory, rows, file_count):
    """Write `rows` in order to `file_count` JSONL files in `directory`, and return `directory`."""
    row_lists = batched(rows, len(rows) // file_count, strict=True)
    write_files({f"{index}.jsonl": list(row_list) for index, row_list in enumerate(row_lists)}, directory)
    return directory


def read_partitions(directory):
    """Return the rows of the JSONL files in `directory`, whose names are consecutive numbers."""
    paths = sorted(Path(directory).glob("*.jsonl"), key=lambda path: int(path.stem))
    return [row for path in paths for row in read_table(path)]


def start_batch_process(input_name, output_name, *options, **popen_options):
    """Start `nutgraf batch`, and return its `Popen` once it has written rows to a temporary file.

    Args:
        input_name: The INPUT argument.
        output_name: The OUTPUT argument, a file or a directory in the working directory.
        *options: Additional command-line arguments.
        **popen_options: Additional arguments for `Popen`.
    """
    command = [COMMAND, "batch", *map(str, [input_name, output_name, *options])]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **popen_options)
    partial_pattern = f"{output_name}.*.partial" if output_name.endswith("/") else f".{output_name}.*.partial"
    while process.poll() is None and not any(map(_has_data, Path().glob(partial_pattern))):
        time.sleep(_POLL_INTERVAL_SECONDS)
    return process


def _has_data(path):
    """Return whether the file `path` still exists and is not empty."""
    with contextlib.suppress(FileNotFoundError):
        return path.stat().st_size > 0
    return False
