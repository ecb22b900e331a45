"""What `bokchoy` and `best` have in common: gather evidence on pairs, then judge it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import polars as pl

from kb import once, spread
from kb.arrays import positions
from triplescore.candidates import Candidates, pair_keys
from triplescore.evidence import Evidence, Observations, ScoredEvidence, Verdict, Votes
from triplescore.human_scores import loaded_scores
from triplescore.scorers import Scorer
from triplescore.scorers.base import Case
from triplescore.task import Task
from triplescore.triggers import PAPER_KINDS

Fit = TypeVar("Fit")
_FEW_PAIRS = 100


class Method(ABC, Generic[Fit]):
    """Only `fit` sees human scores, so it alone needs to be cross-validated."""

    name: ClassVar[str]
    trigger_kinds: ClassVar[tuple[str, ...]] = PAPER_KINDS

    def __init__(self, task: Task, scorers: Sequence[Scorer]) -> None:
        self.task = task
        self.scorers = scorers

    @abstractmethod
    def fit(self, scored: ScoredEvidence, default_fold: int = -1) -> Fit:
        """Adapt the method to a relation's human scores, starting from what ships with kb.

        With `default_fold`, it starts from what was fitted without the entities of that fold.
        """

    def default_folds(self, entities: np.ndarray) -> np.ndarray:
        """For each entity whose scores went into what ships with kb, its fold; else -1."""
        return np.full(len(entities), -1)

    @abstractmethod
    def judge(self, evidence: Evidence, fit: Fit) -> Verdict: ...

    @abstractmethod
    def votes(self, evidence: Evidence) -> Votes:
        """Each scorer's own score of 0-7."""

    @abstractmethod
    def account(self, evidence: Evidence, case: Case) -> dict[str, Any]:
        """The `sentences` that explain the one asked pair, and more fields of `Explanation`."""

    def ablations(self, evidence: Evidence, fit: Fit) -> Votes:
        """The scores of variants that share the fit, where all scorers answer."""
        return {}

    def variants(self, scores: pl.DataFrame) -> Iterator[tuple[str, ScoredEvidence]]:
        """The evidence of variants that need a fit of their own."""
        return iter(())

    def corrections(self, candidates: Candidates) -> np.ndarray:
        """For each candidate, the human score that is to be its score, or -1."""
        return np.full(len(candidates), -1)

    def remarks(self) -> list[str]:
        """What a user should know of the scores as a whole."""
        return []

    def complete(self, evidence: Evidence) -> Evidence:
        """Add what the method observes itself."""
        return evidence

    @once
    def _observed_stored(self) -> list[Observations]:
        return self._side_by_side(lambda scorer: {} if scorer.is_costly else scorer.stored)

    def _side_by_side(self, work: Callable[[Scorer], Observations]) -> list[Observations]:
        ordered = sorted(self.scorers, key=lambda scorer: not scorer.starts_first)
        return list(spread(work, ordered, f"{self.task.relation.name}: scorers"))

    def evidence(self, entities: np.ndarray, types: np.ndarray) -> Evidence:
        """Evidence on these pairs and on those that they are compared with."""
        task = self.task
        stored_rows = positions(task.stored_keys, pair_keys(entities, types))
        known = stored_rows >= 0
        kept, rows = task.stored.take(np.unique(task.stored.groups[stored_rows[known]]))
        new = task.with_stored_types(entities[~known], types[~known])
        both = Candidates(
            np.concatenate([kept.entities, new.entities]),
            np.concatenate([kept.types, new.types]),
            np.concatenate([kept.starts, len(kept) + new.starts[1:]]),
        )
        asked, is_stored = np.searchsorted(rows, stored_rows), np.ones(len(both), dtype=bool)
        asked[~known] = len(kept) + new.starts[1:] - 1
        is_stored[asked[~known]] = False
        self._observed_stored  # noqa: B018

        def observe(scorer: Scorer) -> Observations:
            if scorer.is_costly:
                return scorer.observe(both)
            own = {name: values[rows] for name, values in scorer.stored.items()}
            more = self._observe_beside_stored(scorer, new) if len(new) else None
            return {name: np.concatenate([own[name], more[name]]) for name in own} if more else own

        parts = self._side_by_side(observe) if len(new) > _FEW_PAIRS else map(observe, self.scorers)
        observed = {name: values for part in parts for name, values in part.items()}
        return self.complete(Evidence(both, observed, is_stored, asked))

    def _observe_beside_stored(self, scorer: Scorer, new: Candidates) -> Observations:
        """For groups of stored types plus one more. If it can, a scorer sees only that one."""
        if scorer.compares_types:
            return scorer.observe(new)
        last = new.starts[1:] - 1
        alone = Candidates(new.entities[last], new.types[last], np.arange(len(last) + 1))
        stored_rows = positions(self.task.stored_keys, pair_keys(new.entities, new.types))
        observed = {name: values[stored_rows] for name, values in scorer.stored.items()}
        for name, values in scorer.observe(alone).items():
            observed[name][last] = values
        return observed

    def scored(self, scores: pl.DataFrame) -> ScoredEvidence:
        entities, types, human = (column.to_numpy() for column in scores)
        return ScoredEvidence(self.evidence(entities, types), human.astype(int))

    @once
    def fitted(self) -> Fit:
        """The fit to the human scores in the store, of which there may be none."""
        return self.fit(self.scored(loaded_scores(self.task)))

    def verdict(self, evidence: Evidence) -> tuple[Verdict, np.ndarray]:
        """What users get, and for each candidate whether that is a human score."""
        own, human = self.judge(evidence, self.fitted), self.corrections(evidence.candidates)
        is_human = human >= 0
        score, expected = (np.where(is_human, human, one) for one in (own.score, own.expected))
        return Verdict(
            score, expected, own.spread * ~is_human, own.has_evidence | is_human
        ), is_human

    def rate(self, entities: np.ndarray, types: np.ndarray) -> dict[str, np.ndarray]:
        """The verdict on each pair, and each scorer's vote on it."""
        evidence = self.evidence(entities, types)
        verdict, is_human = self.verdict(evidence)
        columns = verdict._asdict() | self.votes(evidence) | {"is_human": is_human}
        return {name: values[evidence.asked] for name, values in columns.items()}
