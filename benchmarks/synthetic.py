"""Write synthetic data with the shape of the WSDM Cup 2017 task, in the Cup's formats.

Scale 1 has the Cup's counts. Each pair has a hidden strength of 0-7 that shows in the sentences,
the descriptions and the graph; the `.train` files give a few of them away.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from isal import igzip

from benchmarks.synthetic_graph import Graph
from benchmarks.synthetic_people import Pairs, People, invent_people, scaled
from benchmarks.synthetic_text import SENTENCES, Writer
from kb.parallel import spread

SMALLEST_SCALE, LARGEST_SCALE = 0.0005, 3
_BATCH_LINES = 200_000
_JUDGED_PERSONS = {"profession": 134, "nationality": 77}


def _write_table(path: Path, *columns: Any) -> None:
    table = pl.DataFrame({str(number): column for number, column in enumerate(columns)})
    table.write_csv(path, separator="\t", include_header=False, quote_style="never")


def _write_gzip(path: Path, text_of: Callable[[Any], str], jobs: Sequence[Any]) -> None:
    def pack(job: Any) -> bytes:
        return igzip.compress(text_of(job).encode(), 1, mtime=0)

    with path.open("wb") as file:
        file.writelines(spread(pack, jobs, f"Writing {path.name}"))


def _write_relation(
    folder: Path, random: np.random.Generator, people: People, pairs: Pairs
) -> None:
    names, labels = people.names.gather(pairs.persons), pairs.labels.gather(pairs.types)
    _write_table(folder / pairs.type_list, pairs.labels)
    _write_table(folder / f"{pairs.name}.kb", names, labels)
    # As in the Cup, those judged have several types and all levels of popularity.
    several = np.flatnonzero(np.bincount(pairs.persons) > 1)
    judged = random.permutation(several)[: _JUDGED_PERSONS[pairs.name]]
    rows = np.flatnonzero(np.isin(pairs.persons, judged))
    _write_table(folder / f"{pairs.name}.train", names[rows], labels[rows], pairs.strengths[rows])


def generate(folder: Path, scale: float, seed: int = 0) -> None:
    """The same scale and seed give the same bytes. The `persons` file is written last."""
    if not SMALLEST_SCALE <= scale <= LARGEST_SCALE:
        raise ValueError(f"The scale must be from {SMALLEST_SCALE} to {LARGEST_SCALE}.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "persons").unlink(missing_ok=True)
    random = np.random.default_rng(seed)
    people = invent_people(random, scale)
    for pairs in people.relations:
        _write_relation(folder, random, people, pairs)

    writer, count = Writer(random, people), scaled(SENTENCES, scale)

    def sentences(start: int) -> str:
        own_random = np.random.default_rng([seed, 1, start])
        return writer.sentences(own_random, min(_BATCH_LINES, count - start))

    _write_gzip(folder / "wiki-sentences.gz", sentences, range(0, count, _BATCH_LINES))
    graph = Graph(random, people, writer.descriptions(random), scale)
    batches = list(graph.edges.iter_slices(_BATCH_LINES))
    _write_gzip(folder / "freebase-person.nt.gz", graph.lines, batches)
    _write_table(folder / "persons", people.names, graph.ids(np.arange(len(people))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=0.1, help="1 is the Cup's size")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    try:
        generate(options.folder, options.scale, options.seed)
    except ValueError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
