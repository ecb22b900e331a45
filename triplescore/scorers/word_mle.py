"""Word MLE: the mixture of an entity's types that most likely generated its text."""

from __future__ import annotations

import numpy as np

from kb import once, spread
from kb.arrays import commonest, positions
from kb.store import Arrays
from triplescore.candidates import Candidates
from triplescore.evidence import Observations
from triplescore.scorers import words
from triplescore.scorers.base import Scorer

VOCABULARY = 20_000
PSEUDO_TYPE_SAMPLE = 10_000
_GROUPS_PER_JOB = 5_000


class WordMLE(Scorer):
    name = "word_mle"
    compares_types = True
    default_mapping = "maplog"
    default_weight = 0.59
    methods = ("bokchoy",)
    position = 3

    @once
    def model(self) -> Arrays:
        return self.kept("model", self._train)

    def _train(self) -> Arrays:
        """A row of tf-idf `weights` for each type with positives, and last the pseudo type's."""
        task, corpus = self.task, self.corpus
        statistics = words.corpus_statistics(task)
        columns = commonest(statistics["total"], VOCABULARY)
        idf = statistics["idf"][columns]
        texts = {t: words.rows_with_text(corpus, task.holders(t, sole=True)) for t in task.types}
        texts = {type: rows for type, rows in texts.items() if len(rows)}
        everyone = task.random(self.name).permutation(len(corpus.entities))
        has_pseudo_type = task.setting("pseudoType", "true") == "true"
        sample = np.sort(everyone[: PSEUDO_TYPE_SAMPLE * has_pseudo_type])
        weights = np.zeros((len(texts) + 1, len(columns)))
        for component, rows in enumerate([*texts.values(), sample]):
            weights[component] = words.word_totals(corpus, rows)[columns] * idf
        return {
            "columns": columns,
            "idf": idf,
            "types": np.array(list(texts), dtype=np.int32),
            "weights": weights,
            "sums": weights.sum(axis=1),
        }

    def _score_groups(self, candidates: Candidates) -> np.ndarray:
        from kb.learn import estimate_mixtures

        model, corpus = self.model, self.corpus
        rows = corpus.rows(candidates.entities[candidates.starts[:-1]])
        counts = corpus.counts[rows][:, model["columns"]]
        return estimate_mixtures(
            counts.indptr.astype(np.int64),
            counts.indices.astype(np.int32),
            counts.data * model["idf"][counts.indices],
            candidates.starts.astype(np.int64),
            positions(model["types"], candidates.types),
            model["weights"],
            model["sums"],
        )

    def observe(self, candidates: Candidates) -> Observations:
        raw = np.full(len(candidates), np.nan)
        entities = candidates.entities[candidates.starts[:-1]]
        groups = np.flatnonzero(self.corpus.rows(entities) >= 0)
        if not len(groups) or not len(self.model["types"]):
            return {self.name: raw}
        parts = np.array_split(groups, -(-len(groups) // _GROUPS_PER_JOB))
        jobs, rows = zip(*map(candidates.take, parts), strict=True)
        title = f"{self.task.relation.name}: word MLE"
        shares = spread(self._score_groups, jobs, title, portable=True)
        raw[np.concatenate(rows)] = np.concatenate(list(shares))
        return {self.name: raw}
