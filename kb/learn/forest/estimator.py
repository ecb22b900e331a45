"""A random forest for a binary label over sparse, non-negative features.

Statistically it is scikit-learn's `RandomForestClassifier`. It differs in cost: a split takes
time for the non-zeros of the columns tried, not for every row of the node.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from kb.errors import InputError, StoreError
from kb.learn.forest.layout import LARGEST_SIZE, steps_taken

_NODE_DTYPES = {
    "columns": np.int32,
    "thresholds": np.float32,
    "right": np.uint32,
    "sizes": np.uint16,
    "probabilities": np.float32,
}
_DTYPES = {**_NODE_DTYPES, "roots": np.uint32, "group_ids": np.int64, "in_bag": np.uint8}
_DAMAGED = "The stored forest is damaged. Delete it and train again."

_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False, repr=False)
class Forest:
    """Fitted trees, as flat arrays with one item per node. Make one with `fit` or `from_arrays`."""

    n_columns: int
    roots: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    right: np.ndarray
    sizes: np.ndarray
    probabilities: np.ndarray
    group_ids: np.ndarray  # Sorted; empty if fitted without groups.
    in_bag: np.ndarray  # A row per group and a bit per tree.

    @classmethod
    def fit(
        cls,
        X: Any,
        y: ArrayLike,
        *,
        trees: int,
        max_features: str | int,
        min_samples_split: int = 2,
        seed: int,
        groups: ArrayLike | None = None,
        threads: int = 1,
    ) -> Forest:
        """Grow `trees` trees. With `groups`, an id per row, each bootstrap draws whole groups."""
        matrix = _checked_matrix(X)
        n_rows, n_columns = matrix.shape
        labels = np.asarray(y)
        if not n_rows or labels.shape != (n_rows,) or not np.isin(labels, (0, 1)).all():
            raise InputError("A forest needs at least one row, and a label of 0 or 1 for each.")
        if trees < 1 or min_samples_split < 2:
            raise InputError("Use trees >= 1 and min_samples_split >= 2.")
        if groups is None:
            group_ids, unit_of_row = np.empty(0, np.int64), np.arange(n_rows)
        else:
            group_ids, unit_of_row = np.unique(_checked_groups(groups, n_rows), return_inverse=True)
        tried = _columns_per_split(max_features, n_columns)
        grower = _Grower(matrix, labels, unit_of_row, tried, min_samples_split)
        seeds = np.random.SeedSequence(seed).spawn(trees)
        parts = _in_parts(lambda start, stop: grower.grow(seeds[start:stop]), trees, threads)
        grown = [tree for part in parts for tree in part]

        lengths = [len(tree["columns"]) for tree in grown]
        roots = (np.cumsum(lengths) - lengths).astype(np.uint32)
        for tree, root in zip(grown, roots, strict=True):
            tree["right"] += root
        arrays = {name: np.concatenate([tree.pop(name) for tree in grown]) for name in _NODE_DTYPES}
        in_bag = np.column_stack([tree["in_bag"][: len(group_ids)] for tree in grown])
        arrays.update(
            n_columns=np.array([n_columns], np.int64),
            roots=roots,
            group_ids=group_ids,
            in_bag=np.packbits(in_bag, axis=1),
        )
        return cls.from_arrays(arrays)

    def predict(
        self,
        X: Any,
        *,
        groups: ArrayLike | None = None,
        min_samples_split: int | None = None,
        threads: int = 1,
    ) -> np.ndarray:
        """P(y=1) for each row, whatever other rows are asked.

        With `groups`, a row asks only the trees that did not train on its group, and gets NaN
        if there are none. `min_samples_split` answers as a forest grown with that setting.
        """
        from kb.learn.forest import kernels

        matrix = self._checked_rows(X)
        n_rows = matrix.shape[0]
        row_groups = None if groups is None else _checked_groups(groups, n_rows)
        smallest_split = _checked_cut(min_samples_split)
        indptr, indices, data = _kernel_arrays(matrix)
        block_rows = kernels.BLOCK_ROWS
        totals, votes = np.zeros(n_rows), np.zeros(n_rows)

        def predict_blocks(first_block: int, stop_block: int) -> None:
            holders = np.zeros(self.n_columns, np.uint64)
            starts = np.empty(self.n_columns, np.int64)
            stack_nodes, stack_rows = np.empty((2, block_rows), np.uint64)
            for start in range(first_block * block_rows, stop_block * block_rows, block_rows):
                stop = min(start + block_rows, n_rows)
                asked = np.zeros((len(self.roots), block_rows), bool)
                asked[:, : stop - start] = (
                    True if row_groups is None else self._out_of_bag(row_groups[start:stop]).T
                )
                votes[start:stop] = asked.sum(axis=0)[: stop - start]
                intact = kernels.sum_leaves(
                    indptr[start : stop + 1],
                    indices,
                    data,
                    np.packbits(asked, bitorder="little").view("<u8"),
                    self.roots,
                    *self._nodes,
                    smallest_split,
                    holders,
                    starts,
                    np.empty(indptr[stop] - indptr[start], np.float32),
                    stack_nodes,
                    stack_rows,
                    totals[start:stop],
                )
                if not intact:
                    raise StoreError(_DAMAGED)

        _in_parts(predict_blocks, math.ceil(n_rows / block_rows), threads)
        return np.divide(totals, votes, out=np.full(n_rows, np.nan), where=votes > 0)

    def contributions(
        self, x_row: Any, *, group: int | None = None, min_samples_split: int | None = None
    ) -> np.ndarray:
        """How far each column moved one row's probability. They sum to its change from the roots.

        A column that is zero in the row can contribute too, by its absence.
        """
        matrix = self._checked_rows(x_row.reshape(1, -1) if np.ndim(x_row) == 1 else x_row)
        if matrix.shape[0] != 1:
            raise InputError(f"Contributions are for one row at a time, not {matrix.shape[0]}.")
        roots = self._roots_for(group)
        row, smallest_split = matrix.toarray()[0], _checked_cut(min_samples_split)
        try:
            nodes, children = steps_taken(row, roots, *self._nodes[:4], smallest_split)
            changes = self.probabilities[children].astype(np.float64) - self.probabilities[nodes]
            totals = np.bincount(self.columns[nodes], changes, self.n_columns)
        except (IndexError, ValueError):
            raise StoreError(_DAMAGED) from None
        return totals / (len(roots) or np.nan)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The whole model as plain arrays, 18 bytes a node."""
        arrays = {name: getattr(self, name) for name in _DTYPES}
        return {**arrays, "n_columns": np.array([self.n_columns], np.int64)}

    @classmethod
    def from_arrays(cls, mapping: Mapping[str, np.ndarray]) -> Forest:
        """Wrap the result of `to_arrays` without copying it, so the arrays may be memory-mapped.

        Only shapes and types are checked here. The kernels check each node as they reach it.
        """
        try:
            arrays = {name: _read_only(mapping[name]) for name in _DTYPES}
            n_columns = mapping["n_columns"].item()
        except (KeyError, ValueError) as error:
            raise StoreError(_DAMAGED) from error
        roots, n_nodes = arrays["roots"], arrays["columns"].size
        if not (
            all(arrays[name].dtype == dtype for name, dtype in _DTYPES.items())
            and all(arrays[name].shape == (n_nodes,) for name in _NODE_DTYPES)
            and isinstance(n_columns, int)
            and n_columns >= 0
            and roots.ndim == arrays["group_ids"].ndim == 1
            and len(roots) > 0
            and roots.max() < n_nodes
            and arrays["in_bag"].shape == (len(arrays["group_ids"]), math.ceil(len(roots) / 8))
        ):
            raise StoreError(_DAMAGED)
        return cls(n_columns=n_columns, **arrays)

    @property
    def _nodes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.columns, self.thresholds, self.right, self.sizes, self.probabilities

    def _checked_rows(self, X: Any) -> sparse.csr_array:
        matrix = _checked_matrix(X)
        if matrix.shape[1] != self.n_columns:
            raise InputError(f"The forest takes {self.n_columns} columns, not {matrix.shape[1]}.")
        return matrix

    def _out_of_bag(self, groups: np.ndarray) -> np.ndarray:
        """For each group and each tree, whether the tree never saw the group."""
        if not len(self.group_ids):
            raise InputError("Out-of-bag scores need a forest that was fitted with groups.")
        at = np.searchsorted(self.group_ids, groups).clip(max=len(self.group_ids) - 1)
        in_bag = np.unpackbits(self.in_bag[at], axis=1, count=len(self.roots))
        return (in_bag == 0) | (self.group_ids[at] != groups)[:, None]

    def _roots_for(self, group: int | None) -> np.ndarray:
        if group is None:
            return self.roots
        return _read_only(self.roots[self._out_of_bag(_checked_groups([group], 1))[0]])


