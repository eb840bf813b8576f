"""Rendering of a profile as plain text: its entries and ratings, and the origin of each."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from nutgraf.profiles.profile import Profile
from nutgraf.profiles.repository import Entry, EntryType, Rating
from nutgraf.profiles.snapshot import list_learned_labels

_HEADINGS: dict[EntryType, str] = {
    "interests": "Interests",
    "mute": "Muted",
    "sections": "Preferred sections",
    "categories": "Preferred categories",
    "ignored": "Never learnt from ratings",
}
_UNWEIGHTED_ENTRY_TYPES = ("mute", "ignored")
_MAX_RATING_IDS_PER_ROW = 3


def format_profile(profile: Profile, max_ratings: int | None) -> Iterator[str]:
    """Format a profile for its user to review.

    Args:
        profile: The profile.
        max_ratings: The maximum number of ratings to list, newest first, or None for all.

    Yields:
        The lines, without line ends. The caller must replace any control characters.
    """
    entries, ratings = profile.get_entries(), profile.ratings
    rows_by_heading = {"Bio": (profile.bio or "").splitlines()} | {
        heading: [_format_entry(entry) for entry in entries if entry.entry_type == entry_type]
        for entry_type, heading in _HEADINGS.items()
    }
    rows_by_heading["Learnt from ratings"] = [
        *(_format_learned_row(word, weight, sources) for word, weight, sources in profile.learnt()),
        *_format_learned_labels(profile, entries, ratings),
    ]
    listed_ratings = ratings[:max_ratings]
    is_partial = len(listed_ratings) < len(ratings)
    count_label = f"the latest {len(listed_ratings)} of {len(ratings):,}" if is_partial else len(ratings)
    rows_by_heading[f"Ratings ({count_label})"] = list(map(format_rating, listed_ratings))

    yield f"Profile {profile.name}" + ("" if entries or ratings or profile.bio else " is empty")
    for heading, rows in rows_by_heading.items():
        if rows:
            yield from ("", heading, *(f"  {row}" for row in rows))


def format_rating(rating: Rating) -> str:
    """Return one line with the id, local date, direction and excerpt of `rating`."""
    date = datetime.fromtimestamp(rating.time).date()
    return f"{rating.id}  {date}  {'up  ' if rating.value > 0 else 'down'}  {rating.excerpt}"


def _format_entry(entry: Entry) -> str:
    """Return the table row of `entry`."""
    weight = "" if entry.entry_type in _UNWEIGHTED_ENTRY_TYPES else f"{entry.weight:g}"
    return _format_row(weight, entry.name, entry.origin)


def _format_learned_labels(
    profile: Profile, entries: Sequence[Entry], ratings: Sequence[Rating]
) -> Iterator[str]:
    """Yield a table row for each section and category that is learned from `ratings` and not in `entries`."""
    for kind, label, weight in list_learned_labels(profile.get_snapshot(), entries):
        sources = [rating for rating in ratings if (getattr(rating, kind) or "").casefold() == label]
        yield _format_learned_row(f"{kind} {label}", weight, sources)


def _format_learned_row(name: str, weight: float, ratings: Sequence[Rating]) -> str:
    """Return the table row of the word or label `name`, with the first ids of its source `ratings`."""
    origin = f"from {', '.join(rating.id for rating in ratings[:_MAX_RATING_IDS_PER_ROW])}"
    if len(ratings) > _MAX_RATING_IDS_PER_ROW:
        origin += f" and {len(ratings) - _MAX_RATING_IDS_PER_ROW} more"
    return _format_row(f"{weight:+.2f}", name, origin)


def _format_row(weight: str, name: str, origin: str) -> str:
    """Return `weight`, `name` and `origin` in aligned columns."""
    return f"{weight:>5}  {name:<24}  {origin}"
