"""Human scores: those loaded into the store, and those in a file."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import polars as pl

from kb import InputError, Relation, Revision
from kb.io import read_table
from kb.load import relation_of_file
from kb.store import Kind
from triplescore.rows import origin_of
from triplescore.task import Task

SCORED_COLUMNS = ("entity", "type", "score")


def read_scores(path: Path, relation: str | None = None) -> pl.DataFrame:
    """Rows of entity, type and score, with their `line`, `file` and `relation`."""
    relation = relation or relation_of_file(path)
    rows = read_table(path, SCORED_COLUMNS, headings=[relation])
    return rows.with_columns(file=pl.lit(str(path)), relation=pl.lit(relation))


def resolve_pairs(task: Task, rows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The nodes of the `entity` and `type` columns. Of namesakes, the relation's own is meant."""
    resolve, where = task.revision.names.resolve, origin_of(rows)
    return (
        resolve(rows["entity"], among=task.entities, where=where),
        resolve(rows["type"], among=task.types, where=where),
    )


def distinct_scores(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """The first row for each value of the keys. Two scores for one value are an error."""
    clashing = rows.filter(pl.col("score") != pl.col("score").first().over(keys))
    for row in clashing.head(1).rows(named=True):
        problem = f"{row['entity']}, {row['type']} has another score in an earlier row. Keep one."
        raise InputError.at(row["file"], row["line"], problem)
    return rows.unique(keys, maintain_order=True)


def resolve_scores(task: Task, rows: pl.DataFrame) -> pl.DataFrame:
    """Scored rows as (entity, type, score) by node, each pair once, sorted."""
    entities, types = resolve_pairs(task, rows)
    rows = rows.with_columns(entity_node=entities, type_node=types)
    rows = distinct_scores(rows, "entity_node", "type_node")
    return rows.select(entity="entity_node", type="type_node", score="score").sort("entity", "type")


def loaded_rows(
    revision: Revision, relation: Relation | None, kind: Kind = Kind.HUMAN_SCORES
) -> pl.DataFrame:
    """The human scores in the store, of one relation or of all, by name."""
    rows, named = revision.sources.table(kind), revision.relations.named
    if relation is None:
        return rows
    own = [
        text for text in rows["relation"].unique() if named(text).predicate == relation.predicate
    ]
    return rows.filter(pl.col("relation").is_in(own))


def loaded_scores(task: Task) -> pl.DataFrame:
    return resolve_scores(task, loaded_rows(task.revision, task.relation))
