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

_TEXT_BYTES, _HEADER_BYTES = 132, 136
_HEADER = re.compile(
    rb"#std\s+([48])\s+(\d{1,3})\s+(\d{1,3})\s+(\d{1,3})\s+(\d+)\s+(\d+)"
    rb"\s*([-+]?\d*\.\d+(?:[eE][-+]?\d+)?)\s+\S+\s+\d+\s+(\d+) ?"
    rb"(X?)(U?)(P?)(T?)(?:S ?(\d\d?))?(?![^\s\0])(?:\s+[-+.\dEe]+\s+(T))?"
)
_OLD_HEADER = re.compile(rb"[\s\d]{12,}-?\d*\.\d+")
_ORDERS = {np.array(6.54321, f"{order}f4").tobytes(): order for order in "<>"}


@dataclass(frozen=True)
class FieldFile:
    path: Path
    dtype: np.dtype[np.floating]
    shape: tuple[int, ...]  # of an element's points, with x last
    elements: int
    all_elements: int
    time: float
    file_count: int
    components: dict[str, int]  # in the order of the file
    has_gauss_pressure: bool  # on its own, coarser points, as restart files of PnPn-2 have it

    def check(self) -> None:
        with mapped(self.path) as content:
            self._check(len(content))

    def numbers(self) -> Array:
        return self._array(np.dtype("i4").newbyteorder(self.dtype.byteorder), _HEADER_BYTES, 1)

    def values(self, name: str) -> Array:
        """(elements, components, z, y, x)"""
        before = list(self.components.values())[: list(self.components).index(name)]
        shape = self.components[name], *self.shape
        values = self._array(self.dtype, self._offset(sum(before)), math.prod(shape))
        return values.reshape(self.elements, *shape)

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


def read_header(path: Path) -> FieldFile:
    with mapped(path) as content:
        head = content[:_HEADER_BYTES]
    if _OLD_HEADER.match(head):
        raise Place(path).error(
            "this is Nek5000's old .fld format, which vizdask cannot read. "
            "Restart from it with parameter 66 set to 6, which writes .f00001 files."
        )
    found, order = _HEADER.match(head[:_TEXT_BYTES]), _ORDERS.get(head[_TEXT_BYTES:])
    if not found or not order:
        raise damaged(path, "it does not start like a Nek5000 field file")
    width, x, y, z, elements, in_all = map(int, found.groups()[:6])
    if min(x, y) < 2 or z < 1 or max(x, y, z) > 64 or elements > in_all:
        raise damaged(path, "its header gives impossible numbers of points or elements")
    sizes = {MESH: 2 + (z > 1), VELOCITY: 2 + (z > 1), PRESSURE: 1, "Temperature": 1}
    tags = zip(sizes.items(), found.groups()[8:12], strict=True)
    components = dict(size for size, tag in tags if tag)
    components |= {f"S{number + 1:02}": 1 for number in range(int(found[13] or 0))}
    return FieldFile(
        path,
        np.dtype(f"{order}f{width}"),
        (z, y, x),
        elements,
        in_all,
        float(found[7]),
        1 if elements == in_all else int(found[8]),
        components,
        bool(found[14]) and min(x, y) > 3,
    )
