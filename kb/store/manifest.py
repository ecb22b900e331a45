"""`store.json`: the list of sources. Replacing it is the one step that commits a change."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path

from kb.errors import StoreError
from kb.io.files import digest
from kb.resources import ONTOLOGIES

FORMAT = 2
# Raise this when a cache's layout or meaning changes; stores then rebuild their caches.
CACHE_VERSION = 9


class Kind(StrEnum):
    RDF = "rdf"
    PERSONS = "persons"
    FACTS = "facts"
    EDGES = "edges"
    CHANGES = "changes"
    TYPES = "types"
    HUMAN_SCORES = "human scores"
    OPINIONS = "opinions"
    SENTENCES = "sentences"
    TEXTS = "texts"
    PROFILE = "profile"
    SAVED = "saved scores"


_GRAPH_KINDS = (
    Kind.RDF,
    Kind.EDGES,
    Kind.CHANGES,
    Kind.PERSONS,
    Kind.FACTS,
    Kind.TYPES,
    Kind.PROFILE,
)


class Scope(StrEnum):
    """What a cache depends on. It outlives every load that leaves those sources alone."""

    RDF = "rdf"
    GRAPH = "graph"
    SPARQL = "sparql"
    CORPUS = "corpus"


_SCOPE_KINDS = {
    Scope.RDF: (Kind.RDF,),
    Scope.GRAPH: _GRAPH_KINDS,
    Scope.SPARQL: (*_GRAPH_KINDS, Kind.SAVED),
    Scope.CORPUS: (*_GRAPH_KINDS, Kind.SENTENCES, Kind.TEXTS),
}


@dataclass(frozen=True, order=True)
class Source:
    """One loaded file. `digest` names its content, so two copies of a file count once."""

    name: str
    kind: Kind
    digest: str
    rows: int
    relation: str = ""
    turn: int = 0
    """Files of changes take effect in the order of this, from 1 up."""

    def to_dict(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if value or name != "turn"}

    def describe(self) -> str:
        rows = f"{self.rows:,} row{'s' * (self.rows != 1)}"
        return f"{Path(self.name).name} ({self.kind}, {rows})"


@cache
def shipped_profiles_digest() -> str:
    return digest([path.read_text("utf-8") for path in sorted(ONTOLOGIES.glob("*.ttl"))])


@dataclass(frozen=True)
class Manifest:
    sources: tuple[Source, ...] = ()
    language: str | None = None
    """The one that the user chose, if any."""

    @property
    def format(self) -> int:
        """The oldest format that can hold these sources."""
        return FORMAT if self.of_kind(Kind.EDGES, Kind.OPINIONS, Kind.CHANGES) else 1

    def of_kind(self, *kinds: Kind) -> list[Source]:
        """Sources with distinct content, in an order that owes nothing to how they were loaded."""
        distinct = {source.digest: source for source in self.sources if source.kind in kinds}
        return [distinct[key] for key in sorted(distinct)]

    def scope_key(self, scope: Scope | Source) -> str:
        if isinstance(scope, Source):
            return f"source-{digest(CACHE_VERSION, scope.digest)}"
        digests = [source.digest for source in self.of_kind(*_SCOPE_KINDS[scope])]
        settings = None if scope is Scope.RDF else (self.language, shipped_profiles_digest())
        order = settings and [source.digest for source in self.changes]
        return f"{scope}-{digest(CACHE_VERSION, digests, settings, order)}"

    @property
    def changes(self) -> list[Source]:
        return sorted((one for one in self.sources if one.turn), key=lambda one: one.turn)

    def to_json(self) -> str:
        sources = [source.to_dict() for source in sorted(self.sources)]
        content = {"format": self.format, "language": self.language or "en", "sources": sources}
        content["language_chosen"] = self.language is not None
        return json.dumps(content, indent=1)

    @classmethod
    def parse(cls, text: bytes, file: Path) -> Manifest:
        try:
            content = json.loads(text)
            if content["format"] > FORMAT:
                raise StoreError(
                    f"{file.parent} has store format {content['format']}, and this release reads "
                    f"up to format {FORMAT}. Upgrade kb to open it."
                )
            sources = [Source(**{**row, "kind": Kind(row["kind"])}) for row in content["sources"]]
            # A digest becomes a folder name, so it must not be able to lead out of the store.
            if not all(source.digest.isalnum() for source in sources):
                raise ValueError("bad digest")
            language = content["language"].lower()
            is_chosen = content.get("language_chosen", language != "en")
            return cls(tuple(sorted(sources)), language if is_chosen else None)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise StoreError(
                f"{file} is damaged or does not belong to kb ({error}). "
                "Restore it from a backup, or load the files into a new store."
            ) from None
