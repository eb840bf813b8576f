"""A profile's records (entries, ratings and bio), and their storage in an SQLite file or in memory."""

import contextlib
import hashlib
import math
import sqlite3
import textwrap
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from numbers import Real
from pathlib import Path
from typing import Literal, NamedTuple, cast

from nutgraf.errors import InputError, OptionError, ProfileExistsError, UnknownProfileError
from nutgraf.profiles.history_queue import begin_profile_write
from nutgraf.profiles.interests import MAX_INTEREST_COUNT, parse_interests
from nutgraf.profiles.store import (
    change_profile_key,
    create_memory_store,
    erase_profile,
    get_profile_store_path,
    open_profile_store,
)
from nutgraf.profiles.trash import DeletedProfile, move_to_trash, open_maintained_store
from nutgraf.storage.database import Store
from nutgraf.storage.stories import copy_anonymous_saved_stories
from nutgraf.text.analysis import TokenizedDocument
from nutgraf.text.keywords import extract_keywords
from nutgraf.utils.messages import add_command_advice
from nutgraf.utils.strings import replace_surrogates

EntryType = Literal["interests", "mute", "sections", "categories", "ignored"]

ENTRY_TYPES: tuple[EntryType, ...] = ("interests", "mute", "sections", "categories", "ignored")
DEFAULT_ORIGIN = "typed"
MAX_BIO_CHARS = 5000

_MAX_SUGGESTED_NAMES = 10
_MAX_EXCERPT_CHARS = 100
_MAX_LABEL_CHARS = 100
_ID_HEX_DIGITS = 12
_MAX_TIMESTAMP_SECONDS = 32e9  # the year 2984; a larger value is probably in milliseconds
_CONFLICTING_TYPES: dict[EntryType, EntryType] = {"interests": "mute", "mute": "interests"}

_DELETE_ENTRY_SQL = "DELETE FROM entries WHERE profile = ? AND kind = ? AND key = ?"
_RATING_COLUMNS = "id, value, time, excerpt, keywords, language, category, section"
_SELECT_RATINGS_SQL = f"SELECT {_RATING_COLUMNS} FROM ratings WHERE profile = ?"


class Entry(NamedTuple):
    """One item of one of a profile's lists.

    Attributes:
        entry_type: The list that contains it.
        name: A word, a phrase or a label.
        weight: A positive number.
        origin: Where it came from: "typed", "bio", "earlier bio" or "liked documents".
    """

    entry_type: EntryType
    name: str
    weight: float = 1.0
    origin: str = DEFAULT_ORIGIN

    @property
    def key(self) -> tuple[EntryType, str]:
        """The type and the normalized name, which identify the entry in its profile."""
        return self.entry_type, get_entry_key(self.name)


class Rating(NamedTuple):
    """A like or a dislike, with all that a profile stores of the rated text.

    Attributes:
        id: A hash of the text's words, so a second rating of a text replaces the first.
        value: +1 or -1.
        time: The time of the rating, in seconds since 1970.
        excerpt: The start of the text.
        keywords: The text's keywords, separated by spaces, the most informative first.
        language: The text's ISO 639-1 code.
        category: The text's category, if one was given.
        section: The text's section, if one was given.
    """

    id: str
    value: int
    time: float
    excerpt: str
    keywords: str
    language: str
    category: str | None = None
    section: str | None = None


class ProfileContents(NamedTuple):
    """All that a profile stores: its `entries`, its `ratings` (newest first), and its `bio` or None."""

    entries: list[Entry]
    ratings: list[Rating]
    bio: str | None


