"""Every quality figure of the default scorer that `kb evaluate` does not print.

python -m benchmarks.quality CUP_FOLDER --work DIR [--steps transfer sole truth short]
"""

import argparse
import gzip
import re
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from kb import KnowledgeBase
from triplescore import TripleScorer
from triplescore.evaluation.metrics import quality
from triplescore.human_scores import loaded_scores
from triplescore.triggers.mentions import is_described

HIDDEN_PAIRS = 2_000
FOLDS = 10


def show(title, predicted, human, subjects):
    measures = " / ".join(f"{value:.3f}" for value in quality(predicted, human, subjects))
    print(f"| {title} | {len(human)} | {measures} |", flush=True)


def methods_of(base, method="best"):
    return [
        TripleScorer(base, r.name, method=method).method_
        for r in base.revision.relations.type_like()
    ]


def scored_of(method):
    return method.scored(loaded_scores(method.task))


def scores_of(method, scored, fit):
    return method.judge(scored.evidence, fit).score[scored.evidence.asked]


def described_only(scored):
    return scored.only(scored.evidence.observed["described"][scored.evidence.asked])


def transfer(base, cup, work):
    """A combiner fitted on one relation alone, on the other's described triples."""
    best = methods_of(base)
    for source, target, paper in zip(best[::-1], best, methods_of(base, "bokchoy"), strict=True):
        graded = described_only(scored_of(target))
        fitted_on = scored_of(source)
        fitted_on = fitted_on.only(~np.isin(fitted_on.entities, graded.entities))
        rows = {
            "always 5": np.full(len(graded.scores), 5),
            "bokchoy": scores_of(paper, described_only(scored_of(paper)), paper.fitted),
            f"best, fitted on {source.task.relation.name}": scores_of(
                target, graded, source.fit_default([fitted_on])
            ),
        }
        for name, scores in rows.items():
            show(f"{target.task.relation.name}: {name}", scores, graded.scores, graded.entities)


def sole(base, cup, work):
    """The share of each score among entities with one type."""
    for method in methods_of(base):
        task = method.task
        entities, types = task.stored.entities[task.is_sole], task.stored.types[task.is_sole]
        rated, raw = method.rate(entities, types), method.evidence(entities, types).observed
        parts = {
            "all": np.ones(len(entities), dtype=bool),
            "named in the description": ~np.isnan(raw["named_at"]),
            "no text or description": ~raw["described"] & (raw["words"] == 0),
        }
        for name, kept in parts.items():
            shares = np.bincount(rated["score"][kept], minlength=8) / max(kept.sum(), 1)
            cells = " | ".join(f"{share:.1%}" for share in shares)
            print(f"| {task.relation.name}: {name} | {kept.sum()} | {cells} |", flush=True)


def copy_with(cup, folder, change_triple, dropped_facts=frozenset(), leave_out=()):
    """A store of the Cup's folder with its graph's lines and its facts changed."""
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for path in sorted(cup.iterdir()):
        if path.name.startswith(tuple(leave_out)):
            continue
        files.append(path)
        if path.name.endswith(".nt.gz"):
            files[-1] = folder / path.stem
            with gzip.open(path, "rt", encoding="utf-8") as lines:
                files[-1].write_text("".join(map(change_triple, lines)), "utf-8")
        elif path.suffix == ".kb":
            files[-1] = folder / path.name
            rows = path.read_text("utf-8").splitlines(keepends=True)
            kept = (row for row in rows if tuple(row.rstrip("\n").split("\t")) not in dropped_facts)
            files[-1].write_text("".join(kept), "utf-8")
    base = KnowledgeBase(folder / "store")
    base.load(*files)
    return base


