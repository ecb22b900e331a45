from pathlib import Path
from typing import Annotated

import typer

from kb import on_cluster
from triplescore.cli.options import Scheduler, Store, open_base


def load(
    context: typer.Context,
    paths: Annotated[
        list[str] | None,
        typer.Argument(help="Files, folders, a SPARQL endpoint's URL, or - for standard input."),
    ] = None,
    sample: Annotated[bool, typer.Option("--sample", help="Load the bundled demo data.")] = False,
    persons: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep only the triples about the persons in this file."),
    ] = None,
    profile: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own vocabulary profile, in Turtle.")
    ] = None,
    relation: Annotated[
        str | None,
        typer.Option(help="The relation of the tables. Default: each file's name up to its dot."),
    ] = None,
    language: Annotated[
        str | None,
        typer.Option(help="The language of labels and descriptions. Default: the data's."),
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="IRI", help="Resolve relative IRIs against this.")
    ] = None,
    skip_bad_lines: Annotated[
        bool, typer.Option("--skip-bad-lines", help="Load the good lines and save the bad ones.")
    ] = False,
    format: Annotated[
        str | None,
        typer.Option(
            help="nt, nq, ttl, trig, n3, rdf, jsonld or edges, whatever the files' names."
        ),
    ] = None,
    query: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fetch what this CONSTRUCT query gives.")
    ] = None,
    entities: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fetch the triples around these IRIs.")
    ] = None,
    hops: Annotated[int, typer.Option(help="How many edges to follow from --entities.")] = 1,
    scheduler: Scheduler = None,
    store: Store = None,
) -> None:
    """Load RDF, facts, human scores and text into the store."""
    context.with_resource(on_cluster(scheduler))
    changes = open_base(store).load(
        *paths or [],
        sample=sample,
        persons=persons,
        profile=profile,
        relation=relation,
        language=language,
        base=base,
        skip_bad_lines=skip_bad_lines,
        format=format,
        query=query,
        entities=entities,
        hops=hops,
    )
    for action, source in changes:
        if action != "unchanged":
            typer.echo(f"{action.capitalize()} {source.describe()}", err=True)
    if unchanged := sum(change.action == "unchanged" for change in changes):
        typer.echo(f"{unchanged:,} file{' is' if unchanged == 1 else 's are'} unchanged.", err=True)
    if language:
        typer.echo(f"Labels and descriptions are in {language}.", err=True)
