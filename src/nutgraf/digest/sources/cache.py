"""The cache of each source's last content and status, so that an unchanged source is not parsed again.

The `id` column of the `items` table holds `Item.revision_key`, and `content_id` a hash of the entry as it
was last parsed. `headings` is read only if `blocks` is NULL.
"""

import functools
import html
import itertools
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from nutgraf.blocks import Block, Timestamp
from nutgraf.digest.claims import is_reparsed_text
from nutgraf.digest.sources.entries import assign_ids, remove_secrets, reuse_cached_ids, sanitize_link
from nutgraf.digest.sources.listing import Listing, Source
from nutgraf.digest.story import SECONDS_PER_DAY, Item, compute_short_id
from nutgraf.document import Document, Passage
from nutgraf.storage.stories import open_story_store
from nutgraf.utils.strings import replace_surrogates

_UNUSED_SOURCE_RETENTION_SECONDS = 90 * SECONDS_PER_DAY
RESTORE_DAYS = 7  # For this long, a removed subscription can be restored.


class SourceRecord(NamedTuple):
    """The cached metadata of a source.

    Attributes:
        title: The feed's title, or "".
        validators: The headers for a conditional request, or a file's timestamps and size.
        links: The URL and the title of each feed that the source lists.
        is_feed: Whether the source is a feed or a list of feeds, and not a document.
        error_message: The error of the last read, or None if it succeeded.
        checked_time: The Unix time of the last read.
        success_time: The Unix time of the last successful read, or None.
    """

    title: str
    validators: dict[str, str]
    links: list[tuple[str, str]]
    is_feed: bool
    error_message: str | None
    checked_time: float
    success_time: float | None


class UrlStatus(NamedTuple):
    """Whether a source has moved permanently (301, 308) or is gone (410).

    A moved source retains its location, and therefore its key, its item ids and its trusted netlocs. Only
    the requested URL changes.

    Attributes:
        redirect_url: The target of the permanent redirects, or None if the source has not moved.
        is_gone: Whether the server answered 410.
    """

    redirect_url: str | None = None
    is_gone: bool = False


def load_record(source_key: str) -> SourceRecord | None:
    """Return the cached metadata for `source_key`, or None if that source has never been read.

    Raises:
        DigestError: If the story store cannot be used.
    """
    # Items without a revision must be parsed again, so their source gets an unconditional request.
    query = (
        "SELECT title, iif(EXISTS (SELECT 1 FROM items WHERE source = key AND instr(id, ':') = 0), '{}', "
        "conditions), listed, is_feed, problem, checked, succeeded FROM sources WHERE key = ?"
    )
    for title, validators, links, is_feed, *status in open_story_store().fetch_rows(query, source_key):
        return SourceRecord(title, json.loads(validators), json.loads(links), bool(is_feed), *status)
    return None


def load_items(source_key: str, feed_title: str, only_position: int | None = None) -> list[Item]:
    """Return the items cached for `source_key`, or the one at `only_position`, each with `feed_title`.

    Raises:
        DigestError: If the story store cannot be used.
    """
    rows = open_story_store().fetch_rows(
        "SELECT id, items.title, link, published, category, is_teaser, is_page_rejected, position, is_feed, "
        "headings, blocks, text FROM items JOIN sources ON key = source "
        "WHERE source = ? AND position = coalesce(?, position) ORDER BY position",
        source_key,
        only_position,
    )
    items = []
    for row_id, title, link, published, category, is_teaser, is_rejected, position, is_feed, *content in rows:
        item_id, _, revision = row_id.partition(":")
        if link and not revision:  # Such a row was stored with its link unsanitized.
            location = source_key.partition(" ")[2]
            link = sanitize_link(link, location) if is_feed else remove_secrets(link, location)
        items.append(
            Item(
                item_id,
                title,
                deserialize_document(*content),
                link,
                published,
                category,
                is_teaser=bool(is_teaser and link),
                source_key=source_key,
                feed_title=feed_title,
                position=position,
                revision=revision,
                is_page_rejected=bool(is_rejected),
            )
        )
    return items


def find_item(item_id: str) -> Item | None:
    """Return the cached item that has `item_id` as its id or, after a correction, as its revision.

    Raises:
        DigestError: If the story store cannot be used.
    """
    store = open_story_store()
    with store.begin_read():
        for source_key, feed_title, position in store.fetch_rows(
            "SELECT key, sources.title, position FROM items JOIN sources ON key = source WHERE items.rowid = "
            "(SELECT rowid FROM items WHERE ? IN (substr(id, 1, 8), substr(id, 10)))",
            item_id or None,
        ):
            feed_title = feed_title or Source(source_key.partition(" ")[2]).short_name
            return replace(load_items(source_key, feed_title, position)[0], id=item_id)
    return None


def count_items(source_key: str) -> tuple[int, float | None]:
    """Return the count of the cached items for `source_key`, and their latest publication time.

    Raises:
        DigestError: If the story store cannot be used.
    """
    query = "SELECT count(*), max(published) FROM items WHERE source = ?"
    ((item_count, latest_time),) = open_story_store().fetch_rows(query, source_key)
    return item_count, latest_time


