"""Put scores where SPARQL can order by them: a named graph that no feature query sees."""

from __future__ import annotations

from typing import Any

import polars as pl

from kb.graph import SCORES_GRAPH, term_of
from kb.io import digest
from kb.load import save_source
from kb.store import Kind
from triplescore.method import Method

SCORE = "urn:triplescore:score:"
_XSD = "http://www.w3.org/2001/XMLSchema#"


def save_scores(method: Method[Any]) -> None:
    """One node for each pair, with its entity, relation, type, score, expected score and method."""
    task = method.task
    stored, predicate = task.stored, task.relation.predicate
    rated = method.rate(stored.entities, stored.types)
    pairs = pl.DataFrame(
        {
            "entity": task.revision.snapshot.iris(stored.entities),
            "type": task.revision.snapshot.iris(stored.types),
            "score": rated["score"],
            "expected": rated["expected"].round(4),
        }
    ).with_row_index()

    def literal(column: str, datatype: str) -> pl.Expr:
        return '"' + pl.col(column).cast(pl.String) + f'"^^<{_XSD}{datatype}>'

    objects = {
        "entity": term_of(pl.col("entity")),
        "relation": pl.lit(f"<{predicate}>"),
        "type": term_of(pl.col("type")),
        "value": literal("score", "integer"),
        "expected": literal("expected", "double"),
        "method": pl.lit(f'"{method.name}"'),
    }
    node = f"<{SCORE}{digest(predicate)[:8]}-" + pl.col("index").cast(pl.String) + ">"
    quads = pl.concat(
        pairs.select(
            subject=node,
            predicate=pl.lit(f"<{SCORE}{name}>"),
            object=value,
            graph=pl.lit(f"<{SCORES_GRAPH}>"),
        )
        for name, value in objects.items()
    )
    save_source(task.revision.root, f"scores of {task.relation.name}", Kind.SAVED, quads)
