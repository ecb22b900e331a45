"""Open a plain or compressed file as a stream of bytes, or of whole lines."""

from __future__ import annotations

import bz2
import codecs
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import zstandard
from isal import igzip, isal_zlib

from kb.errors import InputError
from kb.io.reporting import progress

MAX_LINE_BYTES = 16 << 20

_LONG_LINE_BYTES = 4096


class _Zstandard(io.RawIOBase):
    """The library's own reader takes a file that is cut short for whole."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._frame = zstandard.ZstdDecompressor().decompressobj()
        self._ready = io.BytesIO()

    def readinto(self, buffer: Any) -> int:
        while not (count := self._ready.readinto(buffer)):
            # Little at a time, since nothing else bounds how much comes out.
            data = self._frame.unused_data or self._file.read(8192)
            if not data and self._frame.eof:
                break
            if not data:
                raise EOFError("it ends inside a frame")
            if self._frame.eof:
                self._frame = zstandard.ZstdDecompressor().decompressobj()
            self._ready = io.BytesIO(self._frame.decompress(data))
        return count


_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": igzip.open,
    ".bz2": bz2.open,
    ".bzip2": bz2.open,
    ".xz": lzma.open,
    ".zst": _Zstandard,
}
_COMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": lambda file: igzip.IGzipFile("", "wb", fileobj=file, mtime=0),
    ".bz2": partial(bz2.open, mode="wb"),
    ".xz": partial(lzma.open, mode="wb"),
    ".zst": partial(zstandard.open, mode="wb", closefd=False),
}
# Any, since isal's stubs declare its error as an instance.
_UNREADABLE: tuple[Any, ...] = (
    OSError,
    EOFError,
    zlib.error,
    isal_zlib.error,
    lzma.LZMAError,
    zstandard.ZstdError,
)


def plain_name(path: Path) -> str:
    """The file's name in lower case, without the suffix of its compression."""
    return (path.stem if path.suffix.lower() in _DECOMPRESSORS else path.name).lower()


def compressing(path: Path, file: BinaryIO) -> AbstractContextManager[BinaryIO]:
    """Write to `file` in the compression that the suffix of `path` names, if any."""
    return _COMPRESSORS.get(path.suffix.lower(), nullcontext)(file)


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
        except _UNREADABLE as error:
            problem = f"it is cut short or damaged ({error}). Fetch or make it again."
            raise InputError.at(self._path, None, problem) from None
        position = self._file.tell() if self._file.seekable() else 0
        self._advance(position - self._position)
        self._position = position
        return count


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader[Any]]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError.at(path, None, f"{error.strerror}. Check the path.") from None
    with file, progress(f"Reading {path.name}", path.stat().st_size or None) as advance:
        if path.suffix.lower() in _DECOMPRESSORS and not file.peek(1):
            raise InputError.at(path, None, "the archive is empty. Fetch or make it again.")
        stream = io.BufferedReader(_Reported(path, file, advance), 1 << 20)
        if stream.peek(3).startswith(codecs.BOM_UTF8):
            stream.read(3)
        yield stream


def long_lines(block: bytes) -> Iterator[tuple[int, int]]:
    """Where each line of more than a few kilobytes starts and ends, without a look at the rest."""
    start = 0
    while len(block) - start > _LONG_LINE_BYTES:
        end = block.rfind(b"\n", start, start + _LONG_LINE_BYTES)
        if end < 0:
            end = block.find(b"\n", start) % (len(block) + 1)
            yield start, end
        start = end + 1


def line_blocks(path: Path, size: int) -> Iterator[tuple[int, bytes]]:
    """Blocks of whole lines, each with the number of its first line. There is at least one.

    Every line end becomes a line feed.
    """
    with open_bytes(path) as stream:
        line, rest = 1, b""
        while True:
            block = rest + stream.read(size)
            if block.endswith(b"\r") and stream.peek(1).startswith(b"\n"):
                stream.read(1)
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            for start, end in long_lines(block):
                if end - start > MAX_LINE_BYTES:
                    problem = f"the line is longer than {MAX_LINE_BYTES >> 20} MB. Split it."
                    raise InputError.at(path, line + block.count(b"\n", 0, start), problem)
            if not stream.peek(1):
                yield line, block
                return
            cut = block.rfind(b"\n") + 1
            block, rest = block[:cut], block[cut:]
            yield line, block
            line += block.count(b"\n")


def not_utf8(path: Path, first_line: int, error: UnicodeDecodeError) -> InputError:
    line = first_line + error.object.count(b"\n", 0, error.start)
    return InputError.at(path, line, "this is not UTF-8 text. Save the file as UTF-8.")


def decode(block: bytes, path: Path, first_line: int = 1) -> str:
    try:
        text = block.decode("utf-8")
    except UnicodeDecodeError as error:
        raise not_utf8(path, first_line, error) from None
    if (position := block.find(b"\0")) >= 0:
        problem = "it has a NUL byte, as UTF-16 and binary files do. Save it as UTF-8 text."
        raise InputError.at(path, first_line + block.count(b"\n", 0, position), problem)
    return text


def read_text(path: Path, limit: int | None = None) -> str:
    """The whole text, or the lines in its first `limit` bytes."""
    blocks = islice(line_blocks(path, limit or 1 << 22), 1 if limit else None)
    return "".join(decode(block, path, line) for line, block in blocks)
