"""The server's worker processes, and the cancellation of work whose client has disconnected."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

from starlette.requests import ClientDisconnect, Request

from nutgraf.errors import NutgrafError
from nutgraf.utils.processes import create_process_pool

_MIN_POOL_SIZE = 4
_MAX_POOL_SIZE = 16
_MAX_ATTEMPTS = 2  # The process may have died while it was idle.
_CANCELLATION_GRACE_SECONDS = 2  # A new worker takes about this long to import and load the models.


class WorkerPool:
    """Worker processes that start on demand. One that dies or is killed does not affect the others.

    They run long jobs, which in a thread would hold the GIL and delay short requests. A job goes to the
    most recently used idle worker, whose caches are the most likely to have its document.
    """

    def __init__(self) -> None:
        cpu_count = os.process_cpu_count() or 1
        self._semaphore = asyncio.Semaphore(min(max(cpu_count, _MIN_POOL_SIZE), _MAX_POOL_SIZE))
        self._workers: set[ProcessPoolExecutor] = set()  # Each has one process.
        self._idle_workers: list[ProcessPoolExecutor] = []

    async def run_job[*Arguments, Result](
        self, job: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """Call `job(*arguments)` in a worker process.

        If this coroutine is cancelled, the process is killed unless `job` ends within
        `_CANCELLATION_GRACE_SECONDS`.

        Args:
            job: A picklable function. Any exception that it raises is raised here.
            *arguments: Its picklable arguments.

        Returns:
            The return value of `job`.

        Raises:
            NutgrafError: If the worker process died in every attempt.
        """
        for attempt_index in range(_MAX_ATTEMPTS):
            await self._semaphore.acquire()
            can_reuse = self._idle_workers and not attempt_index
            worker = self._idle_workers.pop() if can_reuse else create_process_pool(1)
            self._workers.add(worker)
            try:
                return await self._submit_job(worker, job, *arguments)
            except BrokenProcessPool:
                continue
        raise NutgrafError("the worker process died, perhaps for lack of memory: send a smaller request")

    def close(self) -> None:
        """Kill the worker processes without waiting for their jobs."""
        while self._workers:
            self._workers.pop().kill_workers()

    async def _submit_job[*Arguments, Result](
        self, worker: ProcessPoolExecutor, job: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """Run `job(*arguments)` in `worker`, which is released when the job ends, even after cancellation."""
        try:
            process_future = worker.submit(job, *arguments)
        except Exception as error:  # The process has died, or cannot be started.
            self._workers.discard(worker)
            process_future = Future()
            process_future.set_exception(error)
        future = asyncio.wrap_future(process_future)
        future.add_done_callback(lambda _: self._release_worker(worker, future))
        try:
            await asyncio.wait([future])  # Unlike `await future`, a cancellation leaves `future` pending.
        except asyncio.CancelledError:
            timer = future.get_loop().call_later(_CANCELLATION_GRACE_SECONDS, self._kill_worker, worker)
            future.add_done_callback(lambda _: timer.cancel())
            raise
        return future.result()

    def _release_worker[Result](self, worker: ProcessPoolExecutor, future: asyncio.Future[Result]) -> None:
        """Make `worker` available after the job of `future` has ended, or forget it if it is dead."""
        if future.cancelled() or isinstance(future.exception(), BrokenProcessPool):
            self._workers.discard(worker)
        if worker in self._workers:
            self._idle_workers.append(worker)
        self._semaphore.release()

    def _kill_worker(self, worker: ProcessPoolExecutor) -> None:
        """Kill the process of `worker`, which ends its job with `BrokenProcessPool`."""
        if worker in self._workers:
            self._workers.remove(worker)
            worker.kill_workers()


async def run_cancellable_job[*Arguments, Result](
    request: Request, job: Callable[[*Arguments], Result], *arguments: *Arguments
) -> Result:
    """Return `job(*arguments)` from the worker pool of `request`, with `cancel_on_disconnect`."""
    return await cancel_on_disconnect(request, request.state.workers.run_job(job, *arguments))


async def cancel_on_disconnect[Result](request: Request, work: Awaitable[Result]) -> Result:
    """Await `work`, and cancel it if the client disconnects first.

    Args:
        request: A request whose body has been read.
        work: Work that changes no saved state.

    Returns:
        The result of `work`.

    Raises:
        ClientDisconnect: If the client has disconnected.
    """

    async def cancel_work() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        work_task.cancel()

    # The watcher runs first, so that no work starts for a client that has already disconnected.
    watcher_task = asyncio.create_task(cancel_work())
    work_task = asyncio.ensure_future(work)
    try:
        await asyncio.wait([work_task])
        if work_task.cancelled():
            raise ClientDisconnect
        return work_task.result()
    finally:
        work_task.cancel()
        watcher_task.cancel()
