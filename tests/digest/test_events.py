"""The merging of different newsrooms' reports of one event."""

from dataclasses import replace
from pathlib import Path

import pytest

from nutgraf import Document
from nutgraf.digest import make_digest
from nutgraf.digest.events import group_events
from nutgraf.digest.recognition import read_previous_digest
from nutgraf.digest.rendering import RENDERERS
from nutgraf.digest.story import SECONDS_PER_DAY, Item
from tests.helpers.digests import show_digest, write_feed

FIRST = (
    "Ferry hits harbour wall in Bergen",
    "A car ferry hit the harbour wall in Bergen on Monday, injuring 12 passengers. The captain blamed fog.",
)
SECOND = (
    "Passengers injured as Bergen ferry hits wall",
    "Twelve passengers were injured on Monday when their ferry struck a wall in the harbour of Bergen. "
    "Divers will inspect the hull.",
)


def build_item(title, text, source_key):
    """Return an item of the feed `source_key`, published at a fixed time."""
    return Item(source_key, title, Document(text), published=1e9, source_key=source_key)


def test_make_digest_merges_reports_and_marks_each_as_shown():
    feeds = [write_feed("Courier", ("a", *FIRST)), write_feed("Ledger", ("b", *SECOND))]
    [story] = show_digest(*feeds)
    assert {report.title for report in story.reports} == {FIRST[0], SECOND[0]}
    texts_by_source = {"Courier": FIRST[1], "Ledger": SECOND[1]}
    assert {sentence.source for sentence in story.summary.sentences} == set(texts_by_source)
    assert all(sentence.text in texts_by_source[sentence.source] for sentence in story.summary.sentences)
    assert not show_digest(*feeds, write_feed("Post", ("c", *FIRST)))


@pytest.mark.parametrize("output_format", RENDERERS)
def test_renderers_name_each_source(output_format):
    digest = make_digest([write_feed("Courier", ("a", *FIRST)), write_feed("Ledger", ("b", *SECOND))])
    output = RENDERERS[output_format](digest)
    assert FIRST[0] in output and SECOND[0] in output and "merged from 2 reports" in output
    Path("output").write_text(output, "utf-8")
    assert read_previous_digest(Path("output")) == output.encode()


@pytest.mark.parametrize(
    "old, new",
    [
        ("Bergen", "Dover"),
        ("Monday", "Friday"),
        ("Passengers injured", "No passengers injured"),
        ("Passengers injured", "Correction: passengers injured"),
        ("Twelve passengers", "Forty passengers"),
        ("Divers will", "The owner denies it. Divers will"),
    ],
)
def test_group_events_separates_other_event_or_correction(old, new):
    first = build_item(*FIRST, "a")
    assert group_events([first, build_item(*SECOND, "b")]) == [[0, 1]]
    assert group_events([first, build_item(*(part.replace(old, new) for part in SECOND), "b")]) == [[0], [1]]


@pytest.mark.parametrize(
    "change", [{"source_key": "a"}, {"published": 1e9 + 2 * SECONDS_PER_DAY}, {"superseded_time": 1e9}]
)
def test_group_events_separates_same_feed_later_report_or_edited_item(change):
    assert len(group_events([build_item(*FIRST, "a"), replace(build_item(*SECOND, "b"), **change)])) == 2


def test_make_digest_shows_later_report_of_shown_event():
    feeds = [write_feed("Courier", ("a", *FIRST)), write_feed("Ledger", ("b", *SECOND))]
    show_digest(feeds[0])
    assert [story.title for story in show_digest(*feeds)] == [SECOND[0]]
