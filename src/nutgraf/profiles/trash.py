"""The trash: deleted profiles that can still be restored, with their ratings and their digest history.

A profile in the trash has a `deleted_time`, and a key that no name can have, so that its name is free.
"""

import contextlib
import time
from typing import NamedTuple

from nutgraf.errors import DigestError, ProfileError, ProfileExistsError, UnknownProfileError
from nutgraf.profiles.history_queue import begin_profile_write, run_queued_moves
from nutgraf.profiles.store import (
    change_profile_key,
    erase_profile,
    get_profile_store_path,
    open_profile_store,
)
from nutgraf.storage.database import Store

TRASH_RETENTION_DAYS = 7

_RETENTION_SECONDS = TRASH_RETENTION_DAYS * 24 * 3600
_SELECT_SQL = "SELECT id, name, deleted_time FROM profiles WHERE deleted_time IS NOT NULL"


class DeletedProfile(NamedTuple):
    """A profile in the trash: its `id`, which is never reused, its `name` and the Unix `time` of deletion."""

    id: int
    name: str
    time: float


def move_to_trash(store: Store, profile_id: int) -> DeletedProfile:
    """Move the existing profile `profile_id` of `store` to the trash, and return its record there."""
    with begin_profile_write(store) as connection:
        connection.execute("UPDATE profiles SET deleted_time = ? WHERE id = ?", (time.time(), profile_id))
        change_profile_key(store, profile_id, f"\tdeleted {profile_id}")  # A name must be printable.
        return _find_deleted_profile(store, profile_id)


def open_maintained_store() -> Store:
    """Return the saved profiles' store, after finishing interrupted changes and erasing expired profiles.

    Raises:
        ProfileError: If the store cannot be opened.
    """
    store = open_profile_store(get_profile_store_path())
    expiry_query = f"{_SELECT_SQL} AND deleted_time < ?", time.time() - _RETENTION_SECONDS
    # A profile can be read although its store is read-only or the story store is corrupt.
    with contextlib.suppress(DigestError, ProfileError):
        if store.fetch_rows(*expiry_query):
            with begin_profile_write(store):
                for profile_id, _, _ in store.fetch_rows(*expiry_query):
                    erase_profile(store, profile_id)
        run_queued_moves(store)
    return store


def list_deleted_profiles() -> list[DeletedProfile]:
    """Return the profiles deleted in the last `TRASH_RETENTION_DAYS`, newest first.

    Raises:
        ProfileError: If the store cannot be used.
    """
    rows = open_maintained_store().fetch_rows(f"{_SELECT_SQL} ORDER BY deleted_time DESC")
    return [DeletedProfile(*row) for row in rows]


def restore_deleted_profile(profile_id: int) -> str:
    """Take the profile `profile_id` out of the trash, and return its name.

    Raises:
        UnknownProfileError: If the trash has no such profile.
        ProfileExistsError: If another profile now has its name.
    """
    store = open_maintained_store()
    with begin_profile_write(store) as connection:
        name = _find_deleted_profile(store, profile_id).name
        connection.execute("UPDATE profiles SET deleted_time = NULL WHERE id = ?", [profile_id])
        try:
            change_profile_key(store, profile_id, name.casefold())
        except ProfileExistsError as error:
            message = f"another profile is now named {name!r}: rename that profile first"
            raise ProfileExistsError(message) from error
        return name


def erase_deleted_profile(profile_id: int) -> None:
    """Erase the profile `profile_id`, which is in the trash, with its ratings and its digest history.

    Raises:
        UnknownProfileError: If the trash has no such profile.
    """
    store = open_maintained_store()
    with begin_profile_write(store):
        erase_profile(store, _find_deleted_profile(store, profile_id).id)


def _find_deleted_profile(store: Store, profile_id: int) -> DeletedProfile:
    """Return the record of `profile_id` in the trash of `store`, or raise `UnknownProfileError`."""
    for row in store.fetch_rows(f"{_SELECT_SQL} AND id = ?", profile_id):
        return DeletedProfile(*row)
    raise UnknownProfileError(f"there is no deleted profile with id {profile_id}")
