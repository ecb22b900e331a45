import gzip
import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from kb import EntityLinker, InputError, KnowledgeBase, ProbitClassifier, TextFeatures
from kb.link.spotting import Spotter, match_keys
from kb.text.corpus import corpus_of

EX = "http://example.org/"
GRAPH = f"""
@prefix : <{EX}> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
:country rdfs:label "Georgia" ; :near :tbilisi, :armenia, :turkey ; a :Place .
:revision rdfs:label "Georgia" ; :near :atlanta ; a :Place .
:tbilisi rdfs:label "Tbilisi" ; a :Place .
:atlanta rdfs:label "Atlanta" ; a :Place .
:ada rdfs:label "Ada Lovelace" ; skos:altLabel "Countess of Lovelace" ; a :Person .
:ada :knows :charles .
:charles rdfs:label "Charles Babbage" ; a :Person .
:zoe rdfs:label "Zoë O'Neil" ; a :Person .
:heat rdfs:label "Heat" ; :stars :zoe .
:friday rdfs:label "Friday (band)" ; :member :zoe .
:paris rdfs:label "Paris, Texas" .
:odd rdfs:label "Odd [1|2]" ; skos:altLabel "Oddity" .
:it rdfs:label "It" .
:tokyo rdfs:label "東京" .
[] rdfs:label "Nobody Known" .
"""


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("link")
    (folder / "graph.ttl").write_text(GRAPH, "utf-8")
    base = KnowledgeBase(folder / "store")
    base.load(folder / "graph.ttl")
    return base


def links(linker, text):
    found = linker.link(["", text])
    assert [text[a:b] for a, b in found["start", "end"].rows()] == found["mention"].to_list()
    return [iri.removeprefix(EX) for iri in found["iri"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("😀 Zoë O’Neil's friend, the Countess of Lovelace.", ["zoe", "ada"]),
        ("Ada   Lovelace saw Paris , Texas", ["ada", "paris"]),
        ("Atlantan, xAtlanta, atlanta, Ada\nLovelace \ud83d", []),
        ("It is Nobody Known", []),
        ("私は東京に", ["tokyo"]),
        ("Georgia", ["country"]),
        ("Georgia has Atlanta", ["revision", "atlanta"]),
        ("On Friday", []),
        ("Zoë O'Neil left Friday", ["zoe", "friday"]),
    ],
)
def test_links(base, text, expected):
    assert links(EntityLinker(base), text) == expected


def test_context_stays_within_a_text_and_can_be_turned_off(base):
    assert EntityLinker(base).link(["Atlanta", "Georgia"])["iri"][1] == EX + "country"
    assert links(EntityLinker(base, context_weight=0), "Georgia has Atlanta")[0] == "country"
    assert links(EntityLinker(base.path, ignore_case=True), "ADA lovelace") == ["ada"]


def test_an_everyday_word_needs_support(base):
    linker = EntityLinker(base)
    assert links(linker, "Heat rises") == ["heat"]
    linker.fit(["the heat of the day"])
    assert links(linker, "Heat rises") == []
    assert links(pickle.loads(pickle.dumps(linker)), "Zoë O'Neil in Heat") == ["zoe", "heat"]


@given(st.lists(st.lists(st.sampled_from(["a", "b", "ab", "é", ",", "😀"]), max_size=8)))
def test_spotting_agrees_with_a_search_over_tokens(texts):
    forms = [["a", "b", "é"], ["a", "b"], ["b", ","], ["😀"], ["é"]]
    expected = []
    for row, tokens in enumerate(texts):
        at = 0
        while at < len(tokens):
            fits = [form for form in forms if tokens[at : at + len(form)] == form][:1]
            expected += [(row, forms.index(form)) for form in fits]
            at += len(fits[0]) if fits else 1
    spotter = Spotter(match_keys([" ".join(form) for form in forms], False), False)
    spots = spotter.spot([" ".join(tokens) for tokens in texts])
    assert list(zip(spots.text, spots.form, strict=True)) == expected


