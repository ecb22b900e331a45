"""Parse N-Triples, N-Quads or Turtle a statement at a time, so that a bad one can be skipped."""

from __future__ import annotations

import re
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import pyoxigraph as ox

from kb.errors import InputError
from kb.io.streams import MAX_LINE_BYTES, decode, line_blocks, long_lines
from kb.load.turtle import split_statement, take_statement

Reject = Callable[[int, bytes], None]

MAX_TRIPLE_TERMS = 500
SKIP_ADVICE = "Mend the line, or load the rest with --skip-bad-lines."

_GROUP = 256
_POSITION = re.compile(r"^Parser error (at|between) [^:]*: ")


def syntax_error(path: Path, line: int | None, message: str, advice: str) -> InputError:
    cause = _POSITION.sub("", message)[:200].rstrip(".")
    cause = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in cause)
    return InputError.at(path, line, f"{cause}. {advice}")


def is_too_nested(statement: bytes) -> bool:
    """Oxigraph recurses into triple terms, and would overflow the stack."""
    return statement.count(b"<<(") > MAX_TRIPLE_TERMS


class StatementReader:
    """With `reject`, a bad line goes there with its number instead of stopping the load."""

    def __init__(self, path: Path, syntax: ox.RdfFormat, base: str, reject: Reject | None) -> None:
        self._path, self._syntax, self._base, self._reject = path, syntax, base, reject
        self._prefixes = b""

    def lines(self, block_size: int) -> Iterator[bytes]:
        """Blocks of N-Quads from a format that has one statement a line."""
        for line, block in line_blocks(self._path, block_size):
            try:
                yield self._parse(block, [block[start:end] for start, end in long_lines(block)])
            except SyntaxError:
                yield self._sift(block.splitlines(keepends=True), line)

    def turtle(self, block_size: int) -> Generator[bytes]:
        rest, line = b"", 1
        for _, block in line_blocks(self._path, block_size):
            text, statements, end = rest + block, [], 0
            while match := take_statement(text, end):
                statements.append(match[0])
                end = match.end()
            yield self._sift(statements, line)
            rest, line = text[end:], line + text.count(b"\n", 0, end)
            if len(rest) > MAX_LINE_BYTES:
                problem = f"the statement is longer than {MAX_LINE_BYTES >> 20} MB. Close it."
                raise InputError.at(self._path, line, problem)
        yield self._sift([rest], line)

    def _parse(self, text: bytes, statements: list[bytes]) -> bytes:
        if any(map(is_too_nested, statements)):
            raise SyntaxError(f"it has more than {MAX_TRIPLE_TERMS} triple terms")
        parser = ox.parse(self._prefixes + text, self._syntax, base_iri=self._base)
        try:
            nquads = ox.serialize(parser, format=ox.RdfFormat.N_QUADS) or b""
        except MemoryError as error:
            raise SyntaxError(str(error)) from None
        self._base = parser.base_iri or self._base
        declared = (f"PREFIX {name}: <{iri}>\n" for name, iri in parser.prefixes.items())
        self._prefixes = "".join(declared).encode()
        return nquads

    def _sift(self, statements: list[bytes], line: int, group: int = _GROUP) -> bytes:
        """Parse in groups, and only the groups that fail one by one."""
        good = []
        for start in range(0, len(statements), group):
            some = statements[start : start + group]
            text = b"".join(some)
            try:
                good.append(self._parse(text, some))
            except SyntaxError as error:
                lines = text.splitlines(keepends=True)
                if len(some) > 1:
                    good.append(self._sift(some, line, 1))
                elif (
                    self._reject
                    and self._syntax == ox.RdfFormat.TURTLE
                    and len(triples := list(split_statement(text))) > 1
                ):
                    for offset, triple in triples:
                        good.append(self._sift([triple], line + offset, 1))
                elif len(lines) > 1 and b'"""' not in text and b"'''" not in text:
                    # A line that lacks its full stop must not take the next one with it.
                    good.append(self._sift(lines, line, 1))
                else:
                    self._refuse(lines, line, error)
            line += text.count(b"\n")
        return b"".join(good)

    def _refuse(self, lines: list[bytes], first: int, error: SyntaxError) -> None:
        for number, line in enumerate(lines, first):
            if self._reject is None:
                try:
                    decode(line, self._path, number)
                except InputError as undecodable:
                    raise InputError(f"{undecodable} {SKIP_ADVICE}") from None
                raise syntax_error(self._path, number, error.msg, SKIP_ADVICE) from None
            self._reject(number, line.removesuffix(b"\n"))
