"""What an extractor works on: a mesh's index, its pieces one at a time, and its fields."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array
from vizdask.fields.formula import Expression
from vizdask.fields.reading import FieldReader
from vizdask.mesh.index import MeshIndex
from vizdask.mesh.interpolation import point_stencil
from vizdask.mesh.piece import Mesh
from vizdask.mesh.seams import SharedPoints, weld, within
from vizdask.mesh.stencil import Stencil
from vizdask.mesh.topology import surroundings
from vizdask.sources.model import Step

BORDER_CACHE_BYTES = 96 * 2**20

# The least and the greatest of each component in a piece at a step; None if it was not scanned.
Extremes = Callable[[int, Step], Array | None]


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

    def stencil_at(self, labels: Array) -> tuple[Stencil, dict[int, Array]]:
        """From cells to these points, as if the mesh were whole.

        With it come, for each neighbour, the rows of its border that the stencil selects.
        """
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
        stencil = point_stencil([parts[piece] for piece in sorted(parts)], positions[remaining])
        if len(remaining) < len(labels):
            stencil = Stencil(stencil.selections, stencil.matrix.restricted(places))
        return stencil, border_rows


class IndexedMesh:
    def __init__(
        self, index: MeshIndex, step: Step, fields: FieldReader, extremes: Extremes
    ) -> None:
        """`step` is any that has this mesh."""
        self.index, self.fields, self.extremes, self._step = index, fields, extremes, step
        # Each of a piece's many neighbours asks for the same values.
        room = BORDER_CACHE_BYTES // (8 * index.largest_border + 1024)
        self.border_values = functools.lru_cache(room)(self._border_values)
        self.border_rows_near = functools.lru_cache(64)(self._border_rows_near)

    def load(self, piece: int) -> LoadedPiece:
        return LoadedPiece(piece, self.fields.reader(self._step).mesh(piece), self.index)

    def _border_values(self, expression: Expression, piece: int, step: Step) -> Array:
        return self.fields.evaluate(expression, step, self.index.border_selection(piece))

    def _border_rows_near(self, piece: int, other: int) -> Array:
        """The rows of the piece's border that may count for the other one's points."""
        border, quantum = self.index.border(piece, "cells"), self.index.quantum
        is_near = np.zeros(len(border.positions), bool)
        box = self.index.piece_bounds[other] + [[-quantum], [quantum]]
        is_near[within(border.positions, box)] = True
        return border.around.columns[is_near[border.around.rows]]
