"""Path ranking: one random forest over the paths that join an entity to a type."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from kb import cores, spread
from kb.io import digest, progress
from kb.store import Arrays, Scope
from triplescore.candidates import Candidates
from triplescore.query_columns import Features, line_up, strongest_clues, vocabulary_of
from triplescore.scorers.base import GraphClue, Scorer
from triplescore.scorers.training_pairs import Examples, draw_examples

if TYPE_CHECKING:
    from kb.learn import Forest
    from kb.query import FeatureQuery

TREES = 300
MAX_FEATURES = ("sqrt", "log2")
MIN_SAMPLES_SPLIT = (2, 5, 10)
TRAINING_SHARE = 0.7
HELD_OUT_TREES = 200
HELD_OUT_MIN_SPLIT = 10
_PAIRS_PER_JOB = 20_000


class PathRanking(Scorer):
    name = "path_ranking"
    methods = ("bokchoy", "best")
    position = 6
    scope = Scope.GRAPH
    default_weight = 0.67
    # With no path it still says how often that means "false".
    always_answers = True

    def reads(self, query: FeatureQuery) -> bool:
        return query.is_pair

    def features(
        self, query: FeatureQuery, entities: np.ndarray, types: np.ndarray, hidden: np.ndarray
    ) -> Features:
        from kb.query import extract

        edges = self.task.own_edges(entities, hidden)
        return Features.of(query, extract(self.task.revision, query, entities, types, hidden=edges))

    def _kept_features(self, purpose: str, *pairs: np.ndarray) -> list[Features]:
        """Kept for each query apart, so that editing one file recomputes only its features."""

        def kept(query: FeatureQuery) -> Features:
            arrays = self.task.arrays(
                f"{self.name}/{purpose}-{digest(query.name)[:8]}",
                query.key,
                lambda: self.features(query, *pairs).to_arrays(),
                self.scope,
            )
            return Features.from_arrays(arrays)

        return [kept(query) for query in self.queries]

    def _line_up(self, parts: list[Features], vocabulary: np.ndarray) -> sparse.csr_array:
        if self.held_out:
            own = zip(self.queries, parts, strict=True)
            parts = [part.coarse() if query.shipped else part for query, part in own]
        return line_up(parts, vocabulary)

    @cached_property
    def model(self) -> Arrays:
        return self.task.arrays(f"{self.name}/model", self.key, self._train, self.scope)

    @cached_property
    def _forest(self) -> Forest:
        from kb.learn import Forest

        return Forest.from_arrays(self.model)

    def _train(self) -> Arrays:
        examples = draw_examples(self.task)
        if not len(examples.entities) or not self.queries:
            return {}
        with progress(f"{self.task.relation.name}: path forest"):
            parts = self._kept_features("examples", *examples)
            if not any(part.matrix.nnz for part in parts):
                return {}
            return (self._train_by_entity if self.held_out else self._tune)(examples, parts)

    def _tune(self, examples: Examples, parts: list[Features]) -> Arrays:
        """The paper's search. A tree cut short at a node's size is the tree of that setting."""
        from sklearn.metrics import roc_auc_score

        from kb.learn import Forest

        order = self.task.random("validation").permutation(len(examples.entities))
        training, validation = np.split(order, [int(np.ceil(TRAINING_SHARE * len(order)))])
        vocabulary = vocabulary_of(parts)
        matrix, is_true = line_up(parts, vocabulary), examples.is_true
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

    def _train_by_entity(self, examples: Examples, parts: list[Features]) -> Arrays:
        """Trees draw whole entities, so each entity has trees that never saw it."""
        from kb.learn import Forest

        vocabulary = vocabulary_of(parts)
        forest = Forest.fit(
            self._line_up(parts, vocabulary),
            examples.is_true,
            trees=HELD_OUT_TREES,
            max_features="sqrt",
            min_samples_split=HELD_OUT_MIN_SPLIT,
            seed=self.task.seed,
            groups=examples.entities,
            threads=cores(),
        )
        return {**forest.to_arrays(), "vocabulary": vocabulary, "min_split": np.array([2])}

    def _score_pairs(self, job: tuple[str | None, np.ndarray]) -> np.ndarray:
        purpose, pairs = job
        types, entities, hidden = np.ascontiguousarray(pairs.T)
        if purpose:
            parts = self._kept_features(purpose, entities, types, hidden)
        else:
            parts = [self.features(query, entities, types, hidden) for query in self.queries]
        return self._forest.predict(
            self._line_up(parts, self.model["vocabulary"]),
            groups=entities if self.held_out else None,
            min_samples_split=self.model["min_split"].item(),
        )

    def score(self, candidates: Candidates) -> np.ndarray:
        from kb.query import prepare_query

        if not self.model or not len(candidates):
            return np.full(len(candidates), np.nan)
        # By type, since pairs of one type share most of the work of counting their paths.
        hidden = candidates.types if candidates.hidden_types is None else candidates.hidden_types
        rows = np.column_stack([candidates.types, candidates.entities, hidden])
        pairs, inverse = np.unique(rows, axis=0, return_inverse=True)
        is_stored = candidates is self.task.stored
        jobs = [
            (f"stored-{number}" if is_stored else None, part)
            for number, part in enumerate(np.array_split(pairs, -(-len(pairs) // _PAIRS_PER_JOB)))
        ]
        title = f"{self.task.relation.name}: path ranking"
        planned = all(prepare_query(self.task.revision, query).plan for query in self.queries)
        scores = spread(self._score_pairs, jobs, title, portable=planned)
        return np.concatenate(list(scores))[inverse]

    def strongest_paths(self, entity: int, type: int) -> list[GraphClue]:
        from kb.query import extract, find_path_examples

        if not self.model:
            return []
        revision = self.task.revision
        hidden = self.task.own_edges([entity], [type])
        return strongest_clues(
            revision,
            [
                (query, extract(revision, query, [entity], [type], hidden=hidden))
                for query in self.queries
            ],
            self.model["vocabulary"],
            lambda parts: self._forest.contributions(
                self._line_up(parts, self.model["vocabulary"]),
                group=entity if self.held_out else None,
                min_samples_split=self.model["min_split"].item(),
            ),
            lambda query, key: find_path_examples(
                revision, query, key, entity, type, hidden, limit=2
            ),
        )
