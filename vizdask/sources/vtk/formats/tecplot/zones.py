"""What the text and the binary form of Tecplot have in common."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from vizdask._util.arrays import Array
from vizdask.errors import DamagedFileError
from vizdask.sources.vtk.file_format import damaged

# In the order of their numbers in binary files.
ZONE_TYPES = (
    *("ordered", "lineseg", "triangle", "quadrilateral"),
    *("tetrahedron", "brick", "polygon", "polyhedron"),
)
FILE_TYPES = ("full", "grid", "solution")
CORNERS = {"lineseg": 2, "triangle": 3, "quadrilateral": 4, "tetrahedron": 4, "brick": 8}
STATIC, UNASSIGNED = 0, -1  # strands


@dataclass
class Zone:
    number: int  # from 0
    variables: tuple[str, ...]
    title: str = ""
    kind: str = "ordered"
    shape: tuple[int, ...] = (1, 1, 1)  # of an ordered zone's points
    points: int = 0
    cells: int = 0
    faces: int = 0
    face_points: int = 0
    time: float | None = None
    strand: int = UNASSIGNED
    is_by_point: bool = False  # rather than one variable after the other
    on_cells: set[int] = field(default_factory=set)
    passive: set[int] = field(default_factory=set)
    shared: dict[int, int] = field(default_factory=dict)  # by variable, the zone that stores it
    cells_from: int | None = None
    numbering: int | None = None  # the variable by whose values cells refer to points

    @property
    def stored(self) -> list[int]:
        absent = self.passive | self.shared.keys()
        return [variable for variable in range(len(self.variables)) if variable not in absent]

    @property
    def is_solid(self) -> bool:
        return min(self.shape) > 1 or self.kind in ("tetrahedron", "brick", "polyhedron")

    def order(self, shape: tuple[int, ...]) -> None:
        self.shape, self.points = shape, math.prod(shape)
        self.cells = math.prod(max(count - 1, 1) for count in shape)

    def count(self, variable: int) -> int:
        return self.cells if variable in self.on_cells else self.points

    def list_lengths(self) -> list[int]:
        """Of the corners, or else of the faces' sizes, points, left cells and right cells."""
        if self.kind == "ordered":
            return []
        if self.kind in CORNERS:
            return [self.cells * CORNERS[self.kind]]
        return [self.faces * (self.kind == "polyhedron"), self.face_points, self.faces, self.faces]


@dataclass
class ZoneData:
    values: dict[int, Array]
    lists: list[Array]  # as in `list_lengths`, with points and cells counted from 0


class TecplotFile:
    def __init__(self, path: Path) -> None:
        self.path, self.kind = path, "full"
        self.zones: list[Zone] = []
        self.notes: set[str] = set()

    def load(self, zone: Zone, variables: Collection[int], with_lists: bool) -> ZoneData:
        """Of what this zone stores itself."""
        raise NotImplementedError

    def stores_cells(self, zone: Zone) -> bool:
        return zone.cells_from is None and self.kind != "solution"

    def fault(self, zone: Zone, cause: str) -> DamagedFileError:
        return damaged(self.path, f"in zone {zone.number + 1}, {cause}")

    def trace_sharing(self, zone: Zone) -> None:
        """Goes from the zones that it names to those that store the data."""
        sources = [*zone.shared.values(), *[zone.cells_from] * (zone.cells_from is not None)]
        if not all(source in range(zone.number) for source in sources):
            raise self.fault(zone, "data is shared with a zone that does not come before it")
        for variable, number in list(zone.shared.items()):
            source = self.zones[number]
            if variable in source.on_cells:
                zone.on_cells.add(variable)
            if variable in source.passive or variable in zone.passive:
                zone.passive.add(variable)
                del zone.shared[variable]
            elif variable < len(source.variables) and (
                source.count(variable) == zone.count(variable)
            ):
                zone.shared[variable] = source.shared.get(variable, number)
            else:
                raise self.fault(zone, f"a variable is shared with zone {number + 1} of other size")
        if zone.cells_from is not None:
            source = self.zones[zone.cells_from]
            if (source.kind, source.points, source.cells) != (zone.kind, zone.points, zone.cells):
                raise self.fault(zone, "cells are shared with a zone of another type or size")
            if source.cells_from is not None:
                zone.cells_from = source.cells_from
