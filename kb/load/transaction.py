"""Change which sources a store holds: all of a change is committed, or none of it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from kb.errors import InputError
from kb.load.kinds import find_files
from kb.load.persons_cut import cut_to_persons
from kb.load.rdf import read_rdf
from kb.load.streams import read_text
from kb.load.tables import read_table
from kb.load.texts import read_sentences, read_texts
from kb.profile import merge, parse_profile, shipped_profiles
from kb.progress import notify
from kb.resources import SAMPLE
from kb.state import State
from kb.store import files, folder
from kb.store.manifest import Kind, Manifest, Source
from kb.store.sources import write_source

_TABLE_COLUMNS = {
    Kind.PERSONS: ("entity", "id"),
    Kind.FACTS: ("entity", "type"),
    Kind.TYPES: ("type",),
    Kind.LABELS: ("entity", "type", "score"),
}


@dataclass(frozen=True)
class LoadOptions:
    persons: Path | None = None
    profile: Path | None = None
    relation: str | None = None
    language: str | None = None
    base: str | None = None
    skip_bad_lines: bool = False


def load(root: Path, paths: Sequence[Path], options: LoadOptions) -> list[Source]:
    """Add the files to the store, each replacing what was loaded from its path before."""
    wanted = find_files(paths)
    wanted += [(options.persons, Kind.PERSONS, "")] if options.persons else []
    wanted += [(options.profile, Kind.PROFILE, "")] if options.profile else []
    if options.language and not re.fullmatch(
        r"[A-Za-z]{2,8}(-[A-Za-z0-9]{1,8})*", options.language
    ):
        raise InputError(f'"{options.language}" is no language tag. Give one such as en or pt-BR.')
    if not wanted and not options.language:
        raise InputError("Nothing to load. Give files or a folder, or try --sample.")
    with folder.writing(root, create=bool(wanted)) as before:
        loaded = {}
        # Small files first: a slip in one should not show only after an hour of reading.
        for path, kind, relation in sorted(wanted, key=lambda file: _size(file[0])):
            relation = relation and (options.relation or relation)
            batches = _read(root, path, kind, relation, options)
            loaded[source_name(path)] = write_source(
                root, source_name(path), kind, relation, batches
            )
        after = _with_sources(before, loaded.values())
        _commit(
            root, before, replace(after, language=(options.language or before.language).lower())
        )
    return sorted(loaded.values())


def unload(root: Path, names: Sequence[str]) -> list[Source]:
    """Remove sources, each given by its path, its folder's, or its file name if that is unique."""
    with folder.writing(root, create=False) as before:
        removed = {source for name in names for source in _sources_named(before, name)}
        kept = tuple(source for source in before.sources if source not in removed)
        _commit(root, before, replace(before, sources=kept))
    return sorted(removed)


def save_quads(root: Path, name: str, quads: pl.DataFrame) -> None:
    """Keep quads that only SPARQL queries see, in place of those last saved under that name."""
    with folder.writing(root, create=False) as before:
        source = write_source(root, name, Kind.SAVED, "", [quads])
        _commit(root, before, _with_sources(before, [source]))


def source_name(path: Path) -> str:
    if path.parent == SAMPLE:
        return f"sample/{path.name}"  # the same wherever kb is installed
    return str(path.parent.resolve() / path.name)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _sources_named(manifest: Manifest, name: str) -> list[Source]:
    spellings = {name, str(Path(name).resolve()), source_name(Path(name))}
    found = [s for s in manifest.sources if {s.name, str(Path(s.name).parent)} & spellings]
    if found:
        return found
    found = [source for source in manifest.sources if Path(source.name).name == name]
    if len(found) != 1:
        problem = "names several sources" if found else "is not loaded"
        raise InputError(f"{name} {problem}. Give a path as `kb info` lists it.")
    return found


def _with_sources(manifest: Manifest, added: Iterable[Source]) -> Manifest:
    by_name = {source.name: source for source in (*manifest.sources, *added)}
    return replace(manifest, sources=tuple(sorted(by_name.values())))


def _read(
    root: Path, path: Path, kind: Kind, relation: str, options: LoadOptions
) -> Iterable[pl.DataFrame]:
    if kind is Kind.RDF:
        return _read_graph(root, path, options)
    if kind is Kind.SENTENCES:
        return read_sentences(path)
    if kind is Kind.TEXTS:
        return read_texts(path)
    if kind is Kind.PROFILE:
        text = read_text(path)
        parse_profile(text, str(path))
        return [pl.DataFrame({"name": path.name, "text": text})]
    return [read_table(path, _TABLE_COLUMNS[kind], headings=[relation])]


def _read_graph(root: Path, path: Path, options: LoadOptions) -> Iterator[pl.DataFrame]:
    rejected: list[bytes] = []

    def reject(number: int, line: bytes) -> None:
        rejected.append(b"# line %d\n%s\n" % (number, line))

    batches = read_rdf(path, base=options.base, reject=reject if options.skip_bad_lines else None)
    with files.workspace(root / "tmp") as scratch:
        if options.persons:
            ids = read_table(options.persons, _TABLE_COLUMNS[Kind.PERSONS])["id"]
            own = [parse_profile(read_text(options.profile), "")] if options.profile else []
            vocabulary = merge(list(shipped_profiles().values()), own)
            batches = cut_to_persons(batches, ids, vocabulary, scratch)
        yield from batches
    if rejected:
        (root / "rejected").mkdir(exist_ok=True)
        saved = root / "rejected" / f"{path.name}.{files.digest(source_name(path))[:8]}.txt"
        with files.replacing(saved) as draft:
            draft.write_bytes(b"".join(rejected))
        notify(f"Skipped {len(rejected):,} bad lines of {path}; they are saved in {saved}.")


def _commit(root: Path, before: Manifest, after: Manifest) -> None:
    """Derive everything first, so that whatever the sources clash on stops the load."""
    state = State(root, after)
    with ThreadPoolExecutor(1) as beside:
        database = beside.submit(state.rdf_database, State(root, before))
        state.snapshot  # noqa: B018
        if after.of_kind(Kind.SENTENCES, Kind.TEXTS):
            state.corpus  # noqa: B018
        database.result()
    state.oxigraph_path  # noqa: B018
    if after != before:
        folder.commit(root, after)
