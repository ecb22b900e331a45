"""Match 100,000 damaged names against a million made-up nodes.

python -m benchmarks.matching --work DIR
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import duration, run_kb

NODES, ASKED = 1_000_000, 100_000


def words(random, count):
    syllables = pl.Series(
        [a + b for a in "bdfghklmnprstvz" for b in ("a", "e", "i", "o", "u", "ar", "en")]
    )
    first, second, third = (
        syllables.gather(random.integers(len(syllables), size=count)) for _ in range(3)
    )
    return (first + second + third).str.to_titlecase()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    work, random = parser.parse_args().work, np.random.default_rng(0)
    work.mkdir(parents=True, exist_ok=True)
    nodes = pl.DataFrame(
        {
            "a": words(random, 5_000).sample(NODES, with_replacement=True, seed=0),
            "b": words(random, NODES),
        }
    )
    nodes, (a, b), kind = nodes.with_row_index(), map(pl.col, "ab"), pl.col("index") % 4
    # As it is, turned round, with a letter missing, and of nobody.
    name = pl.when(kind == 0).then(a + " " + b).when(kind == 1).then(b + ", " + a)
    name = name.when(kind == 2).then(a + " " + b.str.head(-1)).otherwise(a + " Q" + b + "x")
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        graph, table, store, result = (
            Path(scratch, n) for n in ("g.nt", "names.csv", "store", "out.csv")
        )
        lines = pl.format('<urn:x:{}> <http://schema.org/name> "{} {}" .', "index", a, b)
        nodes.select(lines).write_csv(graph, include_header=False, quote_style="never")
        nodes.head(ASKED).select(name=name).write_csv(table)
        run_kb("load", graph, store=store)
        seconds = run_kb("match", table, "-o", result, store=store).seconds
        found = pl.read_csv(result).with_row_index()
    is_right = pl.col("iri") == pl.format("urn:x:{}", "index")
    print(f"kb match, with building its index: {duration(seconds)}")
    print(
        found.group_by(kind).agg(matched=pl.col("iri").count(), right=is_right.sum()).sort("index")
    )


if __name__ == "__main__":
    main()
