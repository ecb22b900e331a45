"""Nodes and predicates as the page shows them."""

from collections.abc import Iterable

from numpy.typing import ArrayLike
from pydantic import BaseModel

from kb import Revision


class Node(BaseModel):
    iri: str
    label: str


def nodes_of(revision: Revision, ids: ArrayLike) -> list[Node]:
    named = zip(revision.snapshot.iris(ids), revision.names.labels(ids), strict=True)
    return [Node(iri=iri, label=label) for iri, label in named]


def predicate_labels(revision: Revision, steps: Iterable[str]) -> dict[str, str]:
    """The words for each step's predicate."""
    names = sorted({step.removeprefix("^") for step in steps})
    return {name: revision.wording.label(revision.profile.expand(name)) for name in names}
