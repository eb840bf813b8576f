"""The schema of the story store: subscriptions, cached feeds, and the stories shown to each profile."""

import base64
import hashlib
import json
import sqlite3
from pathlib import Path

from nutgraf.errors import DigestError
from nutgraf.storage.database import Schema, Store, execute_script, get_store_path, open_store
from nutgraf.storage.search import fold_document

_APPLICATION_ID = 0x4E555444  # "NUTD"
_PROFILE_TABLES = ("stories", "story_items", "story_ratings", "shown")  # those with a `reader` column

# Table and column names are part of the stored format: renaming one requires a migration.
_VERSION_1_SQL = """
CREATE TABLE subscriptions (
    address TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    by_owner INTEGER NOT NULL
);
CREATE TABLE sources (
    key TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    conditions TEXT NOT NULL,
    listed TEXT NOT NULL,
    is_feed INTEGER NOT NULL,
    problem TEXT,
    checked REAL NOT NULL
);
CREATE TABLE items (
    source TEXT NOT NULL REFERENCES sources ON DELETE CASCADE,
    id TEXT NOT NULL,
    position INTEGER NOT NULL,
    title TEXT NOT NULL,
    link TEXT,
    published REAL NOT NULL,
    category TEXT,
    is_teaser INTEGER NOT NULL,
    headings TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (id, source)
);
CREATE INDEX items_by_source ON items (source);
CREATE TABLE shown (
    reader TEXT NOT NULL,
    id TEXT NOT NULL,
    time REAL NOT NULL,
    source TEXT,
    title TEXT,
    link TEXT,
    category TEXT,
    text TEXT,
    UNIQUE (id, reader)
);
CREATE INDEX shown_by_time ON shown (time) WHERE text IS NOT NULL;
CREATE TABLE pauses (
    site TEXT PRIMARY KEY,
    until REAL NOT NULL
)
"""

# Version 1 stored the HTTP client's raw error messages, which can quote a redirect target's secrets.
# It also stored the feed's URL, with the query, as the link of an item. Clearing `conditions` makes the
# next digest parse each feed again.
_VERSION_2_SQL = """
CREATE TABLE locations (
    source TEXT PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    url TEXT,
    is_gone INTEGER NOT NULL
);
UPDATE sources SET problem = 'the download failed: check the address and the connection'
WHERE problem LIKE 'the download failed (%';
UPDATE items SET link = NULL WHERE rowid IN (
    SELECT item FROM (
        SELECT rowid AS item, source AS key,
            substr(substr(link, 1, instr(link || '#', '#') - 1), instr(link, '://') + 3) AS target
        FROM items
    )
    WHERE instr(target, '?') AND substr(key, -length(target)) = target
);
UPDATE sources SET conditions = '{}'
"""

# A row from an earlier version has NULL in both columns, and its text is from an earlier reader.
_VERSION_3_SQL = """
ALTER TABLE items ADD COLUMN blocks TEXT;
ALTER TABLE items ADD COLUMN content_id TEXT;
UPDATE sources SET conditions = '{}'
"""

