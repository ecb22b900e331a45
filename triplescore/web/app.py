"""Put the routes, the guard and the page together."""

from __future__ import annotations

from importlib.metadata import version
from pathlib import Path

import anyio
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from kb import KnowledgeBase
from triplescore.web.answers import library_of
from triplescore.web.errors import Problem, handle_errors
from triplescore.web.guard import Guard
from triplescore.web.routes import (
    facts,
    feature_queries,
    lookup,
    paths,
    queries,
    review,
    scoring,
    sparql,
)
from triplescore.web.served import ServedStore
from triplescore.web.settings import MODEL_CALLS_AT_ONCE, QUERIES_AT_ONCE, Settings

_STATIC = Path(__file__).with_name("static")


def create_app(base: KnowledgeBase, settings: Settings | None = None) -> FastAPI:
    """An ASGI application. Training starts at once, on a thread of its own."""
    settings = settings or Settings()
    # FastAPI's own docs pages load from a CDN, so the page draws /openapi.json itself.
    app = FastAPI(
        title="kb",
        version=version("triplescore"),
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": Problem}, 503: {"model": Problem}},
    )
    app.state.settings = settings
    app.state.store = ServedStore(base, settings)
    app.state.lanes = {
        "queries": anyio.Semaphore(QUERIES_AT_ONCE),
        "paths": anyio.Semaphore(MODEL_CALLS_AT_ONCE),
        "scores": anyio.Semaphore(MODEL_CALLS_AT_ONCE),
    }
    # A missing store or query folder stops the command here, not each request later.
    library_of(app.state.store.latest())

    for module in (lookup, scoring, facts, review, paths, feature_queries, queries, sparql):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> RedirectResponse:
        return RedirectResponse("./#/api")

    handle_errors(app, settings.timeout)
    if settings.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.origins,
            allow_methods=("GET", "POST"),
            allow_headers=("Authorization",),
        )
    app.add_middleware(Guard, origins=settings.origins, token=settings.token)
    return app
