"""The record of the items shown to each user, which prevents repeats and allows a story to be rated later.

The `shown` table has a row for each item id, and a row `ID:REVISION` for each revision of an item. Its
`reader` column holds the profile key.
"""

import contextlib
import html
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from nutgraf.digest import archive
from nutgraf.digest.claims import Claims, is_reparsed_text
from nutgraf.digest.sources import cache
from nutgraf.digest.story import SECONDS_PER_DAY, Digest, Item, Story, UnknownStoryError, compute_short_id
from nutgraf.document import Document
from nutgraf.errors import UnknownProfileError
from nutgraf.profiles.profile import Profile
from nutgraf.profiles.repository import Rating
from nutgraf.storage.stories import get_profile_key, open_story_store
from nutgraf.summary import Summary
from nutgraf.utils.strings import replace_surrogates

_DUPLICATE_WINDOW_DAYS = 14  # For this long, new items are compared with a shown story.
_COMPARED_PREFIX_CHARS = 40
_INSERT_STATEMENT = "INSERT OR IGNORE INTO shown (reader, id, time) VALUES (?, ?, ?)"


def mark_shown(digest: Digest) -> None:
    """Record the stories of `digest` as shown, so that later digests omit them. Call it after delivery.

    The stories are stored as unread, and expired ones are deleted. Nothing is recorded if the digest's
    profile has been renamed or deleted since.

    Raises:
        DigestError: If the story store cannot be used.
    """
    profile_key = get_profile_key(digest.profile)
    if profile_key and profile_key not in map(get_profile_key, Profile.list_names()):
        return  # A later profile with this name would inherit the stories.
    archive.link_migrated_ratings()  # It hashes the texts that may be replaced below.
    with open_story_store().begin_write() as database:
        # Stored stories are listed last row first.
        row_ids = [archive.store_story(digest.profile, story, digest.time) for story in digest.stories[::-1]]
        for story in digest.stories:
            for duplicate in story.items:
                for shown_key in dict.fromkeys([duplicate.id, duplicate.revision_key]):
                    # An item that returns to an earlier revision is shown again, at a new time.
                    database.execute(
                        "DELETE FROM shown WHERE reader = ? AND id = ? AND time <= ?",
                        (profile_key, shown_key, duplicate.superseded_time),
                    )
                    database.execute(_INSERT_STATEMENT, (profile_key, shown_key, digest.time))
            for item in story.reports:
                source_hash = compute_short_id(item.source_key)  # The key has the URL's password and query.
                # The first text stays, because the id of a rating is a hash of it.
                database.execute(
                    "UPDATE shown SET (source, title, link, category, text) = (?, ?, ?, ?, ?) "
                    "WHERE reader = ? AND id = ? AND text IS NULL",
                    (
                        source_hash,
                        item.title,
                        item.link,
                        item.category,
                        item.document.text,
                        profile_key,
                        item.id,
                    ),
                )
        database.execute(
            "UPDATE shown SET source = NULL, title = NULL, link = NULL, category = NULL, text = NULL "
            "WHERE text IS NOT NULL AND time < ?",
            [digest.time - archive.RETENTION_DAYS * SECONDS_PER_DAY],
        )
    if digest.profile:
        _remove_superseded_ratings(digest.profile, row_ids)
    archive.delete_expired_stories()


