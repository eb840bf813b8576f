"""The executor that runs a batch on a Dask cluster. This module needs the `cluster` extra."""

import contextlib
import functools
import gc
import logging
import pickle
import time
import uuid
from collections.abc import Callable, Iterator
from compression import zstd
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import dask.config
from distributed import CancelledError, Client, KilledWorker, WorkerPlugin, get_worker

from nutgraf.batch.workers import BatchOptions, BatchProcessor, Executor, Job
from nutgraf.errors import NutgrafError, OptionError
from nutgraf.storage.model_directory import CONFIG_FILENAME, WEIGHTS_FILENAME
from nutgraf.version import __version__

_COMPRESSION_LEVEL = 1
_CONNECT_TIMEOUT_SECONDS = 10
_THREAD_COUNT_CACHE_SECONDS = 3


@contextlib.contextmanager
def open_cluster_executor(
    options: BatchOptions, scheduler_address: str, on_warning: Callable[[str], object]
) -> Iterator[Executor]:
    """Yield an executor that summarizes on the workers of a Dask scheduler.

    Args:
        options: The options for all rows, which are sent to each worker once.
        scheduler_address: An address such as `tcp://127.0.0.1:8786`.
        on_warning: Called with a message if the cluster has no workers yet.

    Raises:
        OptionError: If `scheduler_address` is malformed.
        NutgrafError: If the scheduler is unreachable, or the workers lack a module or die repeatedly.
        OSError: If the model directory in `options` cannot be read.
    """
    logging.disable(logging.ERROR)  # Dask logs each step of a recovery. Unrecoverable errors are raised.
    client = _connect_client(scheduler_address)
    plugin = _ProcessorPlugin(options)

    def submit_job[T](job: Job[T]) -> Callable[[], T]:
        """Schedule `job` as bytes, which Dask does not search for nested task specifications."""
        future = client.submit(_run_serialized_job, plugin.name, _serialize(job), pure=False)
        return lambda: _deserialize(future.result())

    @functools.lru_cache(maxsize=1)
    def fetch_thread_count(time_bucket: int) -> int:
        """Return the cluster's thread count, asking the scheduler once for each `time_bucket`."""
        return client.scheduler_info(n_workers=0)["total_threads"]

    def get_worker_count() -> int:
        """Return the current thread count of the cluster, or 1 if it has no workers yet."""
        return max(fetch_thread_count(int(time.monotonic()) // _THREAD_COUNT_CACHE_SECONDS), 1)

    with client:
        try:
            client.register_plugin(plugin)
            if not client.nthreads():
                on_warning(f"waiting for a worker to join {scheduler_address}")
            yield Executor(submit_job, get_worker_count)
        except ImportError as error:
            message = f"the cluster lacks a module ({error}): install nutgraf on each machine"
            raise NutgrafError(message) from error
        except KilledWorker as error:
            message = "workers died repeatedly, perhaps for lack of memory: rerun the command to resume"
            raise NutgrafError(message) from error
        except (CancelledError, ConnectionError, TimeoutError) as error:
            message = (
                f"lost the connection to the scheduler at {scheduler_address}: rerun the command to resume"
            )
            raise NutgrafError(message) from error
        finally:
            if client.status == "running":
                with contextlib.suppress(OSError, ValueError):
                    client.unregister_worker_plugin(plugin.name)


class _ProcessorPlugin(WorkerPlugin):
    """Creates a `BatchProcessor` with `options` on each worker, including workers that join later."""

    def __init__(self, options: BatchOptions) -> None:
        self.name = f"nutgraf-{uuid.uuid4().hex}"
        self._options = options
        self._client_version = __version__
        self._model_files: dict[str, bytes] = {}
        if model_directory := options.summarizer_options.get("model"):
            for filename in (CONFIG_FILENAME, WEIGHTS_FILENAME):
                self._model_files[filename] = Path(model_directory, filename).read_bytes()

    def setup(self, worker: Any) -> None:
        """Write the model to a temporary directory of `worker`, and create the processor."""
        if self._client_version != __version__:
            raise NutgrafError(
                f"a worker has nutgraf {__version__}, but the client has {self._client_version}"
            )
        self._model_directory = TemporaryDirectory(dir=worker.local_directory)
        for filename, data in self._model_files.items():
            Path(self._model_directory.name, filename).write_bytes(data)
        model_directory = self._model_directory.name if self._model_files else None
        summarizer_options = {**self._options.summarizer_options, "model": model_directory}
        self.processor = BatchProcessor(replace(self._options, summarizer_options=summarizer_options))

    def teardown(self, worker: Any) -> None:
        """Delete the copy of the model on `worker`."""
        self._model_directory.cleanup()


def _run_serialized_job(plugin_name: str, payload: bytes) -> bytes:
    """On a worker, return the serialized result of the job in `payload`, using the named plugin."""
    plugin = cast(_ProcessorPlugin, get_worker().plugins[plugin_name])
    return _serialize(_deserialize(payload)(plugin.processor))


def _serialize(value: object) -> bytes:
    """Return `value` pickled and compressed."""
    return zstd.compress(pickle.dumps(value), level=_COMPRESSION_LEVEL)


def _deserialize(payload: bytes) -> Any:
    """Return the value that `_serialize` converted to `payload`."""
    return pickle.loads(zstd.decompress(payload))


def _connect_client(scheduler_address: str) -> Client:
    """Return a client that is connected to `scheduler_address`, or raise `NutgrafError`."""
    error: NutgrafError
    try:
        # By default, this log would keep the last 1,000 chunks in memory.
        with dask.config.set({"distributed.admin.low-level-log-length": 0}):
            return Client(scheduler_address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except ValueError:
        error = OptionError(
            f"--scheduler takes an address such as tcp://HOST:8786, not {scheduler_address!r}"
        )
    except OSError:
        error = NutgrafError(
            f"no Dask scheduler answers at {scheduler_address}: start one, or check the address"
        )
    gc.collect()  # If the partly initialized client were finalized at exit, it would print a traceback.
    raise error
