"""`best` on data that is not a set of English biographies, and the sentences that it gives."""

import numpy as np
import pytest

from kb import KbWarning
from triplescore import TripleScorer

PREFIXES = """@prefix : <urn:x:> . @prefix schema: <http://schema.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n"""


def people(jobs, describe, tag="", count=120):
    """Everyone has two jobs. `describe` takes the main one."""
    random, lines, main = np.random.default_rng(0), [PREFIXES], {}
    lines += [f':j{n} rdfs:label "{job}"{tag} .' for n, job in enumerate(jobs)]
    for n in range(count):
        first, second = random.choice(len(jobs), 2, replace=False)
        main[f"P{n}"] = jobs[first]
        text = describe(jobs[first])
        lines.append(
            f':p{n} rdfs:label "P{n}"{tag} ; rdfs:comment "{text}"{tag} ; :job :j{first}, '
            f":j{second} ."
        )
    return {"g.ttl": "\n".join(lines)}, main


def on_top(scorer):
    scores = scorer.scores().sort("score")
    assert scores.n_unique(["entity", "score"]) == scores.height
    return dict(scores["entity", "type"].rows())


@pytest.mark.parametrize(
    ("jobs", "text", "tag"),
    [
        (["Maler", "Bäcker", "Richter", "Sänger"], "Er war ein bekannter {}.", "@de"),
        (["画家", "厨师", "法官", "歌手"], "他是一位著名的{}。", "@zh"),
    ],
)
def test_descriptions_count_in_the_language_that_the_data_has(make_base, jobs, text, tag):
    files, main = people(jobs, text.format, tag)
    assert on_top(TripleScorer(make_base(files), "job")) == main


def test_a_word_is_learned_to_stand_for_a_type(make_base):
    jobs = [f"Trade{letter}" for letter in "abcdefghij"]
    files, main = people(
        jobs, lambda job: "A Grandee." if job == jobs[0] else f"A {job}.", count=240
    )
    scorer = TripleScorer(make_base(files), "job")
    person = next(one for one, job in main.items() if job == jobs[0])
    why = scorer.explain(person, jobs[0])
    assert why.score >= 6
    assert why.sentences[0].startswith('The description says "Grandee"')


def test_descriptions_that_never_name_a_type_do_not_count_against_it(make_base):
    files, _ = people(["Drama", "Comedy", "Western", "Horror"], lambda _: "Two friends meet again.")
    scores = TripleScorer(make_base(files), "job").scores()["score"]
    assert scores.min() >= 3 and scores.mean() > 4.5


def test_a_table_adds_pairs_to_those_of_the_graph(make_base):
    files, _ = people(["Poet", "Cook", "Judge"], "A {}.".format)
    scorer = TripleScorer(make_base(files | {"job.kb": "Newcomer\tPoet\n"}), "job")
    assert scorer.scores().height == 241
    assert scorer.explain("P0", scorer.rank(entity="P0")["type"][0]).is_stored


def test_a_node_that_is_no_type_is_said_to_be_none(trained):
    scorer = TripleScorer(trained, "profession")
    with pytest.warns(KbWarning, match="France is no profession"):
        assert scorer.predict([("Marie Curie", "France")]) <= 1
    assert "no profession" in scorer.explain("Marie Curie", "France").sentences[0]


def test_sentences_explain_the_score_that_was_given(trained):
    scorer = TripleScorer(trained, "profession")
    assert (
        scorer.explain("Adam Mickiewicz", "Poet").sentences[0]
        == 'The description says "poet" first.'
    )
    low = scorer.explain("Albert Einstein", "Painter")
    assert low.score <= 1
    assert "The description speaks of Physicist, but not of Painter." in low.sentences


def test_only_evidence_that_exists_is_cited(make_base):
    files, _ = people(["Poet", "Cook", "Judge"], "A {}.".format)
    base = make_base(files | {"job.kb": "Quiet\tPoet\nQuiet\tCook\n"})
    why = TripleScorer(base, "job").explain("Quiet", "Poet")
    assert "description" not in " ".join(why.sentences)
    abstaining = {vote.scorer for vote in why.votes if vote.score is None}
    assert "naming" in abstaining and not abstaining & {one.reason for one in why.reasons}
