"""Pairs to score, grouped with the pairs that they are compared against."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kb.arrays import spans

MAX_RIVALS = 50


def pair_keys(entities: np.ndarray, types: np.ndarray) -> np.ndarray:
    """One integer for each pair, which sorts as the pairs do."""
    return entities.astype(np.int64) << 32 | types


def pairs_of(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


@dataclass(frozen=True)
class Candidates:
    """Rows `starts[g]:starts[g + 1]` are one entity's stored types, and perhaps one type more."""

    entities: np.ndarray
    types: np.ndarray
    starts: np.ndarray

    @classmethod
    def by_entity(cls, entities: np.ndarray, types: np.ndarray) -> Candidates:
        """From pairs that are sorted by entity."""
        starts = np.flatnonzero(np.diff(entities, prepend=-1, append=-1))
        return cls(entities, types, starts if len(entities) else np.zeros(1, dtype=np.int64))

    @classmethod
    def of_entity(cls, entity: int, types: np.ndarray) -> Candidates:
        return cls(np.full(len(types), entity), types, np.array([0, len(types)]))

    def __len__(self) -> int:
        return len(self.entities)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def groups(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def take(self, groups: np.ndarray) -> tuple[Candidates, np.ndarray]:
        """Some of the groups, and the rows that they had here."""
        sizes = self.sizes[groups]
        rows = spans(self.starts[groups], sizes)
        return Candidates(
            self.entities[rows], self.types[rows], np.concatenate([[0], np.cumsum(sizes)])
        ), rows

    def best(self, values: np.ndarray) -> np.ndarray:
        """For each row, the highest value in its group, NaN aside."""
        return np.fmax.reduceat(values, self.starts[:-1])[self.groups]

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum over its group, NaN aside."""
        return np.bincount(self.groups, np.nan_to_num(values))[self.groups]

    def behind_best(self, values: np.ndarray) -> np.ndarray:
        return values - self.best(values)

    def above_mean(self, values: np.ndarray) -> np.ndarray:
        """For each row, its value less the mean of its group, NaN aside."""
        return values - self.total(values) / np.maximum(self.total(~np.isnan(values)), 1)

    def rivals(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row with each other row of its group, or with the first few of a huge group."""
        counts = np.minimum(self.sizes, MAX_RIVALS)[self.groups]
        rows = np.repeat(np.arange(len(self)), counts)
        others = spans(self.starts[self.groups], counts)
        return rows[rows != others], others[rows != others]

    def by_type(self) -> list[tuple[int, np.ndarray]]:
        """Each type with its rows."""
        order = np.argsort(self.types, kind="stable")
        types, firsts = np.unique(self.types[order], return_index=True)
        return list(zip(types.tolist(), np.split(order, firsts[1:]), strict=False))
