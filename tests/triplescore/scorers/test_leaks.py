"""A pair never sees its own answer."""

import numpy as np
from sklearn.metrics import roc_auc_score

from triplescore import TripleScorer
from triplescore.candidates import Candidates
from triplescore.query_columns import lined_up, vocabulary_of
from triplescore.scorers.training_pairs import draw_examples

PREFIX = "@prefix ns: <http://rdf.freebase.com/ns/> .\n"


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


def test_paths_are_those_of_a_graph_without_the_pairs_edge(make_base):
    def paths(base, person, type):
        scorer = TripleScorer(base, "profession", method="bokchoy").method_.scorers[-1]
        entities, types = (base.revision.names.resolve([name]) for name in (f"ns:p{person}", type))
        parts = scorer.features(entities, types, types)
        vocabulary = vocabulary_of(parts)
        return dict(
            zip(vocabulary.tolist(), lined_up(parts, vocabulary, 1).toarray()[0], strict=True)
        )

    base = make_base({"graph.ttl": random_people()})
    for person in (0, 1):
        type = TripleScorer(base, "profession").rank(entity=f"ns:p{person}")["type"][0]
        reduced = make_base({"graph.ttl": random_people(without=[(person, int(type[-1]))])})
        assert paths(base, person, type) == paths(reduced, person, type) != {}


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


def test_graph_traits_cannot_predict_random_facts(make_base):
    method = TripleScorer(make_base({"graph.ttl": random_people(1_500)}), "profession").method_
    entities = method.task.stored.entities[method.task.is_sole]
    own = np.searchsorted(method.task.types, method.task.stored.types[method.task.is_sole])
    others = (own + np.random.default_rng(0).integers(1, 6, len(own))) % 6
    types = method.task.types[np.concatenate([own, others])]
    pairs = Candidates(np.tile(entities, 2), types, np.arange(len(types) + 1))
    (traits,) = (scorer for scorer in method.scorers if scorer.name == "graph_traits")
    found = traits.observe(pairs)["graph_traits"]
    assert roc_auc_score(np.arange(len(types)) < len(own), found) < 0.55
