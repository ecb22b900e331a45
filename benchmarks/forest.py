"""Time kb's forest beside scikit-learn's and LightGBM's, on a store's path features.

python -m benchmarks.forest STORE --relation profession
"""

import argparse

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from benchmarks.timing import duration, markdown, timed
from kb import KnowledgeBase, cores
from kb.learn import Forest
from triplescore import TripleScorer
from triplescore.query_columns import lined_up, vocabulary_of
from triplescore.scorers.training_pairs import draw_examples

TREES, MIN_SPLIT = 100, 10


def ours(X, y, unseen):
    settings = {"max_features": "sqrt", "min_samples_split": MIN_SPLIT, "threads": cores()}
    return Forest.fit(X, y, trees=TREES, seed=0, **settings).predict(unseen)


def scikit_learn(X, y, unseen):
    model = RandomForestClassifier(TREES, min_samples_split=MIN_SPLIT, n_jobs=cores())
    return model.fit(X, y).predict_proba(unseen)[:, 1]


def lightgbm(X, y, unseen):
    model = LGBMClassifier(
        boosting_type="rf",
        n_estimators=TREES,
        num_leaves=4096,
        min_child_samples=MIN_SPLIT // 2,
        subsample=0.632,
        subsample_freq=1,
        feature_fraction_bynode=X.shape[1] ** -0.5,
        verbose=-1,
    )
    return model.fit(X, y).predict_proba(unseen)[:, 1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--relation", required=True)
    arguments = parser.parse_args()
    paper = TripleScorer(KnowledgeBase(arguments.store), arguments.relation, method="bokchoy")
    scorer = paper.method_.scorers[-1]
    examples = draw_examples(scorer.task)
    parts = scorer.features(*examples)
    X, y = lined_up(parts, vocabulary_of(parts), len(examples.entities)), examples.is_true
    seen = examples.entities % 4 > 0
    ours(X[:9], np.arange(9) % 2, X[:9])  # compiles
    runs = {
        fit.__name__: timed(fit, X[seen], y[seen], X[~seen])
        for fit in (ours, scikit_learn, lightgbm)
    }
    rows = [
        (
            name,
            duration(seconds),
            f"{seconds / runs['ours'].seconds:.1f}",
            f"{roc_auc_score(y[~seen], found):.3f}",
        )
        for name, (seconds, found) in runs.items()
    ]
    print(f"{seen.sum():,} rows, {X.shape[1]:,} columns")
    print(markdown(("forest", "fit and predict", "times ours", "AUC"), rows))


if __name__ == "__main__":
    main()