def save_read_status(source_key: str, error_message: str | None) -> None:
    """Record that the source `source_key` was just read. `error_message` is None after a success.

    Raises:
        DigestError: If the story store cannot be used.
    """
    with open_story_store().begin_write() as database:
        database.execute(
            "INSERT INTO sources VALUES (?1, '', '{}', '[]', 1, ?2, ?3, iif(?2 IS NULL, ?3, NULL)) "
            "ON CONFLICT (key) DO UPDATE SET problem = excluded.problem, checked = excluded.checked, "
            "succeeded = coalesce(excluded.succeeded, succeeded)",
            (source_key, error_message, time.time()),
        )


def save_listing(source_key: str, listing: Listing, validators: dict[str, str]) -> None:
    """Replace the cached content of a source.

    An item retains its fetched article and its publication time until its revision changes.

    Args:
        source_key: The source's key.
        listing: The source's current content.
        validators: The values that detect a change on the next read.

    Raises:
        DigestError: If the story store cannot be used.
    """
    current_time = time.time()
    with open_story_store().begin_write() as database:
        rows = database.execute("SELECT id, content_id FROM items WHERE source = ?", [source_key]).fetchall()
        row_ids = {row_id.partition(":")[0]: row_id for row_id, _ in rows}
        cached_items = load_items(source_key, listing.title) if rows else []
        content_ids = [compute_short_id(item.id, item.title, item.document.text) for item in listing.items]
        cached_content_ids = {row_id.partition(":")[0]: content_id for row_id, content_id in rows}
        items = _restore_ids(listing.items, content_ids, cached_items, cached_content_ids)
        items = reuse_cached_ids(items, cached_items)
        # Only the ids of the items change from here on.
        content_ids_by_document = dict(zip([id(item.document) for item in items], content_ids, strict=True))
        items = assign_ids(items, row_ids, functools.partial(_find_previous_item, source_key, row_ids))
        # A row without a revision retains its time. Its article may be outdated, and is fetched again.
        database.executemany(
            "UPDATE items SET id = ?, is_teaser = 1 WHERE source = ? AND id = ?",
            [(item.revision_key, source_key, item.id) for item in items if row_ids.get(item.id) == item.id],
        )
        save_read_status(source_key, None)
        database.execute(
            "UPDATE sources SET (title, conditions, listed, is_feed) = (?, ?, ?, ?) WHERE key = ?",
            (listing.title, json.dumps(validators), json.dumps(listing.links), listing.is_feed, source_key),
        )
        database.execute(
            "DELETE FROM items WHERE source = ? AND id NOT IN (SELECT value FROM json_each(?))",
            (source_key, json.dumps([item.revision_key for item in items])),
        )
        database.executemany(
            "INSERT INTO items (source, id, position, title, link, published, category, is_teaser, "
            "content_id, blocks, text, headings) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '') "
            "ON CONFLICT (id, source) DO UPDATE SET position = excluded.position, title = excluded.title, "
            "link = excluded.link, content_id = excluded.content_id, "
            "blocks = iif(excluded.is_teaser > is_teaser, blocks, excluded.blocks), "
            "text = iif(excluded.is_teaser > is_teaser, text, excluded.text), "
            "is_page_rejected = min(is_page_rejected, excluded.is_teaser), "
            "is_teaser = min(is_teaser, excluded.is_teaser)",
            [
                (
                    source_key,
                    item.revision_key,
                    position,
                    item.title,
                    item.link,
                    min(item.published or current_time, current_time),
                    item.category,
                    item.is_teaser,
                    content_ids_by_document[id(item.document)],
                    *serialize_document(item.document),
                )
                for position, item in enumerate(items)
            ],
        )


def save_articles(items: Iterable[Item]) -> None:
    """Replace the cached teaser of each of `items` with its document, so that it is not fetched again.

    Raises:
        DigestError: If the story store cannot be used.
    """
    with open_story_store().begin_write() as database:
        database.executemany(
            "UPDATE items SET is_teaser = 0, is_page_rejected = ?, blocks = ?, text = ? "
            "WHERE source = ? AND id = ?",
            [
                (
                    item.is_page_rejected,
                    *serialize_document(item.document),
                    item.source_key,
                    item.revision_key,
                )
                for item in items
            ],
        )


def delete_expired_rows() -> None:
    """Delete the sources and removed subscriptions that have expired, and past Retry-After times.

    Raises:
        DigestError: If the story store cannot be used.
    """
    current_time = time.time()
    with open_story_store().begin_write() as database:
        database.execute(
            "DELETE FROM sources WHERE checked < ?", [current_time - _UNUSED_SOURCE_RETENTION_SECONDS]
        )
        query = "SELECT address, by_owner FROM subscriptions WHERE removed < ?"
        cutoff_time = current_time - RESTORE_DAYS * SECONDS_PER_DAY
        for location, is_trusted in database.execute(query, [cutoff_time]).fetchall():
            delete_subscription(Source(location, bool(is_trusted)))
        database.execute("DELETE FROM pauses WHERE until < ?", [current_time])


