"""The long lists in OpenFOAM files. They are located while parsing and decoded only on demand."""

import mmap
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array, between
from vizdask.errors import DamagedFileError, Place

# Large enough for a parallel file system, small enough to stay in the processor's cache.
_BLOCK_BYTES = 2**20
_GAP_BYTES = 128 * 2**10  # reading through a smaller one costs less than a further request
_COMMENT = re.compile(rb"//[^\n]*|/\*.*?(?:\*/|(\Z))", re.DOTALL)
_SPACE = re.compile(rb"[\s()]")
_NO_BRACKETS = bytes.maketrans(b"()", b"  ")
_FIX = "The file is damaged or still being written: restore it, or leave its step out of 'times'."


@dataclass(frozen=True)
class FileContent:
    """An open file. `data` is mapped, or lies in memory when `descriptor` is None."""

    path: Path
    data: bytes | mmap.mmap
    descriptor: int | None

    def read(self, start: int, size: int) -> bytes:
        """Unlike a look at `data`, it brings in no pages around these bytes."""
        if self.descriptor is None:
            return self.data[start : start + size]
        return os.pread(self.descriptor, size, start) if start < len(self.data) else b""

    def count_rows(self, start: int, end: int, nested: bool) -> int:
        """Of a list in text that does not give its length."""
        if nested:
            return _COMMENT.sub(b" ", self.data[start:end]).count(b"(")
        return len(text_numbers(self, start, end, whole=False))

    def place(self, position: int) -> Place:
        # Counting the lines of gigabytes would delay the message.
        if position > 16 * 2**20:
            return Place(self.path)
        return Place(self.path, self.data[:position].count(b"\n") + 1)

    def damaged(self, position: int, cause: str) -> DamagedFileError:
        return DamagedFileError(f"{self.place(position)}: {cause}. {_FIX}")


