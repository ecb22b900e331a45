"""Whether a pair is true at all. Human scores cover only true pairs, so this learns without them.

Stored pairs are set against as many made-up ones of each type. The result is thus the weight of
the evidence alone: 0 if there is none, however rare the type. Sole types have a model of their
own, since a true one seldom lacks evidence, as a minor one of several often does.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from kb.arrays import positions
from kb.store import Arrays
from triplescore.best.inputs import TOPICS
from triplescore.best.regression import fit_weights
from triplescore.best.type_statistics import affinity, holders_of
from triplescore.candidates import Candidates, pair_keys
from triplescore.evidence import Observations
from triplescore.scorers.signals import design, log_odds
from triplescore.task import Task

EXAMPLES = 2_500
MIN_EXAMPLES = 20
# That someone stored a pair counts for this much, so it takes strong evidence to overturn.
STORED_ODDS = 100.0
SOLE_STORED_ODDS = 20.0
UNSTORED_ODDS = 2.0
_DRAWS = 20
# Brings the logs of counts to the size of the other inputs, so that one penalty suits all.
_LOG_COUNT_SCALE = 3
# However common a type is, that raises its odds by no more than this.
_MOST_COMMONNESS = 3


def _inputs(
    classifiers: list[str],
    statistics: Arrays,
    candidates: Candidates,
    raw: Observations,
    is_stored: np.ndarray,
) -> np.ndarray:
    named = ~np.isnan(raw["named_at"])
    has_text = ~np.isnan(raw["trigger_count"])
    signals = {name: np.nan_to_num(log_odds(raw[name])) for name in classifiers}
    signals |= {name: np.nan_to_num(raw[name]) for name in TOPICS}
    signals |= {f"has_{name}": ~np.isnan(raw[name]) for name in TOPICS}
    signals |= {
        "named": named | raw["in_qualifier"],
        "named_in_first": raw["named_in_first"],
        "hinted": raw["hinted"],
        "only_others_named": raw["any_named_in_first"] & ~raw["hinted"],
        "described": raw["described"],
        "used": raw["trigger_count"] > 0,
        "uses": np.nan_to_num(np.log1p(raw["trigger_count"])),
        "words": has_text * np.log1p(raw["words"]) / _LOG_COUNT_SCALE,
        "affinity": affinity(statistics, candidates, is_stored),
        # The path forest has learned that common types are likelier, which is no evidence.
        "common": np.log1p(holders_of(statistics, candidates.types)) / _LOG_COUNT_SCALE,
    }
    return design(signals, list(signals))


def _draw(task: Task, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Stored rows, the rare types favoured; and for each a row of an entity without that type."""
    stored, random = task.stored, task.random("support")
    if len(among) < MIN_EXAMPLES:
        return among[:0], among[:0]
    _, type_of, holders = np.unique(stored.types[among], return_inverse=True, return_counts=True)
    odds = 1 / np.sqrt(holders[type_of])
    true = random.choice(among, min(EXAMPLES, len(among)), replace=False, p=odds / odds.sum())
    held, false = task.graph_keys, np.full(len(true), -1)
    for _ in range(_DRAWS):
        drawn = random.choice(among, len(true))
        fits = positions(held, pair_keys(stored.entities[drawn], stored.types[true])) < 0
        false = np.where((false < 0) & fits, drawn, false)
    return true[false >= 0], false[false >= 0]


def fit_truth(
    task: Task,
    classifiers: list[str],
    statistics: Arrays,
    raw: Observations,
    observe: Callable[[Candidates], Observations],
) -> Arrays:
    """A row of weights for entities with several types, and one for those with a sole type."""
    stored = task.stored
    draws = [_draw(task, np.flatnonzero(task.is_sole == sole)) for sole in (False, True)]
    true, false = np.concatenate(draws, axis=1)
    if not len(true):
        return {}
    real = _inputs(classifiers, statistics, stored, raw, np.ones(len(stored), dtype=bool))[true]

    alone = np.arange(len(true) + 1)
    observed = observe(
        Candidates(stored.entities[false], stored.types[true], alone, stored.types[false])
    )
    groups, rows = stored.take(stored.groups[false])
    replaced = rows == false[groups.groups]
    groups.types[replaced] = stored.types[true]
    observed = {name: values[groups.groups] for name, values in observed.items()}
    made_up = _inputs(classifiers, statistics, groups, observed, ~replaced)[replaced]

    weights = []
    for sole in (False, True):
        own = task.is_sole[true] == sole
        own |= not own.any()
        both = np.vstack([real[own], made_up[own]])
        weights.append(fit_weights(both, np.repeat([1, 0], own.sum())))
    return {"weights": np.array(weights)}


def chance_of_truth(
    model: Arrays,
    classifiers: list[str],
    statistics: Arrays,
    candidates: Candidates,
    raw: Observations,
    is_stored: np.ndarray,
) -> np.ndarray:
    evidence = np.zeros(len(candidates))
    is_sole = candidates.sizes[candidates.groups] == 1
    if model:
        weights = model["weights"][is_sole.astype(int)]
        evidence = (
            _inputs(classifiers, statistics, candidates, raw, is_stored) * weights[:, :-1]
        ).sum(axis=1)
        evidence += weights[:, -1]
    commonness = (holders_of(statistics, candidates.types) + 1) / (statistics["holders"].mean() + 1)
    if_stored = np.where(is_sole, SOLE_STORED_ODDS, STORED_ODDS)
    odds = np.where(
        is_stored, if_stored, UNSTORED_ODDS * commonness / (1 + commonness / _MOST_COMMONNESS)
    )
    return expit(evidence + np.log(odds))
