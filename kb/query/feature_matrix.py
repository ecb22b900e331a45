"""The features that a query gives: a sparse matrix, and the key of each column."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from kb.arrays import moved_columns


@dataclass(frozen=True)
class FeatureMatrix:
    """A key is the feature's terms as SPARQL's TSV results spell them, joined by tabs.

    From `extract`, the keys are sorted and every column has a value somewhere.
    """

    matrix: sparse.csr_array
    keys: list[str]

    def aligned(self, keys: Sequence[str]) -> sparse.csr_array:
        """The matrix with exactly these distinct columns, in this order."""
        return moved_columns(self.matrix, _places(keys, self.keys), len(keys))

    def where(self, kept: np.ndarray) -> FeatureMatrix:
        """Only the flagged columns."""
        columns = np.flatnonzero(kept)
        return FeatureMatrix(self.matrix[:, columns], [self.keys[column] for column in columns])

    def placed(self, rows: np.ndarray, row_count: int) -> FeatureMatrix:
        """A taller matrix that has these rows at the ascending `rows`, and zeros between."""
        bounds = self.matrix.indptr[np.searchsorted(rows, np.arange(row_count + 1))]
        cells = (self.matrix.data, self.matrix.indices, bounds)
        return FeatureMatrix(sparse.csr_array(cells, (row_count, len(self.keys))), self.keys)

    def without_empty_columns(self) -> FeatureMatrix:
        self.matrix.eliminate_zeros()
        return self.where(self.frequencies() > 0)

    def frequencies(self) -> np.ndarray:
        """In how many rows each feature occurs."""
        return np.bincount(self.matrix.indices, minlength=len(self.keys))


def number_keys(keys: pl.Series) -> tuple[list[str], np.ndarray]:
    """The distinct keys in order, and the position of each key among them."""
    members = keys.unique().sort()
    return members.to_list(), _places(members, keys)


def _places(members: Iterable[str], keys: Iterable[str]) -> np.ndarray:
    """The position of each key among the members, or -1."""
    known, asked = (pl.Series("key", one, pl.String).to_frame() for one in (members, keys))
    found = asked.join(known.with_row_index(), on="key", how="left", maintain_order="left")
    return found["index"].cast(pl.Int64).fill_null(-1).to_numpy()
