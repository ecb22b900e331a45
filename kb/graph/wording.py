"""Predicates in words, from the profiles, the graph's labels, or else their IRIs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from kb.graph.names import Names
from kb.graph.relations import local_name
from kb.graph.snapshot import Snapshot
from kb.profile import Profile

_SLOT = re.compile(r"\{([^{}]*)\}")
_VERB = re.compile(r"(is|was|has|knows) |\w+s (at|by|for|from|in|on|to|with) $")
_PREPOSITION = re.compile(r" (at|by|for|from|in|of|on|to|with)$")


class Wording:
    def __init__(
        self, snapshot: Snapshot, names: Names, profile: Profile, labels: Mapping[str, str]
    ) -> None:
        """`labels` are those of the properties that predicates are tied to."""
        self._given = labels
        self._snapshot = snapshot
        self._names = names
        self._profile = profile

    def label(self, predicate: str) -> str:
        """A few words that tell the predicate from the store's others, such as "acted in"."""
        if phrase := self._profile.phrases.get((predicate, False)):
            return re.sub(r"^(has|is|was) (an? )?", "", _SLOT.sub("", phrase)).strip()
        return self._labels.get(predicate) or _words(local_name(predicate)) or predicate

    def phrase(self, predicate: str, backwards: bool, other: str) -> str:
        """What an edge says of the node that it is taken from, such as "acted in Heat"."""
        return _SLOT.sub(lambda _: other, self._template(predicate, backwards), count=1)

    def counted(self, predicate: str, backwards: bool, number: str) -> str:
        """The same for several edges, such as "acted in 31 films"."""
        template = self._template(predicate, backwards)
        # A noun just before the slot would be said twice: "held the title 3 titles".
        match = re.fullmatch(r"(\w+ .*?)(?:the .*?)?(\w+) \{(.+)\}", template)
        if match and len(match[2]) > 3 and match[3].startswith(match[2][:-1]):
            return f"{match[1]}{number} {match[3]}"
        if (match := re.fullmatch(r"has (.*) \{.*\}", template)) and not _PREPOSITION.search(
            match[1]
        ):
            return f"has {number} values of {match[1]}"
        return _SLOT.sub(lambda slot: f"{number} {slot[1] or 'others'}", template, count=1)

    def _template(self, predicate: str, backwards: bool) -> str:
        if phrase := self._profile.phrases.get((predicate, backwards)):
            return phrase if _SLOT.search(phrase) else phrase + " {}"
        label = _SLOT.sub(r"\1", self.label(predicate))
        verb = "" if _VERB.match(f"{label} ") else "is " if _PREPOSITION.search(label) else "has "
        if not backwards:
            return f"{verb}{label} {{}}"
        return f"is the {label} of {{}}" if verb == "has " else f'has "{label}" from {{}}'

    @cached_property
    def _labels(self) -> dict[str, str]:
        snapshot, predicates = self._snapshot, self._snapshot.predicates
        nodes = snapshot.ids(predicates)
        labels = {iri: _words(local_name(iri)) for iri in predicates}
        for number, label in zip(
            np.flatnonzero(nodes >= 0), self._names.labels(nodes[nodes >= 0]), strict=True
        ):
            if not label.endswith(local_name(predicates[number])):
                labels[predicates[number]] = label
        labels |= {iri: label for iri, label in self._given.items() if iri in labels}
        uses = Counter(labels.values())
        labels |= {
            iri: _longer(iri)
            for iri, label in labels.items()
            if uses[label] > 1 and "." in _path(iri)
        }
        uses = Counter(labels.values())
        shorten = self._profile.shorten
        return {
            iri: label if uses[label] == 1 else f"{label} ({shorten(iri)})"
            for iri, label in labels.items()
        }


def _path(iri: str) -> str:
    return re.split(r"[/#:]", iri)[-1]


def _longer(iri: str) -> str:
    """Of Freebase's domain.type.property, the type too; of two joined ones, both properties."""
    first, _, second = _path(iri).partition("..")
    parts = [*first.split(".")[-2:], *second.split(".")[-1:]]
    return _words(" ".join(dict.fromkeys(filter(None, parts))))


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])[A-Z]", lambda capital: f" {capital[0].lower()}", name)
    return spaced.replace("_", " ").strip()
