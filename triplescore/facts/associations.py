"""How an entity's traits and other values go with each value, among the other entities.

A row holds an entity's values, in the first columns, and then its traits. Every count and every
prediction leaves the row's own entity out.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kb.arrays import moved_columns, owners, positions
from kb.learn import Ridge
from kb.store import Arrays
from triplescore.evidence import Signals

# The ridge's cost is cubic in its columns. Rarer traits and values still count, as rules.
_RIDGE_COLUMNS = 4_000
_RIDGE_VALUES = 2_000
_RIDGE_ROWS = 100_000
_VALUE_PENALTY, _TRAIT_PENALTY = 10.0, 16.0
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


def count_associations(table: sparse.csr_array, values: int, lots: np.ndarray) -> Arrays:
    uses = np.bincount(table.indices, minlength=table.shape[1])
    together = (table[:, :values].T @ table).tocsr()
    together.sort_indices()
    # A value's own fact must not decide whether the ridge knows it, so the line is drawn by count.
    fewest = max(2, np.sort(np.append(uses[:values], 0))[::-1][: _RIDGE_VALUES + 1][-1] + 1)
    targets = np.flatnonzero(uses[:values] >= fewest)
    traits = values + np.argsort(-uses[values:], kind="stable")[: _RIDGE_COLUMNS - len(targets)]
    columns = np.concatenate([targets, np.sort(traits[uses[traits] >= 2])])
    places = np.full(table.shape[1], -1, dtype=np.int32)
    places[columns] = np.arange(len(columns))
    rows = np.sort(np.argsort(lots, kind="stable")[:_RIDGE_ROWS])
    penalties = np.where(columns < values, _VALUE_PENALTY, _TRAIT_PENALTY)
    ridge = Ridge.fit(table[rows][:, columns], len(targets), penalties)
    return ridge.to_arrays("ridge") | {
        "sizes": np.array([table.shape[0], values, fewest]),
        "uses": uses,
        "cells": owners(np.diff(together.indptr)) << 32 | together.indices,
        "together": np.append(together.data, 0).astype(np.int32),
        "ridge_places": places,
        "ridge_rows": rows,
    }


class Associations:
    """In each call `trained` is a row's number in the table, and `hidden` a value that it is not to
    see. These and `values` are -1 for none."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self._ridge = Ridge.from_arrays("ridge", arrays)
        self._entities, self.value_count, self._fewest = arrays["sizes"].tolist()
        self.holders = arrays["uses"][: self.value_count]

    @cached_property
    def ridge_values(self) -> np.ndarray:
        return np.flatnonzero(self._arrays["ridge_places"][: self.value_count] >= 0)

    def _for_ridge(self, rows: sparse.csr_array) -> sparse.csr_array:
        return moved_columns(rows, self._arrays["ridge_places"], self._ridge.inverse.shape[1] - 1)

    def chances(self, rows: sparse.csr_array, trained: np.ndarray) -> np.ndarray:
        """For each row, the ridge's guess at each of `ridge_values` that it lacks."""
        rows = self._for_ridge(rows)
        chances = np.maximum(
            self._ridge.predict_all(rows, positions(self._arrays["ridge_rows"], trained)), 0
        )
        chances[rows[:, : chances.shape[1]].nonzero()] = 0
        return chances

    def cases(
        self, rows: sparse.csr_array, trained: np.ndarray, values: np.ndarray, hidden: np.ndarray
    ) -> Cases:
        row_of, columns, is_counted = owners(np.diff(rows.indptr)), rows.indices, trained >= 0
        is_asked = columns == values[row_of]
        own = np.bincount(row_of, is_asked, len(values)).astype(np.int32) * is_counted
        others = self._arrays["uses"][columns] - is_counted[row_of]
        kept = np.flatnonzero(~is_asked & (columns != hidden[row_of]) & (others > 0))
        row_of, columns = row_of[kept], columns[kept]
        cells = positions(self._arrays["cells"], values[row_of].astype(np.int64) << 32 | columns)
        agreeing = self._arrays["together"][cells] - own[row_of]
        holders = np.where(values >= 0, self.holders[values] - own, 0)
        return Cases(row_of, columns, others[kept], agreeing, holders, self._entities - is_counted)

    def signals(
        self, rows: sparse.csr_array, trained: np.ndarray, values: np.ndarray, hidden: np.ndarray
    ) -> Signals:
        cases = self.cases(rows, trained, values, hidden)
        places = np.append(self._arrays["ridge_places"][: self.value_count], -1)
        known = np.flatnonzero((places[values] >= 0) & (cases.holders >= self._fewest))
        ridge = np.zeros(len(values))
        if len(known):
            ridge[known] = self._ridge.predict(
                self._for_ridge(rows[known]),
                positions(self._arrays["ridge_rows"], trained[known]),
                places[values[known]],
                np.where(hidden == values, -1, places[hidden])[known],
            )
        return _rule_signals(cases, self.value_count) | {
            "ridge": ridge,
            "log_ridge": np.log(np.maximum(ridge, 0) + 0.003),
            "has_ridge": np.isin(np.arange(len(values)), known),
        }


def _rule_signals(cases: Cases, value_count: int) -> Signals:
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
