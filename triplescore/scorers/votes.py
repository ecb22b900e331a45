"""The paper's three ways from a raw value to a score of 0-7. NaN, for no answer, stays NaN."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from triplescore.candidates import Candidates
from triplescore.scale import TOP_SCORE

_EPSILON = 1e-4


def ratio_to_best(raw: np.ndarray, candidates: Candidates) -> np.ndarray:
    """No answer where the entity's best value is 0: nothing then tells its types apart."""
    best = candidates.best(raw)
    return np.divide(raw, best, out=np.full(len(raw), np.nan), where=best > 0)


def maplin(raw: np.ndarray, candidates: Candidates) -> np.ndarray:
    return np.floor(ratio_to_best(raw, candidates) * TOP_SCORE)


def maplog(raw: np.ndarray, candidates: Candidates) -> np.ndarray:
    return np.floor(np.log2(np.maximum(ratio_to_best(raw, candidates) * 2**TOP_SCORE, 1)))


def mapscale(raw: np.ndarray, candidates: Candidates) -> np.ndarray:
    return np.clip(np.floor(raw * (TOP_SCORE + 1) - _EPSILON), 0, TOP_SCORE)


MAPPINGS: dict[str, Callable[[np.ndarray, Candidates], np.ndarray]] = {
    "maplin": maplin,
    "maplog": maplog,
    "mapscale": mapscale,
}
