"""What opinions add: on the pairs that have them, and on other entities.

python -m benchmarks.opinions DATA --work DIR

The opinions are model-labelled. Each entity is graded by a combiner that was fitted without it.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.quality import cell
from benchmarks.scored_sets import SETS, open_store
from benchmarks.timing import markdown
from kb import KnowledgeBase
from kb.io import read_table
from triplescore import TripleScorer, evaluate
from triplescore.evaluation.metrics import quality

RELATIONS = ("profession", "nationality")
COLUMNS = ("entity", "type", "score")


def graded(base, folder, opinions, gold):
    """With these opinions, by relation, in place of any before."""
    files = [folder / f"{relation}.opinions" for relation in opinions]
    for file, rows in zip(files, opinions.values(), strict=True):
        rows.select(COLUMNS).write_csv(file, separator="\t", quote_style="never")
    if files:
        base.load(files)
    triples = evaluate(base, gold, repeats=1).triples.filter(system="best")
    if files:
        base.unload(files)
    groups = triples.select(pl.struct("relation", "entity").rank("dense")).to_series()
    return cell(quality(triples["predicted"], triples["human"], groups))


def copy_of(name, data, work, folder):
    shutil.copytree(open_store(name, data, work).path, folder / name, copy_function=link_or_copy)
    return KnowledgeBase(folder / name)


def link_or_copy(source, target):
    if Path(source).suffix in (".npy", ".sst", ".parquet"):
        Path(target).hardlink_to(source)
    else:
        shutil.copy2(source, target)


def on_the_cup(data, work, folder):
    base, gold = copy_of("cup", data, work, folder), [data / f"cup/{r}.train" for r in RELATIONS]
    given = {
        r: read_table(data / f"model-labelled/opinions/{r}.opinions", COLUMNS) for r in RELATIONS
    }

    def least_certain(relation, share):
        rows = given[relation]
        spread = TripleScorer(base, relation).scores(rows)["spread"]
        rank = pl.struct((-(pl.col("spread") ** 2)).sum().over("entity"), "entity").rank("dense")
        return rows.with_columns(spread).filter(rank <= share * rows["entity"].n_unique())

    shares = {
        f"{s:.0%} of the entities": {r: least_certain(r, s) for r in RELATIONS}
        for s in (0.1, 0.25, 0.5)
    }
    shuffled = {r: rows.with_columns(pl.col("score").shuffle(0)) for r, rows in given.items()}
    cases = {"none": {}, **shares, "all": given, "all, shuffled": shuffled}
    columns = [[graded(base, folder, own, gold) for own in cases.values()]]
    base.load(gold)
    columns.append([graded(base, folder, own, gold) for own in cases.values()])
    header = "opinions on", "no human scores loaded", "with them, cross-validated"
    return markdown(header, zip(cases, *columns, strict=True))


def on_other_entities(data, work, folder):
    """A set's scores serve as opinions on half of its entities, and grade the other half."""
    rows = []
    for one in SETS:
        if one.store in ("wikidata", "films") and not one.is_human:
            (own := folder / one.name).mkdir()
            base, scores = copy_of(one.store, data, work, own), read_table(data / one.file, COLUMNS)
            is_asked = pl.col("entity").rank("dense") % 2 == 0
            gold = own / f"{one.relation}.train"
            scores.filter(~is_asked).select(COLUMNS).write_csv(
                gold, separator="\t", quote_style="never"
            )
            cases = {}, {one.relation: scores.filter(is_asked)}
            count = str(np.unique(scores.filter(is_asked)["entity"]).size)
            rows.append((one.name, count, *(graded(base, own, case, [gold]) for case in cases)))
    return markdown(("set", "entities with opinions", "the others, before", "after"), rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.work) as folder:
        for table in (on_the_cup, on_other_entities):
            print(table(options.data, options.work, Path(folder)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
