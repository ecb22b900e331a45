"""The way into a store from Python."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from kb.errors import StoreError
from kb.parallel import refuse_forked_process
from kb.resources import SAMPLE
from kb.revision import Revision
from kb.store import folder
from kb.store.manifest import Source

if TYPE_CHECKING:
    import rdflib

    from kb.load.transaction import Change
    from kb.query.path_types import PathType

PathLike = str | os.PathLike[str]


class KnowledgeBase:
    """A store folder: `path`, else `$KB_STORE`, else `./.kb`. Only `load` creates one.

    An open knowledge base blocks nobody, and each call sees the latest finished load.

    >>> base = KnowledgeBase(folder / "store")
    >>> _ = base.load(sample=True)
    >>> base.query('ASK { ?who kb:label "Marie Curie"@en }').askAnswer
    True
    """

    def __init__(self, path: PathLike | None = None) -> None:
        self.path = Path(path or os.environ.get("KB_STORE") or ".kb").expanduser().absolute()
        self._revision: Revision | None = None

    @classmethod
    def of(cls, given: KnowledgeBase | PathLike) -> KnowledgeBase:
        return given if isinstance(given, KnowledgeBase) else cls(given)

    def __repr__(self) -> str:
        return f"KnowledgeBase({str(self.path)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return KnowledgeBase, (self.path,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the store's files. A later call opens them again."""
        self._revision = None

    @property
    def revision(self) -> Revision:
        """The latest revision. Hold on to it to make several calls on the very same data."""
        refuse_forked_process()
        revision = self._revision
        if revision is None or not revision.is_current():
            revision = self._revision = Revision.open(self.path)
        if not revision.manifest.sources:
            raise StoreError(f"The store at {self.path} is empty. Fill it with `kb load PATH`.")
        return revision

    def load(
        self,
        *paths: PathLike | Iterable[PathLike],
        sample: bool = False,
        persons: PathLike | None = None,
        profile: PathLike | None = None,
        relation: str | None = None,
        language: str | None = None,
        base: str | None = None,
        skip_bad_lines: bool = False,
        format: str | None = None,
        query: PathLike | None = None,
        entities: PathLike | None = None,
        hops: int = 1,
    ) -> list[Change]:
        """Load files, folders or SPARQL endpoints. A failure leaves the store as it was."""
        from kb.load import endpoint, transaction

        def file(path: PathLike | None) -> Path | None:
            return Path(path).expanduser() if path else None

        options = transaction.LoadOptions(
            persons=file(persons),
            profile=file(profile),
            relation=relation,
            language=language,
            base=base,
            skip_bad_lines=skip_bad_lines,
            format=format and format.lower(),
            selection=endpoint.Selection(file(query), file(entities), hops),
        )
        self.close()
        refuse_forked_process()
        return transaction.load(self.path, _listed(paths) + [str(SAMPLE)] * sample, options)

    def unload(self, *sources: PathLike | Iterable[PathLike]) -> list[Source]:
        """Remove what came from these files or folders."""
        from kb.load import transaction

        self.close()
        return transaction.unload(self.path, list(map(os.path.expanduser, _listed(sources))))

    def clean(self) -> int:
        """Remove all that can be derived again, models too. Returns the bytes freed."""
        self.close()
        gc.collect()  # a revision that was used refers to itself, and still holds its files
        return folder.clean(self.path)

    def export(self, output: PathLike | BinaryIO, *, format: str | None = None) -> None:
        """Write the graph to a binary stream, or to a file whose suffix names the format."""
        from kb.export import export

        if isinstance(output, str | os.PathLike):
            export(self.revision, Path(output).expanduser(), format)
        else:
            export(self.revision, output, format)

    def info(self) -> dict[str, Any]:
        """What the store holds, as plain values."""
        from kb.info import describe_store

        return describe_store(self.revision)

    def query(
        self,
        query: PathLike,
        *,
        bind: Mapping[str, str] | None = None,
        query_folders: Iterable[PathLike] = (),
        timeout: float | None = 60.0,
        limit: int | None = None,
        allow_service: bool = False,
    ) -> rdflib.query.Result:
        """Run SPARQL, a `.rq` file or a stored query. `bind` gives variables a name or an IRI."""
        from kb.query.exploring import Options, find_query, run_query

        options = Options(bind or {}, timeout, limit, allow_service)
        return run_query(self.revision, find_query(query, query_folders), options)

    def paths(
        self,
        start: str,
        end: str,
        *,
        max_length: int = 3,
        limit: int | None = 10,
        examples: int = 2,
    ) -> list[PathType]:
        """The kinds of simple path between two nodes: shortest first, then most frequent."""
        from kb.query.path_types import find_paths

        return find_paths(
            self.revision, start, end, max_length=max_length, limit=limit, examples=examples
        )

    @property
    def graph(self) -> rdflib.Graph:
        """All loaded triples, read-only."""
        from kb.query.rdflib_graph import rdflib_graph

        return rdflib_graph(self.revision)


def _listed(given: Iterable[PathLike | Iterable[PathLike]]) -> list[str]:
    groups = ([one] if isinstance(one, str | os.PathLike) else one for one in given)
    return [os.fspath(path) for group in groups for path in group]
