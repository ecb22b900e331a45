"""Run a planned query on the snapshot."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from kb.arrays import Index, moved_columns, number, number_rows, pieces
from kb.graph.terms import term_of
from kb.parallel import spread
from kb.query import limits
from kb.query.feature_matrix import FeatureMatrix
from kb.query.rows import Rows
from kb.query.sparse.chain import Chain
from kb.query.sparse.edges import Hidden
from kb.query.sparse.plan import Plan
from kb.query.sparse.tally import Tally, shared_codes
from kb.query.sparse.three_edge_paths import can_meet, count_paths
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
    for fold, members in rows.by_fold():
        if folds := rows.folds:
            view = revision.snapshot.without_edges(
                folds.entities[folds.of_edge == fold], folds.steps
            )
            chain = replace(chain, snapshot=view)
        own = list(_batches(revision, plan, rows, members))
        counted = spread(
            partial(_count, chain, query.origin), _split(rows, own), title, portable=True
        )
        tallies.update(enumerate(counted, len(batches)))
        batches += own
    if min_rows > 1:
        for field in range(len(plan.hops), len(plan.hops) + len(plan.key_nodes)):
            _drop_rare_nodes(tallies, field, revision.snapshot.node_count, min_rows)
    codes, columns = shared_codes(list(tallies.values()))
    keys, key_of_code = _keys(chain, codes)

    def by_key(batch: int) -> sparse.csr_array:
        return moved_columns(tallies.pop(batch).matrix, key_of_code[columns[batch]], len(keys))

    parts = list(spread(by_key, range(len(batches)), title))
    matrix = sparse.vstack(parts, format="csr")
    del parts
    if not plan.counted:
        matrix.data[:] = 1
    return FeatureMatrix(matrix[np.argsort(np.concatenate(batches))], keys)


def _drop_rare_nodes(tallies: dict[int, Tally], field: int, node_count: int, min_rows: int) -> None:
    """Most nodes are met once, and spelling out their keys would take most of the time."""
    uses = np.zeros(node_count, dtype=np.int64)
    for matrix, codes in tallies.values():
        np.add.at(uses, codes[field][matrix.indices], 1)
    for batch, (matrix, codes) in tallies.items():
        kept = np.flatnonzero(uses[codes[field]] >= min_rows)
        tallies[batch] = Tally(matrix[:, kept], codes[:, kept])


def _batches(
    revision: Revision, plan: Plan, rows: Rows, members: np.ndarray
) -> Iterator[np.ndarray]:
    """Rows with a bounded number of edges between them. For a long chain they share a target."""
    groups = [members]
    if rows.targets is not None:
        by_target = Index(rows.targets[members])
        groups = np.split(
            members[by_target.order], by_target.starts[1:-1] if len(plan.hops) > 2 else []
        )
    for group in groups:
        for piece in pieces(revision.snapshot.degrees(rows.entities[group]) + 1):
            yield group[piece]


def _split(rows: Rows, batches: list[np.ndarray]) -> Iterator[Rows]:
    ordered = rows.take(np.concatenate(batches))
    hidden = ordered.hidden[np.argsort(ordered.hidden[:, 0], kind="stable")]
    bounds = np.cumsum([0, *map(len, batches)])
    hidden_bounds = np.searchsorted(hidden[:, 0], bounds)
    for at, batch in enumerate(batches):
        own = hidden[hidden_bounds[at] : hidden_bounds[at + 1]] - [bounds[at], 0, 0, 0]
        targets = None if rows.targets is None else rows.targets[batch]
        yield Rows(rows.entities[batch], targets, own, rows.without)


def _count(chain: Chain, origin: str, batch: Rows) -> Tally:
    plan = chain.plan
    hidden = Hidden(batch.entities, batch.hidden, len(chain.visible))
    rows = np.arange(len(batch))

    def within_limit(tally: Tally) -> Tally:
        # The answers of one hop are no more than the graph's edges, so even a hub is no runaway.
        if len(plan.hops) > 1 and np.diff(tally.matrix.indptr).max() > limits.MAX_FEATURES_PER_ROW:
            raise limits.too_many_features(origin)
        return tally

    if batch.targets is not None and can_meet(chain):
        return within_limit(count_paths(chain, hidden, rows, batch.entities, int(batch.targets[0])))
    nothing = rows[:0]
    field_count = len(plan.hops) + len(plan.key_nodes)
    total = Tally.of(len(batch), nothing, [nothing] * field_count, nothing)
    for walks in Walker(chain, hidden, batch.targets).walks(rows, batch.entities):
        fields = [*walks.steps, *(walks.nodes[place] for place in plan.key_nodes)]
        ones = np.ones(len(walks.rows), dtype=np.float32)
        total = within_limit(total.plus(Tally.of(len(batch), walks.rows, fields, ones)))
    return total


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
