"""A piece's mesh in memory, with what the index knows of its neighbours."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.cyclics import Points
from vizdask.mesh.index import MeshIndex
from vizdask.mesh.interpolation import point_stencil
from vizdask.mesh.piece import CellSelection, Mesh
from vizdask.mesh.seams import SharedPoints, weld
from vizdask.mesh.stencil import Stencil
from vizdask.mesh.topology import Surroundings, surroundings


class Neighbourhood(NamedTuple):
    """What touches some points, as if the mesh were whole and went on beyond its cyclic patches."""

    parts: list[Surroundings]
    positions: Array  # of their rows
    rows: Array  # each point's, since some coincide


@dataclass(frozen=True)
class LoadedPiece:
    number: int
    mesh: Mesh  # its points are split at thin walls
    index: MeshIndex

    @functools.cached_property
    def is_shared(self) -> Array:
        """For each point, whether it may lie in other pieces too, or on a cyclic patch."""
        mask = np.zeros(len(self.mesh.points), bool)
        mask[self._border] = True
        return mask

    @functools.cached_property
    def _border(self) -> Array:
        return self.mesh.border_points()

    def sides(self, labels: Array) -> Array:
        """Of shared points, as `MeshIndex.sides` gives them."""
        if not labels.size:
            return labels
        return self.index.sides(self.number)[self._border.searchsorted(labels)]

    def around(self, labels: Array) -> Neighbourhood:
        mesh, index = self.mesh.solid(), self.index
        positions, shared = mesh.points[labels], np.flatnonzero(self.is_shared[labels])
        sides = self.sides(labels[shared])
        remaining, places = weld(positions, shared, index.quantum, sides)
        row_of_point, parts = np.full(len(mesh.points), -1, np.int32), list[Surroundings]()
        if len(shared):
            points = Points(places[shared], positions[shared], sides)
            points = points.some(np.unique(points.rows, return_index=True)[1])
            for crossings, image in index.with_images(self.number, points).items():
                known = SharedPoints(image.positions, image.rows, index.quantum, image.sides)
                parts += index.parts_at(self.number, known, crossings)
                if not crossings:
                    twins = self._border
                    row_of_point[twins] = known.rows_at(mesh.points[twins], self.sides(twins))
        row_of_point[labels] = places
        parts.append(surroundings(mesh, self.number, row_of_point))
        return Neighbourhood(in_order_of_pieces(parts), positions[remaining], places)

    def stencil_at(self, labels: Array, by_distance: bool = False) -> Stencil:
        """From cells to these points."""
        found = self.around(labels)
        stencil = point_stencil(found.parts, found.positions, by_distance)
        if len(found.positions) < len(labels):
            stencil = Stencil(stencil.selections, stencil.matrix.restricted(found.rows))
        return stencil

    def is_own(self, selection: CellSelection) -> bool:
        return selection.piece == self.number and not selection.crossings


def in_order_of_pieces(parts: list[Surroundings]) -> list[Surroundings]:
    """Values are stored in this order, and with it all pieces give a point the very same value."""
    return sorted(parts, key=lambda part: (part.selection.piece, part.selection.crossings))
