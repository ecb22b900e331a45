"""The compiled loop that trains a network."""

from __future__ import annotations

import numpy as np
from numba import njit

UNITS = 32
_FIRST_RATE = 0.02


@njit(cache=True, nogil=True)
def parts_of(numbers: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
    """Views of one array, in the order of a network's fields."""
    biases, onward, direct = width * UNITS, (width + 1) * UNITS, (width + 2) * UNITS
    into_units = numbers[:biases].reshape(width, UNITS)
    return (
        into_units,
        numbers[biases:onward],
        numbers[onward:direct],
        numbers[direct:-1],
        numbers[-1:],
    )


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def descend(
    numbers: np.ndarray,
    decay: np.ndarray,
    rows: np.ndarray,
    outcomes: np.ndarray,
    starts: np.ndarray,
    size: int,
) -> None:
    """Adam. `outcomes` has each row's truth, weight and offset; a step takes `size` rows."""
    steps, width = len(starts), rows.shape[1]
    gradient, mean, square = np.zeros_like(numbers), np.zeros_like(numbers), np.zeros_like(numbers)
    into_units, unit_biases, from_units, direct, bias = parts_of(numbers, width)
    by_into, by_unit_bias, by_from, by_direct, by_bias = parts_of(gradient, width)
    units, zero = np.empty((size, UNITS), np.float32), np.float32(0)
    for step in range(steps):
        first, last = starts[step], starts[step] + size
        batch, known = rows[first:last], outcomes[first:last]
        np.dot(batch, into_units, units)
        gradient.fill(0)
        for at in range(size):
            odds = bias[0] + known[at, 2]
            for unit in range(UNITS):
                units[at, unit] = max(units[at, unit] + unit_biases[unit], zero)
                odds += units[at, unit] * from_units[unit]
            for column in range(width):
                odds += batch[at, column] * direct[column]
            chance = 1 / (1 + np.exp(-max(odds, -60.0)))
            error = np.float32((chance - known[at, 0]) * known[at, 1] / size)
            by_bias[0] += error
            for column in range(width):
                by_direct[column] += error * batch[at, column]
            for unit in range(UNITS):
                by_from[unit] += error * units[at, unit]
                units[at, unit] = error * from_units[unit] if units[at, unit] > 0 else zero
                by_unit_bias[unit] += units[at, unit]
        np.dot(batch.T, units, by_into)
        done = step + 1.0
        rate = _FIRST_RATE * (1 - done / steps) * (1 - 0.99**done) ** 0.5 / (1 - 0.9**done)
        for at in range(len(numbers)):
            slope = gradient[at] + decay[at] * numbers[at]
            mean[at] += 0.1 * (slope - mean[at])
            square[at] += 0.01 * (slope * slope - square[at])
            numbers[at] -= rate * mean[at] / (np.sqrt(square[at]) + 1e-7)
            # A unit that has died decays into denormal numbers, which are very slow.
            if abs(numbers[at]) < 1e-12:
                numbers[at] = 0
            if abs(mean[at]) < 1e-20:
                mean[at] = 0
