import json
import pickle

import numpy as np
import polars as pl
import pytest

from kb import InputError, KnowledgeBase, QueryError, UnknownNameError
from triplescore import TripleScorer
from triplescore.best import shipped

pytestmark = pytest.mark.filterwarnings("ignore:Germany is no profession")
both_methods = pytest.mark.parametrize("method", ["best", "bokchoy"])
PAIRS = [
    ("Albert Einstein", "Physicist"),
    ("Charlie Chaplin", "Composer"),
    ("Albert Einstein", "Painter"),
    ("Albert Einstein", "Physicist"),
    ("Charlie Chaplin", "Actor"),
    ("Albert Einstein", "Germany"),
]


@both_methods
def test_a_score_does_not_depend_on_the_other_rows(trained, method):
    scorer = TripleScorer(trained, "profession", method=method)
    together = scorer.scores(PAIRS)
    assert together.equals(pl.concat(scorer.scores([pair]) for pair in PAIRS))
    assert together["entity", "type"].rows() == PAIRS
    assert scorer.predict(PAIRS).tolist() == together["score"].to_list()
    assert (
        together[:2]
        .join(scorer.scores(), on=together.columns, how="anti", nulls_equal=True)
        .is_empty()
    )
    assert scorer.predict([]).tolist() == []


@both_methods
def test_the_same_input_and_seed_give_the_same_scores(trained, tmp_path, method):
    again = KnowledgeBase(tmp_path / "again")
    again.load(sample=True)
    scores = TripleScorer(trained, "nationality", method=method).scores()
    assert TripleScorer(again, "nationality", method=method).scores().equals(scores)
    assert not TripleScorer(again, "nationality", method=method, seed=1).scores().equals(scores)


@both_methods
def test_models_are_reused(trained, method, monkeypatch):
    monkeypatch.setattr("kb.io.files.publish", lambda *_: pytest.fail("something was rebuilt"))
    scorer = pickle.loads(pickle.dumps(TripleScorer(trained, "profession", method=method).fit()))
    assert scorer.scores().height == 285


def test_best_puts_the_main_type_on_top_and_absurd_pairs_low(trained):
    scorer = TripleScorer(trained, "profession")
    physicist, composer, painter, _, actor, _ = scorer.predict(PAIRS)
    assert physicist >= 6
    assert actor > composer > painter
    assert painter <= 1
    assert scorer.rank(entity="Charlie Chaplin")["type"][0] == "Actor"
    ranked = scorer.rank(type="Actor")
    assert ranked["score"].is_sorted(descending=True)
    assert "Charlie Chaplin" in ranked["entity"]
    scores = scorer.scores().sort("entity", "expected")
    assert scores.select(pl.col("score").diff().over("entity").min()).item() >= 0
    assert scores.filter(pl.len().over("entity") == 1)["score"].mean() > 6


def test_with_no_evidence_best_gives_the_prior_and_bokchoy_nothing(make_base):
    base = make_base({"job.kb": "Ann\tPoet\nBob\tCook\nBob\tPoet\n"})
    scores = TripleScorer(base, "job").scores()
    assert not scores["has_evidence"].any()
    assert scores["score"].min() >= 3
    assert "no evidence" in str(TripleScorer(base, "job").explain("Ann", "Poet"))
    papers = TripleScorer(base, "job", method="bokchoy").scores()
    assert papers["score", "has_evidence"].unique().rows() == [(0, False)]


def test_trigger_rules_follow_the_profile(trained):
    def refined(relation, score, **clues):
        system = TripleScorer(trained, relation, method="bokchoy").method_
        evidence = system.evidence(system.task.stored.entities[:1], system.task.stored.types[:1])
        evidence.observed.update(
            {"described": True, "in_description": False, "in_first_sentence": False} | clues
        )
        evidence.observed.update(
            {name: np.array(evidence.observed[name]) for name in evidence.observed}
        )
        return system.refine(np.array(score), evidence)

    for relation in ("profession", "nationality"):
        assert refined(relation, 1, in_first_sentence=True, in_description=True) == 5
        assert refined(relation, 7, in_first_sentence=True, in_description=True) == 7
        assert refined(relation, 6, in_description=True) == 6
        assert refined(relation, 6, described=False) == 6
    assert (refined("profession", 6), refined("nationality", 6)) == (6, 2)


