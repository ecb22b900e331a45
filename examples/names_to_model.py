"""From a table of names and a number to a cross-validated gain, and the reasons for it.

python examples/names_to_model.py films.csv title rating STORE
"""

from pathlib import Path

import polars as pl
from running import run
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from kb import NameMatcher, SemanticFeatures, reliance_of


def main(table: Path, names: str, target: str, store: Path) -> None:
    rows = pl.read_csv(table, infer_schema_length=None)
    X, y = rows.drop(target), rows[target].to_numpy()
    model = make_pipeline(
        NameMatcher(store, column=names),
        SemanticFeatures(store, ["neighbours", "relation_counts"], binary=True, min_frequency=3),
        RidgeCV(alphas=[1, 10, 100, 1000]),
    )
    for title, one in (("R² of the mean:", DummyRegressor()), ("with the graph:", model)):
        print(
            title,
            f"{cross_val_score(one, X, y, cv=KFold(5, shuffle=True, random_state=0)).mean():6.3f}",
        )
    print(reliance_of(model.fit(X, y), X))


if __name__ == "__main__":
    run(main)
