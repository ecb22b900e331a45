"""One revision of the store as it is served, with scorers that train in the background."""

from __future__ import annotations

import logging
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event, Lock, Thread
from typing import Literal

import numpy as np

from kb import InputError, KbError, KnowledgeBase, Relation, Revision
from kb.io import notify
from triplescore.api import TripleScorer
from triplescore.facts.checker import FactChecker
from triplescore.facts.model import FactModel
from triplescore.web.errors import Refusal
from triplescore.web.settings import Settings

# Models that the store already holds open in a moment, which is not worth a refusal.
_SECONDS_TO_WAIT = 2.0
_training, _checking = Lock(), Lock()
_CHECKING = ("seed", "queries", "allow_slow")


class _PinnedBase(KnowledgeBase):
    """Keeps a scorer on its revision. After a load it would otherwise train inside a request."""

    def __init__(self, revision: Revision) -> None:
        super().__init__(revision.root)
        self._pinned = revision

    @property
    def revision(self) -> Revision:
        return self._pinned


@dataclass
class ServedRelation:
    """`holders` counts the entities of each of `types`."""

    relation: Relation
    title: str
    scorer: TripleScorer
    entities: np.ndarray
    types: np.ndarray
    holders: np.ndarray
    failure: str | None = None
    done: Event = field(default_factory=Event)

    @property
    def status(self) -> Literal["training", "ready", "failed"]:
        if not self.done.is_set():
            return "training"
        return "failed" if self.failure else "ready"

    def is_called(self, text: str) -> bool:
        names = (self.title.casefold(), self.relation.name.casefold())
        return text == self.relation.predicate or text.casefold() in names

    def train(self) -> None:
        try:
            self.scorer.fit()
        except Exception as error:  # nobody else would hear of it on this thread
            if not isinstance(error, KbError):
                logging.getLogger(__name__).exception("Training failed")
            self.failure = f"The models for {self.title} could not be trained. {error}"
            notify(self.failure)
        self.done.set()

    def warm_up(self) -> None:
        """The first explanation opens models and compiled code, which takes seconds."""
        if self.status == "ready" and len(self.entities):
            revision = self.scorer.base.revision
            with suppress(KbError, OSError):  # a request will meet the same error, and report it
                self.scorer.explain(
                    *revision.snapshot.iris(revision.relations.stored_pairs(self.relation)[0])
                )

    def trained(self) -> TripleScorer:
        if not self.done.wait(_SECONDS_TO_WAIT):
            message = f"The models for {self.title} are being trained. Ask again shortly."
            raise Refusal(503, "training", message)
        if self.failure:
            raise Refusal(409, "training_failed", self.failure)
        return self.scorer


class ServedRevision:
    def __init__(self, revision: Revision, settings: Settings) -> None:
        self.revision = revision
        self.settings = settings
        self.base = _PinnedBase(revision)
        wanted = (
            list(map(revision.relations.get, settings.relations)) or revision.relations.type_like()
        )
        # The relation with the most facts has the most to tell, so it trains and shows first.
        ordered = sorted(map(self._served, wanted), key=lambda served: -served.holders.sum())
        scoring = settings.scoring
        self._checker = FactChecker(self.base, **{k: scoring[k] for k in _CHECKING if k in scoring})
        self._preparing: dict[Hashable, Future[None]] = {}
        self._lock = Lock()
        self.relations = {served.relation.predicate: served for served in ordered}

    def _served(self, relation: Relation) -> ServedRelation:
        pairs = self.revision.relations.stored_pairs(relation)
        types = np.union1d(pairs[:, 1], self.revision.relations.listed_types(relation))
        holders = np.bincount(np.searchsorted(types, pairs[:, 1]), minlength=len(types))
        scorer = TripleScorer(self.base, relation.predicate, **self.settings.scoring)
        title = self.revision.relations.title(relation)
        return ServedRelation(relation, title, scorer, np.unique(pairs[:, 0]), types, holders)

    @property
    def is_ready(self) -> bool:
        return bool(self.relations) and all(
            one.status == "ready" for one in self.relations.values()
        )

    def index(self) -> None:
        """Most views ask SPARQL, whose index a fresh store lacks."""
        with suppress(KbError, OSError):  # a request will meet the same error, and report it
            self.revision.databases.path  # noqa: B018

    def train(self) -> None:
        # One revision at a time, and none that a later load has replaced.
        with _training:
            for step in (ServedRelation.train, ServedRelation.warm_up):
                for served in self.relations.values():
                    if self.revision.is_current():
                        step(served)

    def checker(
        self, relations: Sequence[Relation], prepare: Callable[[FactModel], object] | None = None
    ) -> FactChecker:
        """The checker, once these relations are trained and `prepare` has run on each.

        That happens in the background, and a request that would wait long for it is refused.
        """
        jobs = [self._prepared(relation, prepare) for relation in relations]
        if waiting := wait(jobs, _SECONDS_TO_WAIT).not_done:
            message = (
                f"{len(waiting)} of {len(jobs)} relations are being learned. Ask again shortly."
            )
            raise Refusal(503, "training", message)
        for job in jobs:
            job.result()
        return self._checker

    def relations_to_check(self, relation: str | None, entity: str | None) -> list[Relation]:
        return self._checker.relations(self.revision, relation, entity)

    def _prepared(
        self, relation: Relation, prepare: Callable[[FactModel], object] | None
    ) -> Future[None]:
        job: Future[None] = Future()

        def run() -> None:
            try:
                with _checking:
                    (model,) = self._checker.trained(self.revision, [relation])
                    if prepare:
                        prepare(model)
                job.set_result(None)
            except Exception as error:  # each request for it is to hear of this
                job.set_exception(error)

        with self._lock:
            if self._preparing.setdefault((relation.predicate, prepare), job) is job:
                Thread(target=run, name="checking", daemon=True).start()
            return self._preparing[relation.predicate, prepare]

    def scorer(self, relation: str | None, type: str | None) -> TripleScorer:
        """The scorer of the named relation, else of the only one, else of the type's."""
        found = list(self.relations.values())
        if not found:
            raise InputError(
                "The store has no relation that kb knows to be type-like. "
                "Load a .kb file, or start `kb serve` with --relation."
            )
        names = " or ".join(sorted(served.title for served in found))
        if relation is not None:
            found = [served for served in found if served.is_called(relation)]
        elif type is not None and len(found) > 1:
            types = np.concatenate([served.types for served in found])
            (node,) = self.revision.names.resolve([type], among=types)
            found = [served for served in found if node in served.types]
        if len(found) != 1:
            raise InputError(f"Give the relation as {names}.")
        return found[0].trained()


class ServedStore:
    """Follows the store from load to load."""

    def __init__(self, base: KnowledgeBase, settings: Settings) -> None:
        self._base = base
        self._settings = settings
        self._lock = Lock()
        self._latest: ServedRevision | None = None
        self._ready: ServedRevision | None = None

    def latest(self) -> ServedRevision:
        with self._lock:
            revision = self._base.revision
            if self._latest is None or self._latest.revision is not revision:
                if self._latest and self._latest.is_ready:
                    self._ready = self._latest
                self._latest = ServedRevision(revision, self._settings)
                Thread(target=self._latest.train, name="training", daemon=True).start()
                Thread(target=self._latest.index, name="indexing", daemon=True).start()
            return self._latest

    def answering(self) -> ServedRevision:
        """While the latest one's models train, the last one whose models are ready."""
        latest = self.latest()
        with self._lock:
            if all(served.done.is_set() for served in latest.relations.values()):
                self._ready = None
            return self._ready or latest
