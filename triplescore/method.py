"""What `bokchoy` and `best` have in common: gather evidence on pairs, then judge it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Generic, TypeVar

import numpy as np
import polars as pl

from kb.arrays import positions
from triplescore.candidates import Candidates, pair_keys
from triplescore.labels import loaded_scores
from triplescore.scorers.base import Scorer
from triplescore.task import Task

Columns = dict[str, np.ndarray]
Fit = TypeVar("Fit")


@dataclass(frozen=True)
class Evidence:
    """A value in each column for each candidate. `asked` are the rows that someone wants."""

    candidates: Candidates
    columns: Columns
    is_stored: np.ndarray
    asked: np.ndarray


@dataclass(frozen=True)
class Labelled:
    """Evidence with a human score for each asked row."""

    evidence: Evidence
    scores: np.ndarray

    @property
    def entities(self) -> np.ndarray:
        return self.evidence.candidates.entities[self.evidence.asked]

    def only(self, keep: np.ndarray) -> Labelled:
        old = self.evidence
        evidence = Evidence(old.candidates, old.columns, old.is_stored, old.asked[keep])
        return Labelled(evidence, self.scores[keep])


class Method(ABC, Generic[Fit]):
    """Only `fit` sees human scores, so it alone needs to be cross-validated."""

    name: ClassVar[str]

    def __init__(self, task: Task, scorers: Sequence[Scorer]) -> None:
        self.task = task
        self.scorers = scorers

    @abstractmethod
    def clues(self, candidates: Candidates) -> Columns:
        """Evidence beyond the scorers' raw values."""

    @abstractmethod
    def fit(self, labelled: Labelled, start: Fit | None = None) -> Fit:
        """Adapt `start`, or else the method's shipped default, to a relation's labels."""

    def default_saw(self, entities: np.ndarray) -> np.ndarray:
        """Whether the shipped default was fitted on each entity's labels."""
        return np.zeros(len(entities), dtype=bool)

    def fit_default(self, labelled: Sequence[Labelled]) -> Fit | None:
        """What would be shipped if these were all the labels there are."""
        return None

    @abstractmethod
    def judge(self, evidence: Evidence, fit: Fit) -> Columns:
        """For every candidate: `score`, `expected`, `spread`, and whatever else explains them."""

    def observe(self, pairs: Candidates) -> Columns:
        """The evidence that owes nothing to the other types in a pair's group."""
        raw = {s.name: s.score(pairs) for s in self.scorers if not s.compares_types}
        return raw | self.clues(pairs)

    def _observe_beside_stored(self, new: Candidates) -> Columns:
        """For groups of stored types plus one more, asking the models only about that one."""
        last = new.starts[1:] - 1
        alone = self.observe(
            Candidates(new.entities[last], new.types[last], np.arange(len(last) + 1))
        )
        stored_rows = positions(self.task.stored_keys, pair_keys(new.entities, new.types))
        columns = {name: self.stored_columns[name][stored_rows] for name in alone}
        for name, values in alone.items():
            columns[name][last] = values
        return columns | {s.name: s.score(new) for s in self.scorers if s.compares_types}

    @cached_property
    def stored_columns(self) -> Columns:
        """The evidence on all stored pairs. Computing this is what trains the models."""
        raw = {scorer.name: scorer.stored_scores for scorer in self.scorers}
        task = self.task
        return raw | task.arrays(f"{self.name}/clues", None, lambda: self.clues(task.stored))

    def complete(self, evidence: Evidence) -> Evidence:
        """Add the columns that follow from the others."""
        return evidence

    def evidence(self, entities: np.ndarray, types: np.ndarray) -> Evidence:
        """Evidence on these pairs and on those that they are compared with."""
        task = self.task
        stored_rows = positions(task.stored_keys, pair_keys(entities, types))
        known = stored_rows >= 0
        kept, rows = task.stored.take(np.unique(task.stored.groups[stored_rows[known]]))
        columns = {name: values[rows] for name, values in self.stored_columns.items()}
        asked = np.searchsorted(rows, stored_rows)
        is_stored = np.ones(len(kept), dtype=bool)
        if known.all():
            return self.complete(Evidence(kept, columns, is_stored, asked))

        new = task.with_stored_types(entities[~known], types[~known])
        observed = self._observe_beside_stored(new)
        asked[~known] = len(kept) + new.starts[1:] - 1
        is_stored = np.concatenate([is_stored, np.ones(len(new), dtype=bool)])
        is_stored[asked[~known]] = False
        both = Candidates(
            np.concatenate([kept.entities, new.entities]),
            np.concatenate([kept.types, new.types]),
            np.concatenate([kept.starts, len(kept) + new.starts[1:]]),
        )
        columns = {name: np.concatenate([columns[name], observed[name]]) for name in columns}
        return self.complete(Evidence(both, columns, is_stored, asked))

    def labelled(self, scores: pl.DataFrame) -> Labelled:
        entities, types, human = (column.to_numpy() for column in scores)
        return Labelled(self.evidence(entities, types), human.astype(int))

    @cached_property
    def fitted(self) -> Fit:
        """The fit to the human scores in the store, of which there may be none."""
        return self.fit(self.labelled(loaded_scores(self.task)))

    def rate(self, entities: np.ndarray, types: np.ndarray) -> Columns:
        """The judgement of each pair, and each scorer's vote on it."""
        evidence = self.evidence(entities, types)
        columns = self.judge(evidence, self.fitted) | self.votes(evidence)
        return {name: values[evidence.asked] for name, values in columns.items()}

    def votes(self, evidence: Evidence) -> Columns:
        return {s.name: s.vote(evidence.columns[s.name], evidence.candidates) for s in self.scorers}
