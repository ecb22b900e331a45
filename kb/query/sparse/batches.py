"""Deal rows into batches of bounded size, which can be counted side by side."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kb import arrays
from kb.arrays import pieces, run_starts
from kb.graph.snapshot import Snapshot
from kb.query.rows import Rows, stable_order

# Enough batches to keep the cores busy to the end, unless they would be too small to pay.
_SHARES = 12
_FEWEST_EDGES = 1 << 16


def deal(snapshot: Snapshot, rows: Rows, members: np.ndarray, mix: bool) -> list[np.ndarray]:
    """Batches of the members, in which rows of one target are together; others too if `mix`."""
    if rows.targets is not None:
        members = members[stable_order(rows.targets[members])]
    groups = [members]
    if rows.targets is not None and not mix:
        groups = np.split(members, run_starts(rows.targets[members])[1:])
    return [group[piece] for group in groups for piece in pieces(_loads(snapshot, rows, group))]


def deal_by_target(snapshot: Snapshot, rows: Rows, members: np.ndarray) -> list[np.ndarray]:
    """Several batches of like size, largest first, that part a target's rows only if they must."""
    assert rows.targets is not None
    members = members[stable_order(rows.targets[members])]
    targets, loads = rows.targets[members], _loads(snapshot, rows, members)
    starts = run_starts(targets)
    target_loads = np.add.reduceat(loads, starts) + snapshot.degrees(targets[starts])
    # Each batch has a table of all nodes, which must cost little beside its edges.
    share = max(target_loads.sum() // _SHARES, _FEWEST_EDGES, snapshot.node_count // 8)
    scaled = target_loads * max(arrays.PIECE / share, 1)
    bounds = np.append(starts, len(members))
    shares = sorted(pieces(scaled), key=lambda some: -scaled[some].sum())
    runs = [slice(bounds[some.start], bounds[some.stop]) for some in shares]
    return [members[run][piece] for run in runs for piece in pieces(loads[run])]


def split(rows: Rows, batches: list[np.ndarray]) -> Iterator[Rows]:
    """The rows of each batch, with the hidden edges in the order of their rows."""
    hidden = rows.take(np.concatenate(batches)).hidden
    bounds = np.cumsum([0, *map(len, batches)])
    hidden_bounds = np.searchsorted(hidden[:, 0], bounds)
    for at, batch in enumerate(batches):
        own = hidden[hidden_bounds[at] : hidden_bounds[at + 1]]
        own[:, 0] -= bounds[at]
        targets = None if rows.targets is None else rows.targets[batch]
        yield Rows(rows.entities[batch], targets, own, rows.without)


def _loads(snapshot: Snapshot, rows: Rows, members: np.ndarray) -> np.ndarray:
    return snapshot.degrees(rows.entities[members]) + 1
