"""Adapt the shipped combiner to one relation's opinions and human scores."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from triplescore.best.combiner import Combiner
from triplescore.best.decoding import LEVELS
from triplescore.best.trust import Trust

_FOLDS = 5
_STEPS = (0.25, 0.5, 1.0)
# Human scores move others if they are of this many entities, and the gain is this many standard
# errors. A few corrections are picked because they are wrong, and say little of the rest.
_FEWEST_ENTITIES, _STANDARD_ERRORS = 12, 1.5
_ROUNDS = 3


class Rows(NamedTuple):
    """Pairs as the combiner sees them. `opinions` may be NaN."""

    entities: np.ndarray
    types: np.ndarray
    inputs: np.ndarray
    opinions: np.ndarray

    def only(self, keep: np.ndarray) -> Rows:
        return Rows(*(column[keep] for column in self))

    def distribution(self, combiner: Combiner) -> np.ndarray:
        return combiner.distribution(self.inputs, self.types)


class Fit(NamedTuple):
    combiner: Combiner
    trust: Trust


def to_opinions(start: Combiner, judged: Rows, scored: Rows, scores: np.ndarray) -> Fit:
    """`judged` have an opinion and no human score. What they teach reaches other pairs too."""
    has_both = ~np.isnan(scored.opinions)
    if not len(judged.opinions) and not has_both.any():
        return Fit(start, Trust())
    truths = np.vstack([judged.distribution(start), scores[has_both, None] == LEVELS])
    trust = Trust.fit(truths, np.append(judged.opinions, scored.opinions[has_both]))
    # Each pair is a lesson for every score, as far as that is likely. Opinions that have no weight
    # leave those chances as they were, and so teach nothing.
    combiner, rows = start, np.repeat(np.arange(len(judged.opinions)), len(LEVELS))
    for _ in range(_ROUNDS):
        chances = judged.distribution(combiner) * trust.likelihoods(judged.opinions)
        chances = (chances / chances.sum(axis=1, keepdims=True)).ravel()
        levels = np.resize(LEVELS, len(rows))
        combiner = start.refine(judged.inputs[rows], levels, judged.types[rows], chances)
    return Fit(combiner, trust)


def to_human_scores(start: Fit, scored: Rows, scores: np.ndarray) -> Fit:
    """Only as far as cross-validation on them, by entity, shows a gain."""
    entities, groups = np.unique(scored.entities, return_inverse=True)
    if len(entities) < _FEWEST_ENTITIES:
        return start

    def refined(keep: np.ndarray) -> Combiner:
        return start.combiner.refine(scored.inputs[keep], scores[keep], scored.types[keep])

    logs = np.zeros((len(scores), 1 + len(_STEPS)))
    for fold in range(_FOLDS):
        held_out = groups % _FOLDS == fold
        goal, own = refined(~held_out), scored.only(held_out)
        for column, step in enumerate((0, *_STEPS)):
            chances = start.trust.updated(
                own.distribution(_towards(start.combiner, goal, step)), own.opinions
            )
            logs[held_out, column] = np.log(
                chances[np.arange(len(chances)), scores[held_out]] + 1e-9
            )
    gains = np.array([np.bincount(groups, column - logs[:, 0]) for column in logs.T])
    assured = gains.mean(axis=1) - _STANDARD_ERRORS * gains.std(axis=1, ddof=1) / np.sqrt(
        len(entities)
    )
    if not (best := assured.argmax()):
        return start
    return start._replace(combiner=_towards(start.combiner, refined(groups >= 0), _STEPS[best - 1]))


def _towards(start: Combiner, goal: Combiner, step: float) -> Combiner:
    offsets = start.offsets_of(goal.types)
    return replace(
        goal,
        weights=start.weights + step * (goal.weights - start.weights),
        cuts=start.cuts + step * (goal.cuts - start.cuts),
        offsets=offsets + step * (goal.offsets - offsets),
    )
