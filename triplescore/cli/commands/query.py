import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from kb import InputError
from kb.io import notify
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
    from kb.io import decode
    from kb.query import (
        GRAPH_FORMATS,
        TABLE_FORMATS,
        Options,
        QueryLibrary,
        answer_file,
        find_query,
        gives_triples,
        labelled_table,
    )

    if any("=" not in binding for binding in bind or ()):
        raise InputError('Write --bind as VARIABLE=NAME, such as --bind entity="Ada Lovelace".')
    names = dict(binding.split("=", 1) for binding in bind or ())
    chosen = choose_format(format, output, ("table", *TABLE_FORMATS, *GRAPH_FORMATS))
    if sparql == "-":
        text = decode(sys.stdin.buffer.read(), Path("standard input"), 1)
        found = QueryLibrary(queries).parse(text.removeprefix("\ufeff"))
    else:
        found = find_query(sparql, queries)
    revision = open_base(store).revision
    if chosen == "table" and found.form == "SELECT":
        asked = _ROWS_ON_A_TERMINAL + 1 if limit is None else limit
        table = labelled_table(revision, found, Options(names, timeout, asked, allow_service))
        write_table(table.head(limit or _ROWS_ON_A_TERMINAL), output, "table")
        if limit is None and len(table) == asked:
            notify(f"These are the first {_ROWS_ON_A_TERMINAL:,} rows. --limit or -o gives more.")
        return
    if chosen in ("table", "tsv"):
        chosen = "nt" if gives_triples(found) else "tsv"
    options = Options(names, timeout, limit, allow_service)
    with answer_file(revision, found, chosen, options) as answer, open_output(output) as file:
        shutil.copyfileobj(answer, file)
        if chosen in ("json", "xml") or (found.form, chosen) == ("ASK", "tsv"):
            file.write(b"\n")
