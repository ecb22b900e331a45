"""Writing, finding, composing and refusing `.rq` files."""

import pytest
from hypothesis import given, strategies as st

from kb import QueryError, SemanticFeatures
from kb.query import QueryLibrary, estimate_seconds, extract, limits
from kb.query.oxigraph.runner import QueryTimeout
from kb.query.syntax.tokens import join, tokenize

EX = "http://example.org/"
EVERY_COMBINATION = " ".join(f"?s{n} ?p{n} ?o{n} ." for n in range(7))
ENDLESS = f"SELECT (COUNT(*) AS ?value) {{ $entity ?p ?o . {EVERY_COMBINATION} }}"


@given(st.text(st.sampled_from(" \n\\\"'<>#?$:._{}()aé1^|@"), max_size=40))
def test_tokens_give_the_text_back(text):
    assert join(tokenize(text, "query")) == text


def test_later_folders_override_earlier_ones(tmp_path, monkeypatch):
    for folder in ("set", "given"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "cast.rq").write_text(f"#+ summary: {folder}\nSELECT * {{}}")
    assert QueryLibrary().get("cast").shipped
    monkeypatch.setenv("KB_QUERIES", str(tmp_path / "set"))
    assert QueryLibrary().get("cast").metadata == {"summary": "set"}
    found = QueryLibrary([tmp_path / "given"]).get("cast")
    assert (found.metadata, found.shipped) == ({"summary": "given"}, False)
    with pytest.raises(QueryError, match='Did you mean "neighbours"'):
        QueryLibrary().get("neighbors")
    with pytest.raises(QueryError, match="no such folder"):
        QueryLibrary([tmp_path / "typo"])


def test_a_file_as_windows_saves_it_reads_the_same(tmp_path):
    shipped = QueryLibrary().get("hypernyms")
    (tmp_path / "a.RQ").write_bytes(shipped.text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert QueryLibrary(tmp_path).get("a").digest == shipped.digest


def test_editing_a_file_or_one_that_it_uses_changes_the_features(
    films, named_features, write_query
):
    outer = write_query("SELECT ?x {\n#+ use: inner\n}", "outer")
    write_query("SELECT ?x { $entity kb:genre ?x }", "inner")
    fitted = SemanticFeatures(films, [outer]).fit(["Nikita"])
    assert named_features(films, outer, ["Nikita"]) == [{"Action": 1}]
    write_query("SELECT ?x { $entity kb:cast ?x }", "inner")
    assert named_features(films, outer, ["Nikita"]) == [{"Jean Reno": 1}]
    with pytest.raises(QueryError, match="changed since"):
        fitted.transform(["Nikita"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "SELECT ?class {\n#+ use: cast\n#+ use: hypernyms of ?actor\n}",
            {"Actor": 2},
        ),
        (
            "SELECT ?film ?value { $entity kb:cast/^kb:cast ?film FILTER(?film != $entity)\n"
            "#+ use: award_winners of ?film\n}",
            {"Black Swan": 1},
        ),
        (
            "SELECT ?value { $entity kb:director ?neighbour\n"
            '#+ use: relation_counts of ?neighbour\nFILTER(?back = "^") }',
            {"": 2},
        ),
        (
            "SELECT ?a { $entity kb:cast ?a MINUS { $entity kb:cast ?a . ?a kb:award [] } }",
            {"Jean Reno": 1},
        ),
        (
            "SELECT ?a { { SELECT ?a { $entity kb:cast ?a } ORDER BY ?a LIMIT 1 } }",
            {"Natalie Portman": 1},
        ),
        (
            'SELECT ?x { BIND("$entity kb:type } SERVICE FROM graph" AS ?x) $entity a [] }',
            {"$entity kb:type } SERVICE FROM graph": 1},
        ),
        (f"SELECT ?value {{ $entity <{EX}released> ?value }}", {"": 1994}),
    ],
)
def test_composition_and_binding(films, named_features, write_query, text, expected):
    assert named_features(films, write_query(text), ["Léon"]) == [expected]


def test_a_role_with_several_meanings_fits_wherever_it_stands(
    make_base, named_features, write_query
):
    base = make_base(
        {
            "g.ttl": f"""@prefix : <{EX}> . @prefix s: <http://schema.org/> .
            :e :knows :a, :b, :c ; s:nationality :x ; s:addressCountry :y .
            :a a s:Person . :b a <http://xmlns.com/foaf/0.1/Person> . :c a :Dog ."""
        }
    )
    for pattern, expected in {
        "$entity ?p ?x . ?x a kb:Person": "ab",
        "$entity ?p ?x . ?x a ?c FILTER(?c NOT IN (kb:Person))": "c",
        "$entity !kb:country ?x": "abc",
        "VALUES ?p { kb:country } $entity ?p ?x": "xy",
    }.items():
        [found] = named_features(base, write_query(f"SELECT ?x {{ {pattern} }}"), [EX + "e"])
        assert list(found) == list(expected)
    with pytest.raises(QueryError, match=r"line 2.*IN \(kb:country\)"):
        query = write_query("SELECT ?x { $entity ?p ?x\nFILTER(?p != kb:country) }")
        named_features(base, query, [EX + "e"])


