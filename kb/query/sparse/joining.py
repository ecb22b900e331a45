"""Join the counts of batches into one matrix, with rows in their first order and a column a key."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from kb.arrays import moved_columns
from kb.parallel import spread


class Counted(NamedTuple):
    """A batch's counts, with the place in the whole matrix of each of their rows and columns."""

    matrix: sparse.csr_array
    rows: np.ndarray
    keys: np.ndarray


def join(batches: list[Counted], width: int, title: str) -> sparse.csr_array:
    """Empties `batches` on the way, to free their memory."""
    order = np.argsort(np.concatenate([batch.rows for batch in batches]))
    waiting = _handed_over(batches)

    def by_key(at: int) -> sparse.csr_array:
        matrix, _, keys = waiting.pop(at)
        return moved_columns(matrix, keys, width)

    return sparse.vstack(list(spread(by_key, list(waiting), title)), format="csr")[order]


def join_compiled(batches: list[Counted], width: int, title: str) -> sparse.csr_array:
    """As `join`, without its sorts and copies, for work that is worth loading a kernel."""
    from kb.query.sparse.joining_kernel import Part, Transposed, Whole, place_cells

    shape = sum(len(batch.rows) for batch in batches), width
    cell_count = sum(batch.matrix.nnz for batch in batches)
    bounds = np.zeros(shape[0] + 1, sparse.get_index_dtype(maxval=max(cell_count, *shape)))
    for batch in batches:
        bounds[batch.rows + 1] = np.diff(batch.matrix.indptr)
    np.cumsum(bounds, out=bounds)
    whole = Whole(np.empty(cell_count, bounds.dtype), np.empty(cell_count, np.float32))
    waiting = _handed_over(batches)

    def place(at: int) -> bool:
        """Returns whether some of the batch's columns have the same key."""
        matrix, rows, keys = waiting.pop(at)
        order = np.argsort(keys)
        cells = matrix.indptr, matrix.indices, matrix.data
        part = Part(len(rows), len(keys), *cells, keys, order, bounds[rows])
        spare = np.empty(matrix.nnz, np.int32), np.empty(matrix.nnz, np.float32)
        place_cells(part, Transposed(np.zeros(len(keys), np.int64), *spare), whole)
        return not np.diff(keys[order]).all()

    keys_repeat = list(spread(place, list(waiting), title))
    matrix = sparse.csr_array((whole.counts, whole.columns, bounds), shape=shape)
    if any(keys_repeat):
        matrix.sum_duplicates()
    return matrix


def _handed_over(batches: list[Counted]) -> dict[int, Counted]:
    waiting = dict(enumerate(batches))
    batches.clear()
    return waiting
