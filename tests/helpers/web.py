"""Sample news stories, feed builders, a mock website on loopback, and a real nutgraf server."""

import atexit
import contextlib
import functools
import json
import os
import queue
import shutil
import ssl
import subprocess
import sys
import threading
import time
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import trustme

from tests.helpers.cli import COMMAND

_OFFLINE_HOOK_DIRECTORY = Path(__file__).with_name("offline")
_POLL_INTERVAL_SECONDS = 0.01
_STARTUP_TIMEOUT_SECONDS = 120
_ERROR_OUTPUT_TIMEOUT_SECONDS = 2
_SHUTDOWN_TIMEOUT_SECONDS = 20
_BLOCK_TIMEOUT_SECONDS = 120
_TEASER_CHARS = 90
_CONDITIONAL_HEADERS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}  # response: request

# The text of each sample story, by title.
NEWS = {
    "Tidal turbines pass their first winter": (
        "Four turbines on the seabed off Orkney made electricity through every storm of the winter, their "
        "operator said on Tuesday. The array now supplies about two thousand homes with renewable energy. "
        "Engineers will lift one machine in May to look for wear on its blades."
    ),
    "Harriers win the cup on penalties": (
        "The Harriers won the football cup last night after their goalkeeper saved two penalties. The "
        "striker had levelled the match in the last minute of extra time. Their coach called it the best "
        "final that the club had played."
    ),
    "Central bank holds interest rates": (
        "The central bank left interest rates unchanged and said that inflation was slowing faster than it "
        "had forecast. Shares rose and bond yields fell. Investors now expect a cut before the summer, "
        "though two members of the committee voted for a rise."
    ),
    "Night clinic halves waits at the hospital": (
        "A clinic run by nurses has halved the time that patients wait in the emergency department at "
        "night. It treats sprains, cuts and infections without a doctor. The hospital will keep it open for"
        " another year and hire six more nurses."
    ),
    "Rovers sign a teenage striker": (
        "Rovers have signed a teenage striker who scored thirty goals in the youth league last season. The "
        "football club beat two rivals to his signature. The coach said he would play in Saturday's match "
        "if he passes a fitness test."
    ),
    "Actor and singer end their engagement": (
        "A film star and a pop singer have ended their engagement, friends told a celebrity gossip "
        "magazine. The couple met at an awards party two years ago. Neither has commented on the celebrity "
        "gossip about a rival."
    ),
    "Floods close the coast railway": (
        "Floods washed away part of the coast railway overnight and left three villages without a road. "
        "Rescuers took forty people from their homes by boat. The line will stay shut for at least a month "
        "while the embankment is rebuilt."
    ),
    "Retailer warns of lower profits": (
        "The country's largest clothing retailer warned that quarterly profits would fall by a fifth. Its "
        "shares dropped sharply and investors sold its bonds. The company blamed inflation and a weak "
        "currency for higher costs."
    ),
}
TIDAL, CUP, BANK, CLINIC, SIGNING, GOSSIP, FLOODS, RETAILER = NEWS


def create_entry(title, text=None, link=None):
    """Return a feed entry with `title`, `text` and `link`. The default `text` is `NEWS[title]`."""
    return {"title": title, "text": NEWS[title] if text is None else text, "link": link}


def build_article_page(title, text=None):
    """Return an HTML page with `title` and the paragraphs of `text`. The default `text` is `NEWS[title]`."""
    paragraphs = "".join(f"<p>{escape(part)}</p>" for part in (text or NEWS[title]).split("\n\n"))
    head = f'<head><meta charset="utf-8"><title>{escape(title)}</title></head>'
    return f"<!doctype html><html>{head}<body><article>{paragraphs}</article></body></html>"


def create_teaser(title, link):
    """Return a feed entry with the start of `NEWS[title]`, whose article is at `link`."""
    return create_entry(title, NEWS[title][:_TEASER_CHARS].rpartition(" ")[0].rstrip(".") + "…", link)


def build_rss_feed(name, *entries):
    """Return an RSS 2.0 feed titled `name`. Each of `entries` is a key of `NEWS` or an entry dict."""
    items_xml = "".join(
        f"<item><title>{escape(item['title'])}</title><link>{escape(item['link'] or '')}</link>"
        f"<description>{escape(item['text'])}</description></item>\n"
        for item in _resolve_entries(entries)
    )
    channel_xml = f"<channel><title>{name}</title>\n{items_xml}</channel>"
    return f'<?xml version="1.0"?>\n<rss version="2.0">{channel_xml}</rss>\n'


