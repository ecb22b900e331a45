"""What `bokchoy` and `best` have in common: gather evidence on pairs, then judge it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import polars as pl

from kb.arrays import positions
from triplescore.candidates import Candidates, pair_keys
from triplescore.evidence import Evidence, Observations, ScoredEvidence, Verdict, Votes
from triplescore.human_scores import loaded_scores
from triplescore.scorers.base import Scorer
from triplescore.task import Task
from triplescore.triggers import PAPER_KINDS, lexicon_key

Fit = TypeVar("Fit")


class Method(ABC, Generic[Fit]):
    """Only `fit` sees human scores, so it alone needs to be cross-validated."""

    name: ClassVar[str]
    trigger_kinds: ClassVar[tuple[str, ...]] = PAPER_KINDS

    def __init__(self, task: Task, scorers: Sequence[Scorer]) -> None:
        self.task = task
        self.scorers = scorers

    @abstractmethod
    def clues(self, candidates: Candidates) -> Observations:
        """Evidence beyond the scorers' raw values."""

    @abstractmethod
    def fit(self, scored: ScoredEvidence, start: Fit | None = None) -> Fit:
        """Adapt `start`, or else the method's shipped default, to a relation's human scores."""

    def default_saw(self, entities: np.ndarray) -> np.ndarray:
        """Whether the shipped default was fitted on each entity's human scores."""
        return np.zeros(len(entities), dtype=bool)

    def fit_default(self, scored: Sequence[ScoredEvidence]) -> Fit | None:
        """What would be shipped if these were all the human scores there are."""
        return None

    @abstractmethod
    def judge(self, evidence: Evidence, fit: Fit) -> Verdict: ...

    def breakdown(self, evidence: Evidence) -> dict[str, Any]:
        """Further fields of the explanation of the one asked pair."""
        return {}

    def ablations(self, evidence: Evidence, fit: Fit) -> Votes:
        """The scores of variants that share the fit, where all scorers answer."""
        return {}

    def variants(self, scores: pl.DataFrame) -> Iterator[tuple[str, ScoredEvidence]]:
        """The evidence of variants that need a fit of their own."""
        return iter(())

    def observe(self, pairs: Candidates) -> Observations:
        """The evidence that owes nothing to the other types in a pair's group."""
        raw = {s.name: s.score(pairs) for s in self.scorers if not s.compares_types}
        return raw | self.clues(pairs)

    def _observe_beside_stored(self, new: Candidates) -> Observations:
        """For groups of stored types plus one more, asking the models only about that one."""
        last = new.starts[1:] - 1
        alone = self.observe(
            Candidates(new.entities[last], new.types[last], np.arange(len(last) + 1))
        )
        stored_rows = positions(self.task.stored_keys, pair_keys(new.entities, new.types))
        columns = {name: self.stored_observations[name][stored_rows] for name in alone}
        for name, values in alone.items():
            columns[name][last] = values
        return columns | {s.name: s.score(new) for s in self.scorers if s.compares_types}

    @cached_property
    def stored_observations(self) -> Observations:
        """The evidence on all stored pairs. Computing this is what trains the models."""
        raw = {scorer.name: scorer.stored_scores for scorer in self.scorers}
        task = self.task
        return raw | task.arrays(
            f"{self.name}/clues", lexicon_key(), lambda: self.clues(task.stored)
        )

    def complete(self, evidence: Evidence) -> Evidence:
        """Add the observations that follow from the others."""
        return evidence

    def evidence(self, entities: np.ndarray, types: np.ndarray) -> Evidence:
        """Evidence on these pairs and on those that they are compared with."""
        task = self.task
        stored_rows = positions(task.stored_keys, pair_keys(entities, types))
        known = stored_rows >= 0
        kept, rows = task.stored.take(np.unique(task.stored.groups[stored_rows[known]]))
        columns = {name: values[rows] for name, values in self.stored_observations.items()}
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

    def scored(self, scores: pl.DataFrame) -> ScoredEvidence:
        entities, types, human = (column.to_numpy() for column in scores)
        return ScoredEvidence(self.evidence(entities, types), human.astype(int))

    @cached_property
    def fitted(self) -> Fit:
        """The fit to the human scores in the store, of which there may be none."""
        return self.fit(self.scored(loaded_scores(self.task)))

    def rate(self, entities: np.ndarray, types: np.ndarray) -> dict[str, np.ndarray]:
        """The verdict of each pair, and each scorer's vote on it."""
        evidence = self.evidence(entities, types)
        columns = self.judge(evidence, self.fitted)._asdict() | self.votes(evidence)
        return {name: values[evidence.asked] for name, values in columns.items()}

    def votes(self, evidence: Evidence) -> Votes:
        return {
            s.name: s.vote(evidence.observed[s.name], evidence.candidates) for s in self.scorers
        }
