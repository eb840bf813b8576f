"""The sources of a digest, and the parsing of their content into feed items, feed links or one document."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from nutgraf import limits
from nutgraf.digest.sources.entries import normalize_title, remove_secrets, resolve_link
from nutgraf.digest.sources.feeds import parse_json_feed, parse_xml_feed
from nutgraf.digest.story import Item, compute_short_id
from nutgraf.errors import InputError
from nutgraf.readers.formats import Content
from nutgraf.readers.markup import parse_html
from nutgraf.readers.reader import parse_content
from nutgraf.readers.urls import (
    get_netloc,
    get_trusted_netlocs,
    inherit_credentials,
    is_host_allowed,
    is_url,
    redact_url,
    remove_credentials,
)
from nutgraf.utils.strings import replace_surrogates

_FEED_SCHEME = re.compile(r"^feed:(?:(?=https?:)|(//))", re.IGNORECASE)

FEED_SUFFIXES = (".xml", ".rss", ".atom", ".rdf", ".json", ".opml")
_FEED_MEDIA_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json")

_DETECTION_PREFIX_BYTES = 8192
_XML_PROLOG = r"(?is)\s*+(?:<!--.*?-->\s*+|<!DOCTYPE[^>\[]*+\[.*?\]\s*>\s*+|<[?!][^>]*+>\s*+)*+"
_PHP_WARNING = r"(?:<br ?/?>\s*<b>)?(?:Warning|Notice|Deprecated)\b.*?<\?xml [^>]*+>\s*+"
_FORMAT_PATTERNS = {
    "xml": re.compile(rf"{_XML_PROLOG}(?:{_PHP_WARNING})?<(?:\w+:)?(?:rss|feed|RDF)[\s>]"),
    "opml": re.compile(rf"{_XML_PROLOG}<opml[\s>]"),
    "json": re.compile(r'\s*+\{\s*+"'),
    "html": re.compile(rf"{_XML_PROLOG}<(?:html|head|meta|link|title)[\s>]"),
}


@dataclass(frozen=True, slots=True)
class Source:
    """A feed, an OPML file, a directory or a document that a digest reads.

    Attributes:
        location: A URL or an absolute path.
        is_trusted: Whether the local user supplied it. Only then may it be a path or a private host.
        title: The title from the OPML file that lists it, or "".
        requires_feed: Whether a plain document at `location` is an error instead of a story.
    """

    location: str
    is_trusted: bool = False
    title: str = ""
    requires_feed: bool = False

    @classmethod
    def from_user_input(cls, location: str) -> Source:
        """Return a trusted source for `location`, a path or a URL that the local user typed."""
        location = normalize_feed_url(location)
        # Unlike `Path.resolve`, `abspath` preserves symbolic links.
        return cls(location if is_url(location) else os.path.abspath(location), is_trusted=True)  # noqa: PTH100

    def create_child(self, url: str, title: str) -> Source:
        """Return the source for the feed that this source lists with `url` and `title`.

        A trusted file passes its trust to any URL. A trusted URL passes it only to the same server.
        """
        inherits_trust = not is_url(self.location) or (
            bool(get_netloc(url)) and is_host_allowed(url, self.trusted_netlocs)
        )
        is_trusted = self.is_trusted and inherits_trust and is_url(url)
        return Source(inherit_credentials(url, self.location), is_trusted, title, requires_feed=True)

    @property
    def trusted_netlocs(self) -> list[str]:
        """The netlocs that this source and its links may reach even if their IP address is private."""
        return get_trusted_netlocs(self.location) if self.is_trusted and is_url(self.location) else []

    @property
    def key(self) -> str:
        """The cache key. It includes the trust level, so an untrusted source cannot read trusted content."""
        return replace_surrogates(f"{'owner' if self.is_trusted else 'other'} {self.location}")

    @property
    def id(self) -> str:
        """The subscription id, which distinguishes sources that have the same `name`."""
        return compute_short_id(self.location)

    @property
    def item_namespace(self) -> str:
        """The string from which item ids are derived. It includes the query, so it is never displayed."""
        return replace_surrogates(remove_credentials(self.location))

    @property
    def name(self) -> str:
        """The location for display, without secrets."""
        return replace_surrogates(redact_url(self.location))

    @property
    def short_name(self) -> str:
        """The netloc of a URL, or the last component of a path."""
        return get_netloc(self.name) if is_url(self.location) else Path(self.name).name


def normalize_feed_url(location: str) -> str:
    """Return `location` with the `feed:` scheme of browsers converted to http(s). A path is unchanged."""
    url = _FEED_SCHEME.sub(lambda match: "https://" if match[1] else "", location.strip())
    return replace_surrogates(url) if is_url(url) else location


class Listing(NamedTuple):
    """The parsed content of a source.

    Attributes:
        title: The feed's title, or "".
        items: The entries of a feed, or the one item of a document.
        links: The URL and the title of each feed that an OPML file or a web page lists.
        is_feed: Whether the source is a feed or a list of feeds, and not a document.
    """

    title: str = ""
    items: Sequence[Item] = ()
    links: Sequence[tuple[str, str]] = ()
    is_feed: bool = True


def read_listing(
    content: Content, source_location: str, final_url: str = "", *, requires_feed: bool = False
) -> Listing:
    """Parse a feed, an OPML file, a web page that links to a feed, or a document.

    Args:
        content: The bytes of the source.
        source_location: The path or URL from which item ids are derived.
        final_url: The URL after redirects, or "" for a file.
        requires_feed: Whether a plain document is an error.

    Returns:
        The items or the feed links of `content`.

    Raises:
        InputError: If `content` is malformed or too large, or is a document where a feed is expected.
    """
    format_name = _detect_format(content)
    if format_name in ("xml", "json", "opml"):
        limits.check_byte_count(len(content.data), limits.MAX_FEED_BYTES, "the feed is")
        text = content.decode()
        if format_name == "opml":
            return Listing(links=parse_opml(text, final_url))
        parse_feed = parse_xml_feed if format_name == "xml" else parse_json_feed
        title, items = parse_feed(text, source_location, final_url)
        # A link that several items share leads to the home page, not to an article.
        link_counts = Counter(item.link for item in items)
        items = [replace(item, is_teaser=False) if link_counts[item.link] > 1 else item for item in items]
        return Listing(title, [item for item in items if item.title or item.document.text])

    should_discover_feed = format_name == "html" and (requires_feed or _is_home_page(final_url))
    if should_discover_feed and (feed_url := _discover_feed_url(content, final_url)) is not None:
        return Listing(links=[(feed_url, "")])
    if requires_feed or content.suffix.lower() in FEED_SUFFIXES or content.media_type in _FEED_MEDIA_TYPES:
        if format_name == "html":
            description = "a web page that links to no feed"
        else:
            description = "not a feed" if content.data else "empty"
        raise InputError(f"the source is {description}: use the URL of an RSS, Atom or JSON feed")

    document = parse_content(content)
    item_id = compute_short_id(source_location, document.text)
    link = resolve_link(remove_secrets(final_url, final_url), "")
    return Listing(
        items=[Item(item_id, normalize_title(document.title or ""), document, link)], is_feed=False
    )


def parse_opml(text: str, base_url: str) -> list[tuple[str, str]]:
    """Return the URL, resolved against `base_url`, and the title of each feed in the OPML `text`.

    Raises:
        InputError: If `text` is truncated, lists no feeds, or is over an HTML limit.
    """
    if not re.search(r"</opml\s*>", text, re.IGNORECASE):
        raise InputError(
            "the file has no </opml> end tag, so it is truncated or is not OPML: export it again"
        )
    titles_by_url = {}
    # The HTML parser accepts the unescaped ampersands and the letter case of exported files.
    for outline in parse_html(text).iter("outline"):
        if url := outline.get("xmlurl", "").strip():
            title = normalize_title(outline.get("title") or outline.get("text") or "")
            titles_by_url[normalize_feed_url(_resolve_url(url, base_url))] = title
    if not titles_by_url:
        raise InputError("the OPML file lists no feeds: each outline needs an xmlUrl")
    return list(titles_by_url.items())


def _detect_format(content: Content) -> str | None:
    """Return the key in `_FORMAT_PATTERNS` that matches the start of `content`, or None."""
    try:
        prefix = content._replace(data=content.data[:_DETECTION_PREFIX_BYTES]).decode()
    except InputError:  # a binary format, such as PDF
        return None
    return next((name for name, pattern in _FORMAT_PATTERNS.items() if pattern.match(prefix)), None)


def _is_home_page(url: str) -> bool:
    """Return whether `url` is not empty and has neither a path nor a query."""
    parts = urlsplit(url)
    return bool(url) and parts.path in ("", "/") and not parts.query


def _discover_feed_url(content: Content, base_url: str) -> str | None:
    """Return the first feed link of an HTML page. Later ones are other formats of it, or comment feeds."""
    page = parse_html(content.decode())
    if (base_element := page.find(".//base[@href]")) is not None:
        base_url = _resolve_url(base_element.get("href"), base_url)
    for link in page.iterfind(".//link[@href][@type]"):
        if link.get("type").lower() in _FEED_MEDIA_TYPES:
            return _resolve_url(link.get("href"), base_url)
    return None


def _resolve_url(url: str, base_url: str) -> str:
    """Resolve `url` against `base_url`. An invalid URL is returned unchanged, and fails when fetched."""
    try:
        return urljoin(base_url, url.strip())
    except ValueError:
        return url
