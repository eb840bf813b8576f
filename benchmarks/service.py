"""Measure the throughput of one server on loopback relative to the library, and its latency.

Usage: service.py DATA [REQUESTS]
"""

import timing  # isort: skip

import asyncio
import itertools
import json
import re
import statistics
import sys
import time

from harness import run_server
from inputs import iterate_articles

import nutgraf

CONNECTION_COUNT = 32
DEFAULT_REQUEST_COUNT = 20_000
MAX_ARTICLE_COUNT = 20_000
LATENCY_REQUEST_COUNT = 500
BOOK_WORD_COUNT = 500_000
BOOK_REQUEST_COUNT = 3


def encode_request(text):
    """Return the bytes of an HTTP request to summarize `text`."""
    body = json.dumps({"text": text}).encode()
    headers = "POST /v1/summarize HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    return f"{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body


async def send_requests(port, requests):
    """Send `requests` in sequence on one connection to `port`.

    This uses a raw socket, because an HTTP client library would take more CPU time than the server.

    Returns:
        The latency of each request in seconds, or None if its response is not a summary.
    """
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    latencies = []
    for request in requests:
        start_time = time.perf_counter()
        writer.write(request)
        headers = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1]))
        is_success = headers.startswith(b"HTTP/1.1 200") and b'"sentences":[{' in body
        latencies.append(time.perf_counter() - start_time if is_success else None)
    writer.close()
    return latencies


async def print_throughput(port, texts, request_count):
    """Print the rates of the library and the server on `port` for `request_count` summaries of `texts`.

    The library and the server alternate, so that a change in machine load affects both equally.
    """
    requests = list(map(encode_request, texts))
    library_seconds = server_seconds = error_count = 0
    round_bounds = [index * request_count // timing.ROUND_COUNT for index in range(timing.ROUND_COUNT + 1)]
    for start_index, end_index in itertools.pairwise(round_bounds):
        text_indices = [index % len(texts) for index in range(start_index, end_index)]
        start_time = time.perf_counter()
        for index in text_indices:
            nutgraf.summarize(texts[index])
        library_seconds += time.perf_counter() - start_time

        start_time = time.perf_counter()
        pending_requests = (requests[index] for index in text_indices)  # All connections share this iterator.
        latency_lists = await asyncio.gather(
            *(send_requests(port, pending_requests) for _ in range(CONNECTION_COUNT))
        )
        server_seconds += time.perf_counter() - start_time
        error_count += sum(latencies.count(None) for latencies in latency_lists)
    print(
        f"library {request_count / library_seconds:.0f}/s, server {request_count / server_seconds:.0f}/s: "
        f"ratio {library_seconds / server_seconds:.2f}"
    )
    print(f"{error_count} errors in {request_count:,} requests from {CONNECTION_COUNT} connections")


async def print_latencies(port, texts):
    """Print the latency of the server on `port` for `texts`, when idle and while it summarizes books."""
    requests = list(map(encode_request, texts))
    book_request = encode_request(" ".join("\n\n".join(texts).split(" ")[:BOOK_WORD_COUNT]))
    idle_latencies = await send_requests(port, requests[:LATENCY_REQUEST_COUNT])
    book_task = asyncio.create_task(send_requests(port, [book_request] * BOOK_REQUEST_COUNT))
    concurrent_requests = itertools.takewhile(lambda _: not book_task.done(), itertools.cycle(requests))
    concurrent_latencies = await send_requests(port, concurrent_requests)
    for name, latencies in (
        ("an article", idle_latencies),
        ("an article concurrent with books", concurrent_latencies),
        ("a book", book_task.result()),
    ):
        median_seconds, max_seconds = statistics.median(latencies), max(latencies)
        print(f"{name}: median {1000 * median_seconds:.1f} ms, maximum {1000 * max_seconds:.1f} ms")


def main():
    """Start a server, and print its throughput and latency."""
    texts = list(itertools.islice(iterate_articles(sys.argv[1]), MAX_ARTICLE_COUNT))
    request_count = int(sys.argv[2]) if len(sys.argv) > 2 else DEFAULT_REQUEST_COUNT
    with run_server() as port:
        asyncio.run(print_throughput(port, texts, request_count))
        asyncio.run(print_latencies(port, texts))


if __name__ == "__main__":
    main()
