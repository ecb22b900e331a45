"""Recognise, in rdflib's algebra, the queries that are one chain of edges.

docs/queries.md states the fragment. Whatever is not matched exactly is left to Oxigraph.
"""

from __future__ import annotations

from collections.abc import Iterator
from threading import Lock
from typing import Any

import pyoxigraph as ox
from rdflib import BNode, Literal, URIRef, Variable, paths
from rdflib.plugins.sparql import algebra, operators, parser
from rdflib.plugins.sparql.parserutils import CompValue

from kb.query.sparse.plan import Arm, Hop, Plan, PropertyPath

# A triple pattern, and the constants that are bound beside it.
_Pattern = tuple[tuple[Any, Any, Any], dict[str, str]]

# rdflib's parser fails at random if two threads are its first users.
_parsing = Lock()
_NODE_TESTS = {
    frozenset({"Builtin_isIRI"}): ["literal", "triple", "blank"],
    frozenset({"Builtin_isIRI", "Builtin_isBLANK"}): ["literal", "triple"],
}


class Unplannable(Exception):
    """The message says what takes the query out of the fragment."""


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Unplannable(otherwise)


def plan_query(sparql: str) -> Plan:
    try:
        with _parsing:
            syntax = parser.parseQuery(sparql)
        selects_all = not syntax[1].projection
        algebra.traverse(syntax[1], visitPre=_keep_constant_filter)
        top = algebra.translateQuery(syntax).algebra.p
    except Exception as error:  # rdflib raises bare exceptions for syntax that it lacks
        raise Unplannable("it has syntax that only Oxigraph reads") from error
    distinct = top.name == "Distinct"
    top = top.p if distinct else top
    _require(top.name == "Project", "it has LIMIT, OFFSET or REDUCED")
    selected = [str(variable) for variable in top.PV]
    # rdflib has no order for `SELECT *`; Oxigraph's is alphabetical.
    selected = sorted(selected) if selects_all else selected
    key = [name for name in selected if name not in ("entity", "target", "value")]
    body = _counted_body(top.p, key) if "value" in selected else top.p
    conditions = list(_operands(body.expr, "And")) if body.name == "Filter" else []
    hops = _chain(list(_links(body.p if body.name == "Filter" else body)))
    plan = Plan(hops, key, different=[], counted="value" in selected or not distinct)
    for condition in conditions:
        _add_condition(plan, condition)

    bound = [name for hop in hops for name in (hop.node, *hop.variables)] + ["entity"]
    _require(len(bound) == len(set(bound)), "a variable is used twice")
    _require(set(key) <= set(bound), "a selected variable is never bound")
    _require(plan.is_pair or "target" not in bound, "$target is not the end of the chain")
    has_paths = any(hop.path for hop in hops)
    _require(not (has_paths and plan.counted), "it counts the matches of a property path")
    _require(not _may_be_empty(hops[0].path), "its first property path may be empty")
    return plan


def _keep_constant_filter(node: Any) -> None:
    """rdflib loses `FILTER(false)` on the way to its algebra, unless it is wrapped."""
    if _name(node) == "Filter" and isinstance(operators.simplify(node.expr), Literal):
        node["expr"] = operators.not_(node.expr)


def _counted_body(node: Any, key: list[str]) -> Any:
    """The pattern under `(COUNT(*) AS ?value) ... GROUP BY` the selected variables."""
    reason = "?value is not COUNT(*) over the selected variables"
    names = {}
    while node.name == "Extend" and isinstance(node.expr, Variable):
        names[node.expr] = str(node.var)
        node = node.p
    _require(node.name == "AggregateJoin", reason)
    for aggregate in node.A:
        if names.get(aggregate.res) == "value":
            is_count = aggregate.name == "Aggregate_Count" and not aggregate.distinct
            _require(is_count and aggregate.vars == "*", reason)
        else:
            is_kept = aggregate.name == "Aggregate_Sample"
            _require(is_kept and str(aggregate.vars) == names.get(aggregate.res), reason)
    groups = node.p.expr or []
    _require(len(names) == len(node.A) and "value" in names.values(), reason)
    _require(all(isinstance(group, Variable) for group in groups), reason)
    _require({str(group) for group in groups} - {"entity", "target"} == set(key), reason)
    return node.p.p


def _links(node: Any) -> Iterator[list[_Pattern]]:
    """Each link of the chain, as its alternative triple patterns."""
    if node.name == "Join":
        yield from _links(node.p1)
        yield from _links(node.p2)
    elif node.name == "BGP":
        for triple in node.triples:
            yield [(triple, {})]
    else:
        _require(node.name == "Union", "it has more than triple patterns, UNION and FILTER")
        yield [_pattern(node.p1), _pattern(node.p2)]


def _pattern(node: Any) -> _Pattern:
    constants = {}
    while node.name == "Extend" and isinstance(node.expr, Literal):
        _require(not node.expr.datatype and not node.expr.language, "it binds more than a string")
        constants[str(node.var)] = str(ox.Literal(str(node.expr)))
        node = node.p
    _require(node.name == "BGP" and len(node.triples) == 1, "a side of a UNION is not one edge")
    return node.triples[0], constants


