"""The numbered sections of a classic case or data file: text or binary, and perhaps gzipped."""

import gzip
import mmap
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from isal import igzip, isal_zlib

from vizdask._util.arrays import Array
from vizdask.errors import DamagedFileError
from vizdask.sources.vtk.file_format import damaged, mapped
from vizdask.sources.vtk.formats.solver_text import NotANumberError, numbers_in

Content = bytes | mmap.mmap

GZIP = b"\x1f\x8b"
COMMENT, DIMENSIONS, MACHINE, VALUES = 0, 2, 4, 300
ZONE_NAMES = (39, 45)  # their bodies are Scheme

_NONE = slice(0, 0)
_LITTLE_ENDIAN = b"60"
_START = re.compile(rb"\s{0,99}\((\d{1,4})(?=[ (\"])")
_LINE_START = re.compile(rb"\n[ \t]{0,9}(?=\(\d{1,4}[ (\"])")
_WORD = re.compile(rb" *(?:\"([^\"]{0,999})\"|(\d)) *\)")
_HEADER = re.compile(rb" *\(([^()]{1,999})\)\s*(\(|\))?")
_END = b"End of Binary Section"
_END_INDEX = re.compile(rb" +(\d{4})\s*\)(\))?")
_HEX = np.full(256, -1, np.int8)
_HEX[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]
_HEX[list(b" \t\r\n")] = -2
_MOST_DIGITS = 8


