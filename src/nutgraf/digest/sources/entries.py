"""Convert the fields of a feed entry, in any feed format, to an `Item` with a safe link and a stable id."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote, unquote_plus, urljoin, urlsplit

from nutgraf.digest.claims import Claims
from nutgraf.digest.counters import remove_counters
from nutgraf.digest.story import Item, compute_short_id
from nutgraf.document import Document
from nutgraf.errors import InputError
from nutgraf.readers.blocks import assemble_document, build_text_block, normalize_whitespace
from nutgraf.readers.markup import extract_blocks
from nutgraf.readers.urls import get_netloc, is_url, remove_credentials
from nutgraf.utils.strings import replace_surrogates

_MAX_TITLE_CHARS = 300
_MAX_LINK_CHARS = 4000
_MIN_COMPLETE_SUMMARY_CHARS = 1500  # A shorter summary field is a teaser.
_MIN_COMPLETE_CONTENT_CHARS = 400  # A shorter content field is a teaser.
_TRUNCATION_SUFFIX_CHARS = 40
_MIN_SECRET_CHARS = 16  # A query value of this length with a digit is a secret under any name.
_MIN_SHARED_WORD_FRACTION = 1 / 3  # of the shorter item's words, for two items to be versions of one entry
_COMPARED_PREFIX_CHARS = 20_000

_TRUNCATION_MARKER = re.compile(
    r"(?i)(?:\.\.\.|…|\b(?:read more|continue reading|full (?:story|article)))\W*$"
)
# The paragraphs that WordPress, Reddit and Hacker News add to every entry.
_BOILERPLATE = re.compile(
    r"The post .{1,400} (?:appeared first|first appeared) on .{1,200}|submitted by /u/.{1,60}\[comments\]"
    r"|Comments|(?:(?:Article|Comments) URL|Points|# Comments): \S+"
)
_HTML_TAG = re.compile(r"(?i)</[a-z][\w:]*+>|<(?:br|p|img|hr|li)(?:\s[^<>]*+|/)?>")  # does not match "0<p<1"
_PLAIN_PARAGRAPHS = re.compile(r"(?:\s*+<p>[^<&\0]*+(?:&(?:amp|quot|lt|gt|#39|#x27);[^<&\0]*+)*+</p>)++\s*+")
_PRE_TAG = re.compile(r"(?i)<(/?)pre(?=[\s>])")
_BLANK_LINE = re.compile(r"\n\s*\n")
_WORD = re.compile(r"[\u3040-\u9fff]{2}|\w{4,}")
_MEDIA_FILE_SUFFIX = re.compile(r"(?i)\.(?:mp[34]|m4[av]|ogg|opus|wav|mov|webm|jpe?g|png|gif|zip)(?:$|[?#])")
_UNSAFE_URL_CHARACTER = re.compile(r'[\0-\x20"<>\\`\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]')
_SECRET_PARAMETER_NAME = re.compile(r"(?i)token|key|secret|pass|pwd|auth|sig|session|credential")


class FeedLocation(NamedTuple):
    """The origin of a feed.

    Attributes:
        source_location: The path or URL of the source.
        final_url: The URL after redirects, or "" for a file.
        base_url: The base for relative links: `final_url`, or for a file the home page that it declares.
    """

    source_location: str
    final_url: str
    base_url: str


def build_item(
    location: FeedLocation,
    *,
    item_id: str,
    title: str,
    link: str | None,
    document: Document,
    has_content_field: bool,
    published: float | None,
    category: str,
) -> Item:
    """Normalize the fields of a feed entry, and detect whether it is a teaser.

    Args:
        location: The origin of the feed.
        item_id: The result of `compute_entry_id`.
        title: The plain-text title, or "".
        link: The result of `resolve_link`.
        document: The body.
        has_content_field: Whether the entry has a content field, and not only a summary field.
        published: The publication time, as a Unix timestamp.
        category: The first tag, or "".

    Returns:
        The item, without its source and revision.
    """
    link = sanitize_link(link, location.source_location, location.final_url)
    min_chars = _MIN_COMPLETE_CONTENT_CHARS if has_content_field else _MIN_COMPLETE_SUMMARY_CHARS
    # An entry without a title is a microblog post, which is complete at any length.
    is_short = bool(title) and len(document.text) < min_chars
    is_truncated = _TRUNCATION_MARKER.search(document.text[-_TRUNCATION_SUFFIX_CHARS:]) is not None
    has_page = link is not None and not _MEDIA_FILE_SUFFIX.search(link)
    return Item(
        item_id,
        normalize_title(title),
        document,
        link,
        published,
        normalize_title(category) or None,
        is_teaser=has_page and (is_short or is_truncated),
    )


def normalize_title(title: str) -> str:
    """Return `title` on one line, truncated to the maximum title length."""
    line = normalize_whitespace(replace_surrogates(title))
    return line if len(line) <= _MAX_TITLE_CHARS else line[: _MAX_TITLE_CHARS - 1] + "…"


def parse_body(body: str, *, is_html: bool) -> Document:
    """Return the document for an entry's `body`, which is plain text unless `is_html` is true."""
    if not is_html or not _HTML_TAG.search(body):
        text = replace_surrogates(html.unescape(body) if is_html else body)
        paragraphs = map(normalize_whitespace, _BLANK_LINE.split(text))
        return Document("\n\n".join(filter(None, paragraphs)))
    try:
        if _PLAIN_PARAGRAPHS.fullmatch(body):  # An HTML parser takes longer to create than to run on these.
            texts = replace_surrogates(body).replace("<p>", "").split("</p>")
            blocks = [build_text_block(html.unescape(text), "prose") for text in texts]
        else:
            blocks = [block for block in extract_blocks(body) if block.kind not in ("code", "boilerplate")]
        return assemble_document([block for block in blocks if not _BOILERPLATE.fullmatch(block.text)])
    except InputError:  # The HTML is nested too deeply. The entry's title and link remain usable.
        return Document("")


