"""The entry point of a batch: it validates and locks the output, and starts the workers."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from nutgraf.batch import output
from nutgraf.batch.journal import compute_checksum, get_size_and_mtime, open_journal
from nutgraf.batch.layout import OutputLayout, build_layout
from nutgraf.batch.partitions import SUCCESS_FILENAME, plan_output_paths, write_partitions
from nutgraf.batch.pipeline import BatchProgress, Pipeline
from nutgraf.batch.rows import BatchInput, Chunk
from nutgraf.batch.workers import BatchOptions, BatchProcessor, create_serial_executor
from nutgraf.datasets.formats import DataFormat
from nutgraf.errors import InputError, NutgrafError, OptionError
from nutgraf.storage.files import lock_output
from nutgraf.storage.model_directory import CONFIG_FILENAME
from nutgraf.version import __version__


@dataclass(frozen=True)
class BatchRunner:
    """Summarizes all rows of an input, and writes them in the same order.

    Attributes:
        batch_input: The tables or documents to read.
        options: The options for all rows.
        worker_count: The number of local processes, if there is no `scheduler_address`.
        scheduler_address: The address of a Dask scheduler, or None to run locally.
        on_progress: Called after each chunk, or after each file that a worker writes.
    """

    batch_input: BatchInput
    options: BatchOptions
    worker_count: int
    scheduler_address: str | None
    on_progress: Callable[[BatchProgress], object]

    def write_file(self, output_path: Path, *, overwrite: bool = False) -> BatchProgress | None:
        """Run the batch into a file, reusing the results of an interrupted run.

        Args:
            output_path: The output file, whose name determines the format and the compression.
            overwrite: Whether to replace an existing file.

        Returns:
            The final statistics, or None if `output_path` is already the output of an identical run.

        Raises:
            OptionError: If `output_path` is invalid, or is another run's file and `overwrite` is false.
            InputError: If the input is invalid, or another run is writing `output_path`.
            NutgrafError: If `options` are invalid, the workers fail or a required extra is not installed.
            OSError: If the input does not exist, or `output_path` cannot be written.
        """
        table_format = output.get_output_format(output_path)
        if (output_path.exists() and not output_path.is_file()) or not output_path.parent.is_dir():
            raise OptionError(f"{output_path} cannot be written: name a file in a directory that exists")
        self._validate_outside_input(output_path)
        input_checksums = [_compute_input_checksum(path, output_path) for path in self.batch_input.paths]
        run_checksum = compute_checksum(self._options_checksum, table_format, input_checksums)
        with _lock_run(output_path, output_path), open_journal(output_path) as journal:
            if output_path.exists() and not overwrite:
                if not journal.has_completion_marker(run_checksum, output_path):
                    raise OptionError(
                        f"{output_path} is not from this run: choose another name, or add --overwrite"
                    )
                journal.delete_results()
                return None
            with self._open_single_output(table_format) as (pipeline, chunks, layout):
                pipeline.write_file(chunks, layout, output_path, journal, run_checksum)
        return pipeline.progress

    def write_stream(self, stream: BinaryIO, table_format: DataFormat) -> BatchProgress:
        """Run the batch into a stream, without a journal, and return the final statistics.

        Args:
            stream: The binary output stream.
            table_format: "jsonl", "csv", "tsv" or "parquet".

        Raises:
            NutgrafError: If the input or `options` are invalid, or the workers fail.
            OSError: If `stream` cannot be written.
        """
        with self._open_single_output(table_format) as (pipeline, chunks, layout):
            pipeline.write_stream(chunks, layout, stream)
        return pipeline.progress

    def write_directory(self, directory: Path, *, overwrite: bool = False) -> BatchProgress | None:
        """Run the batch into one file for each input file, reusing the results of an earlier run.

        Args:
            directory: The output directory, whose parent exists. If its name has the suffix of a table, that
                determines the format and the compression. Otherwise each file keeps those of its input.
            overwrite: Whether to replace the files of another run.

        Returns:
            The final statistics, or None if all files were already complete.

        Raises:
            OptionError: If `directory` is invalid, or has another run's files and `overwrite` is false.
            InputError: If the input is invalid, or another run is writing `directory`.
            NutgrafError: If `options` are invalid, the workers fail or a required extra is not installed.
            OSError: If the input does not exist, or `directory` cannot be written.
        """
        dataset, is_new = self.batch_input.dataset, not directory.exists()
        if not dataset.files:
            raise OptionError(
                f"{self.batch_input.directory} is not a directory of tables, so the output must be a file, "
                f"such as {directory / 'summaries.jsonl'}"
            )
        if not (directory.parent if is_new else directory).is_dir():
            raise OptionError(f"{directory} cannot be written: name a directory in a directory that exists")
        self._validate_outside_input(directory)
        output_paths = plan_output_paths(dataset, directory)
        progress = BatchProgress()
        directory.mkdir(exist_ok=True)
        try:
            with (
                _lock_run(directory / SUCCESS_FILENAME, directory),
                self._open_pipeline(progress, is_parallel=True) as pipeline,
            ):
                on_warning = self.batch_input.on_warning
                write_partitions(dataset, directory, output_paths, pipeline, on_warning, overwrite=overwrite)
        except NutgrafError, OSError:
            if is_new:
                with suppress(OSError):  # The directory is kept unless it is empty.
                    directory.rmdir()
            raise
        return None if progress.skipped_file_count == len(output_paths) else progress

    def _validate_outside_input(self, output_path: Path) -> None:
        """Raise `OptionError` if `output_path` is inside a directory of tables, or is one of its files."""
        directory = self.batch_input.directory
        is_inside = directory and Path(os.path.realpath(output_path)).is_relative_to(directory.resolve())
        if is_inside and self.batch_input.dataset.files:
            raise OptionError(
                f"{output_path} is inside the input dataset {directory}: choose a path outside it"
            )
        if directory and output_path.is_file():
            for file in self.batch_input.dataset.files:
                if file.path.samefile(output_path):
                    raise OptionError(f"{output_path} is the input file {file.path}: choose another output")

    @contextmanager
    def _open_single_output(
        self, table_format: DataFormat
    ) -> Iterator[tuple[Pipeline, Iterator[Chunk], OutputLayout]]:
        """Yield the pipeline, the chunks and the layout that write the whole input as `table_format`."""
        progress = BatchProgress()
        chunks = self.batch_input.read_chunks(progress.set_fraction_read)
        first_chunks = list(islice(chunks, 2))
        with self._open_pipeline(progress, is_parallel=len(first_chunks) > 1) as pipeline:
            layout = build_layout(self.batch_input.dataset, table_format, pipeline.executor)
            yield pipeline, chain(first_chunks, chunks), layout

    @contextmanager
    def _open_pipeline(self, progress: BatchProgress, *, is_parallel: bool) -> Iterator[Pipeline]:
        """Yield a pipeline that updates `progress`. A process pool is started only if `is_parallel`."""
        with ExitStack() as stack:
            if self.scheduler_address:
                from nutgraf.batch.cluster import open_cluster_executor

                executor = stack.enter_context(
                    open_cluster_executor(self.options, self.scheduler_address, self.batch_input.on_warning)
                )
            elif is_parallel and self.worker_count > 1:
                from nutgraf.batch.pool import open_process_executor

                executor = stack.enter_context(open_process_executor(self.options, self.worker_count))
            else:
                executor = create_serial_executor(BatchProcessor(self.options))
            yield Pipeline(executor, self._options_checksum, progress, self.on_progress)

    @functools.cached_property
    def _options_checksum(self) -> str:
        """The checksum of everything that a summary depends on, except its row."""
        summarizer_options = dict(sorted(self.options.summarizer_options.items()))
        if profile := summarizer_options.get("profile"):
            summarizer_options["profile"] = profile.to_json()
        if model_directory := summarizer_options.get("model"):
            summarizer_options["model"] = Path(model_directory, CONFIG_FILENAME).read_bytes()
        options = replace(self.options, summarizer_options=summarizer_options)
        column_names = (self.batch_input.text_column, self.batch_input.interests_column)
        return compute_checksum(repr((__version__, options, column_names, self.batch_input.encoding)))


@contextmanager
def _lock_run(locked_path: Path, output_path: Path) -> Iterator[None]:
    """Hold the lock of `locked_path`, or raise `InputError` if another run is writing `output_path`."""
    with ExitStack() as stack:
        try:
            stack.enter_context(lock_output(locked_path, wait=False))
        except NutgrafError as error:
            raise InputError(f"another run is writing {output_path}: wait until that run exits") from error
        yield


def _compute_input_checksum(input_path: Path, output_path: Path) -> str:
    """Return a checksum of the paths, sizes and mtimes of the input files, which exclude `output_path`."""
    if not input_path.is_dir():
        return compute_checksum(str(input_path.resolve()), get_size_and_mtime(input_path))
    file_paths = (
        Path(parent, name)
        for parent, _, file_names in os.walk(input_path)
        for name in file_names
        if not name.startswith(".")
    )
    resolved_output_path = os.path.realpath(output_path)
    file_versions = sorted(
        (str(path), get_size_and_mtime(path))
        for path in file_paths
        if path.is_file()
        and not (path.name == output_path.name and os.path.realpath(path) == resolved_output_path)
    )
    return compute_checksum(str(input_path.resolve()), repr(file_versions))
