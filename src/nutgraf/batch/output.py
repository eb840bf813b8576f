"""The output rows of a batch, and their serialization as JSONL or CSV without loss of precision."""

import base64
import csv
import functools
import io
import json
import re
import uuid
from collections.abc import Iterable, Mapping
from datetime import date, time
from pathlib import Path
from typing import Any, NamedTuple

from nutgraf.datasets.formats import (
    TABLE_FORMATS_BY_SUFFIX,
    DataFormat,
    get_format_from_name,
    has_compression_suffix,
)
from nutgraf.datasets.records import NumberLiteral, convert_arrow_scalar
from nutgraf.errors import OptionError
from nutgraf.rendering.summary import CONTROL_CHARACTERS
from nutgraf.utils.validation import require_extra

SUMMARY_COLUMN = "summary"
ERROR_COLUMN = "error"
RESULT_COLUMNS = (SUMMARY_COLUMN, ERROR_COLUMN)

# `json` has no raw-value hook, so a literal is encoded as a string with this prefix and then unquoted.
_LITERAL_PREFIX = uuid.uuid4().hex
_PREFIXED_LITERAL = re.compile(f'"{_LITERAL_PREFIX}([^"]+)"')
_STRING_OR_NON_FINITE = re.compile(r'("(?:[^"\\]++|\\.)*+")|NaN|-?Infinity')
_FORMULA_PREFIX = re.compile(r"[\t\r\n]|\s*[-+=@－＋＝＠]")
_SIGNED_NUMBER = re.compile(r" *[-+](?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|Infinity)")

type Fields = dict[str, Any]  # The cell values of one row, by column name.


class RowResult(NamedTuple):
    """The output of one row.

    Attributes:
        summary: The rendered summary, or an empty string after an error.
        error: Why the row could not be summarized, or None.
    """

    summary: str
    error: str | None = None


def get_output_format(path: Path) -> DataFormat:
    """Return the table format that the name of the output file `path` declares.

    Raises:
        OptionError: If the suffix is not that of a table, or is that of compressed Parquet.
        MissingExtraError: If the format is Parquet and `pyarrow` is not installed.
    """
    table_format = get_format_from_name(path)
    is_table = table_format in TABLE_FORMATS_BY_SUFFIX.values()
    if table_format is None or not is_table or (table_format == "parquet" and has_compression_suffix(path)):
        raise OptionError(
            f"{path}: the output's name must end in {', '.join(TABLE_FORMATS_BY_SUFFIX)}. "
            "Each suffix except .parquet may be followed by .gz, .xz, .bz2 or .zst"
        )
    if table_format == "parquet":
        require_extra("parquet", "pyarrow")
    return table_format


def rename_colliding_columns(column_names: Iterable[str]) -> list[str]:
    """Return `column_names`, with those in `RESULT_COLUMNS` prefixed by `input_` until they are unique."""
    input_names = list(column_names)
    output_names = []
    for name in input_names:
        if name in RESULT_COLUMNS:
            while name in input_names:
                name = f"input_{name}"
        output_names.append(name)
    return output_names


def build_output_row(fields: Fields, result: RowResult, output_names: Mapping[str, str]) -> Fields:
    """Return the cells of an input row, followed by its summary and any error.

    Args:
        fields: The input row.
        result: The result for that row.
        output_names: The output name of each input column, from `rename_colliding_columns`. If it is
            empty, collisions are resolved among the names in `fields` alone.
    """
    if SUMMARY_COLUMN in fields or ERROR_COLUMN in fields:
        names = [output_names[name] for name in fields] if output_names else rename_colliding_columns(fields)
        fields = dict(zip(names, fields.values(), strict=True))
    return {**fields, SUMMARY_COLUMN: result.summary} | ({ERROR_COLUMN: result.error} if result.error else {})


def encode_jsonl(rows: list[Fields]) -> bytes:
    """Return `rows` as JSONL, with terminal controls and bidirectional overrides escaped.

    Raises:
        InputError: If an Arrow cell cannot be converted to text.
    """
    lines = [
        CONTROL_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", _encode_json(row)) for row in rows
    ]
    # For a lone surrogate, `backslashreplace` produces a valid JSON escape.
    return "".join([f"{line}\n" for line in lines]).encode(errors="backslashreplace")


def encode_csv(rows: list[Fields], column_names: list[str], separator: str, *, is_input_csv: bool) -> bytes:
    """Return rows as CSV in UTF-8, escaping text that a spreadsheet would evaluate as a formula.

    Args:
        rows: Results of `build_output_row`.
        column_names: The output names of the input columns. `RESULT_COLUMNS` follow them.
        separator: The character between cells.
        is_input_csv: Whether the input is CSV or TSV, whose cells are copied without escaping.

    Raises:
        InputError: If an Arrow cell cannot be converted to text.
    """
    escape_functions = dict.fromkeys(column_names, str if is_input_csv else _escape_formula)
    escape_functions |= dict.fromkeys(RESULT_COLUMNS, _escape_formula)
    stream = io.StringIO(newline="")
    csv.writer(stream, delimiter=separator).writerows(
        [escape_cell(format_cell(row.get(name)) or "") for name, escape_cell in escape_functions.items()]
        for row in rows
    )
    return stream.getvalue().encode(errors="backslashreplace")


def format_cell(value: Any) -> str | None:
    """Return `value`, a cell from any input format, as a string, or None if it is null.

    Raises:
        InputError: If `value` is an Arrow scalar that cannot be converted to text.
    """
    value = convert_arrow_scalar(value)
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return _get_json_encoder(allow_nan=True).encode(value)
    is_json = isinstance(value, int | list | dict | NumberLiteral)
    return _encode_json(value) if is_json else _convert_to_json_type(value)


def _encode_json(value: Any) -> str:
    """Return `value` as RFC 8259 JSON, in which NaN and infinities at any depth are `null`."""
    try:
        text = _get_json_encoder(allow_nan=False).encode(value)
    except ValueError:
        text = _get_json_encoder(allow_nan=True).encode(value)
        text = _STRING_OR_NON_FINITE.sub(lambda match: match[1] or "null", text)
    return _PREFIXED_LITERAL.sub(r"\1", text)


@functools.cache
def _get_json_encoder(*, allow_nan: bool) -> json.JSONEncoder:
    """Return the encoder for cell values. Unless `allow_nan`, a non-finite number raises `ValueError`."""
    return json.JSONEncoder(ensure_ascii=False, allow_nan=allow_nan, default=_convert_to_json_type)


def _convert_to_json_type(value: Any) -> Any:
    """Return a serializable equivalent of a `value` that `json` cannot serialize."""
    if isinstance(value, NumberLiteral):
        return _LITERAL_PREFIX + value.text
    if hasattr(value, "as_py"):
        return convert_arrow_scalar(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _escape_formula(cell: str) -> str:
    """Return `cell` prefixed with `'` if a spreadsheet would evaluate it as a formula."""
    return f"'{cell}" if _FORMULA_PREFIX.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell
