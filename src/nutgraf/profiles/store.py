"""The schema of the profile store, and the operations on a profile's key."""

from nutgraf.errors import ProfileError, ProfileExistsError
from nutgraf.profiles.history_queue import begin_profile_write, queue_move
from nutgraf.storage.database import Schema, Store, get_store_path, open_store

_APPLICATION_ID = 0x4E555447  # "NUTG"

# The column `kind` holds an `EntryType`, and each column `key` holds the case-folded `name`.
_CREATE_TABLES_SQL = """
CREATE TABLE profiles (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    key TEXT NOT NULL UNIQUE,
    revision INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE entries (
    profile INTEGER NOT NULL REFERENCES profiles ON DELETE CASCADE,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    weight REAL NOT NULL,
    origin TEXT NOT NULL,
    UNIQUE (profile, kind, key)
);
CREATE TABLE ratings (
    profile INTEGER NOT NULL REFERENCES profiles ON DELETE CASCADE,
    id TEXT NOT NULL,
    value INTEGER NOT NULL,
    time REAL NOT NULL,
    excerpt TEXT NOT NULL,
    keywords TEXT NOT NULL,
    language TEXT NOT NULL,
    category TEXT,
    section TEXT,
    UNIQUE (profile, id)
);
CREATE INDEX ratings_by_time ON ratings (profile, time)
"""
_ADD_BIO_SQL = "ALTER TABLE profiles ADD COLUMN bio TEXT"
_ADD_TRASH_SQL = "ALTER TABLE profiles ADD COLUMN deleted_time REAL"
_ADD_QUEUE_SQL = "CREATE TABLE history_moves (id INTEGER PRIMARY KEY, old_key TEXT NOT NULL, new_key TEXT)"

_MIGRATIONS = (_CREATE_TABLES_SQL, _ADD_BIO_SQL, _ADD_TRASH_SQL, _ADD_QUEUE_SQL)
_SCHEMA = Schema("profiles", _APPLICATION_ID, _MIGRATIONS, ProfileError)


def get_profile_store_path() -> str:
    """Return the absolute path of the profile store's file."""
    return get_store_path(_SCHEMA)


def create_memory_store() -> Store:
    """Return an empty profile store in memory."""
    return Store(_SCHEMA)


def open_profile_store(database: Store | str) -> Store:
    """Return `database` if it is an in-memory store, or else the open store at that path."""
    return open_store(_SCHEMA, database) if isinstance(database, str) else database


def change_profile_key(store: Store, profile_id: int, new_key: str) -> None:
    """Set the key of the profile `profile_id` in `store`, and move its digest history to `new_key`.

    Raises:
        ProfileExistsError: If another profile has `new_key`.
        DigestError: If the story store cannot be used.
    """
    with begin_profile_write(store) as connection:
        query = "SELECT name FROM profiles WHERE key = ? AND id != ?"
        for (name,) in store.fetch_rows(query, new_key, profile_id):
            raise ProfileExistsError(f"there is already a profile named {name!r}: choose another name")
        queue_move(connection, profile_id, new_key)
        connection.execute("UPDATE profiles SET key = ? WHERE id = ?", (new_key, profile_id))


def erase_profile(store: Store, profile_id: int) -> None:
    """Delete the profile `profile_id` from `store`, with its entries, its ratings and its digest history.

    Raises:
        DigestError: If the story store cannot be used.
    """
    with begin_profile_write(store) as connection:
        queue_move(connection, profile_id, None)
        connection.execute("DELETE FROM profiles WHERE id = ?", [profile_id])
