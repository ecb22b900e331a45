from typing import Annotated

import typer

from kb import QueryError
from kb.io import notify
from triplescore.cli.options import Format, Output, Queries, Store, open_base
from triplescore.cli.output import printable, write_table

Name = Annotated[str, typer.Argument(help="A stored query's name, or a .rq file.")]


def list_queries(format: Format = None, output: Output = None, queries: Queries = None) -> None:
    """List the shipped queries and your own."""
    import polars as pl

    from kb.query import QueryLibrary

    rows = [
        {
            "name": query.name,
            "of": "pair" if query.is_pair else "entity",
            "scoring": query.metadata.get("scoring", ""),
            "source": "shipped" if query.shipped else query.origin,
            "summary": query.metadata.get("summary", ""),
        }
        for query in QueryLibrary(queries).all()
    ]
    write_table(pl.DataFrame(rows), output, format)


def show(name: Name, queries: Queries = None) -> None:
    """Print a query's file."""
    from kb.query import QueryLibrary

    for line in QueryLibrary(queries).get(name).text.expandtabs(4).splitlines():
        typer.echo(printable(line))


def new(
    name: Annotated[str, typer.Argument(help="The new query's name, or a path.")],
    pair: Annotated[bool, typer.Option("--pair", help="A query about pairs.")] = False,
    like: Annotated[str | None, typer.Option(help="Start from a copy of this query.")] = None,
    queries: Queries = None,
) -> None:
    """Start a query file in your folder of queries, else in this one."""
    from kb.query import QueryLibrary, new_query

    for folder in queries or ():
        folder.expanduser().mkdir(parents=True, exist_ok=True)
    path = new_query(QueryLibrary(queries), name, like=like, pair=pair)
    typer.echo(path)
    notify(f"Edit it, then try it with `kb queries check {path}`.")


def check(
    names: Annotated[
        list[str] | None, typer.Argument(help="Names or .rq files. Default: every query.")
    ] = None,
    entity: Annotated[str | None, typer.Option(help="Try this entity, not a sample.")] = None,
    target: Annotated[str | None, typer.Option(help="Try this target, not a sample.")] = None,
    queries: Queries = None,
    store: Store = None,
) -> None:
    """Check queries against the store: their syntax, engine, time and some features."""
    from kb.query import QueryLibrary, try_query

    library, revision = QueryLibrary(queries), open_base(store).revision
    failed = False
    for name in names or sorted(library.paths):
        try:
            query = library.get(name)
            trial = try_query(revision, query, entity, target)
        except QueryError as error:
            notify(f"Error: {error}")
            failed = True
            continue
        unit = "pairs" if query.is_pair else "entities"
        lines = [
            f"{query.name}: ok",
            f"  engine: {trial.engine}" + (f", as {trial.reason}" if trial.reason else ""),
            f"  time: {trial.seconds:.3f} s for {trial.rows:,} {unit}",
            f"  features: {trial.features:,}",
            *(f"    {row} | {feature} = {value:g}" for row, feature, value in trial.samples),
        ]
        typer.echo("\n".join(map(printable, lines)))
    if failed:
        raise typer.Exit(1)


queries = typer.Typer(help="List, show, start and check feature queries.", no_args_is_help=True)
queries.command("list")(list_queries)
for command in (show, new, check):
    queries.command()(command)
