"""Counts whose columns are still numbers of steps and nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kb.arrays import moved_columns, number_rows


class Tally(NamedTuple):
    """`codes[:, j]` is column j: the step of each hop, then each node that is part of the key."""

    matrix: sparse.csr_array
    codes: np.ndarray

    @classmethod
    def of(
        cls, row_count: int, rows: np.ndarray, fields: Sequence[np.ndarray], counts: np.ndarray
    ) -> Tally:
        codes, columns = number_rows(fields)
        shape = (row_count, codes.shape[1])
        return cls(sparse.csr_array((counts, (rows, columns)), shape=shape), codes)

    def plus(self, other: Tally) -> Tally:
        if not self.matrix.nnz:
            return other
        codes, (own, others) = shared_codes([self, other])
        width = codes.shape[1]
        total = moved_columns(self.matrix, own, width) + moved_columns(other.matrix, others, width)
        return Tally(total, codes)


def shared_codes(tallies: Sequence[Tally]) -> tuple[np.ndarray, list[np.ndarray]]:
    """All their codes, once each, and where each tally's columns are among them."""
    codes, columns = number_rows(np.concatenate([tally.codes for tally in tallies], axis=1))
    return codes, np.split(columns, np.cumsum([tally.codes.shape[1] for tally in tallies[:-1]]))
