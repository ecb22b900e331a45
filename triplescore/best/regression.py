"""The plain logistic regression that parts of `best` fit."""

from typing import Any

import numpy as np


def fit_weights(matrix: Any, is_true: np.ndarray) -> np.ndarray:
    """A weight for each column, then the intercept."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(solver="liblinear", tol=1e-6).fit(matrix, is_true)
    return np.append(model.coef_, model.intercept_)
