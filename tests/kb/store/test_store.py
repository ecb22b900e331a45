"""The store's promises: reloading, unloading, exporting, sharing, damage and formats."""

import gzip
import io
import json
import pickle
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

from kb import InputError, KnowledgeBase, SemanticFeatures, StoreError
from kb.graph.terms import SCORES_GRAPH
from kb.io import files
from kb.load.rdf import RDF_FORMATS as FORMATS
from kb.load.transaction import save_source
from kb.store import Kind, Scope, folder
from kb.text.corpus import corpus_of

FILES = {
    "a.ttl": "@prefix : <urn:x:> . :Ada :knows [ :knows _:b ], :Bo .",
    "b.nq": "<urn:x:Ada> <urn:x:knows> <urn:x:Bo> <urn:x:g> .\n"
    "_:b <urn:x:likes> <urn:x:Bo> <urn:x:g> .",
    "c.jsonld": '{"@id": "urn:x:Bo", "urn:x:has": {"urn:x:p": 1}, "urn:x:owns": {"urn:x:q": 2}}',
    "persons": "Ada King\turn:x:Ada\n",
    "profession.kb": "Ada King\tPoet\nBo\tActor\n",
    "profession.train": "Ada King\tPoet\t7\n",
    "wiki-sentences": "[Ada_King|She] wrote verse.\n",
}
TRIPLES = 13


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    for name, text in FILES.items():
        (tmp_path / "data" / name).write_text(text)
    return tmp_path / "data"


@pytest.fixture
def base(data, tmp_path):
    base = KnowledgeBase(tmp_path / "store")
    base.load(data)
    return base


def content(revision):
    snapshot, corpus = revision.snapshot, corpus_of(revision)
    return (
        sorted(map(str, revision.databases.store)),
        revision.names.labels(range(snapshot.node_count)),
        [array.tolist() for array in (snapshot.offsets, snapshot.steps, snapshot.neighbours)],
        [corpus.entities.tolist(), corpus.words.to_list(), corpus.counts.toarray().tolist()],
    )


def actions(changes):
    return {Path(source.name).name: action for action, source in changes if action != "unchanged"}


def test_each_triple_counts_once_and_named_graphs_count(base):
    assert base.info()["triples"] == TRIPLES
    snapshot = base.revision.snapshot
    assert len(snapshot.edges("urn:x:knows")[0]) == 3
    # Two files that both say _:b mean two nodes.
    assert snapshot.edges("urn:x:likes")[0][0] not in snapshot.edges("urn:x:knows")[1]


def test_loading_again_or_a_copy_changes_nothing(base, data, tmp_path):
    before = content(base.revision)
    assert actions(base.load(data)) == {}
    base.load(shutil.copytree(data, tmp_path / "copy"))
    assert content(base.revision) == before


@pytest.mark.parametrize("seed", range(2))
def test_any_order(base, data, tmp_path, seed):
    other = KnowledgeBase(tmp_path / "other")
    for name in random.Random(seed).sample(sorted(FILES), len(FILES)):
        other.load(data / name)
    assert content(other.revision) == content(base.revision)


def test_an_edited_file_replaces_and_a_moved_one_moves(base, data, capsys):
    (data / "a.ttl").rename(data / "moved.ttl")
    (data / "profession.kb").write_text("Ada King\tPoet\n")
    assert actions(base.load(data)) == {"moved.ttl": "moved", "profession.kb": "replaced"}
    assert len(base.info()["sources"]) == len(FILES)
    assert base.info()["triples"] == TRIPLES - 2
    (data.parent / "profession.kb").write_text("Bo\tPoet\n")
    base.load(data.parent / "profession.kb")
    assert f"also holds {data / 'profession.kb'}" in capsys.readouterr().err


def test_a_failed_load_changes_nothing(base, data):
    listing = sorted(base.path.rglob("*"))
    (data / "a.ttl").write_text("<urn:a> <urn:b> <urn:c> .")
    (data / "z.nt").write_text("#" * 500 + "\nbad")
    with pytest.raises(InputError, match=r"z.nt, line 2"):
        base.load(data)
    assert sorted(base.path.rglob("*")) == listing


