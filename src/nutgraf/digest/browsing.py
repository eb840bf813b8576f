"""List, search, open and mark the stories that a profile keeps."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from typing import Any, Literal, NamedTuple, get_args

from nutgraf.digest import archive, history
from nutgraf.digest.ranking import DEFAULT_SUMMARY_WORDS
from nutgraf.digest.sources import cache
from nutgraf.digest.story import find_latest_rating
from nutgraf.document import Document
from nutgraf.errors import OptionError
from nutgraf.personalization.explanation import RelevanceReason
from nutgraf.profiles.profile import Profile, resolve_profile
from nutgraf.profiles.repository import Rating
from nutgraf.storage import search
from nutgraf.storage.search import Snippet
from nutgraf.storage.stories import get_profile_key, open_story_store
from nutgraf.summarizer import summarize
from nutgraf.summary import Reason, Sentence, Summary

StoryFilter = Literal["all", "unread", "read", "saved", "rated"]

DEFAULT_PAGE_SIZE = 20
_MAX_SQL_INTEGER = 2**63 - 1
_MIN_DAY, _MAX_DAY = date(1970, 1, 2), date(3000, 1, 1)  # the range of local times on every platform
_CONDITION_BY_FILTER = {
    "all": "1",
    "unread": "NOT is_read",
    "read": "is_read",
    "saved": "is_saved",
    "rated": "id IN (SELECT story FROM story_ratings WHERE id IN (SELECT value FROM json_each(:rating_ids)))",
}


class Report(NamedTuple):
    """One newsroom's report of a story: the `id`, `title` and `link` of its item, and its `feed`'s title."""

    id: str
    title: str
    link: str | None
    feed: str


@dataclass(frozen=True)
class StoredStory:
    """A story as it was last shown, with the user's state.

    Attributes:
        title: The title, or a generated headline.
        published: The publication time, as a Unix timestamp.
        shown_time: When it was first shown, as a Unix timestamp.
        feeds: The titles of the feeds that carried it.
        item_ids: Every id that addresses it.
        reports: One for each independent report. The first one is displayed.
        why: An explanation of why a digest selected it, or "".
        reasons: One for each interest that it matched.
        summary: The key sentences, whose offsets point into `document`.
        document: The full text. For a merged story, it is the concatenation of the first `reports`.
        part_starts: The offset in `document` of each report that it holds.
        is_teaser: Whether the text is the feed's, because the linked article could not be read.
        rating: The user's rating.
        is_read: Whether the user marked it as read.
        is_saved: Whether the user saved it.
        snippet: In a search result, the text around the first match.
    """

    title: str
    published: float
    shown_time: float
    feeds: tuple[str, ...]
    item_ids: tuple[str, ...]
    reports: tuple[Report, ...]
    why: str
    reasons: tuple[RelevanceReason, ...]
    summary: Summary
    document: Document = field(repr=False)
    part_starts: tuple[int, ...] = (0,)
    is_teaser: bool = False
    rating: Rating | None = None
    is_read: bool = False
    is_saved: bool = False
    snippet: Snippet | None = None

    @property
    def id(self) -> str:
        """The id that is displayed."""
        return self.reports[0].id

    @property
    def link(self) -> str | None:
        """The http(s) URL of the first report's page."""
        return self.reports[0].link


class StoryPage(NamedTuple):
    """A page of `stories`, and the `next_cursor` that requests the following page, or None at the end."""

    stories: list[StoredStory]
    next_cursor: int | None


class DayCounts(NamedTuple):
    """The counts of all, unread and saved stories that were first shown on one `day`."""

    day: date
    story_count: int
    unread_count: int
    saved_count: int


