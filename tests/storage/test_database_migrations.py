"""Tests of the schema migrations of a `Store`."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from nutgraf import ProfileError
from nutgraf.storage.database import Schema, Store

CREATE_TABLES = """
CREATE TABLE parents (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE children (parent INTEGER REFERENCES parents ON DELETE CASCADE)
"""
REBUILD_PARENTS = """
-- A comment; a string and a trigger also contain semicolons.
CREATE TABLE rebuilt (id INTEGER PRIMARY KEY, name TEXT, note TEXT DEFAULT 'a;b');
INSERT INTO rebuilt (id, name) SELECT * FROM parents;
DROP TABLE parents;
ALTER TABLE rebuilt RENAME TO parents;
CREATE TRIGGER add_child AFTER INSERT ON parents BEGIN INSERT INTO children VALUES (new.id); END;
"""


def append_to_names(connection):
    """Migrate the data through `connection`: append "!" to every parent's name."""
    connection.execute("UPDATE parents SET name = name || '!'")


def open_store(*later_migrations, path="test.sqlite3"):
    """Open the store at `path` with a schema of `CREATE_TABLES` followed by `later_migrations`."""
    return Store(Schema("rows", 1, (CREATE_TABLES, *later_migrations), ProfileError), path)


@pytest.fixture
def version_1_store():
    """A store at schema version 1, with one parent row and one child row."""
    store = open_store()
    with store.begin_write() as connection:
        connection.execute("INSERT INTO parents VALUES (1, 'name')")
        connection.execute("INSERT INTO children VALUES (1)")
    return store


def test_store_migration_keeps_rows_and_matches_a_fresh_schema(version_1_store):
    migrated_store = open_store(REBUILD_PARENTS, append_to_names)
    fresh_store = open_store(REBUILD_PARENTS, append_to_names, path="fresh.sqlite3")
    assert migrated_store.fetch_rows("SELECT * FROM parents, children") == [(1, "name!", "a;b", 1)]
    assert migrated_store.fetch_rows("SELECT * FROM pragma_user_version, pragma_foreign_keys") == [(3, 1)]
    assert migrated_store.fetch_rows("SELECT sql FROM sqlite_master") == fresh_store.fetch_rows(
        "SELECT sql FROM sqlite_master"
    )


@pytest.mark.parametrize("failing_migration", ["SELECT * FROM missing", "DELETE FROM parents"])
def test_store_migration_failure_leaves_the_file_unchanged(version_1_store, failing_migration):
    previous_content = Path("test.sqlite3").read_bytes()
    with pytest.raises(ProfileError, match="cannot be used"):
        open_store(REBUILD_PARENTS, failing_migration)
    assert Path("test.sqlite3").read_bytes() == previous_content


def test_store_migration_runs_once_for_concurrent_connections(version_1_store, monkeypatch):
    barrier, apply_migrations = threading.Barrier(4, timeout=30), Store._apply_migrations

    def migrate_after_barrier(store):
        barrier.wait()  # Every connection has read version 1.
        apply_migrations(store)

    monkeypatch.setattr(Store, "_apply_migrations", migrate_after_barrier)
    with ThreadPoolExecutor(4) as pool:
        stores = list(pool.map(lambda _: open_store(append_to_names), range(4)))
    assert [store.fetch_rows("SELECT name FROM parents") for store in stores] == [[("name!",)]] * 4


def test_store_refuses_to_write_after_a_newer_release_migrated_it(version_1_store):
    open_store(append_to_names)
    with pytest.raises(ProfileError, match="upgrade nutgraf"), version_1_store.begin_write():
        pass
