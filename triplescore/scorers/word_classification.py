"""Word classification: for each type, a logistic regression on the tf-idf of an entity's text."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.special import expit

from kb.arrays import commonest
from kb.store import Arrays
from triplescore.scorers import words
from triplescore.scorers.per_type import PerTypeScorer

VOCABULARY = 20_000
_WORDS_EXPLAINED = 20


class WordClassification(PerTypeScorer):
    """The paper's: positives are the entities that have the type and no other."""

    name = "word_classification"
    default_weight = 0.74
    methods = ("bokchoy",)
    position = 1

    def examples(self, type: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the corpus to learn from, and which of them are the type's."""
        task, corpus = self.task, self.corpus
        others = np.setdiff1d(task.entities, task.holders(type), assume_unique=True)
        random = task.random(self.name, int(task.fingerprints(np.array(type))))
        positives, negatives = words.sample_by_popularity(
            corpus.popularity,
            words.rows_with_text(corpus, task.holders(type, sole=True)),
            words.rows_with_text(corpus, others),
            random,
        )
        # Folds are consecutive rows, so shuffle them: else each fold would be one bucket.
        rows = random.permutation(np.concatenate([positives, negatives]))
        return rows, np.isin(rows, positives)

    def train(self, type: int) -> Arrays:
        from kb.learn import fit_logistic_cv

        corpus, (rows, is_positive) = self.corpus, self.examples(type)
        if is_positive.all() or not is_positive.any():
            return {}
        columns = commonest(words.word_totals(corpus, rows), VOCABULARY)
        counts = corpus.counts[rows][:, columns]
        idf = words.smooth_idf(np.bincount(counts.indices, minlength=len(columns)), len(rows))
        features = words.tf_idf(counts, idf)
        fit = fit_logistic_cv(features, is_positive)
        intercept = np.array([fit.intercept])
        return {"columns": columns, "idf": idf, "weights": fit.weights, "intercept": intercept}

    def _features(self, model: Arrays, counts: sparse.csr_array) -> sparse.csr_array:
        return words.tf_idf(counts[:, model["columns"]], model["idf"])

    def predict(self, model: Arrays, entities: np.ndarray) -> np.ndarray:
        corpus = self.corpus
        rows = corpus.rows(entities)
        known = np.flatnonzero(rows >= 0)
        decision = np.full(len(entities), np.nan)
        for block, counts in words.blocks(corpus, rows[known]):
            values = self._features(model, counts) @ model["weights"] + model["intercept"]
            decision[known[block]] = values
        return expit(decision)

    def strongest_words(self, entity: int, type: int) -> dict[str, float]:
        corpus = self.corpus
        rows = words.rows_with_text(corpus, np.array([entity]))
        if not len(rows) or not (model := self.model(type)):
            return {}
        features = self._features(model, corpus.counts[rows])
        pulls = features.data * model["weights"][features.indices]
        strongest = np.argsort(-pulls, kind="stable")[:_WORDS_EXPLAINED]
        spelt = corpus.spell(model["columns"][features.indices[strongest]])
        return dict(zip(spelt, pulls[strongest].tolist(), strict=True))
