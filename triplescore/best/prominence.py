"""Learn without human scores which of an entity's types stands out.

The type that a description names first is a hint at it. A logistic regression predicts it from
everything but the description, so it also serves entities that have none.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from kb.arrays import positions
from kb.store import Arrays
from triplescore.best.inputs import naming_order, signals_of
from triplescore.best.regression import fit_weights
from triplescore.candidates import Candidates, pair_keys
from triplescore.evidence import Observations, Signals
from triplescore.scorers import Scorer
from triplescore.scorers.signals import design

FOLDS = 5
TRAINING_ENTITIES = 20_000
MIN_ENTITIES = 20
# Node numbers are below this, so it marks a key that is about one type and not a pair of them.
_ANY = 2**31 - 1
# A pair of types is seen less often than one type, so its weight is held closer to 0.
_PAIR_SCALE = 0.7
# With no model the odds are one to the number of rivals, and this much more, so never infinite.
_RIVALS_ADDED = 0.2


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
    values = [np.ones(len(types)), share, _PAIR_SCALE * share]
    return (
        np.concatenate([np.arange(len(types)), rows, rows]),
        np.concatenate(keys),
        np.concatenate(values),
    )


def _matrix(model: Arrays, candidates: Candidates, signals: Signals) -> sparse.csr_array:
    rows, keys, values = _type_features(candidates)
    columns = positions(model["keys"], keys)
    known = columns >= 0
    shape = (len(candidates), len(model["keys"]))
    by_type = sparse.csr_array((values[known], (rows[known], columns[known])), shape=shape)
    dense = design(signals, _input_names(signals)) / model["scales"]
    matrix = sparse.hstack([by_type, sparse.csr_array(dense)], format="csr")
    matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix)
    return matrix


def _input_names(signals: Signals) -> list[str]:
    return sorted(name for name in signals if not name.startswith("description"))


def fit_prominence(
    scorers: Sequence[Scorer], stored: Candidates, raw: Observations, random: np.random.Generator
) -> Arrays:
    """Weights for each fold of entities, learned from the other folds. Empty if hints are few."""
    has_hint = stored.total(~np.isnan(raw["named_at"]))[stored.starts[:-1]] > 0
    groups = random.permutation(np.flatnonzero(has_hint & (stored.sizes > 1)))[:TRAINING_ENTITIES]
    if len(groups) < MIN_ENTITIES:
        return {}
    candidates, rows = stored.take(np.sort(groups))
    raw = {name: values[rows] for name, values in raw.items()}
    signals = signals_of(scorers, raw, candidates)
    spread = design(signals, _input_names(signals)).std(axis=0)
    model = {"keys": np.unique(_type_features(candidates)[1]), "scales": np.maximum(spread, 0.1)}
    matrix, is_first = _matrix(model, candidates, signals), naming_order(raw, candidates) == 1
    weights = []
    for fold in range(FOLDS):
        training = candidates.entities % FOLDS != fold
        if len(np.unique(is_first[training])) < 2:
            return {}
        weights.append(fit_weights(matrix[training], is_first[training]))
    return {**model, "weights": np.array(weights)}


def prominence(model: Arrays, candidates: Candidates, signals: Signals) -> np.ndarray:
    """The log odds that a description would name the type first."""
    if not model:
        return -np.log(candidates.sizes[candidates.groups] - 1 + _RIVALS_ADDED)
    by_fold = _matrix(model, candidates, signals) @ model["weights"][:, :-1].T
    fold = candidates.entities % FOLDS
    return by_fold[np.arange(len(candidates)), fold] + model["weights"][fold, -1]
