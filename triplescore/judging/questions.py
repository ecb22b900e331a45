"""What is asked about one entity, and how its answer is read."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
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
        self._examples = {}
        for entity in chosen[: _EXAMPLES + 1].tolist():
            own = scores.filter(entity=entity)
            given = dict(zip(names.labels(own["type"]), own["score"], strict=True))
            self._examples[entity] = _as_json({"name": names.labels([entity])[0], "answer": given})

    def about(self, entity: int, types: np.ndarray) -> Question:
        names, iris = self._revision.names, self._revision.snapshot.iris
        labels = names.identifiers(types, self._task.types).to_list()
        shown = [text for other, text in self._examples.items() if other != entity][:_EXAMPLES]
        known = {
            "name": names.labels([entity])[0],
            "description": (names.descriptions([entity])[0] or "")[:_LONGEST_DESCRIPTION],
            "facts": self._facts(entity),
            "values": labels,
        }
        text = self._template.substitute(
            relation=self._task.title,
            examples="\n".join(["", "People gave these scores:", *shown, ""]) if shown else "",
            entity=_as_json({name: value for name, value in known.items() if value}),
        )
        return Question(iris([entity])[0], iris(types), labels, text)

    def _facts(self, entity: int) -> list[str]:
        """Of each kind the best-known few, and one of every kind before a second of any."""
        revision, snapshot = self._revision, self._revision.snapshot
        edges = np.arange(*snapshot.offsets[entity : entity + 2])
        edges = edges[:: len(edges) // _EDGES_SEARCHED + 1]
        edges = edges[
            np.lexsort((-snapshot.degrees(snapshot.neighbours[edges]), snapshot.steps[edges]))
        ]
        steps = snapshot.steps[edges]
        places, facts = np.arange(len(edges)) - np.searchsorted(steps, steps), list[str]()
        for at in np.argsort(places, kind="stable"):
            predicate = snapshot.predicates[steps[at] // 2]
            if places[at] >= _FACTS_OF_A_KIND or len(facts) >= _FACTS:
                break
            if predicate not in self._task.relation.stating and not revision.profile.ignores(
                predicate
            ):
                (other,) = revision.names.labels(snapshot.neighbours[edges[at : at + 1]])
                facts.append(
                    revision.wording.phrase(predicate, bool(steps[at] % 2), other)[:_LONGEST_FACT]
                )
        return facts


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
