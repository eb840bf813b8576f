"""The /v1/digest route, and the feed subscriptions under /v1/feeds."""

import math
from typing import Annotated, Any

from fastapi import APIRouter, Request, UploadFile
from pydantic import BaseModel, Field

from nutgraf import limits
from nutgraf.digest import make_digest, mark_shown
from nutgraf.digest.builder import DEFAULT_MINUTES, MAX_MINUTES
from nutgraf.digest.rendering import format_timestamp, serialize_digest
from nutgraf.digest.sources.listing import Source, parse_opml
from nutgraf.digest.story import DigestStatus
from nutgraf.digest.subscriptions import (
    FeedStatus,
    Subscription,
    add_subscriptions,
    list_subscriptions,
    restore_subscription,
    suspend_subscription,
)
from nutgraf.personalization.explanation import RelevanceReason
from nutgraf.profiles.repository import parse_timestamp
from nutgraf.server.api import stories
from nutgraf.server.api.fields import (
    Name,
    RequestModel,
    Timestamp,
    Url,
    is_http_url,
    load_profile,
)
from nutgraf.server.api.stories import ItemResponse, StoryFields
from nutgraf.server.responses import AsciiJsonResponse, FieldError, map_errors_to_field
from nutgraf.utils.messages import remove_command_advice
from nutgraf.utils.strings import decode_text

UrlList = Annotated[list[Url], Field(max_length=limits.MAX_REQUEST_ITEMS)]

router = APIRouter(tags=["digest"])
router.include_router(stories.router)


class DigestRequest(RequestModel):
    """The `sources` of a digest, the `profile` that ranks its stories, and its reading time in `minutes`."""

    sources: UrlList | None = Field(None, description="The subscribed feeds, if omitted.")
    profile: Name | None = None
    minutes: float = Field(DEFAULT_MINUTES, gt=0, le=MAX_MINUTES)
    refresh: bool = Field(True, description="If false, the cached copy of each source is used.")
    mark_shown: bool = Field(True, description="Store these stories, and exclude them from later digests.")
    repeat_since: Timestamp | None = Field(
        None, description="Stories first shown after this time still count as new. ISO 8601, or Unix time."
    )
    only: list[str] | None = Field(None, description="The ids of the items to choose from.")
    list_muted: bool = Field(False, description="Return the stories that mutes hid, in muted_stories.")


class SubscribeRequest(RequestModel):
    """The `urls` of the feeds to subscribe to."""

    urls: UrlList


class MutedStoryResponse(ItemResponse):
    """A hidden story, with one of `reasons` for each mute that hid it."""

    published: str
    reasons: list[RelevanceReason]


class StoryResponse(StoryFields):
    """A story of a digest, with the `score` by which it was ranked."""

    score: float


class SourceErrorResponse(BaseModel):
    """A `source` that could not be read, with the error message in `cause`."""

    source: str
    cause: str


class DigestResponse(BaseModel):
    """The `stories` of a digest in reading order, and in `problems` the sources that could not be read.

    `time` is the creation time, `minutes` the reading time, and `more` the number of omitted new stories.
    `muted` has the number of stories that each mute hid, and `muted_stories` lists them on request.
    `status` is "ok" if there are stories, and otherwise the reason that there are none.
    """

    status: DigestStatus
    profile: str | None
    time: str
    minutes: float
    more: int
    stories: list[StoryResponse]
    problems: list[SourceErrorResponse]
    muted: dict[str, int]
    muted_stories: list[MutedStoryResponse] | None


class FeedResponse(BaseModel):
    """A subscription. `address` is its redacted URL or path, and `problem` the error of its last fetch.

    `status` is "pending" before the first fetch, and "gone" after a 410. The times are in UTC.
    """

    id: str
    address: str
    title: str
    problem: str | None
    status: FeedStatus
    last_checked: str | None
    last_success: str | None
    entry_count: int
    latest_entry: str | None


