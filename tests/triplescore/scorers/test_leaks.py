"""A pair never sees its own answer."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from triplescore import TripleScorer
from triplescore.candidates import Candidates
from triplescore.query_columns import line_up, vocabulary_of
from triplescore.scorers.path_ranking import PathRanking
from triplescore.scorers.training_pairs import draw_examples

PREFIX = "@prefix ns: <http://rdf.freebase.com/ns/> .\n"
# Neither fits the planner, so both run on Oxigraph.
OWN_QUERIES = {
    "direct": "SELECT ?p { { $entity ?p $target } UNION { $target ?p $entity } } LIMIT 99",
    "visible": """SELECT (COUNT(?x) AS ?value) { $entity ns:people.person.profession ?x
                  FILTER(STRLEN(STR($target)) > 0) }""",
}


def random_people(count=120, without=()):
    """Professions drawn at random, stored in both directions, so nothing else can predict them."""
    random, lines = np.random.default_rng(0), [PREFIX]
    for person in range(count):
        lines.append(f"ns:p{person} ns:people.person.place_of_birth ns:c{random.integers(5)} .\n")
        for type in random.choice(6, 1 + (person % 5 == 0), replace=False):
            if (person, type) not in without:
                lines.append(f"ns:p{person} ns:people.person.profession ns:t{type} .\n")
                lines.append(
                    f"ns:t{type} ns:people.profession.people_with_this_profession ns:p{person} .\n"
                )
    return "".join(lines)


@pytest.fixture
def system(make_base, tmp_path):
    for name, text in OWN_QUERIES.items():
        (tmp_path / f"{name}.rq").write_text(f"PREFIX ns: <http://rdf.freebase.com/ns/>\n{text}")
    base = make_base({"graph.ttl": random_people()})
    return TripleScorer(base, "profession", queries=tmp_path).method_


def path_scorer(system):
    return next(scorer for scorer in system.scorers if isinstance(scorer, PathRanking))


def test_features_are_those_of_a_graph_without_the_pairs_edge(system, make_base):
    def features(system, person, type):
        scorer, names = path_scorer(system), system.task.revision.names
        entities, types = names.resolve([f"ns:p{person}"]), names.resolve([type])
        parts = [scorer.features(query, entities, types, types) for query in scorer.queries]
        vocabulary = vocabulary_of(parts)
        return dict(zip(vocabulary.tolist(), line_up(parts, vocabulary).toarray()[0], strict=True))

    task = system.task
    for person in (0, 1):
        own = task.stored.types[
            task.stored.entities == task.revision.names.resolve([f"ns:p{person}"])
        ]
        type = task.revision.names.labels(own)[0]
        reduced = make_base({"graph.ttl": random_people(without=[(person, int(type[-1]))])})
        other = TripleScorer(reduced, "profession", queries=task.query_folders).method_
        assert features(system, person, type) == features(other, person, type) != {}


def test_the_number_of_visible_edges_does_not_give_away_a_label(system):
    scorer, examples = path_scorer(system), draw_examples(system.task)
    query = next(query for query in scorer.queries if query.name == "visible")
    visible = scorer.features(query, *examples).matrix.sum(axis=1)
    assert visible.max() == 1
    np.testing.assert_array_equal(visible[examples.is_true], visible[~examples.is_true])
    careless = scorer.features(query, examples.entities, examples.types, examples.types)
    assert roc_auc_score(~examples.is_true, careless.matrix.sum(axis=1)) > 0.8


def test_negatives_are_in_neither_the_graph_nor_the_facts(make_base):
    facts = "".join(f"ns:p{person}\tns:t{type}\n" for person in range(120) for type in (0, 1))
    facts += "".join(f"ns:p0\tns:t{type}\n" for type in range(6))
    base = make_base({"graph.ttl": random_people(), "profession.kb": facts})
    task = TripleScorer(base, "profession").method_.task
    examples = draw_examples(task)
    held = set(map(tuple, task.graph_pairs.tolist()))
    pairs = zip(examples.entities.tolist(), examples.types.tolist(), strict=True)
    assert [pair in held for pair in pairs] == examples.is_true.tolist()
    assert examples.is_true.mean() == 0.5


def test_graph_scorers_cannot_predict_random_facts(make_base):
    system = TripleScorer(make_base({"graph.ttl": random_people(1_500)}), "profession").method_
    examples = draw_examples(system.task)
    rows = np.arange(len(examples.entities) + 1)
    pairs = Candidates(examples.entities, examples.types, rows, examples.true_types)
    for scorer in system.scorers[-2:]:
        assert roc_auc_score(examples.is_true, scorer.score(pairs)) < 0.65, scorer.name
