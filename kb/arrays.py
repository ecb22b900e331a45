"""Joins and groupings of integer arrays, in pieces of bounded size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

# How many edges or walks are in hand at once.
PIECE = 1 << 22
# Filling this many cells of a dense array costs less than one search in a sparse row.
_DENSE_CELLS_PER_VALUE = 12


def pieces(sizes: np.ndarray) -> Iterator[slice]:
    """Consecutive slices whose sizes add up to at most `PIECE`, or that hold one item."""
    ends = np.cumsum(sizes)
    start = 0
    while start < len(sizes):
        room = ends[start] - sizes[start] + PIECE
        stop = max(int(np.searchsorted(ends, room, side="right")), start + 1)
        yield slice(start, stop)
        start = stop


def growing_slices(length: int, first: int | None) -> Iterator[slice]:
    """Slices that start small and grow, for a caller that may stop early; else one for all."""
    start, size = 0, first or length
    while start < length:
        yield slice(start, start + size)
        start, size = start + size, 8 * size


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Every position of every span, in order."""
    found = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    found += np.arange(len(found))
    return found


def owners(lengths: np.ndarray) -> np.ndarray:
    """For every position of every span, the number of its span."""
    return np.repeat(np.arange(len(lengths)), lengths)


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    begins = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=begins[1:])
    return np.flatnonzero(begins)


def count(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and how often each occurs."""
    return np.unique(values, return_counts=True)


def distinct(values: np.ndarray) -> np.ndarray:
    return count(values)[0]


def positions(sorted_values: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Where each value stands in a sorted array, or -1."""
    if not len(sorted_values):
        return np.full(len(values), -1)
    found = np.minimum(np.searchsorted(sorted_values, values), len(sorted_values) - 1)
    return np.where(sorted_values[found] == values, found, -1)


def places_in(members: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Like `positions`, for members in any order."""
    order = np.argsort(members)
    return np.append(order, -1)[positions(members[order], values)]


def cells_at(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The value at each row and column of a matrix with sorted rows; 0 in a row of -1."""
    is_used = np.zeros(matrix.shape[0] + 1, dtype=bool)
    is_used[rows] = True
    used = np.flatnonzero(is_used[:-1])
    if len(used) * matrix.shape[1] > _DENSE_CELLS_PER_VALUE * len(rows):
        return _searched_cells(matrix, rows, columns)
    dense = np.zeros((len(used) + 1, matrix.shape[1]), matrix.dtype)
    matrix[used].toarray(out=dense[:-1])
    starts = (np.cumsum(is_used) - is_used) * matrix.shape[1]
    return dense.take(starts[rows] + columns)


def _searched_cells(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """SciPy's own indexing reads a whole row for each cell, unless very many are asked for."""
    found, order = np.zeros(len(rows), matrix.dtype), np.argsort(rows, kind="stable")
    for own in np.split(order, run_starts(rows[order])[1:]):
        if len(own) and (row := rows[own[0]]) >= 0:
            cells = slice(*matrix.indptr[row : row + 2])
            places = positions(matrix.indices[cells], columns[own].astype(matrix.indices.dtype))
            found[own[places >= 0]] = matrix.data[cells][places[places >= 0]]
    return found


def number(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and the position of each value among them."""
    # `np.unique` takes half as much memory again.
    order = np.argsort(values)
    ordered = values[order]
    starts = run_starts(ordered)
    members = ordered[starts]
    del ordered
    ranks = np.zeros(len(values), sparse.get_index_dtype(maxval=len(values)))
    ranks[starts[1:]] = 1
    del starts
    places = np.empty_like(order)
    places[order] = np.cumsum(ranks, out=ranks)
    return members, places


def number_rows(table: np.ndarray | Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Like `number` for tuples, which are given and returned as one array for each field."""
    packed, size = np.zeros(len(table[0]), dtype=np.int64), 1
    for field in table:
        width = int(field.max(initial=0)) + 1
        if size * width >= 1 << 62:
            members, packed = number(packed)
            size = len(members)
        packed, size = packed.astype(np.int64, copy=False) * width + field, size * width
    members, places = number(packed)
    example = np.empty(len(members), dtype=np.int64)
    example[places] = np.arange(len(places))
    return np.array([field[example] for field in table]), places


def column_counts(matrix: sparse.csr_array) -> np.ndarray:
    """How many rows have each column. `bincount` would first copy all indices to 64 bits."""
    counts = np.zeros(matrix.shape[1], np.int64)
    np.add.at(counts, matrix.indices, 1)
    return counts


def commonest(totals: np.ndarray, limit: int) -> np.ndarray:
    """The sorted positions of the highest totals above 0; of equals, the first."""
    present = np.flatnonzero(totals)
    if len(present) > limit > 0:
        present = present[totals[present] >= np.partition(totals[present], -limit)[-limit]]
    return np.sort(present[np.argsort(-totals[present], kind="stable")[:limit]]).astype(np.int32)


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """A hash of each 64-bit number, with the factors of SplitMix64."""
    mixed = numbers.view(np.uint64)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0xBF58476D1CE4E5B9):
        mixed = (mixed ^ mixed >> 31) * np.uint64(factor)
    return mixed.view(np.int64)


def moved_columns(matrix: sparse.csr_array, places: np.ndarray, width: int) -> sparse.csr_array:
    """Column j moves to `places[j]`, or is dropped if that is -1. Those that meet are added."""
    if (places < 0).any():
        matrix, places = matrix[:, np.flatnonzero(places >= 0)], places[places >= 0]
    indices = places.astype(np.int32).take(matrix.indices)
    cells = (matrix.data.astype(np.float32), indices, matrix.indptr.astype(np.int32))
    moved = sparse.csr_array(cells, shape=(matrix.shape[0], width))
    moved.sum_duplicates()
    return moved


class Index:
    """The positions at which each value occurs in an array."""

    def __init__(self, values: np.ndarray) -> None:
        self.order = np.argsort(values, kind="stable")
        ordered = values[self.order]
        starts = run_starts(ordered)
        self.members = ordered[starts]
        # The extra, empty span at the end is where the -1 of a missing value points.
        self.starts = np.append(starts, len(values))
        self.lengths = np.diff(self.starts, append=len(values))

    def matches(self, located: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For positions among `members`, each match: a position there and one in the array."""
        lengths = self.lengths[located]
        return owners(lengths), self.order[spans(self.starts[located], lengths)]
