"""Download a document over HTTP, within the limits on time, size and redirects."""

import contextlib
import email.utils
import ipaddress
import re
import socket
import threading
import time
import urllib.request
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, wait
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import httpx
import socksio

from nutgraf import limits
from nutgraf.errors import InputError
from nutgraf.readers.formats import Content
from nutgraf.readers.network_errors import describe_network_error
from nutgraf.readers.urls import (
    DEFAULT_PORTS,
    check_address,
    get_netloc,
    get_password_advice,
    inherit_credentials,
    is_host_allowed,
    remove_credentials,
)
from nutgraf.version import __version__

_DEFAULT_HEADERS = {"User-Agent": f"nutgraf/{__version__} (text summarizer)", "Accept-Encoding": "gzip"}
_ADVICE_BY_STATUS = {
    **dict.fromkeys((404, 410), "check the URL"),
    **dict.fromkeys((401, 402, 403), "save the page from a browser and open the file"),
}
_CONDITIONAL_HEADERS_BY_VALIDATOR = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_PERMANENT_REDIRECT_STATUSES = (httpx.codes.MOVED_PERMANENTLY, httpx.codes.PERMANENT_REDIRECT)
_RATE_LIMIT_STATUSES = (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.SERVICE_UNAVAILABLE)
_DEFAULT_SOCKS_PORT = 1080
_CANCEL_POLL_SECONDS = 0.1
_NO_PROXY_ENTRY_PATTERN = re.compile(
    r"(?:(?P<scheme>\w+)://)?(?P<host>\[.*\]|[^:]*)(?::(?P<port>\d{1,5}))?/?"
)

# Takes a URL, and returns the context manager to hold during the request to it.
type RequestLimiter = Callable[[str], contextlib.AbstractContextManager[object]]


class Response(NamedTuple):
    """The result of `fetch_url`.

    Attributes:
        content: The body and its format metadata. The body is empty if `is_unchanged`.
        url: The final URL after redirects, without credentials.
        conditional_headers: The headers that make a later request for `url` conditional.
        is_unchanged: Whether the status was 304 Not Modified.
        permanent_url: `url` with its credentials, if there were redirects and all were 301 or 308.
    """

    content: Content
    url: str
    conditional_headers: dict[str, str]
    is_unchanged: bool = False
    permanent_url: str | None = None


class GoneError(InputError):
    """The URL, or the target of its permanent redirects, returned 410 Gone."""


class RateLimitError(InputError):
    """The server returned 429 or 503 with a `Retry-After` header.

    Args:
        message: The error message.
        retry_after_seconds: The delay that the server requested. It is also an attribute.
    """

    def __init__(self, message: str, retry_after_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


def create_client() -> httpx.Client:
    """Return a new client with nutgraf's headers and read timeout, which follows the proxy variables."""
    return httpx.Client(
        headers=_DEFAULT_HEADERS, timeout=limits.READ_TIMEOUT_SECONDS, transport=_EnvironmentTransport()
    )


def fetch_url(
    url: str,
    *,
    allowed_hosts: Collection[str] | None = None,
    conditional_headers: Mapping[str, str] | None = None,
    client: httpx.Client | None = None,
    request_limiter: RequestLimiter = contextlib.nullcontext,
    cancel_event: threading.Event | None = None,
) -> Response:
    """Send a GET request, following redirects.

    Args:
        url: An http(s) URL.
        allowed_hosts: The netlocs that may have a private address, or None to allow every address.
        conditional_headers: The `conditional_headers` of an earlier `Response`.
        client: A client from `create_client`. By default, one is created for this call.
        request_limiter: Returns the context manager to hold during each request, including redirects.
        cancel_event: Another thread sets it to abandon the download.

    Returns:
        The final response.

    Raises:
        GoneError: If the status is 410 and no redirect was temporary.
        RateLimitError: If the status is 429 or 503 and the response has a `Retry-After` header.
        InputError: If the download fails otherwise, is cancelled or over a limit, or targets a private
            address.
    """
    # httpx has a timeout for each read but none for the total, so the download runs in another thread.
    future: Future[Response] = Future()
    stop_event = threading.Event()

    def run_download() -> None:
        """Download `url`, and store the response or the exception in `future`."""
        try:
            with contextlib.nullcontext(client) if client else create_client() as active_client:
                future.set_result(
                    _follow_redirects(
                        active_client,
                        url,
                        conditional_headers or {},
                        allowed_hosts,
                        request_limiter,
                        stop_event,
                    )
                )
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run_download, daemon=True).start()
    try:
        return _wait_for_response(future, cancel_event)
    except (TimeoutError, httpx.TimeoutException) as error:
        raise InputError(
            f"the server timed out (the limits are {limits.READ_TIMEOUT_SECONDS} seconds per read and "
            f"{limits.DOWNLOAD_TIMEOUT_SECONDS} seconds in total): try again, or download the file manually"
        ) from error
    # The errors in the next two clauses quote URLs and headers, so they are neither shown nor chained.
    except httpx.InvalidURL, httpx.UnsupportedProtocol, ValueError, OverflowError:
        raise InputError(
            f"the URL or its redirect target is not a valid http(s) URL{get_password_advice(url)}"
        ) from None
    except httpx.ProtocolError:
        raise InputError(
            "the download failed (incomplete or invalid HTTP response): check the URL and the connection"
        ) from None
    except (httpx.HTTPError, OSError) as error:
        cause, advice = describe_network_error(error)
        raise InputError(f"the download failed ({cause}): {advice}") from error
    finally:
        stop_event.set()


