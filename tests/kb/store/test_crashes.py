"""A load that is killed, interrupted or out of room leaves the store as before or as after."""

import io
import shutil
import threading
from itertools import count

import pytest

from kb import KnowledgeBase, StoreError
from kb.graph.oxigraph import Databases
from kb.load import rdf
from kb.revision import Revision
from kb.text.corpus import corpus_of

FILES = ("graph.nt", "profession.kb", "wiki-sentences")
COMMAND = "import sys; from triplescore.cli import main; sys.argv[1:] = {}; main()"


def write_files(folder, size):
    triples = (f"<urn:x:P{n}> <urn:x:knows> _:b{n % 7} .\n" for n in range(size))
    (folder / "graph.nt").write_text("".join(triples))
    (folder / "profession.kb").write_text("".join(f"P{n}\tJob {n % 3}\n" for n in range(size)))
    (folder / "wiki-sentences").write_text("".join(f"[P{n}|She] wrote w{n}\n" for n in range(size)))


def content(folder):
    base = KnowledgeBase(folder / "store")
    revision, dump = base.revision, io.BytesIO()
    base.export(dump)
    return (
        [source.digest for source in revision.manifest.sources],
        sorted(dump.getvalue().splitlines()),
        revision.snapshot.neighbours.tolist(),
        corpus_of(revision).counts.sum(),
    )


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """A store, beside newer versions of its files."""
    folder = tmp_path_factory.mktemp("start")
    write_files(folder, 20)
    with KnowledgeBase(folder / "store") as base:
        base.load(*(folder / name for name in FILES))
        assert base.query("ASK { ?s ?p ?o }").askAnswer  # from now on, a load indexes too
    write_files(folder, 300)
    return folder


@pytest.fixture(scope="module")
def job(start):
    """Sources go by their path, so each copy of the store loads the very same files."""
    paths = [str(start / name) for name in FILES]
    return f"from kb import KnowledgeBase; KnowledgeBase('store').load(*{paths})"


@pytest.fixture(scope="module")
def ends(start, job, run_forked, tmp_path_factory):
    done = shutil.copytree(start, tmp_path_factory.mktemp("done") / "copy")
    assert run_forked(job, done).status == 0
    assert content(start) != content(done)
    return content(start), content(done)


def finish(start, folder):
    KnowledgeBase(folder / "store").load(*(start / name for name in FILES))
    assert not list((folder / "store/tmp").iterdir())
    assert len(list((folder / "store/sources").iterdir())) == len(FILES)
    return content(folder)


def test_fifty_kills_at_random_moments(start, job, ends, killed_copies):
    for number, folder in enumerate(killed_copies(job, start, times=50)):
        assert content(folder) in ends
        if number % 5 == 0:
            assert finish(start, folder) == ends[1]


def test_a_kill_before_each_step_that_publishes(start, job, ends, run_forked, tmp_path):
    for step in range(1, 100):
        folder = shutil.copytree(start, tmp_path / str(step))
        if run_forked(job, folder, kill_at_step=step).status == 0:
            break
        assert content(folder) == ends[0]
    assert step > 10
    assert content(folder) == ends[1]


@pytest.mark.parametrize("step", [1, 2, 4])
def test_a_killed_first_load_can_be_run_again(start, job, ends, run_forked, tmp_path, step):
    assert run_forked(job, tmp_path, kill_at_step=step).status == -9
    with pytest.raises(StoreError, match="kb load"):
        KnowledgeBase(tmp_path / "store").info()
    assert finish(start, tmp_path) == ends[1]


def command(*arguments):
    return COMMAND.format([*map(str, arguments), "--store", "store"])


def without_room(size):
    """A cap on the size of files fails writes as a full disk does, in every library alike."""
    return f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))\n"


def test_no_room_at_any_size(start, ends, run_forked, tmp_path):
    for power in count():
        folder = shutil.copytree(start, tmp_path / str(power))
        code = without_room(400 * 2**power) + command("load", *(start / name for name in FILES))
        done = run_forked(code, folder)
        if done.status == 0:
            break
        assert done.output.startswith("Error: Could not write"), done.output
        assert content(folder) == ends[0]
    assert power > 3
    assert content(folder) == ends[1]


def test_an_output_file_is_whole_or_untouched(start, run_forked, tmp_path):
    shutil.copytree(start / "store", tmp_path / "store")
    (tmp_path / "out.nt").write_text("earlier")
    done = run_forked(without_room(500) + command("export", "-o", "out.nt"), tmp_path)
    assert "Make room" in done.output
    assert (tmp_path / "out.nt").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.nt", "store"]


def test_ctrl_c_ends_a_build_that_never_returns(start, ends, run_forked, tmp_path):
    stuck = """
import os, signal, threading
from kb.graph.oxigraph import _Loader
_Loader.add = lambda *_: (os.kill(os.getpid(), signal.SIGINT), threading.Event().wait())
"""
    shutil.copytree(start / "store", tmp_path / "store")
    done = run_forked(stuck + command("load", *(start / name for name in FILES)), tmp_path)
    assert (done.status, done.output.strip()) == (130, "")
    assert content(tmp_path) == ends[0]
    assert finish(start, tmp_path) == ends[1]


def test_a_load_that_fails_midway_stops_its_parser(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError("No space left on device (os error 28)")

    monkeypatch.setattr(rdf, "_BLOCK_BYTES", 100)
    monkeypatch.setattr("polars.DataFrame.write_parquet", full)
    (tmp_path / "g.ttl").write_text("<urn:a> <urn:b> <urn:c> .\n" * 100_000)
    threads = set(threading.enumerate())
    with pytest.raises(StoreError, match="Make room") as _held_as_a_notebook_would:
        KnowledgeBase(tmp_path / "store").load(tmp_path / "g.ttl")
    assert set(threading.enumerate()) <= threads


def test_an_interrupt_in_python_drops_the_rest_of_the_build(start, tmp_path, monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt

    build, stopped = Databases.of_rdf, []

    def late_build(revision, previous, stop):
        stopped.append(stop.wait(60))
        stopped.append(build(revision, previous, stop))

    monkeypatch.setattr(Revision, "snapshot", property(interrupted))
    monkeypatch.setattr(Databases, "of_rdf", late_build)
    monkeypatch.setattr(Databases, "is_built", True)
    with pytest.raises(KeyboardInterrupt):
        KnowledgeBase(tmp_path / "store").load(start / "graph.nt")
    assert stopped == [True]
    assert not (tmp_path / "store").exists()
