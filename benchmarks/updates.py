"""What a first run and a change cost, and how steady scores are, beside another checkout of kb.

python -m benchmarks.updates CUP --work DIR [--beside CHECKOUT] [--steps STEP...]
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import many_types
from benchmarks.timing import duration, gigabytes, markdown, run_kb
from benchmarks.workload import Workload

UNRELATED = "<http://example.org/a> <http://example.org/b> <http://example.org/c> .\n"
NEW_PAIRS = 1_000
PROFESSIONS = "score", "--relation", "profession"
# It runs under either checkout, so it keeps to calls that both have.
EXPLAIN = """
import sys, time, numpy, kb, triplescore
base = kb.KnowledgeBase(sys.argv[1])
graph, relation = base.revision if hasattr(base, "revision") else base.state, "profession"
scorer = triplescore.TripleScorer(base, relation)
pairs = scorer.scores(ids=True)["entity", "type"]
order = numpy.argsort(graph.snapshot.degrees(graph.snapshot.ids(pairs["entity"])), kind="stable")
for row in (0, 1, -1):
    start = time.perf_counter()
    scorer.explain(*pairs.row(int(order[row])))
print(time.perf_counter() - start)
"""


@dataclass(frozen=True)
class Side:
    """One checkout with one store."""

    checkout: Path
    folder: Path

    def kb(self, *words, **options):
        return run_kb(*words, store=self.folder / "store", checkout=self.checkout, **options)

    def scores(self, *words, **options):
        run = self.kb(*words, "-o", self.folder / "scores.tsv", **options)
        return run, (self.folder / "scores.tsv").read_text("utf-8").splitlines()

    def file(self, name, text):
        (self.folder / name).write_text(text, "utf-8")
        return self.folder / name

    def changed(self, name, text, *options):
        """The seconds of loading a file and of scoring then, and the scores."""
        load = self.kb("load", self.file(name, text))
        score, rows = self.scores(*PROFESSIONS, *options)
        return load.seconds, score.seconds, rows

    def size(self):
        files = {
            f.stat().st_ino: f.stat().st_size for f in self.folder.glob("store/**/*") if f.is_file()
        }
        return f"{sum(files.values()) / 1e6:,.0f} MB in {len(files):,} files"

    @property
    def can_keep_models(self):
        return (self.checkout / "triplescore" / "reach.py").exists()


def differing(rows, others):
    return f"{len(set(rows) - set(others)) / len(rows):.2%}"


def new_pairs(rows, count):
    cells = [row.split("\t") for row in rows]
    drawn = np.random.default_rng(0).integers(len(rows), size=(count, 2))
    return "".join(f"{cells[a][0]}\t{cells[b][1]}\n" for a, b in drawn)


def cost(load, score, first):
    return f"{duration(load + score)}, {(load + score) / first:.2f} of a first run"


def excerpt(side, cup, work):
    load, (score, rows) = side.kb("load", cup).seconds, side.scores(*PROFESSIONS)
    first = load + score.seconds
    yield "load", duration(load)
    yield "the first score of professions", duration(score.seconds)
    yield "the store then", side.size()
    pairs = side.file("profession.test", new_pairs(rows, NEW_PAIRS))
    yield f"{NEW_PAIRS:,} pairs that are not stored", duration(side.kb("score", pairs).seconds)
    command = [sys.executable, "-P", "-c", EXPLAIN, side.folder / "store"]
    explained = subprocess.check_output(
        command, env=os.environ | {"PYTHONPATH": str(side.checkout)}
    )
    yield "explaining the best-connected person, warm", duration(float(explained))
    *seconds, changed = side.changed("unrelated.nt", UNRELATED)
    yield "one unrelated triple: load and score", cost(*seconds, first)
    yield "scores that it changes", differing(rows, changed)
    *seconds, after = side.changed("profession.kb", new_pairs(rows, 1))
    yield "one more profession: load and score", cost(*seconds, first)
    yield "scores that this changes", differing(changed, after)
    seeded = side.scores(*PROFESSIONS, "--seed", "1")[1]
    yield "scores that another seed changes", differing(after, seeded)
    yield "the first SPARQL query", duration(side.kb("query", "ASK { ?s ?p ?o }").seconds)


def excerpt_whole(side, cup, work):
    side.kb("load", cup)
    score, rows = side.scores("score")
    yield "the first score of all relations", f"{duration(score.seconds)} for {len(rows):,} pairs"
    other = Side(side.checkout, Path(tempfile.mkdtemp(dir=side.folder)))
    other.kb("load", cup, one_core=True)
    alone = other.scores("score", one_core=True)[1]
    yield "scores that differ on one core", f"{len(set(rows) - set(alone)):,}"


def many(side, cup, work):
    if not (work / "many-types" / "kind.kb").exists():
        many_types.generate(work / "many-types")
    runs = side.kb("load", work / "many-types"), side.scores("score")[0]
    yield "10,000 types: load and score", f"{sum(run.cpu_seconds for run in runs):,.0f} CPU s"
    yield "10,000 types: the store", side.size()


def tenth(side, cup, work):
    side.kb("load", Workload(work / "synthetic-0.1", 0.1).data())
    yield "a tenth: export", duration(side.kb("export", "-o", side.folder / "graph.nt").seconds)
    if side.can_keep_models:
        score, rows = side.scores(*PROFESSIONS)
        yield "a tenth: the first score of professions", duration(score.seconds)
        load, score, kept = side.changed("profession.kb", new_pairs(rows, 100), "--keep-models")
        yield "a tenth: load 100 more", duration(load)
        yield "a tenth: score with --keep-models", duration(score)
        yield "a tenth: earlier scores that this changes", differing(rows, kept)


def full(side, cup, work):
    runs = side.kb("load", Workload(work / "synthetic-1", 1).data()), side.scores("score")[0]
    first = sum(run.seconds for run in runs)
    yield "full size: load and score", " + ".join(duration(run.seconds) for run in runs)
    yield "full size: peak memory", ", ".join(gigabytes(run.peak_bytes) for run in runs)
    yield "full size: the store", side.size()
    if side.can_keep_models:
        load = side.kb("load", side.file("unrelated.nt", UNRELATED)).seconds
        yield "full size: one unrelated triple", cost(load, side.scores("score")[0].seconds, first)
    yield "full size: the first SPARQL query", duration(side.kb("query", "ASK {?s ?p ?o}").seconds)


STEPS = {step.__name__: step for step in (excerpt, excerpt_whole, many, tenth, full)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cup", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--beside", type=Path)
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    options = parser.parse_args()
    checkouts = [one.resolve() for one in (Path(__file__).parents[1], options.beside) if one]
    # As pip does on installing. Else, under PYTHONDONTWRITEBYTECODE, every run would compile.
    for checkout in checkouts:
        for package in ("kb", "triplescore"):
            compileall.compile_dir(checkout / package, quiet=1)
    work, table = options.work.resolve(), {}
    work.mkdir(parents=True, exist_ok=True)
    for step in options.steps:
        for column, checkout in enumerate(checkouts):
            with tempfile.TemporaryDirectory(dir=work) as folder:
                for row, text in STEPS[step](
                    Side(checkout, Path(folder)), options.cup.resolve(), work
                ):
                    table.setdefault(row, [""] * len(checkouts))[column] = text
                    print(f"{checkout.name}: {row}: {text}", file=sys.stderr)
    header = "", *("this", "the other")[: len(checkouts)]
    print(markdown(header, [(row, *cells) for row, cells in table.items()]))


if __name__ == "__main__":
    main()
