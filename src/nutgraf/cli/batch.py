"""The `nutgraf batch` command."""

import contextlib
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TextIO

import click

from nutgraf.cli.console import create_progress_display, print_error
from nutgraf.cli.options import apply_bio_options, format_examples, summary_options, validate_output_options
from nutgraf.errors import InputError
from nutgraf.utils.validation import require_extra

if TYPE_CHECKING:
    from nutgraf.batch.pipeline import BatchProgress
    from nutgraf.batch.workers import BatchOptions

_LOG_INTERVAL_SECONDS = 30


@click.command(
    epilog=format_examples(
        "batch articles.jsonl.gz summaries.jsonl --sentences 2",
        'batch reports/ summaries.csv --query "What will it cost?"',
        "batch shards/ summaries.parquet/ --scheduler tcp://127.0.0.1:8786",
    )
)
@click.argument(
    "input_names",
    metavar="INPUT...",
    nargs=-1,
    required=True,
    type=click.Path(allow_dash=True, readable=False),
)
@click.argument("output_name", metavar="OUTPUT", type=click.Path(allow_dash=True, readable=False))
@summary_options
@click.option(
    "--merge",
    "merge_documents",
    is_flag=True,
    help="Treat a list in the text column as documents, not as sentences.",
)
@click.option("--text-column", metavar="NAME", help="The column with the documents. Detected by default.")
@click.option(
    "--interests-column",
    metavar="NAME",
    help="The column with each row's interests. The default is interests.",
)
@click.option(
    "--workers",
    "worker_count",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="The number of processes. The default is one per core.",
)
@click.option(
    "--scheduler", "scheduler_address", metavar="ADDRESS", help="Run on this Dask scheduler's workers."
)
@click.option("--overwrite", is_flag=True, help="Replace an OUTPUT that is not from this run.")
def batch(
    input_names: tuple[str, ...],
    output_name: str,
    text_column: str | None,
    interests_column: str | None,
    worker_count: int | None,
    scheduler_address: str | None,
    overwrite: bool,
    encoding: str | None,
    **options: Any,
) -> int:
    """Summarize every row of a table, or every file of a directory.

    INPUT is JSONL, CSV, TSV or Parquet (one file, several files or a directory), or a directory of documents.
    OUTPUT has the same rows with a summary added, and an error for each invalid row; its suffix selects its
    format. If it ends in /, it is a directory with one file for each input file. Either may be - for a pipe.
    After an interruption, the same command resumes the run.
    """
    from nutgraf.batch.rows import BatchInput
    from nutgraf.batch.runner import BatchRunner

    if scheduler_address and worker_count:
        raise click.UsageError("--scheduler uses all of the cluster's workers: omit --workers.")
    if output_file_id := _get_file_id(output_name, sys.stdout):
        for input_name in input_names:
            if _get_file_id(input_name, sys.stdin) == output_file_id:
                raise click.UsageError(f"The output is the input, {input_name}: choose another OUTPUT.")
    is_directory_output = output_name != "-" and (
        output_name.endswith(("/", os.sep)) or os.path.isdir(output_name)  # noqa: PTH112 (false for "")
    )
    if is_directory_output and not all(Path(name).is_file() or Path(name).is_dir() for name in input_names):
        _validate_input_files(input_names, "an output directory")
    if len(input_names) > 1:
        _validate_input_files(input_names, "several inputs")
    if scheduler_address:
        require_extra("cluster", "distributed")
    batch_options = _build_batch_options(options)

    with _spool_input(input_names[0]) as input_path, _display_progress(output_name) as on_progress:
        batch_input = BatchInput(
            [input_path, *map(Path, input_names[1:])],
            text_column,
            interests_column,
            accept_any_suffix=bool(batch_options.input_format),
            on_warning=print_error,
            encoding=encoding,
        )
        worker_count = worker_count or os.process_cpu_count() or 1
        runner = BatchRunner(batch_input, batch_options, worker_count, scheduler_address, on_progress)
        if output_name == "-":
            progress: BatchProgress | None = runner.write_stream(sys.stdout.buffer, "jsonl")
        elif is_directory_output:
            progress = runner.write_directory(Path(output_name), overwrite=overwrite)
        else:
            progress = runner.write_file(Path(output_name), overwrite=overwrite)
    if progress is None:
        print_error(f"{output_name} is already complete")
        return 0
    print_error(_format_statistics(progress))
    has_only_errors = progress.error_count == progress.row_count > 0 and not progress.skipped_file_count
    return 1 if has_only_errors else 0


