"""The models and field types that several routes share. Values are validated by the library's functions."""

from collections.abc import Callable
from itertools import islice
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    ValidationInfo,
    model_validator,
)
from pydantic_core import CoreSchema

from nutgraf import limits
from nutgraf.blocks import BlockKind
from nutgraf.profiles.interests import parse_interests, validate_query
from nutgraf.profiles.profile import Profile
from nutgraf.profiles.repository import parse_timestamp
from nutgraf.readers.urls import get_netloc, is_url
from nutgraf.server.responses import map_errors_to_field
from nutgraf.server.settings import (
    MAX_COLLECTION_ITEMS,
    MAX_INTERESTS_CHARACTERS,
    MAX_OPTION_CHARACTERS,
    MAX_UNKNOWN_KEYS,
)
from nutgraf.summary import Origin
from nutgraf.text.language import parse_language_code

_MAX_URL_CHARACTERS = 4000
_MAX_NAME_CHARACTERS = 100
_CHILD_SCHEMA_KEYS = ("schema", "items_schema", "values_schema")


def create_validator(
    check_value: Callable[[str], object], max_length: int = MAX_OPTION_CHARACTERS
) -> AfterValidator:
    """Create a field validator from one of the library's parsing or validation functions.

    Args:
        check_value: Raises `OptionError`, a `ValueError`, which pydantic reports under the field's name.
        max_length: A longer string is rejected before `check_value` can parse it or quote it in a message.

    Returns:
        A validator that returns the value unchanged.
    """

    def validate_value(value: str) -> str:
        if isinstance(value, str) and len(value) > max_length:
            raise ValueError(f"the string has {len(value):,} characters, over the limit of {max_length:,}")
        check_value(value)
        return value

    return AfterValidator(validate_value)


def create_exclusive_validator(other_field: str) -> AfterValidator:
    """Return a validator that requires exactly one of its field and the earlier field `other_field`."""

    def validate_value(value: object, info: ValidationInfo) -> object:
        if other_field in info.data and (value is None) == (info.data[other_field] is None):
            raise ValueError(f"exactly one of {info.field_name} and {other_field} is required")
        return value

    return AfterValidator(validate_value)


def load_profile(name: str | None, *field_path: str | int) -> Profile | None:
    """Return the saved profile `name`, or None if `name` is None.

    Raises:
        FieldError: For the request field at `field_path`, if `name` is invalid or unknown.
        ProfileError: If the profile store cannot be used.
    """
    with map_errors_to_field(*field_path):
        return None if name is None else Profile.load(name)


def is_http_url(url: str) -> bool:
    """Return whether `url` is an http(s) URL with a host."""
    return is_url(url) and bool(get_netloc(url))


def _validate_url(url: str) -> None:
    """Raise `ValueError` unless `url` is an http(s) URL with a host."""
    if not is_http_url(url):
        raise ValueError("the URL must start with http:// or https:// and have a host")


def _bound_collections(schema: Any) -> None:
    """Make each list and dict in a core schema stop at its first invalid item, and limit its length."""
    if schema["type"] in ("list", "dict"):
        schema["fail_fast"] = True
        schema.setdefault("max_length", MAX_COLLECTION_ITEMS)
    children = [schema[key] for key in _CHILD_SCHEMA_KEYS if isinstance(schema.get(key), dict)]
    for child in (*children, *schema.get("choices", ()), *schema.get("fields", {}).values()):
        _bound_collections(child)


INTERESTS_VALIDATOR = create_validator(parse_interests, MAX_INTERESTS_CHARACTERS)

Url = Annotated[
    str,
    Field(max_length=_MAX_URL_CHARACTERS, json_schema_extra={"format": "uri"}),
    create_validator(_validate_url),
]
Name = Annotated[str, Field(min_length=1, max_length=_MAX_NAME_CHARACTERS)]
Language = Annotated[str, Field(description="An ISO 639-1 code."), create_validator(parse_language_code)]
Timestamp = Annotated[str | float, create_validator(parse_timestamp)]
Interests = Annotated[
    str | list[str] | dict[Annotated[str, Field(max_length=MAX_OPTION_CHARACTERS)], float],
    Field(description="Words and phrases: one comma-separated string, a list, or a mapping to weights."),
    INTERESTS_VALIDATOR,
]


class RequestModel(BaseModel):
    """The base of all request models. It bounds the number of validation errors, which cost 1 KB each."""

    model_config = ConfigDict(
        extra="forbid", strict=True, allow_inf_nan=False, str_max_length=limits.MAX_CHARACTERS
    )

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: type[BaseModel], handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        """Return the schema that `handler` generates for `source`, with every collection bounded."""
        schema = handler(source)
        _bound_collections(handler.resolve_ref_schema(schema))
        return schema

    @model_validator(mode="before")
    @classmethod
    def _truncate_unknown_keys(cls, data: object) -> object:
        """Keep only the first `MAX_UNKNOWN_KEYS` unknown keys, which still fail validation."""
        if not isinstance(data, dict) or len(data) <= MAX_UNKNOWN_KEYS:
            return data
        fields = cls.model_fields
        unknown_keys = islice((key for key in data if key not in fields), MAX_UNKNOWN_KEYS)
        return {key: data[key] for key in (*fields, *unknown_keys) if key in data}


class PreferenceOptions(RequestModel):
    """The user's preferences and the text's language, as in `nutgraf.summarize`."""

    interests: Interests | None = None
    mute: Interests | None = None
    query: Annotated[str, create_validator(validate_query)] | None = Field(
        None, description="A question or a request."
    )
    profile: Name | None = Field(None, description="A saved profile's name.")
    language: Language | None = None


class ReasonResponse(BaseModel):
    """An `interest` that a sentence matches, with its `origin` and the `spans` of the matching words.

    `by_meaning` is true if the match is semantic, and false if the sentence names the interest.
    """

    interest: str
    origin: Origin
    by_meaning: bool
    spans: list[tuple[int, int]]


class SentenceResponse(BaseModel):
    """A sentence of a summary, with the fields of `nutgraf.Sentence`, and an explanation in `why`.

    `start`, `end` and `spans` are offsets into the document's text, in code points.
    """

    text: str
    index: int
    start: int
    end: int
    score: float
    matched: list[str]
    truncated: bool
    reasons: list[ReasonResponse] = []
    why: str | None = None
    terms: dict[str, float] | None = None
    page: int | None = None
    section: str | None = None
    kind: BlockKind = "prose"
    speaker: str | None = None
    seconds: float | None = None
