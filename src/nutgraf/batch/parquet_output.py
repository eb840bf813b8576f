"""Parquet output of a batch, whose column types must be known before the first row is written.

This module needs the `parquet` extra, so it is imported only when the output is Parquet.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from typing import Any, BinaryIO

import pyarrow
import pyarrow.parquet

from nutgraf.batch.output import RESULT_COLUMNS, Fields, format_cell
from nutgraf.datasets.parquet import SPARK_SCHEMA_KEY
from nutgraf.datasets.records import MAX_NESTING_DEPTH, NumberLiteral, convert_literals
from nutgraf.errors import InputError
from nutgraf.utils.strings import replace_surrogates

_CHUNKS_PER_ROW_GROUP = 10
_CONVERSION_ERRORS = (pyarrow.ArrowException, OverflowError, UnicodeError)
# These two labels replace a Python type in the result of `_classify_value`.
_LARGE_INTEGER = "an int64 that float64 cannot represent"
_UNREPRESENTABLE = "a value that no Parquet type represents"

type _KeyPath = tuple[str | None, ...]  # The keys from a cell to a nested value. None is any list index.
type _TypesByPath = defaultdict[_KeyPath, set[object]]


class SchemaBuilder:
    """Infers a schema from rows. A column whose values have no common type holds strings."""

    def __init__(self) -> None:
        self._fields: dict[str, pyarrow.Field | None] = {}  # None means that there is no common type.
        self._types_by_column: dict[str, _TypesByPath] = {}

    def add_rows(self, rows: list[Fields]) -> None:
        """Extend the schema to hold `rows`.

        Raises:
            InputError: If a column name contains a lone surrogate.
        """
        for name in dict.fromkeys(name for row in rows for name in row):
            if name != replace_surrogates(name):
                raise InputError(f"Parquet cannot store the column name {name!r}: use JSONL output")
            if name not in self._fields or self._fields[name] is not None:
                values = [row.get(name) for row in rows]
                types_by_path: _TypesByPath = defaultdict(set)
                _collect_types(values, (), types_by_path)
                field = _infer_field(name, values) if _is_lossless(types_by_path) else None
                self._add_column(name, field, types_by_path)

    def merge(self, other: SchemaBuilder) -> None:
        """Extend the schema to hold the rows that were added to `other`."""
        for name, field in other._fields.items():
            self._add_column(name, field, other._types_by_column[name])

    def build_schema(self) -> pyarrow.Schema:
        """Return the schema of all rows so far."""
        return pyarrow.schema(field or (name, pyarrow.string()) for name, field in self._fields.items())

    def _add_column(self, name: str, field: pyarrow.Field | None, types_by_path: _TypesByPath) -> None:
        """Extend the column `name` to hold the values that `field` and `types_by_path` describe."""
        merged_types = self._types_by_column.setdefault(name, defaultdict(set))
        for key_path, types in types_by_path.items():
            merged_types[key_path] |= types
        previous_field = self._fields.get(name, field)
        # Without the last check, Arrow would coerce the values and lose precision.
        is_typed = field is not None and previous_field is not None and _is_lossless(merged_types)
        self._fields[name] = _merge_fields(previous_field, field) if is_typed else None


def append_columns(schema: pyarrow.Schema, columns: Mapping[str, Sequence[object]]) -> pyarrow.Schema:
    """Return `schema` with a field for each of `columns`, which are values by name, that it lacks."""
    for name, values in columns.items():
        if name not in schema.names:
            schema = schema.append(pyarrow.field(name, pyarrow.array(values).type))
    return schema


def build_output_schema(input_schema: pyarrow.Schema, column_names: list[str]) -> pyarrow.Schema:
    """Return `input_schema` with its fields renamed to `column_names`, followed by `RESULT_COLUMNS`."""
    fields = [field.with_name(name) for field, name in zip(input_schema, column_names, strict=True)]
    fields += [pyarrow.field(name, pyarrow.string()) for name in RESULT_COLUMNS]
    # pandas stores its types in the metadata by column name, so a rename invalidates them.
    if not input_schema.metadata or column_names != input_schema.names:
        return pyarrow.schema(fields)
    # Spark's stored schema would hide the added columns.
    metadata = {key: value for key, value in input_schema.metadata.items() if key != SPARK_SCHEMA_KEY}
    return pyarrow.schema(fields, metadata)


def build_record_batch(rows: list[Fields], schema: pyarrow.Schema) -> pyarrow.RecordBatch:
    """Return `rows` as a record batch with `schema`. A missing cell is null."""
    columns = [_build_column([row.get(field.name) for row in rows], field.type) for field in schema]
    return pyarrow.record_batch(columns, schema=schema)


def write_parquet(file: BinaryIO, batches: Iterable[pyarrow.RecordBatch], schema: pyarrow.Schema) -> None:
    """Write `batches`, which have `schema`, to `file` as Parquet.

    Raises:
        OSError: If `file` cannot be written.
    """
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for row_group in batched(batches, _CHUNKS_PER_ROW_GROUP, strict=False):
            writer.write_table(pyarrow.Table.from_batches(row_group))


def _infer_field(name: str, values: list[Any]) -> pyarrow.Field | None:
    """Return an Arrow field `name` that holds `values`, or None if none can."""
    try:
        return pyarrow.field(name, pyarrow.array(list(map(convert_literals, values))).type)
    except _CONVERSION_ERRORS:
        return None


def _merge_fields(*fields: pyarrow.Field) -> pyarrow.Field | None:
    """Return a field that holds the types of all `fields` and that Parquet can store, or None."""
    try:
        schemas = [pyarrow.schema([field]) for field in fields]
        schema = pyarrow.unify_schemas(schemas, promote_options="permissive")
        # Parquet cannot store every Arrow type, such as a struct without fields.
        pyarrow.parquet.write_table(schema.empty_table(), pyarrow.BufferOutputStream())
    except _CONVERSION_ERRORS:
        return None
    return schema.field(0)


def _collect_types(values: Iterable[Any], key_path: _KeyPath, types_by_path: _TypesByPath) -> None:
    """Add the types of `values`, which are at `key_path`, and of their nested values to `types_by_path`."""
    for value in values:
        if value is None:
            continue
        value_type = _classify_value(value) if len(key_path) < MAX_NESTING_DEPTH else _UNREPRESENTABLE
        types_by_path[key_path].add(value_type)
        if value_type is list:
            _collect_types(value, (*key_path, None), types_by_path)
        elif value_type is dict:
            for key, item in value.items():
                _collect_types([item], (*key_path, key), types_by_path)


def _classify_value(value: object) -> object:
    """Return the type of `value`, or a label if it is a number that a conversion would round."""
    if isinstance(value, NumberLiteral):
        return float if value.is_exact_as_double() else _UNREPRESENTABLE
    if isinstance(value, int) and abs(value) > 2**53:
        return _LARGE_INTEGER if -(2**63) <= value < 2**63 else _UNREPRESENTABLE
    return type(value)


def _is_lossless(types_by_path: _TypesByPath) -> bool:
    """Return whether, at each key path, one Parquet type represents values of all the types exactly."""
    return all(
        _UNREPRESENTABLE not in types and (len(types) == 1 or types in ({int, float}, {int, _LARGE_INTEGER}))
        for types in types_by_path.values()
    )


def _build_column(values: list[Any], column_type: pyarrow.DataType) -> pyarrow.Array:
    """Return `values` as an array of `column_type`, converting through strings if they have another type."""
    try:
        return pyarrow.array(list(map(convert_literals, values)), column_type)
    except _CONVERSION_ERRORS:
        strings = [string and replace_surrogates(string) for string in map(format_cell, values)]
        return pyarrow.array(strings, pyarrow.string()).cast(column_type)
