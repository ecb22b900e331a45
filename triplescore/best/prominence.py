"""Learn without labels which of an entity's types stands out.

The type that a description names first is a weak label. A logistic regression predicts it from
everything but the description, so it also serves entities that have none.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from kb.arrays import positions
from triplescore.best.signals import design, naming_order, scorer_signals
from triplescore.candidates import Candidates, pair_keys
from triplescore.method import Columns

FOLDS = 5
TRAINING_ENTITIES = 20_000
MIN_ENTITIES = 20
# Node numbers are below this, so it marks a key that is about one type and not a pair of them.
_ANY = 2**31 - 1


def _type_features(candidates: Candidates) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(row, key, value) for the type itself, each rival type, and the two together."""
    rows, others = candidates.rivals()
    types, share = candidates.types, 1 / np.sqrt(np.bincount(rows)[rows])
    anything = np.full(len(types), _ANY)
    keys = [
        pair_keys(types, anything),
        pair_keys(anything[rows], types[others]),
        pair_keys(types[rows], types[others]),
    ]
    values = [np.ones(len(types)), share, 0.7 * share]
    return (
        np.concatenate([np.arange(len(types)), rows, rows]),
        np.concatenate(keys),
        np.concatenate(values),
    )


def _matrix(model: Columns, candidates: Candidates, signals: Columns) -> sparse.csr_array:
    rows, keys, values = _type_features(candidates)
    columns = positions(model["keys"], keys)
    known = columns >= 0
    shape = (len(candidates), len(model["keys"]))
    by_type = sparse.csr_array((values[known], (rows[known], columns[known])), shape=shape)
    dense = design(signals, _input_names(signals)) / model["scales"]
    return sparse.hstack([by_type, sparse.csr_array(dense)], format="csr")


def _input_names(signals: Columns) -> list[str]:
    return sorted(name for name in signals if not name.startswith("description"))


def fit_prominence(stored: Candidates, raw: Columns, random: np.random.Generator) -> Columns:
    """Weights for each fold of entities, learned from the other folds. Empty if labels are few."""
    from kb.learn.logistic import fit_logistic

    has_label = stored.total(~np.isnan(raw["named_at"]))[stored.starts[:-1]] > 0
    groups = random.permutation(np.flatnonzero(has_label & (stored.sizes > 1)))[:TRAINING_ENTITIES]
    if len(groups) < MIN_ENTITIES:
        return {}
    candidates, rows = stored.take(np.sort(groups))
    raw = {name: values[rows] for name, values in raw.items()}
    signals = scorer_signals(raw, candidates)
    spread = design(signals, _input_names(signals)).std(axis=0)
    model = {"keys": np.unique(_type_features(candidates)[1]), "scales": np.maximum(spread, 0.1)}
    matrix, is_first = _matrix(model, candidates, signals), naming_order(raw, candidates) == 1
    weights = []
    for fold in range(FOLDS):
        training = candidates.entities % FOLDS != fold
        if len(np.unique(is_first[training])) < 2:
            return {}
        fit = fit_logistic(matrix[training], is_first[training], C=1.0)
        weights.append(np.append(fit.weights, fit.intercept))
    return {**model, "weights": np.array(weights)}


def prominence(model: Columns, candidates: Candidates, signals: Columns) -> np.ndarray:
    """The log odds that a description would name the type first."""
    if not model:
        return -np.log(candidates.sizes[candidates.groups] - 0.8)
    by_fold = _matrix(model, candidates, signals) @ model["weights"][:, :-1].T
    fold = candidates.entities % FOLDS
    return by_fold[np.arange(len(candidates)), fold] + model["weights"][fold, -1]
