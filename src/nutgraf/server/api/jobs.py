"""Convert a request's options to the library's arguments, and choose where a job runs."""

from collections.abc import Callable, Mapping, Set
from typing import Any

import anyio
from fastapi import Request
from pydantic import BaseModel

from nutgraf.errors import ModelError
from nutgraf.server.api.documents import DocumentFields
from nutgraf.server.api.fields import load_profile
from nutgraf.server.responses import FieldError, map_errors_to_field
from nutgraf.server.settings import MAX_IN_PROCESS_BYTES, ServerSettings
from nutgraf.server.workers import run_cancellable_job

_NON_OPTION_FIELDS = {
    *("file", "items", "passages", "document", "document_id", "heading", "source"),
    *DocumentFields.model_fields,
}

# An encoder takes hundreds of MB and uses all cores, so it is loaded once, here, and runs one job at a time.
_encoder_limiter = anyio.CapacityLimiter(1)


def resolve_options(body: BaseModel, settings: ServerSettings, *item_path: str | int) -> dict[str, Any]:
    """Return the options set in `body` (at `item_path` in a batch), with every registered name resolved.

    Raises:
        FieldError: If the profile is unknown, or the model, encoder or tokenizer is not in `settings`.
    """
    option_names = body.model_fields_set - _NON_OPTION_FIELDS
    options = {name: value for name in option_names if (value := getattr(body, name)) is not None}
    if "profile" in options:
        options["profile"] = load_profile(options["profile"], "body", *item_path, "profile")
    registries: dict[str, Mapping[str, object]] = {
        "model": settings.model_directories,
        "encoder": settings.encoders,
        "tokenizer": settings.tokenizers,
    }
    for name, registry in registries.items():
        if name in options:
            if options[name] not in registry:
                known_names = ", ".join(registry) or "none"
                message = (
                    f"unknown {name} {options[name]!r}; the server's registered {name}s are: {known_names}"
                )
                raise FieldError(422, ("body", *item_path, name), message)
            options[name] = registry[options[name]]
    return options


def validate_token_options(
    options: Mapping[str, Any], settings: ServerSettings, *item_path: str | int
) -> None:
    """Raise `FieldError` if `options` (at `item_path` in a batch) has `tokens` or `tokenizer` alone."""
    if ("tokens" in options) != ("tokenizer" in options):
        known_names = ", ".join(settings.tokenizers) or "none"
        raise FieldError(
            422,
            ("body", *item_path, "tokenizer" if "tokens" in options else "tokens"),
            f"tokens and tokenizer go together; the server's registered tokenizers are: {known_names}",
        )


async def can_run_in_process(request: Request, options: Mapping[str, Any]) -> bool:
    """Return whether `request`, which has its text in a JSON body and `options`, needs no worker."""
    return (
        options.keys().isdisjoint(("method", "model")) and len(await request.body()) <= MAX_IN_PROCESS_BYTES
    )


async def run_job[Input, Result](
    request: Request,
    job: Callable[[Input, dict[str, Any]], Result],
    job_input: Input,
    options: dict[str, Any],
    *,
    is_in_process: bool = False,
) -> Result:
    """Return `job(job_input, options)`, computed in the encoder's thread, in this thread or in a worker.

    Args:
        request: Holds the worker pool.
        job: A picklable function.
        job_input: Its picklable input.
        options: The result of `resolve_options`.
        is_in_process: Whether the job takes less time than sending it to a worker.
    """
    if "encoder" in options:
        return await anyio.to_thread.run_sync(job, job_input, options, limiter=_encoder_limiter)
    if is_in_process:
        return job(job_input, options)
    return await run_cancellable_job(request, job, job_input, options)


def call_with_options[T](
    function: Callable[..., T], options: Mapping[str, Any], option_names: Set[str], field_name: str
) -> T:
    """Call `function` with the `options` in `option_names`. Its errors are those of `field_name`."""
    with map_errors_to_field("body", field_name):
        try:
            return function(**{name: options[name] for name in options.keys() & option_names})
        except ModelError as error:  # The original message would disclose the model's directory.
            message = "the requested model was trained for another method, or is corrupt"
            raise FieldError(422, ("body", "model"), message) from error
