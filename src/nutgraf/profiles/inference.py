"""The entries that a profile infers from its bio and from liked documents. Typed entries take precedence."""

import contextlib
from collections.abc import Sequence

from nutgraf.errors import OptionError
from nutgraf.profiles.repository import (
    DEFAULT_ORIGIN,
    Entry,
    ProfileRepository,
    Rating,
    build_entries,
    get_entry_key,
    validate_bio,
)
from nutgraf.profiles.snapshot import build_snapshot

_BIO_ORIGIN = "bio"
_EARLIER_BIO_ORIGIN = "earlier bio"  # from a bio that version 1 of the formats did not store
_DOCUMENTS_ORIGIN = "liked documents"
_MAX_DOCUMENT_INTERESTS = 8


def replace_bio(repository: ProfileRepository, bio: str) -> None:
    """Store `bio` in `repository`, and replace the entries that came from the previous bio.

    Raises:
        OptionError: If `bio` is not a string, is too long or is in an unsupported language.
    """
    bio = validate_bio(bio)
    new_entries = _extract_bio_entries(bio)
    new_keys = {entry.key for entry in new_entries}
    new_names = {name for _, name in new_keys}
    with repository.begin_transaction():
        excluded_keys: set[tuple[str, str]] = set()
        previous_bio = _store_bio(repository, bio)
        with contextlib.suppress(OptionError):  # An imported bio may be in any language.
            excluded_keys.update(entry.key for entry in _extract_bio_entries(previous_bio))
        for entry in repository.get_entries():
            _, name = entry.key
            is_outdated = entry.origin == _BIO_ORIGIN and entry.key not in new_keys
            if is_outdated or (entry.origin == _EARLIER_BIO_ORIGIN and name in new_names):
                repository.remove_entry(entry.entry_type, entry.name)
            elif entry.entry_type == "interests" and entry.origin == DEFAULT_ORIGIN:
                excluded_keys.add(("mute", name))
        _add_inferred_entries(repository, [entry for entry in new_entries if entry.key not in excluded_keys])


def append_bio(repository: ProfileRepository, bio: str) -> bool:
    """Append `bio` to the bio in `repository`, add its likes and dislikes, and return whether it has any.

    Raises:
        OptionError: If `bio` is not a string, is too long or is in an unsupported language.
    """
    entries = _extract_bio_entries(bio)
    with repository.begin_transaction():
        previous_bio = repository.get_bio()
        _store_bio(repository, validate_bio(f"{previous_bio}\n\n{bio}" if previous_bio else bio))
        _add_inferred_entries(repository, entries)
    return bool(entries)


def add_liked_keywords(repository: ProfileRepository, ratings: Sequence[Rating]) -> None:
    """Add the top keywords of `ratings`, which are likes at time 0, to the interests in `repository`."""
    keywords = build_snapshot(repository.get_entries(), ratings, now=0).keywords[:_MAX_DOCUMENT_INTERESTS]
    weights = {word: round(weight / keywords[0][1], 2) for word, weight in keywords}
    _add_inferred_entries(repository, build_entries("interests", weights, _DOCUMENTS_ORIGIN))


def _extract_bio_entries(bio: str) -> list[Entry]:
    """Return an interest for each like in `bio`, and a mute for each dislike."""
    from nutgraf.profiles.bio import parse_bio  # Its regular expressions are slow to compile.

    likes, dislikes = parse_bio(bio)
    return build_entries("interests", likes, _BIO_ORIGIN) + build_entries("mute", dislikes, _BIO_ORIGIN)


def _store_bio(repository: ProfileRepository, bio: str) -> str:
    """Store `bio` and return the previous one. Entries from a bio that was never stored are retained."""
    if (previous_bio := repository.get_bio()) is None:
        entries = [entry for entry in repository.get_entries() if entry.origin == _BIO_ORIGIN]
        repository.put_entries(entry._replace(origin=_EARLIER_BIO_ORIGIN) for entry in entries)
    repository.put_bio(bio)
    return previous_bio or ""


def _add_inferred_entries(repository: ProfileRepository, entries: list[Entry]) -> None:
    """Add those of `entries` that neither change an existing weight nor replace a mute."""
    with repository.begin_transaction():
        existing_keys = {entry.key for entry in repository.get_entries()}
        repository.put_entries(
            entry
            for entry in entries
            if entry.key not in existing_keys and ("mute", get_entry_key(entry.name)) not in existing_keys
        )
