"""Stored queries, and answers with labels for the editor."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from kb.query import gives_triples, node_iri, readable
from triplescore.web.answers import answer, library_of
from triplescore.web.dependencies import QUERY_TURN, Latest, Name, QueryText
from triplescore.web.settings import MAX_NODES

router = APIRouter(prefix="/api", tags=["Explore"])


class StoredQuery(BaseModel):
    name: str
    summary: str
    is_pair: bool
    text: str


class Question(BaseModel):
    query: QueryText
    bind: dict[Name, Name] = Field({}, max_length=10)
    limit: int = Field(200, ge=1, le=MAX_NODES)


class Cell(BaseModel):
    text: str
    iri: str | None
    is_node: bool


class Table(BaseModel):
    columns: list[str]
    rows: list[list[Cell]]
    has_more: bool


@router.get("/queries")
def stored_queries(served: Latest) -> list[StoredQuery]:
    """The shipped feature queries, and those in the server's query folders."""
    return [
        StoredQuery(
            name=q.name, summary=q.metadata.get("summary", ""), is_pair=q.is_pair, text=q.text
        )
        for q in library_of(served).all()
    ]


@router.post("/table", dependencies=[QUERY_TURN])
def table(served: Latest, question: Question) -> Table:
    """The first rows of any query, with labels. `bind` gives variables a name or an IRI."""
    revision, query = served.revision, library_of(served).parse(question.query)
    limit = min(question.limit, served.settings.max_rows)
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
    labels = readable(revision, {term for row in rows for term in row})
    iris = [iri for iri in map(node_iri, labels) if iri]
    nodes = {iri for iri, node in zip(iris, revision.snapshot.ids(iris), strict=True) if node >= 0}
    cells = {
        term: Cell(text=label, iri=node_iri(term), is_node=node_iri(term) in nodes)
        for term, label in labels.items()
    }
    shown = [[cells[term] for term in row] for row in rows[:limit]]
    return Table(columns=columns, rows=shown, has_more=len(rows) > limit)
