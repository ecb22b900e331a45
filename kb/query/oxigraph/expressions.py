"""Rewrite a query's expressions, so that arithmetic is right and a failure can be seen.

Oxigraph leaves some plain decimal arithmetic unbound, such as 1/3*2.5 and 0/2.5.
"""

from __future__ import annotations

from collections.abc import Iterator

from kb.query.oxigraph.worker import PRODUCT
from kb.query.syntax.tokens import AGGREGATES, Token, code, places

FAILED = "<urn:triplescore:failed>"
_OPENING, _CLOSING = ("(", "{", "["), (")", "}", "]")
_NO_OPERANDS = {"AS", "DISTINCT", "IN", "NOT"}
# Whoever asks about a variable in one of these expects that it may be unbound.
_TOLERANT = {"BOUND", "COALESCE", "COUNT"}


class _Code:
    """The tokens that are code, numbered from 0, with where each bracket closes."""

    def __init__(self, tokens: list[Token]) -> None:
        self.positions, where = code(tokens), places(tokens)
        self.tokens = [tokens[at] for at in self.positions]
        self.symbols = [token.symbol for token in self.tokens] + ["", ""]
        self.in_expression = [where[at].context in ("expression", "list") for at in self.positions]
        self.closing: dict[int, int] = {}
        opened = []
        for at, symbol in enumerate(self.symbols):
            if symbol in _OPENING:
                opened.append(at)
            elif symbol in _CLOSING and opened:
                self.closing[opened.pop()] = at
        # Adjacent tokens stay adjacent, as in "<=" and "^^".
        ends = [*self.positions, len(tokens)][1:]
        self.texts = [
            tokens[at].text + " " * (end > at + 1)
            for at, end in zip(self.positions, ends, strict=True)
        ]

    def text(self, start: int, end: int) -> str:
        return "".join(self.texts[start:end])

    def operand_end(self, at: int) -> int:
        """Where the operand that starts here ends; `at` if none does."""
        if at >= len(self.tokens):
            return at
        if at in self.closing:
            return self.closing[at] + 1
        token, after = self.tokens[at], at + 1
        if token.kind == "mark" or token.symbol in _NO_OPERANDS:
            return at
        if token.kind == "string" and self.symbols[after] == "^":
            return after + 3
        is_call = token.kind != "variable" and self.symbols[after] == "(" and after in self.closing
        return self.closing[after] + 1 if is_call else after

    def factors(self, at: int) -> Iterator[tuple[int, int]]:
        while (end := self.operand_end(first := at + (self.symbols[at] in ("-", "+")))) > first:
            yield at, end
            if self.symbols[end] not in ("*", "/"):
                return
            at = end + 1

    def safe(self, start: int, end: int) -> str:
        parts, at = [], start
        while at < end:
            text, at = self.safe_at(at) or (self.texts[at], at + 1)
            parts.append(text)
        return "".join(parts)

    def safe_at(self, at: int) -> tuple[str, int] | None:
        """The product or the mean that starts here, with floats to fall back on, and its end."""
        is_start = (
            self.in_expression[at] and self.operand_end(at) > at and self.symbols[at - 1] != "^"
        )
        factors = list(self.factors(at)) if is_start else []
        if not factors or "{" in self.symbols[at : factors[-1][1]]:
            return None
        end = factors[-1][1]
        if len(factors) > 1:
            signs = "".join(self.symbols[last] for _, last in factors[:-1])
            each = ", ".join(self.safe_operand(*factor) for factor in factors)
            return f'COALESCE({self.text(at, end)}, {PRODUCT}("{signs}", {each})) ', end
        return self.safe_operand(at, end), end

    def safe_operand(self, start: int, end: int) -> str:
        first = next((at for at in range(start, end) if self.symbols[at] == "("), None)
        if first is None:
            return self.text(start, end)
        inner = f"{self.text(start, first + 1)}{self.safe(first + 1, end - 1)}) "
        if self.symbols[start] != "AVG":
            return inner
        distinct = self.symbols[first + 1] == "DISTINCT"
        floats = f'{PRODUCT}("", {self.safe(first + 1 + distinct, end - 1)})'
        return f"COALESCE({inner}, AVG({'DISTINCT ' * distinct}{floats})) "


def _replaced(tokens: list[Token], source: _Code, changes: dict[tuple[int, int], str]) -> str:
    texts = [token.text for token in tokens]
    for (start, end), text in changes.items():
        first, last = source.positions[start], source.positions[end - 1] + 1
        texts[first:last] = [text, *[""] * (last - first - 1)]
    return "".join(texts)


def with_safe_arithmetic(tokens: list[Token]) -> str:
    source, changes, at = _Code(tokens), {}, 0
    while at < len(source.tokens):
        text, end = source.safe_at(at) or ("", at + 1)
        if "COALESCE" in text:
            changes[at, end] = text
        at = end
    return _replaced(tokens, source, changes)


def with_failures_marked(tokens: list[Token]) -> str:
    """An expression behind ?value that fails although it has all its inputs gives `FAILED`."""
    source = _Code(tokens)
    names = [token.variable for token in source.tokens]
    tolerated = {
        name
        for at, end in source.closing.items()
        if source.symbols[at - 1] in _TOLERANT
        for name in names[at:end]
        if source.symbols[at - 1] == "COALESCE" or end - at <= 3
    }
    bindings = [
        (names[end - 1], at + 1, end - 2)
        for at, end in source.closing.items()
        if source.symbols[at] == "(" and source.symbols[end - 2] == "AS"
    ]
    pending, changes = {"value"} - tolerated, {}
    while pending:
        wanted = pending.pop()
        for name, start, end in bindings:
            symbols, inputs = set(source.symbols[start:end]), set(names[start:end]) - {""}
            if name != wanted or (start, end) in changes or "{" in symbols:
                continue
            has = "COUNT(?{}) > 0" if symbols & AGGREGATES else "BOUND(?{})"
            complete = " && ".join(map(has.format, sorted(inputs))) or "true"
            changes[start, end] = (
                f"COALESCE({source.text(start, end)}, IF({complete}, {FAILED}, 1/0))"
            )
            pending |= inputs - tolerated
    return _replaced(tokens, source, changes)
