"""A user's profile: long-term interests, mutes, preferred labels, and ratings."""

import contextlib
import functools
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import date
from typing import Any, NamedTuple, Self

from nutgraf.document import Document
from nutgraf.errors import OptionError
from nutgraf.profiles.inference import add_liked_keywords, append_bio, replace_bio
from nutgraf.profiles.interests import InterestsLike
from nutgraf.profiles.repository import (
    ENTRY_TYPES,
    Entry,
    EntryType,
    ProfileRepository,
    Rating,
    build_entries,
    build_rating,
    parse_timestamp,
)
from nutgraf.profiles.serialization import format_profile_json, parse_profile_json
from nutgraf.profiles.snapshot import MAX_ACTIVE_RATINGS, ProfileSnapshot, build_snapshot
from nutgraf.profiles.trash import DeletedProfile
from nutgraf.profiles.undo import Reversal, apply_reversal, record_reversal
from nutgraf.profiles.views import EntryListDescriptor, EntryNames, EntryWeights
from nutgraf.summary import Sentence
from nutgraf.text.analysis import TokenizedDocument, analyze_text
from nutgraf.text.language import stem_words
from nutgraf.utils.strings import replace_surrogates

RatedText = str | Document | Sentence | Sequence[str]

_MAX_NAME_CHARS = 100
_DECAY_STEP_SECONDS = 600  # Ratings decay in steps, so that a snapshot can be cached for this long.
_ENTRY_TYPES_BY_PREFIX: dict[str, EntryType] = {"category": "categories", "section": "sections"}


class LearnedKeyword(NamedTuple):
    """A short-term interest that a profile learned from ratings.

    Attributes:
        word: The keyword.
        weight: From -1 (disliked) to 1 (liked).
        ratings: The ratings that it comes from, newest first.
    """

    word: str
    weight: float
    ratings: tuple[Rating, ...]


