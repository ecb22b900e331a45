"""The sets of scores that the default method is fitted and graded on, each in several stores.

Only the Cup's scores are human; all others are model-labelled.
"""

import gzip
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np

from kb import KnowledgeBase
from triplescore import TripleScorer
from triplescore.human_scores import read_scores, resolve_scores

CUP = ["cup/freebase-person.nt.gz", "cup/persons", "cup/profession.kb", "cup/nationality.kb"]
CUP += ["cup/professions", "cup/nationalities"]
WIKIDATA, FILMS = ["wikidata/wikidata.nt.gz"], ["model-labelled/films/films.nt.gz"]
# A store's files, and whether its graph keeps its descriptions.
STORES = {
    "cup": ([*CUP, "cup/wiki-sentences.gz"], True),
    "cup-described": (CUP, True),
    "cup-graph": (CUP, False),
    "wikidata": (WIKIDATA, True),
    "wikidata-graph": (WIKIDATA, False),
    "films": (FILMS, True),
    "films-graph": (FILMS, False),
}


class ScoredSet(NamedTuple):
    name: str
    store: str
    relation: str
    file: str

    @property
    def is_human(self):
        return self.file.startswith("cup/")

    @property
    def family(self):
        """Sets of one family are of the same relation, and are left out together."""
        return self.file if self.relation == "genre" else self.relation

    @property
    def weight(self):
        """Human scores count most, and a set that comes in several stores not several times."""
        by_file = 2.5 if self.is_human else 0.25 if "more-persons" in self.file else 1.0
        return by_file * (
            0.4 if self.store in ("cup-described", "cup-graph") and self.relation != "genre" else 1
        )

    def method(self, data, work, **options):
        return TripleScorer(open_store(self.store, data, work), self.relation, **options).method_

    def scored(self, method, data):
        return method.scored(resolve_scores(method.task, read_scores(data / self.file)))


def _sets():
    for relation in ("profession", "nationality"):
        for store, evidence in (
            ("cup", ""),
            ("cup-described", ", no sentences"),
            ("cup-graph", ", graph alone"),
        ):
            yield ScoredSet(f"Cup {relation}{evidence}", store, relation, f"cup/{relation}.train")
            more = f"model-labelled/more-persons/{relation}.train"
            yield ScoredSet(f"more persons, {relation}{evidence}", store, relation, more)
    for relation, name in (("occupation", "occupations"), ("genre", "music genres")):
        file = f"model-labelled/wikidata/{relation}.train"
        yield ScoredSet(name, "wikidata", relation, file)
        yield ScoredSet(f"{name}, graph alone", "wikidata-graph", relation, file)
    for store, evidence in (
        ("cup-described", "Wikipedia"),
        ("films", "premises"),
        ("films-graph", "graph alone"),
    ):
        yield ScoredSet(
            f"film genres, {evidence}", store, "genre", "model-labelled/films/genre.train"
        )


SETS = list(_sets())


def open_store(name: str, data: Path, work: Path) -> KnowledgeBase:
    base, (names, is_described) = KnowledgeBase(work / name), STORES[name]
    if not base.path.exists():
        files = [data / name for name in names]
        if not is_described:
            work.mkdir(parents=True, exist_ok=True)
            with gzip.open(files[0], "rb") as lines:
                files[0] = work / f"{name}.nt"
                files[0].write_bytes(b"".join(one for one in lines if b"description>" not in one))
        base.load(*files)
    return base


def is_set_aside(method, entities):
    """A third of the entities, by their IRIs. No design was chosen on them."""
    return np.array(
        [crc32(iri.encode()) % 3 == 0 for iri in method.task.revision.snapshot.iris(entities)]
    )
