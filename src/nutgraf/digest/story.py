"""The data classes of a digest."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from nutgraf.document import Document
from nutgraf.errors import InputError
from nutgraf.personalization.explanation import RelevanceReason
from nutgraf.profiles.repository import Rating
from nutgraf.summary import Summary

SECONDS_PER_DAY = 24 * 3600
_MAX_UNTITLED_CHARS = 80

DigestStatus = Literal["ok", "no_sources", "pending", "unreadable", "all_muted", "all_seen", "empty"]


class UnknownStoryError(InputError):
    """No stored story and no item in a feed has the requested id."""


@dataclass(frozen=True, slots=True)
class Item:
    """A feed entry or a standalone document.

    Attributes:
        id: The id under which the item is shown and rated.
        title: The title, or "" if there is none.
        document: The body.
        link: The http(s) URL of the item's page.
        published: The publication time, as a Unix timestamp.
        category: The entry's first tag.
        is_teaser: Whether `document` is an excerpt of the article at `link`.
        source_key: The `Source.key` of the feed. Standalone documents count as one feed, with the key "".
        feed_title: The display title of the source.
        position: The index of the item in its feed.
        revision: A hash of the entry's id, negations and numbers, or "" if it is unknown.
        entry_id: The id before an in-place correction replaced it with `revision`; otherwise "".
        superseded_time: The last time at which the user was shown another revision.
        is_page_rejected: Whether the page at `link` was fetched and was not the article, as with a paywall.
    """

    id: str
    title: str
    document: Document
    link: str | None = None
    published: float | None = None
    category: str | None = None
    is_teaser: bool = False
    source_key: str = ""
    feed_title: str = ""
    position: int = 0
    revision: str = ""
    entry_id: str = ""
    superseded_time: float | None = None
    is_page_rejected: bool = False

    @property
    def is_excerpt(self) -> bool:
        """Whether `document` is the feed's teaser, before or after an attempt to fetch the article."""
        return self.is_teaser or self.is_page_rejected

    @property
    def display_title(self) -> str:
        """The title, or else the start of the body."""
        return self.title or " ".join(self.document.text[:_MAX_UNTITLED_CHARS].split())

    @property
    def revision_key(self) -> str:
        """The key under which this revision is stored: `ID:REVISION`, or `ID` if the revision is unknown."""
        return f"{self.entry_id or self.id}:{self.revision}" if self.revision else self.id

    def get_text(self, max_chars: int | None = None) -> str:
        """Return the title and the first `max_chars` characters of the body, to rank, compare or rate."""
        return f"{self.title}\n\n{self.document.text[:max_chars]}"


@dataclass(frozen=True)
class Story:
    """A summarized event: the reports of one or more newsrooms, each with its duplicates.

    Attributes:
        items: The reports and their duplicates. The first one is displayed.
        title: The first item's title, or a generated headline.
        summary: The summary of `document`. In a merged one, each sentence's `source` is a feed's title.
        why: An explanation of why the story was selected.
        score: The ranking score.
        rating: The user's rating of the story.
        reports: One of `items` for each independent report.
        document: The body of the only report, or the merged bodies of the first ones.
        reasons: One for each interest that the story matches.
        is_read: Whether the user marked it as read after an earlier digest.
        is_saved: Whether the user saved it.
    """

    items: tuple[Item, ...]
    title: str
    summary: Summary
    why: str
    score: float
    rating: Rating | None
    reports: tuple[Item, ...]
    document: Document
    reasons: tuple[RelevanceReason, ...]
    is_read: bool = False
    is_saved: bool = False

    @property
    def item(self) -> Item:
        """The item that is displayed."""
        return self.items[0]

    @property
    def feeds(self) -> list[str]:
        """The distinct titles of the feeds that carry the story."""
        return list(dict.fromkeys([item.feed_title for item in self.items]))


class MutedStory(NamedTuple):
    """A new story that mutes hid.

    Attributes:
        item: The item that would have been displayed.
        reasons: One for each mute that hid it.
    """

    item: Item
    reasons: tuple[RelevanceReason, ...]


class Problem(NamedTuple):
    """A source or an article that could not be read. The field names are JSON keys.

    Attributes:
        source: The path or the redacted URL.
        cause: The error message.
    """

    source: str
    cause: str


@dataclass(frozen=True)
class Digest:
    """The result of `make_digest`.

    Attributes:
        stories: The selected stories, in reading order.
        profile: The name of the user's profile.
        time: The creation time, as a Unix timestamp.
        minutes: The estimated reading time.
        omitted_count: The count of new stories that did not fit.
        problems: The sources and articles that could not be read.
        has_failed: Whether no source could be read.
        muted_stories: The new stories that mutes hid, whether or not they would have fit.
        status: "ok" if there are stories. Otherwise the reason: there are "no_sources"; one is "pending",
            because it was never fetched; all are "unreadable"; the new stories are "all_muted"; the items
            are "all_seen"; or the sources are "empty".
    """

    stories: tuple[Story, ...]
    profile: str | None
    time: float
    minutes: float
    omitted_count: int
    problems: tuple[Problem, ...]
    has_failed: bool
    muted_stories: tuple[MutedStory, ...] = ()
    status: DigestStatus = "ok"

    @property
    def mute_counts(self) -> dict[str, int]:
        """The number of stories that each mute hid, the highest first. A story may count for several."""
        names = [reason.name for story in self.muted_stories for reason in story.reasons]
        return dict(Counter(names).most_common())


def find_latest_rating(ratings_by_id: Mapping[str, Rating], rating_ids: Iterable[str]) -> Rating | None:
    """Return the latest rating in `ratings_by_id` that has one of `rating_ids`, or None."""
    return max(filter(None, map(ratings_by_id.get, rating_ids)), key=lambda rating: rating.time, default=None)


def compute_short_id(*parts: str) -> str:
    """Return a hash of `parts` as 8 lowercase base32 characters."""
    hash_bytes = hashlib.sha256("\n".join(parts).encode(errors="replace")).digest()
    return base64.b32encode(hash_bytes[:5]).decode().lower()
