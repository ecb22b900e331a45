"""How files join into one graph: names, relations, profiles and languages."""

import unicodedata

import pytest

from kb import InputError, KnowledgeBase, UnknownNameError
from kb.store.manifest import Kind

NS = "http://rdf.freebase.com/ns/"
PREFIXES = f"""@prefix ns: <{NS}> . @prefix x: <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix wd: <http://www.wikidata.org/entity/> .
@prefix wdt: <http://www.wikidata.org/prop/direct/> .
@prefix profile: <urn:triplescore:profile:> . @prefix kb: <urn:triplescore:role:> .
"""
FREEBASE = f"""{PREFIXES}
ns:m.1 ns:type.object.name "Zoë King"@en ; ns:people.person.nationality ns:m.ga .
ns:m.2 ns:type.object.name "Bo Lind"@en ; ns:people.person.place_of_birth ns:m.us .
ns:m.ga ns:type.object.name "Georgia"@en . ns:m.us ns:type.object.name "Georgia"@en .
"""
WIKIDATA = f"""{PREFIXES}
wd:Q1 rdfs:label "Ada King"@en, "Ada König"@de ; wdt:P106 wd:Q9 ;
    rdfs:comment "a poet"@en, "eine Dichterin"@de, "poetisa"@pt .
wd:Q9 rdfs:label "poet"@en, "Dichter"@de . wd:Q2 rdfs:label "Bo Lind"@en .
"""


def pairs(base, relation):
    revision = base.revision
    rows = revision.relations.stored_pairs(revision.relations.get(relation))
    return [tuple(map(revision.profile.shorten, revision.snapshot.iris(row))) for row in rows]


def named_pairs(base, relation):
    revision = base.revision
    return [
        tuple(revision.names.labels(row))
        for row in revision.relations.stored_pairs(revision.relations.get(relation))
    ]


def test_facts_land_on_the_nodes_that_the_relation_uses(make_base):
    base = make_base({"g.ttl": FREEBASE, "nationality.kb": "Bo Lind\tGeorgia\n"})
    assert pairs(base, "nationality") == [("ns:m.1", "ns:m.ga"), ("ns:m.2", "ns:m.ga")]
    assert base.revision.databases.store.query(f"ASK {{ <{NS}m.2> ?p <{NS}m.ga> }}")


def test_spellings_of_a_name(make_base):
    spellings = ["zoë king", "Zoë_King", unicodedata.normalize("NFD", "Zoë  King"), "m.1", "/m/1"]
    spellings += ["Zoë\u00a0King", "ns:m.1", f"{NS}m.1", f"<{NS}m.1>"]
    facts = "".join(f"{name}\tGeorgia\n" for name in spellings)
    base = make_base({"g.ttl": FREEBASE, "nationality.kb": facts})
    assert pairs(base, "nationality") == [("ns:m.1", "ns:m.ga")]
    assert len(set(base.revision.names.resolve(spellings))) == 1
    with pytest.raises(UnknownNameError, match='Did you mean "Zoë King"'):
        base.revision.names.resolve(["Zoe Kin"])


def test_any_name_stays_a_name(make_base, tmp_path):
    names = [
        'A "B" {c}',
        "x> } DROP ALL #",
        "50% \\ off",
        "a\x01\ufffd\ue000b",
        "http://x/%zz",
        "NA",
    ]
    base = make_base({"cuisine.kb": "".join(f"{name}\t{name}!\n" for name in names)})
    assert sorted(named_pairs(base, "cuisine")) == sorted((name, f"{name}!") for name in names)
    base.export(tmp_path / "out.nt")
    again = make_base({"out.nt": (tmp_path / "out.nt").read_bytes()})
    assert sorted(named_pairs(again, "cuisine")) == sorted(named_pairs(base, "cuisine"))


def test_namesakes_need_an_id(make_base, capsys):
    files = {"g.ttl": FREEBASE, "persons": "Jo Roe\tm.1\nJo Roe\tm.2\n"}
    with pytest.raises(InputError, match=r"nationality.kb, line 2: .*ns:m.1, ns:m.2"):
        make_base({**files, "nationality.kb": "m.1\tGeorgia\nJo Roe\tGeorgia\n"})
    assert 'persons, line 2: "Jo Roe" has another id' in capsys.readouterr().err


def test_two_names_for_one_id(make_base, capsys):
    base = make_base({"persons": "Jo Roe\tm.1\nJo Doe\tm.1\n"})
    assert "line 2: m.1 has another name" in capsys.readouterr().err
    assert len(set(base.revision.names.resolve(["Jo Roe", "Jo Doe", "m.1"]))) == 1


def test_tables_without_a_graph(make_base):
    base = make_base({"persons": "Jo Roe\t/m/1\n", "profession.kb": "Jo Roe\tPoet\n"})
    assert pairs(base, "profession") == [("ns:m.1", "urn:triplescore:type:poet")]


def test_the_cups_tables_beside_another_vocabulary(make_base):
    tables = {"persons": "Bo Lind\tm.2\n", "professions": "Poet\nJudge\n"}
    base = make_base({"g.ttl": WIKIDATA, **tables, "profession.kb": "m.2\tPoet\n"})
    (relation,) = base.revision.relations.type_like()
    assert pairs(base, "profession") == pairs(base, "occupation")
    assert pairs(base, "occupation") == [("wd:Q1", "wd:Q9"), ("wd:Q2", "wd:Q9")]
    assert sorted(base.revision.names.labels(base.revision.relations.listed_types(relation))) == [
        "Judge",
        "Poet",
    ]


def test_a_type_list_of_a_relation_that_the_graph_lacks(make_base):
    base = make_base({"g.ttl": PREFIXES + "x:a x:p x:b .", "professions": "Poet\n"})
    assert base.info()["relations"] == []