def matches_no_proxy(url: httpx.URL, no_proxy: str) -> bool:
    """Return whether `url` bypasses the proxy.

    Args:
        url: The URL of a request. Its host name is not resolved.
        no_proxy: Entries separated by commas or spaces. As in curl, an entry is `*`, a domain with its
            subdomains, an IP address or a CIDR range, and an invalid one matches nothing. An entry may
            also have brackets around an IPv6 address, a scheme or a port.

    Returns:
        True if any entry of `no_proxy` matches `url`.
    """
    return any(_matches_no_proxy_entry(url, entry) for entry in no_proxy.lower().replace(",", " ").split())


def _wait_for_response(future: Future[Response], cancel_event: threading.Event | None) -> Response:
    """Return the result of `future`, unless the download timeout expires or `cancel_event` is set first."""
    deadline = time.monotonic() + limits.DOWNLOAD_TIMEOUT_SECONDS
    while cancel_event and time.monotonic() < deadline and not wait([future], _CANCEL_POLL_SECONDS).done:
        if cancel_event.is_set():
            raise InputError("the download was cancelled")
    return future.result(max(deadline - time.monotonic(), 0))


def _follow_redirects(
    client: httpx.Client,
    url: str,
    conditional_headers: Mapping[str, str],
    allowed_hosts: Collection[str] | None,
    request_limiter: RequestLimiter,
    cancel_event: threading.Event,
) -> Response:
    """Request `url` and each redirect target, and return the final response. See `fetch_url`."""
    request = client.build_request("GET", url, headers=conditional_headers)
    is_permanent = True
    permanent_url = None
    # httpx's redirect handling would read the body of each redirect, however large.
    for _ in range(limits.MAX_REDIRECTS + 1):
        if cancel_event.is_set():
            raise TimeoutError
        if allowed_hosts is not None:
            _block_private_addresses(request, allowed_hosts)
        with (
            request_limiter(str(request.url)),
            contextlib.closing(client.send(request, stream=True)) as response,
        ):
            response_url = remove_credentials(str(request.url))
            if response.status_code == httpx.codes.NOT_MODIFIED and conditional_headers:
                return Response(
                    Content(b""),
                    response_url,
                    dict(conditional_headers),
                    is_unchanged=True,
                    permanent_url=permanent_url,
                )
            if response.next_request is None:
                _check_status(response, is_permanent=is_permanent)
                return Response(
                    _read_content(response, cancel_event),
                    response_url,
                    _build_conditional_headers(response.headers),
                    permanent_url=permanent_url,
                )
            request = response.next_request
            is_permanent = is_permanent and response.status_code in _PERMANENT_REDIRECT_STATUSES
            permanent_url = (
                inherit_credentials(str(request.url), permanent_url or url) if is_permanent else None
            )
    raise InputError(f"the URL redirects more than {limits.MAX_REDIRECTS} times: use the final URL")


