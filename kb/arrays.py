"""Joins and groupings of integer arrays, in pieces of bounded size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

# How many edges or walks are in hand at once.
PIECE = 1 << 22
# A table with up to this many cells for each value beats sorting or searching.
_DENSE = 4
_LARGEST_BITMAP = 1 << 26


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
    found = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    found += np.arange(len(found))
    return found


def owners(lengths: np.ndarray) -> np.ndarray:
    """For every position of every span, the number of its span."""
    return np.repeat(np.arange(len(lengths)), lengths)


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    begins = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=begins[1:])
    return np.flatnonzero(begins)


def count(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and how often each occurs."""
    ordered = np.sort(values)
    starts = run_starts(ordered)
    return ordered[starts], np.diff(starts, append=len(values))


def distinct(values: np.ndarray) -> np.ndarray:
    return count(values)[0]


def positions(sorted_values: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Where each value stands in a sorted array, or -1."""
    if not len(sorted_values):
        return np.full(len(values), -1)
    found = np.minimum(np.searchsorted(sorted_values, values), len(sorted_values) - 1)
    return np.where(sorted_values[found] == values, found, -1)


def locate(members: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`positions` for distinct members and non-negative values, and faster for many of them."""
    if not len(members) or not len(values):
        return np.full(len(values), -1)
    # One cell beyond the last member catches all larger values.
    size = int(members[-1]) + 2
    if size <= _DENSE * len(values):
        table = np.full(size, -1, dtype=np.int32)
        table[members] = np.arange(len(members), dtype=np.int32)
        return table.take(values, mode="clip")
    if size <= 64 * _DENSE * len(values) and size <= _LARGEST_BITMAP:
        return _locate_in_bitmap(members, np.minimum(values, size - 1, dtype=np.int64), size)
    return positions(members, values)


def _locate_in_bitmap(members: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """A member's position is the number of bits before its own. The bits fit the CPU's cache."""
    flags = np.zeros(size + -size % 64, dtype=bool)
    flags[members] = True
    words = np.packbits(flags, bitorder="little").view("<u8")
    up_to_word_end = np.cumsum(np.bitwise_count(words), dtype=np.int64)
    word = values >> 6
    from_own_bit = words.take(word) >> (values & 63).view(np.uint64)
    return np.where(
        from_own_bit & 1, up_to_word_end.take(word) - np.bitwise_count(from_own_bit), -1
    )


def sort_with_order(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Non-negative values in ascending order, and the position that each came from."""
    shift = len(values).bit_length()
    if int(values.max(initial=0)).bit_length() + shift > 63:
        order = np.argsort(values, kind="stable")
        return values[order], order
    # NumPy sorts plain integers several times faster than it finds their order.
    packed = values.astype(np.int64) << shift
    packed |= np.arange(len(values))
    packed.sort()
    return (packed >> shift).astype(values.dtype, copy=False), packed & ((1 << shift) - 1)


def number(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and the position of each value among them."""
    if (size := int(values.max(initial=0)) + 1) <= 8 * _DENSE * len(values):
        occurs = np.zeros(size, dtype=bool)
        occurs[values] = True
        members = np.flatnonzero(occurs).astype(values.dtype, copy=False)
        return members, locate(members, values)
    ordered, order = sort_with_order(values)
    starts = run_starts(ordered)
    places = np.empty(len(values), dtype=np.int64)
    places[order] = owners(np.diff(starts, append=len(values)))
    return ordered[starts], places


def number_rows(table: np.ndarray | Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Like `number` for tuples, which are given and returned as one array for each field."""
    packed, size = np.zeros(len(table[0]), dtype=np.int64), 1
    for field in table:
        width = int(field.max(initial=0)) + 1
        if size * width >= 1 << 62:
            members, packed = number(packed)
            size = len(members)
        packed, size = packed.astype(np.int64, copy=False) * width + field, size * width
    members, places = number(packed)
    example = np.empty(len(members), dtype=np.int64)
    example[places] = np.arange(len(places))
    return np.array([field[example] for field in table]), places


class Index:
    """The positions at which each value occurs in an array."""

    def __init__(self, values: np.ndarray) -> None:
        ordered, self.order = sort_with_order(values)
        starts = run_starts(ordered)
        self.members = ordered[starts]
        # The extra, empty span at the end is where the -1 of a missing value points.
        self.starts = np.append(starts, len(values))
        self.lengths = np.diff(self.starts, append=len(values))

    def matches(self, located: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For positions among `members`, each match: a position there and one in the array."""
        lengths = self.lengths[located]
        return owners(lengths), self.order[spans(self.starts[located], lengths)]
