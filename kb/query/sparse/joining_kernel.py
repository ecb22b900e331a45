"""A compiled loop that copies a batch's counts to their rows and columns of the whole matrix."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kb.query.sparse.compiling import inlined, kernel


class Part(NamedTuple):
    """One batch. `places` has the next free cell of the whole for each row."""

    row_count: int
    column_count: int
    bounds: np.ndarray
    columns: np.ndarray
    counts: np.ndarray
    keys: np.ndarray
    column_order: np.ndarray
    places: np.ndarray


class Transposed(NamedTuple):
    """A part's cells, column by column in the order of their keys."""

    ends: np.ndarray
    rows: np.ndarray
    counts: np.ndarray


class Whole(NamedTuple):
    columns: np.ndarray
    counts: np.ndarray


@inlined
def _transpose(part: Part, into: Transposed) -> None:
    for cell in range(part.bounds[part.row_count]):
        into.ends[part.columns[cell]] += 1
    start = 0
    for position in range(part.column_count):
        column = part.column_order[position]
        into.ends[column], start = start, start + into.ends[column]
    for row in range(part.row_count):
        for cell in range(part.bounds[row], part.bounds[row + 1]):
            place = into.ends[part.columns[cell]]
            into.rows[place], into.counts[place] = row, part.counts[cell]
            into.ends[part.columns[cell]] = place + 1


@kernel
def place_cells(part: Part, transposed: Transposed, whole: Whole) -> None:
    """Writing column by column leaves each row in order, far sooner than sorting it would."""
    _transpose(part, transposed)
    start = 0
    for position in range(part.column_count):
        column = part.column_order[position]
        key, stop = part.keys[column], transposed.ends[column]
        for cell in range(start, stop):
            row = transposed.rows[cell]
            place = part.places[row]
            whole.columns[place], whole.counts[place] = key, transposed.counts[cell]
            part.places[row] = place + 1
        start = stop
