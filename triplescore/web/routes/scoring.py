"""Scores, rankings and explanations."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import polars as pl
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from kb import InputError
from triplescore.api import TripleScorer
from triplescore.explain.explanation import Explanation
from triplescore.web.dependencies import SCORE_TURN, Latest, Name
from triplescore.web.labels import Node, nodes_of, predicate_labels
from triplescore.web.settings import MAX_NODES, MAX_PAIRS

router = APIRouter(prefix="/api", tags=["Score"], dependencies=[SCORE_TURN])


class Score(BaseModel):
    entity: Node
    type: Node
    score: int
    expected: float
    spread: float
    has_evidence: bool
    is_human: bool
    is_type: bool
    """False if no entity of the store has this value by the relation."""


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
def score(served: Latest, entity: Name, type: Name, relation: Name | None = None) -> Score:
    """How strongly the entity belongs to the type, from 0 to 7. The pair need not be stored."""
    return score_batch(served, Batch(pairs=[(entity, type)], relation=relation))[0]


@router.post("/score")
def score_batch(served: Latest, batch: Batch) -> list[Score]:
    """A score for each [entity, type], in order. The relation defaults to the first type's."""
    scorer = served.scorer(batch.relation, batch.pairs[0][1])
    return _scores(scorer, scorer.scores(batch.pairs, ids=True))


@router.get("/rank")
def rank(
    served: Latest,
    entity: Name | None = None,
    type: Name | None = None,
    relation: Name | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_NODES)] = 50,
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
) -> Ranking:
    """An entity's stored types, or a type's entities, strongest first."""
    if entity is None and type is None:
        raise InputError("Give an entity or a type.")
    scorer = served.scorer(relation, type)
    table = scorer.rank(entity=entity, type=type, ids=True)
    return Ranking(total=len(table), scores=_scores(scorer, table.slice(offset, limit)))


@router.get("/explain")
def explain(
    served: Latest, entity: Name, type: Name, relation: Name | None = None
) -> LabelledExplanation:
    """Why a pair has its score: in plain sentences, then votes, words, paths and rules."""
    why = served.scorer(relation, type).explain(entity, type)
    routes = [route for feature in why.paths + why.facts for route in feature.examples]
    labels = predicate_labels(served.revision, (step for route in routes for step in route.steps))
    return LabelledExplanation(**vars(why), predicate_labels=labels)


def _scores(scorer: TripleScorer, table: pl.DataFrame) -> list[Score]:
    task = scorer.method_.task
    ids = task.revision.snapshot.ids(list({*table["entity"], *table["type"]}))
    nodes = {node.iri: node for node in nodes_of(task.revision, ids)}
    is_type = dict(zip(nodes, np.isin(ids, task.types).tolist(), strict=True))
    return [
        Score.model_validate(
            row
            | {end: nodes[row[end]] for end in ("entity", "type")}
            | {"is_type": is_type[row["type"]]}
        )
        for row in table.rows(named=True)
    ]
