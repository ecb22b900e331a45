"""Word classification: for each type, a logistic regression on the tf-idf of an entity's text."""

from __future__ import annotations

from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.special import expit

from kb.arrays import positions
from kb.store import Arrays, Scope
from kb.text import Corpus, description_corpus
from triplescore.scorers import words
from triplescore.scorers.base import PerTypeScorer

VOCABULARY = 20_000
_WORDS_EXPLAINED = 20


class WordClassification(PerTypeScorer):
    """The paper's: positives are the entities that have the type and no other."""

    name = "word_classification"
    default_weight = 0.74
    methods: ClassVar[tuple[str, ...]] = ("bokchoy", "best")
    position = 1
    sole_positives: ClassVar[bool] = True
    damped: ClassVar[bool] = False
    strengths: ClassVar[np.ndarray] = np.logspace(-4, 4, 10)

    def stand_in(self, by_description: np.ndarray) -> np.ndarray:
        return by_description

    def train(self, type: int) -> Arrays:
        from kb.learn import fit_logistic_cv

        task, corpus = self.task, self.corpus
        others = np.setdiff1d(task.entities, task.holders(type), assume_unique=True)
        random = task.random(self.name, type)
        positives, negatives = words.sample_by_popularity(
            corpus.popularity,
            words.rows_with_text(corpus, task.holders(type, sole=self.sole_positives)),
            words.rows_with_text(corpus, others),
            random,
        )
        if not len(positives) or not len(negatives):
            return {}
        # Folds are consecutive rows, so shuffle them: else each fold would be one bucket.
        rows = random.permutation(np.concatenate([positives, negatives]))
        columns = words.most_frequent(words.word_totals(corpus, rows), VOCABULARY)
        counts = corpus.counts[rows][:, columns]
        idf = words.smooth_idf(np.bincount(counts.indices, minlength=len(columns)), len(rows))
        features = words.tf_idf(counts, idf, damped=self.damped)
        fit = fit_logistic_cv(features, np.isin(rows, positives), Cs=self.strengths)
        order = np.argsort(rows)
        return {
            "columns": columns,
            "idf": idf,
            "weights": fit.weights,
            "intercept": np.array([fit.intercept]),
            "trained_rows": rows[order],
            "held_out": fit.held_out[order],
            "folds": fit.fold_of_row[order],
            "fold_weights": fit.fold_weights.astype(np.float32),
        }

    def _features(self, model: Arrays, counts: sparse.csr_array) -> sparse.csr_array:
        return words.tf_idf(counts[:, model["columns"]], model["idf"], damped=self.damped)

    def predict(self, model: Arrays, entities: np.ndarray) -> np.ndarray:
        corpus = self.corpus
        rows = corpus.rows(entities)
        known = np.flatnonzero(rows >= 0)
        decision = np.full(len(entities), np.nan)
        for block, counts in words.blocks(corpus, rows[known]):
            values = self._features(model, counts) @ model["weights"] + model["intercept"]
            decision[known[block]] = values
        if self.held_out:
            trained = positions(model["trained_rows"], rows)
            decision[trained >= 0] = model["held_out"][trained[trained >= 0]]
        return expit(decision)

    def strongest_words(self, entity: int, type: int) -> dict[str, float]:
        corpus = self.corpus
        rows = words.rows_with_text(corpus, np.array([entity]))
        if not len(rows) or not (model := self.model(type)):
            return {}
        features = self._features(model, corpus.counts[rows])
        weights = model["weights"]
        (trained,) = positions(model["trained_rows"], rows)
        if self.held_out and trained >= 0:
            weights = model["fold_weights"][model["folds"][trained]]
        pulls = features.data * weights[features.indices]
        strongest = np.argsort(-pulls, kind="stable")[:_WORDS_EXPLAINED]
        spelt = corpus.spell(model["columns"][features.indices[strongest]])
        return dict(zip(spelt, pulls[strongest].tolist(), strict=True))


class HolderClassification(WordClassification):
    """Positives are all who have the type, so types that never stand alone get a model too.

    One fixed strength keeps the values of different types comparable.
    """

    name = "holder_classification"
    methods = ("best",)
    position = 4
    sole_positives = False
    damped = True
    strengths = np.array([10.0])


class DescriptionClassification(HolderClassification):
    """The same on descriptions, which are all the text that most graphs have."""

    name = "description_classification"
    position = 5
    scope = Scope.GRAPH

    @cached_property
    def corpus(self) -> Corpus:
        return description_corpus(self.task.revision)
