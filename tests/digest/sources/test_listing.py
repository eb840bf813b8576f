"""Format detection, OPML and feed discovery."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf import InputError
from tests.helpers.digests import parse_feed
from tests.helpers.web import (
    CUP,
    NEWS,
    TIDAL,
    build_atom_feed,
    build_json_feed,
    build_opml,
    build_rss_feed,
    create_entry,
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("build_feed", [build_rss_feed, build_atom_feed, build_json_feed])
def test_read_listing_parses_every_format_and_encoding(build_feed, encoding):
    cafe_entry = create_entry(
        "Café owners’ strike", "The café on the square is shut – its owner is in Besançon until Noël."
    )
    text = "\r\n" + build_feed("Courier", TIDAL, cafe_entry).replace("\n", "\r\n")
    result = parse_feed(text.encode(encoding))
    assert result.title == "Courier"
    assert [(item.title, item.document.text) for item in result.items] == [
        (TIDAL, NEWS[TIDAL]),
        (cafe_entry["title"], cafe_entry["text"]),
    ]


@pytest.mark.parametrize(
    "text, expected_message",
    [
        (build_rss_feed("A", TIDAL, CUP)[:-100], "truncated"),
        (build_json_feed("A", TIDAL)[:-20], "truncated"),
        (build_opml("https://a.example/")[:-10], "truncated"),
        (build_opml(), "lists no feeds"),
        ('{"name": "a"}', "not a JSON Feed"),
        ("<html><p>This domain is for sale.</p></html>", "links to no feed"),
        ("", "empty"),
        (f'<!DOCTYPE rss [\n<!ENTITY a "{"a" * 999}">\n]>\n<rss></rss>', "entity"),
    ],
    ids=range(8),
)
def test_read_listing_reports_cause_for_invalid_feed(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_feed(text)


def test_read_listing_finds_links_in_opml_and_html():
    malformed_opml = '<OPML><body><Outline Text="A & B" XMLURL="feed://a.example/?a=1&copy=2"></body></OPML>'
    assert parse_feed(malformed_opml).links == [("https://a.example/?a=1&copy=2", "A & B")]
    page = '<!doctype html><html><head><link rel="alternate" type="application/rss+xml" href="/rss"></head>'
    assert parse_feed(page).links == [("https://news.example/rss", "")]


def test_read_listing_resolves_feed_link_against_base_element():
    page = '<html><head><base href="/blog/"><link type="application/rss+xml" href="rss"></head></html>'
    assert parse_feed(page).links == [("https://news.example/blog/rss", "")]


@given(
    st.sampled_from([build_rss_feed, build_atom_feed, build_json_feed]),
    st.integers(0, 600),
    st.integers(0, 30),
    st.text('<>&#;"[]{}x0 \0'),
)
def test_read_listing_returns_items_or_input_error_for_corrupt_feed(build_feed, start, length, noise):
    text = build_feed("A", create_entry(TIDAL, link="https://a.example/1"), CUP)
    try:
        items = parse_feed(text[:start] + noise + text[start + length :]).items
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert all(item.title or item.document.text for item in items)
