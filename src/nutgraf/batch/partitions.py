"""A batch whose output is a directory, with one file for each input file.

Workers read and write whole files, so no row passes through the coordinator. Each file is written by the same
pipeline as a single output file, with its own lock and journal, so any process can resume it.
"""

import contextlib
import functools
import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nutgraf.batch import output
from nutgraf.batch.journal import PRIVATE_FILE_MODE, compute_checksum, get_journal_path, open_journal
from nutgraf.batch.layout import OutputLayout, build_layout
from nutgraf.batch.pipeline import BatchProgress, Pipeline
from nutgraf.batch.rows import Dataset, InputFile, divide_progress
from nutgraf.batch.workers import BatchProcessor, create_serial_executor
from nutgraf.datasets.formats import TABLE_FORMATS_BY_SUFFIX, get_format_suffix, has_compression_suffix
from nutgraf.datasets.partitions import list_data_files
from nutgraf.datasets.records import ProgressCallback
from nutgraf.errors import NutgrafError, OptionError
from nutgraf.storage.files import MARKER_FILES, lock_output

SUCCESS_FILENAME = "_SUCCESS"

_TABLE_SUFFIXES = (*TABLE_FORMATS_BY_SUFFIX, ".json")
_PARTITION_MARKER_KEY = "partition"  # It marks the files that a later run may delete.
_LEASE_PATTERN = ".nutgraf-{}.lease"
# A file over `total_bytes / worker_count` divided by this would leave workers idle, so it is sent in chunks.
_MIN_FILES_PER_WORKER = 2
_MAX_STREAMING_WORKERS = 16  # About as many as one coordinator can feed with chunks.


class _Partition(NamedTuple):
    """An input file, the output file for its rows, and the key of that file's completion marker."""

    input_file: InputFile
    output_path: Path
    layout: OutputLayout
    checksum: str


def plan_output_paths(dataset: Dataset, directory: Path) -> list[Path]:
    """Return the output file in `directory` for each file of `dataset`, without writing anything.

    Raises:
        OptionError: If `directory` contains an input file, or two input files have the same output file.
        MissingExtraError: If the output is Parquet and `pyarrow` is not installed.
    """
    if get_format_suffix(directory) in TABLE_FORMATS_BY_SUFFIX:
        output.get_output_format(directory)  # This rejects compressed Parquet.
    files_by_output_path: dict[Path, InputFile] = {}
    for file, relative_path in zip(dataset.files, dataset.relative_paths, strict=True):
        path = _get_output_path(directory, relative_path, is_parquet=file.schema is not None)
        if (other_file := files_by_output_path.setdefault(path, file)) is not file:
            raise OptionError(
                f"{other_file.path} and {file.path} would both be written to {path}: rename one"
            )
    input_file_ids = {_get_file_id(file.path) for file in dataset.files}
    for path in (*files_by_output_path, *_list_other_tables(directory, list(files_by_output_path))):
        if path.exists() and _get_file_id(path) in input_file_ids:
            raise OptionError(f"{path} is an input file: choose another output directory")
    return list(files_by_output_path)


