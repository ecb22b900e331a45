"""The rows that a query is asked for, and the features that come back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from kb.query.tally import renumbered


@dataclass(frozen=True)
class Rows:
    """Node numbers, a row each. `hidden` holds (row, subject, predicate, object)."""

    entities: np.ndarray
    targets: np.ndarray | None
    hidden: np.ndarray
    without: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.entities)

    def take(self, kept: np.ndarray) -> Rows:
        """`kept` holds distinct rows."""
        position = np.full(len(self), -1)
        position[kept] = np.arange(len(kept))
        hidden = np.column_stack([position[self.hidden[:, 0]], self.hidden[:, 1:]])
        targets = None if self.targets is None else self.targets[kept]
        return Rows(self.entities[kept], targets, hidden[hidden[:, 0] >= 0], self.without)


@dataclass(frozen=True)
class FeatureBlock:
    """A key is the feature's terms as SPARQL's TSV results spell them, joined by tabs.

    From `extract`, the keys are sorted and every column has a value somewhere.
    """

    matrix: sparse.csr_array
    keys: list[str]

    def aligned(self, keys: Sequence[str]) -> sparse.csr_array:
        """The matrix with exactly these distinct columns, in this order."""
        wanted = pl.Series(keys, dtype=pl.String).to_frame("key").with_row_index("column")
        own = pl.Series(self.keys, dtype=pl.String).to_frame("key")
        columns = own.join(wanted, on="key", how="left", maintain_order="left")["column"]
        known = self.matrix[:, columns.is_not_null().arg_true().to_numpy()]
        return renumbered(known, columns.drop_nulls().to_numpy(), len(keys))

    def where(self, kept: np.ndarray) -> FeatureBlock:
        """Only the flagged columns."""
        columns = np.flatnonzero(kept)
        return FeatureBlock(self.matrix[:, columns], [self.keys[column] for column in columns])

    def placed(self, rows: np.ndarray, row_count: int) -> FeatureBlock:
        """A taller block that has these rows at the ascending `rows`, and zeros between."""
        bounds = self.matrix.indptr[np.searchsorted(rows, np.arange(row_count + 1))]
        cells = (self.matrix.data, self.matrix.indices, bounds)
        return FeatureBlock(sparse.csr_array(cells, (row_count, len(self.keys))), self.keys)

    def without_empty_columns(self) -> FeatureBlock:
        self.matrix.eliminate_zeros()
        return self.where(self.frequencies() > 0)

    def frequencies(self) -> np.ndarray:
        """In how many rows each feature occurs."""
        return np.bincount(self.matrix.indices, minlength=len(self.keys))


def number_keys(keys: pl.Series) -> tuple[list[str], np.ndarray]:
    """The distinct keys in order, and the position of each key among them."""
    members = keys.unique().sort()
    positions = members.to_frame("key").with_row_index("column")
    found = keys.to_frame("key").join(positions, on="key", how="left", maintain_order="left")
    return members.to_list(), found["column"].to_numpy()
