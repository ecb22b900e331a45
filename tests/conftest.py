import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from kb import KnowledgeBase

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets, which is no part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def cup_base(shared, tmp_path_factory):
    """The Cup excerpt, loaded once. Tests must not load more into it."""
    base = KnowledgeBase(tmp_path_factory.mktemp("cup") / "store")
    base.load(shared / "cup")
    return base


@pytest.fixture
def make_base(tmp_path_factory):
    """make_base({"graph.ttl": "...", "profession.kb": "..."}) loads files into a new store."""

    def make(files, **options):
        folder = tmp_path_factory.mktemp("base")
        for name, content in files.items():
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        base = KnowledgeBase(folder / "store")
        base.load(*(folder / name for name in files), **options)
        return base

    return make


@pytest.fixture
def run_kb(tmp_path):
    """Run the real command in a new process. A traceback always fails the test."""

    def run(*arguments, store=None, check=True, **options):
        environment = {**os.environ, **({"KB_STORE": str(store)} if store else {})}
        command = [sys.executable, "-m", "triplescore", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, **options
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode == 0) == check, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def run_forked():
    """run_forked(code, folder) runs Python code in a process that starts with kb imported.

    `kill_after` seconds, or `kill_at_step` (the nth rename or link), ends it with SIGKILL.
    The result has `status`, `output` and `seconds`.
    """
    command = [sys.executable, Path(__file__).with_name("warm_process.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def run(code, folder, **options):
            job = {"code": code, "folder": str(folder), **options}
            server.stdin.write(json.dumps(job).encode() + b"\n")
            server.stdin.flush()
            return SimpleNamespace(**json.loads(server.stdout.readline()))

        yield run


@pytest.fixture
def killed_copies(run_forked, tmp_path_factory):
    """for folder in killed_copies(code, start, times=50): check what a kill left in `folder`.

    Each time, `code` runs in a fresh copy of the folder `start` and is killed at a seeded random
    moment. Only runs that the kill really cut short are yielded and counted.
    """

    def copies(code, start, *, times, seed=0):
        folder = tmp_path_factory.mktemp("killed") / "copy"

        def run(**options):
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(start, folder)
            done = run_forked(code, folder, **options)
            assert done.status in (0, -9), done.output
            return done

        moments, seconds = random.Random(seed), run().seconds
        while times:
            done = run(kill_after=moments.uniform(0, seconds))
            if done.status:
                times -= 1
                yield folder
            else:
                seconds = done.seconds

    return copies
