"""The digest from end to end, through the command and `make_digest`."""

import json
import re
import subprocess
from pathlib import Path

import feedparser
import lxml.html
import pytest
from markdown_it import MarkdownIt

from nutgraf import OptionError
from nutgraf.digest import make_digest
from tests.helpers.cli import COMMAND, assert_cli_error, run_cli
from tests.helpers.digests import write_file
from tests.helpers.web import (
    BANK,
    CLINIC,
    CUP,
    FLOODS,
    GOSSIP,
    NEWS,
    RETAILER,
    SIGNING,
    TIDAL,
    build_atom_feed,
    build_json_feed,
    build_opml,
    build_rss_feed,
)

MARKUP = '<img src=x onerror="alert(1)"> *Stars* [a](javascript:b) \x1b[31m& <script>c</script>'


def test_digest_command_ranks_by_profile_and_learns_from_ratings(site):
    feeds = [
        site.add_page("/a", build_rss_feed("Courier", TIDAL, GOSSIP, CUP)),
        site.add_page("/b", build_atom_feed("Ledger", BANK, RETAILER)),
        site.add_page("/c", build_json_feed("Post", SIGNING, CLINIC)),
    ]
    run_cli("profile", "create", "me", "--bio", "Nurse. No celebrity gossip.")
    result = run_cli("digest", write_file("feeds.opml", build_opml(*feeds)), "--profile", "me")
    assert (result.returncode, result.stderr) == (0, "")
    ids_by_title = dict(re.findall(r"(?m)^ \d\. (.*) \[(\w{8})\]$", result.stdout))
    assert next(iter(ids_by_title)) == CLINIC and set(ids_by_title) == set(NEWS) - {GOSSIP, FLOODS}
    assert "Post · matches your interests: Nurse" in result.stdout
    assert "Nothing new." in run_cli("digest", "feeds.opml").stdout

    assert CUP in run_cli("profile", "rate", "me", "up", ids_by_title[CUP]).stdout
    assert run_cli("profile", "rate", "me", "down", ids_by_title[BANK].upper()).returncode == 0
    stories = json.loads(run_cli("digest", "feeds.opml", "--again", "--format", "json").stdout)["stories"]
    titles = [story["title"] for story in stories]
    assert set(titles[:3]) == {CUP, SIGNING, CLINIC} and set(titles[-2:]) == {BANK, RETAILER}
    assert_cli_error(run_cli("profile", "rate", "me", "up", "aaaaaaaa"), 1, "has the id 'aaaaaaaa'")


def test_digest_command_reports_broken_feed_and_continues(site):
    broken_sources = [
        site.add_page("/error", status=500),
        site.add_page("/truncated", build_rss_feed("A", CUP)[:-30]),
        "absent.xml",
    ]
    result = run_cli("digest", *broken_sources, site.add_page("/good", build_rss_feed("B", TIDAL)))
    assert result.returncode == 0 and TIDAL in result.stdout
    assert [name in line for name, line in zip(broken_sources, result.stderr.splitlines(), strict=True)] == [
        True
    ] * 3
    assert_cli_error(run_cli("digest", broken_sources[0]), 1, "500")


def test_digest_command_marks_nothing_after_failure():
    feed = write_file("a.xml", build_rss_feed("A", TIDAL))
    assert_cli_error(run_cli("digest", feed, "--output", "absent/digest.html"), 1, "absent/digest.html")
    with subprocess.Popen([COMMAND, "digest", feed], stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 1
    assert TIDAL in run_cli("digest", feed, "--dry-run").stdout
    assert TIDAL in run_cli("digest", feed).stdout


def test_digest_command_rejects_invalid_arguments():
    assert_cli_error(run_cli("digest"), 2, "nutgraf feeds add")
    assert_cli_error(run_cli("feeds", "add", "news.example/rss"), 1, "starts with https://")
    assert_cli_error(run_cli("digest", "a.xml", "--minutes", "0"), 2, "minutes must be")
    assert_cli_error(run_cli("digest", "a.xml", "--output", "a.xml"), 2, "outside the sources")


@pytest.mark.parametrize("name", ["sources", "allowed_hosts"])
def test_make_digest_rejects_string_instead_of_list(name):
    with pytest.raises(OptionError, match=f"{name} must be a list, not the single value 'news'"):
        make_digest(**{name: "news"})


@pytest.mark.parametrize("format", ["text", "markdown", "html", "atom"])
def test_digest_command_escapes_markup_from_feed(format):
    link = 'https://a.example/a b)"><i>?x=1&copy;'
    item = {"title": MARKUP, "content_text": f"It says {MARKUP} and no more. " * 12, "url": link}
    feed = write_file("a.json", json.dumps({"title": MARKUP, "items": [item]}))
    output = run_cli("digest", feed, "--format", format).stdout
    expected = MARKUP.replace("\x1b[31m", "")
    assert "\x1b" not in output
    if format == "text":
        assert output.count(expected) >= 3
        return
    if format == "atom":
        parsed = feedparser.parse(output.encode(), sanitize_html=False)
        assert (parsed.bozo, parsed.entries[0].title) == (False, expected)
        output = parsed.entries[0].content[0].value
    page = lxml.html.fromstring(MarkdownIt().render(output) if format == "markdown" else output)
    assert page.text_content().count(expected) >= 2 and not page.xpath(
        "//img|//script|//i|//em|//*[@src]|//link"
    )
    assert all(href.startswith("https://a.example/a%20b") for href in page.xpath("//@href"))


def test_digest_command_keeps_unread_stories_in_output_file():
    for title in (TIDAL, CUP, CUP):
        assert (
            run_cli(
                "digest", write_file("a.xml", build_rss_feed("A", title)), "--output", "out.atom"
            ).returncode
            == 0
        )
    assert [feed_entry.title for feed_entry in feedparser.parse(Path("out.atom").read_bytes()).entries] == [
        CUP,
        TIDAL,
    ]
    assert_cli_error(
        run_cli("digest", "a.xml", "--again", "--output", write_file("other.xml", build_rss_feed("B"))),
        1,
        "another name",
    )
    for _ in range(2):
        run_cli("digest", write_file("a.xml", build_rss_feed("A", BANK)), "--output", "out.html")
    assert BANK in Path("out.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["out.txt", "out.md", "out.html", "out.json"])
def test_digest_command_overwrites_only_earlier_digest(name):
    arguments = ["digest", write_file("a.xml", build_rss_feed("A", BANK)), "--again", "--output", name]
    assert [run_cli(*arguments).returncode for _ in range(2)] == [0, 0]
    write_file(name, "my own notes")
    assert_cli_error(run_cli(*arguments), 1, "not an earlier digest")
    assert Path(name).read_text() == "my own notes"