@dataclass(frozen=True)
class ProfileRepository:
    """The stored entries and ratings of one profile.

    Each change is one transaction, unless it is inside `begin_transaction`. Every method raises
    `ProfileError` if the store cannot be used, and a change raises `UnknownProfileError` if the profile has
    been deleted.

    Attributes:
        database: An in-memory store, or the path of the store's file. A path can be pickled, and is reopened
            after a fork or after the file is replaced.
        profile_id: The primary key in the table `profiles`.
        name: The profile's name when it was loaded, or "" if it is unsaved. See `get_name`.
    """

    database: Store | str
    profile_id: int
    name: str

    @classmethod
    def create_in_memory(cls) -> ProfileRepository:
        """Return the repository of a new profile that is empty and unsaved."""
        return cls._create_profile(create_memory_store(), "")

    @classmethod
    def load(cls, name: str) -> ProfileRepository:
        """Return the repository of the saved profile `name`, ignoring letter case.

        Raises:
            UnknownProfileError: If there is no such profile.
        """
        open_maintained_store()
        if repository := cls._find_profile(get_profile_store_path(), name):
            return repository
        saved_names = ", ".join(cls.list_names()[:_MAX_SUGGESTED_NAMES])
        message = f"there is no profile named {name!r}"
        raise UnknownProfileError(
            f"{message}: the saved profiles are {saved_names}"
            if saved_names
            else add_command_advice(message, "create one with nutgraf profile create")
        )

    @staticmethod
    def list_names() -> list[str]:
        """Return the names of all saved profiles, in alphabetical order."""
        query = "SELECT name FROM profiles WHERE deleted_time IS NULL ORDER BY key"
        return [name for (name,) in open_maintained_store().fetch_rows(query)]

    def get_name(self) -> str:
        """Return the current name, which another process may have changed, or "" if it is unsaved."""
        query = "SELECT name FROM profiles WHERE id = ?"
        rows = self._store.fetch_rows(query, self.profile_id) if self.name else []
        return rows[0][0] if rows else self.name

    def save_as(self, name: str, *, replace: bool) -> ProfileRepository:
        """Copy the profile into the store's file under `name`, and return the copy's repository.

        If the profile is already saved there under `name`, the result is this repository.

        Raises:
            ProfileExistsError: If another profile has `name` and `replace` is false.
        """
        path = get_profile_store_path()
        if self.database == path and self.get_name().casefold() == name.casefold():
            self._read_revision()  # raises if the profile has been deleted
            return self
        contents = self.read_contents()
        with begin_profile_write(open_maintained_store()):
            if not replace and self._find_profile(path, name):
                raise ProfileExistsError(
                    f"there is already a profile named {name!r}: choose another name, or replace that profile"
                )
            is_first_profile = not self.list_names()
            repository = self._create_profile(path, name)
            repository.put_contents(contents)
            if is_first_profile:  # It becomes the default, which would hide those stories.
                copy_anonymous_saved_stories(name, Path(path).parent)
        return repository

    def delete(self) -> None:
        """Delete the profile with its entries, its ratings and its digest history."""
        with self._begin_change():
            erase_profile(self._store, self.profile_id)

    def move_to_trash(self) -> DeletedProfile:
        """Move the profile to the trash, and return its record there."""
        with self._begin_change():
            return move_to_trash(self._store, self.profile_id)

    def rename(self, name: str) -> None:
        """Change the profile's name to `name`. Its digest history follows it.

        Raises:
            ProfileExistsError: If another profile has `name`.
        """
        with self._begin_change() as connection:
            change_profile_key(self._store, self.profile_id, name.casefold())
            connection.execute("UPDATE profiles SET name = ? WHERE id = ?", (name, self.profile_id))

    def begin_transaction(self) -> contextlib.AbstractContextManager[object]:
        """Return a context manager that stores all changes in its block, or none after an exception."""
        return begin_profile_write(self._store)

    def get_cache_key(self) -> Hashable | None:
        """Return a value that changes whenever the profile does, or None inside a transaction.

        A transaction can be rolled back, and its revision number is then used again.

        Raises:
            UnknownProfileError: If the profile has been deleted.
        """
        store = self._store
        return None if store.is_in_transaction else (store, self._read_revision())

    def read_contents(self, max_rating_count: int | None = None) -> ProfileContents:
        """Return the contents, with the newest `max_rating_count` ratings or all, from one transaction.

        Raises:
            UnknownProfileError: If the profile has been deleted.
        """
        with self._store.begin_read():
            self._read_revision()
            return ProfileContents(self.get_entries(), self.get_ratings(max_rating_count), self.get_bio())

    def put_contents(self, contents: ProfileContents) -> None:
        """Store `contents`, which are in the order that `read_contents` returns."""
        with self.begin_transaction():
            self.put_entries(contents.entries)
            self.put_ratings(reversed(contents.ratings))
            self.put_bio(contents.bio)

    def get_bio(self) -> str | None:
        """Return the bio, or None if there is none."""
        rows = self._store.fetch_rows("SELECT bio FROM profiles WHERE id = ?", self.profile_id)
        return rows[0][0] if rows else None

    def put_bio(self, bio: str | None) -> None:
        """Store `bio`, without changing any entry. None or "" deletes it."""
        with self._begin_change() as connection:
            connection.execute("UPDATE profiles SET bio = ? WHERE id = ?", (bio or None, self.profile_id))

    def get_entries(self, entry_type: EntryType | None = None) -> list[Entry]:
        """Return the entries of `entry_type`, or of all types if it is None, in insertion order."""
        query = "SELECT kind, name, weight, origin FROM entries WHERE profile = ? ORDER BY rowid"
        rows = self._store.fetch_rows(query, self.profile_id)
        return [Entry(*row) for row in rows if entry_type in (None, row[0])]

    def put_entries(self, entries: Iterable[Entry]) -> None:
        """Insert `entries`, or update their weights and origins. An interest and a mute replace each other.

        Raises:
            OptionError: If a list would have more than `MAX_INTEREST_COUNT` entries.
        """
        with self._begin_change() as connection:
            for entry in entries:
                key = entry.name.casefold()
                if conflicting_type := _CONFLICTING_TYPES.get(entry.entry_type):
                    connection.execute(_DELETE_ENTRY_SQL, (self.profile_id, conflicting_type, key))
                connection.execute(
                    "INSERT INTO entries (profile, key, kind, name, weight, origin) "
                    "VALUES (?, ?, ?, ?, ?, ?) "
                    "ON CONFLICT (profile, kind, key) DO UPDATE "
                    "SET weight = excluded.weight, origin = excluded.origin",
                    (self.profile_id, key, *entry),
                )
            query = "SELECT kind, count(*) FROM entries WHERE profile = ? GROUP BY kind HAVING count(*) > ?"
            if rows := connection.execute(query, (self.profile_id, MAX_INTEREST_COUNT)).fetchall():
                entry_type, entry_count = rows[0]
                raise OptionError(
                    f"a profile holds up to {MAX_INTEREST_COUNT:,} entries in {entry_type}, "
                    f"not {entry_count:,}: remove some entries"
                )

    def remove_entry(self, entry_type: EntryType, name: str) -> bool:
        """Remove the entry `name` of `entry_type`, and return whether it existed."""
        with self._begin_change() as connection:
            parameters = (self.profile_id, entry_type, get_entry_key(name))
            return connection.execute(_DELETE_ENTRY_SQL, parameters).rowcount > 0

    def replace_entries(self, entries: Iterable[Entry]) -> None:
        """Make `entries` the only entries of all types, in their order. See `put_entries`."""
        with self._begin_change() as connection:
            connection.execute("DELETE FROM entries WHERE profile = ?", [self.profile_id])
            self.put_entries(entries)

    def get_ratings(self, max_count: int | None = None, offset: int = 0) -> list[Rating]:
        """Return `max_count` ratings, or all if it is None, newest first, after the `offset` newest."""
        query = f"{_SELECT_RATINGS_SQL} ORDER BY time DESC, rowid DESC LIMIT ? OFFSET ?"
        rows = self._store.fetch_rows(query, self.profile_id, -1 if max_count is None else max_count, offset)
        return [Rating(*row) for row in rows]

    def find_rating(self, rating_id: str) -> Rating | None:
        """Return the rating `rating_id`, or None if there is none."""
        rows = self._store.fetch_rows(f"{_SELECT_RATINGS_SQL} AND id = ?", self.profile_id, rating_id)
        return Rating(*rows[0]) if rows else None

    def count_ratings(self) -> int:
        """Return the number of stored ratings."""
        query = "SELECT count(*) FROM ratings WHERE profile = ?"
        return int(self._store.fetch_rows(query, self.profile_id)[0][0])

    def put_ratings(self, ratings: Iterable[Rating]) -> None:
        """Insert `ratings`. Each replaces a stored rating with the same id."""
        with self._begin_change() as connection:
            query = f"INSERT OR REPLACE INTO ratings (profile, {_RATING_COLUMNS}) VALUES (?{', ?' * 8})"
            connection.executemany(query, [(self.profile_id, *rating) for rating in ratings])

    def remove_rating(self, rating_id: str) -> bool:
        """Remove the rating `rating_id`, and return whether it existed."""
        with self._begin_change() as connection:
            query = "DELETE FROM ratings WHERE profile = ? AND id = ?"
            return connection.execute(query, (self.profile_id, rating_id)).rowcount > 0

    @property
    def _store(self) -> Store:
        """The open store that contains the profile."""
        return open_profile_store(self.database)

    @classmethod
    def _find_profile(cls, database: Store | str, name: str) -> ProfileRepository | None:
        """Return the repository of the profile `name` in `database`, or None if there is none."""
        rows = open_profile_store(database).fetch_rows(
            "SELECT id, name FROM profiles WHERE key = ?", name.casefold()
        )
        return cls(database, *rows[0]) if rows else None

    @classmethod
    def _create_profile(cls, database: Store | str, name: str) -> ProfileRepository:
        """Create the profile `name` in `database`, or empty an existing one, and return its repository."""
        with open_profile_store(database).begin_write() as connection:
            repository = cls._find_profile(database, name)
            if repository is None:
                query = "INSERT INTO profiles (name, key) VALUES (?, ?)"
                profile_id = connection.execute(query, (name, name.casefold())).lastrowid
                return cls(database, cast("int", profile_id), name)
            with repository._begin_change():
                connection.execute("DELETE FROM entries WHERE profile = ?", [repository.profile_id])
                connection.execute("DELETE FROM ratings WHERE profile = ?", [repository.profile_id])
            return repository

    def _read_revision(self) -> int:
        """Return the counter that every change increments. Raise if the profile has been deleted."""
        query = "SELECT revision FROM profiles WHERE id = ? AND deleted_time IS NULL"
        rows = self._store.fetch_rows(query, self.profile_id)
        if not rows:
            raise self._build_deleted_error()
        return int(rows[0][0])

    @contextlib.contextmanager
    def _begin_change(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection in a write transaction that increments the profile's revision."""
        with begin_profile_write(self._store) as connection:
            query = "UPDATE profiles SET revision = revision + 1 WHERE id = ? AND deleted_time IS NULL"
            if not connection.execute(query, [self.profile_id]).rowcount:
                raise self._build_deleted_error()
            yield connection

    def _build_deleted_error(self) -> UnknownProfileError:
        """Return the error for the use of a profile that has been deleted."""
        return UnknownProfileError(f"the profile {self.name!r} has been deleted: create it again")


def get_entry_key(name: str) -> str:
    """Return `name` case-folded and with normalized whitespace, which identifies an entry in its list."""
    return " ".join(name.split()).casefold()


def build_entries(entry_type: EntryType, names: object, origin: str = DEFAULT_ORIGIN) -> list[Entry]:
    """Return an entry of `entry_type` and `origin` for each of `names`, which `parse_interests` parses.

    Raises:
        OptionError: If `names` is invalid or too long.
    """
    weights = parse_interests(names, entry_type)
    return [Entry(entry_type, name, weight, origin) for name, weight in weights.items()]


def build_rating(
    text: TokenizedDocument, value: object, when: object, category: object = None, section: object = None
) -> Rating:
    """Return a validated rating of a text.

    Args:
        text: The rated document or sentence.
        value: +1 or -1.
        when: The time of the rating, in a form that `parse_timestamp` accepts.
        category: A string or None.
        section: A string or None.

    Raises:
        OptionError: If `value`, `when`, `category` or `section` is invalid.
        InputError: If `text` has no words.
    """
    if isinstance(value, bool) or not isinstance(value, Real) or float(value) not in (1, -1):
        raise OptionError(f"a rating's value must be +1 or -1, not {value!r}")
    if not len(text):
        raise InputError("there is nothing to rate: the text has no words")
    return Rating(
        id=compute_rating_id(text),
        value=int(float(value)),
        time=parse_timestamp(when),
        excerpt=_extract_excerpt(text),
        keywords=" ".join(extract_keywords(text).get_texts(text)),
        language=text.language,
        category=normalize_label(category, "category"),
        section=normalize_label(section, "section"),
    )


def compute_rating_id(text: TokenizedDocument) -> str:
    """Return the id of a rating of `text`. It ignores letter case, punctuation and whitespace."""
    return hashlib.sha256(text.tokens.hashes.astype("<u4").tobytes()).hexdigest()[:_ID_HEX_DIGITS]


def parse_timestamp(when: object) -> float:
    """Return a time in seconds since 1970.

    Args:
        when: An ISO 8601 string, a `date`, a `datetime` or a number of seconds. Without a time zone, the
            time is local.

    Raises:
        OptionError: If `when` is none of these, or is out of range.
    """
    try:
        value = datetime.fromisoformat(str(when)) if isinstance(when, str | date) else when
        seconds = value.timestamp() if isinstance(value, datetime) else float(value)  # type: ignore[arg-type]
    except ValueError, TypeError, OverflowError:
        seconds = math.nan
    if not 0 <= seconds < _MAX_TIMESTAMP_SECONDS:
        raise OptionError(
            f"when must be a date such as 2026-03-14, a datetime or seconds since 1970, not {when!r}"
        )
    return seconds


def normalize_label(label: object, option_name: str) -> str | None:
    """Return `label` truncated and with normalized whitespace, or None if it is None or blank.

    Raises:
        OptionError: If `label` is not a string or None. The message names `option_name`.
    """
    if not isinstance(label, str | None):
        raise OptionError(f"{option_name} must be a string, not {label!r}")
    return replace_surrogates(" ".join((label or "").split())[:_MAX_LABEL_CHARS]) or None


def validate_bio(bio: object) -> str:
    """Return `bio` without surrounding whitespace.

    Raises:
        OptionError: If `bio` is not a string of at most `MAX_BIO_CHARS` characters.
    """
    if not isinstance(bio, str):
        raise OptionError(f"bio must be a string, not {bio!r}")
    if len(bio) > MAX_BIO_CHARS:
        raise OptionError(
            f"bio may have up to {MAX_BIO_CHARS:,} characters, not {len(bio):,}: shorten the bio"
        )
    return replace_surrogates(bio.strip())


def _extract_excerpt(text: TokenizedDocument) -> str:
    """Return the start of `text` on one line, truncated at a word boundary."""
    start = text.starts[0]
    # The slice is longer than the limit, because collapsing whitespace shortens it.
    excerpt = " ".join(text.string[start : start + 4 * _MAX_EXCERPT_CHARS].split())
    if len(excerpt) > _MAX_EXCERPT_CHARS:
        excerpt = textwrap.wrap(excerpt, _MAX_EXCERPT_CHARS - 1)[0] + "…"
    return replace_surrogates(excerpt)
