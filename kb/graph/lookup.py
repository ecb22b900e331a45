"""Sorted tables in which a few rows are found at once, whatever the table's size.

Each is written twice: as Parquet for work on many rows, and as memory-mapped arrays for a few.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kb.store.array_files import growing_array, load_arrays, save_arrays
from kb.store.sources import scan

_HELD_IN_MEMORY_BYTES = 4 << 20
_FEW_ROWS = 500
_JOINED_AT_ONCE = 100_000


def write_lookup(frame: pl.DataFrame, folder: Path) -> None:
    """The frame must be sorted by every column that rows will be looked up by."""
    folder.mkdir()
    frame.write_parquet(folder / "table.parquet", compression="lz4", row_group_size=1 << 17)
    for column in frame:
        if column.dtype != pl.String:
            save_arrays(folder, {column.name: column.to_numpy()})
            continue
        ends = column.str.len_bytes().cast(pl.Int64).cum_sum().to_numpy()
        save_arrays(folder, {f"{column.name}-bounds": np.append(0, ends)})
        with growing_array(folder / f"{column.name}.npy", np.uint8) as add:
            for at in range(0, len(column), _JOINED_AT_ONCE):
                text = column.slice(at, _JOINED_AT_ONCE).str.join().cast(pl.Binary)[0]
                add(np.frombuffer(text, np.uint8))


class _Strings(Sequence[str]):
    def __init__(self, text: np.ndarray, bounds: np.ndarray) -> None:
        self._text, self._bounds = text.data, bounds.data

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, row: Any) -> Any:
        return str(self._text[self._bounds[row] : self._bounds[row + 1]], "utf-8")


class Lookup:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def table(self) -> pl.LazyFrame:
        path = self._folder / "table.parquet"
        is_small = path.stat().st_size < _HELD_IN_MEMORY_BYTES
        return scan(path).collect().lazy() if is_small else scan(path)

    @cached_property
    def _schema(self) -> pl.Schema:
        return scan(self._folder / "table.parquet").collect_schema()

    @cached_property
    def columns(self) -> dict[str, Any]:
        """Each column, to index by row: an array, or a sequence of strings."""
        arrays = load_arrays(self._folder)
        return {
            name: _Strings(array, arrays[f"{name}-bounds"]) if f"{name}-bounds" in arrays else array
            for name, array in arrays.items()
            if not name.endswith("-bounds")
        }

    def _positions(self, column: str, value: object) -> range:
        cells = self.columns[column]
        first = last = bisect_left(cells, value)  # type: ignore[call-overload]
        while last < len(cells) and cells[last] == value:
            last += 1
        return range(first, last)

    def rows(self, column: str, values: pl.Series) -> pl.DataFrame:
        if len(values) > _FEW_ROWS:
            return self.table.filter(pl.col(column).is_in(values.unique().implode())).collect()
        found = [row for value in sorted(set(values)) for row in self._positions(column, value)]
        cells = {name: [self.columns[name][row] for row in found] for name in self._schema}
        return pl.DataFrame(cells, schema=self._schema)

    def map(self, column: str, values: pl.Series, to: str) -> pl.Series:
        """For each value, the `to` of the row that holds it in `column`, or null."""
        if len(values) > _FEW_ROWS:
            found = self.rows(column, values).select(column, to)
            wanted = values.rename(column).to_frame()
            return wanted.join(found, on=column, how="left", maintain_order="left")[to]
        rows = (self._positions(column, value) for value in values)
        cells = [self.columns[to][row[0]] if row else None for row in rows]
        return pl.Series(to, cells, dtype=self._schema[to])


def node_series(ids: object) -> pl.Series:
    return pl.Series("node", ids, dtype=pl.Int32)  # type: ignore[arg-type]
