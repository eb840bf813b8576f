"""The types that all table readers share: records, their cell values, progress callbacks and errors."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any, NamedTuple

from nutgraf import limits
from nutgraf.errors import InputError

MAX_NESTING_DEPTH = 30  # The levels of lists and objects that `convert_literals` traverses.
MAX_BLOCK_ROWS = 200
TARGET_BLOCK_BYTES = limits.MB

_DOUBLE_DIGIT_COUNT = 17
_MAX_INTEGER_DIGITS = 640  # The lowest limit that `sys.set_int_max_str_digits` accepts.

type ProgressCallback = Callable[[float], object]  # Receives the fraction of the input that has been read.
# Parses consecutive rows when it is called. It can be pickled, so that another process does that work.
type RecordBlock = Callable[[], list[Record]]


class Record(NamedTuple):
    """One row of a table, as it was read.

    Attributes:
        row_number: The 1-based number of the row's first line, or of the row in a table without lines.
        fields: The cell values by column name. For a malformed row, the values that could be recovered.
        error: Why the row is malformed, or None if it is valid.
    """

    row_number: int
    fields: dict[str, Any]
    error: str | None = None


class DataFileError(InputError):
    """An invalid data file. The message names the file and the position in it.

    Args:
        path: The file or directory.
        cause: The description of the error, or the exception that has it.
        position: The 1-based number of the line or row, if the error is specific to one.
        unit: The unit of `position`: "line" or "row".
    """

    def __init__(self, path: Path, cause: object, position: int | None = None, unit: str = "line") -> None:
        super().__init__(f"{path}: {cause}" if position is None else f"{path}, {unit} {position}: {cause}")

    def __reduce__(self) -> tuple[type[InputError], tuple[Any, ...]]:
        # By default, unpickling a worker's error would pass the formatted message to this constructor.
        return InputError, self.args


@dataclass(frozen=True, slots=True)
class NumberLiteral:
    """A JSON number that `float` or `int` would not serialize back to the same text.

    Attributes:
        text: The source text, such as `1e400` or `1.10`.
    """

    text: str

    def is_exact_as_double(self) -> bool:
        """Return whether the value can be recovered from the nearest 64-bit float."""
        value = float(self.text)
        try:
            return Decimal(self.text) in (Decimal(repr(value)), Decimal(f"{value:.{_DOUBLE_DIGIT_COUNT}g}"))
        except InvalidOperation:  # The exponent exceeds the range of `Decimal`.
            return False


def group_rows[T](rows: Iterable[T], get_byte_count: Callable[[T], int]) -> Iterator[list[T]]:
    """Yield `rows` in lists that end at `MAX_BLOCK_ROWS`, or once `TARGET_BLOCK_BYTES` is reached."""
    block: list[T] = []
    byte_count = 0
    for row in rows:
        block.append(row)
        byte_count += get_byte_count(row)
        if len(block) == MAX_BLOCK_ROWS or byte_count >= TARGET_BLOCK_BYTES:
            yield block
            block, byte_count = [], 0
    if block:
        yield block


def parse_float(text: str) -> float | NumberLiteral:
    """Return `text` as a `float` if that serializes to `text` again, and otherwise as a `NumberLiteral`."""
    value = float(text)
    return value if repr(value) == text else NumberLiteral(text)


def parse_int(text: str) -> int | NumberLiteral:
    """Return `text` as an `int` if that serializes to `text` again, and otherwise as a `NumberLiteral`."""
    return NumberLiteral(text) if text == "-0" or len(text) > _MAX_INTEGER_DIGITS else int(text)


def convert_literals(value: Any, depth: int = 0) -> Any:
    """Return `value` with each `NumberLiteral` replaced by the nearest `float`.

    Args:
        value: A cell value. Its lists and objects are traversed down to `MAX_NESTING_DEPTH`.
        depth: The nesting depth of `value` in its cell.
    """
    if isinstance(value, NumberLiteral):
        return float(value.text)
    if isinstance(value, list) and depth < MAX_NESTING_DEPTH:
        return [convert_literals(item, depth + 1) for item in value]
    if isinstance(value, dict) and depth < MAX_NESTING_DEPTH:
        return {key: convert_literals(item, depth + 1) for key, item in value.items()}
    return value


def convert_arrow_scalar(value: Any) -> Any:
    """Return `value` as a Python object if it is an Arrow scalar, and otherwise unchanged.

    Raises:
        InputError: If the scalar has neither a Python equivalent nor a string representation.
    """
    if not hasattr(value, "as_py"):
        return value
    with contextlib.suppress(ValueError, OverflowError, KeyError):
        return value.as_py()
    try:  # `datetime` cannot represent nanoseconds, a year after 9999 or an unknown time zone.
        return value.cast("string").as_py()
    except (ValueError, NotImplementedError) as error:
        message = f"a value of type {value.type} cannot be converted to text: use Parquet output"
        raise InputError(message) from error


def deduplicate_column_names(column_names: list[str]) -> list[str]:
    """Append the 1-based column number to each duplicate in `column_names`: ["a", "a"] -> ["a", "a_2"]."""
    unique_names: dict[str, None] = {}
    for column_number, name in enumerate(column_names, 1):
        while name in unique_names:
            name = f"{name}_{column_number}"
        unique_names[name] = None
    return list(unique_names)