def test_unload(base, data, tmp_path):
    other = KnowledgeBase(tmp_path / "other")
    other.load(*(data / name for name in FILES if name not in ("a.ttl", "persons")))
    (data / "a.ttl").unlink()
    base.unload(data / "a.ttl", "persons")
    assert content(base.revision) == content(other.revision)
    with pytest.raises(InputError, match="not loaded"):
        base.unload("b.nq", "a.ttl")
    assert len(base.unload(data)) == len(FILES) - 2
    with pytest.raises(StoreError, match="empty"):
        base.info()


def test_exports_load_back_and_scores_stay_apart(base, tmp_path):
    score = ["<urn:x:Ada>", "<urn:x:score>", "<urn:x:seven>", f"<{SCORES_GRAPH}>"]
    quads = pl.DataFrame([score], ["subject", "predicate", "object", "graph"], orient="row")
    save_source(base.path, "scores", Kind.SAVED, quads)
    for suffix in [*FORMATS, "nt.gz", "nt.bz2", "nt.xz", "nq.zst"]:
        base.export(tmp_path / f"out.{suffix}")
        again = KnowledgeBase(tmp_path / f"store-{suffix}")
        again.load(tmp_path / f"out.{suffix}")
        assert again.info()["triples"] == TRIPLES, suffix
        assert "urn:x:score" not in again.revision.snapshot.predicates
        kept = again.revision.databases.store.query(
            f"ASK {{ GRAPH <{SCORES_GRAPH}> {{ ?s ?p ?o }} }}"
        )
        assert bool(kept) == suffix.startswith(("nq", "trig", "jsonld"))
    stream = io.BytesIO()
    base.export(stream)
    assert stream.getvalue() == gzip.decompress((tmp_path / "out.nt.gz").read_bytes())
    with pytest.raises(InputError, match="no RDF format"):
        base.export(tmp_path / "out.xlsx")


def test_the_commands(data, run_kb, tmp_path):
    assert "Loaded persons (persons, 1 row)" in run_kb("load", data).stderr
    assert run_kb("load", data).stderr == "7 files are unchanged.\n"
    assert "profession.kb" in run_kb("info").stdout
    assert "Removed c.jsonld" in run_kb("unload", "c.jsonld").stderr
    assert len(run_kb("export").stdout.splitlines()) == TRIPLES - 4
    for command in (["export"], ["unload", "persons"]):
        assert "no store at" in run_kb(*command, store="mistyped", check=False).stderr
    assert not (tmp_path / "mistyped").exists()


def test_load_never_takes_over_a_folder(data):
    for store in (data, data / "persons"):
        with pytest.raises(StoreError, match="--store"):
            KnowledgeBase(store).load(data / "a.ttl")
    (data / "store.json").write_text('{"shop": 1}')
    with pytest.raises(StoreError, match="does not belong to kb"):
        KnowledgeBase(data).load(data / "a.ttl")
    assert len(list(data.iterdir())) == len(FILES) + 1


def test_a_held_state_outlives_later_loads(base, data):
    expected = content(KnowledgeBase(base.path).revision)
    held, reader = KnowledgeBase(base.path).revision, KnowledgeBase(base.path)
    assert reader.info()["triples"] == TRIPLES
    base.unload("a.ttl", "wiki-sentences")
    base.unload("c.jsonld")
    assert reader.info()["triples"] < TRIPLES
    assert content(held) == content(pickle.loads(pickle.dumps(held))) == expected
    del held, reader
    base.load(data / "persons")
    assert len(list((base.path / "sources").iterdir())) == len(FILES) - 3


def test_a_held_graph_outlives_later_loads(base):
    graph = KnowledgeBase(base.path).graph
    database = base.revision.databases.path
    base.unload("a.ttl")
    assert database.exists()
    assert len(set(graph)) == TRIPLES > len(set(base.graph))


def start_kb(base, *arguments):
    command = [sys.executable, "-m", "triplescore", *arguments, "--store", base.path]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_readers_run_beside_each_other_and_a_writer(base):
    shutil.rmtree(base.path / "cache")
    with folder.writing(base.path, create=False):
        readers = [start_kb(base, "info", "--format", "json") for _ in range(3)]
        counts = [json.loads(reader.communicate()[0])["triples"] for reader in readers]
    assert counts == [TRIPLES] * 3


