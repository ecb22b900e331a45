"""The nodes close to an entity, which are the likeliest values that few others have."""

from __future__ import annotations

import numpy as np

from kb.arrays import owners, pieces, positions, run_starts, spans
from kb.graph import Snapshot

# Through a node with more edges than this, everything is close to everything.
_SMALL_DEGREE = 30


def nearby(snapshot: Snapshot, entities: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Sorted (row, node): for each entity the `limit` closest nodes within two edges."""

    def neighbours(rows: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        degrees = snapshot.degrees(nodes)
        return rows[owners(degrees)], snapshot.neighbours[spans(snapshot.offsets[nodes], degrees)]

    found = [np.zeros(0, np.int64)]
    for piece in pieces(snapshot.degrees(entities) * _SMALL_DEGREE // 3):
        rows, nodes = neighbours(np.arange(len(entities))[piece], entities[piece])
        is_small = snapshot.degrees(nodes) <= _SMALL_DEGREE
        further, ends = neighbours(rows[is_small], nodes[is_small])
        # A direct neighbour counts as three ways round.
        keys = np.concatenate([*[rows << 32 | nodes] * 3, further << 32 | ends])
        keys = keys[positions(snapshot.helpers, keys.astype(np.int32)) < 0]
        keys, ways = np.unique(keys, return_counts=True)
        keys = keys[np.lexsort((-ways, keys >> 32))]
        starts = run_starts(keys >> 32)
        found.append(keys[spans(starts, np.minimum(np.diff(starts, append=len(keys)), limit))])
    keys = np.sort(np.concatenate(found))
    return keys >> 32, keys.astype(np.int32)