def list_stories(
    query: str = "",
    *,
    profile: Profile | str | None = None,
    state: StoryFilter = "all",
    day: date | None = None,
    timezone: tzinfo | None = None,
    limit: int = DEFAULT_PAGE_SIZE,
    cursor: int | None = None,
) -> StoryPage:
    """List or search the stored stories, newest first. This marks nothing as read.

    Args:
        query: Words and quoted phrases, all of which must be in the title or the text. Blank matches all.
        profile: The user's profile, or the name of a saved one.
        state: Selects the stories by what the user has done with them.
        day: Selects the stories that were first shown on this day.
        timezone: The time zone of `day`. The default is the system's.
        limit: The maximum story count.
        cursor: The `next_cursor` of the previous page.

    Returns:
        The page.

    Raises:
        OptionError: If an argument is invalid.
        ProfileError: If `profile` names a profile that cannot be loaded.
        DigestError: If the story store cannot be used.
    """
    if len(query) > search.MAX_QUERY_CHARS:
        raise OptionError(f"query has {len(query):,} characters, over the limit of {search.MAX_QUERY_CHARS}")
    if state not in _CONDITION_BY_FILTER:
        raise OptionError(f"unknown state {state!r}: choose from {', '.join(get_args(StoryFilter))}")
    if limit < 1:
        raise OptionError(f"limit must be at least 1, not {limit}")
    profile = None if profile is None else resolve_profile(profile)
    terms = search.parse_query(query)
    if query.strip() and not terms:
        return StoryPage([], None)
    ratings_by_id = _load_ratings(profile)
    parameters: dict[str, object] = {
        "reader": get_profile_key(profile.name if profile else None),
        "rating_ids": json.dumps(list(ratings_by_id) if state == "rated" else []),
        "expression": search.format_match_expression(terms),
        "cursor": _MAX_SQL_INTEGER if cursor is None else min(max(cursor, 0), _MAX_SQL_INTEGER),
        "limit": min(limit + 1, _MAX_SQL_INTEGER),
    }
    conditions = f"reader = :reader AND {_CONDITION_BY_FILTER[state]}"
    if day is not None:
        parameters["start"], parameters["end"] = _get_day_range(day, timezone)
        conditions += " AND time >= :start AND time < :end"
    # FTS5 yields its matches in rowid order, so the search stops when the page is full.
    statement = (
        "SELECT id FROM story_index CROSS JOIN stories ON id = story_index.rowid WHERE story_index MATCH "
        f":expression AND story_index.rowid < :cursor AND {conditions} ORDER BY story_index.rowid DESC"
        if terms
        else f"SELECT id FROM stories WHERE id < :cursor AND {conditions} ORDER BY id DESC"
    )
    with open_story_store().begin_read() as database:
        row_ids = [row_id for (row_id,) in database.execute(f"{statement} LIMIT :limit", parameters)]
        stories = [_load_row(row_id, ratings_by_id, terms) for row_id in row_ids[:limit]]
    return StoryPage(stories, row_ids[limit - 1] if len(row_ids) > limit else None)


def list_days(*, profile: Profile | str | None = None, timezone: tzinfo | None = None) -> list[DayCounts]:
    """Count the stored stories of `profile` for each day in `timezone`, or the system's zone, newest first.

    Raises:
        ProfileError: If `profile` names a profile that cannot be loaded.
        DigestError: If the story store cannot be used.
    """
    rows = open_story_store().fetch_rows(
        "SELECT time, count(*), sum(NOT is_read), sum(is_saved) FROM stories WHERE reader = ? GROUP BY time",
        get_profile_key(None if profile is None else resolve_profile(profile).name),
    )
    counts_by_day: dict[date, Counter[str]] = {}
    for shown_time, story_count, unread_count, saved_count in reversed(rows):
        counts = counts_by_day.setdefault(datetime.fromtimestamp(shown_time, timezone).date(), Counter())
        counts.update(story_count=story_count, unread_count=unread_count, saved_count=saved_count)
    return [DayCounts(day, **counts) for day, counts in counts_by_day.items()]


def load_story(story_id: str, *, profile: Profile | str | None = None) -> StoredStory:
    """Load a stored story, or an item that is in a feed and was never shown, such as a muted one.

    Args:
        story_id: Any id that a digest has displayed for the story, or the id of its rating.
        profile: The user's profile, or the name of a saved one.

    Returns:
        The story. It is not marked as read.

    Raises:
        UnknownStoryError: If no story has `story_id`.
        ProfileError: If `profile` names a profile that cannot be loaded.
        DigestError: If the story store cannot be used.
    """
    profile = None if profile is None else resolve_profile(profile)
    story_id = history.normalize_story_id(story_id)
    ratings_by_id = _load_ratings(profile)
    with open_story_store().begin_read():
        if (row_id := archive.find_row(profile.name if profile else None, story_id)) is not None:
            return _load_row(row_id, ratings_by_id, [])
    story = history.build_unshown_story(story_id)
    return _build_story(archive.build_metadata(story), story.document, time.time(), [story_id])