def test_a_cycle_is_named(write_query):
    write_query("SELECT * {\n#+ use: b\n}", "a")
    with pytest.raises(QueryError, match="b -> a -> b"):
        QueryLibrary().get(write_query("SELECT * {\n#+ use: a\n}", "b"))


@pytest.mark.parametrize(("uses", "message"), [(1, "more than 16 deep"), (9, "longer than")])
def test_deep_and_explosive_compositions_are_refused(write_query, uses, message):
    path = write_query("SELECT * { $entity ?p ?o }", "q0")
    for n in range(1, 18 if uses == 1 else 12):
        path = write_query("SELECT * {\n" + f"#+ use: q{n - 1}\n" * uses + "}", f"q{n}")
    with pytest.raises(QueryError, match=message):
        QueryLibrary().get(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT ?x\nWHERE {\n  $entity ?p .\n}", "line 3: syntax error near"),
        ("SELECT ?x {\n$entity nope:p ?x }", "line 2: the prefix nope: is unknown"),
        ("SELECT ?x {\n$entity kb:tipe ?x }", "line 2: there is no role kb:tipe"),
        ("SELECT ?x { GRAPH ?g { $entity ?p ?x } }", "Remove GRAPH"),
        ("SELECT ?x FROM <urn:triplescore:scores> { $entity ?p ?x }", "Remove FROM"),
        ("DELETE WHERE { $entity ?p ?x }", "cannot change the store"),
        ("ASK { $entity ?p ?x }", "is a SELECT"),
        ("SELECT ?x { ?e ?p ?x }", r"mentions \$entity"),
        ("SELECT ?p { $entity ?p $target }", "needs pairs"),
        ("SELECT ?value { $entity kb:label ?value }", "not a finite number.*example.org/Leon"),
        ("SELECT ?x { $entity ?p ?o BIND(<urn:f>(?o) AS ?x) }", "the query failed"),
        ("#+ scoring: always\nSELECT * { $entity ?p ?o }", "line 1: scoring is"),
        ("#+ use: cast\nSELECT * { $entity ?p ?o }", "between the braces"),
        ("#+ domain: Flim\nSELECT * { $entity ?p ?o }", "Flim"),
        ("SELECT * " + "{" * 100, "nest more than 64"),
        pytest.param("#" * 1_000_001, "longer than", id="long"),
    ],
)
def test_a_bad_file_is_refused_by_name(films, write_query, text, message):
    with pytest.raises(QueryError, match=rf"mine\.rq.*{message}"):
        SemanticFeatures(films, [write_query(text)]).fit(["Léon"])


def test_too_many_features_are_refused_unless_they_are_an_entitys_own_edges(films, monkeypatch):
    revision, query = films.revision, QueryLibrary().get("neighbours")
    monkeypatch.setattr(limits, "MAX_FEATURES_PER_ROW", 3)
    assert (
        len(extract(revision, query, revision.names.resolve(["Jean Reno"]), engine="oxigraph").keys)
        == 3
    )
    with pytest.raises(QueryError, match="more than 3 answers"):
        extract(revision, query, revision.names.resolve(["Nikita"]), engine="oxigraph")
    with pytest.raises(QueryError, match="more than 3 answers"):
        extract(revision, QueryLibrary().get("two_hops"), revision.names.resolve(["Jean Reno"]))
    assert len(extract(revision, query, revision.names.resolve(["Nikita"])).keys) > 3


def test_an_endless_query_is_cut_off_and_estimated(films):
    revision, library = films.revision, QueryLibrary()
    entities = revision.names.resolve(["Nikita"] * 1000)
    with pytest.raises(QueryTimeout):
        extract(revision, library.parse(ENDLESS), entities, timeout=0.2)
    assert estimate_seconds(revision, library.parse(ENDLESS), entities, budget=0.2) >= 100
    assert estimate_seconds(revision, library.get("numbers"), entities) > 0
    assert estimate_seconds(revision, library.get("neighbours"), entities) == 0


def test_new_then_check(films, kb_here, tmp_path):
    folder = ["--queries", tmp_path / "own"]
    kb_here("queries", "new", "classes_near", *folder)
    kb_here("queries", "new", "joined", "--pair", *folder)
    assert "joined\tpair" in kb_here("queries", "list", *folder).stdout
    assert "$target" in kb_here("queries", "show", "joined", *folder).stdout
    (tmp_path / "own/broken.rq").write_text("SELECT ?x {\n$entity ?x }")
    names = ["broken", "classes_near", "numbers", "joined"]
    done = kb_here("queries", "check", *names, "--entity", "Léon", *folder, "--store", films.path)
    assert done.exit_code == 1 and "broken.rq, line 2" in done.stderr
    assert "Léon | classes_near: schema:actor Actor = 2" in done.stdout
    assert "numbers: ok\n  engine: Oxigraph" in done.stdout
    assert "joined: ok\n  engine: sparse planner" in done.stdout