class Profile:
    """A user's interests, mutes, preferred labels and ratings.

    Once a profile is saved or loaded, every change is stored at once, and every use sees the latest changes.
    Its methods then raise `ProfileError` if the store cannot be used or the profile has been deleted.

    Args:
        interests: Words and phrases to favor: a list, a comma-separated string or a mapping to weights.
        mute: Words and phrases to avoid, in the same forms.
        sections: Preferred sections, in the same forms.
        categories: Preferred categories, in the same forms.
        clock: Returns the current time, by which ratings decay, as a `datetime` or in seconds since 1970.
            The default is the system clock.

    Attributes:
        interests: A mutable mapping to weights, as are `sections` and `categories`.
        mute: A mutable set.
        ignored: A mutable set of the words that are never learned from ratings.

    Raises:
        OptionError: If a list is invalid or too long.
    """

    interests = EntryListDescriptor(EntryWeights)
    mute = EntryListDescriptor(EntryNames)
    sections = EntryListDescriptor(EntryWeights)
    categories = EntryListDescriptor(EntryWeights)
    ignored = EntryListDescriptor(EntryNames)

    def __init__(
        self,
        interests: InterestsLike | None = None,
        *,
        mute: InterestsLike | None = None,
        sections: InterestsLike | None = None,
        categories: InterestsLike | None = None,
        clock: Callable[[], object] | None = None,
    ) -> None:
        self.clock = clock
        self._repository = ProfileRepository.create_in_memory()
        self.add(interests, mute=mute, sections=sections, categories=categories)

    @classmethod
    def from_bio(cls, bio: str) -> Self:
        """Return an unsaved profile with `bio`, and with its likes and dislikes. See `Profile.bio`.

        Raises:
            OptionError: If `bio` is not a string, is too long or is in an unsupported language.
        """
        profile = cls()
        profile.add_bio(bio)
        return profile

    @classmethod
    def from_documents(cls, documents: Iterable[RatedText]) -> Self:
        """Return an unsaved profile with the keywords of liked `documents`. See `add_documents`.

        Raises:
            InputError: If a document has no words.
        """
        profile = cls()
        profile.add_documents(documents)
        return profile

    @classmethod
    def from_json(cls, document: str) -> Self:
        """Return an unsaved profile from `document`, a string that `to_json` returned.

        Raises:
            InputError: If `document` is not a valid exported profile.
        """
        profile = cls()
        profile._repository.put_contents(parse_profile_json(document)[1])
        return profile

    @classmethod
    def load(cls, name: str, *, clock: Callable[[], object] | None = None) -> Self:
        """Return the saved profile `name`, ignoring letter case. `clock` is as in the constructor.

        Raises:
            OptionError: If `name` is invalid.
            ProfileError: If there is no such profile, or the store cannot be used.
        """
        profile = cls.__new__(cls)
        profile.clock = clock
        profile._repository = ProfileRepository.load(_validate_name(name))
        return profile

    @staticmethod
    def list_names() -> list[str]:
        """Return the names of all saved profiles, in alphabetical order.

        Raises:
            ProfileError: If the store cannot be used.
        """
        return ProfileRepository.list_names()

    @property
    def name(self) -> str | None:
        """The name under which the profile is saved, or None."""
        return self._repository.get_name() or None

    @property
    def bio(self) -> str | None:
        """The user's self-description, whose likes are interests and whose dislikes are mutes; or None.

        Assigning to it replaces the entries that came from the previous bio. An entry that the user has
        typed, changed or removed stays as it is. An invalid bio raises `OptionError`, as in `add_bio`.
        """
        return self._repository.get_bio()

    @bio.setter
    def bio(self, bio: str | None) -> None:
        replace_bio(self._repository, "" if bio is None else bio)

    @property
    def ratings(self) -> list[Rating]:
        """All ratings, newest first."""
        return self.get_ratings()

    def add(
        self,
        interests: InterestsLike | None = None,
        *,
        mute: InterestsLike | None = None,
        sections: InterestsLike | None = None,
        categories: InterestsLike | None = None,
    ) -> None:
        """Add to `interests`, `mute`, `sections` and `categories`. An existing entry gets the new weight.

        Raises:
            OptionError: If an argument is invalid, or a list would be too long.
        """
        self._repository.put_entries(
            build_entries("interests", interests)
            + build_entries("mute", mute)
            + build_entries("sections", sections)
            + build_entries("categories", categories)
        )

    def add_bio(self, bio: str) -> bool:
        """Append `bio` to the profile's bio, add its likes and dislikes, and return whether it has any.

        Raises:
            OptionError: If `bio` is not a string, is too long or is in an unsupported language.
        """
        return append_bio(self._repository, bio)

    def add_documents(self, documents: Iterable[RatedText]) -> None:
        """Add the top keywords of `documents`, which the user liked, as long-term interests.

        Raises:
            InputError: If a document has no words.
        """
        if isinstance(documents, str | Document):
            documents = [documents]
        ratings = [build_rating(_analyze_rated_text(document), value=1, when=0) for document in documents]
        add_liked_keywords(self._repository, ratings)

    def remove(self, name: str) -> bool:
        """Remove one entry, rating or learned keyword, and return whether there was one.

        Args:
            name: The name of an entry, which is removed from the first list that has it; "category NAME" or
                "section NAME"; a rating's id; or a learned keyword or label, which is added to `ignored`.
        """
        candidates = [(entry_type, name) for entry_type in ENTRY_TYPES]
        prefix, _, label = name.partition(" ")
        if label_type := _ENTRY_TYPES_BY_PREFIX.get(prefix.casefold()):
            candidates.append((label_type, label))
        with self.begin_transaction():
            if any(self.remove_entry(*candidate) for candidate in candidates) or self.unrate(name):
                return True
            snapshot = self.get_snapshot()
            learned_keys = {word.casefold() for word, _ in snapshot.keywords}
            learned_keys.update(snapshot.sections, snapshot.categories)
            learned_name = label if label_type else name
            is_learned = learned_name.casefold() in learned_keys
            if is_learned:
                self.ignored.add(learned_name)
            return is_learned

    def get_entries(self, entry_type: EntryType | None = None) -> list[Entry]:
        """Return the entries of `entry_type`, or of all types if it is None, in insertion order."""
        return self._repository.get_entries(entry_type)

    def add_entries(self, entry_type: EntryType, names: InterestsLike | None) -> None:
        """Add `names` to the list `entry_type`. An existing entry gets the new weight.

        Raises:
            OptionError: If `names` is invalid, or the list would be too long.
        """
        self._repository.put_entries(build_entries(entry_type, names))

    def replace_entries(self, entry_type: EntryType, names: InterestsLike) -> None:
        """Make `names` the only entries of `entry_type`.

        Raises:
            OptionError: If `names` is invalid or too long.
        """
        new_entries = build_entries(entry_type, names)
        new_names = {entry.name for entry in new_entries}
        with self.begin_transaction():
            weights = {entry.name: entry.weight for entry in self.get_entries(entry_type)}
            for name in weights.keys() - new_names:
                self.remove_entry(entry_type, name)
            # An unchanged entry keeps its origin.
            self._repository.put_entries(
                entry for entry in new_entries if weights.get(entry.name) != entry.weight
            )

    def remove_entry(self, entry_type: EntryType, name: str) -> bool:
        """Remove `name` from the list `entry_type`, and return whether it was there."""
        return self._repository.remove_entry(entry_type, name)

    def rate(
        self,
        text: RatedText,
        value: int,
        *,
        category: str | None = None,
        section: str | None = None,
        when: date | float | str | None = None,
    ) -> Rating:
        """Store a rating and return it. Rating the same text again replaces its rating.

        Args:
            text: A string, a `Document`, a `Sentence` or a list of sentences.
            value: +1 for a like, or -1 for a dislike.
            category: The text's category.
            section: The text's section.
            when: A `date`, a `datetime`, an ISO 8601 string or seconds since 1970. The default is now.

        Raises:
            OptionError: If an argument is invalid.
            InputError: If `text` has no words.
        """
        document = _analyze_rated_text(text)
        rating = build_rating(
            document, value, self._read_clock() if when is None else when, category, section
        )
        self._repository.put_ratings([rating])
        return rating

    def unrate(self, rating: Rating | str) -> bool:
        """Remove `rating`, a `Rating` or its id, and return whether the profile had it.

        Raises:
            OptionError: If `rating` has another type.
        """
        if not isinstance(rating, Rating | str):
            raise OptionError(f"rating must be a Rating or its id, not {rating!r}")
        return self._repository.remove_rating(
            replace_surrogates(rating) if isinstance(rating, str) else rating.id
        )

    def get_ratings(self, max_count: int | None = None, offset: int = 0) -> list[Rating]:
        """Return `max_count` ratings, or all if it is None, newest first, after the `offset` newest."""
        return self._repository.get_ratings(max_count, offset)

    def count_ratings(self) -> int:
        """Return the number of stored ratings."""
        return self._repository.count_ratings()

    def learnt(self) -> list[LearnedKeyword]:
        """Return the current short-term interests: the liked keywords, followed by the disliked ones."""
        keywords, ratings = self.get_snapshot().keywords, self.get_ratings(MAX_ACTIVE_RATINGS)
        stem_sets = [set(stem_words(rating.keywords.split(), rating.language)) for rating in ratings]

        def find_source_ratings(word: str, weight: float) -> tuple[Rating, ...]:
            return tuple(
                rating
                for rating, stems in zip(ratings, stem_sets, strict=True)
                if rating.value * weight > 0 and stem_words([word], rating.language)[0] in stems
            )

        return [LearnedKeyword(word, weight, find_source_ratings(word, weight)) for word, weight in keywords]

    def get_snapshot(self) -> ProfileSnapshot:
        """Return the profile's current state. It is cached until the profile changes or its ratings decay."""
        cache_key = self._repository.get_cache_key()
        now = self._read_clock() // _DECAY_STEP_SECONDS * _DECAY_STEP_SECONDS
        load_snapshot = _load_snapshot.__wrapped__ if cache_key is None else _load_snapshot
        return load_snapshot(self._repository, now, cache_key)

    def begin_transaction(self) -> contextlib.AbstractContextManager[object]:
        """Return a context manager that stores all changes in its block, or none after an exception."""
        return self._repository.begin_transaction()

    def record_reversal(self, rating_ids: Iterable[str] = ()) -> contextlib.AbstractContextManager[Reversal]:
        """Like `begin_transaction`, but yield a `Reversal`, which is complete when the block ends.

        It covers the entries, the bio and the ratings with `rating_ids`.
        """
        return record_reversal(self._repository, rating_ids)

    def apply_reversal(self, reversal: Reversal) -> None:
        """Undo the changes that `reversal` recorded. Later changes to other entries and ratings are retained.

        Raises:
            OptionError: If `reversal` is another profile's, or a list would be too long.
        """
        apply_reversal(self._repository, reversal)

    def save(self, name: str, *, replace: bool = False) -> None:
        """Save the profile under `name`. From then on, each change is stored at once.

        Raises:
            OptionError: If `name` is invalid.
            ProfileError: If another profile has `name`, in any letter case, and `replace` is false.
        """
        self._repository = self._repository.save_as(_validate_name(name), replace=replace)

    def rename(self, name: str) -> None:
        """Change the saved profile's name to `name`. Its digest history and its saved stories follow it.

        Raises:
            OptionError: If `name` is invalid, or the profile is unsaved.
            ProfileError: If another profile has `name`, in any letter case.
        """
        if not self.name:
            raise OptionError("an unsaved profile cannot be renamed: call save")
        self._repository.rename(_validate_name(name))

    def move_to_trash(self) -> DeletedProfile:
        """Delete the profile so that `nutgraf.profiles.trash` can restore it, and return its record there."""
        return self._repository.move_to_trash()

    def delete(self) -> None:
        """Delete the profile with its ratings and its digest history."""
        self._repository.delete()

    def copy(self) -> Self:
        """Return an unsaved copy, whose changes are not stored."""
        profile = type(self)(clock=self.clock)
        profile._repository.put_contents(self._repository.read_contents())
        return profile

    def to_json(self) -> str:
        """Return the name, bio, entries and ratings as a JSON document, which `from_json` reads."""
        return format_profile_json(self.name, self._repository.read_contents())

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle a saved profile by reference, so that another process shares it, and any other by value."""
        if self.name:
            return object.__new__, (type(self),), vars(self)
        return self.from_json, (self.to_json(),), {"clock": self.clock}

    def __repr__(self) -> str:
        return f"<Profile {self.name or '(not saved)'}: interests {self.interests}, mute {self.mute}>"

    def _read_clock(self) -> float:
        """Return the current time in seconds since 1970."""
        return parse_timestamp(self.clock()) if self.clock else time.time()


def resolve_profile(profile: object) -> Profile:
    """Return `profile` if it is a `Profile`, or else load the saved profile of that name.

    Raises:
        OptionError: If `profile` is neither a `Profile` nor a valid name.
        ProfileError: If there is no such profile, or the store cannot be used.
    """
    if not isinstance(profile, Profile | str):
        raise OptionError(f"profile must be a Profile or the name of a saved one, not {profile!r}")
    return profile if isinstance(profile, Profile) else Profile.load(profile)


@functools.lru_cache(maxsize=64)
def _load_snapshot(repository: ProfileRepository, now: float, cache_key: Hashable) -> ProfileSnapshot:
    """Return the snapshot of `repository` at the time `now`. `cache_key` only invalidates the cache."""
    entries, ratings, _ = repository.read_contents(MAX_ACTIVE_RATINGS)
    return build_snapshot(entries, ratings, now)


def _analyze_rated_text(text: RatedText) -> TokenizedDocument:
    """Return `text` tokenized. Unlike `analyze_text`, this accepts a `Sentence`."""
    return analyze_text(text.text if isinstance(text, Sentence) else text)


def _validate_name(name: object) -> str:
    """Return the profile name `name` without surrounding whitespace, or raise `OptionError`."""
    if not isinstance(name, str) or not name.isprintable() or not 0 < len(name.strip()) <= _MAX_NAME_CHARS:
        raise OptionError(
            f"a profile's name must be 1 to {_MAX_NAME_CHARS} printable characters, not {name!r}"
        )
    return name.strip()
