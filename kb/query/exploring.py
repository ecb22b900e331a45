"""Run any SPARQL query, read-only, for `kb query` and `KnowledgeBase.query`."""

from __future__ import annotations

import csv
import io
import logging
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import IO, TYPE_CHECKING

import polars as pl

from kb.errors import InputError, QueryError
from kb.query.library import PathLike, QueryLibrary
from kb.query.oxigraph import worker
from kb.query.oxigraph.runner import Job, Request, frames
from kb.query.oxigraph.template import template
from kb.query.syntax.feature_query import FeatureQuery
from kb.query.syntax.terms import node_iri, node_term, readable
from kb.query.syntax.tokens import places
from kb.revision import Revision

if TYPE_CHECKING:
    from rdflib.query import Result

TABLE_FORMATS = ("tsv", "csv", "json", "xml")
GRAPH_FORMATS = ("nt", "ttl")
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]+([eE][+-]?\d+)?\Z)")


@dataclass(frozen=True)
class Options:
    """`bind` maps variables to names or IRIs. A `timeout` of 0 or None is no timeout."""

    bind: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = 60.0
    limit: int | None = None
    allow_service: bool = False

    def __post_init__(self) -> None:
        if not 0 <= (self.timeout or 0) < 1e8 or (self.limit or 0) < 0:
            raise InputError("The timeout and the limit must be 0 or a positive, finite number.")


def find_query(text: PathLike, folders: Iterable[PathLike] | None = ()) -> FeatureQuery:
    """SPARQL itself, or the name or path of a file. A server must use `QueryLibrary.parse`."""
    library = QueryLibrary(folders)
    is_sparql = isinstance(text, str) and re.search(r"\{|\s(?!.*\.rq$)", text[:4096])
    return library.parse(str(text)) if is_sparql and not os.path.isfile(text) else library.get(text)


def gives_triples(query: FeatureQuery) -> bool:
    return query.form in ("CONSTRUCT", "DESCRIBE")


@contextmanager
def answer_file(
    revision: Revision, query: FeatureQuery, format: str, options: Options
) -> Iterator[IO[bytes]]:
    """A temporary file with the whole answer, in one of `TABLE_FORMATS` or `GRAPH_FORMATS`."""
    formats = GRAPH_FORMATS if gives_triples(query) else TABLE_FORMATS
    if format not in formats:
        problem = f"its results cannot be written as {format}. Choose from {', '.join(formats)}."
        raise QueryError.at(query.origin, None, problem)
    terms = _bound_terms(revision, query, options.bind)
    job = Job(
        template(_limited(query, options.limit), revision, terms),
        refused=() if options.allow_service else ("SERVICE",),
        seconds=options.timeout,
        format=format,
        limit=options.limit,
    )
    with tempfile.TemporaryFile() as spool, tempfile.TemporaryFile() as defused:
        with closing(frames(revision, query, job, [Request(terms)])) as received:
            spool.writelines(data for kind, data in received if kind == worker.DATA)
        spool.seek(0)
        yield _without_formulas(spool, defused) if format == "csv" else spool


@contextmanager
def _quiet_literals() -> Iterator[None]:
    """rdflib logs a traceback for a valid date that Python has no value for, such as one BCE."""

    def has_no_traceback(record: logging.LogRecord) -> bool:
        return not record.exc_info

    logger = logging.getLogger("rdflib.term")
    logger.addFilter(has_no_traceback)
    try:
        yield
    finally:
        logger.removeFilter(has_no_traceback)


def run_query(revision: Revision, query: FeatureQuery, options: Options) -> Result:
    from rdflib import Graph
    from rdflib.query import Result

    format = "nt" if gives_triples(query) else "json"
    with answer_file(revision, query, format, options) as file, _quiet_literals():
        try:
            if not gives_triples(query):
                return Result.parse(file, format="json")
            result = Result(query.form)
            result.graph = Graph().parse(data=file.read(), format="nt")
            return result
        except Exception as error:  # rdflib has no common class for what it cannot read
            problem = f"rdflib cannot hold these results ({error}). `kb query` can print them."
            raise QueryError.at(query.origin, None, problem) from error


def labelled_table(revision: Revision, query: FeatureQuery, options: Options) -> pl.DataFrame:
    """The answer of a SELECT for people: short ids, each followed by its label."""
    with answer_file(revision, query, "tsv", options) as file:
        header, *rows = (line.split("\t") for line in file.read().decode().split("\n")[:-1])
    shown = readable(revision, {term for row in rows for term in row})
    for term, label in shown.items():
        if (iri := node_iri(term)) and label != (short := revision.profile.shorten(iri)):
            shown[term] = f"{short} ({label})"
    cells = [[shown[term] for term in row] for row in rows]
    return pl.DataFrame(cells, {name[1:]: pl.String for name in header}, orient="row")


def _bound_terms(
    revision: Revision, query: FeatureQuery, bind: Mapping[str, str]
) -> dict[str, str]:
    terms = {}
    for name, text in bind.items():
        if (variable := name.lstrip("?$")) not in query.variables:
            known = ", ".join(sorted(query.variables)) or "none"
            problem = f"there is no variable {variable} to bind. The query has: {known}."
            raise QueryError.at(query.origin, None, problem)
        iri = revision.profile.expand(str(text))
        if iri not in revision.snapshot.predicate_numbers:
            [iri] = revision.snapshot.iris(revision.names.resolve([text]))
        terms[variable] = node_term(iri)
    for variable in query.parameters if query.path or query.uses else ():
        if variable not in terms:
            problem = f"the query needs a value for ${variable}. Add --bind {variable}=NAME."
            raise QueryError.at(query.origin, None, problem)
    return terms


def _limited(query: FeatureQuery, limit: int | None) -> FeatureQuery:
    """The SELECT with a LIMIT of at most `limit`."""
    if limit is None or query.form != "SELECT":
        return query
    tokens = list(query.tokens)
    outer = [at for at, place in places(tokens).items() if place.group < 0]
    symbols = [tokens[at].symbol for at in outer]
    if "LIMIT" in symbols[:-1]:
        at = outer[symbols.index("LIMIT") + 1]
        text = str(min(int(tokens[at].text), limit)) if tokens[at].text.isdecimal() else ""
    elif "VALUES" in symbols:
        at, text = outer[symbols.index("VALUES")], f" LIMIT {limit} VALUES"
    else:
        at, text = outer[-1], f"{tokens[outer[-1]].text} LIMIT {limit}"
    tokens[at] = tokens[at]._replace(text=text)
    return replace(query, tokens=tokens)


def _without_formulas(source: IO[bytes], target: IO[bytes]) -> IO[bytes]:
    """A leading apostrophe keeps a spreadsheet from running a cell. Numbers are left alone."""
    reading, writing = (io.TextIOWrapper(file, "utf-8", newline="") for file in (source, target))
    csv.field_size_limit(2**31 - 1)
    csv.writer(writing).writerows(
        ["'" + cell if _FORMULA.match(cell) else cell for cell in row]
        for row in csv.reader(reading)
    )
    reading.detach()
    writing.detach()
    target.seek(0)
    return target
