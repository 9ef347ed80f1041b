"""Named arrays in one file: written one after another, read one at a time, each with a checksum.

The layout is the arrays' bytes, a JSON index, its length and checksum, and a versioned mark.
"""

import json
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from isal.isal_zlib import crc32

from vizdask._util.arrays import Array
from vizdask._util.files import open_to_read, published
from vizdask.errors import DamagedFileError, InputError, StepGoneError

DAMAGED_TIME = 0  # a file gets it when a checksum fails, so that the next plan looks into it

_MARK = b"vizdask2"
_TRAILER = struct.Struct("<QI8s")


class ArrayWriter:
    def __init__(self, file: BinaryIO) -> None:
        self.meta: dict[str, Any] = {"problems": {}}  # why an entry could not be made, by name
        self.index: dict[str, Any] = {}
        self._file = file

    def add(self, name: str, array: Array) -> None:
        data = np.ascontiguousarray(array).reshape(-1).data
        self.index[name] = (array.dtype.str, array.shape, self._file.tell(), crc32(data))
        self._file.write(data)


@contextmanager
def write_arrays(path: Path) -> Iterator[ArrayWriter]:
    with published(path) as temporary, temporary.open("wb") as file:
        writer = ArrayWriter(file)
        yield writer
        index = json.dumps({"arrays": writer.index, "meta": writer.meta}).encode()
        file.write(index + _TRAILER.pack(len(index), crc32(index), _MARK))


class ArrayFile:
    """Raises `DamagedFileError` for a file that is missing, cut short or altered."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with open_to_read(path) as file:
                end = file.seek(0, os.SEEK_END) - _TRAILER.size
                file.seek(max(end, 0))
                length, checksum, mark = _TRAILER.unpack(file.read())
                file.seek(max(end - length, 0))
                text = file.read(length) if mark == _MARK and length <= end else b""
        except (FileNotFoundError, NotADirectoryError, struct.error):
            raise self._error() from None
        if not text or crc32(text) != checksum:
            raise self._error()
        index = json.loads(text)
        self.meta: dict[str, Any] = index["meta"]
        self._arrays: dict[str, Any] = index["arrays"]

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __getitem__(self, name: str) -> Array:
        if (array := self.read_if_sound(name)) is None:
            with suppress(OSError):
                self._mark_damaged()
            raise self._error()
        return array

    def read_if_sound(self, name: str) -> Array | None:
        dtype, shape, start, checksum = self._arrays[name]
        array = np.empty(shape, dtype)
        data = array.reshape(-1).data
        # `np.fromfile` would hold up the other threads.
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(start)
            if file.readinto(data) == array.nbytes and crc32(data) == checksum:
                return array
        return None

    def check(self, entry: str) -> None:
        """Raises what kept the file's writer from making this entry."""
        if problem := self.meta["problems"].get(entry):
            raise (StepGoneError if entry in self.meta.get("gone", ()) else InputError)(problem)

    def length(self, name: str) -> int:
        return int(self._arrays[name][1][0])

    def checksum(self, name: str) -> int | None:
        return self._arrays[name][3] if name in self else None

    def _mark_damaged(self) -> None:
        os.utime(self.path, ns=(DAMAGED_TIME, DAMAGED_TIME))

    def _error(self) -> DamagedFileError:
        return DamagedFileError(f"{self.path} is missing or damaged. Run again to have it remade.")


class CacheFile(ArrayFile):
    def _mark_damaged(self) -> None:
        self.path.unlink()
