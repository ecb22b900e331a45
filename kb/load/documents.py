"""Stream Turtle, TriG, N3, RDF/XML or JSON-LD through the converter, as blocks of N-Quads."""

from __future__ import annotations

import codecs
import json
import subprocess
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import IO

import pyoxigraph as ox

from kb.errors import InputError
from kb.io.child import child_process
from kb.io.streams import MAX_LINE_BYTES, long_lines, not_utf8, open_bytes
from kb.load import converter
from kb.load.statements import MAX_TRIPLE_TERMS, SKIP_ADVICE, is_too_nested, syntax_error
from kb.resources import ONTOLOGIES

MAX_EXPANSION = 1_000


def convert(path: Path, syntax: ox.RdfFormat, base: str, block_size: int) -> Generator[bytes]:
    """Close the result if it is not read to its end: that is what stops the converter."""
    pipe = subprocess.PIPE
    read = written = 0

    def feed(to: IO[bytes]) -> None:
        nonlocal read
        with suppress(BrokenPipeError), to:
            for chunk in _chunks(path, is_utf8=syntax != ox.RdfFormat.RDF_XML):
                read += len(chunk)
                to.write(chunk)

    command, memory = (
        (converter.__file__, syntax.file_extension, base, str(ONTOLOGIES / "contexts.json")),
        converter.MAX_MEMORY_BYTES,
    )
    with (
        ThreadPoolExecutor(1) as beside,
        child_process(*command, memory=memory, stdin=pipe, stderr=pipe) as child,
    ):
        assert child.stdin and child.stdout and child.stderr
        feeding = beside.submit(feed, child.stdin)
        try:
            while block := child.stdout.read(block_size) + child.stdout.readline(MAX_LINE_BYTES):
                written += len(block)
                if written > block_size + MAX_EXPANSION * read or _has_oversized_triple(block):
                    raise _past_limits(path)
                if not block.endswith(b"\n"):
                    break  # the converter died in the middle of a line
                yield block
            feeding.result()
            complaint = child.stderr.read()
            child.wait()
        finally:
            child.kill()
            wait([feeding])
    if child.returncode == converter.BAD_SYNTAX:
        line, message = json.loads(complaint.splitlines()[-1])
        raise syntax_error(path, line, message, _advice(syntax, message))
    if child.returncode:
        raise _past_limits(path)


def _chunks(path: Path, *, is_utf8: bool) -> Iterator[bytes]:
    decoder, line = codecs.getincrementaldecoder("utf-8")(), 1
    with open_bytes(path) as stream:
        while chunk := stream.read(1 << 20):
            try:
                decoder.decode(chunk if is_utf8 else b"")
            except UnicodeDecodeError as error:
                raise not_utf8(path, line, error) from None
            line += chunk.count(b"\n")
            yield chunk


def _has_oversized_triple(block: bytes) -> bool:
    lines = (block[start:end] for start, end in long_lines(block))
    return any(len(line) >= MAX_LINE_BYTES or is_too_nested(line) for line in lines)


def _advice(syntax: ox.RdfFormat, message: str) -> str:
    if "remote context" in message:
        return "Nothing is fetched: paste the context into the file."
    return SKIP_ADVICE if syntax == ox.RdfFormat.TURTLE else "Mend it and load again."


def _past_limits(path: Path) -> InputError:
    problem = (
        f"it nests too deeply or is too large to parse. The limits are {MAX_LINE_BYTES >> 20} MB "
        f"and {MAX_TRIPLE_TERMS} triple terms in a triple, {converter.MAX_MEMORY_BYTES >> 30} GB "
        f"of memory and {MAX_EXPANSION:,}-fold expansion. Flatten it, or split it into files."
    )
    return InputError.at(path, None, problem)