def truth(base, cup, work):
    """Pairs taken out of the graph and the .kb files before training, against false ones."""
    random, revision = np.random.default_rng(0), base.revision
    hidden, facts, edges = {}, set(), set()
    for task in (method.task for method in methods_of(base)):
        stored, iris = task.stored, revision.snapshot.iris
        unscored = ~np.isin(stored.entities, loaded_scores(task)["entity"].to_numpy())
        rows = random.choice(np.flatnonzero(unscored), HIDDEN_PAIRS, replace=False)
        entities, types = stored.entities[rows], stored.types[rows]
        held = set(map(tuple, task.graph_pairs.tolist()))

        def false_types(pool, entities=entities, held=held, iris=iris):
            drawn = random.choice(pool, (len(entities), 100)).tolist()
            pairs = zip(entities.tolist(), drawn, strict=True)
            return iris([next(t for t in row if (e, t) not in held) for e, row in pairs])

        hidden[task.relation.name] = (
            iris(entities),
            iris(types),
            {"any type": false_types(task.types), "common types": false_types(stored.types)},
            is_described(task, entities),
        )
        facts |= set(
            zip(revision.names.labels(entities), revision.names.labels(types), strict=True)
        )
        for entity, type in zip(iris(entities), iris(types), strict=True):
            edges.add((f"<{entity}>", f"<{task.relation.predicate}>", f"<{type}>"))

    def keep(line):
        return "" if tuple(line.split(maxsplit=3)[:3]) in edges else line

    reduced = copy_with(cup, work / "hidden", keep, facts)
    for relation, (entities, types, false, described) in hidden.items():
        scorer = TripleScorer(reduced, relation)
        true = scorer.scores(zip(entities, types, strict=True))
        for name, false_types in false.items():
            both = pl.concat([true, scorer.scores(zip(entities, false_types, strict=True))])
            is_true = np.repeat([True, False], len(entities))
            cells = [
                roc_auc_score(is_true[kept], both[column].to_numpy()[kept])
                for kept in (np.ones(len(is_true), dtype=bool), np.tile(described, 2))
                for column in ("expected", "score")
            ]
            low = (both["score"].to_numpy()[~is_true] <= 1).mean()
            row = " | ".join(f"{cell:.3f}" for cell in cells)
            print(f"| {relation}, false pairs of {name} | {row} | {low:.0%} |", flush=True)


def five_words(line):
    """Cut a description to the five words after its first "is a" or "was a", as Wikidata has."""
    start, found, text = line.partition('common.topic.description>\t"')
    if not found:
        return line
    words = re.split(r"\b(?:is|was) (?:an?|the) ", text.rpartition('"')[0], maxsplit=1)[-1]
    kept = " ".join(re.findall(r'[^ "\\]+', words)[:5])
    return f'{start}{found}{kept}"@en\t.\n'


def short(base, cup, work):
    """The default combiner alone, fitted on other persons, as the evidence gets thinner."""
    full = methods_of(base)
    training = list(map(scored_of, full))
    persons = np.unique(np.concatenate([part.entities for part in training]))
    folds = np.array_split(np.random.default_rng(0).permutation(persons), FOLDS)
    fits = [
        full[0].fit_default([p.only(~np.isin(p.entities, fold)) for p in training])
        for fold in folds
    ]
    no_text = ("wiki-sentences",)
    stores = {
        "all evidence": base,
        "descriptions and graph": copy_with(cup, work / "described", str, leave_out=no_text),
        "five words and graph": copy_with(cup, work / "short", five_words, leave_out=no_text),
        "graph alone": copy_with(
            cup,
            work / "bare",
            lambda line: "" if "topic.description>" in line else line,
            leave_out=no_text,
        ),
    }
    for name, store in stores.items():
        rows = []
        for number, (method, original) in enumerate(zip(methods_of(store), training, strict=True)):
            # The stores have the same nodes, so their scored rows are in the same order.
            described = original.evidence.observed["described"][original.evidence.asked]
            scored = scored_of(method).only(described)
            for fold, fit in zip(folds, fits, strict=True):
                part = scored.only(np.isin(scored.entities, fold))
                rows.append([scores_of(method, part, fit), part.scores, 2 * part.entities + number])
        predicted, human, subjects = np.concatenate(rows, axis=1)
        show(name, predicted, human, subjects)
    show("always 5", np.full(len(human), 5), human, subjects)


STEPS = {step.__name__: step for step in (transfer, sole, truth, short)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cup", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    arguments = parser.parse_args()
    base = KnowledgeBase(arguments.work / "cup")
    base.load(arguments.cup)
    for name in arguments.steps:
        print(f"\n{STEPS[name].__doc__}")
        STEPS[name](base, arguments.cup, arguments.work)


if __name__ == "__main__":
    main()
