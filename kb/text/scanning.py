"""Compiled loops over the UTF-8 bytes of texts. Each text ends at its entry in `ends`."""

from __future__ import annotations

import numpy as np
from numba import njit

_OPEN, _BAR, _CLOSE, _NEWLINE = b"[|]\n"
# For each byte: itself in lower case if it can be part of a word, else 0.
_IN_WORD = np.array(
    [
        byte if byte > 127 else ord(chr(byte).lower()) * (chr(byte).isalnum() or chr(byte) == "_")
        for byte in range(256)
    ],
    dtype=np.uint8,
)
# Unsigned positions spare numba its test for negative ones.
_ZERO, _ONE = np.uint64(0), np.uint64(1)


@njit(cache=True, nogil=True)
def _mention_at(text: np.ndarray, start: np.uint64, end: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The positions of "|" and "]" if `[name|words]` starts here, else zeros."""
    bar, at = _ZERO, start + _ONE
    while at < end and text[at] != _OPEN and text[at] != _CLOSE:
        if text[at] == _BAR and not bar:
            bar = at
        at += _ONE
    if at < end and text[at] == _CLOSE and bar > start + _ONE:
        return bar, at
    return _ZERO, _ZERO


@njit(cache=True, nogil=True)
def split(
    text: np.ndarray,
    ends: np.ndarray,
    has_markup: bool,
    letters: np.ndarray,
    piece_ends: np.ndarray,
    pieces_so_far: np.ndarray,
    names: np.ndarray,
    name_ends: np.ndarray,
    name_texts: np.ndarray,
) -> tuple[np.uint64, np.uint64]:
    """Copy runs of two or more word bytes to `letters`, and mentions' names to `names`.

    Fills the remaining arrays too, and returns the number of pieces and of names.
    """
    at = written = piece_start = piece_count = name_bytes = name_count = _ZERO
    for row in range(len(ends)):
        end, close = np.uint64(ends[row]), _ZERO
        while at <= end:
            if at < end and _IN_WORD[text[at]]:
                letters[written] = _IN_WORD[text[at]]
                written += _ONE
                at += _ONE
                continue
            if has_markup and at < end and text[at] == _OPEN:
                bar, close = _mention_at(text, at, end)
                if close:
                    at += _ONE
                    while at < bar:
                        names[name_bytes] = text[at]
                        name_bytes += _ONE
                        at += _ONE
                    name_ends[name_count], name_texts[name_count] = name_bytes, row
                    name_count += _ONE
                    at += _ONE
                    continue
            if not close or at != close:
                if written > piece_start + _ONE:
                    piece_ends[piece_count] = piece_start = written
                    piece_count += _ONE
                written = piece_start
            at += _ONE
        at = end
        pieces_so_far[row] = piece_count
    return piece_count, name_count


@njit(cache=True, nogil=True)
def number_distinct(
    letters: np.ndarray,
    ends: np.ndarray,
    salt: np.uint64,
    table: np.ndarray,
    numbers: np.ndarray,
    lines: np.ndarray,
    line_starts: np.ndarray,
) -> np.int64:
    """Number strings as they first occur, and write each distinct one to `lines`.

    `table` is zeroed and its length a power of two. Returns the bytes written, or -1 if it is
    too small.
    """
    mask = np.uint64(len(table) - 1)
    start = count = written = _ZERO
    for row in range(len(ends)):
        end, code, at = np.uint64(ends[row]), salt, start
        while at < end:
            code = (code ^ np.uint64(letters[at])) * np.uint64(0x9E3779B97F4A7C15)
            at += _ONE
        slot = code >> np.uint64(33)
        while table[slot & mask]:
            known, at = np.uint64(line_starts[np.uint64(table[slot & mask]) - _ONE]), start
            while at < end and lines[known] == letters[at]:
                known += _ONE
                at += _ONE
            if at == end and lines[known] == _NEWLINE:
                break
            slot += _ONE
        if not table[slot & mask]:
            if count + count >= mask:
                return np.int64(-1)
            line_starts[count], at = written, start
            while at < end:
                lines[written] = letters[at]
                written += _ONE
                at += _ONE
            lines[written] = _NEWLINE
            written += _ONE
            count += _ONE
            table[slot & mask] = count
        numbers[row], start = table[slot & mask] - 1, end
    return np.int64(written)


@njit(cache=True, nogil=True)
def expand(
    pieces: np.ndarray, ends: np.ndarray, firsts: np.ndarray, counts: np.ndarray, words: np.ndarray
) -> None:
    """Replace each piece by its `counts` words from `firsts` on, and move `ends` to match."""
    at = written = _ZERO
    for row in range(len(ends)):
        while at < np.uint64(ends[row]):
            piece = np.uint64(pieces[at])
            for step in range(counts[piece]):
                words[written] = firsts[piece] + step
                written += _ONE
            at += _ONE
        ends[row] = written
