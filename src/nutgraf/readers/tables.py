"""Convert the tables of documents to blocks: one for each row, with its column names."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from nutgraf import limits
from nutgraf.readers.blocks import TextBlock, has_terminator, is_prose

FIELD_SEPARATOR = "; "

_MAX_VALUE_CHARS = 400  # A longer cell of prose is not a value of its row.
_MAX_REPEATED_CHARS = 120  # for a column name, or a cell that spans rows
_MAX_IMPLIED_NAME_CHARS = 40
_MAX_SPANNED_COLUMNS = 50
_MAX_HEADER_ROWS = 4
_DIGIT_PATTERN = re.compile(r"\d")


class Cell(NamedTuple):
    """A table cell.

    Attributes:
        blocks: Its content.
        is_header: Whether the markup or the formatting marks it as a header.
        column_span: The number of columns that it covers.
        row_span: The number of rows that it covers.
    """

    blocks: list[TextBlock]
    is_header: bool = False
    column_span: int = 1
    row_span: int = 1

    @property
    def text(self) -> str:
        """The content on one line."""
        if len(self.blocks) == 1 and self.blocks[0].kind != "code":
            return self.blocks[0].text
        return " ".join(" ".join([block.text for block in self.blocks]).split())


type _Row = list[tuple[int, Cell]]  # the cells that have text, each with its column index


def convert_table(rows: list[list[Cell]]) -> list[list[TextBlock]] | None:
    """Convert a table to blocks such as "Plan: Team; Price per month: $49".

    A cell of prose that is not a value under a column name remains separate blocks.

    Args:
        rows: The cells of each row.

    Returns:
        The blocks of each of `rows`, or None if the table only lays out its content.

    Raises:
        InputError: If the text is over the character limit.
    """
    if not any(sum(bool(cell.blocks) for cell in row) > 1 for row in rows):
        return None
    grid = list(_locate_cells(rows))
    header_count = _count_header_rows(rows, grid)
    if not header_count and any(
        block.is_heading for row in rows for cell in row for block in cell.blocks if not cell.is_header
    ):
        return None
    names = _collect_column_names(grid[:header_count])
    unused_columns = set(names)
    row_blocks = []
    character_count = 0
    for row in grid[header_count:]:
        row_blocks.append(list(_convert_row(row, names, unused_columns)))
        character_count += sum([len(block.text) for block in row_blocks[-1]])
        limits.check_character_count(character_count)
    # A header row stays if any of its names is in no other row.
    header_blocks = [
        [TextBlock(FIELD_SEPARATOR.join([cell.text for _, cell in row]), "table_row")]
        if any(column in unused_columns or not _is_column_name(cell, row) for column, cell in row)
        else []
        for row in grid[:header_count]
    ]
    return header_blocks + row_blocks


def format_field(name: str | None, value: str) -> str:
    """Return the `value` of a cell, after the `name` of its column if it has one."""
    return f"{name.rstrip(':： ')}: {value}" if name else value


def is_numeric_column(name: str, values: list[str]) -> bool:
    """Return whether all `values` have digits and `name` has none.

    Otherwise, a table of two columns without a marked header is usually pairs of a key and a value.
    """
    return all(map(_DIGIT_PATTERN.search, values)) and not _DIGIT_PATTERN.search(name)


def is_repeatable(cell: Cell) -> bool:
    """Return whether `cell` is a short label, which is repeated in each row that it spans."""
    return len(cell.blocks) == 1 and len(cell.text) <= _MAX_REPEATED_CHARS and not is_prose(cell.text)


def _locate_cells(rows: list[list[Cell]]) -> Iterator[_Row]:
    """Yield each of `rows` with column indices, and with the short cells that span it from above."""
    spans: dict[int, tuple[int, Cell]] = {}  # by first column: the index of the row after it, and the cell
    for row_index, row in enumerate(rows):
        if spans and row:
            spans = {column: span for column, span in spans.items() if span[0] > row_index}
        inherited = {column: cell for column, (_, cell) in spans.items()} if row else {}
        located = []
        column = 0
        for cell in row:
            while column in inherited:
                column += max(inherited[column].column_span, 1)
            if cell.blocks:
                located.append((column, cell))
            if cell.row_span > 1 and column < _MAX_SPANNED_COLUMNS:
                spans[column] = (
                    row_index + cell.row_span,
                    cell if is_repeatable(cell) else cell._replace(blocks=[]),
                )
            column += max(cell.column_span, 1)
        if inherited and located:
            located += [(column, cell) for column, cell in inherited.items() if cell.blocks]
            located.sort(key=lambda entry: entry[0])
        yield located


def _count_header_rows(rows: list[list[Cell]], grid: list[_Row]) -> int:
    """Return the number of leading `rows` that name the columns. `grid` has their located cells."""
    leading_rows = grid[: min(_MAX_HEADER_ROWS, len(rows) - 1)]
    marked_rows = list(takewhile(lambda row: all(cell.is_header for _, cell in row), leading_rows))
    while marked_rows and len(marked_rows[-1]) < 2 and not any(column for column, _ in marked_rows[-1]):
        marked_rows.pop()  # the title of the table, or of a group of rows
    if marked_rows or len(rows) < 2 or any(cell.is_header for _, cell in grid[1]):
        return len(marked_rows)
    names = [cell.text for _, cell in grid[0]]
    if len(names) < 2 or any(
        len(name) > _MAX_IMPLIED_NAME_CHARS or has_terminator(name) or not name[0].isalpha() for name in names
    ):
        return 0
    if len(names) > 2:
        return int(len(grid[1]) <= len(rows[0]))
    return int(is_numeric_column(names[1], [row[-1][1].text for row in grid[1:] if row]))


def _collect_column_names(header_rows: list[_Row]) -> dict[int, str]:
    """Return the name of each column: the texts of the cells of `header_rows` that cover it."""
    parts_by_column: dict[int, dict[str, None]] = {}
    for row in header_rows:
        for column, cell in row:
            if _is_column_name(cell, row):
                for index in range(column, column + min(max(cell.column_span, 1), _MAX_SPANNED_COLUMNS)):
                    parts_by_column.setdefault(index, {})[cell.text.rstrip(":： ")] = None
    return {column: " ".join(parts) for column, parts in parts_by_column.items()}


def _is_column_name(cell: Cell, row: _Row) -> bool:
    """Return whether `cell` of the header `row` is short, and is not the title of the whole table."""
    return len(cell.text) <= _MAX_REPEATED_CHARS and not (len(row) == 1 and row[0][0] == 0)


def _convert_row(row: _Row, names: dict[int, str], unused_columns: set[int]) -> Iterator[TextBlock]:
    """Yield the blocks of `row`, and remove the columns whose `names` it uses from `unused_columns`."""
    fields = []
    prose_blocks = []
    is_title = len(row) == 1 and row[0][1].column_span > 1
    for column, cell in row:
        text = cell.text
        name = None if is_title else names.get(column)
        if _is_value(cell, text, has_name=bool(name)):
            fields.append(format_field(name, text))
            if name:
                unused_columns.discard(column)
        else:
            prose_blocks += cell.blocks
    if len(fields) == len(row) == 2 and not names:
        fields = [format_field(*fields)]
    if fields:
        yield TextBlock(FIELD_SEPARATOR.join(fields), "table_row")
    yield from prose_blocks


def _is_value(cell: Cell, text: str, *, has_name: bool) -> bool:
    """Return whether `cell`, whose content is `text`, is a part of its row instead of separate blocks."""
    if any(block.kind == "code" and "\n" in block.text for block in cell.blocks):
        return False
    if has_name:
        return len(text) <= _MAX_VALUE_CHARS
    return all(block.kind in ("prose", "heading") and not is_prose(block.text) for block in cell.blocks)
