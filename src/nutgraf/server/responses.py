"""JSON responses, and the conversion of exceptions to error responses that name the invalid field."""

import contextlib
import json
import traceback
from collections.abc import Iterator, Mapping, Sequence
from typing import override

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from nutgraf.errors import InputError, NutgrafError, OptionError, ProfileExistsError, UnknownProfileError
from nutgraf.utils.messages import remove_command_advice

_MAX_REPORTED_ERRORS = 20
_MAX_KEY_CHARACTERS = 100
_MAX_MESSAGE_CHARACTERS = 500
_STATUS_CODES = {InputError: 422, OptionError: 422, UnknownProfileError: 404, ProfileExistsError: 409}

type FieldPath = Sequence[str | int]  # such as ("body", "items", 0, "profile")


class AsciiJsonResponse(JSONResponse):
    """A JSON response that escapes non-ASCII characters, so that lone surrogates can be encoded."""

    @override
    def render(self, content: object) -> bytes:
        """Return `content` as compact JSON."""
        return json.dumps(content, separators=(",", ":")).encode()


class ErrorDetail(BaseModel):
    """One error: `loc` is the path of the invalid field, and `msg` is the message."""

    loc: list[str | int]
    msg: str


class ErrorResponse(BaseModel):
    """The body of an error response: `detail` lists the errors."""

    detail: list[ErrorDetail]


class FieldError(Exception):
    """An error caused by one field of the request.

    Args:
        status_code: The HTTP status of the response.
        field_path: The location of the field in the request.
        message: The message for the client.
    """

    def __init__(self, status_code: int, field_path: FieldPath, message: str) -> None:
        super().__init__(status_code, field_path, message)  # Unpickling a worker's error passes these back.
        self.status_code = status_code
        self.field_path = field_path
        self.message = message


HANDLED_ERRORS = (FieldError, RequestValidationError, HTTPException, NutgrafError, ClientDisconnect)


@contextlib.contextmanager
def map_errors_to_field(*field_path: str | int) -> Iterator[None]:
    """Attribute the library's errors in the `with` block to the request field at `field_path`.

    Raises:
        FieldError: If the block raises `InputError`, `OptionError`, `UnknownProfileError` or
            `ProfileExistsError`.
    """
    try:
        yield
    except tuple(_STATUS_CODES) as error:
        status_code = next(
            code for error_type, code in _STATUS_CODES.items() if isinstance(error, error_type)
        )
        raise FieldError(status_code, field_path, str(error)) from error


def create_error_response(
    status_code: int, field_path: FieldPath, message: str, headers: Mapping[str, str] | None = None
) -> AsciiJsonResponse:
    """Create a response that reports one error.

    Args:
        status_code: The HTTP status.
        field_path: The location of the invalid field; empty if no field caused the error.
        message: The message for the client.
        headers: Additional response headers.

    Returns:
        A response whose body is an `ErrorResponse`.
    """
    return AsciiJsonResponse({"detail": [_serialize_error(field_path, message)]}, status_code, headers)


async def handle_error(request: Request, error: Exception) -> AsciiJsonResponse:
    """Return the error response for `error`, one of `HANDLED_ERRORS`, raised while serving `request`."""
    # The frames hold both the request body and the error. That reference cycle would keep each rejected body
    # in memory until the next full garbage collection.
    traceback.clear_frames(error.__traceback__)
    match error:
        case FieldError():
            return create_error_response(error.status_code, error.field_path, error.message)
        case RequestValidationError():
            return _create_validation_response(error)
        case ClientDisconnect():
            return create_error_response(400, [], "the client disconnected")
        case HTTPException():
            field_path = ["path" if error.status_code in (404, 405) else "body"]
            return create_error_response(error.status_code, field_path, error.detail, error.headers)
    return create_error_response(404 if isinstance(error, UnknownProfileError) else 503, [], str(error))


def _create_validation_response(error: RequestValidationError) -> AsciiJsonResponse:
    """Report the first errors. FastAPI's default response would repeat the input, however long."""
    for detail in error.errors():
        detail.pop("ctx", None)  # It holds the validator's exception, which forms another reference cycle.
    details = [
        _serialize_error(detail["loc"], detail["msg"].removeprefix("Value error, "))
        for detail in error.errors()[:_MAX_REPORTED_ERRORS]
    ]
    return AsciiJsonResponse({"detail": details}, 422)


def _serialize_error(field_path: FieldPath, message: str) -> dict[str, object]:
    """Return an `ErrorDetail` as a dict. Keys and `message` are truncated, as both can quote the request."""
    return {
        "loc": [key[:_MAX_KEY_CHARACTERS] if isinstance(key, str) else key for key in field_path],
        "msg": remove_command_advice(message)[:_MAX_MESSAGE_CHARACTERS],
    }
