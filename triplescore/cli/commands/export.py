from typing import Annotated

import typer

from triplescore.cli.options import Output, Store, open_base
from triplescore.cli.output import open_output


def export(
    output: Output = None,
    format: Annotated[
        str | None,
        typer.Option(
            help="nt, nq, ttl, trig, n3, rdf or jsonld. Default: the output's suffix, else nt."
        ),
    ] = None,
    store: Store = None,
) -> None:
    """Write the graph out as RDF."""
    if output:
        open_base(store).export(output, format=format)
        return
    with open_output(None) as stream:
        open_base(store).export(stream, format=format)
