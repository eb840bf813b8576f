"""A parser for CSV and TSV as spreadsheets save them: any common separator, empty rows, a title line."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from itertools import zip_longest
from typing import Literal, NamedTuple

from nutgraf import limits
from nutgraf.datasets.records import Record, deduplicate_column_names

_SEPARATORS = ",\t;|"
_HEADER_SEARCH_LINES = 20
_MAX_HEADER_LINES = 60
_MAX_HEADER_LINE_CHARS = 100_000
_DECISIVE_VOTE_MARGIN = 100
_REQUIRES_QUOTING = re.compile(r'["\t\r\n]')
# Excel also quotes list separators, and other programs quote empty or space-padded cells.
_PERMITS_QUOTING = re.compile(r"[,;]|\A\s|\s\Z|\A\Z")
_QUOTED_CELL = r'"(?:[^"]++|"")*+"'
_QUOTED_ROW = re.compile(rf'(?:(?: *{_QUOTED_CELL}|[^"\t\r\n]*+)(?:\t|[\r\n]*\Z))++')

type Dialect = Literal["quoted", "plain", "ambiguous"]  # `"` is quoting syntax, data, or either.
type HeaderPredicate = Callable[[list[str]], object]  # Truthy for cells that name the required columns.


class Header(NamedTuple):
    """The header row of a file, and the dialect that it indicates.

    Attributes:
        last_line_number: The 1-based number of the header's last line. A quoted cell may span lines.
        separator: The character between cells.
        cells: The column names as written, which may contain duplicates.
        has_space_after_separator: Whether a space follows each separator.
        is_quoted: For TSV, whether `"` is quoting syntax. None if the header contains no `"`.
    """

    last_line_number: int
    separator: str
    cells: list[str]
    has_space_after_separator: bool
    is_quoted: bool | None

    @property
    def column_names(self) -> list[str]:
        """The cells, with duplicates renamed."""
        return deduplicate_column_names(self.cells)


def find_header(head_lines: list[str], is_header: HeaderPredicate, *, prefer_tab: bool = False) -> Header:
    """Detect the header row and the separator.

    Args:
        head_lines: The first lines of the file, at least one.
        is_header: Tests the cells of each candidate row.
        prefer_tab: Whether to try a tab on all lines before the other separators.

    Returns:
        The first row that satisfies `is_header`, or else the first with several cells, or else the first row.
    """
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CHARACTERS))
    candidates = [
        _parse_header(head_lines, start_index, separator)
        for start_index in range(min(len(head_lines), _HEADER_SEARCH_LINES))
        for separator in _SEPARATORS
    ]
    if prefer_tab:
        candidates.sort(key=lambda header: header.separator != "\t")
    matching_headers = (header for header in candidates if is_header(header.cells))
    multi_column_headers = (header for header in candidates if len(header.cells) > 1)
    return next(matching_headers, None) or next(multi_column_headers, candidates[0])


def parse_csv_records(header: Header, lines: Iterable[str], dialect: Dialect = "quoted") -> Iterator[Record]:
    """Yield a record for each row, except empty rows and repetitions of the header.

    Args:
        header: The file's header.
        lines: The lines below the header, with their terminators.
        dialect: The meaning of `"`. "ambiguous" is parsed as "quoted", but a multiline row gets an error.
    """
    column_names, separator = header.column_names, header.separator
    column_count = len(column_names)
    line_number = header.last_line_number + 1
    line_iterator = _RewindableLines(lines)
    reader = csv.reader(
        line_iterator,
        delimiter=separator,
        skipinitialspace=header.has_space_after_separator,
        quoting=csv.QUOTE_NONE if dialect == "plain" else csv.QUOTE_MINIMAL,
        strict=True,
    )

    def build_record(cells: list[str], error: str | None = None) -> Record:
        """Return the record for the current line, padding `cells` with empty strings."""
        return Record(line_number, dict(zip_longest(column_names, cells, fillvalue="")), error)

    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            # An unclosed quotation mark consumes the rows below it, so those are read again.
            cells = line_iterator.rewind_to_second_line().rstrip("\r\n").split(separator, column_count - 1)
            is_literal = len(cells) == column_count and (separator == "\t" or column_count == 1)
            yield build_record(cells, None if is_literal else f"the row has unbalanced quotes ({error})")
            line_number += 1
            continue
        row_lines = line_iterator.commit()
        is_unquoted_line = len(row_lines) == 1 and not row_lines[0].startswith('"')
        if column_count == 1 and separator != "\t" and is_unquoted_line and any(cells):
            # A one-column header defines no separator, so a comma in an unquoted line is data.
            cells = [row_lines[0].rstrip("\r\n")]
        if any(map(str.strip, cells[column_count:])):
            cause = (
                f"the row has more cells than the header ({len(cells)} > {column_count}): "
                f"quote each cell that contains {separator!r}"
            )
            cells[column_count - 1 :] = [separator.join(cells[column_count - 1 :])]
            yield build_record(cells, cause)
        elif dialect == "ambiguous" and len(row_lines) > 1:
            yield build_record(
                cells,
                f"quotation marks enclose {len(row_lines)} lines, which may be one cell or separate rows: "
                "for one cell, put quotes around the header; for separate rows, remove either mark",
            )
        elif any(map(str.strip, cells)) and cells != header.cells:
            yield build_record(cells[:column_count])
        line_number += len(row_lines)


def detect_tsv_dialect(lines: Iterable[str], column_count: int) -> Dialect:
    """Detect the TSV dialect by a majority vote of the rows that contain `"`.

    In plain TSV `"` is data. Excel, pandas and the `csv` module quote cells as in CSV.

    Args:
        lines: The lines below the header, with their terminators.
        column_count: The number of cells in the header.

    Returns:
        The dialect, which is "quoted" if no row distinguishes the two. It is "ambiguous" if the only two
        quotation marks of a one-column file enclose lines that could be rows.
    """
    line_iterator, votes = _RewindableLines(lines), Counter[_DialectVote]()
    reader = csv.reader(line_iterator, delimiter="\t", strict=True)
    while abs(votes[_DialectVote.PLAIN] - votes[_DialectVote.QUOTED]) < _DECISIVE_VOTE_MARGIN:
        try:
            vote = _classify_row(next(reader), line_iterator.commit(), column_count)
        except StopIteration:
            break
        except csv.Error:
            line_iterator.rewind_to_second_line()
            vote = _DialectVote.PLAIN
        votes[vote] += 1
    plain_count = votes[_DialectVote.PLAIN]
    if plain_count >= votes[_DialectVote.QUOTED] and plain_count + votes[_DialectVote.LIKELY_PLAIN] > 0:
        return "plain"
    del votes[_DialectVote.NO_QUOTES]
    return "ambiguous" if votes == Counter([_DialectVote.AMBIGUOUS_ROW_COUNT]) else "quoted"


class _DialectVote(Enum):
    """The TSV dialect that one row indicates."""

    PLAIN = auto()
    LIKELY_PLAIN = auto()  # Valid in both dialects, so it only breaks a tie.
    AMBIGUOUS = auto()
    AMBIGUOUS_ROW_COUNT = auto()  # One quoted cell, or several plain rows of one column.
    NO_QUOTES = auto()
    QUOTED = auto()


class _RewindableLines:
    """A line iterator that can backtrack to the last `commit`, to recover from an unclosed `"`."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self._consumed_lines: list[str] = []
        self._pending_lines: deque[str] = deque()

    def __iter__(self) -> _RewindableLines:
        return self

    def __next__(self) -> str:
        line = self._pending_lines.popleft() if self._pending_lines else next(self._lines)
        self._consumed_lines.append(line)
        return line

    def commit(self) -> list[str]:
        """Return the lines consumed since the last call, and clear that buffer."""
        lines, self._consumed_lines = self._consumed_lines, []
        return lines

    def rewind_to_second_line(self) -> str:
        """Return the first buffered line, and queue the others to be read again."""
        first_line, *other_lines = self.commit()
        self._pending_lines.extendleft(reversed(other_lines))
        return first_line


