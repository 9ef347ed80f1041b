"""ADF, the older container of CGNS files. No library for Python reads it without a compiler."""

import math
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.vtk.file_format import damaged, mapped
from vizdask.sources.vtk.formats.cgns.node import LINK, MOST_LINKS, Node, text

SIGNATURE = b"ADF"

_BLOCK_BYTES = 4096
_HEADER_BYTES, _NODE_BYTES, _ENTRY_BYTES, _POINTER_BYTES = 186, 246, 44, 12
_LEAD_BYTES = 16  # a table or chunk starts with a tag and a pointer to its end
_TYPES = {"I4": "i4", "I8": "i8", "U4": "u4", "U8": "u8", "R4": "f4", "R8": "f8"}
_TYPES |= {"C1": "i1", "B1": "u1", LINK: "i1"}


class AdfFile:
    def __init__(self, path: Path, files: ExitStack) -> None:
        self.path, self.files = path, files
        self.content = files.enter_context(mapped(path))
        self._linked: dict[Path, AdfFile] = {}
        self._header = self.take(0, _HEADER_BYTES)
        self.order = ">" if self._header[100:101] == b"B" else "<"
        self.is_wide = self._header[25:26] == b"B"  # then sizes and pointers are binary
        if self.pointer(self._header[146:158]) >= len(self.content):
            raise damaged(path, "it is cut short")

    def root(self) -> "AdfNode":
        return AdfNode(self, self.pointer(self._header[134:146]))

    def take(self, start: int, size: int, tag: bytes = b"") -> bytes:
        if size < 0 or start + size > len(self.content):
            raise damaged(self.path, f"it is cut short, or damaged at byte {start}")
        if self.content[start : start + len(tag)] != tag:
            raise damaged(self.path, f"at byte {start} the mark {tag.decode()} is missing")
        return self.content[start : start + size]

    def hexadecimal(self, digits: bytes) -> int:
        if not re.fullmatch(rb"[\da-fA-F]+", digits):
            raise damaged(self.path, f"it has {digits!r} in place of a number")
        return int(digits, 16)

    def size(self, stored: bytes) -> int:
        if self.is_wide:
            return int.from_bytes(stored, "big" if self.order == ">" else "little")
        return self.hexadecimal(stored)

    def pointer(self, stored: bytes) -> int:
        return self.size(stored[:8]) * _BLOCK_BYTES + self.size(stored[8:])

    def linked(self, name: str) -> "AdfFile":
        path = self.path.parent / name
        if path not in self._linked:
            self._linked[path] = AdfFile(path, self.files)
        return self._linked[path]


class AdfNode(Node):
    def __init__(self, file: AdfFile, place: int, links: int = 0) -> None:
        self._file, self._header = file, file.take(place, _NODE_BYTES, b"NoDe")
        self.path, self.name = file.path, text(self._header[4:36])
        self.label, self.type = text(self._header[36:68]), text(self._header[96:128])[:2].upper()
        if self.type == LINK:
            target = self._target(links)
            self._file, self._header = target._file, target._header
            self.label, self.type = target.label, target.type

    def _target(self, links: int) -> "AdfNode":
        name, _, address = text(self.data().tobytes()).rpartition(">")
        file = self._file.linked(name) if name else self._file
        node = file.root()
        for level in filter(None, address.split("/")):
            place = dict(node._entries()).get(level)
            if place is None or links >= MOST_LINKS:
                raise self.error(f"is a link to '{address}', which is missing")
            node = AdfNode(file, place, links + 1)
        return node

    def _entries(self) -> Iterator[tuple[str, int]]:
        file = self._file
        if count := file.hexadecimal(self._header[68:76]):
            size = _LEAD_BYTES + count * _ENTRY_BYTES
            table = file.take(file.pointer(self._header[84:96]), size, b"SNTb")
            for at in range(_LEAD_BYTES, size, _ENTRY_BYTES):
                yield text(table[at : at + 32]), file.pointer(table[at + 32 : at + _ENTRY_BYTES])

    def list_children(self) -> Iterator[Node]:
        return (AdfNode(self._file, place) for _, place in self._entries())

    def data(self) -> Array:
        file, header = self._file, self._header
        axes = min(file.hexadecimal(header[128:130]), 12)
        shape = [file.size(header[at : at + 8]) for at in range(130, 130 + 8 * axes, 8)]
        chunks = file.hexadecimal(header[226:230])
        if self.type not in _TYPES or not axes or not chunks or not all(shape):
            return np.empty(0)
        dtype, starts = np.dtype(file.order + _TYPES[self.type]), [file.pointer(header[230:242])]
        if chunks > 1:
            size = _LEAD_BYTES + 2 * _POINTER_BYTES * chunks
            table = file.take(starts[0], size, b"DCtb")
            places = range(_LEAD_BYTES, size, 2 * _POINTER_BYTES)
            starts = [file.pointer(table[at : at + _POINTER_BYTES]) for at in places]
        left, parts = math.prod(shape) * dtype.itemsize, []
        for start in starts if left <= len(file.content) else ():
            end = file.pointer(file.take(start, _LEAD_BYTES, b"DaTa")[4:])
            parts.append(file.take(start + _LEAD_BYTES, min(left, end - start - _LEAD_BYTES)))
            left -= len(parts[-1])
        if left:
            raise self.error("has fewer values than it should")
        return np.frombuffer(b"".join(parts), dtype).reshape(shape[::-1]).astype(dtype.type)
