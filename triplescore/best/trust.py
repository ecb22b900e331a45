"""How far opinions are to be believed, as a model of the opinion that each true score draws.

Where a pair has no human score, kb's own distribution stands in for it. So opinions that do not go
with kb's evidence get no weight, and no labels are needed to find that out.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from triplescore.best.decoding import LEVELS

# Before any evidence, an opinion is taken to be about this sharp, give or take as much.
_USUAL_SHARPNESS, _SHARPNESS_DEVIATION = 0.5, 0.5
_LIKING_DEVIATION = 1.5
_DISTANCES = np.abs(LEVELS[:, None] - LEVELS) ** 1.5
# A good system has read much of what kb has, so beside it kb's own evidence counts this much less.
_SHARED_EVIDENCE = 0.3
# Now and then a system has the wrong entity in mind.
_BLUNDERS = 0.02


@dataclass(frozen=True)
class Trust:
    """The log odds of an opinion fall with its distance from the true score, as sharply as
    `numbers[0]` says. The others say how much the system likes each opinion as such."""

    numbers: np.ndarray = field(default_factory=lambda: np.zeros(1 + len(LEVELS)))

    @classmethod
    def fit(cls, distributions: np.ndarray, opinions: np.ndarray) -> Trust:
        from scipy.optimize import minimize

        centre = np.append(_USUAL_SHARPNESS, np.zeros(len(LEVELS)))
        deviations = np.append(_SHARPNESS_DEVIATION, np.full(len(LEVELS), _LIKING_DEVIATION))

        def loss(numbers: np.ndarray) -> float:
            chances = (distributions * cls(numbers).likelihoods(opinions)).sum(axis=1)
            return (((numbers - centre) / deviations) ** 2).sum() / 2 - np.log(chances).sum()

        bounds = [(0, None), *[(None, None)] * len(LEVELS)]
        return cls(minimize(loss, centre, method="L-BFGS-B", bounds=bounds).x)

    def likelihoods(self, opinions: np.ndarray) -> np.ndarray:
        """For each opinion and each true score; 1 where there is no opinion."""
        drawn = softmax(self.numbers[1:] - self.numbers[0] * _DISTANCES, axis=1)
        drawn = (1 - _BLUNDERS) * drawn + _BLUNDERS / len(LEVELS)
        table = np.vstack([drawn.T, np.ones(len(LEVELS))])
        return table[np.nan_to_num(opinions, nan=-1).astype(int)]

    def updated(self, distributions: np.ndarray, opinions: np.ndarray) -> np.ndarray:
        shared = (
            _SHARED_EVIDENCE * min(self.numbers[0] / _USUAL_SHARPNESS, 1) ** 2 * ~np.isnan(opinions)
        )
        joint = distributions ** (1 - shared[:, None]) * self.likelihoods(opinions)
        return joint / joint.sum(axis=1, keepdims=True)
