"""A reviewer's decisions as a file that `kb load` takes. The store stays as it is."""

import re
from collections.abc import Iterator

import pyoxigraph as ox
from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from kb import Revision
from kb.graph import local_name
from triplescore.web.dependencies import Latest, Name
from triplescore.web.settings import MAX_PAIRS

router = APIRouter(prefix="/api", tags=["Check"])


class Checkable(BaseModel):
    name: str
    predicate: str
    edges: int
    is_scored: bool
    stem: str
    """What to call a table of this relation, which `kb load` tells by its file's name."""


class Decisions(BaseModel):
    add: list[tuple[Name, Name, Name]] = Field([], max_length=MAX_PAIRS)
    retract: list[tuple[Name, Name, Name]] = Field([], max_length=MAX_PAIRS)


@router.get("/relations")
def relations(served: Latest) -> list[Checkable]:
    """Every relation whose facts can be checked: those that are scored, then the largest."""
    known, counts = served.revision.relations, served.revision.snapshot.edge_counts
    found = [
        Checkable(
            name=known.title(one),
            predicate=one.predicate,
            edges=sum(counts[step // 2] for step in known.steps(one)),
            is_scored=one.predicate in served.relations,
            stem=_stem(known.title(one), one.predicate),
        )
        for one in known.between_nodes()
    ]
    return sorted(found, key=lambda one: (not one.is_scored, -one.edges))


@router.post("/patch", response_class=PlainTextResponse)
def patch(served: Latest, decisions: Decisions) -> str:
    """An RDF Patch that adds and retracts these [entity, relation, value], in every form."""
    changes = [("A", fact) for fact in decisions.add] + [("D", fact) for fact in decisions.retract]
    return "".join(
        f"{row}\n" for word, fact in changes for row in _rows(served.revision, word, *fact)
    )


def _stem(title: str, predicate: str) -> str:
    return title if re.fullmatch(r"[\w -]+", title) else local_name(predicate)


def _rows(revision: Revision, word: str, entity: str, name: str, value: str) -> Iterator[str]:
    relation, nodes = revision.relations.get(name), revision.names.resolve([entity, value])
    iris = revision.snapshot.iris(nodes)
    if any(iri.startswith("_:") for iri in iris):
        yield f"# {' '.join(iris)}: a fact of a blank node can only be changed in its own file"
        return
    subject, other, predicate = map(ox.NamedNode, (*iris, relation.predicate))
    triples, store = [ox.Quad(subject, predicate, other)], revision.databases.store
    if word == "D":
        label = revision.names.labels(nodes[1:])[0].casefold()
        forms = [
            *triples,
            *(ox.Quad(other, ox.NamedNode(iri), subject) for iri in relation.inverses),
        ]
        forms += [
            quad
            for quad in store.quads_for_pattern(subject, None, None, ox.DefaultGraph())
            if revision.profile.usual(quad.predicate.value) == relation.predicate
            and (
                quad.object == other
                or (
                    isinstance(quad.object, ox.Literal)
                    and quad.object.value.strip().casefold() == label
                )
            )
        ]
        triples = [quad for quad in dict.fromkeys(forms) if quad in store] or triples
    yield from (f"{word} {quad} ." for quad in triples)
