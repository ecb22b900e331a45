"""Why a fact is likely or not, as data and as plain text."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from kb import InputError
from kb.arrays import positions
from triplescore.candidates import pair_keys
from triplescore.facts.model import FactModel
from triplescore.facts.rules import Rule, percent, reasons_for


@dataclass(frozen=True)
class FactExplanation:
    """`probability` takes no account of whether the graph holds the fact; `probability_if_stated`
    is what `doubtful` gives. Of the relation's `others` entities, `holders` have the value."""

    entity: str
    relation: str
    value: str
    is_stored: bool
    probability: float
    probability_if_stated: float
    holders: int
    others: int
    rules: list[Rule]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return f"{self.entity}, {self.relation}, {self.value}\n{self.reasons()}"

    def rule_query(self, number: int) -> str:
        """The `.rq` file of a rule, by its number in the text."""
        if not 1 <= number <= len(self.rules):
            raise InputError(f"There are {len(self.rules)} rules. Give the number of one of them.")
        if not (sparql := self.rules[number - 1].sparql):
            raise InputError(f"Rule {number} rests on more than triples, so no query can state it.")
        return sparql

    def reasons(self) -> str:
        lines = [
            f"The graph lacks this fact. The chance that it holds is {percent(self.probability)}."
        ]
        if self.is_stored:
            lines = [
                f"The graph states this fact. The chance that it is right is "
                f"{min(self.probability_if_stated, 0.999):.1%}.",
                f"Were it left out, the rest would give it {percent(self.probability)}.",
            ]
        lines.append(
            f"{self.holders:,} of the relation's {self.others:,} other entities have {self.value}."
        )
        for title, side in (("For", 1), ("Against", -1)):
            own = [(n, rule) for n, rule in enumerate(self.rules, 1) if side * rule.weight > 0]
            lines += ["", title if own else f"{title}: no rule is clear enough."]
            for number, rule in own:
                lines.append(f"{number:>3}. {rule.text}")
                lines += [f"       {rule.example}"] * bool(rule.example)
        return "\n".join(lines)


def explain_fact(model: FactModel, entity: int, value: int) -> FactExplanation:
    task, asked = model.task, (np.array([entity]), np.array([value]))
    (signals,), reasons = model.assess(*asked), reasons_for(model, entity, int(value))
    entity_name, value_name = task.revision.names.labels([entity, value])
    return FactExplanation(
        entity=entity_name,
        relation=task.title,
        value=value_name,
        is_stored=positions(task.graph_keys, pair_keys(*asked)).item() >= 0,
        probability=expit(signals["missing"]).item(),
        probability_if_stated=model.if_stated(signals).item(),
        holders=reasons.holders,
        others=reasons.others,
        rules=reasons.rules(),
    )
