"""Count the simple paths between pairs without listing them."""

from __future__ import annotations

from itertools import combinations

import numpy as np
from scipy import sparse

from kb.arrays import distinct, spans
from kb.graph.snapshot import Snapshot
from kb.query.rows import Rows
from kb.query.sparse.chain import Chain
from kb.query.sparse.path_tables import Graph, Pairs, Tables
from kb.query.sparse.plan import Plan
from kb.query.sparse.tally import Tally

_LONGEST = 3
_FEWEST_EDGES = 1 << 17
_SPEEDUP = 8  # Roughly, for each edge, of the kernel over listing.
# By the number of hops. Unused room takes no memory, while too little costs a fresh start.
_ROOM_PER_EDGE = {1: 0.25, 2: 0.5, 3: 6}


def suits_kernel(snapshot: Snapshot, plan: Plan, rows: Rows) -> bool:
    """Where few edges are to be read, listing the paths takes less than loading the kernel."""
    if rows.targets is None or not _is_simple_path(plan):
        return False
    degrees = snapshot.degrees(rows.entities)
    first_hops = degrees.sum()
    if len(plan.hops) == _LONGEST:
        if first_hops >= _FEWEST_EDGES:
            return True
        near = snapshot.neighbours[spans(snapshot.offsets[rows.entities], degrees)]
        return snapshot.degrees(near).sum() >= _SPEEDUP * _FEWEST_EDGES
    # The kernel reads all the targets' edges, where listing reads the side that has fewer.
    last_hops = snapshot.degrees(distinct(rows.targets)).sum()
    return first_hops >= max(_FEWEST_EDGES, last_hops // _SPEEDUP)


def _is_simple_path(plan: Plan) -> bool:
    """Whether the plan joins a pair by a few plain edges through distinct, unnamed nodes."""
    is_simple = set(map(tuple, plan.different)) >= set(combinations(range(len(plan.hops) + 1), 2))
    is_plain = not plan.key_nodes and not any(hop.path for hop in plan.hops)
    return len(plan.hops) <= _LONGEST and is_simple and is_plain


def count_paths(chain: Chain, rows: Rows) -> Tally:
    """Rows of one target should be together. Hidden edges must be in the order of their rows."""
    from kb.query.sparse.path_kernel import fill_cells

    graph, pairs = Graph.of(chain), Pairs.of(rows)
    room = int(_ROOM_PER_EDGE[graph.hop_count] * chain.snapshot.degrees(rows.entities).sum())
    while not fill_cells(graph, pairs, tables := Tables.empty(chain, pairs, room)):
        room = max(4 * tables.cells.room, int(tables.onward.used[0]))
    return _tally(graph, tables)


def _tally(graph: Graph, tables: Tables) -> Tally:
    cells, base = tables.cells, max(graph.step_count, 1)
    kinds, first_steps = np.divmod(cells.column_numbers.decode(), base)
    later_steps = np.divmod(tables.tails.kind_numbers.decode(kinds), base)
    codes = np.array([first_steps, *later_steps[_LONGEST - graph.hop_count :]])
    for field in (cells.counts, cells.columns):
        field.resize(cells.used[0], refcheck=False)  # Gives back the spare room without a copy.
    shape = (len(cells.bounds) - 1, len(kinds))
    return Tally(sparse.csr_array((cells.counts, cells.columns, cells.bounds), shape=shape), codes)
