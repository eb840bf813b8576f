"""The cache of items, and the migration of the story store."""

import shutil
import sqlite3
import time
from contextlib import closing
from html import escape
from pathlib import Path

import pytest

from nutgraf import Profile
from nutgraf.digest import make_digest, rate_story
from nutgraf.digest.sources.entries import compute_entry_id
from nutgraf.digest.sources.listing import Source
from nutgraf.digest.subscriptions import list_subscriptions
from nutgraf.storage.stories import open_story_store
from tests.helpers import ROOT
from tests.helpers.digests import parse_feed, show_digest, write_file

PARAGRAPH = "The clinic on the hill will add {} beds before the winter, its director said."


def copy_sample_store(version, tmp_path):
    """Copy the sample story store of `version` to the state directory, and return the new path."""
    (tmp_path / "home").mkdir()
    return shutil.copy(ROOT / "tests" / "formats" / version / "stories.sqlite3", tmp_path / "home")


@pytest.mark.parametrize("version", ["1", "2", "3"])
def test_story_store_sample_keeps_every_row(version, tmp_path):
    with closing(sqlite3.connect(copy_sample_store(version, tmp_path))) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        expected = {name: database.execute(f"SELECT * FROM {name}").fetchall() for (name,) in tables}
    assert expected["items"] and expected["shown"] and expected["subscriptions"]
    for name, expected_rows in expected.items():
        rows = open_story_store().fetch_rows(f"SELECT * FROM {name}")
        # A migration may append columns.
        assert [row[: len(old)] for row, old in zip(rows, expected_rows, strict=True)] == expected_rows
    assert len(open_story_store().fetch_rows("SELECT * FROM locations")) == {"1": 0, "2": 2, "3": 0}[version]


def test_migration_removes_secrets_from_stored_problems(tmp_path):
    url = "https://a.example/rss?token=SECRET"
    problem = (
        "the download failed (Invalid URL in location header: Invalid port: 'SECRET'.): check the address"
    )
    with closing(sqlite3.connect(copy_sample_store("1", tmp_path))) as database, database:
        database.execute("INSERT INTO subscriptions VALUES (?, '', 1)", [url])
        database.execute("INSERT INTO sources VALUES (?, '', '{}', '[]', 1, ?, 0)", [f"owner {url}", problem])
    output = str([list_subscriptions(), make_digest(refresh=False).problems])
    assert output.count("the download failed") == 2 and "SECRET" not in output


def test_migration_removes_feed_url_from_stored_links(tmp_path):
    key = "owner https://ada:secret@a.example/rss?token=SECRET"
    links = ["https://a.example/rss?token=SECRET#1", "https://a.example/story?id=2"]
    with closing(sqlite3.connect(copy_sample_store("1", tmp_path))) as database, database:
        database.execute("INSERT INTO sources VALUES (?, '', ?, '[]', 1, NULL, 0)", [key, '{"a": "b"}'])
        database.executemany(
            "INSERT INTO items VALUES (?, ?, 0, 'Title', ?, 0, NULL, 0, '', 'Text.')",
            [(key, index, link) for index, link in enumerate(links)],
        )
    assert open_story_store().fetch_rows("SELECT link FROM items WHERE source = ? ORDER BY id", key) == [
        (None,),
        (links[1],),
    ]
    assert open_story_store().fetch_rows("SELECT conditions FROM sources WHERE key = ?", key) == [("{}",)]


def write_report(path, total=12, guid=""):
    """Write a feed with one entry that has a paragraph and a table, and return `path`."""
    rows = "<tr><th>Ward</th><th>Beds</th></tr><tr><td>North</td><td>7</td></tr>"
    rows += "<tr><td>South</td><td>5</td></tr>"
    body = escape(f"<p>{PARAGRAPH.format(total)}</p><table>{rows}</table>")
    item = f"<item><title>Clinic grows</title>{guid}<description>{body}</description></item>"
    return write_file(path, f"<rss version='2.0'><channel><title>A</title>{item}</channel></rss>")


def test_load_items_restores_blocks():
    path = write_report("a.xml")
    [expected] = parse_feed(Path(path).read_text("utf-8")).items
    assert "table_row" in [block.kind for block in expected.document.blocks]
    assert make_digest([path]).stories[0].item.document.blocks == expected.document.blocks


@pytest.mark.parametrize("total, is_new", [(12, False), (14, True)])
@pytest.mark.parametrize("guid", ["", "report"])
def test_save_listing_retains_id_and_rating_from_earlier_reader(guid, total, is_new, tmp_path):
    path = write_report("a.xml", total, guid and f"<guid isPermaLink='false'>{guid}</guid>")
    source, title, text = Source.from_user_input(path), "Clinic grows", PARAGRAPH.format(12)
    item_id = compute_entry_id(source.location, guid, title, None, text)
    with closing(sqlite3.connect(copy_sample_store("1", tmp_path))) as database, database:
        database.execute(
            "INSERT INTO sources VALUES (?, 'A', '{}', '[]', 1, NULL, ?)", (source.key, time.time())
        )
        database.execute(
            "INSERT INTO items VALUES (?, ?, 0, ?, NULL, 0, NULL, 0, '', ?)",
            (source.key, item_id, title, text),
        )
        database.execute(
            "INSERT INTO shown VALUES ('', ?, ?, '', ?, NULL, NULL, ?)", (item_id, time.time(), title, text)
        )
    profile = Profile()
    rating = rate_story(profile, item_id, 1)
    assert bool(make_digest([path]).stories) == is_new
    for padding in ("", "\n"):  # The changed file is parsed again.
        write_file(path, Path(path).read_text("utf-8") + padding)
        [story] = show_digest(path, profile=profile, repeat_since=0)
        assert (story.item.id == item_id, story.rating == rating) == (not is_new, not is_new)
        assert "North" in story.item.document.text
