"""The /v1/stories routes: the stories that digests have shown, with the user's state."""

import contextlib
import functools
import zoneinfo
from collections.abc import Iterator
from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel, Field

from nutgraf import limits
from nutgraf.digest import browsing, history
from nutgraf.digest.browsing import StoredStory, StoryFilter
from nutgraf.digest.completion import complete_story
from nutgraf.digest.stored_rendering import (
    serialize_days,
    serialize_full_story,
    serialize_page,
    serialize_stored_story,
)
from nutgraf.digest.story import UnknownStoryError
from nutgraf.personalization.explanation import RelevanceReason
from nutgraf.profiles.profile import Profile, resolve_profile
from nutgraf.server.api.documents import DocumentResponse, serialize_document
from nutgraf.server.api.fields import Name, RequestModel, SentenceResponse, load_profile
from nutgraf.server.responses import AsciiJsonResponse, FieldError, map_errors_to_field
from nutgraf.storage.search import MAX_QUERY_CHARS
from nutgraf.utils.messages import remove_command_advice

_MAX_PAGE_SIZE = 100

router = APIRouter(prefix="/stories")


def _load_optional_profile(profile: Name | None = None) -> Profile | None:
    """Return the saved profile that the query parameter `profile` names, or None."""
    return load_profile(profile, "query", "profile")


def _load_required_profile(profile: Name) -> Profile:
    """Return the saved profile that the query parameter `profile` names."""
    with map_errors_to_field("query", "profile"):
        return resolve_profile(profile)


def _load_timezone(
    timezone: Annotated[Name | None, Query(description="An IANA name. The default is the server's.")] = None,
) -> zoneinfo.ZoneInfo | None:
    """Return the time zone that the query parameter `timezone` names, or None."""
    if timezone is None:
        return None
    if timezone not in _list_timezones():  # `ZoneInfo` would treat any other name as a file path.
        message = f"unknown timezone {timezone!r}: use an IANA name such as Europe/Oslo"
        raise FieldError(422, ("query", "timezone"), message)
    return zoneinfo.ZoneInfo(timezone)


_list_timezones = functools.cache(zoneinfo.available_timezones)

OptionalProfile = Annotated[Profile | None, Depends(_load_optional_profile)]
RequiredProfile = Annotated[Profile, Depends(_load_required_profile)]
Timezone = Annotated[zoneinfo.ZoneInfo | None, Depends(_load_timezone)]


class StateRequest(RequestModel):
    """The new `read` and `saved` state of a story. An omitted one is unchanged."""

    read: bool | None = None
    saved: bool | None = None


class BulkStateRequest(StateRequest):
    """The new state of the stories with these `ids`."""

    ids: Annotated[list[Name], Field(max_length=limits.MAX_REQUEST_ITEMS)]


class StoryRatingRequest(RequestModel):
    """The `value` of a story's rating."""

    value: Literal[1, -1]


class StoryRatingResponse(BaseModel):
    """The user's rating of a story: its `id`, and its `value`, 1 or -1."""

    id: str
    value: int


class ItemResponse(BaseModel):
    """A feed entry: its `id`, `title` and `link`, and the title of its `feed`."""

    id: str
    title: str
    link: str | None
    feed: str


class StoryFields(BaseModel):
    """A story, with its summary as `text` and `sentences`, and an explanation in `why`.

    `items` holds the ids of the entries that form the story, and `feeds` the titles of their feeds.
    `sources` has one entry for each independent report, and `reasons` one item for each matched interest.
    """

    id: str
    title: str
    link: str | None
    published: str
    feeds: list[str]
    items: list[str]
    why: str
    rating: StoryRatingResponse | None
    read: bool
    saved: bool
    text: str
    sentences: list[SentenceResponse]
    reasons: list[RelevanceReason]
    sources: list[ItemResponse]


class SnippetResponse(BaseModel):
    """The `text` around a search's first match, and the `spans` of the matches in it."""

    text: str
    spans: list[tuple[int, int]]


class StoredStoryResponse(StoryFields):
    """A stored story, with the time at which it was first `shown` and, in a search result, a `snippet`."""

    shown: str
    snippet: SnippetResponse | None


class PartResponse(BaseModel):
    """A report in a story's text: the offset of its `start`, its `title` and `link`, and its `feed`."""

    start: int
    title: str
    link: str | None
    feed: str


class FullStoryResponse(StoredStoryResponse):
    """A story with its `document`, into which the offsets of `sentences` and `parts` point.

    `is_teaser` is true if the text is the feed's, because the linked article could not be read.
    """

    document: DocumentResponse
    parts: list[PartResponse]
    is_teaser: bool


class CompletedStoryResponse(FullStoryResponse):
    """A story with its text. If that is still a teaser, `problem` says why."""

    problem: str | None


class StoryPageResponse(BaseModel):
    """A page of `stories`. `next_cursor` is the `cursor` of the following page, or null at the end."""

    stories: list[StoredStoryResponse]
    next_cursor: int | None


class DayResponse(BaseModel):
    """The `count` of the stories that were first shown on a `day`, and of the `unread` ones."""

    day: date
    count: int
    unread: int


