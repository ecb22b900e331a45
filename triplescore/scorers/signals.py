"""Raw evidence on common scales, with a neutral value where nothing is known."""

from __future__ import annotations

import numpy as np

from triplescore.candidates import Candidates
from triplescore.evidence import Signals
from triplescore.scorers.votes import ratio_to_best

# A classifier is never taken to be surer than this, so that no single one decides.
_SUREST = 0.02
# How far a type's share is behind the entity's best one, as a rule.
USUAL_SHARE_GAP = 0.65
# A share from this many distinct words is half believed.
_HALF_RELIABLE_WORDS = 50


def log_odds(probability: np.ndarray) -> np.ndarray:
    clipped = np.clip(probability, _SUREST, 1 - _SUREST)
    return np.log(clipped / (1 - clipped))


def behind_best(values: np.ndarray, candidates: Candidates) -> np.ndarray:
    return np.nan_to_num(values - candidates.best(values))


def against_others(values: np.ndarray, candidates: Candidates) -> np.ndarray:
    answered = candidates.total(~np.isnan(values))
    return np.nan_to_num(values - candidates.total(values) / np.maximum(answered, 1))


def gap_or_typical(
    gap: np.ndarray, typical: float, candidates: Candidates, reliability: np.ndarray | int = 1
) -> np.ndarray:
    """Where nothing is known, a type is not level with the best one: it is typically behind."""
    rivalry = 1 - 1 / candidates.sizes[candidates.groups]
    return np.nan_to_num(gap + typical * rivalry) * reliability - typical * rivalry


def share_signal(raw: np.ndarray, word_counts: np.ndarray, candidates: Candidates) -> np.ndarray:
    """For values that mean something only beside those of the entity's other types."""
    reliability = word_counts / (word_counts + _HALF_RELIABLE_WORDS)
    gap = ratio_to_best(raw, candidates) - 1
    return gap_or_typical(gap, USUAL_SHARE_GAP, candidates, reliability)


def design(signals: Signals, names: list[str]) -> np.ndarray:
    return np.column_stack([signals[name] for name in names]).astype(np.float64)
