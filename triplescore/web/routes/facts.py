"""Checking and suggesting facts."""

from operator import attrgetter
from typing import Annotated

import polars as pl
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from triplescore.facts.explanation import FactExplanation
from triplescore.facts.suggesting import suggest_for_all
from triplescore.web.dependencies import SCORE_TURN, Latest, Name
from triplescore.web.labels import Node, nodes_of
from triplescore.web.served import ServedRevision
from triplescore.web.settings import MAX_NODES, MAX_PAIRS

router = APIRouter(prefix="/api", tags=["Check"], dependencies=[SCORE_TURN])

Limit = Annotated[int, Query(ge=1, le=MAX_NODES)]
Offset = Annotated[int, Query(ge=0, le=2**31)]
_check_stored = attrgetter("stored_probabilities")


class Fact(BaseModel):
    entity: Node
    relation: Node
    value: Node
    probability: float


class Triples(BaseModel):
    triples: list[tuple[Name, Name, Name]] = Field(min_length=1, max_length=MAX_PAIRS)


@router.post("/check")
def check(served: Latest, asked: Triples) -> list[Fact]:
    """For each [entity, relation, value], in order, the chance that it holds by the rest."""
    relations = map(served.revision.relations.get, {triple[1] for triple in asked.triples})
    return _facts(served, served.checker(list(relations)).check(asked.triples, ids=True))


@router.get("/check")
def doubtful(
    served: Latest,
    relation: Name | None = None,
    entity: Name | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> list[Fact]:
    """Stored facts, the most doubtful first."""
    checker = served.checker(
        served.relations_to_check(relation, entity), None if entity else _check_stored
    )
    found = checker.doubtful(relation, entity=entity, limit=offset + limit, ids=True)
    return _facts(served, found.slice(offset))


@router.get("/suggest")
def suggest(
    served: Latest,
    entity: Name | None = None,
    relation: Name | None = None,
    limit: Limit = 20,
    offset: Offset = 0,
) -> list[Fact]:
    """Facts that are not stored, the likeliest first."""
    checker = served.checker(
        served.relations_to_check(relation, entity), None if entity else suggest_for_all
    )
    return _facts(
        served, checker.suggest(entity, relation, limit=offset + limit, ids=True).slice(offset)
    )


@router.get("/check/explain")
def explain_fact(served: Latest, entity: Name, relation: Name, value: Name) -> FactExplanation:
    """The rules for and against a fact, with their counts."""
    return served.checker(served.relations_to_check(relation, None)).explain(
        entity, relation, value
    )


def _facts(served: ServedRevision, table: pl.DataFrame) -> list[Fact]:
    revision, relations = served.revision, served.revision.relations
    ends = nodes_of(revision, revision.snapshot.ids(list({*table["entity"], *table["value"]})))
    nodes = {node.iri: node for node in ends}
    named = {
        iri: Node(iri=iri, label=relations.title(relations.get(iri)))
        for iri in set(table["relation"])
    }
    return [
        Fact(entity=nodes[entity], relation=named[relation], value=nodes[value], probability=chance)
        for entity, relation, value, chance in table.rows()
    ]
