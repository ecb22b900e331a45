"""One feature of a query, said in words and written as a query of its own."""

from __future__ import annotations

from itertools import combinations, pairwise
from typing import NamedTuple

from kb.query.extraction import describe
from kb.query.prepare import prepare_query
from kb.query.syntax.feature_query import FeatureQuery
from kb.query.syntax.terms import node_iri, readable
from kb.query.syntax.tokens import places
from kb.revision import Revision

Step = tuple[str, bool]


class Condition(NamedTuple):
    """`words` are said of the entity. `pattern` is SPARQL, a line each, about ?entity and ?target.

    For a plain chain of edges, `steps` has each predicate and whether it is taken backwards.
    """

    words: str
    pattern: list[str]
    steps: tuple[Step, ...] = ()
    is_count: bool = False
    """Whether it is about how many edges of one kind the entity has."""


def condition_of(
    revision: Revision, query: FeatureQuery, key: str, test: tuple[str, float] | None = None
) -> Condition:
    """That the feature is there; with a `test` such as (">=", 5), that its number passes it."""
    terms, plan = (
        dict(zip(_key_variables(query), key.split("\t"), strict=False)),
        prepare_query(revision, query).plan,
    )
    amount = "" if test is None else f"{'at least' if test[0] == '>=' else 'under'} {test[1]:g}"
    steps: list[Step] = []
    for hop in plan.hops if plan else ():
        fitting = [
            (arm.predicate or node_iri(terms.get(arm.variable or "", "")), arm.backwards)
            for arm in hop.arms
            if all(
                arm.constants.get(v, "") == terms[v]
                for v in (hop.variables - {arm.variable}) & terms.keys()
            )
        ]
        if len(fitting) == 1 and (predicate := fitting[0][0]):
            steps.append((predicate, fitting[0][1]))
    if not plan or len(steps) < len(plan.hops) or set(plan.key_nodes) - {len(steps)}:
        name = describe(revision, query, [key])[0]
        tests = [f"?{v} = {term}" if term else f"!BOUND(?{v})" for v, term in terms.items()]
        tests += [f"?value {test[0]} {test[1]!r}"] if test and "value" in query.variables else []
        lines = [f"#+ use: {query.name}", *(f"FILTER({one})" for one in tests)]
        return Condition(f'has {amount}{" for " * bool(test)}"{name}"', lines)

    end = terms[plan.hops[-1].node] if plan.key_nodes else "?target" if plan.is_pair else "?end"
    pattern, wording = path_pattern(steps, "?entity", end), revision.wording
    if len(steps) == 1 and plan.key_nodes:
        pattern = pattern[:1]
    if test and not plan.key_nodes and not plan.is_pair:
        inner, having = " ".join(pattern), f"HAVING(COUNT(*) {test[0]} {test[1]:g})"
        pattern = [f"{{ SELECT ?entity {{ {inner} }} GROUP BY ?entity {having} }}"]
        words = wording.counted(*steps[-1], amount)
    elif end == "?end":
        words = wording.counted(*steps[-1], "one or more")
    else:
        words = wording.phrase(*steps[-1], "{}" if plan.is_pair else readable(revision, [end])[end])
    for step in reversed(steps[:-1]):
        words = wording.phrase(*step, f"something that {words}")
    return Condition(words, pattern, tuple(steps), len(steps) == 1 and end == "?end")


def path_pattern(steps: list[Step] | tuple[Step, ...], start: str, end: str) -> list[str]:
    """The lines that match a simple path."""
    middle = [f"?n{number}" for number in range(1, len(steps))]
    nodes = [start, *middle, end]
    lines = [
        f"{far} <{predicate}> {near} ." if backwards else f"{near} <{predicate}> {far} ."
        for (near, far), (predicate, backwards) in zip(pairwise(nodes), steps, strict=True)
    ]
    lines += [f"FILTER(isIRI({node}) || isBlank({node}))" for node in middle]
    return [*lines, f"FILTER({' && '.join(f'{a} != {b}' for a, b in combinations(nodes, 2))})"]


def _key_variables(query: FeatureQuery) -> list[str]:
    """The selected variables that name a feature, in order."""
    found, previous = [], ""
    for at, place in places(query.tokens).items():
        token = query.tokens[at]
        if token.symbol == "{":
            break
        if token.symbol == "*" and place.context == "clause":
            found = sorted(query.variables)
        elif token.variable and (place.context == "clause" or previous == "AS"):
            found.append(token.variable)
        previous = token.symbol
    return [name for name in found if name not in ("entity", "target", "value", "unread")]
