"""A reader for Parquet files.

`pyarrow` belongs to the `parquet` extra, so it is imported only when a file is read.
"""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from nutgraf import limits
from nutgraf.datasets.records import (
    MAX_BLOCK_ROWS,
    TARGET_BLOCK_BYTES,
    DataFileError,
    ProgressCallback,
    Record,
    RecordBlock,
    deduplicate_column_names,
)
from nutgraf.errors import InputError
from nutgraf.utils.validation import require_extra

# Spark prefers the schema under this metadata key to the schema of the file.
SPARK_SCHEMA_KEY = b"org.apache.spark.sql.parquet.row.metadata"


def read_schema(file_paths: Sequence[Path], directory: Path) -> Any:
    """Return the Arrow schema that holds the rows of all of `file_paths`.

    Args:
        file_paths: One or more Parquet files.
        directory: Their common directory, for error messages.

    Raises:
        DataFileError: If a file is corrupt, or the files have incompatible schemas.
        MissingExtraError: If `pyarrow` is not installed.
    """
    require_extra("parquet", "pyarrow")
    schemas: list[Any] = []
    for file_path in file_paths:
        with _open_parquet_file(file_path) as file:
            if (schema := file.schema_arrow) not in schemas:
                schemas.append(schema)
    return schemas[0] if len(schemas) == 1 else _merge_schemas(directory, schemas)


def read_parquet_blocks(
    path: Path, schema: Any, default_values: Mapping[str, object], on_progress: ProgressCallback | None
) -> Iterator[RecordBlock]:
    """Yield the rows of a file. The cells are Arrow scalars, because Python cannot represent all values.

    Args:
        path: A Parquet file.
        schema: The result of `read_schema`, to whose order and types the columns are converted.
        default_values: The values of columns that the file lacks. Other missing columns are null.
        on_progress: Called after each batch of rows is read.

    Raises:
        DataFileError: If the file is corrupt, or a column cannot be cast to its type in `schema`.
    """
    import pyarrow

    read_row_count = 0
    with _open_parquet_file(path) as file:
        for batch in file.iter_batches(MAX_BLOCK_ROWS, use_threads=False):
            if on_progress and batch.num_rows:
                on_progress((read_row_count + batch.num_rows) / file.metadata.num_rows)
            block_rows = max(batch.num_rows * TARGET_BLOCK_BYTES // max(batch.nbytes, 1), 1)
            for offset in range(0, batch.num_rows, block_rows):
                # A slice is copied, because it would be pickled with the buffers of the whole batch.
                is_whole = block_rows >= batch.num_rows
                rows = batch if is_whole else pyarrow.concat_batches([batch.slice(offset, block_rows)])
                columns = _align_columns(path, rows, schema, default_values)
                yield functools.partial(_build_records, columns, read_row_count + offset + 1)
            read_row_count += batch.num_rows


def _align_columns(
    path: Path, batch: Any, schema: Any, default_values: Mapping[str, object]
) -> dict[str, Any]:
    """Return the columns of `batch`, from the file at `path`, by name in the order and types of `schema`."""
    import pyarrow

    stored_columns = dict(zip(deduplicate_column_names(batch.schema.names), batch.columns, strict=True))
    columns = {}
    for name, field in zip(deduplicate_column_names(schema.names), schema, strict=True):
        if name in stored_columns:
            column = stored_columns[name]
        elif (default_value := default_values.get(name)) is not None:
            column = pyarrow.repeat(default_value, batch.num_rows)
        else:
            column = pyarrow.nulls(batch.num_rows, field.type)
        try:
            columns[name] = column if column.type == field.type else column.cast(field.type)
        except pyarrow.ArrowException as error:
            cause = f"column {name} cannot be cast to {field.type}, its type in the other files ({error})"
            raise DataFileError(path, cause) from error
    return columns


def _build_records(columns: dict[str, Any], first_row_number: int) -> list[Record]:
    """Return the rows of the Arrow arrays `columns`, numbered from `first_row_number`."""
    return [
        Record(row_number, dict(zip(columns, row, strict=True)))
        for row_number, row in enumerate(zip(*columns.values(), strict=True), first_row_number)
    ]


@contextlib.contextmanager
def _open_parquet_file(path: Path) -> Iterator[Any]:
    """Yield `path` as a `ParquetFile`, converting read errors to `DataFileError`."""
    import pyarrow.parquet

    try:
        metadata = pyarrow.parquet.read_metadata(path)
        # Spark's INT96 timestamps have microsecond precision. As nanoseconds they overflow after 2262.
        unit = "us" if SPARK_SCHEMA_KEY in (metadata.metadata or {}) else None
        with pyarrow.parquet.ParquetFile(
            path, metadata=metadata, buffer_size=limits.MB, pre_buffer=False, coerce_int96_timestamp_unit=unit
        ) as file:
            yield file
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        cause = "the file is not Parquet, or is corrupt or truncated: download it again"
        raise DataFileError(path, cause) from error


def _merge_schemas(directory: Path, schemas: list[Any]) -> Any:
    """Return the union of the `schemas` in `directory`, with all fields nullable: a file may lack any."""
    import pyarrow

    try:
        merged_schema = pyarrow.unify_schemas(schemas, promote_options="permissive")
    except pyarrow.ArrowException as error:
        raise DataFileError(directory, f"the Parquet files have incompatible schemas ({error})") from error
    return pyarrow.schema([field.with_nullable(True) for field in merged_schema], merged_schema.metadata)