def delete_subscription(source: Source) -> None:
    """Delete the subscription to `source` and its cached content.

    Raises:
        DigestError: If the story store cannot be used.
    """
    with open_story_store().begin_write() as database:
        database.execute("DELETE FROM subscriptions WHERE address = ?", [source.location])
        database.execute("DELETE FROM sources WHERE key = ?", [source.key])


def load_url_status(source_key: str) -> UrlStatus:
    """Return the stored URL status for `source_key`, or the default one.

    Raises:
        DigestError: If the story store cannot be used.
    """
    query = "SELECT url, is_gone FROM locations WHERE source = ?"
    for redirect_url, is_gone in open_story_store().fetch_rows(query, source_key):
        return UrlStatus(redirect_url, bool(is_gone))
    return UrlStatus()


def save_url_status(source_key: str, status: UrlStatus) -> None:
    """Store `status` for `source_key`, which must have a record in the cache.

    Raises:
        DigestError: If the story store cannot be used.
    """
    with open_story_store().begin_write() as database:
        database.execute("DELETE FROM locations WHERE source = ?", [source_key])
        if status != UrlStatus():
            database.execute("INSERT INTO locations VALUES (?, ?, ?)", (source_key, *status))


def clear_gone_status(source: Source) -> None:
    """Let the next digest request `source` and the feeds that it lists, even if they answered 410.

    Raises:
        DigestError: If the story store cannot be used.
    """
    pending_sources, visited_keys = [source], set()
    while pending_sources:
        current_source = pending_sources.pop()
        source_key = current_source.key
        if source_key in visited_keys or (record := load_record(source_key)) is None:
            continue
        visited_keys.add(source_key)
        pending_sources += [current_source.create_child(url, title) for url, title in record.links]
        if (status := load_url_status(source_key)).is_gone:
            save_url_status(source_key, UrlStatus(status.redirect_url))
            save_read_status(source_key, "the server answered 410 Gone; the next digest will retry")


def _find_previous_item(source_key: str, row_ids: dict[str, str], item_id: str) -> Item | None:
    """Return the item that last had `item_id`: the cached one, or else one that was shown."""
    query = (
        "SELECT title, text FROM items WHERE source = ? AND id = ? "
        "UNION ALL SELECT title, text FROM shown WHERE id = ? AND text IS NOT NULL LIMIT 1"
    )
    for title, text in open_story_store().fetch_rows(query, source_key, row_ids.get(item_id), item_id):
        return Item(item_id, title, Document(text))
    return None


def _restore_ids(
    items: Sequence[Item],
    content_ids: Sequence[str],
    cached_items: Sequence[Item],
    cached_content_ids: dict[str, str | None],
) -> Sequence[Item]:
    """Give each unchanged item its cached id, which may be the hash of a text that an earlier reader parsed.

    Args:
        items: The items as parsed.
        content_ids: The hash of each of `items`.
        cached_items: The feed's items in the previous run.
        cached_content_ids: The hash of each of `cached_items` by id, or None if it is from an earlier reader.
    """
    ids_by_content = {content_id: item_id for item_id, content_id in cached_content_ids.items()}
    parsed_id_counts = Counter(item.id for item in items)
    unmatched_items = defaultdict(list)
    for cached in cached_items:
        if cached_content_ids[cached.id] is None and parsed_id_counts[cached.id] != 1:
            unmatched_items[cached.link, html.unescape(cached.title)].append(cached)
    for item, content_id in zip(items, content_ids, strict=True):
        if content_id in ids_by_content or (item.id in cached_content_ids and parsed_id_counts[item.id] == 1):
            continue
        candidates = unmatched_items[item.link, html.unescape(item.title)]
        for index, cached in enumerate(candidates):
            # A fetched article replaces the cached teaser, so only the link and the title can be compared.
            if (item.is_teaser and not cached.is_teaser) or is_reparsed_text(
                item.document, cached.document.text
            ):
                ids_by_content[content_id] = candidates.pop(index).id
                break
    restored_ids = [ids_by_content.get(content_id) for content_id in content_ids]
    return [
        item if restored_id in (None, item.id) else replace(item, id=str(restored_id))
        for item, restored_id in zip(items, restored_ids, strict=True)
    ]


def serialize_document(document: Document) -> tuple[str, str]:
    """Return the `blocks` column, which is the JSON of the blocks and the timestamps, and `text`."""
    layout = [[block[1:] for block in document.blocks], document.timestamps]
    return json.dumps(layout, separators=(",", ":")), replace_surrogates(document.text)


def deserialize_document(headings: str, blocks: str | None, text: str) -> Document:
    """Rebuild a document from the `headings`, `blocks` and `text` columns."""
    if blocks is None:
        spans = itertools.batched(map(int, headings.split()), 2, strict=True)
        return Document(text, headings=tuple([Passage(text[start:end], start, end) for start, end in spans]))
    block_rows, timestamp_rows = json.loads(blocks)
    return Document(
        text,
        blocks=tuple([Block(text[row[0] : row[1]], *row) for row in block_rows]),
        timestamps=tuple(itertools.starmap(Timestamp, timestamp_rows)),
    )