def rate_story(profile: Profile, story_id: str, value: int, **rating_options: Any) -> Rating:
    """Add a rating of a story from a digest to a profile, replacing any earlier rating of that story.

    Args:
        profile: The user's profile.
        story_id: Any id that a digest has displayed for the story, in any letter case.
        value: The rating, as in `Profile.rate`.
        **rating_options: Keyword arguments of `Profile.rate`. `category` defaults to the story's.

    Returns:
        The new rating. The story does not expire while the profile has it.

    Raises:
        InputError: If `story_id` is neither stored nor in a cached feed.
        OptionError: If `value` or one of `rating_options` is invalid.
        DigestError: If the story store cannot be used.
    """
    story_id = normalize_story_id(story_id)
    archive.link_migrated_ratings()
    with profile.begin_transaction(), open_story_store().begin_write() as database:
        row_id = find_or_store_row(profile.name, story_id)
        # The text that this user first saw takes precedence over the story's current text.
        title, text, category = database.execute(
            "SELECT title, text, category FROM shown WHERE reader = ? AND id = ? AND text IS NOT NULL "
            "UNION ALL SELECT title, text, json_extract(metadata, '$.category') FROM story_contents "
            "WHERE story = ?",
            (get_profile_key(profile.name), story_id, row_id),
        ).fetchone()
        rating_options["category"] = rating_options.get("category") or category
        rating = profile.rate(Item(story_id, title, Document(text)).get_text(), value, **rating_options)
        for rating_id in archive.load_rating_ids(row_id):
            if rating_id != rating.id:
                profile.unrate(rating_id)
        archive.link_rating(row_id, rating.id)
    return rating


def unrate_story(profile: Profile, story_id: str) -> bool:
    """Remove the rating of the story `story_id` from `profile`, and return whether it had one.

    Raises:
        DigestError: If the story store cannot be used.
    """
    archive.link_migrated_ratings()
    with profile.begin_transaction():
        row_id = archive.find_row(profile.name, normalize_story_id(story_id))
        rating_ids = [] if row_id is None else archive.load_rating_ids(row_id)
        return sum(map(profile.unrate, rating_ids)) > 0


def normalize_story_id(story_id: str) -> str:
    """Return the typed or pasted `story_id` in lowercase, without surrounding spaces and brackets."""
    return replace_surrogates(story_id).strip().strip("[]").lower()


def find_or_store_row(profile_name: str | None, story_id: str) -> int:
    """Return the row id of the story `story_id` of `profile_name`, storing it first if it was never shown.

    Raises:
        UnknownStoryError: If `story_id` is neither stored nor in a cached feed.
        DigestError: If the story store cannot be used.
    """
    return archive.find_row(profile_name, story_id) or archive.store_story(
        profile_name, build_unshown_story(story_id), time.time()
    )


def build_unshown_story(story_id: str) -> Story:
    """Return a story without a summary for the item `story_id` in a feed, or shown to another profile.

    Raises:
        UnknownStoryError: If there is no such item.
        DigestError: If the story store cannot be used.
    """
    item = cache.find_item(story_id)
    if item is None:
        query = "SELECT title, text, link, category FROM shown WHERE id = ? AND text IS NOT NULL"
        if not (rows := open_story_store().fetch_rows(query, story_id)):
            raise UnknownStoryError(
                f"no story of the last {archive.RETENTION_DAYS} days has the id {story_id!r}: "
                "copy an id from a digest"
            )
        title, text, link, category = rows[0]
        item = Item(story_id, title, Document(text), link, category=category)
    return Story((item,), item.display_title, Summary(()), "", 0, None, (item,), item.document, ())


def load_shown_times(profile_name: str | None, end_time: float) -> dict[str, float]:
    """Return the time at which each item id was shown to `profile_name`, for times before `end_time`.

    Raises:
        DigestError: If the story store cannot be used.
    """
    query = "SELECT id, time FROM shown WHERE reader = ? AND time < ? AND instr(id, ':') = 0"
    return dict(open_story_store().fetch_rows(query, get_profile_key(profile_name), end_time))


def load_recent_items(profile_name: str | None, end_time: float, source_keys: Iterable[str]) -> list[Item]:
    """Load the shown items of which another feed may still publish a duplicate.

    Args:
        profile_name: The name of the user's profile, or None for the anonymous user.
        end_time: Items shown at or after this Unix timestamp are omitted.
        source_keys: The keys of the current sources.

    Returns:
        The items. One from a source that is not in `source_keys` has a hash as its `source_key`.

    Raises:
        DigestError: If the story store cannot be used.
    """
    keys_by_hash = {compute_short_id(key): key for key in source_keys}
    rows = open_story_store().fetch_rows(
        "SELECT id, title, text, link, source FROM shown "
        "WHERE text IS NOT NULL AND time > ? AND time < ? AND reader = ?",
        time.time() - _DUPLICATE_WINDOW_DAYS * SECONDS_PER_DAY,
        end_time,
        get_profile_key(profile_name),
    )
    return [
        Item(item_id, title, Document(text), link, source_key=keys_by_hash.get(source_hash, source_hash))
        for item_id, title, text, link, source_hash in rows
    ]


