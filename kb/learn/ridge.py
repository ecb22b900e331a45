"""Predict each of some columns of a 0/1 matrix from all the others, with one solve.

This is ridge regression in the closed form of Steck's EASE. With P the inverse of the penalised
Gram matrix, column t of a row x is predicted as x[t] - (Px)[t] / P[t, t]. Taking a row out of the
training set changes P by a matrix of rank one, so the answer of a model that never saw the row is
exact and costs nothing more.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kb.arrays import owners

# A column's penalty grows with this power of its count, so that common ones do not drown the rest.
_PENALTY_GROWTH = 0.25
_INTERCEPT_PENALTY = 0.01


@dataclass(frozen=True)
class Ridge:
    """`inverse` has the rows of P for the targets, which are the first columns; then the intercept.

    `pulls` and `leverages` say, for each training row, how far it moved the model.
    """

    inverse: np.ndarray
    pulls: np.ndarray
    leverages: np.ndarray

    @classmethod
    def fit(cls, matrix: sparse.csr_array, targets: int, penalties: np.ndarray) -> Ridge:
        """Rows count for less the more they hold, so that a few large ones do not decide."""
        from kb.learn.gram import invert_gram

        rows = sparse.hstack([matrix, np.ones((matrix.shape[0], 1))], "csr", np.float32)
        sizes = np.diff(rows.indptr)
        weights = np.sqrt(sizes.mean() / sizes).astype(np.float32)
        added = penalties * np.maximum(weights @ matrix, 1) ** _PENALTY_GROWTH
        inverse, leverages = invert_gram(rows, weights, np.append(added, _INTERCEPT_PENALTY))
        pulls = weights / np.maximum(1 - weights * leverages, 1e-3)
        return cls(inverse[:targets].copy(), pulls, leverages)

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}_{part}": array for part, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, name: str, arrays: Mapping[str, np.ndarray]) -> Ridge:
        return cls(*(arrays[f"{name}_{part}"] for part in ("inverse", "pulls", "leverages")))

    def predict(
        self, rows: sparse.csr_array, trained: np.ndarray, targets: np.ndarray, hidden: np.ndarray
    ) -> np.ndarray:
        """One target for each row, from a model that never saw the row.

        `trained` is the row's number in training, and `hidden` another target that it holds and
        that is to count as 0. Both are -1 for none.
        """
        row_of = owners(np.diff(rows.indptr))

        def product(columns: np.ndarray) -> np.ndarray:
            cells = self.inverse[columns[row_of], rows.indices]
            return np.bincount(row_of, cells, len(columns)) + self.inverse[columns, -1]

        holds = np.bincount(row_of, rows.indices == targets[row_of], len(targets))
        whole, is_hiding = product(targets), hidden >= 0
        seen = whole - is_hiding * self.inverse[targets, hidden]
        overlap = self.leverages[trained] - (is_hiding * product(hidden) if is_hiding.any() else 0)
        pull = np.where(trained >= 0, self.pulls[trained], 0) * whole
        return holds - (seen + pull * overlap) / (self.inverse[targets, targets] + pull * whole)

    def predict_all(self, rows: sparse.csr_array, trained: np.ndarray) -> np.ndarray:
        """`predict` of every target that a row lacks, with nothing hidden."""
        whole = rows @ np.ascontiguousarray(self.inverse[:, :-1].T) + self.inverse[:, -1]
        pull = np.where(trained >= 0, self.pulls[trained], 0)[:, None] * whole
        return -(whole + pull * self.leverages[trained, None]) / (
            self.inverse.diagonal() + pull * whole
        )


def fit_targets(
    rows: sparse.csr_array, targets: sparse.csr_array, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Plain ridge regression: the weights, a column for each target, and each row's leverage.

    Without a row in training, its prediction p of its own y would be (p - h y) / (1 - h).
    """
    from kb.learn.gram import invert_gram

    inverse, leverages = invert_gram(
        rows, np.ones(rows.shape[0], np.float32), np.full(rows.shape[1], penalty)
    )
    return np.ascontiguousarray(((targets.T @ rows) @ inverse).T), leverages
