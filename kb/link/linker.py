"""The entity linker, and the checks on what it is given."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator

from kb.base import KnowledgeBase, PathLike
from kb.errors import InputError
from kb.link.choosing import choose
from kb.link.forms import Lexicon, count_cases
from kb.link.markup import hide_marks, mark_up
from kb.link.short_names import ShortNames
from kb.revision import Revision, per_revision

_BATCH_CHARACTERS = 1 << 20

# Clones share a lexicon, and pickles leave it out.
_lexicon_of = per_revision(Lexicon)


class EntityLinker(BaseEstimator):
    """Finds names in texts, and says which node each one means.

    Args:
        base: The store, or its path.
        ignore_case: Also find names in the wrong case.
        min_share: A form that names no node in the graph means one where this share of its uses
            in loaded sentences did, or where the text's other entities bear that out.
        context_weight: How much those entities count against the prior; 0 for not at all.
        memory: For texts that follow each other: for how many a surname goes on meaning the person
            whose full name came before. An empty text ends that.

    >>> EntityLinker(sample).mark_up(["I met Marie Curie."])
    ['I met [Marie_Curie|Marie Curie].']
    """

    def __init__(
        self,
        base: KnowledgeBase | PathLike,
        *,
        ignore_case: bool = False,
        min_share: float = 0.5,
        context_weight: float = 50.0,
        memory: int = 0,
    ) -> None:
        self.base = base
        self.ignore_case = ignore_case
        self.min_share = min_share
        self.context_weight = context_weight
        self.memory = memory

    def fit(self, X: Iterable[str] = (), y: Any = None) -> Self:
        """Optional: learn from these texts too which words are everyday ones and not names."""
        self.cases_ = count_cases(pl.Series([_encodable(t) for t in as_texts(X)], dtype=pl.String))
        self.__dict__.pop("_prepared", None)
        return self

    def link(self, texts: Iterable[str]) -> pl.DataFrame:
        """A row for each mention: `text` (its number), `start`, `end`, `mention`, `name`, `iri`."""
        given, revision = as_texts(texts), self._revision()
        found = self._find(revision, given)
        spans = found.select("text", "start", "end")
        nodes = found["node"].to_numpy()
        return spans.with_columns(
            mention=pl.Series([given[row][a:b] for row, a, b in spans.rows()], dtype=pl.String),
            name=pl.Series(revision.names.labels(nodes), dtype=pl.String),
            iri=pl.Series(revision.snapshot.iris(nodes), dtype=pl.String),
        )

    def mark_up(self, texts: Iterable[str]) -> list[str]:
        """The texts with mentions as `[Johnny_Depp|Depp]`. Marks that they have are kept."""
        given, revision = as_texts(texts), self._revision()
        return mark_up(revision, given, self._find(revision, given))

    def __getstate__(self) -> dict[str, Any]:
        revision = super().__getstate__()
        return {
            key: value for key, value in revision.items() if key not in ("_prepared", "_opened")
        }

    def _revision(self) -> Revision:
        if isinstance(self.base, KnowledgeBase):
            return self.base.revision
        wanted = KnowledgeBase(self.base)
        if getattr(self, "_opened", None) is None or self._opened.path != wanted.path:
            self._opened: KnowledgeBase = wanted
        return self._opened.revision

    def _lexicon(self, revision: Revision) -> tuple[Lexicon, np.ndarray]:
        """The lexicon, and which of its candidates go by a name that is no everyday word."""
        lexicon = _lexicon_of(revision, bool(self.ignore_case))
        if getattr(self, "_prepared", (None,))[0] is not lexicon:
            ordinary = lexicon.is_ordinary(getattr(self, "cases_", lexicon.cases.clear()))
            form, named = (lexicon.candidates[name].to_numpy() for name in ("form", "named"))
            self._prepared = lexicon, named & ~ordinary[form]
        return self._prepared

    def _find(self, revision: Revision, texts: list[str]) -> pl.DataFrame:
        if not (isinstance(self.min_share, Real) and 0 < self.min_share <= 1):
            raise InputError(f"min_share is {self.min_share!r}. Give a share above 0, up to 1.")
        if not (isinstance(self.context_weight, Real) and 0 <= self.context_weight < math.inf):
            raise InputError(f"context_weight is {self.context_weight!r}. Give 0 or more.")
        lexicon, is_named = self._lexicon(revision)
        table = lexicon.candidates
        counts = np.bincount(table["form"].to_numpy(), minlength=lexicon.forms.height)
        model = (
            np.concatenate([[0], np.cumsum(counts)]),
            table["node"].to_numpy(writable=True),
            table["prior"].to_numpy(writable=True),
            is_named | (table["share"].to_numpy() >= self.min_share),
            lexicon.links.indptr,
            lexicon.links.indices,
            float(self.context_weight),
        )
        found = []
        for first, batch in _batches(texts):
            spots = lexicon.spotter.spot(list(map(hide_marks, batch)))
            columns = {"text": spots.text + first, "start": spots.start, "end": spots.end}
            found.append(pl.DataFrame({**columns, "node": choose(spots.text, spots.form, *model)}))
        short = ShortNames(lexicon.people, lexicon.everyday, getattr(self, "memory", 0))
        return short.revised(
            list(map(hide_marks, texts)), pl.concat(found).filter(pl.col("node") >= 0)
        )


def as_texts(texts: Any) -> list[str]:
    """A list, array, Series or one-column table of texts, as a list."""
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise InputError("Give a list of texts. For a single one, write [text].")
    shape: Any = getattr(texts, "shape", ())
    if len(shape) == 2:
        if shape[1] != 1:
            raise InputError(f"Give one column of texts, not {shape[1]}.")
        texts = np.asarray(texts, dtype=object)[:, 0]
    given = list(texts)
    for row, text in enumerate(given):
        if not isinstance(text, str):
            raise InputError(f'Row {row} is {text!r:.40}, not a text. Write "" for a missing one.')
    return given


def _encodable(text: str) -> str:
    """A tweet that was cut short can end in half of a surrogate pair."""
    return text.encode(errors="replace").decode()


def _batches(texts: list[str]) -> Iterator[tuple[int, list[str]]]:
    """At least one batch, each with the number of its first text."""
    sizes = np.cumsum(np.fromiter(map(len, texts), np.int64)) // _BATCH_CHARACTERS
    firsts = [0, *(np.flatnonzero(np.diff(sizes)) + 1).tolist()]
    for first, last in zip(firsts, [*firsts[1:], len(texts)], strict=True):
        yield first, texts[first:last]
