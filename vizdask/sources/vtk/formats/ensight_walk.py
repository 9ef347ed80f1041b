"""Stepping through EnSight's files to see that they are whole. VTK reads on past their end.

Whatever is not understood here ends the walk, and is left to VTK.
"""

import math
import mmap
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Literal

from vizdask.sources.vtk.file_format import damaged, mapped

_LINE_BYTES = 80


@dataclass
class Geometry:
    is_text: bool
    mark_bytes: int  # around each of Fortran's records
    order: Literal["little", "big"] = "little"
    counts: dict[tuple[int, str], int] = field(default_factory=dict)  # by part and section


class _Walk:
    def __init__(self, path: Path, content: mmap.mmap, geometry: Geometry) -> None:
        self._path, self._content, self._geometry = path, content, geometry

    def is_over(self) -> bool:
        place = self._content.tell()
        rest = self._content[place : place + 4096]
        return not (rest.strip() if self._geometry.is_text else rest)

    def words(self) -> list[str]:
        line = self._line() if self._geometry.is_text else self._record(_LINE_BYTES)
        return line.partition(b"\0")[0].decode("latin-1").lower().split()

    def numbers(self, count: int) -> list[int]:
        if self._geometry.is_text:
            words: list[bytes] = []
            while len(words) < count:
                words += self._line().split()
            return [int(word) for word in words]
        record, order = self._record(4 * count), self._geometry.order
        return [int.from_bytes(record[at : at + 4], order) for at in range(0, len(record), 4)]

    def skip(self, rows: int, values: int | None = None) -> None:
        if not self._geometry.is_text:
            self._advance(4 * (rows if values is None else values))
        elif sum(line[-1:] == b"\n" for line in islice(iter(self._content.readline, b""), rows)) < (
            rows - self._ends_whole()
        ):
            raise damaged(self._path, "it is cut short")

    def _ends_whole(self) -> bool:
        """A last line may lack its end if it is as long as the one before."""
        lines = self._content[-4096:].split(b"\n")
        return len(lines) > 1 and len(lines[-1]) >= len(lines[-2].rstrip())

    def _line(self) -> bytes:
        if not (line := self._content.readline()):
            raise damaged(self._path, "it is cut short")
        return line

    def _record(self, size: int) -> bytes:
        start = self._advance(size)
        return self._content[start : start + size]

    def _advance(self, size: int) -> int:
        start = self._content.tell() + self._geometry.mark_bytes
        end = start + size + self._geometry.mark_bytes
        if end > len(self._content):
            raise damaged(self._path, "it is cut short")
        self._content.seek(end)
        return start


@lru_cache(maxsize=8)
def walk_geometry(path: Path, version: object) -> Geometry:
    with mapped(path) as content:
        head = content[:1000].lower()
        is_fortran = head[4:].startswith(b"fortran binary")
        geometry = Geometry(not is_fortran and not head.startswith(b"c binary"), 4 * is_fortran)
        if _holds_steps(path, content):
            return geometry
        walk = _Walk(path, content, geometry)
        with suppress(ValueError, LookupError):
            for _ in range(2 if geometry.is_text else 3):
                walk.words()
            node_ids, cell_ids = (walk.words()[-1] in ("given", "ignore") for _ in range(2))
            _walk_parts(walk, geometry, node_ids, cell_ids)
        if not geometry.counts and len(content) < 1000:
            raise damaged(path, "it is cut short: it has no parts")
    return geometry


def _walk_parts(walk: _Walk, geometry: Geometry, node_ids: bool, cell_ids: bool) -> None:
    part = points = cells = 0
    while not walk.is_over():
        key, *options = walk.words()
        if key == "extents":
            walk.skip(3, 6)
        elif key == "part":
            part = walk.numbers(1)[0]
            if part >= 1 << 24:  # only the part's number tells the byte order
                geometry.order, part = "big", int.from_bytes(part.to_bytes(4, "little"))
            walk.words()
        elif key == "coordinates":
            points = geometry.counts[part, key] = walk.numbers(1)[0]
            for _ in range(3 + node_ids):
                walk.skip(points)
        elif key == "block":
            shape = walk.numbers(3)
            if "range" in options:
                ends = walk.numbers(6)
                shape = [high - low + 1 for low, high in zip(ends[::2], ends[1::2], strict=True)]
            points, cells = math.prod(shape), math.prod(max(count - 1, 1) for count in shape)
            geometry.counts |= {(part, "block point"): points, (part, "block cell"): cells}
            axes = shape if "rectilinear" in options else [points] * 3
            for count in ([3, 3] if "uniform" in options else axes) + [points] * (
                "iblanked" in options
            ):
                walk.skip(count)
        elif key in ("ghost_flags", "node_ids", "element_ids"):
            walk.skip(points if key == "node_ids" else cells)
        else:
            kind = re.fullmatch(r"(?:g_)?(?:(point)|(nsided)|(nfaced)|[a-z]+(\d+))", key)
            if not kind:
                return
            rows = geometry.counts[part, key] = walk.numbers(1)[0]
            if cell_ids:
                walk.skip(rows)
            if kind[3]:
                rows = sum(walk.numbers(rows))
            is_listed = kind[2] or kind[3]
            walk.skip(rows, sum(walk.numbers(rows)) if is_listed else rows * int(kind[4] or 1))


def walk_variable(path: Path, geometry: Geometry, components: int, association: str) -> None:
    with mapped(path) as content, suppress(ValueError, LookupError):
        if _holds_steps(path, content) or not geometry.counts:
            return
        walk, part = _Walk(path, content, geometry), 0
        walk.words()
        while not walk.is_over():
            key, *options = walk.words()
            if key == "part":
                part = walk.numbers(1)[0]
                continue
            if geometry.is_text and walk.is_over() and (part, key) not in geometry.counts:
                raise damaged(path, "it is cut short")
            count = geometry.counts[part, f"block {association}" if key == "block" else key]
            if "undef" in options:
                walk.skip(1)
            if "partial" in options:
                walk.skip(count := walk.numbers(1)[0])
            for _ in range(components):
                walk.skip(count)


def _holds_steps(path: Path, content: mmap.mmap) -> bool:
    if b"BEGIN TIME STEP" not in content[:200]:
        return False
    if not re.search(rb"END TIME STEP|FILE_INDEX", content[-100:]):
        raise damaged(path, "it is cut short: its last step has no end")
    return True
