"""The executor that runs a batch in a pool of local processes."""

import contextlib
import functools
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool

from nutgraf.batch.workers import BatchOptions, BatchProcessor, Executor, Job
from nutgraf.errors import NutgrafError
from nutgraf.utils.processes import create_process_pool, limit_worker_count

_worker_processor: BatchProcessor  # Set in each process of a pool.


@contextlib.contextmanager
def open_process_executor(options: BatchOptions, worker_count: int) -> Iterator[Executor]:
    """Yield an executor that summarizes with `options` in a pool of `worker_count` processes.

    Raises:
        NutgrafError: If a worker process dies.
    """
    pool = create_process_pool(worker_count, functools.partial(_initialize_worker, options))
    try:
        yield Executor(
            submit_job=lambda job: pool.submit(_run_job_in_worker, job).result,
            get_worker_count=lambda: limit_worker_count(worker_count),
        )
    except BrokenProcessPool as error:
        raise NutgrafError(
            "a worker died, perhaps for lack of memory: rerun the command with fewer --workers to resume"
        ) from error
    finally:
        pool.kill_workers()


def _initialize_worker(options: BatchOptions) -> None:
    """Create the processor of the current pool process from `options`."""
    global _worker_processor
    _worker_processor = BatchProcessor(options)


def _run_job_in_worker[T](job: Job[T]) -> T:
    """Return the result of `job` with the processor of the current pool process."""
    return job(_worker_processor)
