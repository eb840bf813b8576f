"""The output formats of a digest: plain text, Markdown, HTML, Atom (RFC 4287) and JSON."""

import re
import shlex
import shutil
import sys
import textwrap
import uuid
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime

from lxml import etree
from lxml.builder import ElementMaker

from nutgraf.digest.story import Digest, Item, MutedStory, Story
from nutgraf.rendering.html import render_macro
from nutgraf.rendering.summary import (
    DocumentSummary,
    dump_json_line,
    escape_markdown,
    render_markdown_sentence,
    replace_control_characters,
    serialize_summary,
)
from nutgraf.summary import Sentence

_MAX_BYLINE_FEEDS = 3
MUTE_COUNTS_PREFIX = "Hidden by mutes: "
MUTED_HEADING = "Muted stories"
_MIN_LINE_WIDTH = 20
_MAX_LINE_WIDTH = 100
_MAX_PREVIOUS_ENTRIES = 300
_INDENT = "    "
_HTML_TEMPLATE = "digest.html"
_ATOM_NAMESPACE = "http://www.w3.org/2005/Atom"
_ATOM_HEADER_TAGS = ("id", "title", "updated", "author", "generator")
_ATOM = ElementMaker(namespace=_ATOM_NAMESPACE, nsmap={None: _ATOM_NAMESPACE})
_INVALID_XML_CHARACTERS = re.compile("[\ud800-\udfff\ufffe\uffff]")


def render_text(digest: Digest, *, list_muted: bool = False) -> str:
    """Return `digest` as plain text, with its muted stories if `list_muted` is true.

    Lines are wrapped only if standard output is a terminal.
    """
    lines = list(map(replace_control_characters, [_format_heading(digest), _format_overview(digest)]))
    for rank, story in enumerate(digest.stories, 1):
        lines += ["", *wrap_line(f"{story.title} [{story.item.id}]", f"{rank:>2}. ")]
        lines += wrap_line(_format_byline(story))
        for sentence in story.summary.sentences:
            lines += wrap_line(sentence.display_text + _format_attribution(story, sentence), "  - ")
        for report in story.reports:
            if len(story.reports) > 1:
                lines += wrap_line(f"{report.feed_title}: {report.title}")
            if report.link:
                lines.append(_INDENT + report.link)
    if list_muted and digest.muted_stories:
        lines += ["", MUTED_HEADING]
        for muted in digest.muted_stories:
            lines.append(replace_control_characters(f"  - {muted.item.display_title} [{muted.item.id}]"))
            lines += wrap_line(_format_muted_byline(muted))
            if muted.item.link:
                lines.append(_INDENT + muted.item.link)
    if command := _format_rating_command(digest):
        lines += ["", f"To teach it: {command}"]
    return "\n".join(lines) + "\n"


def render_markdown(digest: Digest, *, list_muted: bool = False) -> str:
    """Return `digest` as Markdown: a section for each story, and one for the muted ones if `list_muted`."""
    blocks = [f"# {escape_markdown(_format_heading(digest))}", escape_markdown(_format_overview(digest))]
    for story in digest.stories:
        sentences = [
            render_markdown_sentence(story.document, sentence)
            + escape_markdown(_format_attribution(story, sentence))
            for sentence in story.summary.sentences
        ]
        blocks += [
            f"## {_format_markdown_link(story.title, story.item.link)}",
            f"{escape_markdown(_format_byline(story))} · `{story.item.id}`",
            "\n".join([f"- {sentence}" for sentence in sentences]),
        ]
        if len(story.reports) > 1:
            links = [
                _format_markdown_link(f"{item.feed_title}: {item.title}", item.link) for item in story.reports
            ]
            blocks.append(f"Sources: {' · '.join(links)}")
    if list_muted and digest.muted_stories:
        lines = [
            f"- {_format_markdown_link(muted.item.display_title, muted.item.link)} · "
            f"{escape_markdown(_format_muted_byline(muted))} · `{muted.item.id}`"
            for muted in digest.muted_stories
        ]
        blocks += [f"## {MUTED_HEADING}", "\n".join(lines)]
    if command := _format_rating_command(digest):
        blocks.append(f"To teach it:\n\n    {command}")
    return "\n\n".join(filter(None, blocks)) + "\n"