def build_atom_feed(name, *entries):
    """Return an Atom feed titled `name`. Each of `entries` is a key of `NEWS` or an entry dict."""
    entries_xml = "".join(
        f"<entry><id>urn:{name}:{index}</id><title>{escape(item['title'])}</title>"
        f'<content type="html">{escape(f"<p>{item['text']}</p>")}</content></entry>\n'
        for index, item in enumerate(_resolve_entries(entries))
    )
    return f'<feed xmlns="http://www.w3.org/2005/Atom"><title>{name}</title>\n{entries_xml}</feed>\n'


def build_json_feed(name, *entries):
    """Return a JSON Feed titled `name`. Each of `entries` is a key of `NEWS` or an entry dict."""
    items = [
        {"id": item_id, "title": item["title"], "content_text": item["text"]}
        for item_id, item in enumerate(_resolve_entries(entries), 1)
    ]
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", "title": name, "items": items})


def build_opml(*urls):
    """Return an OPML document that lists the feeds at `urls`."""
    outlines = "".join(f'<outline type="rss" xmlUrl="{url}"/>\n' for url in urls)
    return f'<opml version="2.0"><head/><body><outline text="News">\n{outlines}</outline></body></opml>'


def _resolve_entries(entries):
    """Return `entries` with each title replaced by the entry dict of that sample story."""
    return [create_entry(item) if isinstance(item, str) else item for item in entries]


class MockSite(ThreadingHTTPServer):
    """An HTTP server on a free loopback port that serves configured pages and records the requests.

    Args:
        authority: For HTTPS, the `trustme.CA` that signs the server's certificate.

    Attributes:
        host: The server's host and port.
        origin: Its scheme, host and port.
        release_events: For each blocked path, the event that its requests wait for.
        pages: The status, headers and body for each path.
        request_log: The path and the response status of each request.
        authorizations: The Authorization header of each request, or None.
        delay_seconds: The delay before each response.
        concurrent_requests: The number of requests that are being delayed.
        max_concurrent_requests: The highest value of `concurrent_requests` so far.
        lock: Guards the two counters.
    """

    request_queue_size = 64

    def __init__(self, authority=None):
        super().__init__(("127.0.0.1", 0), _MockSiteHandler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.origin = f"{'https' if authority else 'http'}://{self.host}"
        if authority:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.release_events = {}
        self.pages = {}
        self.request_log = []
        self.authorizations = []
        self.delay_seconds = 0
        self.concurrent_requests = 0
        self.max_concurrent_requests = 0
        self.lock = threading.Lock()

    def add_page(self, path, body="", status=200, **headers):
        """Add or replace a page.

        Args:
            path: The path, with any query string.
            body: A string or bytes.
            status: The status code, or a list of codes for successive requests.
            **headers: The response headers. An underscore in a name becomes a hyphen.

        Returns:
            The page's URL.
        """
        self.pages[path] = (status, {name.replace("_", "-"): value for name, value in headers.items()}, body)
        return f"{self.origin}{path}"

    def add_redirect(self, path, target_url, status=302):
        """Make `path` redirect to `target_url` with `status`, and return the URL of `path`."""
        return self.add_page(path, status=status, Location=target_url)

    def add_paywall(self, path, status=200):
        """Serve a subscription notice at `path` with `status`, such as 200 or 402, and return its URL."""
        notice = "Subscribe to continue reading. Already a subscriber? Log in to your account. " * 4
        return self.add_page(path, build_article_page("Subscribe", notice), status, Content_Type="text/html")

    @contextlib.contextmanager
    def block_requests(self, path):
        """Withhold every response for `path` until the `with` block ends, as a slow server does."""
        self.release_events[path] = threading.Event()
        try:
            yield
        finally:
            self.release_events.pop(path).set()

    def handle_error(self, request, client_address):
        """Ignore a client that disconnects or rejects the certificate, and report any other error."""
        if not isinstance(sys.exception(), ConnectionError | ssl.SSLError):
            super().handle_error(request, client_address)


class _MockSiteHandler(BaseHTTPRequestHandler):
    """The request handler of `MockSite`."""

    def do_GET(self):
        """Send the configured page: status 404 if there is none, and 304 if the client's copy is current."""
        site = self.server
        if release_event := site.release_events.get(self.path):
            release_event.wait(_BLOCK_TIMEOUT_SECONDS)
        with site.lock:
            site.concurrent_requests += 1
            site.max_concurrent_requests = max(site.max_concurrent_requests, site.concurrent_requests)
        time.sleep(site.delay_seconds)
        with site.lock:
            site.concurrent_requests -= 1
        status, headers, body = site.pages.get(self.path, (404, {}, ""))
        status = status.pop(0) if isinstance(status, list) else status
        for response_header, request_header in _CONDITIONAL_HEADERS.items():
            if response_header in headers and self.headers[request_header] == headers[response_header]:
                status, body = 304, ""
        site.request_log.append((self.path, status))
        site.authorizations.append(self.headers["Authorization"])
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else body)

    def log_message(self, *_):
        """Suppress the access log."""


