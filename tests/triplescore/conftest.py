import shutil

import pytest

from kb import KnowledgeBase
from kb.resources import SAMPLE
from triplescore import TripleScorer
from triplescore.task import Task


@pytest.fixture(scope="session")
def trained(sample_base):
    for method in ("best", "bokchoy"):
        for relation in ("profession", "nationality"):
            TripleScorer(sample_base, relation, method=method).fit()
    return sample_base


@pytest.fixture
def own_copy(trained, tmp_path):
    """The trained sample, in a store that the test may change."""
    shutil.copytree(trained.path, tmp_path / "copy", ignore=shutil.ignore_patterns("tmp"))
    return KnowledgeBase(tmp_path / "copy")


@pytest.fixture
def task(trained):
    return Task(trained.revision, trained.revision.relations.get("profession"))


@pytest.fixture(scope="session")
def made_up_scores():
    """Rows for a .train file: 7 for a person's first profession in the sample's file, else 2."""
    pairs = [
        line.split("\t") for line in (SAMPLE / "profession.kb").read_text("utf-8").splitlines()
    ]
    types = {}
    for person, type in pairs:
        types.setdefault(person, []).append(type)
    return [
        (person, type, 2 if place else 7)
        for person, own in types.items()
        for place, type in enumerate(own)
        if len(own) > 1
    ]


@pytest.fixture
def write_rows(tmp_path):
    def write(name, rows):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("".join("\t".join(map(str, r)) + "\n" for r in rows), "utf-8")
        return tmp_path / name

    return write
