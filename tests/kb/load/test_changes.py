import io

import pytest

from kb import InputError, KnowledgeBase, SemanticFeatures, StoreError

GRAPH = '<urn:x:a> <urn:x:p> <urn:x:b>, <urn:x:c>, "1.5", [ <urn:x:q> 1 ] .'
CHANGES = {
    "c.rdfp": """H id <urn:x:1> .
TX .
D <urn:x:a> <urn:x:p> <urn:x:b> .
D <urn:x:a> <urn:x:p> "1.5" .
A <urn:x:a> <urn:x:p> <urn:x:d> <urn:x:g> .
D <urn:x:a> <urn:triplescore:relation:job> <urn:triplescore:type:poet> .
TC .
TX .
D <urn:x:a> <urn:x:p> <urn:x:c> .
TA .
""",
    "c.ru": """PREFIX x: <urn:x:>
DELETE DATA { x:a x:p x:b, x:d, "1.5" ; relation:job <urn:triplescore:type:poet> } ;
insert data { GRAPH x:g { x:a x:p x:d } . x:a x:p x:c }""",
}


def views(base):
    """The neighbours of a, as the planner, Oxigraph and an export have them."""
    planned = SemanticFeatures(base, "neighbour_nodes").fit(["a"]).keys_[0]
    asked = [
        row[0].n3() for row in base.query("SELECT ?o { <urn:x:a> ?p ?o FILTER(!isBlank(?o)) }")
    ]
    base.export(exported := io.BytesIO())
    lines = [line.split() for line in exported.getvalue().decode().splitlines()]
    assert sorted(asked) == sorted(o for s, _, o, *_ in lines if s == "<urn:x:a>" and o[0] != "_")
    assert set(planned) == {term for term in asked if term[0] == "<"}
    return sorted(asked)


@pytest.mark.parametrize("name", CHANGES)
def test_changes_add_and_retract_and_can_be_unloaded(make_base, tmp_path, name):
    base = make_base({"g.ttl": GRAPH, "job.kb": "a\tPoet\n"})
    before = views(base)
    (tmp_path / name).write_text(CHANGES[name])
    base.load(tmp_path / name)
    assert views(base) == ["<urn:x:c>", "<urn:x:d>"]
    base.unload(name)
    assert views(base) == before


def test_the_later_file_has_the_last_word(make_base, tmp_path, capsys):
    base = make_base({"g.ttl": GRAPH})
    for number, word in enumerate("DAD"):
        (tmp_path / f"{9 - number}.rdfp").write_text(f"{word} <urn:x:a> <urn:x:p> <urn:x:b> .")
        base.load(tmp_path / f"{9 - number}.rdfp")
        assert ("<urn:x:b>" in views(base)) == (word == "A")
    (tmp_path / "slip.rdfp").write_text("D <urn:x:a> <urn:x:p> <urn:x:z> .")
    base.load(tmp_path / "slip.rdfp")
    assert "that the store lacks" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.rdfp", "\nX <urn:x:a> <urn:x:p> <urn:x:b> ."),
        ("c.rdfp", "\nTX .\nA <urn:x:a> <urn:x:p> <urn:x:b> ."),
        ("c.rdfp", "\nD _:a <urn:x:p> <urn:x:b> ."),
        ("c.ru", "\nDELETE WHERE { ?s ?p ?o }"),
        ("c.ru", "INSERT DATA {\n <urn:x:a> ?p 1 }"),
    ],
)
def test_faults_name_their_line(make_base, name, text):
    with pytest.raises(InputError, match="line 2"):
        make_base({"g.ttl": GRAPH, name: text})


def test_a_kill_leaves_all_of_a_change_or_none(make_base, killed_copies):
    base = make_base({"g.ttl": GRAPH})
    (base.path.parent / "c.ru").write_text(CHANGES["c.ru"])
    before, code = views(base), "import kb; kb.KnowledgeBase('store').load('c.ru')"
    for folder in killed_copies(code, base.path.parent, times=8):
        assert views(KnowledgeBase(folder / "store")) in (before, ["<urn:x:c>", "<urn:x:d>"])


def test_cleaning_frees_the_caches_unless_they_are_in_use(make_base):
    base = make_base({"g.ttl": GRAPH})
    before, held = views(base), KnowledgeBase(base.path).revision
    with pytest.raises(StoreError, match="in use"):
        base.clean()
    del held
    assert base.info()["disk"]["cache"] == base.clean() > 0
    assert not (base.path / "cache").exists() and views(base) == before
