"""What is known of pairs, and what a method makes of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from triplescore.candidates import Candidates

# By name, a value for each candidate, as a scorer or a clue gave it. NaN is no answer.
Observations = dict[str, np.ndarray]
# By name, a value for each candidate, on a scale that a linear model can weigh.
Signals = dict[str, np.ndarray]
# By the name of a scorer or a variant, a score of 0-7 for each candidate, or NaN.
Votes = dict[str, np.ndarray]


class Verdict(NamedTuple):
    """For each candidate: its score, that score before rounding, and how sure it is."""

    score: np.ndarray
    expected: np.ndarray
    spread: np.ndarray
    has_evidence: np.ndarray


@dataclass(frozen=True)
class Evidence:
    """What was observed of each candidate. `asked` are the rows that someone wants."""

    candidates: Candidates
    observed: Observations
    is_stored: np.ndarray
    asked: np.ndarray


@dataclass(frozen=True)
class ScoredEvidence:
    """Evidence with a human score for each asked row."""

    evidence: Evidence
    scores: np.ndarray

    @property
    def entities(self) -> np.ndarray:
        return self.evidence.candidates.entities[self.evidence.asked]

    def only(self, keep: np.ndarray) -> ScoredEvidence:
        evidence = replace(self.evidence, asked=self.evidence.asked[keep])
        return ScoredEvidence(evidence, self.scores[keep])


@dataclass(frozen=True)
class Reason:
    """What one of the combiner's features adds to the log odds of a higher score."""

    reason: str
    weight: float