def test_readers_see_only_whole_loads(base, data):
    def write():
        for _ in range(3):
            base.unload("a.ttl", "c.jsonld")
            base.load(data / "a.ttl", data / "c.jsonld")

    with ThreadPoolExecutor(1) as beside:
        writing = beside.submit(write)
        while not writing.done():
            assert KnowledgeBase(base.path).info()["triples"] in (TRIPLES, TRIPLES - 6)
        writing.result()


def test_a_second_writer_is_told_who_writes_and_waits(base):
    with folder.writing(base.path, create=False):
        second = start_kb(base, "unload", "c.jsonld")
        assert f"process {(base.path / 'writer').read_text()} is" in second.stderr.readline()
        assert base.info()["triples"] == TRIPLES
    assert "Removed" in second.communicate()[1]
    assert base.info()["triples"] == TRIPLES - 4


@pytest.mark.parametrize(
    "damage",
    [Path.unlink, lambda p: p.write_bytes(b""), lambda p: p.write_bytes(p.read_bytes()[::-1])],
    ids=["removed", "emptied", "overwritten"],
)
@pytest.mark.parametrize("pattern", ["*.npy", "*.parquet", "*.sst", "seal.json"])
def test_damaged_caches_are_rebuilt(base, damage, pattern):
    expected = content(base.revision)
    base.close()
    # Two databases can share a file, which must not be reversed twice.
    paths = {path.stat().st_ino: path for path in (base.path / "cache").rglob(pattern)}
    assert paths
    for path in paths.values():
        damage(path)
    assert content(base.revision) == expected


def test_a_damaged_source_is_named_and_mended_by_loading(base, data):
    shutil.rmtree(base.path / "cache")
    base.revision.sources.parts(Kind.FACTS)[0].write_bytes(b"")
    with pytest.raises(StoreError, match=r"profession.kb is damaged. Load that file again"):
        base.info()
    base.load(data / "profession.kb")
    assert base.info()["triples"] == TRIPLES


def test_one_cache_entry_may_be_built_from_another(base):
    def entry(n):
        return base.revision.cache.arrays(
            Scope.GRAPH, "nested", n, lambda: entry(0) if n else {"a": 5}
        )

    assert entry(1)["a"] == 5


def test_a_read_only_store(base, data, monkeypatch):
    shutil.rmtree(next((base.path / "cache").glob("graph-*")))
    listing = sorted(base.path.rglob("*"))
    monkeypatch.setattr(files, "is_writable", lambda path: path != base.path)
    assert base.info()["triples"] == TRIPLES
    (data.parent / "mine.rq").write_text("SELECT ?p { $entity ?p ?o } LIMIT 9")
    (entity,) = base.revision.snapshot.iris([0])
    hiding = SemanticFeatures(
        base, data.parent / "mine.rq", exclude=base.revision.snapshot.predicates
    )
    assert hiding.fit_transform([entity]).shape == (1, 0)
    with pytest.raises(StoreError, match="read-only"):
        base.load(data)
    assert sorted(base.path.rglob("*")) == listing


@pytest.mark.parametrize(
    ("text", "message"), [('{"format": 3}', "format 3.*Upgrade"), ('{"form', "damaged")]
)
def test_a_manifest_that_cannot_be_used_is_left_alone(base, data, text, message):
    (base.path / "store.json").write_text(text)
    listing = sorted(base.path.rglob("*"))
    for action in (base.info, lambda: base.load(data)):
        with pytest.raises(StoreError, match=message):
            action()
    assert sorted(base.path.rglob("*")) == listing


def test_a_store_of_format_1_opens(tmp_path):
    """Never make this store again: it stands for those that users have."""
    base = KnowledgeBase(shutil.copytree(Path(__file__).parent / "store-format-1", tmp_path / "s"))
    revision = base.revision
    assert {source.kind for source in revision.manifest.sources} >= {"rdf", "texts", "saved scores"}
    (pair,) = revision.relations.stored_pairs(revision.relations.get("craft"))
    assert revision.names.labels(pair) == ["Ada King", "Poet"]
    assert list(revision.names.descriptions(pair)) == ["A poet.", None]
    assert sorted(corpus_of(revision).sentences(pair[0])) == ["Odes too.", "She wrote verse."]
    assert revision.sources.table(Kind.HUMAN_SCORES)["score"].to_list() == [7]
    assert base.info()["triples"] == 6
    assert revision.databases.store.query(f"ASK {{ GRAPH <{SCORES_GRAPH}> {{ ?s ?p 7 }} }}")
