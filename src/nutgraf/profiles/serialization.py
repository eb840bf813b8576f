"""The JSON format of an exported profile."""

import functools
import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from nutgraf.errors import InputError, OptionError
from nutgraf.profiles.interests import parse_interests
from nutgraf.profiles.repository import (
    DEFAULT_ORIGIN,
    ENTRY_TYPES,
    Entry,
    EntryType,
    ProfileContents,
    Rating,
    normalize_label,
    parse_timestamp,
    validate_bio,
)
from nutgraf.text.keywords import MAX_KEYWORD_COUNT
from nutgraf.utils.strings import replace_surrogates

FORMAT_VERSION = 2  # Version 1 has no field "bio".

_FORMAT_NAME = "nutgraf profile"
_EXPORT_ADVICE = "pass the output of nutgraf profile export"


def format_profile_json(name: str | None, contents: ProfileContents) -> str:
    """Return the JSON document of the profile `name` (None if unsaved), with its `contents`."""
    entries, ratings, bio = contents
    payload: dict[str, object] = {
        "format": _FORMAT_NAME,
        "format_version": FORMAT_VERSION,
        "name": name,
        "bio": bio,
    }
    for entry_type in ENTRY_TYPES:
        payload[entry_type] = [
            {"name": entry.name, "weight": entry.weight, "origin": entry.origin}
            for entry in entries
            if entry.entry_type == entry_type
        ]
    payload["ratings"] = [
        rating._asdict() | {"time": datetime.fromtimestamp(rating.time, UTC).isoformat()}
        for rating in ratings
    ]
    return json.dumps(payload, indent=2, ensure_ascii=False) + "\n"


def parse_profile_json(document: str) -> tuple[str | None, ProfileContents]:
    """Return the name (None if it has none) and the contents in the JSON string `document`.

    Raises:
        InputError: If `document` is not a profile, has a later version, or has an invalid field or item.
    """
    payload = _load_payload(document)
    entries: list[Entry] = []
    for entry_type in ENTRY_TYPES:
        parsed_items = _parse_items(payload, entry_type, functools.partial(parse_entry, entry_type))
        entries += filter(None, parsed_items)
    ratings = _parse_items(payload, "ratings", parse_rating)
    name = payload.get("name")
    try:
        bio = None if payload.get("bio") is None else validate_bio(payload["bio"])
    except OptionError as error:
        raise InputError(f"the field 'bio' is invalid: {error}") from error
    return name if isinstance(name, str) else None, ProfileContents(entries, ratings, bio)


def _load_payload(document: str) -> dict[str, Any]:
    """Return the JSON object in `document`, after checking its format, version and field names."""
    try:
        payload = json.loads(document)
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"the document is not JSON ({error}): {_EXPORT_ADVICE}") from error
    if not isinstance(payload, dict) or payload.get("format") != _FORMAT_NAME:
        raise InputError(f"the document is not a nutgraf profile: {_EXPORT_ADVICE}")
    if payload.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"the profile has format version {payload.get('format_version')}, and this nutgraf reads "
            f"versions 1 to {FORMAT_VERSION}: upgrade nutgraf"
        )
    if unknown_fields := payload.keys() - {
        "format",
        "format_version",
        "name",
        "bio",
        "ratings",
        *ENTRY_TYPES,
    }:
        raise InputError(
            f"the profile has an unknown field, {min(unknown_fields)!r}: "
            f"the lists are {', '.join(ENTRY_TYPES)}, ratings"
        )
    return payload


def _parse_items[T](payload: dict[str, Any], field: str, parse_item: Callable[[Any], T]) -> list[T]:
    """Return the result of `parse_item` for each item of the optional list `payload[field]`."""
    items = payload.get(field, [])
    if not isinstance(items, list):
        raise InputError(f"the field {field!r} must be a list, not {type(items).__name__}")
    parsed_items = []
    for item_number, item in enumerate(items, 1):
        try:
            parsed_items.append(parse_item(item))
        except (OptionError, TypeError, KeyError) as error:
            cause = error if isinstance(error, OptionError) else "a field is missing or of the wrong type"
            raise InputError(f"item {item_number} of {field!r} is invalid: {cause}") from error
    return parsed_items


def parse_entry(entry_type: EntryType, item: str | dict[str, Any]) -> Entry | None:
    """Return the entry in `item`, a name or a JSON object, or None if it has no words or weight 0.

    Raises:
        OptionError: If a field has an invalid value.
    """
    fields: dict[str, Any] = {"name": item} if isinstance(item, str) else item
    weights = parse_interests({fields["name"]: fields.get("weight", 1)}, entry_type)
    if not weights:
        return None
    name, weight = weights.popitem()
    return Entry(entry_type, name, weight, normalize_label(fields.get("origin"), "origin") or DEFAULT_ORIGIN)


def parse_rating(item: dict[str, Any]) -> Rating:
    """Return the validated rating in the JSON object `item`.

    Raises:
        OptionError: If a field has an invalid value.
    """
    if item["value"] not in (1, -1):
        raise OptionError(f"a rating's value must be +1 or -1, not {item['value']!r}")
    rating_id, excerpt, keywords, language = (
        replace_surrogates(item[key]) for key in ("id", "excerpt", "keywords", "language")
    )
    if not (language.isascii() and language.isalpha()):
        raise OptionError(f"language must be a code such as en, not {language!r}")
    return Rating(
        id=rating_id,
        value=int(item["value"]),
        time=parse_timestamp(item["time"]),
        excerpt=excerpt,
        keywords=" ".join(keywords.split()[:MAX_KEYWORD_COUNT]),
        language=language,
        category=normalize_label(item.get("category"), "category"),
        section=normalize_label(item.get("section"), "section"),
    )
