"""The JSON form of a `Reversal`, which a client receives after a profile edit and sends back to undo it."""

from typing import Annotated, Literal

from pydantic import Field

from nutgraf import limits
from nutgraf.profiles.interests import MAX_INTEREST_COUNT
from nutgraf.profiles.repository import ENTRY_TYPES, EntryType, validate_bio
from nutgraf.profiles.serialization import parse_entry, parse_rating
from nutgraf.profiles.undo import Reversal
from nutgraf.server.api.fields import RequestModel

_MAX_ENTRY_COUNT = len(ENTRY_TYPES) * MAX_INTEREST_COUNT


class EntryKey(RequestModel):
    """The `name` of an entry, and the list that has it."""

    entry_type: EntryType
    name: str


class EntryRecord(EntryKey):
    """An entry with its `weight`, its `origin` and its `index` among all entries of its profile."""

    weight: float
    origin: str
    index: int = Field(ge=0, le=_MAX_ENTRY_COUNT)


class RatingRecord(RequestModel):
    """A rating, with all fields of `nutgraf.Rating`."""

    id: str
    value: Literal[1, -1]
    time: float
    excerpt: str
    keywords: str
    language: str
    category: str | None
    section: str | None


class UndoRecord(RequestModel):
    """The `added_entries` to remove again, and the `entries`, `ratings` and `bio` to restore.

    It applies only to the profile with `profile_id`, and not to a later one of the same name.
    """

    profile_id: int
    added_entries: Annotated[list[EntryKey], Field(max_length=_MAX_ENTRY_COUNT)]
    entries: Annotated[list[EntryRecord], Field(max_length=_MAX_ENTRY_COUNT)]
    ratings: Annotated[list[RatingRecord], Field(max_length=limits.MAX_REQUEST_ITEMS)]
    bio: str | None


def serialize_reversal(reversal: Reversal) -> UndoRecord:
    """Convert `reversal` to its JSON form."""
    return UndoRecord(
        profile_id=reversal.profile_id,
        added_entries=[
            EntryKey(entry_type=entry_type, name=name) for entry_type, name in reversal.added_entries
        ],
        entries=[EntryRecord(index=index, **entry._asdict()) for index, entry in reversal.entries],
        ratings=[RatingRecord(**rating._asdict()) for rating in reversal.ratings],
        bio=reversal.bio,
    )


def parse_undo_record(record: UndoRecord) -> Reversal:
    """Convert `record`, which a client sent, to a `Reversal`. It is validated as an imported profile is.

    Raises:
        OptionError: If a value is invalid.
    """
    indexed_entries = [(item.index, parse_entry(item.entry_type, dict(item))) for item in record.entries]
    return Reversal(
        profile_id=record.profile_id,
        added_entries=[(item.entry_type, item.name) for item in record.added_entries],
        entries=[(index, entry) for index, entry in indexed_entries if entry],
        ratings=[parse_rating(dict(item)) for item in record.ratings],
        bio=None if record.bio is None else validate_bio(record.bio),
    )
