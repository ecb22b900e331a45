"""After a load, a store gives what a fresh one would, and trains again only if it must."""

import gc
import shutil

import numpy as np
import pytest

from kb import InputError, KnowledgeBase
from triplescore import FactChecker, TripleScorer
from triplescore.facts.model import FactModel

LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"
# These sort before the sample's nodes and predicates, and so renumber all of them.
STRAY = "<http://a.example/a> <http://a.example/b> <http://a.example/c> .\n"
UNSTORED = [("Isaac Newton", "Actor"), ("Jane Austen", "Poet")]
UPDATE = """
from kb import KnowledgeBase
from triplescore import TripleScorer
base = KnowledgeBase("store")
base.load("stray.nt")
TripleScorer(base, "profession").scores()
base.load("profession.kb")
TripleScorer(base, "profession", keep_models=True).scores()
"""


def iri(base, name):
    revision = base.revision
    return "<{}>".format(*revision.snapshot.iris(revision.names.resolve([name])))


def answers(base, method="best"):
    scorer = TripleScorer(base, "profession", method=method)
    tables = [scorer.scores(), scorer.scores(UNSTORED)]
    if method == "best":
        tables.append(FactChecker(base).doubtful("profession"))
    return [table.rows() for table in tables], scorer.explain("Isaac Newton", "Physicist")


@pytest.fixture
def scored(own_copy):
    for method in ("best", "bokchoy"):
        answers(own_copy, method)
    return own_copy


@pytest.fixture
def trainings(monkeypatch):
    found, train = [], FactModel._train
    monkeypatch.setattr(FactModel, "_train", lambda model: found.append(model) or train(model))
    return found


def load(base, name, text):
    (base.path.parent / name).write_text(text, "utf-8")
    base.load(base.path.parent / name)


def fresh_copy(base):
    copy = base.path.parent / "fresh"
    shutil.copytree(base.path, copy, ignore=shutil.ignore_patterns("tmp", "cache"))
    return KnowledgeBase(copy)


@pytest.mark.parametrize(
    ("name", "text", "is_beyond_reach"),
    [
        ("g.nt", STRAY, True),
        ("g.nt", f'<http://a.example/a> {LABEL} "Something else" .', True),
        ("g.nt", '{newton} <http://a.example/height> "1.68" .', True),
        ("g.nt", "{newton} <http://a.example/knew> {austen} .", False),
        ("g.nt", f'{{physicist}} {LABEL} "Natural philosopher"@en .', False),
        ("profession.kb", "Jane Austen\tPainter\n", False),
        ("texts.tsv", "entity\ttext\nIsaac Newton\tHe was a poet and an actor.\n", False),
        ("g.rdfp", "D {newton} <{profession}> {physicist} .", False),
    ],
)
def test_a_changed_store_answers_as_a_fresh_one(scored, trainings, name, text, is_beyond_reach):
    names = {"newton": "Isaac Newton", "austen": "Jane Austen", "physicist": "Physicist"}
    terms = {key: iri(scored, label) for key, label in names.items()}
    profession = scored.revision.relations.get("profession").predicate
    before = answers(scored)
    load(scored, name, text.format(**terms, profession=profession))
    after = answers(scored)
    if is_beyond_reach:
        assert not trainings
        assert after == before
    assert after == answers(fresh_copy(scored))


def test_the_papers_method_is_carried_over_too(scored):
    before = answers(scored, "bokchoy")
    load(scored, "g.nt", STRAY)
    assert answers(scored, "bokchoy") == before == answers(fresh_copy(scored), "bokchoy")


def test_human_scores_are_carried_over_with_their_types(scored, made_up_scores):
    rows = "".join(f"{entity}\t{type}\t{score}\n" for entity, type, score in made_up_scores)
    load(scored, "profession.train", rows)
    before = answers(scored)
    load(scored, "g.nt", STRAY)
    assert answers(scored) == before == answers(fresh_copy(scored))


