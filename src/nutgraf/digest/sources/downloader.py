"""Run downloads concurrently, within each server's rate limits."""

import contextlib
import functools
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime
from multiprocessing.pool import ThreadPool

import httpx

from nutgraf.digest.story import SECONDS_PER_DAY
from nutgraf.errors import InputError
from nutgraf.readers.http import RateLimitError, Response, create_client, fetch_url
from nutgraf.readers.urls import get_netloc, is_url
from nutgraf.storage.stories import open_story_store

MAX_REQUESTS_PER_NETLOC = 4
_MAX_THREAD_COUNT = 32
_COMMIT_INTERVAL_SECONDS = 0.5  # between the transactions that store the sources read so far
_MAX_SLEEP_SECONDS = 5  # A longer Retry-After delay fails the request.
_MAX_RETRY_DELAY_SECONDS = 7 * SECONDS_PER_DAY


class Downloader:
    """An HTTP client and a job runner for one digest.

    Args:
        allowed_netlocs: The netlocs that any request may reach even if their IP address is private.

    Raises:
        DigestError: If the story store cannot be used.
    """

    def __init__(self, allowed_netlocs: Collection[str]) -> None:
        self._allowed_netlocs = allowed_netlocs
        self._retry_times = dict(
            open_story_store().fetch_rows("SELECT site, until FROM pauses WHERE until > ?", time.time())
        )
        self._semaphores: dict[str, threading.Semaphore] = {}
        self._lock = threading.Lock()
        self._client: httpx.Client | None = None

    def close(self) -> None:
        """Close the HTTP connections."""
        if self._client:
            self._client.close()

    def run_jobs[Job, Result](
        self,
        function: Callable[[Job], Result],
        jobs: Sequence[Job],
        get_location: Callable[[Job], str],
        save_results: Callable[[list[tuple[Job, Result | InputError]]], None] = lambda _: None,
    ) -> list[Result | InputError]:
        """Run jobs on up to `MAX_REQUESTS_PER_NETLOC` threads for each netloc, and one thread for all files.

        Args:
            function: Called with each job.
            jobs: The arguments for `function`.
            get_location: Returns the URL or the path that a job reads.
            save_results: Called in this thread, at intervals, with each newly finished job and its result.

        Returns:
            The result of each job, or the `InputError` that it raised, in the order of `jobs`.
        """
        queues: dict[str, deque[int]] = defaultdict(deque)  # job indices by netloc, which is "" for files
        for index, location in enumerate(map(get_location, jobs)):
            queues[get_netloc(location) if is_url(location) else ""].append(index)
        results: dict[int, Result | InputError] = {}
        finished_indices: deque[int] = deque()

        def drain_queue(queue: deque[int]) -> None:
            """Run the jobs whose indices are in `queue`, which other threads may share."""
            while True:
                with self._lock:
                    if not queue:
                        return
                    index = queue.popleft()
                try:
                    results[index] = function(jobs[index])
                except InputError as error:
                    results[index] = error
                finished_indices.append(index)

        def save_finished_results() -> None:
            """Pass the jobs in `finished_indices`, if any, to `save_results`."""
            if indices := [finished_indices.popleft() for _ in range(len(finished_indices))]:
                save_results([(jobs[index], results[index]) for index in indices])

        worker_queues = [
            queue
            for worker_index in range(MAX_REQUESTS_PER_NETLOC)
            for netloc, queue in queues.items()
            if worker_index < (len(queue) if netloc else 1)
        ]
        if worker_queues:
            # `ThreadPool` uses daemon threads, which do not delay the exit after Ctrl-C.
            with ThreadPool(min(len(worker_queues), _MAX_THREAD_COUNT)) as pool:
                completion = pool.map_async(drain_queue, worker_queues, chunksize=1)
                while not completion.ready():
                    completion.wait(_COMMIT_INTERVAL_SECONDS)
                    save_finished_results()
                completion.get()
        save_finished_results()
        return [results[index] for index in range(len(jobs))]

    def download_url(
        self, url: str, trusted_netlocs: Collection[str], conditional_headers: Mapping[str, str] | None = None
    ) -> Response:
        """Download a URL, with one retry after a rate limit response.

        Args:
            url: The http(s) URL.
            trusted_netlocs: The private netlocs that this request may reach in addition to
                `allowed_netlocs`.
            conditional_headers: The headers for a conditional request.

        Returns:
            The response after any redirects.

        Raises:
            InputError: If the download fails, or the server's Retry-After time has not passed.
        """
        with self._lock:
            self._client = self._client or create_client()
        send_request = functools.partial(
            fetch_url,
            url,
            allowed_hosts={*self._allowed_netlocs, *trusted_netlocs},
            conditional_headers=conditional_headers,
            client=self._client,
            request_limiter=self._limit_requests,
        )
        try:
            return send_request()
        except RateLimitError:
            return send_request()

    @contextlib.contextmanager
    def _limit_requests(self, url: str) -> Iterator[None]:
        """Hold the semaphore of `url` for one request or redirect, and obey and store Retry-After times."""
        netloc = get_netloc(url)
        with self._semaphores.setdefault(netloc, threading.Semaphore(MAX_REQUESTS_PER_NETLOC)):
            # Another thread may extend the Retry-After time during the sleep.
            while (delay_seconds := self._retry_times.get(netloc, 0) - time.time()) > 0:
                if delay_seconds > _MAX_SLEEP_SECONDS:
                    retry_date = f"{datetime.fromtimestamp(self._retry_times[netloc]):%Y-%m-%d %H:%M}"
                    raise InputError(f"the server's Retry-After header suspends requests until {retry_date}")
                time.sleep(delay_seconds)
            try:
                yield
            except RateLimitError as error:
                self._extend_retry_time(netloc, error.retry_after_seconds)
                raise

    def _extend_retry_time(self, netloc: str, delay_seconds: float) -> None:
        """Suspend requests to `netloc` for `delay_seconds`, unless a longer suspension is in effect."""
        retry_time = time.time() + min(delay_seconds, _MAX_RETRY_DELAY_SECONDS)
        with self._lock:
            self._retry_times[netloc] = max(self._retry_times.get(netloc, 0), retry_time)
        with open_story_store().begin_write() as database:
            database.execute(
                "INSERT INTO pauses VALUES (?, ?) "
                "ON CONFLICT (site) DO UPDATE SET until = max(until, excluded.until)",
                (netloc, retry_time),
            )
