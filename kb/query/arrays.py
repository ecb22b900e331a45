"""Joins and groupings of integer arrays, in pieces of bounded size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

# How many edges or walks are in hand at once.
PIECE = 1 << 20


def pieces(sizes: np.ndarray) -> Iterator[slice]:
    """Consecutive slices whose sizes add up to at most `PIECE`, or that hold one item."""
    ends = np.cumsum(sizes)
    start = 0
    while start < len(sizes):
        room = ends[start] - sizes[start] + PIECE
        stop = max(int(np.searchsorted(ends, room, side="right")), start + 1)
        yield slice(start, stop)
        start = stop


def ramp(length: int, first: int | None) -> Iterator[slice]:
    """Slices that start small and grow, for a caller that may stop early; else one for all."""
    start, size = 0, first or length
    while start < length:
        yield slice(start, start + size)
        start, size = start + size, 8 * size


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Every position of every span, in order."""
    positions = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    positions += np.arange(len(positions))
    return positions


def owners(lengths: np.ndarray) -> np.ndarray:
    """For every position of every span, the number of its span."""
    return np.repeat(np.arange(len(lengths)), lengths)


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    begins = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=begins[1:])
    return np.flatnonzero(begins)


def distinct(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def locate(members: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The position of each value among the sorted, distinct, non-negative members, or -1."""
    if not len(members) or not len(values):
        return np.full(len(values), -1)
    low, span = members[0], int(members[-1] - members[0]) + 1
    if span <= 32 * len(values):
        # One cell beyond each end catches the values outside the members' range.
        table = np.full(span + 2, -1, dtype=np.int32)
        table[members - (low - 1)] = np.arange(len(members), dtype=np.int32)
        return table.take(values - (low - 1), mode="clip")
    found = np.searchsorted(members, values)
    return np.where(members.take(found, mode="clip") == values, found, -1)


def number(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and the position of each value among them."""
    members = distinct(values)
    return members, locate(members, values)


def number_rows(table: np.ndarray | Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Like `number` for tuples, which are given and returned as one array for each field."""
    packed, size = np.zeros(len(table[0]), dtype=np.int64), 1
    for field in table:
        width = int(field.max(initial=0)) + 1
        if size * width >= 1 << 62:
            members, packed = number(packed)
            size = len(members)
        packed, size = packed.astype(np.int64, copy=False) * width + field, size * width
    members, positions = number(packed)
    example = np.empty(len(members), dtype=np.int64)
    example[positions] = np.arange(len(positions))
    return np.array([field[example] for field in table]), positions


class Index:
    """The positions at which each value occurs in an array."""

    def __init__(self, values: np.ndarray) -> None:
        self.order = np.argsort(values, kind="stable")
        ordered = values[self.order]
        starts = run_starts(ordered)
        self.members = ordered[starts]
        # The extra, empty span at the end is where the -1 of a missing value points.
        self.starts = np.append(starts, len(values))
        self.lengths = np.diff(self.starts, append=len(values))

    def join(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each match, as a position in `values` and a position in the indexed array."""
        return self.matches(locate(self.members, values))

    def matches(self, located: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`join`, for values that are already located among `members`."""
        lengths = self.lengths[located]
        return owners(lengths), self.order[spans(self.starts[located], lengths)]
