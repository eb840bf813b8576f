"""The format, compression and encoding of a data file: their detection, and streams that decode them."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal

from nutgraf import limits
from nutgraf.datasets.records import DataFileError, ProgressCallback
from nutgraf.errors import InputError
from nutgraf.utils.strings import decode_stream

type DataFormat = Literal["story", "labeled_story", "jsonl", "csv", "tsv", "parquet"]

TABLE_FORMATS_BY_SUFFIX: dict[str, DataFormat] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
}
FORMATS_BY_SUFFIX: dict[str, DataFormat] = {
    ".story": "story",
    ".summary": "labeled_story",
    **TABLE_FORMATS_BY_SUFFIX,
}

_BLOCK_BYTES = 2**16
_DECOMPRESSION_ERRORS = (gzip.BadGzipFile, lzma.LZMAError, zlib.error, zstd.ZstdError, EOFError)
_PARQUET_SIGNATURE = b"PAR1\x15"
_MAX_SIGNATURE_BYTES = 6
_DECOMPRESSORS_BY_SIGNATURE: dict[bytes, Callable[[BinaryIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"\xfd7zXZ": lzma.open,
    rb"BZh\d": bz2.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
}
# At their default compression levels, gzip and xz would be slower than the summarizer.
_COMPRESSORS_BY_SUFFIX: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda file: gzip.GzipFile(filename="", mode="wb", compresslevel=1, fileobj=file, mtime=0),
    ".xz": partial(lzma.open, mode="wb", preset=0),
    ".bz2": partial(bz2.open, mode="wb"),
    ".zst": partial(zstd.open, mode="wb"),
}


def get_format_from_name(path: Path) -> DataFormat | None:
    """Return the format that the suffix of `path` declares, or None: `a.CSV.gz` -> "csv"."""
    return FORMATS_BY_SUFFIX.get(get_format_suffix(path))


def get_format_suffix(path: Path) -> str:
    """Return the lowercase suffix of `path`, ignoring a compression suffix."""
    return (Path(path.stem) if has_compression_suffix(path) else path).suffix.lower()


def is_parquet(path: Path) -> bool:
    """Return whether `path` is a regular file with the Parquet signature or suffix.

    Raises:
        OSError: If the file cannot be read.
    """
    if not path.is_file():  # A pipe can be read only once.
        return False
    with path.open("rb") as file:
        return file.read(len(_PARQUET_SIGNATURE)) == _PARQUET_SIGNATURE or path.suffix.lower() == ".parquet"


def detect_text_format(path: Path, head_lines: Iterable[str]) -> Literal["jsonl", "csv", "tsv"]:
    """Detect the format of a table that is stored as text.

    Args:
        path: The file, of which only the name is used.
        head_lines: The first lines of the file.

    Returns:
        "jsonl" if the suffix contains `json`, the text starts with `{` or the text is blank.
        Otherwise "tsv" if that is the suffix, and "csv" for any other.
    """
    suffix = get_format_suffix(path)
    first_line = next(filter(None, map(str.strip, head_lines)), None)
    if "json" in suffix or first_line is None or first_line.startswith("{"):
        return "jsonl"
    return "tsv" if suffix == ".tsv" else "csv"


def has_compression_suffix(path: Path) -> bool:
    """Return whether `path` ends in the suffix of a supported compression format."""
    return path.suffix.lower() in _COMPRESSORS_BY_SUFFIX


def read_lines(
    path: Path,
    max_bytes: int | None = limits.MAX_DATA_BYTES,
    on_progress: ProgressCallback | None = None,
    encoding: str | None = None,
) -> Iterator[str]:
    """Yield the lines of a file, with their terminators.

    Args:
        path: A text file in any encoding, which may be compressed.
        max_bytes: The limit on the decompressed size. If None, only the size of one line is limited.
        on_progress: Called after each block is read.
        encoding: The label of the file's encoding, or None to detect it.

    Raises:
        DataFileError: If the file is unreadable, corrupt, not text or larger than `max_bytes`.
    """
    try:
        with path.open("rb") as file:
            file_size = path.stat().st_size
            blocks = _read_blocks(_open_compressed_reader(file), max_bytes)
            for lines in _split_lines(decode_stream(blocks, encoding)):
                if on_progress and file_size:
                    on_progress(file.tell() / file_size)
                # Concatenated files have a byte order mark at the start of each.
                yield from [line.removeprefix("\ufeff") for line in lines]
    except _DECOMPRESSION_ERRORS as error:
        raise DataFileError(path, "the compressed file is corrupt or truncated: download it again") from error
    except OSError as error:
        raise DataFileError(path, f"the file cannot be opened ({error.strerror or error})") from error
    except InputError as error:
        raise DataFileError(path, error) from error


def open_compressed_writer(file: BinaryIO, path: Path) -> BinaryIO:
    """Return a stream that compresses into `file`, or `file` itself if `path` has no compression suffix."""
    return _COMPRESSORS_BY_SUFFIX[path.suffix.lower()](file) if has_compression_suffix(path) else file


def _open_compressed_reader(file: io.BufferedReader) -> BinaryIO:
    """Return a stream that decompresses `file`, or `file` itself if it has no compression signature."""
    head = file.peek(_MAX_SIGNATURE_BYTES)
    for signature, open_decompressor in _DECOMPRESSORS_BY_SIGNATURE.items():
        if re.match(signature, head):
            return open_decompressor(file)
    return file


def _read_blocks(stream: BinaryIO, max_bytes: int | None) -> Iterator[bytes]:
    """Yield `stream` in blocks. `max_bytes` limits its size or, if None, the size of a line is limited."""
    byte_count = 0
    while block := stream.read(_BLOCK_BYTES):
        if not block[-1:].isascii():  # The first block that is not ASCII needs a complete character.
            block += stream.read(_BLOCK_BYTES)
        byte_count = len(block) + (0 if not max_bytes and b"\n" in block else byte_count)
        limits.check_byte_count(byte_count, max_bytes or limits.MAX_DATA_BYTES)
        yield block


def _split_lines(texts: Iterable[str]) -> Iterator[list[str]]:
    """Yield the lines that each of the consecutive `texts` completes, and then any unterminated line."""
    pending_parts: list[str] = []
    for text in texts:
        head, line_feed, tail = text.rpartition("\n")
        if line_feed:
            # `str.splitlines` would also split at U+2028, inside a JSON string.
            yield io.StringIO("".join([*pending_parts, head, line_feed]), newline="").readlines()
            pending_parts = []
        pending_parts.append(tail)
    yield io.StringIO("".join(pending_parts), newline="").readlines()
