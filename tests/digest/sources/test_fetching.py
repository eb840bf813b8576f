"""Fetching of directories, articles and feeds: redirects, 410 Gone, credentials and rate limits."""

import base64
import email.utils
import gzip
import time
from contextlib import closing
from pathlib import Path

import pytest

from nutgraf import InputError, headline
from nutgraf.digest import make_digest, mark_shown
from nutgraf.digest.sources.downloader import MAX_REQUESTS_PER_NETLOC, Downloader
from nutgraf.digest.sources.listing import Source
from nutgraf.digest.subscriptions import add_subscriptions, list_subscriptions
from nutgraf.readers.http import RateLimitError
from nutgraf.readers.urls import inherit_credentials
from nutgraf.storage.stories import open_story_store
from tests.helpers.cli import run_cli
from tests.helpers.data import generate_sentences
from tests.helpers.digests import add_feed, get_titles, write_file
from tests.helpers.web import (
    BANK,
    CLINIC,
    CUP,
    NEWS,
    TIDAL,
    build_opml,
    build_rss_feed,
    create_entry,
    run_mock_site,
)

AUTHORIZATION = "Basic " + base64.b64encode(b"ada:secret").decode()


def run_digest(**options):
    """Make a digest with `options`, mark it as shown, and return its titles and its error messages."""
    digest = make_digest(**options)
    mark_shown(digest)
    return [story.title for story in digest.stories], [problem.cause for problem in digest.problems]


def pop_requested_paths(site):
    """Return the paths that were requested from `site`, and clear its request log."""
    paths = [path for path, _ in site.request_log]
    site.request_log.clear()
    return paths


def build_page_with_feed_link(feed_url):
    """Return an HTML page that links to `feed_url`."""
    return f'<html><head><link rel="alternate" type="application/rss+xml" href="{feed_url}"></head></html>'


def test_fetch_sources_reads_documents_and_feeds_in_directory():
    Path("inbox").mkdir()
    write_file("inbox/a.md", f"# {TIDAL}\n\n{NEWS[TIDAL]}")
    write_file("inbox/b.rss", build_rss_feed("B", CUP))
    mark_shown(digest := make_digest(["inbox"]))
    assert set(get_titles(digest)) == {TIDAL, CUP}
    write_file("inbox/c.txt", NEWS[BANK])
    (story,) = make_digest(["inbox"]).stories
    assert story.title == headline(NEWS[BANK]) and story.feeds == ["c.txt"]


@pytest.mark.parametrize("validator", [{"ETag": '"1"'}, {"Last_Modified": "Thu, 01 Jan 2026 00:00:00 GMT"}])
def test_fetch_sources_uses_cache_for_unchanged_feed(site, validator):
    feed = site.add_page("/feed", build_rss_feed("A", TIDAL, CUP), **validator)
    mark_shown(make_digest([feed], minutes=0.2))
    assert get_titles(make_digest([feed])) == [CUP]
    assert site.request_log == [("/feed", 200), ("/feed", 304)]


def test_digest_blocks_private_hosts_other_than_feed_host(site):
    with run_mock_site() as other_site:
        private_url = other_site.add_page("/secret", NEWS[TIDAL])
        Path("local.txt").write_text(NEWS[CUP])
        teasers = [
            create_entry(TIDAL, "", private_url),
            create_entry(BANK, "", site.add_page("/redirect", status=302, Location=private_url)),
        ]
        sources = [
            site.add_page("/feed", build_rss_feed("A", *teasers)),
            site.add_page("/list", build_opml(private_url, Path("local.txt").absolute().as_uri())),
        ]
        sources.append(
            write_file("copy.xml", build_rss_feed("B", create_entry(CLINIC, "", private_url + "?2")))
        )
        digest = make_digest(sources)
        assert other_site.request_log == [] and len(digest.problems) == 5
        assert [story.summary.text for story in digest.stories] == ["", "", ""]
        assert "Orkney" in run_cli("digest", sources[0], "--allow-host", other_site.host).stdout


def test_fetch_articles_downloads_article_once(site):
    page = f"<html><nav>Home</nav><article><h1>{TIDAL}</h1><p>{NEWS[TIDAL]}</p></article></html>"
    paywall_page = "<html><p>Please subscribe, or log in if you have an account with us already.</p></html>"
    feed = build_rss_feed(
        "A",
        create_entry(TIDAL, "Four turbines on the seabed […]", site.add_page("/tidal", page)),
        create_entry(CUP, "The Harriers won.", site.add_page("/paywall", paywall_page)),
        create_entry(BANK, "Rates are unchanged.", site.add_page("/gone", status=404)),
    )
    for _ in range(2):
        digest = make_digest([site.add_page("/feed", feed)])
        tidal_summary, cup_summary, bank_summary = (story.summary.text for story in digest.stories)
        assert (tidal_summary.split(), cup_summary, bank_summary) == (
            NEWS[TIDAL].split(),
            "The Harriers won.",
            "Rates are unchanged.",
        )
        assert ["404" in cause for _, cause in digest.problems] == [True]
    assert site.request_log.count(("/tidal", 200)) == 1


