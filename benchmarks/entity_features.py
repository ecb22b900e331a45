"""Neighbours and hypernyms of every typed entity: SemanticFeatures against one query per entity.

python -m benchmarks.entity_features GRAPH.nt.gz [--kgextension PYTHON]
"""

from __future__ import annotations

import argparse
import gzip
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pyoxigraph as ox
import rdflib
from rdflib.plugins.sparql import prepareQuery
from sklearn.feature_extraction import DictVectorizer

from benchmarks.paths import print_ratios, timed
from kb import KnowledgeBase, SemanticFeatures
from kb.query import QueryLibrary
from kb.query.oxigraph.template import template
from kb.query.oxigraph.worker import fill

QUERIES = ["neighbours", "hypernyms"]

# kgextension has no generator for neighbours. Its direct types and its relations in both
# directions are the nearest match, and less work than our two queries.
KGEXTENSION = """
import sys, time
import pandas
from kgextension.generator import direct_type_generator, unqualified_relation_generator
from kgextension.sparql_helper import LocalEndpoint

graph = LocalEndpoint(sys.argv[1], "nt")
graph.initialize()
entities = pandas.DataFrame({"iri": sys.stdin.read().split()})
options = dict(endpoint=graph, progress=False, caching=False)
started = time.perf_counter()
direct_type_generator(entities, "iri", **options)
for direction in ("Out", "In"):
    unqualified_relation_generator(entities, "iri", direction=direction, **options)
print(time.perf_counter() - started)
"""


def per_entity(entities: list[str], ask: Callable[[int, str], Iterable]) -> int:
    """Build the matrix from one answer for each entity and query, and return its size."""
    rows = (
        {f"{at} {tuple(map(str, row))}": 1 for at in range(len(QUERIES)) for row in ask(at, iri)}
        for iri in entities
    )
    return DictVectorizer().fit_transform(rows).nnz


def compare(base: KnowledgeBase, triples: Path, sampled: int, kgextension: str | None) -> dict:
    revision = base.revision
    entities = revision.snapshot.iris(np.unique(revision.snapshot.edges(str(rdflib.RDF.type))[0]))
    sample = np.random.default_rng(0).choice(len(entities), sampled, replace=False)
    sample_iris, scale = [entities[row] for row in sample], len(entities) / sampled
    features = SemanticFeatures(base, QUERIES).fit(entities[:1])  # which caches the plans
    ours = timed(lambda: features.fit_transform(entities))
    print(f"{len(entities):,} entities, {ours.result.shape[1]:,} features")
    seconds = {"SemanticFeatures": ours.seconds}

    queries = list(map(QueryLibrary().get, QUERIES))
    bound = [template(query, revision, ["entity"]) for query in queries]
    in_memory = ox.Store()
    in_memory.bulk_load(path=triples)
    for name, store in (("on disk", revision.databases.store), ("in memory", in_memory)):

        def ask_oxigraph(at: int, iri: str, store: ox.Store = store) -> Iterable:
            return store.query(fill(bound[at], {"entity": f"<{iri}>"}))

        run = timed(lambda ask=ask_oxigraph: per_entity(entities, ask))
        assert run.result == ours.result.nnz
        seconds[f"Oxigraph {name}, per entity"] = run.seconds

    graph = rdflib.Graph().parse(triples)
    prepared = [prepareQuery(template(query, revision, [])) for query in queries]

    def ask_rdflib(at: int, iri: str) -> Iterable:
        return graph.query(prepared[at], initBindings={"entity": rdflib.URIRef(iri)})

    run = timed(lambda: per_entity(sample_iris, ask_rdflib))
    assert run.result == ours.result[sample].nnz
    seconds[f"rdflib, prepared, per entity (from {sampled:,})"] = run.seconds * scale

    if kgextension:
        # It leaves a database file in its working folder.
        command = [Path(kgextension).absolute(), "-c", KGEXTENSION, triples]
        printed = subprocess.check_output(
            command, input="\n".join(sample_iris[:100]), text=True, cwd=triples.parent
        )
        seconds["kgextension (from 100)"] = float(printed.split()[-1]) * len(entities) / 100
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, help="gzipped N-Triples")
    parser.add_argument("--sample", type=int, default=5000, help="entities to time rdflib on")
    parser.add_argument("--kgextension", metavar="PYTHON", help="a Python that has kgextension")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        triples = Path(scratch) / "graph.nt"
        triples.write_bytes(gzip.decompress(options.graph.read_bytes()))
        base = KnowledgeBase(Path(scratch) / "store")
        base.load(triples)
        print_ratios(compare(base, triples, options.sample, options.kgextension))


if __name__ == "__main__":
    main()
