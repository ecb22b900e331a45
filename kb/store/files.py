"""File operations that are safe against crashes and against other processes."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

SEAL = "seal.json"


def digest(*parts: object) -> str:
    """A short, stable name for some JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to; it becomes `path` whole, or not at all."""
    if path.exists() and not path.is_file() and not path.is_dir():
        yield path  # a pipe or a device cannot be swapped
        return
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield draft
        sync(draft)
        os.replace(draft, path)
        sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, waiting: Callable[[], None] | None = None) -> Iterator[None]:
    """Hold an exclusive lock on a file or folder. The system frees it if the process dies."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if not _try_lock(descriptor):
            if waiting:
                waiting()
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def pin(path: Path) -> int | None:
    """Keep `remove_unless_pinned` off a path until the returned descriptor is closed.

    Returns None if the path was removed first.
    """
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return None
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    if os.fstat(descriptor).st_nlink:
        return descriptor
    os.close(descriptor)
    return None


def remove_unless_pinned(path: Path) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return True
    try:
        if not _try_lock(descriptor):
            return False
        remove(path)
        return True
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def workspace(parent: Path) -> Iterator[Path]:
    """A private folder, removed on exit, or by a later sweep if this process is killed."""
    parent.mkdir(exist_ok=True)
    descriptor = None
    while descriptor is None:
        folder = parent / uuid.uuid4().hex
        folder.mkdir()
        descriptor = pin(folder)
    try:
        yield folder
    finally:
        remove(folder)
        os.close(descriptor)


def _checksum(path: Path) -> int:
    value = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            value = zlib.crc32(block, value)
    return value


def publish(draft: Path, final: Path) -> None:
    """Record what a finished folder holds, then move it into place in one step."""
    contents = {}
    for path in sorted(draft.rglob("*")):
        if path.is_file():
            sync(path)
            status = path.stat()
            name = str(path.relative_to(draft))
            contents[name] = [status.st_size, status.st_mtime_ns, _checksum(path)]
    with replacing(draft / SEAL) as seal:
        seal.write_text(json.dumps(contents))
    final.parent.mkdir(parents=True, exist_ok=True)
    remove(final)
    draft.rename(final)
    sync(final.parent)


def is_intact(folder: Path) -> bool:
    """Whether a published folder is unchanged. Only files with a new time are read in full."""
    try:
        for name, (size, modified, checksum) in json.loads((folder / SEAL).read_text()).items():
            status = (folder / name).stat()
            if status.st_size != size:
                return False
            if status.st_mtime_ns != modified and _checksum(folder / name) != checksum:
                return False
    except (FileNotFoundError, NotADirectoryError, ValueError, AttributeError, TypeError):
        return False
    return True
