"""Single RDF terms as SPARQL's TSV results spell them, which is also how feature keys do."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable

from kb.revision import Revision

_DATE = re.compile(r'"([+-]?\d+)[^"]*"\^\^<http://www.w3.org/2001/XMLSchema#(date|gYear)\w*>')


def node_term(iri: str) -> str:
    return iri if iri.startswith("_:") else f"<{iri}>"


def node_iri(term: str) -> str | None:
    """The IRI or blank node that a term is, else None."""
    if term.startswith("<") and not term.startswith("<<"):
        return term[1:-1]
    return term if term.startswith("_:") else None


def plain_text(term: str) -> str:
    """An IRI without its brackets, or a literal without its quotes, language and datatype."""
    if term.startswith('"'):
        return json.loads(term[: term.rindex('"') + 1], strict=False)
    return node_iri(term) or term


def number_of(term: str) -> float | None:
    """A number's value, 0 or 1 for a boolean, and the year of a date."""
    if date := _DATE.fullmatch(term):
        return float(date[1])
    try:
        value = float({"true": "1", "false": "0"}.get(term) or plain_text(term))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def readable(revision: Revision, terms: Iterable[str]) -> dict[str, str]:
    """Each term as people read it: a node's label, a predicate's short name, a literal's text."""
    iris = {term: node_iri(term) for term in terms}
    names = {
        term: revision.profile.shorten(iri) if iri else plain_text(term)
        for term, iri in iris.items()
    }
    predicates = revision.snapshot.predicate_numbers
    nodes = {term: iri for term, iri in iris.items() if iri and iri not in predicates}
    if nodes:
        ids = revision.snapshot.ids(list(nodes.values()))
        known = [term for term, node in zip(nodes, ids, strict=True) if node >= 0]
        names.update(zip(known, revision.names.labels(ids[ids >= 0]), strict=True))
    return names
