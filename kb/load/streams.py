"""Open a plain or compressed file as a stream of bytes, or of whole lines."""

from __future__ import annotations

import bz2
import codecs
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import zstandard
from isal import igzip, isal_zlib

from kb.errors import InputError
from kb.progress import progress

MAX_LINE_BYTES = 16 << 20

_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": igzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstandard.open,
}
_BROKEN_ARCHIVE = (EOFError, zlib.error, isal_zlib.error, lzma.LZMAError, zstandard.ZstdError)


def plain_name(path: Path) -> str:
    """The file's name in lower case, without the suffix of its compression."""
    return (path.stem if path.suffix.lower() in _DECOMPRESSORS else path.name).lower()


class _Reported(io.RawIOBase):
    """Decompresses a file, moving a progress bar and naming the file in any failure."""

    def __init__(self, path: Path, file: BinaryIO, advance: Callable[[float], None]) -> None:
        self._path, self._file, self._advance, self._position = path, file, advance, 0
        self._content = _DECOMPRESSORS.get(path.suffix.lower(), lambda same: same)(file)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._content.readinto(buffer)
        except (*_BROKEN_ARCHIVE, OSError) as error:
            problem = f"it is cut short or damaged ({error}). Fetch or make it again."
            raise InputError.at(self._path, None, problem) from None
        position = self._file.tell() if self._file.seekable() else 0
        self._advance(position - self._position)
        self._position = position
        return count


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError.at(path, None, f"{error.strerror}. Check the path.") from None
    with file, progress(f"Reading {path.name}", path.stat().st_size or None) as advance:
        stream = io.BufferedReader(_Reported(path, file, advance), 1 << 20)
        if stream.peek(3).startswith(codecs.BOM_UTF8):
            stream.read(3)
        yield stream


def line_blocks(path: Path, size: int) -> Iterator[tuple[int, bytes]]:
    """Blocks of whole lines, each with the number of its first line. There is at least one."""
    with open_bytes(path) as stream:
        line = 1
        block = stream.read(size)
        while True:
            rest = stream.readline(MAX_LINE_BYTES)
            if len(rest) == MAX_LINE_BYTES:
                problem = f"the line is longer than {MAX_LINE_BYTES >> 20} MB. Split it."
                raise InputError.at(path, line + block.count(b"\n"), problem)
            block += rest
            yield line, block
            line += block.count(b"\n")
            if not (block := stream.read(size)):
                return


def decode(block: bytes, path: Path, first_line: int = 1) -> str:
    try:
        return block.decode("utf-8")
    except UnicodeDecodeError as error:
        line = first_line + block.count(b"\n", 0, error.start)
        raise InputError.at(path, line, "this is not UTF-8. Save the file as UTF-8.") from None


def read_text(path: Path) -> str:
    return "".join(decode(block, path, line) for line, block in line_blocks(path, 1 << 22))
