"""For each part of `best`, a case with a known answer that no other part can reach."""

import numpy as np

from triplescore import TripleScorer
from triplescore.best.decoding import decode
from triplescore.candidates import Candidates


def decoded(*chances):
    """The scores of one entity's types, each given as {score: probability}."""
    distribution = np.array([[row.get(score, 0.0) for score in range(8)] for row in chances])
    candidates = Candidates.by_entity(np.zeros(len(chances), int), np.arange(len(chances)))
    return decode(distribution, np.ones(len(chances)), candidates).tolist()


def test_the_miss_cost_picks_a_score_within_two_of_both_likely_answers():
    assert decoded({7: 0.55, 3: 0.45}) == [5]
    assert decoded({7: 0.9, 3: 0.1}) == [7]


def test_joint_decoding_breaks_a_tie_when_one_type_is_surely_no_weaker():
    stronger, weaker = {5: 0.55, 6: 0.45}, {5: 0.55, 4: 0.45}
    assert decoded(stronger) == decoded(weaker) == [5]
    first, second = decoded(stronger, weaker)
    assert first > second


def leads(make_base, *, descriptions=None, texts=None):
    """How far Lawyer is ahead of Painter for each person. All hold both: no classifier learns."""
    people = ["Zed", "Yan", *(f"P{number}" for number in range(60))]
    files = {"job.kb": "".join(f"{one}\tLawyer\n{one}\tPainter\n" for one in people)}
    files["graph.ttl"] = "@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n" + "".join(
        f'<urn:x:{one}> rdfs:label "{one}" ; rdfs:comment "{(descriptions or {}).get(one, "")}" .\n'
        for one in people
    )
    if texts:
        files["texts.tsv"] = "".join(f"{one}\t{text}\n" for one, text in texts.items())
    scores = TripleScorer(make_base(files), "job").scores().sort("entity", "type")
    expected = scores["expected"].to_numpy()
    return dict(zip(scores["entity"][::2], expected[::2] - expected[1::2], strict=True))


def test_the_usual_order_carries_over_to_an_entity_with_no_description(make_base):
    def lead(text):
        return leads(make_base, descriptions={f"P{n}": text for n in range(60)})["Zed"]

    assert lead("A lawyer and painter.") > 0.2
    assert lead("A painter and lawyer.") < -0.2


def test_topics_tie_a_text_to_a_type_that_it_never_names(make_base):
    fields = ["lawyer court verdict appeal", "painter canvas easel brush"]
    texts = {f"P{n}": fields[n % 2] for n in range(60)}
    found = leads(make_base, texts=texts | {"Zed": "court verdict", "Yan": "canvas easel"})
    assert found["Zed"] > 0.5 > -0.5 > found["Yan"]


def test_trigger_counts_follow_the_synonyms_that_a_text_uses(make_base):
    found = leads(make_base, texts={"Zed": "attorney " * 9, "Yan": "portraitist " * 9})
    assert found["Zed"] > 0.2 > -0.2 > found["Yan"]


def test_the_type_named_first_leads_and_an_origin_comes_last(make_base):
    descriptions = {
        "Zed": "A lawyer and painter.",
        "Yan": "A painter and lawyer.",
        "P0": "A lawyer-born painter.",
    }
    found = leads(make_base, descriptions=descriptions)
    assert found["Zed"] > 0.05 > -0.05 > max(found["Yan"], found["P0"])
