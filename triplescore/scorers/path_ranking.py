"""The paper's path ranking: one random forest over the paths that join an entity to a type."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from kb import cores, once, spread
from kb.arrays import positions
from kb.io import progress
from kb.query import FeatureMatrix, describe, extract, feature_ids, find_path_examples
from kb.store import Arrays, Scope
from triplescore.candidates import Candidates
from triplescore.evidence import Observations
from triplescore.query_columns import Part, lined_up, vocabulary_of
from triplescore.scorers.base import GraphClue, Scorer
from triplescore.scorers.training_pairs import draw_examples

if TYPE_CHECKING:
    from kb.learn import Forest

TREES = 300
MAX_FEATURES = ("sqrt", "log2")
MIN_SAMPLES_SPLIT = (2, 5, 10)
TRAINING_SHARE = 0.7
_PAIRS_PER_JOB = 20_000
_CLUES = 5


class PathRanking(Scorer):
    """It hides a pair's own edge and nothing else, as the paper does."""

    name = "path_ranking"
    methods = ("bokchoy",)
    position = 4
    scope = Scope.GRAPH
    default_weight = 0.67

    @property
    def key(self) -> object:
        return [query.key for query in self.queries]

    def _paths(
        self, entities: np.ndarray, types: np.ndarray, hidden: np.ndarray
    ) -> list[FeatureMatrix]:
        revision, edges = self.task.revision, self.task.own_edges(entities, hidden)
        return [extract(revision, query, entities, types, hidden=edges) for query in self.queries]

    def _parts(self, paths: list[FeatureMatrix]) -> list[Part]:
        own = zip(self.queries, paths, strict=True)
        return [(found.matrix, feature_ids(query.name, found.keys)) for query, found in own]

    def features(self, entities: np.ndarray, types: np.ndarray, hidden: np.ndarray) -> list[Part]:
        return self._parts(self._paths(entities, types, hidden))

    @once
    def model(self) -> Arrays:
        with progress(f"{self.task.relation.name}: path forest"):
            return self.result("model", self._train)

    @once
    def _forest(self) -> Forest:
        from kb.learn import Forest

        return Forest.from_arrays(self.model)

    def _train(self) -> Arrays:
        """The paper's search. A tree cut short at a node's size is the tree of that setting."""
        from sklearn.metrics import roc_auc_score

        from kb.learn import Forest

        examples = draw_examples(self.task)
        parts = self.features(*examples)
        if not len(vocabulary := vocabulary_of(parts)):
            return {}
        order = self.task.random("validation").permutation(len(examples.entities))
        training, validation = np.split(order, [int(np.ceil(TRAINING_SHARE * len(order)))])
        matrix, is_true = lined_up(parts, vocabulary, len(order)), examples.is_true
        best: tuple[float, Arrays] = (-1.0, {})
        for max_features in MAX_FEATURES:
            forest = Forest.fit(
                matrix[training],
                is_true[training],
                trees=TREES,
                max_features=max_features,
                seed=self.task.seed,
                threads=cores(),
            )
            for size in MIN_SAMPLES_SPLIT:
                auc = 0.5
                if len(np.unique(is_true[validation])) == 2:
                    found = forest.predict(
                        matrix[validation], min_samples_split=size, threads=cores()
                    )
                    auc = roc_auc_score(is_true[validation], found)
                if auc > best[0]:
                    best = auc, {**forest.to_arrays(), "min_split": np.array([size])}
        return {**best[1], "vocabulary": vocabulary, "auc": np.array([best[0]])}

    def _score_pairs(self, pairs: np.ndarray) -> np.ndarray:
        types, entities = np.ascontiguousarray(pairs.T)
        matrix = lined_up(
            self.features(entities, types, types), self.model["vocabulary"], len(pairs)
        )
        return self._forest.predict(matrix, min_samples_split=self.model["min_split"].item())

    def observe(self, candidates: Candidates) -> Observations:
        if not self.model or not len(candidates):
            return {self.name: np.full(len(candidates), np.nan)}
        # By type, since pairs of one type share most of the work of counting their paths.
        rows = np.column_stack([candidates.types, candidates.entities])
        pairs, inverse = np.unique(rows, axis=0, return_inverse=True)
        jobs = np.array_split(pairs, -(-len(pairs) // _PAIRS_PER_JOB))
        title = f"{self.task.relation.name}: path ranking"
        scores = spread(self._score_pairs, jobs, title, portable=True)
        return {self.name: np.concatenate(list(scores))[inverse]}

    def strongest_paths(self, entity: int, type: int) -> list[GraphClue]:
        if not self.model:
            return []
        revision, vocabulary = self.task.revision, self.model["vocabulary"]
        paths = self._paths(np.array([entity]), np.array([type]), np.array([type]))
        parts, size = self._parts(paths), self.model["min_split"].item()
        weights = self._forest.contributions(lined_up(parts, vocabulary, 1), min_samples_split=size)
        weights, found = np.append(weights, 0), []
        for query, own, (_, ids) in zip(self.queries, paths, parts, strict=True):
            pulls, counts = weights[positions(vocabulary, ids)], own.matrix.toarray()[0]
            found += [
                (pulls[at], query, own.keys[at], counts[at]) for at in np.flatnonzero(pulls > 0)
            ]
        hidden = self.task.own_edges([entity], [type])
        return [
            GraphClue(
                describe(revision, query, [key])[0],
                float(count),
                float(weight),
                find_path_examples(revision, query, key, entity, type, hidden, limit=2),
            )
            for weight, query, key, count in sorted(found, key=lambda clue: -clue[0])[:_CLUES]
        ]
