"""Add, list, remove and restore feed subscriptions."""

import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from nutgraf import limits
from nutgraf.digest.sources import cache
from nutgraf.digest.sources.listing import Source, read_listing
from nutgraf.errors import InputError
from nutgraf.readers.reader import load_content
from nutgraf.readers.urls import get_netloc, get_password_advice, is_url, redact_url
from nutgraf.storage.stories import open_story_store

_URL_WITHOUT_SCHEME = re.compile(r"[\w-]+(?:\.[\w-]+)+/")
_NETLOC = re.compile(r"(?:[\w.~-]+|\[.+\])(?::\d+)?")  # after IDNA encoding

FeedStatus = Literal["pending", "ok", "failing", "gone"]


class Subscription(NamedTuple):
    """A subscription as it is displayed.

    Attributes:
        id: A hash of the location.
        address: The path or the redacted URL.
        title: The feed's title, or "" if it is unknown.
        problem: The error message of the last read, or None.
        status: "pending" before the first read, "gone" after a 410, and otherwise "ok" or "failing".
        checked_time: The Unix time of the last read.
        success_time: The Unix time of the last successful read.
        entry_count: The count of its cached items.
        latest_entry_time: The latest publication time of those items.
    """

    id: str
    address: str
    title: str
    problem: str | None = None
    status: FeedStatus = "pending"
    checked_time: float | None = None
    success_time: float | None = None
    entry_count: int = 0
    latest_entry_time: float | None = None


def list_subscriptions() -> list[Subscription]:
    """Return the subscriptions for display, in the order in which they were added.

    Raises:
        DigestError: If the story store cannot be used.
    """
    return list(map(_build_subscription, load_subscribed_sources()))


def load_subscribed_sources() -> list[Source]:
    """Return the source of each subscription, in the order in which they were added.

    Raises:
        DigestError: If the story store cannot be used.
    """
    rows = open_story_store().fetch_rows(
        "SELECT address, by_owner, title FROM subscriptions WHERE removed IS NULL ORDER BY rowid"
    )
    return [
        Source(location, bool(is_trusted), title, requires_feed=is_url(location))
        for location, is_trusted, title in rows
    ]


def resolve_sources(location: str) -> list[Source]:
    """Convert a command-line argument to the sources to subscribe to, without any download.

    Args:
        location: A path or a URL that the local user typed.

    Returns:
        The feeds listed in `location` if it is an OPML file; otherwise `location` itself.

    Raises:
        InputError: If `location` is a file that cannot be read.
    """
    source = Source.from_user_input(location)
    if is_url(source.location) or Path(source.location).is_dir():
        return [source]
    try:
        listing = read_listing(load_content(source.location), source.location)
    except InputError as error:
        lacks_scheme = _URL_WITHOUT_SCHEME.match(f"{location}/") and not Path(source.location).exists()
        hint = " (a URL starts with https://)" if lacks_scheme else ""
        raise InputError(f"{redact_url(location)}: {error}{hint}") from error
    return [source.create_child(url, title) for url, title in listing.links] or [source]


def add_subscriptions(sources: Iterable[Source]) -> int:
    """Subscribe to sources in one transaction. A feed that answered 410 will be requested again.

    Args:
        sources: The sources to add. An existing subscription is not duplicated.

    Returns:
        The count of new subscriptions.

    Raises:
        InputError: If a source is neither a valid URL nor a trusted path, or the count exceeds the limit.
        DigestError: If the story store cannot be used.
    """
    with open_story_store().begin_write() as database:
        initial_count = len(load_subscribed_sources())
        for source in sources:
            is_valid = source.is_trusted
            if is_url(source.location):
                is_valid = _NETLOC.fullmatch(get_netloc(source.location)) is not None
            if not is_valid:
                raise InputError(
                    f"{source.name}: not a valid http(s) URL{get_password_advice(source.location)}"
                )
            # A removed subscription must not pass its trust to a new one.
            database.execute(
                "DELETE FROM subscriptions WHERE address = ? AND removed IS NOT NULL", [source.location]
            )
            database.execute(
                "INSERT INTO subscriptions (address, title, by_owner) VALUES (?, ?, ?) "
                "ON CONFLICT (address) DO UPDATE SET by_owner = max(by_owner, excluded.by_owner)",
                (source.location, source.title, source.is_trusted),
            )
            for is_trusted in (False, True):  # The stored subscription may differ from `source` in its trust.
                cache.clear_gone_status(Source(source.location, is_trusted))
        return _check_subscription_count() - initial_count