@functools.cache
def get_certificate_authority():
    """Return the `trustme.CA` that `run_nutgraf_server` trusts."""
    return trustme.CA()


@functools.cache
def write_certificate_file():
    """Return the path of a PEM file of `get_certificate_authority`, for SSL_CERT_FILE."""
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(get_certificate_authority().cert_pem.tempfile())


@contextlib.contextmanager
def run_mock_site(*, https=False, is_trusted=True):
    """Yield a `MockSite` that serves requests in a background thread.

    Args:
        https: Whether the site uses TLS.
        is_trusted: Whether `get_certificate_authority` signs its certificate, and not an unknown authority.
    """
    authority = (get_certificate_authority() if is_trusted else trustme.CA()) if https else None
    with MockSite(authority) as site:
        threading.Thread(target=site.serve_forever, args=[_POLL_INTERVAL_SECONDS], daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()


@contextlib.contextmanager
def run_nutgraf_server(home_directory, *arguments):
    """Run `nutgraf serve` on a free port, and on exit assert that it logged no traceback.

    Neither the server nor its workers can resolve any host but 127.0.0.1. They trust the HTTPS sites of
    `run_mock_site`.

    Args:
        home_directory: The value of NUTGRAF_HOME.
        *arguments: Additional command-line arguments.

    Yields:
        The server's URL, without a trailing slash.
    """
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment |= {"NUTGRAF_HOME": str(home_directory), "PYTHONPATH": str(_OFFLINE_HOOK_DIRECTORY)}
    environment["SSL_CERT_FILE"] = str(write_certificate_file())
    command = [COMMAND, "serve", "--port", "0", *map(str, arguments)]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", env=environment)
    log_lines = queue.SimpleQueue()
    log_thread = threading.Thread(target=_enqueue_lines, args=[process.stderr, log_lines], daemon=True)
    log_thread.start()
    try:
        startup_line = log_lines.get(timeout=_STARTUP_TIMEOUT_SECONDS)
        has_started = startup_line.startswith("nutgraf: serving at ")
        if has_started:
            yield startup_line.split()[-1].rstrip("/")
        else:
            log_thread.join(_ERROR_OUTPUT_TIMEOUT_SECONDS)  # The server may still be printing its error.
    finally:
        process.terminate()
        try:
            process.wait(_SHUTDOWN_TIMEOUT_SECONDS)
        finally:
            process.kill()  # This has no effect unless the wait timed out.
            process.wait()
            log_thread.join(_SHUTDOWN_TIMEOUT_SECONDS)
    log_text = startup_line + "".join(log_lines.get() for _ in range(log_lines.qsize()))
    assert has_started and "Traceback" not in log_text, log_text


def _enqueue_lines(stream, line_queue):
    """Put each line of `stream` in `line_queue`, followed by "" at EOF, and close `stream`."""
    with stream:
        for line in stream:
            line_queue.put(line)
    line_queue.put("")


def launch_chromium(playwright):
    """Launch the Chromium on the PATH with `playwright`, and return the browser."""
    # Even when headless, each context renders the browser's own toolbar, which costs 0.5 CPU seconds.
    toolbar_features = (
        "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI"
    )
    arguments = [f"--disable-features={toolbar_features}", "--disable-gpu", "--disable-software-rasterizer"]
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)
