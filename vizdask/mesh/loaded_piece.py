"""A piece's mesh in memory, with what the index knows of its neighbours."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.index import MeshIndex
from vizdask.mesh.interpolation import point_stencil
from vizdask.mesh.piece import Mesh
from vizdask.mesh.seams import SharedPoints, weld
from vizdask.mesh.stencil import Stencil
from vizdask.mesh.topology import Surroundings, surroundings


class Neighbourhood(NamedTuple):
    """What touches some points, as if the mesh were whole."""

    parts: dict[int, Surroundings]  # by piece, rising
    positions: Array  # of their rows
    rows: Array  # each point's, since some coincide
    border_rows: dict[int, Array]  # for each neighbour, the rows of its border that are selected


@dataclass(frozen=True)
class LoadedPiece:
    number: int
    mesh: Mesh
    index: MeshIndex

    @functools.cached_property
    def is_shared(self) -> Array:
        """For each point, whether other pieces may have it too."""
        mask = np.zeros(len(self.mesh.points), bool)
        mask[self.mesh.seam_points()] = True
        return mask

    def around(self, labels: Array) -> Neighbourhood:
        mesh, index = self.mesh.solid(), self.index
        positions, shared = mesh.points[labels], np.flatnonzero(self.is_shared[labels])
        remaining, places = weld(positions, shared, index.quantum)
        row_of_point = np.full(len(mesh.points), -1, np.int32)
        parts, border_rows = {}, {}
        if len(shared):
            known = SharedPoints(positions[shared], places[shared], index.quantum)
            twins = np.flatnonzero(self.is_shared)
            row_of_point[twins] = known.rows_at(mesh.points[twins])
            for other in index.neighbours(self.number, known.bounds):
                border = index.border(other, "cells")
                rows = known.rows_at(border.positions)
                if (rows >= 0).any():
                    parts[other], border_rows[other] = border.part(rows[border.around.rows])
        row_of_point[labels] = places
        parts[self.number] = surroundings(mesh, self.number, row_of_point)
        # In one order, so that all pieces give a shared point the very same value.
        return Neighbourhood(dict(sorted(parts.items())), positions[remaining], places, border_rows)

    def stencil_at(self, labels: Array) -> tuple[Stencil, dict[int, Array]]:
        """From cells to these points, and the neighbourhood's `border_rows`."""
        found = self.around(labels)
        stencil = point_stencil(list(found.parts.values()), found.positions)
        if len(found.positions) < len(labels):
            stencil = Stencil(stencil.selections, stencil.matrix.restricted(found.rows))
        return stencil, found.border_rows