def _parse_header(head_lines: list[str], start_index: int, separator: str) -> Header:
    """Parse the row that starts at `head_lines[start_index]` as a header with `separator`."""
    lines = [line[:_MAX_HEADER_LINE_CHARS] for line in head_lines[start_index:][:_MAX_HEADER_LINES]]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    cells = next(reader, [])
    text = "".join(lines[: reader.line_num])
    has_space = len(cells) > 1 and text.count(f"{separator} ") == text.count(separator)
    if separator == "\t" and (not _is_valid_quoted_row(text) or any("\t" in cell for cell in cells)):
        cells = [cell.lstrip(" ") for cell in lines[0].rstrip("\r\n").split("\t")]
        return Header(start_index + 1, separator, cells, has_space, is_quoted=False)
    is_quoted = True if '"' in text else None
    return Header(start_index + reader.line_num, separator, cells, has_space, is_quoted)


def _is_valid_quoted_row(text: str) -> bool:
    """Return whether every `"` in the TSV row `text` delimits a cell or is escaped within one."""
    return _QUOTED_ROW.fullmatch(text) is not None


def _classify_row(cells: list[str], lines: list[str], column_count: int) -> _DialectVote:
    """Return the dialect that a row's `lines` indicate, where `cells` is their parse as quoted TSV."""
    text = "".join(lines)
    if '"' not in text:
        return _DialectVote.NO_QUOTES
    if not _is_valid_quoted_row(text) or (len(lines) > 1 and len(cells) > column_count):
        return _DialectVote.PLAIN
    if any('"' in cell for cell in cells):
        return _DialectVote.QUOTED
    if len(lines) > 1:
        return _classify_multiline_row(lines, column_count)
    if any(map(_REQUIRES_QUOTING.search, cells)):
        is_complete_only_if_plain = len(cells) < column_count == text.count("\t") + 1
        return _DialectVote.LIKELY_PLAIN if is_complete_only_if_plain else _DialectVote.QUOTED
    quoted_cells = [cell[1:-1] for cell in text.rstrip("\r\n").split("\t") if cell.startswith('"')]
    return _DialectVote.AMBIGUOUS if all(map(_PERMITS_QUOTING.search, quoted_cells)) else _DialectVote.PLAIN


def _classify_multiline_row(lines: list[str], column_count: int) -> _DialectVote:
    """Return the dialect that `lines` indicate, which are a single valid row of quoted TSV."""
    has_uniform_terminators = not lines[-1].endswith("\r\n") or lines[0].endswith("\r\n")
    if column_count == 1:
        could_be_rows = has_uniform_terminators and all(map(str.strip, lines))
        return _DialectVote.AMBIGUOUS_ROW_COUNT if could_be_rows else _DialectVote.AMBIGUOUS
    # Two unrelated quotation marks can enclose complete rows. A leading tab is paragraph indentation.
    are_complete_rows = all(
        line.count("\t") == column_count - 1 and line[0] != "\t" for line in lines if line.strip("\r\n")
    )
    return _DialectVote.LIKELY_PLAIN if are_complete_rows and has_uniform_terminators else _DialectVote.QUOTED
