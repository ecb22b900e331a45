"""`--method best`: how its evidence is weighed and judged."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from kb import PathLike
from kb.store import Arrays, Kind
from triplescore.best import shipped
from triplescore.best.combiner import Combiner
from triplescore.best.decoding import LEVELS, decode
from triplescore.best.sentences import sentences_for
from triplescore.candidates import Candidates
from triplescore.evidence import Evidence, Observations, Reason, ScoredEvidence, Verdict, Votes
from triplescore.facts.explanation import explain_fact
from triplescore.facts.model import fact_model
from triplescore.human_scores import loaded_scores
from triplescore.method import Method
from triplescore.scorers import Scorer, find_scorers
from triplescore.scorers.base import Case
from triplescore.scoring_queries import model_queries, refuse_slow_queries
from triplescore.task import Task
from triplescore.triggers import KINDS

# A score says how central a pair is if it is true, and `kb check` whether it is. So it takes
# overwhelming evidence to lower the score of a stored pair.
_STORED_ODDS = 5_000
_RIVALS = "number of types"


class Best(Method[Combiner]):
    name = "best"
    trigger_kinds = KINDS

    def __init__(
        self,
        task: Task,
        *,
        allow_slow: bool = False,
        embeddings: bool | PathLike = False,
        without_query: str | None = None,
    ) -> None:
        self.queries = tuple(q for q in model_queries(task.library) if q.name != without_query)
        if not allow_slow:
            refuse_slow_queries(task, self.queries)
        self._embeddings = embeddings if isinstance(embeddings, bool) else Path(embeddings)
        scorers = (kind(task, self.queries, self._embeddings) for kind in find_scorers(self.name))
        super().__init__(task, [scorer for scorer in scorers if scorer.is_wanted])

    @cached_property
    def _centres(self) -> dict[str, Arrays]:
        """By scorer, each signal's mean over the relation's stored pairs that have rivals.

        Taking it off makes a signal mean the same in every relation: where no description names a
        type, not being named is the usual, and counts for nothing.
        """
        task = self.task

        def means(scorer: Scorer) -> Arrays:
            if scorer.is_costly:
                nothing = task.stored.take(np.zeros(0, int))[0]
                return dict.fromkeys(scorer.signals(scorer.observe(nothing), nothing), np.zeros(1))
            found = scorer.signals(scorer.stored, task.stored)
            known = {
                name: values[~np.isnan(values) & ~task.is_sole] for name, values in found.items()
            }
            return {
                name: np.array([values.mean() if len(values) else np.nan])
                for name, values in known.items()
            }

        return {s.name: s.kept("centres-of-signals", partial(means, s)) for s in self.scorers}

    @cached_property
    def owners(self) -> dict[str, str]:
        """Each input, in order, with the name of its scorer."""
        own = {
            name: scorer for scorer, centres in self._centres.items() for name in sorted(centres)
        }
        return {_RIVALS: _RIVALS} | own

    @property
    def input_names(self) -> list[str]:
        return list(self.owners)

    def _inputs(
        self, observed: Observations, candidates: Candidates, silenced: str = ""
    ) -> np.ndarray:
        inputs = {_RIVALS: np.log(candidates.sizes[candidates.groups])}
        for scorer in self.scorers:
            for name, values in scorer.signals(observed, candidates).items():
                values = np.nan_to_num(values - self._centres[scorer.name][name]) * (
                    scorer.name != silenced
                )
                inputs[name] = (
                    values * (1 - observed["telling"]) if name in scorer.fallbacks else values
                )
        return np.column_stack([inputs[name] for name in self.owners])

    def complete(self, evidence: Evidence) -> Evidence:
        """Add the combiner's `inputs`, and the chance that each pair is `true` at all."""
        observed = evidence.observed
        # A pair that is only asked about lies between one that is claimed and any missing one.
        unstored = expit((observed["stated"] + observed["facts"]) / 2)
        true = np.where(
            evidence.is_stored, expit(observed["stated"] + np.log(_STORED_ODDS)), unstored
        )
        inputs = self._inputs(observed, evidence.candidates)
        return replace(evidence, observed=observed | {"inputs": inputs, "true": true})

    def _default(self, without_fold: int = -1) -> Combiner:
        default = shipped.default_combiner(
            with_embeddings=bool(self._embeddings), without_fold=without_fold
        )
        return default.covering(self.input_names)

    def default_folds(self, entities: np.ndarray) -> np.ndarray:
        return shipped.folds_fitted_on(self.task.revision.names.labels(entities))

    def fit(self, scored: ScoredEvidence, default_fold: int = -1) -> Combiner:
        evidence = scored.evidence
        inputs, types = evidence.observed["inputs"], evidence.candidates.types
        return self._default(default_fold).refine(
            inputs[evidence.asked], scored.scores, types[evidence.asked]
        )

    @cached_property
    def fitted(self) -> Combiner:
        default = self._default()

        def refine() -> Arrays:
            refined = self.fit(self.scored(loaded_scores(self.task)))
            return {
                name: getattr(refined, name) for name in ("weights", "cuts", "types", "offsets")
            }

        human = self.task.revision.sources.digests(Kind.HUMAN_SCORES)
        key = [scorer.key for scorer in self.scorers], human, default.to_json()
        return replace(default, **self.task.arrays("best/combiner", key, refine))  # type: ignore[arg-type]

    def judge(self, evidence: Evidence, fit: Combiner) -> Verdict:
        observed, (if_true, distribution) = evidence.observed, _distributions(evidence, fit)
        expected = (distribution * LEVELS).sum(axis=1)
        spread = np.sqrt((distribution * (LEVELS - expected[:, None]) ** 2).sum(axis=1))
        answers = [s.answers(observed) for s in self.scorers if not s.always_answers]
        score = decode(if_true, observed["true"], evidence.candidates)
        return Verdict(score, expected, spread, np.any(answers, axis=0))

    def _pulls(self, evidence: Evidence) -> dict[str, np.ndarray]:
        """What each scorer adds to the log odds of a higher score."""
        parts, names = (
            self.fitted.contributions(evidence.observed["inputs"]),
            list(self.owners.values()),
        )
        return {name: parts[:, np.equal(names, name)].sum(axis=1) for name in dict.fromkeys(names)}

    def votes(self, evidence: Evidence) -> Votes:
        """The score that each scorer would give if it were the only one."""
        pulls = self._pulls(evidence)
        alone = {s: self.fitted.at(pulls[_RIVALS] + pulls[s]) @ LEVELS for s in self._centres}
        return {
            s.name: np.where(s.answers(evidence.observed), alone[s.name].round(), np.nan)
            for s in self.scorers
        }

    def account(self, evidence: Evidence, case: Case) -> dict[str, Any]:
        (row,), observed = evidence.asked, evidence.observed
        all_pulls = self._pulls(evidence)
        pulls = {name: float(values[row]) for name, values in all_pulls.items()}
        answering = [scorer for scorer in self.scorers if scorer.answers(observed)[row]]
        offset = self.fitted.offsets_of(evidence.candidates.types[evidence.asked]).item()
        weights = {_RIVALS: pulls[_RIVALS], "human scores of this type": offset}
        weights |= {scorer.title: pulls[scorer.name] for scorer in answering}
        fact = explain_fact(fact_model(self.task, self.queries), case.entity, case.types[case.row])
        verdict = self.judge(evidence, self.fitted)
        return {
            "sentences": sentences_for(case, verdict, answering, all_pulls, fact),
            "distribution": _distributions(evidence, self.fitted)[1][row].tolist(),
            "chance_true": float(observed["true"][row]),
            "reasons": [
                Reason(*item)
                for item in sorted(weights.items(), key=lambda i: -abs(i[1]))
                if item[1]
            ],
            "probability": fact.probability,
            "fact": fact,
        }

    def variants(self, scores: pl.DataFrame) -> Iterator[tuple[str, ScoredEvidence]]:
        """The scored evidence with one scorer, or one query file, left out."""
        whole = self.scored(scores)
        observed, candidates = whole.evidence.observed, whole.evidence.candidates
        for scorer in self.scorers:
            silenced = observed | {"inputs": self._inputs(observed, candidates, scorer.name)}
            yield (
                f"best - {scorer.title}",
                replace(whole, evidence=replace(whole.evidence, observed=silenced)),
            )
        for query in self.queries:
            other = Best(
                self.task, allow_slow=True, embeddings=self._embeddings, without_query=query.name
            )
            yield f"best - {query.name}.rq", other.scored(scores)


def _distributions(evidence: Evidence, fit: Combiner) -> tuple[np.ndarray, np.ndarray]:
    """Over 0-7: if the pair is true, and with the chance that it is not."""
    if_true = fit.distribution(evidence.observed["inputs"], evidence.candidates.types)
    true = evidence.observed["true"][:, None]
    return if_true, true * if_true + (1 - true) * (LEVELS == 0)
