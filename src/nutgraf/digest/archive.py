"""The stories that each profile keeps: their content, their read and saved state, ratings and expiry.

A story is one row of `stories`. `story_items` maps the id of each item that was ever part of it to that row,
and `story_ratings` the id of each rating. A rating's id is a hash of the rated text, so it is the row that
identifies a story when an article replaces its teaser or another feed's copy is displayed.
"""

import json
import sqlite3
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from nutgraf.digest.sources.cache import serialize_document
from nutgraf.digest.story import SECONDS_PER_DAY, Item, Story
from nutgraf.document import Document
from nutgraf.errors import OptionError, ProfileError
from nutgraf.profiles.profile import Profile
from nutgraf.profiles.repository import compute_rating_id
from nutgraf.rendering.summary import DocumentSummary, serialize_summary
from nutgraf.storage.search import fold_document
from nutgraf.storage.stories import get_profile_key, open_story_store
from nutgraf.summary import Summary
from nutgraf.text.analysis import analyze_text

RETENTION_DAYS = 90
MAX_STORY_COUNT = 50_000  # for each profile
MAX_STORED_CHARS = 500_000_000  # for each profile

_ROWS_OF_ITEMS = "SELECT story FROM story_items WHERE reader = ? AND id IN (SELECT value FROM json_each(?))"


class StoryState(NamedTuple):
    """What a user has done with a story.

    Attributes:
        is_read: Whether it is marked as read.
        is_saved: Whether it is saved.
        rating_ids: The ids that its ratings have had. The profile may no longer hold them.
    """

    is_read: bool
    is_saved: bool
    rating_ids: list[str]


def store_story(profile_name: str | None, story: Story, shown_time: float) -> int:
    """Store a story, or update the stored one that has any of its items.

    Args:
        profile_name: The name of the user's profile, or None for the anonymous user.
        story: The story.
        shown_time: The Unix time to record if the story is new.

    Returns:
        The story's row id.

    Raises:
        DigestError: If the story store cannot be used.
    """
    profile_key = get_profile_key(profile_name)
    item_ids = get_identifying_ids(story.items)
    with open_story_store().begin_write() as database:
        query = f"SELECT story, metadata FROM story_contents WHERE story IN ({_ROWS_OF_ITEMS}) ORDER BY story"
        stored: dict[int, Any] = {
            row_id: json.loads(metadata)
            for row_id, metadata in database.execute(query, (profile_key, json.dumps(item_ids)))
        }
        # A stored story is replaced only by one that has all its reports, so that no text is lost.
        covered_rows = [
            row_id
            for row_id, metadata in stored.items()
            if all(source["id"] in item_ids for source in metadata["sources"])
        ]
        if covered_rows:
            row_id = covered_rows[0]
            _merge_rows(database, row_id, covered_rows[1:])
            if len(covered_rows) > 1 or stored[row_id]["is_teaser"] or not story.item.is_excerpt:
                _write_content(database, row_id, build_metadata(story), story.item.title, story.document)
        elif not stored or any(find_row(profile_name, report.id) is None for report in story.reports):
            statement = "INSERT INTO stories (reader, time) VALUES (?, ?)"
            row_id = database.execute(statement, (profile_key, shown_time)).lastrowid or 0
            _write_content(database, row_id, build_metadata(story), story.item.title, story.document)
        else:
            row_id = next(iter(stored))
        # An item that returns to an earlier revision is news again.
        database.execute(
            "UPDATE stories SET time = ?, is_read = 0 WHERE id = ? AND time <= ?",
            (shown_time, row_id, story.item.superseded_time),
        )
        _link_items(database, profile_key, row_id, [item.id for item in story.items])
        if story.rating:
            link_rating(row_id, story.rating.id)
    return row_id


def replace_teaser(profile_name: str | None, story_id: str, document: Document, summary: Summary) -> None:
    """Give the story `story_id` of `profile_name`, if it is stored, its full `document` and its `summary`.

    Raises:
        DigestError: If the story store cannot be used.
    """
    with open_story_store().begin_write() as database:
        query = "SELECT story, metadata, title FROM story_contents WHERE story = ?"
        for row_id, metadata, title in database.execute(query, [find_row(profile_name, story_id)]).fetchall():
            new_metadata = json.loads(metadata) | _describe_text(document, summary) | {"is_teaser": False}
            _write_content(database, row_id, new_metadata, title, document)


def get_part_starts(document: Document) -> list[int]:
    """Return the offset of each report in `document`."""
    return [part.start for part in document.parts] or [0]


def get_identifying_ids(items: Sequence[Item]) -> list[str]:
    """Return the ids of a story's `items`, or of the corrected ones: a correction is a new story."""
    return [item.id for item in items if item.superseded_time] or [item.id for item in items]


