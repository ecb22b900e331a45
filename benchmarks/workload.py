"""What a benchmark runs on: a folder of data, its store, and persons to ask about."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.timing import run_kb
from kb import KnowledgeBase
from kb.load.kinds import find_files
from kb.revision import Revision
from kb.store.folder import MANIFEST
from kb.store.manifest import Kind


@dataclass(frozen=True)
class Workload:
    """Synthetic data of a `scale`, or a `real` folder. All that is written goes into `home`."""

    home: Path
    scale: float | None = None
    real: Path | None = None

    @property
    def title(self) -> str:
        if self.scale:
            return f"synthetic, scale {self.scale:g}"
        return self.real.name if self.real else "no data"

    @property
    def store(self) -> Path:
        return self.home / "store"

    def data(self) -> Path:
        folder = self.real or self.home / "data"
        if self.scale and not (folder / "persons").exists():
            from benchmarks.synthetic import generate

            generate(folder, self.scale)
        return folder

    def file(self, kind: Kind) -> Path:
        paths = [file.path for file in find_files([self.data()]) if file.kind is kind]
        if len(paths) != 1:
            raise ValueError(f"{self.data()} must hold one file of {kind}, not {len(paths)}.")
        return paths[0]

    def base(self) -> KnowledgeBase:
        if not (self.store / MANIFEST).exists():
            run_kb("load", self.data(), store=self.store)
        return KnowledgeBase(self.store)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.home) as folder:
            yield Path(folder)


class Question(NamedTuple):
    entity: str
    type: str
    relation: str
    degree: int


def _spelling(revision: Revision, node: int) -> str:
    """The name, as a user would type it, unless that means several nodes."""
    (label,) = revision.names.labels([node])
    is_clear = revision.names.candidates([label]).to_list() == [[node]]
    return label if is_clear else revision.snapshot.iris([node])[0]


def questions(revision: Revision, typical: int) -> list[Question]:
    """Some entities of median degree, then the best connected, each with its commonest type."""
    pairs = {
        relation.name: revision.relations.stored_pairs(relation)
        for relation in revision.relations.type_like()
    }
    relations = np.repeat(list(pairs), list(map(len, pairs.values())))
    entities, types = np.concatenate(list(pairs.values())).T
    holders = np.intersect1d(entities, revision.persons if len(revision.persons) else entities)
    degrees = revision.snapshot.degrees(holders)
    order = np.argsort(degrees, kind="stable")
    found = []
    for place in [*order[len(order) // 2 :][:typical], order[-1]]:
        rows = np.flatnonzero(entities == holders[place])
        row = max(rows, key=lambda row: np.count_nonzero(types == types[row]))
        names = (_spelling(revision, int(node)) for node in (entities[row], types[row]))
        found.append(Question(*names, str(relations[row]), int(degrees[place])))
    return found
