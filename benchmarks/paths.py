"""Path features: the sparse planner against Oxigraph pair by pair, and against DuckDB.

python -m benchmarks.paths STORE [--oxigraph-pairs N]
"""

from __future__ import annotations

import argparse

import duckdb
import numpy as np

from benchmarks.timing import Timed, timed
from kb import KnowledgeBase
from kb.arrays import PIECE, pieces
from kb.query import FeatureMatrix, QueryLibrary, extract
from kb.query.syntax.roles import ignored_predicates
from kb.revision import Revision

WARM_UP_PAIRS = 5_000
# The planner's own method as joins: count a - b - target once for each target, not for each pair,
# then take off the walks on which b is the entity. Plain three-way joins are far slower.
DUCKDB_PATHS = """
WITH batch AS MATERIALIZED (SELECT * FROM pairs WHERE t BETWEEN $low AND $high),
near AS MATERIALIZED (
    SELECT id, e, t, own, step, far AS a FROM batch JOIN edges ON node = e WHERE far != e),
first AS MATERIALIZED (SELECT id, e, t, step AS s1, a FROM near WHERE a != t),
last AS MATERIALIZED (
    SELECT node AS t, far AS b, xor(step, 1) AS s3 FROM edges
    WHERE node IN (SELECT t FROM batch) AND far != node),
tails AS (
    SELECT t, far AS a, xor(step, 1) AS s2, s3, count(*) AS n FROM last JOIN edges ON node = b
    WHERE far != b AND (t, far) IN (SELECT t, a FROM first) GROUP BY ALL),
walks AS (
    SELECT id, s1, s2, s3, n FROM first JOIN tails USING (t, a)
    UNION ALL
    SELECT first.id, s1, xor(near.step, 1), s3, -1 FROM first JOIN near USING (id, a)
    JOIN last ON last.t = first.t AND b = first.e)
SELECT id, s1, s2, s3, sum(n)::BIGINT AS n FROM walks GROUP BY ALL HAVING sum(n) > 0
UNION ALL
SELECT id, s1, s3, -1, count(*) FROM first JOIN last ON last.t = first.t AND b = a GROUP BY ALL
UNION ALL
SELECT id, step, -1, -1, 1 FROM near WHERE a = t AND NOT list_contains(own, step)
"""


def stored_pairs(revision: Revision) -> tuple[np.ndarray, np.ndarray]:
    """The Cup's stored pairs, and the steps by which each is its own answer (-1 for none)."""
    pairs, own = [], []
    numbers = revision.snapshot.predicate_numbers
    for relation in map(revision.relations.get, ("nationality", "profession")):
        inverse = next((numbers[iri] for iri in relation.inverses if iri in numbers), -1)
        pairs.append(revision.relations.stored_pairs(relation))
        own.append(np.tile([2 * numbers[relation.predicate], 2 * inverse + 1], (len(pairs[-1]), 1)))
    return np.concatenate(pairs), np.concatenate(own)


def path_blocks(
    revision: Revision, pairs: np.ndarray, own: np.ndarray, **options
) -> list[FeatureMatrix]:
    rows, (entities, targets) = np.arange(len(pairs)), pairs.T
    hidden = np.concatenate(
        [
            np.column_stack([rows, entities, own[:, 0] // 2, targets]),
            np.column_stack([rows, targets, own[:, 1] // 2, entities]),
        ]
    )
    queries = map(QueryLibrary().get, ("paths1", "paths2", "paths3"))
    return [
        extract(revision, query, entities, targets, hidden=hidden, **options) for query in queries
    ]


def duckdb_counts(revision: Revision, pairs: np.ndarray, own: np.ndarray) -> Timed[np.ndarray]:
    """Each pair's number of path types and of paths. Filling the tables is not timed."""
    snapshot = revision.snapshot
    kept = ~ignored_predicates(revision)[snapshot.steps // 2]
    nodes = np.repeat(np.arange(snapshot.node_count, dtype=np.int32), np.diff(snapshot.offsets))
    database = duckdb.connect()
    database.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
    edges = {"node": nodes[kept], "step": snapshot.steps[kept], "far": snapshot.neighbours[kept]}
    database.register("edge_arrays", edges)
    columns = np.column_stack([np.arange(len(pairs)), pairs, own]).astype(np.int32).T.copy()
    database.register("pair_arrays", dict(zip(("id", "e", "t", "o1", "o2"), columns, strict=True)))
    database.execute("CREATE TABLE edges AS FROM edge_arrays ORDER BY node")
    database.execute("CREATE TABLE pairs AS SELECT id, e, t, [o1, o2] AS own FROM pair_arrays")
    targets, target_of_pair = np.unique(pairs[:, 1], return_inverse=True)
    # Batches of about ten million first hops keep DuckDB in memory.
    load = np.bincount(target_of_pair, snapshot.degrees(pairs[:, 0])) * PIECE // 10_000_000
    totals, seconds = np.zeros((2, len(pairs))), 0.0
    for batch in pieces(load):
        bounds = {"low": int(targets[batch][0]), "high": int(targets[batch][-1])}
        run = timed(lambda bounds=bounds: database.execute(DUCKDB_PATHS, bounds).fetchnumpy())
        seconds += run.seconds
        for total, weights in zip(totals, (None, run.result["n"]), strict=True):
            total += np.bincount(run.result["id"], weights, len(pairs))
    return Timed(seconds, totals)


def compare(revision: Revision, oxigraph_pairs: int) -> dict[str, float]:
    """Seconds for all stored pairs by each method, after checking that they count alike."""
    pairs, own = stored_pairs(revision)
    sample = np.random.default_rng(0).choice(len(pairs), oxigraph_pairs, replace=False)
    expected = path_blocks(revision, pairs[sample], own[sample])  # which also caches the plans
    path_blocks(revision, pairs[:WARM_UP_PAIRS], own[:WARM_UP_PAIRS])  # loads compiled loops
    planner = timed(lambda: path_blocks(revision, pairs, own))
    matrices = [block.matrix for block in planner.result]
    totals = [
        sum(np.diff(matrix.indptr) for matrix in matrices),
        sum(matrix.astype(np.float64).sum(axis=1) for matrix in matrices),
    ]
    joins = duckdb_counts(revision, pairs, own)
    np.testing.assert_allclose(joins.result, totals, rtol=1e-7)
    seconds = {"sparse planner": planner.seconds, "DuckDB, batched joins": joins.seconds}
    if oxigraph_pairs:
        revision.databases.path  # noqa: B018 - built on first use, which is not to be timed
        asked = timed(
            lambda: path_blocks(revision, pairs[sample], own[sample], engine="oxigraph", timeout=0)
        )
        for ours, theirs in zip(expected, asked.result, strict=True):
            assert ours.keys == theirs.keys and not (ours.matrix != theirs.matrix).nnz
        name = f"Oxigraph, pair by pair (from {oxigraph_pairs} pairs)"
        seconds[name] = asked.seconds * len(pairs) / oxigraph_pairs
    return seconds


def print_ratios(seconds: dict[str, float]) -> None:
    """The first method is ours."""
    ours = next(iter(seconds.values()))
    print("| method | seconds | times ours |\n|---|---|---|")
    for name, value in seconds.items():
        print(f"| {name} | {value:,.2f} | {value / ours:,.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", help="a store that holds a relation's pairs")
    parser.add_argument("--oxigraph-pairs", type=int, default=50, help="0 leaves Oxigraph out")
    options = parser.parse_args()
    print_ratios(compare(KnowledgeBase(options.store).revision, options.oxigraph_pairs))


if __name__ == "__main__":
    main()
