"""Find the trigger words of many types in many texts.

Texts are folded to one byte a character, with every non-letter a space, so that an automaton over
space-padded phrases reports whole words only, at character offsets. Its few candidates are then
checked for punctuation and capitals.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
import polars as pl
from ahocorasick_rs import BytesAhoCorasick

from kb import arrays
from triplescore.triggers.lexicon import KINDS, lookalikes, triggers_of

_SCHEMA = pl.Schema(
    {
        "text": pl.Int64,
        "type": pl.Int64,
        "start": pl.Int64,
        "end": pl.Int64,
        "kind": pl.String,
        "nested": pl.Boolean,
    }
)
_BATCH = 1 << 20  # characters; bounds the memory in use
_GAP = "\0"  # between texts: ends a word, yet joins no phrase
# Thai to Myanmar, Khmer, kana and Han; and Hangul, whose words carry their particles.
_SPACELESS = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af\U00020000-\U0003134f]"
)
_NO_TYPE = -1  # owns the lookalikes

# By code point, filled in as characters are met; a zero in _BYTE means "not yet".
_BYTE = np.zeros(0x110000, np.uint8)
_LETTER = np.zeros(0x110000, np.uint32)
_CAPITAL = np.zeros(0x110000, bool)


def find_triggers(texts: Sequence[str], labels: Sequence[str]) -> pl.DataFrame:
    """Every whole-word match of every label's triggers, sorted by text, start and type.

    `text` and `type` index the arguments, and `texts[text][start:end]` is the match. Of one type's
    matches at one start, the longest of the strongest `kind` is kept. `nested` marks a match inside
    a lookalike such as "New England", which does not speak for its type.

    >>> find_triggers(["A German-born actress."], ["Actor", "Germany"]).rows()
    [(0, 1, 2, 8, 'name', False), (0, 0, 14, 21, 'name', False)]
    """
    if isinstance(texts, str) or isinstance(labels, str):
        raise TypeError("texts and labels are sequences of strings; put a single one in a list")
    matcher = _matcher(tuple(labels))
    frames = [matcher.find(batch, first) for first, batch in _batches(texts)]
    return pl.concat(frames, rechunk=True) if frames else pl.DataFrame(schema=_SCHEMA)


def _batches(texts: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    batch: list[str] = []
    first = size = 0
    for text in texts:
        batch.append(text)
        size += len(text) + 1
        if size >= _BATCH:
            yield first, batch
            first, batch, size = first + len(batch), [], 0
    if batch:
        yield first, batch


def _fold(text: str) -> tuple[np.ndarray, bytes]:
    """The text's code points, and a byte for each."""
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    folded = _BYTE.take(points)
    if not folded.all():
        for point in np.unique(points[folded == 0]).tolist():
            _learn(point)
        folded = _BYTE.take(points)
    return points, folded.tobytes()


def _learn(point: int) -> None:
    character = chr(point)
    parts = unicodedata.normalize("NFD", character.lower())
    base, marks = parts[0], parts[1:]
    if not all("\u0300" <= mark <= "\u036f" for mark in marks):  # more than an accent
        base = character
    if character.isspace() or character in "-\u2010\u2011\u2013":
        base = " "
    letter = ord("'" if base == "’" else base)
    _LETTER[point], _CAPITAL[point] = letter, character.isupper()
    if base.isalnum() or unicodedata.category(base).startswith("M"):
        _BYTE[point] = letter if letter < 128 else 128 + letter % 128
    else:
        _BYTE[point] = ord(" ")


