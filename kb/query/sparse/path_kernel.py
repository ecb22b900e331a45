"""Compiled loops that count simple paths of up to three edges, by meeting in the middle.

The tails that lead from each node to a target are counted once for all rows of that target. A row
then adds up the tails of its entity's neighbours, less those that pass through the entity itself.
A simple path touches the entity only in its first hop, so no other hop can be a hidden edge.
Three edges run entity - a - b - target. `path_tables` describes the arguments.
"""

from __future__ import annotations

import numpy as np

from kb.query.sparse.compiling import inlined, kernel
from kb.query.sparse.path_tables import Cells, Graph, Lists, Numbering, Pairs, Slots, Tables, Tails

# Plain constants would have numba compile a helper once more for each value.
_ZERO, _AT_A, _AT_B = np.int64(0), np.False_, np.True_
_FIRST, _MIDDLE, _MIDDLE_BACK = np.int64(0), np.int64(2), np.int64(3)  # Ways.
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


@inlined
def _first_from(graph: Graph, start: int, stop: int, step: int) -> int:
    while start < stop:
        middle = (start + stop) >> 1
        if graph.steps[middle] < step:
            start = middle + 1
        else:
            stop = middle
    return start


@inlined
def _span(graph: Graph, way: int, node: int) -> tuple[int, int]:
    """Where a node's edges are; at a hub, only those in the way's range of steps."""
    start, stop = graph.offsets[node], graph.offsets[node + 1]
    if stop - start > graph.hub_degree:
        start = _first_from(graph, start, stop, graph.step_ranges[2 * way])
        stop = _first_from(graph, start, stop, graph.step_ranges[2 * way + 1])
    return start, stop


@inlined
def _may_take(graph: Graph, way: int, node: int, step: int, far: int) -> bool:
    if not graph.allowed[way * graph.step_count + step] or far == node:
        return False
    if graph.unseen_steps[step] and graph.unseen_nodes[node]:
        return False
    return not (graph.unseen_steps[step ^ 1] and graph.unseen_nodes[far])


@inlined
def _admits(graph: Graph, hop: int, node: int) -> bool:
    return not graph.barred_ranges[2 * hop] <= node < graph.barred_ranges[2 * hop + 1]


@inlined
def _claim(slots: Slots, node: int) -> int:
    if not slots.of_node[node]:
        slots.used[0] += 1
        slots.of_node[node] = slots.used[0]
        slots.nodes[slots.used[0]] = node
    return slots.of_node[node]


@inlined
def _append(lists: Lists, slot: int, value: int) -> None:
    """Equal values mostly come in a run, which takes one item."""
    newest = lists.newest[slot]
    if newest and lists.values[newest] == value:
        lists.counts[newest] += 1
        return
    lists.used[0] = item = lists.used[0] + 1
    if item <= lists.room:
        lists.older[item], lists.values[item], lists.counts[item] = newest, value, 1
        lists.newest[slot], lists.slots[item] = item, slot


@inlined
def _holds(lists: Lists, slot: int, value: int) -> bool:
    item = lists.newest[slot]
    while item and lists.values[item] != value:
        item = lists.older[item]
    return item != 0


@inlined
def _number(numbering: Numbering, code: int) -> int:
    """The code's number, or 0 if it is new and there is no room."""
    bucket = np.int64(np.uint64(code) * _SCATTER >> np.uint64(32)) & numbering.mask
    item = numbering.newest[bucket]
    while item:
        if numbering.codes[item] == code:
            return item
        item = numbering.older[item]
    numbering.used[0] = new = numbering.used[0] + 1
    if new > numbering.room:
        return 0
    numbering.older[new], numbering.codes[new] = numbering.newest[bucket], code
    numbering.newest[bucket] = new
    return new


@inlined
def _add(tails: Tails, size: int, kind: int, count: int) -> int:
    """Add to the running sum, which has `size` kinds, and return its new size."""
    total = tails.totals[kind]
    tails.summed[size] = kind
    tails.totals[kind] = max(total, 1) + count
    return size + (total == 0)


@inlined
def _pop(tails: Tails, position: int) -> tuple[int, int]:
    """Take a kind and its total out of the running sum."""
    kind = tails.summed[position]
    total = tails.totals[kind] - 1
    tails.totals[kind] = 0
    return kind, total


@inlined
def _list_last_hops(graph: Graph, slots: Slots, last: Lists, target: int) -> None:
    hop = graph.hop_count - 1
    start, stop = _span(graph, 2 * hop + 1, target)
    for edge in range(start, stop):
        step, node = graph.steps[edge], graph.neighbours[edge]
        is_admitted = hop == 0 or _admits(graph, hop - 1, node)
        if is_admitted and _may_take(graph, 2 * hop + 1, target, step, node):
            _append(last, _claim(slots, node), step ^ 1)


