"""The compiled update loop: assumed-density filtering, a row at a time."""

from __future__ import annotations

import math

import numpy as np
from numba import njit

_kernel = njit(cache=True, nogil=True, error_model="numpy")

_TAIL = 5.0  # Standard deviations past which the normal's mass comes from a continued fraction.
_FAR_TAIL = 1e3  # Past this, under a millionth of the variance is left and the formula cancels.
_NARROW = 1e-6  # An interval this narrow is taken as a point.
_SMALLEST_SHRINK = 1e-16  # Rounding must not make a variance zero or negative.


@_kernel
def _hazard(x: float) -> float:
    """The normal density at `x` over the mass beyond it, for x >= _TAIL."""
    fraction = x
    for term in range(24, 0, -1):
        fraction = x + term / fraction
    return fraction


@_kernel
def truncate_normal(low: float, high: float) -> tuple[float, float, float, float]:
    """Cut a standard normal to (low, high), where one end may be infinite.

    Returns the mean, the share of variance removed, and the slopes of the log mass in `low` and
    in `high`. The slopes are given as 0 in the tails, so that outliers do not move thresholds.
    """
    if not high - low > _NARROW:
        return (low + high) / 2, 1.0, 0.0, 0.0
    # Masses are accurate on the negative side, where they are small rather than nearly 1.
    mirrored = low + high > 0
    if mirrored:
        low, high = -high, -low
    bounded = low > -math.inf
    if high > -_TAIL:
        mass = math.erfc(-high / math.sqrt(2))
        if bounded:
            mass -= math.erfc(-low / math.sqrt(2))
        scale = math.sqrt(2 / math.pi) / mass
        at_high = scale * math.exp(-high * high / 2)
        at_low = scale * math.exp(-low * low / 2) if bounded else 0.0
    else:
        density_ratio = math.exp((high - low) * (high + low) / 2)
        at_high = 1 / (1 / _hazard(-high) - density_ratio / _hazard(-low))
        at_low = at_high * density_ratio
    mean = at_low - at_high
    removed = 1.0
    if high > -_FAR_TAIL:
        removed = mean * mean + high * at_high - (low * at_low if bounded else 0.0)
        removed = min(max(removed, 0.0), 1.0)
    if high <= -_TAIL:
        at_low = at_high = 0.0
    return (-mean, removed, -at_high, at_low) if mirrored else (mean, removed, -at_low, at_high)


@_kernel
def _move_thresholds(
    edges: np.ndarray,
    covariance: np.ndarray,
    level: int,
    low_slope: float,
    high_slope: float,
    scratch: np.ndarray,
) -> None:
    """Take an online Newton step on the finite edges, after seeing `level`.

    The step is in the first threshold and the logarithms of the gaps. That keeps thresholds in
    order, and lets the gap of a long-absent level open again.
    """
    gradient, step = scratch[0], scratch[1]
    count = len(covariance)
    for at in range(count):
        slope = (low_slope if at < level else 0.0) + (high_slope if at <= level else 0.0)
        gradient[at] = slope * (edges[at + 1] - edges[at]) if at else slope
    surprise = 0.0
    for at in range(count):
        total = 0.0
        for other in range(count):
            total += covariance[at, other] * gradient[other]
        step[at] = total
        surprise += total * gradient[at]
    damping = 1 / (1 + surprise)
    before = edges[1]
    edges[1] += damping * step[0]
    for at in range(1, count):
        gap, before = edges[at + 1] - before, edges[at + 1]
        edges[at + 1] = edges[at] + gap * math.exp(min(damping * step[at], 1.0))
    for at in range(count):
        for other in range(count):
            covariance[at, other] -= damping * step[at] * step[other]


@_kernel
def update_beliefs(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    order: np.ndarray,
    feedback: np.ndarray,
    noise_variance: float,
    beliefs: np.ndarray,
    edges: np.ndarray,
    edge_covariance: np.ndarray,
) -> None:
    """Update `beliefs`, a (mean, variance) per column and last for the intercept, row by row.

    Without `edges`, feedback is the noisy score itself. With them it is a level k, meaning that
    the noisy score lies between edges k and k + 1. Edges are learned if they have a covariance.
    """
    intercept = np.uint32(len(beliefs) - 1)
    scratch = np.empty((2, len(edge_covariance)))
    for row in order:
        start, stop = indptr[row], indptr[row + 1]
        mean, variance = beliefs[intercept, 0], beliefs[intercept, 1] + noise_variance
        for at in range(start, stop):
            mean += data[at] * beliefs[indices[at], 0]
            variance += data[at] * data[at] * beliefs[indices[at], 1]
        scale = 1 / math.sqrt(variance)

        if len(edges):
            level = int(feedback[row])
            shift, removed, low_slope, high_slope = truncate_normal(
                (edges[level] - mean) * scale, (edges[level + 1] - mean) * scale
            )
            if len(edge_covariance):
                _move_thresholds(
                    edges, edge_covariance, level, low_slope * scale, high_slope * scale, scratch
                )
        else:
            shift, removed = (feedback[row] - mean) * scale, 1.0

        pull, shrink = shift * scale, removed / variance
        for at in range(start, stop):
            column = indices[at]
            reach = data[at] * beliefs[column, 1]
            beliefs[column, 0] += reach * pull
            beliefs[column, 1] *= max(1 - data[at] * reach * shrink, _SMALLEST_SHRINK)
        beliefs[intercept, 0] += beliefs[intercept, 1] * pull
        beliefs[intercept, 1] *= max(1 - beliefs[intercept, 1] * shrink, _SMALLEST_SHRINK)
