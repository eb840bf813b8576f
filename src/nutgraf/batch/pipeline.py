"""The main loop of a batch, which turns chunks of input rows into one output file.

It runs in the coordinator with a pool or a cluster as its executor, or in a worker with a serial executor.
"""

import functools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from nutgraf.batch.journal import ChunkResults, Journal, compute_checksum
from nutgraf.batch.layout import OutputLayout
from nutgraf.batch.output import RowResult
from nutgraf.batch.rows import Chunk
from nutgraf.batch.workers import BatchProcessor, Executor
from nutgraf.datasets.formats import open_compressed_writer
from nutgraf.storage.files import write_atomically

# Results are collected in order, so one slow chunk would leave workers idle if they had no more queued.
_PENDING_CHUNKS_PER_WORKER = 3


@dataclass
class BatchProgress:
    """The statistics of a run so far.

    Attributes:
        row_count: The number of finished rows.
        resumed_count: The number of finished rows whose results were loaded from a journal.
        error_count: The number of finished rows that have an error.
        first_error: The error message of the first finished row that has one.
        fraction_read: The fraction of the input that has been read.
        skipped_file_count: The number of files in an output directory that were already complete. The other
            attributes do not include them.
    """

    row_count: int = 0
    resumed_count: int = 0
    error_count: int = 0
    first_error: str | None = None
    fraction_read: float = 0
    skipped_file_count: int = 0

    def add_results(self, results: list[RowResult], *, is_resumed: bool) -> None:
        """Count the `results` of one chunk, which are from the journal if `is_resumed`."""
        errors = [result.error for result in results if result.error]
        resumed_count = len(results) if is_resumed else 0
        self.merge(BatchProgress(len(results), resumed_count, len(errors), next(iter(errors), None)))

    def merge(self, other: BatchProgress) -> None:
        """Add the counts of `other`."""
        self.row_count += other.row_count
        self.resumed_count += other.resumed_count
        self.error_count += other.error_count
        self.first_error = self.first_error or other.first_error
        self.skipped_file_count += other.skipped_file_count

    def set_fraction_read(self, fraction: float) -> None:
        """Set `fraction_read`. This method is a `ProgressCallback`."""
        self.fraction_read = fraction


@dataclass(frozen=True)
class Pipeline:
    """Has an executor summarize and encode chunks, and writes them in order.

    Attributes:
        executor: The workers.
        options_checksum: The checksum of everything that a summary depends on, except its row.
        progress: The statistics, which are updated in place.
        on_progress: Called with `progress` after each chunk.
    """

    executor: Executor
    options_checksum: str
    progress: BatchProgress
    on_progress: Callable[[BatchProgress], object]

    def write_file(
        self, chunks: Iterator[Chunk], layout: OutputLayout, path: Path, journal: Journal, *marker_keys: str
    ) -> None:
        """Replace a file atomically, and reduce its journal to a completion marker.

        Args:
            chunks: The input rows.
            layout: The format and the columns of the file.
            path: The output file, whose name determines the compression.
            journal: The journal of `path`.
            *marker_keys: The key of each completion marker to add.

        Raises:
            NutgrafError: If the input is invalid, or the workers fail.
            OSError: If `path` cannot be written.
        """
        with write_atomically(path) as partial_path:
            with partial_path.open("wb") as file, open_compressed_writer(file, path) as stream:
                layout.write_chunks(stream, self._process_chunks(chunks, layout, journal))
            for marker_key in marker_keys:
                journal.add_completion_marker(marker_key, partial_path)
        journal.delete_results()

    def write_stream(self, chunks: Iterator[Chunk], layout: OutputLayout, stream: BinaryIO) -> None:
        """Write the summarized `chunks` to `stream` in `layout`, without a journal.

        Raises:
            NutgrafError: If the input is invalid, or the workers fail.
            OSError: If `stream` cannot be written.
        """
        layout.write_chunks(stream, self._process_chunks(chunks, layout, journal=None))

    def _process_chunks(
        self, chunks: Iterator[Chunk], layout: OutputLayout, journal: Journal | None
    ) -> Iterator[Any]:
        """Yield the encoded rows of `chunks`, in order. The read-ahead is limited, to bound the memory."""
        pending_chunks: deque[tuple[str, Callable[[], _ProcessedChunk]]] = deque()

        def finish_oldest_chunk() -> Any:
            """Wait for the oldest pending chunk, save its results and report the progress."""
            journal_key, get_processed_chunk = pending_chunks.popleft()
            encoded_rows, chunk_results, is_resumed = get_processed_chunk()
            if journal and not is_resumed:
                journal.save_results(journal_key, chunk_results)
            self.progress.add_results(chunk_results.results, is_resumed=is_resumed)
            self.on_progress(self.progress)
            return encoded_rows

        for chunk_index, chunk in enumerate(chunks):
            journal_key = compute_checksum(self.options_checksum, chunk_index)
            saved_results = journal.load_results(journal_key) if journal else None
            job = functools.partial(_process_chunk, chunk, layout, saved_results)
            pending_chunks.append((journal_key, self.executor.submit_job(job)))
            while len(pending_chunks) >= _PENDING_CHUNKS_PER_WORKER * self.executor.get_worker_count():
                yield finish_oldest_chunk()
        while pending_chunks:
            yield finish_oldest_chunk()


class _ProcessedChunk(NamedTuple):
    """The output rows of a chunk, and its results, which are from the journal if `is_resumed`."""

    encoded_rows: Any
    chunk_results: ChunkResults
    is_resumed: bool


def _process_chunk(
    chunk: Chunk, layout: OutputLayout, saved_results: ChunkResults | None, processor: BatchProcessor
) -> _ProcessedChunk:
    """Parse, summarize and encode `chunk`. `saved_results` are used if they are for the same tasks."""
    rows = chunk.parse_rows()
    tasks = [task for _, task in rows]
    task_checksum = compute_checksum(tasks)
    if saved_results and saved_results.task_checksum == task_checksum:
        chunk_results = saved_results
    else:
        chunk_results = ChunkResults(task_checksum, processor.process_tasks(tasks))
    output_rows = zip([record.fields for record, _ in rows], chunk_results.results, strict=True)
    encoded_rows = layout.encode_rows(output_rows, is_input_csv=chunk.is_csv)
    return _ProcessedChunk(encoded_rows, chunk_results, is_resumed=chunk_results is saved_results)
