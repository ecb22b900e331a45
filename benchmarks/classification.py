"""Entity classification on AIFB and MUTAG, with one pipeline of shipped queries for both.

python -m benchmarks.classification DATA
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline

from kb import KnowledgeBase, SemanticFeatures

QUERIES = ["neighbours", "two_hops", "relation_counts", "literal_values"]
FOLDS = 10
# Each task's name, its folder and the predicates that are kept from it.
TASKS = [
    ("AIFB", "aifb", []),
    ("AIFB without swrc:member", "aifb", ["http://swrc.ontoware.org/ontology#member"]),
    ("MUTAG", "mutag", []),
]


def pipeline(base: KnowledgeBase, exclude: list[str]) -> Pipeline:
    linear = make_pipeline(
        TfidfTransformer(sublinear_tf=True), LogisticRegression(C=30, max_iter=500)
    )
    forest = RandomForestClassifier(150, random_state=0)
    # The choice of model is made inside each training fold, so the accuracy is not flattered.
    choice = GridSearchCV(Pipeline([("model", linear)]), {"model": [linear, forest]}, cv=5)
    return make_pipeline(SemanticFeatures(base, QUERIES, min_frequency=2, exclude=exclude), choice)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds aifb/ and mutag/")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1, help="the pipeline was chosen on seed 0")
    options = parser.parse_args()
    folds = RepeatedStratifiedKFold(
        n_splits=FOLDS, n_repeats=options.repeats, random_state=options.seed
    )
    print("| task | entities | accuracy | standard deviation over repeats | majority class |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, folder, exclude in TASKS:
            base = KnowledgeBase(Path(scratch) / folder)
            base.load(options.data / folder / f"{folder}.nt.gz")
            table = pl.read_csv(
                options.data / folder / "train.tsv", separator="\t", infer_schema=False
            )
            entities, labels = table[:, 0].to_numpy(), table[:, -1].to_numpy()
            scores = cross_val_score(
                pipeline(base, exclude), entities, labels, cv=folds, error_score="raise"
            )
            repeats = scores.reshape(-1, FOLDS).mean(axis=1)
            majority = table[:, -1].unique_counts().to_numpy().max() / len(table)
            print(
                f"| {name} | {len(table)} | {repeats.mean():.3f} | {repeats.std():.3f} "
                f"| {majority:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
