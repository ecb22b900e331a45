"""Scorers of text that have a separate model for each type."""

from __future__ import annotations

from abc import abstractmethod
from itertools import groupby

import numpy as np

from kb import once, one_blas_thread, spread
from kb.arrays import positions
from kb.store import Arrays
from triplescore.candidates import Candidates
from triplescore.evidence import Observations
from triplescore.scorers.base import Scorer

# Models are trained and kept in this many packs, so that many types do not make many files.
_PACKS = 32


class PerTypeScorer(Scorer):
    @abstractmethod
    def train(self, type: int) -> Arrays:
        """The type's model as flat arrays; none if the type has nothing to learn from."""

    @abstractmethod
    def predict(self, model: Arrays, entities: np.ndarray) -> np.ndarray: ...

    def prepare(self) -> bool:
        """Build what all types share, and say whether there is anything to answer from."""
        return len(self.corpus.entities) > 0

    @once
    def _packs(self) -> dict[int, Arrays]:
        return {}

    def _train_pack(self, pack: int) -> Arrays:
        """Each array of all its models end to end, and in `bounds` where each model's part is."""
        models = [self.train(type) for type in self.task.types[pack::_PACKS].tolist()]
        names = sorted({name for model in models for name in model})
        sizes = [[len(model.get(name, ())) for name in names] for model in models]
        joined = {n: np.concatenate([model[n] for model in models if model]) for n in names}
        return joined | {"bounds": np.cumsum([[0] * len(names), *sizes], axis=0)}

    def model(self, type: int) -> Arrays:
        if (number := positions(self.task.types, np.array([type])).item()) < 0:
            return {}
        place, pack = divmod(number, _PACKS)
        if pack not in self._packs:
            self._packs[pack] = self.result(f"pack-{pack}", lambda: self._train_pack(pack))
        joined = self._packs[pack]
        starts, ends = joined["bounds"][place : place + 2]
        parts = zip(sorted(joined.keys() - {"bounds"}), starts, ends, strict=True)
        return {name: joined[name][start:end] for name, start, end in parts if end > start}

    def _score_types(self, job: list[tuple[int, np.ndarray]]) -> np.ndarray:
        found = []
        for type, entities in job:
            distinct, rows = np.unique(entities, return_inverse=True)
            model = self.model(type)
            found.append(self.predict(model, distinct)[rows] if model else rows * np.nan)
        return np.concatenate(found)

    def observe(self, candidates: Candidates) -> Observations:
        def pack_of(item: tuple[int, np.ndarray]) -> int:
            return int(np.searchsorted(self.task.types, item[0])) % _PACKS

        raw = np.full(len(candidates), np.nan)
        by_type = sorted(candidates.by_type() if self.prepare() else [], key=pack_of)
        packs = [list(items) for _, items in groupby(by_type, pack_of)]
        jobs = [[(type, candidates.entities[rows]) for type, rows in pack] for pack in packs]
        title = f"{self.task.relation.name}: {self.title}"
        with one_blas_thread():
            results = spread(self._score_types, jobs, title, portable=True)
            for pack, values in zip(packs, results, strict=True):
                raw[np.concatenate([rows for _, rows in pack])] = values
        return {self.name: raw}