class _Grower:
    """The training data in the kernel's form, shared by all trees and threads."""

    def __init__(
        self,
        matrix: sparse.csr_array,
        labels: np.ndarray,
        unit_of_row: np.ndarray,
        max_features: int,
        min_samples_split: int,
    ) -> None:
        self.n_rows, self.n_columns = matrix.shape
        self.indptr, self.indices, data = _kernel_arrays(matrix)
        self.level_values = np.concatenate([np.zeros(1, np.float32), np.unique(data)])
        self.levels = np.searchsorted(self.level_values, data).astype(np.uint32)
        self.labels = labels.astype(np.uint8)
        self.unit_of_row = unit_of_row  # A bootstrap draws units: groups, or else single rows.
        self.limits = (int(max_features), int(min_samples_split))

    def grow(self, seeds: list[np.random.SeedSequence]) -> list[dict[str, np.ndarray]]:
        from kb.learn.forest import kernels

        n_units = self.unit_of_row.max() + 1
        nodes = np.empty((2 * self.n_rows, 7), np.int64)
        scratch = (
            np.zeros((3, self.n_columns + 1), np.uint32),
            np.zeros((4, len(self.level_values)), np.int64),
            np.empty(len(self.levels), np.int64),
            np.empty((self.n_rows, 2), np.int64),
        )
        trees = []
        for seed in seeds:
            random = np.random.default_rng(seed)
            draws = np.bincount(random.integers(n_units, size=n_units), minlength=n_units)
            weights = draws[self.unit_of_row].astype(np.int32)
            n_nodes = kernels.grow_tree(
                self.indptr,
                self.indices,
                self.levels,
                self.labels,
                weights,
                np.flatnonzero(weights).astype(np.uint32),
                *self.limits,
                random.integers(2**64, dtype=np.uint64),
                *scratch,
                nodes,
            )
            trees.append({**self._compact(nodes[:n_nodes]), "in_bag": draws > 0})
        return trees

    def _compact(self, nodes: np.ndarray) -> dict[str, np.ndarray]:
        columns, below, above, right, sizes, weight, positive = nodes.T
        low, high = self.level_values[below], self.level_values[above]
        middle = low / 2 + high / 2
        return {
            "columns": columns.astype(np.int32),
            # Between neighbouring floats the middle can round up to the higher one.
            "thresholds": np.where(middle < high, middle, low),
            "right": right.astype(np.uint32),
            "sizes": np.minimum(sizes, LARGEST_SIZE).astype(np.uint16),
            "probabilities": (positive / weight).astype(np.float32),
        }


