"""One piece's part of some patches."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from vizdask._util.arrays import Array
from vizdask.extractors.geometry import Part, from_points
from vizdask.extractors.indexed_mesh import LoadedPiece
from vizdask.mesh.interpolation import point_stencil
from vizdask.mesh.piece import Patch
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.seams import SharedPoints, weld
from vizdask.mesh.sparse import SparseMatrix
from vizdask.mesh.stencil import Stencil
from vizdask.mesh.topology import Surroundings, face_surroundings, faces_touching

GroupOf = Callable[[Patch], int]  # values are smoothed within a group; -1 leaves the patch out
Where = Callable[[Array], Array]  # which of these positions count


def patch_parts(
    piece: LoadedPiece, group_of: GroupOf, smooth: bool, where: Where | None = None
) -> list[Part]:
    mesh, quantum = piece.mesh, piece.index.quantum
    faces = mesh.faces_of([p for p in mesh.patches if p.kind != "seam" and group_of(p) >= 0])
    if where and len(faces):
        faces = faces[~faces_touching(mesh, faces, ~where(mesh.points))]
    if not len(faces):
        return []
    groups = _groups(mesh.patches, faces, group_of)
    polygons, labels, groups, around = face_surroundings(mesh, piece.number, faces, groups)
    has_sheets = faces[-1] >= len(mesh.solid().owner)  # their seams are not marked
    is_shared = piece.is_shared[labels] | has_sheets
    remaining, places = weld(
        polygons.corners, np.flatnonzero(is_shared), quantum, groups[is_shared]
    )
    polygons = Polygons(polygons.corners[remaining], places[polygons.rims], polygons.hubs)
    shared = np.flatnonzero(is_shared[remaining])
    seam = np.column_stack([shared, groups[remaining][shared]])
    if smooth:
        known = SharedPoints(polygons.corners[shared], shared, quantum, seam[:, 1])
        parts = _around_seam(piece, known, group_of, where) if len(shared) else {}
        parts[piece.number] = replace(around, rows=places[around.rows])
        from_cells = point_stencil([parts[number] for number in sorted(parts)], polygons.corners)
    else:
        rows = len(around.selection.cells) + np.arange(len(faces))
        from_cells = Stencil((around.selection,), SparseMatrix.picking(rows))
    at_corners = SparseMatrix.picking(labels[remaining])
    points = from_points(mesh, piece.number, at_corners, polygons, smooth)
    return [Part(polygons, {"cell": from_cells, "point": points}, seam)]


def _around_seam(
    piece: LoadedPiece, known: SharedPoints, group_of: GroupOf, where: Where | None
) -> dict[int, Surroundings]:
    """The other pieces' faces at these corners."""
    parts = {}
    for other in piece.index.neighbours(piece.number, known.bounds):
        border = piece.index.border(other, "patches")
        around, selection = border.around, border.around.selection
        faces = selection.faces[around.columns - len(selection.cells)]
        groups = _groups(selection.patches, faces, group_of)
        if where:
            groups[~where(around.centres[around.columns])] = -1
        rows = known.rows_at(border.positions[around.rows], groups)
        if (rows >= 0).any():
            parts[other] = border.part(rows)[0]
    return parts


def _groups(patches: Sequence[Patch], faces: Array, group_of: GroupOf) -> Array:
    filled = sorted((patch for patch in patches if patch.size), key=lambda patch: patch.start)
    places = np.searchsorted([patch.start for patch in filled], faces, side="right") - 1
    return np.array([group_of(patch) for patch in filled], int)[places]
