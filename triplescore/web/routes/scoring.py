"""Scores, rankings and explanations."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl
from fastapi import APIRouter
from pydantic import BaseModel, Field

from kb import InputError
from triplescore.api import TripleScorer
from triplescore.explain.explanation import Explanation
from triplescore.web.dependencies import SCORE_TURN, Answering, Limit, Name, Offset
from triplescore.web.errors import Problem
from triplescore.web.labels import Node, nodes_of, predicate_labels
from triplescore.web.settings import MAX_PAIRS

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
    on_unknown: Literal["error", "report"] = "error"


class Ranking(BaseModel):
    total: int
    scores: list[Score]


@dataclass(frozen=True)
class LabelledExplanation(Explanation):
    predicate_labels: dict[str, str] = field(default_factory=dict)


@router.get("/score")
def score(served: Answering, entity: Name, type: Name, relation: Name | None = None) -> Score:
    """How strongly the entity belongs to the type, from 0 to 7. The pair need not be stored."""
    scorer = served.scorer(relation, type)
    return _scores(scorer, scorer.scores([(entity, type)], ids=True))[0]


@router.post("/score")
def score_batch(served: Answering, batch: Batch) -> list[Score | Problem]:
    """A score for each [entity, type], in order. The relation defaults to the first type's.

    With `on_unknown` as "report", a row with an unknown name gets an error, and the rest scores.
    """
    names, (entities, types) = served.revision.names, zip(*batch.pairs, strict=True)
    known = (
        type
        for type, nodes in zip(types, names.candidates(types), strict=True)
        if nodes is not None
    )
    scorer, problems = served.scorer(batch.relation, next(known, types[0])), {}
    task = scorer.method_.task
    for texts, among in ((types, task.types), (entities, task.entities)):
        counts = names.candidates(texts, among).list.len().fill_null(0)
        for row in (counts != 1).arg_true() if batch.on_unknown == "report" else ():
            cause = f"is the name of {counts[row]} nodes" if counts[row] else "is not in the store"
            problems[row] = Problem(
                error=f'"{texts[row]}" {cause}.', code="unknown_name", name=texts[row]
            )
    pairs = [pair for row, pair in enumerate(batch.pairs) if row not in problems]
    scores = iter(_scores(scorer, scorer.scores(pairs, ids=True)))
    return [problems.get(row) or next(scores) for row in range(len(batch.pairs))]


@router.get("/unsure")
def unsure(
    served: Answering, relation: Name | None = None, limit: Limit = 50, offset: Offset = 0
) -> Ranking:
    """The stored pairs that are most worth a human score."""
    scorer = served.scorer(relation, None)
    table = scorer.unsure(len(scorer.method_.task.stored), ids=True)
    return Ranking(total=len(table), scores=_scores(scorer, table.slice(offset, limit)))


@router.get("/rank")
def rank(
    served: Answering,
    entity: Name | None = None,
    type: Name | None = None,
    relation: Name | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Ranking:
    """An entity's stored types, or a type's entities, strongest first."""
    if entity is None and type is None:
        raise InputError("Give an entity or a type.")
    scorer = served.scorer(relation, type)
    table = scorer.rank(entity=entity, type=type, ids=True)
    return Ranking(total=len(table), scores=_scores(scorer, table.slice(offset, limit)))


@router.get("/explain")
def explain(
    served: Answering, entity: Name, type: Name, relation: Name | None = None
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
