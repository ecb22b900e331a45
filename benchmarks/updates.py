"""What a change to a graph costs, and how steady scores are, beside another checkout of kb.

python -m benchmarks.updates CUP --work DIR [--beside CHECKOUT]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.timing import duration, markdown
from kb.store.folder import disk_use

UNRELATED = "<http://example.org/a> <http://example.org/b> <http://example.org/c> .\n"
NEW_PAIRS = 1_000


def measure(checkout, cup, folder, seeds):
    environment = {**os.environ, "PYTHONPATH": str(checkout), "KB_STORE": str(folder / "store")}

    def kb(*words):
        start, command = time.perf_counter(), [sys.executable, "-m", "triplescore", *words]
        done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, check=True)
        rows = [line.split("\t") for line in done.stdout.decode().splitlines()]
        return time.perf_counter() - start, rows

    def differing(others):
        return f"{np.mean([one != other for one, other in zip(rows, others, strict=True)]):.2%}"

    score = "score", "--relation", "profession"
    load, (first, rows) = kb("load", cup)[0], kb(*score)
    disk = sum(disk_use(folder / "store").values())
    random = np.random.default_rng(0)
    pairs = (
        f"{rows[a][0]}\t{rows[b][1]}\n" for a, b in random.integers(len(rows), size=(NEW_PAIRS, 2))
    )
    (folder / "profession.test").write_text("".join(pairs))
    (folder / "unrelated.nt").write_text(UNRELATED)
    found = {
        "load": duration(load),
        "the first score of professions": duration(first),
        "the store then": f"{disk / 1e6:,.0f} MB",
        f"{NEW_PAIRS:,} pairs that are not stored": duration(kb("score", "profession.test")[0]),
        "export": duration(kb("export", "-o", "graph.nt")[0]),
        "scores that another seed changes": differing(kb(*score, "--seed", "1")[1])
        if seeds
        else "",
    }
    change, (again, changed) = kb("load", "unrelated.nt")[0], kb(*score)
    return found | {
        "one unrelated triple: load and score": duration(change + again),
        "scores that it changes": differing(changed),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cup", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--beside", type=Path)
    options = parser.parse_args()
    checkouts, columns = {"this": Path(__file__).parents[1], "the other": options.beside}, {}
    options.work.mkdir(parents=True, exist_ok=True)
    for name, checkout in checkouts.items():
        if checkout:
            with tempfile.TemporaryDirectory(dir=options.work.resolve()) as folder:
                columns[name] = measure(
                    checkout.resolve(), options.cup.resolve(), Path(folder), name == "this"
                )
    print(
        markdown(
            ("", *columns), [(row, *(c[row] for c in columns.values())) for row in columns["this"]]
        )
    )


if __name__ == "__main__":
    main()
