"""A file as one row of numbers: text, plain binary, or Fortran's records without their marks."""

import mmap
from bisect import bisect
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, product
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.vtk.formats.solver_text import read_numbers

_MOST_REPEATS_PER_BYTE = 1000


@dataclass(frozen=True)
class Text:
    """Places and sizes count numbers."""

    numbers: Array
    integer_size = 1
    real_sizes = (1,)
    records = ()

    @property
    def size(self) -> int:
        return len(self.numbers)

    def integers(self, at: int, count: int) -> Array:
        values = self.numbers[at : at + count]
        is_whole = (np.abs(values) < 2**31) & (values == np.floor(values))
        return np.where(is_whole, values, -(2**31)).astype(np.int64)

    def reals(self, at: int, count: int, size: int) -> Array:
        return self.numbers[at : at + count]

    def ends_at(self, at: int) -> bool:
        return at == self.size


class Binary:
    """Places and sizes count bytes."""

    real_sizes = (4, 8)

    def __init__(
        self, content: mmap.mmap, order: str, integer_size: int, parts: list[tuple[int, int, bool]]
    ) -> None:
        """Each part has its place and size in the file, and whether it ends a record."""
        self._content, self._order, self._parts = content, order, parts
        self._starts = [0, *accumulate(size for _, size, _ in parts)]
        self.integer_size, self.size = integer_size, self._starts[-1]
        self.records = [end for end, part in zip(self._starts[1:], parts, strict=True) if part[2]]

    def integers(self, at: int, count: int) -> Array:
        return self._values(at, count, f"i{self.integer_size}").astype(np.int64)

    def reals(self, at: int, count: int, size: int) -> Array:
        return self._values(at, count, f"f{size}").astype(f"f{size}", copy=False)

    def ends_at(self, at: int) -> bool:
        """Old systems filled a file's last block with zeros."""
        is_padded = 0 < self.size - at < 4096 and self.size % 512 == 0 and not self.records
        return at == self.size or (is_padded and not any(self._content[at:]))

    def _values(self, at: int, count: int, code: str) -> Array:
        dtype, pieces = np.dtype(self._order + code), []
        end, part = min(at + count * dtype.itemsize, self.size), bisect(self._starts, at) - 1
        while at < end:
            start, stop = (
                self._parts[part][0] - self._starts[part],
                min(end, self._starts[part + 1]),
            )
            pieces.append(self._content[start + at : start + stop])
            at, part = stop, part + 1
        data = b"".join(pieces)
        return np.frombuffer(data, dtype, len(data) // dtype.itemsize)


Stream = Text | Binary


def streams_of(path: Path, content: mmap.mmap) -> Iterator[Stream]:
    """Each way in which the file might be meant, the likelier first."""
    if b"\0" not in content[:16]:
        repeats = _MOST_REPEATS_PER_BYTE * len(content)
        start = len(BOM_UTF8) * (content[:3] == BOM_UTF8)
        yield Text(read_numbers(path, content, start, len(content), repeats))
        return
    for order, mark in product("<>", (4, 8)):
        if parts := _records(content, order, mark):
            yield from (Binary(content, order, size, parts) for size in (4, 8))
    for size, order in product((4, 8), "<>"):
        yield Binary(content, order, size, [(0, len(content), False)])


def _records(content: mmap.mmap, order: str, mark: int) -> list[tuple[int, int, bool]]:
    """Empty unless they fill the file. A negative mark says that its record goes on."""

    def mark_at(at: int) -> int:
        stored = content[at : at + mark]
        return int.from_bytes(stored, "little" if order == "<" else "big", signed=True)

    parts, at = [], 0
    while at < len(content):
        size = mark_at(at)
        end = at + 2 * mark + abs(size)
        if not size or end > len(content) or abs(mark_at(end - mark)) != abs(size):
            return []
        parts.append((at + mark, abs(size), size > 0))
        at = end
    return parts
