"""Time one pass of each probit model against SGDClassifier on the same synthetic sparse rows."""

from __future__ import annotations

import argparse
import time
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV

from kb.learn.probit.estimators import OrdinalProbit, ProbitClassifier, ProbitRegressor

TEST_ROWS = 10_000


def synthetic_rows(n_rows: int, n_columns: int, draws: int) -> tuple[sparse.csr_array, np.ndarray]:
    """Binary rows with Zipf column frequencies, and a noisy linear score for each."""
    random = np.random.default_rng(0)
    columns = (n_columns ** random.random(n_rows * draws)).astype(np.int32) - 1
    starts = np.arange(0, len(columns) + 1, draws, dtype=np.int32)
    rows = sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(n_rows, n_columns))
    rows.sum_duplicates()
    rows.data[:] = 1
    return rows, rows @ random.normal(scale=0.4, size=n_columns) + random.normal(size=n_rows)


def seconds_to_fit(model: Any, rows: sparse.csr_array, feedback: np.ndarray) -> float:
    """The least CPU time of three fits, which leaves out compilation."""
    times = []
    for _ in range(3):
        start = time.process_time()
        model.fit(rows, feedback)
        times.append(time.process_time() - start)
    return min(times)


def against_logistic_regression() -> None:
    print(
        "| features a row | weights' deviation | log loss over tuned logistic regression's | "
        "with a prior of 1 |"
    )
    print("|---|---|---|---|")
    for draws, deviation in ((4, 1.0), (16, 0.5), (100, 0.15)):
        random = np.random.default_rng(draws)
        rows = sparse.random_array(
            (5_000 + TEST_ROWS, 1_000), density=draws / 1_000, rng=random, format="csr"
        ).sign()
        labels = (
            rows @ random.normal(scale=deviation, size=1_000) + random.logistic(size=rows.shape[0])
            > 0
        )
        search = GridSearchCV(
            LogisticRegression(), {"C": np.logspace(-3, 1, 9)}, scoring="neg_log_loss"
        )
        models = search, ProbitClassifier(), ProbitClassifier(prior_variance=1.0)
        fitted = (model.fit(rows[TEST_ROWS:], labels[TEST_ROWS:]) for model in models)
        tuned, *ours = (
            log_loss(labels[:TEST_ROWS], one.predict_proba(rows[:TEST_ROWS])) for one in fitted
        )
        print(f"| {draws} | {deviation} | {ours[0] / tuned:.3f} | {ours[1] / tuned:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=100_000)
    parser.add_argument("--non-zeros", type=int, default=30, help="at most this many a row")
    options = parser.parse_args()

    rows, scores = synthetic_rows(options.rows + TEST_ROWS, options.columns, options.non_zeros)
    train, test = rows[TEST_ROWS:], rows[:TEST_ROWS]
    labels = scores > np.median(scores)
    stars = np.digitize(scores, np.quantile(scores, [0.1, 0.25, 0.5, 0.8]))
    contestants = [
        (SGDClassifier(loss="log_loss", max_iter=1, tol=None, random_state=0), labels),
        (ProbitClassifier(), labels),
        (ProbitClassifier(prior_variance=1.0), labels),
        (OrdinalProbit(), stars),
        (ProbitRegressor(), scores),
    ]
    times = [seconds_to_fit(model, train, y[TEST_ROWS:]) for model, y in contestants]

    against_logistic_regression()
    print(f"\nOne shuffled pass over {options.rows:,} synthetic rows, {train.nnz:,} non-zeros\n")
    print("| model | CPU seconds | ratio to SGDClassifier | held-out log loss |")
    print("|---|---|---|---|")
    for (model, y), seconds in zip(contestants, times, strict=True):
        loss = f"{log_loss(y[:TEST_ROWS], model.predict_proba(test)):.3f}" if y is labels else ""
        print(
            f"| {str(model).partition('(l')[0]} | {seconds:.3f} | {seconds / times[0]:.2f} | "
            f"{loss} |"
        )


if __name__ == "__main__":
    main()
