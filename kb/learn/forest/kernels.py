"""Compiled loops that grow and walk trees, laid out as `layout` describes."""

from __future__ import annotations

import numpy as np
from numba import njit

from kb.learn.forest.layout import LEAF

BLOCK_ROWS = 64  # Rows walk a tree together, as the bits of one word.

_kernel = njit(cache=True, nogil=True, error_model="numpy")
# Helpers are only called from kernels; leaving out their Python wrappers shortens compilation.
_helper = njit(  # type: ignore[call-overload]
    cache=True, nogil=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True
)
_NONE = np.uint64(0)
_ONE = np.uint64(1)
_RANDOM_STEP = np.uint64(0x9E3779B97F4A7C15)


@_helper
def _random_below(state: np.uint64, bound: int) -> np.int64:
    """The SplitMix64 output for `state`, scaled to [0, bound)."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((state >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@_helper
def _count_bits(word: np.uint64) -> np.int64:
    word = word - ((word >> _ONE) & np.uint64(0x5555555555555555))
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@_helper
def _shell_sort(items: np.ndarray, count: int) -> None:
    """Sort `items[:count]`. Compiles far sooner than numba's own sort."""
    gap = count
    while gap > 1:
        gap = gap // 3 + 1 if gap > 8 else 1
        for end in range(gap, count):
            item = items[end]
            at = end
            while at >= gap and items[at - gap] > item:
                items[at] = items[at - gap]
                at -= gap
            items[at] = item


@_helper
def _index_columns(
    rows: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    levels: np.ndarray,
    candidates: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    entries: np.ndarray,
) -> int:
    """List the columns that `rows` use in `candidates`, and return how many there are.

    A column's (row, level) pairs go to `entries[starts[column]:stops[column]]`. `stops` must
    come in as zeros.
    """
    count = 0
    for row in rows:
        for at in range(indptr[row], indptr[row + 1]):
            column = indices[np.uint64(at)]
            # Branch-free, as whether a column is new cannot be predicted.
            candidates[np.uint64(count)] = column
            count += stops[column] == 0
            stops[column] += 1
    filled = 0
    for at in range(count):
        column = candidates[at]
        starts[column] = filled
        filled += stops[column]
        stops[column] = starts[column]
    for row in rows:
        for at in range(indptr[row], indptr[row + 1]):
            column = indices[np.uint64(at)]
            entries[stops[column]] = np.int64(row) << 32 | np.int64(levels[np.uint64(at)])
            stops[column] += 1
    return count


@_kernel
def grow_tree(
    indptr: np.ndarray,
    indices: np.ndarray,
    levels: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    members: np.ndarray,
    max_features: int,
    min_samples_split: int,
    state: np.uint64,
    column_space: np.ndarray,
    level_space: np.ndarray,
    entries: np.ndarray,
    tasks: np.ndarray,
    nodes: np.ndarray,
) -> int:
    """Grow a tree on the rows `members`, of positive `weights`, and return its number of nodes.

    `levels` are the ranks of the matrix's values, with level 0 for zero. Each row of `nodes`
    receives: column, levels below and above the threshold, right child, rows, weight and
    positive weight. `weights` and `members` are used up. The other arrays are scratch space, of
    which the two `*_space` arrays come in and go out with zero counters.
    """
    n_columns = column_space.shape[1] - 1
    candidates, starts, stops = column_space[0], column_space[1], column_space[2]
    seen, level_rows = level_space[0], level_space[1]
    level_weight, level_positive = level_space[2], level_space[3]

    # Waiting chains are a stack of (first, parent); the top one owns `members[first:top]`.
    # A row that has left the current chain is marked by a negated weight.
    top = len(members)
    tasks[0, 0], tasks[0, 1] = 0, -1
    n_tasks, n_nodes = 1, 0
    while n_tasks:
        n_tasks -= 1
        first, parent = tasks[n_tasks, 0], tasks[n_tasks, 1]
        if parent >= 0:
            nodes[parent, 3] = n_nodes
        size, weight, positive = top - first, 0, 0
        for at in range(first, top):
            row = members[at]
            weights[row] = abs(weights[row])
            weight += weights[row]
            positive += weights[row] * labels[row]
        n_indexed = 0
        if size >= min_samples_split and 0 < positive < weight:
            n_indexed = _index_columns(
                members[first:top], indptr, indices, levels, candidates, starts, stops, entries
            )
        n_candidates = n_indexed
        top = first

        while True:
            node = n_nodes
            n_nodes += 1
            nodes[node, 4], nodes[node, 5], nodes[node, 6] = size, weight, positive
            best_purity, best_column, below, above = -1.0, LEAF, 0, 0
            untried = n_candidates if size >= min_samples_split and 0 < positive < weight else 0
            drawn, any_varied = 0, False
            while untried and (drawn < max_features or not any_varied):
                # Columns that are not candidates are constant here, yet count as drawn.
                state += _RANDOM_STEP
                pick = _random_below(state, n_columns - drawn if drawn < max_features else untried)
                drawn += 1
                if pick >= untried:
                    continue
                untried -= 1
                column = candidates[pick]
                candidates[pick] = candidates[untried]
                candidates[untried] = column

                # Tally the column by level, dropping the rows that have left the chain.
                kept, n_seen = np.int64(starts[column]), np.int64(0)
                for at in range(starts[column], stops[column]):
                    entry = entries[np.uint64(at)]
                    row_id, level_id = np.uint32(entry >> 32), np.uint32(entry)
                    row_weight = weights[row_id]
                    if row_weight > 0:
                        entries[np.uint64(kept)] = entry
                        kept += 1
                        if level_rows[level_id] == 0:
                            seen[n_seen] = level_id
                            n_seen += 1
                        level_rows[level_id] += 1
                        level_weight[level_id] += row_weight
                        level_positive[level_id] += row_weight * labels[row_id]
                stops[column] = kept
                if n_seen + (kept - starts[column] < size) < 2:
                    n_candidates -= 1
                    candidates[untried] = candidates[n_candidates]
                    candidates[n_candidates] = column
                else:
                    any_varied = True

                _shell_sort(seen, n_seen)
                right_size, right_weight, right_positive = 0, 0.0, 0.0
                for at in range(n_seen - 1, -1, -1):
                    level = seen[at]
                    right_size += level_rows[level]
                    right_weight += level_weight[level]
                    right_positive += level_positive[level]
                    level_rows[level] = level_weight[level] = level_positive[level] = 0
                    if right_size < size:
                        # Greatest where the children's weighted Gini impurity is least.
                        left_positive = positive - right_positive
                        purity = left_positive * left_positive / (weight - right_weight)
                        purity += right_positive * right_positive / right_weight
                        if purity > best_purity:
                            best_purity, best_column, above = purity, column, level
                            below = seen[at - 1] if at else 0

            nodes[node, 0], nodes[node, 1], nodes[node, 2] = best_column, below, above
            nodes[node, 3] = 0
            if best_column == LEAF:
                break
            tasks[n_tasks, 0], tasks[n_tasks, 1] = top, node
            n_tasks += 1
            for at in range(starts[best_column], stops[best_column]):
                if np.uint32(entries[at]) >= above:
                    row_id = np.uint32(entries[at] >> 32)
                    members[top] = row_id
                    top += 1
                    size -= 1
                    weight -= weights[row_id]
                    positive -= weights[row_id] * labels[row_id]
                    weights[row_id] = -weights[row_id]
        for at in range(n_indexed):
            stops[candidates[at]] = 0
    return n_nodes


