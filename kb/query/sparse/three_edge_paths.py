"""Count simple paths entity - a - b - target without listing them, by meeting in the middle.

For one target, `tails[a]` counts the ways a - b - target by their two steps. The entities' first
hops times `tails` counts all walks; those on which b is the entity itself are then taken off.
A simple path touches the entity only in its first hop, so no other hop can be a hidden edge.
"""

from __future__ import annotations

from itertools import combinations

import numpy as np
from scipy import sparse

from kb.arrays import Index, count, number, owners, positions, run_starts, spans
from kb.query.sparse.chain import Chain
from kb.query.sparse.edges import Edges, Hidden, edge_pieces, edges_at, flagged, reverse
from kb.query.sparse.tally import Tally

_SIMPLE = set(combinations(range(4), 2))


def can_meet(chain: Chain) -> bool:
    plan = chain.plan
    is_simple = len(plan.hops) == 3 and set(map(tuple, plan.different)) >= _SIMPLE
    fits_int64 = chain.snapshot.node_count * len(chain.visible) ** 2 < 1 << 63
    has_paths = any(hop.path for hop in plan.hops)
    return plan.is_pair and is_simple and fits_int64 and not plan.key_nodes and not has_paths


def count_paths(
    chain: Chain, hidden: Hidden, rows: np.ndarray, entities: np.ndarray, target: int
) -> Tally:
    snapshot, step_count = chain.snapshot, len(chain.visible)
    last = edges_at(snapshot, np.array([target]), reverse(chain.allowed[2]))
    last = last.where((last.neighbours != target) & chain.admits(1, last.neighbours))
    by_b, last_steps = Index(last.neighbours), last.steps ^ 1

    # The edges between the entities and some `a`: first hops, and second hops that come back.
    near = edges_at(snapshot, entities, chain.allowed[0] | reverse(chain.allowed[1]))
    # A head is one row with one step. The edges come sorted that way.
    head_starts = run_starts(near.sources * step_count + near.steps)
    head_rows, head_steps = near.sources[head_starts], near.steps[head_starts].astype(np.int64)
    a_nodes, near = _by_neighbour(chain, near, head_starts, entities, target)
    owner, steps = head_rows[near.sources], near.steps
    is_first = chain.allowed[0].take(steps)
    is_first &= hidden.allows(rows[owner], entities[owner], steps, a_nodes[near.neighbours])
    first = near.where(is_first)

    tail_codes, tails = _tails(chain, a_nodes, by_b, last_steps)
    heads = sparse.csc_array(
        (
            np.ones(len(first.sources), np.int64),
            first.sources,
            _bounds(first.neighbours, len(a_nodes)),
        ),
        shape=(len(head_starts), len(a_nodes)),
    )
    counts = heads.tocsr() @ tails

    head, second, returns = _returns(chain, near, owner, is_first)
    walk, edge = by_b.matches(positions(by_b.members, entities)[head_rows[head]])
    columns = positions(tail_codes, second[walk] * step_count + last_steps[edge])
    counts = counts - sparse.csr_array((returns[walk], (head[walk], columns)), shape=counts.shape)

    first_steps = np.repeat(head_steps, np.diff(counts.indptr))
    paths, columns = number(first_steps * len(tail_codes) + counts.indices)
    first_step, tail = np.divmod(paths, max(len(tail_codes), 1))
    row_bounds = counts.indptr[_bounds(head_rows, len(rows))].astype(np.int32)
    matrix = sparse.csr_array(
        (counts.data.astype(np.float32), columns.astype(np.int32), row_bounds),
        shape=(len(rows), len(paths)),
    )
    return Tally(matrix, np.array([first_step, *np.divmod(tail_codes[tail], step_count)]))


def _bounds(ordered: np.ndarray, size: int) -> np.ndarray:
    """Where each of the numbers below `size` begins in an ascending array, and where it ends."""
    return np.append(0, np.cumsum(np.bincount(ordered, minlength=size)))


def _by_neighbour(
    chain: Chain, near: Edges, head_starts: np.ndarray, entities: np.ndarray, target: int
) -> tuple[np.ndarray, Edges]:
    """The nodes that can be `a`, and the edges to them, from a head to a position among them.

    The edges are sorted by `a`, then by head.
    """
    head_of_edge = owners(np.diff(head_starts, append=len(near.steps)))
    starts = entities[near.sources]
    kept = np.flatnonzero((near.neighbours != starts) & (starts != target))
    by_a = Index(near.neighbours[kept])
    nodes = by_a.members
    # Many nodes are dead ends: their one edge is the one that led to them.
    leads_on = (chain.snapshot.degrees(nodes) > 1) & (nodes != target) & chain.admits(0, nodes)
    a, edge = by_a.matches(np.flatnonzero(leads_on))
    edge = kept[edge]
    return nodes[leads_on], Edges(head_of_edge[edge], near.steps[edge], a)


def _tails(
    chain: Chain, a_nodes: np.ndarray, by_b: Index, last_steps: np.ndarray
) -> tuple[np.ndarray, sparse.csr_array]:
    """The pairs of steps that occur, and how often each leads from each `a` to the target."""
    snapshot, step_count, b_nodes = chain.snapshot, len(chain.visible), by_b.members
    from_a = snapshot.degrees(a_nodes).sum() <= snapshot.degrees(b_nodes).sum()
    near, far = (a_nodes, b_nodes) if from_a else (b_nodes, a_nodes)
    allowed = chain.allowed[1] if from_a else reverse(chain.allowed[1])
    found = [np.empty(0, np.int64)]
    for middle in edge_pieces(snapshot, near, allowed, flagged(snapshot, far)):
        if (loops := near[middle.sources] == middle.neighbours).any():
            middle = middle.where(~loops)
        ends = positions(far, middle.neighbours)
        a, b = (middle.sources, ends) if from_a else (ends, middle.sources)
        code = a.astype(np.int64) * step_count + (middle.steps if from_a else middle.steps ^ 1)
        edge, last = by_b.matches(b)
        found.append(code[edge] * step_count + last_steps[last])
    codes, counts = count(np.concatenate(found))
    a, codes = np.divmod(codes, max(step_count, 1) ** 2)
    codes, columns = number(codes)
    cells = (counts, columns, _bounds(a, len(a_nodes)))
    return codes, sparse.csr_array(cells, shape=(len(a_nodes), len(codes)))


def _returns(
    chain: Chain, near: Edges, rows: np.ndarray, is_first: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The walks entity - a - entity, counted by their head and their second step."""
    starts = run_starts(near.neighbours << 32 | rows)
    lengths = np.diff(starts, append=len(rows))
    # The way back is any edge of the run that joins the same row and the same `a`.
    run = owners(lengths)[is_first]
    heads = np.repeat(near.sources[is_first], lengths[run])
    seconds = near.steps[spans(starts[run], lengths[run])] ^ 1
    codes, counts = count((heads * len(chain.visible) + seconds)[chain.allowed[1].take(seconds)])
    heads, seconds = np.divmod(codes, max(len(chain.visible), 1))
    return heads, seconds, counts
