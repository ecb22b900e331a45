"""Count simple paths entity - a - b - target without listing them, by meeting in the middle.

For one target, `tails[a]` counts the ways a - b - target by their two steps. The entities' first
hops times `tails` counts all walks; those on which b is the entity itself are then taken off.
A simple path touches the entity only in its first hop, so no other hop can be a hidden edge.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from kb.query.arrays import Index, locate, number, run_starts
from kb.query.chain import Chain
from kb.query.edges import Edges, Hidden, edge_pieces, edges_at, reverse
from kb.query.tally import Tally

_SIMPLE = {(0, 1), (0, 2), (1, 2), (1, 3), (2, 3)}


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
    first = edges_at(snapshot, entities, chain.allowed[0])
    starts = entities[first.sources]
    kept = (first.neighbours != starts) & (first.neighbours != target)
    kept &= chain.admits(0, first.neighbours)
    kept &= hidden.allows(rows[first.sources], starts, first.steps, first.neighbours)
    if [0, 3] in chain.plan.different:
        kept &= starts != target
    first = first.where(kept)
    last = edges_at(snapshot, np.array([target]), reverse(chain.allowed[2]))
    last = last.where((last.neighbours != target) & chain.admits(1, last.neighbours))
    by_b, last_steps = Index(last.neighbours), last.steps ^ 1

    a_nodes, a_of_edge = number(first.neighbours)
    tail_codes, tails = _tails(chain, a_nodes, by_b, last_steps)
    # A head is one row with one first step. The edges come sorted that way.
    head_starts = run_starts(first.sources * step_count + first.steps)
    head_bounds = np.append(head_starts, len(a_of_edge))
    heads = sparse.csr_array(
        (np.ones(len(a_of_edge), np.int64), a_of_edge, head_bounds),
        shape=(len(head_starts), len(a_nodes)),
    )
    counts = heads @ tails

    edge, code = _returns(chain, entities, first, by_b, last_steps)
    head = np.repeat(np.arange(len(head_starts)), np.diff(head_bounds))[edge]
    returns = (np.ones(len(edge), np.int64), (head, locate(tail_codes, code)))
    counts = counts - sparse.csr_array(returns, shape=counts.shape)

    first_steps = np.repeat(first.steps[head_starts].astype(np.int64), np.diff(counts.indptr))
    paths, columns = number(first_steps * len(tail_codes) + counts.indices)
    first_step, tail = np.divmod(paths, max(len(tail_codes), 1))
    row_bounds = counts.indptr[
        np.searchsorted(first.sources[head_starts], np.arange(len(rows) + 1))
    ]
    matrix = sparse.csr_array(
        (counts.data.astype(np.float32), columns, row_bounds), shape=(len(rows), len(paths))
    )
    return Tally(matrix, np.array([first_step, *np.divmod(tail_codes[tail], step_count)]))


def _tails(
    chain: Chain, a_nodes: np.ndarray, by_b: Index, last_steps: np.ndarray
) -> tuple[np.ndarray, sparse.csr_array]:
    """The pairs of steps that occur, and how often each leads from each `a` to the target."""
    snapshot, step_count, b_nodes = chain.snapshot, len(chain.visible), by_b.members
    from_a = snapshot.degrees(a_nodes).sum() <= snapshot.degrees(b_nodes).sum()
    near, far = (a_nodes, b_nodes) if from_a else (b_nodes, a_nodes)
    allowed = chain.allowed[1] if from_a else reverse(chain.allowed[1])
    is_far = np.zeros(snapshot.node_count, dtype=bool)
    is_far[far] = True
    found = [np.empty(0, np.int64)]
    for middle in edge_pieces(snapshot, near, allowed, is_far):
        if (loops := near[middle.sources] == middle.neighbours).any():
            middle = middle.where(~loops)
        ends = locate(far, middle.neighbours)
        a, b = (middle.sources, ends) if from_a else (ends, middle.sources)
        code = a.astype(np.int64) * step_count + (middle.steps if from_a else middle.steps ^ 1)
        edge, last = by_b.matches(b)
        found.append(code[edge] * step_count + last_steps[last])
    ordered = np.concatenate(found)
    ordered.sort()
    starts = run_starts(ordered)
    a, codes = np.divmod(ordered[starts], max(step_count, 1) ** 2)
    codes, columns = number(codes)
    bounds = np.append(0, np.cumsum(np.bincount(a, minlength=len(a_nodes))))
    counts = np.diff(starts, append=len(ordered))
    return codes, sparse.csr_array((counts, columns, bounds), shape=(len(a_nodes), len(codes)))


def _returns(
    chain: Chain, entities: np.ndarray, first: Edges, by_b: Index, last_steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each walk entity - a - entity - target, as its first edge and the code of its tail."""
    snapshot = chain.snapshot
    as_b = locate(by_b.members, entities)
    linked = np.flatnonzero(as_b >= 0)
    back = edges_at(snapshot, entities[linked], reverse(chain.allowed[1]))
    back_rows = linked[back.sources]
    by_row_and_a = Index(first.sources * snapshot.node_count + first.neighbours)
    second, edge = by_row_and_a.join(back_rows * snapshot.node_count + back.neighbours)
    walk, last = by_b.matches(as_b[back_rows[second]])
    second_steps = back.steps[second[walk]].astype(np.int64) ^ 1
    return edge[walk], second_steps * len(chain.visible) + last_steps[last]
