"""How an entity's traits and other values go with each value, among the other entities.

A row holds an entity's values, in the first columns, and then its traits. Every count leaves the
row's own entity out.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from kb.arrays import cells_at, column_counts, owners
from kb.store import Arrays, matrix_arrays, matrix_from
from triplescore.evidence import Signals

# A rule is taken to have this many more exceptions than were seen.
_DOUBTED_CASES = 4


class Cases(NamedTuple):
    """For each column of a row: how many others hold it, and how many of those the value."""

    rows: np.ndarray
    columns: np.ndarray
    others: np.ndarray
    agreeing: np.ndarray
    holders: np.ndarray
    """By row: the others who have its value."""
    entities: np.ndarray
    """By row: all others."""


def count_associations(table: sparse.csr_array, values: int) -> Arrays:
    together = (table[:, :values].T.tocsr() @ table).astype(np.int32, copy=False)
    together.sort_indices()
    uses = column_counts(table)
    return matrix_arrays("together", together) | {"uses": uses, "count": np.array(table.shape[:1])}


class Associations:
    """In each call `trained` is a row's number in the table, and `hidden` a value that it is not to
    see. These and `values` are -1 for none."""

    def __init__(self, arrays: Arrays) -> None:
        self._together, self._uses = matrix_from("together", arrays), arrays["uses"]
        self._entities, self.value_count = arrays["count"].item(), self._together.shape[0]
        self.holders = self._uses[: self.value_count]

    def cases(
        self, rows: sparse.csr_array, trained: np.ndarray, values: np.ndarray, hidden: np.ndarray
    ) -> Cases:
        row_of, columns, is_counted = owners(np.diff(rows.indptr)), rows.indices, trained >= 0
        is_asked = columns == values[row_of]
        own = np.bincount(row_of, is_asked, len(values)).astype(np.int32) * is_counted
        others = self._uses[columns] - is_counted[row_of]
        kept = np.flatnonzero(~is_asked & (columns != hidden[row_of]) & (others > 0))
        row_of, columns = row_of[kept], columns[kept]
        agreeing = cells_at(self._together, values[row_of], columns) - own[row_of]
        holders = np.where(values >= 0, self.holders[values] - own, 0)
        return Cases(row_of, columns, others[kept], agreeing, holders, self._entities - is_counted)


def rule_signals(cases: Cases, value_count: int) -> Signals:
    """Sum up, for each row, the rules "who has this column has the value"."""
    count, rows = len(cases.holders), cases.rows
    others, agreeing = cases.others.astype(np.float32), cases.agreeing.astype(np.float32)
    share = ((cases.holders + 0.5) / (cases.entities + 1)).astype(np.float32)
    confidence = agreeing / (others + _DOUBTED_CASES)
    lift = np.log((agreeing + 0.5) / (others * share[rows] + 0.5))
    # Each row has two runs of cases: its other values, then its traits.
    runs = 2 * rows + (cases.columns >= value_count)
    sizes = np.bincount(runs, minlength=2 * count)
    starts = np.cumsum(sizes) - sizes

    def over_runs(operation: np.ufunc, numbers: np.ndarray) -> np.ndarray:
        found = np.where(sizes, operation.reduceat(np.append(numbers, np.float32(0)), starts), 0)
        return found.reshape(count, 2)

    best = over_runs(np.maximum, confidence)
    second = over_runs(np.maximum, np.where(confidence < best.ravel()[runs], confidence, 0))
    floor, (kin, traits) = 0.1 * share + 0.002, sizes.reshape(count, 2).T
    total, lowest = over_runs(np.add, lift), np.minimum(over_runs(np.minimum, lift), 0)
    # A rare trait says more of an entity than a common one.
    rarity, trust = np.log(cases.entities[rows] / others) ** 2, 1 / (others + 2)
    typical, all_rarity, trusted, all_trust = (
        over_runs(np.add, numbers).sum(axis=1)
        for numbers in (rarity * agreeing, rarity, trust * agreeing / others, trust)
    )
    return {
        "share": np.log(share),
        "is_new_value": cases.holders == 0,
        "mean_rule": np.log((trusted + 0.02 * share) / (all_trust + 0.02)),
        "typical": np.sqrt(typical / (cases.holders + 1) / (all_rarity + 1)),
        "best_rule": np.log(best[:, 1] + floor),
        "second_rule": np.log(second[:, 1] + floor),
        "highest_lift": np.maximum(over_runs(np.maximum, lift)[:, 1], 0),
        "lowest_lift": lowest[:, 1],
        "total_lift": total[:, 1] / np.sqrt(traits + 1),
        "traits": np.log1p(traits),
        "best_rule_of_values": np.log(best[:, 0] + floor),
        "lowest_lift_of_values": lowest[:, 0],
        "total_lift_of_values": total[:, 0] / np.sqrt(kin + 1),
        "other_values": np.log1p(kin),
        "has_no_other_value": kin == 0,
    }
