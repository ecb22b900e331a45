"""The net effect of a store's files of changes on its triples."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import polars as pl

from kb.graph import terms
from kb.store.cache import Cache
from kb.store.manifest import Kind, Scope
from kb.store.sources import Sources, scan

TRIPLE = list(terms.QUAD_COLUMNS[:3])


class Changes(NamedTuple):
    added: pl.DataFrame
    retracted: pl.DataFrame
    """Triples, which go from every graph."""


def net_changes(sources: Sources) -> Changes:
    """The last word on each triple counts."""
    parts = [terms.read_quads(part) for part in sources.parts_of_changes()]
    rows = pl.concat([terms.no_quads().with_columns(is_added=False), *parts])
    last = rows.unique(TRIPLE, keep="last", maintain_order=True)
    return Changes(
        last.filter("is_added").drop("is_added"), last.filter(~pl.col("is_added")).select(TRIPLE)
    )


def without(quads: pl.DataFrame, triples: pl.DataFrame) -> pl.DataFrame:
    return (
        quads.join(triples, on=TRIPLE, how="anti", maintain_order="left")
        if triples.height
        else quads
    )


def patched_parts(sources: Sources, cache: Cache) -> list[Path]:
    """The parts of the RDF sources, those that lose a triple as copies, and one with additions."""
    parts = sources.parts(Kind.RDF)
    if not sources.parts_of_changes():
        return parts

    def build(folder: Path) -> None:
        added, retracted = net_changes(sources)
        added.write_parquet(folder / "added.parquet")
        for part in parts if retracted.height else ():
            quads = scan(part).collect()
            if (kept := without(quads, retracted)).height < quads.height:
                # The folder's name sets its blank nodes apart.
                (folder / part.parent.name).mkdir(exist_ok=True)
                kept.write_parquet(folder / part.parent.name / part.name, compression_level=1)

    folder = cache.folder(Scope.GRAPH, "patched", None, build)
    copies = [folder / part.parent.name / part.name for part in parts]
    return [
        *(c if c.exists() else p for c, p in zip(copies, parts, strict=True)),
        folder / "added.parquet",
    ]
