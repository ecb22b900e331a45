"""EM for the shares of fixed word distributions in a text: pLSI with its topics held still."""

from __future__ import annotations

import numpy as np
from numba import njit

MAX_ITERATIONS = 200
TOLERANCE = 1e-4


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _shares(likelihood: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """`likelihood` is components by words; `frequency` sums to one."""
    components, length = likelihood.shape
    shares = np.full(components, 1 / components)
    ratio = np.empty(length)
    for _ in range(MAX_ITERATIONS):
        for word in range(length):
            ratio[word] = 1e-300
        for component in range(components):
            share = shares[component]
            for word in range(length):
                ratio[word] += share * likelihood[component, word]
        for word in range(length):
            ratio[word] = frequency[word] / ratio[word]
        change = 0.0
        for component in range(components):
            growth = 0.0
            for word in range(length):
                growth += ratio[word] * likelihood[component, word]
            change = max(change, abs(growth - 1) * shares[component])
            shares[component] *= growth
        if change < TOLERANCE:
            break
    return shares


@njit(cache=True, nogil=True)
def estimate_mixtures(
    text_starts: np.ndarray,
    text_words: np.ndarray,
    text_values: np.ndarray,
    starts: np.ndarray,
    components: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> np.ndarray:
    """The share of each candidate in its group's text, or NaN.

    `components` gives each candidate's row of `weights`, or -1; the last row joins every group
    unless it is empty.
    """
    result = np.full(len(components), np.nan)
    for group in range(len(starts) - 1):
        first, length = text_starts[group], text_starts[group + 1] - text_starts[group]
        size = starts[group + 1] - starts[group]
        likelihood = np.zeros((size + 1, length))
        frequency = np.zeros(length)
        members = np.empty(size + 1, dtype=np.int64)
        count = 0
        for member in range(size + 1):
            row = components[starts[group] + member] if member < size else len(weights) - 1
            if row < 0 or sums[row] <= 0:
                continue
            scale = 1 / sums[row]
            for word in range(length):
                weight = weights[row, text_words[first + word]]
                if weight > 0:
                    likelihood[count, word] = weight * scale
                    frequency[word] = text_values[first + word]
            members[count] = member
            count += 1
        # Words that no component can generate say nothing about the shares.
        explained = 0.0
        for word in range(length):
            explained += frequency[word]
        if explained == 0:
            continue
        for word in range(length):
            frequency[word] /= explained
        shares = _shares(likelihood[:count], frequency)
        for position in range(count):
            if members[position] < size:
                result[starts[group] + members[position]] = shares[position]
    return result