def _ends(pattern: _Pattern) -> list[str]:
    subject, _, object_ = pattern[0]
    ends = [subject, object_]
    _require(all(isinstance(end, Variable | BNode) for end in ends), "it names a fixed node")
    return [str(end) if isinstance(end, Variable) else end.n3() for end in ends]


def _chain(links: list[list[_Pattern]]) -> list[Hop]:
    reason = "its patterns are not one chain from $entity"
    hops, here = [], "entity"
    _require(links, reason)
    while links:
        onward = [link for link in links if here in _ends(link[0])]
        _require(len(onward) == 1, reason)
        links = [link for link in links if link is not onward[0]]
        others = {end for pattern in onward[0] for end in _ends(pattern)} - {here}
        _require(len(others) == 1, reason)
        there = others.pop()
        _require(all(set(_ends(pattern)) == {here, there} for pattern in onward[0]), reason)
        hops.append(_hop(onward[0], there))
        here = there
    return hops


def _hop(link: list[_Pattern], node: str) -> Hop:
    arms = []
    for pattern in link:
        (_, predicate, _), constants = pattern
        backwards = _ends(pattern)[0] == node
        if isinstance(predicate, Variable):
            arms.append(Arm(backwards, None, str(predicate), constants))
            continue
        path = _path(predicate, backwards)
        if path[0] != "step":
            _require(len(link) == 1, "a side of a UNION is a property path")
            return Hop(node, [], path, among=[], excluded=[], never=[])
        arms.append(Arm(path[2], path[1], None, constants))
    _require(len({arm.backwards for arm in arms}) == len(arms), "a UNION goes one way twice")
    return Hop(node, arms, None, among=[], excluded=[], never=[])


def _path(path: Any, backwards: bool) -> PropertyPath:
    if isinstance(path, URIRef):
        return ["step", str(path), backwards]
    if isinstance(path, paths.InvPath):
        return _path(path.arg, not backwards)
    if isinstance(path, paths.MulPath):
        return [path.mod, _path(path.path, backwards)]
    _require(isinstance(path, paths.SequencePath | paths.AlternativePath), "it negates a path")
    parts = [_path(part, backwards) for part in path.args]
    if isinstance(path, paths.AlternativePath):
        return ["|", *parts]
    return ["/", *(reversed(parts) if backwards else parts)]


def _may_be_empty(path: PropertyPath | None) -> bool:
    if path is None or path[0] == "step":
        return False
    parts = map(_may_be_empty, path[1:])
    return path[0] in "*?" or (all(parts) if path[0] == "/" else any(parts))


def _operands(expression: Any, operator: str) -> Iterator[Any]:
    if _name(expression) == f"Conditional{operator}Expression":
        for operand in (expression.expr, *(expression.other or ())):
            yield from _operands(operand, operator)
    else:
        yield expression


def _name(expression: Any) -> str:
    return expression.name.replace("isURI", "isIRI") if isinstance(expression, CompValue) else ""


def _add_condition(plan: Plan, condition: Any) -> None:
    reason = "a FILTER is not a test of a predicate, of a node's kind, or that two nodes differ"
    nodes = [Variable("entity"), *(Variable(hop.node) for hop in plan.hops)]

    def rule_out(node: Any, kinds: list[str]) -> None:
        _require(node in nodes[1:] and node != Variable("target"), reason)
        plan.hops[nodes.index(node) - 1].never.extend(kinds)

    def differ(*pair: Any) -> None:
        _require(all(node in nodes for node in pair) and pair[0] != pair[1], reason)
        plan.different.append(sorted(map(nodes.index, pair)))

    negated = condition.expr if _name(condition) == "UnaryNot" else None
    if _name(negated) == "Builtin_isLITERAL":
        rule_out(condition.expr.arg, ["literal"])
    elif _name(negated) == "Builtin_sameTerm":
        differ(condition.expr.arg1, condition.expr.arg2)
    elif _name(condition) != "RelationalExpression":
        tests = list(_operands(condition, "Or"))
        kinds = frozenset(map(_name, tests))
        _require(kinds in _NODE_TESTS and all(test.arg == tests[0].arg for test in tests), reason)
        rule_out(tests[0].arg, _NODE_TESTS[kinds])
    elif condition.op == "!=" and isinstance(condition.other, Variable):
        differ(condition.expr, condition.other)
    else:
        iris = condition.other if isinstance(condition.other, list) else [condition.other]
        tested = {str(condition.expr)} if isinstance(condition.expr, Variable) else None
        hops = [hop for hop in plan.hops if {arm.variable for arm in hop.arms} == tested]
        _require(hops and all(isinstance(iri, URIRef) for iri in iris), reason)
        if condition.op in ("IN", "="):
            hops[0].among.append(list(map(str, iris)))
        else:
            _require(condition.op in ("NOT IN", "!="), reason)
            hops[0].excluded.extend(map(str, iris))
