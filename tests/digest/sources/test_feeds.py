"""The text, title and link of RSS, Atom and JSON Feed entries."""

import json
from html import escape
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf.digest import make_digest, mark_shown
from nutgraf.digest.rendering import RENDERERS
from nutgraf.digest.sources.entries import parse_body
from nutgraf.storage.stories import open_story_store
from tests.helpers.digests import parse_feed
from tests.helpers.web import NEWS, TIDAL, build_rss_feed, create_entry

FEED_URL = "https://news.example/feeds/all?token=hunter2"
CAPTION = "<m:description type='plain'>A crimson trawler lies at the quay in the morning sun.</m:description>"


def parse_private_feed(text):
    """Parse `text` as the feed at `FEED_URL`, which has a secret in its query."""
    return parse_feed(text, FEED_URL)


def parse_atom(entries, attributes=""):
    """Return the items of an Atom feed with the XML `entries` and the root element's `attributes`."""
    namespaces = 'xmlns="http://www.w3.org/2005/Atom" xmlns:m="http://search.yahoo.com/mrss/"'
    return parse_private_feed(f"<feed {namespaces} {attributes}>{entries}</feed>").items


def test_parse_xml_feed_accepts_malformed_xml():
    (item,) = parse_feed(
        "<rss><channel><item><title>Fish & chips&nbsp;cost &#163;9</title><link> /a?b=1&c=2 </link>"
        "<category>Food</category><pubDate>Thu, 01 Jan 2026 01:00:00 +0100</pubDate><description><![CDATA["
        "<p>Prices <b>rose</b>.</p><script>no()</script><p>The post Fish appeared first on Courier.</p>"
        "]]></description></item></channel></rss>"
    ).items
    assert (item.title, item.link) == ("Fish & chips cost £9", "https://news.example/a?b=1&c=2")
    assert (item.document.text, item.category, item.published) == ("Prices rose.", "Food", 1767225600)


def test_parse_xml_feed_ignores_external_entity():
    Path("private.txt").write_text("Private words.")
    entity = f'<!DOCTYPE rss [<!ENTITY a SYSTEM "{Path("private.txt").absolute().as_uri()}">]>'
    (item,) = parse_feed(f"{entity}<rss><channel><item><title>A &a;</title></item></channel></rss>").items
    assert "Private" not in item.title


def test_parse_xml_feed_skips_server_warning_and_image_content():
    image_content = f"<content:encoded>&lt;img src='{'a' * 999}'&gt;</content:encoded></item>"
    feed = build_rss_feed("A", TIDAL).replace("</item>", image_content)
    (item,) = parse_feed(f"<br />\n<b>Warning</b>: something on line <b>3</b><br />\n{feed}").items
    assert item.document.text == NEWS[TIDAL]


@pytest.mark.parametrize(
    "body, expected",
    [
        (f"<summary>A ferry.</summary>{CAPTION}", "A ferry."),
        (f"{CAPTION}<summary>A ferry.</summary>", "A ferry."),
        (f"<content>A ferry.</content><m:content url='a.jpg'>{CAPTION}</m:content>", "A ferry."),
        (f"<m:group>{CAPTION}</m:group>", "A crimson trawler lies at the quay in the morning sun."),
        (
            f"<content type='html'>{escape('<pre>Fix the\nparser.\n\nAdd tests.</pre>')}</content>",
            "Fix the parser.\n\nAdd tests.",
        ),
        (f"<content type='html'>{escape('<p>Run it.</p><pre>make all</pre>')}</content>", "Run it."),
    ],
    ids=range(6),
)
def test_parse_xml_feed_selects_entry_text(body, expected):
    (item,) = parse_atom(f"<entry><title>A</title>{body}</entry>")
    assert item.document.text == expected


@pytest.mark.parametrize(
    "body, expected",
    [
        (
            "For 0<p<1 it holds, and for q>2 use vector<int>.",
            "For 0<p<1 it holds, and for q>2 use vector<int>.",
        ),
        ('submitted by <a href="/u"> /u/ann </a> <a href="/a">[link]</a> <a href="/c">[comments]</a>', ""),
        ("<p>Points: 12</p><p>A real line.</p>", "A real line."),
    ],
)
def test_parse_xml_feed_removes_only_markup_and_boilerplate(body, expected):
    (item,) = parse_feed(build_rss_feed("A", create_entry(TIDAL, body, "/c"))).items
    assert (item.document.text, item.link) == (expected, f"https://news.example/{'c' if expected else 'a'}")


