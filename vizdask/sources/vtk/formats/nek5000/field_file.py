"""One of Nek5000's field files: a header, the numbers of its elements, and their values."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import Place
from vizdask.sources.vtk.file_format import damaged, mapped

MESH, VELOCITY, PRESSURE = "mesh", "Velocity", "Pressure"

_TEXT_BYTES, _HEADER_BYTES, _OLD_TEXT_BYTES = 132, 136, 80
_HEADER = re.compile(
    rb"#std\s+([48])\s+(\d{1,3})\s+(\d{1,3})\s+(\d{1,3})\s+(\d+)\s+(\d+)"
    rb"\s*([-+]?\d*\.\d+(?:[eE][-+]?\d+)?)\s+\S+\s+\d+\s+(\d+) ?"
    rb"(X?)(U?)(P?)(T?)(?:S ?(\d\d?))?(?![^\s\0])(?:\s+[-+.\dEe]+\s+(T))?"
)
_OLD_HEADER = re.compile(
    rb" *(\d+) +(\d+) +(\d+) +(\d+) *(-?\d*\.\d+E[-+]\d\d) *[\d*]+ ([XYZUPTS\d ]{,30})"
)
_ORDERS = {np.array(6.54321, f"{order}f4").tobytes(): order for order in "<>"}


@dataclass(frozen=True)
class FieldFile:
    path: Path
    dtype: np.dtype[np.floating]
    shape: tuple[int, ...]  # of an element's points, with x last
    elements: int
    all_elements: int
    time: float
    components: dict[str, int]  # in the order of the file
    file_count: int = 1
    has_gauss_pressure: bool = False  # on its own, coarser points, as in restart files of PnPn-2

    def check(self) -> None:
        with mapped(self.path) as content:
            self._check(len(content))

    def numbers(self) -> Array:
        return self._array(np.dtype("i4").newbyteorder(self.dtype.byteorder), _HEADER_BYTES, 1)

    def values(self, name: str) -> Array:
        """(elements, components, z, y, x)"""
        shape = self.components[name], *self.shape
        values = self._array(self.dtype, self._offset(self._first(name)), math.prod(shape))
        return values.reshape(self.elements, *shape)

    def _first(self, name: str) -> int:
        return sum(list(self.components.values())[: list(self.components).index(name)])

    def _offset(self, components: int) -> int:
        per_element = 4 + components * math.prod(self.shape) * self.dtype.itemsize
        return _HEADER_BYTES + self.elements * per_element

    def _check(self, size: int) -> None:
        if size < (needed := self._offset(sum(self.components.values()))):
            raise damaged(self.path, f"it is cut short: it has {size} of {needed} bytes")

    def _array(self, dtype: np.dtype[np.generic], start: int, per_element: int) -> Array:
        with mapped(self.path) as content:
            self._check(len(content))
            count = self.elements * per_element
            return np.frombuffer(content, dtype, count, start).astype(dtype.newbyteorder("="))


class OldFieldFile(FieldFile):
    """A binary .fld file. It has its elements in order, each with all its values."""

    def numbers(self) -> Array:
        self.check()
        return np.arange(1, self.elements + 1)

    def values(self, name: str) -> Array:
        shape, first = (sum(self.components.values()), *self.shape), self._first(name)
        values = self._array(self.dtype, self._offset(0), math.prod(shape))
        return values.reshape(self.elements, *shape)[:, first : first + self.components[name]]

    def _offset(self, components: int) -> int:
        return _OLD_TEXT_BYTES + 4 + 4 * self.elements * components * math.prod(self.shape)


def read_header(path: Path) -> FieldFile:
    with mapped(path) as content:
        head, size = content[:_HEADER_BYTES], len(content)
    if old := _OLD_HEADER.match(head[:_OLD_TEXT_BYTES]):
        return _old_header(path, old, head[_OLD_TEXT_BYTES : _OLD_TEXT_BYTES + 4], size)
    found, order = _HEADER.match(head[:_TEXT_BYTES]), _ORDERS.get(head[_TEXT_BYTES:])
    if not found or not order:
        raise damaged(path, "it does not start like a Nek5000 field file")
    width, x, y, z, elements, in_all = map(int, found.groups()[:6])
    _check_sizes(path, (z, y, x), elements, in_all)
    return FieldFile(
        path,
        np.dtype(f"{order}f{width}"),
        (z, y, x),
        elements,
        in_all,
        float(found[7]),
        _components(b"".join(found.groups()[8:12]), z > 1, int(found[13] or 0)),
        file_count=1 if elements == in_all else int(found[8]),
        has_gauss_pressure=bool(found[14]) and min(x, y) > 3,
    )


def _old_header(path: Path, found: re.Match[bytes], mark: bytes, size: int) -> FieldFile:
    if mark not in _ORDERS:
        raise Place(path).error(
            "this is a Nek5000 .fld file as text, which vizdask cannot read. "
            "Restart from it with parameter 66 set to 6, which writes .f00001 files."
        )
    elements, x, y, z = map(int, found.groups()[:4])
    _check_sizes(path, (z, y, x), elements - 1, elements)
    scalars = 0
    if re.search(rb"\d", found[6]):  # versions differ in how they list them, so the size must tell
        stored = math.ceil((size - _OLD_TEXT_BYTES - 4) / (4 * elements * x * y * z))
        scalars = min(stored - sum(_components(found[6], z > 1, 0).values()), 99)
    components, dtype = _components(found[6], z > 1, scalars), np.dtype(f"{_ORDERS[mark]}f4")
    return OldFieldFile(path, dtype, (z, y, x), elements, elements, float(found[5]), components)


def _check_sizes(path: Path, shape: tuple[int, ...], elements: int, in_all: int) -> None:
    if min(shape[1:]) < 2 or shape[0] < 1 or max(shape) > 64 or not 0 <= elements <= in_all:
        raise damaged(path, "its header gives impossible numbers of points or elements")


def _components(tags: bytes, is_solid: bool, scalars: int) -> dict[str, int]:
    sizes = {MESH: 2 + is_solid, VELOCITY: 2 + is_solid, PRESSURE: 1, "Temperature": 1}
    named = dict(size for size, tag in zip(sizes.items(), b"XUPT", strict=True) if tag in tags)
    return named | {f"S{number + 1:02}": 1 for number in range(scalars)}
