"""Which query files feed the graph scorers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kb import QUERIES, QueryError
from kb.io import digest
from kb.store import Scope
from triplescore.scorers.training_pairs import TOP_ENTITIES
from triplescore.task import Task

if TYPE_CHECKING:
    from kb.query import FeatureQuery

SLOWEST_SECONDS = 3_600


def paper_queries(task: Task) -> tuple[FeatureQuery, ...]:
    """The shipped files themselves, whatever a user's folder holds under their names."""
    shipped = (task.library.get(path) for path in sorted(QUERIES.glob("*.rq")))
    return tuple(query for query in shipped if query.metadata.get("scoring") == "bokchoy")


def scoring_queries(task: Task) -> list[FeatureQuery]:
    """Shipped files that ask to be used, and a user's files unless they ask not to be."""
    return [
        query
        for query in task.library.all()
        if query.metadata.get("scoring", "none" if query.shipped else "best") != "none"
    ]


def refuse_slow_queries(task: Task, queries: Sequence[FeatureQuery]) -> None:
    """Time each of the user's queries on a sample, once, before anything is trained."""
    for query in queries:
        if not query.shipped and (seconds := _estimate(task, query)) > SLOWEST_SECONDS:
            raise QueryError(
                f"The query {query.name} would take about {seconds / 3600:,.1f} hours or more for "
                f"{task.relation.name}. Narrow it, leave it out with `#+ scoring: none`, "
                "or run it all the same with --allow-slow."
            )


def _estimate(task: Task, query: FeatureQuery) -> float:
    def measure() -> dict[str, float]:
        from kb.query import estimate_seconds

        if not query.is_pair:
            return {"seconds": estimate_seconds(task.revision, query, task.entities)}
        # Training asks twice more about each pair of the best connected entities.
        stored = task.stored
        degrees = task.revision.snapshot.degrees(task.entities)
        top = stored.take(np.argsort(-degrees, kind="stable")[:TOP_ENTITIES])[1]
        rows = np.concatenate([np.arange(len(stored)), top, top])
        entities, types = stored.entities[rows], stored.types[rows]
        return {"seconds": estimate_seconds(task.revision, query, entities, types)}

    name = f"query-time-{digest(query.name)[:8]}"
    return task.arrays(name, query.key, measure, Scope.GRAPH)["seconds"].item()
