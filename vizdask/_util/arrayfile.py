"""Named arrays in one file: written one after another, read one at a time.

The layout is the arrays' bytes, a JSON index, the index's length, and a versioned mark.
"""

import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.files import published

_MARK = b"vizdask1"
_TRAILER_BYTES = 16


class ArrayWriter:
    def __init__(self, file: BinaryIO) -> None:
        self.meta: dict[str, Any] = {}
        self.index: dict[str, Any] = {}
        self._file = file

    def add(self, name: str, array: Array) -> None:
        self.index[name] = (array.dtype.str, array.shape, self._file.tell())
        self._file.write(np.ascontiguousarray(array).reshape(-1).data)


@contextmanager
def write_arrays(path: Path) -> Iterator[ArrayWriter]:
    with published(path) as temporary, temporary.open("wb") as file:
        writer = ArrayWriter(file)
        yield writer
        index = json.dumps({"arrays": writer.index, "meta": writer.meta}).encode()
        file.write(index + len(index).to_bytes(8, "little") + _MARK)


class ArrayFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            file.seek(-_TRAILER_BYTES, os.SEEK_END)
            length = int.from_bytes(file.read(8), "little")
            if file.read() != _MARK:
                raise ValueError(f"{path} is damaged")
            file.seek(-_TRAILER_BYTES - length, os.SEEK_END)
            index = json.loads(file.read(length))
        self.meta: dict[str, Any] = index["meta"]
        self._arrays: dict[str, Any] = index["arrays"]

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __getitem__(self, name: str) -> Array:
        return self.rows(name, None)

    def rows(self, name: str, part: slice | None) -> Array:
        dtype, shape, start = self._arrays[name]
        if part is not None:
            start += int(part.start) * math.prod(shape[1:]) * np.dtype(dtype).itemsize
            shape = (part.stop - part.start, *shape[1:])
        array = np.empty(shape, dtype)
        with self.path.open("rb") as file:  # `np.fromfile` would hold up the other threads
            file.seek(start)
            if file.readinto(array.reshape(-1).data) != array.nbytes:
                raise ValueError(f"{self.path} is damaged")
        return array


def read_meta(path: Path) -> dict[str, Any] | None:
    """None if the file is absent or damaged."""
    try:
        return ArrayFile(path).meta
    except (OSError, ValueError):
        return None
