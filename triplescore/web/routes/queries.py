"""Stored queries, and answers with labels for the editor."""

import os
from operator import itemgetter
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from kb import InputError
from kb.query import gives_triples, node_iri, readable
from triplescore.web.answers import answer, library_of, whole_answer
from triplescore.web.dependencies import QUERY_TURN, Latest, Name, QueryText
from triplescore.web.labels import Node
from triplescore.web.settings import MAX_NODES, MAX_QUERY_CHARACTERS

router = APIRouter(prefix="/api", tags=["Explore"])


class StoredQuery(BaseModel):
    name: str
    summary: str
    is_pair: bool
    text: str
    error: str | None = None


class Text(BaseModel):
    query: QueryText


class Vocabulary(BaseModel):
    prefixes: dict[str, str]
    terms: list[Node]
    """Predicates and roles, each with its prefixed name as `iri`."""


class Question(Text):
    bind: dict[Name, Name] = Field({}, max_length=10)


class Page(Question):
    group_by: Name | None = None
    limit: int = Field(200, ge=1, le=MAX_NODES)
    offset: int = Field(0, ge=0)


class Download(Question):
    format: Literal["csv", "json", "nt"] = "csv"


class Cell(BaseModel):
    text: str
    iri: str | None
    is_node: bool
    words: str | None
    """How a predicate reads."""


class Table(BaseModel):
    columns: list[str]
    rows: list[list[Cell]]
    has_more: bool
    total: int
    is_capped: bool
    """Whether there are more rows than the server counts."""
    is_triples: bool


@router.get("/queries")
def stored_queries(served: Latest) -> list[StoredQuery]:
    """The shipped feature queries, and those in the server's query folders."""
    library = library_of(served)

    def stored(name: str) -> StoredQuery:
        try:
            query = library.get(name)
        except (InputError, OSError) as error:
            path = library.paths[name]
            text = (
                path.read_text("utf-8", "replace")[:MAX_QUERY_CHARACTERS]
                if os.access(path, os.R_OK) and path.is_file()
                else ""
            )
            return StoredQuery(name=name, summary="", is_pair=False, text=text, error=str(error))
        summary = query.metadata.get("summary", "")
        return StoredQuery(name=name, summary=summary, is_pair=query.is_pair, text=query.text)

    return list(map(stored, sorted(library.paths)))


@router.get("/vocabulary")
def vocabulary(served: Latest) -> Vocabulary:
    """The prefixes, predicates and roles that a query can use."""
    revision, profile = served.revision, served.revision.profile
    terms = [Node(iri=f"kb:{role}", label="role") for role in profile.roles]
    for iri in revision.snapshot.predicates:
        short = profile.shorten(iri)
        terms.append(
            Node(iri=f"<{iri}>" if short == iri else short, label=revision.wording.label(iri))
        )
    return Vocabulary(prefixes=dict(profile.prefixes), terms=terms)


@router.post("/parameters")
def parameters(served: Latest, asked: Text) -> list[str]:
    """Which of $entity and $target the query needs a value for."""
    return library_of(served).parse(asked.query).parameters


@router.post("/download", dependencies=[QUERY_TURN], response_class=Response)
def download(served: Latest, asked: Download) -> Response:
    """A query's whole answer: csv or json, and nt for triples."""
    query = library_of(served).parse(asked.query)
    data = whole_answer(served, query, asked.format, asked.bind)
    return Response(data, media_type="application/octet-stream")


@router.post("/table", dependencies=[QUERY_TURN])
def table(served: Latest, question: Page) -> Table:
    """Some rows of any query, with labels. `bind` gives variables a name or an IRI.

    `group_by` names a column whose equal values are to stand together.
    """
    revision, query = served.revision, library_of(served).parse(question.query)
    limit = served.settings.max_rows
    format = "nt" if gives_triples(query) else "tsv"
    text = answer(served, query, format, limit, question.bind).decode()
    if gives_triples(query):
        columns = ["subject", "predicate", "object"]
        rows = [line.removesuffix(" .").split(" ", 2) for line in text.split("\n")[:-1]]
    elif query.form == "ASK":
        columns, rows = ["answer"], [[text.strip()]]
    else:
        header, *rows = (line.split("\t") for line in text.split("\n")[:-1])
        columns = [name[1:] for name in header]
    total, end = min(len(rows), limit), question.offset + question.limit
    counts = {
        "total": total,
        "has_more": len(rows) > min(end, limit),
        "is_capped": len(rows) > limit,
        "is_triples": gives_triples(query),
    }
    rows = _grouped(rows[:limit], columns, question.group_by)[question.offset : end]
    labels = readable(revision, {term for row in rows for term in row})
    iris = [iri for iri in map(node_iri, labels) if iri]
    nodes = {iri for iri, node in zip(iris, revision.snapshot.ids(iris), strict=True) if node >= 0}
    words = {
        iri: revision.wording.label(iri)
        for iri in iris
        if iri in revision.snapshot.predicate_numbers
    }
    cells = {
        term: Cell(
            text=label,
            iri=node_iri(term),
            is_node=node_iri(term) in nodes,
            words=words.get(node_iri(term) or ""),
        )
        for term, label in labels.items()
    }
    shown = [[cells[term] for term in row] for row in rows]
    return Table.model_validate({"columns": columns, "rows": shown} | counts)


def _grouped(rows: list[list[str]], columns: list[str], column: str | None) -> list[list[str]]:
    """Unlike ORDER BY, this sorts no more rows than the server counts, however large a hub is."""
    if column is None:
        return rows
    if column not in columns:
        raise InputError(f'The answer has no column "{column}". It has {", ".join(columns)}.')
    return sorted(rows, key=itemgetter(columns.index(column)))
