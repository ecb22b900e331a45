"""What the entity queries say of an entity, and which of its types that points to."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kb.query import condition_of, extract
from triplescore.candidates import Candidates
from triplescore.evidence import Observations, Signals
from triplescore.scorers.base import Case, GraphClue, Statement
from triplescore.scorers.pointers import Pointer, TraitScorer

_PENALTY = 60.0


class GraphTraits(TraitScorer):
    name = "graph_traits"
    position = 5
    gist = "Taken together, the facts about {name} suit"
    source = "graph"
    fallbacks = ("share_of_traits",)

    def observe(self, candidates: Candidates) -> Observations:
        chances = self.regress("traits", self.traits, candidates, _PENALTY)
        return {self.name: chances, "share_of_traits": self.shares(candidates)}

    def signals(self, observed: Observations, candidates: Candidates) -> Signals:
        return super().signals(observed, candidates) | {
            "share_of_traits": observed["share_of_traits"]
        }

    def statements(self, case: Case) -> Iterator[Statement]:
        shares = case.observed["share_of_traits"]
        if np.isnan(shares[case.row]):
            return
        own = self.pointers(case.entity, case.types, case.row, 2)
        for pointer in own:
            yield Statement(f"{case.name} {self._told(case.entity, pointer, case.label)}.", True)
        rival = int(shares.argmax())
        if shares[rival] > 2 * shares[case.row]:
            for pointer in self.pointers(case.entity, case.types, rival, 1):
                if pointer.trait.key not in {one.trait.key for one in own}:
                    told = self._told(case.entity, pointer, case.labels[rival])
                    text = f"The graph says more for {case.labels[rival]}: {case.name} {told}."
                    yield Statement(text, False, rival)

    def _told(self, entity: int, pointer: Pointer, label: str) -> str:
        counts = f"{pointer.agreeing:,} of {pointer.others:,} others like that have {label}"
        return f"{self._words(entity, pointer)} ({counts})"

    def _words(self, entity: int, pointer: Pointer) -> str:
        """For a count, the entity's own number rather than the bound that it passes."""
        revision, (query, key, test, _) = self.task.revision, pointer.trait
        assert query
        condition = condition_of(revision, query, key, test)
        if not condition.is_count:
            return condition.words
        answers = extract(revision, query, [entity], judging=self.task.relation)
        count = int(answers.aligned([key]).sum())
        if count > 1:
            return revision.wording.counted(*condition.steps[0], f"{count:,}")
        (other,) = revision.names.labels(
            revision.snapshot.neighbours_by(entity, *condition.steps[0])[:1]
        )
        return revision.wording.phrase(*condition.steps[0], other)

    def strongest_facts(self, entity: int, type: int) -> list[GraphClue]:
        found = self.pointers(entity, np.array([type]), 0, 5)
        return [GraphClue(self._words(entity, one), 1, one.weight, []) for one in found]
