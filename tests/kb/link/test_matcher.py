import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from kb import (
    EntityLinker,
    InputError,
    KnowledgeBase,
    NameMatcher,
    PathFeatures,
    SemanticFeatures,
    TextFeatures,
    reliance_of,
)

FILMS = [
    "The Usual Suspects",
    "Amélie",
    "Heat (1995 film)",
    "Heat (1986 film)",
    "Rocky II",
    "Spider-Man",
]
FILMS += [
    "The Good, the Bad and the Ugly",
    "Twins",
    *(f"Tale of {name}" for name in ("Oak", "Fern", "Willow", "Maple", "Birch")),
]
PEOPLE = ["Antonín Dvořák", "Björk", "John F. Kennedy", "Daniel Day-Lewis", "Quentin Tarantino"]
PEOPLE += ['Clarence \\"Gatemouth\\" Brown', "Al Gore", "David"]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    lines = ["@prefix : <urn:x:> . @prefix s: <http://schema.org/> ."]
    lines += [
        f':f{n} s:name "{name}" ; a s:Movie ; s:director :p{n % 2} .'
        for n, name in enumerate(FILMS)
    ]
    lines += [f':p{n} s:name "{name}" ; a s:Person .' for n, name in enumerate(PEOPLE)]
    lines += [
        ':twins2 s:name "Twins" ; a s:Movie ; s:director :p4 .',
        ':f1 s:alternateName "Le Fabuleux Destin" .',
    ]
    lines += [':brazil s:name "Brazil" ; a s:Country .', ':band s:name "Amélie" ; a s:MusicGroup .']
    folder = tmp_path_factory.mktemp("matching")
    (folder / "g.ttl").write_text("\n".join(lines), "utf-8")
    base = KnowledgeBase(folder / "store")
    base.load(folder / "g.ttl")
    return base


def ids(matcher, X):
    return [iri and iri[6:] for iri in matcher.match(X)["iri"]]


WRITTEN = {
    "Usual Suspects, The": "f0", "AMELIE": "f1", "Fabuleux destin, Le": "f1", "Heat (1986)": "f3",
    "Rocky 2": "f4", "spiderman": "f5", "Good, The Bad & The Ugly, The": "f6",
    "The Usual Suspcets": "f0", "urn:x:f2": "f2",
    "Heat": None, "Rocky III": None, "Brazil": None, "Heat (2013)": None, "": None,
}  # fmt: skip


def test_names_as_people_write_them_and_the_kind_of_the_column(base):
    names = [*WRITTEN, *FILMS[8:], *(f"Absent {n}" for n in range(9))]
    assert dict(zip(WRITTEN, ids(NameMatcher(base), names), strict=False)) == WRITTEN


def test_classes_predicates_and_other_columns_tell_namesakes_apart(base):
    assert ids(NameMatcher(base), ["Amélie"]) == [None]
    assert ids(NameMatcher(base, classes="kb:Film"), ["Amélie"]) == ["f1"]
    assert ids(NameMatcher(base, having="kb:director"), ["Amélie"]) == ["f1"]
    table = pd.DataFrame(
        {"year": [1995, None], "title": ["Heat", "Twins"], "by": [None, "Quentin Tarantino"]}
    )
    assert ids(NameMatcher(base, column="title"), table) == ["f2", "twins2"]


