"""Word counting: an entity's word counts, weighted by the words' tf-idf in a type's text."""

from __future__ import annotations

import numpy as np

from kb import once
from kb.arrays import commonest
from kb.store import Arrays
from triplescore.scorers import words
from triplescore.scorers.per_type import PerTypeScorer

VOCABULARY = 100_000


class WordCounting(PerTypeScorer):
    name = "word_counting"
    default_mapping = "maplin"
    default_weight = 0.72
    methods = ("bokchoy",)
    position = 2

    @once
    def _idf(self) -> np.ndarray:
        return words.corpus_statistics(self.task)["idf"]

    def prepare(self) -> bool:
        return super().prepare() and len(self._idf) > 0

    def train(self, type: int) -> Arrays:
        corpus = self.corpus
        rows = words.rows_with_text(corpus, self.task.holders(type, sole=True))
        if not len(rows):
            return {}
        totals = words.word_totals(corpus, rows)
        columns = commonest(totals, VOCABULARY)
        return {"columns": columns, "totals": totals[columns]}

    def predict(self, model: Arrays, entities: np.ndarray) -> np.ndarray:
        corpus = self.corpus
        idf = self._idf[model["columns"]]
        # Weights have unit length, or the type with the most text would win every time.
        weights = model["totals"] * idf / np.linalg.norm(model["totals"] * idf)
        rows = corpus.rows(entities)
        known = np.flatnonzero(rows >= 0)
        raw = np.full(len(entities), np.nan)
        for block, counts in words.blocks(corpus, rows[known]):
            raw[known[block]] = counts[:, model["columns"]] @ weights
        return raw
