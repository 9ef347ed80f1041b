"""What boundary conditions may ask of one piece at one step. Most ask nothing."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import Place
from vizdask.mesh.piece import Mesh, Patch
from vizdask.sources.openfoam.conditions import rotating_zones
from vizdask.sources.openfoam.conditions.walls import Walls, walls_of
from vizdask.sources.openfoam.mesh import MeshFiles
from vizdask.sources.openfoam.syntax.files import File


@dataclass(frozen=True)
class PieceSurroundings:
    time: float
    field: File
    region: str
    files: MeshFiles
    block: Hashable  # which part of those files the piece is
    load: Callable[[], Mesh]

    def depths(self, faces: Array) -> Array:
        walls, rows = self._walls(faces)
        return np.asarray(walls.depths[rows])

    def wall_velocity(self, patch: Patch, faces: Array) -> Array | None:
        if not may_rotate(self.field, self.region):
            return None
        zones = rotating_zones.zones_turning(patch, _properties(self.field, self.region), self.time)
        velocity = np.zeros((len(faces), 3))
        for zone in zones:
            walls, rows = self._walls(faces)
            inside = self._in_zone(walls, zone.cell_zone)[rows]
            velocity[inside] = np.cross(zone.omega, walls.centres[rows[inside]] - zone.origin)
        return velocity

    def _in_zone(self, walls: Walls, name: str | None) -> Array:
        if name is None:
            return np.ones(len(walls.faces), bool)
        file = replace(self.files.faces, path=self.files.faces.path.with_name("cellZones"))
        if (key := (name, file.stamp())) not in walls.zones:
            walls.zones[key] = rotating_zones.in_zone(file, name, walls.cells)
        return walls.zones[key]

    def _walls(self, faces: Array) -> tuple[Walls, Array]:
        walls = walls_of((self.files, self.files.stamps(), self.block), self.load)
        if not np.isin(faces, walls.faces).all():
            raise Place(self.field.case).error("its mesh has changed since planning. Run again.")
        return walls, walls.faces.searchsorted(faces)


def may_rotate(field: File, region: str) -> bool:
    """Whether it is a velocity, of the mixture or of a phase, in a region with MRF zones."""
    is_velocity = field.path.name.partition(".")[0] == "U"
    has_zones = is_velocity and _properties(field, region).exists()
    return has_zones and rotating_zones.turns_no_slip_walls(field)


def _properties(field: File, region: str) -> File:
    return File(field.case / "constant" / region / "MRFProperties", field.case)
