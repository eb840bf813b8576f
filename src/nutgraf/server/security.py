"""Middleware that rejects unauthorized or oversized requests, and adds security headers to responses."""

import functools
import hmac
import json

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nutgraf.readers.urls import get_host, get_netloc
from nutgraf.server.responses import create_error_response
from nutgraf.server.settings import MAX_JSON_VALUES, ServerSettings, is_loopback, parse_ip_address

_HOST_CACHE_SIZE = 32
_CONTENT_SECURITY_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_SECURITY_HEADERS = (
    (b"content-security-policy", _CONTENT_SECURITY_POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
)


class SecurityMiddleware:
    """Reject requests with an unknown Host, a foreign Origin or a wrong token, and add security headers.

    Args:
        app: The application that serves the accepted requests.
        settings: Holds the server's host, its other names and its token.
    """

    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app = app
        self._settings = settings
        self._is_valid_host_cached = functools.lru_cache(_HOST_CACHE_SIZE)(self._is_valid_host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Serve or reject the request in `scope`, using the ASGI channels `receive` and `send`."""
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_security_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
            await send(message)

        handler = self._check_request(Headers(scope=scope), scope["path"]) or self._app
        return await handler(scope, receive, send_with_security_headers)

    def _check_request(self, headers: Headers, path: str) -> Response | None:
        """Return the error response for a request that must be rejected, or None."""
        host_header, origin = headers.get("host", ""), headers.get("origin")
        if not self._is_valid_host_cached(host_header):
            message = "the Host header is not a name of this server: see --server-name"
            return create_error_response(400, ("header", "Host"), message)
        if origin is not None and not self._is_same_origin(origin, host_header):
            return create_error_response(403, ("header", "Origin"), "cross-origin requests are not allowed")
        token = self._settings.token
        if token and path.lstrip("/").startswith("v1") and not _has_bearer_token(headers, token):
            message = "the token is missing or wrong: send the server's token as Bearer TOKEN"
            challenge = {"WWW-Authenticate": "Bearer"}
            return create_error_response(401, ("header", "Authorization"), message, challenge)
        return None

    def _is_valid_host(self, host_header: str) -> bool:
        """Return whether `host_header` names this server. The check prevents DNS rebinding."""
        host, settings = get_host(host_header.lower()), self._settings
        if is_loopback(host) or host in (settings.host.lower(), *settings.server_names):
            return True
        # Another site can point its domain name at this machine, but the Host is then not an IP address.
        return not is_loopback(settings.host) and parse_ip_address(host) is not None

    def _is_same_origin(self, origin: str, host_header: str) -> bool:
        """Return whether `origin` matches `host_header` or, as a proxy may rewrite that, a server name."""
        matches_host = origin.partition("://")[2].lower() == host_header.lower()
        return matches_host or get_netloc(origin) in self._settings.server_names


class JsonValueLimitMiddleware:
    """Reject a JSON body of over `MAX_JSON_VALUES` values before it is parsed.

    Parsing alone takes up to 25 times the body size in memory, and blocks the event loop.

    Args:
        app: The application that reads the body.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass `scope` and `send` to the application, with a `receive` that raises past the limit."""
        if scope["type"] != "http" or not _has_json_body(scope):
            return await self._app(scope, receive, send)
        chunks: list[bytes] = []

        async def receive_within_limit() -> Message:
            message = await receive()
            chunks.append(message.get("body", b""))
            if message["type"] == "http.request" and not message.get("more_body"):
                body = b"".join(chunks)
                chunks.clear()
                if exceeds_value_count(body, MAX_JSON_VALUES):
                    raise HTTPException(
                        422, f"the body has over {MAX_JSON_VALUES:,} JSON values: split the request"
                    )
            return message

        return await self._app(scope, receive_within_limit, send)


def exceeds_value_count(document: bytes, max_count: int) -> bool:
    """Count the array items and object members of a JSON document without parsing it.

    Args:
        document: JSON in any encoding that `json.loads` accepts.
        max_count: The highest count allowed. An empty array or object counts as holding one value.

    Returns:
        Whether the count, over all nesting levels, is greater than `max_count`.
    """
    if len(document) <= max_count:
        return False
    if not (encoding := json.detect_encoding(document)).startswith("utf-8"):
        document = document.decode(encoding, "replace").encode()
    unescaped = document.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 4 * max_count + 2:  # A member has at most two strings; this bounds the split.
        return True
    outside_strings = unescaped.split(b'"')[::2]
    syntax = bytearray()
    for part in outside_strings:  # bytes.join would allocate an 80-byte buffer view for each part.
        syntax += part
    return sum(map(syntax.count, b",[{")) > max_count


def _has_json_body(scope: Scope) -> bool:
    """Return whether the media type is one that FastAPI may parse as JSON."""
    return "json" in Headers(scope=scope).get("content-type", "").partition(";")[0].lower()


def _has_bearer_token(headers: Headers, expected_token: str) -> bool:
    """Return whether the Authorization header holds `expected_token`, compared in constant time."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(token.strip().encode(), expected_token.encode())
