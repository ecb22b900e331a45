"""Fetch part of a graph from a SPARQL endpoint, in pages, as N-Triples."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlsplit

import pyoxigraph as ox

from kb.errors import InputError
from kb.io.reporting import progress
from kb.io.streams import read_text
from kb.io.tables import read_table
from kb.profile import Profile, is_iri
from kb.query.syntax.tokens import join, places, prologue, tokenize

PAGE_ROWS = 10_000
_NODES_AT_ONCE = 100
_SECONDS = 300
_TRIES = 6
_RESULTS = "application/sparql-results+json"

Row = dict[str, Any]


def is_endpoint(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def _without_password(url: str) -> str:
    return re.sub(r"(?<=//)[^/]*@", "", url)


@dataclass(frozen=True)
class Selection:
    """What to fetch: the triples of a CONSTRUCT `query`, or those `hops` edges from `entities`."""

    query: Path | None = None
    entities: Path | None = None
    hops: int = 1

    def check(self, *, has_endpoint: bool) -> None:
        if has_endpoint != bool(self.query or self.entities) or (self.query and self.entities):
            raise InputError(
                "A URL is taken for a SPARQL endpoint, and goes with either --query FILE or "
                "--entities FILE. To load a file from the web, download it first."
            )
        if self.hops < 1:
            raise InputError("The number of hops is 1 or more.")

    def source_name(self, url: str) -> str:
        return f"{_without_password(url)} for {(self.query or self.entities or Path()).resolve()}"


class _Endpoint:
    def __init__(self, url: str) -> None:
        import urllib3

        self._url, parts = _without_password(url), urlsplit(url)
        login = parts.username and f"{parts.username}:{parts.password or ''}"
        agent = f"kb/{version('triplescore')} (SPARQL loader) urllib3/{urllib3.__version__}"
        headers = urllib3.make_headers(accept_encoding=True, user_agent=agent, basic_auth=login)
        retries = urllib3.Retry(
            _TRIES,
            connect=1,
            backoff_factor=0.5,
            status_forcelist=(429, 502, 503, 504),
            allowed_methods=None,
        )
        self._pool = urllib3.PoolManager(
            headers=headers | {"Accept": _RESULTS}, retries=retries, timeout=_SECONDS
        )

    def _failure(self, problem: str) -> InputError:
        return InputError.at(self._url, None, f"{problem} Nothing was loaded.")

    def _ask(self, query: str) -> list[Row]:
        import urllib3

        try:
            answer = self._pool.request(
                "POST", self._url, fields={"query": query}, encode_multipart=False
            )
        except urllib3.exceptions.HTTPError as error:
            raise self._failure(
                f"it gave no whole answer ({getattr(error, 'reason', error)})."
            ) from None
        if answer.status != 200:
            said = " ".join(answer.data[:300].decode(errors="replace").split())
            raise self._failure(f"it answered with status {answer.status}: {said}.")
        try:
            # Virtuoso sends what it has when time is up, and says so only in this header.
            if "X-SQL-State" in answer.headers:
                raise ValueError(answer.headers.get("X-SQL-Message", "out of time"))
            return [
                {name: _term(cell) for name, cell in row.items()}
                for row in answer.json()["results"]["bindings"]
            ]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise self._failure(
                f"its answer is cut off, or is no SPARQL result ({error})."
            ) from None

    def pages(self, declarations: str, pattern: str, variables: list[str]) -> Iterator[list[Row]]:
        """Servers cap their answers in silence, so the rows are counted first."""
        listed = " ".join(f"?{name}" for name in variables)
        rows = f"SELECT DISTINCT {listed} WHERE {{ {pattern} }}"
        counts = self._ask(f"{declarations} SELECT (COUNT(*) AS ?rows) WHERE {{ {{ {rows} }} }}")
        total, done = int(counts[0]["rows"].value) if counts else 0, 0
        while done < total:
            page = self._ask(
                f"{declarations} {rows} ORDER BY {listed} LIMIT {PAGE_ROWS} OFFSET {done}"
            )
            if not page or (done := done + len(page)) > total:
                raise self._failure(
                    f"it counted {total:,} rows and sent {done:,}. Ask for less, or again."
                )
            yield page


def _term(cell: dict[str, str]) -> Any:
    if cell["type"] == "uri":
        return ox.NamedNode(cell["value"])
    if cell["type"] == "bnode":
        return ox.BlankNode("b" + cell["value"].encode().hex())
    datatype = (
        ox.NamedNode(cell["datatype"]) if "datatype" in cell and "xml:lang" not in cell else None
    )
    return ox.Literal(cell["value"], datatype=datatype, language=cell.get("xml:lang") or None)


def _write(page: list[Row], declarations: str, template: str, output: BinaryIO) -> None:
    """Fill in the template here. A blank node's name means nothing beyond its page."""
    blank = f"urn:uuid:{uuid.uuid4()}:"

    def spelt(term: Any) -> str:
        return f"<{blank}{term.value}>" if isinstance(term, ox.BlankNode) else str(term or "UNDEF")

    names = sorted({name for row in page for name in row})
    rows = "\n".join(f"({' '.join(spelt(row.get(name)) for name in names)})" for row in page)
    values = f"VALUES ({' '.join(f'?{name}' for name in names)}) {{ {rows} }}"
    triples: Any = ox.Store().query(f"{declarations} CONSTRUCT {template} WHERE {{ {values} }}")
    text = triples.serialize(format=ox.RdfFormat.N_TRIPLES)
    output.write(re.sub(rf"<{blank}(\w+)>".encode(), rf"_:\1x{blank[9:17]}".encode(), text))


