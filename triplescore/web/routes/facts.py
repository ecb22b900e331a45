"""Checking and suggesting facts."""

from operator import attrgetter

import polars as pl
from fastapi import APIRouter
from pydantic import BaseModel, Field

from triplescore.facts.explanation import FactExplanation
from triplescore.facts.suggesting import suggest_for_all
from triplescore.web.dependencies import SCORE_TURN, Answering, Limit, Name, Offset
from triplescore.web.labels import Node, nodes_of
from triplescore.web.served import ServedRevision
from triplescore.web.settings import MAX_PAIRS

router = APIRouter(prefix="/api", tags=["Check"], dependencies=[SCORE_TURN])

_WORTH_LISTING = 0.001
_check_stored = attrgetter("stored_probabilities")


class Fact(BaseModel):
    entity: Node
    relation: Node
    value: Node
    probability: float


class Listing(BaseModel):
    total: int
    facts: list[Fact]


class Triples(BaseModel):
    triples: list[tuple[Name, Name, Name]] = Field(min_length=1, max_length=MAX_PAIRS)


@router.post("/check")
def check(served: Answering, asked: Triples) -> list[Fact]:
    """For each [entity, relation, value], in order, the chance that it holds by the rest."""
    relations = map(served.revision.relations.get, {triple[1] for triple in asked.triples})
    return _facts(served, served.checker(list(relations)).check(asked.triples, ids=True))


@router.get("/check")
def doubtful(
    served: Answering,
    relation: Name | None = None,
    entity: Name | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Listing:
    """Stored facts, the most doubtful first."""
    checker = served.checker(
        served.relations_to_check(relation, entity), None if entity else _check_stored
    )
    found = checker.doubtful(relation, entity=entity, limit=None, ids=True)
    return Listing(total=found.height, facts=_facts(served, found.slice(offset, limit)))


@router.get("/suggest")
def suggest(
    served: Answering,
    entity: Name | None = None,
    relation: Name | None = None,
    limit: Limit = 20,
    offset: Offset = 0,
) -> Listing:
    """Facts that are not stored, the likeliest first."""
    checker = served.checker(
        served.relations_to_check(relation, entity), None if entity else suggest_for_all
    )
    found = checker.suggest(entity, relation, limit=None, ids=True).filter(
        pl.col("probability") >= _WORTH_LISTING
    )
    return Listing(total=found.height, facts=_facts(served, found.slice(offset, limit)))


@router.get("/check/explain")
def explain_fact(served: Answering, entity: Name, relation: Name, value: Name) -> FactExplanation:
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
