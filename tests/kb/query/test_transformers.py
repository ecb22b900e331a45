import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from kb import InputError, PathFeatures, SemanticFeatures, UnknownNameError

EX = "http://example.org/"
FILMS = ["Léon", "Nikita", "Black Swan"]
LONER = 'x" } ; DROP ALL ; # {'


@pytest.mark.parametrize("query", ["neighbours", "literal_values"])
def test_one_row_for_each_input_in_order(films, query):
    rows = ["Nikita", LONER, EX + "Leon", "nikita", "Léon"]
    features = SemanticFeatures(films, [query])
    matrix = features.fit_transform(rows).toarray()
    alone = [features.transform([row]).toarray()[0] for row in rows]
    assert (matrix == alone).all() and matrix[0].any() and not matrix[1].any()
    assert (matrix[0] == matrix[3]).all() and (matrix[0] != matrix[2]).any()
    assert features.transform([]).shape == (0, matrix.shape[1])


def test_unknown_names_are_reported(films):
    with pytest.raises(UnknownNameError, match=r'row 1.*Did you mean "Nikita"'):
        SemanticFeatures(films).fit(["Léon", "Nikitta"])
    with pytest.raises(InputError, match="Row 1 has no name"):
        SemanticFeatures(films).fit(pd.Series(["Léon", None]))
    with pytest.warns(UserWarning, match="Nikitta"):
        matrix = SemanticFeatures(films, on_unknown="warn").fit_transform(["Nikitta", "Léon", None])
    assert list(matrix.getnnz(axis=1) > 0) == [False, True, False]


def test_pruning_binary_values_and_exclusion(films, named_features):
    def leon(query="relation_counts", **options):
        return named_features(films, query, FILMS, **options)[0]

    assert leon()["schema:actor"] == 2 and leon(binary=True)["schema:actor"] == 1
    assert list(leon("hypernyms", min_frequency=2)) == ["French movie", "Movie"]
    assert list(leon("hypernyms", min_frequency=0.9)) == ["Movie"]
    assert list(leon("hypernyms", max_features=1)) == ["Movie"]
    assert list(leon(exclude=["schema:actor", "kb:type"])) == ["schema:director", "schema:genre"]
    assert leon("award_winners") and not leon("award_winners", exclude="schema:award")
    with pytest.raises(InputError, match="Did you mean schema:actor"):
        leon(exclude=["sdo:actor"])


def test_namesakes_get_distinct_feature_names(make_base):
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    base = make_base(
        {"g.ttl": f'<a:e> <a:p> <a:x>, <a:y> . <a:x> {label} "G" . <a:y> {label} "G" .'}
    )
    names = SemanticFeatures(base, "neighbour_nodes").fit(["a:e"]).get_feature_names_out()
    assert list(names) == ["neighbour_nodes: G (<a:x>)", "neighbour_nodes: G (<a:y>)"]


def test_it_clones_pickles_and_takes_a_column(films):
    features = SemanticFeatures(films, ["cast"])
    with pytest.raises(NotFittedError):
        features.transform(FILMS)
    expected = clone(features).fit_transform(FILMS).toarray()
    restored = pickle.loads(pickle.dumps(features.fit(FILMS)))
    assert (restored.transform(pl.Series(FILMS)).toarray() == expected).all()
    table = pd.DataFrame({"film": FILMS, "actor": ["Jean Reno"] * 3})
    parts = [("a", features, "film"), ("b", features, ["film"])]
    columns = ColumnTransformer([*parts, ("c", PathFeatures(films, "paths1"), ["film", "actor"])])
    assert (columns.fit_transform(table) == np.c_[expected, expected, [1, 1, 0]]).all()
    assert columns.get_feature_names_out()[-1] == "c__paths1: schema:actor"


def test_a_grid_search_in_two_processes_finds_the_useful_query(films):
    pipeline = make_pipeline(SemanticFeatures(films), LogisticRegression())
    grid = {"semanticfeatures__queries": [["hypernyms"], ["cast"]]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise")
    search.fit(["Léon", "Nikita"] * 4, [0, 1] * 4)
    assert list(search.cv_results_["mean_test_score"]) == [0.5, 1]


@pytest.mark.parametrize("own_query", [False, True])
def test_a_pair_never_sees_its_own_edge(make_base, named_features, write_query, own_query):
    base = make_base(
        {
            "g.ttl": """@prefix ns: <http://rdf.freebase.com/ns/> .
            ns:ada ns:people.person.profession ns:poet ; ns:admires ns:poet .
            ns:poet ns:people.profession.people_with_this_profession ns:ada ."""
        }
    )
    text = "SELECT ?p { $entity ?p $target } LIMIT 9"
    query, pair = write_query(text) if own_query else "paths1", [("ns:ada", "ns:poet")]
    assert "ns:people.person.profession" in named_features(base, query, pair, PathFeatures)[0]
    hidden = named_features(base, query, pair, PathFeatures, relation="profession")
    assert hidden == [{"ns:admires": 1}]


def test_the_command_writes_each_format_with_names(films, kb_here, tmp_path):
    (tmp_path / "films.txt").write_text("Léon\nBlack Swan\nLéon\n", "utf-8")
    command = [
        "features",
        tmp_path / "films.txt",
        "--store",
        films.path,
        "--query",
        "cast",
        "years",
    ]
    names = ["cast: Natalie Portman", "cast: Jean Reno", f"years: {EX}released"]
    expected = [[1, 1, 1994], [1, 0, 2010], [1, 1, 1994]]
    for suffix, read in (("csv", pl.read_csv), ("parquet", pl.read_parquet)):
        kb_here(*command, "-o", tmp_path / f"out.{suffix}")
        table = read(tmp_path / f"out.{suffix}")
        assert table.columns == ["entity", *names]
        assert table.drop("entity").to_numpy().tolist() == expected
    kb_here(*command, "-o", tmp_path / "out.npz")
    assert sparse.load_npz(tmp_path / "out.npz").toarray().tolist() == expected
    with np.load(tmp_path / "out.npz") as saved:
        assert list(saved["feature_names"]) == names and saved["entity"][1] == "Black Swan"


def test_the_command_takes_pairs_and_names_a_bad_line(films, kb_here, tmp_path):
    (tmp_path / "pairs.tsv").write_text("Nikita\tJean Reno\n")
    command = ["features", tmp_path / "pairs.tsv", "--query", "paths1", "--store", films.path]
    assert kb_here(*command).stdout == "entity\ttype\tpaths1: schema:actor\nNikita\tJean Reno\t1\n"
    (tmp_path / "pairs.tsv").write_text("Nikita\tJean Reno\n\nNikita\tJean Rino\n")
    with pytest.raises(UnknownNameError, match=r"pairs\.tsv, line 3"):
        kb_here(*command)
