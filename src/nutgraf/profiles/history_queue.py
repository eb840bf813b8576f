"""Keeps a profile's digest history, which is in the story store, under the profile's current key.

No transaction covers both stores. A change to a key therefore queues a move in the profile store's own
transaction, and the move runs after the commit. A rollback discards it, and after a crash the next
`Profile.load` runs it.
"""

import contextlib
import sqlite3
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from nutgraf.storage.database import Store
from nutgraf.storage.stories import delete_history, move_history

_SELECT_OLDEST_SQL = "SELECT id, old_key, new_key FROM history_moves ORDER BY id LIMIT 1"
_COUNT_SQL = "SELECT count(*) FROM history_moves"

# The stores in which this thread has a transaction. `Store.is_in_transaction` also reports other threads'.
_locked_stores: ContextVar[tuple[Store, ...]] = ContextVar("locked_stores", default=())


@contextlib.contextmanager
def begin_profile_write(store: Store) -> Iterator[sqlite3.Connection]:
    """Like `store.begin_write`, but run the queued moves after the outermost block has committed.

    Raises:
        DigestError: If the story store cannot be used. The transaction has been committed.
    """
    with store.begin_write() as connection:
        initial_count = store.fetch_rows(_COUNT_SQL)
        with _locked_stores.set((*_locked_stores.get(), store)):
            yield connection
        has_new_moves = store.fetch_rows(_COUNT_SQL) != initial_count
    if has_new_moves:
        run_queued_moves(store)


def queue_move(connection: sqlite3.Connection, profile_id: int, new_key: str | None) -> None:
    """Queue a move of the history of `profile_id` from its current key to `new_key`. None deletes it."""
    connection.execute(
        "INSERT INTO history_moves (old_key, new_key) SELECT key, ? FROM profiles WHERE id = ?",
        (new_key, profile_id),
    )


def run_queued_moves(store: Store) -> None:
    """Run the moves that are queued in `store`, oldest first, unless this thread is in a transaction of it.

    Raises:
        DigestError: If the story store cannot be used. The remaining moves stay queued.
    """
    while store.path and store not in _locked_stores.get() and store.fetch_rows(_SELECT_OLDEST_SQL):
        # With one transaction for each move, a crash can repeat only the latest, which changes nothing.
        with store.begin_write() as connection:
            for move_id, old_key, new_key in store.fetch_rows(_SELECT_OLDEST_SQL):
                if new_key is None:
                    delete_history(old_key, Path(store.path).parent)
                else:
                    move_history(old_key, new_key, Path(store.path).parent)
                connection.execute("DELETE FROM history_moves WHERE id = ?", [move_id])