# `stories` is narrow, so that filters and counts do not read the texts. `story_index` stores no content:
# the triggers give it `folded`, or the title and the text if `folded` is NULL.
_VERSION_4_SQL = """
ALTER TABLE subscriptions ADD COLUMN removed REAL;
ALTER TABLE sources ADD COLUMN succeeded REAL;
ALTER TABLE items ADD COLUMN is_page_rejected INTEGER NOT NULL DEFAULT 0;
UPDATE sources SET succeeded = checked WHERE problem IS NULL;
UPDATE sources SET problem = 'the download failed: check the address and the connection'
WHERE problem LIKE 'the download failed (%';
UPDATE sources SET problem = substr(problem, 1, instr(problem, ': to allow this host') - 1)
WHERE instr(problem, ': to allow this host');
CREATE TABLE stories (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    reader TEXT NOT NULL,
    time REAL NOT NULL,
    size INTEGER NOT NULL DEFAULT 0,
    is_read INTEGER NOT NULL DEFAULT 0,
    is_saved INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX stories_by_reader ON stories (reader);
CREATE INDEX stories_by_time ON stories (reader, time, size, is_read, is_saved);
CREATE TABLE story_items (
    reader TEXT NOT NULL,
    id TEXT NOT NULL,
    story INTEGER NOT NULL REFERENCES stories ON DELETE CASCADE,
    UNIQUE (id, reader)
);
CREATE INDEX story_items_by_story ON story_items (story);
CREATE TABLE story_ratings (
    reader TEXT NOT NULL,
    id TEXT,
    story INTEGER NOT NULL REFERENCES stories ON DELETE CASCADE,
    UNIQUE (story, id)
);
CREATE INDEX story_ratings_by_id ON story_ratings (id, reader);
CREATE TABLE story_contents (
    story INTEGER PRIMARY KEY REFERENCES stories ON DELETE CASCADE,
    metadata TEXT NOT NULL,
    title TEXT NOT NULL,
    blocks TEXT,
    text TEXT NOT NULL,
    folded TEXT
);
CREATE VIRTUAL TABLE story_index USING fts5 (
    words, content = '', columnsize = 0, prefix = 3,
    tokenize = "unicode61 remove_diacritics 0 categories 'L* M* N*'"
);
CREATE TRIGGER index_story AFTER INSERT ON story_contents BEGIN
    INSERT INTO story_index (rowid, words)
    VALUES (new.story, coalesce(new.folded, new.title || ' ' || new.text));
END;
CREATE TRIGGER unindex_story AFTER DELETE ON story_contents BEGIN
    INSERT INTO story_index (story_index, rowid, words)
    VALUES ('delete', old.story, coalesce(old.folded, old.title || ' ' || old.text));
END;
CREATE TRIGGER reindex_story AFTER UPDATE ON story_contents
WHEN (old.title, old.text, old.folded) IS NOT (new.title, new.text, new.folded) BEGIN
    INSERT INTO story_index (story_index, rowid, words)
    VALUES ('delete', old.story, coalesce(old.folded, old.title || ' ' || old.text));
    INSERT INTO story_index (rowid, words)
    VALUES (new.story, coalesce(new.folded, new.title || ' ' || new.text));
END
"""


def _migrate_to_version_4(connection: sqlite3.Connection) -> None:
    """Add the tables of stories, and store each shown item that still has its text as a read story."""
    execute_script(connection, _VERSION_4_SQL)
    feed_titles = dict(connection.execute("SELECT key, title FROM sources"))
    # `shown.source` is the key in a row of version 1, and this hash of it in a later row.
    feed_titles |= {
        base64.b32encode(hashlib.sha256(key.encode()).digest()[:5]).decode().lower(): title
        for key, title in feed_titles.items()
    }
    published_times = dict(connection.execute("SELECT substr(id, 1, 8), published FROM items"))
    for reader, item_id, shown_time, source, title, link, category, text in connection.execute(
        "SELECT reader, id, time, source, coalesce(title, ''), link, category, text FROM shown "
        "WHERE text IS NOT NULL ORDER BY time, rowid DESC"
    ):
        feed = feed_titles.get(source, "")
        display_title = title or " ".join(text[:80].split())
        metadata = {
            "title": display_title,
            "published": published_times.get(item_id),
            "category": category,
            "is_teaser": False,
            "feeds": [feed] if feed else [],
            "sources": [{"id": item_id, "title": display_title, "link": link, "feed": feed}],
            "part_starts": [0],
            "why": "",
            "reasons": [],
            "sentences": [],
        }
        row_id = connection.execute(
            "INSERT INTO stories (reader, time, size, is_read) VALUES (?, ?, ?, 1)",
            (reader, shown_time, len(text)),
        ).lastrowid
        connection.execute(
            "INSERT INTO story_contents VALUES (?, ?, ?, NULL, ?, ?)",
            (row_id, json.dumps(metadata), title, text, fold_document(title, text)),
        )
        connection.execute("INSERT INTO story_items VALUES (?, ?, ?)", (reader, item_id, row_id))
        if reader:  # A rating's id needs the tokenizer, so `digest.archive` fills it in.
            connection.execute("INSERT INTO story_ratings VALUES (?, NULL, ?)", (reader, row_id))