@inlined
def _want_neighbours(graph: Graph, slots: Slots, entity: int, target: int) -> None:
    start, stop = _span(graph, _FIRST, entity)
    for edge in range(start, stop):
        a = graph.neighbours[edge]
        if slots.wanted[slots.of_node[a]] or not graph.allowed[graph.steps[edge]]:
            continue
        # Many nodes are dead ends: their one edge is the one that led to them.
        if graph.offsets[a + 1] - graph.offsets[a] > 1 and a != target and _admits(graph, _ZERO, a):
            slots.wanted[_claim(slots, a)] = 1


@inlined
def _is_middle_end(slots: Slots, last: Lists, slot: int, is_b: bool) -> bool:
    return last.newest[slot] != 0 if is_b else slots.wanted[slot] != 0


@inlined
def _edge_total(graph: Graph, slots: Slots, last: Lists, at_b: bool) -> int:
    total = 0
    for slot in range(1, slots.used[0] + 1):
        if _is_middle_end(slots, last, slot, at_b):
            start, stop = _span(graph, _MIDDLE + at_b, slots.nodes[slot])
            total += stop - start
    return total


@inlined
def _list_middle_hops(graph: Graph, slots: Slots, last: Lists, onward: Lists, from_b: bool) -> None:
    way = _MIDDLE + from_b
    for near in range(1, slots.used[0] + 1):
        if not _is_middle_end(slots, last, near, from_b):
            continue
        node = slots.nodes[near]
        start, stop = _span(graph, way, node)
        for edge in range(start, stop):
            step, other = graph.steps[edge], graph.neighbours[edge]
            far = slots.of_node[other]
            if not _is_middle_end(slots, last, far, not from_b):
                continue
            if _may_take(graph, way, node, step, other):
                a, b = (np.int64(far), near) if from_b else (near, np.int64(far))
                item = last.newest[b]
                while item:
                    _append(onward, a, (step ^ from_b) * graph.step_count + last.values[item])
                    item = last.older[item]


@inlined
def _sum_tails(lists: Lists, tails: Tails, slot_count: int) -> None:
    """Turn each slot's list of codes into tails, with each kind once."""
    end, kinds = 0, tails.kind_numbers
    tails.totals[0] = 0
    for slot in range(1, slot_count + 1):
        item, size = lists.newest[slot], _ZERO
        while item:
            tails.totals[min(kinds.used[0], kinds.room) + 1] = 0  # In case the kind is new.
            kind = _number(kinds, lists.values[item])
            size = _add(tails, size, kind, lists.counts[item])
            item = lists.older[item]
        for position in range(size):
            tails.kinds[end], tails.counts[end] = _pop(tails, position)
            end += 1
        tails.ends[slot] = end


@inlined
def _find_tails(graph: Graph, pairs: Pairs, tables: Tables, first: int, stop: int) -> None:
    """The tails that the rows from `first` to `stop` need, which all have one target."""
    slots, last, target = tables.slots, tables.last, pairs.targets[first]
    _list_last_hops(graph, slots, last, target)
    if graph.hop_count == 1:
        _claim(slots, target)  # For the hidden edges that lead to it.
        return
    if graph.hop_count == 3:
        for row in range(first, stop):
            _want_neighbours(graph, slots, pairs.entities[row], target)
        from_b = _edge_total(graph, slots, last, _AT_B) < _edge_total(graph, slots, last, _AT_A)
        _list_middle_hops(graph, slots, last, tables.onward, from_b)
    _sum_tails(tables.onward if graph.hop_count == 3 else last, tables.tails, slots.used[0])


@inlined
def _forget_tails(tables: Tables) -> None:
    slots, last, onward = tables.slots, tables.last, tables.onward
    for slot in range(1, slots.used[0] + 1):
        slots.of_node[slots.nodes[slot]] = slots.wanted[slot] = 0
        last.newest[slot] = onward.newest[slot] = 0
    slots.used[0] = last.used[0] = onward.used[0] = 0


@inlined
def _list_hidden(pairs: Pairs, slots: Slots, hidden: Lists, row: int, edge: int) -> int:
    """List the row's hidden edges, which begin at `edge`. Returns where the next row's begin."""
    while edge < pairs.hidden_count and pairs.hidden[4 * edge] == row:
        backwards = pairs.hidden[4 * edge + 1] != pairs.entities[row]
        other = pairs.hidden[4 * edge + (1 if backwards else 3)]
        if other < slots.node_count and slots.of_node[other]:
            _append(hidden, slots.of_node[other], 2 * pairs.hidden[4 * edge + 2] + backwards)
        edge += 1
    return edge


