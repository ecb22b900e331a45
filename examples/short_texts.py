"""Section 4.3 of Cheng et al.: classify short texts, with and without semantic features."""

from __future__ import annotations

import warnings
from itertools import product
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from labelled_texts import read_labelled
from running import print_table, run, spread
from scipy import sparse, stats
from sklearn import config_context
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import KFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize

from kb import InputError, KnowledgeBase
from kb.learn.probit.estimators import ProbitClassifier
from kb.link.linker import EntityLinker
from kb.link.text_features import TextFeatures

NEIGHBOURS, HYPERNYMS, MORE = "neighbour_nodes", "hypernyms", "more"
NLL, AUC = 0, 1


class Setting(NamedTuple):
    blocks: tuple[str, ...]
    naive: bool


SETTINGS = {
    "SH": Setting((NEIGHBOURS, MORE, HYPERNYMS), naive=False),
    "SnH": Setting((NEIGHBOURS, MORE), naive=False),
    "BOW": Setting((), naive=False),
    "NBSH": Setting((NEIGHBOURS, MORE, HYPERNYMS), naive=True),
    "NBBOW": Setting((), naive=True),
}
# The probit's prior variance or Naive Bayes's smoothing, and the weight of semantic features
# against words. Each setting tries six.
PLAIN_GRID = list(product((0.5, 1, 2, 4, 8, 16), (0.0,)))
SEMANTIC_GRID = list(product((1, 3, 9), (0.25, 0.5)))
_SMOOTHING_PER_VARIANCE = 0.25

Blocks = dict[str, sparse.csr_matrix]


def feature_blocks(
    texts: list[str], stores: list[Path], ignore_case: bool, more: list[str]
) -> Blocks:
    """Made once for all texts, from no labels. `weighted` keeps what a training set has."""
    queries = {NEIGHBOURS: [NEIGHBOURS], HYPERNYMS: [HYPERNYMS], MORE: more}
    parts: dict[str, list[sparse.csr_matrix]] = {name: [] for name in queries if queries[name]}
    linked: set[int] = set()
    for base in map(KnowledgeBase, stores):
        linker = EntityLinker(base, ignore_case=ignore_case).fit(texts)
        mentions = linker.link(texts)
        linked.update(mentions["text"])
        share = mentions["text"].n_unique() / len(texts)
        print(f"{base.path.name}: {mentions.height:,} mentions, in {share:.1%} of the texts")
        for name, blocks in parts.items():
            blocks.append(TextFeatures(base, queries[name], linker=linker).fit_transform(texts))
    print(f"{len(linked) / len(texts):.1%} of {len(texts):,} texts have an entity.")
    semantic = {name: sparse.hstack(blocks, format="csr") for name, blocks in parts.items()}
    return {"words": CountVectorizer(binary=True).fit_transform(texts), **semantic}


def weighted(blocks: Blocks, setting: Setting, train: np.ndarray) -> list[sparse.csr_matrix]:
    """Words first. For the probit, each block is weighted by rarity and has rows of length 1."""
    result = []
    for name in filter(blocks.__contains__, ("words", *setting.blocks)):
        counts = blocks[name][train].getnnz(axis=0)
        # Hubs bring thousands of neighbours that only one text has.
        seen = np.flatnonzero(counts >= (1 if name == "words" else 2))
        block = blocks[name][:, seen].astype(float)
        if len(seen) and not setting.naive:
            rarity = 1 + np.log(len(train) / counts[seen])
            block = normalize(block @ sparse.diags(rarity))
        result.append(block)
    return result


def predict(
    parts: list[sparse.csr_matrix],
    truth: np.ndarray,
    split: tuple[np.ndarray, np.ndarray],
    naive: bool,
    choice: tuple[float, float],
) -> np.ndarray:
    """Binary relevance: the probability of each class for each test row, by its own model."""
    (train, test), (strength, weight) = split, choice
    X = sparse.hstack([parts[0], *(weight * part for part in parts[1:])], format="csr")
    X.sort_indices()
    known, asked, columns = X[train], X[test], []
    for labels in truth[train].T:
        model = (
            MultinomialNB(alpha=strength * _SMOOTHING_PER_VARIANCE)
            if naive
            else ProbitClassifier(prior_variance=strength)
        )
        # Unlike fit, this allows a class that a small training set happens to lack.
        model.partial_fit(known, labels, classes=[False, True])
        columns.append(model.predict_proba(asked)[:, 1])
    return np.column_stack(columns)


