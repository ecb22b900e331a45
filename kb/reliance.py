"""Which queries, and which of their features, a fitted pipeline relies on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from kb.errors import InputError

_SHOWN = 10


@dataclass(frozen=True)
class Reliance:
    """Both tables are sorted by `share`, which adds up to 1. A `weight` has the model's sign."""

    queries: pl.DataFrame
    features: pl.DataFrame

    def __str__(self) -> str:
        lines = ["Queries", *(f"{share:6.1%}  {query}" for query, share in self.queries.rows())]
        shown = self.features.head(_SHOWN).rows()
        lines += [
            "Features",
            *(f"{share:6.1%}  {weight:+.3f}  {name}" for _, name, weight, share in shown),
        ]
        return "\n".join(lines)


def reliance_of(pipeline: Any, X: Any = None) -> Reliance:
    """For a pipeline that ends in a linear model or in trees.

    With the input `X`, a linear weight counts by how much its feature varies, as it should where
    features differ in scale or in how common they are.

    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.pipeline import make_pipeline
    >>> from kb import SemanticFeatures
    >>> model = make_pipeline(SemanticFeatures(sample, "country"), Ridge())
    >>> reliance_of(model.fit(["Jane Austen", "Victor Hugo"], [0, 1])).queries.rows()
    [('country', 1.0)]
    """
    pipeline = getattr(pipeline, "best_estimator_", pipeline)
    model = pipeline[-1] if hasattr(pipeline, "steps") else None
    weights = getattr(model, "coef_", getattr(model, "feature_importances_", None))
    if weights is None:
        raise InputError(
            "Give a fitted pipeline whose last step has coef_ or feature_importances_."
        )
    weights = np.atleast_2d(weights)
    weights = np.take_along_axis(weights, np.abs(weights).argmax(axis=0)[None], axis=0)[0]
    sizes = np.abs(weights)
    if X is not None and hasattr(model, "coef_"):
        rows = pipeline[:-1].transform(X)
        rows = sparse.csr_array(rows if sparse.issparse(rows) else np.asarray(rows), dtype=float)
        sizes = sizes * np.sqrt(np.maximum(rows.power(2).mean(axis=0) - rows.mean(axis=0) ** 2, 0))
    names = pl.Series(list(pipeline[:-1].get_feature_names_out()), dtype=pl.String)
    features = pl.DataFrame(
        {
            "query": names.str.split(": ").list.first().str.split("__").list.last(),
            "feature": names,
            "weight": weights,
            "share": sizes / (sizes.sum() or 1),
        }
    ).sort(-pl.col("share"), "feature")
    return Reliance(
        features.group_by("query").agg(pl.sum("share")).sort(-pl.col("share"), "query"), features
    )
