"""What is asked about one entity, and how its answer is read."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from string import Template

import numpy as np

from kb import InputError
from kb.io import digest, read_text
from triplescore.human_scores import loaded_scores
from triplescore.scale import TOP_SCORE
from triplescore.task import Task

PROMPT = Path(__file__).with_name("prompt.txt")
_FIELDS = {"relation", "examples", "entity"}
_EXAMPLES = 6
_FACTS, _FACTS_OF_A_KIND, _EDGES_SEARCHED = 20, 3, 5_000
_LONGEST_DESCRIPTION, _LONGEST_FACT = 1_500, 200


@dataclass(frozen=True)
class Question:
    """`entity` and `types` are IRIs, and `labels` the types as the model sees them."""

    entity: str
    types: list[str]
    labels: list[str]
    text: str


class Questions:
    def __init__(self, task: Task, prompt: Path = PROMPT) -> None:
        self._task, self._revision = task, task.revision
        self._template = Template(read_text(prompt))
        used = set(self._template.get_identifiers())
        if not self._template.is_valid() or "entity" not in used or used - _FIELDS:
            problem = (
                "a prompt needs $entity, and may use $relation and $examples. Write $$ for a $."
            )
            raise InputError.at(prompt, None, problem)
        self.key = digest(self._template.template)
        names, scores = self._revision.names, loaded_scores(task)
        chosen = task.random("examples to show").permutation(scores["entity"].unique().sort())
        stating, ignores = task.relation.stating, self._revision.profile.ignores
        is_told = [
            iri not in stating and not ignores(iri) for iri in self._revision.snapshot.predicates
        ]
        self._is_told = np.repeat(is_told, 2)
        self._examples = {}
        for entity in chosen[: _EXAMPLES + 1].tolist():
            own = scores.filter(entity=entity)
            given = dict(zip(names.labels(own["type"]), own["score"], strict=True))
            self._examples[entity] = _as_json({"name": names.labels([entity])[0], "answer": given})

    def about(self, entities: list[int], types: list[list[int]]) -> Iterator[Question]:
        """A question for each entity and its types. Names are looked up for all at once."""
        names, iris = self._revision.names, self._revision.snapshot.iris
        distinct = np.unique(np.fromiter(chain.from_iterable(types), np.int32))
        spelt = zip(iris(distinct), names.identifiers(distinct, self._task.types), strict=True)
        of_type = dict(zip(distinct.tolist(), spelt, strict=True))
        facts = list(map(self._facts, entities))
        others = iter(names.labels([other for own in facts for _, other in own]))
        columns = iris(entities), names.labels(entities), names.descriptions(entities)
        for entity, own, edges, iri, name, description in zip(
            entities, types, facts, *columns, strict=True
        ):
            labels = [of_type[type][1] for type in own]
            known = {
                "name": name,
                "description": (description or "")[:_LONGEST_DESCRIPTION],
                "facts": [self._phrase(step, next(others)) for step, _ in edges],
                "values": labels,
            }
            yield Question(
                iri, [of_type[type][0] for type in own], labels, self._text(entity, known)
            )

    def _text(self, entity: int, known: Mapping[str, object]) -> str:
        shown = [text for other, text in self._examples.items() if other != entity][:_EXAMPLES]
        return self._template.substitute(
            relation=self._task.title,
            examples="\n".join(["", "People gave these scores:", *shown, ""]) if shown else "",
            entity=_as_json({name: value for name, value in known.items() if value}),
        )

    def _phrase(self, step: int, other: str) -> str:
        predicate = self._revision.snapshot.predicates[step // 2]
        return self._revision.wording.phrase(predicate, bool(step % 2), other)[:_LONGEST_FACT]

    def _facts(self, entity: int) -> list[list[int]]:
        """Steps and nodes: of each kind the best-known few, and one of each before any second."""
        snapshot = self._revision.snapshot
        edges = np.arange(*snapshot.offsets[entity : entity + 2])
        edges = edges[:: len(edges) // _EDGES_SEARCHED + 1]
        edges = edges[
            np.lexsort((-snapshot.degrees(snapshot.neighbours[edges]), snapshot.steps[edges]))
        ]
        steps = snapshot.steps[edges]
        places = np.arange(len(edges)) - np.searchsorted(steps, steps)
        kept = np.flatnonzero((places < _FACTS_OF_A_KIND) & self._is_told[steps])
        kept = kept[np.argsort(places[kept], kind="stable")[:_FACTS]]
        return np.column_stack([steps[kept], snapshot.neighbours[edges[kept]]]).tolist()


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def scores_in(answer: str, labels: list[str]) -> list[int] | None:
    """One for each label, from the answer's last JSON object; None unless all are there."""
    for text in re.findall(r"\{(?:[^{}\"]|\"(?:[^\"\\]|\\.)*+\")*+\}", answer)[-1:]:
        try:
            given = {key.strip().casefold(): value for key, value in json.loads(text).items()}
        except ValueError:
            return None
        scores = [str(given.get(label.strip().casefold())).removesuffix(".0") for label in labels]
        if set(scores) <= set(map(str, range(TOP_SCORE + 1))):
            return list(map(int, scores))
    return None
