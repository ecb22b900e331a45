"""Run a planned query on the snapshot."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from kb.arrays import number, number_rows
from kb.graph.terms import term_of
from kb.parallel import spread
from kb.query import limits
from kb.query.feature_matrix import FeatureMatrix
from kb.query.rows import Rows
from kb.query.sparse.batches import deal, deal_by_target, split
from kb.query.sparse.chain import Chain
from kb.query.sparse.edges import Hidden
from kb.query.sparse.joining import Counted, join, join_compiled
from kb.query.sparse.plan import Plan
from kb.query.sparse.simple_paths import count_paths, suits_kernel
from kb.query.sparse.tally import Tally, shared_codes
from kb.query.sparse.walks import Walker
from kb.query.syntax.feature_query import FeatureQuery
from kb.revision import Revision


def run_plan(
    revision: Revision, query: FeatureQuery, plan: Plan, rows: Rows, min_rows: int = 1
) -> FeatureMatrix:
    chain = Chain.of(revision, plan, rows.without)
    batches: list[np.ndarray] = []
    tallies: dict[int, Tally] = {}
    title = f"Features: {query.name}"
    is_compiled = suits_kernel(revision.snapshot, plan, rows)
    for fold, members in rows.by_fold():
        if folds := rows.folds:
            view = revision.snapshot.without_edges(
                folds.entities[folds.of_edge == fold], folds.steps
            )
            chain = replace(chain, snapshot=view)
        if is_compiled:
            own = deal_by_target(chain.snapshot, rows, members)
        else:
            own = deal(chain.snapshot, rows, members, mix=len(plan.hops) <= 2)
        work = partial(_count, chain, query.origin, is_compiled)
        counted = spread(work, split(rows, own), title, portable=True)
        tallies.update(enumerate(counted, len(batches)))
        batches += own
    if min_rows > 1:
        for field in range(len(plan.hops), len(plan.hops) + len(plan.key_nodes)):
            _drop_rare_nodes(tallies, field, revision.snapshot.node_count, min_rows)
    codes, columns = shared_codes(list(tallies.values()))
    keys, key_of_code = _keys(chain, codes)
    parts = [
        Counted(tallies.pop(at).matrix, batch, key_of_code[columns[at]])
        for at, batch in enumerate(batches)
    ]
    matrix = (join_compiled if is_compiled else join)(parts, len(keys), title)
    if not plan.counted:
        matrix.data[:] = 1
    return FeatureMatrix(matrix, keys)


def _drop_rare_nodes(tallies: dict[int, Tally], field: int, node_count: int, min_rows: int) -> None:
    """Most nodes are met once, and spelling out their keys would take most of the time."""
    uses = np.zeros(node_count, dtype=np.int64)
    for matrix, codes in tallies.values():
        np.add.at(uses, codes[field][matrix.indices], 1)
    for batch, (matrix, codes) in tallies.items():
        kept = np.flatnonzero(uses[codes[field]] >= min_rows)
        tallies[batch] = Tally(matrix[:, kept], codes[:, kept])


def _count(chain: Chain, origin: str, is_compiled: bool, batch: Rows) -> Tally:
    for total in [count_paths(chain, batch)] if is_compiled else _running_totals(chain, batch):
        # The answers of one hop are no more than the graph's edges, so even a hub is no runaway.
        widest = np.diff(total.matrix.indptr).max()
        if len(chain.plan.hops) > 1 and widest > limits.MAX_FEATURES_PER_ROW:
            raise limits.too_many_features(origin)
    return total


def _running_totals(chain: Chain, batch: Rows) -> Iterator[Tally]:
    """The tally so far, before the first piece of walks and after each."""
    plan = chain.plan
    hidden = Hidden(batch.entities, batch.hidden, len(chain.visible))
    rows = np.arange(len(batch))
    nothing = rows[:0]
    field_count = len(plan.hops) + len(plan.key_nodes)
    yield (total := Tally.of(len(batch), nothing, [nothing] * field_count, nothing))
    for walks in Walker(chain, hidden, batch.targets).walks(rows, batch.entities):
        fields = [*walks.steps, *(walks.nodes[place] for place in plan.key_nodes)]
        ones = np.ones(len(walks.rows), dtype=np.float32)
        yield (total := total.plus(Tally.of(len(batch), walks.rows, fields, ones)))


def _keys(chain: Chain, codes: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The distinct keys in order, and the position of each code's key among them.

    Terms are few and keys are many, so keys are sorted by the ranks of their terms.
    """
    plan, snapshot = chain.plan, chain.snapshot
    if not plan.key:
        return [""][: codes.shape[1]], np.zeros(codes.shape[1], dtype=np.int64)
    terms, ranks = {}, {}

    def add(variable: str, spelt: pl.Series, places: np.ndarray) -> None:
        terms[variable] = spelt.unique().sort()
        ranks[variable] = (spelt.rank("dense").to_numpy() - 1).astype(np.int64)[places]

    for place, nodes in zip(plan.key_nodes, codes[len(plan.hops) :], strict=True):
        reached, places = number(nodes)
        iris = pl.Series(snapshot.iris(reached), dtype=pl.String)
        add(plan.hops[place - 1].node, pl.select(term_of(pl.lit(iris))).to_series(), places)
    for hop, steps in zip(plan.hops, codes, strict=False):
        taken, places = number(steps)
        arms = {arm.backwards: arm for arm in hop.arms}
        for variable in hop.variables.intersection(plan.key):
            spelt = [
                arms[step % 2 == 1].term(variable, snapshot.predicates[step // 2])
                for step in taken.tolist()
            ]
            add(variable, pl.Series(spelt, dtype=pl.String), places)
    distinct, key_of_code = number_rows([ranks[variable] for variable in plan.key])
    fields = [terms[name].gather(own) for name, own in zip(plan.key, distinct, strict=True)]
    return pl.select(pl.concat_str(fields, separator="\t")).to_series().to_list(), key_of_code
