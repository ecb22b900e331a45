"""Trigger words as the methods use them."""

import shutil

import pytest

from kb import ONTOLOGIES
from triplescore import TripleScorer

FILES = {
    "graph.ttl": """@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        <urn:x:a> rdfs:label "Ann" ; rdfs:comment "A painter from New England and Latin America." .
        <urn:x:b> rdfs:label "Bob" ; rdfs:comment "A painter from England." .""",
    "nationality.kb": "Ann\tEngland\nAnn\tFrance\nBob\tEngland\nBob\tFrance\n",
}


@pytest.mark.parametrize("method", ["best", "bokchoy"])
def test_a_lookalike_names_no_type(make_base, method):
    scorer = TripleScorer(make_base(FILES), "nationality", method=method)
    assert scorer.explain("Ann", "England").trigger is None
    assert scorer.explain("Bob", "England").trigger.word == "England"
    ann_england, ann_france, bob_england, bob_france = scorer.scores()["expected"]
    assert ann_england - ann_france + 1 < bob_england - bob_france


@pytest.mark.parametrize("method", ["best", "bokchoy"])
def test_an_edit_of_the_lexicon_reaches_a_trained_store(make_base, run_forked, tmp_path, method):
    shutil.copytree(ONTOLOGIES / "lexicon", tmp_path / "lexicon")

    def scores(base):
        code = f"""
from pathlib import Path
from kb import KnowledgeBase
from triplescore import TripleScorer
from triplescore.triggers import lexicon
lexicon._FOLDER = Path("lexicon")
base = KnowledgeBase({str(base.path)!r})
print(TripleScorer(base, "nationality", method={method!r}).scores().rows())
"""
        done = run_forked(code, tmp_path)
        assert done.status == 0, done.output
        return done.output

    old = make_base(FILES)
    before = scores(old)
    (tmp_path / "lexicon" / "lookalikes.tsv").write_text("from England\n")
    assert before != scores(old) == scores(make_base(FILES))
