import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from kb.errors import InputError
from kb.progress import notify
from triplescore.cli.options import Output, Queries, Store, open_base
from triplescore.cli.output import choose_format, open_output, write_table

_ROWS_ON_A_TERMINAL = 1000


def query(
    sparql: Annotated[
        str,
        typer.Argument(help="SPARQL, a .rq file, a stored query's name, or - for standard input."),
    ],
    bind: Annotated[
        list[str] | None,
        typer.Option(metavar="VARIABLE=NAME", help="Give a variable a node, by name or IRI."),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(help="table, tsv, csv, json or xml; nt or ttl for CONSTRUCT and DESCRIBE."),
    ] = None,
    output: Output = None,
    limit: Annotated[int | None, typer.Option(min=0, help="At most this many results.")] = None,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds; 0 for no timeout.")] = 60,
    allow_service: Annotated[
        bool, typer.Option("--allow-service", help="Let SERVICE call other machines.")
    ] = False,
    queries: Queries = None,
    store: Store = None,
) -> None:
    """Run a SPARQL query. It cannot change the store."""
    from kb.load.streams import decode
    from kb.query import QueryLibrary, explore

    if any("=" not in binding for binding in bind or ()):
        raise InputError('Write --bind as VARIABLE=NAME, such as --bind entity="Ada Lovelace".')
    names = dict(binding.split("=", 1) for binding in bind or ())
    chosen = choose_format(
        format, output, ("table", *explore.TABLE_FORMATS, *explore.GRAPH_FORMATS)
    )
    if sparql == "-":
        text = decode(sys.stdin.buffer.read(), Path("standard input"), 1)
        found = QueryLibrary(queries).parse(text.removeprefix("\ufeff"))
    else:
        found = explore.find_query(sparql, queries)
    state = open_base(store).state
    if chosen == "table" and found.form == "SELECT":
        asked = _ROWS_ON_A_TERMINAL + 1 if limit is None else limit
        table = explore.labelled_table(
            state, found, explore.Options(names, timeout, asked, allow_service)
        )
        write_table(table.head(limit or _ROWS_ON_A_TERMINAL), output, "table")
        if limit is None and len(table) == asked:
            notify(f"These are the first {_ROWS_ON_A_TERMINAL:,} rows. --limit or -o gives more.")
        return
    if chosen in ("table", "tsv"):
        chosen = "nt" if explore.gives_triples(found) else "tsv"
    options = explore.Options(names, timeout, limit, allow_service)
    with explore.answer(state, found, chosen, options) as answer, open_output(output) as file:
        shutil.copyfileobj(answer, file)
        if chosen in ("json", "xml") or (found.form, chosen) == ("ASK", "tsv"):
            file.write(b"\n")


def register(app: typer.Typer) -> None:
    app.command()(query)
