"""`--method best`: how its evidence is weighed and judged."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from kb import PathLike, components_of, once
from kb.arrays import positions
from kb.io import digest_of_arrays
from kb.store import Arrays, Kind
from triplescore.best import shipped
from triplescore.best.adapting import Fit, Rows, to_human_scores, to_opinions
from triplescore.best.combiner import Combiner
from triplescore.best.decoding import LEVELS, decode
from triplescore.best.sentences import sentences_for
from triplescore.best.trust import Trust
from triplescore.candidates import Candidates, pair_keys, pairs_of
from triplescore.evidence import Evidence, Observations, Reason, ScoredEvidence, Verdict, Votes
from triplescore.facts.explanation import explain_fact
from triplescore.facts.model import fact_model
from triplescore.human_scores import loaded_scores
from triplescore.method import Method
from triplescore.scorers import Scorer, find_scorers
from triplescore.scorers.base import Case
from triplescore.scorers.opinions import Opinions
from triplescore.scoring_queries import refuse_slow_queries
from triplescore.task import Task
from triplescore.triggers import KINDS

# A score says how central a pair is if it is true, and `kb check` whether it is. So it takes
# overwhelming evidence to lower the score of a stored pair.
_STORED_ODDS = 5_000
_OPINIONS_LEARNED_FROM = 4_000
_FITTED = ("weights", "cuts", "offsets")
_RIVALS = "number of types"


class Best(Method[Fit]):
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
        self.queries = tuple(q for q in task.queries if q.name != without_query)
        if not allow_slow:
            refuse_slow_queries(task, self.queries)
        self._embeddings = embeddings if isinstance(embeddings, bool) else Path(embeddings)
        scorers = (kind(task, self.queries, self._embeddings) for kind in find_scorers(self.name))
        super().__init__(task, [scorer for scorer in scorers if scorer.is_wanted])

    @once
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

        return {s.name: s.result("centres-of-signals", partial(means, s)) for s in self.scorers}

    @once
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

    @once
    def _opinions(self) -> Opinions | None:
        return next((scorer for scorer in self.scorers if isinstance(scorer, Opinions)), None)

    @once
    def _judged(self) -> Rows:
        """Stored pairs that have an opinion; of very many, a sample."""
        keys = np.intersect1d(
            self._opinions.given["keys"] if self._opinions else [], self.task.stored_keys
        ).astype(np.int64)
        keys = np.sort(self.task.random("opinions").permutation(keys)[:_OPINIONS_LEARNED_FROM])
        return _rows(self.evidence(*pairs_of(keys)))

    def fit(self, scored: ScoredEvidence, default_fold: int = -1) -> Fit:
        rows, judged = _rows(scored.evidence), self._judged
        judged = judged.only(~np.isin(pair_keys(*judged[:2]), pair_keys(*rows[:2])))
        start = to_opinions(self._default(default_fold), judged, rows, scored.scores)
        return to_human_scores(start, rows, scored.scores)

    def _kept(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        human = self.task.revision.sources.digests(Kind.HUMAN_SCORES)
        key = [scorer.key for scorer in self.scorers], human, self._default().to_json()
        return self.task.result(f"best/{name}", key, compute, beyond=self._taught)

    def _taught(self) -> object:
        """Which pairs the human scores and opinions are of, and what surrounds those."""
        task, components = self.task, components_of(self.task.revision)
        entities, types, scores = (column.to_numpy() for column in self._human)
        ends = np.append(entities, types)
        opinions = [self._opinions.stored[Opinions.name]] if self._opinions else []
        given = digest_of_arrays(task.fingerprints(ends), scores, *opinions)
        return given, components.digest(components.holding(ends))

    @once
    def fitted(self) -> Fit:
        def adapt() -> Arrays:
            combiner, trust = self.fit(self.scored(self._human))
            own = {name: getattr(combiner, name) for name in _FITTED}
            return own | {"types": positions(types, combiner.types), "trust": trust.numbers}

        types = np.union1d(self.task.types, self._human["type"].to_numpy())
        kept = self._kept("fit", adapt)
        own: dict[str, Any] = {name: kept[name] for name in _FITTED}
        own["types"] = types[kept["types"]]
        return Fit(replace(self._default(), **own), Trust(kept["trust"]))

    @once
    def _human(self) -> pl.DataFrame:
        return loaded_scores(self.task)

    def corrections(self, candidates: Candidates) -> np.ndarray:
        entities, types, scores = (column.to_numpy() for column in self._human)
        rows = positions(
            pair_keys(entities, types), pair_keys(candidates.entities, candidates.types)
        )
        return np.append(scores, -1)[rows]

    def remarks(self) -> list[str]:
        def count() -> Arrays:
            without = self.fit(self.scored(self._human.clear()))
            if (
                np.array_equal(without.combiner.cuts, self.fitted.combiner.cuts)
                and not self._opinions
            ):
                return {"moved": np.zeros(1, int)}
            evidence = self.evidence(self.task.stored.entities, self.task.stored.types)
            before, after = (self.judge(evidence, fit).score for fit in (without, self.fitted))
            is_moved = (before != after) & (self.corrections(evidence.candidates) < 0)
            return {"moved": is_moved.sum(keepdims=True)}

        age = fact_model(self.task, self.queries).age_remarks()
        if self._human.is_empty():
            return age
        moved = self._kept("moved", count)["moved"].item()
        return [
            *age,
            f"{self.task.title}: {self._human.height:,} pairs have their human score. "
            f"What those teach moved {moved:,} other scores.",
        ]

    def judge(self, evidence: Evidence, fit: Fit) -> Verdict:
        observed, (if_true, true) = evidence.observed, _distributions(evidence, fit)
        distribution = _unless_false(if_true, true)
        expected = (distribution * LEVELS).sum(axis=1)
        spread = np.sqrt((distribution * (LEVELS - expected[:, None]) ** 2).sum(axis=1))
        answers = [s.answers(observed) for s in self.scorers if not s.always_answers]
        score = decode(if_true, true, evidence.candidates)
        return Verdict(score, expected, spread, np.any(answers, axis=0))

    def _pulls(self, evidence: Evidence) -> dict[str, np.ndarray]:
        """What each scorer adds to the log odds of a higher score."""
        parts, names = (
            self.fitted.combiner.contributions(evidence.observed["inputs"]),
            list(self.owners.values()),
        )
        return {name: parts[:, np.equal(names, name)].sum(axis=1) for name in dict.fromkeys(names)}

    def votes(self, evidence: Evidence) -> Votes:
        """The score that each scorer would give if it were the only one."""
        pulls = self._pulls(evidence)
        alone = {s: self.fitted.combiner.at(pulls[_RIVALS] + pulls[s]) @ LEVELS for s in pulls}
        alone[Opinions.name] = _opinions_in(evidence)
        return {
            s.name: np.where(s.answers(evidence.observed), alone[s.name].round(), np.nan)
            for s in self.scorers
        }

    def account(self, evidence: Evidence, case: Case) -> dict[str, Any]:
        (row,), observed = evidence.asked, evidence.observed
        all_pulls = self._pulls(evidence)
        pulls = {name: float(values[row]) for name, values in all_pulls.items()}
        answering = [scorer for scorer in self.scorers if scorer.answers(observed)[row]]
        offset = self.fitted.combiner.offsets_of(evidence.candidates.types[evidence.asked]).item()
        weights = {_RIVALS: pulls[_RIVALS], "scores and opinions of this type": offset}
        weights |= {scorer.title: pulls.get(scorer.name, 0) for scorer in answering}
        fact = explain_fact(fact_model(self.task, self.queries), case.entity, case.types[case.row])
        verdict, (if_true, true) = (
            self.judge(evidence, self.fitted),
            _distributions(evidence, self.fitted),
        )
        corrections = self.corrections(evidence.candidates)
        # Types are ranked as users see them, so by their human scores where they have one.
        shown = verdict._replace(expected=np.where(corrections >= 0, corrections, verdict.expected))
        sentences = sentences_for(case, shown, answering, all_pulls, fact)
        if (human := corrections[row]) >= 0:
            own = f"The evidence alone would give {verdict.score[row]}."
            sentences = [f"A person scored it {human}, and that is its score.", own, *sentences]
        return {
            "sentences": sentences,
            "distribution": _unless_false(if_true, true)[row].tolist(),
            "chance_true": float(true[row]),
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
            if scorer is self._opinions:
                del silenced[scorer.name]
            yield (
                f"best - {scorer.title}",
                replace(whole, evidence=replace(whole.evidence, observed=silenced)),
            )
        for query in self.queries:
            other = Best(
                self.task, allow_slow=True, embeddings=self._embeddings, without_query=query.name
            )
            yield f"best - {query.name}.rq", other.scored(scores)


def _opinions_in(evidence: Evidence) -> np.ndarray:
    return evidence.observed.get(Opinions.name, np.full(len(evidence.candidates), np.nan))


def _rows(evidence: Evidence) -> Rows:
    pairs = evidence.candidates.entities, evidence.candidates.types
    return Rows(*pairs, evidence.observed["inputs"], _opinions_in(evidence)).only(evidence.asked)


def _distributions(evidence: Evidence, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """Over 0-7 if the pair is true, and the chance that it is."""
    if_true = fit.combiner.distribution(evidence.observed["inputs"], evidence.candidates.types)
    true, opinions = evidence.observed["true"], _opinions_in(evidence)
    likelihoods = fit.trust.likelihoods(opinions)
    support = (if_true * likelihoods).sum(axis=1)
    true = true * support / (true * support + (1 - true) * likelihoods[:, 0])
    return fit.trust.updated(if_true, opinions), true


def _unless_false(if_true: np.ndarray, true: np.ndarray) -> np.ndarray:
    return true[:, None] * if_true + (1 - true[:, None]) * (LEVELS == 0)
