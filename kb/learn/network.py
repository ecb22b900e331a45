"""A logistic regression with one small hidden layer beside it, for a few dense inputs.

It is smooth, unlike trees: it cannot pick out a single value of an input and learn it by heart.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

_BATCH_ROWS = 512
_PASSES = 15
_FEWEST_STEPS = 400
# Added to each input's deviation, so that one which hardly varies is not blown up.
_LEAST_SCALE = 0.05


@dataclass(frozen=True)
class Network:
    """Inputs are held within the range of those seen in training, and then standardised."""

    bounds: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    into_units: np.ndarray
    unit_biases: np.ndarray
    from_units: np.ndarray
    direct: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(
        cls,
        inputs: np.ndarray,
        is_true: np.ndarray,
        weights: np.ndarray,
        offsets: np.ndarray,
        *,
        penalty: float,
        random: np.random.Generator,
    ) -> Network:
        """Learn what to add to `offsets`, which are log odds, by Adam on the weighted log loss."""
        from kb.learn.network_steps import UNITS, descend, parts_of

        centre, scale = inputs.mean(axis=0), inputs.std(axis=0) + _LEAST_SCALE
        count, width = inputs.shape
        numbers = np.zeros((width + 2) * UNITS + width + 1, np.float32)
        parts, decay = parts_of(numbers, width), np.full_like(numbers, penalty / count)
        parts[0][:] = random.normal(size=(width, UNITS)) / np.sqrt(width)
        for biases in parts_of(decay, width)[1::3]:
            biases[:] = 0
        steps = max(_FEWEST_STEPS, _PASSES * count // _BATCH_ROWS)
        # Rows are shuffled once and laid out as a ring, so that a batch is one stretch of memory.
        ring = np.resize(random.permutation(count), count + _BATCH_ROWS)
        rows = inputs.take(ring, axis=0).astype(np.float32, copy=False)
        rows -= centre
        rows /= scale
        outcomes = np.column_stack([is_true, weights, offsets]).astype(np.float32)[ring]
        starts = np.arange(steps) * _BATCH_ROWS % count
        descend(numbers, decay, rows, outcomes, starts, _BATCH_ROWS)
        return cls(np.array([inputs.min(axis=0), inputs.max(axis=0)]), centre, scale, *parts)

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """What to add to each row's offset."""
        # In double precision, so that a row's answer owes nothing visible to its place in a batch.
        rows = (np.clip(inputs, *self.bounds).astype(float) - self.centre) / self.scale
        units = np.maximum(rows @ self.into_units + self.unit_biases, 0)
        return (units @ self.from_units + rows @ self.direct + self.bias).astype(np.float32)

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}_{part}": array for part, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, name: str, arrays: Mapping[str, np.ndarray]) -> Network:
        return cls(*(arrays[f"{name}_{part.name}"] for part in fields(cls)))
