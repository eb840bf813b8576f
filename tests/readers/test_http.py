"""Downloads, the check for private addresses, and proxies. All servers are on loopback."""

import contextlib
import gzip
import os
import socket
import socketserver
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nutgraf
from nutgraf import InputError, limits
from nutgraf.readers.http import fetch_url, matches_no_proxy
from tests.helpers.cli import assert_cli_error, run_cli
from tests.helpers.web import run_mock_site

GREEK_SENTENCE = "Το πλοίο φεύγει αύριο."
# (status, headers, body) by path
RESPONSES = {
    "/page": (
        200,
        {"Content-Type": "text/html; charset=iso-8859-7"},
        f"Α <b>{GREEK_SENTENCE}</b>".encode("iso-8859-7"),
    ),
    "/source.html": (200, {"Content-Type": "text/plain"}, b"<p>A tag.</p>"),
    "/raw.md": (200, {"Content-Type": "text/plain; charset=nonsense"}, b"Some *bold* words."),
    "/moved": (302, {"Location": "/page"}, b""),
    "/loop": (302, {"Location": "/loop"}, b""),
    "/to-file": (302, {"Location": "file:///absent.txt"}, b""),
    "/oversized": (200, {"Content-Length": str(10**10)}, b""),
    "/compressed": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"word " * 10**6)),
}


class DocumentHandler(BaseHTTPRequestHandler):
    """Serves `RESPONSES`, the request's User-Agent at /user-agent, and a slow infinite body at /infinite."""

    def do_GET(self):
        if self.path in ("/user-agent", "/infinite"):
            status, headers, body = 200, {}, self.headers["User-Agent"].encode()
        else:
            status, headers, body = RESPONSES.get(self.path, (404, {}, b""))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body)
            while self.path == "/infinite":
                self.wfile.write(b"word ")
                time.sleep(0.05)

    def log_message(self, *_):
        """Suppress the request log."""


class SocksHandler(socketserver.StreamRequestHandler):
    """A SOCKS5 proxy that records the handshake and answers the HTTP request itself."""

    def handle(self):
        method = self.read_field(skipped_bytes=1)
        self.wfile.write(self.server.version + method)
        if self.server.version != b"\5":
            return
        if method == b"\2":
            self.server.credentials = self.read_field(skipped_bytes=1), self.read_field()
            self.wfile.write(b"\1\0")
        self.server.target = self.rfile.read(10)[4:]  # an IPv4 address and a port
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        while self.rfile.readline().strip():
            pass
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nProxied.")

    def read_field(self, skipped_bytes=0):
        """Skip `skipped_bytes`, and return the following length-prefixed field."""
        return self.rfile.read(self.rfile.read(skipped_bytes + 1)[-1])


