"""How an entity's types contain and accompany each other, and how broad each is."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kb import once
from kb.arrays import positions
from kb.store import Arrays, Scope
from triplescore.candidates import Candidates, pair_keys
from triplescore.evidence import Observations, Signals
from triplescore.scorers.base import Case, Scorer, Statement
from triplescore.scorers.type_means import TypeMeans

# One type contains another if this share of the other's holders have it too.
_CONTAINS = 0.7


class TypeRelations(Scorer):
    name = "type_relations"
    position = 7
    always_answers = True
    scope = Scope.GRAPH
    compares_types = True
    fallbacks = ("affinity", "holders", "label_length")

    @once
    def _counts(self) -> Arrays:
        def count() -> Arrays:
            stored, types = self.task.stored, self.task.types
            rows, others = stored.rivals()
            keys, together = np.unique(
                pair_keys(stored.types[rows], stored.types[others]), return_counts=True
            )
            holders = np.bincount(positions(types, stored.types), minlength=len(types) + 1)
            return {"keys": keys, "together": np.append(together, 0), "holders": holders}

        return self.kept("counts", count)

    @once
    def _sizes(self) -> TypeMeans:
        stored = self.task.stored
        return TypeMeans(self.task, np.log(stored.sizes[stored.groups]))

    def _overlaps(self, candidates: Candidates) -> tuple[np.ndarray, ...]:
        """Each row with each rival, and the others who have both; by row, those with it."""
        task, counts, types = self.task, self._counts, candidates.types
        own = positions(task.stored_keys, pair_keys(candidates.entities, types)) >= 0
        rows, others = candidates.rivals()
        both = counts["together"][positions(counts["keys"], pair_keys(types[rows], types[others]))]
        holders = counts["holders"][positions(task.types, types)] - own
        return rows, others, np.maximum(both - (own[rows] & own[others]), 0), holders

    def observe(self, candidates: Candidates) -> Observations:
        rows, others, both, holders = self._overlaps(candidates)
        count, entities = len(candidates), len(self.task.entities)
        implied, strongest = both / (holders[rows] + 2), np.zeros(count)
        np.maximum.at(strongest, rows, implied)
        lift = np.log((both + 0.5) / (holders[rows] * holders[others] / entities + 0.5))
        types, places = np.unique(candidates.types, return_inverse=True)
        lengths = np.array(
            [max(len(label.split()), 1) for label in self.task.revision.names.labels(types)]
        )
        return {
            # A type that brings the entity's other types with it is the one that explains them.
            self.name: np.log1p(np.bincount(rows, implied, count)),
            "contained": strongest,
            "affinity": np.bincount(rows, lift, count)
            / np.maximum(candidates.sizes[candidates.groups] - 1, 1),
            "holders": np.log((holders + 1) / entities),
            "usual_company": self._sizes.of(candidates),
            "label_length": np.log(lengths)[places],
        }

    def signals(self, observed: Observations, candidates: Candidates) -> Signals:
        names = self.name, "contained", "holders", "label_length"
        return {name: candidates.above_mean(observed[name]) for name in names} | {
            "affinity": observed["affinity"],
            "usual_company": candidates.behind_best(observed["usual_company"]),
        }

    def statements(self, case: Case) -> Iterator[Statement]:
        group = Candidates.of_entity(case.entity, case.types)
        rows, others, both, holders = self._overlaps(group)
        # Only a rival that is well borne out itself lends weight.
        is_firm = case.observed["facts"] >= np.median(case.observed["facts"])
        shares = both / (holders[others] + 2) * (rows == case.row) * is_firm[others]
        if shares.max(initial=0) >= _CONTAINS:
            at = shares.argmax()
            rival = case.labels[others[at]]
            counts = f"{both[at]:,} of {holders[others[at]]:,} others with {rival}"
            yield Statement(f"It comes with {rival}: {counts} also have {case.label}.", True)