def test_weights_are_the_papers_until_labels_are_loaded(own_copy, made_up_scores, write_rows):
    scorer = TripleScorer(own_copy, "profession", method="bokchoy")
    assert list(scorer.method_.fitted.values()) == [0.74, 0.72, 0.59, 0.67]
    own_copy.load(write_rows("profession.train", made_up_scores))
    votes = scorer.scores([row[:2] for row in made_up_scores])["word_counting"].to_numpy()
    accuracy = np.mean(abs(votes - [row[2] for row in made_up_scores]) <= 2)
    assert scorer.method_.fitted["word_counting"] == pytest.approx(accuracy)


def test_the_default_combiner_matches_the_inputs_and_names_no_type(trained):
    combiner = shipped.default_combiner(with_embeddings=False)
    assert combiner.names == TripleScorer(trained, "profession").method_.input_names
    assert set(combiner.names) < set(shipped.default_combiner(with_embeddings=True).names)
    assert not len(combiner.types)


@pytest.mark.parametrize(
    ("scorer", "query"),
    [
        ("graph_traits", "SELECT ?p ?x { $entity ?p ?a . ?a ?q ?x FILTER(isIRI(?x)) }"),
        ("facts", "SELECT ?x { $entity ns:people.person.gender ?x . $target ?p ?y }"),
    ],
)
def test_a_new_query_file_changes_the_scores(own_copy, tmp_path, scorer, query):
    def scores(method):
        return TripleScorer(own_copy, "nationality", method=method, queries=tmp_path).scores()

    before, paper = scores("best"), scores("bokchoy")
    kept = {path: path.stat().st_mtime_ns for path in own_copy.path.rglob("seal.json")}
    (tmp_path / "mine.rq").write_text(f"PREFIX ns: <http://rdf.freebase.com/ns/>\n{query}")
    after = scores("best")
    changed = {name for name in after.columns[6:] if not after[name].equals(before[name])}
    assert scorer in changed and not changed & {"naming", "topics"}
    assert not after["expected"].equals(before["expected"])
    assert scores("bokchoy").equals(paper)
    built = set(own_copy.path.rglob("seal.json")) - set(kept)
    assert not [path for path in built if "word_" in str(path)]
    assert all(path.stat().st_mtime_ns == time for path, time in kept.items())


def test_a_slow_query_is_refused_by_name(own_copy, tmp_path, monkeypatch):
    (tmp_path / "slow.rq").write_text("SELECT ?p { $entity ?p $target } LIMIT 9")
    monkeypatch.setattr("triplescore.scoring_queries.SLOWEST_SECONDS", 0)
    with pytest.raises(QueryError, match=r"slow.*--allow-slow"):
        TripleScorer(own_copy, "nationality", queries=tmp_path).fit()
    TripleScorer(own_copy, "nationality", queries=tmp_path, allow_slow=True).fit()


def test_saved_scores_serve_sparql_and_never_the_features(own_copy):
    scorer = TripleScorer(own_copy, "profession")
    before, triples = scorer.scores(ids=True), own_copy.info()["triples"]
    scorer.save()
    scorer.save()
    rows = own_copy.revision.databases.store.query(
        "PREFIX s: <urn:triplescore:score:> SELECT ?e ?t ?v { GRAPH <urn:triplescore:scores> "
        "{ [] s:entity ?e ; s:type ?t ; s:value ?v } } ORDER BY ?e ?t"
    )
    saved = [(e.value, t.value, int(v.value)) for e, t, v in rows]
    assert saved == before["entity", "type", "score"].rows()
    assert not own_copy.revision.databases.store.query(
        "ASK { ?s <urn:triplescore:score:value> ?o }"
    )
    assert own_copy.info()["triples"] == triples


