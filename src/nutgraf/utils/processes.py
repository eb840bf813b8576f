"""Pools of worker processes that exit with their parent, even if the parent is killed."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

_MAX_WINDOWS_WORKERS = 61  # ProcessPoolExecutor raises ValueError above this.


def limit_worker_count(worker_count: int) -> int:
    """Return how many workers `create_process_pool` starts for `worker_count` on this platform."""
    return min(worker_count, _MAX_WINDOWS_WORKERS) if sys.platform == "win32" else worker_count


def create_process_pool(
    worker_count: int, initializer: Callable[[], object] | None = None
) -> ProcessPoolExecutor:
    """Return a pool of up to `worker_count` spawned processes. Each calls `initializer` once."""
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(limit_worker_count(worker_count), context, _initialize_worker, (initializer,))


def _initialize_worker(initializer: Callable[[], object] | None) -> None:
    """Ignore SIGINT, which the parent handles, start `_exit_with_parent`, and call `initializer`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if initializer:
        initializer()


def _exit_with_parent() -> None:
    """Block until the parent process ends, then end this process."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
