"""Change which sources a store holds: all of a change is committed, or none of it."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import Any, Literal, NamedTuple

import polars as pl

from kb.errors import InputError
from kb.graph.patching import TRIPLE, without
from kb.graph.relations import local_name
from kb.io import files
from kb.io.edge_lists import read_edges
from kb.io.reporting import notify
from kb.io.streams import read_text
from kb.io.tables import read_table
from kb.load.changes import read_changes
from kb.load.endpoint import Selection, fetch, is_endpoint
from kb.load.kinds import File, find_files
from kb.load.persons_cut import cut_to_persons
from kb.load.rdf import format_named, read_rdf
from kb.load.texts import read_sentences, read_texts
from kb.profile import Profile, is_iri, merge, parse_profile, shipped_profiles
from kb.resources import SAMPLE
from kb.revision import Revision
from kb.store import folder, lasting
from kb.store.manifest import Kind, Manifest, Source
from kb.store.sources import TABLE_COLUMNS, scan, write_source
from kb.text.corpus import TEXT_KINDS, corpus_of, source_tokens

_LARGE_BYTES = 1 << 22
_LANGUAGE_TAG = r"[A-Za-z]{2,8}(-[A-Za-z0-9]{1,8})*"


@dataclass(frozen=True)
class LoadOptions:
    persons: Path | None = None
    profile: Path | None = None
    relation: str | None = None
    language: str | None = None
    base: str | None = None
    skip_bad_lines: bool = False
    format: str | None = None
    selection: Selection = field(default_factory=Selection)

    def check(self) -> None:
        if self.format and self.format != "edges":
            format_named(self.format)
        if self.language and not re.fullmatch(_LANGUAGE_TAG, self.language):
            raise InputError(f'"{self.language}" is no language tag. Give one such as en or pt-BR.')
        if self.base and not is_iri(self.base):
            raise InputError(
                f'"{self.base}" is no IRI. Give --base one such as http://example.org/.'
            )


class Change(NamedTuple):
    """What a load did with one file."""

    action: Literal["loaded", "replaced", "moved", "unchanged"]
    source: Source


def load(root: Path, given: Sequence[str], options: LoadOptions) -> list[Change]:
    """Add files and endpoints to the store, each replacing what was loaded from it before."""
    options.check()
    endpoints = list(filter(is_endpoint, given))
    options.selection.check(has_endpoint=bool(endpoints))
    paths = [Path(text).expanduser() for text in given if text not in (*endpoints, "-")]
    found = find_files(paths, options.relation, options.format)
    found += [File(options.persons, Kind.PERSONS)] if options.persons else []
    found += [File(options.profile, Kind.PROFILE)] if options.profile else []
    wanted = {source_name(file.path): file for file in found}
    with tempfile.TemporaryDirectory(prefix="kb-") as scratch:
        for number, url in enumerate(endpoints):
            fetched = Path(scratch, f"{number}", "answer.nt")
            fetch(url, options.selection, _vocabulary(root, options), fetched)
            wanted[options.selection.source_name(url)] = File(fetched, Kind.RDF)
        if "-" in given:
            name, file = _standard_input(Path(scratch), options.format)
            wanted[name] = file
        try:
            return _load(root, wanted, options)
        except InputError as error:
            raise type(error)(str(error).replace(f"{scratch}{os.sep}", "")) from None


def _standard_input(scratch: Path, format: str | None) -> tuple[str, File]:
    """It goes by its content, so that a second input does not replace the first."""
    if not format:
        raise InputError("Standard input has no name to tell what it holds. Give --format.")
    path = scratch / "standard input"
    with path.open("w+b") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
        copy.seek(0)
        name = f"stdin-{hashlib.file_digest(copy, 'sha256').hexdigest()[:8]}"
    return name, find_files([path], None, format)[0]


def _load(root: Path, wanted: dict[str, File], options: LoadOptions) -> list[Change]:
    if not wanted and not options.language:
        raise InputError("Nothing to load. Give files or a folder, or try --sample.")
    with folder.writing(root, create=bool(wanted)) as before, _background() as start:
        held = {source.name: source for source in before.sources}
        changes = []
        splitting = []
        for name, file in sorted(wanted.items(), key=lambda item: _turn(item[1])):
            if name in held and held[name].kind is Kind.PROFILE:
                file = File(file.path, Kind.PROFILE)  # its suffix would make it part of the graph
            with closing(_read(root, file, options)) as batches:
                source = write_source(root, name, file.kind, file.relation, batches)
            changes.append(_take(source, held))
            if not source.rows and file.kind is not Kind.RDF:
                notify(f"{file.path} has no rows.")
            if file.kind in TEXT_KINDS:
                alone = Revision(root, Manifest((source,)))
                splitting.append(start(source_tokens, alone, source))
        for job in splitting:
            job.result()
        language = options.language.lower() if options.language else before.language
        _report_idle_retractions(Revision(root, before), changes)
        _commit(root, before, Manifest(tuple(sorted(held.values())), language))
    _report_leftovers(changes, held.values())
    return sorted(changes, key=lambda change: change.source)


def _is_gone(source: Source) -> bool:
    return Path(source.name).is_absolute() and not os.path.exists(source.name)


def _take(source: Source, held: dict[str, Source]) -> Change:
    """Put a source among those held, in place of its earlier version or its earlier path."""
    earlier = held.get(source.name)
    if source.kind is Kind.CHANGES:
        is_same = earlier and earlier.digest == source.digest
        last = max((one.turn for one in held.values()), default=0)
        source = replace(source, turn=earlier.turn if earlier and is_same else last + 1)
    held[source.name] = source
    if earlier:
        return Change("unchanged" if earlier == source else "replaced", source)
    for other in held.values():
        if other.digest == source.digest and other is not source and _is_gone(other):
            del held[other.name]
            return Change("moved", source)
    return Change("loaded", source)


def _report_idle_retractions(before: Revision, changes: list[Change]) -> None:
    """A retraction with a slip in it would otherwise do nothing, in silence."""
    new = [source for action, source in changes if action == "loaded"]
    for source in new if before.manifest.sources and all(one.turn for one in new) else ():
        idle = scan(before.sources.parts_of(source)).filter(~pl.col("is_added")).collect()
        for quads in before.databases.quads() if idle.height else ():
            idle = without(idle, quads.join(idle, on=TRIPLE, how="semi"))
        if idle.height:
            notify(
                f"{source.name} retracts {idle.height:,} triples that the store lacks, such as "
                f"{' '.join(idle.select(TRIPLE).row(0))}."
            )


def _report_leftovers(changes: list[Change], held: Iterable[Source]) -> None:
    """A file that was both moved and edited cannot be told from a new one."""
    added = {Path(source.name).name for action, source in changes if action == "loaded"}
    touched = {source.digest for _, source in changes}
    for source in held:
        if Path(source.name).name in added and source.digest not in touched:
            notify(f"The store also holds {source.name}. If that is an older copy, `kb unload` it.")


def unload(root: Path, names: Sequence[str]) -> list[Source]:
    """Remove sources, each given by its path, its folder's, or its file name if that is unique."""
    if not names:
        raise InputError("Nothing to unload. Give a path as `kb info` lists it.")
    with folder.writing(root, create=False) as before:
        removed = {source for name in names for source in _sources_named(before, name)}
        kept = tuple(source for source in before.sources if source not in removed)
        _commit(root, before, replace(before, sources=kept))
    if any(source.kind in TEXT_KINDS for source in removed):
        lasting.forget_unused(root)  # or the counts of that text could stay for good
    return sorted(removed)


