"""Write out the graph as SPARQL sees it."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import polars as pl
import pyoxigraph as ox

from kb.graph import terms
from kb.io.files import check_output, replacing
from kb.io.reporting import notify, progress
from kb.io.streams import compressing
from kb.load.rdf import format_named, rdf_format
from kb.revision import Revision


def export(revision: Revision, output: Path | BinaryIO, format: str | None = None) -> None:
    """The format is `format`, else the one that the file's suffix names, else N-Triples."""
    syntax = _syntax(output, format)
    with ExitStack() as stack:
        if isinstance(output, Path):
            check_output(output)
            file = stack.enter_context(stack.enter_context(replacing(output)).open("wb"))
            output = stack.enter_context(compressing(output, file))
        stack.enter_context(progress("Exporting"))
        if syntax in (ox.RdfFormat.N_TRIPLES, ox.RdfFormat.N_QUADS):
            has_graphs = _write_lines(revision, output, with_graphs=syntax.supports_datasets)
        else:
            # A format without graphs gets the default graph, which holds all but saved scores.
            store, graph = (
                revision.databases.store,
                None if syntax.supports_datasets else ox.DefaultGraph(),
            )
            store.dump(output, syntax, from_graph=graph, prefixes=dict(revision.profile.prefixes))
            has_graphs = any(store.named_graphs())
    if has_graphs and not syntax.supports_datasets:
        notify("Graph names and saved scores are left out. Export as .nq or .trig to keep them.")


def _write_lines(revision: Revision, output: BinaryIO, *, with_graphs: bool) -> bool:
    """Straight from the sources, which are in this form already. Says if any has a graph."""

    def written(quads: pl.DataFrame) -> pl.DataFrame:
        named = quads.filter(pl.col("graph").is_not_null() & with_graphs)
        return pl.concat([terms.merged(quads), named])

    is_first, start, has_graphs = revision.databases.first_occurrences(written), 0, False
    for quads in revision.databases.quads():
        part = written(quads)
        output.write(terms.to_nquads(part.filter(is_first.slice(start, part.height))))
        start, has_graphs = start + part.height, has_graphs or quads["graph"].count() > 0
    return has_graphs


def _syntax(output: Path | BinaryIO, format: str | None) -> ox.RdfFormat:
    if not format and isinstance(output, Path) and output.suffix:
        return rdf_format(output) or format_named(output.name)
    return format_named(format or "nt")
