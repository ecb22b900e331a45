"""List the matches of a chain, hop by hop, a bounded piece at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from kb.arrays import Index, distinct, growing_slices, number, owners, pieces, positions, spans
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
    """For a pair query, `targets` has the node at which the walks of each row end."""

    def __init__(
        self,
        chain: Chain,
        hidden: Hidden,
        targets: np.ndarray | None,
        first_piece: int | None = None,
    ) -> None:
        self._first_piece = first_piece
        self._chain = chain
        self._snapshot = chain.snapshot
        self._hidden = hidden
        self._targets = targets

    def walks(self, rows: np.ndarray, entities: np.ndarray) -> Iterator[Walks]:
        return self._complete(Walks(rows, [entities], []))

    def _complete(self, walks: Walks) -> Iterator[Walks]:
        hop, plan = len(walks.steps), self._chain.plan
        if hop == len(plan.hops):
            yield walks
            return
        targets = None
        if self._targets is not None and hop == len(plan.hops) - 1:
            targets = self._targets[walks.rows]
        if path := plan.hops[hop].path:
            onward = self._along_path(walks, path)
        elif targets is not None:
            onward = self._to_targets(walks, targets)
        else:
            read = partial(self._edges, hop)
            onward = self._along_edges(walks.rows, walks.nodes[-1], read)
        for sources, steps, ends in onward:
            kept = self._chain.admits(hop, ends)
            if targets is not None:
                kept &= ends == targets[sources]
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
        """The hop's edges at the nodes. Before a last hop, only those that a target is next to."""
        snapshot, chain, into = self._snapshot, self._chain, None
        is_last_but_one = hop == len(chain.allowed) - 2 and not chain.plan.hops[-1].path
        if self._targets is not None and is_last_but_one:
            ends = distinct(self._targets)
            if snapshot.degrees(nodes).sum() > snapshot.degrees(ends).sum():
                back = edges_at(snapshot, ends, reverse(chain.allowed[-1]))
                into = flagged(snapshot, back.neighbours)
        return edges_at(snapshot, nodes, chain.allowed[hop], into)

    def _to_targets(self, walks: Walks, targets: np.ndarray) -> Iterator[Edges]:
        """The last hop of a pair query, read from whichever end has fewer edges."""
        snapshot, allowed, nodes = self._snapshot, self._chain.allowed[-1], walks.nodes[-1]
        sides = [number(nodes), number(targets)]
        backwards = snapshot.degrees(sides[0][0]).sum() > snapshot.degrees(sides[1][0]).sum()
        (members, member_of), far = (sides[1], nodes) if backwards else (sides[0], targets)
        allowed = reverse(allowed) if backwards else allowed
        found = edges_at(snapshot, members, allowed, flagged(snapshot, far))
        by_ends = Index(found.sources << 32 | found.neighbours)
        sources, edges = by_ends.matches(positions(by_ends.members, member_of << 32 | far))
        steps, ends = found.steps[edges] ^ int(backwards), targets[sources]
        visible = self._hidden.allows(walks.rows[sources], nodes[sources], steps, ends)
        yield Edges(sources, steps, ends).where(visible)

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
