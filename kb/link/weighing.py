"""From a row's candidates to the chance of each, and of none, by what the whole column shows."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import polars as pl

# The odds of a node of the right kind whose name is the row's, by its words: one, two, or more.
_ODDS = np.array([15.0, 40.0, 100.0])
_FEWEST_MATCHES = 6
_PLAIN_FIT = 0.1
_TYPOS_BY_CHANCE, _MOST_TYPOS = 0.03, 0.12
# A kind that is this common, against that of a typical match, is simply right.
_USUAL_ENOUGH, _STRICTEST = 0.7, 6
# Before the rows show otherwise, a cell is taken to agree with the right node this often.
_AGREEING, _PRIOR_ROWS = 0.9, 3
_ROUNDS = 10
# A kind counts half if it is only this many times as common in the column as in the graph.
_STRAYS = 3
# Where years do go with the nodes, another year is another thing: a remake, or a namesake.
_OTHER_YEAR = 0.003


@dataclass(frozen=True)
class Column:
    """What a column of names turned out to be. It names no node, and so outlives a load."""

    kinds: dict[str, float] = field(default_factory=dict)
    """How much each kind marks its matches."""
    typical: dict[str, float] = field(default_factory=dict)
    """By facet, how usual a typical match is."""
    known: float = 0.5
    """The share of its names that the graph has."""
    typos: float = 0.0
    """The share of its names that are one letter from a known one."""
    clues: dict[str, tuple[float, float]] = field(default_factory=dict)
    """For each other column, what agreeing and disagreeing do to the odds."""


@dataclass(frozen=True)
class Candidates:
    """`pairs` has row, node, fit, is_typo, words and degree, and a column for each of `clues`."""

    pairs: pl.DataFrame
    kinds: pl.DataFrame
    clues: dict[str, bool]
    """Whether each is of years."""
    rows: int


def _usualness(candidates: Candidates, shares: dict[str, float]) -> pl.DataFrame:
    """By node and facet, in proportion to the cosine of its kinds with those of the matches."""
    share = pl.col("kind").replace_strict(shares, default=0.0, return_dtype=pl.Float64)
    return candidates.kinds.group_by("node", "facet").agg(usual=share.sum() / pl.len().sqrt())


def confidences(candidates: Candidates, column: Column) -> pl.Series:
    pairs, usual = candidates.pairs, _usualness(candidates, column.kinds)
    like = dict.fromkeys(("class", "edge", "qualifier"), pl.lit(None, pl.Float64))
    for facet, typical in column.typical.items():
        own = usual.filter(facet=facet).select("node", pl.col("usual").alias(facet))
        pairs = pairs.join(own, on="node", how="left", maintain_order="left")
        like[facet] = pl.col(facet) / (typical * _USUAL_ENOUGH)
    likeness = pl.min_horizontal(
        1, pl.coalesce(like["class"], like["edge"]), like["qualifier"].sqrt()
    )
    # The fewer of the names the graph has, the more of the matches are mere namesakes.
    odds = pl.col("fit") * pl.lit(pl.Series(_ODDS)).gather(pl.col("words").clip(1, 3) - 1)
    odds *= likeness ** (_STRICTEST - (_STRICTEST - 1) * column.known) + 1e-4
    odds *= max(column.known / (1.02 - column.known), 1)
    # The longer a name, the less likely that another is one letter away from it.
    odds *= (
        pl.when("is_typo")
        .then((pl.col("words").clip(1, 3) * 2 - 1) * max(column.typos / _TYPOS_BY_CHANCE, 1))
        .otherwise(1)
    )
    for clue in candidates.clues:
        agrees, differs = column.clues.get(clue, (1, 1))
        odds *= pl.when(pl.col(clue)).then(agrees).when(~pl.col(clue)).then(differs).otherwise(1)
    fame = (1 + pl.col("degree")) ** 0.3
    weighed = pairs.select("row", odds=odds, fame=fame).with_columns(
        odds=pl.col("odds")
        * pl.col("fame")
        / pl.col("fame").sort_by("odds", "fame").last().over("row")
    )
    return weighed.select(pl.col("odds") / (1 + pl.col("odds").sum().over("row"))).to_series()


def learn(candidates: Candidates, everywhere: dict[str, float]) -> Column:
    """Match, see what the matches have in common, and match again.

    `everywhere` has the share of each kind in the whole graph, which is how namesakes come.
    """
    column, named = Column(), candidates.pairs.filter(pl.col("fit") > _PLAIN_FIT)
    known = named["row"].n_unique() / max(candidates.rows, 1)
    mistyped = candidates.pairs.filter("is_typo", pl.col("words") > 1)
    typos = min(mistyped["row"].n_unique() / max(candidates.rows, 1), _MOST_TYPOS)
    for _ in range(_ROUNDS):
        pairs = candidates.pairs.with_columns(chance=confidences(candidates, column))
        clues = {clue: _clue(pairs, clue, is_dated) for clue, is_dated in candidates.clues.items()}
        nodes = pairs.group_by("node").agg(pl.col("chance").max()).sort("node")
        if (total := float(nodes["chance"].sum())) < _FEWEST_MATCHES:
            column = Column(typos=typos, clues=clues)
            continue
        # Less one, so that a stray match does not vouch for itself.
        kinds = (
            candidates.kinds.join(nodes, on="node")
            .group_by("kind")
            .agg((pl.sum("chance") - 1).clip(0) / total)
        )
        shares = {
            kind: share * (share / (share + everywhere.get(kind, 0) * _STRAYS * (1 - known)))
            for kind, share in kinds.filter(pl.col("chance") > 0).rows()
        }
        usual = _usualness(candidates, shares).join(nodes, on="node").sort("usual")
        # Not the median: where namesakes are the majority, the one kind must still win.
        is_upper = pl.col("chance").cum_sum() >= pl.sum("chance") * 0.8
        middle = usual.group_by("facet").agg(
            pl.col("usual").filter(is_upper).min(), pl.sum("chance")
        )
        typical = {
            facet: value
            for facet, value, count in middle.rows()
            if value and count >= (_FEWEST_MATCHES if facet == "qualifier" else total / 2)
        }
        column = Column(shares, typical, known, typos, clues)
    return column


def _clue(pairs: pl.DataFrame, clue: str, is_dated: bool) -> tuple[float, float]:
    told = pairs.drop_nulls(clue)
    chances, agrees = told["chance"].to_numpy(), told[clue].to_numpy()
    by_chance = told[f"{clue} by chance"].drop_nulls().to_numpy()
    if_right = float(chances @ agrees + _PRIOR_ROWS * _AGREEING) / (chances.sum() + _PRIOR_ROWS)
    if_wrong = float(by_chance.sum() + 1) / (len(by_chance) + 10)
    if if_right < if_wrong + 0.2:
        return 1, 1
    return min(if_right / if_wrong, 30), _OTHER_YEAR if is_dated else (1 - if_right) / (
        1 - if_wrong
    )
