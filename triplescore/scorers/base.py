"""What every base scorer does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from kb import InputError, one_blas_thread, spread
from kb.store import Arrays, Scope
from kb.text import Corpus, corpus_of
from triplescore.candidates import Candidates
from triplescore.evidence import Observations, Signals
from triplescore.scorers.signals import against_others, log_odds
from triplescore.scorers.votes import MAPPINGS
from triplescore.task import Task

if TYPE_CHECKING:
    from kb.query import FeatureQuery, PathExample


@dataclass(frozen=True)
class GraphClue:
    """A query's feature, what it adds to a forest's probability, and real paths behind it."""

    feature: str
    count: float
    weight: float
    examples: list[PathExample]


@dataclass
class Scorer(ABC):
    """Gives each pair a raw value of 0 or more, or NaN for no answer.

    Models are trained when first needed and kept in the store. With `held_out`, an entity's
    values come only from models that were not trained on it.
    """

    task: Task = field(repr=False)
    held_out: bool = False
    queries: tuple[FeatureQuery, ...] = ()
    """The method's queries. The scorer keeps those that it `reads`."""

    name: ClassVar[str]
    methods: ClassVar[tuple[str, ...]] = ("best",)
    position: ClassVar[int] = 100
    """Where it is listed among the scorers."""
    is_probability: ClassVar[bool] = True
    always_answers: ClassVar[bool] = False
    """Whether it answers even for an entity about which nothing is known."""
    scope: ClassVar[Scope] = Scope.CORPUS
    compares_types: ClassVar[bool] = False
    """Whether a pair's raw value depends on the other types in its group."""
    # For relations whose profile is silent: the paper's settings for professions.
    default_mapping: ClassVar[str] = "mapscale"
    default_weight: ClassVar[float] = 0.7

    def __post_init__(self) -> None:
        self.queries = tuple(filter(self.reads, self.queries))

    def reads(self, query: FeatureQuery) -> bool:
        return False

    def __reduce__(self) -> tuple[Any, ...]:
        # Workers reopen models from the store; they are not sent along.
        return type(self), tuple(getattr(self, own.name) for own in fields(self))

    @abstractmethod
    def score(self, candidates: Candidates) -> np.ndarray: ...

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").replace("mle", "MLE")

    @cached_property
    def corpus(self) -> Corpus:
        """The text that the scorer reads, if it reads any."""
        return corpus_of(self.task.revision)

    @property
    def key(self) -> object:
        """What the scores depend on, beyond the task."""
        return self.held_out, [query.key for query in self.queries]

    @cached_property
    def stored_scores(self) -> np.ndarray:
        """`score` of the stored pairs."""

        def compute() -> Arrays:
            return {"raw": self.score(self.task.stored)}

        return self.task.arrays(f"{self.name}/scores", self.key, compute, self.scope)["raw"]

    def vote(self, raw: np.ndarray, candidates: Candidates) -> np.ndarray:
        """Raw values as scores of 0-7, by the mapping that the relation's profile chooses."""
        mapping = self.task.setting(f"{self.name}_mapping", self.default_mapping)
        if mapping not in MAPPINGS:
            raise InputError(
                f'The profile maps {self.name} by "{mapping}". Choose from {", ".join(MAPPINGS)}.'
            )
        return MAPPINGS[mapping](raw, candidates)

    def signals(self, observed: Observations, candidates: Candidates) -> Signals:
        """What `best` learns from. It weighs the one with the scorer's name, as its `title`."""
        values = log_odds(observed[self.name])
        lead = against_others(values, candidates)
        return {self.name: np.nan_to_num(values), f"{self.name}_lead": lead}

    def stand_in(self, by_description: np.ndarray) -> np.ndarray | None:
        """Raw values for entities whose only text is a description, from its classifier's."""
        return None

    def strongest_words(self, entity: int, type: int) -> dict[str, float]:
        """The entity's words that speak most for the type, and how much."""
        return {}

    def strongest_paths(self, entity: int, type: int) -> list[GraphClue]:
        return []

    def strongest_facts(self, entity: int, type: int) -> list[GraphClue]:
        return []


class PerTypeScorer(Scorer):
    """A scorer with a separate model for each type."""

    @abstractmethod
    def train(self, type: int) -> Arrays:
        """The type's model as arrays; none if the type has nothing to learn from."""

    @abstractmethod
    def predict(self, model: Arrays, entities: np.ndarray) -> np.ndarray: ...

    def is_portable(self, candidates: Candidates) -> bool:
        """Whether scoring these needs no Oxigraph."""
        return True

    def prepare(self) -> bool:
        """Build what all types share, and say whether there is anything to answer from."""
        return len(self.corpus.entities) > 0

    def model(self, type: int) -> Arrays:
        name = f"{self.name}/{type}"
        key = [query.key for query in self.queries]
        return self.task.arrays(name, key, lambda: self.train(type), self.scope)

    def _score_type(self, job: tuple[int, np.ndarray]) -> np.ndarray:
        type, entities = job
        distinct, rows = np.unique(entities, return_inverse=True)
        model = self.model(type)
        return self.predict(model, distinct)[rows] if model else np.full(len(rows), np.nan)

    def score(self, candidates: Candidates) -> np.ndarray:
        raw = np.full(len(candidates), np.nan)
        if not self.prepare():
            return raw
        by_type = candidates.by_type()
        jobs = [(type, candidates.entities[rows]) for type, rows in by_type]
        title = f"{self.task.relation.name}: {self.title}"
        with one_blas_thread():
            results = spread(self._score_type, jobs, title, portable=self.is_portable(candidates))
            for (_, rows), values in zip(by_type, results, strict=True):
                raw[rows] = values
        return raw
