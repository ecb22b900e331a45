"""Write out the graph as SPARQL sees it."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import pyoxigraph as ox

from kb.errors import InputError
from kb.io.files import check_output, replacing
from kb.io.reporting import notify, progress
from kb.io.streams import compressing
from kb.load.rdf import rdf_format
from kb.revision import Revision

FORMATS = ("nt", "nq", "ttl", "trig", "n3", "rdf", "jsonld")


def export(revision: Revision, output: Path | BinaryIO, format: str | None = None) -> None:
    """The format is `format`, else the one that the file's suffix names, else N-Triples."""
    syntax = _syntax(output, format)
    store = revision.databases.store
    # A format without graphs gets the default graph, which holds all but saved scores.
    graph = None if syntax.supports_datasets else ox.DefaultGraph()
    if graph and any(store.named_graphs()):
        notify("Graph names and saved scores are left out. Export as .nq or .trig to keep them.")
    with ExitStack() as stack:
        if isinstance(output, Path):
            check_output(output)
            file = stack.enter_context(stack.enter_context(replacing(output)).open("wb"))
            output = stack.enter_context(compressing(output, file))
        stack.enter_context(progress("Exporting"))
        store.dump(output, syntax, from_graph=graph, prefixes=dict(revision.profile.prefixes))


def _syntax(output: Path | BinaryIO, format: str | None) -> ox.RdfFormat:
    if format:
        syntax = rdf_format(Path(f"graph.{format}"))
    elif isinstance(output, Path) and output.suffix:
        syntax = rdf_format(output)
    else:
        syntax = ox.RdfFormat.N_TRIPLES
    if syntax is None:
        raise InputError(
            f'"{format or output}" names no RDF format. Give --format one of {", ".join(FORMATS)}.'
        )
    return syntax
