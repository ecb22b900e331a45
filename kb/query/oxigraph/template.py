"""Turn a query as written into plain SPARQL, with slots for the variables to be bound."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from kb.query.oxigraph.expressions import with_failures_marked, with_safe_arithmetic
from kb.query.oxigraph.worker import slot
from kb.query.syntax.compose import compose
from kb.query.syntax.feature_query import FeatureQuery
from kb.query.syntax.roles import replace_roles
from kb.query.syntax.tokens import Token, for_oxigraph, places, tokenize
from kb.query.syntax.vocabulary import as_features_spell
from kb.revision import Revision


def template(
    query: FeatureQuery, revision: Revision, bound: Collection[str], *, for_features: bool = False
) -> str:
    tokens = compose(query, revision.profile.prefixes)
    if for_features:
        tokens = tokenize(with_failures_marked(as_features_spell(tokens, revision)), query.origin)
    tokens = replace_roles(tokens, revision, query.origin)
    tokens = tokenize(with_safe_arithmetic(tokens), query.origin)
    slots: dict[int, set[str]] = defaultdict(set)
    for group, variable in _groups_to_bind(tokens, bound):
        slots[group].add(variable)
    filled = {group: "".join(map(slot, sorted(variables))) for group, variables in slots.items()}
    text = "".join(for_oxigraph(token) + filled.get(at, "") for at, token in enumerate(tokens))
    # A DESCRIBE may have no group at all. Its values go at the end.
    return f"{text}\n{filled.get(-1, '')}"


def _groups_to_bind(tokens: list[Token], bound: Collection[str]) -> Iterator[tuple[int, str]]:
    """SPARQL works from the inside out, so each group that names a variable needs its value."""
    where = places(tokens)
    # The last group in a query's clauses is its WHERE; one before it is a CONSTRUCT template.
    groups = {place.group for place in where.values()}
    bodies = {
        place.group: at for at, place in where.items() if place.context == "clause" and at in groups
    }
    templates = {at for at in groups if at in where and where[at].context == "clause"}
    templates -= set(bodies.values())
    for at, place in where.items():
        if tokens[at].variable in bound:
            group = -1 if place.group in templates else place.group
            while group in bodies:
                group = bodies[group]
            yield group, tokens[at].variable
