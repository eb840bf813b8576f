"""The /v1/profiles routes: saved profiles and their ratings, and the trash under /v1/deleted-profiles."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Query
from pydantic import BaseModel, Field

from nutgraf import limits
from nutgraf.digest import rate_story, unrate_story
from nutgraf.digest.archive import find_rated_stories
from nutgraf.profiles.profile import Profile
from nutgraf.profiles.repository import ENTRY_TYPES, EntryType, Rating
from nutgraf.profiles.snapshot import list_learned_labels
from nutgraf.profiles.trash import erase_deleted_profile, list_deleted_profiles, restore_deleted_profile
from nutgraf.server.api.fields import (
    Interests,
    Name,
    RequestModel,
    Timestamp,
    create_exclusive_validator,
    create_validator,
)
from nutgraf.server.api.profile_undo import UndoRecord, parse_undo_record, serialize_reversal
from nutgraf.server.responses import FieldError, map_errors_to_field

_PROFILE_PATH = "/profiles/{name:path}"  # A name may contain a slash.
_DEFAULT_RATING_COUNT = 100
_MAX_RATING_COUNT = 1_000_000
_MAX_PROFILE_ID = 2**53

router = APIRouter(tags=["profiles"])


def _load_requested_profile(
    name: str,
    profile: Annotated[
        str | None, Query(description="Overrides `name`, for a name such as .. that a path cannot hold.")
    ] = None,
) -> Profile:
    """Return the saved profile that the query parameter `profile`, or else the path's `name`, identifies."""
    with map_errors_to_field(*(("path", "name") if profile is None else ("query", "profile"))):
        return Profile.load(name if profile is None else profile)


def _validate_new_name(name: str) -> None:
    """Raise `ValueError` if the path /v1/profiles/`name` would not lead to that profile."""
    segments = name.strip().split("/")
    if "." in segments or ".." in segments or "ratings" in segments[1:]:
        raise ValueError(f"{name!r} is reserved in a URL path: choose another name")


SavedProfile = Annotated[Profile, Depends(_load_requested_profile)]
NewName = Annotated[Name, create_validator(_validate_new_name)]
DeletedProfileId = Annotated[int, Path(ge=1, le=_MAX_PROFILE_ID)]
NameList = Annotated[list[str], Field(max_length=limits.MAX_REQUEST_ITEMS)]


class ProfileAdditions(RequestModel):
    """The entries to add to each list of a profile, and its new `bio`."""

    bio: str | None = Field(
        None, description='Replaces the bio, and the interests and mutes that came from it. "" deletes it.'
    )
    interests: Interests | None = None
    mute: Interests | None = None
    sections: Interests | None = None
    categories: Interests | None = None
    ignored: Interests | None = Field(None, description="Words never to learn from ratings.")


class CreateProfileRequest(ProfileAdditions):
    """The `name` of a new profile, and its initial entries."""

    name: NewName


class EditProfileRequest(ProfileAdditions):
    """The entries to add to a profile, what to remove from it, and its new `name`."""

    name: NewName | None = None
    remove: dict[EntryType, NameList] = Field({}, description="The names to remove from each list.")
    remove_ratings: NameList = Field([], description="The ids of the ratings to remove.")
    undo: UndoRecord | None = Field(None, description="The `undo` of an earlier response, to apply first.")


class DeleteProfileRequest(RequestModel):
    """The `name` of the profile to move to the trash."""

    name: Name


class RatingRequest(RequestModel):
    """A rating `value` for either a `text` or a `story`, with an optional `category` and `section`."""

    value: Literal[1, -1]
    story: str | None = Field(None, description="The id of a story in a digest.")
    text: Annotated[str | None, create_exclusive_validator("story")] = Field(None, validate_default=True)
    category: str | None = None
    section: str | None = None
    when: Timestamp | None = Field(None, description="The time of the rating: ISO 8601, or Unix time.")


class EntryResponse(BaseModel):
    """An entry in one of a profile's lists: its `name`, its `weight` and its `origin`, such as "bio"."""

    name: str
    weight: float
    origin: str


class LearnedKeywordResponse(BaseModel):
    """A `word` learned from ratings, its signed `weight`, and the ids of those `ratings`."""

    word: str
    weight: float
    ratings: list[str]