def test_a_query_that_looks_anywhere_makes_any_change_count(scored, trainings, tmp_path):
    (tmp_path / "queries").mkdir()
    (tmp_path / "queries" / "size.rq").write_text(
        "SELECT (COUNT(*) AS ?value) { $entity ?p ?o FILTER(isLiteral(?o)) }"
    )
    for text in ("", STRAY):
        load(scored, "g.nt", text)
        FactChecker(scored, queries=tmp_path / "queries").fit("profession")
    assert len(trainings) == 2


def test_kept_models_score_new_data_and_say_their_age(scored, trainings):
    before = TripleScorer(scored, "profession").scores()
    load(scored, "g.nt", STRAY)
    load(scored, "profession.kb", "Aaron Able\tPoet\nAaron Able\tActor\nAaron Able\tBaker\n")
    load(scored, "texts.tsv", "entity\ttext\nAaron Able\tThe poet wrote poems, as poets do.\n")
    scorer = TripleScorer(scored, "profession", keep_models=True)
    kept = scorer.scores()
    new = dict(kept.filter(entity="Aaron Able")["type", "expected"].rows())
    assert new["Poet"] > new["Actor"]
    both = before.join(kept, on=["entity", "type"])
    assert both.height == before.height
    assert np.abs(both["expected"] - both["expected_right"]).mean() < 0.05
    assert scorer.explain("Aaron Able", "Actor").is_stored
    assert len(FactChecker(scored, keep_models=True).suggest("Aaron Able", "profession"))
    assert "the models are" in scorer.method_.remarks()[0]
    assert not trainings
    assert answers(scored) == answers(fresh_copy(scored))


def test_kept_models_outlive_their_entities_and_types(scored, trainings):
    revision = scored.revision
    relation, (poet,) = revision.relations.get("profession"), revision.names.resolve(["Poet"])
    pairs = revision.relations.graph_pairs(relation)
    gone = pairs[(pairs[:, 1] == poet) | (pairs[:, 0] == pairs[0, 0])]
    rows = (
        f"D <{e}> <{relation.predicate}> <{t}> .\n" for e, t in map(revision.snapshot.iris, gone)
    )
    load(scored, "gone.rdfp", "".join(rows))
    kept = TripleScorer(scored, "profession", keep_models=True).scores()
    assert "Poet" not in kept["type"]
    assert kept["expected"].is_between(0, 7).all()
    assert not trainings


def test_with_no_models_to_keep_they_are_trained(scored, run_kb):
    expected = run_kb("score", "--relation", "profession", store=scored.path).stdout
    scored.clean()
    done = run_kb("score", "--relation", "profession", "--keep-models", store=scored.path)
    assert done.stdout == expected
    assert "profession: the models are 0 minutes old" in done.stderr
    with pytest.raises(InputError, match="Only the method best"):
        TripleScorer(scored, "profession", method="bokchoy", keep_models=True).fit()


def test_unloading_a_stray_triple_trains_nothing(scored, trainings):
    before = answers(scored)
    load(scored, "g.nt", STRAY)
    scored.unload(scored.path.parent / "g.nt")
    assert answers(scored) == before
    assert not trainings


def test_unloading_text_leaves_none_of_its_counts(scored):
    assert list(scored.path.glob("cache/last-*/corpus/**/*.npy"))
    scored.close()
    gc.collect()
    scored.unload("wiki-sentences")
    assert not list(scored.path.glob("cache/last-*/corpus/**/*.npy"))


def test_a_killed_update_ends_in_the_same_scores(scored, killed_copies, tmp_path_factory):
    start = tmp_path_factory.mktemp("start")
    shutil.copytree(scored.path, start / "store", ignore=shutil.ignore_patterns("tmp"))
    (start / "stray.nt").write_text(STRAY)
    (start / "profession.kb").write_text("Jane Austen\tPainter\n")
    expected = {1: TripleScorer(scored, "profession").scores()}
    scored.load(start / "profession.kb")
    expected[2] = TripleScorer(scored, "profession").scores()
    for folder in killed_copies(UPDATE, start, times=12):
        base = KnowledgeBase(folder / "store")
        tables = sum(s.name.endswith("profession.kb") for s in base.revision.manifest.sources)
        assert TripleScorer(base, "profession", keep_models=True).scores().height
        assert TripleScorer(base, "profession").scores().equals(expected[tables])
