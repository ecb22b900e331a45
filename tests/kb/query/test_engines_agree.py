"""The sparse engine against its oracles: Oxigraph, and a depth-first search written here."""

from collections import Counter
from functools import partial

import numpy as np
import pytest

from kb import arrays
from kb.errors import QueryError
from kb.query import QueryLibrary, extract, find_path_examples, limits
from kb.query.prepare import prepare_query
from kb.query.sparse import batches, simple_paths as counting

NS = "http://rdf.freebase.com/ns/"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
PLAIN = [NS + name for name in ("p", "q", "film.film.genre", "type.object.type", "base.x")]
PLAIN += [RDFS + "subClassOf", NS + "film.director.film"]
MIXED = NS + "mixed"

SHIPPED = ["paths1", "paths2", "paths3", "neighbours", "neighbour_nodes", "relation_counts"]
SHIPPED += ["hypernyms", "genres_and_classes", "domains", "two_hops"]
EITHER = "{{ {0} {1} {2} }} UNION {{ {2} {1} {0} }}".format
PLANNED = [
    "SELECT (COUNT(*) AS ?value) { $entity ns:p ?a . ?a ^ns:q $target }",
    "SELECT ?a { $entity ns:p ?a . ?a ns:q [] }",
    "SELECT * { ?a ns:p $entity . ?b ns:q ?a }",
    "SELECT $entity ?p (COUNT(*) AS ?value) { ?a ?p $entity } GROUP BY $entity ?p",
    "SELECT ?p ?q { $entity ?p ?a . ?a ?q ?b . ?b ns:p ?c . ?c ns:q $target }",
    "SELECT ?out ?in { { $entity ?out $target } UNION { $target ?in $entity } }",
    "SELECT ?x { $entity ns:mixed ?x FILTER(!isLiteral(?x)) }",
    "SELECT ?p ?a { ?a ?p $entity FILTER(?p IN (ns:p, ns:q) && ?p != ns:q) }",
    "SELECT ?p { ?a ?p $entity FILTER(?p IN (kb:ignored) && !sameTerm(?a, $entity)) }",
    "SELECT DISTINCT ?x { $entity (ns:p|^ns:q)+ ?x }",
    "SELECT DISTINCT ?x { ?x ns:p/^(ns:q/ns:p?) $entity }",
    "SELECT DISTINCT ?a ?x { $entity kb:director ?a . ?a (ns:p/ns:q)* ?x FILTER(?x != ?a) }",
    "SELECT DISTINCT ?p { ?a ?p $entity . ?a ns:q* $target }",
    f"SELECT ?p ?r {{ {EITHER('$entity', '?p', '?a')} {EITHER('?a', 'ns:p', '?b')} ?b ?r $target "
    "FILTER(isIRI(?a) && isIRI(?b)) }",
    f"SELECT ?p ?r {{ {EITHER('$entity', '?p', '?a')} ?b ns:p ?a . ?b ?r $target "
    "FILTER(isIRI(?a) && isIRI(?b) && ?a != ?b && ?a != $entity && ?b != $entity "
    "&& ?a != $target && ?b != $target) }",
    f"SELECT ?p ?r {{ {EITHER('$entity', '?p', '?a')} ?b ns:p ?a . ?b ?r $target "
    "FILTER(isIRI(?a) && isIRI(?b) && ?a != ?b && ?a != $entity && ?b != $entity "
    "&& ?a != $target && ?b != $target && $entity != $target) }",
]
DIFFER = "?a != $entity && ?a != $target && $entity != $target"
ALL_DIFFER = DIFFER + " && ?b != ?a && ?b != $entity && ?b != $target"
# Beside the shipped paths: one-way hops, blank nodes on one side, and steps that share a key.
SIMPLE = [
    "SELECT ?p { $target ?p $entity FILTER($entity != $target) }",
    f"SELECT (COUNT(*) AS ?value) {{ {EITHER('$entity', '?p', '?a')} ?a ?q $target "
    f"FILTER(isIRI(?a) && {DIFFER}) }}",
    f"SELECT ?r ?p (COUNT(*) AS ?value) {{ ?a ?p $entity . {EITHER('?a', '?q', '?b')} "
    f"?b ?r $target FILTER(isIRI(?a) && !isLiteral(?b) && {ALL_DIFFER}) }} GROUP BY ?r ?p",
    f"SELECT ?q (COUNT(*) AS ?value) {{ $entity ns:p ?a . ?a ?q ?b . $target ns:q ?b "
    f"FILTER(isIRI(?b) && {ALL_DIFFER}) }} GROUP BY ?q",
]
# Each is one small step outside the fragment. Planning it as a chain would give wrong answers.
NEAR_MISSES = [
    "SELECT ?p ?x { $entity ?p ?x }",
    "SELECT ?p { $entity ?p ?x . ?y ?q ?x }",
    "SELECT DISTINCT ?x { $entity ns:mixed/^ns:mixed ?x FILTER(isIRI(?x)) }",
    "SELECT DISTINCT ?x { $entity ns:p* ?x }",
    "SELECT ?x { $entity ns:p|ns:q ?x }",
    "SELECT ?p { ?a ?p $entity . ?b ?p ?a }",
    "SELECT ?p { $entity ?p $entity }",
    "SELECT ?a { $entity ns:p ?a . ?a ns:q $entity }",
    "SELECT ?a { $entity ns:p $target . $target ns:q ?a }",
    "SELECT ?a { $entity ns:p ?a FILTER(?a != $target) }",
    "SELECT ?a { $entity ns:p ?a FILTER(false) }",
    "SELECT ?a { $entity ns:p ?a FILTER(0) }",
    "SELECT ?a { $entity ns:p ?a FILTER(?a != ns:n1) }",
    "SELECT ?a { $entity ns:p ?a FILTER(?a = $entity) }",
    "SELECT ?a { $entity ns:p ?a } VALUES ?a { ns:n0 }",
    "SELECT ?a { $entity ns:p ?a OPTIONAL { ?a ns:q ?b } }",
    "SELECT ?a { { $entity ns:p ?a } UNION { $entity ns:q ?a } }",
    "SELECT ?a { $entity ns:p ?a { ?a ns:q ?b FILTER(?b != ?a) } }",
    "SELECT ?p (COUNT(DISTINCT ?b) AS ?value) { ?a ?p $entity . ?b ns:p ?a } GROUP BY ?p",
    "SELECT ?p (COUNT(*) AS ?value) { ?a ?p $entity } GROUP BY ?p HAVING (COUNT(*) > 1)",
    "SELECT DISTINCT ?p (COUNT(*) AS ?value) { ?a ?p $entity } GROUP BY ?p ?a",
    "SELECT ?p (2 * COUNT(*) AS ?value) { ?a ?p $entity } GROUP BY ?p",
    'SELECT ?d { { $entity ns:p ?a BIND("a" AS ?d) } UNION { ?a ns:p $entity BIND(1 AS ?d) } }',
]


