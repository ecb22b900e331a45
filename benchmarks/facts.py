"""Checking and suggesting on CoDEx, from the graph alone.

python -m benchmarks.facts CODEX --work DIR [--pykeen PYTHON]

Designs were chosen on the validation facts of half of the entities. The other half is "unseen".
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from zlib import crc32

import numpy as np
import polars as pl

from benchmarks.timing import duration, gigabytes, markdown, run_kb
from kb import KnowledgeBase
from kb.io import read_edges
from triplescore import FactChecker

RANKED = ("P106", "P27", "P136")
COLUMNS = ["head", "relation", "tail"]
PLANTED, CHECKED = 0.02, 1_000_000


def read(path):
    rows = read_edges(path).select(COLUMNS)
    return rows.with_columns(
        unseen=np.array([crc32(head.encode()) % 2 == 1 for head in rows["head"]])
    )


def right_by_threshold(scores, is_true):
    """For each fact, how often a threshold from the other folds sorts it right."""
    right = np.zeros(len(scores))
    for repeat in range(3):
        folds = np.random.default_rng(repeat).integers(5, size=len(scores))
        for fold in range(5):
            known, own = np.sort(scores[folds != fold]), folds == fold
            cuts = np.concatenate([[-np.inf], (known[1:] + known[:-1]) / 2, [np.inf]])
            cut = cuts[((scores[~own] > cuts[:, None]) == is_true[~own]).sum(axis=1).argmax()]
            right[own] += ((scores[own] > cut) == is_true[own]) / 3
    return right


def means(rows, column):
    return f"{rows[column].mean():.3f} ({rows.filter('unseen')[column].mean():.3f})"


def accuracy(judge, valid, false):
    rows = pl.concat([valid.with_columns(is_true=True), false.with_columns(is_true=False)])
    rows = rows.with_columns(score=np.log(judge(rows.select(COLUMNS)) + 1e-12))
    parts = [
        own.with_columns(
            right=right_by_threshold(own["score"].to_numpy(), own["is_true"].to_numpy())
        )
        for own in rows.partition_by("relation")
    ]
    return means(pl.concat(parts), "right")


def candidates(train, valid):
    """Each validation fact of the ranked relations, with every value that is not known to hold."""
    asked = valid.filter(pl.col("relation").is_in(RANKED)).rename({"tail": "true"})
    values = pl.concat([train, valid]).select("relation", "tail").unique()
    rows = asked.join(values, on="relation")
    rivals = rows.join(pl.concat([train, valid]), on=COLUMNS, how="anti")
    return pl.concat([rows.filter(pl.col("true") == pl.col("tail")), rivals])


def reciprocal_rank(judge, rows):
    score = pl.col("score")
    own = score.filter(pl.col("true") == pl.col("tail")).first()
    ranks = rows.with_columns(score=judge(rows.select(COLUMNS))).group_by(
        "head", "relation", "true", "unseen"
    )
    return means(ranks.agg(rr=1 / ((score > own).sum() + ((score == own).sum() + 1) / 2)), "rr")


def planted(train, folder):
    """Of the first 100 doubtful facts, and of as many as were planted, the share that was."""
    own = train.filter(pl.col("relation").is_in(RANKED)).select(COLUMNS)
    drawn = own.with_columns(pl.col("tail").shuffle(1).over("relation")).unique(maintain_order=True)
    false = (
        drawn.join(own, on=COLUMNS, how="anti")
        .sort(COLUMNS)
        .sample(int(PLANTED * own.height), seed=2)
    )
    pl.concat([train.select(COLUMNS), false]).write_csv(folder / "planted.tsv", separator="\t")
    (base := KnowledgeBase(folder / "planted")).load(folder / "planted.tsv")
    listed = pl.concat(FactChecker(base).doubtful(name) for name in RANKED).sort("probability")
    wrong = set(false.rows())
    is_planted = np.array([row[:3] in wrong for row in listed.rows()])
    return f"{is_planted[:100].mean():.2f}", f"{is_planted[: false.height].mean():.2f}"


def measure(data, folder, pykeen):
    train, valid, false = (
        read(data / f"{n}.tsv.gz") for n in ("train", "valid", "valid_negatives")
    )
    load = run_kb("load", data / "train.tsv.gz", store=folder / "store")
    train.unique("relation").select(COLUMNS).write_csv(folder / "each.tsv", separator="\t")
    training = run_kb("check", folder / "each.tsv", store=folder / "store")
    counts = train.group_by("relation", "tail").len()

    def commonest(rows):
        found = rows.join(counts, on=["relation", "tail"], how="left", maintain_order="left")
        return found["len"].fill_null(0).to_numpy()

    checker, ranked = FactChecker(KnowledgeBase(folder / "store")), candidates(train, valid)
    found = {
        "accuracy": accuracy(checker.probability, valid, false),
        "accuracy of the commonest value": accuracy(commonest, valid, false),
        "MRR": reciprocal_rank(checker.probability, ranked),
        "MRR of the commonest value": reciprocal_rank(commonest, ranked),
        "loading and training": (
            f"{duration(load.seconds + training.seconds)}, {gigabytes(training.peak_bytes)}"
        ),
    }
    if data.name == "m":
        mixed = train.sample(CHECKED, with_replacement=True, seed=0).select(COLUMNS)
        mixed.with_columns(pl.col("tail").shuffle(0).over("relation")).write_csv(
            folder / "many.tsv", separator="\t"
        )
        found["checking a million triples"] = duration(
            run_kb("check", folder / "many.tsv", store=folder / "store").seconds
        )
        found["planted, of the first 100"], found["planted, of as many"] = planted(train, folder)
    elif pykeen:
        ranked.select(COLUMNS).write_csv(folder / "asked.tsv", separator="\t", include_header=False)
        command = [pykeen, Path(__file__).with_name("pykeen_complex.py"), data, folder]
        seconds = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        rank = reciprocal_rank(lambda _: np.load(folder / "scores.npy"), ranked)
        found["PyKEEN's ComplEx: MRR, and time to train"] = f"{rank}, {duration(seconds)}"
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("codex", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--pykeen", metavar="PYTHON", help="a Python that has PyKEEN")
    parser.add_argument("--sizes", nargs="+", default=["s", "m"])
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for size in options.sizes:
        with tempfile.TemporaryDirectory(dir=options.work) as folder:
            found = measure(options.codex / size, Path(folder), options.pykeen)
        print(
            markdown((f"CoDEx-{size.upper()}", "all (unseen)"), found.items()),
            end="\n\n",
            flush=True,
        )


if __name__ == "__main__":
    main()