class _Matcher:
    def __init__(self, labels: tuple[str, ...]) -> None:
        owners: dict[str, list[tuple[int, int]]] = {}
        for number, label in enumerate(labels):
            for phrase, kind in triggers_of(label):
                owners.setdefault(phrase, []).append((number, KINDS.index(kind)))
        for phrase in lookalikes():
            owners.setdefault(phrase, []).append((_NO_TYPE, 0))

        self.lengths = np.array([len(phrase) for phrase in owners])
        self.offsets = np.cumsum(self.lengths) - self.lengths
        self.points, folded = _fold("".join(owners))
        bounds = zip(self.offsets.tolist(), self.lengths.tolist(), strict=True)
        # A script without spaces has no mark where a word begins or ends.
        edges = [(phrase[0], phrase[-1]) for phrase in owners]
        self.margins = np.array([[not _SPACELESS.match(end) for end in own] for own in edges], int)
        self.automaton = BytesAhoCorasick(
            [
                b" " * before + folded[at : at + length] + b" " * after
                for (at, length), (before, after) in zip(bounds, self.margins.tolist(), strict=True)
            ]
        )

        self.owner_counts = np.array([len(pairs) for pairs in owners.values()])
        self.first_owner = np.cumsum(self.owner_counts) - self.owner_counts
        self.types, self.kinds = np.array(list(chain.from_iterable(owners.values()))).T
        self.is_lookalike = np.minimum.reduceat(self.types, self.first_owner) == _NO_TYPE

    def find(self, texts: list[str], first: int) -> pl.DataFrame:
        phrases, starts, ends = self._spans(_GAP + _GAP.join(texts) + _GAP)
        nested = self._in_lookalike(phrases, starts, ends)

        counts = self.owner_counts[phrases]
        spans, owners = arrays.owners(counts), arrays.spans(self.first_owner[phrases], counts)
        types, kinds = self.types[owners], self.kinds[owners]
        # Stable, so among equal kinds the longest span stays first.
        order = np.lexsort((kinds, types, starts[spans]))
        order = order[types[order] != _NO_TYPE]
        is_best = np.ones(len(order), bool)
        is_best[1:] = (np.diff(starts[spans[order]]) != 0) | (np.diff(types[order]) != 0)
        order = order[is_best]
        spans, types, kinds = spans[order], types[order], kinds[order]

        sizes = np.array([len(text) + 1 for text in texts])
        origins = np.cumsum(sizes) - sizes + 1
        text = np.searchsorted(origins, starts[spans], side="right") - 1
        columns = {
            "text": text + first,
            "type": types,
            "start": starts[spans] - origins[text],
            "end": ends[spans] - origins[text],
            "kind": pl.Series(KINDS).gather(kinds),
            "nested": nested[spans],
        }
        return pl.DataFrame(columns, schema=_SCHEMA)

    def _spans(self, text: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Phrase, start and end of each true match, by start and then longest first."""
        points, folded = _fold(text)
        found = self.automaton.find_matches_as_indexes(folded, overlapping=True)
        matches = np.fromiter(chain.from_iterable(found), np.int64, 3 * len(found)).reshape(-1, 3)
        phrases = matches[:, 0]
        starts, ends = (
            matches[:, 1] + self.margins[phrases, 0],
            matches[:, 2] - self.margins[phrases, 1],
        )

        lengths = self.lengths[phrases]
        seen = points[arrays.spans(starts, lengths)]
        wanted = self.points[arrays.spans(self.offsets[phrases], lengths)]
        wrong = (_LETTER[seen] != _LETTER[wanted]) | (_CAPITAL[wanted] & ~_CAPITAL[seen])
        is_true = np.ones(len(matches), bool)
        is_true[arrays.owners(lengths)[wrong]] = False
        kept = np.flatnonzero(is_true)
        kept = kept[np.lexsort((-ends[kept], starts[kept]))]
        return phrases[kept], starts[kept], ends[kept]

    def _in_lookalike(
        self, phrases: np.ndarray, starts: np.ndarray, ends: np.ndarray
    ) -> np.ndarray:
        """Whether each span is a part of a longer one that is a lookalike."""
        outer = np.flatnonzero(self.is_lookalike[phrases])
        counts = np.searchsorted(starts, ends[outer]) - outer
        inner, outer = arrays.spans(outer, counts), np.repeat(outer, counts)
        inside = (ends[inner] <= ends[outer]) & ((ends - starts)[inner] < (ends - starts)[outer])
        return np.isin(np.arange(len(starts)), inner[inside])


_matcher = lru_cache(maxsize=16)(_Matcher)