def write_partitions(
    dataset: Dataset,
    directory: Path,
    output_paths: list[Path],
    pipeline: Pipeline,
    on_warning: Callable[[str], object],
    *,
    overwrite: bool,
) -> None:
    """Write the output files that are not yet complete, and then `_SUCCESS`.

    Args:
        dataset: The input files.
        directory: The output directory, which exists. The caller holds the lock of its `_SUCCESS` file.
        output_paths: The result of `plan_output_paths`.
        pipeline: The coordinator's pipeline, whose `progress` is updated.
        on_warning: Called with a message if a worker cannot access the files.
        overwrite: Whether to replace the files of another run, and delete those that this run does not write.

    Raises:
        OptionError: If `directory` has files of another run and `overwrite` is false, or other tables.
        NutgrafError: If the input is invalid, or the workers fail.
        OSError: If a file cannot be written.
    """
    with _hold_lease(directory) as lease_path:
        stale_paths = _list_other_tables(directory, output_paths)
        for path in stale_paths:
            if not _has_marker(path, _PARTITION_MARKER_KEY):
                raise OptionError(
                    f"{path} would be read as part of the output: choose another directory, or move that file"
                )
        partitions = _build_partitions(dataset, output_paths, pipeline)
        pending_partitions = [
            partition
            for partition in partitions
            if not _has_marker(partition.output_path, partition.checksum)
        ]
        conflicting_paths = stale_paths + [
            partition.output_path for partition in pending_partitions if partition.output_path.exists()
        ]
        if conflicting_paths and not overwrite:
            raise OptionError(
                f"{conflicting_paths[0]} is not from this run: choose another directory, or add --overwrite"
            )
        pipeline.progress.skipped_file_count = len(partitions) - len(pending_partitions)
        if pending_partitions or stale_paths:
            (directory / SUCCESS_FILENAME).unlink(missing_ok=True)
        _run_partitions(pending_partitions, pipeline, lease_path, on_warning)
    for path in stale_paths:
        journal_path = get_journal_path(path)
        path.unlink()
        journal_path.unlink(missing_ok=True)
    (directory / SUCCESS_FILENAME).touch()


def _get_output_path(directory: Path, relative_path: Path, *, is_parquet: bool) -> Path:
    """Return the path in `directory` for the input file at `relative_path`, with the suffix of its format."""
    stem, input_suffix = _split_table_suffix(relative_path)
    if get_format_suffix(directory) in TABLE_FORMATS_BY_SUFFIX:
        _, suffix = _split_table_suffix(directory)
    elif is_parquet:
        suffix = ".parquet"
    elif get_format_suffix(relative_path) in TABLE_FORMATS_BY_SUFFIX:
        suffix = input_suffix
    else:
        suffix = ".jsonl" + (relative_path.suffix if has_compression_suffix(relative_path) else "")
    # A reader would take a directory such as `error=1` for the column of that name.
    parts = [
        f"input_{part}" if "=" in part and part.partition("=")[0] in output.RESULT_COLUMNS else part
        for part in relative_path.parent.parts
    ]
    return directory.joinpath(*parts, stem + suffix)


def _split_table_suffix(path: Path) -> tuple[str, str]:
    """Split the name of `path` before its format and compression suffixes: "a.b", ".csv.gz"."""
    stem = path.stem if has_compression_suffix(path) else path.name
    if get_format_suffix(path) in _TABLE_SUFFIXES:
        stem = Path(stem).stem
    return stem, path.name.removeprefix(stem)