def remove_subscriptions(names: Iterable[str]) -> None:
    """Remove subscriptions and their cached content permanently, in one transaction.

    Args:
        names: The id, location or title of each subscription.

    Raises:
        InputError: If a name does not match exactly one subscription.
        DigestError: If the story store cannot be used.
    """
    with open_story_store().begin_write():
        subscriptions = [(source, _build_subscription(source)) for source in load_subscribed_sources()]
        for name in names:
            matches = _find_sources(name, subscriptions) if name else []
            if len(matches) != 1:
                raise InputError(
                    f"{len(matches) or 'no'} subscriptions are named {redact_url(name)!r}: "
                    "specify an id from nutgraf feeds list"
                )
            cache.delete_subscription(matches[0])


def suspend_subscription(subscription_id: str) -> bool:
    """Remove the subscription `subscription_id` so that it can be restored, and return whether it existed.

    Raises:
        DigestError: If the story store cannot be used.
    """
    with open_story_store().begin_write() as database:
        locations = [source.location for source in load_subscribed_sources() if source.id == subscription_id]
        for location in locations:
            database.execute(
                "UPDATE subscriptions SET removed = ? WHERE address = ?", (time.time(), location)
            )
    return bool(locations)


def restore_subscription(subscription_id: str) -> bool:
    """Undo `suspend_subscription` for `subscription_id`, and return whether the subscription now exists.

    Raises:
        InputError: If the subscription count would exceed the limit.
        DigestError: If the story store cannot be used.
    """
    with open_story_store().begin_write() as database:
        cache.delete_expired_rows()
        for (location,) in database.execute("SELECT address FROM subscriptions").fetchall():
            if Source(location).id == subscription_id:
                database.execute("UPDATE subscriptions SET removed = NULL WHERE address = ?", [location])
                _check_subscription_count()
                return True
    return False


def _check_subscription_count() -> int:
    """Return the subscription count, or raise `InputError` if it exceeds the limit."""
    subscription_count = len(load_subscribed_sources())
    if subscription_count > limits.MAX_FEEDS:
        raise InputError(
            f"{subscription_count:,} subscriptions exceed the limit of {limits.MAX_FEEDS:,} feeds: "
            "remove some subscriptions"
        )
    return subscription_count


def _build_subscription(source: Source) -> Subscription:
    """Add the cached title and health to `source`. For a web page, use those of the feed that it links to."""
    feed = source
    record = cache.load_record(feed.key)
    if record and not record.error_message and len(record.links) == 1:
        feed = source.create_child(*record.links[0])
        record = cache.load_record(feed.key)
    if record is None:
        return Subscription(source.id, source.name, source.title)
    status: FeedStatus = "ok"
    if record.error_message:
        status = "gone" if cache.load_url_status(feed.key).is_gone else "failing"
    return Subscription(
        source.id,
        source.name,
        source.title or record.title,
        record.error_message,
        status,
        record.checked_time,
        record.success_time,
        *cache.count_items(feed.key),
    )


def _find_sources(name: str, subscriptions: Sequence[tuple[Source, Subscription]]) -> list[Source]:
    """Match `name` by id or exact location, else by location without secrets, else by title."""
    target = Source.from_user_input(name)
    exact_matches, redacted_matches, title_matches = [], [], []
    for source, subscription in subscriptions:
        if name.lower() == subscription.id or target.location == source.location:
            exact_matches.append(source)
        if target.item_namespace in (source.item_namespace, subscription.address):
            redacted_matches.append(source)
        if name.casefold() == subscription.title.casefold():
            title_matches.append(source)
    return exact_matches or redacted_matches or title_matches
