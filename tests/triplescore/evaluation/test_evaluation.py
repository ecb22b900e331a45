import numpy as np
import polars as pl
import pytest

from kb import InputError, KnowledgeBase
from triplescore import TripleScorer, evaluate
from triplescore.best import shipped
from triplescore.evaluation.metrics import quality


@pytest.fixture
def labelled(own_copy, made_up_scores, write_rows):
    own_copy.load(write_rows("profession.train", made_up_scores))
    return own_copy


@pytest.mark.parametrize("default_saw_them", [False, True])
@pytest.mark.parametrize("method", ["best", "bokchoy"])
def test_a_persons_own_labels_never_reach_their_scores(
    own_copy, made_up_scores, write_rows, monkeypatch, method, default_saw_them
):
    def folds(names):
        own = shipped.folds_of(shipped.fingerprints(names))
        return own if default_saw_them else np.full(len(names), -1)

    monkeypatch.setattr(shipped, "folds_fitted_on", folds)
    chosen = sorted({row[0] for row in made_up_scores})[0]

    def predictions(rows):
        own_copy.load(write_rows("profession.train", rows))
        triples = evaluate(own_copy, method=method, repeats=1).triples
        assert triples.height == len(rows)
        return triples.filter(entity=chosen).sort("type")["predicted"].to_list()

    changed = [(p, t, 7 - score if p == chosen else score) for p, t, score in made_up_scores]
    assert predictions(changed) == predictions(made_up_scores)


def test_unseen_gold_grades_the_scores_that_users_get(trained, made_up_scores, write_rows):
    names = [row[0] for row in made_up_scores]
    rows = [
        row
        for row, seen in zip(made_up_scores, shipped.folds_fitted_on(names) >= 0, strict=True)
        if not seen
    ]
    summary = evaluate(trained, [write_rows("profession.test", rows)]).summary
    predicted = TripleScorer(trained, "profession").predict([row[:2] for row in rows])
    row = summary.row(
        by_predicate=(pl.col("system") == "best") & (pl.col("triples") == "all"), named=True
    )
    expected = quality(predicted, [row[2] for row in rows], [row[0] for row in rows])
    assert (row["acc"], row["asd"], row["tau"]) == pytest.approx(expected)
    assert row["asd_low"] < row["asd"] < row["asd_high"]
    assert summary["system"][0].startswith("always")


def test_ablation_of_bokchoy_has_every_row_of_table_2(labelled):
    summary = evaluate(labelled, method="bokchoy", ablation=True, repeats=1).summary
    rows = summary.filter(triples="answered by all")
    assert rows.height == 1 + 15
    assert rows["n"].n_unique() == 1
    assert {"word MLE", "ensemble - path ranking (R)", "trigger words alone"} < set(rows["system"])


def test_ablation_of_best_shows_each_query_and_is_drawn(labelled, tmp_path):
    result = evaluate(labelled, ablation=True, repeats=1)
    asd = dict(result.summary.filter(triples="all")["system", "asd"].rows())
    assert {"best - paths2.rq", "best - neighbours.rq", "best - graph traits"} < set(asd)
    scores = dict(result.triples.group_by("system").agg("predicted").rows())
    assert scores["best - naming"] != scores["best"] != scores["best - neighbours.rq"]
    result.plot(tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_predictions_are_graded_without_a_store(write_rows, tmp_path):
    gold = write_rows("job.train", [("A", "x", 7), ("A", "y", 0), ("B", "x", 4)])
    nowhere = KnowledgeBase(tmp_path / "none")
    theirs = write_rows("theirs.tsv", [("b", "X", 7), ("A", "y", 3), ("A", "x", 3), ("C", "x", 1)])
    row = evaluate(nowhere, [gold], predictions=[theirs]).summary.row(-1, named=True)
    assert (row["acc"], row["asd"], row["tau"]) == pytest.approx((0, 10 / 3, 0.25))
    with pytest.raises(InputError, match=r"job\.train, line 2: A, y has no score"):
        evaluate(nowhere, [gold], predictions=[write_rows("few.tsv", [("A", "x", 3)])])


def test_nothing_to_grade_is_an_error(trained):
    with pytest.raises(InputError, match="no human scores"):
        evaluate(trained)


def test_both_methods_beat_the_constant_on_the_cup_excerpt(cup_base):
    for method, (acc, asd, tau) in {
        "bokchoy": (0.78, 1.62, 0.36),
        "best": (0.88, 1.2, 0.26),
    }.items():
        summary = evaluate(cup_base, method=method, repeats=1).summary
        constant, ours = summary.filter(triples="described", relation="pooled").rows(named=True)
        assert (constant["n"], round(constant["tau"], 3)) == (423, 0.44)
        assert ours["acc"] > acc and ours["asd"] < asd and ours["tau"] < tau
