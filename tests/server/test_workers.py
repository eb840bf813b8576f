"""The worker pool, and the cancellation of work when a client disconnects."""

import asyncio
import os
import signal
import socket
import subprocess
import time

import httpx
import pytest
from starlette.requests import ClientDisconnect, Request

from nutgraf.errors import NutgrafError
from nutgraf.server import workers
from nutgraf.server.workers import WorkerPool, run_cancellable_job
from tests.helpers.cli import COMMAND

TIMEOUT_SECONDS = 60


def run_with_pool(check_pool):
    """Await `check_pool(pool)` with a new pool, in a new event loop."""

    async def run_check():
        pool = WorkerPool()
        try:
            await asyncio.wait_for(check_pool(pool), TIMEOUT_SECONDS)
        finally:
            pool.close()

    asyncio.run(run_check())


async def abandon_job(pool, job_seconds):
    """Start a job that takes `job_seconds` in `pool`, for a client that then disconnects."""

    async def receive_disconnect():
        await asyncio.sleep(0.05)
        return {"type": "http.disconnect"}

    request = Request({"type": "http", "state": {"workers": pool}}, receive_disconnect)
    with pytest.raises(ClientDisconnect):
        await run_cancellable_job(request, time.sleep, job_seconds)


def test_disconnect_kills_only_worker_whose_job_outlasts_grace_period(monkeypatch):
    monkeypatch.setattr(workers, "_MAX_POOL_SIZE", 1)  # So each job waits for the one before it.

    async def check_pool(pool):
        process_id = await pool.run_job(os.getpid)
        await abandon_job(pool, 0.2)
        assert await pool.run_job(os.getpid) == process_id
        monkeypatch.setattr(workers, "_CANCELLATION_GRACE_SECONDS", 0)
        await abandon_job(pool, 10 * TIMEOUT_SECONDS)
        assert await pool.run_job(os.getpid) != process_id

    run_with_pool(check_pool)


def test_worker_pool_survives_dead_worker_without_failing_other_jobs():
    async def check_pool(pool):
        os.kill(await pool.run_job(os.getpid), signal.SIGTERM)
        results = await asyncio.gather(
            pool.run_job(time.sleep, 0.3), pool.run_job(os._exit, 1), return_exceptions=True
        )
        assert results[0] is None and isinstance(results[1], NutgrafError)
        with pytest.raises(ValueError, match="invalid literal"):
            await pool.run_job(int, "x")

    run_with_pool(check_pool)


def test_serve_stops_download_on_disconnect_and_exits_quietly_on_sigterm():
    command = [COMMAND, "serve", "--port", "0", "--allow-host", "127.0.0.1"]
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process,
    ):
        try:
            server_url = httpx.URL(process.stderr.readline().split()[-1])
            listener.settimeout(TIMEOUT_SECONDS)
            body = f'{{"url": "http://127.0.0.1:{listener.getsockname()[1]}/"}}'
            headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
            with socket.create_connection((server_url.host, server_url.port)) as client:
                client.sendall(f"POST /v1/read HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
                download, _ = listener.accept()
            with download, pytest.raises(ConnectionError):
                download.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                for _ in range(400):  # for less than the download timeout
                    download.sendall(b"more ")
                    time.sleep(0.05)
            # This starts a worker, whose queues have semaphores.
            httpx.post(server_url.join("v1/read/file"), files={"file": b"Sail."}, timeout=TIMEOUT_SECONDS)
        finally:
            process.terminate()
        assert (process.stderr.read(), process.wait()) == ("", 0)
