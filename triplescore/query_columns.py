"""Features of several queries side by side, lined up by a number made from each one's name."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from kb.arrays import column_counts, moved_columns, positions

# A matrix, and the id of each of its columns.
Part = tuple[sparse.csr_array, np.ndarray]


def without_negatives(matrix: sparse.csr_array, ids: np.ndarray) -> Part:
    """The forest takes no negative values, so those of a column get a column of their own."""
    if not matrix.nnz or matrix.data.min() >= 0:
        return matrix, ids
    both = sparse.hstack([matrix.maximum(0), (-matrix).maximum(0)], format="csr")
    return both, np.concatenate([ids, ~ids])


def vocabulary_of(parts: Sequence[Part], min_rows: int = 1) -> np.ndarray:
    """The sorted ids of the features that at least `min_rows` rows have."""
    used = [ids[column_counts(one) >= min_rows] for one, ids in parts]
    return np.unique(np.concatenate([np.zeros(0, np.int64), *used]))


def lined_up(parts: Sequence[Part], vocabulary: np.ndarray, row_count: int) -> sparse.csr_array:
    """The parts side by side, with one column for each id of the vocabulary."""
    if not parts:
        return sparse.csr_array((row_count, len(vocabulary)), dtype=np.float32)
    matrices, ids = zip(*parts, strict=True)
    places = positions(vocabulary, np.concatenate(ids))
    return moved_columns(sparse.hstack(matrices, format="csr"), places, len(vocabulary))