def _block_private_addresses(request: httpx.Request, allowed_hosts: Collection[str]) -> None:
    """Raise `InputError`, now or on connection, if `request` is to a private host not in `allowed_hosts`."""
    url = str(request.url)
    host = request.url.raw_host.decode()
    if request.url.scheme not in ("http", "https") or not host:
        raise ValueError(url)
    if not is_host_allowed(url, allowed_hosts):
        for *_, socket_address in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM):
            check_address(str(socket_address[0]), url, allowed_hosts)
    is_direct = True

    def check_connection(event_name: str, details: dict[str, Any]) -> None:
        """Check the peer address in httpcore's trace events, since a second DNS lookup may differ."""
        nonlocal is_direct
        if event_name == "connection.connect_tcp.started":
            is_direct = details["host"] == host  # The configured proxy may have a private address.
        elif event_name == "connection.connect_tcp.complete" and is_direct:
            stream = details["return_value"]
            try:
                check_address(stream.get_extra_info("server_addr")[0], url, allowed_hosts)
            except InputError:
                stream.close()
                raise

    request.extensions = {**request.extensions, "trace": check_connection}


def _check_status(response: httpx.Response, *, is_permanent: bool) -> None:
    """Raise `InputError` unless `response` is 2xx. `is_permanent` is false after a temporary redirect."""
    if response.is_success:
        return
    status = response.status_code
    advice = _ADVICE_BY_STATUS.get(status, "try again later")
    message = f"the server answered {status} {httpx.codes.get_reason_phrase(status)}: {advice}"
    if status in _RATE_LIMIT_STATUSES and "Retry-After" in response.headers:
        raise RateLimitError(message, _parse_retry_after(response.headers["Retry-After"]))
    raise GoneError(message) if status == httpx.codes.GONE and is_permanent else InputError(message)


def _parse_retry_after(value: str) -> float:
    """Return the delay in seconds of a `Retry-After` `value`, which is an integer or a date."""
    if value.isdecimal():
        return float(value)
    date = email.utils.parsedate_tz(value)
    return max(email.utils.mktime_tz(date) - time.time(), 0) if date else 0


def _read_content(response: httpx.Response, cancel_event: threading.Event) -> Content:
    """Read the body of `response` within the size limit. Raise `TimeoutError` once `cancel_event` is set."""
    headers = response.headers
    if headers.get("Content-Encoding", "").lower() == "x-gzip":  # an alias in RFC 9110 that httpx lacks
        headers["Content-Encoding"] = "gzip"
    if "," in headers.get("Content-Encoding", ""):
        raise InputError(
            "the response has more than one Content-Encoding, so the decompressed size cannot be limited"
        )
    limits.check_byte_count(int(headers.get("Content-Length", 0)), limits.MAX_DOWNLOAD_BYTES)
    data = bytearray()
    for chunk in response.iter_bytes():
        if cancel_event.is_set():
            raise TimeoutError
        data += chunk
        limits.check_byte_count(len(data), limits.MAX_DOWNLOAD_BYTES)
    media_type = headers.get("Content-Type", "").partition(";")[0].strip().lower()
    return Content(
        bytes(data), PurePosixPath(response.url.path).suffix, media_type, response.charset_encoding
    )


def _build_conditional_headers(response_headers: httpx.Headers) -> dict[str, str]:
    """Return the conditional request headers for the ASCII cache validators in `response_headers`."""
    return {
        conditional_header: response_headers[validator]
        for validator, conditional_header in _CONDITIONAL_HEADERS_BY_VALIDATOR.items()
        if validator in response_headers and response_headers[validator].isascii()
    }