def find_row(profile_name: str | None, story_id: str) -> int | None:
    """Return the row id of the story of `profile_name` that has an item or a rating with `story_id`, or None.

    Raises:
        DigestError: If the story store cannot be used.
    """
    rows = open_story_store().fetch_rows(
        "SELECT story FROM story_items WHERE reader = ?1 AND id = ?2 "
        "UNION ALL SELECT story FROM story_ratings WHERE reader = ?1 AND id = ?2 LIMIT 1",
        get_profile_key(profile_name),
        story_id,
    )
    return rows[0][0] if rows else None


def load_state(profile_name: str | None, item_ids: Sequence[str]) -> StoryState:
    """Return the combined state of the stories of `profile_name` that have any of `item_ids`.

    Raises:
        DigestError: If the story store cannot be used.
    """
    rows = open_story_store().fetch_rows(
        "SELECT is_read, is_saved, story_ratings.id FROM stories "
        f"LEFT JOIN story_ratings ON story = stories.id WHERE stories.id IN ({_ROWS_OF_ITEMS})",
        get_profile_key(profile_name),
        json.dumps(item_ids),
    )
    return StoryState(
        bool(rows) and all(is_read for is_read, _, _ in rows),
        any(is_saved for _, is_saved, _ in rows),
        [rating_id for _, _, rating_id in rows if rating_id],
    )


def link_duplicates(profile_name: str | None, item_ids: Sequence[str]) -> None:
    """Make all `item_ids` address the stored story of `profile_name` that has any of them, if there is one.

    Raises:
        DigestError: If the story store cannot be used.
    """
    store, profile_key = open_story_store(), get_profile_key(profile_name)
    rows = store.fetch_rows(_ROWS_OF_ITEMS, profile_key, json.dumps(item_ids))
    if 0 < len(rows) < len(item_ids):
        with store.begin_write() as database:
            _link_items(database, profile_key, rows[0][0], item_ids)


def load_rating_ids(row_id: int) -> list[str]:
    """Return the ids that the ratings of the story `row_id` have had.

    Raises:
        DigestError: If the story store cannot be used.
    """
    query = "SELECT id FROM story_ratings WHERE story = ? AND id IS NOT NULL"
    return [rating_id for (rating_id,) in open_story_store().fetch_rows(query, row_id)]


def link_rating(row_id: int, rating_id: str) -> None:
    """Record that `rating_id` is a rating of the story `row_id`.

    Raises:
        DigestError: If the story store cannot be used.
    """
    with open_story_store().begin_write() as database:
        database.execute(
            "INSERT OR IGNORE INTO story_ratings (reader, id, story) SELECT reader, ?, id FROM stories "
            "WHERE id = ?",
            (rating_id, row_id),
        )


def link_migrated_ratings() -> None:
    """Compute the rating id of each story that a migration stored. Call it before looking up a rating.

    Raises:
        DigestError: If the story store cannot be used.
    """
    store = open_story_store()
    rows = store.fetch_rows(
        "SELECT story, title, text FROM story_ratings JOIN story_contents USING (story) WHERE id IS NULL"
    )
    if rows:
        links = [(hash_rated_text(f"{title}\n\n{text}"), row_id) for row_id, title, text in rows]
        with store.begin_write() as database:
            database.executemany(
                "UPDATE OR REPLACE story_ratings SET id = ? WHERE story = ? AND id IS NULL", links
            )


def hash_rated_text(text: str) -> str:
    """Return the id that a rating of `text` has."""
    return compute_rating_id(analyze_text(text))


