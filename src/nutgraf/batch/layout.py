"""The format and the columns of a batch's output, which all of its chunks and files share."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, BinaryIO

from nutgraf.batch import output
from nutgraf.batch.output import Fields, RowResult
from nutgraf.batch.rows import FILE_PATH_COLUMN, Dataset, InputFile
from nutgraf.batch.workers import BatchProcessor, Executor
from nutgraf.datasets.formats import DataFormat
from nutgraf.datasets.records import deduplicate_column_names

if TYPE_CHECKING:
    from nutgraf.batch.parquet_output import SchemaBuilder


@dataclass(frozen=True)
class OutputLayout:
    """Encodes rows on the workers, and joins the encoded chunks into a file.

    Attributes:
        table_format: "jsonl", "csv", "tsv" or "parquet".
        output_names: The output name of each input column. It is empty for JSONL, whose rows may differ.
        schema: The Arrow schema of Parquet output.
        is_input_csv: Whether all input is CSV or TSV, whose column names are copied without escaping.
    """

    table_format: DataFormat
    output_names: dict[str, str] = field(default_factory=dict)
    schema: Any = None
    is_input_csv: bool = False

    def encode_rows(self, rows: Iterable[tuple[Fields, RowResult]], *, is_input_csv: bool) -> Any:
        """Return `rows`, each with its result, as bytes or for Parquet as a record batch.

        Args:
            rows: The input cells and the result of each row.
            is_input_csv: Whether `rows` are from CSV or TSV.

        Raises:
            InputError: If an Arrow cell cannot be converted to text.
        """
        output_rows = [output.build_output_row(fields, result, self.output_names) for fields, result in rows]
        if self.table_format == "jsonl":
            return output.encode_jsonl(output_rows)
        if self.table_format == "parquet":
            from nutgraf.batch.parquet_output import build_record_batch

            return build_record_batch(output_rows, self.schema)
        return self._encode_csv(output_rows, is_input_csv=is_input_csv)

    def write_chunks(self, stream: BinaryIO, encoded_chunks: Iterator[Any]) -> None:
        """Write `encoded_chunks`, which are results of `encode_rows`, to `stream` as one table.

        Raises:
            OSError: If `stream` cannot be written.
        """
        if self.table_format == "parquet":
            from nutgraf.batch.parquet_output import write_parquet

            write_parquet(stream, encoded_chunks, self.schema)
            return
        if self.table_format != "jsonl":
            header = {name: name for name in (*self.output_names.values(), *output.RESULT_COLUMNS)}
            stream.write(self._encode_csv([header], is_input_csv=self.is_input_csv))
        for data in encoded_chunks:
            stream.write(data)

    def serialize_layout(self) -> str:
        """Return a text that differs between any two layouts whose output differs."""
        schema_bytes = None if self.schema is None else self.schema.serialize().to_pybytes()
        return repr(replace(self, schema=schema_bytes))

    def _encode_csv(self, rows: list[Fields], *, is_input_csv: bool) -> bytes:
        """Return `rows` as CSV or TSV."""
        separator = "\t" if self.table_format == "tsv" else ","
        return output.encode_csv(rows, list(self.output_names.values()), separator, is_input_csv=is_input_csv)


def build_layout(
    dataset: Dataset, table_format: DataFormat, executor: Executor, *, is_directory: bool = False
) -> OutputLayout:
    """Return the layout that holds all rows of an input. JSONL has no header, so this may read all of it.

    Args:
        dataset: The table files of the input.
        table_format: The output format.
        executor: The workers that scan the files, if there are several.
        is_directory: Whether the output is a directory. Its Parquet files then omit the partition columns,
            which readers take from the directory names.

    Raises:
        InputError: If a file is unreadable, or lacks a required column.
        OSError: If a file cannot be opened to detect its format.
    """
    if table_format == "jsonl":
        return OutputLayout(table_format)
    is_parquet = table_format == "parquet"
    if dataset.files and (schema := dataset.files[0].schema) is not None:
        input_names, is_input_csv = deduplicate_column_names(schema.names), False
    else:
        columns = _scan_files(dataset.files, executor, infer_types=is_parquet)
        schema = columns.schema_builder and columns.schema_builder.build_schema()
        input_names, is_input_csv = list(columns.names), columns.is_csv
    input_names = list(dict.fromkeys([*input_names, *dataset.partition_columns]))
    output_names = dict(zip(input_names, output.rename_colliding_columns(input_names), strict=True))
    if not is_parquet:
        return OutputLayout(table_format, output_names, is_input_csv=is_input_csv)
    from nutgraf.batch.parquet_output import append_columns, build_output_schema

    if not is_directory:
        schema = append_columns(schema, dataset.partition_columns)
    schema = build_output_schema(schema, list(output_names.values())[: len(schema)])
    return OutputLayout(table_format, output_names, schema)


class _TextColumns:
    """The columns of JSONL, CSV and TSV files, and their types if `infer_types`."""

    def __init__(self, *, infer_types: bool) -> None:
        self.names: dict[str, None] = {}
        self.is_csv = True
        self.schema_builder: SchemaBuilder | None = None
        if infer_types:
            from nutgraf.batch import parquet_output

            self.schema_builder = parquet_output.SchemaBuilder()

    def add_rows(self, rows: list[Fields], *, is_csv: bool) -> None:
        """Add the columns of `rows`, which are from CSV or TSV if `is_csv`."""
        self.names |= dict.fromkeys(name for row in rows for name in row)
        self.is_csv &= is_csv or not rows
        if self.schema_builder:
            self.schema_builder.add_rows(rows)

    def merge(self, other: _TextColumns) -> None:
        """Add the columns of `other`."""
        self.names |= other.names
        self.is_csv &= other.is_csv
        if self.schema_builder and other.schema_builder:
            self.schema_builder.merge(other.schema_builder)


def _scan_files(files: Sequence[InputFile], executor: Executor, *, infer_types: bool) -> _TextColumns:
    """Return the columns of `files`. This process scans a file that its worker cannot access."""
    if len(files) == 1:
        return _scan_file(files[0], infer_types=infer_types)
    columns = _TextColumns(infer_types=infer_types)
    if not files:
        columns.add_rows([{FILE_PATH_COLUMN: ""}], is_csv=False)
    jobs = [
        functools.partial(_scan_file_on_worker, replace(file, path=file.path.absolute()), infer_types)
        for file in files
    ]
    for file, get_columns in zip(files, list(map(executor.submit_job, jobs)), strict=True):
        columns.merge(get_columns() or _scan_file(file, infer_types=infer_types))
    return columns


def _scan_file_on_worker(file: InputFile, infer_types: bool, _: BatchProcessor) -> _TextColumns | None:
    """Return the columns of `file`, or None if this worker cannot access it."""
    return _scan_file(file, infer_types=infer_types) if file.is_accessible() else None


def _scan_file(file: InputFile, *, infer_types: bool) -> _TextColumns:
    """Return the columns of `file`, from its header or else from all of its rows."""
    columns, table = _TextColumns(infer_types=infer_types), file.open_table()
    if table.column_names is not None:
        columns.add_rows([dict.fromkeys(table.column_names, "")], is_csv=True)
    else:
        for parse_block in table.blocks:
            columns.add_rows([record.fields for record in parse_block()], is_csv=False)
    return columns