class _EnvironmentTransport(httpx.BaseTransport):
    """A transport that follows `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`.

    httpx's built-in handling raises on `NO_PROXY` entries such as `fd00::/8`, ignores prefix lengths, and
    fails every request if any proxy variable is malformed.
    """

    def __init__(self) -> None:
        self._proxy_settings = urllib.request.getproxies()
        self._transports: dict[str | None, httpx.HTTPTransport] = {}
        self._lock = threading.Lock()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        """Send `request`, and return the response with its body unread.

        Raises:
            InputError: If the proxy for this request is malformed or fails. The message names the variable
                and never the value, which may contain a password.
        """
        proxy_key = self._select_proxy(request.url)
        if proxy_key is None:
            return self._get_transport(None).handle_request(request)
        advice = f"check the URL and the proxy in {proxy_key.upper()}_PROXY"
        try:
            return self._get_transport(proxy_key).handle_request(request)
        except (httpx.ConnectError, httpx.ProxyError) as error:
            cause, _ = describe_network_error(error)
            raise InputError(f"the download failed ({cause}): {advice}") from None
        except socksio.SOCKSError:  # httpx does not convert this exception.
            raise InputError(f"the download failed (invalid SOCKS5 reply): {advice}") from None

    def close(self) -> None:
        """Close all connections."""
        with self._lock:
            for transport in self._transports.values():
                transport.close()

    def _select_proxy(self, url: httpx.URL) -> str | None:
        """Return the key in `_proxy_settings` of the proxy for `url`, or None for a direct connection."""
        if matches_no_proxy(url, self._proxy_settings.get("no", "")):
            return None
        return next((key for key in (url.scheme, "all") if self._proxy_settings.get(key, "").strip()), None)

    def _get_transport(self, proxy_key: str | None) -> httpx.HTTPTransport:
        """Return the transport for `proxy_key`, created lazily so that an unused variable causes no error."""
        with self._lock:
            if proxy_key not in self._transports:
                proxy = None
                if proxy_key:
                    proxy = _parse_proxy(
                        self._proxy_settings[proxy_key].strip(), f"{proxy_key.upper()}_PROXY"
                    )
                self._transports[proxy_key] = httpx.HTTPTransport(proxy=proxy)
            return self._transports[proxy_key]


def _parse_proxy(value: str, variable_name: str) -> httpx.Proxy:
    """Parse the `value` of the proxy variable `variable_name`. The default scheme is http."""
    with contextlib.suppress(httpx.InvalidURL, ValueError):
        value = value if "://" in value else f"http://{value}"
        url = httpx.URL(value)
        has_unescaped_password = "@" in url.raw_path.decode() + url.fragment
        if get_netloc(value) and not has_unescaped_password:
            needs_port = url.port is None and url.scheme.startswith("socks")
            return httpx.Proxy(url.copy_with(port=_DEFAULT_SOCKS_PORT) if needs_port else url)
    raise InputError(
        f"{variable_name} is not a valid proxy URL: use http://, https://, socks5:// or socks5h:// with "
        "HOST:PORT, and percent-encode any password"
    )


def _matches_no_proxy_entry(url: httpx.URL, entry: str) -> bool:
    """Return whether `url` matches the lowercase `NO_PROXY` `entry`."""
    if parts := _NO_PROXY_ENTRY_PATTERN.fullmatch(entry):
        if parts["scheme"] not in (None, "all", url.scheme):
            return False
        if parts["port"] and int(parts["port"]) != (url.port or DEFAULT_PORTS.get(url.scheme)):
            return False
        entry = parts["host"].removesuffix("/")
    if entry == "*":
        return True
    try:
        address = ipaddress.ip_address(url.raw_host.decode())
    except ValueError:
        suffix = f".{entry.strip('.')}"
        return any(f".{host.rstrip('.')}".endswith(suffix) for host in (url.host, url.raw_host.decode()))
    try:
        return address in ipaddress.ip_network(re.sub(r"[\[\]]", "", entry), strict=False)
    except ValueError:
        return False
