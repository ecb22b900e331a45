"""A plan in the numbers of one snapshot: which steps and nodes each hop may take."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from kb.graph.snapshot import Snapshot
from kb.query.sparse.plan import Hop, Plan, PropertyPath
from kb.query.syntax.roles import IGNORED, ignored_predicates
from kb.revision import Revision, per_revision
from kb.store.manifest import Kind, Scope
from kb.store.sources import scan


@dataclass(frozen=True)
class Chain:
    """`allowed[i]` has a flag for each step of the snapshot; `visible` flags those not left out."""

    snapshot: Snapshot
    plan: Plan
    allowed: list[np.ndarray]
    visible: np.ndarray
    blank_nodes: range

    @classmethod
    def of(cls, revision: Revision, plan: Plan, without: Collection[str] = ()) -> Chain:
        visible = ~np.repeat(_flags(revision, without), 2)
        allowed = [_allowed_steps(revision, hop) & visible for hop in plan.hops]
        needs_blanks = any("blank" in hop.never for hop in plan.hops)
        blank_nodes = _blank_nodes(revision) if needs_blanks else range(0)
        return cls(revision.snapshot, plan, allowed, visible, blank_nodes)

    def barred(self, hop: int) -> range:
        """The nodes of a kind that the hop may not end at."""
        return self.blank_nodes if "blank" in self.plan.hops[hop].never else range(0)

    def admits(self, hop: int, nodes: np.ndarray) -> np.ndarray:
        barred = self.barred(hop)
        return (nodes < barred.start) | (nodes >= barred.stop)


def _flags(revision: Revision, iris: Collection[str]) -> np.ndarray:
    """A flag for each predicate of the store: whether it is one of these."""
    numbers = revision.snapshot.predicate_numbers
    flags = np.zeros(len(numbers), dtype=bool)
    flags[[numbers[iri] for iri in iris if iri in numbers]] = True
    return flags | ignored_predicates(revision) if IGNORED in iris else flags


def _allowed_steps(revision: Revision, hop: Hop) -> np.ndarray:
    passing = ~_flags(revision, hop.excluded)
    for iris in hop.among:
        passing &= _flags(revision, iris)
    allowed = np.zeros((len(passing), 2), dtype=bool)
    for arm in hop.arms:
        named = _flags(revision, [arm.predicate]) if arm.predicate else True
        allowed[:, int(arm.backwards)] = passing & named
    return allowed.ravel()


def _path_steps(path: PropertyPath) -> Iterator[Sequence]:
    if path[0] == "step":
        yield path[1:]
    else:
        for part in path[1:]:
            yield from _path_steps(part)


def may_meet_literals(plan: Plan, revision: Revision) -> bool:
    """Whether a match could hold a literal, which the snapshot lacks."""
    has_literals = revision.snapshot.has_literals
    for hop, following in zip(plan.hops, [*plan.hops[1:], None], strict=True):
        if hop.path:
            iris, backwards = zip(*_path_steps(hop.path), strict=True)
            if IGNORED in iris:
                return True
            reaches_literals = (has_literals & _flags(revision, iris)).any()
            if reaches_literals and any(backwards):
                return True
        else:
            reaches_literals = (has_literals & _allowed_steps(revision, hop)[::2]).any()
        is_subject = following and [arm.backwards for arm in following.arms] == [False]
        if not reaches_literals or is_subject or hop.node == "target":
            continue
        if "literal" not in hop.never or (
            "triple" not in hop.never and _has_triple_terms(revision)
        ):
            return True
    return False


def _has_triple_terms(revision: Revision) -> bool:
    nested = pl.col("object").str.starts_with("<<").any()
    return any(
        scan(part).select(nested).collect().item() for part in revision.sources.parts(Kind.RDF)
    )


@per_revision
def _blank_nodes(revision: Revision) -> range:
    """Nodes are numbered in the order of their names, so the blank ones are a range."""
    snapshot = revision.snapshot

    def position(text: str) -> int:
        nodes = range(snapshot.node_count)
        return bisect_left(nodes, text, key=lambda node: snapshot.iris([node])[0])

    found = revision.cache.arrays(
        Scope.GRAPH, "blank-nodes", None, lambda: {"range": [position("_:"), position("_;")]}
    )
    return range(*found["range"])
