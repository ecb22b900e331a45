"""A hub, many types, and too little memory."""

import subprocess
import sys

import pytest

from kb.query import limits
from triplescore import TripleScorer


@pytest.mark.parametrize("method", ["best", "bokchoy"])
def test_a_hub_does_not_stop_its_relation(make_base, monkeypatch, method):
    monkeypatch.setattr(limits, "MAX_FEATURES_PER_ROW", 100)
    jobs = "".join(f"<urn:p{n}> <urn:job> <urn:t{n % 3}> .\n" for n in range(30))
    works = "".join(f"<urn:p0> <urn:made> <urn:w{n}> .\n" for n in range(1_000))
    assert (
        TripleScorer(make_base({"g.nt": jobs + works}), "urn:job", method=method).scores().height
        == 30
    )


def test_files_do_not_grow_with_the_types(make_base):
    def files_for(types):
        pairs = "".join(f"P{n}\tkind{n}\n" for n in range(types))
        sentences = "".join(f"[P{n}|She] likes word{n}\n" for n in range(types))
        base = make_base({"job.kb": pairs, "wiki-sentences": sentences})
        TripleScorer(base, "job", method="bokchoy").scores()
        return len(list(base.path.rglob("*")))

    assert files_for(40) == files_for(120)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's data")
@pytest.mark.parametrize("greedy", ["numpy.ones(1 << 37)", "polars.int_range(1 << 37, eager=True)"])
def test_running_out_of_memory_is_an_error_without_a_backtrace(greedy):
    code = f"""
import resource, sys, numpy, polars, kb
from triplescore.cli import main
resource.setrlimit(resource.RLIMIT_DATA, (1 << 35, 1 << 35))
kb.KnowledgeBase.info = lambda _: {greedy}
sys.argv[1:] = ["info"]
main()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: out of memory")
    assert "stack backtrace" not in done.stderr and "Traceback" not in done.stderr
