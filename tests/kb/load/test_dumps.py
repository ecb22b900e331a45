"""Files as they are published, standard input, and graphs behind an endpoint."""

import gzip
import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from kb import InputError, KnowledgeBase
from kb.load import endpoint

TRIPLE = "<urn:x:a> <urn:x:p> <urn:x:b> .\n"
RDF = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="urn:x:"'


def triples(base):
    return sorted(tuple(map(str, row)) for row in base.query("SELECT ?s ?p ?o { ?s ?p ?o }"))


def test_dumps_load_under_their_own_names_or_with_a_format(make_base):
    packed = gzip.compress(TRIPLE.encode())
    for name, options in (
        ("freebase-rdf-latest.gz", {}),
        ("x.tql.gz", {}),
        ("part_0.gz", {"format": "nq"}),
    ):
        assert len(triples(make_base({name: packed}, **options))) == 1


def test_standard_input_and_lists_of_paths(run_kb, tmp_path):
    base = KnowledgeBase(tmp_path / "store")
    for text in (TRIPLE, TRIPLE.replace(":b", ":c")):
        run_kb("load", "-", "--format", "nt", store=base.path, input=text)
    done = run_kb("load", "-", "--format", "ttl", store=base.path, input="\n<a", check=False)
    assert done.stderr.startswith("Error: standard input, line 2")
    (tmp_path / "d.nt").write_text(TRIPLE.replace(":b", ":d"))
    base.load([tmp_path / "d.nt"])
    assert len(triples(base)) == 3


@pytest.mark.parametrize("context", ["https://schema.org", ["http://schema.org/", {"x": "urn:x:"}]])
def test_scraped_json_ld_loads_with_nothing_fetched(make_base, context):
    page = {
        "@context": context,
        "@type": "Person",
        "@id": "urn:x:n",
        "name": "Nora",
        "url": "urn:x:u",
    }
    base = make_base({"page.jsonld": json.dumps(page)})
    assert ("urn:x:n", "http://schema.org/name", "Nora") in triples(base) and len(
        triples(base)
    ) == 3


@pytest.mark.parametrize(
    "document",
    [
        f"""<!DOCTYPE r [ <!ENTITY x 'urn:x:'> <!ENTITY a "&x;a"> ]><rdf:RDF {RDF}>
        <rdf:Description rdf:about="&a;"><x:p>é&amp;</x:p></rdf:Description>
        </rdf:RDF>""".encode(),
        f"""<?xml version="1.0" encoding="ISO-8859-1"?><rdf:RDF {RDF}>
        <rdf:Description rdf:about="urn:x:a" x:p="é&amp;"/></rdf:RDF>""".encode("latin-1"),
    ],
)
def test_valid_xml_loads(make_base, document):
    assert triples(make_base({"g.rdf": document})) == [("urn:x:a", "urn:x:p", "é&")]


def test_only_the_odd_triple_of_a_turtle_entity_is_skipped(make_base):
    text = """@prefix : <urn:x:> .
:a :p :b ;
   :q <bad iri>, "one; two", "x"@toolonglanguage ;
   :r [ :s 1 ; :t 2 ] .
:c :p :d ; :q :e
:f :p :g ; :q :h .
"""
    base = make_base({"g.ttl": text}, skip_bad_lines=True)
    found = [(s[-1], p[-1]) for s, p, _ in triples(base) if s.startswith("urn")]
    assert found == [("a", "p"), ("a", "q"), ("a", "r"), ("c", "p")]
    assert next((base.path / "rejected").iterdir()).read_text().count("# line 3\n") == 2


def test_a_header_of_unknown_words_is_no_fact_in_silence(make_base, capsys):
    make_base({"job.kb": "Künstler;Beruf\nAnn;Poet\nBob;Poet\nCy;Cook\nDi;Cook\n"})
    assert "If this row is a header" in capsys.readouterr().err


