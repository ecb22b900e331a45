"""What the tests and the examples in docstrings both use."""

import pytest

from kb import KnowledgeBase


@pytest.fixture(scope="session")
def sample_base(tmp_path_factory):
    """The bundled sample, loaded once. Tests must not load more into it."""
    base = KnowledgeBase(tmp_path_factory.mktemp("sample") / "store")
    base.load(sample=True)
    return base


@pytest.fixture(autouse=True)
def _surroundings(request, monkeypatch, doctest_namespace):
    monkeypatch.delenv("KB_STORE", raising=False)
    monkeypatch.delenv("KB_QUERIES", raising=False)
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace["sample"] = request.getfixturevalue("sample_base")
        doctest_namespace["folder"] = request.getfixturevalue("tmp_path")