@dataclass(frozen=True)
class NumberList:
    """`count` rows of `width` numbers, between `start` and `end` of the file."""

    content: FileContent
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
        if self._is_in_file_as(dtype):
            self._read_into(rows, 0)
            return rows
        for first, block in self._blocks(None):
            with np.errstate(invalid="ignore"):  # a signalling NaN
                rows[first : first + len(block)] = block
        return rows

    @property
    def precision(self) -> type[np.generic]:
        """Text is double, whatever its header says."""
        return np.float32 if self.binary and self.dtype.itemsize == 4 else np.float64

    def stretch(self, first: int, end: int) -> Array:
        """Consecutive rows of a binary list, as they are stored."""
        size, count = self.width * self.dtype.itemsize, max(end - first, 0)
        data = self.content.read(self.start + first * size, count * size)
        if len(data) != count * size:
            raise self.content.damaged(self.start, "the file shrank while it was read")
        return np.frombuffer(data, self.dtype).reshape(count, self.width)

    def take(self, rows: Array, dtype: type[np.generic], room: int = 0) -> Array:
        """The given rows, which must rise strictly, and room for so many more after them.

        Long stretches without any of them are not read.
        """
        taken = np.empty((len(rows) + room, self.width), dtype)
        if not len(rows) and self.binary:
            return taken
        if (
            self._is_in_file_as(dtype)
            and rows[-1] - rows[0] + 1 == len(rows) <= self.count - rows[0]
        ):
            self._read_into(taken[: len(rows)], int(rows[0]))
            return taken
        with np.errstate(invalid="ignore"):  # a signalling NaN
            for first, block in self._blocks(rows):
                own = between(rows, first, first + len(block))
                taken[own] = block.take(rows[own] - first, axis=0)
        return taken

    def pick(self, rows: Array) -> Array:
        """A few rows in any order, unrounded. Of a binary list nothing else is read."""
        dtype = np.int64 if self.dtype.kind == "i" else np.float64
        if self.repeated:
            return replace(self, count=1).read(dtype).repeat(len(rows), axis=0)
        if not self.binary:
            return self.read(dtype)[rows]
        size = self.width * self.dtype.itemsize
        data = b"".join(self.content.read(self.start + row * size, size) for row in rows.tolist())
        if len(data) != len(rows) * size:
            raise self.content.damaged(self.start, "the file shrank while it was read")
        with np.errstate(invalid="ignore"):  # a signalling NaN
            return np.frombuffer(data, self.dtype).reshape(-1, self.width).astype(dtype)

    def _is_in_file_as(self, dtype: type[np.generic]) -> bool:
        return self.binary and self.content.descriptor is not None and self.dtype == dtype

    def _read_into(self, rows: Array, first: int) -> None:
        descriptor, data = self.content.descriptor, rows.reshape(-1).view(np.uint8).data
        assert descriptor is not None
        position = self.start + first * self.width * self.dtype.itemsize
        while data:  # one call gives 2 GB at most
            size = os.preadv(descriptor, [data], position)
            if not size:
                raise self.content.damaged(self.start, "the file shrank while it was read")
            data, position = data[size:], position + size

    def _blocks(self, wanted: Array | None) -> Iterator[tuple[int, Array]]:
        descriptor, row_bytes = self.content.descriptor, self.width * self.dtype.itemsize
        most = _BLOCK_BYTES // row_bytes
        if self.binary and descriptor is not None:
            buffer = np.empty((min(most, self.count), self.width), self.dtype)
        elif self.binary:
            values = np.frombuffer(
                self.content.data, self.dtype, self.count * self.width, self.start
            )
            buffer = values.reshape(self.count, self.width)
        elif self.repeated:
            row = np.concatenate([block for _, block in self._text_blocks(1)])
            buffer = np.broadcast_to(row, (self.count, self.width))
        else:
            yield from self._text_blocks(self.count)
            return
        for first, end in _stretches(wanted, self.count, most, _GAP_BYTES // row_bytes):
            if self.binary and descriptor is not None:
                self._read_into(block := buffer[: end - first], first)
            else:
                block = buffer[first:end]
            yield first, block

    def _text_blocks(self, count: int) -> Iterator[tuple[int, Array]]:
        """Text is always read to its end: only then is it known to hold what it claims."""
        data, whole, start = self.content.data, self.dtype.kind == "i", self.start
        has_comments = data.find(b"/", start, self.end) >= 0
        first, found, rest = 0, 0, np.empty(0, np.int64 if whole else np.float64)
        while start < self.end:
            cut = None if has_comments else _SPACE.search(data, start + _BLOCK_BYTES, self.end)
            end = cut.start() if cut else self.end
            values = text_numbers(self.content, start, end, whole)
            start, found = end, found + len(values)
            if found <= count * self.width:
                values = np.concatenate([rest, values])
                rows = len(values) // self.width
                rest = values[rows * self.width :]
                if rows:
                    yield first, values[: rows * self.width].reshape(rows, self.width)
                first += rows
        if found != count * self.width:
            raise self.content.damaged(
                self.start, f"a list has {found:,} numbers, not {count * self.width:,}"
            )


def _stretches(wanted: Array | None, count: int, most: int, gap: int) -> Iterator[tuple[int, int]]:
    """Of at most so many rows, which hold the wanted ones. They end at any wider gap."""
    if wanted is None:
        runs: Iterable[tuple[int, int]] = [(0, count)]
    elif len(wanted) and wanted[-1] - wanted[0] <= gap:
        runs = [(int(wanted[0]), min(int(wanted[-1]) + 1, count))]
    elif len(wanted):
        # Every wider gap holds one of these marks, so the other rows need no look.
        marks = np.arange(wanted[0] + 1, wanted[-1], gap, dtype=wanted.dtype)
        after = wanted.searchsorted(marks)
        pairs = dict(zip(wanted[after - 1].tolist(), wanted[after].tolist(), strict=True))
        gaps = {last: first for last, first in pairs.items() if first - last > gap}
        ends = (min(last + 1, count) for last in [*gaps, int(wanted[-1])])
        runs = zip([int(wanted[0]), *gaps.values()], ends, strict=True)
    else:
        runs = ()
    for start, end in runs:
        yield from ((first, min(first + most, end)) for first in range(start, end, most))


def text_numbers(
    content: FileContent, start: int, end: int, whole: bool, opener: bytes = b" "
) -> Array:
    """All numbers in a stretch of text. Each `(` is read as `opener`."""
    text = content.data[start:end]
    if b"/" in text:
        # One that is never closed may have cut a number short, so it must not pass.
        text = _COMMENT.sub(lambda found: b" " if found[1] is None else b"?", text)
    text = text.replace(b"(", opener).translate(_NO_BRACKETS).strip()
    try:
        with warnings.catch_warnings(action="error", category=DeprecationWarning):
            return np.fromstring(text, np.int64 if whole else np.float64, sep=" ")
    except (ValueError, DeprecationWarning):
        raise content.damaged(start, "a list holds something that is not a number") from None
