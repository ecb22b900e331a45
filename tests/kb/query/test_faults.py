"""A fault in a query, or a lost graph, is an error and never a zero."""

import pickle

import pytest

from kb import KbWarning, QueryError, SemanticFeatures, StoreError

GRAPH = """@prefix : <http://example.org/> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
:a a :Player ; :wins 1 ; :games 3 ; :debt 0 ; :income 2.5 ; :height 1, 1, 2.0, 4 ; :motto "go" ;
    :born "-0384-01-01"^^xsd:date ."""


@pytest.fixture
def value(make_base, tmp_path):
    base = make_base({"g.ttl": GRAPH})

    def of(query, **options):
        (tmp_path / "q.rq").write_text(f"PREFIX : <http://example.org/>\n{query}")
        return SemanticFeatures(base, tmp_path / "q.rq", **options).fit_transform(["a"]).sum()

    of.base = base
    return of


ROW = "$entity :wins ?w ; :games ?g ; :debt ?d ; :income ?i ; :motto ?m"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("1/3*2.5", 2.5 / 3),
        ("?w / ?g * 2.5", 2.5 / 3),
        ("1 - ?d / ?i", 1),
        ("-?w/?g*-2.5e0 + ABS(?w/?g*2.5)*2", 2.5),
        ("IF(?w/?g*2.5 >= 0.8, 7, 9)", 7),
        ("COALESCE(?w / ?d, 4)", 4),
        ('STRLEN(SUBSTR("abcdef", ?g * 2)) * "2"^^xsd:integer', 2),
    ],
)
def test_arithmetic_is_right(value, expression, expected):
    assert value(f"SELECT ({expression} AS ?value) {{ {ROW} }}") == pytest.approx(expected)


def test_also_in_aggregates_and_filters(value):
    assert value("SELECT (AVG(?h) * 2.54 AS ?value) { $entity :height ?h }") == pytest.approx(
        2.54 * 7 / 3
    )
    assert value(
        f"SELECT (SUM(?w/?g*2.5) AS ?value) {{ {ROW} FILTER(?d/?i < 1) }}"
    ) == pytest.approx(2.5 / 3)


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT (?w / ?d AS ?value) {{ {ROW} }}",
        f"SELECT ?value {{ {ROW} BIND(?m * 2 AS ?twice) BIND(?twice + 1 AS ?value) }}",
        f"SELECT (SUM(?m) AS ?value) {{ {ROW} }}",
    ],
)
def test_an_expression_that_fails_names_its_entity(value, query):
    with pytest.raises(QueryError, match=r"fails.*example\.org/a>"):
        value(query)


def test_a_missing_input_is_no_failure(value):
    assert value("SELECT (?h * 2 AS ?value) { $entity :wins ?w OPTIONAL { ?w :height ?h } }") == 0
    assert value("SELECT (MAX(?h) AS ?value) { ?h :wins $entity }") == 0


def test_terms_that_the_store_lacks_are_reported(value):
    with pytest.raises(
        QueryError, match=r"line 2: the store has no :incme\. Did you mean .*income"
    ):
        value("SELECT ?value { $entity :incme ?value }")
    with pytest.raises(QueryError, match=r"Did you mean .*Player"):
        value("SELECT ?p { $entity a :Playr ; ?p 1 }")
    with pytest.warns(KbWarning, match="no :salary"):
        assert value("SELECT ?value { $entity :income|:salary ?value }") == 2.5
    for domain in ("Playr", "kb:Film", "a"):
        with pytest.raises(QueryError, match="class"):
            value("SELECT ?value { $entity :wins ?value }", domain=[domain])


def test_a_pipeline_whose_graph_is_gone_does_not_predict(make_base):
    base = make_base({"g.ttl": "<urn:x:a> <urn:x:in> <urn:x:b> .", "job.kb": "Ann\tPoet\n"})
    saved = pickle.dumps(SemanticFeatures(base, on_unknown="warn").fit(["a"]))
    base.unload("g.ttl")
    with pytest.raises(StoreError, match="fit again"):
        pickle.loads(saved).transform(["a"])


def test_a_date_bce_logs_nothing(value, caplog):
    assert len(value.base.query("SELECT ?day { ?a <http://example.org/born> ?day }")) == 1
    assert not caplog.records
