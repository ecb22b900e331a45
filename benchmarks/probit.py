"""Time one pass of each probit model against SGDClassifier on the same synthetic sparse rows."""

from __future__ import annotations

import argparse
import time
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import log_loss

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
        (OrdinalProbit(), stars),
        (ProbitRegressor(), scores),
    ]
    times = [seconds_to_fit(model, train, y[TEST_ROWS:]) for model, y in contestants]

    print(f"One shuffled pass over {options.rows:,} synthetic rows, {train.nnz:,} non-zeros\n")
    print("| model | CPU seconds | ratio to SGDClassifier | held-out log loss |")
    print("|---|---|---|---|")
    for (model, y), seconds in zip(contestants, times, strict=True):
        loss = f"{log_loss(y[:TEST_ROWS], model.predict_proba(test)):.3f}" if y is labels else ""
        print(f"| {type(model).__name__} | {seconds:.3f} | {seconds / times[0]:.2f} | {loss} |")


if __name__ == "__main__":
    main()
