"""Common slips in a query that fails to parse. Oxigraph blames a later line for most of them."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches

from kb.query.syntax.tokens import AGGREGATES, Token, places, prologue

_FORMS = ("SELECT", "ASK", "CONSTRUCT", "DESCRIBE", "PREFIX", "BASE")
_CLOSES = {")": "(", "}": "{", "]": "["}


def find_slip(tokens: list[Token]) -> tuple[int, str] | None:
    """The line and the cause."""
    slips = [*_of_form(tokens), *_of_brackets(tokens)] or list(_of_selections(tokens))
    return next(((token.line, problem) for token, problem in slips), None)


def _of_form(tokens: list[Token]) -> Iterator[tuple[Token, str]]:
    for first in tokens[prologue(tokens)[1] :][:1]:
        if first.symbol not in _FORMS:
            close = get_close_matches(first.symbol, _FORMS, 1) or [
                "SELECT, ASK, CONSTRUCT or DESCRIBE"
            ]
            yield (
                first,
                f"syntax error: a query cannot start with {first.text[:30]}. Write {close[0]}.",
            )


def _of_brackets(tokens: list[Token]) -> Iterator[tuple[Token, str]]:
    opened: list[Token] = []
    for token in tokens:
        if token.symbol in _CLOSES.values():
            opened.append(token)
        elif token.symbol in _CLOSES:
            if not any(one.symbol == _CLOSES[token.symbol] for one in opened):
                yield token, f"syntax error: this {token.text} closes nothing. Remove it."
                return
            if opened[-1].symbol != _CLOSES[token.symbol]:
                break
            opened.pop()
    for token in opened[-1:]:
        yield token, f"syntax error: the {token.text} on this line is never closed. Close it."


def _of_selections(tokens: list[Token]) -> Iterator[tuple[Token, str]]:
    where = places(tokens)
    for select in (at for at in where if tokens[at].symbol == "SELECT"):
        own = [
            at for at, place in where.items() if place.group == where[select].group and at > select
        ]
        symbols = [tokens[at].symbol for at in own]
        head = own[: symbols.index("{")] if "{" in symbols else own
        plain = [tokens[at] for at in head if where[at].context == "clause"]
        for comma in (token for token in plain if token.symbol == ","):
            yield comma, "syntax error: SELECT takes no commas. Put spaces between its variables."
        keys = (
            {tokens[at].variable for at in own[symbols.index("GROUP") :]}
            if "GROUP" in symbols
            else set()
        )
        if keys or AGGREGATES.intersection(symbols):
            for token in (one for one in plain if one.variable and one.variable not in keys):
                yield (
                    token,
                    f"{token.text} is selected beside an aggregate. Add GROUP BY {token.text}.",
                )
