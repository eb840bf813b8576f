"""Redaction of the secrets in URLs, in API responses and on the page."""

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers.web import launch_chromium, run_nutgraf_server


@pytest.fixture(scope="module")
def server_url(tmp_path_factory):
    """The URL of a server that may fetch from loopback."""
    with run_nutgraf_server(tmp_path_factory.mktemp("home"), "--allow-host", "127.0.0.1") as url:
        yield url


def post_json(endpoint_url, **body):
    """Post `body` as JSON to `endpoint_url`, and return the response."""
    return httpx.post(endpoint_url, json=body, trust_env=False, timeout=60)


def test_page_distinguishes_and_removes_feeds_differing_by_query(server_url, site):
    urls = [f"http://ada:SECRET@{site.host}/rss?token=SECRET{index}" for index in range(2)]
    feeds_response = post_json(f"{server_url}/v1/feeds", urls=urls)
    digest_response = post_json(f"{server_url}/v1/digest")
    labels = [f"http://{site.host}/rss?token=*** [{feed['id']}]" for feed in feeds_response.json()]
    assert [problem["source"] for problem in digest_response.json()["problems"]] == labels
    assert "SECRET" not in feeds_response.text + digest_response.text
    with sync_playwright() as playwright, launch_chromium(playwright) as browser:
        page = browser.new_page()
        page.goto(server_url)
        page.get_by_role("link", name="Digest").click()
        expect(page.get_by_text("None of your feeds could be read.")).to_be_visible(timeout=30_000)
        page.get_by_role("link", name="See why").click()
        expect(page.get_by_label("Unsubscribe from")).to_have_count(2)
        assert "SECRET" not in page.content()
        page.get_by_label(f"Unsubscribe from {labels[0]}").click()
        expect(page.get_by_label("Unsubscribe from")).to_have_count(1)
    (remaining_feed,) = httpx.get(f"{server_url}/v1/feeds", trust_env=False).json()
    assert remaining_feed["id"] == feeds_response.json()[1]["id"]


def test_api_redacts_document_source(server_url, site):
    url = site.add_page("/a?id=1&token=SECRET", "The ferry leaves at noon.")
    expected = url.replace("SECRET", "***")
    for endpoint in ("read", "summarize"):
        assert post_json(f"{server_url}/v1/{endpoint}", url=url).json()["source"] == expected
    (result,) = post_json(f"{server_url}/v1/summarize/batch", items=[{"url": f"{url}2"}]).json()["results"]
    assert result["source"] == expected and "404" in result["error"]
