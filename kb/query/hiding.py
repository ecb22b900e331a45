"""Keep a fact out of the features that are to judge it.

Hiding its edge is not enough. A path through a hub, such as a gender, counts the others who have
the value: one fewer for an entity that has it too. And an entity's own other values are one fewer
when one is hidden. So entities are dealt into folds, and a row sees no fact of the relation about
any entity of its fold. What it sees then owes nothing to its own entity's facts, whatever the
query.
"""

from __future__ import annotations

import numpy as np

from kb.io.files import digest
from kb.profile import Relation
from kb.query.prepare import prepare_query
from kb.query.rows import Folds
from kb.query.syntax.feature_query import FeatureQuery
from kb.revision import Revision, per_revision
from kb.store.manifest import Scope

FOLDS = 5


def needs_folds(revision: Revision, query: FeatureQuery) -> bool:
    """A path of one or two edges to the target cannot count its own entity among others."""
    plan = prepare_query(revision, query).plan
    return not (
        plan and plan.is_pair and len(plan.hops) <= 2 and not any(h.path for h in plan.hops)
    )


def folds_for(revision: Revision, relation: Relation, entities: np.ndarray) -> Folds:
    edges, of_edge, subjects = _facts(revision, relation)
    return Folds(
        revision.snapshot.folds(entities, FOLDS),
        revision.relations.steps(relation),
        edges,
        of_edge,
        subjects,
    )


@per_revision
def _facts(revision: Revision, relation: Relation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    def find() -> dict[str, np.ndarray]:
        entities, values = revision.relations.graph_pairs(relation).T
        edges = revision.relations.own_edges(relation, entities, values).astype(np.int32)
        edges = edges[edges[:, 2] >= 0]
        folds = revision.snapshot.folds(entities, FOLDS)[edges[:, 0]]
        return {"edges": edges[:, 1:], "folds": folds, "subjects": entities[edges[:, 0]]}

    name = f"folds-{digest(relation.predicate)[:8]}"
    found = revision.cache.arrays(Scope.GRAPH, name, [FOLDS, relation.stating], find)
    return found["edges"], found["folds"], found["subjects"]
