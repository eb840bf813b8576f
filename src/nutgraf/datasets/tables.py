"""One interface to tables in all formats: JSONL, CSV, TSV and Parquet."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from nutgraf import limits
from nutgraf.datasets.csv import Dialect, HeaderPredicate, detect_tsv_dialect, find_header, parse_csv_records
from nutgraf.datasets.formats import detect_text_format, is_parquet, read_lines
from nutgraf.datasets.parquet import read_parquet_blocks, read_schema
from nutgraf.datasets.records import (
    ProgressCallback,
    Record,
    RecordBlock,
    deduplicate_column_names,
    group_rows,
    parse_float,
    parse_int,
)

_HEAD_LINE_COUNT = 100  # The format and the header are detected from these lines.
_JSON_DECODER = json.JSONDecoder(strict=False)
_LOSSLESS_JSON_DECODER = json.JSONDecoder(strict=False, parse_float=parse_float, parse_int=parse_int)


class Table(NamedTuple):
    """An open table, whose rows are streamed.

    Attributes:
        format: "csv" includes TSV.
        column_names: The unique column names, or None for JSONL, where they vary by row.
        blocks: The rows, which can be iterated once.
    """

    format: Literal["jsonl", "csv", "parquet"]
    column_names: list[str] | None
    blocks: Iterator[RecordBlock]

    @property
    def records(self) -> Iterator[Record]:
        """The parsed rows of `blocks`."""
        return chain.from_iterable(parse_block() for parse_block in self.blocks)

    @property
    def position_unit(self) -> str:
        """The unit of `Record.row_number` in this table: "line" or "row"."""
        return "line" if self.format in ("jsonl", "csv") else "row"


def open_table(
    path: Path,
    is_header: HeaderPredicate,
    *,
    max_bytes: int | None = limits.MAX_DATA_BYTES,
    on_progress: ProgressCallback | None = None,
    preserve_numbers: bool = False,
    encoding: str | None = None,
) -> Table:
    """Detect the format of a file and return it as a table.

    Args:
        path: A Parquet file, or a JSONL, CSV or TSV file or pipe, which may be compressed.
        is_header: Identifies the header among the first rows of CSV or TSV.
        max_bytes: The limit on the decompressed size of a text format, or None for no limit.
        on_progress: Called as the records are read.
        preserve_numbers: Whether a JSON number that Python would rewrite becomes a `NumberLiteral`.
        encoding: The label of a text format's encoding, or None to detect it.

    Raises:
        DataFileError: If the file is unreadable, corrupt or larger than `max_bytes`.
        MissingExtraError: If the file is Parquet and `pyarrow` is not installed.
        OSError: If the file cannot be opened to detect its format.
    """
    if is_parquet(path):
        return open_parquet_table(path, read_schema([path], path.parent), {}, on_progress)
    remaining_lines = read_lines(path, max_bytes, on_progress, encoding)
    head_lines = list(islice(remaining_lines, _HEAD_LINE_COUNT))
    text_format = detect_text_format(path, head_lines)
    if text_format == "jsonl":
        blocks = _group_jsonl_lines(chain(head_lines, remaining_lines), preserve_numbers=preserve_numbers)
        return Table("jsonl", None, blocks)
    header = find_header(head_lines, is_header, prefer_tab=text_format == "tsv")
    dialect: Dialect = "plain" if header.is_quoted is False else "quoted"
    if header.separator == "\t" and header.is_quoted is None:
        # A pipe cannot be read twice, so its dialect is detected from the first lines only.
        sample_lines = read_lines(path, max_bytes, encoding=encoding) if path.is_file() else head_lines
        dialect = detect_tsv_dialect(islice(sample_lines, header.last_line_number, None), len(header.cells))
    body_lines = chain(head_lines[header.last_line_number :], remaining_lines)
    record_lists = group_rows(
        parse_csv_records(header, body_lines, dialect), lambda record: sum(map(len, record.fields.values()))
    )
    return Table("csv", header.column_names, (partial(list, records) for records in record_lists))


def open_parquet_table(
    path: Path, schema: Any, default_values: Mapping[str, object], on_progress: ProgressCallback | None = None
) -> Table:
    """Return a Parquet file as a table. The arguments are those of `read_parquet_blocks`."""
    blocks = read_parquet_blocks(path, schema, default_values, on_progress)
    return Table("parquet", deduplicate_column_names(schema.names), blocks)


def _group_jsonl_lines(lines: Iterable[str], *, preserve_numbers: bool) -> Iterator[RecordBlock]:
    """Yield `lines` as blocks that are not yet parsed."""
    line_number = 1
    for block_lines in group_rows(lines, len):
        yield partial(_parse_jsonl_records, block_lines, line_number, preserve_numbers=preserve_numbers)
        line_number += len(block_lines)


def _parse_jsonl_records(lines: list[str], first_line_number: int, *, preserve_numbers: bool) -> list[Record]:
    """Return a record for each of `lines` that is not blank. An invalid line is kept in the field `line`."""
    decoder = _LOSSLESS_JSON_DECODER if preserve_numbers else _JSON_DECODER
    records = []
    for line_number, line in enumerate(map(str.strip, lines), first_line_number):
        if not line:
            continue
        try:
            fields = decoder.decode(line)
            cause = None if isinstance(fields, dict) else "the row is not a JSON object"
        except (ValueError, RecursionError) as error:
            cause = f"the row is not JSON ({getattr(error, 'msg', 'too deep or too large')})"
        if cause:
            records.append(Record(line_number, {"line": line}, f"{cause}: each line must be one JSON object"))
        else:
            records.append(Record(line_number, fields))
    return records
