"""Set another system's scores beside the human ones. A store is used only if there is one."""

from __future__ import annotations

from pathlib import Path

import polars as pl

from kb import InputError, KnowledgeBase, Revision
from kb.io import fold
from kb.store import MANIFEST
from triplescore.human_scores import distinct_scores, read_scores


def _with_keys(rows: pl.DataFrame, revision: Revision | None) -> pl.DataFrame:
    """With a store, a name and its IRI get the same key."""
    for column in ("entity", "type"):
        node = pl.lit(None, pl.Int32)
        if revision:
            nodes = revision.names.candidates(rows[column])
            node = pl.when(nodes.list.len() == 1).then(nodes.list.first())
        key = pl.coalesce("#" + node.cast(pl.String), "=" + fold(pl.col(column)))
        rows = rows.with_columns(key.alias(f"{column}_key"), node.alias(f"{column}_node"))
    return rows


def match_predictions(
    base: KnowledgeBase, human: pl.DataFrame, files: list[Path], *, all_of: bool
) -> pl.DataFrame:
    """Unless `all_of` the human scores are wanted, a relation with no prediction is left out."""
    revision = base.revision if (base.path / MANIFEST).exists() else None
    keys = ("entity_key", "type_key")
    predicted = distinct_scores(_with_keys(pl.concat(map(read_scores, files)), revision), *keys)
    rows = distinct_scores(_with_keys(human, revision), "relation", *keys).join(
        predicted.select(*keys, predicted="score"), on=keys, how="left", maintain_order="left"
    )
    if not all_of and rows["predicted"].count():
        rows = rows.filter(pl.col("predicted").count().over("relation") > 0)
    missing = rows.filter(pl.col("predicted").is_null())
    for row in missing.head(1).rows(named=True):
        problem = (
            f"{row['entity']}, {row['type']} has no score in {', '.join(map(str, files))} "
            f"({missing.height:,} of {rows.height:,} triples have none). Score every triple."
        )
        raise InputError.at(row["file"], row["line"], problem)
    described = pl.Series(revision.names.described) if revision else None
    return rows.select(
        "entity",
        "type",
        "relation",
        pl.col("predicted").cast(pl.Int64),
        human=pl.col("score").cast(pl.Int64),
        subject=pl.col("entity_key").rank("dense"),
        described=pl.lit(False)
        if described is None
        else pl.col("entity_node").is_in(described.implode()).fill_null(False),
        answered=pl.lit(False),
        system=pl.lit("predictions"),
        repeat=0,
    )
