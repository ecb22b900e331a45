"""Read edges from the snapshot, and tell which of them a row must not see."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kb.arrays import distinct, number, owners, pieces, positions, spans
from kb.graph.snapshot import Snapshot

HUB_DEGREE = 2048


class Edges(NamedTuple):
    """`sources` are positions in the array of nodes that was asked for, in ascending order."""

    sources: np.ndarray
    steps: np.ndarray
    neighbours: np.ndarray

    def where(self, kept: np.ndarray) -> Edges:
        rows = np.flatnonzero(kept)
        return Edges(*(field[rows] for field in self))


def reverse(allowed: np.ndarray) -> np.ndarray:
    """The same steps, as seen from their other end."""
    return allowed.reshape(-1, 2)[:, ::-1].ravel()


def step_range(allowed: np.ndarray) -> tuple[int, int]:
    """The first allowed step, and the one after the last."""
    steps = np.flatnonzero(allowed)
    return (steps[0], steps[-1] + 1) if len(steps) else (0, 0)


def flagged(snapshot: Snapshot, nodes: np.ndarray) -> np.ndarray:
    """A flag for each node of the graph: whether it is one of these."""
    flags = np.zeros(snapshot.node_count, dtype=bool)
    flags[nodes] = True
    return flags


def _edge_pieces(
    snapshot: Snapshot, nodes: np.ndarray, allowed: np.ndarray, into: np.ndarray | None = None
) -> Iterator[Edges]:
    """The allowed edges at some nodes; with `into`, only those that end at a flagged node."""
    firsts, degrees = _spans_to_read(snapshot, nodes, allowed)
    for piece in pieces(degrees):
        starts, lengths = firsts[piece], degrees[piece]
        cells = spans(starts, lengths)
        steps, neighbours = snapshot.steps[cells], snapshot.neighbours[cells]
        kept = allowed.take(steps)
        if into is not None:
            kept &= into.take(neighbours)
        found = Edges(owners(lengths) + piece.start, steps, neighbours).where(kept)
        if snapshot.unseen:
            by_node, by_step = snapshot.unseen
            leaving = by_step.take(found.steps) & by_node.take(nodes).take(found.sources)
            arriving = by_step.take(found.steps ^ 1) & by_node.take(found.neighbours)
            found = found.where(~(leaving | arriving))
        yield found


def _spans_to_read(
    snapshot: Snapshot, nodes: np.ndarray, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's first position and count of edges; at a hub, of the allowed range of steps."""
    starts, lengths = snapshot.offsets[nodes], snapshot.degrees(nodes)
    if not allowed.any():
        return starts[:0], lengths[:0]
    bounds = np.array(step_range(allowed), dtype=snapshot.steps.dtype)
    for hub in np.flatnonzero(lengths > HUB_DEGREE):
        low, high = snapshot.steps[starts[hub] : starts[hub] + lengths[hub]].searchsorted(bounds)
        starts[hub], lengths[hub] = starts[hub] + low, high - low
    return starts, lengths


def edges_at(
    snapshot: Snapshot, nodes: np.ndarray, allowed: np.ndarray, into: np.ndarray | None = None
) -> Edges:
    nothing = Edges(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.int32))
    found = zip(nothing, *_edge_pieces(snapshot, nodes, allowed, into), strict=True)
    return Edges(*map(np.concatenate, found))


class Hidden:
    """The edges that each row must not see, all of which touch the row's entity.

    `edges` has rows (row, subject, predicate, object).
    """

    def __init__(self, entities: np.ndarray, edges: np.ndarray, step_count: int) -> None:
        self._entities = entities
        self._step_count = step_count
        rows, subjects, predicates, objects = edges.T
        outgoing, incoming = subjects == entities[rows], objects == entities[rows]
        self._others, others = number(np.concatenate([objects[outgoing], subjects[incoming]]))
        steps = np.concatenate([2 * predicates[outgoing], 2 * predicates[incoming] + 1])
        rows = np.concatenate([rows[outgoing], rows[incoming]])
        self._codes = distinct(self._code(rows, steps, others))
        self._steps = np.zeros(step_count, dtype=bool)
        self._steps[steps] = self._steps[steps ^ 1] = True

    def _code(self, rows: np.ndarray, steps: np.ndarray, others: np.ndarray) -> np.ndarray:
        return (rows.astype(np.int64) * self._step_count + steps) * len(self._others) + others

    def allows(
        self, rows: np.ndarray, sources: np.ndarray, steps: np.ndarray, ends: np.ndarray
    ) -> np.ndarray:
        """Whether each row may take its step from a source node to an end node."""
        allowed = np.ones(len(rows), dtype=bool)
        suspects = np.flatnonzero(self._steps.take(steps))
        rows, sources, steps, ends = (field[suspects] for field in (rows, sources, steps, ends))
        entities = self._entities[rows]
        leaving = sources == entities
        others = positions(self._others, np.where(leaving, ends, sources))
        codes = self._code(rows, np.where(leaving, steps, steps ^ 1), others)
        touching = (leaving | (ends == entities)) & (others >= 0)
        allowed[suspects] = ~(touching & (positions(self._codes, codes) >= 0))
        return allowed
