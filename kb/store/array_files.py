"""Arrays as files that open at no cost, whatever their size."""

from __future__ import annotations

import mmap
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse

from kb.errors import StoreError

# Version 1.0 of NumPy's format, for numbers and strings.
_HEADER = re.compile(
    rb"\x93NUMPY\x01\x00..\{'descr': '(?P<type>[<>|][biufSU]\d+)', "
    rb"'fortran_order': (?P<by_column>True|False), 'shape': \((?P<shape>[\d, ]*)\), \} *\n",
    re.DOTALL,
)


def save_arrays(folder: Path, arrays: Mapping[str, ArrayLike]) -> None:
    for name, array in arrays.items():
        with (folder / f"{name}.npy").open("wb") as file:
            # Given a real file, NumPy writes it in C and hides why a write failed.
            np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)


@contextmanager
def growing_array(path: Path, dtype: DTypeLike) -> Iterator[Callable[[np.ndarray], object]]:
    """Write a flat array part by part, so that it is never in memory whole."""
    header = np.lib.format.header_data_from_array_1_0(np.empty(0, dtype))
    with path.open("wb") as file:
        # NumPy pads the header so that the length can grow in place.
        np.lib.format.write_array_header_1_0(file, header)
        start = file.tell()
        yield lambda part: file.write(np.ascontiguousarray(part, dtype).data)
        length = (file.tell() - start) // np.dtype(dtype).itemsize
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (length,)})


def open_array(path: Path, *, writable: bool = False) -> np.ndarray:
    """Memory-mapped, so that opening costs nothing whatever the size.

    `np.load` reads the header with `ast`, which fails at random in threads up to Python 3.11.7.
    """
    with path.open("r+b" if writable else "rb") as file:
        access = mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ
        content = mmap.mmap(file.fileno(), 0, access=access)
    if not (header := _HEADER.match(content)):
        raise StoreError(f"{path} is damaged. Run `kb clean`.")
    shape = tuple(map(int, header["shape"].replace(b",", b" ").split()))
    order: Literal["C", "F"] = "F" if header["by_column"] == b"True" else "C"
    return np.ndarray(shape, header["type"].decode(), content, header.end(), order=order)


def load_arrays(folder: Path) -> dict[str, np.ndarray]:
    return {path.stem: open_array(path) for path in folder.glob("*.npy")}


def release(array: np.ndarray) -> None:
    """Hand what was read of a loaded array back to the system's cache. It stays readable."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap):
        owner.madvise(mmap.MADV_DONTNEED)


def matrix_arrays(name: str, matrix: sparse.csr_array) -> dict[str, np.ndarray]:
    parts = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
    return {
        f"{name}_{part}": array
        for part, array in {**parts, "shape": np.array(matrix.shape)}.items()
    }


def matrix_from(name: str, arrays: Mapping[str, np.ndarray]) -> sparse.csr_array:
    parts = tuple(arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
    return sparse.csr_array(parts, shape=tuple(arrays[f"{name}_shape"]))
