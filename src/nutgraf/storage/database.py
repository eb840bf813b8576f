"""Versioned SQLite databases in the state directory."""

import contextlib
import functools
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from nutgraf.errors import NutgrafError

_BUSY_TIMEOUT_SECONDS = 60

type Migration = str | Callable[[sqlite3.Connection], None]


@dataclass(frozen=True, eq=False)
class Schema:
    """The definition of one type of store.

    Attributes:
        name: A plural noun for the contents, used in the file name and in error messages.
        application_id: The SQLite `application_id`, which distinguishes the file from another program's.
        migrations: The step at index N upgrades version N to N + 1; the first creates the tables. A step is
            an SQL script or a function of the connection. It must not commit or call `executescript`.
            Foreign key actions such as ON DELETE CASCADE are off, so that a step can rebuild a table.
            Never edit a released step: append one.
        error_type: The exception type raised when the store cannot be used.
    """

    name: str
    application_id: int
    migrations: tuple[Migration, ...]
    error_type: type[NutgrafError]

    @property
    def version(self) -> int:
        """The `user_version` of a store after all migrations."""
        return len(self.migrations)


class Store:
    """A thread-safe SQLite connection. Opening it creates or migrates the database.

    Args:
        schema: The definition of the database.
        path: The database file, or None for an in-memory database.

    Raises:
        NutgrafError: A `schema.error_type`, if the file cannot be opened, belongs to another program or has
            a newer schema version. The methods also raise it in place of any `sqlite3.Error`.
    """

    def __init__(self, schema: Schema, path: str | None = None) -> None:
        self.path = path
        self._schema = schema
        self._lock = threading.RLock()
        with self._translate_errors():
            if path:
                Path(path).parent.mkdir(0o700, parents=True, exist_ok=True)
                if not Path(path).exists():  # Closing any handle on the file would drop SQLite's locks on it.
                    Path(path).touch(0o600)
            self._connection = sqlite3.connect(
                path or ":memory:",
                timeout=_BUSY_TIMEOUT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            self._connection.execute("PRAGMA secure_delete = ON")
            self._connection.execute("PRAGMA foreign_keys = OFF")
            if self._read_version() < schema.version:
                self._apply_migrations()
            self._connection.execute("PRAGMA foreign_keys = ON")

    def __del__(self) -> None:
        if hasattr(self, "_connection"):
            self._connection.close()

    @property
    def is_in_transaction(self) -> bool:
        """Whether a transaction is open."""
        return self._connection.in_transaction

    def fetch_rows(self, query: str, *parameters: object) -> list[Any]:
        """Execute the SQL `query` with `parameters` bound to its placeholders, and return all rows.

        Raises:
            NutgrafError: A `schema.error_type`, if the query fails.
        """
        with self._lock:
            try:
                return self._connection.execute(query, parameters).fetchall()
            except sqlite3.Error as error:
                raise self._build_error(error) from error

    def begin_write(self) -> contextlib.AbstractContextManager[sqlite3.Connection]:
        """Return a context manager that yields the connection in a write transaction.

        The transaction is committed to disk when the block ends, or rolled back on an exception. A nested
        block joins the enclosing transaction.

        Raises:
            NutgrafError: A `schema.error_type`, from the context manager, if a statement fails or a newer
                release has migrated the file.
        """
        return self._begin_transaction("IMMEDIATE")

    def begin_read(self) -> contextlib.AbstractContextManager[sqlite3.Connection]:
        """Return a context manager that yields the connection. Its queries see one snapshot of the database.

        Raises:
            NutgrafError: A `schema.error_type`, from the context manager, if a statement fails.
        """
        return self._begin_transaction("DEFERRED")

    @contextlib.contextmanager
    def _begin_transaction(self, mode: Literal["IMMEDIATE", "DEFERRED"]) -> Iterator[sqlite3.Connection]:
        """Yield the connection in the open transaction, or else in a new one with the SQLite `mode`."""
        with self._lock, self._translate_errors():
            if self._connection.in_transaction:
                yield self._connection
                return
            with self._connection:
                self._connection.execute(f"BEGIN {mode}")
                if mode == "IMMEDIATE":
                    self._read_version()  # A newer release may have migrated the file since it was opened.
                yield self._connection

    def _apply_migrations(self) -> None:
        """Apply the pending migrations in one transaction."""
        with self.begin_write() as connection:
            version = self._read_version()  # Another process may have migrated before this one got the lock.
            violation_count = len(self.fetch_rows("PRAGMA foreign_key_check"))
            for migration in self._schema.migrations[version:]:
                if isinstance(migration, str):
                    execute_script(connection, migration)
                else:
                    migration(connection)
            if len(self.fetch_rows("PRAGMA foreign_key_check")) > violation_count:
                raise sqlite3.IntegrityError(f"the migration from version {version} violates a foreign key")
            connection.execute(f"PRAGMA application_id = {self._schema.application_id}")
            connection.execute(f"PRAGMA user_version = {self._schema.version}")

    def _read_version(self) -> int:
        """Return the schema version, 0 if empty; raise for another program's file or an unknown version."""
        ((application_id, version, table_count),) = self.fetch_rows(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        if not table_count:
            return 0
        if application_id != self._schema.application_id:
            raise self._schema.error_type(
                f"{self.path} is another program's database: set NUTGRAF_HOME to another directory"
            )
        if not 1 <= version <= self._schema.version:
            raise self._schema.error_type(
                f"{self.path} has schema version {version}, and this nutgraf reads versions up to "
                f"{self._schema.version}: upgrade nutgraf"
            )
        return version

    @contextlib.contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Re-raise an `sqlite3.Error` or `OSError` from the block as the schema's exception type."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._build_error(error) from error

    def _build_error(self, cause: Exception) -> NutgrafError:
        """Return an exception of the schema's type that names the file, `cause` and the remedy."""
        return self._schema.error_type(
            f"the {self._schema.name} in {self.path} cannot be used ({getattr(cause, 'strerror', cause)}): "
            "repair or restore the file, or set NUTGRAF_HOME to another directory"
        )


def execute_script(connection: sqlite3.Connection, script: str) -> None:
    """Execute `script` in the open transaction of `connection`, which `executescript` would commit."""
    statement = ""
    for fragment in script.split(";"):
        statement += f"{fragment};"
        if sqlite3.complete_statement(statement):  # false inside a string, a comment or a trigger
            connection.execute(statement)
            statement = ""
    connection.execute(statement)


def get_store_path(schema: Schema) -> str:
    """Return the absolute path of the file for `schema`, in NUTGRAF_HOME or the user's data directory."""
    working_directory = os.getcwd()  # noqa: PTH109 (faster than pathlib)
    return _build_store_path(os.environ.get("NUTGRAF_HOME"), working_directory, schema.name)


def open_store(schema: Schema, path: str) -> Store:
    """Return a cached `Store`. A fork, or the removal or replacement of the file, invalidates the cache.

    Args:
        schema: The definition of the database.
        path: The database file, which is created if it is missing.

    Raises:
        NutgrafError: A `schema.error_type`, if the file cannot be opened, belongs to another program or has
            a newer schema version.
    """
    try:
        inode = os.stat(path).st_ino  # noqa: PTH116 (faster than pathlib)
    except OSError:
        Store(schema, path)  # Creates the file, or raises an error that names the cause.
        return open_store(schema, path)
    return _get_cached_store(schema, path, os.getpid(), inode)


@functools.lru_cache(maxsize=8)
def _get_cached_store(schema: Schema, path: str, process_id: int, inode: int) -> Store:
    """Return the `Store` for `schema` at `path`. `process_id` and `inode` only extend the cache key."""
    return Store(schema, path)


@functools.lru_cache(maxsize=8)
def _build_store_path(nutgraf_home: str | None, working_directory: str, store_name: str) -> str:
    """Return the path of the file for `store_name`. `nutgraf_home` may be relative to `working_directory`."""
    import platformdirs

    if nutgraf_home:
        state_directory = Path(nutgraf_home).expanduser()
    else:
        state_directory = platformdirs.user_data_path("nutgraf", appauthor=False)
    return str(Path(working_directory, state_directory, f"{store_name}.sqlite3"))
