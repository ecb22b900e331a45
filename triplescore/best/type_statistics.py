"""What the stored pairs say of each type: how common it is, what it goes with, how notable."""

from __future__ import annotations

import numpy as np

from kb.arrays import positions
from kb.store import Arrays
from triplescore.candidates import Candidates, pair_keys
from triplescore.evidence import Observations
from triplescore.scorers.signals import log_odds
from triplescore.task import Task

# A type with few described holders is taken to be like the others, with the weight of this many.
_PRIOR_HOLDERS = 5


def count_types(task: Task, raw: Observations) -> Arrays:
    stored, count = task.stored, len(task.types)
    rows, others = stored.rivals()
    keys, together = np.unique(
        pair_keys(stored.types[rows], stored.types[others]), return_counts=True
    )
    type_of = positions(task.types, stored.types)
    # Only where an entity has several types does naming one show that it matters.
    contested = raw["described"] & ~task.is_sole
    named = np.bincount(type_of, contested & raw["hinted"], count)
    chances = np.bincount(type_of, contested, count)
    usual = (named.sum() + 1) / (chances.sum() + 2)
    rate = (named + _PRIOR_HOLDERS * usual) / (chances + _PRIOR_HOLDERS)
    return {
        "types": task.types,
        "holders": np.bincount(type_of, minlength=count),
        "naming_rate": log_odds(np.append(rate, usual)),
        "keys": keys,
        "together": together,
    }


def holders_of(statistics: Arrays, types: np.ndarray) -> np.ndarray:
    return np.append(statistics["holders"], 0)[positions(statistics["types"], types)]


def naming_rate(statistics: Arrays, types: np.ndarray) -> np.ndarray:
    """The log odds that a description mentions the type, if it is one of several."""
    return statistics["naming_rate"][positions(statistics["types"], types)]


def affinity(statistics: Arrays, candidates: Candidates, is_stored: np.ndarray) -> np.ndarray:
    """The log of how much likelier than chance the type is beside the entity's other types."""
    rows, others = candidates.rivals()
    rows, others = rows[is_stored[others]], others[is_stored[others]]
    found = positions(
        statistics["keys"], pair_keys(candidates.types[rows], candidates.types[others])
    )
    together = np.maximum(np.append(statistics["together"], 0)[found] - is_stored[rows], 0)
    share = holders_of(statistics, candidates.types) / statistics["holders"].sum()
    chance = statistics["together"].sum() * share[rows] * share[others]
    lift = np.bincount(rows, np.log((together + 0.5) / (chance + 0.5)), len(candidates))
    return lift / np.maximum(np.bincount(rows, minlength=len(candidates)), 1)