def test_fetch_articles_keeps_teaser_on_paywall_and_tries_duplicate(site):
    paywall_page = (
        f"<html><p>We and our partners ask for your consent. {' '.join(generate_sentences(20))}</p></html>"
    )
    paywalled_entries = [
        create_entry(title, NEWS[title][:130], site.add_page(f"/{index}", paywall_page))
        for index, title in enumerate([TIDAL, CUP])
    ]
    duplicate = create_entry(CUP, NEWS[CUP][:100], site.add_page("/open", f"<html><p>{NEWS[CUP]}</p></html>"))
    digest = make_digest(
        [
            site.add_page("/a", build_rss_feed("A", *paywalled_entries)),
            site.add_page("/b", build_rss_feed("B", duplicate)),
        ]
    )
    assert [story.item.document.text for story in digest.stories] == [NEWS[CUP], NEWS[TIDAL][:130].strip()]


@pytest.mark.parametrize(
    "old_url_status, middle_url_status, expected_paths",
    [(301, 308, ["/new"]), (301, 302, ["/old", "/middle", "/new"]), (307, 301, ["/old", "/middle", "/new"])],
)
def test_digest_remembers_only_permanent_redirects(site, old_url_status, middle_url_status, expected_paths):
    add_feed(site.add_page("/old", build_rss_feed("A", TIDAL)))
    assert run_digest() == ([TIDAL], [])
    item_ids = open_story_store().fetch_rows("SELECT id FROM items")
    site.add_page("/old", status=old_url_status, Location="/middle")
    site.add_page(
        "/middle",
        status=middle_url_status,
        Location=site.add_page("/new", build_rss_feed("A", TIDAL, BANK), ETag="1"),
    )
    assert run_digest() == ([BANK], [])
    assert item_ids[0] in open_story_store().fetch_rows("SELECT id FROM items")
    for _ in range(2):
        site.request_log.clear()
        assert run_digest() == ([], [])
        assert pop_requested_paths(site) == expected_paths


def test_digest_recovers_from_wrong_permanent_redirect(site):
    add_feed(site.add_page("/old", status=301, Location=site.add_page("/new", "Under maintenance.")))
    assert "not a feed" in run_digest()[1][0]
    assert open_story_store().fetch_rows("SELECT * FROM locations") == []
    site.add_page("/new", build_rss_feed("A", TIDAL))
    assert run_digest() == ([TIDAL], [])
    site.add_page("/new", status=404)
    site.add_page("/old", build_rss_feed("A", CUP))
    assert run_digest() == ([CUP], [])
    assert open_story_store().fetch_rows("SELECT * FROM locations") == []


def test_digest_keeps_redirect_target_after_temporary_failure(site):
    add_feed(site.add_page("/old", status=[301, 410], Location="/new"))
    site.add_page("/new", build_rss_feed("A", TIDAL), status=[200, 500, 200])
    run_digest()
    assert "500" in run_digest()[1][0]
    assert run_digest() == ([], [])


def test_redirect_target_gets_no_trust_or_credentials(site):
    with run_mock_site() as other_site:
        add_feed(
            site.add_page(
                "/old", status=301, Location=other_site.add_page("/new", build_rss_feed("A", TIDAL))
            ),
            "ada:secret@",
        )
        assert run_digest(allowed_hosts=[other_site.host]) == ([TIDAL], [])
        assert run_digest(allowed_hosts=[other_site.host]) == ([], [])
        assert (site.authorizations, other_site.authorizations) == ([AUTHORIZATION], [None, None])
        assert "private address" in run_digest()[1][0]
        assert len(other_site.request_log) == 2


def test_discovery_and_redirect_keep_same_origin_credentials(site):
    site.add_page("/old", status=301, Location=site.add_page("/new", build_rss_feed("A", TIDAL)))
    add_feed(site.add_page("/", build_page_with_feed_link("/old")), "ada:secret@")
    assert [run_digest(), run_digest()] == [([TIDAL], []), ([], [])]
    assert pop_requested_paths(site) == ["/", "/old", "/new", "/", "/new"]
    assert set(site.authorizations) == {AUTHORIZATION}


@pytest.mark.parametrize(
    "parent_origin, url, is_inherited",
    [
        ("https://a.example", "https://A.example:443/rss", True),
        ("http://a.example", "https://a.example/rss", True),
        ("https://a.example", "http://a.example/rss", False),
        ("http://a.example:81", "https://a.example:81/rss", False),
        ("https://a.example", "https://a.example:8443/rss", False),
        ("https://a.example", "https://www.a.example/rss", False),
        ("https://a.example", "https://a.example@b.example/rss", False),
        ("https://a.example", "https://bob@a.example/rss", False),
    ],
)
def test_inherit_credentials_requires_same_origin(parent_origin, url, is_inherited):
    expected = url.replace("//", "//ada:secret@") if is_inherited else url
    assert inherit_credentials(url, parent_origin.replace("//", "//ada:secret@")) == expected


