"""Find the likeliest facts that a graph lacks."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from kb import Relation, Revision
from kb.arrays import owners, positions, run_starts
from kb.store import Arrays, Scope, matrix_arrays, matrix_from
from triplescore.candidates import pair_keys, pairs_of
from triplescore.facts.ends import draw_outsiders
from triplescore.facts.model import FactModel
from triplescore.facts.nearby import nearby

# How many pairs are judged in one search. Within this, every value is tried for every entity.
_PAIRS, _PAIRS_ON_OXIGRAPH = 400_000, 20_000
_FEWEST_EACH = 3
_MOST_NEARBY = 200
_OUTSIDERS = 100_000
# A node without the relation is searched if it is this much like those with it.
_LEAST_LIKENESS = 0.4
# A relation is searched for an entity if this share of those with one of its relations have it.
_LEAST_SHARE = 0.02
_KEPT = 100_000
_ROWS_AT_ONCE = 5_000


def suggest_for(model: FactModel, entities: np.ndarray) -> Arrays:
    """`entities`, `values` and `probabilities` of unstored facts, the likeliest first."""
    task, table = model.task, model.table
    budget = _PAIRS if model.is_planned else _PAIRS_ON_OXIGRAPH
    each = max(budget // len(entities), _FEWEST_EACH)
    rows, nodes = nearby(task.revision.snapshot, entities, min(10 * each, _MOST_NEARBY))
    fits = model.value_end.likeness(nodes) >= _LEAST_LIKENESS
    fits |= positions(table.values, nodes) >= 0
    keys = [pair_keys(entities[rows[fits]], nodes[fits])]
    for start in range(0, len(entities), _ROWS_AT_ONCE):
        some = entities[start : start + _ROWS_AT_ONCE]
        values = (
            np.tile(table.values, (len(some), 1))
            if each >= len(table.values)
            else _guesses(model, some, each)
        )
        keys.append(pair_keys(some[:, None], values).ravel())
    entities, values = pairs_of(np.setdiff1d(np.concatenate(keys), task.graph_keys))
    probabilities = model.probability(entities, values)
    best = np.argsort(-probabilities, kind="stable")[:_KEPT]
    return {
        "entities": entities[best],
        "values": values[best],
        "probabilities": probabilities[best],
    }


def _guesses(model: FactModel, entities: np.ndarray, count: int) -> np.ndarray:
    expectations, chances = model.table.expectations, model.table.chances(entities)
    return model.table.values[expectations.values[np.argsort(-chances, axis=1)[:, :count]]]


def suggest_for_all(model: FactModel) -> Arrays:
    """For the relation's entities, and for other nodes that are like them."""
    task = model.task

    def search() -> Arrays:
        others, _ = draw_outsiders(
            task, task.graph_entities, _OUTSIDERS, "outsiders", anywhere=True
        )
        alike = others[model.entity_end.likeness(others) >= _LEAST_LIKENESS]
        return suggest_for(model, np.union1d(task.graph_entities, alike))

    return task.arrays("facts/suggestions", model.key, search)


def relations_open_to(revision: Revision, entity: int) -> list[Relation]:
    """Those that it has, and those that nodes like it tend to have."""
    snapshot = revision.snapshot

    def count() -> Arrays:
        step_count = 2 * len(snapshot.predicates)
        nodes = owners(np.diff(snapshot.offsets))
        firsts = run_starts(nodes * step_count + snapshot.steps)
        cells = np.ones(len(firsts), np.int32), (nodes[firsts], snapshot.steps[firsts])
        has = sparse.csr_array(cells, (snapshot.node_count, step_count))
        return matrix_arrays("together", (has.T @ has).tocsr())

    together = matrix_from(
        "together", revision.cache.arrays(Scope.GRAPH, "step-pairs", None, count)
    )
    own = np.unique(snapshot.steps[snapshot.offsets[entity] : snapshot.offsets[entity + 1]])
    shares = (together[own].toarray() / together.diagonal()[own, None]).max(axis=0, initial=0)

    def is_open(relation: Relation) -> bool:
        return not len(own) or shares[revision.relations.steps(relation)].max() >= _LEAST_SHARE

    return list(filter(is_open, revision.relations.between_nodes()))
