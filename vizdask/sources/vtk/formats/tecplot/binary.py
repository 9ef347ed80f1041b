"""Tecplot's binary form, .plt: where the data of each zone lies."""

import math
import mmap
import struct
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import DamagedFileError, Place
from vizdask.sources.vtk.file_format import mapped
from vizdask.sources.vtk.formats.tecplot.header import (
    ADVICE,
    ZONE_MARKS,
    Cursor,
    Extras,
    read_headers,
)
from vizdask.sources.vtk.formats.tecplot.zones import CORNERS, TecplotFile, Zone, ZoneData

_TYPES = {1: "f4", 2: "f8", 3: "i4", 4: "i2", 5: "u1", 6: "bit"}
_SIDES = {"triangle": 3, "quadrilateral": 4, "tetrahedron": 4, "brick": 6}


@dataclass
class _Places:
    """Where a zone's arrays start in the file."""

    values: dict[int, tuple[int, str, int]] = field(default_factory=dict)  # with type and stride
    lists: list[tuple[int, int]] = field(default_factory=list)  # with length


class BinaryFile(TecplotFile):
    def __init__(self, path: Path, content: mmap.mmap) -> None:
        super().__init__(path)
        cursor = Cursor(path, content)
        self._order, self._version, self.kind = cursor.order, cursor.version, cursor.kind
        self.zones, self._extras = read_headers(cursor)
        start = cursor.place
        try:
            self._is_fully_padded = False
            self._places = self._find_data(cursor)
        except DamagedFileError as error:
            if not any(zone.kind == "ordered" and zone.on_cells for zone in self.zones):
                raise
            cursor.place, self._is_fully_padded = start, True
            try:
                self._places = self._find_data(cursor)
            except DamagedFileError:
                raise error from None

    def load(self, zone: Zone, variables: Collection[int], with_lists: bool) -> ZoneData:
        places = self._places[zone.number]
        with mapped(self.path) as content:
            values = {v: self._values(content, zone, v) for v in variables}
            lists = [
                self._array(content, zone, start, "i4", 4, length).astype(np.int64)
                for start, length in places.lists * with_lists
            ]
        if len(lists) == 1 and self._version < 105:
            lists[0] -= 1
        if lists and zone.kind == "polyhedron" and not self._extras[zone.number].is_wide:
            lists[0] = np.diff(lists[0])
        return ZoneData(values, lists)

    def _values(self, content: mmap.mmap, zone: Zone, variable: int) -> Array:
        start, kind, stride = self._places[zone.number].values[variable]
        shape = self._stored_shape(zone, variable)
        if kind == "bit":
            packed = self._array(content, zone, start, "u1", 1, -(-math.prod(shape) // 8))
            values = np.unpackbits(packed, count=math.prod(shape), bitorder="little")
        else:
            values = self._array(content, zone, start, kind, stride, math.prod(shape))
        if len(shape) == 1:
            return values
        cells = tuple(slice(max(count - 1, 1)) for count in zone.shape[::-1])
        return values.reshape(shape[::-1])[cells].ravel()

    def _array(
        self, content: mmap.mmap, zone: Zone, start: int, kind: str, stride: int, count: int
    ) -> Array:
        dtype = np.dtype(self._order + kind)
        if count and start + stride * (count - 1) + dtype.itemsize > len(content):
            raise self.fault(zone, "it is cut short")
        if not count:
            return np.empty(0, kind)
        return np.ndarray(count, dtype, content, start, (stride,)).astype(kind)

    def _stored_shape(self, zone: Zone, variable: int) -> tuple[int, ...]:
        """An ordered zone's cell values are padded to the shape of its points.

        Tecplot's library leaves the last layer out, and its guide says that it does not.
        """
        if zone.kind != "ordered" or variable not in zone.on_cells:
            return (zone.count(variable),)
        shape = list(zone.shape)
        if not self._is_fully_padded and max(shape) > 1:
            shape[max(axis for axis in range(3) if shape[axis] > 1)] -= 1
        return tuple(shape)

    def _find_data(self, cursor: Cursor) -> list[_Places]:
        found = []
        for zone, extras in zip(self.zones, self._extras, strict=True):
            if cursor.mark() not in ZONE_MARKS:
                raise cursor.fault(f"the data of zone {zone.number + 1} does not start here")
            types = self._read_sharing(cursor, zone)
            self.trace_sharing(zone)
            places = _Places(self._find_values(cursor, zone, types))
            if self._version < 100 and zone.kind != "ordered":
                zone.cells_from = zone.number - 1 if cursor.integer() else None
                self.trace_sharing(zone)
            if self.stores_cells(zone):
                places.lists = self._find_lists(cursor, zone, extras)
            found.append(places)
        if cursor.rest() > 8:
            raise cursor.fault("it goes on after its last zone")
        return found

    def _read_sharing(self, cursor: Cursor, zone: Zone) -> list[str]:
        count = len(zone.variables)
        if self._version < 100:
            repeated = cursor.integers(cursor.count())
            zone.shared = {v - 1: zone.number - 1 for v in repeated if 1 <= v <= count}
        types = cursor.integers(count)
        if not _TYPES.keys() >= set(types):
            raise cursor.fault(f"zone {zone.number + 1} has an unknown type of number")
        if self._version >= 105:
            flags = cursor.integers(count if cursor.integer() else 0)
            zone.passive = {variable for variable, flag in enumerate(flags) if flag}
        if self._version >= 100:
            sources = cursor.integers(count if cursor.integer() else 0)
            zone.shared = {v: source for v, source in enumerate(sources) if source != -1}
            zone.cells_from = None if (source := cursor.integer()) == -1 else source
        if self._version >= 103:
            cursor.skip(16 * len(zone.stored))  # least and greatest values
        return [_TYPES[kind] for kind in types]

    def _find_values(
        self, cursor: Cursor, zone: Zone, types: list[str]
    ) -> dict[int, tuple[int, str, int]]:
        widths = {v: 0 if types[v] == "bit" else int(types[v][1]) for v in zone.stored}
        found, row = {}, sum(widths.values())
        if zone.is_by_point and (zone.on_cells or not all(widths.values())):
            raise Place(self.path).error(f"zone {zone.number + 1} cannot be unpacked. {ADVICE}")
        for variable, width in widths.items():
            found[variable] = cursor.place, types[variable], row if zone.is_by_point else width
            count = 1 if zone.is_by_point else math.prod(self._stored_shape(zone, variable))
            cursor.skip(width * count or -(-count // 8))
        if zone.is_by_point:
            cursor.skip(row * (zone.points - 1))
        return found

    def _find_lists(self, cursor: Cursor, zone: Zone, extras: Extras) -> list[tuple[int, int]]:
        lengths = zone.list_lengths()
        if zone.kind == "polyhedron" and not extras.is_wide:
            lengths[0] += 1  # offsets
        found = [(cursor.skip(4 * length), length) for length in lengths]
        if extras.boundary_faces:
            cursor.skip(4 * (extras.boundary_faces + 1))
            cursor.skip(extras.boundary_connections * (8 if self._version >= 112 else 6))
        if extras.has_raw_neighbours and zone.kind in CORNERS:
            cursor.skip(4 * zone.cells * _SIDES.get(zone.kind, 0))
        is_global, is_to_many = divmod(extras.neighbour_mode, 2)
        left = extras.neighbours
        if not is_to_many:
            cursor.skip(4 * left * (3 + is_global))
        while is_to_many and left > 0:
            (others,) = struct.unpack(f"{self._order}12xi", cursor.take(16))
            cursor.skip(4 * others * (1 + is_global))
            left -= max(others, 1)
        return found
