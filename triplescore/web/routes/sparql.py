"""The SPARQL 1.1 query protocol."""

from typing import Annotated
from urllib.parse import parse_qs

import pyoxigraph as ox
from fastapi import APIRouter, Depends, Request, Response

from kb import InputError
from kb.query import gives_triples
from triplescore.web.answers import library_of, whole_answer
from triplescore.web.dependencies import QUERY_TURN, Latest
from triplescore.web.errors import Refusal
from triplescore.web.negotiation import negotiate
from triplescore.web.settings import MAX_QUERY_CHARACTERS

router = APIRouter(tags=["SPARQL"], dependencies=[QUERY_TURN])

_FORM, _DIRECT = "application/x-www-form-urlencoded", "application/sparql-query"
_TABLES = {
    "application/sparql-results+json": "json",
    "application/sparql-results+xml": "xml",
    "text/csv": "csv",
    "text/tab-separated-values": "tsv",
    "application/json": "json",
    "application/xml": "xml",
}
_GRAPHS = {
    "text/turtle": ox.RdfFormat.TURTLE,
    "application/n-triples": ox.RdfFormat.N_TRIPLES,
    "application/rdf+xml": ox.RdfFormat.RDF_XML,
    "application/ld+json": ox.RdfFormat.JSON_LD,
}
_TEXT = {"schema": {"type": "string"}}
_IN_URL = {"parameters": [{"name": "query", "in": "query", "required": True, **_TEXT}]}
_FIELDS = {"schema": {"type": "object", "properties": {"query": {"type": "string"}}}}
_IN_BODY = {"requestBody": {"required": True, "content": {_DIRECT: _TEXT, _FORM: _FIELDS}}}


async def _query_text(request: Request) -> str:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    encoded, queries = request.scope["query_string"], []
    try:
        if request.method == "POST" and kind == _FORM:
            encoded += b"&" + await request.body()
        elif request.method == "POST" and kind == _DIRECT:
            queries.append((await request.body()).decode("utf-8-sig"))
        fields = parse_qs(encoded.decode(), errors="strict")
    except UnicodeDecodeError:
        raise InputError("The query is not valid UTF-8.") from None
    if "update" in fields or kind == "application/sparql-update":
        raise Refusal(403, "read_only", "The server cannot change the store. Use `kb load`.")
    if request.method == "POST" and kind not in (_FORM, _DIRECT):
        raise Refusal(415, "media_type", f"Send the query as {_DIRECT} or {_FORM}.")
    # rdflib names the default graph in every request of a Dataset.
    if "named-graph-uri" in fields or {*fields.get("default-graph-uri", ())} - {
        "urn:x-rdflib:default"
    }:
        raise InputError(
            "The default graph holds all data. Leave out default-graph-uri and named-graph-uri, "
            "or write FROM in the query."
        )
    queries += fields.get("query", [])
    if len(queries) != 1:
        raise InputError("Give exactly one query, as in /sparql?query=ASK{}. The editor is at /.")
    if len(queries[0]) > MAX_QUERY_CHARACTERS:
        raise Refusal(413, "too_large", f"The query is over {MAX_QUERY_CHARACTERS:,} characters.")
    return queries[0]


@router.post("/sparql", openapi_extra=_IN_BODY, response_class=Response)
@router.get("/sparql", openapi_extra=_IN_URL, response_class=Response)
def sparql(
    served: Latest, request: Request, text: Annotated[str, Depends(_query_text)]
) -> Response:
    """Run a query. Accept chooses JSON, XML, CSV or TSV; or Turtle, N-Triples, RDF/XML, JSON-LD."""
    query = library_of(served).parse(text)
    accept = ",".join(request.headers.getlist("accept"))
    if gives_triples(query):
        media_type = negotiate(accept, _GRAPHS)
        triples = whole_answer(served, query, "nt")
        parsed = ox.parse(triples, ox.RdfFormat.N_TRIPLES, lenient=True)
        try:
            data = ox.serialize(parsed, format=_GRAPHS[media_type])
        except OSError as error:  # not every format can hold every triple
            raise Refusal(406, "not_acceptable", f"{error}. Accept text/turtle.") from None
    else:
        media_type = negotiate(accept, _TABLES)
        data = whole_answer(served, query, _TABLES[media_type])
    return Response(data, media_type=media_type, headers={"Vary": "Accept"})
