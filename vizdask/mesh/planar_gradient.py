"""Gradients in data that has only 2D cells. Each cell is fitted within its own plane and piece."""

from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array, distinct, joined_ranges, offsets_of
from vizdask.mesh import topology
from vizdask.mesh.loaded_piece import LoadedPiece
from vizdask.mesh.measures import measure_faces
from vizdask.mesh.piece import CellSelection
from vizdask.mesh.polygons import unit
from vizdask.mesh.sparse import renumber


@dataclass(frozen=True)
class PlanarStencil:
    selections: tuple[CellSelection, ...]
    target: CellSelection
    rows: Array  # with `columns`, the pairs of a cell and a value that it takes
    columns: Array
    own: Array  # for each pair, the column that it is compared with
    weights: Array  # (pairs, 3)

    def apply(self, values: Array) -> Array:
        """As `GradientStencil.apply`."""
        rises, count = values[self.columns] - values[self.own], len(self.target.cells)
        sums = [np.bincount(self.rows, w * rise, count) for w in self.weights.T for rise in rises.T]
        cells = np.column_stack(sums).astype(np.float32)
        return np.concatenate([cells, cells[self.target.owners]])


def planar_gradient(piece: LoadedPiece, target: CellSelection, on_points: bool) -> PlanarStencil:
    mesh = piece.mesh
    outlines, face_of = (mesh.points, mesh.face_offsets, mesh.face_points), mesh.owner.argsort()
    centres, areas = measure_faces(*outlines, face_of)
    edges, rows = topology.rings(mesh, face_of[target.cells])
    if on_points:
        labels, columns = renumber(edges[:, 0])
        selection, ends = CellSelection.of_points(piece.number, labels), mesh.points[edges[:, 0]]
        counts = np.bincount(rows)
        means = np.column_stack([np.bincount(rows, column) / counts for column in ends.T])
        arms, own = ends - means[rows], columns[offsets_of(counts)[rows]]
    else:
        rows, others = _touching(edges[:, 0], rows, *topology.rings(mesh, face_of))
        cells, columns = renumber(others)
        selection, _ = topology.selection_of(mesh, piece.number, cells, cells[:0])
        arms = centres[others] - centres[target.cells[rows]]
        own = cells.searchsorted(target.cells)[rows]
    normals = unit(areas[target.cells])[rows]
    arms -= normals * (arms * normals).sum(axis=1, keepdims=True)
    pulls = arms if on_points else unit(arms) / np.linalg.norm(arms, axis=1).clip(1e-300)[:, None]
    spread = np.zeros((len(target.cells), 3, 3))
    np.add.at(spread, rows, pulls[:, :, None] * arms[:, None])
    weights = np.einsum("nij,nj->ni", np.linalg.pinv(spread, 1e-13, hermitian=True)[rows], pulls)
    return PlanarStencil((selection,), target, rows, columns, own, weights)


def _touching(points: Array, rows: Array, edges: Array, cells: Array) -> tuple[Array, Array]:
    """Pairs of a row and a cell that has one of its points, itself among them."""
    order, starts = edges[:, 0].argsort(), offsets_of(np.bincount(edges[:, 0]))
    sizes = np.diff(starts)[points]
    entries = joined_ranges(starts[points], sizes)
    keys = np.repeat(rows.astype(np.int64), sizes) * len(cells) + cells[order[entries]]
    return np.divmod(distinct(keys), len(cells))
