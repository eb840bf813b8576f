"""Parse RSS, Atom and JSON Feed (versions 1 and 1.1) into items."""

import calendar
import html
import io
import json
import re
from collections.abc import Callable
from typing import Any

import feedparser

from nutgraf import limits
from nutgraf.digest.sources.entries import (
    FeedLocation,
    build_item,
    compute_entry_id,
    get_base_url,
    normalize_title,
    parse_body,
    parse_preformatted_body,
    resolve_link,
)
from nutgraf.digest.story import Item
from nutgraf.document import Document
from nutgraf.errors import InputError, OptionError
from nutgraf.profiles.repository import parse_timestamp
from nutgraf.readers.markup import parse_html

_MAX_XML_DECLARATION_OFFSET = 8192  # A server's warning may precede the declaration.
_MAX_HTML_TITLE_CHARS = 2000
_MAX_MEDIA_PREFIX_COUNT = 10
_CAPTION_TAG = "nutgrafcaption"  # feedparser stores an unknown element's text under its name.

_ROOT_END_TAG = re.compile(r"</(?:\w+:)?(?:rss|feed|RDF)\s*>", re.IGNORECASE)
_LONG_ENTITY = re.compile(r"<!ENTITY[^>]{200}")  # feedparser would expand it at each use, without a limit.
_MEDIA_NAMESPACE_PREFIX = re.compile(r"""xmlns:([\w.-]{1,40})\s*=\s*["']https?://search\.yahoo\.com/mrss""")
_REDDIT_ARTICLE_LINK = re.compile(r'<a href="([^"]++)">\[link\]</a>')
# The semicolon is required: `html.unescape` alone would change "R&D&copy" and "a=1&notes=2".
_CHARACTER_REFERENCE = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z]\w{1,31});")


def parse_xml_feed(text: str, source_location: str, final_url: str) -> tuple[str, list[Item]]:
    """Parse an RSS or Atom feed.

    Args:
        text: The decoded XML.
        source_location: The path or URL of the source.
        final_url: The URL after redirects, or "" for a file.

    Returns:
        The feed's title and its items.

    Raises:
        InputError: If `text` is truncated, is not XML, or declares an oversized entity.
    """
    if _LONG_ENTITY.search(text):
        raise InputError(
            "the feed has an XML entity declaration of 200 characters or more, which is unsafe to expand"
        )
    original_result = resolved_result = _run_feedparser(text, "")
    location = FeedLocation(source_location, final_url, final_url or original_result.feed.get("link", ""))
    # feedparser resolves a nested xml:base only under an absolute base URL, but then rewrites guids too.
    # Ids therefore come from the first pass, and links and text from a second one.
    renamed_text = _rename_captions(text)
    if renamed_text != text or "xml:base" in text:
        base_url = resolve_link(get_base_url(location.base_url), "") or "file:///"
        resolved_result = _run_feedparser(renamed_text, base_url)
    entry_pairs = list(zip(original_result.entries, resolved_result.entries, strict=False))
    entry_pairs = _limit_entries(entry_pairs, lambda pair: _get_xml_timestamp(pair[0]))
    items = [_build_xml_item(*pair, location) for pair in entry_pairs]
    return normalize_title(_extract_xml_title(original_result.feed)), items


def parse_json_feed(text: str, source_location: str, final_url: str) -> tuple[str, list[Item]]:
    """Parse a JSON Feed.

    Args:
        text: The decoded JSON, which starts with an object.
        source_location: The path or URL of the source.
        final_url: The URL after redirects, or "" for a file.

    Returns:
        The feed's title and its items.

    Raises:
        InputError: If `text` is not valid JSON, or has no `items` list.
    """
    try:
        feed = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the feed is truncated or is not valid JSON ({error})") from error
    if not isinstance(feed.get("items"), list):
        raise InputError('the source is JSON, but not a JSON Feed: "items" is missing or is not a list')
    entries = _limit_entries(
        [entry for entry in feed["items"] if isinstance(entry, dict)], _get_json_timestamp
    )
    location = FeedLocation(source_location, final_url, final_url or _get_string(feed, "home_page_url"))
    items = [_build_json_item(entry, location) for entry in entries]
    return normalize_title(_decode_references(_get_string(feed, "title"))), items


