"""Put the stored queries that a query uses in their places, as subqueries."""

from __future__ import annotations

from collections.abc import Mapping

from kb.errors import QueryError
from kb.query.syntax.feature_query import FeatureQuery, Use
from kb.query.syntax.tokens import AGGREGATES, Token, code, iri_of, join, places, prologue, tokenize


def compose(query: FeatureQuery, prefixes: Mapping[str, str]) -> list[Token]:
    """The query's tokens with every `#+ use:` filled in. `prefixes` are those known to all."""
    if not query.uses:
        return query.tokens
    where = places(query.tokens)
    tokens = list(query.tokens)
    for position, use in query.uses.items():
        before = max((at for at in where if at < position), default=None)
        if before is None or (tokens[before].symbol != "{" and where[before].context != "pattern"):
            problem = "`#+ use:` stands for a subquery. Move it between the braces of WHERE."
            raise QueryError.at(query.origin, tokens[position].line, problem)
        tokens[position] = tokens[position]._replace(text=_subquery(use, prefixes))
    return tokenize(join(tokens), query.origin)


def standalone(tokens: list[Token], prefixes: Mapping[str, str]) -> list[Token]:
    """The query with full IRIs, and without its declarations and comments."""
    declared, start = prologue(tokens)
    known = {**prefixes, **declared}
    return [
        token._replace(kind="iri", text=f"<{iri}>") if (iri := iri_of(token, known)) else token
        for token in tokens[start:]
        if token.kind != "comment"
    ]


def has_base(tokens: list[Token]) -> bool:
    return any(token.symbol == "BASE" for token in tokens)


def _subquery(use: Use, prefixes: Mapping[str, str]) -> str:
    if use.query.form != "SELECT" or has_base(use.query.tokens):
        problem = "another query uses this one, so it must be a SELECT, with no BASE."
        raise QueryError.at(use.query.origin, None, problem)
    tokens = standalone(compose(use.query, prefixes), prefixes)
    if use.subject == "entity":
        return f"{{ {join(tokens)} }}"
    # LATERAL asks the subquery once for each value of the subject, so counts and limits hold.
    renamed = {"entity": f"?{use.subject}", use.subject: f"?{use.subject}__inner"}
    tokens = [token._replace(text=renamed.get(token.variable, token.text)) for token in tokens]
    return f"LATERAL {{ {_projecting(tokens, use.subject)} }}"


def _projecting(tokens: list[Token], variable: str) -> str:
    """A subquery sees an outer variable only if each SELECT on the way names it."""
    texts = [token.text for token in tokens]
    where = places(tokens)
    for select in (at for at in code(tokens) if tokens[at].symbol == "SELECT"):
        own = [at for at, place in where.items() if place.group == where[select].group]
        clause = [at for at in own if where[at].context == "clause"]
        symbols = [tokens[at].symbol for at in clause]
        head = clause[: symbols.index("{")]
        if "*" not in symbols and all(tokens[at].variable != variable for at in head):
            texts[head[symbols[1] in ("DISTINCT", "REDUCED")]] += f" ?{variable} "
        if "GROUP" in symbols:
            texts[clause[symbols.index("GROUP") + 1]] += f" ?{variable} "
        elif any(tokens[at].symbol in AGGREGATES for at in own):
            texts[clause[symbols.index("}")]] += f" GROUP BY ?{variable} "
    return "".join(texts)
