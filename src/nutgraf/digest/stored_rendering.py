"""The output formats of stored stories: plain text and JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime

from nutgraf.digest.archive import RETENTION_DAYS
from nutgraf.digest.browsing import DayCounts, StoredStory, StoryPage
from nutgraf.digest.rendering import format_feed_titles, format_timestamp, wrap_line
from nutgraf.rendering.summary import DocumentSummary, serialize_summary

_KEY_SENTENCE_MARKER = "**"


def serialize_stored_story(story: StoredStory) -> dict[str, object]:
    """Return `story` as a JSON object, without its text."""
    summary = serialize_summary(DocumentSummary(story.document, story.summary))
    return {
        "id": story.id,
        "title": story.title,
        "link": story.link,
        "published": format_timestamp(story.published),
        "shown": format_timestamp(story.shown_time),
        "feeds": story.feeds,
        "items": story.item_ids,
        "why": story.why,
        "rating": story.rating and {"id": story.rating.id, "value": story.rating.value},
        "read": story.is_read,
        "saved": story.is_saved,
        "text": summary["text"],
        "sentences": summary["sentences"],
        "reasons": list(map(asdict, story.reasons)),
        "sources": [report._asdict() for report in story.reports],
        "snippet": story.snippet and story.snippet._asdict(),
    }


def serialize_full_story(story: StoredStory) -> dict[str, object]:
    """Return `story` as a JSON object with `parts`, `is_teaser`, and its text in `document`."""
    parts = [
        {"start": start, "title": report.title, "link": report.link, "feed": report.feed}
        for start, report in zip(story.part_starts, story.reports, strict=False)
    ]
    return serialize_stored_story(story) | {
        "document": {"text": story.document.text},
        "parts": parts,
        "is_teaser": story.is_teaser,
    }


def serialize_page(page: StoryPage) -> dict[str, object]:
    """Return `page` as a JSON object."""
    return {"stories": list(map(serialize_stored_story, page.stories)), "next_cursor": page.next_cursor}


def serialize_days(days: Sequence[DayCounts]) -> dict[str, object]:
    """Return `days` and their totals as a JSON object."""
    return {
        "days": [
            {"day": counts.day.isoformat(), "count": counts.story_count, "unread": counts.unread_count}
            for counts in days
        ],
        "count": sum(counts.story_count for counts in days),
        "unread": sum(counts.unread_count for counts in days),
        "saved": sum(counts.saved_count for counts in days),
        "retention_days": RETENTION_DAYS,
    }


def render_story_list(stories: Sequence[StoredStory]) -> str:
    """Return `stories` as plain text under a heading for each day, with their snippets or summaries."""
    lines, previous_day = [], None
    for story in stories:
        day = datetime.fromtimestamp(story.shown_time).date()
        if day != previous_day:
            lines += ["", f"{day:%A} {day.day} {day:%B %Y}"]
            previous_day = day
        lines += ["", *wrap_line(f"{story.title} [{story.id}]", "  "), *wrap_line(_format_byline(story))]
        if story.snippet:
            lines += wrap_line(story.snippet.text)
        else:
            for sentence in story.summary.sentences:
                lines += wrap_line(sentence.display_text, "  - ")
    return "\n".join(lines[1:]) + "\n"


def render_full_story(story: StoredStory) -> str:
    """Return `story` as plain text, with its sources, and its key sentences between `**` markers."""
    lines = [*wrap_line(f"{story.title} [{story.id}]", "", ""), *wrap_line(_format_byline(story), "", "")]
    text = story.document.text
    for index, report in enumerate(story.reports):
        if len(story.reports) > 1:
            lines += ["", *wrap_line(f"{report.feed}: {report.title}", "", "")]
        if report.link:
            lines.append(report.link)
        if index < len(story.part_starts):
            start, end = (*story.part_starts, len(text))[index : index + 2]
            lines.append("")
            for line in _mark_key_sentences(story, start, end).rstrip().splitlines():
                lines += wrap_line(line, "", "") or [""]
    return "\n".join(lines) + "\n"


def _mark_key_sentences(story: StoredStory, start: int, end: int) -> str:
    """Return the text of `story` from `start` to `end`, with markers around each sentence of its summary."""
    text, segments = story.document.text, []
    for sentence in story.summary.sentences:
        if start <= sentence.start < end:
            segments += [text[start : sentence.start], text[sentence.start : sentence.end]]
            start = sentence.end
    return _KEY_SENTENCE_MARKER.join([*segments, text[start:end]])


def _format_byline(story: StoredStory) -> str:
    """Return the feeds, the publication date and the state of `story`."""
    fields = [
        format_feed_titles(story.feeds),
        f"{datetime.fromtimestamp(story.published):%Y-%m-%d}",
        "" if story.is_read else "unread",
        "saved" if story.is_saved else "",
        story.rating and ("rated up" if story.rating.value > 0 else "rated down"),
    ]
    return " · ".join(filter(None, fields))