def mark_stories(
    story_ids: Iterable[str],
    *,
    profile: Profile | str | None = None,
    read: bool | None = None,
    saved: bool | None = None,
    skip_unknown: bool = False,
) -> list[str]:
    """Set the read and the saved state of stories, in one transaction.

    Args:
        story_ids: The ids, as in `load_story`.
        profile: The user's profile, or the name of a saved one.
        read: The new read state, or None to keep it.
        saved: The new saved state, or None to keep it. A saved story does not expire.
        skip_unknown: Whether to skip an id that no stored story has, and not to look for it in the feeds.

    Returns:
        Those of `story_ids` whose state changed.

    Raises:
        OptionError: If `story_ids` is a single string.
        UnknownStoryError: If no story has one of `story_ids`.
        ProfileError: If `profile` names a profile that cannot be loaded.
        DigestError: If the story store cannot be used.
    """
    if isinstance(story_ids, str):
        raise OptionError(f"story_ids must be a list, not the single value {story_ids!r}")
    profile_name = None if profile is None else resolve_profile(profile).name
    find_row = archive.find_row if skip_unknown else history.find_or_store_row
    archive.link_migrated_ratings()
    changed_ids = []
    with open_story_store().begin_write() as database:
        for story_id in story_ids:
            result = database.execute(
                "UPDATE stories SET is_read = coalesce(?1, is_read), is_saved = coalesce(?2, is_saved) "
                "WHERE id = ?3 AND (is_read != ?1 OR is_saved != ?2)",
                (read, saved, find_row(profile_name, history.normalize_story_id(story_id))),
            )
            if result.rowcount:
                changed_ids.append(story_id)
    return changed_ids


def _load_ratings(profile: Profile | None) -> dict[str, Rating]:
    """Return the ratings of `profile` by id, and make sure that the migrated ones are linked."""
    archive.link_migrated_ratings()
    return {rating.id: rating for rating in profile.ratings} if profile else {}


def _get_day_range(day: date, timezone: tzinfo | None) -> tuple[float, float]:
    """Return the Unix times at which `day` starts and ends in `timezone`. It may have 23 or 25 hours."""
    if not _MIN_DAY <= day <= _MAX_DAY:
        raise OptionError(f"day must be from {_MIN_DAY} to {_MAX_DAY}, not {day}")
    start, end = (
        datetime.fromordinal(day.toordinal() + day_count).replace(tzinfo=timezone) for day_count in (0, 1)
    )
    return start.timestamp(), end.timestamp()


def _load_row(row_id: int, ratings_by_id: Mapping[str, Rating], terms: list[search.Term]) -> StoredStory:
    """Load the story `row_id` with its rating, and with a snippet if there are search `terms`."""
    store = open_story_store()
    ((shown_time, is_read, is_saved, metadata, blocks, text),) = store.fetch_rows(
        "SELECT time, is_read, is_saved, metadata, blocks, text FROM stories "
        "JOIN story_contents ON story = id WHERE id = ?",
        row_id,
    )
    item_rows = store.fetch_rows("SELECT id FROM story_items WHERE story = ?", row_id)
    return _build_story(
        json.loads(metadata),
        cache.deserialize_document("", blocks, text),
        shown_time,
        [item_id for (item_id,) in item_rows],
        rating=find_latest_rating(ratings_by_id, archive.load_rating_ids(row_id)),
        is_read=bool(is_read),
        is_saved=bool(is_saved),
        snippet=search.build_snippet(text, terms) if terms else None,
    )


def _build_story(
    metadata: dict[str, Any], document: Document, shown_time: float, item_ids: list[str], **state: Any
) -> StoredStory:
    """Build a story from its `metadata` column. One that was stored without a summary gets a general one."""
    if metadata["sentences"]:
        summary = Summary(tuple(map(_build_sentence, metadata["sentences"])))
    else:
        summary = summarize(document, words=DEFAULT_SUMMARY_WORDS)
    reports = tuple([Report(**source) for source in metadata["sources"]])
    return StoredStory(
        metadata["title"],
        metadata["published"] or shown_time,
        shown_time,
        tuple(metadata["feeds"]),
        tuple(dict.fromkeys([reports[0].id, *item_ids])),
        reports,
        metadata["why"],
        tuple(
            [RelevanceReason(**reason | {"words": tuple(reason["words"])}) for reason in metadata["reasons"]]
        ),
        summary,
        document,
        tuple(metadata["part_starts"]),
        metadata["is_teaser"],
        **state,
    )


def _build_sentence(fields: dict[str, Any]) -> Sentence:
    """Convert the JSON `fields` of a sentence to a `Sentence`."""
    reasons = [
        Reason(**reason | {"spans": tuple(map(tuple, reason["spans"]))})
        for reason in fields.get("reasons", ())
    ]
    tuple_fields: dict[str, Any] = {"matched": tuple(fields["matched"]), "reasons": tuple(reasons)}
    return Sentence(**fields | tuple_fields)
