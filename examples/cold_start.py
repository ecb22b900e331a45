"""Section 4.2 of Cheng et al.: predict the ratings of new films, with and without semantics."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from movielens import Ratings, link_films, read_movielens
from running import print_table, run, spread
from scipy import sparse
from sklearn.preprocessing import normalize

from kb import InputError, KnowledgeBase
from kb.features import SemanticFeatures
from kb.io.files import check_output, replacing
from kb.learn.probit.estimators import OrdinalProbit

SHARES = (0, 5, 10, 20, 30, 40, 50)
QUERIES = {
    "cast and type": ("cast", "genres_and_classes"),
    "all neighbours": ("neighbours", "relation_counts"),
}
# Prior standard deviations of a user's weight, a film's, and all its semantic weights together.
# Each setting tries twelve.
PLAIN_GRID = list(product((0.3, 0.5, 1.0), (0.2, 0.35, 0.5, 1.0), (0.0,)))
SEMANTIC_GRID = list(product((0.5,), (0.2, 0.35, 0.5, 1.0), (0.25, 0.5, 1.0)))

Scales = tuple[float, float, float]


def film_features(
    stores: list[Path], ratings: Ratings
) -> tuple[dict[str, sparse.csr_array], np.ndarray]:
    """The films' rows in each setting, and which films some store has."""
    blocks: dict[str, list[sparse.csr_array]] = {name: [] for name in QUERIES}
    flags = []
    for base in map(KnowledgeBase, stores):
        iris = link_films(base, ratings.films)
        flags.append(np.array([iri is not None for iri in iris]))
        placed = sparse.eye_array(len(iris), format="csr")[:, np.flatnonzero(flags[-1])]
        for name, queries in QUERIES.items():
            rows = SemanticFeatures(base, queries).fit_transform(list(filter(None, iris)))
            if rows.shape[1]:
                blocks[name].append(placed @ normalize(rows.log1p()))
    linked = np.any(flags, axis=0)
    if not linked.any():
        raise InputError("No title is that of a film in the store. Load a graph that has films.")
    # Well-known films are liked better, so a control shows what merely being in a graph tells.
    known = sparse.csr_array(np.column_stack(flags).astype(float))
    semantic = {name: sparse.hstack([known, *rows], format="csr") for name, rows in blocks.items()}
    return {"ids": known[:, :0], "ids, in graph": known, **semantic}, linked


def design(ratings: Ratings, features: sparse.csr_array, scales: Scales) -> sparse.csr_array:
    users = sparse.eye_array(ratings.user.max() + 1, format="csr")[ratings.user]
    films = sparse.eye_array(len(ratings.films), format="csr")[ratings.film]
    blocks = zip(scales, (users, films, features[ratings.film]), strict=True)
    return sparse.hstack([scale * block for scale, block in blocks], format="csr")


