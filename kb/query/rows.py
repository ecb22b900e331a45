"""The rows that a query is asked about."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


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
