"""Run a planned query on the snapshot."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sized
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from scipy import sparse

from kb.parallel import spread
from kb.query import limits
from kb.query.feature_matrix import FeatureMatrix
from kb.query.rows import Rows
from kb.query.sparse.batches import deal, deal_by_target, split
from kb.query.sparse.chain import Chain
from kb.query.sparse.column_names import ids_of, keys_of
from kb.query.sparse.edges import Hidden
from kb.query.sparse.joining import Counted, join, join_compiled
from kb.query.sparse.plan import Plan
from kb.query.sparse.simple_paths import count_paths, suits_kernel
from kb.query.sparse.tally import Tally, shared_codes
from kb.query.sparse.walks import Walker
from kb.query.syntax.feature_query import FeatureQuery
from kb.revision import Revision

Names = TypeVar("Names", bound=Sized)


def run_plan(revision: Revision, query: FeatureQuery, plan: Plan, rows: Rows) -> FeatureMatrix:
    return FeatureMatrix(*_run(revision, query, plan, rows, 1, keys_of))


def run_plan_by_ids(
    revision: Revision, query: FeatureQuery, plan: Plan, rows: Rows, min_rows: int
) -> tuple[sparse.csr_array, np.ndarray]:
    return _run(revision, query, plan, rows, min_rows, partial(ids_of, query.name))


def _run(
    revision: Revision,
    query: FeatureQuery,
    plan: Plan,
    rows: Rows,
    min_rows: int,
    name_columns: Callable[[Chain, np.ndarray], tuple[Names, np.ndarray]],
) -> tuple[sparse.csr_array, Names]:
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
    matrices = {at: tallies.pop(at).matrix for at in range(len(batches))}
    keys, key_of_code = name_columns(chain, codes)
    del codes
    parts = [
        Counted(matrices.pop(at), batch, key_of_code[columns[at]])
        for at, batch in enumerate(batches)
    ]
    matrix = (join_compiled if is_compiled else join)(parts, len(keys), title)
    if not plan.counted:
        matrix.data[:] = 1
    return matrix, keys


def _drop_rare_nodes(tallies: dict[int, Tally], field: int, node_count: int, min_rows: int) -> None:
    """Most nodes are met once, and naming their columns would take most of the time."""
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
