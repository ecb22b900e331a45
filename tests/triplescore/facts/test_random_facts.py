"""No fact sees itself: facts that are drawn at random cannot be told from false ones."""

from itertools import compress

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from kb import InputError, KbWarning, KnowledgeBase, PathFeatures
from triplescore import FactChecker

PEOPLE, JOBS = 600, 6
OWN_QUERIES = {
    "direct": "SELECT ?p { { $entity ?p $target } UNION { $target ?p $entity } } LIMIT 99",
    "holders": "SELECT (COUNT(?x) AS ?value) { ?x <urn:x:job> $target FILTER(BOUND($entity)) }",
    "peers": """SELECT (COUNT(*) AS ?value)
                { $entity <urn:x:town> ?t . ?x <urn:x:town> ?t ; <urn:x:job> $target }""",
    "own_jobs": "SELECT ?job { $entity <urn:x:job> ?job FILTER(STRLEN(STR(?job)) > 0) }",
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """The store, some pairs, and which are facts. Each pair is one by a throw of its own."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("random")
    is_true = random.random(PEOPLE * JOBS) < 0.25
    pairs = [(f"urn:x:p{n % PEOPLE}", f"urn:x:j{n // PEOPLE}") for n in range(len(is_true))]
    lines = [f"<urn:x:p{n}> <urn:x:town> <urn:x:t{random.integers(3)}> ." for n in range(PEOPLE)]
    lines += [f"<{person}> <urn:x:job> <{job}> ." for person, job in compress(pairs, is_true)]
    (folder / "g.ttl").write_text("\n".join(lines))
    base = KnowledgeBase(folder / "store")
    base.load(folder / "g.ttl")
    return base, pairs, is_true


@pytest.mark.parametrize("own", [None, *OWN_QUERIES])
def test_in_checking(world, tmp_path, own):
    base, pairs, is_true = world
    if own:
        (tmp_path / f"{own}.rq").write_text(OWN_QUERIES[own])
    checker = FactChecker(base, queries=tmp_path, allow_slow=True)
    found = checker.probability([(person, "urn:x:job", job) for person, job in pairs])
    assert roc_auc_score(is_true, found) < 0.55


def test_a_probability_is_the_same_whether_or_not_the_fact_is_stored(town, make_base):
    fact = ("p0", "citizen", FactChecker(town).doubtful("citizen", entity="p0")["value"][0])
    lines = (town.path.parent / "town.tsv").read_text().replace("\t".join(fact) + "\n", "")
    without = FactChecker(make_base({"town.tsv": lines}))
    assert not without.explain(*fact).is_stored
    assert without.probability([fact]) == pytest.approx(
        FactChecker(town).probability([fact]), abs=0.1
    )


@pytest.mark.parametrize("own", [None, "holders", "peers"])
def test_through_path_features(world, tmp_path, own):
    base, pairs, is_true = world
    options = {}
    if own:
        (tmp_path / "own.rq").write_text(OWN_QUERIES[own])
        options["queries"] = [tmp_path / "own.rq"]
    features = PathFeatures(base, relation="urn:x:job", **options).fit_transform(pairs)
    found = cross_val_predict(
        RandomForestClassifier(30, random_state=0),
        features,
        is_true,
        groups=np.arange(len(pairs)) % PEOPLE,
        cv=GroupKFold(3),
        method="predict_proba",
    )
    assert roc_auc_score(is_true, found[:, 1]) < 0.55


def test_path_features_without_a_relation_are_never_silent(world):
    base, pairs, is_true = world
    with pytest.raises(InputError, match="relation="):
        PathFeatures(base).fit(pairs, is_true)
    with pytest.warns(KbWarning, match="themselves facts"):
        PathFeatures(base).fit(pairs)
    PathFeatures(base, relation=False).fit(pairs, is_true)
