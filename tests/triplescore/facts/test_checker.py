import pickle
import re

import numpy as np
import pytest

from kb import InputError, UnknownNameError
from triplescore import FactChecker, evaluate_facts

JOBS = ["Musician", "Painter", "Cook", "Surgeon"]


def test_the_false_fact_is_the_most_doubtful(town):
    first, second = FactChecker(town).doubtful("job", limit=2).rows()
    assert first[:3] == ("Liar", "job", "Surgeon")
    assert first[3] < 0.5 < 0.9 < second[3]


def test_missing_facts_are_suggested_by_traits_and_by_paths(town):
    found = FactChecker(town).suggest("Gap", limit=2)
    assert set(found["relation", "value"].rows()) == {("job", "Musician"), ("citizen", "land2")}
    assert found["probability"].min() > 0.5
    first, second = FactChecker(town).suggest(relation="job", limit=2).rows()
    assert first[:3] == ("Gap", "job", "Musician")
    # Nobody in town has two jobs, so no other is likely.
    assert second[3] < 0.1 < 0.9 < first[3]


def test_an_entity_about_which_little_is_known_gets_cautious_answers(town):
    chances = FactChecker(town).probability([("Nobody", "job", job) for job in JOBS])
    assert chances.max() < 0.45 and chances.sum() < 1.3


def test_an_answer_owes_nothing_to_the_other_rows_or_the_process(town):
    checker = FactChecker(town)
    facts = [
        ("p1", "job", "Cook"),
        ("p2", "citizen", "land0"),
        ("p1", "job", "Cook"),
        ("Gap", "job", "Cook"),
    ]
    together = checker.check(facts)
    assert together["entity", "relation", "value"].rows() == facts
    alone = [pickle.loads(pickle.dumps(checker)).probability([fact]).item() for fact in facts]
    np.testing.assert_allclose(together["probability"], alone, rtol=1e-4)
    assert len(checker.probability([])) == 0


@pytest.mark.parametrize(
    ("fact", "words"),
    [
        (("Gap", "job", "Musician"), "has uses guitar"),
        (("Liar", "job", "Surgeon"), "has uses pan"),
        (("Gap", "citizen", "land2"), "is born in something that lies in land2"),
    ],
)
def test_a_rule_has_counts_and_runs_as_a_query(town, tmp_path, run_kb, fact, words):
    why = FactChecker(town).explain(*fact)
    number, rule = next((n, r) for n, r in enumerate(why.rules, 1) if r.condition == words)
    assert (rule.weight < 0) == why.is_stored
    (tmp_path / "rule.rq").write_text(why.rule_query(number))
    rows = run_kb("query", "rule.rq", store=town.path).stdout.splitlines()[1:]
    found = {tuple(re.findall(r":(\w+)>", row)) for row in rows}
    assert fact[::2] in found
    if rule.kind == "fact":
        pairs = town.revision.relations.graph_pairs(town.revision.relations.get("job"))
        jobs = dict(map(town.revision.names.labels, pairs))
        others = {name for name, _ in found if name in jobs} - {fact[0]}
        assert (sum(jobs[one] == fact[2] for one in others), len(others)) == (
            rule.agreeing,
            rule.cases,
        )


def test_a_users_query_decides_what_only_it_can_reach(make_base, tmp_path):
    random = np.random.default_rng(0)
    codes = random.integers(10**6, size=400)
    graph = "".join(
        f'<urn:x:p{n}> <urn:x:badge> [ <urn:x:code> "c{code}" ] .\n'
        + f"<urn:x:p{n}> <urn:x:team> <urn:x:{'odd' if code % 2 else 'even'}> .\n" * (n >= 40)
        for n, code in enumerate(codes)
    )
    base = make_base({"g.ttl": graph})
    facts = [(f"urn:x:p{n}", "urn:x:team", "urn:x:odd") for n in range(40)]

    def accuracy(**options):
        odd = FactChecker(base, **options).probability(facts)
        even = FactChecker(base, **options).probability([(*f[:2], "urn:x:even") for f in facts])
        return np.mean((odd > even) == codes[:40] % 2)

    (tmp_path / "digit.rq").write_text(
        "SELECT ?digit { $entity <urn:x:badge>/<urn:x:code> ?code "
        "BIND(SUBSTR(?code, STRLEN(?code)) AS ?digit) }"
    )
    assert accuracy() < 0.75
    assert accuracy(queries=tmp_path) == 1


def test_the_ablation_shows_what_each_query_adds(town):
    graded = evaluate_facts(town, relation="job", ablation=True)
    hits = dict(graded["system", "hits@1"].rows())
    assert hits["kb"] > 0.95 > 0.5 > hits["commonest value"]
    assert hits["kb - paths2.rq"] == hits["kb"]


def test_bad_requests_are_named(town):
    checker = FactChecker(town)
    with pytest.raises(UnknownNameError, match='Did you mean "Musician"'):
        checker.probability([("Gap", "job", "Musican")])
    with pytest.raises(InputError, match="jbo"):
        checker.doubtful("jbo")
    with pytest.raises(InputError, match="limit"):
        checker.suggest("Gap", limit=-1)


def test_the_commands(town, run_kb, write_rows):
    def rows(*arguments):
        return [
            line.split("\t") for line in run_kb(*arguments, store=town.path).stdout.splitlines()
        ]

    facts = [("Gap", "job", "Musician"), ("Gap", "job", "Cook")]
    checked = rows("check", write_rows("facts.tsv", facts))
    assert [tuple(row[:3]) for row in checked] == facts
    assert [float(row[3]) for row in checked] == pytest.approx(
        FactChecker(town).probability(facts), abs=1e-3
    )
    assert rows("check", "--relation", "job", "--limit", "1")[0][0] == "Liar"
    assert rows("suggest", "--entity", "Gap", "--relation", "job", "--ids")[0][2].endswith(
        ":Musician"
    )
    assert "has uses pan: 0 of" in str(
        rows("explain", "Liar", "Surgeon", "--relation", "job", "--fact")
    )
    assert "commonest value" in str(rows("evaluate", "--relation", "job"))
    wrong = write_rows("wrong.tsv", [facts[0], ("Gap", "job", "Cok")])
    assert "wrong.tsv, line 2" in run_kb("check", wrong, store=town.path, check=False).stderr
