"""What the experiments share: their way to end on bad input, and to print a result."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import typer
from numpy.typing import ArrayLike

from kb import KbError


def run(command: Callable[..., None]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(command)
    try:
        app()
    except KbError as error:
        sys.exit(f"Error: {error}")


def spread(values: ArrayLike, sign: str = "") -> str:
    """Mean and standard deviation."""
    known = np.asarray(values, dtype=float)
    known = known[~np.isnan(known)]
    return f"{known.mean():{sign}.4f} ± {known.std():.4f}" if len(known) else "-"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
