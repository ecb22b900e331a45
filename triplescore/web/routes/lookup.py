"""What the store holds, and finding things in it by name."""

from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Query
from pydantic import BaseModel

from triplescore.web.commit import Commit, ServedRelation
from triplescore.web.dependencies import Latest, Name
from triplescore.web.labels import Node, nodes_of

router = APIRouter(prefix="/api", tags=["Look up"])

_EXAMPLES = 8
_SUMMARY = 200


class RelationStatus(BaseModel):
    name: str
    predicate: str
    status: Literal["training", "ready", "failed"]
    error: str | None
    pairs: int
    entities: int
    types: int
    best_linked_entities: list[Node]
    commonest_types: list[Node]


class Status(BaseModel):
    nodes: int
    predicates: int
    relations: list[RelationStatus]


class Entity(Node):
    id: str
    description: str | None
    entity_of: list[str]
    type_of: list[str]


@router.get("/status")
def status(commit: Latest) -> Status:
    """The size of the store, and whether each relation's models are ready."""
    snapshot = commit.state.snapshot
    return Status(
        nodes=snapshot.node_count,
        predicates=len(snapshot.predicates),
        relations=[_status(commit, served) for served in commit.relations.values()],
    )


@router.get("/search")
def search(
    commit: Latest, q: Name, limit: Annotated[int, Query(ge=1, le=100)] = 10
) -> list[Entity]:
    """Nodes with a word in a name that starts with `q`. Descriptions are cut short."""
    return _entities(commit, commit.state.names.search(q, limit=limit), is_whole=False)


@router.get("/entity")
def entity(commit: Latest, name: Name) -> Entity:
    """The node with this name, id or IRI, and the relations in which it is an entity or a type."""
    return _entities(commit, commit.state.names.resolve([name]), is_whole=True)[0]


def _status(commit: Commit, served: ServedRelation) -> RelationStatus:
    def top(nodes: np.ndarray, sizes: np.ndarray) -> list[Node]:
        return nodes_of(commit.state, nodes[np.argsort(sizes, kind="stable")[::-1][:_EXAMPLES]])

    return RelationStatus(
        name=served.relation.name,
        predicate=served.relation.predicate,
        status=served.status,
        error=served.failure,
        pairs=int(served.holders.sum()),
        entities=len(served.entities),
        types=len(served.types),
        best_linked_entities=top(served.entities, commit.state.snapshot.degrees(served.entities)),
        commonest_types=top(served.types, served.holders),
    )


def _entities(commit: Commit, ids: np.ndarray, *, is_whole: bool) -> list[Entity]:
    state, relations = commit.state, commit.relations.values()
    return [
        Entity(
            iri=node.iri,
            label=node.label,
            id=state.profile.shorten(node.iri),
            description=text if is_whole or len(text or "") <= _SUMMARY else f"{text:.{_SUMMARY}}…",
            entity_of=[one.relation.name for one in relations if number in one.entities],
            type_of=[one.relation.name for one in relations if number in one.types],
        )
        for number, node, text in zip(
            ids, nodes_of(state, ids), state.names.descriptions(ids), strict=True
        )
    ]
