import io
from concurrent.futures import ThreadPoolExecutor

import pytest
import rdflib
from rdflib.plugins.stores.sparqlstore import SPARQLStore
from rdflib.query import Result
from SPARQLWrapper import GET, JSON, POST, POSTDIRECTLY, URLENCODED, SPARQLWrapper

SELECT = 'SELECT ?name { VALUES ?name { "Zoë & co" } }'
CONSTRUCT = "CONSTRUCT { ?s ?p ?o } { ?s ?p ?o } ORDER BY ?s ?p ?o LIMIT 5"
RUNAWAY = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }"


def ask(client, query, accept="*/*"):
    return client.get("/sparql", params={"query": query}, headers={"Accept": accept})


@pytest.mark.parametrize(
    "method, how", [(GET, URLENCODED), (POST, URLENCODED), (POST, POSTDIRECTLY)]
)
def test_sparqlwrapper(client, method, how):
    wrapper = SPARQLWrapper(f"{client.base_url}/sparql", returnFormat=JSON)
    wrapper.setMethod(method)
    wrapper.setRequestMethod(how)
    wrapper.setQuery(SELECT)
    assert wrapper.queryAndConvert()["results"]["bindings"][0]["name"]["value"] == "Zoë & co"


def test_rdflib_store(serve, small_base):
    graph = rdflib.Graph(SPARQLStore(f"{serve(small_base).base_url}/sparql"))
    assert set(graph) == set(small_base.query("CONSTRUCT WHERE { ?s ?p ?o }").graph)
    assert graph.query("ASK { ?s ?p ?o }").askAnswer is True
    assert len(graph.query(CONSTRUCT).graph) == 5


@pytest.mark.parametrize(
    "accept, format",
    [
        ("*/*", "json"),
        ("application/sparql-results+json;q=0.2, application/sparql-results+xml", "xml"),
        ("*/*, text/csv", "csv"),
        ("text/*, text/csv;q=0", "tsv"),
    ],
)
def test_tables_are_negotiated(client, accept, format):
    result = Result.parse(io.BytesIO(ask(client, SELECT, accept).content), format=format)
    assert [str(row[0]) for row in result] == ["Zoë & co"]


@pytest.mark.parametrize(
    "accept", ["text/turtle", "application/n-triples", "application/rdf+xml", "application/ld+json"]
)
def test_graphs_are_negotiated(client, sample_base, accept):
    answer = ask(client, CONSTRUCT, accept)
    assert answer.headers["content-type"].startswith(accept)
    served = rdflib.Graph().parse(data=answer.text, format=accept)
    assert set(served) == set(sample_base.query(CONSTRUCT).graph)


def test_triples_that_a_format_cannot_hold_are_refused(client):
    query = "CONSTRUCT { <a:a> <a:b> <<( <a:a> <a:b> 1 )>> } {}"
    assert ask(client, query, "application/ld+json").status_code == 406


def test_a_syntax_error_gives_its_position(client):
    answer = ask(client, "SELECT *\nWHERE {\n  ?s ?p ?o ) }")
    assert answer.status_code == 400
    assert "line 3" in answer.text


@pytest.mark.parametrize(
    "request_, status",
    [
        ({"data": {"update": "CLEAR ALL"}}, 403),
        ({"content": "CLEAR ALL", "headers": {"Content-Type": "application/sparql-update"}}, 403),
        ({"data": {"query": "INSERT DATA { <a:a> <a:b> <a:c> }"}}, 400),
        ({"data": {"query": ["ASK {}", "ASK {}"]}}, 400),
        ({"data": {"query": "ASK {}", "default-graph-uri": "a:a"}}, 400),
        ({"data": {"query": "ASK { \0 }"}}, 400),
        ({"data": {"query": " "}}, 400),
        ({"data": {"query": "#" * 100_001}}, 413),
        ({"data": {"query": "ASK {}"}, "headers": {"Accept": "image/png"}}, 406),
        ({"content": b"\xff", "headers": {"Content-Type": "application/sparql-query"}}, 400),
        ({"json": {"query": "ASK {}"}}, 415),
    ],
)
def test_bad_requests_are_refused(client, request_, status):
    assert client.post("/sparql", **request_).status_code == status


def test_a_query_reaches_no_server_and_no_file(client, tmp_path):
    assert "SERVICE" in ask(client, f"ASK {{ SERVICE <{client.base_url}/sparql> {{}} }}").text
    assert "cannot change" in ask(client, f"LOAD <{client.base_url}/sparql>").text
    (tmp_path / "query.rq").write_text("ASK {}")
    assert ask(client, str(tmp_path / "query.rq")).status_code == 400
    (data := tmp_path / "data.nt").write_text("<a:a> <a:b> <a:c> .\n")
    assert ask(client, f"ASK FROM <{data.as_uri()}> {{ ?s ?p ?o }}").json()["boolean"] is False


def test_the_row_limit_is_exact_in_every_format(serve, small_base):
    client = serve(small_base, max_rows=2)
    select = "SELECT * { ?s ?p ?o FILTER(isLiteral(?o)) } ORDER BY DESC(?o) LIMIT "
    formats = ("application/json", "application/xml", "text/csv", "text/tab-separated-values")
    cases = [(select, accept) for accept in formats] + [(CONSTRUCT[:-1], "text/turtle")]
    for query, accept in cases:
        assert ask(client, query + "2", accept).status_code == 200
        refused = ask(client, query + "3", accept)
        assert (refused.status_code, "limit of 2 rows" in refused.text) == (422, True)


def test_runaway_queries_are_stopped_while_other_requests_go_on(client, serve, sample_base):
    limited = serve(sample_base, timeout=1)
    with ThreadPoolExecutor() as pool:
        query = pool.submit(ask, limited, RUNAWAY)
        asked = {"query": RUNAWAY.replace("?a", "$entity ?x ?y . ?a"), "entities": ["Poet"]}
        features = pool.submit(limited.post, "/api/features", json=asked)
        assert limited.get("/api/search", params={"q": "ada"}).json()
    assert (query.result().status_code, "after 1 s" in query.result().text) == (422, True)
    assert features.result().json()["code"] == "timeout"
    assert ask(limited, "ASK {}").json()["boolean"] is True


def test_an_rdflib_dataset_reads_the_default_graph(client):
    from rdflib import Dataset
    from rdflib.plugins.stores.sparqlstore import SPARQLStore

    dataset = Dataset(SPARQLStore(f"{client.base_url}/sparql"))
    assert len(dataset.query("SELECT ?s { ?s ?p ?o } LIMIT 3")) == 3
