"""Whether a pair is true at all. Human scores cover only true pairs, so this learns without them.

Stored pairs are set against as many made-up ones of each type. The result is thus the weight of
the evidence alone: 0 if there is none, however rare the type.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from kb.text.corpus import positions
from triplescore.best.signals import CLASSIFIERS, TOPICS, design, log_odds, logistic
from triplescore.candidates import Candidates, pair_keys
from triplescore.method import Columns
from triplescore.task import Task

EXAMPLES = 4_000
# That someone stored a pair counts for this much, so it takes strong evidence to overturn.
STORED_ODDS = 100.0
UNSTORED_ODDS = 1.0
_DRAWS = 20


def fit_company(task: Task) -> Columns:
    """How many entities hold each type, and each pair of types."""
    stored = task.stored
    rows, others = stored.rivals()
    keys, together = np.unique(
        pair_keys(stored.types[rows], stored.types[others]), return_counts=True
    )
    holders = np.bincount(positions(task.types, stored.types), minlength=len(task.types))
    return {"types": task.types, "holders": holders, "keys": keys, "together": together}


def holders_of(company: Columns, types: np.ndarray) -> np.ndarray:
    return np.append(company["holders"], 0)[positions(company["types"], types)]


def _affinity(company: Columns, candidates: Candidates, is_stored: np.ndarray) -> np.ndarray:
    """The log of how much likelier than chance the type is beside the entity's other types."""
    rows, others = candidates.rivals()
    rows, others = rows[is_stored[others]], others[is_stored[others]]
    found = positions(company["keys"], pair_keys(candidates.types[rows], candidates.types[others]))
    together = np.maximum(np.append(company["together"], 0)[found] - is_stored[rows], 0)
    share = holders_of(company, candidates.types) / company["holders"].sum()
    chance = company["together"].sum() * share[rows] * share[others]
    lift = np.log((together + 0.5) / (chance + 0.5))
    return np.bincount(rows, lift, len(candidates)) / np.maximum(
        np.bincount(rows, None, len(candidates)), 1
    )


def _inputs(
    company: Columns, candidates: Candidates, raw: Columns, is_stored: np.ndarray
) -> np.ndarray:
    named = ~np.isnan(raw["named_at"])
    has_text = ~np.isnan(raw["trigger_count"])
    signals = {name: np.nan_to_num(log_odds(raw[name])) for name in CLASSIFIERS}
    signals |= {name: np.nan_to_num(raw[name]) for name in TOPICS}
    signals |= {f"has_{name}": ~np.isnan(raw[name]) for name in TOPICS}
    signals |= {
        "named": named | raw["in_qualifier"],
        "named_in_first": raw["named_in_first"],
        "hinted": raw["hinted"],
        "described": raw["described"],
        "used": raw["trigger_count"] > 0,
        "uses": np.nan_to_num(np.log1p(raw["trigger_count"])),
        "words": has_text * np.log1p(raw["words"]) / 3,
        "affinity": _affinity(company, candidates, is_stored),
        # The path forest has learned that common types are likelier, which is no evidence.
        "common": np.log1p(holders_of(company, candidates.types)) / 3,
    }
    return design(signals, list(signals))


def _draw(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """Stored rows, the rare types favoured; and for each a row of an entity without that type."""
    stored, random = task.stored, task.random("support")
    _, type_of, holders = np.unique(stored.types, return_inverse=True, return_counts=True)
    odds = 1 / np.sqrt(holders[type_of])
    true = random.choice(
        len(stored), min(EXAMPLES, len(stored)), replace=False, p=odds / odds.sum()
    )
    held, false = pair_keys(*task.graph_pairs.T), np.full(len(true), -1)
    for _ in range(_DRAWS):
        drawn = random.integers(len(stored), size=len(true))
        fits = positions(held, pair_keys(stored.entities[drawn], stored.types[true])) < 0
        false = np.where((false < 0) & fits, drawn, false)
    return true[false >= 0], false[false >= 0]


def fit_support(
    task: Task, company: Columns, raw: Columns, observe: Callable[[Candidates], Columns]
) -> Columns:
    from kb.learn.logistic import fit_logistic

    stored = task.stored
    true, false = _draw(task)
    if not len(true):
        return {}
    real = _inputs(company, stored, raw, np.ones(len(stored), dtype=bool))[true]

    groups, rows = stored.take(stored.groups[false])
    replaced = rows == false[groups.groups]
    types = groups.types.copy()
    types[replaced] = stored.types[true]
    pairs = Candidates(
        stored.entities[false], stored.types[true], np.arange(len(true) + 1), stored.types[false]
    )
    observed = {name: values[groups.groups] for name, values in observe(pairs).items()}
    made_up = _inputs(
        company, Candidates(groups.entities, types, groups.starts), observed, ~replaced
    )

    fit = fit_logistic(np.vstack([real, made_up[replaced]]), np.repeat([1, 0], len(true)), C=1.0)
    return {"weights": np.append(fit.weights, fit.intercept)}


def chance_of_truth(
    model: Columns, company: Columns, candidates: Candidates, raw: Columns, is_stored: np.ndarray
) -> np.ndarray:
    evidence = np.zeros(len(candidates))
    if model:
        inputs = _inputs(company, candidates, raw, is_stored)
        evidence = (inputs * model["weights"][:-1]).sum(axis=1) + model["weights"][-1]
    commonness = (holders_of(company, candidates.types) + 1) / (company["holders"].mean() + 1)
    odds = np.where(is_stored, STORED_ODDS, UNSTORED_ODDS * commonness / (1 + commonness / 3))
    return logistic(evidence + np.log(odds))
