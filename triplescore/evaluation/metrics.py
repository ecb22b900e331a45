"""The Cup's three measures."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from triplescore.scale import TOLERANCE, TOP_SCORE


class Quality(NamedTuple):
    acc: float
    asd: float
    tau: float


def subject_totals(predicted: ArrayLike, human: ArrayLike, subjects: ArrayLike) -> np.ndarray:
    """A row for each distinct subject, in sorted order: triples, hits, summed error, tau."""
    predicted, human = np.asarray(predicted, dtype=int), np.asarray(human, dtype=int)
    distinct, subject = np.unique(np.asarray(subjects), return_inverse=True)
    levels = np.arange(TOP_SCORE + 1)
    # Counting by (human, predicted) cell keeps the work linear in a subject's number of types.
    cells = np.zeros((len(distinct), len(levels) ** 2))
    np.add.at(cells, (subject, human * len(levels) + predicted), 1)
    human_level, predicted_level = np.repeat(levels, len(levels)), np.tile(levels, len(levels))
    human_order = np.sign(human_level[:, None] - human_level)
    predicted_order = np.sign(predicted_level[:, None] - predicted_level)
    triples = cells.sum(axis=1)
    penalty = (cells @ (np.abs(human_order - predicted_order) / 2) * cells).sum(axis=1)
    weight = (cells @ np.where(human_order == 0, 0.5, 1) * cells).sum(axis=1) - triples / 2
    error = np.abs(human_level - predicted_level)
    tau = np.divide(penalty, weight, out=np.zeros(len(distinct)), where=weight > 0)
    return np.column_stack([triples, cells @ (error <= TOLERANCE), cells @ error, tau])


def from_totals(totals: np.ndarray) -> Quality:
    triples, hits, error, tau = totals.sum(axis=0)
    return Quality(float(hits / triples), float(error / triples), float(tau / len(totals)))


def quality(predicted: ArrayLike, human: ArrayLike, subjects: ArrayLike) -> Quality:
    """ACC: the share within 2. ASD: the mean difference. TAU: the mean Kendall distance."""
    return from_totals(subject_totals(predicted, human, subjects))
