import json
from typing import Annotated

import typer

from triplescore.cli.options import Store, open_base
from triplescore.cli.output import choose_format, write_table


def info(
    format: Annotated[str, typer.Option(help="table or json.")] = "table", store: Store = None
) -> None:
    """Show what the store holds."""
    import polars as pl

    format = choose_format(format, None, ("table", "json"))
    summary = open_base(store).info()
    if format == "json":
        typer.echo(json.dumps(summary, indent=2, ensure_ascii=False))
        return
    relations, sources = summary.pop("relations"), summary.pop("sources")
    summary["profiles"] = ", ".join(summary["profiles"])
    summary["disk"] = ", ".join(
        f"{n / 1e6:,.0f} MB of {what}" for what, n in summary["disk"].items()
    )
    for name, value in summary.items():
        typer.echo(f"{name:<20}{value:,}" if isinstance(value, int) else f"{name:<20}{value}")
    if relations:
        typer.echo()
        write_table(pl.DataFrame(relations).rename({"name": "relation"}), format="table")
    typer.echo()
    write_table(pl.DataFrame(sources).select("kind", "rows", source="name"), format="table")
