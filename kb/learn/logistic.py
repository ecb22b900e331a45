"""L2 logistic regression as liblinear defines it, with all folds and all Cs solved together.

The loss is |w|^2 / 2 + C * sum(log(1 + exp(-y * w.x))), where x ends in a constant 1, so the
intercept is penalised too. The best w is a mix of the training rows, w = X'a. Newton's method
on `a` needs only products with the Gram matrix XX', and one matrix product serves every
problem: a fold is just a cost of zero on the rows it holds out.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import sparse

from kb.errors import InputError

DEFAULT_CS = tuple(np.logspace(-4, 4, 10))

# For liblinear's stopping rule. At its default, 1e-4, rounding off early can change the best C.
_TOLERANCE = 1e-5
_MAX_NEWTON_STEPS = 50
_MAX_CONJUGATE_STEPS = 100
_CONJUGATE_TOLERANCE = 0.1
_STRAGGLER_SHARE = 0.3
_MAX_LINE_SEARCH_STEPS = 30
_FLAT_SLOPE = 0.02  # As a share of the slope where the step starts.
# A stored Gram matrix pays while it has few cells per non-zero of X, and fits in 256 MB.
_GRAM_CELLS_PER_NON_ZERO = 30
_MAX_GRAM_ROWS = 8_000
_DENSE_COLUMN_SHARE = 0.1  # Columns in more rows than this are multiplied faster as dense.


@dataclass(frozen=True, eq=False)
class LogisticFit:
    """P(y=1) is `expit(X @ weights + intercept)`."""

    weights: np.ndarray
    intercept: float
    C: float


def fit_logistic_cv(
    X: Any, y: ArrayLike, *, Cs: ArrayLike = DEFAULT_CS, folds: int = 5
) -> LogisticFit:
    """Fit as `LogisticRegressionCV(solver="liblinear", cv=folds, scoring="accuracy")` does.

    There are no more folds than the rarer class has rows. If it has one, C is 1.
    """
    matrix, signs = _checked_problem(X, y)
    grid = _checked_cs(Cs)
    if folds < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, not {folds}.")
    rarest = int(min((signs > 0).sum(), (signs < 0).sum()))
    if rarest == 1:
        grid = np.ones(1)
    folds = max(2, min(folds, rarest))
    n_rows = len(signs)
    fold_of_row = _stratified_folds(signs, folds)
    trains = fold_of_row != np.arange(folds)[:, None]

    gram = _Gram(matrix)
    costs = (grid[:, None, None] * trains).reshape(-1, n_rows)
    mixes, decisions = _minimise(gram, signs, costs, np.zeros_like(costs))
    held_out = decisions.reshape(-1, folds, n_rows)[:, fold_of_row, np.arange(n_rows)]
    correct = (held_out > 0) == (signs > 0)
    best = int(np.argmax(sum(correct[:, ~train].mean(axis=1) for train in trains)))

    fold_mixes = mixes.reshape(-1, folds, n_rows)[best]
    start = fold_mixes.mean(axis=0, keepdims=True)
    mix = _minimise(gram, signs, np.full((1, n_rows), grid[best]), start)[0][0]
    return LogisticFit(matrix.T @ mix, float(mix.sum()), float(grid[best]))


class _Gram:
    """Multiplies by XX' + 1: as a stored matrix where that pays, else through X itself."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        n_rows = matrix.shape[0]
        self.rows = matrix.astype(np.float32)
        self.stored = None
        if n_rows <= _MAX_GRAM_ROWS and n_rows**2 <= _GRAM_CELLS_PER_NON_ZERO * matrix.nnz:
            frequency = np.bincount(matrix.indices, minlength=matrix.shape[1])
            common = frequency > max(2, _DENSE_COLUMN_SHARE * n_rows)
            dense, rare = self.rows[:, common].toarray(), self.rows[:, ~common]
            self.stored = dense @ dense.T
            _add_products(*_compressed(rare), *_compressed(rare.tocsc()), self.stored)

    def times(self, vectors: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(vectors.T, dtype=self.rows.dtype)
        if self.stored is None:
            product = self.rows @ (self.rows.T @ columns)
        else:
            product = self.stored @ columns
        # The intercept's part is by far the largest, so it stays in double precision.
        return np.add(product.T, vectors.sum(axis=1, keepdims=True), order="C")


def _compressed(matrix: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data


@njit(cache=True, nogil=True)
def _add_products(
    row_starts: np.ndarray,
    columns: np.ndarray,
    row_values: np.ndarray,
    column_starts: np.ndarray,
    rows: np.ndarray,
    column_values: np.ndarray,
    gram: np.ndarray,
) -> None:
    """Add XX' to `gram`, given X by rows and by columns. SciPy would build it as sparse first."""
    for row in range(len(gram)):
        products = gram[row]
        for at in range(row_starts[row], row_starts[row + 1]):
            column, value = columns[at], row_values[at]
            for other in range(column_starts[column], column_starts[column + 1]):
                products[rows[other]] += value * column_values[other]


def _minimise(
    gram: _Gram, signs: np.ndarray, costs: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Solve one problem per row of `costs`. Returns their mixes `a` and their decision values.

    Throughout, a vector `v` stands for the weights X'v, and `v_image` is XX'v. The dot product
    of two weight vectors is then `_dot(u, v_image)`.
    """
    mixes = start.copy()
    decisions = gram.times(mixes) if mixes.any() else np.zeros_like(mixes)
    pull_at_zero = costs * signs / 2
    balance = max(1, min((signs > 0).sum(), (signs < 0).sum())) / len(signs)
    goal = (_TOLERANCE * balance) ** 2 * np.abs(_dot(pull_at_zero, gram.times(pull_at_zero)))

    active = np.arange(len(costs))
    for _ in range(_MAX_NEWTON_STEPS):
        miss = _miss_probability(signs * decisions[active])
        pull = costs[active] * miss
        descent = pull * signs - mixes[active]
        descent_image = gram.times(descent)
        unsolved = _dot(descent, descent_image) > goal[active]
        active = active[unsolved]
        if not len(active):
            break
        curvature = (pull * (1 - miss))[unsolved]
        step, step_image = _newton_step(
            gram, curvature, descent[unsolved], descent_image[unsolved], goal[active] / 2
        )
        flat = _FLAT_SLOPE * np.abs(_dot(descent[unsolved], step_image))
        length = _step_length(signs, costs[active], decisions[active], step, step_image, flat)
        mixes[active] += length * step
        decisions[active] += length * step_image
    return mixes, decisions


def _newton_step(
    gram: _Gram,
    curvature: np.ndarray,
    residual: np.ndarray,
    residual_image: np.ndarray,
    negligible_error: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Solve (I + X'DX) step = residual roughly, by conjugate gradients; D is `curvature`."""
    step, step_image = np.zeros_like(residual), np.zeros_like(residual)
    direction, direction_image = residual, residual_image
    error = _dot(residual, residual_image)
    goal = np.maximum(_CONJUGATE_TOLERANCE**2 * error, negligible_error)
    active = np.arange(len(residual))
    for _ in range(_MAX_CONJUGATE_STEPS):
        bent = direction + curvature * direction_image
        length = (error / _dot(bent, direction_image))[:, None]
        step[active] += length * direction
        step_image[active] += length * direction_image
        residual = residual - length * bent
        residual_image = gram.times(residual)
        previous_error, error = error, _dot(residual, residual_image)
        carried = (error / previous_error)[:, None]
        direction = residual + carried * direction
        direction_image = residual_image + carried * direction_image
        going = error > goal[active]
        # A product for a few stragglers costs nearly as much as one for all, so they wait.
        if going.sum() <= _STRAGGLER_SHARE * len(step):
            break
        if not going.all():
            active, error, curvature = active[going], error[going], curvature[going]
            residual, direction = residual[going], direction[going]
            direction_image = direction_image[going]
    return step, step_image


def _step_length(
    signs: np.ndarray,
    costs: np.ndarray,
    decisions: np.ndarray,
    step: np.ndarray,
    step_image: np.ndarray,
    flat: np.ndarray,
) -> np.ndarray:
    """Find where along each step the loss's slope is within `flat`, by bracketed Newton steps.

    At a large C the best length may be well over 1, or so small that a longer step diverges.
    """
    margins, gains = signs * decisions, signs * step_image
    penalty_slope, penalty_curvature = _dot(step, decisions), np.abs(_dot(step, step_image))
    length = np.ones(len(step))
    low, high = np.zeros_like(length), np.full_like(length, 8.0)
    for _ in range(_MAX_LINE_SEARCH_STEPS):
        miss = _miss_probability(margins + length[:, None] * gains)
        pull = costs * miss * gains
        slope = penalty_slope + length * penalty_curvature - pull.sum(axis=1)
        found = np.abs(slope) <= flat
        if found.all():
            break
        low, high = np.where(slope < 0, length, low), np.where(slope < 0, high, length)
        proposed = length - slope / (penalty_curvature + _dot(pull, (1 - miss) * gains))
        proposed = np.where((low < proposed) & (proposed < high), proposed, (low + high) / 2)
        length = np.where(found, length, proposed)
    return np.where(found, length, low)[:, None]


def _miss_probability(margins: np.ndarray) -> np.ndarray:
    # NumPy's vectorised exp is several times faster than scipy's expit. The cap keeps products
    # clear of single precision's subnormal numbers, which are slow.
    return 1 / (1 + np.exp(np.minimum(margins, 40)))


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", left, right)


def _stratified_folds(signs: np.ndarray, folds: int) -> np.ndarray:
    """Each row's fold under scikit-learn's unshuffled `StratifiedKFold`."""
    like_first = signs == signs[0]
    dealt, count = np.arange(len(signs)) % folds, like_first.sum()
    fold_of_row = np.empty_like(dealt)
    fold_of_row[like_first] = np.sort(dealt[:count])
    fold_of_row[~like_first] = np.sort(dealt[count:])
    return fold_of_row


def _checked_problem(X: Any, y: ArrayLike) -> tuple[sparse.csr_array, np.ndarray]:
    matrix, labels = sparse.csr_array(X, dtype=np.float64), np.asarray(y)
    if matrix.ndim != 2 or not np.isfinite(matrix.data).all():
        raise InputError("Logistic regression takes a two-dimensional matrix of finite numbers.")
    if labels.shape != matrix.shape[:1] or set(np.unique(labels)) != {0, 1}:
        raise InputError("Logistic regression needs a label of 0 or 1 per row, and some of each.")
    return matrix, np.where(labels == 1, 1.0, -1.0)


def _checked_cs(Cs: ArrayLike) -> np.ndarray:
    grid = np.asarray(Cs, dtype=float)
    if grid.ndim != 1 or not len(grid) or not (np.isfinite(grid) & (grid > 0)).all():
        raise InputError("Give one or more values of C, each positive and finite.")
    return grid