def test_a_forked_process_gets_an_error_and_does_not_hang(sample_base):
    code = f"""
import multiprocessing, kb
base = kb.KnowledgeBase({str(sample_base.path)!r})
def count(_): return base.info()["triples"]
count(0)
with multiprocessing.get_context("fork").Pool(1) as pool: pool.map(count, [0])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert 'get_context("spawn")' in done.stderr


@pytest.fixture(scope="module")
def oxigraph(tmp_path_factory):
    """A real server on loopback, with a chain n0 -> n1 -> ... -> n29 of labelled nodes."""
    if not (program := shutil.which("oxigraph", path=Path(sys.executable).parent)):
        pytest.skip("the oxigraph package is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    folder = tmp_path_factory.mktemp("oxigraph")
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    chain = (
        f'<urn:x:n{n}> <urn:x:next> <urn:x:n{n + 1}> ; {label} "N \\"{n}"@en .\n' for n in range(30)
    )
    (folder / "g.ttl").write_text("".join(chain))
    subprocess.run(
        [program, "load", "-l", folder / "db", "-f", folder / "g.ttl"],
        check=True,
        capture_output=True,
    )
    with subprocess.Popen(
        [program, "serve", "-l", folder / "db", "-b", address], stderr=subprocess.PIPE
    ) as server:
        server.stderr.readline()
        yield f"http://{address}/query"
        server.kill()


@pytest.fixture
def fetching(tmp_path, monkeypatch):
    monkeypatch.setattr(endpoint, "PAGE_ROWS", 7)
    (tmp_path / "q.rq").write_text(
        "PREFIX x: <urn:x:> CONSTRUCT { ?b x:after ?a } WHERE { ?a x:next ?b }"
    )
    return KnowledgeBase(tmp_path / "store"), tmp_path / "q.rq"


def test_a_query_is_fetched_in_pages_and_refreshed(oxigraph, fetching):
    base, query = fetching
    base.load(oxigraph, query=query)
    assert len(triples(base)) == 30
    query.write_text("CONSTRUCT WHERE { ?a rdfs:label ?b } ORDER BY ?a LIMIT 9")
    assert [change.action for change in base.load(oxigraph, query=query)] == ["replaced"]
    assert len(triples(base)) == 9 and triples(base)[0][2] == 'N "0'


def test_entities_are_fetched_with_their_surroundings(oxigraph, fetching, tmp_path):
    (tmp_path / "wanted.txt").write_text("urn:x:n3\n")
    fetching[0].load(oxigraph, entities=tmp_path / "wanted.txt", hops=2)
    assert [row[0][6:] for row in triples(fetching[0])] == ["n3", "n3", "n4", "n4", "n5"]


@pytest.mark.parametrize("fault", ["busy", "capped", "cut", "empty"])
def test_a_faulty_server_never_yields_part_of_an_answer(oxigraph, fetching, fault):
    asked = []

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append((time.monotonic(), self.headers["User-Agent"]))
            sent = self.rfile.read(int(self.headers["Content-Length"]))
            with urllib.request.urlopen(
                urllib.request.Request(oxigraph, sent, {"Accept": self.headers["Accept"]})
            ) as real:
                answer = json.load(real)
            is_late = len(asked) == 3
            if fault == "capped" or (fault == "empty" and is_late):
                del answer["results"]["bindings"][4 * (fault == "capped") :]
            self.send_response(429 if fault == "busy" and is_late else 200)
            self.send_header("Retry-After", "1")
            self.end_headers()
            self.wfile.write(
                json.dumps(answer).encode()[: -9 if fault == "cut" and is_late else None]
            )

    base, query = fetching
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        Thread(target=relay.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{relay.server_port}/"
        if fault in ("busy", "capped"):
            base.load(url, query=query)
            assert len(triples(base)) == 30
            assert fault == "capped" or asked[3][0] - asked[2][0] >= 1
        else:
            with pytest.raises(InputError, match="Nothing was loaded"):
                base.load(url, query=query)
        relay.shutdown()
    assert asked[0][1].startswith("kb/")
