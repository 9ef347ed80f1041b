"""One piece's part of some patches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from vizdask._util.arrays import Array, between
from vizdask.extractors.geometry import Part, from_points
from vizdask.mesh.cyclics import Points
from vizdask.mesh.index import MeshIndex
from vizdask.mesh.interfaces import cut_faces
from vizdask.mesh.interpolation import point_stencil
from vizdask.mesh.loaded_piece import LoadedPiece, in_order_of_pieces
from vizdask.mesh.piece import Patch
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.seams import SharedPoints, weld
from vizdask.mesh.sparse import SparseMatrix
from vizdask.mesh.stencil import Stencil
from vizdask.mesh.topology import Surroundings, face_surroundings, faces_touching

GroupOf = Callable[[Patch], int]  # values are smoothed within a group; -1 leaves the patch out
Where = Callable[[Array], Array]  # which of these positions count

_MOST_GROUPS = 2**16
_BACK_TO_BACK = -0.99
_ANY_DIRECTION = np.array([0.61, 0.53, 0.59])  # along which no wall is likely to lie


def patch_parts(
    piece: LoadedPiece, group_of: GroupOf, smooth: bool, where: Where | None = None
) -> list[Part]:
    mesh, quantum = piece.mesh, piece.index.quantum
    chosen = [p for p in mesh.patches if p.size and p.kind != "seam" and group_of(p) >= 0]
    faces = mesh.faces_of(chosen)
    faces = faces[~np.isin(faces, _covered(piece.index, piece.number, chosen, group_of))]
    for patch in (patch for patch in chosen if mesh.has_cuts and patch.kind != "sheet"):
        faces = faces[~np.isin(mesh.file_faces(faces), cut_faces(mesh, patch, quantum))]
    if where and len(faces):
        faces = faces[~faces_touching(mesh, faces, ~where(mesh.points))]
    if not len(faces):
        return []
    groups = _groups(mesh.patches, faces, group_of)
    polygons, labels, groups, around = face_surroundings(mesh, piece.number, faces, groups)
    has_sheets = faces[-1] >= len(mesh.solid().owner)  # their seams are not marked
    is_shared = piece.is_shared[labels] | has_sheets
    point_sides = np.zeros(len(labels), np.int64)
    point_sides[piece.is_shared[labels]] = piece.sides(labels[piece.is_shared[labels]])
    keys = _keys(groups, point_sides)
    remaining, places = weld(polygons.corners, np.flatnonzero(is_shared), quantum, keys[is_shared])
    polygons = polygons.welded(remaining, places)
    labels, groups, point_sides = labels[remaining], groups[remaining], point_sides[remaining]
    is_shared, parts = is_shared[remaining], [replace(around, rows=places[around.rows])]
    if smooth and len(shared := np.flatnonzero(is_shared)):
        corners = Points(shared, polygons.corners[shared], point_sides[shared])
        parts += _around_seam(piece, corners, groups, group_of, where)
    polygons, parts, origins, sides = _split_thin_walls(
        polygons, around.selection.normals, in_order_of_pieces(parts)
    )
    shared = np.flatnonzero(is_shared[origins])
    joined = piece.index.seam_groups(
        piece.number, 3 * groups[origins] + sides, point_sides[origins]
    )
    seam = np.column_stack([shared, joined[shared]])
    if smooth:
        from_cells = point_stencil(parts, polygons.corners)
    else:
        rows = len(around.selection.cells) + np.arange(len(faces))
        from_cells = Stencil((around.selection,), SparseMatrix.picking(rows))
    at_corners = SparseMatrix.picking(labels[origins])
    points = from_points(mesh, piece.number, at_corners, polygons, smooth)
    return [Part(polygons, {"cell": from_cells, "point": points}, seam)]


def _covered(index: MeshIndex, piece: int, patches: Sequence[Patch], group_of: GroupOf) -> Array:
    """The outer faces of a block against which another chosen block or sheet lies."""
    covered = [np.empty(0, np.int64)]
    for skin in (patch for patch in patches if patch.kind == "skin" and group_of(patch) >= 0):
        for beyond, faces in index.interfaces(piece):
            if group_of(beyond) >= 0:
                covered.append(faces[between(faces, skin.start, skin.start + skin.size)])
    return np.concatenate(covered)


def _split_thin_walls(
    polygons: Polygons, own_normals: Array, parts: list[Surroundings]
) -> tuple[Polygons, list[Surroundings], Array, Array]:
    """Where faces lie back to back, each side gets corners of its own, so that values do not mix.

    With them come each corner's earlier number, and its side: 0, or 1 or 2 alike in all pieces.
    """
    count = len(polygons.corners)
    rows = np.concatenate([part.rows for part in parts])
    each = (p.selection.seen_normals[p.columns - len(p.selection.cells)] for p in parts)
    normals, reference = np.concatenate(list(each)), np.zeros((count, 3), np.float32)
    reference[rows] = normals
    agreement = np.einsum("ij,ij->i", normals, reference[rows])
    is_thin = np.bincount(rows, agreement < _BACK_TO_BACK, count) > 0
    if not is_thin.any():
        return polygons, parts, np.arange(count), np.zeros(count, int)
    twins = np.where(is_thin, count + np.cumsum(is_thin) - 1, np.arange(count)).astype(np.int32)
    origins = np.append(np.arange(count), np.flatnonzero(is_thin))
    rows = np.where(agreement < 0, twins[rows], rows)
    sides = is_thin[origins] * (1 + (np.bincount(rows, normals @ _ANY_DIRECTION, len(origins)) > 0))
    facing = own_normals[polygons.hubs, None]
    rims = np.where(
        (facing * reference[polygons.rims]).sum(axis=2) < 0, twins[polygons.rims], polygons.rims
    )
    ends = np.cumsum([len(part.rows) for part in parts])[:-1]
    parts = [replace(p, rows=r) for p, r in zip(parts, np.split(rows, ends), strict=True)]
    return Polygons(polygons.corners[origins], rims, polygons.hubs), parts, origins, sides


def _around_seam(
    piece: LoadedPiece, corners: Points, group_of_row: Array, group_of: GroupOf, where: Where | None
) -> Iterator[Surroundings]:
    """The faces at these corners in other pieces, and beyond cyclic patches."""
    index = piece.index
    for crossings, image in index.with_images(piece.number, corners).items():
        keys = _keys(group_of_row[image.rows], image.sides)
        known = SharedPoints(image.positions, image.rows, index.quantum, keys)
        for other in index.pieces_in(known.bounds, piece.number):
            if other == piece.number and not crossings:
                continue
            border = index.border(other, "patches")
            around, selection = border.around, border.around.selection
            faces = selection.faces[around.columns - len(selection.cells)]
            groups = _groups(selection.patches, faces, group_of)
            groups[np.isin(faces, _covered(index, other, selection.patches, group_of))] = -1
            if where:
                groups[~where(around.centres[around.columns])] = -1
            keys = _keys(groups, index.sides_of_patches(other)[around.rows])
            rows = known.rows_at(border.positions[around.rows], keys)
            yield from index.part_of(border, rows, crossings)


def _keys(groups: Array, sides: Array) -> Array:
    """Corners that coincide are one if they agree in both."""
    return np.asarray(sides * _MOST_GROUPS + groups + 1)


def _groups(patches: Sequence[Patch], faces: Array, group_of: GroupOf) -> Array:
    filled = sorted((patch for patch in patches if patch.size), key=lambda patch: patch.start)
    places = np.searchsorted([patch.start for patch in filled], faces, side="right") - 1
    return np.array([group_of(patch) for patch in filled], int)[places]
