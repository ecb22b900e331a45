"""Nodes and predicates as the page shows them."""

import re
from collections.abc import Iterable

from numpy.typing import ArrayLike
from pydantic import BaseModel

from kb import Revision
from kb.graph import local_name


class Node(BaseModel):
    iri: str
    label: str


def nodes_of(revision: Revision, ids: ArrayLike) -> list[Node]:
    named = zip(revision.snapshot.iris(ids), revision.names.labels(ids), strict=True)
    return [Node(iri=iri, label=label) for iri, label in named]


def predicate_labels(revision: Revision, steps: Iterable[str]) -> dict[str, str]:
    """For each step's predicate: its label in the graph, else the last words of its IRI."""
    names = sorted({step.removeprefix("^") for step in steps})
    if not names:
        return {}
    labels = {name: _words(local_name(name)) or name for name in names}
    ids = revision.snapshot.ids(list(map(revision.profile.expand, names)))
    described = [name for name, node in zip(names, ids, strict=True) if node >= 0]
    if described:
        given = zip(described, revision.names.labels(ids[ids >= 0]), strict=True)
        labels |= {name: label for name, label in given if label not in (name, local_name(name))}
    return labels


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])[A-Z]", lambda m: f" {m[0].lower()}", name).replace("_", " ")
