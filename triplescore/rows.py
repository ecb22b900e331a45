"""Rows of names that a caller gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import polars as pl

from kb import InputError


def table_of(given: Iterable[Sequence[str]] | pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """From tuples, an array or a table. Columns go by name if they can, else in order."""
    if isinstance(given, pl.DataFrame):
        if set(columns) <= set(given.columns):
            return given.cast(dict.fromkeys(columns, pl.String))
    elif set(columns) <= set(getattr(given, "columns", ())):
        given = given[list(columns)]  # type: ignore[index]
    rows = np.asarray(given, dtype=object).tolist() if hasattr(given, "columns") else list(given)
    for number, row in enumerate(rows, 1):
        if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != len(columns):
            kind = "pairs" if len(columns) == 2 else "triples"
            raise InputError(
                f"Row {number} is {row!r}. Give a list of ({', '.join(columns)}) {kind}."
            )
    cells = {name: [str(row[at]) for row in rows] for at, name in enumerate(columns)}
    return pl.DataFrame(cells, schema=dict.fromkeys(columns, pl.String))


def origin_of(rows: pl.DataFrame) -> Callable[[int], str] | None:
    """Says in an error which line of which file a row came from."""
    if "file" not in rows.columns:
        return None
    return lambda row: f"{rows['file'][row]}, line {rows['line'][row]}"
