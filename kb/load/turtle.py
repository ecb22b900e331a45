"""Cut Turtle into statements, and a faulty statement into its triples."""

from __future__ import annotations

import re
from collections.abc import Iterator

# Up to a full stop that ends a line, outside strings and comments.
take_statement = re.compile(
    rb"""(?: [^"'<\#.\\]++ | \\.
        | ("{3}|'{3}) (?: [^"'\\]++ | \\. | (?!\1)["'] )*+ (?:\1|\Z)
        | " (?: [^"\\\n]++ | \\[^\n] )*+ " | ' (?: [^'\\\n]++ | \\[^\n] )*+ '
        | <[^<>\s]*+> | \#[^\n]*+ | (?! \.[ \t]*+ (?:\#[^\n]*+)? \n ) .
    )*+ \.[^\n]*\n""",
    re.VERBOSE | re.DOTALL,
).match
_TOKEN = re.compile(
    rb"""("{3}|'{3}) (?: [^"'\\]++ | \\. | (?!\1)["'] )*+ \1
    | " (?: [^"\\\n]++ | \\[^\n] )*+ " | ' (?: [^'\\\n]++ | \\[^\n] )*+ '
    | << | >> | \{\| | \|\} | <[^<>\n]*+> | (?P<gap> (?: \s++ | \#[^\n]*+ )++ )
    | (?: [^\s\#"'<>;,()\[\]{}|\\] | \\. )++ | .""",
    re.VERBOSE | re.DOTALL,
)
_OPENING, _CLOSING = (b"[", b"(", b"<<", b"{|"), (b"]", b")", b">>", b"|}")


def _terms(statement: bytes) -> Iterator[tuple[int, bytes]]:
    """Each term, comma and semicolon outside brackets, after how many lines it starts."""
    depth = line = start = 0
    for token in _TOKEN.finditer(statement):
        depth += (token[0] in _OPENING) - (token[0] in _CLOSING)
        if not depth and (token["gap"] or token[0] in (b",", b";")):
            if start < token.start():
                yield line, statement[start : token.start()]
            if not token["gap"]:
                yield line, token[0]
            line += statement.count(b"\n", start, token.end())
            start = token.end()
    if start < len(statement):
        yield line, statement[start:]


def split_statement(statement: bytes) -> Iterator[tuple[int, bytes]]:
    """Each triple as a statement, with its line. Where the order breaks, the rest stays whole.

    A missing full stop must not give one subject the facts of the next.
    """
    terms = list(_terms(statement))
    if len(terms) < 5 or terms[0][1].startswith((b"[", b"(", b"@")):
        return
    terms[-1] = terms[-1][0], terms[-1][1].removesuffix(b".")
    subject, predicate, at = terms[0][1], terms[1][1], 2
    texts = [text for _, text in terms] + [b""] * 3
    while texts[at] and texts[at + 1] in (b",", b";", b""):
        yield terms[at][0], b"%s %s %s .\n" % (subject, predicate, texts[at])
        if texts[at + 1] == b";":
            predicate, at = texts[at + 2], at + 1
        at += 2
    if at == 2:
        return
    if at < len(terms) and texts[at]:
        yield terms[at][0], b" ".join([subject, predicate, *texts[at:-3]]).rstrip() + b" .\n"
