"""Results derived from the sources, kept by their inputs and rebuilt when stale or damaged."""

from __future__ import annotations

import atexit
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import RLock
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike

from kb.io import files
from kb.io.reporting import notify
from kb.store import lasting
from kb.store.array_files import load_arrays, save_arrays
from kb.store.manifest import Manifest, Scope, Source

VARIANTS_KEPT = 8
# A model or a result as the cache keeps it.
Arrays = dict[str, np.ndarray]
# Gives a digest of all that a result is made from. It is called only if the result is missing.
Basis = Callable[[], str]
# Threads of one process wait for each other without a notice.
_thread_locks: WeakValueDictionary[Path, RLock] = WeakValueDictionary()


class Cache:
    def __init__(self, root: Path, manifest: Manifest) -> None:
        self._root = root
        self._manifest = manifest

    def _path(self, root: Path, scope: Scope | Source, name: str, key: object) -> Path:
        return root / "cache" / self._manifest.scope_key(scope) / name / files.digest(key)

    @property
    def _writable_root(self) -> Path:
        return self._root if files.is_writable(self._root) else _stand_in(self._root)

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        """A private folder for work in progress."""
        root = self._writable_root
        with files.needing_room(root), files.workspace(root / "tmp") as folder:
            yield folder

    def find(self, scope: Scope | Source, name: str, key: object) -> Path | None:
        folder = self._path(self._root, scope, name, key)
        return folder if files.is_intact(folder) else None

    def folder(
        self,
        scope: Scope | Source,
        name: str,
        key: object,
        build: Callable[[Path], None],
        basis: Basis | None = None,
    ) -> Path:
        """The folder that `build` fills, made once for all processes.

        `key` holds, as JSON-like values, every input beyond the sources in `scope`. With `basis`,
        what an earlier revision built on the same basis is taken over.
        """
        if found := self.find(scope, name, key):
            return found
        folder = self._path(self._writable_root, scope, name, key)
        with (
            _thread_locks.setdefault(folder, RLock()),
            self.workspace() as workspace,
            files.locked(
                folder.with_suffix(".lock"),
                lambda: notify(f"Waiting: {name} is being built."),
                _touch,
            ),
        ):
            if files.is_intact(folder):
                return folder
            draft, last = workspace / "draft", self._last(name, key)
            if basis and last.exists() and lasting.link_copy(last, draft, basis()):
                files.move_into_place(draft, folder)
            else:
                draft.mkdir()
                build(draft)
                if basis:
                    lasting.stamp(draft, basis())
                files.publish(draft, folder)
                if basis and folder.is_relative_to(self._root) and lasting.link_copy(folder, draft):
                    with suppress(OSError):  # another process was first
                        files.move_into_place(draft, last)
                    _drop_oldest_variants(last.parent)
            _drop_oldest_variants(folder.parent)
        return folder

    def arrays(
        self,
        scope: Scope | Source,
        name: str,
        key: object,
        compute: Callable[[], Mapping[str, ArrayLike]],
        basis: Basis | None = None,
    ) -> Arrays:
        """Like `folder`, for a result that is a few named arrays."""
        folder = self.folder(scope, name, key, lambda to: save_arrays(to, compute()), basis)
        return load_arrays(folder)

    def _last(self, name: str, key: object) -> Path:
        return self._root / "cache" / lasting.FOLDER / name / files.digest(key)

    def last_arrays(self, name: str, key: object) -> Arrays | None:
        """Those that were last computed with a basis, whichever that was."""
        with self.workspace() as workspace:
            is_there = lasting.link_copy(self._last(name, key), workspace / "last")
            return load_arrays(workspace / "last") if is_there else None

    def last_bases(self, name: str) -> list[str]:
        """The bases of all that was last computed under names that start with this folder."""
        return lasting.bases_in(self._last(name, None).parent)


@cache
def _stand_in(root: Path) -> Path:
    notify(f"{root} is read-only, so what is computed now is not kept for the next run.")
    folder = Path(tempfile.mkdtemp(prefix="kb-"))
    atexit.register(files.remove, folder)
    return folder


def _touch(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()


def _drop_oldest_variants(parent: Path) -> None:
    with suppress(OSError):
        variants = sorted(
            filter(Path.is_dir, parent.iterdir()), key=lambda path: path.stat().st_mtime_ns
        )
        for variant in variants[:-VARIANTS_KEPT]:
            files.remove(variant)
            files.remove(variant.with_suffix(".lock"))
