"""Find many names at once, as whole tokens, however the text spaces them.

Text and names are rewritten with a mark on both sides of each token and without spaces. A plain
Aho-Corasick search of that can only match whole tokens, and takes "Paris , Texas" for
"Paris, Texas".
"""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind
from numba import njit

from kb.io.folding import unaccented

_SPACE, _WORD, _SYMBOL = 0, 1, 2
_OPEN, _CLOSE = 1, 2
_TABLED = 0x10000  # Beyond it lie mostly emoji, which count as symbols.
_ALPHABETS = 0x1100
_LOOKALIKES = {"’": "'", "‘": "'", "“": '"', "”": '"', "–": "-", "\x01": "\0", "\x02": "\0"}
_UNSPACED_SCRIPTS = ((0x3040, 0x3100), (0x3400, 0xA000))


class Spots(NamedTuple):
    """In text order. `start` and `end` count characters within the text numbered `text`."""

    text: np.ndarray
    start: np.ndarray
    end: np.ndarray
    form: np.ndarray


@cache
def _tables(ignore_case: bool) -> tuple[np.ndarray, np.ndarray]:
    """The kind of each character, and the character that it is compared as."""
    characters = list(map(chr, range(_TABLED)))
    categories = np.array([unicodedata.category(character)[0] for character in characters])
    kinds = np.where(np.isin(categories, ["L", "M", "N"]), _WORD, _SYMBOL).astype(np.uint8)
    kinds[categories == "Z"] = kinds[ord("\t")] = _SPACE
    for first, last in _UNSPACED_SCRIPTS:
        kinds[first:last] = _SYMBOL
    letters = pl.Series(characters[:_ALPHABETS])
    characters[:_ALPHABETS] = (
        bare[:1] or own
        for own, bare in zip(
            letters, pl.select(unaccented(pl.lit(letters))).to_series(), strict=True
        )
    )
    same = (_LOOKALIKES.get(character, character) for character in characters)
    return kinds, np.array([ord(c.lower()[0] if ignore_case else c) for c in same], np.uint32)


@njit(cache=True, nogil=True)
def _rewrite(
    points: np.ndarray, kinds: np.ndarray, same: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The marked bytes; then for each token its place in them, and its span in `points`."""
    marked = np.empty(5 * len(points), np.uint8)
    places = np.empty(len(points) + 1, np.int64)
    starts, ends = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    size = tokens = 0
    previous = _SPACE
    for at in range(len(points)):
        point = points[at]
        kind = _SYMBOL
        if point < _TABLED:
            kind, point = kinds[point], same[point]
        if kind != _SPACE:
            if kind == _WORD and previous == _WORD:
                size -= 1
            else:
                places[tokens], starts[tokens], marked[size] = size, at, _OPEN
                size += 1
                tokens += 1
            if point < 128:
                marked[size] = point
                size += 1
            else:
                for shift in (14, 7, 0):
                    marked[size] = 128 | (point >> shift) & 127
                    size += 1
            marked[size], ends[tokens - 1] = _CLOSE, at + 1
            size += 1
        previous = kind
    places[tokens] = size
    return marked[:size], places[: tokens + 1], starts[:tokens], ends[:tokens]


class _Tokens:
    """Several texts as one, kept apart by line feeds, which no name holds."""

    def __init__(self, texts: Sequence[str], ignore_case: bool) -> None:
        points = np.frombuffer("\n".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
        marked, self.places, self.starts, self.ends = _rewrite(points, *_tables(ignore_case))
        self.marked = marked.tobytes()
        self.text_starts = np.cumsum([0, *(len(text) + 1 for text in texts)])


def match_keys(forms: Sequence[str], ignore_case: bool) -> list[bytes]:
    """Forms with the same key are one and the same to the search."""
    tokens = _Tokens([*forms, ""], ignore_case)
    bounds = tokens.places[np.searchsorted(tokens.starts, tokens.text_starts[:-1])].tolist()
    separator = 3  # a line feed between its marks
    return [tokens.marked[start : end - separator] for start, end in pairwise(bounds)]


class Spotter:
    """Finds the leftmost, longest forms. A form's number is its place in `keys`."""

    def __init__(self, keys: Sequence[bytes], ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        self._automaton = BytesAhoCorasick(
            keys, MatchKind.LeftmostLongest, Implementation.ContiguousNFA
        )

    def spot(self, texts: Sequence[str]) -> Spots:
        tokens = _Tokens(texts, self._ignore_case)
        matches = self._automaton.find_matches_as_indexes(tokens.marked)
        form, first, last = np.fromiter(chain.from_iterable(matches), np.int64).reshape(-1, 3).T
        start = tokens.starts[np.searchsorted(tokens.places, first)]
        end = tokens.ends[np.searchsorted(tokens.places, last) - 1]
        text = np.searchsorted(tokens.text_starts, start, side="right") - 1
        offset = tokens.text_starts[text]
        return Spots(text, start - offset, end - offset, form.copy())
