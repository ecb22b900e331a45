from pathlib import Path
from typing import Annotated

import typer

from kb import InputError
from kb.io import notify
from triplescore.cli.options import Format, Output, Store, open_base
from triplescore.cli.output import choose_format, write_table

_RESULT = ["iri", "label", "confidence"]
_NAME_HEADINGS = ("name", "title", "label", "entity")


def match(
    file: Annotated[Path, typer.Argument(help="A table with a header.")],
    column: Annotated[
        str | None,
        typer.Option(
            help=(
                "The column of names. Default: one called name or title, else the first with words."
            )
        ),
    ] = None,
    classes: Annotated[
        list[str] | None, typer.Option("--class", help="Match only members of this class.")
    ] = None,
    having: Annotated[
        list[str] | None, typer.Option(metavar="PREDICATE", help="Match only nodes that have it.")
    ] = None,
    min_confidence: Annotated[float, typer.Option(help="Below this, a row gets no node.")] = 0.75,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the doubtful rows, with their rivals."),
    ] = None,
    corrections: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A report or a result, with the iri column mended."),
    ] = None,
    output: Output = None,
    format: Format = None,
    store: Store = None,
) -> None:
    """Find the node that each name in a table means."""
    import polars as pl

    from kb import NameMatcher
    from kb.io import read_columns

    format, table = choose_format(format, output), read_columns(file)
    if (
        report
        and choose_format(None, report)
        and corrections
        and report.resolve() == corrections.resolve()
    ):
        raise InputError.at(
            report, None, "the report would replace your corrections. Change --report."
        )
    fixes = read_columns(corrections) if corrections else None
    if set(_RESULT) <= set(table.columns):
        # A result that comes back keeps its nodes, and a row whose node was taken out keeps none.
        own = table.filter(pl.any_horizontal(pl.col(_RESULT).is_not_null()))
        fixes, table = (
            own if fixes is None else pl.concat([own, fixes], how="diagonal"),
            table.drop(_RESULT),
        )
    worded = [one.name for one in table if one.str.contains(r"\pL").sum() * 2 > one.count()]
    headed = [name for name in worded if any(word in name.lower() for word in _NAME_HEADINGS)]
    spelt = {name.lower(): name for name in table.columns}
    chosen = spelt.get(column.lower(), column) if column else (headed or worded or table.columns)[0]
    matcher = NameMatcher(
        open_base(store),
        column=chosen,
        classes=classes or (),
        having=having or (),
        min_confidence=min_confidence,
        corrections=fixes,
    )
    found = matcher.match(table).with_columns(pl.col("confidence").round(3))
    whole = table.rename({name: f"{name}_given" for name in found.columns}, strict=False).hstack(
        found
    )
    write_table(whole.drop("is_doubtful", "rivals"), output, format)
    if report:
        write_table(whole.filter("is_doubtful").drop("is_doubtful"), report)
    notify(
        f'Matched {found["iri"].count():,} of {found.height:,} rows by "{chosen}". '
        f"{found['is_doubtful'].sum():,} are doubtful{'.' if report else ': see --report.'}"
    )