def _construct(endpoint: _Endpoint, file: Path, profile: Profile, output: BinaryIO) -> None:
    tokens = tokenize(read_text(file), str(file))
    declared, start = prologue(tokens)
    outer = [at for at, place in places(tokens).items() if place.group < 0 and at >= start]
    braces = [at for at in outer if tokens[at].symbol in ("{", "}")]
    if (
        len(braces) not in (2, 4)
        or tokens[start].symbol != "CONSTRUCT"
        or any(tokens[at].symbol == "FROM" for at in outer)
    ):
        raise InputError.at(file, None, "give one CONSTRUCT query, with no FROM.")
    template, used = (
        tokens[braces[0] : braces[1] + 1],
        {t.text.partition(":")[0] for t in tokens if t.kind == "name"},
    )
    implied = (
        f"PREFIX {p}: <{profile.prefixes[p]}>\n"
        for p in sorted(used & profile.prefixes.keys() - declared.keys())
    )
    declarations = "".join(implied) + join(tokens[:start])
    if not (variables := sorted({token.variable for token in template} - {""})):
        raise InputError.at(
            file, None, "its template has no variable. Load those triples as a file."
        )
    # The query's own ORDER BY and LIMIT stay with its pattern.
    pattern = f"{{ SELECT * WHERE {join(tokens[braces[-2] :])}\n}}"
    for page in endpoint.pages(declarations, pattern, variables):
        _write(page, declarations, join(template), output)


def _hops(endpoint: _Endpoint, file: Path, hops: int, profile: Profile, output: BinaryIO) -> None:
    """The triples that leave the entities, and so on; of the last nodes, only their labels."""
    frontier = set()
    for text, line in read_table(file, ("entity",)).rows():
        if not is_iri(iri := profile.expand(text)):
            raise InputError.at(file, line, f'"{text}" is no IRI. Write it in full, or as wd:Q42.')
        frontier.add(iri)
    records = [m.pattern for m in profile.markers if m.kind == "record" and not m.has + m.value_of]
    labels, seen = ", ".join(f"<{iri}>" for iri in profile.predicates("label")), set(frontier)
    for hop in range(hops + 1):
        nodes, frontier = sorted(frontier), set()
        for start in range(0, len(nodes), _NODES_AT_ONCE):
            values = " ".join(f"<{iri}>" for iri in nodes[start : start + _NODES_AT_ONCE])
            pattern = f"VALUES ?s {{ {values} }} ?s ?p ?o" + f" FILTER(?p IN ({labels}))" * (
                hop == hops
            )
            for page in endpoint.pages("", pattern, ["s", "p", "o"]):
                _write(page, "", "{ ?s ?p ?o }", output)
                frontier |= {row["o"].value for row in page if isinstance(row["o"], ox.NamedNode)}
        frontier = {iri for iri in frontier - seen if not any(re.search(p, iri) for p in records)}
        seen |= frontier


def fetch(url: str, selection: Selection, profile: Profile, to: Path) -> None:
    to.parent.mkdir()
    with to.open("wb") as output, progress(f"Fetching from {_without_password(url)}"):
        if selection.query:
            _construct(_Endpoint(url), selection.query, profile, output)
        elif selection.entities:
            _hops(_Endpoint(url), selection.entities, selection.hops, profile, output)
    if not to.stat().st_size:
        raise InputError.at(
            _without_password(url), None, "it has no such triples. Nothing was loaded."
        )