def random_graph(seed):
    """Few nodes and a hub, so that cycles, self-loops and parallel edges are common."""
    random = np.random.default_rng(seed)
    nodes = [f"<{NS}n{n}>" for n in range(9)] + ["_:a", "_:b", f"<{NS}q>"]
    weights = np.array([6.0] + [1.0] * 11) / 17
    lines = []
    for predicate in random.choice([*PLAIN, MIXED, *PLAIN[:2] * 2], size=30 + 25 * seed):
        subject, object_ = random.choice(nodes, size=2, p=weights)
        lines.append(f"{subject} <{predicate}> {object_} .")
    lines += [f"{nodes[0]} <{predicate}> {nodes[1]} ." for predicate in PLAIN]
    lines += [f'{node} <{MIXED}> "shared" .' for node in nodes[::2]]
    return "\n".join(lines)


def random_rows(revision, seed, count=40):
    """Pairs, with up to three hidden edges each: mostly real ones, in either direction."""
    snapshot, random = revision.snapshot, np.random.default_rng(seed)
    entities, targets = random.integers(snapshot.node_count, size=(2, count))
    hidden = []
    for row, entity in enumerate(entities):
        hidden.append((row, entity, random.integers(len(snapshot.predicates)), targets[row]))
        edges = np.arange(snapshot.offsets[entity], snapshot.offsets[entity + 1])
        for edge in random.permutation(edges)[: random.integers(3)]:
            (predicate, backwards), other = (
                divmod(snapshot.steps[edge], 2),
                snapshot.neighbours[edge],
            )
            ends = (other, entity) if backwards else (entity, other)
            hidden.append((row, ends[0], predicate, ends[1]))
    return entities, targets, np.array(hidden)


def assert_engines_agree(revision, query, *rows, **options):
    planned = extract(revision, query, *rows, **options)
    oracle = extract(revision, query, *rows, **options, engine="oxigraph")
    assert planned.keys == oracle.keys, query.text
    np.testing.assert_array_equal(planned.matrix.toarray(), oracle.matrix.toarray(), query.text)
    assert planned.matrix.dtype == oracle.matrix.dtype == np.float32
    return planned


@pytest.mark.parametrize("seed", range(3))
def test_planned_queries_give_what_oxigraph_gives(make_base, monkeypatch, seed):
    revision, library = make_base({"graph.nt": random_graph(seed)}).revision, QueryLibrary()
    entities, targets, hidden = random_rows(revision, seed)
    if seed == 1:
        monkeypatch.setattr(arrays, "PIECE", 40)
        monkeypatch.setattr("kb.query.sparse.edges.HUB_DEGREE", 5)
    without = [NS + "film.film.genre"] * (seed == 2)
    for query in [*map(library.get, SHIPPED), *map(library.parse, PLANNED)]:
        assert prepare_query(revision, query).plan, (
            query.text,
            prepare_query(revision, query).reason,
        )
        block = assert_engines_agree(
            revision, query, entities, targets, hidden=hidden, without=without
        )
        assert block.keys or seed < 2, query.text


