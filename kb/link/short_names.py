"""One-word mentions: a surname after its full name, and a word inside some longer, unknown name."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

import polars as pl

from kb.text.tokens import STOP_WORDS

_CAPITALISED = re.compile(
    r"(?<![\w'’-])[^\W\d_a-z][^\W\d_]+(?:[-'’][^\W\d_a-z][^\W\d_]+)?(?![\w-])"
)
_BEFORE, _AFTER = re.compile(r"([^\W\d_]+)(\.?) $"), re.compile(r" ([^\W\d_]+)")
_TITLES = {
    "mr",
    "mrs",
    "ms",
    "dr",
    "sir",
    "dame",
    "lord",
    "lady",
    "president",
    "senator",
    "professor",
    "general",
}
_SUFFIX = re.compile(r",? (Jr|Sr|II|III|IV)\.?$")

Mention = tuple[int, int, int]


class ShortNames:
    """Reads texts in order. A full name is remembered for `memory` texts, or up to an empty one."""

    def __init__(self, people: Collection[int], everyday: Collection[str], memory: int) -> None:
        self._people, self._everyday, self._memory = people, everyday, memory
        self._surnames: dict[str, tuple[int, int]] = {}
        self._count = 0

    def revised(self, texts: Sequence[str], found: pl.DataFrame) -> pl.DataFrame:
        """`found` has the `text`, `start`, `end` and `node` of each mention, in order."""
        mentions: list[list[Mention]] = [[] for _ in texts]
        for number, *mention in found.iter_rows():
            mentions[number].append(tuple(mention))
        rows = [
            (number, *one)
            for number, text in enumerate(texts)
            for one in sorted(self._revise(text, mentions[number]))
        ]
        return pl.DataFrame(rows, found.schema, orient="row")

    def _revise(self, text: str, mentions: list[Mention]) -> Iterator[Mention]:
        self._count += 1
        if not self._memory or not text.strip():
            self._surnames.clear()
        edges = {
            edge for start, end, _ in mentions if " " in text[start:end] for edge in (start, end)
        }
        # In a headline, capitals say nothing.
        is_plain = not text.istitle() and not text.isupper()
        single, full, covered = {}, [], set[int]()
        for start, end, node in mentions:
            if " " in (name := text[start:end]):
                yield start, end, node
                covered.update(range(start, end))
                if node in self._people and (surname := _SUFFIX.sub("", name).rpartition(" ")[2]):
                    full.append((end, surname, node))
            else:
                single[start, end] = node
        for word in _CAPITALISED.finditer(text) if full or self._surnames else ():
            while full and full[0][0] <= word.start():
                self._remember(*full.pop(0)[1:])
            node, seen = self._surnames.get(word[0], (-1, 0))
            if node >= 0 and self._count - seen <= self._memory and word.start() not in covered:
                single = {
                    span: n
                    for span, n in single.items()
                    if span[1] <= word.start() or span[0] >= word.end()
                }
                single[word.span()] = node
        for _, surname, node in full:
            self._remember(surname, node)
        for (start, end), node in single.items():
            if not (
                is_plain and text[start].isupper() and self._is_inside(text, start, end, edges)
            ):
                yield start, end, node

    def _remember(self, surname: str, node: int) -> None:
        self._surnames[surname] = node, self._count

    def _is_inside(self, text: str, start: int, end: int, edges: set[int]) -> bool:
        """Whether a capitalised word beside it, of no known name, makes it part of a longer one."""
        after = end + 1 not in edges and _AFTER.match(text, end)
        if after and after[1][0].isupper():
            is_initial = len(after[1]) == 1 and text[after.end() : after.end() + 1] == "."
            if is_initial or after[1].lower() not in STOP_WORDS:
                return True
        before = start - 1 not in edges and _BEFORE.search(text, max(start - 30, 0), start)
        if not before or not before[1][0].isupper():
            return False
        word = before[1].lower()
        if before[2]:
            return len(word) == 1
        opens = not text[: before.start()].strip(" \"'“(") or text[before.start() - 2] in ".!?:"
        return not (word in _TITLES or word in STOP_WORDS or (opens and word in self._everyday))