def render_html(digest: Digest, *, list_muted: bool = False) -> str:
    """Return `digest` as one self-contained HTML page, with its muted stories if `list_muted` is true."""
    return render_macro(
        _HTML_TEMPLATE,
        "render_page",
        heading=_format_heading(digest),
        overview=_format_overview(digest),
        stories=map(_build_story_context, digest.stories),
        muted_heading=MUTED_HEADING,
        muted_stories=_build_muted_contexts(digest) if list_muted else [],
        rating_command=_format_rating_command(digest),
    )


def render_atom(digest: Digest, previous_content: bytes = b"", *, list_muted: bool = False) -> str:
    """Render a digest as an Atom feed.

    Args:
        digest: Each of its stories becomes an entry.
        previous_content: The file that the result replaces. If this function rendered it, its latest
            entries follow the new ones, because a feed reader may not have fetched them yet.
        list_muted: Whether to add an entry that lists the muted stories.

    Returns:
        The XML document.
    """
    new_entries = [_build_atom_entry(story, digest) for story in digest.stories]
    if list_muted and digest.muted_stories:
        new_entries.append(_build_muted_entry(digest))
    new_ids = {entry.findtext("{*}id") for entry in new_entries}
    previous_feed = parse_digest_feed(previous_content)
    previous_entries = [] if previous_feed is None else previous_feed.findall("{*}entry")
    retained_entries = [entry for entry in previous_entries if entry.findtext("{*}id") not in new_ids]
    feed = _ATOM.feed(
        _ATOM.id(_compute_urn("digest", digest.profile or "")),
        _ATOM.title(_sanitize_xml_text(_format_title(digest))),
        _ATOM.updated(format_timestamp(digest.time)),
        _ATOM.author(_ATOM.name("nutgraf")),
        _ATOM.generator("nutgraf"),
        *([_ATOM.subtitle(_sanitize_xml_text(note))] if (note := _format_mute_counts(digest)) else []),
        *new_entries,
        *retained_entries[:_MAX_PREVIOUS_ENTRIES],
    )
    etree.indent(feed)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{etree.tostring(feed, encoding="unicode")}\n'


def render_json(digest: Digest, *, list_muted: bool = False) -> str:
    """Return `digest` as one line of JSON, with its muted stories if `list_muted` is true."""
    return dump_json_line(serialize_digest(digest, list_muted=list_muted))


RENDERERS: dict[str, Callable[..., str]] = {
    "text": render_text,
    "markdown": render_markdown,
    "html": render_html,
    "atom": render_atom,
    "json": render_json,
}


def serialize_digest(digest: Digest, *, list_muted: bool = False) -> dict[str, object]:
    """Return `digest` as the JSON object that the command prints and the server returns.

    Its `muted_stories` is None unless `list_muted` is true.
    """
    muted_stories = (
        {
            **_serialize_item(item),
            "published": format_timestamp(item.published or digest.time),
            "reasons": list(map(asdict, reasons)),
        }
        for item, reasons in digest.muted_stories
    )
    return {
        "profile": digest.profile,
        "time": format_timestamp(digest.time),
        "minutes": round(digest.minutes, 2),
        "more": digest.omitted_count,
        "stories": [_serialize_story(story, digest) for story in digest.stories],
        "problems": [{"source": problem.source, "cause": problem.cause} for problem in digest.problems],
        "muted": digest.mute_counts,
        "muted_stories": list(muted_stories) if list_muted else None,
    }