def _checked_matrix(X: Any) -> sparse.csr_array:
    """`X` as float32 CSR with neither repeated entries nor stored zeros; `X` is left as it is."""
    matrix = sparse.csr_array(X, dtype=np.float32)
    if matrix.ndim != 2 or matrix.nnz >= 2**32:
        raise InputError("A forest takes a two-dimensional matrix of under 2**32 non-zeros.")
    matrix.check_format()
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    if matrix.nnz and not (matrix.data.min() > 0 and np.isfinite(matrix.data.max())):
        raise InputError("A forest's features must be finite and not negative.")
    return matrix


def _checked_groups(groups: ArrayLike, n_rows: int) -> np.ndarray:
    ids = np.asarray(groups)
    if ids.shape != (n_rows,) or (n_rows and ids.dtype.kind not in "iu"):
        raise InputError(f"groups must hold an integer for each of the {n_rows} rows.")
    return ids.astype(np.int64)


def _checked_cut(min_samples_split: int | None) -> int:
    if min_samples_split is None:
        return 2
    if not 2 <= min_samples_split <= LARGEST_SIZE:
        raise InputError(f"min_samples_split must be from 2 to {LARGEST_SIZE}.")
    return int(min_samples_split)


def _columns_per_split(max_features: str | int, n_columns: int) -> int:
    if max_features == "sqrt":
        return max(1, math.isqrt(n_columns))
    if max_features == "log2":
        return max(1, n_columns.bit_length() - 1)
    if isinstance(max_features, int | np.integer) and max_features >= 1:
        return min(max_features, n_columns)
    raise InputError(f'max_features is "sqrt", "log2" or a positive integer, not {max_features!r}.')


def _kernel_arrays(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # Unsigned indices spare numba its test for negative ones.
    indices = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return matrix.indptr.astype(np.int64), _read_only(indices), _read_only(matrix.data)


def _read_only(array: np.ndarray) -> np.ndarray:
    """A view of the one kind that the kernels are compiled for, in memory or memory-mapped."""
    view = np.require(np.asarray(array), requirements=["C", "A"]).view()
    view.flags.writeable = False
    return view


def _in_parts(work: Callable[[int, int], _Result], count: int, threads: int) -> list[_Result]:
    """Run `work(start, stop)` over consecutive parts of `range(count)`, one per thread."""
    parts = min(threads, count)
    if parts <= 1:
        return [work(0, count)]
    bounds = [count * part // parts for part in range(parts + 1)]
    with ThreadPoolExecutor(parts) as pool:
        return list(pool.map(work, bounds[:-1], bounds[1:]))