def save_source(root: Path, name: str, kind: Kind, rows: pl.DataFrame, relation: str = "") -> None:
    """Keep rows that kb made itself, in place of those last saved under that name."""
    with folder.writing(root, create=False) as before:
        source = write_source(root, name, kind, relation, [rows])
        others = [other for other in before.sources if other.name != name]
        _commit(root, before, replace(before, sources=tuple(sorted([*others, source]))))


def source_name(path: Path) -> str:
    if path.parent == SAMPLE:
        return f"sample/{path.name}"  # the same wherever kb is installed
    return str(path.parent.resolve() / path.name)


def _turn(file: File) -> tuple[bool, int]:
    """Small files come first, so that a slip in one does not show only after an hour of reading.

    Large graphs come last: reading them takes one core, and the others can split text meanwhile.
    Files of changes keep the order in which they were given.
    """
    size = file.path.stat().st_size if file.path.exists() and file.kind is not Kind.CHANGES else 0
    return file.kind is Kind.RDF and size > _LARGE_BYTES, size


@contextmanager
def _background() -> Iterator[Callable[..., Future[Any]]]:
    """Start work that takes, as its last argument, an event that is set when the block ends."""
    stop = Event()
    with ThreadPoolExecutor(1) as beside:
        try:
            yield lambda *job: beside.submit(*job, stop)
        finally:
            stop.set()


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


