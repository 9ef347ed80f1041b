"""What an extractor gives for one piece, and how that is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vizdask._util.arrayfile import ArrayWriter
from vizdask._util.arrays import Array, offsets_of
from vizdask.mesh.cut import Cut
from vizdask.mesh.hull import outermost
from vizdask.mesh.loaded_piece import LoadedPiece
from vizdask.mesh.piece import Association, Mesh
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.sparse import SparseMatrix, looked_up, marked, renumber
from vizdask.mesh.stencil import Stencil, save_selections
from vizdask.mesh.topology import selection_of


@dataclass(frozen=True)
class Part:
    """Its stencils give a value for each corner, or for each polygon if it is not smooth."""

    polygons: Polygons
    stencils: Mapping[Association, Stencil]
    # (corners, 2): those that other parts may have too, and the group within which each is joined
    seam: Array = field(default_factory=lambda: np.empty((0, 2), np.int32))
    layer: int = 0
    fallback: int = 0  # of a layer's parts in all pieces, only those with the lowest count
    sums: Array | None = None  # for each corner, of an integral that has no stencils to speak of
    across: Sequence[Sequence[float]] = ()  # of lines: where their mesh is one cell thick

    def save(self, file: ArrayWriter, prefix: str, piece: int) -> dict[str, Any]:
        """Returns its entry for the file's index."""
        entry: dict[str, Any] = {"prefix": prefix, "layer": self.layer, "piece": piece}
        entry |= {"fallback": self.fallback, "polygons": self.polygons.polygon_count}
        entry["rows"] = len(self.stencils["point"].matrix)
        if self.across:
            entry["across"] = self.across
        self.polygons.save(file, prefix)
        file.add(f"{prefix}/hull", outermost(self.polygons.corners))
        file.add(f"{prefix}/seam", self.seam.astype(np.int32))
        if self.sums is not None:
            file.add(f"{prefix}/sums", self.sums)
        for association, stencil in self.stencils.items():
            matrix, skipped = _without_idle_cells(stencil)
            matrix.save(file, f"{prefix}/{association}")
            table = save_selections(file, f"{prefix}/{association}", stencil.selections)
            entry[association] = {"selections": table, "skipped": skipped}
        return entry


def from_points(
    mesh: Mesh, piece: int, at_corners: SparseMatrix, polygons: Polygons, smooth: bool
) -> Stencil:
    """For point fields. `at_corners` takes values at all of the piece's points."""
    labels, columns = renumber(at_corners.columns)
    selection, rows = mesh.point_selection(piece, labels)
    stencil = Stencil((selection,), replace(at_corners, columns=looked_up(rows, columns)))
    if smooth:
        return stencil
    return stencil.then(SparseMatrix.averaging(polygons.hubs, polygons.rims[:, 0]))


def part_of_cut(
    mesh: Mesh, piece: int, cut: Cut, at_points: Stencil | None, row_of_point: Array
) -> Part:
    """Smooth if there is a stencil from cells to the cut's points, which are its rows."""
    at_corners = SparseMatrix.blending(cut.ends, cut.blend)
    if at_points:
        from_cells = at_points.then(at_corners.renumbered(row_of_point))
    else:
        selection, _ = selection_of(mesh, piece, cut.cells, np.empty(0, np.int64))
        from_cells = Stencil((selection,), SparseMatrix.picking(np.arange(len(cut.cells))))
    points = from_points(mesh, piece, at_corners, cut.polygons, smooth=at_points is not None)
    ranks = None if mesh.overlay is None else mesh.overlay[cut.ends[:, 0]]
    return Part(replace(cut.polygons, ranks=ranks), {"cell": from_cells, "point": points})


def with_seam(part: Part, piece: LoadedPiece, cut: Cut) -> Part:
    """A lit cut must be joined to those of other pieces, or its shading shows their borders."""
    is_shared = piece.is_shared.take(cut.ends)
    shared = np.flatnonzero(is_shared[:, 0] & is_shared[:, 1])
    sides = piece.sides(cut.ends[shared]).sum(axis=1)
    groups = piece.index.seam_groups(piece.number, np.zeros_like(shared), sides)
    return replace(part, seam=np.column_stack([shared, groups]))


def _without_idle_cells(stencil: Stencil) -> tuple[SparseMatrix, list[int]]:
    """A wall selects its cells only for the reader's sake, so their values need not be kept.

    Returns the matrix without their columns, and how many rows of each selection to skip.
    """
    selections = stencil.selections
    if not all(len(selection.faces) for selection in selections):
        return stencil.matrix, [0] * len(selections)
    used, kept = marked(stencil.width, stencil.matrix.columns), np.ones(stencil.width, bool)
    skipped = []
    for selection, start in zip(
        selections, offsets_of(np.array([*map(len, selections)])), strict=False
    ):
        cells = slice(start, start + len(selection.cells))
        skipped.append(0 if used[cells].any() else len(selection.cells))
        kept[cells] = not skipped[-1]
    if not any(skipped):
        return stencil.matrix, skipped
    return stencil.matrix.renumbered(np.cumsum(kept) - 1), skipped
