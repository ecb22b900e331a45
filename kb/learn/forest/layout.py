"""How a forest's trees are laid out, and one row's way through them.

Sparse data gives lopsided trees: most splits send a few rows right (value > threshold) and all
the others, zeros included, left. So a tree is laid out as chains of left turns. A node's left
child is the next node, its right child starts a later chain, and each chain ends in a leaf.
"""

from __future__ import annotations

import numpy as np

LEAF = -1
LARGEST_SIZE = 65_535  # Node sizes are stored in 16 bits and saturate.
_AHEAD = np.arange(64)


def steps_taken(
    row: np.ndarray,
    roots: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    right: np.ndarray,
    sizes: np.ndarray,
    min_samples_split: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each node that a dense row passes, and the child that it goes on to.

    All trees advance together, a stretch of a chain at a time. That is quick enough for one row,
    and spares an explanation the second that numba takes to start. Raises IndexError if a tree is
    damaged.
    """
    nodes = roots.astype(np.int64)
    parents, children = [nodes[:0]], [nodes[:0]]
    while len(nodes):
        ahead = np.minimum(nodes[:, None] + _AHEAD, len(columns) - 1)
        is_end = (columns[ahead] == LEAF) | (sizes[ahead] < min_samples_split)
        stops = is_end | (row[np.maximum(columns[ahead], 0)] > thresholds[ahead])
        stops[:, -1] = True
        first = stops.argmax(axis=1)
        passed = ahead[first[:, None] > _AHEAD]
        nodes = (nodes + first)[~is_end[np.arange(len(nodes)), first]]
        following = np.where(row[columns[nodes]] > thresholds[nodes], right[nodes], nodes + 1)
        if (following <= nodes).any():
            raise IndexError("a tree leads back to an earlier node")
        parents += [passed, nodes]
        children += [passed + 1, following]
        nodes = following
    return np.concatenate(parents), np.concatenate(children)
