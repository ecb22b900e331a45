from typing import Annotated

import typer

from kb import InputError
from kb.io import notify
from triplescore.cli.options import Format, Output, Store, open_base
from triplescore.cli.output import choose_format, open_output, printable, write_table


def paths(
    start: Annotated[str, typer.Argument(metavar="FROM", help="A name or an IRI.")],
    end: Annotated[str, typer.Argument(metavar="TO", help="A name or an IRI.")],
    max_length: Annotated[int, typer.Option(min=1, max=3, help="The most edges in a path.")] = 3,
    limit: Annotated[int, typer.Option(min=0, help="How many path types; 0 for all.")] = 20,
    examples: Annotated[int, typer.Option(min=0, help="How many examples of each.")] = 2,
    sparql: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Print path type N as a feature query instead."),
    ] = None,
    format: Format = None,
    output: Output = None,
    store: Store = None,
) -> None:
    """List the kinds of path between two nodes, with counts and examples."""
    import polars as pl

    format = choose_format(format, output)
    found = open_base(store).paths(
        start, end, max_length=max_length, limit=sparql or limit or None, examples=examples
    )
    if sparql:
        if sparql > len(found):
            raise InputError(
                f"There are only {len(found)} path types. Leave out --sparql to see them."
            )
        with open_output(output) as file:
            file.write(found[-1].sparql.encode())
        return
    if format == "table":
        lines = []
        for number, kind in enumerate(found, 1):
            lines += [f"{number:>3}. {kind.name}  ({kind.count:,})"]
            lines += [f"       {example}" for example in kind.examples]
        with open_output(output) as file:
            file.write("".join(printable(line) + "\n" for line in lines).encode())
    else:
        rows = [
            (n, one.name, one.count, " | ".join(one.examples)) for n, one in enumerate(found, 1)
        ]
        columns = {"number": pl.Int64, "path": pl.String, "count": pl.Int64, "examples": pl.String}
        write_table(pl.DataFrame(rows, columns, orient="row"), output, format)
    if not found:
        notify(f"No path of up to {max_length} edges joins them.")
    elif len(found) == limit:
        notify(f"These are the first {limit} path types. --limit 0 lists all.")
