"""Semantic features: for each type, a random forest over what the graph says of an entity."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from kb.arrays import positions
from kb.io import digest
from kb.store import Arrays, Scope, matrix_arrays, matrix_from
from triplescore.candidates import Candidates
from triplescore.query_columns import Features, line_up, strongest_clues, vocabulary_of
from triplescore.scorers.base import GraphClue, PerTypeScorer

if TYPE_CHECKING:
    from kb.query import FeatureMatrix, FeatureQuery

TREES = 60
POSITIVES = 1_500
MIN_ENTITIES_PER_FEATURE = 3
MIN_SAMPLES_SPLIT = 10


class SemanticForests(PerTypeScorer):
    name = "semantic_features"
    position = 7
    scope = Scope.GRAPH

    def reads(self, query: FeatureQuery) -> bool:
        return not query.is_pair

    def _block(self, query: FeatureQuery, entities: np.ndarray, min_rows: int = 1) -> FeatureMatrix:
        from kb.query import extract

        relation = self.task.relation
        answers = (relation.predicate, *relation.inverses)
        return extract(self.task.revision, query, entities, without=answers, min_rows=min_rows)

    def _kept_features(self, query: FeatureQuery) -> Features:
        def compute() -> Arrays:
            block = self._block(query, self.task.entities, MIN_ENTITIES_PER_FEATURE)
            return Features.of(query, block).to_arrays()

        name = f"{self.name}/query-{digest(query.name)[:8]}"
        return Features.from_arrays(self.task.arrays(name, query.key, compute, self.scope))

    @cached_property
    def _table(self) -> tuple[sparse.csr_array, np.ndarray]:
        """The features of all the task's entities, and their vocabulary."""

        def compute() -> Arrays:
            parts = [self._kept_features(query) for query in self.queries]
            vocabulary = vocabulary_of(parts, MIN_ENTITIES_PER_FEATURE)
            return {"vocabulary": vocabulary, **matrix_arrays("table", line_up(parts, vocabulary))}

        arrays = self.task.arrays(f"{self.name}/table", self.key, compute, self.scope)
        return matrix_from("table", arrays), arrays["vocabulary"]

    def is_portable(self, candidates: Candidates) -> bool:
        return bool((positions(self.task.entities, candidates.entities) >= 0).all())

    def prepare(self) -> bool:
        return bool(self.queries) and self._table[0].nnz > 0

    def train(self, type: int) -> Arrays:
        from kb.learn import Forest

        task, table = self.task, self._table[0]
        holds = np.isin(task.entities, task.graph_pairs[task.graph_pairs[:, 1] == type, 0])
        has_features = np.diff(table.indptr) > 0
        random = task.random(self.name, type)
        positives = random.permutation(np.flatnonzero(holds & has_features))[:POSITIVES]
        # Rare types get more negatives than positives, and `predict` evens the odds out again.
        wanted = min(max(3 * len(positives), 200), POSITIVES)
        negatives = random.permutation(np.flatnonzero(~holds & has_features))[:wanted]
        if len(positives) < 2 or len(negatives) < 2:
            return {}
        rows = np.concatenate([positives, negatives])
        columns = np.unique(table[rows].indices)
        forest = Forest.fit(
            table[rows][:, columns],
            holds[rows],
            trees=TREES,
            max_features="sqrt",
            min_samples_split=MIN_SAMPLES_SPLIT,
            seed=int(random.integers(2**32)),
            groups=task.entities[rows],
        )
        odds = np.array([len(positives) / len(negatives)])
        return {**forest.to_arrays(), "used": columns, "odds": odds}

    def _rows(self, entities: np.ndarray) -> sparse.csr_array:
        table, vocabulary = self._table
        rows = positions(self.task.entities, entities)
        outside = rows < 0
        if not outside.any():
            return table[rows]
        parts = [Features.of(q, self._block(q, entities[outside])) for q in self.queries]
        both = sparse.vstack([table[rows[~outside]], line_up(parts, vocabulary)], format="csr")
        return both[np.argsort(np.argsort(outside, kind="stable"))]

    def predict(self, model: Arrays, entities: np.ndarray) -> np.ndarray:
        from kb.learn import Forest

        rows = self._rows(entities)
        found = Forest.from_arrays(model).predict(
            rows[:, model["used"]], groups=entities if self.held_out else None
        )
        even = found / (found + (1 - found) * model["odds"])
        return np.where(np.diff(rows.indptr) > 0, even, np.nan)

    def strongest_facts(self, entity: int, type: int) -> list[GraphClue]:
        from kb.learn import Forest

        if not self.prepare() or not (model := self.model(type)):
            return []
        forest, vocabulary = Forest.from_arrays(model), self._table[1][model["used"]]
        group = entity if self.held_out else None
        return strongest_clues(
            self.task.revision,
            [(query, self._block(query, np.array([entity]))) for query in self.queries],
            vocabulary,
            lambda parts: forest.contributions(line_up(parts, vocabulary), group=group),
            lambda query, key: [],
        )
