"""Paths between two nodes."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from kb import Revision
from kb.query import LONGEST, PathType, count_path_types, find_paths
from triplescore.explain.explanation import Route
from triplescore.web.dependencies import PATH_TURN, Latest, Name
from triplescore.web.labels import predicate_labels

router = APIRouter(prefix="/api", tags=["Explore"], dependencies=[PATH_TURN])


class PathKind(BaseModel):
    name: str
    count: int
    sparql: str
    examples: list[Route]


class Paths(BaseModel):
    total: int
    kinds: list[PathKind]
    predicate_labels: dict[str, str]


@router.get("/paths")
def paths(
    served: Latest,
    start: Annotated[Name, Query(alias="from")],
    end: Annotated[Name, Query(alias="to")],
    max_length: Annotated[int, Query(ge=1, le=LONGEST)] = LONGEST,
    limit: Annotated[int, Query(ge=1, le=100)] = 10,
    examples: Annotated[int, Query(ge=1, le=1_000)] = 2,
    offset: Annotated[int, Query(ge=0, le=100_000)] = 0,
) -> Paths:
    """The kinds of simple path between two nodes: shortest first, then most frequent."""
    revision = served.revision
    found = find_paths(
        revision, start, end, max_length=max_length, limit=limit, examples=examples, offset=offset
    )
    total = count_path_types(revision, start, end, max_length)
    kinds = [
        PathKind(
            name=kind.name, count=kind.count, sparql=kind.sparql, examples=_routes(revision, kind)
        )
        for kind in found
    ]
    taken = (step for kind in kinds for route in kind.examples for step in route.steps)
    return Paths(total=total, kinds=kinds, predicate_labels=predicate_labels(revision, taken))


def _routes(revision: Revision, kind: PathType) -> list[Route]:
    steps = ["^" * back + revision.profile.shorten(iri) for iri, back in kind.steps]
    return [
        Route(revision.snapshot.iris(walk.nodes), revision.names.labels(walk.nodes), steps, text)
        for walk, text in zip(kind.walks, kind.examples, strict=True)
    ]
