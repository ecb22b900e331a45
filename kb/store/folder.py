"""Open, lock, commit and tidy a store folder.

Nothing that a manifest lists is ever changed in place. A reader pins the manifest that it
opened, and a writer keeps the files of every pinned manifest, so neither waits for the other.
"""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from kb.errors import StoreError
from kb.io import files
from kb.io.reporting import notify
from kb.store import lasting
from kb.store.manifest import Manifest, Scope

MANIFEST = "store.json"


def _missing(root: Path) -> StoreError:
    return StoreError(
        f"There is no store at {root}. Check the path (--store or $KB_STORE), "
        "or make one with `kb load PATH` or `kb load --sample`."
    )


def pin_manifest(root: Path) -> tuple[Manifest, int]:
    """The current manifest, and a descriptor that keeps its files on disk until it is closed."""
    descriptor = None
    while descriptor is None:
        if not (root / MANIFEST).is_file():
            raise _missing(root)
        descriptor = files.pin(root / MANIFEST)
    try:
        text = os.pread(descriptor, os.fstat(descriptor).st_size, 0)
        return Manifest.parse(text, root / MANIFEST), descriptor
    except BaseException:
        os.close(descriptor)
        raise


def _read(path: Path) -> Manifest:
    return Manifest.parse(path.read_bytes(), path)


@contextmanager
def writing(root: Path, *, create: bool) -> Iterator[Manifest]:
    """Be the only writer, and yield the current manifest. Uncommitted work is removed on exit."""
    if not create and not (root / MANIFEST).is_file():
        raise _missing(root)
    if os.path.lexists(root) and not root.is_dir():
        raise StoreError(f"{root} is a file, and a store is a folder. Choose another --store.")
    existed = root.exists()
    if existed and not files.is_writable(root):
        raise StoreError(f"{root} is read-only. Copy it to change it, or choose another --store.")
    make = partial(Path.mkdir, parents=True, exist_ok=True)
    with files.needing_room(root), files.locked(root, lambda: _say_who_writes(root), make):
        is_new = not (root / MANIFEST).exists()
        if is_new:
            _claim(root)
        manifest = _read(root / MANIFEST)
        try:
            (root / "writer").write_text(str(os.getpid()))
            yield manifest
        finally:
            (root / "writer").unlink(missing_ok=True)
            if is_new and not _read(root / MANIFEST).sources:
                _abandon(root, keep_folder=existed)
            else:
                _sweep(root)


def _say_who_writes(root: Path) -> None:
    holder = "another process"
    with suppress(OSError):
        holder = f"process {(root / 'writer').read_text()}"
    notify(f"Waiting: {holder} is writing to {root}.")


def _claim(root: Path) -> None:
    # A draft of the manifest is all that a load killed at this very step can leave behind.
    if any(not path.match(f".????????.{MANIFEST}") for path in root.iterdir()):
        raise StoreError(
            f"{root} holds other files and is not a store. Give --store a new or empty folder."
        )
    commit(root, Manifest())


def _abandon(root: Path, *, keep_folder: bool) -> None:
    for name in ("tmp", "cache", "sources", "retired", "rejected", MANIFEST):
        files.remove(root / name)
    if not keep_folder:
        with suppress(OSError):
            root.rmdir()


def commit(root: Path, manifest: Manifest) -> None:
    current = root / MANIFEST
    if current.exists():
        # A second name for the old manifest lets the sweep see whether readers still pin it.
        (root / "retired").mkdir(exist_ok=True)
        os.link(current, root / "retired" / f"{uuid.uuid4().hex}.json")
    with files.replacing(current) as draft:
        draft.write_text(manifest.to_json(), "utf-8")


def _sweep(root: Path) -> None:
    """Remove what neither the current manifest nor a pinned one needs."""
    live = [_read(root / MANIFEST)]
    live += [_read(path) for path in root.glob("retired/*") if not files.remove_unless_pinned(path)]
    needed = {lasting.FOLDER}
    for manifest in live:
        needed |= {source.digest for source in manifest.sources}
        needed |= {manifest.scope_key(source) for source in manifest.sources}
        needed |= {manifest.scope_key(scope) for scope in Scope}
    for path in [*root.glob("sources/*"), *root.glob("cache/*"), *root.glob(f".*.{MANIFEST}")]:
        if path.name not in needed:
            files.remove(path)
    for path in root.glob("tmp/*"):
        files.remove_unless_pinned(path)


def disk_use(root: Path) -> dict[str, int]:
    """Bytes of `sources` and of `cache`. A file with several names counts once."""

    def size(folder: Path) -> int:
        sizes = {}
        for parent, _, names in os.walk(folder):
            for name in names:
                with suppress(FileNotFoundError):
                    found = os.stat(os.path.join(parent, name))
                    sizes[found.st_ino] = found.st_size
        return sum(sizes.values())

    return {name: size(root / name) for name in ("sources", "cache")}


def clean(root: Path) -> int:
    """Remove every cache, and return how many bytes that freed."""
    with writing(root, create=False) as manifest:
        # Committing anew shows whether anyone holds the manifest.
        commit(root, manifest)
        if not all(list(map(files.remove_unless_pinned, root.glob("retired/*")))):
            raise StoreError(f"{root} is in use, as by `kb serve`. Stop that, and clean it again.")
        freed = disk_use(root)["cache"]
        files.remove(root / "cache")
    return freed
