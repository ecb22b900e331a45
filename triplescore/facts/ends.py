"""Whether a node is of the kind that stands at one end of a relation, by its other facts."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from kb import once, one_blas_thread
from kb.arrays import column_counts, commonest, positions
from kb.learn import Ridge
from kb.query import FeatureQuery, prepare_query
from kb.store import Arrays, Scope
from triplescore.facts.traits import Traits
from triplescore.task import Task

_EXAMPLES = 3_000
_COLUMNS = 600
_PENALTY = 2.0
# Nodes with few edges are many and say little, so they are drawn less often.
_WELL_LINKED = 30
_NODES_AT_ONCE, _MEMBERS_AT_ONCE = 1 << 16, 50_000


def draw_outsiders(
    task: Task, members: np.ndarray, count: int, purpose: str, *, anywhere: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """About `count` nodes that are no members, and how many nodes each stands for.

    Each node draws its own lot, and the rate moves in steps, so other nodes have no say in it.
    For training they are drawn from within reach, so that a stray triple changes no model.
    """
    snapshot = task.revision.snapshot
    odds = 1 + np.minimum(np.diff(snapshot.offsets), _WELL_LINKED).astype(np.uint8)
    odds[members] = odds[snapshot.helpers] = 0
    odds *= anywhere or task.reach.flags()
    rate = 2 ** (np.round(4 * np.log2(max(count, 1) / max(odds.sum(), 1))) / 4)
    blocks = (slice(at, at + _NODES_AT_ONCE) for at in range(0, len(odds), _NODES_AT_ONCE))
    kept = np.flatnonzero(np.concatenate([task.lots(b, purpose) < odds[b] * rate for b in blocks]))
    return kept.astype(np.int32), 1 / np.minimum(odds[kept] * rate, 1)


def _lists_neighbours(task: Task, query: FeatureQuery) -> bool:
    plan = prepare_query(task.revision, query).plan
    return bool(plan and plan.key_nodes and any(hop.variables for hop in plan.hops))


class End:
    """`members` are the nodes that the relation has at this end. It is hidden from the queries."""

    def __init__(
        self, task: Task, queries: list[FeatureQuery], members: np.ndarray, name: str, key: object
    ) -> None:
        self._task, self._members, self._name = task, members, name
        self._queries, self._key = queries, (key, [query.key for query in queries])

    @once
    def _traits(self) -> Traits:
        task = self._task
        # A hub's neighbours are far too many, and do not tell its kind.
        queries = [query for query in self._queries if not _lists_neighbours(task, query)]
        return Traits(task.revision, queries, {}, without=task.relation.stating)

    @once
    def _model(self) -> Arrays:
        return self._task.model(f"facts/{self._name}", self._key, self._train, Scope.GRAPH)

    def _train(self) -> Arrays:
        outsiders, _ = draw_outsiders(self._task, self._members, _EXAMPLES, self._name)
        nodes = np.union1d(self._task.sample(self._members, _EXAMPLES, self._name), outsiders)
        nodes = nodes[self._task.fingerprints(nodes).argsort()]
        model, traits = self._traits.learn(nodes)
        model["columns"] = commonest(column_counts(traits), _COLUMNS)
        rows = self._rows(model, nodes, traits)
        with one_blas_thread():
            ridge = Ridge.fit(rows, 1, np.full(rows.shape[1], _PENALTY))
        return model | ridge.to_arrays("ridge") | {"nodes": self._task.fingerprints(nodes)}

    @once
    def _of_members(self) -> np.ndarray:
        def predict() -> Arrays:
            blocks = np.array_split(self._members, len(self._members) // _MEMBERS_AT_ONCE + 1)
            return {"likeness": np.concatenate(list(map(self._predict, blocks)))}

        return self._task.result(f"facts/{self._name}", self._key, predict, Scope.GRAPH)["likeness"]

    def _rows(self, model: Arrays, nodes: np.ndarray, traits: sparse.csr_array) -> sparse.csr_array:
        is_member = sparse.csr_array((positions(self._members, nodes) >= 0)[:, None])
        return sparse.hstack([is_member, traits[:, model["columns"]]], "csr", np.float32)

    def _predict(self, nodes: np.ndarray) -> np.ndarray:
        model = self._model
        rows, first = self._rows(model, nodes, self._traits.of(model, nodes)), np.zeros_like(nodes)
        trained = positions(model["nodes"], self._task.fingerprints(nodes))
        return Ridge.from_arrays("ridge", model).predict(rows, trained, first, first - 1).clip(0, 1)

    def likeness(self, nodes: np.ndarray) -> np.ndarray:
        """From 0 to 1. That a node is a member itself has no part in it."""
        rows = positions(self._members, nodes)
        likeness = self._of_members[rows]
        if (rows < 0).any():
            distinct, places = np.unique(nodes[rows < 0], return_inverse=True)
            likeness[rows < 0] = self._predict(distinct)[places]
        return likeness
