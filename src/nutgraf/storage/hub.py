"""Third-party models, each of which is a local directory or a repository on the Hugging Face Hub."""

import contextlib
import logging
import os
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path

from nutgraf.errors import ModelError, NutgrafError, OptionError

_MAX_REASON_CHARS = 200
_MAX_TIMEOUT_SECONDS = 86_400  # The HTTP client overflows on a timeout of over 2**31 milliseconds.
_UNKNOWN_REPOSITORY_STATUSES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
_LIBRARY_LOGGER_NAMES = ("huggingface_hub", "sentence_transformers", "transformers")


def resolve_model_location(option_name: str, value: object) -> str:
    """Return `value`, the value of the option `option_name`, as an absolute path or else as a model name.

    Raises:
        OptionError: If `value` is neither a non-empty string nor a path.
        ModelError: If `value` has the form of a path, but does not exist.
    """
    if not isinstance(value, str | os.PathLike) or not (name := os.fsdecode(value)).strip():
        raise OptionError(f"{option_name} must be a name or the path of a directory, not {value!r}")
    path = os.path.expanduser(name)  # noqa: PTH111 (pathlib raises an error for an unknown user.)
    if os.path.exists(path):  # noqa: PTH110 (pathlib raises an error for some invalid names.)
        return str(Path(path).resolve())
    if not isinstance(value, str) or name.startswith((".", "~")) or Path(name).anchor or name.count("/") > 1:
        raise ModelError(f"unknown {option_name} {name!r}: there is no such file or directory")
    return name


def fetch_model_file(location: str, filename: str) -> Path:
    """Return the path of `filename` in `location`, a directory or a repository.

    A repository's file is downloaded to the Hugging Face cache. Call this inside `map_load_errors`.

    Raises:
        FileNotFoundError: If `location` has no such file, or it is neither reachable nor cached.
    """
    if Path(location).is_absolute():
        return Path(location, filename).resolve(strict=True)
    import huggingface_hub

    try:
        return Path(huggingface_hub.hf_hub_download(location, filename))
    except huggingface_hub.errors.EntryNotFoundError as error:
        raise FileNotFoundError(filename) from error


@contextlib.contextmanager
def map_load_errors(option_name: str, location: str) -> Iterator[None]:
    """Suppress the libraries' warnings in the `with` block, which loads the model at `location`.

    Raises:
        ModelError: If the block raises any exception. The message calls the model an `option_name`.
    """
    from huggingface_hub import constants, errors, utils  # noqa: F401 (`utils` sets its logger's level.)

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    levels = {logger: logger.level for logger in map(logging.getLogger, _LIBRARY_LOGGER_NAMES)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    except NutgrafError:
        raise
    except Exception as error:  # Each loader has its own exception types, and some raise `Exception`.
        causes = list(_iterate_causes(error))
        statuses = [getattr(getattr(cause, "response", None), "status_code", None) for cause in causes]
        reason = (str(causes[-1]).strip() or type(causes[-1]).__name__).splitlines()[0][:_MAX_REASON_CHARS]
        if Path(location).is_absolute():
            message = f"the {option_name} {location!r} cannot be loaded ({reason}): check its files"
        elif isinstance(error, errors.HFValidationError) or any(
            status in _UNKNOWN_REPOSITORY_STATUSES for status in statuses
        ):
            message = (
                f"unknown {option_name} {location!r}: it is neither a local path nor an accessible "
                f"{option_name} on Hugging Face; check the name, and set HF_TOKEN for a private or gated one"
            )
        elif any(isinstance(cause, OSError) for cause in causes):
            message = (
                f"the {option_name} {location!r} cannot be downloaded ({reason}): "
                "check the connection, or pass a local copy"
            )
        else:
            message = f"the {option_name} {location!r} cannot be loaded ({reason}): choose another"
        raise ModelError(message) from error
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _iterate_causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield `error`, and then each exception that explicitly caused the previous one."""
    while error is not None:
        yield error
        error = error.__cause__
