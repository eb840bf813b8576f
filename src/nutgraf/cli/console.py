"""The commands' input and output: source documents, result lines, error messages and progress bars.

Every run imports this module, so it imports the readers and rich only on demand.
"""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import click

from nutgraf.document import Document
from nutgraf.errors import InputError
from nutgraf.rendering.summary import replace_control_characters

if TYPE_CHECKING:
    from rich.progress import Progress

_URL_PATTERN = re.compile(r"""(?i)\bhttps?:/\S+?(?=[:)'"]{0,3}(?:\s|$))""")


def print_lines(*lines: str) -> None:
    """Print `lines` to standard output with control characters replaced, and flush it."""
    print("\n".join(map(replace_control_characters, lines)), flush=True)


def print_error(message: str) -> None:
    """Print `message` to standard error as one line, with URLs redacted and control characters replaced."""
    from nutgraf.readers.urls import redact_url

    # Messages from click and from commands that expect a path quote their argument, which may be a URL.
    message = _URL_PATTERN.sub(lambda match: redact_url(match[0]), message)
    print(f"nutgraf: {replace_control_characters(message)}", file=sys.stderr)


def create_progress_display() -> Progress:
    """Return a progress display for standard error. It is drawn only on a terminal, and erased on exit."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, markup=False, highlight=False, soft_wrap=True),
        transient=True,
        disable=not sys.stderr.isatty(),
        # On a terminal, redirection keeps the bars from overwriting results. Piped results stay in the pipe.
        redirect_stdout=sys.stdout.isatty(),
    )


def resolve_default_source(sources: tuple[str, ...]) -> tuple[str, ...]:
    """Return `sources`, or ("-",) for standard input if it is empty.

    Raises:
        click.UsageError: If `sources` is empty and standard input is a terminal.
    """
    if not sources and sys.stdin.isatty():
        raise click.UsageError("Pass a file, a directory or a URL, or pipe text to standard input.")
    return sources or ("-",)


class DocumentLoader:
    """An iterable that reads documents lazily. It prints an error for an unreadable one and continues.

    Args:
        sources: Files, directories, URLs, or "-" for standard input. Directories are listed immediately.
        input_format: The format of all documents, or None to detect the format of each.
        encoding: The encoding of all documents, or None for the declared or detected one.

    Attributes:
        has_errors: Whether listing a directory or reading a document has failed so far.
        has_multiple_sources: Whether `sources` has several items or a directory, so results need labels.
    """

    def __init__(
        self, sources: Sequence[str], input_format: str | None = None, encoding: str | None = None
    ) -> None:
        # Unlike `Path.is_dir`, `os.path.isdir` is false for "".
        directories = {source for source in sources if source != "-" and os.path.isdir(source)}  # noqa: PTH112
        self.has_errors = False
        self.has_multiple_sources = len(sources) > 1 or bool(directories)
        self._input_format = input_format
        self._encoding = encoding
        self._sources: list[str] = []
        for source in sources:
            self._sources += self._list_directory(source) if source in directories else [source]

    def __iter__(self) -> Iterator[Document]:
        if len(self._sources) < 2 or not sys.stderr.isatty():
            yield from filter(None, map(self._read_document, self._sources))
            return
        with create_progress_display() as progress:
            sources = progress.track(self._sources, description="Summarizing")
            yield from filter(None, map(self._read_document, sources))

    def _read_document(self, source: str) -> Document | None:
        """Return the document at `source`, or report the error and return None."""
        from nutgraf.readers import read

        try:
            document = read(source, format=self._input_format, encoding=self._encoding)
        except InputError as error:
            self._report_error(str(error))
            return None
        if page_numbers := document.pages_without_text:
            print_error(
                f"{document.source}: {len(page_numbers)} of {len(document.pages)} pages have no text "
                f"({_format_ranges(page_numbers)}). If they are scans, run OCR on the file first"
            )
        return document

    def _list_directory(self, directory: str) -> list[str]:
        """Return the paths of the documents under `directory`, or report the error and return []."""
        from nutgraf.readers.reader import list_documents

        try:
            paths = list_documents(
                directory, self._report_error, print_error, any_suffix=bool(self._input_format)
            )
        except InputError as error:
            self._report_error(str(error))
            return []
        return list(map(str, paths))

    def _report_error(self, message: str) -> None:
        """Print `message` to standard error and set `has_errors`."""
        print_error(message)
        self.has_errors = True


def _format_ranges(numbers: Sequence[int]) -> str:
    """Return the ascending `numbers` with each consecutive run as a range: "2-4, 7"."""
    runs = [
        [number for _, number in run]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    return ", ".join([f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs])
