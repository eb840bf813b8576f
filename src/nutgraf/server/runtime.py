"""Serving the application with uvicorn: the listening socket, the configuration and the timeouts."""

import asyncio
import contextlib
import signal
import socket
import sys
from typing import override

import python_multipart  # noqa: F401 (FastAPI imports it late, and its error does not name the `serve` extra.)
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from nutgraf.errors import InputError
from nutgraf.server.app import create_app
from nutgraf.server.settings import (
    MAX_HEADER_BYTES,
    MIN_BODY_PROGRESS_BYTES,
    READ_TIMEOUT_SECONDS,
    WRITE_TIMEOUT_SECONDS,
    ServerSettings,
)

_LISTEN_BACKLOG = 2048  # pending connections
_SHUTDOWN_TIMEOUT_SECONDS = 5


def run_server(settings: ServerSettings, port: int) -> None:
    """Print the server's URL to standard error, and serve requests until the process is interrupted.

    Args:
        settings: The server's configuration, including the host to listen on.
        port: The TCP port, or 0 for any free port.

    Raises:
        InputError: If the socket cannot be bound.
    """
    host = settings.host.strip("[]")
    family, url_host = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family, backlog=_LISTEN_BACKLOG)
    except OSError as error:
        raise InputError(
            f"cannot listen on {url_host}:{port} ({error.strerror}): choose another --port or --host"
        ) from error
    config = create_config(create_app(settings))
    print(f"nutgraf: serving at http://{url_host}:{listener.getsockname()[1]}/", file=sys.stderr, flush=True)
    # After its shutdown, uvicorn raises the signal again. The default action would skip the finalizers that
    # release the worker pools' semaphores.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    uvicorn.Server(config).run([listener])


def create_config(app: ASGIApp) -> uvicorn.Config:
    """Configure uvicorn.

    Args:
        app: The application to serve.

    Returns:
        A configuration with read and write timeouts, and without access logs or WebSockets.
    """
    return uvicorn.Config(
        app,
        http=TimeoutProtocol,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )


class TimeoutProtocol(HttpToolsProtocol):
    """uvicorn's HTTP protocol, with read and write timeouts, a header size limit and TCP_NODELAY.

    uvicorn's only read timeout, `timeout_keep_alive`, starts after a response and is cancelled by the next
    byte. This timeout restarts only on progress, and does not expire while the client waits for the server.
    """

    _read_timer: asyncio.TimerHandle | None = None
    _write_timer: asyncio.TimerHandle
    _body_progress_bytes = 0  # since the timer started
    _header_bytes = 0  # also counts trailers and chunk extensions

    @override
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        """Set TCP_NODELAY on the socket of `transport`, and start the timers."""
        super().connection_made(transport)
        # asyncio sets this only if `socket.proto` is IPPROTO_TCP; it is 0 for `socket.create_server`, and for
        # every accepted socket on Windows. Without it, a response body waits for the headers' delayed ACK.
        with contextlib.suppress(OSError):  # The client may already have reset the connection.
            transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._restart_read_timer()
        self._check_write_progress(0)

    @override
    def connection_lost(self, exc: Exception | None) -> None:
        """Cancel the timers. `exc` is the error that closed the connection, if any."""
        super().connection_lost(exc)
        self._write_timer.cancel()
        if self._read_timer:
            self._read_timer.cancel()

    @override
    def data_received(self, data: bytes | memoryview) -> None:
        """Parse `data`, and respond with status 400 if incomplete headers exceed `MAX_HEADER_BYTES`."""
        self._header_bytes += len(data)  # The parser's callbacks reset it.
        super().data_received(data)
        if self._header_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"Request headers exceed {MAX_HEADER_BYTES:,} bytes.")

    @override
    def on_headers_complete(self) -> None:
        """Restart the read timer for the request body."""
        super().on_headers_complete()
        self._header_bytes = 0
        self._restart_read_timer()

    @override
    def on_body(self, body: bytes) -> None:
        """Count the chunk `body`, and restart the read timer after every `MIN_BODY_PROGRESS_BYTES`."""
        super().on_body(body)
        self._header_bytes = 0
        self._body_progress_bytes += len(body)
        has_progressed = self._body_progress_bytes >= MIN_BODY_PROGRESS_BYTES
        if has_progressed and not self.cycle.response_complete:  # A rejected body gets no more time.
            self._restart_read_timer()

    @override
    def on_response_complete(self) -> None:
        """Restart the write timer for the buffered response, and the read timer for the next request."""
        super().on_response_complete()
        if self in self.connections:
            self._write_timer.cancel()
            self._check_write_progress(0)
        if not self.transport.is_closing():
            self._restart_read_timer()

    def _restart_read_timer(self) -> None:
        """Schedule the timeout for `READ_TIMEOUT_SECONDS` from now."""
        if self._read_timer:
            self._read_timer.cancel()
        self._body_progress_bytes = 0
        self._read_timer = self.loop.call_later(READ_TIMEOUT_SECONDS, self._handle_read_timeout)

    def _handle_read_timeout(self) -> None:
        """Close the connection, unless the client is waiting for the server."""
        cycle = self.cycle
        is_active = cycle is not None and not cycle.response_complete
        if is_active and (not cycle.more_body or self.flow.read_paused or self.pipeline):
            self._restart_read_timer()
        else:
            self.transport.close()

    def _check_write_progress(self, previous_buffer_size: int) -> None:
        """Abort the connection if `previous_buffer_size` bytes are still unsent, or else check again."""
        buffer_size = self.transport.get_write_buffer_size()
        if buffer_size and buffer_size == previous_buffer_size:
            self.transport.abort()  # `close` would wait until the buffer is sent.
        else:
            self._write_timer = self.loop.call_later(
                WRITE_TIMEOUT_SECONDS, self._check_write_progress, buffer_size
            )
