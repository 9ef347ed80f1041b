"""One piece's part of a volume."""

import numpy as np

from vizdask.extractors.geometry import Part, from_points
from vizdask.extractors.volume import Lattice
from vizdask.mesh.loaded_piece import LoadedPiece
from vizdask.mesh.locator import Cells, find_lattice
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.sparse import SparseMatrix, renumber
from vizdask.mesh.stencil import Stencil
from vizdask.mesh.topology import selection_of

_AT_ONCE = 400_000


def voxel_parts(piece: LoadedPiece, lattice: Lattice, is_flat: bool) -> list[Part]:
    """A voxel in a much smaller cell takes that one's value, which is far less to store."""
    cells, parts = Cells.of(mesh := piece.mesh.solid()), []
    positions, places = find_lattice(cells, lattice.low + lattice.spacing / 2, *lattice[1:])
    sides = np.ptp(cells.boxes[places.tetrahedra[:, 0]], axis=1)
    is_picked = is_flat | (sides < 0.7 * lattice.spacing).all(axis=1)
    for picks in (False, True):
        chosen = np.flatnonzero(is_picked == picks)
        for rows in np.array_split(chosen, -(-len(chosen) // _AT_ONCE)) if len(chosen) else ():
            polygons = Polygons.of_points(positions[rows])
            matrix = places.some(rows).from_points(cells)
            if picks:
                taken, columns = renumber(places.tetrahedra[rows, 0])
                selection, _ = selection_of(mesh, piece.number, taken, np.empty(0, np.int64))
                stencil = Stencil((selection,), SparseMatrix.picking(columns))
            else:
                labels, columns = renumber(matrix.columns)
                stencil = piece.stencil_at(labels).then(
                    SparseMatrix(matrix.offsets, columns, matrix.weights)
                )
            points = from_points(mesh, piece.number, matrix, polygons, smooth=True)
            parts.append(Part(polygons, {"cell": stencil, "point": points}))
    return parts