@_kernel
def sum_leaves(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    voters: np.ndarray,
    roots: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    right: np.ndarray,
    sizes: np.ndarray,
    probabilities: np.ndarray,
    min_samples_split: int,
    holders: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    stack_nodes: np.ndarray,
    stack_rows: np.ndarray,
    totals: np.ndarray,
) -> bool:
    """Add to `totals` the leaf probabilities of one block of rows; False if a tree is damaged.

    `voters[tree]` has a bit for each row that asks the tree. `holders[column]`, zero on the way
    in and out, gets a bit for each row with a value there. One AND then takes the whole block
    past a node, and only rows that hold the node's column are compared with its threshold.
    """
    n_rows = len(indptr) - 1
    for row in range(n_rows):
        for at in range(indptr[row], indptr[row + 1]):
            holders[indices[at]] |= _ONE << np.uint64(row)
    filled = 0
    for row in range(n_rows):
        for at in range(indptr[row], indptr[row + 1]):
            column = indices[at]
            rank = _count_bits(holders[column] & ((_ONE << np.uint64(row)) - _ONE))
            if rank == 0:
                starts[column] = filled
                filled += _count_bits(holders[column])
            values[starts[column] + rank] = data[at]

    n_nodes, n_columns = np.uint64(len(columns)), np.uint64(len(holders))
    for tree in range(len(roots)):
        # The stack holds disjoint, non-empty sets of rows, so BLOCK_ROWS places are enough.
        stack_nodes[0], stack_rows[0] = roots[tree], voters[tree]
        depth = 1
        while depth:
            depth -= 1
            node, walking = stack_nodes[depth], stack_rows[depth]
            while walking:
                if node >= n_nodes:
                    return False
                if columns[node] == LEAF or sizes[node] < min_samples_split:
                    while walking:
                        totals[_count_bits(~walking & (walking - _ONE))] += probabilities[node]
                        walking &= walking - _ONE
                    break
                tested = np.uint64(columns[node])
                if tested >= n_columns:
                    return False
                holding = holders[tested] & walking
                if holding:
                    leaving = _NONE
                    while holding:
                        earlier = ~holding & (holding - _ONE)
                        value = values[starts[tested] + _count_bits(holders[tested] & earlier)]
                        leaving |= (earlier + _ONE) * np.uint64(value > thresholds[node])
                        holding &= holding - _ONE
                    if leaving:
                        if right[node] <= node:
                            return False
                        stack_nodes[depth], stack_rows[depth] = right[node], leaving
                        depth += 1
                        walking ^= leaving
                node += _ONE

    for at in range(indptr[0], indptr[n_rows]):
        holders[indices[at]] = _NONE
    return True
