"""The ASGI application: routes, middleware, error handlers and static files."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from starlette.types import ASGIApp

from nutgraf import limits
from nutgraf.server.api import digest, documents, passages, profiles, summaries
from nutgraf.server.responses import HANDLED_ERRORS, ErrorResponse, handle_error
from nutgraf.server.security import JsonValueLimitMiddleware, SecurityMiddleware
from nutgraf.server.settings import ServerSettings
from nutgraf.server.workers import WorkerPool
from nutgraf.version import __version__

_PAGE_DIRECTORY = Path(__file__).with_name("page")
_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorResponse, "description": "The request is invalid: `loc` names the field."},
    413: {"description": f"The body is over {limits.MAX_REQUEST_BYTES // limits.MB} MB."},
    503: {"model": ErrorResponse, "description": "The server cannot use its saved state."},
}


def create_app(settings: ServerSettings) -> ASGIApp:
    """Create the ASGI application.

    Args:
        settings: The server's configuration. Routes read it from `request.state.settings`, and the worker
            pools from `request.state.workers` and `request.state.digest_workers`.

    Returns:
        The API and the page, wrapped in `SecurityMiddleware`.
    """

    @contextlib.asynccontextmanager
    async def manage_lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
        # A digest may wait a minute for a slow feed, so digests have a separate pool.
        with contextlib.closing(WorkerPool()) as workers, contextlib.closing(WorkerPool()) as digest_workers:
            yield {"settings": settings, "workers": workers, "digest_workers": digest_workers}

    app = FastAPI(
        title="nutgraf",
        version=__version__,
        description="Personalized extractive summaries. If the server has a token, send it as `Bearer`.",
        lifespan=manage_lifespan,
        docs_url=None,  # These two pages load their scripts from other hosts.
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        max_body_size=limits.MAX_REQUEST_BYTES,
        exception_handlers=dict.fromkeys(HANDLED_ERRORS, handle_error),
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(JsonValueLimitMiddleware)
    for module in (summaries, passages, documents, profiles, digest):
        app.include_router(module.router, prefix="/v1", responses=_ERROR_RESPONSES)

    @app.get("/healthz", name="health")
    async def get_health() -> dict[str, str]:
        """Return the server's status and version."""
        return {"status": "ok", "version": __version__}

    app.frontend("/", directory=_PAGE_DIRECTORY, fallback=None)
    return SecurityMiddleware(app, settings)
