"""Take a column of names to nodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from kb.base import KnowledgeBase, PathLike
from kb.columns import NO_MATCH, check_columns, listed, text_table
from kb.errors import InputError
from kb.graph.loose_names import in_brackets
from kb.link.candidates import find_candidates
from kb.link.clues import DATED, YEAR, Facts, kinds_of, usual_kinds
from kb.link.weighing import Candidates, confidences, learn
from kb.query.extraction import members_of
from kb.query.syntax.vocabulary import predicate_steps
from kb.revision import Revision

RESULT = ("iri", "label", "confidence")
_SURE, _WORTH_A_LOOK, _RIVALS = 0.9, 0.05, 3


class NameMatcher(TransformerMixin, BaseEstimator):
    """Finds the node that each name means, or none. Further columns help to tell namesakes apart.

    `fit` learns what kind of thing the column holds, and how far each other column can be trusted.

    Args:
        base: The store, or its path.
        column: The column of names. Default: the first.
        classes: Match only members of one of these classes.
        having: Match only nodes that have one of these predicates or roles.
        min_confidence: Below this, a row gets no node.
        corrections: From a name to its node, or to None; or a table like the input with an `iri`.

    >>> NameMatcher(sample).match(["curie, marie", "Nobody"])["label"].to_list()
    ['Marie Curie', None]
    """

    def __init__(
        self,
        base: KnowledgeBase | PathLike,
        *,
        column: str | None = None,
        classes: Sequence[str] | str = (),
        having: Sequence[str] | str = (),
        min_confidence: float = 0.75,
        corrections: Any = None,
    ) -> None:
        self.base = base
        self.column = column
        self.classes = classes
        self.having = having
        self.min_confidence = min_confidence
        self.corrections = corrections

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        return _as_column(self._matched(X, is_fitting=True))

    def transform(self, X: Any) -> np.ndarray:
        """One column of IRIs. A row with no match gets one for which there are no features."""
        check_is_fitted(self)
        return _as_column(self._matched(X, is_fitting=False))

    def match(self, X: Any) -> pl.DataFrame:
        """For each row its `iri`, `label` and `confidence`, or nulls. It fits first if need be.

        `is_doubtful` marks the rows that are worth a look, and `rivals` lists their candidates.
        """
        return self._matched(X, is_fitting=not hasattr(self, "column_"))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(["iri"], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _matched(self, X: Any, *, is_fitting: bool) -> pl.DataFrame:
        if not 0.5 <= self.min_confidence <= 1:
            raise InputError("min_confidence is from 0.5 to 1.")
        revision, table = KnowledgeBase.of(self.base).revision, text_table(X)
        check_columns(self, X, table.width, reset=is_fitting)
        column = self.column or table.columns[0]
        if column not in table.columns:
            raise InputError(
                f'There is no column "{column}". Choose from {", ".join(table.columns)}.'
            )
        candidates = self._candidates(revision, table[column].fill_null(""), table.drop(column))
        if is_fitting:
            self.column_ = learn(candidates, usual_kinds(revision))
        pairs = candidates.pairs.select(
            "row", "node", confidence=confidences(candidates, self.column_)
        )
        given = self._given(revision, table, column, pairs["row"])
        pairs = pl.concat([pairs.join(given, on="row", how="anti"), given.drop_nulls()])
        return self._result(revision, pairs, table.height)

    def _allowed(self, revision: Revision, nodes: np.ndarray) -> np.ndarray:
        allowed = np.ones(len(nodes), dtype=bool)
        if self.classes:
            allowed &= members_of(revision, listed(self.classes), nodes)
        if self.having:
            snapshot = revision.snapshot
            steps = [
                step for name in listed(self.having) for step in predicate_steps(revision, name)
            ]
            has = (
                np.searchsorted(
                    snapshot.offsets, np.flatnonzero(np.isin(snapshot.steps, steps)), side="right"
                )
                - 1
            )
            allowed &= np.isin(nodes, has)
        return nodes[allowed]

    def _candidates(self, revision: Revision, names: pl.Series, others: pl.DataFrame) -> Candidates:
        pairs = find_candidates(names, revision.names.loose.table)
        nodes = self._allowed(revision, pairs["node"].unique().to_numpy())
        pairs = pairs.filter(pl.col("node").is_in(pl.Series(nodes).implode()))
        pairs = pairs.with_columns(
            words=pl.col("name")
            .str.replace(r" *\(.*", "")
            .str.count_matches(r"[\pL\pN]{2,}")
            .cast(pl.Int64),
            degree=revision.snapshot.degrees(pairs["node"].to_numpy()),
        )
        said = pl.select(in_brackets(pl.lit(names)).list.join("|")).to_series()
        cells = {f"column {at}": column for at, column in enumerate(others)}
        cells |= {
            "year": said.str.extract(YEAR),
            "brackets": said.str.replace_all(YEAR, "").str.strip_chars("| "),
        }
        cells = {
            name: own.replace("", None)
            for name, own in cells.items()
            if (own.fill_null("") != "").any()
        }
        dated = [
            name for name, own in cells.items() if own.str.contains(DATED).sum() * 2 > own.count()
        ]
        facts = Facts(revision, pairs) if cells and pairs.height else None
        for name, own in cells.items() if facts else ():
            # Set against another row's node, a cell shows how often it would agree by chance.
            for title, rows in (
                (name, pairs["row"]),
                (f"{name} by chance", pairs["row"].shuffle(0)),
            ):
                assert facts
                pairs = pairs.with_columns(
                    facts.agreement(pairs.select("node", cell=own.gather(rows))).alias(title)
                )
        return Candidates(
            pairs,
            kinds_of(revision, pairs["node", "name"]),
            {name: name in dated for name in cells if facts},
            len(names),
        )

    def _given(
        self, revision: Revision, table: pl.DataFrame, column: str, named: pl.Series
    ) -> pl.DataFrame:
        """The rows that an id or a correction settles, each with its node or null."""
        rows = table.with_row_index("row")
        ids = rows.filter(
            pl.col(column).str.contains(r"^\S+$|>$"),
            ~pl.col("row").is_in(named.implode()) | pl.col(column).str.contains(r"^\w+:\S|>$"),
        )
        found = revision.names.candidates(ids[column])
        settled = [
            ids.select(
                "row", node=pl.when(found.list.len() == 1).then(found.list.first())
            ).drop_nulls()
        ]
        if (fixes := self.corrections) is not None:
            fixes = text_table(
                {column: list(fixes), "iri": list(fixes.values())}
                if isinstance(fixes, Mapping)
                else fixes
            )
            if not {column, "iri"} <= set(fixes.columns):
                raise InputError(f"Corrections need the columns {column} and iri.")
            shared = [
                name for name in table.columns if name in fixes.columns and name not in RESULT
            ]
            fixed = rows.select("row", *shared).join(
                fixes.select(*shared, "iri"), on=shared, nulls_equal=True
            )
            has_node = fixed["iri"].fill_null("").is_in(["", "-"]).not_()
            nodes = revision.names.resolve(fixed["iri"].filter(has_node))
            settled += [
                fixed.filter(~has_node).select("row"),
                fixed.filter(has_node).select("row", node=nodes),
            ]
        return (
            pl.concat(settled, how="diagonal_relaxed")
            .unique("row", keep="last")
            .with_columns(pl.col("node").cast(pl.Int32), confidence=1.0)
        )

    def _result(self, revision: Revision, pairs: pl.DataFrame, count: int) -> pl.DataFrame:
        chance = pl.col("confidence")
        pairs = pairs.filter(chance >= _WORTH_A_LOOK).sort("row", -chance, "node")
        nodes = pairs["node"].to_numpy()
        pairs = pairs.with_columns(
            iri=pl.Series(revision.snapshot.iris(nodes), dtype=pl.String),
            label=pl.Series(revision.names.labels(nodes), dtype=pl.String),
        )
        rival = pl.format("{} <{}> {}", "label", "iri", chance.round(2))
        best = pairs.group_by("row").agg(
            pl.first(*RESULT), rivals=rival.head(_RIVALS).str.join("; ")
        )
        best = best.select(
            "row",
            *(pl.when(chance >= self.min_confidence).then(name).alias(name) for name in RESULT),
            is_doubtful=chance < max(_SURE, self.min_confidence),
            rivals="rivals",
        )
        rows = pl.select(row=pl.int_range(count, dtype=pl.UInt32)).join(
            best, on="row", how="left", maintain_order="left"
        )
        return rows.drop("row").with_columns(pl.col("is_doubtful").fill_null(False))


def _as_column(matched: pl.DataFrame) -> np.ndarray:
    return matched.select(pl.col("iri").fill_null(NO_MATCH)).to_numpy()
