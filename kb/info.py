"""A summary of what a store holds."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from kb.state import State
from kb.store.manifest import FORMAT, Scope


def count_triples(state: State) -> int:
    def count() -> dict[str, int]:
        answer: Any = state.oxigraph.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }")
        return {"triples": int(next(answer)["n"].value)}

    return state.cache.arrays(Scope.GRAPH, "triple-count", None, count)["triples"].item()


def describe_store(state: State) -> dict[str, Any]:
    relations = []
    for relation in state.relations():
        pairs = state.stored_pairs(relation)
        relations.append(
            {
                "name": relation.name,
                "predicate": relation.predicate,
                "pairs": len(pairs),
                "entities": len(np.unique(pairs[:, 0])),
                "types": len(np.unique(pairs[:, 1])),
            }
        )
    return {
        "store": str(state.root),
        "format": FORMAT,
        "profiles": list(state.profile.names),
        "language": state.manifest.language,
        "triples": count_triples(state),
        "nodes": state.snapshot.node_count,
        "predicates": len(state.snapshot.predicates),
        "descriptions": len(state.names.described),
        "entities with text": len(state.corpus.entities),
        "relations": relations,
        "sources": [asdict(source) for source in state.manifest.sources],
    }