@dataclass(frozen=True)
class Section:
    path: Path
    content: Content
    index: int  # from 2000 it is binary, and from 3000 in double precision
    header: list[bytes]
    place: int
    body: slice
    order: str = "<"
    has_bracket: bool = True  # whether a binary body ends with one

    @property
    def kind(self) -> int:
        return self.index % 1000

    def error(self, cause: str) -> DamagedFileError:
        return damaged(self.path, f"section {self.index} at byte {self.place} {cause}")

    def numbers(self, least: int, base: int = 16) -> list[int]:
        try:
            numbers = [int(word, base) for word in self.header]
        except ValueError:
            numbers = []
        if len(numbers) < least or not all(0 <= number < 2**31 for number in numbers):
            raise self.error("has a header that makes no sense")
        return numbers

    def reals(self, rows: int, columns: int) -> Array:
        if self.index >= 2000:
            values = self._binary(f"f{4 if self.index < 3000 else 8}")
            self.check_end(rows * columns * values.itemsize)
            return values[: rows * columns].reshape(rows, columns).astype(values.dtype.type)
        try:
            values = numbers_in(self.content[self.body])
        except NotANumberError:
            raise self.error("has words that are not numbers") from None
        if len(values) != rows * columns:
            raise self.error(f"has {len(values)} numbers, not {rows * columns}")
        return values.reshape(rows, columns)

    def integers(self) -> Array:
        """Of a binary section there may be one too many, so `check_count` must follow."""
        if self.index >= 2000:
            return self._binary("i4").astype(np.int32)
        digits = _HEX[np.frombuffer(b" " + self.content[self.body] + b" ", np.uint8)]
        edges = np.flatnonzero((digits[1:] >= 0) != (digits[:-1] >= 0)) + 1
        starts, lengths = edges[::2], edges[1::2] - edges[::2]
        if (digits == -1).any() or lengths.max(initial=0) > _MOST_DIGITS:
            raise self.error("has words that are not hexadecimal numbers")
        values = np.zeros(len(starts), np.int32)
        for place in range(lengths.max(initial=0)):
            more = values << 4 | digits.take(starts + place, mode="clip")
            values = np.where(place < lengths, more, values)
        return values

    def check_count(self, used: int, found: int) -> None:
        if self.index >= 2000:
            self.check_end(4 * used)
        elif used != found:
            raise self.error(f"has {found} numbers, not {used}")

    def check_end(self, size: int) -> None:
        end = self.body.start + size
        rest = self.content[end : min(self.body.stop, end + 99)]
        if not re.fullmatch(rb"\s*\)\s*" if self.has_bracket else rb"\s+|\s*\)\s*", rest):
            raise self.error(
                "is not as long as its header says, as happens to a binary file "
                "that is copied or committed as text"
            )

    def _binary(self, code: str) -> Array:
        data, dtype = self.content[self.body], np.dtype(self.order + code)
        return np.frombuffer(data, dtype, len(data) // dtype.itemsize)


def head_of(path: Path, size: int) -> bytes:
    with mapped(path) as content:
        if content[:2] != GZIP:
            return content[:size]
        try:
            return zlib.decompressobj(31).decompress(content[:size], size)
        except zlib.error:
            raise damaged(path, "it cannot be unpacked") from None


def check_closed(path: Path, content: Content) -> None:
    if not content[-200:].rstrip(b" \t\r\n\0").endswith(b")"):
        raise damaged(path, "it is cut short: its last section is not closed")


@contextmanager
def opened(path: Path) -> Iterator[Content]:
    with mapped(path) as stored:
        content: Content = stored
        if stored[:2] == GZIP:
            try:
                content = igzip.decompress(stored[:])
            except (EOFError, gzip.BadGzipFile, isal_zlib.error):  # type: ignore[misc]
                raise damaged(path, "it is cut short, or cannot be unpacked") from None
        check_closed(path, content)
        yield content


def sections(path: Path, content: Content, kinds: Collection[int]) -> Iterator[Section]:
    """Of the given kinds only. The others hold Scheme, whose brackets cannot be counted, since
    Fluent does not escape its strings. So they end where a line starts like a section."""
    at, order, marker = 0, "<", -1
    while True:
        if not (start := _START.match(content, at)):
            if not (line := _LINE_START.search(content, at)):
                return
            at = line.end()
            continue
        index, place, at = int(start[1]), start.start(1) - 1, start.end()
        is_binary, kind = 2000 <= index < 4000, index % 1000
        is_wanted = kind in kinds and (is_binary or index == kind)
        if index in (COMMENT, DIMENSIONS):
            if word := _WORD.match(content, at):
                at = word.end()
                if is_wanted:
                    yield Section(path, content, index, [word[1] or word[2] or b""], place, _NONE)
            continue
        header = _HEADER.match(content, at)
        words = header[1].split() if header else []
        if index == MACHINE and words:
            order = "<" if words[0] == _LITTLE_ENDIAN else ">"
        body, has_bracket = _NONE, True
        if header and (is_wanted or index == MACHINE):
            at = header.end()
        if is_binary and not (header and header[2] == b")"):
            if marker < at:
                marker = _find_end(content, at, at + _known_size(index, words))
            end = _END_INDEX.match(content, min(marker + len(_END), len(content)))
            if end and int(end[1]) == index:
                body, at, has_bracket = slice(at, marker), end.end(), not end[2]
            elif is_wanted:
                raise damaged(path, f"section {index} at byte {place} has no end")
        elif is_wanted and header and header[2] == b"(" and kind not in ZONE_NAMES:
            if (close := content.find(b")", at)) < 0:
                raise damaged(path, f"section {index} at byte {place} has no end")
            body, at = slice(at, close), close + 1
            at += content[at : at + 1] == b")"
        elif is_wanted and content[at : at + 2] == b"))":
            at += 2
        if is_wanted and header:
            yield Section(path, content, index, words, place, body, order, has_bracket)


def _find_end(content: Content, start: int, likely: int) -> int:
    found = content.find(_END, likely, likely + 99) if likely < len(content) else -1
    if found < 0:
        found = content.find(_END, start)
    return len(content) if found < 0 else found


def _known_size(index: int, header: list[bytes]) -> int:
    """Lets the search for a section's end pass over values that may never be read."""
    if index % 1000 != VALUES or len(header) != 7 or not all(w.isdigit() for w in header):
        return 0
    count = int(header[2]) * (int(header[6]) - int(header[5]) + 1)
    return max(count, 0) * (4 if index < 3000 else 8)
