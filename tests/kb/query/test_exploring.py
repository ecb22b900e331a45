import json
import os
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import rdflib

from kb import PathFeatures, QueryError, SemanticFeatures, StoreError
from kb.query import limits

EX = rdflib.Namespace("http://example.org/")
EVERY_COMBINATION = " ".join(f"?s{n} ?p{n} ?o{n} ." for n in range(7))
ENDLESS = f"SELECT (COUNT(*) AS ?n) {{ {EVERY_COMBINATION} }}"


def test_each_query_form_gives_an_rdflib_result(films):
    found = films.query("cast", bind={"entity": "Nikita"})
    assert [row.actor for row in found] == [EX.Reno]
    assert films.query("ASK { ?film schema:genre ?genre }").askAnswer is True
    built = films.query("CONSTRUCT { ?a ?a $f } WHERE { $f kb:cast ?a }", bind={"f": "Nikita"})
    assert list(built) == [(EX.Reno, EX.Reno, EX.Nikita)]
    assert len(films.query("DESCRIBE ?film", bind={"film": "Nikita"})) == 6


def test_a_bound_name_stays_a_name(films):
    name = 'x" } ; DROP ALL ; # {'
    found = films.query("SELECT ?label { ?it kb:label ?label }", bind={"it": name})
    assert [str(row.label) for row in found] == [name]
    with pytest.raises(QueryError, match="no variable entitty"):
        films.query("cast", bind={"entitty": "Nikita"})
    with pytest.raises(QueryError, match="--bind entity="):
        films.query("cast")


@pytest.mark.parametrize(
    ("ending", "rows"), [("# note", 3), ("LIMIT 2", 2), ("LIMIT 9", 3), ("VALUES ?x { 1 }", 3)]
)
def test_the_row_limit(films, ending, rows):
    assert len(films.query(f"SELECT * {{ ?s ?p ?o }} ORDER BY ?s {ending}", limit=3)) == rows


def test_formats(films, kb_here):
    def shown(format):
        text = "SELECT ?c ?name ?n { ?a schema:nationality ?c . ?c kb:label ?name BIND(-1 AS ?n) }"
        return kb_here("query", "-", "--format", format, "--store", films.path, input=text).stdout

    assert shown("tsv") == f'?c\t?name\t?n\n<{EX.USA}>\t"=USA()"\t-1\n'
    assert shown("csv").split() == ["c,name,n", f"{EX.USA},'=USA(),-1"]
    assert json.loads(shown("json"))["results"]["bindings"][0]["name"]["value"] == "=USA()"
    assert f"<uri>{EX.USA}</uri>" in shown("xml")
    assert f"{EX.USA} (=USA())" in shown("table")
    with pytest.raises(QueryError, match="Choose from tsv"):
        shown("ttl")


@pytest.fixture
def endpoint():
    """A SPARQL endpoint on loopback, and the list of calls that it gets."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.send_header("Content-Type", "text/tab-separated-values")
            self.send_header("Content-Length", "5")
            self.end_headers()
            self.wfile.write(b"?x\n7\n")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/", calls
        server.shutdown()


def test_no_query_calls_out_or_writes_unless_asked(films, endpoint, write_query):
    url, calls = endpoint
    remote = f"SELECT ?x {{ ?entity a [] SERVICE <{url}> {{ ?s ?p ?x }} }} LIMIT 1"
    for text in (
        remote,
        remote.replace("SERVICE <", "sErViCeSILENT<"),
        remote.replace("SERVICE", r"\u0053ERVICE"),
        f"PREFIX : <{url}> SELECT * {{ SERVICE: {{ ?s ?p ?x }} }}",
        f"LOAD <{url}>",
        "DELETE WHERE { ?s ?p ?o }",
    ):
        with pytest.raises(QueryError):
            films.query(text)
    with pytest.raises(QueryError, match="--allow-service"):
        SemanticFeatures(films, [write_query(remote)]).fit(["Nikita"])
    assert not calls
    assert [int(row.x) for row in films.query(remote, allow_service=True)] == [7]


def test_time_and_memory_are_capped(films, monkeypatch):
    with pytest.raises(QueryError, match=r"no answer within 0\.2 s"):
        films.query(ENDLESS, timeout=0.2)
    if sys.platform == "linux":
        monkeypatch.setattr(limits, "MAX_MEMORY_BYTES", 200 << 20)
        with pytest.raises(QueryError, match="200 MB of memory"):
            films.query(f"SELECT * {{ {EVERY_COMBINATION} }} ORDER BY ?s0")


@pytest.mark.skipif(sys.platform != "linux", reason="finds the child process through /proc")
def test_ctrl_c_ends_the_command_and_its_child(films):
    films.query("ASK {}")
    command = [sys.executable, "-m", "triplescore", "query", ENDLESS, "--store", films.path]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        while not (child := children.read_text()):
            assert process.poll() is None
            time.sleep(0.05)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int(child), 0)


def test_paths_have_counts_examples_and_a_query_that_counts_them(films, kb_here, tmp_path):
    found = films.paths("Luc Besson", "Jean Reno", limit=None)
    assert (found[0].name, found[0].count) == ("^schema:director/schema:actor", 2)
    assert found[0].examples == [
        f"Luc Besson <-director- {film} -actor-> Jean Reno" for film in ("Léon", "Nikita")
    ]
    pair = ["Black Swan", "Jean Reno"]
    listed = kb_here("paths", *pair, "--store", films.path).stdout.splitlines()[1:]
    assert len(listed) == 2
    for number, _, count, _ in (line.split("\t") for line in listed):
        saved = tmp_path / "saved.rq"
        kb_here("paths", *pair, "--sparql", number, "-o", saved, "--store", films.path)
        assert PathFeatures(films, [saved]).fit_transform([pair]).toarray() == [[int(count)]]
    assert films.paths("Nikita", "Nikita") == []


def test_the_graph_is_a_working_read_only_rdflib_graph(films):
    graph = films.graph
    assert set(graph.subjects(rdflib.RDF.type, EX.Actor)) == {EX.Portman, EX.Reno}
    assert [int(row[0]) for row in graph.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }")] == [
        len(graph)
    ]
    assert len(rdflib.Graph().parse(data=graph.serialize(format="turtle"))) == len(graph) > 40
    with pytest.raises(StoreError, match="read-only"):
        graph.add((EX.a, EX.b, EX.c))
