"""Timeouts and socket options, on a real server with a short timeout."""

import asyncio
import contextlib
import http.client
import select
import socket
import sys
import threading
import time

import pytest
import uvicorn

from nutgraf.server import runtime
from nutgraf.server.runtime import create_config
from nutgraf.server.settings import MAX_HEADER_BYTES

TIMEOUT_SECONDS = 0.4
EVENT_LOOPS = ["asyncio"] if sys.platform == "win32" else ["asyncio", "uvloop"]
LARGE_BODY_BYTES = 20_000_000  # more than the socket buffers hold
GET_REQUEST = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
POST_HEADERS = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\n"
# What the client sends at first, and what it then sends repeatedly.
STALLED_REQUESTS = {
    "nothing": (b"", b""),
    "blank lines": (b"", b"\r\n"),
    "partial headers": (GET_REQUEST[:-4], b""),
    "trickled headers": (GET_REQUEST[:-4], b"x"),
    "no body": (POST_HEADERS, b""),
    "partial body": (POST_HEADERS + b"x" * 50_000, b""),
    "trickled body": (POST_HEADERS, b"x"),
    "rejected body": (POST_HEADERS.replace(b"/ ", b"/reject ").replace(b"100000", b"9" * 12), b"x" * 20_000),
    "pipelined partial body": (GET_REQUEST + POST_HEADERS + b"x", b""),
}


async def count_body_bytes(scope, receive, send):
    """Respond with the body's length: late for /slow, padded for /large, and unread for /reject."""
    byte_count, has_more = 0, scope["path"] != "/reject"
    while has_more:
        message = await receive()
        byte_count, has_more = byte_count + len(message.get("body", b"")), message.get("more_body")
    if scope["path"] == "/slow":
        await asyncio.sleep(2.5 * TIMEOUT_SECONDS)
    await send({"type": "http.response.start", "status": 200, "headers": []})
    body = str(byte_count).encode().ljust(LARGE_BODY_BYTES if scope["path"] == "/large" else 0)
    await send({"type": "http.response.body", "body": body})


@pytest.fixture(scope="module", params=EVENT_LOOPS)
def server(request):
    """A uvicorn server for `count_body_bytes`, in a thread, with short timeouts."""
    config = create_config(count_body_bytes)
    config.loop, config.lifespan, config.timeout_keep_alive = request.param, "off", 600
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.MonkeyPatch.context() as patch:
        patch.setattr(runtime, "READ_TIMEOUT_SECONDS", TIMEOUT_SECONDS)
        patch.setattr(runtime, "WRITE_TIMEOUT_SECONDS", 2 * TIMEOUT_SECONDS)
        config.port = listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        with contextlib.closing(open_connection(server)) as connection:
            assert send_request(connection, "/") == b"0"
        yield server
        server.should_exit = True
        thread.join()


def open_connection(server):
    """Return a connected `HTTPConnection` to `server`."""
    connection = http.client.HTTPConnection("127.0.0.1", server.config.port, timeout=20)
    connection.connect()
    return connection


def send_request(connection, path, body=None):
    """Post `body` to `path` on `connection`, and return the response body."""
    connection.request("POST", path, body)
    return connection.getresponse().read()


def send_and_check_closed(client_socket, data):
    """Send `data`, discard any response, and return whether the server has closed the connection."""
    try:
        client_socket.sendall(data)
        return bool(select.select([client_socket], [], [], 0)[0]) and not client_socket.recv(65536)
    except ConnectionError:
        return True


def test_protocol_closes_stalled_connections(server):
    with contextlib.ExitStack() as stack:
        pending = {}
        for name, (initial_data, repeated_data) in STALLED_REQUESTS.items():
            for request_index in (0, 1):
                connection = stack.enter_context(contextlib.closing(open_connection(server)))
                if request_index:
                    assert send_request(connection, "/") == b"0"
                connection.sock.sendall(initial_data)
                pending[name, request_index] = (connection.sock, repeated_data)
        deadline = time.monotonic() + 20
        while pending and time.monotonic() < deadline:
            time.sleep(TIMEOUT_SECONDS / 10)
            pending = {
                key: arguments for key, arguments in pending.items() if not send_and_check_closed(*arguments)
            }
        assert list(pending) == []


def test_protocol_completes_slow_upload_and_long_request(server):
    def generate_chunks():
        for _ in range(20):
            time.sleep(TIMEOUT_SECONDS / 10)
            yield bytes(20_000)

    with contextlib.closing(open_connection(server)) as connection:
        assert send_request(connection, "/slow", generate_chunks()) == b"400000"


def test_protocol_rejects_oversized_headers(server):
    with contextlib.closing(open_connection(server)) as connection:
        connection.sock.sendall(b"GET /".ljust(MAX_HEADER_BYTES + 1, b"x"))
        assert b"Request headers exceed" in connection.sock.recv(1000)


def test_protocol_sets_tcp_nodelay(server):
    with contextlib.closing(open_connection(server)) as connection:
        send_request(connection, "/")
        address = connection.sock.getsockname()
        (protocol,) = [
            protocol for protocol in list(server.server_state.connections) if protocol.client == address
        ]
        assert protocol.transport.get_extra_info("socket").getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_protocol_closes_connections_with_unread_responses(server):
    request = GET_REQUEST.replace(b"/ ", b"/large ")
    with contextlib.ExitStack() as stack:
        addresses = set()
        for data in (request, request * 3, request.replace(b"Host", b"Connection: close\r\nHost")):
            client_socket = stack.enter_context(contextlib.closing(open_connection(server))).sock
            client_socket.sendall(data)
            assert client_socket.recv(1) == b"H"
            addresses.add(client_socket.getsockname())
        deadline = time.monotonic() + 20
        while addresses and time.monotonic() < deadline:
            time.sleep(TIMEOUT_SECONDS / 10)
            addresses &= {protocol.client for protocol in list(server.server_state.connections)}
        assert not addresses


def test_protocol_completes_slow_download(server):
    with contextlib.closing(open_connection(server)) as connection:
        connection.request("GET", "/large")
        response, byte_count = connection.getresponse(), 0
        while chunk := response.read(LARGE_BODY_BYTES // 25):
            byte_count += len(chunk)
            time.sleep(TIMEOUT_SECONDS / 5)
        assert byte_count == LARGE_BODY_BYTES
