"""A logistic regression with one small hidden layer beside it, for a few dense inputs.

It is smooth, unlike trees: it cannot pick out a single value of an input and learn it by heart.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import expit

_UNITS = 32
_BATCH_ROWS = 512
_PASSES = 15
_FEWEST_STEPS = 400
_FIRST_RATE = 0.02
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
        centre, scale = inputs.mean(axis=0), inputs.std(axis=0) + _LEAST_SCALE
        rows, (count, width) = (inputs - centre) / scale, inputs.shape
        weights, offsets = weights.astype(np.float32), offsets.astype(np.float32)
        # All parameters are views of one array, so that a step is a few operations.
        ends = np.cumsum([width * _UNITS, _UNITS, width, _UNITS, 1])
        numbers = np.zeros(ends[-1], np.float32)
        flat, from_units, direct, unit_biases, bias = np.split(numbers, ends[:-1])
        flat[:] = random.normal(size=len(flat)) / np.sqrt(width)
        into_units, decay = flat.reshape(width, _UNITS), np.zeros_like(numbers)
        decay[: ends[2]] = penalty / count
        mean, square = np.zeros((2, len(numbers)), np.float32)
        steps = max(_FEWEST_STEPS, _PASSES * count // _BATCH_ROWS)
        for step in range(1, steps + 1):
            drawn = random.integers(count, size=_BATCH_ROWS)
            batch = rows.take(drawn, axis=0)
            units = np.maximum(batch @ into_units + unit_biases, 0)
            odds = units @ from_units + batch @ direct + bias + offsets[drawn]
            errors = (expit(odds) - is_true[drawn]) * weights[drawn] / _BATCH_ROWS
            back = errors[:, None] * from_units * (units > 0)
            parts = (batch.T @ back).ravel(), errors @ units, errors @ batch, back.sum(axis=0)
            gradient = np.concatenate([*parts, errors.sum(keepdims=True)]) + decay * numbers
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            rate = _FIRST_RATE * (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            numbers -= rate * mean / (np.sqrt(square) + 1e-7)
        bounds = np.array([inputs.min(axis=0), inputs.max(axis=0)])
        return cls(bounds, centre, scale, into_units, unit_biases, from_units, direct, bias)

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
