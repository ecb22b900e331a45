"""Graphs shaped like the real dumps: restated facts, nodes that are no things, odd literals."""

import numpy as np
import pytest

from kb import PathFeatures, SemanticFeatures, UnknownNameError
from triplescore import FactChecker, TripleScorer

PREFIXES = """@prefix : <http://example.org/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix wd: <http://www.wikidata.org/entity/> .
@prefix wdt: <http://www.wikidata.org/prop/direct/> .
@prefix p: <http://www.wikidata.org/prop/> .
@prefix ps: <http://www.wikidata.org/prop/statement/> .
@prefix st: <http://www.wikidata.org/entity/statement/> .
@prefix wikibase: <http://wikiba.se/ontology#> .
@prefix dbr: <http://dbpedia.org/resource/> .
@prefix dbo: <http://dbpedia.org/ontology/> .
@prefix schema: <http://schema.org/> .
@prefix secure: <https://schema.org/> .
"""


@pytest.fixture
def graph(make_base):
    return lambda text, **files: make_base({"g.ttl": PREFIXES + text, **files})


@pytest.fixture
def features(tmp_path):
    def of(base, row, queries, kind=SemanticFeatures, **options):
        if "{" in queries:
            (tmp_path / "q.rq").write_text("PREFIX : <http://example.org/>\n" + queries)
            queries = tmp_path / "q.rq"
        made = kind(base, queries, **options)
        values = made.fit_transform([row]).toarray()[0].tolist()
        return dict(
            zip((n.partition(": ")[2] for n in made.get_feature_names_out()), values, strict=True)
        )

    return of


def wikidata(full):
    random, lines = np.random.default_rng(0), []
    for n in range(100, 160):
        lines.append(f'wd:Q{n} rdfs:label "P{n}"@en ; wdt:P19 wd:Q{20 + random.integers(4)} .')
        for job in random.choice(5, 2, replace=False) + 1:
            lines.append(f"wd:Q{n} wdt:P106 wd:Q{job} .")
            lines += [
                f"wd:Q{n} p:P106 st:{n}-{job} . st:{n}-{job} a wikibase:Statement ; ps:P106 "
                f"wd:Q{job} ."
            ] * full
        lines += [
            f"wd:Q{n} a wikibase:Item ; wdt:P106 [], "
            f"<http://www.wikidata.org/.well-known/genid/{n}> .",
            f'<https://en.wikipedia.org/wiki/P{n}> schema:about wd:Q{n} ; schema:name "P{n}"@en .',
            f"<https://www.wikidata.org/wiki/Special:EntityData/Q{n}> schema:about wd:Q{n} .",
            'wd:P19 wikibase:directClaim wdt:P19 ; rdfs:label "cradle"@en .',
        ] * full
    return "\n".join(lines)


def test_a_full_wikidata_dump_gives_what_its_truthy_part_gives(graph, features):
    full, truthy = graph(wikidata(True)), graph(wikidata(False))
    assert (
        TripleScorer(full, "occupation")
        .scores()
        .equals(TripleScorer(truthy, "occupation").scores())
    )
    for queries in (
        ["paths2", "paths3"],
        "SELECT ?p ?q { $entity ?p ?x . ?x ?q $target } LIMIT 99",
    ):
        found = [
            features(b, ("P100", "Q1"), queries, PathFeatures, relation="occupation")
            for b in (full, truthy)
        ]
        assert found[0] == found[1]
    assert full.query("ASK { ?s <http://www.wikidata.org/prop/P106> ?o }").askAnswer
    statements = "SELECT (COUNT(*) AS ?value) { $entity <http://www.wikidata.org/prop/P106> ?s }"
    assert features(full, "P100", statements) == {"": 2}


@pytest.mark.parametrize(
    "again",
    [
        "[] rdf:subject :ann ; rdf:predicate :job ; rdf:object :poet .",
        "<< :ann :job :poet >> :source :poet, :ann .",
        "[] owl:annotatedSource :ann ; owl:annotatedTarget :poet .",
        ":jobOf owl:inverseOf :job . :poet :jobOf :ann .",
        ":has owl:inverseOf :job, :hobby . :poet :has :ann . :bob :hobby :chess .",
        ":job a owl:SymmetricProperty . :poet :job :ann .",
        ":trade owl:equivalentProperty :job . :ann :trade :poet .",
        ":anna owl:sameAs :ann ; :job :poet .",
    ],
)
def test_a_fact_stated_twice_is_hidden_twice(graph, features, again):
    base = graph(f":ann :job :poet ; :age 3 . :bob :job :cook . {again}")
    anything = "SELECT DISTINCT ?p { $entity (!:age|^!:age)+ $target } LIMIT 9"
    for queries in (["paths1", "paths2"], anything):
        assert not features(base, ("ann", "poet"), queries, PathFeatures, relation="job")
        assert features(base, ("ann", "poet"), queries, PathFeatures, relation=False)
    for queries in ("neighbours", "two_hops"):
        assert "poet" not in str(features(base, "ann", queries, exclude=["http://example.org/job"]))


