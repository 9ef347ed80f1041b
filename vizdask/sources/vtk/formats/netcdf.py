"""The header of a classic netCDF file. Its library reads zeros past the end of a short file."""

import math
import mmap
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.vtk.file_format import damaged, mapped

_TYPE_NAMES = ["i1", "S1", "i2", "i4", "f4", "f8", "u1", "u2", "u4", "i8", "u8"]
_TYPES = {number: np.dtype(f">{name}") for number, name in enumerate(_TYPE_NAMES, 1)}


@dataclass(frozen=True)
class _Variable:
    start: int
    dtype: np.dtype[np.generic]
    shape: tuple[int, ...]  # it starts with 0 if it has one part in each record

    @property
    def size(self) -> int:
        return math.prod(filter(None, self.shape)) * self.dtype.itemsize


class _Header:
    def __init__(self, content: mmap.mmap) -> None:
        self._content, self._place = content, 4
        self.count_bytes = 8 if content[3] == 5 else 4
        self.offset_bytes = 4 if content[3] == 1 else 8

    def number(self, size: int = 0) -> int:
        start = self._place
        self.skip(size or self.count_bytes)
        return int.from_bytes(self._content[start : self._place])

    def skip(self, size: int) -> None:
        self._place += size + -size % 4
        if self._place > len(self._content):
            raise IndexError

    def name(self) -> bytes:
        size = self.number()
        start = self._place
        self.skip(size)
        return self._content[start : start + size]

    def entries(self) -> range:
        self.skip(4)
        return range(self.number())

    def skip_attributes(self) -> None:
        for _ in self.entries():
            self.skip(self.number())
            self.skip(_TYPES[self.number(4)].itemsize * self.number())


def check_size(path: Path) -> None:
    with mapped(path) as content:
        if content[:3] == b"CDF":  # HDF5 checks itself
            _variables(path, content)


def read_fixed(path: Path, names: list[str]) -> dict[str, Array]:
    """Those of these variables that it has. None of them may depend on the time."""
    with mapped(path) as content:
        variables = _variables(path, content) if content[:3] == b"CDF" else None
    if variables is None:
        import h5py  # it is slow to import

        try:
            with h5py.File(path, locking=False) as file:
                return {name: file[name][...] for name in names if name in file}
        except OSError as error:
            raise damaged(path, f"it cannot be read as netCDF ({error})") from None
    return {
        name: np.fromfile(path, v.dtype, math.prod(v.shape), offset=v.start).reshape(v.shape)
        for name in names
        if (v := variables.get(name.encode()))
    }


def _variables(path: Path, content: mmap.mmap) -> dict[bytes, _Variable]:
    try:
        records, variables = _parse(_Header(content))
    except LookupError:
        raise damaged(path, "its header is cut short or damaged") from None
    timed = [v for v in variables.values() if v.shape[:1] == (0,)]
    fixed = [v for v in variables.values() if v.shape[:1] != (0,)]
    record_bytes = sum(v.size + -v.size % 4 for v in timed)
    ends = [v.start + v.size + (records - 1) * record_bytes for v in timed if records]
    if len(content) < (expected := max([0, *ends, *(v.start + v.size for v in fixed)])):
        of = f"{len(content)} of {min(expected, 2**64)}"
        raise damaged(path, f"it is cut short: it has {of} bytes")
    return variables


def _parse(header: _Header) -> tuple[int, dict[bytes, _Variable]]:
    records = header.number()
    lengths, variables = [], {}
    for _ in header.entries():
        header.name()
        lengths.append(header.number())
    header.skip_attributes()
    for _ in header.entries():
        name = header.name()
        shape = tuple(lengths[header.number()] for _ in range(min(header.number(), 1024)))
        header.skip_attributes()
        dtype = _TYPES[header.number(4)]
        header.number()
        variables[name] = _Variable(header.number(header.offset_bytes), dtype, shape)
    return records, variables