@inlined
def _list_ways_back(graph: Graph, slots: Slots, back: Lists, entity: int) -> None:
    start, stop = _span(graph, _MIDDLE_BACK, entity)
    for edge in range(start, stop):
        step, a = graph.steps[edge], graph.neighbours[edge]
        if slots.wanted[slots.of_node[a]] and _may_take(graph, _MIDDLE_BACK, entity, step, a):
            _append(back, slots.of_node[a], step ^ 1)


@inlined
def _empty(lists: Lists) -> None:
    for item in range(1, lists.used[0] + 1):
        lists.newest[lists.slots[item]] = 0
    lists.used[0] = 0


@inlined
def _take_off_returns(tables: Tables, step_count: int, a: int, entity: int) -> None:
    """Take the tails a - entity - target, given as slots, out of the running sum."""
    back, last, tails = tables.back, tables.last, tables.tails
    second = back.newest[a]
    while second:
        third = last.newest[entity]
        while third:
            code = back.values[second] * step_count + last.values[third]
            tails.totals[_number(tails.kind_numbers, code)] -= 1
            third = last.older[third]
        second = back.older[second]


@inlined
def _write(cells: Cells, code: int, count: int) -> None:
    cell = min(cells.used[0], cells.room)
    cells.columns[cell], cells.counts[cell] = _number(cells.column_numbers, code) - 1, count
    cells.used[0] += 1


@inlined
def _write_sum(tails: Tails, size: int, cells: Cells, step_count: int, first_step: int) -> None:
    for position in range(size):
        kind, total = _pop(tails, position)
        if total:
            _write(cells, kind * step_count + first_step, total)


@inlined
def _count_edges(tables: Tables, entity: int, target: int) -> None:
    """A path of one edge is its own last hop."""
    slots, last = tables.slots, tables.last
    item = last.newest[slots.of_node[entity]]
    while item:
        if not _holds(tables.hidden, slots.of_node[target], last.values[item]):
            _write(tables.cells, last.values[item], last.counts[item])
        item = last.older[item]


@inlined
def _count_row(graph: Graph, tables: Tables, entity: int) -> None:
    slots, tails = tables.slots, tables.tails
    own = slots.of_node[entity]
    if graph.hop_count == 3 and tables.last.newest[own]:
        _list_ways_back(graph, slots, tables.back, entity)
    size, summed_step = _ZERO, _ZERO
    start, stop = _span(graph, _FIRST, entity)
    for edge in range(start, stop):
        step, node = graph.steps[edge], graph.neighbours[edge]
        a = slots.of_node[node]
        if not a or not _may_take(graph, _FIRST, entity, step, node):
            continue
        if _holds(tables.hidden, a, step):
            continue
        if step != summed_step:  # Edges come sorted by step.
            _write_sum(tails, size, tables.cells, graph.step_count, summed_step)
            size, summed_step = _ZERO, step
        for tail in range(tails.ends[a - 1], tails.ends[a]):
            size = _add(tails, size, tails.kinds[tail], tails.counts[tail])
        _take_off_returns(tables, graph.step_count, a, own)
    _write_sum(tails, size, tables.cells, graph.step_count, summed_step)
    _empty(tables.back)


@kernel
def fill_cells(graph: Graph, pairs: Pairs, tables: Tables) -> bool:
    """Count the paths of each row. Returns False if the tables are too small."""
    cells, kinds = tables.cells, tables.tails.kind_numbers
    first, hidden_edge = _ZERO, _ZERO
    while first < pairs.row_count:
        stop, target = first + 1, pairs.targets[first]
        while stop < pairs.row_count and pairs.targets[stop] == target:
            stop += 1
        _find_tails(graph, pairs, tables, first, stop)
        if tables.onward.used[0] > tables.onward.room or kinds.used[0] > kinds.room:
            return False
        for row in range(first, stop):
            hidden_edge = _list_hidden(pairs, tables.slots, tables.hidden, row, hidden_edge)
            if graph.hop_count == 1:
                _count_edges(tables, pairs.entities[row], target)
            elif pairs.entities[row] != target:
                _count_row(graph, tables, pairs.entities[row])
            _empty(tables.hidden)
            if cells.used[0] > cells.room:
                return False
            cells.bounds[row + 1] = cells.used[0]
        _forget_tails(tables)
        first = stop
    return True