_SCHEMA = Schema(
    "stories",
    _APPLICATION_ID,
    (_VERSION_1_SQL, _VERSION_2_SQL, _VERSION_3_SQL, _migrate_to_version_4),
    DigestError,
)


def open_story_store() -> Store:
    """Return the story store in the state directory, creating it if it is missing.

    Raises:
        DigestError: If the file cannot be used.
    """
    return open_store(_SCHEMA, get_store_path(_SCHEMA))


def get_profile_key(profile_name: str | None) -> str:
    """Return the value of the column `reader` for `profile_name`, or "" if it is None."""
    return (profile_name or "").casefold()


def delete_history(profile_name: str, state_directory: Path) -> None:
    """Delete a profile's stored stories, and the record of those that were shown to it.

    Args:
        profile_name: The profile's name, in any letter case.
        state_directory: The directory that holds the stores. A missing story store is not created.

    Raises:
        DigestError: If the story store cannot be used.
    """
    if store := _open_existing_store(state_directory):
        with store.begin_write() as connection:
            profile_key = get_profile_key(profile_name)
            connection.execute("DELETE FROM shown WHERE reader = ?", [profile_key])
            if connection.execute("DELETE FROM stories WHERE reader = ?", [profile_key]).rowcount:
                # FTS5 retains the words of a deleted row until its segments are merged.
                connection.execute("INSERT INTO story_index (story_index) VALUES ('optimize')")


def move_history(old_name: str, new_name: str, state_directory: Path) -> None:
    """Give a profile's stored and shown stories to another name. Calling it again changes nothing.

    Args:
        old_name: The profile's name, in any letter case.
        new_name: Its new name.
        state_directory: The directory that holds the stores. A missing story store is not created.

    Raises:
        DigestError: If the story store cannot be used.
    """
    old_key, new_key = get_profile_key(old_name), get_profile_key(new_name)
    if old_key != new_key and (store := _open_existing_store(state_directory)):
        with store.begin_write() as connection:
            for table in _PROFILE_TABLES:
                connection.execute(
                    f"UPDATE OR REPLACE {table} SET reader = ? WHERE reader = ?", (new_key, old_key)
                )


def copy_anonymous_saved_stories(profile_name: str, state_directory: Path) -> None:
    """Give a profile a copy of each story that was saved without a profile, unless it has that story.

    Args:
        profile_name: The profile's name, in any letter case.
        state_directory: The directory that holds the stores. A missing story store is not created.

    Raises:
        DigestError: If the story store cannot be used.
    """
    if not (store := _open_existing_store(state_directory)):
        return
    profile_key = get_profile_key(profile_name)
    with store.begin_write() as connection:
        for row_id, *state in connection.execute(
            "SELECT id, time, size, is_read FROM stories WHERE reader = '' AND is_saved AND id NOT IN "
            "(SELECT story FROM story_items WHERE id IN (SELECT id FROM story_items WHERE reader = ?)) "
            "ORDER BY id",
            [profile_key],
        ).fetchall():
            copy_id = connection.execute(
                "INSERT INTO stories (reader, time, size, is_read, is_saved) VALUES (?, ?, ?, ?, 1)",
                (profile_key, *state),
            ).lastrowid
            connection.execute(
                "INSERT INTO story_contents SELECT ?, metadata, title, blocks, text, folded "
                "FROM story_contents WHERE story = ?",
                (copy_id, row_id),
            )
            connection.execute(
                "INSERT INTO story_items SELECT ?, id, ? FROM story_items WHERE story = ?",
                (profile_key, copy_id, row_id),
            )


def _open_existing_store(state_directory: Path) -> Store | None:
    """Return the story store in `state_directory`, or None if there is none."""
    path = state_directory / Path(get_store_path(_SCHEMA)).name
    return open_store(_SCHEMA, str(path)) if path.exists() else None
