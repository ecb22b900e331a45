"""How well the rest of the graph and the text bear a pair out, by the model of facts."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kb import once
from kb.query import PathExample
from triplescore.candidates import Candidates
from triplescore.evidence import Observations, Signals
from triplescore.facts.model import FactModel, fact_model
from triplescore.facts.rules import Rule, reasons_for
from triplescore.scorers.base import Case, GraphClue, Scorer, Statement

# A path is worth telling if it makes a fact this many times likelier. A longer one must do more.
_CLEAR_EDGE, _CLEAR_PATH = np.log(4), np.log(25)


class Facts(Scorer):
    name = "facts"
    position = 6
    gist = "All in all, what the store knows of {name} suits"
    always_answers = True
    starts_first = True
    fallbacks = ("stated", "stated_lead", "by_other_types")

    @once
    def model(self) -> FactModel:
        return fact_model(self.task, self.queries)

    @property
    def key(self) -> object:
        return self.model.key

    def observe(self, candidates: Candidates) -> Observations:
        wanted = {
            self.name: "missing",
            "stated": "stated",
            "links": "links",
            "by_other_types": "total_lift_of_values",
        }
        parts = [
            [part[name] for name in wanted.values()]
            for part in self.model.assess(candidates.entities, candidates.types)
        ]
        return dict(zip(wanted, np.hstack([np.zeros((len(wanted), 0)), *parts]), strict=True))

    def signals(self, observed: Observations, candidates: Candidates) -> Signals:
        return {
            self.name: candidates.behind_best(observed[self.name]),
            "links": candidates.above_mean(observed["links"]),
            "stated": observed["stated"],
            "stated_lead": candidates.above_mean(observed["stated"]),
            "by_other_types": candidates.above_mean(observed["by_other_types"]),
        }

    def _links(self, entity: int, type: int) -> list[tuple[Rule, PathExample | None]]:
        found = reasons_for(self.model, entity, int(type)).links
        return [(rule, path) for rule, path in found if rule.weight > 0]

    def statements(self, case: Case) -> Iterator[Statement]:
        for rule, path in self._links(case.entity, case.types[case.row])[:1]:
            if rule.weight > (_CLEAR_PATH if path and len(path.steps) > 1 else _CLEAR_EDGE):
                yield Statement(
                    f"{case.name} {path.words(self.task.revision) if path else rule.condition}.",
                    True,
                )

    def strongest_paths(self, entity: int, type: int) -> list[GraphClue]:
        found = self._links(entity, type)
        return [
            GraphClue(rule.condition, 1, rule.weight, [path] if path else [])
            for rule, path in found
        ]
