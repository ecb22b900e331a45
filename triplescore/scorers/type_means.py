"""The mean of some value over the other stored pairs of a pair's type."""

from __future__ import annotations

import numpy as np

from kb.arrays import positions
from triplescore.candidates import Candidates, pair_keys
from triplescore.task import Task

# A type with few holders is taken to be like the others, with the weight of this many.
_PRIOR_HOLDERS = 5


class TypeMeans:
    """`values` has one for each stored pair, or NaN."""

    def __init__(self, task: Task, values: np.ndarray) -> None:
        self._task = task
        self._own = np.append(np.nan_to_num(values), 0), np.append(~np.isnan(values), False)
        types = np.append(positions(task.types, task.stored.types), len(task.types))
        self._sums, self._counts = (np.bincount(types, own) for own in self._own)
        self.overall = self._sums.sum() / max(self._counts.sum(), 1)

    def of(self, candidates: Candidates) -> np.ndarray:
        task = self._task
        types = positions(task.types, candidates.types)
        rows = positions(task.stored_keys, pair_keys(candidates.entities, candidates.types))
        total = self._sums[types] - self._own[0][rows] + _PRIOR_HOLDERS * self.overall
        return total / (self._counts[types] - self._own[1][rows] + _PRIOR_HOLDERS)
