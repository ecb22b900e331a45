"""What the store holds, and finding things in it by name."""

from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Query
from pydantic import BaseModel

from kb.io import digest
from triplescore.web.dependencies import Answering, Latest, Name
from triplescore.web.labels import Node, nodes_of
from triplescore.web.served import ServedRelation, ServedRevision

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
    store: str
    """Tells this store from another that is served at the same address."""
    revision: str
    """Changes when scores do."""
    is_stale: bool
    """Whether scores come from the data before the last load, while new models train."""
    nodes: int
    predicates: int
    relations: list[RelationStatus]


class Entity(Node):
    id: str
    description: str | None
    entity_of: list[str]
    type_of: list[str]


@router.get("/status")
def status(served: Latest, answering: Answering) -> Status:
    """The size of the store, and whether each relation's models are ready."""
    snapshot = served.revision.snapshot
    return Status(
        store=digest(str(served.revision.root)),
        revision=digest(answering.revision.manifest.to_json()),
        is_stale=answering is not served,
        nodes=snapshot.node_count,
        predicates=len(snapshot.predicates),
        relations=[_status(served, one) for one in served.relations.values()],
    )


@router.get("/search")
def search(
    served: Latest,
    q: Name,
    limit: Annotated[int, Query(ge=1, le=100)] = 10,
    types_only: bool = False,
    relation: Annotated[list[Name] | None, Query()] = None,
) -> list[Entity]:
    """Nodes whose names have the words of `q`, or else are close to it.

    `types_only` keeps the types of the scored relations, or of each `relation` that is given.
    """
    scored = [
        one
        for one in served.relations.values()
        if not relation or any(map(one.is_called, relation))
    ]
    types = np.concatenate([np.zeros(0, int), *(one.types for one in scored)])
    found = served.revision.names.search(q, limit=limit, among=types if types_only else None)
    return _entities(served, found, is_whole=False)


@router.get("/entity")
def entity(served: Latest, name: Name) -> Entity:
    """The node with this name, id or IRI, and the relations in which it is an entity or a type."""
    return _entities(served, served.revision.names.resolve([name]), is_whole=True)[0]


def _status(served: ServedRevision, one: ServedRelation) -> RelationStatus:
    def top(nodes: np.ndarray, sizes: np.ndarray) -> list[Node]:
        return nodes_of(served.revision, nodes[np.argsort(sizes, kind="stable")[::-1][:_EXAMPLES]])

    return RelationStatus(
        name=one.title,
        predicate=one.relation.predicate,
        status=one.status,
        error=one.failure,
        pairs=int(one.holders.sum()),
        entities=len(one.entities),
        types=len(one.types),
        best_linked_entities=top(one.entities, served.revision.snapshot.degrees(one.entities)),
        commonest_types=top(one.types, one.holders),
    )


def _entities(served: ServedRevision, ids: np.ndarray, *, is_whole: bool) -> list[Entity]:
    revision, relations = served.revision, served.relations.values()
    return [
        Entity(
            iri=node.iri,
            label=node.label,
            id=revision.profile.shorten(node.iri),
            description=text if is_whole or len(text or "") <= _SUMMARY else f"{text:.{_SUMMARY}}…",
            entity_of=[one.title for one in relations if number in one.entities],
            type_of=[one.title for one in relations if number in one.types],
        )
        for number, node, text in zip(
            ids, nodes_of(revision, ids), revision.names.descriptions(ids), strict=True
        )
    ]