def find_rated_stories(profile_name: str | None, rating_ids: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Return the id and the title of the story of each of `rating_ids` of `profile_name` that has one.

    Raises:
        DigestError: If the story store cannot be used.
    """
    link_migrated_ratings()
    rows = open_story_store().fetch_rows(
        "SELECT id, metadata FROM story_ratings JOIN story_contents USING (story) "
        "WHERE reader = ? AND id IN (SELECT value FROM json_each(?))",
        get_profile_key(profile_name),
        json.dumps(list(rating_ids)),
    )
    metadata_by_id = {rating_id: json.loads(metadata) for rating_id, metadata in rows}
    return {
        rating_id: (metadata["sources"][0]["id"], metadata["title"])
        for rating_id, metadata in metadata_by_id.items()
    }


def delete_expired_stories() -> None:
    """Delete the oldest stories that are neither saved nor rated, until each profile's are within the limits.

    This reads the profile store, which is always locked first, so it must not be called in a transaction.

    Raises:
        DigestError: If the story store cannot be used.
    """
    store = open_story_store()
    cutoff_time = time.time() - RETENTION_DAYS * SECONDS_PER_DAY
    query = "SELECT reader, count(*), sum(size), min(time) FROM stories WHERE NOT is_saved GROUP BY reader"
    for profile_key, story_count, char_count, first_time in store.fetch_rows(query):
        excess_count, excess_chars = story_count - MAX_STORY_COUNT, char_count - MAX_STORED_CHARS
        if first_time >= cutoff_time and excess_count <= 0 and excess_chars <= 0:
            continue
        rated_rows = _load_rated_rows(profile_key)
        expired_rows = []
        with store.begin_write() as database:
            for row_id, size, shown_time in database.execute(
                "SELECT id, size, time FROM stories WHERE reader = ? AND NOT is_saved ORDER BY time",
                [profile_key],
            ):
                if shown_time >= cutoff_time and excess_count <= 0 and excess_chars <= 0:
                    break
                if row_id not in rated_rows:
                    expired_rows.append((row_id,))
                    excess_count, excess_chars = excess_count - 1, excess_chars - size
            database.executemany("DELETE FROM stories WHERE id = ?", expired_rows)


def _load_rated_rows(profile_key: str) -> Collection[int]:
    """Return the row ids of the rated stories. Without the profile, any that was ever rated counts."""
    link_migrated_ratings()
    links = open_story_store().fetch_rows("SELECT id, story FROM story_ratings WHERE reader = ?", profile_key)
    try:
        rating_ids = {rating.id for rating in Profile.load(profile_key).ratings} if links else set()
    except ProfileError, OptionError:
        return {row_id for _, row_id in links}
    return {row_id for rating_id, row_id in links if rating_id in rating_ids}


def _link_items(database: sqlite3.Connection, profile_key: str, row_id: int, item_ids: Sequence[str]) -> None:
    """Map each of `item_ids` that has no story yet to `row_id`."""
    database.executemany(
        "INSERT OR IGNORE INTO story_items (reader, id, story) VALUES (?, ?, ?)",
        [(profile_key, item_id, row_id) for item_id in item_ids],
    )


def _merge_rows(database: sqlite3.Connection, row_id: int, other_row_ids: Sequence[int]) -> None:
    """Move the items, ratings and state of `other_row_ids` to `row_id`, and delete those rows."""
    for other_row_id in other_row_ids:
        for table in ("story_items", "story_ratings"):
            database.execute(
                f"UPDATE OR IGNORE {table} SET story = ? WHERE story = ?", (row_id, other_row_id)
            )
        database.execute(
            "UPDATE stories SET (is_read, is_saved) = (SELECT min(is_read), max(is_saved) FROM stories "
            "WHERE id IN (?1, ?2)) WHERE id = ?1",
            (row_id, other_row_id),
        )
        database.execute("DELETE FROM stories WHERE id = ?", [other_row_id])


def _write_content(
    database: sqlite3.Connection, row_id: int, metadata: dict[str, object], title: str, document: Document
) -> None:
    """Store `metadata`, `title` and `document` for `row_id`. Triggers update the search index."""
    blocks, text = serialize_document(document)
    database.execute(
        "INSERT INTO story_contents (story, metadata, title, blocks, text, folded) VALUES (?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (story) DO UPDATE SET (metadata, title, blocks, text, folded) = "
        "(excluded.metadata, excluded.title, excluded.blocks, excluded.text, excluded.folded)",
        (row_id, json.dumps(metadata), title, blocks, text, fold_document(title, text)),
    )
    database.execute("UPDATE stories SET size = ? WHERE id = ?", (len(text), row_id))


def build_metadata(story: Story) -> dict[str, object]:
    """Return the `metadata` column of `story`. Its keys are part of the stored format."""
    return {
        "title": story.title,
        "published": story.item.published,
        "category": story.item.category,
        "is_teaser": story.item.is_excerpt,
        "feeds": story.feeds,
        "sources": [
            {"id": item.id, "title": item.display_title, "link": item.link, "feed": item.feed_title}
            for item in story.reports
        ],
        "why": story.why,
        "reasons": list(map(asdict, story.reasons)),
        **_describe_text(story.document, story.summary),
    }


def _describe_text(document: Document, summary: Summary) -> dict[str, object]:
    """Return the keys of `metadata` that hold `summary` and the other offsets into `document`."""
    payload: dict[str, Any] = serialize_summary(DocumentSummary(document, summary))
    return {
        "part_starts": get_part_starts(document),
        "sentences": [
            {name: value for name, value in sentence.items() if name != "terms"}
            for sentence in payload["sentences"]
        ],
    }
