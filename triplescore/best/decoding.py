"""From a distribution over 0-7 to the score with the least expected loss by the Cup's rules."""

from __future__ import annotations

import numpy as np

from triplescore.candidates import Candidates
from triplescore.scale import TOLERANCE, TOP_SCORE

LEVELS = np.arange(TOP_SCORE + 1)
# In points of score: what it costs to miss by more than 2, and to get an entity's order all wrong.
MISS_COST = 3.0
ORDER_COST = 6.0
# With more types than this, one pair's order weighs too little to move a score.
_LARGEST_JOINT_GROUP = 24
_GROUPS_AT_ONCE = 10_000
_ROUNDS = 2
# A tie in the human scores counts half in TAU's denominator, so breaking one costs more than 0.5.
_BROKEN_TIE = 0.7


def decode(distribution: np.ndarray, true: np.ndarray, candidates: Candidates) -> np.ndarray:
    """The score that a pair deserves if it is true, scaled down by the chance that it is not."""
    errors = np.abs(LEVELS[:, None] - LEVELS)
    costs = np.einsum("rh,hs->rs", distribution, errors + MISS_COST * (errors > TOLERANCE))
    scores = costs.argmin(axis=1)
    for size in np.unique(candidates.sizes):
        if 1 < size <= _LARGEST_JOINT_GROUP:
            starts = candidates.starts[:-1][candidates.sizes == size]
            for at in range(0, len(starts), _GROUPS_AT_ONCE):
                rows = starts[at : at + _GROUPS_AT_ONCE, None] + np.arange(size)
                scores[rows] = _decode_together(distribution[rows], costs[rows])
    scores = np.rint(scores * true).astype(np.int64)
    # Whatever the search ended on, the stronger type gets the higher score.
    expected = true * (distribution * LEVELS).sum(axis=1)
    ordered = np.empty_like(scores)
    ordered[np.lexsort((expected, candidates.groups))] = scores[
        np.lexsort((scores, candidates.groups))
    ]
    return ordered


def _decode_together(distribution: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Improve one type's score at a time, for groups of one size. Axes: group, type, level."""
    size = distribution.shape[1]
    below = np.cumsum(distribution, axis=2) - distribution
    higher = np.einsum("gil,gjl->gij", distribution, below)
    tied = np.einsum("gil,gjl->gij", distribution, distribution)
    weight = ORDER_COST * 2 / (size * (size - 1))
    scores = costs.argmin(axis=2)
    for turn in range(_ROUNDS * size):
        own = turn % size
        others = np.arange(size) != own
        side = np.sign(LEVELS[:, None] - scores[:, None, others])
        tie = tied[:, None, own, others]
        reversed_ = np.where(side > 0, higher[:, None, others, own], higher[:, None, own, others])
        penalty = np.where(side == 0, (1 - tie) / 2, reversed_ + _BROKEN_TIE * tie).sum(axis=2)
        scores[:, own] = (costs[:, own] + weight * penalty).argmin(axis=1)
    return scores