def identify_corrections(profile_name: str | None, items: Sequence[Item]) -> list[Item]:
    """Assign a new id to each item whose negations or numbers were edited after it was shown.

    Args:
        profile_name: The name of the user's profile, or None for the anonymous user.
        items: The current items of the sources.

    Returns:
        The same items. A corrected one has its `revision` as its `id`, and has `superseded_time` set.

    Raises:
        DigestError: If the story store cannot be used.
    """
    profile_key = get_profile_key(profile_name)
    times_by_id = _load_revision_times(profile_key)
    result, inferred_rows = [], []
    for item in items:
        revision_times = times_by_id.get(item.id, {}) if item.revision else {}
        if list(revision_times) == [None]:
            shown_revision = _infer_shown_revision(profile_key, item)
            revision_times[shown_revision] = revision_times[None]
            inferred_rows.append((profile_key, f"{item.id}:{shown_revision}", revision_times[None]))
        other_times = [
            shown_time
            for revision, shown_time in revision_times.items()
            if revision not in (None, item.revision)
        ]
        if other_times:
            result.append(replace(item, id=item.revision, entry_id=item.id, superseded_time=max(other_times)))
        else:
            result.append(item)
    if inferred_rows:
        with open_story_store().begin_write() as database:
            database.executemany(_INSERT_STATEMENT, inferred_rows)
    return result


def _remove_superseded_ratings(profile_name: str, row_ids: Iterable[int]) -> None:
    """Keep only the latest rating of each of `row_ids`. Two rated stories may have turned out to be one."""
    if row_ids := [row_id for row_id in row_ids if len(archive.load_rating_ids(row_id)) > 1]:
        with (
            contextlib.suppress(UnknownProfileError),
            (profile := Profile.load(profile_name)).begin_transaction(),
        ):
            ratings = profile.ratings  # newest first
            for rating_ids in map(archive.load_rating_ids, row_ids):
                for rating in [rating for rating in ratings if rating.id in rating_ids][1:]:
                    profile.unrate(rating)


def _load_revision_times(profile_key: str) -> dict[str, dict[str | None, float]]:
    """Return the shown times by item id, then by revision. The revision None is the row of the id alone."""
    times_by_id: dict[str, dict[str | None, float]] = defaultdict(dict)
    query = "SELECT id, time FROM shown WHERE reader = ?"
    for shown_key, shown_time in open_story_store().fetch_rows(query, profile_key):
        item_id, separator, revision = shown_key.partition(":")
        times_by_id[item_id][revision if separator else None] = shown_time
    return times_by_id


def _infer_shown_revision(profile_key: str, item: Item) -> str:
    """For a row without a revision, return `item.revision`, or "" if the stored text has other claims."""
    query = "SELECT title, text FROM shown WHERE reader = ? AND id = ? AND text IS NOT NULL"
    for stored_title, shown_text in open_story_store().fetch_rows(query, profile_key, item.id):
        # The digits of an undecoded character reference in a stored title are not a number.
        shown_title, text = html.unescape(stored_title), item.document.text
        if shown_title == item.title and is_reparsed_text(item.document, shown_text):
            break
        # The stored text may be the fetched article or an image caption, and not the feed's text.
        has_same_prefix = shown_text[:_COMPARED_PREFIX_CHARS] == text[:_COMPARED_PREFIX_CHARS]
        shown_claims, claims = Claims(shown_title, shown_text), Claims(item.title, text)
        if shown_text and has_same_prefix and not item.is_teaser:
            is_edited = shown_claims.signature != claims.signature
        else:
            is_edited = Claims(shown_title, "").signature != Claims(item.title, "").signature
        if is_edited or shown_claims.is_in_conflict_with(claims):
            return ""
    return item.revision
