from typing import Annotated

import typer

from triplescore.cli.options import Store, open_base


def unload(
    sources: Annotated[
        list[str], typer.Argument(help="Loaded files, by path, by folder or by name.")
    ],
    store: Store = None,
) -> None:
    """Remove from the store what came from some files."""
    for source in open_base(store).unload(*sources):
        typer.echo(f"Removed {source.describe()}", err=True)