@pytest.mark.parametrize("name", ["any.kb", "pairs.csv"])
def test_a_relation_given_by_iri(make_base, name):
    base = make_base(
        {name: "inn,cuisine\nInn,Thai\n".replace("inn", "name")}, relation="urn:x:cuisine"
    )
    assert [relation.predicate for relation in base.revision.relations.type_like()] == [
        "urn:x:cuisine"
    ]
    assert named_pairs(base, "cuisine") == [("Inn", "Thai")]


def test_a_relation_stored_only_by_its_inverse(make_base):
    graph = PREFIXES + "ns:m.9 ns:people.profession.people_with_this_profession ns:m.1 ."
    base = make_base({"g.ttl": graph})
    assert [relation["name"] for relation in base.info()["relations"]] == ["profession"]
    assert pairs(base, "profession") == [("ns:m.1", "ns:m.9")]


def test_a_header_of_unknown_words_is_reported(make_base, capsys):
    make_base({"g.ttl": FREEBASE, "nationality.kb": "Wer\tLand\nBo Lind\tGeorgia\n"})
    assert 'line 1: "Wer" and "Land" occur in no other' in capsys.readouterr().err


def test_human_scores_add_nothing_to_the_graph(make_base):
    base = make_base({"g.ttl": FREEBASE, "nationality.train": "Nobody\tNowhere\t7\n"})
    assert base.revision.sources.table(Kind.HUMAN_SCORES)["entity", "line"].rows() == [
        ("Nobody", 1)
    ]
    assert base.revision.names.candidates(["Nobody"]).is_null().all()


def test_language(make_base):
    base = make_base({"g.ttl": WIKIDATA})
    for language, name, description in [
        ("de", "Ada König", "eine Dichterin"),
        ("pt-BR", "Ada King", "poetisa"),
        ("fr", "Ada King", None),
    ]:
        base.load(language=language)
        names = base.revision.names
        ada = names.resolve(["Ada König"])
        assert (names.labels(ada), names.descriptions(ada)) == ([name], [description])


def test_a_profile_of_ones_own(tmp_path):
    profile = 'kb:label profile:is x:title . [] profile:relation "food" ; profile:predicate x:s .'
    (tmp_path / "own.ttl").write_text(PREFIXES + profile)
    (tmp_path / "g.ttl").write_text(PREFIXES + 'x:a x:title "Inn" ; rdfs:label "no" ; x:s x:Thai .')
    base = KnowledgeBase(tmp_path / "store")
    base.load(tmp_path, profile=tmp_path / "own.ttl")
    assert {change.action for change in base.load(tmp_path)} == {"unchanged"}
    assert named_pairs(base, "food") == [("Inn", "Thai")]
    assert base.info()["triples"] == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x:a x:b x:c .", "sets no role"),
        ("x:a x:b", "line 6"),
        ('kb:label profile:is "title" .', "IRI"),
        ('[] profile:relation "food" .', "needs a profile:predicate"),
        ("kb:label profile:is <<( x:a x:b x:c )>> .", "triple terms"),
    ],
)
def test_bad_profiles(tmp_path, text, message):
    (tmp_path / "own.ttl").write_text(PREFIXES + text)
    with pytest.raises(InputError, match=message):
        KnowledgeBase(tmp_path / "store").load(profile=tmp_path / "own.ttl")


def test_a_profile_with_no_plain_label(make_base, tmp_path):
    (tmp_path / "own.ttl").write_text(PREFIXES + "kb:label profile:is (x:a x:b) .")
    base = make_base({"food.kb": "Inn\tThai\n", "g.ttl": WIKIDATA}, profile=tmp_path / "own.ttl")
    assert named_pairs(base, "food") == [("Inn", "Thai")]


def test_cutting_persons_out_of_a_dump(make_base, tmp_path):
    (tmp_path / "wanted.tsv").write_text("Zoë King\t/m/1\n")
    more = 'ns:m.1 ns:common.topic.description "A poet." ; ns:common.topic.image ns:m.i .'
    base = make_base({"g.ttl": FREEBASE + more}, persons=tmp_path / "wanted.tsv")
    kept = {
        (q.subject.value[len(NS) :], q.predicate.value[len(NS) :])
        for q in base.revision.databases.store
    }
    assert kept == {
        ("m.1", "type.object.name"),
        ("m.1", "people.person.nationality"),
        ("m.1", "common.topic.description"),
        ("m.ga", "type.object.name"),
    }


def test_a_folder_gives_only_what_is_plainly_data(tmp_path, capsys):
    for name in ["package.json", "pom.xml", "sales.csv", *(f"{n}.png" for n in range(200))]:
        (tmp_path / name).write_text("?")
    base = KnowledgeBase(tmp_path / ".kb")
    with pytest.raises(InputError, match="nothing to load"):
        base.load(tmp_path)
    (tmp_path / "food.kb").write_text("Inn\tThai\n")
    assert len(base.load(tmp_path)) == 1
    (notice,) = capsys.readouterr().err.splitlines()
    assert "198 more" in notice
    with pytest.raises(InputError, match="this is a store"):
        base.load(base.path)
    (tmp_path / "drink.kb").write_text("Inn\tTea\n")
    with pytest.raises(InputError, match="several relations"):
        base.load(tmp_path, relation="food")


@pytest.mark.parametrize("option", [{"language": "e n"}, {"base": "no iri"}, {"relation": "a: b"}])
def test_bad_options(make_base, option):
    with pytest.raises(InputError, match=next(iter(option.values()))):
        make_base({"food.kb": "Inn\tThai\n"}, **option)