def test_the_command_reports_doubts_and_takes_corrections(base, run_kb, tmp_path):
    (tmp_path / "in.csv").write_text(
        'My films\n\nid;Title\n1;"Usual Suspects, The"\n2;Heat\n3;Unknown\n'
    )
    first = run_kb("match", "in.csv", "--report", "doubts.tsv", "-o", "out.csv", store=base.path)
    assert "Matched 1 of 3" in first.stderr
    assert pl.read_csv(tmp_path / "out.csv").columns == [
        "id",
        "Title",
        "iri",
        "label",
        "confidence",
    ]
    report = (tmp_path / "doubts.tsv").read_text()
    assert report.count("\n") == 2 and "urn:x:f2" in report and "urn:x:f3" in report
    (tmp_path / "doubts.tsv").write_text(report.replace("Heat\t\t", "Heat\turn:x:f3\t"))
    assert (
        "\turn:x:f3\t"
        in run_kb("match", "in.csv", "--corrections", "doubts.tsv", store=base.path).stdout
    )
    (tmp_path / "out.csv").write_text((tmp_path / "out.csv").read_text().replace("urn:x:f0", ""))
    assert "urn:x:f0" not in run_kb("match", "out.csv", store=base.path).stdout


@pytest.mark.parametrize(
    ("typed", "person"),
    [
        ("dvorak", 0),
        ("bjork", 1),
        ("John F Kennedy", 2),
        ("Daniel Day Lewis", 3),
        ("tarantino quentin", 4),
        ("Gatemouth", 5),
        ("Quentin Tarentino", 4),
    ],
)
def test_search_and_did_you_mean_compare_names_alike(base, typed, person):
    names = base.revision.names
    assert base.revision.snapshot.iris(names.search(typed)[:1]) == [f"urn:x:p{person}"]
    with pytest.raises(InputError, match=f"Did you mean .{PEOPLE[person][:5]}"):
        names.resolve([typed])


def test_the_linker_resolves_surnames_and_leaves_longer_names_alone(base):
    texts = [
        "Al Gore met Bjork, and then Gore's plane left.",
        "So Gore called Martin Gore and David E. Stern.",
    ]
    assert EntityLinker(base).link(texts)["mention"].to_list() == ["Al Gore", "Bjork", "Gore"]
    assert EntityLinker(base, memory=1).link(texts).filter(text=1)["start", "name"].rows() == [
        (3, "Al Gore")
    ]


def test_names_go_straight_into_a_pipeline(base):
    names, y = [*(name.upper() for name in FILMS[8:]), "Unknown"], [0, 1, 0, 1, 0, 0]
    features = SemanticFeatures(base, ["neighbours", "hypernyms"], sparse_output=False)
    model = make_pipeline(NameMatcher(base), features, LogisticRegression(C=100)).set_output(
        transform="pandas"
    )
    table = pd.DataFrame({"title": names})
    assert pickle.loads(pickle.dumps(clone(model).fit(table, y))).predict(table).tolist() == y
    relied = reliance_of(model.fit(table, y), table)
    assert relied.queries["query"][0] == "neighbours" and "Björk" in relied.features["feature"][0]
    assert isinstance(
        features.set_output(transform="polars").fit_transform(["Björk"]), pl.DataFrame
    )


def test_swapped_columns_are_an_error(base):
    pairs = pd.DataFrame({"film": ["Rocky II", "Spider-Man"], "person": ["Björk", "Al Gore"]})
    paths = PathFeatures(base, relation=False).fit(pairs)
    assert paths.feature_names_in_.tolist() == ["film", "person"] and paths.n_features_in_ == 2
    for swapped in (pairs[["person", "film"]], np.array(pairs)[:, ::-1]):
        with pytest.raises(InputError, match=r"order|swapped"):
            paths.transform(swapped)


@pytest.mark.parametrize("kind", [NameMatcher, SemanticFeatures, PathFeatures, TextFeatures])
@pytest.mark.parametrize(
    "check",
    [
        "parameters_default_constructible",
        "no_attributes_set_in_init",
        "get_params_invariance",
        "set_params",
        "estimator_cloneable",
        "estimator_repr",
        "valid_tag_types",
        "mixin_order",
        "do_not_raise_errors_in_init_or_set_params",
        "transformers_unfitted",
    ],
)
def test_the_estimator_checks_that_need_no_numbers(base, kind, check):
    getattr(estimator_checks, f"check_{check}")(kind.__name__, kind(str(base.path)))
