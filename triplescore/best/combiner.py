"""An ordered logistic regression from features to a distribution over 0-7."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import expit

from kb.arrays import positions
from triplescore.scale import TOP_SCORE

# Prior precisions: how much evidence it takes to move each kind of number.
_WEIGHT_PRECISION = 40.0
_REFINED_WEIGHT_PRECISION = 80.0
_TYPE_PRECISION = 3.0
_SHIFT_PRECISION = 4.0
_GAP_PRECISION = 1.0
_REFINED_GAP_PRECISION = 20.0
_EVEN_CUTS = np.linspace(-2, 2, TOP_SCORE)


@dataclass(frozen=True)
class Combiner:
    """P(score <= k) is the logistic of `cuts[k]` less the weighted, standardised features."""

    names: list[str]
    means: np.ndarray
    scales: np.ndarray
    weights: np.ndarray
    cuts: np.ndarray
    types: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    offsets: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """What a store's own human scores say of each of `types`, beyond its features."""

    @classmethod
    def fit(cls, expected: Mapping[str, float], matrix: np.ndarray, scores: np.ndarray) -> Combiner:
        scales = np.where(matrix.std(axis=0) > 1e-9, matrix.std(axis=0), 1)
        weights = np.array(list(expected.values()))
        start = cls(list(expected), matrix.mean(axis=0), scales, weights, _EVEN_CUTS)
        return start._most_probable(matrix, scores, None, _WEIGHT_PRECISION, _GAP_PRECISION)

    def covering(self, expected: Mapping[str, float]) -> Combiner:
        """For exactly these inputs. One that it was not fitted on has its expected weight."""
        rows = np.column_stack([self.means, self.scales, self.weights]).tolist()
        known = dict(zip(self.names, rows, strict=True))
        means, scales, weights = np.transpose(
            [known.get(n, [0, 1, w]) for n, w in expected.items()]
        )
        return replace(self, names=list(expected), means=means, scales=scales, weights=weights)

    def refine(self, matrix: np.ndarray, scores: np.ndarray, types: np.ndarray) -> Combiner:
        """Move towards one relation's human scores, only as far as their number warrants."""
        if not len(scores):
            return self
        precisions = _REFINED_WEIGHT_PRECISION, _REFINED_GAP_PRECISION
        return self._most_probable(matrix, scores, types, *precisions)

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        return (matrix - self.means) / self.scales * self.weights

    def offsets_of(self, types: np.ndarray) -> np.ndarray:
        return np.append(self.offsets, 0)[positions(self.types, types)]

    def distribution(self, matrix: np.ndarray, types: np.ndarray) -> np.ndarray:
        strength = self.contributions(matrix).sum(axis=1) + self.offsets_of(types)
        return np.diff(expit(self.cuts - strength[:, None]), prepend=0, append=1, axis=1)

    def _most_probable(
        self,
        matrix: np.ndarray,
        scores: np.ndarray,
        types: np.ndarray | None,
        weight_precision: float,
        gap_precision: float,
    ) -> Combiner:
        """The posterior mode under a Gaussian prior around this combiner."""
        from scipy import sparse
        from scipy.optimize import minimize

        standardised = sparse.csr_array((matrix - self.means) / self.scales)
        distinct = np.zeros(0, dtype=np.int64)
        if types is not None:
            distinct, columns = np.unique(types, return_inverse=True)
            standardised = sparse.hstack(
                [standardised, sparse.eye_array(len(distinct), format="csr")[columns]]
            )
        count, gaps = standardised.shape[1], np.log(np.diff(self.cuts))
        centre = np.concatenate([self.weights, np.zeros(len(distinct)), self.cuts[:1], gaps])
        precision = np.repeat(
            [weight_precision, _TYPE_PRECISION, _SHIFT_PRECISION, gap_precision],
            [len(self.weights), len(distinct), 1, len(gaps)],
        )
        forward, backward = standardised.tocsr(), standardised.T.tocsr()

        def cuts_of(numbers: np.ndarray) -> np.ndarray:
            return np.cumsum(
                np.concatenate([numbers[count : count + 1], np.exp(numbers[count + 1 :])])
            )

        def loss(numbers: np.ndarray) -> tuple[float, np.ndarray]:
            strength = forward @ numbers[:count]
            edges = np.concatenate([[-np.inf], cuts_of(numbers), [np.inf]])
            upper, lower = (
                expit(edges[scores + 1] - strength),
                expit(edges[scores] - strength),
            )
            chance = upper - lower + 1e-12
            up, down = upper * (1 - upper) / chance, lower * (1 - lower) / chance
            by_edge = np.bincount(scores, down, len(edges)) - np.bincount(
                scores + 1, up, len(edges)
            )
            by_step = np.cumsum(by_edge[-2:0:-1])[::-1] * np.append(1, np.exp(numbers[count + 1 :]))
            pull = precision * (numbers - centre)
            value = pull @ (numbers - centre) / 2 - np.log(chance).sum()
            return value, np.concatenate([backward @ (up - down), by_step]) + pull

        best = minimize(loss, centre, jac=True, method="L-BFGS-B").x
        weights, offsets = np.split(best[:count], [len(self.weights)])
        return replace(self, weights=weights, cuts=cuts_of(best), types=distinct, offsets=offsets)

    def to_json(self) -> dict[str, Any]:
        numbers = np.column_stack([self.weights, self.means, self.scales]).round(4).tolist()
        return {
            "cuts": self.cuts.round(4).tolist(),
            "features": {
                name: dict(zip(("weight", "mean", "scale"), row, strict=True))
                for name, row in zip(self.names, numbers, strict=True)
            },
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Combiner:
        features = content["features"]
        means, scales, weights = (
            np.array([numbers[part] for numbers in features.values()])
            for part in ("mean", "scale", "weight")
        )
        return cls(list(features), means, scales, weights, np.array(content["cuts"]))
