"""Run a query on Oxigraph in a child process, under caps on time and memory."""

from __future__ import annotations

import json
import os
import re
import selectors
import signal
import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from kb.errors import QueryError
from kb.graph.oxigraph import clone
from kb.io.child import child_process
from kb.query import limits
from kb.query.oxigraph import worker
from kb.query.syntax.feature_query import FeatureQuery
from kb.query.syntax.slips import find_slip
from kb.query.syntax.tokens import for_oxigraph, iri_of, prologue
from kb.revision import Revision

_WHY_REFUSED = {
    "SERVICE": "SERVICE would call another machine. Only `kb query --allow-service` runs it.",
    "GRAPH": "a feature query sees the default graph alone, which holds all data. Remove GRAPH.",
    "FROM": "a feature query sees the default graph alone, which holds all data. Remove FROM.",
}
_SECONDS_BETWEEN_LOOKS = 0.1
_UPDATES = {"INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY", "WITH"}


class QueryTimeout(QueryError):
    """A query ran out of time."""


@dataclass(frozen=True)
class Job:
    """`private` asks on a copy of the database, which hiding edges and `without` need."""

    template: str = ""
    refused: Sequence[str] = tuple(_WHY_REFUSED)
    seconds: float | None = limits.SECONDS_PER_ROW
    format: str = "tsv"
    max_rows: int | None = None
    limit: int | None = None
    private: bool = False
    without: Sequence[str] = ()
    removed: Sequence[Sequence[str]] = ()
    """Edges that no request sees."""
    without_literals: Sequence[str] = ()
    database: Path | None = None
    """By default, that of the triples as they were loaded."""


@dataclass(frozen=True)
class Request:
    """Values for the template's slots, and the (subject, predicate, object) edges to hide."""

    terms: dict[str, str] = field(default_factory=dict)
    hidden: Sequence[Sequence[str]] = ()


def check_syntax(
    revision: Revision, query: FeatureQuery, refused: Sequence[str] = Job.refused
) -> None:
    for _ in frames(revision, query, Job(refused=refused), ()):
        pass


def frames(
    revision: Revision, query: FeatureQuery, job: Job, requests: Iterable[Request]
) -> Generator[tuple[bytes, bytes], None, None]:
    """Yield READY, then for each request its DATA frames and DONE. Closing it ends the child."""
    sources = list(dict.fromkeys(_with_used(query)))
    with ExitStack() as stack:
        database = (job.database or revision.databases.path) if job.template else None
        if database and job.private:
            copy = stack.enter_context(revision.cache.workspace())
            clone(database, copy)
            database = copy
        settings = vars(job) | {
            "database": database and str(database),
            "sources": ["".join(map(for_oxigraph, source.tokens)) for source in sources],
            "prefixes": dict(revision.profile.prefixes),
            "base": query.path and query.path.absolute().as_uri(),
            "seconds_to_parse": limits.SECONDS_TO_PARSE,
        }
        orders, log = (stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(2))
        orders.write(json.dumps(settings) + "\n")
        orders.writelines(json.dumps(vars(request)) + "\n" for request in requests)
        orders.seek(0)
        child = stack.enter_context(
            child_process(worker.__file__, memory=limits.MAX_MEMORY_BYTES, stdin=orders, stderr=log)
        )
        assert child.stdout
        seconds: float | None = limits.SECONDS_TO_PARSE
        for kind, data in _read_frames(child.stdout):
            if kind == worker.FAILED:
                raise _failure(json.loads(data), sources, job, revision)
            seconds = job.seconds
            yield kind, data
        if child.wait():
            log.seek(0)
            raise _death(child.returncode, log.read(), query.origin, seconds)


def _with_used(query: FeatureQuery) -> Iterator[FeatureQuery]:
    yield query
    for used in dict.fromkeys(use.query for use in query.uses.values()):
        yield from _with_used(used)


def _read_frames(stream: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    pending = bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(stream, selectors.EVENT_READ)
        while True:
            # Polars makes the system resume a read after Ctrl-C, so a plain read would not end.
            if not selector.select(_SECONDS_BETWEEN_LOOKS):
                continue
            if not (received := os.read(stream.fileno(), 1 << 16)):
                return
            pending += received
            while len(pending) >= worker.FRAME.size:
                kind, length = worker.FRAME.unpack_from(pending)
                if len(pending) < (end := worker.FRAME.size + length):
                    break
                yield kind, bytes(pending[worker.FRAME.size : end])
                del pending[:end]


def _death(status: int, log: str, origin: str, seconds: float | None) -> Exception:
    if status == -signal.SIGALRM:
        problem = f"no answer within {seconds:g} s. Narrow the query, or raise the timeout."
        return QueryTimeout.at(origin, None, problem)
    if "alloc" in log:
        problem = f"the query needs over {limits.MAX_MEMORY_BYTES >> 20:,} MB of memory. Narrow it."
    else:
        cause = log.strip().rpartition("\n")[2] or f"signal {-status}"
        problem = f"Oxigraph stopped on this query ({cause}). Simplify it."
    return QueryError.at(origin, None, problem)


def _failure(
    failure: dict[str, Any], sources: list[FeatureQuery], job: Job, revision: Revision
) -> Exception:
    origin, message = sources[0].origin, failure["message"]
    if failure["kind"] == "TooManyRows":
        return limits.too_many_features(origin)
    if failure["kind"] != "SyntaxError":
        return QueryError.at(origin, None, f"the query failed: {message or failure['kind']}.")
    if failure["source"] is None:
        problem = (
            "the query is not valid once its roles, bound variables and used queries are filled "
            "in. Do not assign to a bound variable, or use a role as a subject or an object."
        )
        return QueryError.at(origin, None, problem)
    source = sources[failure["source"]]
    return QueryError.at(source.origin, *_syntax_problem(source, message, job, revision))


def _syntax_problem(
    query: FeatureQuery, message: str, job: Job, revision: Revision
) -> tuple[int | None, str]:
    declared, start = prologue(query.tokens)
    prefixes = {**revision.profile.prefixes, **declared}
    if query.form in _UPDATES:
        return query.tokens[start].line, "a query cannot change the store. Use `kb load`."
    for token in query.tokens:
        if token.symbol in job.refused:
            return token.line, _WHY_REFUSED[token.symbol]
        if token.kind == "unclosed":
            return token.line, "a quote is never closed. Close it on the same line."
        if token.kind == "name" and iri_of(token, prefixes) is None:
            prefix = token.text.partition(":")[0]
            return token.line, f"the prefix {prefix}: is unknown. Declare it with PREFIX."
    if slip := find_slip(query.tokens):
        return slip
    found = re.match(r"error at (\d+):(\d+): (.*)", message, re.DOTALL)
    if not found:
        return None, f"syntax error: {message}."
    line, column = int(found[1]), int(found[2])
    text = query.text.split("\n")[line - 1]
    parsed = "".join(map(for_oxigraph, query.tokens)).split("\n")[line - 1]
    column -= parsed[:column].count("\\.") - text[:column].count("\\.")
    near = text[max(column - 40, 0) : column + 20].strip()
    # Oxigraph's list of what it expected is mostly character classes; its sentences do help.
    reasons = re.findall(r"(?:^|, |of |expected )([A-Z][a-z]* [a-z][^,]+)", found[3])
    where = f"near `{near}`, by column {column}" if near else "at the end"
    advice = reasons[0] if reasons else "Check the brackets, dots and keywords up to there"
    return line, f"syntax error {where}. {advice}."