def parse_preformatted_body(body: str) -> Document:
    """Parse the HTML `body` including its `<pre>` elements, which `parse_body` skips as code.

    The result is empty if there is no such element.
    """
    if not _PRE_TAG.search(body):
        return Document("")
    return parse_body(_BLANK_LINE.sub("<br><br>", _PRE_TAG.sub(r"<\1div", body)), is_html=True)


def get_base_url(url: str) -> str:
    """Return `url` without the credentials, query and fragment, which a relative link would inherit."""
    return re.split("[?#]", remove_credentials(url), maxsplit=1)[0]


def resolve_link(href: str, base_url: str) -> str | None:
    """Resolve `href` against `base_url` to an escaped http(s) URL without credentials, or else to None."""
    href = href.strip()
    try:
        link = href if is_url(href) or not href else urljoin(base_url, href)
    except ValueError:
        return None
    if not is_url(link) or len(link) > _MAX_LINK_CHARS or not get_netloc(link):
        return None
    return _UNSAFE_URL_CHARACTER.sub(
        lambda match: quote(match[0]), replace_surrogates(remove_credentials(link))
    )


def sanitize_link(link: str | None, *feed_urls: str) -> str | None:
    """Remove the secret query parameters of a feed's URL from the link of one of its items.

    Args:
        link: An absolute http(s) URL without credentials, or None.
        *feed_urls: The feed's URL, before and after redirects. File paths are ignored.

    Returns:
        The link, or None if it refers to the feed itself.
    """
    for feed_url in feed_urls:
        if link is None or not is_url(feed_url) or not get_netloc(feed_url):
            continue
        is_same_path = get_netloc(link) == get_netloc(feed_url) and (
            urlsplit(link).path.rstrip("/") == urlsplit(feed_url).path.rstrip("/")
        )
        parameters = _parse_query(link)
        if is_same_path and (not parameters or parameters == _parse_query(feed_url)):
            return None
        link = remove_secrets(link, feed_url)
        if is_same_path and not urlsplit(link).query:
            return None
    return link


def remove_secrets(link: str, source_url: str) -> str:
    """Return `link` without the query parameters that have the value of a secret in `source_url`."""
    secrets = {
        value
        for name, value in _parse_query(source_url)
        if _SECRET_PARAMETER_NAME.search(name)
        or (len(value) >= _MIN_SECRET_CHARS and re.search(r"\d", value))
    } - {""}
    if not secrets:
        return link
    parts = urlsplit(link)
    fields = [field for field in parts.query.split("&") if _parse_query_field(field)[1] not in secrets]
    return parts._replace(query="&".join(fields)).geturl()


def compute_entry_id(source_location: str, guid: str, title: str, link: str | None, text: str) -> str:
    """Hash `source_location` with an entry's `guid`, or with its `title`, `link` and `text` if it has none.

    The history stores these ids, so the arguments for an unchanged entry must never change.
    """
    if guid:
        return compute_short_id(source_location, guid)
    return compute_short_id(source_location, link or title, text or title)