@pytest.mark.parametrize(
    "attributes, expected_base",
    [
        ("", "https://news.example/feeds/"),
        ('xml:base="/blog/"', "https://news.example/blog/"),
        ('xml:base="https://b.example/"', "https://b.example/"),
    ],
)
def test_parse_xml_feed_resolves_nested_xml_base(attributes, expected_base):
    items = parse_atom(
        '<entry xml:base="2026/"><title>A</title><link xml:base="may/" href="a"/></entry>'
        '<entry><title>B</title><link href="b"/></entry>'
        '<entry xml:base="2025/"><id>urn:c</id><title>C</title><content type="text/html" src="c"/></entry>',
        attributes,
    )
    assert [item.link for item in items] == [
        f"{expected_base}2026/may/a",
        f"{expected_base}b",
        f"{expected_base}2025/c",
    ]
    assert items[2].is_teaser


def test_parse_json_feed_decodes_character_references_in_titles():
    title = "Pilot&#8217;s R&D &amp; a=1&notes"
    listing = parse_private_feed(json.dumps({"title": title, "items": [{"title": title}]}))
    assert listing.title == listing.items[0].title == "Pilot’s R&D & a=1&notes"


@pytest.mark.parametrize(
    "link", ["javascript:alert(1)", "file:///notes.txt", "data:text/html,a", "http://[a"]
)
def test_entry_link_rejects_other_schemes_and_invalid_urls(link):
    assert parse_feed(build_rss_feed("A", create_entry(TIDAL, link=link))).items[0].link is None


@pytest.mark.parametrize(
    "link, expected",
    [
        *[(link, None) for link in ("", "#1", "?", "all", "?token=hunter2#1", f"{FEED_URL}#1")],
        ("/story?id=3&token=hunter2", "https://news.example/story?id=3"),
        ("?page=2", "https://news.example/feeds/all?page=2"),
        ("story#1", "https://news.example/feeds/story#1"),
    ],
)
def test_entry_link_inherits_no_secret(link, expected):
    items = [
        *parse_private_feed(build_rss_feed("A", create_entry(TIDAL, link=link))).items,
        *parse_private_feed(json.dumps({"items": [{"title": "A", "url": link}]})).items,
        *parse_atom(f'<entry xml:base=""><title>A</title><link href="{escape(link)}"/></entry>'),
    ]
    assert [item.link for item in items] == [expected] * 3


def test_digest_and_history_contain_no_secret(site):
    url = site.add_page("/feed?token=hunter2", build_rss_feed("A", create_entry(TIDAL, link="#1"))).replace(
        "//", "//ada:hunter2@"
    )
    mark_shown(digest := make_digest([url]))
    assert digest.stories[0].item.document.text == NEWS[TIDAL]
    assert not any("hunter2" in render(digest) for render in RENDERERS.values())
    assert "hunter2" not in repr(open_story_store().fetch_rows("SELECT * FROM shown"))

    # A row from version 1 of the store has the token in its link.
    with open_story_store().begin_write() as database:
        database.execute(
            "UPDATE items SET id = substr(id, 1, 8), link = ?", [site.add_page("/feed?token=hunter2#1")]
        )
    assert make_digest([url], refresh=False, repeat_since=0).stories[0].item.link is None


PARAGRAPH_PARTS = [
    "Rain fell.",
    " ",
    "\n",
    "\xa0",
    "• ",
    "&amp;",
    "&lt;",
    "&#x27;",
    ">",
    "雨",
    "Figure 1: ",
    "$x$",
]


@given(st.lists(st.lists(st.sampled_from(PARAGRAPH_PARTS)).map("".join), min_size=1))
def test_parse_body_reads_plain_paragraphs_like_other_html(paragraphs):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    assert parse_body(body, is_html=True) == parse_body(f"<div>{body}</div>", is_html=True)
