"""The header of a .plt file. Each version of the format has added to it."""

import mmap
import re
import struct
from dataclasses import dataclass
from pathlib import Path

from vizdask.errors import DamagedFileError, Place
from vizdask.sources.vtk.file_format import damaged
from vizdask.sources.vtk.formats.solver_text import name_in
from vizdask.sources.vtk.formats.tecplot.zones import (
    FILE_TYPES,
    STATIC,
    UNASSIGNED,
    ZONE_TYPES,
    Zone,
)

ADVICE = "Save it from Tecplot as .plt or as text (.dat), or export it as CGNS."
ZONE_MARKS = (299.0, 298.0)
_END, _GEOMETRY, _TEXT, _LABELS, _USER, _AUXILIARY, _OF_VARIABLE = 357, 399, 499, 599, 699, 799, 899
_OLD_ELEMENTS = ("triangle", "quadrilateral", "tetrahedron", "brick", "lineseg")


@dataclass
class Extras:
    """What else the header says of a zone's data."""

    is_wide: bool = False  # whether faces are counted in 64 bits, and have sizes for offsets
    has_raw_neighbours: bool = False
    neighbours: int = 0
    neighbour_mode: int = 0
    boundary_faces: int = 0
    boundary_connections: int = 0


class Cursor:
    """It starts by reading what kind of file this is."""

    def __init__(self, path: Path, content: mmap.mmap) -> None:
        self._path, self._content, self.place = path, content, 0
        version = re.fullmatch(rb"#!TDV(\d\d+) ?", self.take(8))
        self.version = int(version[1]) if version else 0
        if not (71 <= self.version <= 75 or 100 <= self.version <= 113 or self.version == 191):
            raise Place(path).error(f"this version of binary Tecplot cannot be read. {ADVICE}")
        self.order = "<" if self.take(4)[0] else ">"
        self.kind = self.choice(FILE_TYPES, "file") if self.version >= 109 else "full"

    def fault(self, cause: str) -> DamagedFileError:
        return damaged(self._path, f"at byte {self.place}, {cause}")

    def rest(self) -> int:
        return len(self._content) - self.place

    def skip(self, size: int) -> int:
        if not 0 <= size <= self.rest():
            raise self.fault("it is cut short, or a size in it is wrong")
        self.place += size
        return self.place - size

    def take(self, size: int) -> bytes:
        return self._content[self.skip(size) : self.place]

    def integers(self, count: int) -> tuple[int, ...]:
        content = self.take(4 * count)
        return struct.unpack(f"{self.order}{count}i", content)

    def integer(self) -> int:
        return self.integers(1)[0]

    def count(self, code: str = "i") -> int:
        (count,) = struct.unpack(self.order + code, self.take(struct.calcsize(code)))
        if count < 0:
            raise self.fault("a count is negative")
        return int(count)

    def choice(self, kinds: tuple[str, ...], what: str) -> str:
        if (number := self.integer()) not in range(len(kinds)):
            raise self.fault(f"the type of {what} {number} is not one that can be read")
        return kinds[number]

    def mark(self) -> float:
        return float(struct.unpack(f"{self.order}f", self.take(4))[0])

    def text(self) -> str:
        return name_in(bytes(code & 0xFF for code in iter(self.integer, 0)))

    def skip_pair(self) -> None:
        self.text(), self.integer(), self.text()


def read_headers(cursor: Cursor) -> tuple[list[Zone], list[Extras]]:
    cursor.text()
    variables = tuple(cursor.text() for _ in range(cursor.count()))
    zones: list[Zone] = []
    extras: list[Extras] = []
    while (mark := cursor.mark()) != _END:
        if mark not in ZONE_MARKS:
            _skip_record(cursor, mark)
            continue
        zones.append(Zone(len(zones), variables, cursor.text().strip('"')))
        extras.append(Extras(is_wide=mark == ZONE_MARKS[1]))
        if cursor.version < 100:
            _read_old_zone(cursor, zones[-1])
        else:
            _read_zone(cursor, zones[-1], extras[-1])
    return zones, extras


def _read_old_zone(cursor: Cursor, zone: Zone) -> None:
    packing = cursor.choice(("block", "point", "feblock", "fepoint"), "packing")
    zone.is_by_point = packing.endswith("point")
    cursor.skip(4)  # colour
    if packing.startswith("fe"):
        zone.points, zone.cells = cursor.count(), cursor.count()
        zone.kind = cursor.choice(_OLD_ELEMENTS, "element")
    else:
        zone.order((cursor.count(), cursor.count(), cursor.count()))


def _read_zone(cursor: Cursor, zone: Zone, extras: Extras) -> None:
    version = cursor.version
    cursor.skip(4 * (version >= 107))  # parent
    if version >= 106:
        strand, zone.time = struct.unpack(f"{cursor.order}id", cursor.take(12))
        zone.strand = strand + 1 if strand >= 0 else STATIC if strand == -1 else UNASSIGNED
    cursor.skip(4)  # colour
    zone.kind = cursor.choice(ZONE_TYPES, "zone")
    zone.is_by_point = version < 112 and cursor.integer() != 0
    locations = cursor.integers(len(zone.variables) if cursor.integer() else 0)
    zone.on_cells = {variable for variable, location in enumerate(locations) if location}
    extras.has_raw_neighbours = version >= 108 and cursor.integer() != 0
    extras.neighbours = cursor.count()
    if extras.neighbours:
        extras.neighbour_mode = cursor.count()
        cursor.skip(4 * (version >= 108 and zone.kind != "ordered"))
    if zone.kind == "ordered":
        zone.order((cursor.count(), cursor.count(), cursor.count()))
    else:
        zone.points = cursor.count()
        if zone.kind.startswith("poly"):
            zone.faces, zone.face_points = (cursor.count("iq"[extras.is_wide]) for _ in range(2))
            if not extras.is_wide:
                extras.boundary_faces, extras.boundary_connections = cursor.count(), cursor.count()
            if zone.kind == "polygon":
                zone.face_points = 2 * zone.faces
        zone.cells = cursor.count()
        cursor.skip(12)
    while cursor.integer():
        cursor.skip_pair()


def _skip_record(cursor: Cursor, mark: float) -> None:
    is_new = cursor.version >= 100
    if mark == _GEOMETRY:
        _skip_geometry(cursor)
    elif mark == _TEXT:
        cursor.skip(96 + 8 * is_new)
        if cursor.version >= 75:
            cursor.text()
        cursor.skip(4 * is_new)
        cursor.text()
    elif mark in (_LABELS, _USER):
        for _ in range(cursor.count() if mark == _LABELS else 1):
            cursor.text()
    elif mark in (_AUXILIARY, _OF_VARIABLE):
        cursor.skip(4 * (mark == _OF_VARIABLE))
        cursor.skip_pair()
    else:
        raise cursor.fault("its header has a record of no known kind")


def _skip_geometry(cursor: Cursor) -> None:
    is_in_space = cursor.integer() == 4
    cursor.skip(44 + 4 * (cursor.version >= 102))
    shape = cursor.choice(("line", "rectangle", "square", "circle", "ellipse", "3D"), "geometry")
    cursor.skip(48)
    if cursor.version >= 75:
        cursor.text()
    width = 8 if cursor.integer() == 2 else 4
    cursor.skip(4 * (cursor.version >= 101))
    if shape in ("line", "3D"):
        for _ in range(cursor.count()):
            cursor.skip(cursor.count() * width * (3 if is_in_space or shape == "3D" else 2))
    else:
        cursor.skip(width * (2 if shape in ("rectangle", "ellipse") else 1))
