import numpy as np
import polars as pl
import pytest

from triplescore import TripleScorer, evaluate
from triplescore.best.trust import Trust


def moved(before, after):
    return (before["score"] != after["score"]).filter(~after["is_human"]).sum()


def test_a_correction_holds_and_moves_nothing_else(own_copy, write_rows):
    scorer = TripleScorer(own_copy, "profession")
    before = scorer.scores()
    rows = [
        ("Albert Einstein", "Physicist", 0),
        ("Marie Curie", "Chemist", 0),
        ("Ada Lovelace", "Painter", 6),
    ]
    own_copy.load(write_rows("profession.train", rows))
    assert scorer.predict([row[:2] for row in rows]).tolist() == [0, 0, 6]
    assert moved(before, scorer.scores()) == 0
    why = scorer.explain(*rows[0][:2])
    assert why.is_human and why.score == 0 and why.sentences[0].startswith("A person scored it 0")
    assert (
        evaluate(own_copy, repeats=1)
        .triples.filter(system="best", entity="Albert Einstein")["predicted"]
        .item()
        >= 6
    )


def test_labels_that_teach_something_move_other_scores_and_say_how_many(own_copy, write_rows):
    scorer = TripleScorer(own_copy, "profession")
    before = scorer.scores()
    half = before.filter(pl.col("entity").rank("dense") % 2 == 0)
    rows = half.select(
        "entity", "type", score=pl.when(type="Poet").then(0).otherwise("score")
    ).rows()
    own_copy.load(write_rows("profession.train", rows))
    after = scorer.scores()
    is_other_poet = (after["type"] == "Poet") & ~after["is_human"]
    assert (before["expected"] - after["expected"]).filter(is_other_poet).mean() > 1
    assert f"moved {moved(before, after)} other scores" in scorer.method_.remarks()[0]


def test_unsure_pairs_can_be_filled_in_and_loaded(own_copy, run_kb, tmp_path):
    run_kb(
        "score",
        "--unsure",
        3,
        "--relation",
        "profession",
        "-o",
        "profession.train",
        store=own_copy.path,
    )
    file = tmp_path / "profession.train"
    file.write_text(file.read_text().replace("\t\t", "\t1\t", 2))
    own_copy.load(file)
    scores = TripleScorer(own_copy, "profession").scores()
    assert scores.filter("is_human")["score"].to_list() == [1, 1]
    assert not TripleScorer(own_copy, "profession").unsure(500)["is_human"].any()


def test_trust_is_found_without_labels():
    random = np.random.default_rng(0)
    beliefs = random.dirichlet(np.full(8, 0.15), 1_000)
    truths = np.array([random.choice(8, p=row) for row in beliefs])
    assert Trust.fit(beliefs, truths).numbers[0] > 1
    assert Trust.fit(beliefs, random.permutation(truths)).numbers[0] < 0.1


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_opinions_count_as_far_as_they_go_with_the_evidence(own_copy, write_rows, is_shuffled):
    scorer = TripleScorer(own_copy, "profession")
    before = scorer.scores()
    rows = before.select(
        "entity", "type", (pl.col("score") - 2 * (pl.col("type") == "Poet")).clip(0)
    )
    rows = rows.with_columns(pl.col("score").shuffle(0)) if is_shuffled else rows
    is_asked = before["entity"].rank("dense") % 4 > 0
    own_copy.load(
        write_rows("profession.opinions", [*rows.filter(is_asked).rows(), ("Nobody", "Poet", 1)])
    )
    after = scorer.scores()
    drop, is_poet = before["expected"] - after["expected"], before["type"] == "Poet"
    assert not after["is_human"].any() and after["opinions"].is_not_null().equals(is_asked)
    if is_shuffled:
        assert drop.abs().mean() < 0.15
    else:
        assert (
            drop.filter(is_poet & is_asked).mean() > 1
            and drop.filter(is_poet & ~is_asked).mean() > 0.4
        )
        assert "loaded opinion" in scorer.explain(*rows.filter(is_asked).row(0)[:2]).sentences[0]
    with pytest.raises(ValueError, match="no human scores"):
        evaluate(own_copy)
