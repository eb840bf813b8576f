"""The input of a batch: its files, and their chunks of rows."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from nutgraf.batch.journal import get_size_and_mtime
from nutgraf.batch.workers import RowTask
from nutgraf.datasets.columns import TEXT_COLUMNS, find_column, format_column_names
from nutgraf.datasets.formats import is_parquet
from nutgraf.datasets.parquet import read_schema
from nutgraf.datasets.partitions import (
    PartitionColumns,
    find_parquet_files,
    find_table_files,
    parse_partition_columns,
)
from nutgraf.datasets.records import (
    DataFileError,
    ProgressCallback,
    Record,
    RecordBlock,
    convert_arrow_scalar,
    convert_literals,
    group_rows,
)
from nutgraf.datasets.tables import Table, open_parquet_table, open_table
from nutgraf.errors import InputError
from nutgraf.readers.reader import list_documents, load_content

FILE_PATH_COLUMN = "source"


class Chunk(NamedTuple):
    """Consecutive rows that a worker parses, summarizes and encodes together.

    Attributes:
        parse_rows: A picklable function that returns each row with its task.
        is_csv: Whether the rows are from CSV or TSV.
    """

    parse_rows: Callable[[], list[tuple[Record, RowTask]]]
    is_csv: bool = False


@dataclass(frozen=True)
class InputFile:
    """One table file of the input, with everything that a worker needs to read it.

    Attributes:
        path: The file.
        version: Its size and mtime when the run began.
        label: The name that the errors of its rows start with, or None if it is the only file.
        partition_values: The columns that its `key=value` directories define.
        schema: For Parquet, the Arrow schema of the whole input, and otherwise None.
        text_columns: The possible names of the document column, in order of precedence.
        interests_column: The name of a required interests column, or None for an optional `interests`.
        encoding: The encoding of a text format, or None to detect it.
    """

    path: Path
    version: tuple[int, int]
    label: str | None
    partition_values: Mapping[str, object]
    schema: Any
    text_columns: tuple[str, ...]
    interests_column: str | None
    encoding: str | None

    @property
    def byte_count(self) -> int:
        """The size of the file."""
        return self.version[0]

    def is_accessible(self) -> bool:
        """Return whether this process can read the file. A worker may have another file at that path."""
        return os.access(self.path, os.R_OK) and get_size_and_mtime(self.path) == self.version

    def open_table(self, on_progress: ProgressCallback | None = None) -> Table:
        """Return the file as a table, which calls `on_progress` as it is read.

        Raises:
            InputError: If the file is unreadable, or its header lacks a required column.
            OSError: If the file cannot be opened to detect its format.
        """
        if self.schema is not None:
            table = open_parquet_table(self.path, self.schema, self.partition_values, on_progress)
        else:
            table = open_table(
                self.path,
                lambda cells: find_column(cells, self.text_columns),
                max_bytes=None,
                on_progress=on_progress,
                preserve_numbers=True,
                encoding=self.encoding,
            )
        if table.column_names is not None:
            self._validate_columns(table.column_names)
        return table

    def read_chunks(self, on_progress: ProgressCallback | None = None) -> Iterator[Chunk]:
        """Yield the rows in chunks, and call `on_progress` as they are read.

        Raises:
            InputError: If the file is unreadable, or its header or first chunk lacks a required column.
            OSError: If the file cannot be opened to detect its format.
        """
        table = self.open_table(on_progress)
        is_validated = table.column_names is not None
        for parse_block in table.blocks:
            if not is_validated and (records := parse_block()):
                valid_records = [record for record in records if not record.error]
                self._validate_columns(name for record in valid_records for name in record.fields)
                is_validated = True
            yield Chunk(functools.partial(self._parse_rows, parse_block), is_csv=table.format == "csv")

    def _parse_rows(self, parse_block: RecordBlock) -> list[tuple[Record, RowTask]]:
        """Return the records of `parse_block`, with the partition columns that they lack, and their tasks."""
        records = parse_block()
        for name, value in self.partition_values.items():
            for record in records:
                record.fields.setdefault(name, value)
        return [(record, self._build_row_task(record)) for record in records]

    def _build_row_task(self, record: Record) -> RowTask:
        """Return the task with the text, interests and query cells of `record`."""
        if record.error:
            prefix = f"{self.label}, " if self.label else ""
            return RowTask(error=f"{prefix}line {record.row_number}: {record.error}")
        return RowTask(
            source=_get_cell(record, self.text_columns),
            interests=convert_literals(_get_cell(record, (self.interests_column or "interests",))),
            query=convert_literals(_get_cell(record, ("query",))),
        )

    def _validate_columns(self, column_names: Iterable[str]) -> None:
        """Raise `DataFileError` unless `column_names` include the text column and `interests_column`."""
        unique_names = list(dict.fromkeys(column_names))
        formatted_names = format_column_names(unique_names)
        if not unique_names:
            raise DataFileError(self.path, "the input has no valid rows: each line must be one JSON object")
        if not find_column(unique_names, self.text_columns):
            cause = f"the input needs a column {self.text_columns[0]}, but has: {formatted_names}"
            raise DataFileError(self.path, f"{cause}. Specify the column with --text-column")
        if self.interests_column and not find_column(
            [*unique_names, *self.partition_values], [self.interests_column]
        ):
            cause = f"the input has no column {self.interests_column}, but has: {formatted_names}"
            raise DataFileError(self.path, cause)


class Dataset(NamedTuple):
    """The table files of an input.

    Attributes:
        files: The files in row order. A directory of documents has none.
        relative_paths: The path of each file, relative to the input directory or to their common directory.
        partition_columns: For each `key=value` directory level, one value per file.
    """

    files: Sequence[InputFile]
    relative_paths: Sequence[Path]
    partition_columns: PartitionColumns


@dataclass(frozen=True)
class BatchInput:
    """The tables or documents that a batch reads.

    Attributes:
        paths: One or more table files, or one directory of tables or of documents.
        text_column: The name of the document column, or None to search the conventional names.
        interests_column: The name of a required interests column, or None for an optional `interests`.
        accept_any_suffix: Whether to read all files of a directory, not only those with a document suffix.
        on_warning: Called with each message about a condition that does not stop the run.
        encoding: The encoding of the tables or of the documents, or None to detect it.
    """

    paths: Sequence[Path]
    text_column: str | None
    interests_column: str | None
    accept_any_suffix: bool
    on_warning: Callable[[str], object]
    encoding: str | None = None

    @property
    def directory(self) -> Path | None:
        """The input directory, or None if `paths` are files."""
        return self.paths[0] if self.paths[0].is_dir() else None

    @functools.cached_property
    def dataset(self) -> Dataset:
        """The table files.

        Raises:
            InputError: If a Parquet file is corrupt, or the files cannot be read as one table.
            MissingExtraError: If a file is Parquet and `pyarrow` is not installed.
            OSError: If a file cannot be opened to detect its format.
        """
        if not (file_paths := self._find_table_files()):
            return Dataset([], [], {})
        absolute_paths = [Path(os.path.abspath(path)) for path in file_paths]  # noqa: PTH100 (keeps links)
        parents = [self.directory] if self.directory else [path.parent for path in absolute_paths]
        root = Path(os.path.commonpath(list(map(os.path.abspath, parents))))
        relative_paths = [path.relative_to(root) for path in absolute_paths]
        partition_columns = parse_partition_columns(relative_paths)
        schema = _read_parquet_schema(file_paths, self.directory or root)
        files = [
            InputFile(
                path,
                get_size_and_mtime(path),
                label=relative_paths[index].as_posix() if len(file_paths) > 1 else None,
                partition_values={name: values[index] for name, values in partition_columns.items()},
                schema=schema,
                text_columns=(self.text_column,) if self.text_column else TEXT_COLUMNS,
                interests_column=self.interests_column,
                encoding=self.encoding,
            )
            for index, path in enumerate(file_paths)
        ]
        return Dataset(files, relative_paths, partition_columns)

    def read_chunks(self, on_progress: ProgressCallback) -> Iterator[Chunk]:
        """Yield the rows of all files in chunks, and call `on_progress` as they are read.

        Raises:
            InputError: If the input is unreadable, or lacks a required column.
            OSError: If a file cannot be opened to detect its format.
        """
        if not (files := self.dataset.files):
            row_lists = group_rows(self._load_documents(on_progress), _count_document_bytes)
            yield from (Chunk(functools.partial(list, rows)) for rows in row_lists)
        for file, on_file_progress in zip(files, divide_progress(files, on_progress), strict=True):
            yield from file.read_chunks(on_file_progress)

    def _find_table_files(self) -> list[Path]:
        """Return the paths of the table files, or an empty list for a directory of documents."""
        if not (directory := self.directory):
            return list(self.paths)
        file_paths = find_parquet_files(directory)
        if file_paths or (self.accept_any_suffix and not self.text_column):
            return file_paths
        return find_table_files(directory, self.on_warning, ignore_documents=bool(self.text_column))

    def _load_documents(self, on_progress: ProgressCallback) -> Iterator[tuple[Record, RowTask]]:
        """Yield a row for each document. Its task has the content: a worker may be on another machine."""
        file_paths = list_documents(
            str(self.directory), self.on_warning, self.on_warning, any_suffix=self.accept_any_suffix
        )
        for row_number, file_path in enumerate(file_paths, 1):
            on_progress(row_number / len(file_paths))
            try:
                task = RowTask(load_content(file_path)._replace(encoding=self.encoding))
            except InputError as error:
                task = RowTask(error=str(error))
            yield Record(row_number, {FILE_PATH_COLUMN: str(file_path)}), task


def divide_progress(files: Sequence[InputFile], on_progress: ProgressCallback) -> Iterator[ProgressCallback]:
    """Yield a callback for each of `files`, which reports the fraction of all files to `on_progress`."""
    total_bytes = max(sum(file.byte_count for file in files), 1)

    def report_progress(offset: int, byte_count: int, fraction: float) -> None:
        on_progress((offset + fraction * byte_count) / total_bytes)

    offset = 0
    for file in files:
        yield functools.partial(report_progress, offset, file.byte_count)
        offset += file.byte_count


def _read_parquet_schema(file_paths: list[Path], directory: Path) -> Any:
    """Return the merged schema of `file_paths` under `directory`, or None if they are not Parquet."""
    text_paths = [path for path in file_paths if not is_parquet(path)]
    if not text_paths:
        return read_schema(file_paths, directory)
    if len(text_paths) < len(file_paths):
        cause = f"{text_paths[0].name} is not Parquet like the others: pass only Parquet files, or none"
        raise DataFileError(directory, cause)
    return None


def _count_document_bytes(row: tuple[Record, RowTask]) -> int:
    """Return the size of the file that `row` is for, or 0 if it could not be read."""
    _, task = row
    return 0 if task.error else len(task.source.data)


def _get_cell(record: Record, column_candidates: tuple[str, ...]) -> Any:
    """Return the value of the first of `column_candidates` that `record` has, or None."""
    column_name = _find_column_cached(tuple(record.fields), column_candidates)
    return None if column_name is None else convert_arrow_scalar(record.fields[column_name])


@functools.lru_cache(maxsize=64)
def _find_column_cached(column_names: tuple[str, ...], candidates: tuple[str, ...]) -> str | None:
    """Return `find_column(column_names, candidates)`, cached because most rows have the same columns."""
    return find_column(column_names, candidates)
