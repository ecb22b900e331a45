"""The rows that a query is asked about."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np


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
        """`kept` holds distinct rows."""
        position = np.full(len(self), -1)
        position[kept] = np.arange(len(kept))
        hidden = np.column_stack([position[self.hidden[:, 0]], self.hidden[:, 1:]])
        targets = None if self.targets is None else self.targets[kept]
        folds = self.folds and replace(self.folds, of_row=self.folds.of_row[kept])
        return Rows(self.entities[kept], targets, hidden[hidden[:, 0] >= 0], self.without, folds)

    def by_fold(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each fold with its rows. Without folds, all are in fold 0."""
        of_row = self.folds.of_row if self.folds else np.zeros(len(self), dtype=np.int8)
        return ((fold, np.flatnonzero(of_row == fold)) for fold in np.unique(of_row).tolist())
