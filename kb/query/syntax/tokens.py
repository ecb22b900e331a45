"""Split SPARQL into tokens, so that edits never touch the inside of a string, IRI or comment."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from kb.errors import QueryError
from kb.query.limits import MAX_NESTING, MAX_QUERY_CHARACTERS

_LETTER = r"\w\u00b7\u0300-\u036f\u203f\u2040"
_LOCAL = rf"(?:[{_LETTER}:%-]|\\.)"
_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    |(?P<comment>\#[^\r\n]*)
    |(?P<string>\"\"\"(?:[^"\\]|\\.|"(?!""))*+\"\"\"|'''(?:[^'\\]|\\.|'(?!''))*+'''
        |"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')
    |(?P<unclosed>["'].*)
    |(?P<iri><(?:[^<>"{{}}|^`\\\x00-\x20]|\\[uU])*+>)
    |(?P<variable>[?$][{_LETTER}]+)
    |(?P<blank>_:[{_LETTER}-]+)
    |(?P<name>(?:[^\W\d_][{_LETTER}.-]{{0,200}}+(?<!\.))?:(?:\.*+{_LOCAL})*+)
    |(?P<word>\d*+\.(?:\d+|(?<=\d\.)(?=[eE][+-]?\d))(?:[eE][+-]?\d+)?|\d++[eE][+-]\d+|@?\w+)
    |(?P<mark>.)""",
    re.VERBOSE | re.DOTALL,
)
AGGREGATES = {"COUNT", "SUM", "MIN", "MAX", "AVG", "SAMPLE", "GROUP_CONCAT"}
_OPENING, _CLOSING = ("{", "(", "["), ("}", ")", "]")


class Token(NamedTuple):
    kind: str
    text: str
    line: int

    @property
    def symbol(self) -> str:
        """A keyword in capitals or a punctuation mark; empty for any other token."""
        return self.text.upper() if self.kind in ("word", "mark") else ""

    @property
    def variable(self) -> str:
        return self.text[1:] if self.kind == "variable" else ""


def tokenize(text: str, origin: str) -> list[Token]:
    """Joined, the tokens give `text` back. `origin` names the query in errors."""
    check_size(len(text), origin)
    if "\0" in text:
        raise QueryError.at(origin, None, "the query holds a NUL byte. Save it as UTF-8.")
    tokens, line, depth = [], 1, 0
    for match in _TOKEN.finditer(text):
        token = Token(str(match.lastgroup), match[0], line)
        depth += (token.symbol in _OPENING) - (token.symbol in _CLOSING)
        if depth > MAX_NESTING:
            problem = f"brackets nest more than {MAX_NESTING} deep. Flatten the query."
            raise QueryError.at(origin, line, problem)
        tokens.append(token)
        line += token.text.count("\n")
    return tokens


def check_size(characters: int, origin: str) -> None:
    if characters > MAX_QUERY_CHARACTERS:
        problem = f"the query is longer than {MAX_QUERY_CHARACTERS:,} characters. Split it."
        raise QueryError.at(origin, None, problem)


def join(tokens: Iterable[Token]) -> str:
    return "".join(token.text for token in tokens)


def for_oxigraph(token: Token) -> str:
    """Oxigraph's parser takes only one bare dot in a prefixed name, and Freebase's have two."""
    if token.kind != "name":
        return token.text
    prefix, _, local = token.text.partition(":")
    return prefix + ":" + re.sub(r"\\.|\.", lambda dot: "\\" + dot[0][-1], local)


def code(tokens: Sequence[Token]) -> list[int]:
    """The positions of the tokens that are neither space nor comment."""
    return [at for at, token in enumerate(tokens) if token.kind not in ("space", "comment")]


def prologue(tokens: Sequence[Token]) -> tuple[dict[str, str], int]:
    """The declared prefixes, and the position of the first token after the declarations."""
    prefixes = {}
    rest = code(tokens)[::-1]
    while len(rest) > 3 and tokens[rest[-1]].symbol in ("PREFIX", "BASE"):
        if tokens[rest.pop()].symbol == "PREFIX":
            name = tokens[rest.pop()].text
            prefixes[name.removesuffix(":")] = tokens[rest[-1]].text[1:-1]
        rest.pop()
    return prefixes, rest[-1] if rest else len(tokens)


def iri_of(token: Token, prefixes: Mapping[str, str]) -> str | None:
    if token.kind == "iri":
        return token.text[1:-1]
    prefix, _, local = token.text.partition(":")
    if token.kind == "name" and prefix in prefixes:
        return prefixes[prefix] + local.replace("\\", "")
    return None


Context = Literal["clause", "pattern", "negated", "expression", "list", "data"]


@dataclass(frozen=True)
class Place:
    """Where a token stands: in what kind of syntax, and inside the group that opens at `group`.

    A "clause" is the part of a query or subquery outside its WHERE group.
    """

    context: Context
    group: int = -1


def places(tokens: Sequence[Token]) -> dict[int, Place]:
    """The place of each token of code. A bracket belongs to what is around it."""
    found: dict[int, Place] = {}
    open_places = [Place("clause")]
    previous = announced = ""
    for at in code(tokens):
        symbol = tokens[at].symbol
        if symbol in ("}", ")") and len(open_places) > 1:
            open_places.pop()
        if symbol == "SELECT":
            open_places[-1] = replace(open_places[-1], context="clause")
        here = open_places[-1]
        negated = previous == "!" and here.context == "pattern"
        found[at] = replace(here, context="negated") if negated else here
        if symbol in ("FILTER", "BIND", "VALUES"):
            announced = symbol
        elif symbol == "{":
            is_data = announced == "VALUES"
            open_places.append(Place("data", here.group) if is_data else Place("pattern", at))
            announced = ""
        elif symbol == "(":
            context = found[at].context
            if previous == "IN":
                context = "list"
            elif announced == "VALUES":
                context = "data"
            elif announced or context in ("clause", "list"):
                context, announced = "expression", ""
            open_places.append(Place(context, here.group))
        previous = symbol
    return found
