"""Results that outlast a load, so that the next revision need not make them again.

Each is stamped with its basis: a digest of the very data that it was made from. The last one of
each name and key has a second link in a folder that loads leave alone.
"""

from __future__ import annotations

import shutil
from contextlib import suppress
from pathlib import Path

from kb.io import files
from kb.store.manifest import CACHE_VERSION

FOLDER = f"last-{CACHE_VERSION}"
_STAMP = "basis.txt"


def stamp(draft: Path, basis: str) -> None:
    (draft / _STAMP).write_text(basis)


def basis_of(folder: Path) -> str:
    return (folder / _STAMP).read_text()


def link_copy(folder: Path, draft: Path, basis: str | None = None) -> bool:
    """Make `draft` share a folder's files, if that is whole and has this basis."""
    # The copy is what gets checked, since another process may replace the folder meanwhile.
    with suppress(OSError):
        shutil.copytree(folder, draft, copy_function=files.link)
        if files.is_intact(draft) and basis in (None, basis_of(draft)):
            return True
    files.remove(draft)
    return False


def bases_in(folder: Path) -> list[str]:
    found = set()
    for path in folder.rglob(_STAMP):
        with suppress(OSError, ValueError):
            found.add(path.read_text())
    return sorted(found)


def forget_unused(root: Path) -> None:
    """Remove those that no revision shares."""
    for path in list((root / "cache" / FOLDER).rglob(_STAMP)):
        with suppress(FileNotFoundError):
            if path.stat().st_nlink == 1:
                files.remove(path.parent)
