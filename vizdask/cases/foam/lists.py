"""The long lists in OpenFOAM files. They are located while parsing and decoded only on demand."""

import mmap
import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vizdask.arrays import Array
from vizdask.errors import DamagedFileError, Place

# Large enough for a parallel file system, small enough to stay in the processor's cache.
_BLOCK_BYTES = 2 * 2**20
_COMMENT = re.compile(rb"//[^\n]*|/\*.*?\*/", re.DOTALL)
_NO_BRACKETS = bytes.maketrans(b"()", b"  ")
_FIX = "The file is damaged or still being written: restore it, or leave its step out of 'times'."


@dataclass(frozen=True)
class Source:
    """An open file. `data` is mapped, or unpacked in memory when `descriptor` is None."""

    path: Path
    data: bytes | mmap.mmap
    descriptor: int | None

    def place(self, position: int) -> Place:
        # Counting the lines of gigabytes would delay the message.
        if position > 64 * 2**20:
            return Place(self.path)
        return Place(self.path, self.data[:position].count(b"\n") + 1)

    def damaged(self, position: int, cause: str) -> DamagedFileError:
        return DamagedFileError(f"{self.place(position)}: {cause}. {_FIX}")


@dataclass(frozen=True)
class Numbers:
    """`count` rows of `width` numbers, between `start` and `end` of the source."""

    source: Source
    start: int
    end: int
    count: int
    width: int
    dtype: np.dtype[np.generic]
    binary: bool
    repeated: bool = False  # written as `count{row}`

    def blocks(self) -> Iterator[Array]:
        """All rows, in order. A block is valid only until the next one is asked for."""
        for _, block in self._blocks(None):
            yield block

    def read(self, dtype: type[np.generic]) -> Array:
        rows = np.empty((self.count, self.width), dtype)
        for first, block in self._blocks(None):
            rows[first : first + len(block)] = block
        return rows

    def take(self, rows: Array) -> Array:
        """The given rows, which must rise, as float32. Blocks with none of them are not read."""
        taken = np.empty((len(rows), self.width), np.float32)
        for first, block in self._blocks(rows):
            low, high = rows.searchsorted([first, first + len(block)])
            with np.errstate(over="ignore"):
                taken[low:high] = block.take(rows[low:high] - first, axis=0)
        return taken

    def _blocks(self, wanted: Array | None) -> Iterator[tuple[int, Array]]:
        descriptor = self.source.descriptor
        if not self.binary or descriptor is None:
            yield 0, self._decode()
            return
        row_bytes = self.width * self.dtype.itemsize
        buffer = np.empty((min(_BLOCK_BYTES // row_bytes, self.count), self.width), self.dtype)
        first = 0
        while first < self.count:
            if wanted is not None:
                following = wanted.searchsorted(first)
                if following == len(wanted):
                    return
                first = int(wanted[following])
            block = buffer[: self.count - first]
            if os.preadv(descriptor, [block.data], self.start + first * row_bytes) != block.nbytes:
                raise self.source.damaged(self.start, "the file shrank while it was read")
            yield first, block
            first += len(block)

    def _decode(self) -> Array:
        rows = 1 if self.repeated else self.count
        if self.binary:
            values = np.frombuffer(self.source.data, self.dtype, rows * self.width, self.start)
        else:
            values = text_numbers(self.source, self.start, self.end, self.dtype.kind == "i")
        if len(values) != rows * self.width:
            raise self.source.damaged(
                self.start, f"a list has {len(values):,} numbers, not {rows * self.width:,}"
            )
        return np.broadcast_to(values.reshape(rows, self.width), (self.count, self.width))


def text_numbers(source: Source, start: int, end: int, whole: bool, opener: bytes = b" ") -> Array:
    """All numbers in a stretch of text. Each `(` is read as `opener`."""
    text = source.data[start:end]
    if b"/" in text:
        text = _COMMENT.sub(b" ", text)
    text = text.replace(b"(", opener).translate(_NO_BRACKETS).strip()
    try:
        with warnings.catch_warnings(action="error", category=DeprecationWarning):
            return np.fromstring(text, np.int64 if whole else np.float64, sep=" ")
    except (ValueError, DeprecationWarning):
        raise source.damaged(start, "a list holds something that is not a number") from None
