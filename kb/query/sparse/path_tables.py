"""What the path kernel reads and writes. It allocates nothing, so all its memory is made here.

Slots, items and kinds count from 1; 0 stands for none. A field called `used` is one number, in an
array so that the kernel can change it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kb.query.rows import Rows
from kb.query.sparse import edges
from kb.query.sparse.chain import Chain


class Graph(NamedTuple):
    """The snapshot as a chain sees it. Way `2 * hop` takes a hop, and the next takes it back."""

    offsets: np.ndarray
    steps: np.ndarray
    neighbours: np.ndarray
    step_count: int
    hop_count: int
    hub_degree: int
    allowed: np.ndarray  # For each way, a flag for each step.
    step_ranges: np.ndarray  # For each way, its first allowed step and the one after its last.
    barred_ranges: np.ndarray  # For each hop, the range of nodes that it may not end at.
    unseen_nodes: np.ndarray
    unseen_steps: np.ndarray

    @classmethod
    def of(cls, chain: Chain) -> Graph:
        snapshot, step_count = chain.snapshot, len(chain.visible)
        ways = [way for steps in chain.allowed for way in (steps, edges.reverse(steps))]
        barred = map(chain.barred, range(len(chain.allowed)))
        # A node's flag is read only after a step's flag was found set.
        unseen_nodes, unseen_steps = snapshot.unseen or (np.zeros(step_count, dtype=bool),) * 2
        return cls(
            snapshot.offsets,
            snapshot.steps,
            snapshot.neighbours,
            step_count,
            len(chain.allowed),
            edges.HUB_DEGREE,
            np.concatenate(ways).view(np.uint8),
            np.array([edges.step_range(way) for way in ways], dtype=np.int64).ravel(),
            np.array([(nodes.start, nodes.stop) for nodes in barred], dtype=np.int64).ravel(),
            unseen_nodes.view(np.uint8),
            unseen_steps.view(np.uint8),
        )


class Pairs(NamedTuple):
    """`hidden` holds row, subject, predicate and object of each edge, in the order of the rows."""

    row_count: int
    entities: np.ndarray
    targets: np.ndarray
    hidden_count: int
    hidden: np.ndarray

    @classmethod
    def of(cls, rows: Rows) -> Pairs:
        entities, targets = (
            np.ascontiguousarray(nodes, dtype=np.int32) for nodes in (rows.entities, rows.targets)
        )
        return cls(len(rows), entities, targets, len(rows.hidden), rows.hidden.ravel())


class Lists(NamedTuple):
    """For each slot a linked list of counted values. `used` goes on past `room` if it is full."""

    room: int
    used: np.ndarray
    newest: np.ndarray
    slots: np.ndarray
    older: np.ndarray
    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def empty(cls, slot_count: int, room: int) -> Lists:
        items = _unset(room), _unset(room), _unset(room, np.int64), _unset(room)
        return cls(room, _counter(), _zeros(slot_count), *items)


class Numbering(NamedTuple):
    """A chained hash table that numbers codes as they come. `used` is as for `Lists`."""

    room: int
    used: np.ndarray
    mask: int
    newest: np.ndarray
    older: np.ndarray
    codes: np.ndarray

    @classmethod
    def empty(cls, room: int) -> Numbering:
        mask = (1 << (room // 32).bit_length()) - 1  # Most of the room is seldom used.
        return cls(room, _counter(), mask, _zeros(mask), _unset(room), _unset(room, np.int64))

    def decode(self, numbers: np.ndarray | None = None) -> np.ndarray:
        return self.codes[1 : self.used[0] + 1] if numbers is None else self.codes[numbers]


class Slots(NamedTuple):
    """Numbers for the nodes that matter to one target, which keep all other tables small."""

    node_count: int
    used: np.ndarray
    of_node: np.ndarray
    nodes: np.ndarray
    wanted: np.ndarray  # Whether an entity's first hop leads here.


class Tails(NamedTuple):
    """A tail is the rest of a path after its first hop, and its kind is the steps that it takes.

    Slot `s` has `counts[i]` tails of `kinds[i]`, for `i` in `range(ends[s - 1], ends[s])`.
    """

    ends: np.ndarray
    kinds: np.ndarray
    counts: np.ndarray
    kind_numbers: Numbering
    # A running sum of tails: the kinds in it, and for each of those one more than its total.
    summed: np.ndarray
    totals: np.ndarray


class Cells(NamedTuple):
    """A CSR matrix. A column's code is `kind * step_count + first step`."""

    room: int
    used: np.ndarray
    bounds: np.ndarray
    columns: np.ndarray
    counts: np.ndarray
    column_numbers: Numbering


class Tables(NamedTuple):
    slots: Slots
    last: Lists  # The steps from a node to the target.
    onward: Lists  # The two steps from a node to the target, as one code.
    hidden: Lists  # The steps from one row's entity to a node that the row must not see.
    back: Lists  # The steps from a node back to one row's entity.
    tails: Tails
    cells: Cells

    @classmethod
    def empty(cls, chain: Chain, pairs: Pairs, room: int) -> Tables:
        """`room` bounds the tables whose size cannot be told beforehand."""
        snapshot = chain.snapshot
        first_hops = snapshot.degrees(pairs.entities)
        last_hops = int(snapshot.degrees(pairs.targets).max()) + 1
        wanted = int(first_hops.sum()) if len(chain.allowed) == 3 else 0
        size = min(snapshot.node_count, wanted + last_hops)
        room = max(room, last_hops)
        slots = _zeros(snapshot.node_count), _unset(size), _zeros(size, np.uint8)
        sums = _unset(room + 1), _unset(room + 1, np.int64)
        bounds, counts = _zeros(pairs.row_count), _unset(room, np.float32)
        return cls(
            Slots(snapshot.node_count, _counter(), *slots),
            last=Lists.empty(size, last_hops),
            onward=Lists.empty(size, room),
            hidden=Lists.empty(size, pairs.hidden_count),
            back=Lists.empty(size, int(first_hops.max())),
            tails=Tails(_zeros(size), _unset(room), _unset(room), Numbering.empty(room), *sums),
            cells=Cells(room, _counter(), bounds, _unset(room), counts, Numbering.empty(room)),
        )


def _counter() -> np.ndarray:
    return np.zeros(1, dtype=np.int64)


def _unset(last: int, dtype: type = np.int32) -> np.ndarray:
    return np.empty(last + 1, dtype=dtype)


def _zeros(last: int, dtype: type = np.int32) -> np.ndarray:
    return np.zeros(last + 1, dtype=dtype)