class LearnedLabelResponse(BaseModel):
    """A label learned from ratings: its `name`, `kind` ("section" or "category") and signed `weight`."""

    kind: str
    name: str
    weight: float


class RatingResponse(BaseModel):
    """A stored rating: its `id`, its `value` (1 or -1), its Unix `time` and an `excerpt` of the text.

    `story` and `title` are the id and the title of the rated story, if the text came from a digest.
    """

    id: str
    value: int
    time: float
    excerpt: str
    category: str | None
    section: str | None
    story: str | None
    title: str | None


class ProfileResponse(BaseModel):
    """A profile's `name`, `bio` and five lists, and the keywords and labels learned from its ratings."""

    name: str
    bio: str | None
    interests: list[EntryResponse]
    mute: list[EntryResponse]
    sections: list[EntryResponse]
    categories: list[EntryResponse]
    ignored: list[EntryResponse]
    learnt: list[LearnedKeywordResponse]
    learnt_labels: list[LearnedLabelResponse]
    rating_count: int


class EditedProfileResponse(ProfileResponse):
    """A profile after an edit. Sending `undo` in another edit reverts all of this one, except a new name."""

    undo: UndoRecord


class DeletedProfileResponse(BaseModel):
    """A profile in the trash: its `id`, its `name`, and the Unix `time` of its deletion."""

    id: int
    name: str
    time: float


@router.get("/profiles")
def list_profiles() -> list[str]:
    """Return the names of all saved profiles."""
    return Profile.list_names()


@router.post("/profiles", status_code=201)
def create_profile(body: CreateProfileRequest) -> ProfileResponse:
    """Save a new profile, and return it. The status is 409 if `name` is already in use."""
    profile = Profile()
    _add_entries(profile, body)
    with map_errors_to_field("body", "name"):
        profile.save(body.name)
    return _build_profile_response(profile)


# The rating routes come first, because `_PROFILE_PATH` alone would match their paths too.
@router.get(f"{_PROFILE_PATH}/ratings")
def list_ratings(
    profile: SavedProfile,
    latest: Annotated[int, Query(ge=1, le=_MAX_RATING_COUNT)] = _DEFAULT_RATING_COUNT,
    offset: Annotated[int, Query(ge=0, le=_MAX_RATING_COUNT)] = 0,
) -> list[RatingResponse]:
    """Return at most `latest` ratings of the profile `name`, newest first, after the `offset` newest."""
    return _build_rating_responses(profile, profile.get_ratings(latest, offset))


@router.post(f"{_PROFILE_PATH}/ratings", status_code=201, name="rate")
def add_rating(profile: SavedProfile, body: RatingRequest) -> RatingResponse:
    """Store a rating in the profile `name`, and return it. Rating the same text again replaces its rating."""
    metadata: dict[str, Any] = body.model_dump(include={"category", "section", "when"})
    if body.story is not None:
        with map_errors_to_field("body", "story"):
            rating = rate_story(profile, body.story, body.value, **metadata)
    else:
        with map_errors_to_field("body", "text"):
            rating = profile.rate(body.text or "", body.value, **metadata)
    return _build_rating_responses(profile, [rating])[0]


@router.delete(f"{_PROFILE_PATH}/ratings/{{id}}", status_code=204, name="unrate")
def delete_rating(profile: SavedProfile, id: str) -> None:
    """Delete the rating `id` from the profile `name`. The status is 404 if there is none."""
    if not profile.unrate(id):
        raise FieldError(404, ("path", "id"), f"the profile has no rating with id {id!r}")


@router.get(_PROFILE_PATH)
def show_profile(profile: SavedProfile) -> ProfileResponse:
    """Return the profile `name`."""
    return _build_profile_response(profile)