def measures(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """NLL and AUC by class. The AUC is NaN where the rows are all in the class, or none is."""
    nll = -np.log(np.maximum(np.where(truth, predicted, 1 - predicted), 1e-15)).mean(axis=0)
    positives = truth.sum(axis=0)
    wins = (stats.rankdata(predicted, axis=0) * truth).sum(axis=0) - positives * (positives + 1) / 2
    pairs = positives * (len(truth) - positives)
    return np.array([nll, wins / np.where(pairs, pairs, np.nan)])


def evaluate(
    blocks: Blocks, truth: np.ndarray, setting: Setting, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Choose by NLL on a quarter of the training rows, then train on all and measure."""
    held, rest = np.split(train, [len(train) // 4])
    inner = weighted(blocks, setting, rest)

    def loss(choice: tuple[float, float]) -> float:
        predicted = predict(inner, truth, (rest, held), setting.naive, choice)
        return measures(truth[held], predicted)[NLL].mean()

    best = min(SEMANTIC_GRID if setting.blocks else PLAIN_GRID, key=loss)
    parts = weighted(blocks, setting, train)
    return measures(truth[test], predict(parts, truth, (train, test), setting.naive, best))


def cross_validate(
    blocks: Blocks, truth: np.ndarray, names: list[str], folds: int, size: int | None = None
) -> np.ndarray:
    """Measures by settings, folds and classes. `size` cuts each training set down."""
    random, results = np.random.default_rng(0), []
    for train, test in KFold(folds, shuffle=True, random_state=0).split(truth):
        rows = random.permutation(train)[:size]
        results.append([evaluate(blocks, truth, SETTINGS[name], rows, test) for name in names])
    return np.array(results).transpose(2, 1, 0, 3)


def report(title: str, values: np.ndarray, classes: list[str], best_is_high: bool) -> None:
    """`values` is settings by folds by classes."""
    means = np.nanmean(values, axis=1)
    measured = np.flatnonzero(~np.isnan(means[0]))
    ranks = stats.rankdata(-means if best_is_high else means, axis=0)
    rows = [
        [classes[c], *(f"{spread(v[:, c])} ({r[c]:g})" for v, r in zip(values, ranks, strict=True))]
        for c in measured
    ]
    rows.append(["mean", *map(spread, np.nanmean(values, axis=2))])
    rows.append(["average rank", *(f"{rank:.2f}" for rank in ranks[:, measured].mean(axis=1))])
    print_table(f"{title}: mean ± deviation over folds (rank)", ["class", *SETTINGS], rows)
    print(f"\nFriedman test: p = {stats.friedmanchisquare(*means[:, measured]).pvalue:.2g}")


def main(
    file: Annotated[Path, typer.Argument(help=".jsonl of text and topics, or .csv as AG News.")],
    store: Annotated[list[Path], typer.Option(help="A store to link to. May be repeated.")],
    folds: Annotated[int, typer.Option(min=2)] = 10,
    size: Annotated[
        list[int] | None,
        typer.Option(min=8, help="A point of the learning curve. Default: 100, 300, 1000, 3000."),
    ] = None,
    ignore_case: Annotated[bool, typer.Option(help="Link names in the wrong case too.")] = False,
    query: Annotated[
        list[str] | None, typer.Option(help="A further query for the semantic settings.")
    ] = None,
) -> None:
    """Classify short texts, with and without semantic features."""
    texts, classes, truth = read_labelled(file)
    if len(texts) < 8 * folds:
        raise InputError.at(file, None, f"{folds} folds need {8 * folds} texts. Lower --folds.")
    blocks = feature_blocks(texts, store, ignore_case, query or [])
    full = len(texts) - -(-len(texts) // folds)
    with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
        warnings.simplefilter("ignore", RuntimeWarning)  # from classes that a fold lacks
        results = cross_validate(blocks, truth, list(SETTINGS), folds)
        report("NLL", results[NLL], classes, best_is_high=False)
        report("AUC", results[AUC], classes, best_is_high=True)
        names, rows = ["SH", "SnH", "BOW"], []
        for count in [*sorted(n for n in size or (100, 300, 1000, 3000) if n < full), full]:
            cut = results if count == full else cross_validate(blocks, truth, names, folds, count)
            sh, snh, bow = np.nanmean(cut[AUC, :3], axis=2)
            rows.append([count, spread(bow), spread(snh - bow, "+"), spread(sh - bow, "+")])
    header = ["training texts", "BOW", "SnH - BOW", "SH - BOW"]
    print_table("Learning curve: mean AUC, and gains paired by fold", header, rows)


if __name__ == "__main__":
    run(main)
