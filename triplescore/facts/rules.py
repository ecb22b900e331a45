"""The reasons for and against one fact, as rules with counts that a person can check."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kb import once
from kb.query import Condition, PathExample, condition_of, find_path_examples, node_term
from triplescore.facts.associations import Cases
from triplescore.facts.links import ask, named_in
from triplescore.facts.model import FactModel
from triplescore.facts.traits import Trait

_SHOWN = 5
# A rule is a reason if, at the cautious end of its counts, it changes the odds by this factor.
_LEAST_WEIGHT = np.log(1.5)
# Beside the strongest rule, one with less than this share of its weight is not worth reading.
_LEAST_SHARE = 0.2
_DEVIATIONS = 2.0
_OF_THE_KIND = 0.1


@dataclass(frozen=True)
class Rule:
    """Of `cases` others that meet the `condition`, `agreeing` bear the fact out.

    `weight` is the log of how much that changes the odds: above 0 for the fact, else against it.
    `sparql` is a `.rq` file that finds the pairs to which the rule applies, if the graph can.
    """

    text: str
    kind: str
    condition: str
    agreeing: int
    cases: int
    weight: float
    sparql: str | None = None
    example: str | None = None


def cautious_weight(
    agreeing: np.ndarray, cases: np.ndarray, usual: np.ndarray | float
) -> np.ndarray:
    """The log odds ratio against the usual share, at the nearer end of a Wilson interval."""
    spread = _DEVIATIONS**2
    centre = (agreeing + spread / 2) / (cases + spread)
    reach = _DEVIATIONS * np.sqrt(agreeing * (cases - agreeing) / np.maximum(cases, 1) + spread / 4)
    share = np.clip(usual, centre - reach / (cases + spread), centre + reach / (cases + spread))
    share, usual = np.clip(share, 1e-6, 1 - 1e-6), np.clip(usual, 1e-6, 1 - 1e-6)
    return np.log(share / (1 - share) * (1 - usual) / usual)


def percent(share: float) -> str:
    return (
        f"{share:.0%}"
        if share >= 0.02
        else f"{100 * share:.2g}%"
        if share >= 1e-4
        else "under 0.01%"
    )


class Reasons:
    def __init__(self, model: FactModel, entity: int, value: int) -> None:
        self._model, self._revision = model, model.task.revision
        self._entity, self._value = np.array([entity]), np.array([value])
        self._name = self._revision.names.labels([value])[0]
        self._term = node_term(self._revision.snapshot.iris([value])[0])
        self._relation = self._revision.wording.label(model.task.relation.predicate)
        table = model.table
        asking = table.asking(self._entity, self._value, self._value)
        self.cases: Cases = table.associations.cases(table.rows(self._entity), *asking)
        self.holders, self.others = self.cases.holders.item(), self.cases.entities.item()

    def rules(self) -> list[Rule]:
        """The strongest for the fact, then the strongest against it."""
        found = [
            *self._of_traits(),
            *(rule for rule, _ in self.links),
            *self._of_counts(),
            *self._of_names(),
        ]
        found = sorted(
            {rule.text: rule for rule in found}.values(), key=lambda rule: -abs(rule.weight)
        )
        least = max([_LEAST_WEIGHT, *(_LEAST_SHARE * abs(rule.weight) for rule in found)])
        sides = [[rule for rule in found if side * rule.weight > least] for side in (1, -1)]
        return sides[0][:_SHOWN] + sides[1][:_SHOWN]

    def _of_traits(self) -> Iterator[Rule]:
        table, cases = self._model.table, self.cases
        usual = self.holders / max(self.others, 1)
        weights = cautious_weight(cases.agreeing, cases.others, usual) * (self.holders > 0)
        order = np.argsort(-np.abs(weights), kind="stable")
        # Twice as many as are shown, since several tests of one number count as one reason.
        chosen = np.concatenate([order[s * weights[order] > 0][: 3 * _SHOWN] for s in (1, -1)])
        columns = cases.columns[chosen] - len(table.values)
        traits = iter(table.traits.named(table.arrays, self._entity.item(), columns[columns >= 0]))
        told = set()
        for at, column in zip(chosen, columns, strict=True):
            if column < 0:
                kind, condition = "value", self._other_value(table.values[column])
            else:
                trait = next(traits)
                if trait._replace(test=None) in told:
                    continue
                told.add(trait._replace(test=None))
                kind, condition = trait.source or "fact", self._trait(trait)
            agreeing, others = int(cases.agreeing[at]), int(cases.others[at])
            text = (
                f"{condition.words}: {'only ' * bool(weights[at] < 0 < agreeing)}{agreeing:,} of "
                f"{others:,} others like this have {self._name} ({percent(usual)} of all do)"
            )
            sparql = _query(text, condition, f"VALUES ?target {{ {self._term} }}")
            yield Rule(text, kind, condition.words, agreeing, others, float(weights[at]), sparql)

    def _other_value(self, value: int) -> Condition:
        revision, predicate = self._revision, self._model.task.relation.predicate
        words = revision.wording.phrase(predicate, False, revision.names.labels([value])[0])
        term = node_term(revision.snapshot.iris([value])[0])
        return Condition(words, [f"?entity <{predicate}> {term} ."])

    def _trait(self, trait: Trait) -> Condition:
        if trait.query:
            return condition_of(self._revision, trait.query, trait.key, trait.test)
        # A word is letters and digits alone, so it needs no escaping.
        edge = "\\\\b" * trait.key.isascii()
        in_graph = [
            "?entity kb:description ?text .",
            f'FILTER(REGEX(?text, "{edge}{trait.key}{edge}", "i"))',
        ]
        return Condition(
            f'has "{trait.key}" in its {trait.source}', in_graph * (trait.source == "description")
        )

    @once
    def links(self) -> list[tuple[Rule, PathExample | None]]:
        """The rules of the pair queries, the weightiest first, each with a real path or None."""
        return list(self._of_links())

    def _of_links(self) -> Iterator[tuple[Rule, PathExample | None]]:
        model, task = self._model, self._model.task
        facts, features, trues, falses = model.links.counts
        answers = ask(task, model.pair_queries, self._entity, self._value, self._value)
        found = {(query.name, key) for query, one in answers for key in one.keys}
        queries = {query.name: query for query in model.pair_queries}
        has = np.array([feature in found for feature in features], dtype=bool)
        usual = np.where(has, falses, 1 - falses) + 1 / facts
        weights = cautious_weight(np.where(has, trues, facts - trues), np.array(facts), usual)
        # That a link is missing is a reason only if true facts seldom lack it.
        usable = np.flatnonzero(has | (weights < 0) & (trues > facts / 2))
        for at in usable[np.argsort(-np.abs(weights[usable]), kind="stable")[:_SHOWN]]:
            (name, key), true, false = features[at], int(trues[at]), falses[at]
            condition = condition_of(self._revision, queries[name], key)
            words = condition.words.replace("{}", self._name)
            if (name, key) not in found:
                label = self._revision.wording.label
                steps = [f'"{label(iri)}"' + " backwards" * back for iri, back in condition.steps]
                words = f"has no link to {self._name} by {', then '.join(steps)}"
                words = words if steps else condition.words.replace("has", "lacks", 1)
            text = (
                f"{words}: such a link is behind {true:,} of {facts:,} stored facts, and "
                f"{percent(false)} of false ones"
            )
            hidden = task.own_edges(self._entity, self._value)
            paths = find_path_examples(
                self._revision, queries[name], key, self._entity[0], self._value[0], hidden, limit=1
            )
            example = paths[0].text(self._revision) if paths else None
            rule = Rule(
                text,
                "link",
                words,
                true,
                facts,
                float(weights[at]),
                _query(text, condition),
                example,
            )
            yield rule, next(iter(paths), None)

    def _of_counts(self) -> Iterator[Rule]:
        """What speaks against a fact as such: too many values, or a node of the wrong kind."""
        model, table = self._model, self._model.table
        held = int((self.cases.columns < len(table.values)).sum())
        sizes = np.unique(table.pairs[table.pairs[:, 0] != self._entity, 0], return_counts=True)[1]
        more, as_many = int((sizes > held).sum()), int((sizes >= held).sum())
        if held and as_many:
            words = f'has {held:,} other value{"s" * (held > 1)} of "{self._relation}"'
            weight = min(cautious_weight(np.array(more), np.array(as_many), 0.25).item(), 0)
            text = f"{words}: only {more:,} of {as_many:,} others with that many have one more"
            yield Rule(text, "count", words, more, as_many, weight)
        for end, node, is_new, role, members in (
            (model.value_end, self._value, not self.holders, "values", table.values),
            (model.entity_end, self._entity, not held, "entities", table.entities),
        ):
            if is_new and (likeness := end.likeness(node).item()) < _OF_THE_KIND:
                count = len(np.setdiff1d(members, node))
                words = f"{self._revision.names.labels(node)[0]} is of another kind"
                text = (
                    f"{words}: its facts are unlike those of the {count:,} {role} of "
                    f'"{self._relation}"'
                )
                yield Rule(text, "kind", words, 0, count, float(np.log(likeness + 0.1)))

    def _of_names(self) -> Iterator[Rule]:
        for source, corpus in self._model.corpora.items():
            share = named_in(self._model.task, corpus, self._entity, self._value).item()
            facts, true, false = self._model.arrays[f"named_in_{source}"].tolist()
            if facts and share in (0, 1) and true > false * facts:
                shares = (true, false) if share else (facts - true, 1 - false)
                weight = cautious_weight(
                    np.array(shares[0]), np.array(facts), shares[1] + 1 / facts
                ).item()
                words = f"its {source} {'names' if share else 'does not name'} {self._name}"
                text = (
                    f"{words}: the {source} names the value in {true:,.0f} of {facts:,.0f} stored "
                    f"facts, and in {percent(false)} of false ones"
                )
                yield Rule(text, "name", words, int(true), int(facts), weight)


def reasons_for(model: FactModel, entity: int, value: int) -> Reasons:
    """Several parts of one explanation ask for them, so the last ones are kept."""
    pair, reasons = model.last_reasons
    if pair != (entity, value):
        reasons = Reasons(model, entity, value)
        model.last_reasons = (entity, value), reasons
    return reasons


def _query(summary: str, condition: Condition, *more: str) -> str | None:
    if not condition.pattern:
        return None
    # A used query is about one given entity, and `$` says that it needs one.
    is_bound = condition.pattern[0].startswith("#+")
    selected = "$entity " + ("?target" if more else "$target") if is_bound else "?entity ?target"
    body = "".join(f"  {line}\n" for line in (*condition.pattern, *more))
    return (
        f"#+ summary: {' '.join(summary.split())}\nSELECT DISTINCT {selected}\nWHERE {{\n{body}}}\n"
    )
