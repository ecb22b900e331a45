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
_WEIGHT_PRECISION = 60.0
_REFINED_WEIGHT_PRECISION = 80.0
_TYPE_PRECISION = 3.0
_SHIFT_PRECISION = 4.0
_GAP_PRECISION = 1.0
_REFINED_GAP_PRECISION = 20.0
_UNFITTED_WEIGHT = 0.5
_EVEN_CUTS = np.linspace(-2, 2, TOP_SCORE)


@dataclass(frozen=True)
class Combiner:
    """P(score <= k) is the logistic of `cuts[k]` less the weighted, scaled inputs."""

    names: list[str]
    scales: np.ndarray
    weights: np.ndarray
    cuts: np.ndarray
    types: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    offsets: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """What a store's own scores and opinions say of each of `types`, beyond its features."""

    @classmethod
    def fit(
        cls, names: list[str], matrix: np.ndarray, scores: np.ndarray, weights: np.ndarray
    ) -> Combiner:
        start = cls(names, matrix.std(axis=0) + 1e-3, np.zeros(len(names)), _EVEN_CUTS)
        return start._most_probable(
            matrix, scores, weights, None, _WEIGHT_PRECISION, _GAP_PRECISION
        )

    def covering(self, names: list[str]) -> Combiner:
        """For exactly these inputs. One that it was not fitted on gets a small positive weight."""
        known = dict(zip(self.names, zip(self.scales, self.weights, strict=True), strict=True))
        scales, weights = np.transpose([known.get(name, (1, _UNFITTED_WEIGHT)) for name in names])
        return replace(self, names=names, scales=scales, weights=weights)

    def refine(
        self,
        matrix: np.ndarray,
        scores: np.ndarray,
        types: np.ndarray,
        counts: np.ndarray | None = None,
    ) -> Combiner:
        """Move towards one relation's scores, only as far as their number warrants."""
        if not len(scores):
            return self
        precisions = _REFINED_WEIGHT_PRECISION, _REFINED_GAP_PRECISION
        counts = np.ones(len(scores)) if counts is None else counts
        return self._most_probable(matrix, scores, counts, types, *precisions)

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        return matrix / self.scales * self.weights

    def offsets_of(self, types: np.ndarray) -> np.ndarray:
        return np.append(self.offsets, 0)[positions(self.types, types)]

    def distribution(self, matrix: np.ndarray, types: np.ndarray) -> np.ndarray:
        return self.at(self.contributions(matrix).sum(axis=1) + self.offsets_of(types))

    def at(self, strength: np.ndarray) -> np.ndarray:
        return np.diff(expit(self.cuts - strength[:, None]), prepend=0, append=1, axis=1)

    def _most_probable(
        self,
        matrix: np.ndarray,
        scores: np.ndarray,
        counts: np.ndarray,
        types: np.ndarray | None,
        weight_precision: float,
        gap_precision: float,
    ) -> Combiner:
        """The posterior mode under a Gaussian prior around this combiner."""
        from scipy import sparse
        from scipy.optimize import minimize

        standardised = sparse.csr_array(matrix / self.scales)
        distinct = np.zeros(0, dtype=np.int64)
        if types is not None:
            distinct = np.union1d(types, self.types)
            columns = positions(distinct, types)
            standardised = sparse.hstack(
                [standardised, sparse.eye_array(len(distinct), format="csr")[columns]]
            )
        count, gaps = standardised.shape[1], np.log(np.diff(self.cuts))
        centre = np.concatenate([self.weights, self.offsets_of(distinct), self.cuts[:1], gaps])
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
            up, down = counts * upper * (1 - upper) / chance, counts * lower * (1 - lower) / chance
            by_edge = np.bincount(scores, down, len(edges)) - np.bincount(
                scores + 1, up, len(edges)
            )
            by_step = np.cumsum(by_edge[-2:0:-1])[::-1] * np.append(1, np.exp(numbers[count + 1 :]))
            pull = precision * (numbers - centre)
            value = pull @ (numbers - centre) / 2 - counts @ np.log(chance)
            return value, np.concatenate([backward @ (up - down), by_step]) + pull

        best = minimize(loss, centre, jac=True, method="L-BFGS-B").x
        weights, offsets = np.split(best[:count], [len(self.weights)])
        return replace(self, weights=weights, cuts=cuts_of(best), types=distinct, offsets=offsets)

    def to_json(self) -> dict[str, Any]:
        numbers = np.column_stack([self.weights, self.scales]).round(4).tolist()
        return {
            "cuts": self.cuts.round(4).tolist(),
            "inputs": dict(zip(self.names, numbers, strict=True)),
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Combiner:
        weights, scales = np.transpose(list(content["inputs"].values()))
        return cls(list(content["inputs"]), scales, weights, np.array(content["cuts"]))
