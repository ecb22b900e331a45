"""Raw evidence on common scales, with a neutral value where nothing is known."""

from __future__ import annotations

import numpy as np

from triplescore.candidates import Candidates
from triplescore.mapping import ratio_to_best
from triplescore.method import Columns

CLASSIFIERS = (
    "word_classification",
    "holder_classification",
    "description_classification",
    "path_ranking",
    "semantic_features",
)
SHARES = ("word_counting", "word_mle")
TOPICS = ("text_topic", "description_topic")
_SUREST = 0.02
_USUAL_SHARE_GAP = 0.65
_USUAL_TOPIC_GAP = 0.33


def log_odds(probability: np.ndarray) -> np.ndarray:
    clipped = np.clip(probability, _SUREST, 1 - _SUREST)
    return np.log(clipped / (1 - clipped))


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def behind_best(values: np.ndarray, candidates: Candidates) -> np.ndarray:
    return np.nan_to_num(values - candidates.best(values))


def against_others(values: np.ndarray, candidates: Candidates) -> np.ndarray:
    answered = candidates.total(~np.isnan(values))
    return np.nan_to_num(values - candidates.total(values) / np.maximum(answered, 1))


def naming_order(raw: Columns, candidates: Candidates) -> np.ndarray:
    """1 for the type that the description names first, 1/2 for the second, 0 if it is not named."""
    rows, others = candidates.rivals()
    position = raw["named_at"]
    earlier = np.bincount(rows, position[others] < position[rows], len(candidates))
    return ~np.isnan(position) / (1 + earlier)


def scorer_signals(raw: Columns, candidates: Candidates) -> Columns:
    """Each scorer's value, alone and beside the entity's other types."""
    signals = {"types": np.log(candidates.sizes[candidates.groups])}
    for name in CLASSIFIERS:
        values = log_odds(raw[name])
        signals[name] = np.nan_to_num(values)
        signals[f"{name}_lead"] = against_others(values, candidates)
    # Where nothing is known, a type is not level with the best one: it is as far behind as usual.
    rivalry = 1 - 1 / candidates.sizes[candidates.groups]

    def or_usual(behind: np.ndarray, usual: float, reliability: np.ndarray | int = 1) -> np.ndarray:
        return np.nan_to_num(behind + usual * rivalry) * reliability - usual * rivalry

    for name in SHARES:
        # A ratio from a handful of words says little.
        reliability = raw["words"] / (raw["words"] + 50)
        signals[name] = or_usual(
            ratio_to_best(raw[name], candidates) - 1, _USUAL_SHARE_GAP, reliability
        )
    for name in TOPICS:
        signals[name] = np.nan_to_num(raw[name] - 0.4)
        signals[f"{name}_lead"] = or_usual(raw[name] - candidates.best(raw[name]), _USUAL_TOPIC_GAP)
    uses = raw["trigger_count"]
    signals["trigger_count"] = np.nan_to_num(np.log1p(uses))
    signals["trigger_count_lead"] = or_usual(
        (uses + 0.5) / (candidates.best(uses) + 0.5) - 1, _USUAL_SHARE_GAP
    )
    return signals


def design(signals: Columns, names: list[str]) -> np.ndarray:
    return np.column_stack([signals[name] for name in names]).astype(np.float64)
