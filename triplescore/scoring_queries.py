"""Which query files feed the models."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kb import QUERIES, QueryError
from kb.io import digest
from kb.query import FeatureQuery, QueryLibrary, estimate_seconds
from kb.store import Scope
from triplescore.task import Task

SLOWEST_SECONDS = 3_600
# About how many pairs a query on Oxigraph is asked about in training.
_TRAINING_PAIRS = 30_000


def paper_queries(library: QueryLibrary) -> tuple[FeatureQuery, ...]:
    """The shipped files themselves, whatever a user's folder holds under their names."""
    shipped = (library.get(path) for path in sorted(QUERIES.glob("*.rq")))
    return tuple(query for query in shipped if "bokchoy" in query.metadata.get("scoring", ""))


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
        if not query.is_pair:
            return {"seconds": estimate_seconds(task.revision, query, task.graph_entities)}
        pairs = task.graph_pairs
        asked = np.resize(pairs, (len(pairs) + min(20 * len(pairs), _TRAINING_PAIRS), 2))
        return {"seconds": estimate_seconds(task.revision, query, *asked.T)}

    name = f"query-time-{digest(query.name)[:8]}"
    return task.arrays(name, query.key, measure, Scope.GRAPH)["seconds"].item()