@contextlib.contextmanager
def run_socks_proxy(version=b"\5"):
    """Yield a running `SocksHandler` server that starts its first reply with the bytes `version`."""
    with socketserver.TCPServer(("127.0.0.1", 0), SocksHandler) as server:
        server.version = version
        server.credentials = server.target = None
        server.host = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def clear_proxy_variables(isolate_environment, monkeypatch):
    """Unset the proxy variables, including the one that `isolate_environment` sets."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def base_url():
    """The URL of a running `DocumentHandler` server."""
    with ThreadingHTTPServer(("127.0.0.1", 0), DocumentHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    "path, expected",
    [
        ("/page", f"Α {GREEK_SENTENCE}"),
        ("/moved", f"Α {GREEK_SENTENCE}"),
        ("/source.html", "<p>A tag.</p>"),
        ("/raw.md", "Some bold words."),
        ("/user-agent", f"nutgraf/{nutgraf.__version__} (text summarizer)"),
    ],
)
def test_read_url_uses_declared_media_type_and_charset(base_url, path, expected):
    assert nutgraf.read(base_url + path).text == expected


@pytest.mark.parametrize(
    "path, expected_message",
    [
        ("/loop", "redirects more than"),
        ("/to-file", "not a valid http"),
        ("/oversized", "over the limit"),
        ("/compressed", "over the limit"),
        ("/infinite", "timed out"),
    ],
)
def test_read_url_enforces_download_limits(base_url, path, expected_message, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOWNLOAD_BYTES", limits.MB)
    monkeypatch.setattr(limits, "DOWNLOAD_TIMEOUT_SECONDS", 1 if path == "/infinite" else 30)
    with pytest.raises(InputError, match=expected_message):
        nutgraf.read(base_url + path)


def test_cli_reports_404_without_password(base_url):
    result = run_cli("summarize", base_url.replace("//", "//ada:secret@") + "/absent")
    assert_cli_error(result, 1, f"{base_url}/absent: the server answered 404 Not Found: check the URL")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "127.1", "2130706433"])
def test_fetch_url_rejects_loopback_in_any_notation(site, host):
    site.add_page("/a", "Words.")
    with pytest.raises(InputError, match="private address"):
        fetch_url(f"http://{host}:{site.server_port}/a", allowed_hosts=[])
    assert site.request_log == []


def test_fetch_url_checks_address_of_redirect_target(site):
    with run_mock_site() as target_site:
        url = site.add_page("/a", status=302, Location=target_site.add_page("/b", "Words."))
        with pytest.raises(InputError, match=f"--allow-host {target_site.host}"):
            fetch_url(url, allowed_hosts=[site.host])
        assert target_site.request_log == []
        assert fetch_url(url, allowed_hosts=[site.host, target_site.host]).content.data == b"Words."


def test_fetch_url_checks_connected_address(site, monkeypatch):
    original_getaddrinfo = socket.getaddrinfo

    def resolve_only_for_connection(host, port, *arguments, **_):
        """Return no addresses for the preliminary check, which has no `port`."""
        return original_getaddrinfo(host, port, *arguments) if port else []

    monkeypatch.setattr(socket, "getaddrinfo", resolve_only_for_connection)
    with pytest.raises(InputError, match="private address"):
        fetch_url(site.add_page("/a", "Words."), allowed_hosts=[])
    assert site.request_log == []


def test_fetch_url_allows_proxy_at_private_address(site, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{site.host}")
    site.add_page("http://news.invalid/a", "Words.")
    assert fetch_url("http://news.invalid/a", allowed_hosts=["news.invalid"]).content.data == b"Words."


@pytest.mark.parametrize(
    "prefix, credentials", [("socks5://", None), ("socks5h://ada:pa%2Fss@", (b"ada", b"pa/ss"))]
)
def test_fetch_url_uses_socks_proxy(site, monkeypatch, prefix, credentials):
    url = site.add_page("/a", "Direct.")
    with run_socks_proxy() as proxy:
        monkeypatch.setenv("ALL_PROXY", prefix + proxy.host)
        with pytest.raises(InputError, match="private address"):
            fetch_url(url, allowed_hosts=[])
        assert proxy.target is None
        assert nutgraf.read(url).text == "Proxied."
    assert (proxy.credentials, proxy.target) == (credentials, b"\x7f\0\0\1" + site.server_port.to_bytes(2))


def test_fetch_url_reports_invalid_socks_reply(site, monkeypatch):
    with run_socks_proxy(version=b"HTTP/1.1 400") as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.host}")
        with pytest.raises(InputError, match=r"invalid SOCKS5 reply.*ALL_PROXY"):
            nutgraf.read(site.add_page("/a", "Direct."))


@pytest.mark.parametrize(
    "no_proxy, expected", [("fd00::/8,[::1],a:b,[,*.lan", "Proxied."), ("fd00::/8, 127.0.0.0/8", "Direct.")]
)
def test_fetch_url_follows_no_proxy(site, monkeypatch, no_proxy, expected):
    url = site.add_page("/a", "Direct.")
    with run_mock_site() as proxy:
        proxy.add_page(url, "Proxied.")
        monkeypatch.setenv("HTTP_PROXY", proxy.host)
        monkeypatch.setenv("ALL_PROXY", "http://[")  # HTTP_PROXY has precedence.
        monkeypatch.setenv("NO_PROXY", no_proxy)
        assert nutgraf.read(url).text == expected


@pytest.mark.parametrize(
    "template",
    [
        "socks4://ada:SECRET@{}",
        "http://ada:SECRET#1@{}",
        "http://{0}/SECRET@{0}",
        "http://ada:SECRET@{}99999",
        "http://ada:SECRET@[{}",
        "http://",
    ],
)
def test_fetch_url_reports_malformed_proxy_only_when_used(site, monkeypatch, template):
    url = site.add_page("/a", "Direct.")
    monkeypatch.setenv("HTTPS_PROXY", template.format(site.host))
    assert nutgraf.read(url).text == "Direct."
    monkeypatch.setenv("HTTP_PROXY", template.format(site.host))
    with pytest.raises(InputError, match="HTTP_PROXY is not a valid proxy URL") as error_info:
        nutgraf.read(url)
    assert "SECRET" not in "".join(traceback.format_exception(error_info.value))
    assert len(site.request_log) == 1


@pytest.mark.parametrize(
    "no_proxy, host, expected",
    [
        ("*", "a.example", True),
        ("", "a.example", False),
        (".,,[],:", "a.example", False),
        ("b.example A.Example.", "www.a.example", True),
        (".a.example", "a.example.", True),
        ("a.example", "nota.example", False),
        ("*.example", "a.example", False),
        ("bücher.example", "xn--bcher-kva.example", True),
        ("a.example:80", "a.example", True),
        ("a.example:81", "a.example", False),
        ("http://a.example/", "a.example", True),
        ("https://a.example", "a.example", False),
        ("0.0.1", "127.0.0.1", False),
        ("127.0.0.1", "localhost", False),
        ("10.1.2.3/8", "10.9.9.9", True),
        ("10.0.0.0/33", "10.0.0.0", False),
        ("fd00::/8", "[fd12::1]", True),
        ("fd00::/8", "[fe80::1]", False),
        ("[fd00::]/8", "[fd12::1]", True),
        ("::1", "[0::1]:8000", True),
        ("[::1]", "[::1]:8000", True),
        ("[::1]:8", "[::1]:9", False),
    ],
)
def test_matches_no_proxy_supports_each_entry_syntax(no_proxy, host, expected):
    assert matches_no_proxy(httpx.URL(f"http://{host}/"), no_proxy) == expected


@given(st.text("[]:/.,%- 0189af²\udc80"), st.sampled_from(["news.example", "127.0.0.1", "[::1]"]))
def test_matches_no_proxy_ignores_invalid_entries(invalid_entry, host):
    assert matches_no_proxy(httpx.URL(f"http://{host}/"), f"{invalid_entry},{host}")