@both_methods
def test_an_explanation_shows_what_made_the_score(trained, method):
    scorer = TripleScorer(trained, "profession", method=method)
    why = scorer.explain("charlie_chaplin", "actor")
    (row,) = scorer.scores([("Charlie Chaplin", "Actor")]).rows(named=True)
    assert (why.score, why.expected, why.spread) == (row["score"], row["expected"], row["spread"])
    assert [vote.score for vote in why.votes] == list(row.values())[6:-1]
    assert why.trigger.word == "actor" and why.trigger.in_first_sentence
    assert why.words and why.sentences
    for word in [*why.words, why.trigger]:
        assert word.sentence.text[word.sentence.start : word.sentence.end].lower() == word.word
    paths = scorer.explain("Isaac Newton", "Physicist").paths
    routes = [route for path in paths for route in path.examples]
    assert routes
    for route in routes:
        assert (route.labels[0], route.labels[-1]) == ("Isaac Newton", "Physicist")
        assert len(route.labels) > 2
    assert json.loads(json.dumps(why.to_dict(), allow_nan=False))["entity"] == "Charlie Chaplin"
    assert not scorer.explain("Charlie Chaplin", "Physicist").is_stored


def test_bad_requests_are_named(trained):
    scorer = TripleScorer(trained, "profession")
    with pytest.raises(UnknownNameError, match='Did you mean "Albert Einstein"'):
        scorer.predict([("Albert Einstien", "Physicist")])
    with pytest.raises(InputError, match="pairs"):
        scorer.predict(("Albert Einstein", "Physicist"))
    with pytest.raises(InputError, match="nationality, profession"):
        TripleScorer(trained, "professoin").fit()
    with pytest.raises(InputError, match="best or bokchoy"):
        TripleScorer(trained, "profession", method="bestest").fit()


def test_wikidata_scores_without_labels_or_sentences(shared, tmp_path):
    base = KnowledgeBase(tmp_path / "store")
    base.load(shared / "wikidata")
    scores = TripleScorer(base, "occupation").scores()
    assert set(scores["score"]) >= set(range(1, 8))
    assert scores.group_by("entity").agg(pl.col("score").max())["score"].mean() > 6
    assert scores["trigger_counts"].null_count() == scores.height
    kafka = dict(scores.filter(entity="Franz Kafka")["type", "score"].rows())
    assert kafka["novelist"] >= kafka["translator"] + 3


def test_embeddings_come_from_a_folder_and_change_the_scores(own_copy, tmp_path):
    hub = pytest.importorskip("huggingface_hub")
    from triplescore.scorers.sentence_model import HUB_MODEL

    with pytest.raises(InputError, match=r"tokenizer\.json"):
        TripleScorer(own_copy, "profession", embeddings=tmp_path).fit()
    try:
        for name in ("tokenizer.json", "onnx/model.onnx"):
            (tmp_path / name.split("/")[-1]).symlink_to(hub.hf_hub_download(HUB_MODEL, name))
    except Exception as error:
        pytest.skip(f"the sentence model cannot be downloaded: {error}")
    scorer = TripleScorer(own_copy, "profession", embeddings=tmp_path)
    scores = scorer.scores(PAIRS)
    assert scores[1].equals(scorer.scores(PAIRS[1:2]))
    assert not scores.equals(TripleScorer(own_copy, "profession").scores(PAIRS))
    assert scores["score"][4] > scores["score"][1] > scores["score"][2]


def test_an_explanation_ranks_types_by_their_human_scores(own_copy, write_rows):
    own_copy.load(write_rows("profession.train", [("Charlie Chaplin", "Composer", 7)]))
    why = TripleScorer(own_copy, "profession").explain("Charlie Chaplin", "Composer")
    assert why.sentences[-1].startswith("It is the strongest of the 3")
