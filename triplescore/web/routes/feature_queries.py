"""The features that a query gives."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field, TypeAdapter

from kb import InputError
from kb.query import Trial
from triplescore.web.answers import library_of
from triplescore.web.dependencies import QUERY_TURN, Latest, Name, QueryText
from triplescore.web.feature_job import FeatureJob
from triplescore.web.served import ServedRevision
from triplescore.web.settings import MAX_NODES

router = APIRouter(prefix="/api", tags=["Explore"], dependencies=[QUERY_TURN])


class Definition(BaseModel):
    query: QueryText | None = None
    name: Name | None = None


class FeatureRequest(Definition):
    entities: list[Name] = Field(min_length=1, max_length=MAX_NODES)
    targets: list[Name] | None = Field(None, max_length=MAX_NODES)
    limit: int = Field(200, ge=1, le=MAX_NODES)


class Features(BaseModel):
    total: int
    features: list[str]
    rows: list[list[float]]


@router.post("/features")
def features(served: Latest, asked: FeatureRequest) -> Features:
    """A row for each entity, with the `limit` largest features of a `query` or a stored `name`."""
    return Features(**_run(served, asked, asked.entities, asked.targets, asked.limit))


@router.post("/features/preview")
def preview(served: Latest, asked: Definition) -> Trial:
    """Try a `query`, or a stored `name`, on a sample of the store."""
    return TypeAdapter(Trial).validate_python(_run(served, asked, [], None, 0))


def _run(
    served: ServedRevision,
    asked: Definition,
    entities: list[str],
    targets: list[str] | None,
    limit: int,
) -> dict[str, Any]:
    library = library_of(served)
    if asked.query is not None and asked.name is None:
        text = asked.query
    # `library.get` alone would also take the path of any file.
    elif asked.query is None and asked.name in library.paths:
        text = library.get(asked.name).text
    else:
        raise InputError(f"Give either a query, or one of the names {', '.join(library.paths)}.")
    store, folders = str(served.revision.root), list(map(str, library.folders))
    name, timeout = asked.name or "query", served.settings.timeout
    return FeatureJob(store, folders, name, text, entities, targets, limit, timeout).run()
