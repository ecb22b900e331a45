"""The rows that a query is asked about."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np


def stable_order(numbers: np.ndarray) -> np.ndarray:
    """For numbers of nodes or rows. Sorting them with their positions far outruns `argsort`."""
    return np.sort(numbers.astype(np.int64) << 32 | np.arange(len(numbers))) & 0xFFFFFFFF


@dataclass(frozen=True)
class Folds:
    """A row sees none of the `edges`, each (subject, predicate, object), that are of its fold.

    Each edge states a fact about its item of `entities`, and leaves that by one of `steps`.
    """

    of_row: np.ndarray
    steps: list[int]
    edges: np.ndarray
    of_edge: np.ndarray
    entities: np.ndarray


@dataclass(frozen=True)
class Rows:
    """Node numbers, a row each. `hidden` holds (row, subject, predicate, object)."""

    entities: np.ndarray
    targets: np.ndarray | None
    hidden: np.ndarray
    without: tuple[str, ...]
    folds: Folds | None = None

    def __len__(self) -> int:
        return len(self.entities)

    def take(self, kept: np.ndarray) -> Rows:
        """`kept` holds distinct rows. The hidden edges come in the order of their new rows."""
        position = np.full(len(self), -1)
        position[kept] = np.arange(len(kept))
        moved = position[self.hidden[:, 0]]
        order = stable_order(moved)[np.count_nonzero(moved < 0) :]
        hidden = self.hidden.take(order, axis=0)
        hidden[:, 0] = moved[order]
        targets = None if self.targets is None else self.targets[kept]
        folds = self.folds and replace(self.folds, of_row=self.folds.of_row[kept])
        return Rows(self.entities[kept], targets, hidden, self.without, folds)

    def by_fold(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each fold with its rows. Without folds, all are in fold 0."""
        of_row = self.folds.of_row if self.folds else np.zeros(len(self), dtype=np.int8)
        return ((fold, np.flatnonzero(of_row == fold)) for fold in np.unique(of_row).tolist())
