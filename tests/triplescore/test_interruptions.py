"""Training that is killed, here or on a Dask worker, ends in the very same scores."""

import os
import shutil
import subprocess
import sys
import threading
import time

import pytest

from kb import InputError, KnowledgeBase, on_cluster
from triplescore import TripleScorer

TRAIN = """
from kb import KnowledgeBase
from triplescore import TripleScorer
TripleScorer(KnowledgeBase("store"), "nationality", method="bokchoy").fit()
"""


@pytest.fixture
def untrained(tmp_path):
    base = KnowledgeBase(tmp_path / "start" / "store")
    base.load(sample=True)
    return base


def test_killed_training_resumes_from_the_finished_models(trained, untrained, killed_copies):
    expected = TripleScorer(trained, "nationality", method="bokchoy").scores()
    finished = []
    for folder in killed_copies(TRAIN, untrained.path.parent, times=10):
        seals = {
            path: path.stat().st_ino
            for path in folder.glob("store/cache/*/relation-*/**/seal.json")
        }
        base = KnowledgeBase(folder / "store")
        assert TripleScorer(base, "nationality", method="bokchoy").scores().equals(expected)
        assert all(path.stat().st_ino == inode for path, inode in seals.items())
        finished.append(len(seals))
    assert len(set(finished)) > 1


@pytest.fixture
def cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    file = tmp_path / "scheduler.json"
    common = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", "1"]] * 2]
    with (tmp_path / "dask.log").open("w") as log:
        processes = [
            subprocess.Popen(
                [sys.executable, "-m", "dask", *own, *common], stderr=log, cwd=tmp_path
            )
            for own in commands
        ]
    try:
        with distributed.Client(scheduler_file=file, set_as_default=False, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_scores_even_if_a_worker_dies(trained, untrained, cluster):
    client, workers = cluster
    shutil.rmtree(untrained.path / "cache")
    killed_while_busy, done = [], threading.Event()

    def kill_a_busy_worker():
        pids = client.run(os.getpid)
        while not killed_while_busy and not done.is_set():
            for address in [worker for worker, tasks in client.processing().items() if tasks][:1]:
                next(worker for worker in workers if worker.pid == pids[address]).kill()
                killed_while_busy.append(address)
            time.sleep(0.01)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    try:
        with on_cluster(client.scheduler.address):
            scores = {
                method: TripleScorer(untrained, "profession", method=method).scores()
                for method in ("best", "bokchoy")
            }
    finally:
        done.set()
        killer.join()
    assert killed_while_busy
    for method, table in scores.items():
        assert table.equals(TripleScorer(trained, "profession", method=method).scores())
    (tasks,) = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert tasks > 50


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="No Dask scheduler"), on_cluster("nonsense://127.0.0.1"):
        pass