def parse_digest_feed(content: bytes) -> etree._Element | None:
    """Parse an Atom feed that `render_atom` rendered.

    Args:
        content: The bytes of any file.

    Returns:
        The root element, or None if `content` is anything else.
    """
    if not content.startswith(b"<?xml"):
        return None
    try:
        feed = etree.fromstring(content, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError:
        return None
    entries = feed.findall("{*}entry")
    subtitle_names = ["subtitle"] if feed.findtext("{*}subtitle", "").startswith(MUTE_COUNTS_PREFIX) else []
    expected_names = ["feed", *_ATOM_HEADER_TAGS, *subtitle_names, *["entry"] * len(entries)]
    expected_tags = [f"{{{_ATOM_NAMESPACE}}}{name}" for name in expected_names]
    title_match = re.fullmatch("Digest(?: for (.+))?", feed.findtext("{*}title", ""))
    is_digest_feed = (
        [element.tag for element in (feed, *feed)] == expected_tags
        and feed.findtext("{*}generator") == "nutgraf"
        and title_match is not None
        and feed.findtext("{*}id") == _compute_urn("digest", title_match[1] or "")
        and all(entry.findtext("{*}id", "").startswith("urn:uuid:") for entry in entries)
    )
    return feed if is_digest_feed else None


def wrap_line(line: str, prefix: str = _INDENT, indent: str = _INDENT) -> list[str]:
    """Return `line` after `prefix`, wrapped with `indent` if standard output is a terminal."""
    width = sys.maxsize
    if sys.stdout.isatty():
        width = min(max(shutil.get_terminal_size().columns, _MIN_LINE_WIDTH), _MAX_LINE_WIDTH)
    line = replace_control_characters(line)
    return textwrap.wrap(line, width, initial_indent=prefix, subsequent_indent=indent)


def format_feed_titles(feed_titles: Sequence[str]) -> str:
    """Return the first of `feed_titles`, and the count of the others."""
    omitted_count = len(feed_titles) - _MAX_BYLINE_FEEDS
    omitted_note = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(feed_titles[:_MAX_BYLINE_FEEDS]) + omitted_note


def format_timestamp(unix_time: float) -> str:
    """Return `unix_time` in ISO 8601 format, in UTC."""
    return datetime.fromtimestamp(unix_time, UTC).isoformat(timespec="seconds")


def _format_title(digest: Digest) -> str:
    """Return "Digest for NAME", or "Digest" if `digest` has no profile."""
    return f"Digest for {digest.profile}" if digest.profile else "Digest"


def _format_heading(digest: Digest) -> str:
    """Return the title and local date of `digest`: "Digest for Ada, Friday 8 January 2027"."""
    date = datetime.fromtimestamp(digest.time)
    return f"{_format_title(digest)}, {date:%A} {date.day} {date:%B %Y}"


def _format_overview(digest: Digest) -> str:
    """Return the counts and the reading time of `digest`: "5 stories, about 2 min."."""
    overview = "Nothing new."
    if story_count := len(digest.stories):
        noun = "story" if story_count == 1 else "stories"
        omitted_note = f" {digest.omitted_count:,} more did not fit." if digest.omitted_count else ""
        overview = f"{story_count} {noun}, about {max(round(digest.minutes), 1)} min.{omitted_note}"
    return f"{overview} {_format_mute_counts(digest)}".rstrip()


def _format_mute_counts(digest: Digest) -> str:
    """Return "Hidden by mutes: sports (18), gossip (2).", or "" if no story of `digest` is muted."""
    counts = ", ".join([f"{name} ({count:,})" for name, count in digest.mute_counts.items()])
    return counts and f"{MUTE_COUNTS_PREFIX}{counts}."


def _format_muted_byline(muted: MutedStory) -> str:
    """Return the feed title of `muted`, and the mutes that hid it with their evidence."""
    return f"{muted.item.feed_title} · muted: {', '.join(map(str, muted.reasons))}"


def _format_attribution(story: Story, sentence: Sentence) -> str:
    """Return " (FEED)" for a `sentence` of `story` if the story is merged, or else ""."""
    return f" ({sentence.source})" if len(story.reports) > 1 and sentence.source else ""


def _format_markdown_link(text: str, link: str | None) -> str:
    """Return `text` escaped, as a link unless `link` is None."""
    return f"[{escape_markdown(text)}](<{link}>)" if link else escape_markdown(text)


def _format_byline(story: Story) -> str:
    """Return the titles of the first feeds that have `story`, and the reason for its selection."""
    return f"{format_feed_titles(story.feeds)} · {story.why}"


def _format_rating_command(digest: Digest) -> str | None:
    """Return the shell command that rates a story, or None if `digest` has no profile or no stories."""
    if digest.profile is None or not digest.stories:
        return None
    return f"nutgraf profile rate {shlex.quote(digest.profile)} up|down ID"


def _build_story_context(story: Story) -> dict[str, object]:
    """Return the values of `story` that the HTML template uses."""
    return {
        "id": story.item.id,
        "title": story.title,
        "link": story.item.link,
        "byline": _format_byline(story),
        "document": story.document,
        "sentences": [
            (sentence, _format_attribution(story, sentence)) for sentence in story.summary.sentences
        ],
        "sources": list(map(_serialize_item, story.reports)),
    }


def _build_muted_contexts(digest: Digest) -> list[dict[str, object]]:
    """Return the values of each muted story of `digest` that the HTML template uses."""
    return [
        {**_serialize_item(muted.item), "byline": _format_muted_byline(muted)}
        for muted in digest.muted_stories
    ]


def _serialize_item(item: Item) -> dict[str, object]:
    """Return the id, title, link and feed title of `item` as a JSON object."""
    return {"id": item.id, "title": item.display_title, "link": item.link, "feed": item.feed_title}


def _serialize_story(story: Story, digest: Digest) -> dict[str, object]:
    """Return `story` as a JSON object. An undated story gets the time of `digest`."""
    item = story.item
    summary = serialize_summary(DocumentSummary(story.document, story.summary))
    return {
        "id": item.id,
        "title": story.title,
        "link": item.link,
        "published": format_timestamp(item.published or digest.time),
        "feeds": story.feeds,
        "items": [duplicate.id for duplicate in story.items],
        "why": story.why,
        "score": story.score,
        "rating": story.rating and {"id": story.rating.id, "value": story.rating.value},
        "text": summary["text"],
        "sentences": summary["sentences"],
        "reasons": list(map(asdict, story.reasons)),
        "sources": list(map(_serialize_item, story.reports)),
    }


def _build_atom_entry(story: Story, digest: Digest) -> etree._Element:
    """Return the `entry` element of `story`. An undated story gets the time of `digest`."""
    item = story.item
    content = render_macro(_HTML_TEMPLATE, "render_atom_content", story=_build_story_context(story))
    return _ATOM.entry(
        _ATOM.id(_compute_urn("story", item.id)),
        _ATOM.title(_sanitize_xml_text(story.title), type="text"),
        *([_ATOM.link(href=item.link)] if item.link else []),
        _ATOM.published(format_timestamp(item.published or digest.time)),
        _ATOM.updated(format_timestamp(digest.time)),
        _ATOM.content(_sanitize_xml_text(content), type="html"),
    )


def _build_muted_entry(digest: Digest) -> etree._Element:
    """Return the `entry` element that lists the muted stories of `digest`. Each run replaces it."""
    content = render_macro(_HTML_TEMPLATE, "render_muted_list", muted_stories=_build_muted_contexts(digest))
    return _ATOM.entry(
        _ATOM.id(_compute_urn("muted", digest.profile or "")),
        _ATOM.title(_sanitize_xml_text(_format_mute_counts(digest)), type="text"),
        _ATOM.updated(format_timestamp(digest.time)),
        _ATOM.content(_sanitize_xml_text(content), type="html"),
    )


def _sanitize_xml_text(text: str) -> str:
    """Replace the control characters in `text`, and the other characters that XML forbids."""
    return _INVALID_XML_CHARACTERS.sub("\ufffd", replace_control_characters(text))


def _compute_urn(resource_type: str, name: str) -> str:
    """Return the stable Atom id of the `resource_type` called `name`, ignoring letter case."""
    return uuid.uuid5(uuid.NAMESPACE_URL, f"nutgraf:{resource_type}:{name.casefold()}").urn