@pytest.mark.parametrize("is_cramped", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_path_kernel_gives_what_oxigraph_gives(make_base, monkeypatch, seed, is_cramped):
    revision, library = make_base({"graph.nt": random_graph(seed)}).revision, QueryLibrary()
    entities, targets, hidden = random_rows(revision, seed)
    monkeypatch.setattr(counting, "_FEWEST_EDGES", 0)
    monkeypatch.setattr("kb.query.sparse.engine.Walker", None)
    if is_cramped:
        monkeypatch.setattr(counting, "_ROOM_PER_EDGE", dict.fromkeys((1, 2, 3), 0))
        monkeypatch.setattr(batches, "_FEWEST_EDGES", 1)
        monkeypatch.setattr(arrays, "PIECE", 60)
        monkeypatch.setattr("kb.query.sparse.edges.HUB_DEGREE", 5)
    without = [NS + "film.film.genre"] * (seed == 2)
    for query in [*map(library.get, SHIPPED[:3]), *map(library.parse, SIMPLE)]:
        assert prepare_query(revision, query).plan, query.text
        for options in ({"hidden": hidden}, {"judging": revision.relations.get(NS + "q")}):
            block = assert_engines_agree(
                revision, query, entities, targets, without=without, **options
            )
            assert block.matrix.has_canonical_format
            assert block.keys or seed < 2, query.text


def test_the_path_kernel_keeps_to_the_limit_on_features(make_base, monkeypatch):
    revision = make_base({"graph.nt": random_graph(2)}).revision
    run = partial(extract, revision, QueryLibrary().get("paths3"), *random_rows(revision, 2)[:2])
    widest = np.diff(run().matrix.indptr).max()
    monkeypatch.setattr(limits, "MAX_FEATURES_PER_ROW", widest)
    run()
    monkeypatch.setattr(limits, "MAX_FEATURES_PER_ROW", widest - 1)
    with pytest.raises(QueryError, match="answers"):
        run()


def test_near_misses_are_left_to_oxigraph(make_base):
    revision = make_base({"graph.nt": random_graph(1)}).revision
    for text in NEAR_MISSES:
        assert prepare_query(revision, QueryLibrary().parse(text)).plan is None, text


def simple_paths(revision, entity, target, hidden):
    """Every simple path of up to three edges, as (nodes, steps)."""
    snapshot = revision.snapshot
    edges = {
        (subject, number, object_)
        for number, iri in enumerate(snapshot.predicates)
        if iri not in (NS + "base.x", NS + "type.object.type")
        for subject, object_ in zip(*snapshot.edges(iri), strict=True)
    } - set(map(tuple, hidden))
    moves = [(s, (snapshot.predicates[p], False), o) for s, p, o in edges]
    moves += [(o, (snapshot.predicates[p], True), s) for s, p, o in edges]
    stack = [((entity,), ())]
    while stack:
        nodes, steps = stack.pop()
        if nodes[-1] == target:
            yield nodes, steps
        elif len(steps) < 3:
            onward = [move for move in moves if move[0] == nodes[-1] and move[2] not in nodes]
            stack += [((*nodes, end), (*steps, step)) for _, step, end in onward]


def key_of(steps):
    return "\t".join(('"^"' if backwards else "") + f"\t<{iri}>" for iri, backwards in steps)


@pytest.mark.parametrize("length", [1, 2, 3])
def test_the_shipped_path_queries_count_simple_paths_and_show_them(make_base, length):
    revision = make_base({"graph.nt": random_graph(2)}).revision
    entities, targets, hidden = random_rows(revision, seed=5, count=25)
    query = QueryLibrary().get(f"paths{length}")
    block = extract(revision, query, entities, targets, hidden=hidden)
    assert block.matrix.sum() > 10
    for row, counts in enumerate(block.matrix.toarray()):
        own = hidden[hidden[:, 0] == row]
        paths = simple_paths(revision, entities[row], targets[row], own[:, 1:])
        paths = [path for path in paths if len(path[1]) == length]
        found = {key: count for key, count in zip(block.keys, counts, strict=True) if count}
        assert found == Counter(key_of(steps) for _, steps in paths)
        for key in list(found)[:2]:
            shown = find_path_examples(
                revision, query, key, entities[row], targets[row], own, limit=99
            )
            expected = sorted(path for path in paths if key_of(path[1]) == key)
            assert sorted((example.nodes, example.steps) for example in shown) == expected


def test_sampled_cup_pairs_count_as_on_oxigraph(cup_base):
    revision = cup_base.revision
    relation = revision.relations.get("profession")
    pairs = revision.relations.stored_pairs(relation)
    pairs = pairs[np.random.default_rng(0).choice(len(pairs), 4)]
    number = revision.snapshot.predicate_numbers[relation.predicate]
    hidden = [(row, entity, number, target) for row, (entity, target) in enumerate(pairs)]
    for name in ("paths1", "paths2", "paths3"):
        block = assert_engines_agree(revision, QueryLibrary().get(name), *pairs.T, hidden=hidden)
    assert block.matrix.sum() > 100
