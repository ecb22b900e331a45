"""Columns of names, as scikit-learn steps are given them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from kb.errors import InputError

# Stands for a name that was looked for and is not in the graph. It has no features.
NO_MATCH = "urn:triplescore:no-match"


def listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike) else list(given or ())


def _text(cell: object) -> str | None:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float) and cell.is_integer():  # pandas makes years floats beside a gap
        return str(int(cell))
    return None if str(cell) in ("None", "nan", "<NA>", "NaT") else str(cell)


def text_table(X: Any, width: int = 1) -> pl.DataFrame:
    """A list, array, Series or table as columns of text. `width` is that of an empty list."""
    if sparse.issparse(X):
        raise TypeError("Give names, not a sparse matrix.")
    if isinstance(X, Mapping) or hasattr(X, "columns"):
        columns = {str(name): X[name] for name in getattr(X, "columns", X)}
    else:
        table = np.asarray(X if hasattr(X, "__array__") or isinstance(X, str) else list(X), object)
        if table.ndim == 1:
            table = table.reshape(-1, 1 if len(table) else width)
        if table.ndim != 2 or not table.shape[1]:
            raise InputError(f"Give a list of rows, or a table, not shape {table.shape}.")
        columns = {f"x{at}": column for at, column in enumerate(table.T)}
    return pl.DataFrame(
        pl.Series(name, list(map(_text, cells)), pl.String) for name, cells in columns.items()
    )


def check_columns(step: Any, X: Any, width: int, *, reset: bool) -> None:
    """Set `n_features_in_` and `feature_names_in_`, or check the input against them."""
    names = list(getattr(X, "columns", ()))
    names = names if all(isinstance(name, str) for name in names) else []
    if reset:
        step.n_features_in_ = width
        vars(step).pop("feature_names_in_", None)
        if names:
            step.feature_names_in_ = np.array(names, dtype=object)
        return
    fitted = list(getattr(step, "feature_names_in_", ()))
    if names and fitted and names != fitted:
        raise InputError(
            f"The columns are {names}, but those of `fit` were {fitted}, in that order."
        )
    if width != (expected := getattr(step, "n_features_in_", width)):
        raise InputError(
            f"X has {width} features, but {type(step).__name__} is expecting {expected} "
            f"features as input."
        )
