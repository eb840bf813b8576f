"""Load a source (a path, a URL, a stream or bytes) as a `Document`, and list the sources in a directory."""

import os
import sys
from collections.abc import Callable, Collection
from os import PathLike, fsdecode
from pathlib import Path
from typing import BinaryIO, cast

from nutgraf import limits
from nutgraf.document import Document
from nutgraf.errors import InputError, OptionError
from nutgraf.readers.formats import FORMATS, FORMATS_BY_SUFFIX, Content, detect_and_parse
from nutgraf.readers.urls import is_url, redact_url
from nutgraf.storage.files import MARKER_FILES
from nutgraf.utils.strings import has_alphanumeric, validate_encoding

# The last three formats are unsupported. They are listed so that the user gets an error for such a file.
DOCUMENT_SUFFIXES = ("", *FORMATS_BY_SUFFIX, ".doc", ".rtf", ".odt")

_IGNORED_FILE_PREFIXES = (".", "~$")  # hidden files, and the lock files of open Word documents
_READ_CHUNK_BYTES = 2**20
_MAX_SOURCE_NAME_CHARS = 299  # in an error message
_TRUNCATED_SOURCE_NAME_CHARS = 60


def read(
    source: str | PathLike[str] | bytes | BinaryIO, *, format: str | None = None, encoding: str | None = None
) -> Document:
    """Read a document.

    Args:
        source: A path, an http(s) URL, `-` for standard input, bytes, or a file opened in binary mode.
        format: One of text, markdown, html, pdf, docx, epub, subtitles and email, or None to detect it.
        encoding: The encoding of a text format, such as windows-1252. It overrides a declared charset, but
            not a byte order mark. By default, the declared or else the detected encoding is used.

    Returns:
        The document. Its `source` is the path or the redacted URL, or None for bytes and open files.

    Raises:
        InputError: If `source` cannot be loaded or parsed, has no text, or is over a limit.
        OptionError: If `format` or `encoding` is unknown, or `source` has an unsupported type.
    """
    validate_format(format)
    validate_encoding(encoding)
    source_name = redact_url(fsdecode(source)) if isinstance(source, str | PathLike) else None
    try:
        document = parse_content(load_content(source)._replace(encoding=encoding), format)
    except InputError as error:
        raise InputError(f"{_format_source_name(source_name)}: {error}") from error
    object.__setattr__(document, "source", source_name)  # `dataclasses.replace` would validate it again.
    return document


def validate_format(format: str | None) -> None:
    """Raise `OptionError` unless `format` is None or one of `FORMATS`."""
    if format is not None and format not in FORMATS:
        raise OptionError(f"unknown format {format!r}: choose from {', '.join(FORMATS)}")


def load_content(source: object) -> Content:
    """Return the bytes and format metadata of `source`, which is any value that `read` accepts.

    Raises:
        InputError: If `source` cannot be opened or downloaded, or is over the size limit.
        OptionError: If `source` has an unsupported type.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        return Content(bytes(source))
    if isinstance(source, str) and is_url(source):
        from nutgraf.readers.http import fetch_url  # httpx is slow to import.

        return fetch_url(source).content
    try:
        if source == "-":
            return Content(_read_stream(sys.stdin.buffer))
        if isinstance(source, str | PathLike):
            return _load_path(Path(source))
        if hasattr(source, "read") and source.read(0) == b"":
            suffix = Path(str(getattr(source, "name", ""))).suffix
            return Content(_read_stream(cast(BinaryIO, source)), suffix)
    except FileNotFoundError as error:
        raise InputError("there is no such file") from error
    except IsADirectoryError as error:
        raise InputError("the path is a directory: read the files in it individually") from error
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"the file cannot be opened ({reason})") from error
    raise OptionError(f"source must be a path, a URL, bytes or a binary file, not a {type(source).__name__}")


def parse_content(content: Content, format: str | None = None) -> Document:
    """Return the document in `content`. `format` is one of `FORMATS`, or None to detect it.

    Raises:
        InputError: If `content` cannot be parsed, has no text, or is over a limit.
    """
    document = detect_and_parse(content, format)
    limits.check_character_count(len(document.text))
    if not has_alphanumeric(document.text):
        raise InputError("the document has no text to summarize")
    return document


def list_files(
    directory: str, suffixes: Collection[str] | None, on_error: Callable[[str], object]
) -> tuple[list[Path], list[Path]]:
    """List the files in a directory recursively, ignoring hidden, lock and marker files.

    Args:
        directory: The directory to search.
        suffixes: The lowercase suffixes to match, or None to match every regular file.
        on_error: Called with a message for each directory that cannot be listed.

    Returns:
        The matching files and the other files, both sorted.
    """
    paths = []
    for parent, subdirectories, filenames in os.walk(
        directory, onerror=lambda error: on_error(f"{error.filename}: {error.strerror}")
    ):
        subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
        paths += [
            Path(parent, name)
            for name in filenames
            if not name.startswith(_IGNORED_FILE_PREFIXES) and name not in MARKER_FILES
        ]
    matching_paths = {
        path for path in paths if (not suffixes or path.suffix.lower() in suffixes) and path.is_file()
    }
    return sorted(matching_paths), sorted(set(paths) - matching_paths)


def list_documents(
    directory: str,
    on_error: Callable[[str], object],
    on_warning: Callable[[str], object],
    *,
    any_suffix: bool,
) -> list[Path]:
    """List the documents in a directory recursively.

    Args:
        directory: The directory to search.
        on_error: Called with a message for each directory that cannot be listed.
        on_warning: Called once with a message if files are skipped.
        any_suffix: Whether to include files whose suffix is not in `DOCUMENT_SUFFIXES`.

    Returns:
        The sorted paths.

    Raises:
        InputError: If `directory` has no documents.
    """
    document_paths, skipped_paths = list_files(directory, None if any_suffix else DOCUMENT_SUFFIXES, on_error)
    if not document_paths:
        raise InputError(f"{directory}: the directory has no documents ({' '.join(FORMATS_BY_SUFFIX)})")
    if skipped_paths:
        on_warning(
            f"{directory}: skipped {len(skipped_paths)} of other types, such as {skipped_paths[0].name}"
        )
    return document_paths


def _format_source_name(source_name: str | None) -> str:
    """Return the label of `source_name` for an error message. It is None for bytes or a file object."""
    if source_name is None:
        return "the input"
    if source_name == "-":
        return "standard input"
    if len(source_name) > _MAX_SOURCE_NAME_CHARS:
        return source_name[:_TRUNCATED_SOURCE_NAME_CHARS] + "..."
    return source_name or '""'


def _load_path(path: Path) -> Content:
    """Return the content of the regular file or pipe at `path`, within the file size limit."""
    limits.check_byte_count(path.stat().st_size, limits.MAX_FILE_BYTES)
    if path.is_file():
        return Content(path.read_bytes(), path.suffix)
    with path.open("rb") as pipe:
        return Content(_read_stream(pipe))


def _read_stream(stream: BinaryIO) -> bytes:
    """Read `stream` to its end, raising `InputError` as soon as it is over the file size limit."""
    data = bytearray()
    while chunk := stream.read(_READ_CHUNK_BYTES):
        data += chunk
        limits.check_byte_count(len(data), limits.MAX_FILE_BYTES)
    return bytes(data)
