"""The journal from which an interrupted run resumes: a hidden SQLite file beside each output file."""

import hashlib
import json
import os
import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from nutgraf.batch.output import RowResult
from nutgraf.errors import InputError

PRIVATE_FILE_MODE = 0o600

_BUSY_TIMEOUT_SECONDS = 2
# Exclusive locking keeps the WAL index in memory, so there is no -shm file.
# The names are part of the file format: `outcomes` holds row results, and `receipts` completion markers.
_JOURNAL_SETUP_SQL = """
PRAGMA locking_mode = EXCLUSIVE; PRAGMA auto_vacuum = FULL; PRAGMA synchronous = NORMAL;
PRAGMA journal_mode = WAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS chunks (digest TEXT PRIMARY KEY, outcomes TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS receipts (digest TEXT PRIMARY KEY);
COMMIT
"""


class ChunkResults(NamedTuple):
    """The results of one chunk.

    Attributes:
        task_checksum: The checksum of the texts, interests and queries for which `results` are valid.
        results: One result for each row.
    """

    task_checksum: str
    results: list[RowResult]


class Journal:
    """Stores the results of finished chunks, and a completion marker for each finished run.

    The keys are checksums that include the options, so the entries of another run are never returned.

    Args:
        connection: A connection to the database, in autocommit mode.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def load_results(self, checksum: str) -> ChunkResults | None:
        """Return the results of the chunk with `checksum`, or None if they are not stored."""
        row = self._connection.execute("SELECT outcomes FROM chunks WHERE digest = ?", (checksum,)).fetchone()
        if row is None:
            return None
        task_checksum, results = json.loads(row[0])
        return ChunkResults(task_checksum, [RowResult(*values) for values in results])

    def save_results(self, checksum: str, results: ChunkResults) -> None:
        """Store the `results` of the chunk with `checksum`."""
        self._connection.execute("REPLACE INTO chunks VALUES (?, ?)", (checksum, json.dumps(results)))

    def delete_results(self) -> None:
        """Delete the results of all chunks, and keep the completion markers."""
        self._connection.execute("DELETE FROM chunks")

    def has_completion_marker(self, marker_key: str, output_path: Path) -> bool:
        """Return whether `output_path` exists, and is unchanged since it was marked with `marker_key`."""
        if not output_path.exists():
            return False
        checksum = compute_checksum(marker_key, get_size_and_mtime(output_path))
        cursor = self._connection.execute("SELECT 1 FROM receipts WHERE digest = ?", (checksum,))
        return cursor.fetchone() is not None

    def add_completion_marker(self, marker_key: str, output_path: Path) -> None:
        """Record that `output_path` is complete. `marker_key` identifies the run that wrote it."""
        checksum = compute_checksum(marker_key, get_size_and_mtime(output_path))
        self._connection.execute("REPLACE INTO receipts VALUES (?)", (checksum,))

    def is_empty(self) -> bool:
        """Return whether the journal has neither results nor completion markers."""
        cursor = self._connection.execute("SELECT 1 FROM chunks UNION SELECT 1 FROM receipts")
        return cursor.fetchone() is None


@contextmanager
def open_journal(output_path: Path) -> Iterator[Journal]:
    """Yield the journal of an output file, creating it if necessary. An empty journal is deleted on exit.

    Args:
        output_path: The output file, whose symbolic links are resolved. The caller holds its `lock_output`.

    Raises:
        InputError: If the database is corrupt or cannot be written.
        OSError: If the database file cannot be created.
    """
    journal_path = get_journal_path(output_path)
    _create_private_database(journal_path)
    try:
        connection = sqlite3.connect(journal_path, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None)
        with closing(connection):
            connection.executescript(_JOURNAL_SETUP_SQL)
            journal = Journal(connection)
            try:
                yield journal
            finally:
                if journal.is_empty():
                    connection.close()
                    journal_path.unlink()
    except sqlite3.Error as error:
        is_io_error = isinstance(error, sqlite3.OperationalError)
        advice = "check the directory and the free space" if is_io_error else "remove that file"
        raise InputError(f"the progress cannot be saved in {journal_path} ({error}): {advice}") from error


def get_journal_path(output_path: Path) -> Path:
    """Return the path of the journal of `output_path`, whose symbolic links are resolved."""
    resolved_path = Path(os.path.realpath(output_path))
    return resolved_path.with_name(f".{resolved_path.name}.nutgraf")


def compute_checksum(*values: object) -> str:
    """Return the hexadecimal SHA-256 digest of the pickled `values`."""
    return hashlib.sha256(pickle.dumps(values)).hexdigest()


def get_size_and_mtime(path: Path) -> tuple[int, int]:
    """Return the size of `path` in bytes, and its modification time in nanoseconds."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _create_private_database(path: Path) -> None:
    """Create `path` with mode 0600, which SQLite copies to its auxiliary files, and chmod existing ones."""
    for file_path in (path, Path(f"{path}-wal"), Path(f"{path}-journal"), Path(f"{path}-shm")):
        try:
            file_path.chmod(PRIVATE_FILE_MODE)
        except FileNotFoundError:
            pass
        except PermissionError:
            if not os.access(file_path, os.R_OK | os.W_OK):  # This cache file belongs to another user.
                file_path.unlink()
    if not path.exists():
        path.touch(PRIVATE_FILE_MODE)