@pytest.mark.parametrize("path", ["/rss", "/"])
def test_gone_feed_is_not_requested_until_added_again(site, path):
    site.add_page("/", build_page_with_feed_link(site.add_page("/rss", status=410)))
    add_feed(f"http://{site.host}{path}")
    for _ in range(2):
        assert "410 Gone, so the source is no longer requested" in run_digest()[1][0]
    assert pop_requested_paths(site).count("/rss") == 1
    assert "add it again" in list_subscriptions()[0].problem
    site.add_page("/rss", build_rss_feed("A", TIDAL))
    add_subscriptions([Source(f"http://{site.host}{path}")])  # untrusted, as from the HTTP API
    assert run_digest() == ([TIDAL], [])


def test_digest_retries_410_after_temporary_redirect(site):
    add_feed(
        site.add_page(
            "/rss",
            status=302,
            Location=site.add_page("/mirror", build_rss_feed("A", TIDAL), status=[410, 200]),
        )
    )
    assert "410 Gone" in run_digest()[1][0]
    assert run_digest() == ([TIDAL], [])


def test_downloader_limits_concurrent_requests_per_netloc(site):
    site.delay_seconds = 0.1
    make_digest([site.add_page(f"/{index}", build_rss_feed("A", TIDAL)) for index in range(16)])
    assert 1 < site.max_concurrent_requests <= MAX_REQUESTS_PER_NETLOC and len(site.request_log) == 16


def test_downloader_retries_after_short_delay(site):
    assert get_titles(
        make_digest([site.add_page("/a", build_rss_feed("A", TIDAL), [503, 200], Retry_After="1")])
    ) == [TIDAL]


@pytest.mark.parametrize(
    "retry_after", ["3600", email.utils.formatdate(time.time() + 7200, usegmt=True)], ids=range(2)
)
def test_downloader_obeys_long_retry_after_in_later_runs(site, retry_after):
    feed = site.add_page("/a", status=429, Retry_After=retry_after)
    for _ in range(2):
        assert "suspends requests until" in make_digest([feed]).problems[0].cause
    assert len(site.request_log) == 1


@pytest.mark.parametrize("is_same_downloader", [True, False])
def test_downloader_keeps_longer_retry_after(site, is_same_downloader):
    url = site.add_page("/a", status=429, Retry_After="3600")
    with closing(Downloader([site.host])) as downloader, closing(Downloader([site.host])) as other_downloader:
        concurrent_downloader = downloader if is_same_downloader else other_downloader
        # The shorter delay arrives last, in a request that started earlier.
        with pytest.raises(RateLimitError), concurrent_downloader._limit_requests(url):
            with pytest.raises(InputError, match="suspends requests until"):
                downloader.download_url(url, [])
            raise RateLimitError("429", retry_after_seconds=1)
        with pytest.raises(InputError, match="suspends requests until"):
            downloader.download_url(url, [])
    assert "suspends requests until" in make_digest([url]).problems[0].cause
    assert len(site.request_log) == 1


def test_downloader_obeys_retry_after_extended_during_sleep(site, monkeypatch):
    url = site.add_page("/a", build_rss_feed("A", TIDAL))
    with closing(Downloader([site.host])) as downloader:
        downloader._extend_retry_time(site.host, 5)
        monkeypatch.setattr(time, "sleep", lambda _: downloader._extend_retry_time(site.host, 3600))
        with pytest.raises(InputError, match="suspends requests until"):
            downloader.download_url(url, [])
    assert site.request_log == []


def test_downloader_applies_retry_after_to_redirect_target_only(site):
    with run_mock_site() as limited_site:
        redirect_url = site.add_page(
            "/moved", status=302, Location=limited_site.add_page("/a", status=429, Retry_After="3600")
        )
        make_digest([redirect_url], allowed_hosts=[limited_site.host])
        assert get_titles(
            make_digest(
                [redirect_url, site.add_page("/good", build_rss_feed("A", TIDAL))],
                allowed_hosts=[limited_site.host],
            )
        ) == [TIDAL]
        assert len(limited_site.request_log) == 1


@pytest.mark.parametrize("encoding", ["x-gzip", "X-Gzip"])
def test_downloader_decodes_x_gzip(site, encoding):
    add_feed(
        site.add_page("/rss", gzip.compress(build_rss_feed("A", TIDAL).encode()), Content_Encoding=encoding)
    )
    digest = make_digest()
    assert (get_titles(digest), digest.problems) == ([TIDAL], ())
