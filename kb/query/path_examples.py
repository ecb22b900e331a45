"""Real paths behind a feature, for explanations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from kb.query.extraction import make_rows
from kb.query.prepare import prepare_query
from kb.query.sparse.chain import Chain
from kb.query.sparse.edges import Hidden
from kb.query.sparse.walks import Walker
from kb.query.syntax.feature_query import FeatureQuery
from kb.query.syntax.terms import node_iri
from kb.revision import Revision

# A few walks usually hold enough examples, even through a hub.
_FIRST_PIECE = 64


@dataclass(frozen=True)
class PathExample:
    """`nodes` runs from the entity to the end. A step is (predicate, whether taken backwards)."""

    nodes: tuple[int, ...]
    steps: tuple[tuple[str, bool], ...]

    def text(self, revision: Revision) -> str:
        """Such as "Ada -born in-> London <-contains- England"."""
        return example_texts(revision, [self])[0]

    def words(self, revision: Revision) -> str:
        """Such as "was born in London, which lies in England"."""
        hops = zip(self.steps, revision.names.labels(self.nodes[1:]), strict=True)
        return ", which ".join(revision.wording.phrase(*step, label) for step, label in hops)


def example_texts(revision: Revision, examples: Sequence[PathExample]) -> list[str]:
    """The text of many examples, at the cost of one look-up of names."""
    labels = iter(revision.names.labels([node for example in examples for node in example.nodes]))
    texts = []
    for example in examples:
        text = next(labels)
        for predicate, backwards in example.steps:
            name = revision.wording.label(predicate)
            text += f" <-{name}- {next(labels)}" if backwards else f" -{name}-> {next(labels)}"
        texts.append(text)
    return texts


def find_path_examples(
    revision: Revision,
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
    plan = prepare_query(revision, query).plan
    if plan is None or any(hop.path for hop in plan.hops):
        return []
    edges = np.reshape([] if hidden is None else hidden, (-1, 4)) * [0, 1, 1, 1]
    rows = make_rows(revision, query, [entity], None if target is None else [target], edges, ())
    wanted = dict(zip(plan.key, key.split("\t"), strict=False))
    chain = _narrowed(Chain.of(revision, plan), wanted)
    named = {
        number: revision.snapshot.ids([node_iri(wanted[plan.hops[number - 1].node]) or ""])[0]
        for number in plan.key_nodes
    }
    unseen = Hidden(rows.entities, rows.hidden, len(chain.visible))
    walker = Walker(chain, unseen, rows.targets, _FIRST_PIECE)
    examples: list[PathExample] = []
    for walks in walker.walks(np.zeros(1, dtype=np.int64), rows.entities):
        for number, node in named.items():
            walks = walks.take(walks.nodes[number] == node)
        walks = walks.take(slice(limit - len(examples)))
        for nodes, steps in zip(np.transpose(walks.nodes), np.transpose(walks.steps), strict=True):
            taken = tuple(
                (revision.snapshot.predicates[step // 2], bool(step % 2)) for step in steps
            )
            examples.append(PathExample(tuple(nodes.tolist()), taken))
        if len(examples) >= limit:
            break
    return examples


def _narrowed(chain: Chain, wanted: dict[str, str]) -> Chain:
    """The chain with only the steps that bind variables as wanted."""
    numbers = chain.snapshot.predicate_numbers
    allowed = []
    for hop, steps in zip(chain.plan.hops, chain.allowed, strict=True):
        fitting = np.zeros((len(numbers), 2), dtype=bool)
        for arm in hop.arms:
            fixed = hop.variables - {arm.variable}
            if any(arm.constants.get(name, "") != wanted[name] for name in fixed & wanted.keys()):
                continue
            if arm.variable not in wanted:
                fitting[:, int(arm.backwards)] = True
            elif (iri := node_iri(wanted[arm.variable])) in numbers:
                fitting[numbers[iri], int(arm.backwards)] = True
        allowed.append(steps & fitting.ravel())
    return replace(chain, allowed=allowed)
