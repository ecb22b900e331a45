"""How close a description and a type's label are under a sentence model. Optional."""

from __future__ import annotations

from hashlib import sha256
from pathlib import Path

import numpy as np

from kb import once
from kb.arrays import positions
from kb.store import Arrays, Scope
from triplescore.candidates import Candidates, pair_keys
from triplescore.evidence import Observations, Signals
from triplescore.scorers.base import Scorer
from triplescore.scorers.sentence_model import SentenceModel

# What all of a relation's descriptions have in common is found from this many.
_SAMPLE = 300


class Embeddings(Scorer):
    name = "embeddings"
    position = 8
    gist = "The description's meaning suits"
    scope = Scope.GRAPH
    is_costly = True
    fallbacks = ("embeddings_alone",)

    @property
    def is_wanted(self) -> bool:
        return bool(self.embeddings)

    @once
    def _model(self) -> SentenceModel:
        folder = self.embeddings if isinstance(self.embeddings, Path) else None
        return SentenceModel(folder, self.task.revision.language)

    @property
    def key(self) -> object:
        return self._model.key

    @once
    def _centres(self) -> Arrays:
        def find() -> Arrays:
            names, stored, random = (
                self.task.revision.names,
                self.task.stored,
                self.task.random(self.name),
            )
            described = random.permutation(np.intersect1d(self.task.entities, names.described))[
                :_SAMPLE
            ]
            texts = list(map(str, names.descriptions(described))) or [""]
            types, places = np.unique(
                random.permutation(stored.types)[:_SAMPLE], return_inverse=True
            )
            labels = self._model.embed(names.labels(types))[places]
            return {"texts": self._model.embed(texts).mean(axis=0), "labels": labels.mean(axis=0)}

        return self.kept("centres", find)

    def observe(self, candidates: Candidates) -> Observations:
        def compute() -> Observations:
            names, similarity = self.task.revision.names, np.full(len(candidates), np.nan)
            rows = np.flatnonzero(positions(names.described, candidates.entities) >= 0)
            if len(rows):
                entities, of_entity = np.unique(candidates.entities[rows], return_inverse=True)
                types, of_type = np.unique(candidates.types[rows], return_inverse=True)
                texts = (
                    self._model.embed(list(map(str, names.descriptions(entities))))
                    - self._centres["texts"]
                )
                labels = self._model.embed(names.labels(types)) - self._centres["labels"]
                similarity[rows] = np.einsum("ij,ij->i", texts[of_entity], labels[of_type])
            return {self.name: similarity}

        # Embedding every entity takes minutes, so only what is asked for is done, and then kept.
        asked = sha256(pair_keys(candidates.entities, candidates.types).tobytes()).hexdigest()
        size = "many" if len(candidates) > 100 else "few"
        return self.task.arrays(f"{self.name}/{size}", (self.key, asked), compute, self.scope)

    def signals(self, observed: Observations, candidates: Candidates) -> Signals:
        lead = candidates.above_mean(observed[self.name])
        return {self.name: lead, "embeddings_alone": lead}