class DaysResponse(BaseModel):
    """The `days` that have stories, the totals, and the age at which a story expires."""

    days: list[DayResponse]
    count: int
    unread: int
    saved: int
    retention_days: int


class ChangesResponse(BaseModel):
    """The ids of the stories whose state `changed`."""

    changed: list[str]


@router.get("", response_model=StoryPageResponse)
def list_stories(
    *,
    profile: OptionalProfile,
    timezone: Timezone,
    q: Annotated[str, Query(max_length=MAX_QUERY_CHARS, description='Words and "quoted phrases".')] = "",
    state: StoryFilter = "all",
    day: date | None = None,
    limit: Annotated[int, Query(ge=1, le=_MAX_PAGE_SIZE)] = browsing.DEFAULT_PAGE_SIZE,
    cursor: int | None = None,
) -> AsciiJsonResponse:
    """Return the stored stories that match `q`, `state` and `day`, newest first. None is marked as read."""
    with map_errors_to_field("query", "day"):
        page = browsing.list_stories(
            q, profile=profile, state=state, day=day, timezone=timezone, limit=limit, cursor=cursor
        )
    return AsciiJsonResponse(serialize_page(page))


@router.patch("")
def mark_stories(body: BulkStateRequest, profile: OptionalProfile) -> ChangesResponse:
    """Set the state of the stored stories with these `ids`. An unknown id is skipped."""
    return ChangesResponse(
        changed=browsing.mark_stories(
            body.ids, profile=profile, read=body.read, saved=body.saved, skip_unknown=True
        )
    )


@router.get("/days", response_model=DaysResponse)
def list_days(profile: OptionalProfile, timezone: Timezone) -> AsciiJsonResponse:
    """Return the number of stored stories for each day, newest first."""
    return AsciiJsonResponse(serialize_days(browsing.list_days(profile=profile, timezone=timezone)))


@router.get("/{id}", response_model=FullStoryResponse)
def show_story(id: str, profile: OptionalProfile) -> AsciiJsonResponse:
    """Return a story with its full text. `id` is any id that it has had, or the id of its rating."""
    with _map_unknown_story():
        story = browsing.load_story(id, profile=profile)
    return AsciiJsonResponse(_serialize_with_document(story))


@router.post("/{id}/article", response_model=CompletedStoryResponse)
async def fetch_article(id: str, profile: OptionalProfile, request: Request) -> AsciiJsonResponse:
    """Return the story `id` with its full text, after fetching its article if it is a teaser."""
    allowed_hosts = request.state.settings.allowed_hosts
    return AsciiJsonResponse(
        await request.state.digest_workers.run_job(_run_article_job, id, profile, allowed_hosts)
    )


@router.patch("/{id}", response_model=StoredStoryResponse)
def mark_story(id: str, body: StateRequest, profile: OptionalProfile) -> AsciiJsonResponse:
    """Set the state of the story `id`, and return the story. A saved story does not expire."""
    with _map_unknown_story():
        browsing.mark_stories([id], profile=profile, read=body.read, saved=body.saved)
        return _create_story_response(id, profile)


@router.put("/{id}/rating", response_model=StoredStoryResponse)
def rate_story(id: str, body: StoryRatingRequest, profile: RequiredProfile) -> AsciiJsonResponse:
    """Rate the story `id`, replacing any earlier rating of it, and return the story."""
    with map_errors_to_field("path", "id"), _map_unknown_story():
        history.rate_story(profile, id, body.value)
        return _create_story_response(id, profile)


@router.delete("/{id}/rating", response_model=StoredStoryResponse)
def unrate_story(id: str, profile: RequiredProfile) -> AsciiJsonResponse:
    """Remove the rating of the story `id`, if it has one, and return the story."""
    with _map_unknown_story():
        history.unrate_story(profile, id)
        return _create_story_response(id, profile)


def _run_article_job(
    story_id: str, profile: Profile | None, allowed_hosts: tuple[str, ...]
) -> dict[str, object]:
    """Complete the story `story_id` of `profile`, and return a `CompletedStoryResponse` as a dict."""
    with _map_unknown_story():
        story, problem = complete_story(story_id, profile, allowed_hosts)
    return _serialize_with_document(story) | {"problem": problem and remove_command_advice(problem)}


def _serialize_with_document(story: StoredStory) -> dict[str, object]:
    """Return `story` as a `FullStoryResponse`."""
    return serialize_full_story(story) | {"document": serialize_document(story.document)}


@contextlib.contextmanager
def _map_unknown_story() -> Iterator[None]:
    """Convert an `UnknownStoryError` in the `with` block to status 404."""
    try:
        yield
    except UnknownStoryError as error:
        raise FieldError(404, ("path", "id"), str(error)) from error


def _create_story_response(story_id: str, profile: Profile | None) -> AsciiJsonResponse:
    """Return the story `story_id` of `profile`, without its text."""
    return AsciiJsonResponse(serialize_stored_story(browsing.load_story(story_id, profile=profile)))
