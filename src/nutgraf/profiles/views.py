"""Mapping and set views of a profile's lists, such as `Profile.interests`. They write changes through."""

from collections.abc import Callable, ItemsView, Iterable, Iterator, MutableMapping, MutableSet
from typing import Any, Protocol

from nutgraf.errors import OptionError
from nutgraf.profiles.interests import InterestsLike, parse_interests
from nutgraf.profiles.repository import Entry, EntryType, get_entry_key


class EntryLists(Protocol):
    """The methods of `Profile` that the views call."""

    def get_entries(self, entry_type: EntryType) -> list[Entry]:
        """Return the entries of `entry_type`."""

    def add_entries(self, entry_type: EntryType, names: InterestsLike) -> None:
        """Add `names` to the list `entry_type`, or update their weights."""

    def replace_entries(self, entry_type: EntryType, names: InterestsLike) -> None:
        """Make `names` the only entries of `entry_type`."""

    def remove_entry(self, entry_type: EntryType, name: str) -> bool:
        """Remove `name` from the list `entry_type`, and return whether it was there."""


class EntryWeights(MutableMapping[str, float]):
    """One list of a profile, as a case-insensitive mapping to weights. Assigning 0 removes an entry.

    Args:
        profile: The profile to read and change.
        entry_type: The list.
    """

    def __init__(self, profile: EntryLists, entry_type: EntryType) -> None:
        self._profile = profile
        self._entry_type: EntryType = entry_type

    def __getitem__(self, name: str) -> float:
        key = get_entry_key(str(name))
        for entry in self._profile.get_entries(self._entry_type):
            if entry.name.casefold() == key:
                return entry.weight
        raise KeyError(name)

    def __setitem__(self, name: str, weight: float) -> None:
        if parse_interests({name: weight}, self._entry_type):
            self._profile.add_entries(self._entry_type, {name: weight})
        elif weight:
            raise OptionError(f"{self._entry_type} must be words or phrases, not {name!r}")
        else:
            self._profile.remove_entry(self._entry_type, name)

    def __delitem__(self, name: str) -> None:
        if not self._profile.remove_entry(self._entry_type, name):
            raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._read_weights())

    def __len__(self) -> int:
        return len(self._read_weights())

    def __repr__(self) -> str:
        return repr(self._read_weights())

    def items(self) -> ItemsView[str, float]:
        """Return the current names and weights, from one read of the store."""
        return self._read_weights().items()

    def _read_weights(self) -> dict[str, float]:
        """Return the weight of each entry, by name."""
        return {entry.name: entry.weight for entry in self._profile.get_entries(self._entry_type)}


class EntryNames(MutableSet[str]):
    """One list of a profile, as a case-insensitive set of names.

    Args:
        profile: The profile to read and change.
        entry_type: The list.
    """

    def __init__(self, profile: EntryLists, entry_type: EntryType) -> None:
        self._weights = EntryWeights(profile, entry_type)

    def __contains__(self, name: object) -> bool:
        return name in self._weights

    def __iter__(self) -> Iterator[str]:
        return iter(self._weights)

    def __len__(self) -> int:
        return len(self._weights)

    def __repr__(self) -> str:
        return repr(list(self))

    def add(self, value: str) -> None:
        """Add the name `value`.

        Raises:
            OptionError: If `value` is not a word or a phrase, or the list is full.
        """
        self._weights[value] = 1

    def discard(self, value: str) -> None:
        """Remove the name `value` if it is present."""
        self._weights[value] = 0

    @classmethod
    def _from_iterable(cls, names: Iterable[Any]) -> set[Any]:
        """Return `names` as a built-in set. `MutableSet` calls this for the result of an operator."""
        return set(names)


class EntryListDescriptor[View]:
    """A profile attribute that is named after an `EntryType`. Assigning to it replaces that list.

    Args:
        view_class: `EntryWeights` or `EntryNames`: the type of the attribute's value.
    """

    def __init__(self, view_class: Callable[[EntryLists, EntryType], View]) -> None:
        self._view_class = view_class

    def __set_name__(self, owner: type, name: EntryType) -> None:
        self._entry_type: EntryType = name

    def __get__(self, profile: EntryLists, owner: type) -> View:
        return self._view_class(profile, self._entry_type)

    def __set__(self, profile: EntryLists, names: InterestsLike) -> None:
        profile.replace_entries(self._entry_type, names)