DBPEDIA = """
dbr:Ann_Lee rdfs:label "Ann Lee"@en ;
    dbo:occupation dbr:Poet, dbr:Ann_Lee__PersonFunction__1, dbr:Versifier ;
    <http://purl.org/dc/terms/subject> dbr:Category:Wales ; owl:sameAs wd:Q7 .
dbr:Album rdfs:label "Ann Lee"@en ; dbo:genre dbr:Pop .
dbr:Ann_B rdfs:label "Ann B. Lee"@en ; dbo:wikiPageRedirects dbr:Ann_C .
dbr:Ann_C dbo:wikiPageRedirects dbr:Ann_Lee .
dbr:Versifier dbo:wikiPageRedirects dbr:Poet .
dbr:Poet rdfs:label "Poet"@en .
dbr:Cook rdfs:label "Cook"@en .
dbr:Category:Wales rdfs:label "Wales"@en .
dbr:Cymru rdfs:label "Wales"@en .
dbr:Bo1 rdfs:label "Bo"@en ; dbo:occupation dbr:Poet .
dbr:Bo2 rdfs:label "Bo"@en ; dbo:occupation dbr:Cook .
"""


def test_redirects_lead_to_one_entity_and_helpers_have_no_names(graph, features):
    base = graph(DBPEDIA)
    names, iris = base.revision.names, base.revision.snapshot.iris
    assert (
        len(
            set(
                names.resolve(
                    ["Ann_Lee", "Ann B. Lee", "Ann_C", "<http://www.wikidata.org/entity/Q7>"]
                )
            )
        )
        == 1
    )
    assert iris(names.resolve(["Wales"])) == ["http://dbpedia.org/resource/Cymru"]
    assert "dct:subject Wales" in features(base, "Ann B. Lee", "neighbours")
    with pytest.raises(UnknownNameError, match="2 nodes"):
        names.resolve(["Ann Lee"])
    assert (
        not FactChecker(base)
        .suggest("Ann_Lee", ids=True)["value"]
        .str.contains("Category|__")
        .any()
    )


def test_its_own_output_reads_back(graph):
    base = graph(DBPEDIA)
    scorer, checker = TripleScorer(base, "occupation"), FactChecker(base)
    scores = scorer.scores()
    assert scores["entity", "type"].rows() == [
        ("Ann Lee", "Poet"),
        ("Bo <dbr:Bo1>", "Poet"),
        ("Bo <dbr:Bo2>", "Cook"),
    ]
    assert scorer.scores(scores["entity", "type"]).equals(scores)
    listed = checker.doubtful()["entity", "relation", "value"]
    assert checker.check(listed, ids=True)[:, :3].equals(checker.doubtful(ids=True)[:, :3])


def test_schema_org_is_one_vocabulary_and_skos_has_broader(graph, features):
    base = graph(""":a secure:genre :noir ; a secure:Movie ; secure:name "A" .
        :b schema:genre :noir .
        :c a :noir . :noir skos:broader :crime .""")
    assert TripleScorer(base, "genre").scores().height == 2
    assert features(base, "A", "SELECT ?g { $entity <https://schema.org/genre> ?g }") == {"noir": 1}
    assert set(features(base, "A", "genres_and_classes", domain=["kb:Film"])) == {"noir", "Movie"}
    assert set(features(base, "c", "hypernyms")) == {"noir", "crime"}


def test_types_given_as_strings_are_scored_and_never_see_themselves(graph, features):
    base = graph(
        """:a :genre "Horror", "thriller", :Noir . :b :genre :Thriller, "HORROR", "Crime" ."""
    )
    pairs = TripleScorer(base, "genre").scores()
    assert pairs.height == 6 and pairs["type"].n_unique() == 4
    assert FactChecker(base).suggest("a", "genre")["value"][0] == "Crime"
    assert features(base, "a", "SELECT (COUNT(*) AS ?value) { $entity :genre ?g }") == {"": 3}
    same = "SELECT ?g { $entity :genre ?g FILTER(isLiteral(?g) || ?g = $target) }"
    assert not features(base, ("a", "Horror"), same, PathFeatures, relation="genre")


def test_numbers_and_dates_as_dumps_write_them(graph, features, capsys):
    base = graph(""":a :plain "1.73" ; :unit "180.0"^^<http://dbpedia.org/datatype/centimetre> ;
        :large "+5972370000000000000000000"^^xsd:decimal ;
        :long "1.8288000000000000000123"^^xsd:decimal ;
        :mixed 2, 4, "n/a"^^xsd:double ; :vast 1e300 ; :code "007" ;
        :day "--03-11"^^xsd:gMonthDay ;
        :loose "1952-3-11"^^xsd:date ; :masked "1952-##-##"^^xsd:date ;
        :bce "-356-07-20"^^xsd:date ;
        :text "1999-05-01" ; :year "1891"^^xsd:gYear, "19##-##-##"^^xsd:date .""")

    def found(query):
        return {
            name.rpartition("/")[2]: value for name, value in features(base, "a", query).items()
        }

    assert found("numbers") == pytest.approx(
        {"plain": 1.73, "unit": 180, "large": 5.97237e24, "long": 1.8288, "mixed": 3}
    )
    assert "left out 2 of the values" in capsys.readouterr().err
    assert found("years") == {
        "loose": 1952,
        "masked": 1952,
        "bce": -356,
        "text": 1999,
        "year": 1891,
    }
    assert "left out 1 of the values" in capsys.readouterr().err
