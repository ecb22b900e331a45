"""What every scorer does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from kb import InputError, once
from kb.query import FeatureQuery, PathExample
from kb.store import Arrays, Scope
from kb.text import Corpus, corpus_of
from triplescore.candidates import Candidates
from triplescore.evidence import Observations, Signals
from triplescore.scorers.votes import MAPPINGS
from triplescore.task import Task


@dataclass(frozen=True)
class GraphClue:
    """A query's feature, how much it speaks for a pair, and real paths behind it."""

    feature: str
    count: float
    weight: float
    examples: list[PathExample]


class Statement(NamedTuple):
    """A plain sentence about one pair."""

    text: str
    is_for: bool
    rival: int | None = None
    """The row of a type that it speaks for instead. It is told only if that type is ahead."""


class Case(NamedTuple):
    """One entity's types, by node and by name, with what was observed. `row` is asked about."""

    entity: int
    name: str
    types: np.ndarray
    labels: list[str]
    observed: Observations
    row: int

    @property
    def label(self) -> str:
        return self.labels[self.row]


@dataclass
class Scorer(ABC):
    """Observes each pair. Models are trained when first needed, and kept in the store."""

    task: Task = field(repr=False)
    queries: tuple[FeatureQuery, ...] = ()
    embeddings: bool | Path = False

    name: ClassVar[str]
    methods: ClassVar[tuple[str, ...]] = ("best",)
    position: ClassVar[int] = 100
    """Where it is listed among the scorers."""
    scope: ClassVar[Scope] = Scope.CORPUS
    compares_types: ClassVar[bool] = False
    """Whether what it observes of a pair depends on the other types in its group."""
    always_answers: ClassVar[bool] = False
    """Whether it answers even for an entity about which nothing is known."""
    is_costly: ClassVar[bool] = False
    """Whether it observes only the pairs that are asked about, not all stored ones."""
    starts_first: ClassVar[bool] = False
    """Whether it takes so long that the others are best trained beside it."""
    fallbacks: ClassVar[tuple[str, ...]] = ()
    """Its signals that count only as far as no description tells the entity's types apart."""
    speaks_first: ClassVar[bool] = False
    """Whether its statement is always told, before all others."""
    gist: ClassVar[str] = ""
    """What it goes by, for a sentence that goes on "... Actor better than the other types"."""
    # For `bokchoy`, where a relation's profile is silent: the paper's settings for professions.
    default_mapping: ClassVar[str] = "mapscale"
    default_weight: ClassVar[float] = 0.7

    def __reduce__(self) -> tuple[Any, ...]:
        # Workers reopen models from the store; they are not sent along.
        return type(self), tuple(getattr(self, own.name) for own in fields(self))

    @abstractmethod
    def observe(self, candidates: Candidates) -> Observations:
        """Under the scorer's name, its main value: higher for a stronger type, or NaN."""

    def signals(self, observed: Observations, candidates: Candidates) -> Signals:
        """What `best` weighs. It takes each from its mean in the relation, and NaN as that mean."""
        return {self.name: candidates.above_mean(observed[self.name])}

    def answers(self, observed: Observations) -> np.ndarray:
        """For each pair, whether it had anything to go by."""
        return ~np.isnan(observed[self.name])

    def statements(self, case: Case) -> Iterable[Statement]:
        """What it found for and against one type, the strongest first."""
        return ()

    @property
    def is_wanted(self) -> bool:
        return True

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").replace("mle", "MLE")

    @once
    def corpus(self) -> Corpus:
        """The text that the scorer reads, if it reads any."""
        return corpus_of(self.task.revision)

    @property
    def key(self) -> object:
        """What its observations depend on, beyond the task."""
        return None

    def kept(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        return self.task.arrays(f"{self.name}/{name}", self.key, compute, self.scope)

    def result(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        """Like `kept`, for arrays with no node numbers in them. See `Task.result`."""
        return self.task.result(f"{self.name}/{name}", self.key, compute, self.scope)

    def trained(self, name: str, train: Callable[[], Arrays]) -> Arrays:
        """Like `result`, for a model that can be applied to later data. See `Task.model`."""
        return self.task.model(f"{self.name}/{name}", self.key, train, self.scope)

    @once
    def stored(self) -> Observations:
        """`observe` of the stored pairs."""
        return self.result("stored", lambda: self.observe(self.task.stored))

    def vote(self, raw: np.ndarray, candidates: Candidates) -> np.ndarray:
        """Main values as scores of 0-7, by the mapping that the relation's profile chooses."""
        mapping = self.task.setting(f"{self.name}_mapping", self.default_mapping)
        if mapping not in MAPPINGS:
            raise InputError(
                f'The profile maps {self.name} by "{mapping}". Choose from {", ".join(MAPPINGS)}.'
            )
        return MAPPINGS[mapping](raw, candidates)

    def strongest_words(self, entity: int, type: int) -> dict[str, float]:
        """The entity's words that speak most for the type, and how much."""
        return {}

    def strongest_paths(self, entity: int, type: int) -> list[GraphClue]:
        return []

    def strongest_facts(self, entity: int, type: int) -> list[GraphClue]:
        return []


def listing(names: Iterable[str]) -> str:
    """Such as "Actor, Singer and Poet"."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
