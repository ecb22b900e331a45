"""A summary of what a store holds."""

from __future__ import annotations

from typing import Any

import numpy as np

from kb.graph.terms import merged
from kb.revision import Revision
from kb.store.folder import disk_use
from kb.store.manifest import Scope
from kb.text.corpus import corpus_of


def _count_triples(revision: Revision) -> int:
    def count() -> dict[str, int]:
        return {"triples": int(revision.databases.first_occurrences(merged).sum())}

    return revision.cache.arrays(Scope.GRAPH, "triple-count", None, count)["triples"].item()


def describe_store(revision: Revision) -> dict[str, Any]:
    relations = []
    for relation in revision.relations.type_like():
        pairs = revision.relations.stored_pairs(relation)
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
        "store": str(revision.root),
        "format": revision.manifest.format,
        "profiles": list(revision.profile.names),
        "language": revision.language,
        "triples": _count_triples(revision),
        "nodes": revision.snapshot.node_count,
        "predicates": len(revision.snapshot.predicates),
        "descriptions": len(revision.names.described),
        "entities with text": len(corpus_of(revision).entities),
        "disk": disk_use(revision.root),
        "relations": relations,
        "sources": [source.to_dict() for source in revision.manifest.sources],
    }
