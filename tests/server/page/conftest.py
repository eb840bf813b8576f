"""Fixtures for the tests of the page: Chromium, and one real server whose state is reset for each test."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers.page import DESKTOP, PHONE
from tests.helpers.web import launch_chromium, run_nutgraf_server

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def server_home(tmp_path_factory):
    """The shared server's NUTGRAF_HOME."""
    return tmp_path_factory.mktemp("server") / "home"


@pytest.fixture(scope="session")
def server_url(server_home):
    """The URL of the shared server, which may fetch from any port of 127.0.0.1."""
    with run_nutgraf_server(server_home, "--allow-host", "127.0.0.1") as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    """A Chromium instance. In a wider scope, Playwright's event loop would break other modules' tests."""
    if not shutil.which("chromium"):
        pytest.skip("these tests need chromium on the PATH")
    with sync_playwright() as playwright, launch_chromium(playwright) as browser:
        yield browser


@pytest.fixture
def page(browser, server_url, server_home, monkeypatch, request):
    """A blank tab with empty browser storage. Open a view with `page.goto("#digest")`.

    The server has no saved state, and the test's own process shares its NUTGRAF_HOME. The size is that of a
    desktop, or of a phone with a touch screen if the fixture's parameter is "phone".

    The test fails on a script error, a console error other than a failed API request, or a request to
    another host.
    """
    shutil.rmtree(server_home, ignore_errors=True)
    monkeypatch.setenv("NUTGRAF_HOME", str(server_home))
    is_phone = getattr(request, "param", "desktop") == "phone"
    errors = []

    def check_console_message(message):
        is_failed_api_request = (
            message.text.startswith("Failed to load") and "/v1/" in message.location["url"]
        )
        if message.type == "error" and not is_failed_api_request:
            errors.append(f"{message.text} at {message.location['url']}")

    def check_request(request):
        if not request.url.removeprefix("blob:").startswith(server_url):
            errors.append(f"request to {request.url}")

    with browser.new_context(
        base_url=server_url,
        viewport=PHONE if is_phone else DESKTOP,
        has_touch=is_phone,
        reduced_motion="reduce",
    ) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", check_console_message)
        page.on("request", check_request)
        yield page
    assert errors == []
