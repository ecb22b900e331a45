"""List the matches of a chain, hop by hop, a bounded piece at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from kb.arrays import distinct, growing_slices, number, owners, pieces, positions, spans
from kb.query.sparse.chain import Chain
from kb.query.sparse.edges import Edges, Hidden, edges_at, flagged, reverse
from kb.query.sparse.plan import PropertyPath

# How many walks follow a property path together. What they reach is held at once.
_PATH_WALKS = 1 << 14


class Walks(NamedTuple):
    """For each walk: its row, the nodes passed so far and the steps between them."""

    rows: np.ndarray
    nodes: list[np.ndarray]
    steps: list[np.ndarray]

    def take(self, kept: np.ndarray | slice) -> Walks:
        nodes, steps = ([field[kept] for field in fields] for fields in (self.nodes, self.steps))
        return Walks(self.rows[kept], nodes, steps)


class Walker:
    """`target` is the one node at which all walks of a pair query end."""

    def __init__(
        self, chain: Chain, hidden: Hidden, target: int | None, first_piece: int | None = None
    ) -> None:
        self._first_piece = first_piece
        self._chain = chain
        self._snapshot = chain.snapshot
        self._hidden = hidden
        self._target = target

    def walks(self, rows: np.ndarray, entities: np.ndarray) -> Iterator[Walks]:
        return self._complete(Walks(rows, [entities], []))

    def _complete(self, walks: Walks) -> Iterator[Walks]:
        hop, plan = len(walks.steps), self._chain.plan
        if hop == len(plan.hops):
            yield walks
            return
        is_last = self._target is not None and hop == len(plan.hops) - 1
        if path := plan.hops[hop].path:
            onward = self._along_path(walks, path)
        else:
            read = partial(self._edges, hop)
            onward = self._along_edges(walks.rows, walks.nodes[-1], read)
        for sources, steps, ends in onward:
            kept = self._chain.admits(hop, ends)
            if is_last:
                kept &= ends == self._target
            for earlier, later in plan.different:
                if later == hop + 1:
                    kept &= walks.nodes[earlier][sources] != ends
            if kept.any():
                rows, nodes, taken = walks.take(sources[kept])
                yield from self._complete(Walks(rows, [*nodes, ends[kept]], [*taken, steps[kept]]))

    def _along_edges(
        self, rows: np.ndarray, nodes: np.ndarray, read: Callable[[np.ndarray], Edges]
    ) -> Iterator[Edges]:
        """Each node's edges are read once, however many walks have come to it."""
        members, member_of = number(nodes)
        found = read(members)
        counts = np.bincount(found.sources, minlength=len(members))
        starts, lengths = (np.cumsum(counts) - counts)[member_of], counts[member_of]
        for piece in pieces(lengths):
            every = spans(starts[piece], lengths[piece])
            owner = owners(lengths[piece]) + piece.start
            for part in growing_slices(len(every), self._first_piece):
                sources, taken = owner[part], every[part]
                steps, ends = found.steps[taken], found.neighbours[taken]
                visible = self._hidden.allows(rows[sources], nodes[sources], steps, ends)
                yield Edges(sources, steps, ends).where(visible)

    def _edges(self, hop: int, nodes: np.ndarray) -> Edges:
        """The hop's edges at the nodes. A target's own edges narrow them, if it has fewer."""
        snapshot, allowed = self._snapshot, self._chain.allowed[hop]
        hops_left = len(self._chain.allowed) - hop - 1
        if self._target is None or hops_left > 1 or self._chain.plan.hops[-1].path:
            return edges_at(snapshot, nodes, allowed)
        end = np.array([self._target], dtype=np.int32)
        if snapshot.degrees(nodes).sum() <= snapshot.degrees(end)[0]:
            found = edges_at(snapshot, nodes, allowed)
            return found if hops_left else found.where(found.neighbours == self._target)
        back = edges_at(snapshot, end, reverse(self._chain.allowed[-1]))
        if hops_left:
            return edges_at(snapshot, nodes, allowed, flagged(snapshot, back.neighbours))
        sources = positions(nodes, back.neighbours)
        hits = np.flatnonzero(sources >= 0)
        hits = hits[np.argsort(sources[hits], kind="stable")]
        return Edges(sources[hits], back.steps[hits] ^ 1, np.repeat(end, len(hits)))

    def _along_path(self, walks: Walks, path: PropertyPath) -> Iterator[Edges]:
        size = self._snapshot.node_count
        for first in range(0, len(walks.rows), _PATH_WALKS):
            sources = np.arange(first, min(first + _PATH_WALKS, len(walks.rows)))
            reached = self._reach(path, walks.rows, sources * size + walks.nodes[-1][sources])
            yield Edges(reached // size, np.zeros(len(reached), np.int32), reached % size)

    def _reach(self, path: PropertyPath, rows: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Where a property path leads. Both sets hold `walk * node_count + node`, sorted."""
        operator, *parts = path
        if operator == "step":
            return self._step(rows, start, *parts)
        if operator == "|":
            return distinct(np.concatenate([self._reach(part, rows, start) for part in parts]))
        if operator == "/":
            for part in parts:
                start = self._reach(part, rows, start)
            return start
        reached = frontier = self._reach(parts[0], rows, start)
        while operator != "?" and len(frontier):
            frontier = self._reach(parts[0], rows, frontier)
            frontier = frontier[positions(reached, frontier) < 0]
            reached = np.sort(np.concatenate([reached, frontier]))
        return reached if operator == "+" else distinct(np.concatenate([start, reached]))

    def _step(self, rows: np.ndarray, start: np.ndarray, iri: str, backwards: bool) -> np.ndarray:
        reached = [start[:0]]
        if iri in self._snapshot.predicate_numbers:
            step = 2 * self._snapshot.predicate_numbers[iri] + backwards
            allowed = self._chain.visible & (np.arange(len(self._chain.visible)) == step)
            walks, nodes = np.divmod(start, self._snapshot.node_count)
            read = partial(edges_at, self._snapshot, allowed=allowed)
            for sources, _, ends in self._along_edges(rows[walks], nodes, read):
                reached.append(distinct(walks[sources] * self._snapshot.node_count + ends))
        return distinct(np.concatenate(reached))
