"""Decide which nodes the rows of a `.kb` file, a type list or an edge list mean."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import polars as pl

from kb.graph.matching import Rank
from kb.graph.naming import Naming
from kb.graph.scan import GraphScan
from kb.graph.terms import ENTITY, TYPE
from kb.io.reporting import notify
from kb.profile import Relation


def tie_edges(
    graph: GraphScan, naming: Naming, edges: pl.DataFrame, predicates: Mapping[str, str]
) -> np.ndarray:
    """Add the rows of edge lists to the graph, and return them as (subject, predicate, object)."""
    ends = pl.concat(edges.select("file", "line", end=column) for column in ("head", "tail"))
    names = ends.unique("end", keep="first", maintain_order=True)
    nodes = naming.resolve(names, "end", ENTITY, lambda found: found, as_ids=True)
    heads, tails = np.split(ends["end"].replace_strict(names["end"], nodes).to_numpy(), 2)
    steps = graph.predicates.add(edges["relation"].replace_strict(predicates))
    added = np.column_stack([heads, steps, tails]).astype(np.int32)
    graph.edges = np.concatenate([graph.edges, added])
    return added


def tie_tables(
    graph: GraphScan,
    naming: Naming,
    relation: Relation,
    facts: pl.DataFrame,
    listed: pl.DataFrame,
    persons: np.ndarray,
) -> pl.DataFrame:
    """One relation's facts by node; a listed type is a row with no entity."""
    numbers = {iri: number for number, iri in enumerate(graph.predicates.strings())}
    ends = [graph.edges[graph.edges[:, 1] == numbers.get(relation.predicate, -1)][:, [0, 2]]]
    ends += [
        graph.edges[graph.edges[:, 1] == numbers.get(inverse, -1)][:, [2, 0]]
        for inverse in relation.inverses
    ]
    known = pl.DataFrame(np.concatenate(ends), schema=["entity", "type"], orient="row").unique()

    def most_used_type(found: pl.DataFrame) -> pl.DataFrame:
        uses = known.group_by(node="type").len("uses")
        found = found.join(uses, on="node", how="left").with_columns(pl.col("uses").fill_null(0))
        is_person = pl.col("node").is_in(pl.Series(persons).implode())
        found = found.filter(~is_person | (pl.col("uses") > 0))
        found = _keep_highest(found, pl.col("uses"))
        found = found.filter(pl.col("rank") == pl.col("rank").min().over("text"))
        tied = found.filter(pl.col("node").n_unique().over("text") > 1)["node"]
        if tied.is_empty() or known.is_empty():
            return found
        likeness = _likeness(graph.edges, tied.to_numpy(), known["type"].unique().to_numpy())
        found = found.join(likeness, on="node", how="left")
        return _keep_highest(found, pl.col("likeness").fill_null(0))

    known_nodes = len(graph.nodes.strings())
    listed_types = naming.resolve(listed, "type", TYPE, most_used_type)
    is_name = ~listed["type"].str.contains(r"[:/]|^\S+[.\d]\S*$").to_numpy()
    naming.add(listed["type"].filter(is_name), listed_types[is_name], Rank.LISTED)
    types = naming.resolve(facts, "type", TYPE, most_used_type)

    def likeliest_entity(found: pl.DataFrame) -> pl.DataFrame:
        # A person beats an album of the same name, but two listed persons stay namesakes.
        has_relation = pl.col("node").is_in(known["entity"].implode())
        is_type = pl.col("node").is_in(known["type"].implode()) & ~has_relation
        found = found.filter(~is_type | (pl.col("rank") <= Rank.LISTED.value))
        is_listed = pl.col("node").is_in(pl.Series(persons).implode())
        likely = has_relation | is_listed
        return found.filter(likely == likely.max().over("text", "rank"))

    entities = naming.resolve(facts, "entity", ENTITY, likeliest_entity)
    _report_odd_first_rows(facts, entities, types, known_nodes)
    rows = pl.concat(
        [pl.DataFrame({"entity": entities, "type": types}), pl.DataFrame({"type": listed_types})],
        how="diagonal",
    )
    return rows.select(pl.lit(relation.predicate).alias("predicate"), "entity", "type")


def _report_odd_first_rows(
    facts: pl.DataFrame, entities: np.ndarray, types: np.ndarray, known_nodes: int
) -> None:
    """A header in words that no reader knows shows only now, as a fact about nothing."""
    rows = facts.with_columns(new=entities >= known_nodes, new_type=types >= known_nodes, to=types)
    is_alone = pl.col("to").is_unique()
    odd = pl.col("file").is_first_distinct() & pl.col("new") & pl.col("new_type") & is_alone
    odd &= pl.min_horizontal(pl.col("new").mean().over("file"), is_alone.mean().over("file")) <= 0.5
    for row in rows.filter(odd).rows(named=True):
        notify(
            f'{row["file"]}, line {row["line"]}: "{row["entity"]}" and "{row["type"]}" occur in '
            "no other fact. If this row is a header, remove it and load the file again."
        )


def _keep_highest(found: pl.DataFrame, quality: pl.Expr) -> pl.DataFrame:
    return found.filter(quality == quality.max().over("text"))


def _likeness(edges: np.ndarray, nodes: np.ndarray, types: np.ndarray) -> pl.DataFrame:
    """How much each node's kinds of edges resemble those of the types, as a scaled cosine.

    Of two nodes called Georgia that no fact uses yet, the country is linked as countries are.
    """

    def kinds_of_edges(wanted: np.ndarray) -> pl.DataFrame:
        ends = []
        for end in (0, 2):
            own = edges[np.isin(edges[:, end], wanted)]
            ends.append(pl.DataFrame({"node": own[:, end], "kind": 3 * own[:, 1] + end}))
        return pl.concat(ends).unique()

    usual = kinds_of_edges(types).group_by("kind").len("types")
    matched = kinds_of_edges(nodes).join(usual, on="kind", how="left")
    return matched.group_by("node").agg(likeness=pl.col("types").sum() / pl.len().sqrt())
