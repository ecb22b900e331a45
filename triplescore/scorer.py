"""Scoring from Python."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from kb.base import KnowledgeBase, PathLike
from kb.errors import InputError
from kb.state import State
from triplescore.labels import resolve_pairs
from triplescore.method import Method
from triplescore.task import Task

if TYPE_CHECKING:
    from triplescore.explain import Explanation

METHODS = ("best", "bokchoy")

Pairs = Iterable[Sequence[str]] | pl.DataFrame


class TripleScorer:
    """Scores from 0 to 7 how strongly entities belong to types, for one relation.

    `queries` are folders of your own feature queries, and `allow_slow` lets those run that would
    take hours. `embeddings` is True, or a folder, to use a sentence model too. Models are trained
    on first use and kept in the store.
    """

    def __init__(
        self,
        base: KnowledgeBase,
        relation: str,
        *,
        method: str = "best",
        seed: int = 0,
        queries: PathLike | Sequence[PathLike] = (),
        allow_slow: bool = False,
        embeddings: bool | PathLike = False,
    ) -> None:
        self.base = base
        self.relation = relation
        self.method = method
        self.seed = seed
        self.queries = queries
        self.allow_slow = allow_slow
        self.embeddings = embeddings
        self._system: Method[Any] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_system": None}

    def _open(self, state: State) -> Method[Any]:
        if self.method not in METHODS:
            raise InputError(f'There is no method "{self.method}". Choose best or bokchoy.')
        if self.seed < 0:
            raise InputError("The seed must be 0 or more.")
        folders = [self.queries] if isinstance(self.queries, str | os.PathLike) else self.queries
        absolute = tuple(Path(folder).absolute() for folder in folders)
        task = Task(state, state.relation(self.relation), self.seed, absolute)
        if self.method == "bokchoy":
            from triplescore.ensemble import Bokchoy

            return Bokchoy(task)
        from triplescore.best.method import Best

        return Best(task, allow_slow=self.allow_slow, embeddings=self.embeddings)

    @property
    def system(self) -> Method[Any]:
        """The models for the store's latest commit."""
        state = self.base.state
        if self._system is None or self._system.task.state is not state:
            self._system = self._open(state)
        return self._system

    def fit(self) -> Self:
        """Read the query files again, and train whatever the store does not hold yet."""
        self._system = None
        self.system.fitted  # noqa: B018
        return self

    def predict(self, pairs: Pairs) -> np.ndarray:
        """The score of each (entity, type), given by name, id or IRI."""
        system = self.system
        return system.rate(*resolve_pairs(system.task, _table_of(pairs)))["score"]

    def scores(self, pairs: Pairs | None = None, *, ids: bool = False) -> pl.DataFrame:
        """A row for each pair, or for every stored pair, with all that is known of its score."""
        system = self.system
        if pairs is None:
            stored = system.task.stored
            table = _rated(system, stored.entities, stored.types, ids)
            return table.sort("entity", "type", maintain_order=True)
        asked = _table_of(pairs)
        entities, types = resolve_pairs(system.task, asked)
        table = _rated(system, entities, types, ids)
        if ids:
            return table
        spell = system.task.state.names.spellings
        return table.with_columns(
            entity=pl.Series(spell(asked["entity"], entities), dtype=pl.String),
            type=pl.Series(spell(asked["type"], types), dtype=pl.String),
        )

    def rank(
        self, *, entity: str | None = None, type: str | None = None, ids: bool = False
    ) -> pl.DataFrame:
        """An entity's stored types, or a type's entities, strongest first."""
        if entity is not None and type is not None:
            return self.scores([(entity, type)], ids=ids)
        system = self.system
        task, names = system.task, system.task.state.names
        keep = np.ones(len(task.stored), dtype=bool)
        if entity is not None:
            keep = task.stored.entities == names.resolve([entity], among=task.entities)[0]
        if type is not None:
            keep = task.stored.types == names.resolve([type], among=task.types)[0]
        table = _rated(system, task.stored.entities[keep], task.stored.types[keep], ids)
        return table.sort(-pl.col("score"), -pl.col("expected"), "entity", "type")

    def explain(self, entity: str, type: str) -> Explanation:
        """Why a pair has its score."""
        from triplescore.explain import explain

        system = self.system
        entities, types = resolve_pairs(system.task, _table_of([(entity, type)]))
        return explain(system, int(entities[0]), int(types[0]))

    def save(self) -> None:
        """Write the scores of all stored pairs into the named graph `urn:triplescore:scores`."""
        from triplescore.saving import save_scores

        save_scores(self.system)


def _table_of(pairs: Pairs) -> pl.DataFrame:
    if isinstance(pairs, pl.DataFrame) and {"entity", "type"} <= set(pairs.columns):
        return pairs
    rows = list(np.asarray(pairs, dtype=object) if hasattr(pairs, "columns") else pairs)
    for number, row in enumerate(rows, 1):
        if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != 2:
            raise InputError(f"Row {number} is {row!r}. Give a list of (entity, type) pairs.")
    schema = {"entity": pl.String, "type": pl.String}
    return pl.DataFrame([tuple(map(str, row)) for row in rows], schema=schema, orient="row")


def _rated(system: Method[Any], entities: np.ndarray, types: np.ndarray, ids: bool) -> pl.DataFrame:
    state = system.task.state
    name = state.snapshot.iris if ids else state.names.labels
    names = [
        pl.Series("entity", name(entities), pl.String),
        pl.Series("type", name(types), pl.String),
    ]
    rated = [
        pl.Series(*column, nan_to_null=True) for column in system.rate(entities, types).items()
    ]
    votes = [scorer.name for scorer in system.scorers]
    return pl.DataFrame([*names, *rated]).cast(dict.fromkeys(votes, pl.Int64))