def _read(root: Path, file: File, options: LoadOptions) -> Generator[pl.DataFrame]:
    path, kind, relation, rows = file
    if kind is Kind.RDF:
        yield from _read_graph(root, path, options)
    elif kind is Kind.EDGES:
        yield read_edges(path) if rows is None else rows
    elif kind is Kind.CHANGES:
        yield read_changes(path, dict(_vocabulary(root, options).prefixes))
    elif kind is Kind.SENTENCES:
        yield from read_sentences(path)
    elif kind is Kind.TEXTS:
        yield from read_texts(path)
    elif kind is Kind.PROFILE:
        text = read_text(path)
        parse_profile(text, str(path))
        yield pl.DataFrame({"name": path.name, "text": text})
    else:
        yield read_table(path, TABLE_COLUMNS[kind], headings=[relation, local_name(relation)])


def _read_graph(root: Path, path: Path, options: LoadOptions) -> Iterator[pl.DataFrame]:
    saved = root / "rejected" / f"{path.name}.{files.digest(source_name(path))[:8]}.txt"
    skipped = rows = 0
    with files.workspace(root / "tmp") as scratch, (scratch / "rejected").open("wb") as rejected:

        def reject(number: int, line: bytes) -> None:
            nonlocal skipped
            skipped += 1
            rejected.write(b"# line %d\n%s\n" % (number, line))

        quads = read_rdf(
            path,
            format=options.format,
            base=options.base,
            reject=reject if options.skip_bad_lines else None,
        )
        batches: Iterable[pl.DataFrame] = quads
        if options.persons:
            ids = read_table(options.persons, TABLE_COLUMNS[Kind.PERSONS])["id"]
            batches = cut_to_persons(quads, ids, _vocabulary(root, options), scratch)
        with closing(quads):
            for batch in batches:
                rows += batch.height
                yield batch
        if skipped and not rows and not options.persons:
            problem = "none of its lines is good. Check its format, and that it is UTF-8."
            raise InputError.at(path, None, problem)
        rejected.close()
        if skipped:
            saved.parent.mkdir(exist_ok=True)
            os.replace(rejected.name, saved)
            lines = "line" if skipped == 1 else "lines"
            notify(f"Skipped {skipped:,} bad {lines} of {path}, saved in {saved}.")
    if not rows:
        notify(f"{path} has no triples{f' about {options.persons}' if options.persons else ''}.")


def _vocabulary(root: Path, options: LoadOptions) -> Profile:
    """Every profile that could turn out to apply."""
    own = Revision.open(root).own_profiles if (root / folder.MANIFEST).exists() else []
    if options.profile:
        own = [parse_profile(read_text(options.profile), str(options.profile)), *own]
    return merge(list(shipped_profiles().values()), own)


def _commit(root: Path, before: Manifest, after: Manifest) -> None:
    """Derive everything first, so that whatever the sources clash on stops the load.

    The index for SPARQL is made by the first query, and from then on each load keeps it current.
    """
    revision, previous = Revision(root, after), Revision(root, before).databases
    with _background() as start:
        indexing = previous.is_built and start(revision.databases.of_rdf, previous)
        revision.snapshot  # noqa: B018
        if after.of_kind(*TEXT_KINDS):
            corpus_of(revision)
        if indexing:
            indexing.result()
            revision.databases.path  # noqa: B018
    if after != before:
        folder.commit(root, after)
