"""Write out the graph as SPARQL sees it."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import pyoxigraph as ox

from kb.errors import InputError
from kb.load.rdf import rdf_format
from kb.load.streams import compressing
from kb.progress import notify, progress
from kb.state import State
from kb.store.files import check_output, replacing

FORMATS = ("nt", "nq", "ttl", "trig", "n3", "rdf", "jsonld")


def export(state: State, output: Path | BinaryIO, format: str | None = None) -> None:
    """The format is `format`, else the one that the file's suffix names, else N-Triples."""
    syntax = _syntax(output, format)
    store = state.oxigraph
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
        store.dump(output, syntax, from_graph=graph, prefixes=dict(state.profile.prefixes))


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
