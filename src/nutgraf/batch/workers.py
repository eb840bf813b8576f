"""Summarization of rows, and the interface of the executors that run it."""

import functools
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from nutgraf.batch.output import RowResult
from nutgraf.datasets.columns import decode_binary, parse_interests_and_query
from nutgraf.document import Document, merge
from nutgraf.errors import InputError, NutgrafError
from nutgraf.readers.formats import Content
from nutgraf.readers.reader import parse_content
from nutgraf.rendering import RENDERERS, DocumentSummary
from nutgraf.streaming import SummaryRequest, summarize_in_batches
from nutgraf.summarizer import Summarizer
from nutgraf.summary import Summary
from nutgraf.text.analysis import Source
from nutgraf.utils.strings import has_alphanumeric

type Job[T] = Callable[[BatchProcessor], T]  # A picklable function that runs on a worker.


class RowTask(NamedTuple):
    """The input of one row, not yet validated.

    Attributes:
        source: The `Content` of a file, or the value of the text cell.
        interests: The value of the interests cell.
        query: The value of the query cell.
        error: Why the row could not be read, or None.
    """

    source: Any = None
    interests: Any = None
    query: Any = None
    error: str | None = None


@dataclass(frozen=True)
class BatchOptions:
    """The options that apply to all rows.

    Attributes:
        summarizer_options: Keyword arguments for `Summarizer`.
        input_format: The format to parse each document as. If None, that of a file is detected, and a
            cell is plain text.
        merge_documents: Whether a list of strings is several documents instead of sentences.
        output_format: The name of the renderer for each summary.
        explain: Whether the output says why each sentence was selected.
        with_document: Whether JSON output includes the document.
    """

    summarizer_options: Mapping[str, Any]
    input_format: str | None = None
    merge_documents: bool = False
    output_format: str = "text"
    explain: bool = False
    with_document: bool = False


class BatchProcessor:
    """Summarizes and renders rows with shared `options`.

    Raises:
        NutgrafError: If `options.summarizer_options` are invalid.
    """

    def __init__(self, options: BatchOptions) -> None:
        self._options = options
        self._shared_summarizer = Summarizer(**options.summarizer_options)

    def process_tasks(self, tasks: list[RowTask]) -> list[RowResult]:
        """Return one result for each of `tasks`. An invalid row has its error message in its result."""
        requests = list(map(self._build_request, tasks))
        return [
            RowResult("", str(summary))
            if isinstance(summary, NutgrafError) or isinstance(request, NutgrafError)
            else RowResult(self._render_summary(request[1], summary))
            for request, summary in zip(requests, summarize_in_batches(requests), strict=True)
        ]

    def _build_request(self, task: RowTask) -> SummaryRequest | NutgrafError:
        """Return the summarizer and the document of `task`, or the error that makes it invalid."""
        try:
            source = self._parse_source(task)
            return self._get_summarizer(task), source
        except NutgrafError as error:
            return error

    def _parse_source(self, task: RowTask) -> Source:
        """Return the document of `task`, or raise `InputError` if it is invalid or empty."""
        if task.error:
            raise InputError(task.error)
        source, input_format = decode_binary(task.source), self._options.input_format
        if isinstance(source, Content):
            return parse_content(source, input_format)
        strings = source if isinstance(source, list) else [source or ""]
        if not all(isinstance(string, str) for string in strings):
            raise InputError(
                f"the row's text must be a string or a list of strings, not {reprlib.repr(source)}"
            )
        if not any(map(has_alphanumeric, strings)):
            raise InputError("the row has no text to summarize")
        if isinstance(source, list):
            return merge(source) if self._options.merge_documents else source
        if input_format:
            return parse_content(Content(source.encode(errors="replace"), charset="utf-8"), input_format)
        return source

    def _get_summarizer(self, task: RowTask) -> Summarizer:
        """Return the shared summarizer, or a new one if `task` overrides the interests or the query."""
        if not (task.interests or task.query):
            return self._shared_summarizer
        interests, query = parse_interests_and_query(task.interests, task.query)
        row_options = dict(self._options.summarizer_options)
        if interests:
            row_options["interests"] = interests
        if query:
            row_options["query"] = query
        return Summarizer(**row_options)

    def _render_summary(self, source: Source, summary: Summary) -> str:
        """Return `summary`, which is of `source`, in the output format."""
        options = self._options
        if options.output_format == "text" and not options.explain:
            return summary.text
        if not isinstance(source, Document):
            source = Document(source if isinstance(source, str) else "\n".join(source))
        result = DocumentSummary(
            source, summary, with_document=options.with_document, explain=options.explain
        )
        return "".join(RENDERERS[options.output_format]([result])).rstrip("\n")


class JobSubmitter(Protocol):
    """Schedules jobs on workers."""

    def __call__[T](self, job: Job[T], /) -> Callable[[], T]:
        """Schedule `job`, and return a function that blocks until it has the result."""


class Executor(NamedTuple):
    """The interface to the workers of a batch.

    Attributes:
        submit_job: Schedules a job.
        get_worker_count: Returns how many jobs can run at a time, which is at least 1.
    """

    submit_job: JobSubmitter
    get_worker_count: Callable[[], int]


def create_serial_executor(processor: BatchProcessor) -> Executor:
    """Return an executor that runs each job with `processor` in the current thread, when it is awaited."""
    return Executor(lambda job: functools.partial(job, processor), get_worker_count=lambda: 1)