def errors(
    ratings: Ratings, X: sparse.csr_array, films: int, shares: Sequence[int], seed: int
) -> np.ndarray:
    """Of the oldest `films`, train on the older half and reveal each share of the newer half.

    The result is shares by ratings: the absolute error, or NaN for one that was not predicted.
    """
    halves = np.rint(2 * ratings.stars).astype(int)
    order = np.random.default_rng(seed).permutation(len(halves))
    order = order[ratings.film[order] < films]
    old, new = order[ratings.film[order] < films // 2], order[ratings.film[order] >= films // 2]
    trained = OrdinalProbit().partial_fit(X[old], halves[old], classes=np.unique(halves))
    # Each new rating's place among those of its film, in this repeat's random order.
    film = ratings.film[new]
    by_film, place = np.argsort(film, kind="stable"), np.empty(len(new), dtype=int)
    place[by_film] = np.arange(len(new)) - np.searchsorted(film[by_film], film[by_film])
    result = np.full((len(shares), len(halves)), np.nan)
    for row, share in enumerate(shares):
        is_shown = place < np.bincount(film)[film] * share // 100
        shown, hidden, model = new[is_shown], new[~is_shown], deepcopy(trained)
        if len(shown):
            model.partial_fit(X[shown], halves[shown])
        result[row, hidden] = np.abs(model.predict_median(X[hidden]) - halves[hidden]) / 2
    return result


def tuned(ratings: Ratings, features: sparse.csr_array) -> dict[Scales, list[int]]:
    """The shares at which each choice does best on the older half alone, far from the test."""
    grid, films = SEMANTIC_GRID if features.shape[1] else PLAIN_GRID, len(ratings.films) // 2
    runs = (errors(ratings, design(ratings, features, scales), films, SHARES, 0) for scales in grid)
    winners = np.argmin([np.nanmean(missed, axis=1) for missed in runs], axis=0)
    chosen: dict[Scales, list[int]] = {}
    for share, winner in zip(SHARES, winners, strict=True):
        chosen.setdefault(grid[winner], []).append(share)
    return chosen


def draw(results: dict[str, dict[str, np.ndarray]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, (title, settings) in zip(figure.subplots(1, 2), results.items(), strict=True):
        for (name, mae), marker in zip(settings.items(), "osv^", strict=True):
            axes.errorbar(SHARES, mae.mean(0), mae.std(0), label=name, marker=marker, capsize=3)
        axes.set(title=title, xlabel="L: ratings of each new film revealed (%)", ylabel="MAE")
        axes.legend()
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:], dpi=110)


def main(
    folder: Annotated[Path, typer.Argument(help="A MovieLens folder.")],
    store: Annotated[list[Path], typer.Option(help="A store with films. May be repeated.")],
    repeats: Annotated[int, typer.Option(min=1)] = 10,
    figure: Annotated[Path | None, typer.Option(help="Draw Figure 5: .png, .svg, .pdf.")] = None,
) -> None:
    """Predict the ratings of new films, with and without semantic features."""
    if figure:
        check_output(figure)
        if figure.suffix not in (".png", ".svg", ".pdf"):
            raise InputError.at(figure, None, "no figure has this format. Use .png, .svg or .pdf.")
        if not find_spec("matplotlib"):
            raise InputError("--figure needs matplotlib. Install triplescore[plot].")
    ratings = read_movielens(folder)
    settings, linked = film_features(store, ratings)
    count = len(ratings.films)
    is_new, is_linked = ratings.film >= count // 2, linked[ratings.film]
    print(
        f"{len(is_new):,} ratings of {count:,} films; new from {ratings.films[count // 2].year}. "
        f"Linked: {linked.sum():,} films, with {is_linked.mean():.1%} of all ratings; "
        f"{linked[count // 2 :].sum():,} new films, with {is_linked[is_new].mean():.1%} of theirs."
    )
    if not is_linked[is_new].any():
        raise InputError("The store has none of the newer films. Load a graph that has some.")
    groups = {"All new films": is_new, "Linked new films": is_new & is_linked}
    results: dict[str, dict[str, np.ndarray]] = {title: {} for title in groups}
    for name, features in settings.items():
        chosen = tuned(ratings, features)
        print(f"{name}: {features.shape[1]:,} semantic features; L by prior deviations: {chosen}")
        for title in groups:
            results[title][name] = np.empty((repeats, len(SHARES)))
        for scales, shares in chosen.items():
            X, columns = design(ratings, features, scales), np.searchsorted(SHARES, shares)
            for seed in range(repeats):
                missed = errors(ratings, X, count, shares, seed)
                for title, rows in groups.items():
                    results[title][name][seed, columns] = np.nanmean(missed[:, rows], axis=1)
    for title, by_name in results.items():
        rows = [
            [f"{share}%", *(_cell(mae[:, at], by_name["ids"][:, at]) for mae in by_name.values())]
            for at, share in enumerate(SHARES)
        ]
        print_table(f"{title}: MAE over {repeats} repeats", ["L", *by_name], rows)
    if figure:
        draw(results, figure)


def _cell(mae: np.ndarray, baseline: np.ndarray) -> str:
    same = np.array_equal(mae, baseline) or not baseline.any()
    return spread(mae) + ("" if same else f" ({mae.mean() / baseline.mean() - 1:+.1%})")


if __name__ == "__main__":
    run(main)
