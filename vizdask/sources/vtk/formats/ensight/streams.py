"""EnSight's lines and arrays, from text, C's binary form or Fortran's."""

import mmap
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.files import stamp
from vizdask.errors import DamagedFileError
from vizdask.sources.vtk.file_format import damaged, mapped
from vizdask.sources.vtk.formats.solver_text import damaged_at, name_in, read_numbers

Deferred = Callable[[], Array]  # binary arrays are read only if they are needed

_LINE_BYTES = 80
_BEGIN, _END = b"BEGIN TIME STEP", ["end", "time", "step"]
_WORD = re.compile(rb"\n[ \t]*(?!nan|inf)[a-z]", re.I)
_NOT_BLANK = re.compile(rb"[^\s\0]")


@dataclass
class Encoding:
    """The geometry's file tells it for the variables' files too."""

    form: Literal["text", "c", "fortran"]
    order: Literal["little", "big"] | None = None

    @classmethod
    def of(cls, content: mmap.mmap) -> "Encoding":
        head = content[:_LINE_BYTES].lower()
        if head[4:].lstrip().startswith(b"fortran binary"):
            return cls("fortran", "little" if head[0] else "big")
        return cls("c" if head.lstrip().startswith(b"c binary") else "text")


def step_starts(path: Path) -> tuple[int, ...]:
    """Empty for a file that does not mark its steps."""
    return _step_starts(path, stamp(path))


@lru_cache(maxsize=64)
def _step_starts(path: Path, version: object) -> tuple[int, ...]:
    starts = []
    with mapped(path) as content:
        place = content.find(_BEGIN, 0, 3 * _LINE_BYTES)
        while place >= 0:
            starts.append(place)
            place = content.find(_BEGIN, place + 1)
    return tuple(starts)


def open_stream(path: Path, content: mmap.mmap, encoding: Encoding, step: int) -> "Stream":
    stream = (_Text if encoding.form == "text" else _Binary)(path, content, encoding)
    starts = step_starts(path)
    if step >= max(len(starts), 1):
        raise damaged(path, f"it is cut short: it has no step {step + 1}")
    if starts:
        stream.place = max(starts[step] - 4 * (encoding.form == "fortran"), 0)
        stream.has_end = True
        stream.line()
    return stream


class Stream:
    def __init__(self, path: Path, content: mmap.mmap, encoding: Encoding) -> None:
        self.path, self.encoding, self.place, self.has_end = path, encoding, 0, False
        self._content = content

    def line(self) -> str:
        raise NotImplementedError

    def part_number(self) -> int:
        raise NotImplementedError

    def array(self, count: int, kind: Literal["i4", "f4"]) -> Deferred:
        raise NotImplementedError

    def skip_extents(self) -> None:
        self.array(6, "f4")

    def fault(self, cause: str) -> DamagedFileError:
        return damaged(self.path, f"at byte {self.place}, {cause}")

    def keywords(self) -> list[str]:
        """The next line that is not blank. There are none at the end of the file or step."""
        while _NOT_BLANK.search(self._content, self.place):
            if words := self.line().lower().split():
                return [] if words == _END else words
        if self.has_end:
            raise self.fault("it is cut short: its last step has no end")
        return []

    def counts(self, count: int) -> Array:
        counts = self.array(count, "i4")()
        if counts.min(initial=0) < 0:
            raise self.fault("a count is negative")
        return counts

    def count(self) -> int:
        return int(self.counts(1)[0])


class _Binary(Stream):
    _left = 0  # of Fortran's current record

    def line(self) -> str:
        return name_in(self._bytes(_LINE_BYTES).partition(b"\0")[0])

    def part_number(self) -> int:
        raw = self._bytes(4)
        if self.encoding.order is None:  # nothing else in C's form tells it
            is_little = int.from_bytes(raw, "little") <= int.from_bytes(raw, "big")
            self.encoding.order = "little" if is_little else "big"
        return int.from_bytes(raw, self.encoding.order)

    def array(self, count: int, kind: Literal["i4", "f4"]) -> Deferred:
        dtype = f"{'>' if self.encoding.order == 'big' else '<'}{kind}"
        if count < 64:
            return np.frombuffer(self._bytes(4 * count), dtype).astype(kind).view
        return partial(_read, self.path, self._spans(4 * count), dtype)

    def _bytes(self, size: int) -> bytes:
        return b"".join(self._content[start:end] for start, end in self._spans(size))

    def _spans(self, size: int) -> list[tuple[int, int]]:
        """Writers group arrays into Fortran's records as they like."""
        spans, is_fortran = [], self.encoding.form == "fortran"
        while size:
            if is_fortran and not self._left:
                mark = self._content[self._advance(4) : self.place]
                self._left = abs(int.from_bytes(mark, self.encoding.order or "big", signed=True))
            length = min(size, self._left) if is_fortran else size
            spans.append((self._advance(length), self.place))
            size, self._left = size - length, self._left - length
            if is_fortran and not self._left:
                self._advance(4)
        return spans

    def _advance(self, size: int) -> int:
        if self.place + size > len(self._content):
            raise self.fault("it is cut short, or a count in it is wrong")
        self.place += size
        return self.place - size


def _read(path: Path, spans: list[tuple[int, int]], dtype: str) -> Array:
    with mapped(path) as content:
        if spans[-1][1] > len(content):
            raise damaged(path, "it is cut short")
        return np.frombuffer(b"".join(content[start:end] for start, end in spans), dtype)


class _Text(Stream):
    _numbers: Array = np.empty(0)  # those up to the next word, which are parsed together

    def fault(self, cause: str) -> DamagedFileError:
        return damaged_at(self.path, self._content, max(self.place - 1, 0), cause)

    def line(self) -> str:
        if self.place >= len(self._content):
            raise self.fault("it is cut short")
        start = self.place
        self.place = self._content.find(b"\n", start) + 1 or len(self._content)
        return name_in(self._content[start : min(self.place, start + 1000)])

    def keywords(self) -> list[str]:
        if len(self._numbers):
            raise self.fault(f"{len(self._numbers)} more numbers end here than the counts allow")
        return super().keywords()

    def part_number(self) -> int:
        if not re.fullmatch(r"[0-9]{1,10}", line := self.line()):
            raise self.fault("a part lacks its number")
        return int(line)

    def skip_extents(self) -> None:
        self.place = self._end_of_numbers()

    def array(self, count: int, kind: Literal["i4", "f4"]) -> Deferred:
        if count and not len(self._numbers):
            start, self.place = self.place, self._end_of_numbers()
            self._numbers = read_numbers(self.path, self._content, start, self.place)
            self._check_last_line()
        values, self._numbers = self._numbers[:count], self._numbers[count:]
        if len(values) < count:
            raise self.fault("it is cut short, or a count in it is wrong")
        if kind == "f4":
            return values.copy().view
        if not ((values == values.round()) & (abs(values) < 2**31)).all():
            raise self.fault("a count or label before this line is not a whole number")
        return values.astype(np.int32).view

    def _end_of_numbers(self) -> int:
        word = _WORD.search(self._content, self.place - 1)
        return word.start() + 1 if word else len(self._content)

    def _check_last_line(self) -> None:
        """It may lack its end if its number has an exponent like those before it."""
        if self.place == len(self._content) and not self._content[-1:].isspace():
            words = self._content[-200:].lower().split()[-2:]
            before, last = (word.partition(b"e")[2] for word in (words[0], words[-1]))
            if b"." in words[0] and len(last) < len(before):
                raise self.fault("it is cut short")
