"""Word counting: an entity's word counts, weighted by the words' tf-idf in a type's text."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from kb.arrays import positions
from kb.store import Arrays
from triplescore.candidates import Candidates
from triplescore.evidence import Observations, Signals
from triplescore.scorers import words
from triplescore.scorers.base import PerTypeScorer
from triplescore.scorers.signals import share_signal

VOCABULARY = 100_000


class WordCounting(PerTypeScorer):
    name = "word_counting"
    default_mapping = "maplin"
    default_weight = 0.72
    methods = ("bokchoy", "best")
    position = 2
    is_probability = False

    def signals(self, observed: Observations, candidates: Candidates) -> Signals:
        return {self.name: share_signal(observed[self.name], observed["words"], candidates)}

    def stand_in(self, by_description: np.ndarray) -> np.ndarray:
        return by_description

    @cached_property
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
        columns = words.most_frequent(totals, VOCABULARY)
        return {"columns": columns, "totals": totals[columns], "trained_rows": rows}

    def predict(self, model: Arrays, entities: np.ndarray) -> np.ndarray:
        corpus = self.corpus
        idf = self._idf[model["columns"]]
        weights = model["totals"] * idf
        rows = corpus.rows(entities)
        known = np.flatnonzero(rows >= 0)
        raw = np.full(len(entities), np.nan)
        for block, counts in words.blocks(corpus, rows[known]):
            counts = counts[:, model["columns"]].astype(np.float64)
            # Weights have unit length, or the type with the most text would win every time.
            total, length = counts @ weights, np.full(counts.shape[0], np.square(weights).sum())
            if self.held_out:
                own = positions(model["trained_rows"], rows[known[block]]) >= 0
                squares = counts.power(2)
                total -= own * (squares @ idf)
                length -= own * (2 * (counts @ (weights * idf)) - squares @ idf**2)
            # A weight is at least 1, so anything far below that is rounding: no text is left.
            raw[known[block]] = np.maximum(total, 0) / np.sqrt(
                np.where(length > 0.5, length, np.nan)
            )
        return raw