def _get_file_id(path: Path) -> tuple[int, int]:
    """Return the device and the inode of `path`."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _list_other_tables(directory: Path, output_paths: list[Path]) -> list[Path]:
    """Return the files in `directory`, except `output_paths`, that a reader of the dataset would use."""
    table_paths = {path for path in list_data_files(directory) if get_format_suffix(path) in _TABLE_SUFFIXES}
    table_paths |= {directory / name for name in MARKER_FILES if name != SUCCESS_FILENAME}
    return sorted(filter(Path.exists, table_paths.difference(output_paths)))


@contextlib.contextmanager
def _hold_lease(directory: Path) -> Iterator[Path]:
    """Yield a new file in `directory` that exists only during this run, and revoke those of killed runs.

    A worker that can access it shares the coordinator's file system. Dask cannot cancel a running job, so a
    worker also stops once the file is deleted.
    """
    for stale_path in directory.glob(_LEASE_PATTERN.format("*")):
        stale_path.unlink()
    lease_path = directory.absolute() / _LEASE_PATTERN.format(uuid.uuid4().hex)
    lease_path.touch(PRIVATE_FILE_MODE)
    try:
        yield lease_path
    finally:
        lease_path.unlink(missing_ok=True)


def _build_partitions(dataset: Dataset, output_paths: list[Path], pipeline: Pipeline) -> list[_Partition]:
    """Return the partitions of `dataset`, with absolute paths. All those of one format share a layout."""
    formats = list(map(output.get_output_format, output_paths))
    layouts = {
        table_format: build_layout(dataset, table_format, pipeline.executor, is_directory=True)
        for table_format in dict.fromkeys(formats)
    }
    layout_checksums = {name: compute_checksum(layout.serialize_layout()) for name, layout in layouts.items()}
    partitions = []
    for file, output_path, table_format in zip(dataset.files, output_paths, formats, strict=True):
        file_identity = repr((str(file.path.resolve()), file.version, file.partition_values))
        checksum = compute_checksum(pipeline.options_checksum, layout_checksums[table_format], file_identity)
        file = replace(file, path=file.path.absolute())
        partitions.append(_Partition(file, output_path.absolute(), layouts[table_format], checksum))
    return partitions


def _has_marker(output_path: Path, marker_key: str) -> bool:
    """Return whether `output_path` exists, and is unchanged since its journal marked it with `marker_key`."""
    if not (output_path.exists() and get_journal_path(output_path).exists()):
        return False
    with lock_output(output_path), open_journal(output_path) as journal:
        return journal.has_completion_marker(marker_key, output_path)


def _run_partitions(
    partitions: Sequence[_Partition],
    pipeline: Pipeline,
    lease_path: Path,
    on_warning: Callable[[str], object],
) -> None:
    """Write `partitions` on the workers. Those that are too large or inaccessible are streamed in chunks."""
    progress, executor = pipeline.progress, pipeline.executor
    total_bytes = max(sum(partition.input_file.byte_count for partition in partitions), 1)
    worker_count = min(executor.get_worker_count(), _MAX_STREAMING_WORKERS)
    max_bytes = total_bytes / (_MIN_FILES_PER_WORKER * worker_count)
    streamed_partitions, submitted_partitions = [], []
    for partition in sorted(partitions, key=lambda partition: -partition.input_file.byte_count):
        if partition.input_file.byte_count > max_bytes:
            streamed_partitions.append(partition)
        else:
            job = functools.partial(_write_on_worker, partition, pipeline.options_checksum, lease_path)
            submitted_partitions.append((partition, executor.submit_job(job)))

    inaccessible_partitions = []
    for partition, get_file_progress in submitted_partitions:
        if (file_progress := get_file_progress()) is None:
            inaccessible_partitions.append(partition)
            continue
        progress.merge(file_progress)
        progress.fraction_read += partition.input_file.byte_count / total_bytes
        pipeline.on_progress(progress)
    if inaccessible_partitions:
        on_warning(
            f"a worker cannot access {inaccessible_partitions[0].input_file.path} or {lease_path.parent}, "
            f"so this process reads and writes {len(inaccessible_partitions):,} of the files"
        )

    streamed_partitions += inaccessible_partitions
    start_fraction = progress.fraction_read
    callbacks = divide_progress(
        [partition.input_file for partition in streamed_partitions],
        lambda fraction: progress.set_fraction_read(start_fraction + (1 - start_fraction) * fraction),
    )
    for partition, on_read in zip(streamed_partitions, callbacks, strict=True):
        _write_partition(partition, pipeline, on_read)


def _write_on_worker(
    partition: _Partition, options_checksum: str, lease_path: Path, processor: BatchProcessor
) -> BatchProgress | None:
    """Write `partition` and return its statistics, or return None if this worker cannot access its files."""
    if not (os.access(lease_path, os.R_OK | os.W_OK) and partition.input_file.is_accessible()):
        return None

    def check_lease(_: BatchProgress) -> None:
        if not lease_path.exists():
            raise NutgrafError(f"{lease_path} was deleted during the run: rerun the command to resume")

    pipeline = Pipeline(create_serial_executor(processor), options_checksum, BatchProgress(), check_lease)
    _write_partition(partition, pipeline)
    return pipeline.progress


def _write_partition(
    partition: _Partition, pipeline: Pipeline, on_read: ProgressCallback | None = None
) -> None:
    """Write `partition` with `pipeline`, after any other process that is writing it has stopped."""
    input_file, path, layout, checksum = partition
    path.parent.mkdir(parents=True, exist_ok=True)
    with lock_output(path), open_journal(path) as journal:
        pipeline.write_file(
            input_file.read_chunks(on_read), layout, path, journal, checksum, _PARTITION_MARKER_KEY
        )