def reuse_cached_ids(items: Sequence[Item], cached_items: Sequence[Item]) -> Sequence[Item]:
    """Restore the id of each item whose id changed only because a live counter in it did.

    The id of an entry without a unique guid is derived from its text, including any counters.

    Args:
        items: The items as parsed.
        cached_items: The feed's items in the previous run.

    Returns:
        The same items, some with the id of one of `cached_items`.
    """
    id_counts = Counter(item.id for item in items)
    unmatched_items = {
        (cached.link, remove_counters(cached.title)): cached
        for cached in cached_items
        if id_counts[cached.id] != 1
    }
    if not unmatched_items:
        return items
    result = []
    for item in items:
        key = (item.link, remove_counters(item.title))
        if key in unmatched_items and _is_counter_update(item, unmatched_items[key]):
            result.append(replace(item, id=unmatched_items.pop(key).id))
        else:
            result.append(item)
    return result


def assign_ids(
    items: Sequence[Item], stored_ids: Collection[str], find_previous_item: Callable[[str], Item | None]
) -> list[Item]:
    """Make the ids of a feed's items unique and stable between runs, and set the `revision` of each item.

    An id that several items share, or that the feed reuses for another story, stays with the item that
    had it before. The other items get an id derived from their content.

    Args:
        items: The items as parsed, with ids derived from their guids.
        stored_ids: The ids that the feed's items had in the previous run.
        find_previous_item: Returns the item that last had an id, or None.

    Returns:
        The items in feed order, without exact duplicates.
    """
    groups: dict[str, dict[str, Item]] = defaultdict(dict)  # by parsed id, then by content id
    distinct_items: dict[str, Item] = {}
    for item in items:
        content_id = compute_short_id(item.id, item.title, item.document.text)
        groups[item.id].setdefault(content_id, item)
        distinct_items.setdefault(content_id, item)
    assigned_ids = {}
    for parsed_id, group in groups.items():
        candidates = {content_id: item for content_id, item in group.items() if content_id not in stored_ids}
        if owner_content_id := _find_id_owner(
            candidates, find_previous_item(parsed_id), is_shared_id=len(group) > 1
        ):
            assigned_ids[owner_content_id] = parsed_id
    result = []
    for content_id, item in distinct_items.items():
        item_id = assigned_ids.get(content_id, content_id)
        signature = Claims(item.title, item.document.text).signature
        result.append(replace(item, id=item_id, revision=compute_short_id(item_id, signature)))
    return result


def _is_counter_update(item: Item, cached: Item) -> bool:
    """Return whether `item` has live counters, and is otherwise the same as `cached`."""
    text = remove_counters(item.get_text())
    # A fetched article replaces the cached teaser, so only the link and the title can be compared.
    is_teaser_replaced = item.is_teaser and not cached.is_teaser
    return text != item.get_text().lower() and (
        is_teaser_replaced or text == remove_counters(cached.get_text())
    )


def _find_id_owner(candidates: dict[str, Item], previous: Item | None, *, is_shared_id: bool) -> str | None:
    """Return the key of the candidate that is a version of `previous`, or the only one if the id is new."""
    if previous is None:
        return None if is_shared_id else next(iter(candidates), None)
    matches = {key: item for key, item in candidates.items() if item.title == previous.title}
    if len(matches) == 1 and previous.title:
        return next(iter(matches))
    if not matches and not is_shared_id:
        matches = candidates
    # An identical text outranks any word overlap.
    similarities = {
        key: (item.document.text == previous.document.text, _compute_word_overlap(item, previous))
        for key, item in matches.items()
    }
    best_key = max(similarities, key=similarities.__getitem__, default=None)
    return best_key if best_key and similarities[best_key] >= (False, _MIN_SHARED_WORD_FRACTION) else None


def _compute_word_overlap(item: Item, other: Item) -> float:
    """Return the fraction of the shorter item's distinct words that both `item` and `other` contain."""
    words = set(_WORD.findall(item.get_text(_COMPARED_PREFIX_CHARS).lower()))
    other_words = set(_WORD.findall(other.get_text(_COMPARED_PREFIX_CHARS).lower()))
    return len(words & other_words) / max(min(len(words), len(other_words)), 1)


def _parse_query(url: str) -> set[tuple[str, str]]:
    """Return the decoded names and values of the query of `url`."""
    return {_parse_query_field(field) for field in urlsplit(url).query.split("&") if field}


def _parse_query_field(field: str) -> tuple[str, str]:
    """Decode `name=value`. A `field` without "=" is a value without a name."""
    name, separator, value = field.partition("=")
    return (unquote_plus(name), unquote_plus(value)) if separator else ("", unquote_plus(name))
