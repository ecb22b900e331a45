"""Sorted Parquet tables in which a few rows are found without reading the rest."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

import polars as pl

from kb.store.sources import scan

_ROW_GROUP = 32_768
_HELD_IN_MEMORY_BYTES = 4 << 20


def write_lookup(frame: pl.DataFrame, path: Path) -> None:
    frame.write_parquet(path, compression_level=1, row_group_size=_ROW_GROUP)


class Lookup:
    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def table(self) -> pl.LazyFrame:
        small = self._path.stat().st_size < _HELD_IN_MEMORY_BYTES
        return scan(self._path).collect().lazy() if small else scan(self._path)

    def rows(self, column: str, values: pl.Series) -> pl.DataFrame:
        return self.table.filter(pl.col(column).is_in(values.unique().implode())).collect()

    def map(self, column: str, values: pl.Series, to: str) -> pl.Series:
        """For each value, the `to` of the row that holds it in `column`, or null."""
        found = self.rows(column, values).select(column, to)
        wanted = values.rename(column).to_frame()
        return wanted.join(found, on=column, how="left", maintain_order="left")[to]


def node_series(ids: object) -> pl.Series:
    return pl.Series("node", ids, dtype=pl.Int32)  # type: ignore[arg-type]
