"""Recording of the changes to a profile, so that they can be undone without loss."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from nutgraf.errors import OptionError
from nutgraf.profiles.repository import Entry, EntryType, ProfileRepository, Rating, get_entry_key


@dataclass
class Reversal:
    """What undoes a change to a profile. Applying it twice has the effect of applying it once.

    Attributes:
        profile_id: The changed profile's id in its store. Unlike a name, an id is never reused.
        added_entries: The type and the name of each entry that the change added.
        entries: The entries that it removed or changed, each with its index among all entries.
        ratings: The ratings that it removed or replaced.
        bio: The bio that it replaced, which is "" if there was none; or None if the bio did not change.
    """

    profile_id: int
    added_entries: list[tuple[EntryType, str]] = field(default_factory=list)
    entries: list[tuple[int, Entry]] = field(default_factory=list)
    ratings: list[Rating] = field(default_factory=list)
    bio: str | None = None


@contextlib.contextmanager
def record_reversal(repository: ProfileRepository, rating_ids: Iterable[str]) -> Iterator[Reversal]:
    """Yield a `Reversal` in a transaction of `repository`, and fill it when the block ends.

    Args:
        repository: The profile that the block changes.
        rating_ids: The ids of the ratings that the block may remove or replace.
    """
    reversal = Reversal(repository.profile_id)
    with repository.begin_transaction():
        old_entries, old_bio = repository.get_entries(), repository.get_bio()
        old_ratings = list(filter(None, map(repository.find_rating, dict.fromkeys(rating_ids))))
        yield reversal
        new_entries = {entry.key: entry for entry in repository.get_entries()}
        for index, entry in enumerate(old_entries):
            if new_entries.pop(entry.key, None) != entry:
                reversal.entries.append((index, entry))
        reversal.added_entries = [entry[:2] for entry in new_entries.values()]
        reversal.ratings = [rating for rating in old_ratings if repository.find_rating(rating.id) != rating]
        if repository.get_bio() != old_bio:
            reversal.bio = old_bio or ""


def apply_reversal(repository: ProfileRepository, reversal: Reversal) -> None:
    """Undo the change to `repository` that `reversal` recorded, in one transaction.

    Raises:
        OptionError: If `reversal` is another profile's, or a list would be too long.
    """
    if reversal.profile_id != repository.profile_id:
        raise OptionError("that change was made to another profile, so it cannot be undone in this one")
    outdated_keys = {(entry_type, get_entry_key(name)) for entry_type, name in reversal.added_entries}
    outdated_keys.update(entry.key for _, entry in reversal.entries)
    with repository.begin_transaction():
        entries = [entry for entry in repository.get_entries() if entry.key not in outdated_keys]
        for index, entry in sorted(reversal.entries):
            entries.insert(index, entry)
        repository.replace_entries(entries)
        repository.put_ratings(reversal.ratings)
        if reversal.bio is not None:
            repository.put_bio(reversal.bio)
