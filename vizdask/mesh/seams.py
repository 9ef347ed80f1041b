"""Points that several pieces share. They are recognised by position, so no addressing is needed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter
from vizdask._util.arrays import Array
from vizdask.mesh.piece import Mesh
from vizdask.mesh.planes import bounds_of
from vizdask.mesh.stencil import load_selections, narrowed, save_selections
from vizdask.mesh.topology import Surroundings, face_surroundings, faces_touching, surroundings

# Positions that agree to this part of the mesh's size are one point. Far from the origin, the
# rounding of the coordinates themselves is larger.
_RESOLUTION, _ROUNDING = 2.0**-32, 2.0**-42


@dataclass(frozen=True)
class Border:
    """What a piece's neighbours need of it to interpolate: its shared points, and what they touch.

    With it, no piece loads another's mesh.
    """

    positions: Array
    around: Surroundings  # its rows are those points

    @classmethod
    def of_cells(cls, mesh: Mesh, piece: int) -> "Border":
        labels = mesh.border_points()
        row_of_point = np.full(len(mesh.points), -1, np.int32)
        row_of_point[labels] = np.arange(len(labels))
        return cls(mesh.points[labels], surroundings(mesh.solid(), piece, row_of_point))

    @classmethod
    def of_patches(cls, mesh: Mesh, piece: int) -> tuple["Border", Array]:
        """And the point of each of its rows."""
        faces = mesh.faces_of([patch for patch in mesh.patches if patch.kind != "seam"])
        is_shared = np.zeros(len(mesh.points), bool)
        is_shared[mesh.border_points()] = True
        is_sheet = faces >= len(mesh.solid().owner)  # their seams are not marked
        faces = faces[faces_touching(mesh, faces, is_shared) | is_sheet]
        polygons, labels, _, around = face_surroundings(
            mesh, piece, faces, np.zeros(len(faces), int)
        )
        return cls(polygons.corners, around), labels

    @classmethod
    def load(cls, file: ArrayFile, prefix: str, table: list[Any]) -> "Border":
        (selection,) = load_selections(file, prefix, table)
        arrays = (file[f"{prefix}/{name}"] for name in ("centres", "rows", "columns"))
        return cls(file[f"{prefix}/positions"], Surroundings(selection, *arrays))

    def save(self, file: ArrayWriter, prefix: str) -> list[Any]:
        """Returns the table that `load` needs."""
        file.add(f"{prefix}/positions", self.positions)
        for name in ("centres", "rows", "columns"):
            file.add(f"{prefix}/{name}", getattr(self.around, name))
        return save_selections(file, prefix, [self.around.selection])

    def part(self, rows: Array) -> Surroundings:
        """Its pairs with new `rows`, without those that get -1."""
        around, pairs = self.around, np.flatnonzero(rows >= 0)
        columns, kept = around.columns[pairs], np.zeros(len(around.selection), bool)
        kept[columns] = True
        selection = narrowed(around.selection, kept)
        places = np.flatnonzero(kept)
        columns = places.searchsorted(columns).astype(np.int32)
        return Surroundings(selection, around.centres[places], rows[pairs], columns)


class SharedPoints:
    """Finds some numbered points again among those of other pieces."""

    def __init__(
        self, positions: Array, rows: Array, quantum: float, groups: Array | None = None
    ) -> None:
        keys = _keys(positions, quantum, groups)
        order = keys.argsort()
        self._keys, self._rows, self._quantum = keys[order], rows[order], quantum
        self.bounds = bounds_of(positions) + np.array([[-quantum], [quantum]])

    def rows_at(self, positions: Array, groups: Array | None = None) -> Array:
        """-1 where there is none."""
        rows, near = np.full(len(positions), -1, np.int32), within(positions, self.bounds)
        if len(near):
            keys = _keys(positions[near], self._quantum, None if groups is None else groups[near])
            match = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
            found = self._keys[match] == keys
            rows[near[found]] = self._rows[match[found]]
        return rows


def weld(
    positions: Array, shared: Array, quantum: float, groups: Array | None = None
) -> tuple[Array, Array]:
    """Merges those of the points numbered in `shared` that coincide, and have one of its `groups`.

    Returns the points that remain, and for every point its place among those.
    """
    keys = _keys(positions[shared], quantum, groups)
    _, first, twins = np.unique(keys, return_index=True, return_inverse=True)
    leader = np.arange(len(positions), dtype=np.int32)
    leader[shared] = shared[first][twins]
    remains = leader == np.arange(len(positions), dtype=np.int32)
    return np.flatnonzero(remains), (np.cumsum(remains, dtype=np.int32) - 1)[leader]


def within(positions: Array, bounds: Array) -> Array:
    """The numbers of those in the box."""
    inside = np.ones(len(positions), bool)
    for column, low, high in zip(positions.T, *bounds, strict=True):
        inside &= (column >= low) & (column <= high)
    return np.flatnonzero(inside)


def quantum_of(bounds: Array) -> float:
    """How near two points of a mesh with these bounds must be to count as one."""
    bounds = np.where(np.isfinite(bounds), bounds, 0)
    least = max(_RESOLUTION * np.ptp(bounds, axis=0).max(), _ROUNDING * np.abs(bounds).max())
    return float(2 ** np.ceil(np.log2(least or _RESOLUTION)))


def _keys(positions: Array, quantum: float, groups: Array | None = None) -> Array:
    keys = np.zeros((len(positions), 4))
    keys[:, :3] += np.round(positions / quantum)  # adding turns -0.0 into 0.0
    keys[:, 3] = 0 if groups is None else groups
    return keys.view("S32")[:, 0]