def _build_batch_options(options: dict[str, Any]) -> BatchOptions:
    """Return the parsed command-line `options` as validated `BatchOptions`."""
    from nutgraf.batch.workers import BatchOptions, BatchProcessor
    from nutgraf.profiles.profile import resolve_profile

    validate_output_options(options["output_format"], options["with_document"])
    options = apply_bio_options(options)
    if options["profile"] is not None:
        # A copy is not affected by ratings made during the run, and other machines need no profile store.
        options["profile"] = resolve_profile(options["profile"]).copy()
    batch_options = BatchOptions(
        input_format=options.pop("input_format"),
        merge_documents=options.pop("merge_documents"),
        output_format=options.pop("output_format"),
        explain=options.pop("explain"),
        with_document=options.pop("with_document"),
        summarizer_options=options,
    )
    BatchProcessor(batch_options)  # This reports an invalid option before any input is read.
    return batch_options


def _validate_input_files(input_names: tuple[str, ...], usage: str) -> None:
    """Raise an error unless all `input_names` are regular files, which `usage` requires."""
    for name in input_names:
        if name != "-" and not Path(name).exists():
            raise InputError(f"{name}: there is no such file or directory")
        if name == "-" or not Path(name).is_file():
            raise click.UsageError(f"With {usage}, INPUT must be table files, but {name} is not a file.")


def _get_file_id(name: str, standard_stream: TextIO) -> tuple[int, int] | None:
    """Return the device and inode of the regular file `name`, or None. "-" stands for `standard_stream`."""
    try:
        status = os.fstat(standard_stream.fileno()) if name == "-" else Path(name).stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _format_statistics(progress: BatchProgress) -> str:
    """Return the final message, with the row counts in `progress`."""
    message = f"wrote {progress.row_count:,} {'row' if progress.row_count == 1 else 'rows'}"
    if progress.resumed_count:
        message += f", {progress.resumed_count:,} of them from the earlier run"
    if file_count := progress.skipped_file_count:
        message += f"; {file_count:,} {'file was' if file_count == 1 else 'files were'} already complete"
    if progress.error_count:
        message += f"; {progress.error_count:,} with an error, such as: {progress.first_error}"
    return message


@contextlib.contextmanager
def _spool_input(input_name: str) -> Iterator[Path]:
    """Yield `input_name` as a path that can be read twice: a pipe is copied to a temporary file."""
    if input_name != "-":
        input_path = Path(input_name)
        if not input_path.exists():
            raise InputError(f"{input_name}: there is no such file or directory")
        if input_path.is_file() or input_path.is_dir():
            yield input_path
            return
    with TemporaryDirectory() as spool_directory, click.open_file(input_name, "rb") as pipe:
        spool_path = Path(spool_directory, "input")
        spool_path.touch(0o600)
        with spool_path.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        try:
            yield spool_path
        except InputError as error:
            display_name = "standard input" if input_name == "-" else input_name
            raise InputError(str(error).replace(str(spool_path), display_name)) from error


@contextlib.contextmanager
def _display_progress(output_name: str) -> Iterator[Callable[[BatchProgress], None]]:
    """Yield a callback that updates a progress bar on a terminal, and otherwise logs a line periodically."""
    last_log_time = time.monotonic()

    def log_progress(progress: BatchProgress) -> None:
        """Print the row count in `progress`, unless the last line is recent."""
        nonlocal last_log_time
        if time.monotonic() - last_log_time > _LOG_INTERVAL_SECONDS:
            last_log_time = time.monotonic()
            print_error(f"{progress.row_count:,} rows, about {progress.fraction_read:.0%}")

    def update_display(progress: BatchProgress) -> None:
        """Show the row count in `progress`, and the total that is estimated from it."""
        estimated_total = round(progress.row_count / (progress.fraction_read or 1))
        display.update(task_id, completed=progress.row_count, total=estimated_total)

    # Rows are written as bytes, which rich cannot redirect, so on a terminal they would share the bar's line.
    if not sys.stderr.isatty() or (output_name == "-" and sys.stdout.isatty()):
        yield log_progress
        return
    with create_progress_display() as display:
        task_id = display.add_task("Summarizing", total=None)
        yield update_display
