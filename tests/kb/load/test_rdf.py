"""RDF in every format: sound files load exactly, and unsound or hostile ones get a message."""

import bz2
import gzip
import json
import lzma
import socket
import tarfile

import polars as pl
import pyoxigraph as ox
import pytest
import zstandard
from hypothesis import given, strategies as st

from kb import InputError, KnowledgeBase
from kb.graph.terms import to_nquads
from kb.load import rdf
from kb.store.sources import scan

GOOD = "".join(f'<urn:x:s{n}> <urn:x:p> "v{n}" .\n' for n in range(3))
XML = '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="urn:x:">{}</r:RDF>'
PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstandard.compress,
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rdf")

    def read(name, content, **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return pl.concat(rdf.read_rdf(folder / name, **options))

    return read


def canonical(text):
    dataset = ox.Dataset(ox.parse(text, ox.RdfFormat.N_QUADS))
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


@pytest.mark.parametrize("suite", ["rdf-n-triples", "rdf-turtle"])
def test_w3c_suite(shared, tmp_path, suite):
    with tarfile.open(shared / "w3c/rdf-tests.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / "rdf/rdf11" / suite
    manifest = ox.Store()
    manifest.load(path=folder / "manifest.ttl", base_iri="file:///")
    cases = manifest.query(
        """PREFIX mf: <http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#>
        SELECT * { ?test a ?kind ; mf:action ?file OPTIONAL { ?test mf:result ?result } }"""
    )
    base, results = KnowledgeBase(tmp_path / "store"), {}
    for case in cases:
        path = folder / case["file"].value.removeprefix("file:///")
        if "Negative" in case["kind"].value:
            with pytest.raises(InputError, match=path.name):
                base.load(path)
        else:
            results[path] = case["result"]
    assert len(results) > 40
    published = f"https://w3c.github.io/rdf-tests/rdf/rdf11/{suite}/"
    sources = {change.source.name: change.source for change in base.load(*results)}
    for path, result in results.items():
        if result:
            stored = to_nquads(scan(base.revision.sources.parts_of(sources[str(path)])).collect())
            stored = stored.replace(f"{folder.as_uri()}/".encode(), published.encode())
            expected = (folder / result.value.removeprefix("file:///")).read_bytes()
            assert canonical(stored) == canonical(expected), path.name
        if b"\r" not in path.read_bytes():
            sifted = rdf.read_rdf(path, reject=lambda *line: pytest.fail(str(line)))
            stored = scan(base.revision.sources.parts_of(sources[str(path)])).collect()
            assert pl.concat(sifted).equals(stored), path.name


iris = st.sampled_from([ox.NamedNode(f"urn:x:{name}") for name in ("a", "é", "b#c")])
nodes = iris | st.sampled_from([ox.BlankNode("n1"), ox.BlankNode("n2")])
texts = st.text(st.sampled_from(" .\"\\\n\r\t<>_:#é\u2028\x00'") | st.characters(codec="utf-8"))
literals = st.builds(ox.Literal, texts, language=st.sampled_from([None, "en", "pt-br"]))
objects = nodes | literals | st.builds(ox.Triple, nodes, iris, nodes | literals)


@given(st.lists(st.builds(ox.Quad, nodes, iris, objects, st.none() | nodes), max_size=6))
def test_quads_survive_reading(read, quads):
    text = ox.serialize(quads, format=ox.RdfFormat.N_QUADS)
    frame = read("graph.nq", text)
    assert list(ox.parse(to_nquads(frame), ox.RdfFormat.N_QUADS)) == quads
    assert frame["graph"].is_null().to_list() == [q.graph_name == ox.DefaultGraph() for q in quads]


BAD_LINES = [
    b"<urn:x:a b> <urn:x:p> <urn:x:o> .",
    b'<urn:x:a> <urn:x:p> "bad \\q" .',
    b'<urn:x:a> <urn:x:p> "open .',
    b"<urn:x:a> <urn:x:p> <urn:x:o>",
    b'<urn:x:a> <urn:x:p> "Ren\xe9" .',
]


@pytest.mark.parametrize("suffix", ["nt", "ttl"])
@given(lines=st.lists(st.sampled_from([*BAD_LINES, *GOOD.encode().splitlines() * 2]), max_size=12))
def test_skipping_loses_no_good_line(read, suffix, lines):
    rejected = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rdf, "_BLOCK_BYTES", 150)
        frame = read(f"g.{suffix}", b"\n".join(lines), reject=lambda *row: rejected.append(row))
    assert rejected == [row for row in enumerate(lines, 1) if row[1] in BAD_LINES]
    assert frame.height == len(lines) - len(rejected)


def test_skipping_in_turtle_keeps_prefixes_and_long_strings(read, monkeypatch):
    monkeypatch.setattr(rdf, "_BLOCK_BYTES", 20)
    text = 'PREFIX : <urn:x:>\n:a :p <b c> .\n_:k :p """One.\n:x :y :z .\n""" ;\n :q _:k .\n'
    rejected = []
    frame = read("g.ttl", text, reject=lambda number, _: rejected.append(number))
    assert rejected == [2]
    assert frame["object"].to_list() == ['"One.\\n:x :y :z .\\n"', frame["subject"][0]]


@pytest.mark.parametrize("suffix", ["nt", "ttl"])
def test_a_bad_line_stops_the_load_or_is_saved(tmp_path, suffix):
    path, base = tmp_path / f"g.{suffix}", KnowledgeBase(tmp_path / "store")
    path.write_bytes(GOOD.encode() + BAD_LINES[0] + b"\n")
    with pytest.raises(InputError, match=rf"g.{suffix}, line 4: .*--skip-bad-lines"):
        base.load(path)
    assert not base.path.exists()
    base.load(path, skip_bad_lines=True)
    assert base.info()["triples"] == 3
    (saved,) = (base.path / "rejected").iterdir()
    assert saved.read_bytes() == b"# line 4\n" + BAD_LINES[0] + b"\n"


@pytest.mark.parametrize("suffix", ["nt", "ttl"])
@pytest.mark.parametrize("packing", PACKERS)
def test_archives(read, suffix, packing):
    name, packed = f"g.{suffix}.{packing}", PACKERS[packing](GOOD.encode())
    assert read(name, packed * 2).height == 6
    for broken in (b"", packed[:3], packed[:-1], packed + packed[:-9], GOOD.encode()):
        with pytest.raises(InputError, match="Fetch or make it again"):
            read(name, broken)


@pytest.mark.parametrize("suffix", ["nt", "ttl"])
def test_encodings_and_line_ends(read, make_base, suffix):
    name = f"g.{suffix}"
    for end in ("\r", "\r\n"):
        assert read(name, "\ufeff" + GOOD.replace("\n", end)).equals(read(name, GOOD))
    with pytest.raises(InputError, match=r"line 4: .*UTF-8"):
        read(name, GOOD.encode() + BAD_LINES[-1])
    for skip in (False, True):
        with pytest.raises(InputError, match="UTF-8"):
            make_base({name: GOOD.encode("utf-16")}, skip_bad_lines=skip)


def test_odd_dates_are_kept(make_base):
    dates = {"-0384-01-01", "1999-13-45", "0000-00-00", "99999999999999999999-01-01", "soon"}
    datatype = "<http://www.w3.org/2001/XMLSchema#date>"
    base = make_base({"g.nt": "".join(f'<urn:a> <urn:p> "{d}"^^{datatype} .\n' for d in dates)})
    assert {quad.object.value for quad in base.revision.databases.store} == dates


def test_documents_reach_neither_files_nor_the_network(read, tmp_path):
    (tmp_path / "own.json").write_text('{"@context": {"@vocab": "urn:x:"}}')
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        own_server = f"http://127.0.0.1:{server.getsockname()[1]}/"
        for address in (own_server, (tmp_path / "own.json").as_uri()):
            with pytest.raises(InputError, match="paste the context"):
                read("g.jsonld", json.dumps({"@context": address, "p": 1}))
            doctype = f'<!DOCTYPE r [<!ENTITY e SYSTEM "{address}">]>'
            with pytest.raises(InputError):
                read("g.rdf", doctype + XML.format("<x:A><x:p>&e;</x:p></x:A>"))
        with pytest.raises(BlockingIOError):
            server.accept()


def test_xml_that_is_cut_short(read):
    text = XML.format("\n<x:A><x:p>v</x:p></x:A>")
    assert read("g.owl", text).height == 2
    with pytest.raises(InputError, match="line 2"):
        read("g.owl", text.removesuffix("</r:RDF>"))


def nested(depth):
    return "<urn:a> <urn:p> " + "<<( <urn:a> <urn:p> " * depth + "<urn:b>" + " )>>" * depth + " .\n"


def test_nesting_up_to_the_limit_loads(make_base):
    assert make_base({"g.nt": nested(500)}).info()["triples"] == 1


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
CHAIN = {f"t{n}": f"t{n + 1}:x" for n in range(50_000)}
HOSTILE = {
    "deep.nt": nested(100_000),
    "deep.ttl": nested(100_000),
    "over.ttl": nested(501),
    "long.ttl": f'<urn:a> <urn:p> "{"x" * (17 << 20)}" .',
    "deep.jsonld": '{"urn:p":' * 20_000 + "1" + "}" * 20_000,
    "chain.jsonld": json.dumps({"@context": CHAIN, "t0": 1}),
    "laughs.rdf": f'<!DOCTYPE r [<!ENTITY e0 "ha">{ENTITIES}]>' + XML.format('<x:A x:p="&e12;"/>'),
    "wide.ttl": f"@prefix : <urn:{'x' * 1_000_000}> . :a :p " + ", ".join([":b"] * 100_000) + ".",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_files_past_the_limits_are_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr("kb.load.documents.MAX_EXPANSION", 10)
    (tmp_path / name).write_text(HOSTILE[name])
    with pytest.raises(InputError, match=name):
        for _ in rdf.read_rdf(tmp_path / name):
            pass
