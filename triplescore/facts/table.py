"""A relation's entities, each as a row of its values and its traits."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from kb import once, one_blas_thread
from kb.arrays import owners, positions, spans
from kb.query import FeatureQuery
from kb.store import Arrays, matrix_arrays, matrix_from
from kb.text import Corpus
from triplescore.candidates import pair_keys
from triplescore.facts.associations import Associations, count_associations
from triplescore.facts.expectations import RIDGE_ROWS, Expectations, fit_expectations
from triplescore.facts.traits import Traits
from triplescore.task import Task


class Table:
    """It learns from the relation's `pairs`, less those of the entities that are `held_out`."""

    def __init__(
        self,
        task: Task,
        queries: list[FeatureQuery],
        corpora: dict[str, Corpus],
        held_out: np.ndarray,
    ) -> None:
        self.task = task
        self.pairs = task.graph_pairs[~np.isin(task.graph_pairs[:, 0], held_out)]
        self.entities, self.values = np.unique(self.pairs[:, 0]), np.unique(self.pairs[:, 1])
        self.traits = Traits(task.revision, queries, corpora, judging=task.relation)
        self.key = (
            [query.key for query in queries],
            list(corpora),
            task.fingerprints(held_out).tolist(),
        )

    @once
    def arrays(self) -> Arrays:
        def learn() -> Arrays:
            vocabulary, traits = self.traits.learn(self.entities)
            rows = self._with_values(self.entities, traits)
            del traits
            ids = np.append(self.task.fingerprints(self.values), self.traits.column_ids(vocabulary))
            counted = count_associations(rows, len(self.values))
            return vocabulary | counted | matrix_arrays("rows", rows) | {"column_ids": ids}

        return self.task.result("facts/table", self.key, learn)

    @once
    def associations(self) -> Associations:
        return Associations(self.arrays)

    @once
    def expectations(self) -> Expectations:
        ids, entities = self.arrays["column_ids"], self.task.fingerprints(self.entities)

        def train() -> Arrays:
            rows = positions(self.entities, self.task.sample(self.entities, RIDGE_ROWS, "ridge"))
            with one_blas_thread():
                return fit_expectations(
                    self._rows[rows], entities[rows], self.arrays["uses"], ids, len(self.values)
                )

        model = self.task.model("facts/ridge", self.key, train)
        return Expectations(model, entities, ids, len(self.values))

    @once
    def _rows(self) -> sparse.csr_array:
        return matrix_from("rows", self.arrays)

    def _with_values(self, entities: np.ndarray, traits: sparse.csr_array) -> sparse.csr_array:
        rows = sparse.hstack([self.values_of(entities), traits], "csr")
        rows.sort_indices()
        return rows

    def rows(self, entities: np.ndarray) -> sparse.csr_array:
        known = positions(self.entities, entities)
        if (known >= 0).all():
            return self._rows[known]
        distinct, places = np.unique(entities, return_inverse=True)
        known = positions(self.entities, distinct)
        others = distinct[known < 0]
        parts = (
            self._rows[known[known >= 0]],
            self._with_values(others, self.traits.of(self.arrays, others)),
        )
        order = np.argsort(np.argsort(known < 0, kind="stable"))
        return sparse.vstack(parts, "csr")[order[places]]

    def columns_of(self, source: str) -> slice:
        """Those of the "graph", or of the words of a corpus."""
        sizes = {"graph": len(self.arrays["ids"]) + len(self.arrays["tested"])}
        sizes |= {name: len(self.arrays.get(name, ())) for name in ("description", "text")}
        end = len(self.values) + int(np.cumsum(list(sizes.values()))[list(sizes).index(source)])
        return slice(end - sizes[source], end)

    def values_of(self, entities: np.ndarray) -> sparse.csr_array:
        subjects, values = self.task.graph_pairs.T
        first, last = np.searchsorted(subjects, [entities, entities + 1])
        columns = positions(self.values, values[spans(first, last - first)])
        cells = (
            owners(last - first)[columns >= 0].astype(np.int32),
            columns[columns >= 0].astype(np.int32),
        )
        shape = len(entities), len(self.values)
        return sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), shape)

    def chances(self, entities: np.ndarray) -> np.ndarray:
        return self.expectations.chances(self.rows(entities), positions(self.entities, entities))

    def asking(
        self, entities: np.ndarray, values: np.ndarray, hidden: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Nodes as `Associations` takes them: (trained, values, hidden)."""
        is_held = positions(self.task.graph_keys, pair_keys(entities, hidden)) >= 0
        hidden = np.where(is_held, positions(self.values, hidden), -1)
        return positions(self.entities, entities), positions(self.values, values), hidden
