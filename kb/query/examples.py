"""Real paths behind a feature, for explanations."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from kb.query.chain import Chain
from kb.query.edges import Hidden
from kb.query.extraction import make_rows
from kb.query.library import FeatureQuery
from kb.query.prepare import prepare
from kb.query.terms import node_iri
from kb.query.walks import Walker

if TYPE_CHECKING:
    from kb.state import State


@dataclass(frozen=True)
class PathExample:
    """`nodes` runs from the entity to the end. A step is (predicate, whether taken backwards)."""

    nodes: tuple[int, ...]
    steps: tuple[tuple[str, bool], ...]

    def text(self, state: State) -> str:
        """Such as "Ada -ns:born-> London <-ns:contains- England"."""
        text, *labels = state.names.labels(self.nodes)
        for (predicate, backwards), label in zip(self.steps, labels, strict=True):
            name = state.profile.shorten(predicate)
            text += f" <-{name}- {label}" if backwards else f" -{name}-> {label}"
        return text


def path_examples(
    state: State,
    query: FeatureQuery,
    key: str,
    entity: int,
    target: int | None,
    hidden: ArrayLike | None = None,
    limit: int = 3,
) -> list[PathExample]:
    """Up to `limit` paths that count towards one feature of one row.

    `hidden` is as for `extract`; its row numbers are not looked at. Only a planned chain of plain
    edges has paths to show: any other query gives none.
    """
    plan = prepare(state, query).plan
    if plan is None or any(hop.path for hop in plan.hops):
        return []
    edges = np.reshape([] if hidden is None else hidden, (-1, 4)) * [0, 1, 1, 1]
    rows = make_rows(state, query, [entity], None if target is None else [target], edges, ())
    wanted = dict(zip(plan.key, key.split("\t"), strict=False))
    chain = _narrowed(Chain.of(state, plan), wanted)
    named = {
        number: state.snapshot.ids([node_iri(wanted[plan.hops[number - 1].node]) or ""])[0]
        for number in plan.key_nodes
    }
    unseen = Hidden(rows.entities, rows.hidden, len(chain.visible))
    walker = Walker(chain, unseen, target if plan.is_pair else None)
    examples: list[PathExample] = []
    for walks in walker.walks(np.zeros(1, dtype=np.int64), rows.entities):
        for number, node in named.items():
            walks = walks.take(walks.nodes[number] == node)
        walks = walks.take(slice(limit - len(examples)))
        for nodes, steps in zip(np.transpose(walks.nodes), np.transpose(walks.steps), strict=True):
            taken = tuple((state.snapshot.predicates[step // 2], bool(step % 2)) for step in steps)
            examples.append(PathExample(tuple(nodes.tolist()), taken))
        if len(examples) >= limit:
            break
    return examples


def _narrowed(chain: Chain, wanted: dict[str, str]) -> Chain:
    """The chain with only the steps that bind variables as wanted."""
    allowed = list(chain.allowed)
    for hop in range(len(allowed)):
        for variable, term in wanted.items():
            if (terms := chain.step_terms(hop, variable)) is not None:
                allowed[hop] = allowed[hop] & (np.array(terms, dtype=object) == term)
    return replace(chain, allowed=allowed)