@router.patch(_PROFILE_PATH)
def edit_profile(profile: SavedProfile, body: EditProfileRequest) -> EditedProfileResponse:
    """Edit the profile `name` in one transaction, and return it.

    Removals come before additions, and skip what does not exist. Adding an existing entry changes its weight.
    The status is 409 if the new `name` is already in use.
    """
    with profile.begin_transaction():
        with profile.record_reversal(body.remove_ratings) as reversal:
            if body.undo:
                _undo_edit(profile, body.undo)
            for entry_type, names in body.remove.items():
                for name in names:
                    profile.remove_entry(entry_type, name)
            for rating_id in body.remove_ratings:
                profile.unrate(rating_id)
            _add_entries(profile, body)
        if body.name is not None:
            with map_errors_to_field("body", "name"):
                profile.rename(body.name)
    return EditedProfileResponse(**dict(_build_profile_response(profile)), undo=serialize_reversal(reversal))


@router.delete(_PROFILE_PATH, status_code=204)
def delete_profile(profile: SavedProfile) -> None:
    """Delete the profile `name` with its ratings and its digest history, permanently."""
    profile.delete()


@router.post("/deleted-profiles", status_code=201)
def move_profile_to_trash(body: DeleteProfileRequest) -> DeletedProfileResponse:
    """Delete the profile `name` so that it can be restored for 7 days."""
    with map_errors_to_field("body", "name"):
        return DeletedProfileResponse(**Profile.load(body.name).move_to_trash()._asdict())


@router.get("/deleted-profiles")
def list_trash() -> list[DeletedProfileResponse]:
    """Return the deleted profiles that can be restored, newest first."""
    return [DeletedProfileResponse(**record._asdict()) for record in list_deleted_profiles()]


@router.post("/deleted-profiles/{id}/restore")
def restore_profile(id: DeletedProfileId) -> ProfileResponse:
    """Restore the deleted profile `id`, and return it. The status is 409 if its name is now in use."""
    with map_errors_to_field("path", "id"):
        return _build_profile_response(Profile.load(restore_deleted_profile(id)))


@router.delete("/deleted-profiles/{id}", status_code=204)
def erase_profile(id: DeletedProfileId) -> None:
    """Erase the deleted profile `id` permanently."""
    with map_errors_to_field("path", "id"):
        erase_deleted_profile(id)


def _undo_edit(profile: Profile, record: UndoRecord) -> None:
    """Apply `record` to `profile`. A restored rating replaces any that its story has received since."""
    with map_errors_to_field("body", "undo"):
        reversal = parse_undo_record(record)
        for rating in reversal.ratings:
            unrate_story(profile, rating.id)
        profile.apply_reversal(reversal)


def _add_entries(profile: Profile, additions: ProfileAdditions) -> None:
    """Add the entries in `additions` to `profile`, and set its bio."""
    for entry_type in ENTRY_TYPES:
        with map_errors_to_field("body", entry_type):
            profile.add_entries(entry_type, getattr(additions, entry_type))
    if additions.bio is not None:
        with map_errors_to_field("body", "bio"):
            profile.bio = additions.bio


def _build_profile_response(profile: Profile) -> ProfileResponse:
    """Convert `profile` to its response model."""
    entries_by_type: dict[str, list[EntryResponse]] = {entry_type: [] for entry_type in ENTRY_TYPES}
    entries = profile.get_entries()
    for entry in entries:
        response = EntryResponse(name=entry.name, weight=entry.weight, origin=entry.origin)
        entries_by_type[entry.entry_type].append(response)
    keywords = [
        LearnedKeywordResponse(word=word, weight=weight, ratings=[rating.id for rating in ratings])
        for word, weight, ratings in profile.learnt()
    ]
    labels = [
        LearnedLabelResponse(kind=kind, name=name, weight=round(weight, 2))
        for kind, name, weight in list_learned_labels(profile.get_snapshot(), entries)
    ]
    learned_fields = {"learnt": keywords, "learnt_labels": labels, "rating_count": profile.count_ratings()}
    return ProfileResponse.model_validate(
        {"name": profile.name, "bio": profile.bio, **learned_fields, **entries_by_type}
    )


def _build_rating_responses(profile: Profile, ratings: list[Rating]) -> list[RatingResponse]:
    """Convert `ratings` of `profile` to their response model, which omits the keywords and the language."""
    stories = find_rated_stories(profile.name, [rating.id for rating in ratings])
    responses = []
    for rating in ratings:
        story_id, title = stories.get(rating.id, (None, None))
        responses.append(RatingResponse(story=story_id, title=title, **rating._asdict()))
    return responses