def _limit_entries[Entry](
    entries: list[Entry], get_timestamp: Callable[[Entry], float | None]
) -> list[Entry]:
    """Return `entries`, or only the newest `limits.MAX_FEED_ITEMS` if there are more."""
    if len(entries) <= limits.MAX_FEED_ITEMS:
        return entries
    return sorted(entries, key=lambda entry: -(get_timestamp(entry) or 0))[: limits.MAX_FEED_ITEMS]


def _run_feedparser(text: str, base_url: str) -> Any:
    """Parse `text`, resolving links against `base_url` if it is not empty."""
    start_offset = max(text.find("<?xml ", 0, _MAX_XML_DECLARATION_OFFSET), 0)
    try:
        # feedparser would treat bytes as a file name. Its HTML sanitizer is slow, and only text is retained.
        parsed = feedparser.parse(
            io.BytesIO(text[start_offset:].lstrip().encode(errors="replace")),
            response_headers={"content-type": "application/xml; charset=utf-8", "content-location": base_url},
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except Exception as error:  # The lenient parser can raise any exception type.
        raise InputError("the feed is not valid XML") from error
    if parsed.bozo and not _ROOT_END_TAG.search(text):
        raise InputError("the feed is truncated or is not valid XML")
    return parsed


def _rename_captions(text: str) -> str:
    """Rename `media:description` elements, which feedparser does not distinguish from `description`."""
    prefixes = ["media", *dict.fromkeys(_MEDIA_NAMESPACE_PREFIX.findall(text))][:_MAX_MEDIA_PREFIX_COUNT]
    prefix_pattern = "|".join(map(re.escape, prefixes))
    return re.sub(
        rf"<(/?)(?:{prefix_pattern}):description(?:\s[^<>]*?)?(/?)>", rf"<\1{_CAPTION_TAG}\2>", text
    )


def _build_xml_item(original_entry: Any, resolved_entry: Any, location: FeedLocation) -> Item:
    """Build an item from the results of the first and the second feedparser pass over one entry."""
    guid, title = original_entry.get("id", ""), _extract_xml_title(original_entry)
    # feedparser uses the guid as the link if there is none. A guid must not be resolved as a relative URL.
    is_link_guid = original_entry.get("guidislink") and original_entry.get("link") == original_entry.get("id")
    bodies = _get_bodies(original_entry)
    document = _parse_longest_body(bodies)
    href = _find_reddit_article_link(bodies) or original_entry.get("link", "")
    original_link = resolve_link(href, "" if is_link_guid else location.base_url)
    item_id = compute_entry_id(location.source_location, guid, title, original_link, document.text)

    if (resolved_bodies := _get_bodies(resolved_entry)) != bodies:
        bodies, document = resolved_bodies, _parse_longest_body(resolved_bodies)
    if not document.text:
        caption = parse_body(resolved_entry.get(_CAPTION_TAG, ""), is_html=True)
        fallbacks = [*map(parse_preformatted_body, bodies), caption]
        document = next((fallback for fallback in fallbacks if fallback.text), document)

    base_url, contents = get_base_url(location.base_url), resolved_entry.get("content", ())
    external_contents = [content for content in contents if content.get("src")]
    links = [
        resolve_link(_find_reddit_article_link(bodies), base_url),
        None if is_link_guid else resolve_link(resolved_entry.get("link", ""), base_url),
        *(resolve_link(content["src"], content.get("base") or base_url) for content in external_contents),
        original_link if is_link_guid else None,
    ]
    return build_item(
        location,
        item_id=item_id,
        title=title,
        link=next(filter(None, links), None),
        document=document,
        has_content_field=any(_is_text_field(content) and not content.get("src") for content in contents),
        published=_get_xml_timestamp(resolved_entry),
        category=next(
            (tag.get("label") or tag.get("term") or "" for tag in resolved_entry.get("tags", ())), ""
        ),
    )


def _get_bodies(entry: Any) -> dict[str, bool]:
    """Map each content and summary string of `entry` to whether it is HTML."""
    fields = filter(_is_text_field, [*entry.get("content", ()), entry.get("summary_detail", {})])
    return {field["value"]: "html" in field["type"] for field in fields}


def _is_text_field(field: dict[str, Any]) -> bool:
    """Return whether the content or summary `field` holds plain text, HTML or XHTML."""
    return isinstance(field.get("value"), str) and field["type"].startswith(("text/", "application/xhtml"))


def _parse_longest_body(bodies: dict[str, bool]) -> Document:
    """Parse `bodies`, and return the document with the longest text."""
    documents = [parse_body(body, is_html=is_html) for body, is_html in bodies.items()]
    return max(documents, key=lambda document: len(document.text), default=Document(""))


def _find_reddit_article_link(bodies: dict[str, bool]) -> str:
    """Return the article URL in the first of `bodies`, or "". A Reddit entry's link leads to its comments."""
    match = _REDDIT_ARTICLE_LINK.search(next(iter(bodies), ""))
    return html.unescape(match[1]) if match else ""


def _extract_xml_title(feed_or_entry: Any) -> str:
    """Return the title of `feed_or_entry` as plain text."""
    title = feed_or_entry.get("title", "")
    if title and "html" in feed_or_entry.get("title_detail", {}).get("type", ""):
        root = parse_html(f"<p>{title[:_MAX_HTML_TITLE_CHARS]}")
        return "".join(root.xpath("//text()[not(parent::script|parent::style)]"))
    return title


def _get_xml_timestamp(entry: dict[str, Any]) -> float | None:
    """Return the publication or update time of `entry`, or None if it is missing or implausible."""
    # `dict.get` bypasses the key aliases of feedparser's dictionary, which emit a deprecation warning.
    utc_time = dict.get(entry, "published_parsed") or dict.get(entry, "updated_parsed")
    return calendar.timegm(utc_time) if utc_time and 1970 < utc_time.tm_year < 3000 else None


def _build_json_item(entry: dict[str, Any], location: FeedLocation) -> Item:
    """Build an item from one `entry` of a JSON Feed."""
    html_body, text_body = _get_string(entry, "content_html"), _get_string(entry, "content_text")
    guid, title, tags = str(entry.get("id") or ""), _get_string(entry, "title"), entry.get("tags")
    href = _get_string(entry, "url") or _get_string(entry, "external_url")
    document = parse_body(html_body or text_body or _get_string(entry, "summary"), is_html=bool(html_body))
    original_link = resolve_link(href, location.base_url)
    return build_item(
        location,
        item_id=compute_entry_id(location.source_location, guid, title, original_link, document.text),
        title=_decode_references(title),
        link=resolve_link(href, get_base_url(location.base_url)),
        document=document if document.text else parse_preformatted_body(html_body),
        has_content_field=bool(html_body or text_body),
        published=_get_json_timestamp(entry),
        category=tags[0] if isinstance(tags, list) and tags and isinstance(tags[0], str) else "",
    )


def _decode_references(title: str) -> str:
    """Decode HTML character references, which publishing systems leave in plain-text titles."""
    return _CHARACTER_REFERENCE.sub(lambda match: html.unescape(match[0]), title)


def _get_string(json_object: dict[str, Any], key: str) -> str:
    """Return `json_object[key]`, or "" if it is missing or is not a string."""
    return value if isinstance(value := json_object.get(key), str) else ""


def _get_json_timestamp(entry: dict[str, Any]) -> float | None:
    """Return the publication or modification time of `entry`, or None if it is missing or invalid."""
    try:
        return parse_timestamp(_get_string(entry, "date_published") or _get_string(entry, "date_modified"))
    except OptionError:
        return None
