"""File operations that are safe against crashes and against other processes."""

from __future__ import annotations

import errno
import fcntl
import hashlib
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from kb.errors import InputError, StoreError

SEAL = "seal.json"
_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


def digest(*parts: object) -> str:
    """A short, stable name for some JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def digest_of_arrays(*arrays: Any) -> str:
    """The same for NumPy arrays, or for Polars series of numbers."""
    return digest([hashlib.sha256(array.__array__().tobytes()).hexdigest() for array in arrays])


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK)


@contextmanager
def needing_room(path: Path) -> Iterator[None]:
    """Report a full disk as such. Polars and Oxigraph tell of it only in an error's text."""
    try:
        yield
    except (StoreError, InputError):
        raise
    except Exception as error:
        for cause in _NO_ROOM:
            if cause in str(error):
                problem = f"Could not write to {path}: {cause}. Make room and run this again."
                raise StoreError(problem) from None
        raise


def _is_stream(path: Path) -> bool:
    """A pipe or a device, which cannot be swapped. /dev/stdout may lead to a plain file."""
    special = path.exists() and not path.is_file() and not path.is_dir()
    return special or str(path.parent) in ("/dev", "/dev/fd")


def check_output(path: Path) -> None:
    """Refuse a path that `replacing` could not write."""
    if not path.absolute().parent.is_dir():
        raise InputError.at(path, None, "its folder does not exist. Make it first.")
    if path.is_dir():
        raise InputError.at(path, None, "this is a folder. Give -o a file name.")
    if not _is_stream(path) and not is_writable(path.resolve().parent):
        raise InputError.at(path, None, "its folder is read-only. Write to another.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to; it becomes `path` whole, or not at all."""
    if _is_stream(path):
        with needing_room(path):
            yield path
        return
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        with needing_room(path):
            yield draft
            if path.exists():
                shutil.copymode(path, draft)
            sync(draft)
            os.replace(draft, path)
            sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(
    path: Path, waiting: Callable[[], None], create: Callable[[Path], None]
) -> Iterator[None]:
    """Hold an exclusive lock on a file or folder. The system frees it if the process dies."""
    while True:
        create(path)
        try:
            descriptor = os.open(path, os.O_RDONLY)
        except FileNotFoundError:
            continue
        try:
            if not _try_lock(descriptor):
                waiting()
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            # The last holder may have removed it.
            if is_open_as(path, descriptor):
                yield
                return
        finally:
            os.close(descriptor)


def is_open_as(path: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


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
    if path.is_dir() and not path.is_symlink():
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


def link(file: str | Path, to: str | Path) -> None:
    """Give a file that never changes a second name, or failing that a copy."""
    try:
        os.link(file, to)
    except OSError:  # another disk, or another user's file
        shutil.copy2(file, to)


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
    move_into_place(draft, final)


def move_into_place(draft: Path, final: Path) -> None:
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
            if status.st_mtime_ns != modified:
                if _checksum(folder / name) != checksum:
                    return False
                with suppress(OSError):  # so that a copied store is read in full only once
                    os.utime(folder / name, ns=(status.st_atime_ns, modified))
    except (FileNotFoundError, NotADirectoryError, ValueError, AttributeError, TypeError):
        return False
    return True
