"""The shipped queries, on the paper's cases and in each vocabulary."""

import numpy as np
import pytest

from kb import SemanticFeatures
from kb.query import QueryLibrary, extract, extract_by_ids, feature_ids

EX = "http://example.org/"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
FILMS = ["Léon", "Nikita", "Black Swan"]


def test_figure_2_hypernyms_of_the_training_sample_span_the_features(make_base):
    base = make_base(
        {
            "taxonomy.ttl": f"""@prefix : <{EX}> . @prefix rdfs: <{RDFS}> .
            :B rdfs:subClassOf :A . :C rdfs:subClassOf :A . :D rdfs:subClassOf :B .
            :E rdfs:subClassOf :C . :f a :B . :g a :D . :h a :E . :i a :C, :Unseen ."""
        }
    )
    features = SemanticFeatures(base, ["hypernyms"]).fit([EX + "g", EX + "h"])
    assert list(features.get_feature_names_out()) == [f"hypernyms: {c}" for c in "ABCDE"]
    assert features.transform([EX + name for name in "ghfi"]).toarray().tolist() == [
        [1, 1, 0, 1, 0],
        [1, 0, 1, 0, 1],
        [1, 1, 0, 0, 0],
        [1, 0, 1, 0, 0],
    ]


def test_figure_4_leon_is_more_like_nikita_than_like_black_swan(films, named_features):
    options = {"range": ["kb:Film", "Actor", "Producer", "Director"]}
    leon, nikita, swan = named_features(films, ["neighbours", "hypernyms"], FILMS, **options)
    assert set(leon) & set(nikita) == {
        "schema:actor Jean Reno",
        "schema:director Luc Besson",
        "rdf:type French movie",
        "French movie",
    }
    assert set(leon) & set(swan) == {"schema:actor Natalie Portman"}
    assert f"^{EX}made Darren Aronofsky" in swan
    assert "schema:genre Action" in named_features(films, "neighbours", FILMS)[0]


def test_a_domain_leaves_other_entities_without_features(films, named_features, write_query):
    query = write_query("#+ domain: kb:Film\nSELECT ?p { $entity ?p [] }")
    rows = named_features(films, query, ["Jean Reno", "Black Swan", "French movie", "Actor"])
    assert list(map(bool, rows)) == [False, True, True, False]


@pytest.mark.parametrize(
    ("query", "entity", "expected"),
    [
        ("neighbour_nodes", "Jean Reno", {"Léon": 1, "Nikita": 1, "Actor": 1}),
        ("relation_counts", "Jean Reno", {"^schema:actor": 2, "rdf:type": 1}),
        ("genres_and_classes", "Léon", {"Action": 1, "French movie": 1, "Movie": 1}),
        ("country", "Luc Besson", {"France": 1}),
        ("numbers", "Léon", {EX + "minutes": 110.5}),
        ("numbers", "Nikita", {}),
        ("years", "Léon", {EX + "released": 1994}),
        ("years", "Black Swan", {EX + "released": 2010}),
        ("award_winners", "Nikita", {}),
        ("literal_values", "Nikita", {EX + "minutes NaN": 1}),
    ],
)
def test_answers(films, named_features, query, entity, expected):
    assert named_features(films, query, [entity]) == [expected]


def test_two_hops_are_counted(films, named_features):
    [found] = named_features(films, "two_hops", ["Léon"])
    assert found["schema:actor rdf:type Actor"] == 2


# Each says: the film's class, its superclass, its genre, its actor, and the actor's award.
VOCABULARIES = {
    "freebase": """@prefix v: <http://rdf.freebase.com/ns/> .
        :film v:type.object.type :A ; v:film.film.genre :G ; v:film.film.starring [
        v:film.performance.actor :actor ] . :A rdfs:subClassOf v:film.film .
        :actor v:award.award_winner.awards_won [ v:award.award_honor.award :prize ] .""",
    "wikidata": """@prefix v: <http://www.wikidata.org/prop/direct/> .
        :film v:P31 :A ; v:P136 :G ; v:P161 :actor . :actor v:P166 :prize .
        :A v:P279 <http://www.wikidata.org/entity/Q11424> .""",
    "dbpedia": """@prefix v: <http://dbpedia.org/ontology/> .
        :film a :A ; v:genre :G ; v:starring :actor . :actor v:award :prize .
        :A rdfs:subClassOf v:Film .""",
    "yago": """@prefix v: <http://yago-knowledge.org/resource/> .
        :film a :A ; v:hasGenre :G . :actor v:actedIn :film ; v:hasWonPrize :prize .
        :A rdfs:subClassOf v:wordnet_movie_106613686 .""",
}


@pytest.mark.parametrize("vocabulary", VOCABULARIES)
def test_one_file_serves_every_vocabulary(make_base, named_features, vocabulary):
    turtle = f"@prefix : <{EX}> . @prefix rdfs: <{RDFS}> . {VOCABULARIES[vocabulary]}"
    queries = ["genres_and_classes", "cast", "award_winners"]
    [found] = named_features(make_base({"g.ttl": turtle}), queries, [EX + "film"], domain="kb:Film")
    assert len(found) == 5
    assert {"A": 1, "G": 1, "actor": 1, "": 1}.items() <= found.items()


def test_leaving_out_rare_features_keeps_every_common_one(sample_base):
    revision = sample_base.revision
    for name in ("neighbours", "neighbour_nodes"):
        query = QueryLibrary().get(name)
        whole = extract(revision, query, revision.persons)
        pruned, ids = extract_by_ids(revision, query, revision.persons, min_rows=3)
        common = whole.where(whole.frequencies() >= 3)
        assert len(ids) < len(whole.keys)
        columns = np.searchsorted(ids, feature_ids(name, common.keys))
        assert not (pruned[:, columns] != common.matrix).nnz


def test_ids_are_those_of_the_keys_on_either_engine(sample_base):
    revision = sample_base.revision
    for query in (one for one in QueryLibrary().all() if not one.is_pair):
        spelt = extract(revision, query, revision.persons[:20])
        matrix, ids = extract_by_ids(revision, query, revision.persons[:20])
        expected = feature_ids(query.name, spelt.keys)
        assert sorted(ids) == sorted(set(expected)) == sorted(expected)
        assert not (matrix[:, ids.argsort()] != spelt.matrix[:, expected.argsort()]).nnz
