"""The inverse of a sparse matrix's penalised Gram matrix, and each row's leverage under it."""

from __future__ import annotations

import ctypes

import numpy as np
from numba import njit
from numba.extending import get_cython_function_address
from scipy import sparse

_TILE = 32


def invert_gram(
    rows: sparse.csr_array, weights: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """P, the inverse of X'WX plus the penalties, and x'Px for each row."""
    rows.sum_duplicates()
    cells = rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), rows.data
    matrix = np.diag(penalties.astype(np.float32))
    _add_products(matrix, *cells, weights)
    for routine in ("spotrf", "spotri"):
        _on_upper_triangle(routine, matrix)
    _mirror(matrix)
    return matrix, _leverages(matrix, *cells)


def _on_upper_triangle(routine: str, matrix: np.ndarray) -> None:
    """SciPy's own wrappers of LAPACK would stop all other threads meanwhile."""
    address = get_cython_function_address("scipy.linalg.cython_lapack", routine)
    call = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)
    size, status = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    # To Fortran, the upper triangle of a C array is the lower one.
    call(b"L", size, matrix.ctypes.data, size, ctypes.byref(status))
    if status.value:
        raise np.linalg.LinAlgError(f"{routine} ended with status {status.value}")


@njit(cache=True, nogil=True)
def _add_products(
    gram: np.ndarray, starts: np.ndarray, columns: np.ndarray, data: np.ndarray, weights: np.ndarray
) -> None:
    for row in range(len(weights)):
        end = np.uint64(starts[row + 1])
        for first in range(np.uint64(starts[row]), end):
            line, factor = gram[columns[first]], data[first] * weights[row]
            for second in range(first, end):
                line[columns[second]] += factor * data[second]


@njit(cache=True, nogil=True)
def _mirror(matrix: np.ndarray) -> None:
    for top in range(0, len(matrix), _TILE):
        for column in range(top, len(matrix)):
            for row in range(top, min(top + _TILE, column)):
                matrix[column, row] = matrix[row, column]


@njit(cache=True, nogil=True)
def _leverages(
    inverse: np.ndarray, starts: np.ndarray, columns: np.ndarray, data: np.ndarray
) -> np.ndarray:
    found = np.empty(len(starts) - 1, np.float32)
    for row in range(len(found)):
        end, total = np.uint64(starts[row + 1]), 0.0
        for first in range(np.uint64(starts[row]), end):
            line, onward = inverse[columns[first]], 0.0
            for second in range(first, end):
                onward += line[columns[second]] * data[second]
            total += data[first] * (2 * onward - line[columns[first]] * data[first])
        found[row] = total
    return found
