"""The W3C property-path and aggregate suites, through `kb load` and `kb query`."""

import io
import tarfile
from collections import Counter
from pathlib import Path
from urllib.request import url2pathname

import pyoxigraph as ox
import pytest
import rdflib
from rdflib.plugins.sparql.results.rdfresults import RDFResult
from rdflib.query import Result

from kb import QueryError

MF = rdflib.Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#")
QT = rdflib.Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-query#")
# docs/exploring.md lists these. The test shows that bare Oxigraph gives the same wrong answers.
OXIGRAPH_FAILS = {
    "property-path": {
        f"zero_or_{n}_set_{end}" for n in ("one", "more") for end in ("start", "end")
    },
    "aggregates": {"agg-groupconcat-04", "agg-groupconcat-06", "agg-empty-group-count-graph"},
}


def file_of(iri):
    return Path(url2pathname(str(iri).removeprefix("file://")))


def comparable(term):
    """Oxigraph normalises numbers, so they are compared by datatype and value."""
    if isinstance(term, rdflib.Literal) and term.datatype and term.value is not None:
        return term.datatype, term.value
    return "blank" if isinstance(term, rdflib.BNode) else term


def answers(result):
    if result.type == "ASK":
        return result.askAnswer
    return Counter(
        frozenset((str(name), comparable(term)) for name, term in row.items())
        for row in result.bindings
    )


def expected_answers(path):
    if path.suffix == ".ttl":
        return answers(RDFResult(rdflib.Graph().parse(path)))
    format = {".srx": "xml", ".srj": "json"}[path.suffix]
    return answers(Result.parse(io.BytesIO(path.read_bytes()), format=format))


def dataset(manifest, action):
    """The case's data as quads, each `graphData` file in a graph named after it."""
    store = ox.Store()
    for iri in manifest.objects(action, QT.data):
        store.load(path=file_of(iri), base_iri=str(iri))
    for iri in manifest.objects(action, QT.graphData):
        store.load(path=file_of(iri), base_iri=str(iri), to_graph=ox.NamedNode(str(iri)))
    return store


@pytest.mark.parametrize("suite", OXIGRAPH_FAILS)
def test_suite(shared, tmp_path, kb_here, suite):
    with tarfile.open(shared / "w3c/rdf-tests.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    manifest = rdflib.Graph().parse(tmp_path / "sparql/sparql11" / suite / "manifest.ttl")
    cases = list(manifest.items(next(manifest.objects(None, MF.entries))))
    stores, failed = {}, set()

    def loaded(files, oracle):
        if files not in stores:
            stores[files] = tmp_path / f"store{len(stores)}"
            oracle.dump(tmp_path / "data.nq", ox.RdfFormat.N_QUADS)
            kb_here("load", tmp_path / "data.nq", "--store", stores[files])
        return stores[files]

    for case in cases:
        action = manifest.value(case, MF.action)
        if manifest.value(case, rdflib.RDF.type) == MF.NegativeSyntaxTest11:
            with pytest.raises(
                QueryError, match=rf"{file_of(action).name}, line \d+: (syntax|.* GROUP BY)"
            ):
                kb_here("query", file_of(action), "--store", next(iter(stores.values())))
            continue
        query, oracle = manifest.value(action, QT.query), dataset(manifest, action)
        files = frozenset(manifest.predicate_objects(action)) - {(QT.query, query)}
        done = kb_here(
            "query", file_of(query), "--format", "json", "--store", loaded(files, oracle)
        )
        found = answers(Result.parse(io.BytesIO(done.stdout_bytes), format="json"))
        if found != expected_answers(file_of(manifest.value(case, MF.result))):
            failed.add(case.fragment)
            bare = oracle.query(file_of(query).read_text(), base_iri=str(query))
            bare = bare.serialize(format=ox.QueryResultsFormat.JSON)
            assert found == answers(Result.parse(io.BytesIO(bare), format="json")), case
    assert len(cases) > 30
    assert failed == OXIGRAPH_FAILS[suite]
