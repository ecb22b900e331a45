"""Fit the default method on all sets of scores, and grade it on entities that it has not seen.

python -m benchmarks.quality DATA --work DIR [--set-aside] [--ablation] [--embeddings] [--write]

Designs are chosen on two thirds of each set's entities, and --set-aside grades the last third.
--write fits the combiner that ships with kb, on everything.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.scored_sets import SETS, is_set_aside
from benchmarks.timing import markdown
from triplescore.best.adapting import Fit
from triplescore.best.combiner import Combiner
from triplescore.best.default import write_default
from triplescore.best.trust import Trust
from triplescore.evaluation.metrics import quality

CREDIT = (
    "Fitted on the crowd scores of the WSDM Cup 2017 triple scoring task's training files "
    "(Hannah Bast, Bjoern Buchhold, Elmar Haussmann), and on model-labelled scores of professions, "
    "nationalities, occupations and genres."
)
FOLDS = 4


class Part:
    """One set with its evidence."""

    def __init__(self, scored_set, data, work, embeddings):
        self.set = scored_set
        self.method = scored_set.method(data, work, embeddings=embeddings)
        self.scored = scored_set.scored(self.method, data)
        self.is_aside = is_set_aside(self.method, self.scored.entities)
        iris = self.method.task.revision.snapshot.iris(self.scored.entities)
        self.folds = np.array([sum(iri.encode()) % FOLDS for iri in iris])
        self.inputs = self.scored.evidence.observed["inputs"][self.scored.evidence.asked]

    def predict(self, combiner):
        evidence = self.scored.evidence
        return self.method.judge(evidence, Fit(combiner, Trust())).score[evidence.asked]

    def measures(self, predicted, rows):
        return np.array(
            quality(predicted[rows], self.scored.scores[rows], self.scored.entities[rows])
        )


def fit(parts, rows_of, without=None):
    """With the inputs of one scorer left out, if it is named."""
    method, rows = parts[0].method, [rows_of(part) & ~part.is_aside for part in parts]
    kept = np.array([owner != without for owner in method.owners.values()])
    columns = [
        (part.inputs[own] * kept, part.scored.scores[own], np.full(own.sum(), part.set.weight))
        for part, own in zip(parts, rows, strict=True)
    ]
    return Combiner.fit(method.input_names, *map(np.concatenate, zip(*columns, strict=True)))


def by_entity(parts, without=None):
    """Set-aside entities are in no fit. Each of the others is in all fits but its own fold's."""
    fits = [fit(parts, lambda part, k=k: part.folds != k, without) for k in (*range(FOLDS), -1)]
    return [
        np.choose(np.where(p.is_aside, FOLDS, p.folds), [p.predict(one) for one in fits])
        for p in parts
    ]


def by_relation(parts):
    families = {part.set.family for part in parts}
    fits = {
        name: fit(parts, lambda part, name=name: np.bool_(part.set.family != name))
        for name in families
    }
    return [part.predict(fits[part.set.family]) for part in parts]


def cell(measures):
    return "{:.3f} / {:.2f} / {:.3f}".format(*measures)


def constants(part, rows):
    """The best that any constant does on each measure, chosen on these very scores."""
    found = np.array([part.measures(np.full(len(rows), score), rows) for score in range(8)])
    return found[:, 0].max(), found[:, 1].min(), found[:, 2].min()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    for flag in ("--set-aside", "--ablation", "--embeddings", "--write"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()

    def parts_of(embeddings):
        return [Part(one, options.data, options.work, embeddings) for one in SETS]

    if options.write:
        write_default(
            lambda used: [(p.method, p.scored, p.set.weight) for p in parts_of(used)], CREDIT
        )
        return
    parts = parts_of(options.embeddings)
    graded = [part.is_aside == options.set_aside for part in parts]
    whole = by_entity(parts)
    rows = [
        (
            part.set.name,
            str(own.sum()),
            *map(
                cell, (constants(part, own), part.measures(seen, own), part.measures(unseen, own))
            ),
        )
        for part, own, seen, unseen in zip(parts, graded, whole, by_relation(parts), strict=True)
    ]
    print(markdown(("set", "triples", "best constants", "best", "relation left out"), rows))
    if options.ablation:

        def mean(predictions):
            found = [
                p.measures(one, own) for p, one, own in zip(parts, predictions, graded, strict=True)
            ]
            return cell(
                np.average(
                    found,
                    axis=0,
                    weights=[
                        p.set.weight * own.sum() for p, own in zip(parts, graded, strict=True)
                    ],
                )
            )

        rows = [
            (f"without {s.title}", mean(by_entity(parts, s.name))) for s in parts[0].method.scorers
        ]
        print("\n" + markdown(("refitted", "mean over the sets"), [("best", mean(whole)), *rows]))


if __name__ == "__main__":
    main()
