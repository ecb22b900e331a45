"""Which values to expect of an entity, by one ridge regression on all its traits and values."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from kb.arrays import commonest, moved_columns, pieces, places_in, positions
from kb.learn import Ridge
from kb.store import Arrays
from triplescore.evidence import Signals

# The cost is cubic in the columns. Rarer traits and values still count, as rules.
_COLUMNS, _VALUES = 4_000, 2_000
RIDGE_ROWS = 100_000
_VALUE_PENALTY, _TRAIT_PENALTY = 10.0, 16.0


def fit_expectations(
    rows: sparse.csr_array, entities: np.ndarray, uses: np.ndarray, ids: np.ndarray, values: int
) -> Arrays:
    """From some `rows` of a table and their fingerprints, and each column's count and id."""
    # A value's own fact must not decide whether the ridge knows it, so the line is drawn by count.
    fewest = max(2, np.sort(np.append(uses[:values], 0))[::-1][: _VALUES + 1][-1] + 1)
    targets = np.flatnonzero(uses[:values] >= fewest)
    traits = values + commonest(uses[values:], _COLUMNS - len(targets))
    columns = np.concatenate([targets, traits[uses[traits] >= 2]])
    penalties, order = (
        np.where(columns < values, _VALUE_PENALTY, _TRAIT_PENALTY),
        entities.argsort(),
    )
    ridge = Ridge.fit(rows[:, columns][order], len(targets), penalties)
    known = {"entities": entities[order], "columns": ids[columns], "fewest": np.array([fewest])}
    return ridge.to_arrays("ridge") | known


class Expectations:
    """A model, applied to a table with these fingerprints of `entities` and `ids` of columns.

    Arguments are as for `Associations`.
    """

    def __init__(self, model: Arrays, entities: np.ndarray, ids: np.ndarray, values: int) -> None:
        self._model, self._entities = model, entities
        self._ridge = Ridge.from_arrays("ridge", model)
        self._places = places_in(model["columns"], ids)
        self._targets = np.append(self._places[:values], -1)
        self.values = np.flatnonzero(self._targets >= 0)
        """Those that the model knows."""

    def _inputs(
        self, rows: sparse.csr_array, trained: np.ndarray
    ) -> tuple[sparse.csr_array, np.ndarray]:
        seen = positions(self._model["entities"], self._entities[trained])
        rows = moved_columns(rows, self._places, len(self._model["columns"]))
        return rows, np.where(trained >= 0, seen, -1)

    def chances(self, rows: sparse.csr_array, trained: np.ndarray) -> np.ndarray:
        """For each row, a guess at each of `values` that it lacks."""
        chances = self._ridge.predict_all(*self._inputs(rows, trained))
        chances = np.maximum(chances.take(self._targets[self.values], axis=1), 0)
        chances[rows[:, self.values].nonzero()] = 0
        return chances

    def signals(
        self,
        rows: sparse.csr_array,
        row_of: np.ndarray,
        asking: tuple[np.ndarray, ...],
        holders: np.ndarray,
    ) -> Signals:
        """`row_of` has each pair's row, and `holders` how many others have its value."""
        (trained, values, hidden), targets = asking, self._targets
        is_known = (targets[values] >= 0) & (holders >= self._model["fewest"])
        of_row = np.full(rows.shape[0], -1)
        of_row[row_of] = trained
        rows, seen = self._inputs(rows, of_row)
        hidden, ridge = np.where(hidden == values, -1, targets[hidden]), np.zeros(len(values))
        # By value, since one value's weights are then close together in memory.
        known = np.flatnonzero(is_known)[np.argsort(values[is_known], kind="stable")]
        for piece in pieces(4 * np.diff(rows.indptr)[row_of[known]] + 4):
            some = known[piece]
            own = row_of[some]
            ridge[some] = self._ridge.predict(
                rows[own], seen[own], targets[values[some]], hidden[some]
            )
        return {
            "ridge": ridge,
            "log_ridge": np.log(np.maximum(ridge, 0) + 0.003),
            "has_ridge": is_known,
        }
