"""Results derived from the sources, kept by their inputs and rebuilt when stale or damaged."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from kb.progress import notify
from kb.store import files
from kb.store.manifest import Manifest, Scope, Source

VARIANTS_KEPT = 8


class Cache:
    def __init__(self, root: Path, manifest: Manifest) -> None:
        self._root = root
        self._manifest = manifest

    def _path(self, scope: Scope | Source, name: str, key: object) -> Path:
        return self._root / "cache" / self._manifest.scope_key(scope) / name / files.digest(key)

    def find(self, scope: Scope | Source, name: str, key: object) -> Path | None:
        folder = self._path(scope, name, key)
        return folder if files.is_intact(folder) else None

    def folder(
        self, scope: Scope | Source, name: str, key: object, build: Callable[[Path], None]
    ) -> Path:
        """The folder that `build` fills, made once for all processes.

        `key` holds, as JSON-like values, every input beyond the sources in `scope`.
        """
        if found := self.find(scope, name, key):
            return found
        folder = self._path(scope, name, key)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with files.locked(folder.parent, lambda: notify(f"Waiting: {name} is being built.")):
            if not files.is_intact(folder):
                with files.workspace(self._root / "tmp") as workspace:
                    draft = workspace / "draft"
                    draft.mkdir()
                    build(draft)
                    files.publish(draft, folder)
                _drop_oldest_variants(folder.parent)
        return folder

    def arrays(
        self,
        scope: Scope | Source,
        name: str,
        key: object,
        compute: Callable[[], Mapping[str, ArrayLike]],
    ) -> dict[str, np.ndarray]:
        """Like `folder`, for a result that is a few named arrays."""
        return load_arrays(self.folder(scope, name, key, lambda to: save_arrays(to, compute())))


def _drop_oldest_variants(parent: Path) -> None:
    with suppress(FileNotFoundError):
        variants = sorted(parent.iterdir(), key=lambda path: path.stat().st_mtime_ns)
        for variant in variants[:-VARIANTS_KEPT]:
            files.remove(variant)


def save_arrays(folder: Path, arrays: Mapping[str, ArrayLike]) -> None:
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)


def load_arrays(folder: Path) -> dict[str, np.ndarray]:
    """Memory-mapped and read-only, so that opening costs nothing whatever the size."""
    return {
        path.stem: np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
        for path in folder.glob("*.npy")
    }
