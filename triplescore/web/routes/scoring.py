"""Scores, rankings and explanations."""

from dataclasses import dataclass, field
from typing import Annotated

import polars as pl
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from kb.errors import InputError
from triplescore.explain import Explanation
from triplescore.web.commit import Commit
from triplescore.web.dependencies import SCORE_TURN, Latest, Name
from triplescore.web.labels import Node, predicate_labels
from triplescore.web.settings import MAX_NODES, MAX_PAIRS

router = APIRouter(prefix="/api", tags=["Score"], dependencies=[SCORE_TURN])


class Score(BaseModel):
    entity: Node
    type: Node
    score: int
    expected: float
    spread: float
    has_evidence: bool


class Batch(BaseModel):
    pairs: list[tuple[Name, Name]] = Field(min_length=1, max_length=MAX_PAIRS)
    relation: Name | None = None


class Ranking(BaseModel):
    total: int
    scores: list[Score]


@dataclass(frozen=True)
class LabelledExplanation(Explanation):
    predicate_labels: dict[str, str] = field(default_factory=dict)


@router.get("/score")
def score(commit: Latest, entity: Name, type: Name, relation: Name | None = None) -> Score:
    """How strongly the entity belongs to the type, from 0 to 7. The pair need not be stored."""
    return _scores(commit, commit.scorer(relation, type).scores([(entity, type)], ids=True))[0]


@router.post("/score")
def score_batch(commit: Latest, batch: Batch) -> list[Score]:
    """A score for each [entity, type], in order. The relation defaults to the first type's."""
    scorer = commit.scorer(batch.relation, batch.pairs[0][1])
    return _scores(commit, scorer.scores(batch.pairs, ids=True))


@router.get("/rank")
def rank(
    commit: Latest,
    entity: Name | None = None,
    type: Name | None = None,
    relation: Name | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_NODES)] = 50,
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
) -> Ranking:
    """An entity's stored types, or a type's entities, strongest first."""
    if entity is None and type is None:
        raise InputError("Give an entity or a type.")
    table = commit.scorer(relation, type).rank(entity=entity, type=type, ids=True)
    return Ranking(total=len(table), scores=_scores(commit, table.slice(offset, limit)))


@router.get("/explain")
def explain(
    commit: Latest, entity: Name, type: Name, relation: Name | None = None
) -> LabelledExplanation:
    """Why a pair has its score: votes, words, paths and the trigger word."""
    why = commit.scorer(relation, type).explain(entity, type)
    routes = [route for feature in why.paths + why.facts for route in feature.examples]
    labels = predicate_labels(commit.state, (step for route in routes for step in route.steps))
    return LabelledExplanation(**vars(why), predicate_labels=labels)


def _scores(commit: Commit, table: pl.DataFrame) -> list[Score]:
    iris = list({*table["entity"], *table["type"]})
    labels = commit.state.names.labels(commit.state.snapshot.ids(iris))
    nodes = {iri: Node(iri=iri, label=label) for iri, label in zip(iris, labels, strict=True)}
    return [
        Score.model_validate(row | {"entity": nodes[row["entity"]], "type": nodes[row["type"]]})
        for row in table.rows(named=True)
    ]