@router.post("/digest", response_model=DigestResponse, name="digest")
async def create_digest(body: DigestRequest, request: Request) -> AsciiJsonResponse:
    """Return the best new stories that fit in `minutes`. Unreadable sources are listed in `problems`."""
    allowed_hosts = request.state.settings.allowed_hosts
    # A cached digest must not queue behind those that wait for slow feeds.
    workers = request.state.digest_workers if body.refresh else request.state.workers
    return AsciiJsonResponse(await workers.run_job(_run_digest_job, body, allowed_hosts))


@router.get("/feeds")
def list_feeds() -> list[FeedResponse]:
    """Return all subscriptions."""
    return list(map(_build_feed_response, list_subscriptions()))


@router.post("/feeds", status_code=201)
def add_feeds(body: SubscribeRequest) -> list[FeedResponse]:
    """Subscribe to `urls`, and return all subscriptions. Nothing is fetched until the next digest."""
    with map_errors_to_field("body", "urls"):
        add_subscriptions(map(Source, body.urls))
    return list_feeds()


@router.post("/feeds/opml", status_code=201)
def import_feeds(file: UploadFile) -> list[FeedResponse]:
    """Subscribe to the http(s) feeds in the OPML `file`, and return all subscriptions."""
    with map_errors_to_field("body", "file"):
        feeds = parse_opml(decode_text(file.file.read()), "")
        add_subscriptions([Source(url, title=title) for url, title in feeds if is_http_url(url)])
    return list_feeds()


@router.delete("/feeds/{id}", status_code=204)
def remove_feed(id: str) -> None:
    """Remove the subscription `id`, which can be restored for 7 days. The status is 404 if there is none."""
    if not suspend_subscription(id):
        raise FieldError(404, ("path", "id"), f"there is no subscription with id {id!r}")


@router.post("/feeds/{id}/restore")
def restore_feed(id: str) -> list[FeedResponse]:
    """Restore the removed subscription `id` with its position, entries and health, and return all of them."""
    with map_errors_to_field("path", "id"):
        if not restore_subscription(id):
            raise FieldError(404, ("path", "id"), f"there is no removed subscription with id {id!r}")
    return list_feeds()


def _build_feed_response(feed: Subscription) -> FeedResponse:
    """Convert `feed` to its response model."""
    last_checked, last_success, latest_entry = (
        None if unix_time is None else format_timestamp(unix_time)
        for unix_time in (feed.checked_time, feed.success_time, feed.latest_entry_time)
    )
    return FeedResponse(
        id=feed.id,
        address=feed.address,
        title=feed.title,
        problem=feed.problem and remove_command_advice(feed.problem),
        status=feed.status,
        last_checked=last_checked,
        last_success=last_success,
        entry_count=feed.entry_count,
        latest_entry=latest_entry,
    )


def _run_digest_job(body: DigestRequest, allowed_hosts: tuple[str, ...]) -> dict[str, object]:
    """Build the digest that `body` requests, and return a `DigestResponse` as a dict."""
    with map_errors_to_field("body", "sources"):
        digest = make_digest(
            None if body.sources is None else list(map(Source, body.sources)),
            profile=load_profile(body.profile, "body", "profile"),
            minutes=body.minutes,
            allowed_hosts=allowed_hosts,
            refresh=body.refresh,
            repeat_since=math.inf if body.repeat_since is None else parse_timestamp(body.repeat_since),
            only=body.only,
        )
    payload: dict[str, Any] = {"status": digest.status} | serialize_digest(digest, list_muted=body.list_muted)
    for story, story_payload in zip(digest.stories, payload["stories"], strict=True):
        story_payload.update(read=story.is_read, saved=story.is_saved)
    for problem in payload["problems"]:
        problem["cause"] = remove_command_advice(problem["cause"])
    if body.mark_shown:
        mark_shown(digest)
    return payload
