"""The store as an rdflib Graph."""

from __future__ import annotations

from typing import Any, NoReturn

from oxrdflib import OxigraphStore
from rdflib import Graph
from rdflib.graph import DATASET_DEFAULT_GRAPH_ID

from kb.errors import StoreError
from kb.query.syntax.tokens import for_oxigraph, tokenize
from kb.revision import Revision
from kb.store.manifest import Scope


class _ReadOnlyStore(OxigraphStore):
    def __init__(self, revision: Revision) -> None:
        super().__init__(store=revision.databases.store)
        # While the revision lives, no later load removes the files that this store reads.
        self._revision = revision

    def __len__(self, context: Any = None) -> int:
        if context is not None and context.identifier == DATASET_DEFAULT_GRAPH_ID:
            return _count_triples(self._revision)
        return super().__len__(context)

    def query(self, query: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(query, str):
            query = "".join(map(for_oxigraph, tokenize(query, "query")))
        return super().query(query, *arguments, **options)

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise StoreError("This graph is read-only. Change the store with `load` and `unload`.")

    add = addN = remove = update = add_graph = remove_graph = _refuse


def rdflib_graph(revision: Revision) -> Graph:
    graph = Graph(_ReadOnlyStore(revision), DATASET_DEFAULT_GRAPH_ID, bind_namespaces="core")
    for prefix, namespace in revision.profile.prefixes.items():
        graph.bind(prefix, namespace)
    return graph


def _count_triples(revision: Revision) -> int:
    """By the index, to which "1" and "01" are one integer."""

    def count() -> dict[str, int]:
        answer: Any = revision.databases.store.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }")
        return {"triples": int(next(answer)["n"].value)}

    return revision.cache.arrays(Scope.GRAPH, "indexed-triples", None, count)["triples"].item()
