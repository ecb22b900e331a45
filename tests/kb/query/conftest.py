from pathlib import Path

import pytest
from typer.testing import CliRunner

from kb import KnowledgeBase, SemanticFeatures
from triplescore.cli import make_app


@pytest.fixture(scope="session")
def films(tmp_path_factory):
    base = KnowledgeBase(tmp_path_factory.mktemp("films") / "store")
    base.load(Path(__file__).with_name("films.ttl"))
    return base


@pytest.fixture(scope="session")
def kb_here():
    """Run a command in this process, which is quicker than `run_kb`. Errors are raised."""
    app = make_app()

    def run(*arguments, **options):
        arguments = list(map(str, arguments))
        return CliRunner().invoke(app, arguments, catch_exceptions=False, **options)

    return run


@pytest.fixture
def write_query(tmp_path):
    def write(text, name="mine"):
        (tmp_path / f"{name}.rq").write_text(text, "utf-8")
        return tmp_path / f"{name}.rq"

    return write


@pytest.fixture(scope="session")
def named_features():
    """For each row, its features' values by their names, less the query's."""

    def features(base, queries, rows, kind=SemanticFeatures, **options):
        transformer = kind(base, queries, **options)
        matrix = transformer.fit_transform(rows).toarray()
        names = [name.partition(": ")[2] for name in transformer.get_feature_names_out()]
        return [{n: v for n, v in zip(names, row, strict=True) if v} for row in matrix]

    return features