def test_loaded_sentences_teach_forms_priors_and_company(make_base, tmp_path):
    base = make_base({"graph.ttl": GRAPH})
    linker = EntityLinker(base)
    assert links(linker, "Babbage saw Georgia") == ["country"]
    lines = ["[Charles_Babbage|Babbage] said [Charles_Babbage|he] would"] * 3
    lines += [f"[{EX}revision|Georgia] is warm"] * 5
    lines += ["[Ada_Lovelace|King] visited [Tbilisi|Tbilisi]", "King Lear", "King Kong"]
    (tmp_path / "wiki-sentences").write_text("\n".join(lines))
    base.load(tmp_path / "wiki-sentences")
    assert links(linker, "Babbage saw Georgia, he said") == ["charles", "revision"]
    assert links(linker, "King Midas") == []
    assert links(linker, "King in Tbilisi") == ["ada", "tbilisi"]


def test_marks_are_kept_and_batches_keep_their_rows(base, monkeypatch):
    monkeypatch.setattr("kb.link.linker._BATCH_CHARACTERS", 10)
    linker = EntityLinker(base)
    marked = linker.mark_up(["[x|Tbilisi] [Atlanta]", "", "Hi, Ada Lovelace!"])
    assert marked == ["[x|Tbilisi] [[Atlanta|Atlanta]]", "", "Hi, [Ada_Lovelace|Ada Lovelace]!"]
    assert linker.mark_up(marked) == marked
    assert linker.mark_up([]) == []


def test_the_command_writes_sentences_that_reach_the_right_nodes(make_base, run_kb, tmp_path):
    base = make_base({"graph.ttl": GRAPH})
    text = "Georgia grows peaches near Atlanta\r\n\r\nGeorgia makes wine in Tbilisi\r\nOddity"
    run_kb("link", "-", "-o", "wiki-sentences.gz", store=base.path, input=text)
    assert gzip.decompress((tmp_path / "wiki-sentences.gz").read_bytes()).count(b"\n") == 4
    base.load(tmp_path / "wiki-sentences.gz")
    nodes = base.revision.snapshot.ids([EX + "revision", EX + "country", EX + "odd"])
    assert [list(corpus_of(base.revision).sentences(node)) for node in nodes] == [
        [line] for line in text.splitlines() if line
    ]
    (tmp_path / "bad.txt").write_bytes(b"fine\n\xff")
    done = run_kb("link", "bad.txt", "-o", "out", store=base.path, check=False)
    assert "bad.txt, line 2" in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_graph_without_names_links_nothing(make_base):
    base = make_base({"graph.nt": "_:a <urn:p> _:b .\n"})
    assert EntityLinker(base).mark_up(["Some text"]) == ["Some text"]


@pytest.mark.parametrize(
    ("options", "texts", "message"),
    [
        ({}, "Atlanta", "list of texts"),
        ({}, ["Atlanta", None], "Row 1"),
        ({}, np.array([["a", "b"]]), "one column"),
        ({"min_share": 0}, [""], "min_share"),
        ({"context_weight": -1}, [""], "context_weight"),
    ],
)
def test_bad_input(base, options, texts, message):
    with pytest.raises(InputError, match=message):
        EntityLinker(base, **options).link(texts)


def test_text_features_carry_over_to_unseen_entities(base):
    texts = ["Ada Lovelace", "Charles Babbage", "Tbilisi", "Atlanta"]
    model = make_pipeline(TextFeatures(base, "hypernyms"), ProbitClassifier())
    assert cross_val_score(model, texts, [0, 0, 1, 1], cv=2).tolist() == [1, 1]
    features = TextFeatures(base, "hypernyms", binary=False).fit(texts)
    names = [name[-5:] for name in features.get_feature_names_out()]
    rows = features.transform(["Georgia, Atlanta, Atlanta"]).toarray()
    assert dict(zip(names, rows[0], strict=True)) == {"Place": 2, "erson": 0}
    assert features.transform(["nothing"]).nnz == 0
    with pytest.raises(InputError, match="No text names"):
        features.fit(["nothing"])
