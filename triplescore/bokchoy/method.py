"""BOKCHOY as published: four scorers, averaged by their accuracy and refined by trigger words."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from kb import InputError
from kb.arrays import positions
from kb.store import Scope
from triplescore.candidates import Candidates, pair_keys
from triplescore.evidence import Evidence, Observations, ScoredEvidence, Verdict, Votes
from triplescore.method import Method
from triplescore.scale import TOLERANCE, TOP_SCORE
from triplescore.scorers import find_scorers
from triplescore.scorers.base import Case, Scorer, listing
from triplescore.scoring_queries import paper_queries
from triplescore.task import Task
from triplescore.triggers import PAPER_KINDS, lexicon_key
from triplescore.triggers.mentions import find_mentions, is_described

NAMED_FIRST_FLOOR = 5
UNNAMED_CEILING = 2

Weights = dict[str, float]


def weighted_average(votes: Votes, weights: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of the votes that were cast; 0 where there is none."""
    weight = sum(weights[name] * ~np.isnan(vote) for name, vote in votes.items())

    def mean(power: int) -> np.ndarray:
        total = sum(weights[name] * np.nan_to_num(vote) ** power for name, vote in votes.items())
        return np.divide(total, weight, out=np.zeros(np.shape(weight)), where=weight > 0)

    return mean(1), np.sqrt(np.maximum(mean(2) - mean(1) ** 2, 0))


def round_down(average: np.ndarray) -> np.ndarray:
    # Votes that all say 7 can average to a hair under 7.
    return np.floor(average + 1e-9)


class Bokchoy(Method[Weights]):
    name = "bokchoy"

    def __init__(self, task: Task) -> None:
        queries = paper_queries(task.library)
        super().__init__(task, [kind(task, queries) for kind in find_scorers(self.name)])

    def _triggers(self, candidates: Candidates) -> Observations:
        mentions = find_mentions(self.task, candidates).drop_nulls("row")
        mentions = mentions.filter(pl.col("kind").is_in(PAPER_KINDS))
        rows = np.arange(len(candidates))
        return {
            "described": is_described(self.task, candidates.entities),
            "in_description": np.isin(rows, mentions["row"].to_numpy()),
            "in_first_sentence": np.isin(rows, mentions.filter("in_first")["row"].to_numpy()),
        }

    def complete(self, evidence: Evidence) -> Evidence:
        task, candidates, is_new = self.task, evidence.candidates, ~evidence.is_stored
        stored = task.result(
            "bokchoy/triggers", lexicon_key(), lambda: self._triggers(task.stored), Scope.GRAPH
        )
        rows = positions(task.stored_keys, pair_keys(candidates.entities, candidates.types))
        found = {name: values[rows] for name, values in stored.items()}
        if is_new.any():
            new = Candidates(
                candidates.entities[is_new], candidates.types[is_new], np.arange(is_new.sum() + 1)
            )
            for name, values in self._triggers(new).items():
                found[name][is_new] = values
        return replace(evidence, observed=evidence.observed | found)

    def votes(self, evidence: Evidence) -> Votes:
        return {
            s.name: s.vote(evidence.observed[s.name], evidence.candidates) for s in self.scorers
        }

    def account(self, evidence: Evidence, case: Case) -> dict[str, Any]:
        votes, (row,) = self.votes(evidence), evidence.asked
        cast = [
            f"{s.title} {votes[s.name][row]:.0f}"
            for s in self.scorers
            if not np.isnan(votes[s.name][row])
        ]
        sentences = [f"The votes are {listing(cast)}."] if cast else []
        if evidence.observed["in_first_sentence"][row]:
            sentences.append(
                "The description's first sentence names it, so it gets at least "
                f"{NAMED_FIRST_FLOOR}."
            )
        elif self.refine(np.full(len(evidence.candidates), TOP_SCORE), evidence)[row] < TOP_SCORE:
            sentences.append(
                f"The description does not name it, so it gets at most {UNNAMED_CEILING}."
            )
        return {"sentences": sentences}

    def fit(self, scored: ScoredEvidence, default_fold: int = -1) -> Weights:
        """Each scorer's ACC on the human scores that it answers, else its ACC in the paper."""
        votes, weights = self.votes(scored.evidence), {}
        for scorer in self.scorers:
            errors = np.abs(votes[scorer.name][scored.evidence.asked] - scored.scores)
            errors = errors[~np.isnan(errors)]
            measured = np.mean(errors <= TOLERANCE) if len(errors) else self._paper_weight(scorer)
            # A weight of 0 would silence a scorer even where it alone answers.
            weights[scorer.name] = max(float(measured), 1e-6)
        return weights

    def _paper_weight(self, scorer: Scorer) -> float:
        text = self.task.setting(f"{scorer.name}_weight", str(scorer.default_weight))
        try:
            return float(text)
        except ValueError:
            raise InputError(
                f'The profile weighs {scorer.name} by "{text}". Give a number.'
            ) from None

    def refine(self, scores: np.ndarray, evidence: Evidence) -> np.ndarray:
        clues = evidence.observed
        scores = np.where(clues["in_first_sentence"], np.maximum(scores, NAMED_FIRST_FLOOR), scores)
        if self.task.setting("lowerUnmentioned", "false") == "true":
            unnamed = clues["described"] & ~clues["in_description"]
            scores = np.where(unnamed, np.minimum(scores, UNNAMED_CEILING), scores)
        return scores

    def judge(self, evidence: Evidence, fit: Weights) -> Verdict:
        votes = self.votes(evidence)
        average, spread = weighted_average(votes, fit)
        score = self.refine(round_down(average), evidence).astype(np.int64)
        is_answered = ~np.isnan(list(votes.values())).all(axis=0)
        has_evidence = is_answered | evidence.observed["in_first_sentence"]
        return Verdict(score, self.refine(average, evidence), spread, has_evidence)

    def trigger_words_alone(self, evidence: Evidence) -> np.ndarray:
        """5 if named in the first sentence, 2 if not named, else 3 or 4 by a fair coin."""
        candidates, clues = evidence.candidates, evidence.observed
        lots = self.task.lots(candidates.entities, "coin") + self.task.lots(
            candidates.types, "side"
        )
        coins = 3 + (lots % 1 < 0.5)
        unnamed = clues["described"] & ~clues["in_description"]
        return np.where(
            clues["in_first_sentence"], NAMED_FIRST_FLOOR, np.where(unnamed, UNNAMED_CEILING, coins)
        )

    def ablations(self, evidence: Evidence, fit: Weights) -> Votes:
        """Every row of the paper's Table 2."""
        votes = self.votes(evidence)
        titles = {scorer.name: scorer.title for scorer in self.scorers}
        ensembles = {"ensemble": round_down(weighted_average(votes, fit)[0])}
        for left_out in votes:
            others = {name: vote for name, vote in votes.items() if name != left_out}
            ensembles[f"ensemble - {titles[left_out]}"] = round_down(
                weighted_average(others, fit)[0]
            )
        refined = {
            f"{name} (R)": self.refine(scores, evidence) for name, scores in ensembles.items()
        }
        alone = {"trigger words alone": self.trigger_words_alone(evidence)}
        return {titles[name]: vote for name, vote in votes.items()} | ensembles | refined | alone
