"""Slices and patch surfaces: geometry that stands still, built one piece at a time."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

import numpy as np

from vizdask._util.arrays import Array, offsets_of
from vizdask.mesh.cut import cut
from vizdask.mesh.interpolation import point_stencil
from vizdask.mesh.piece import Association, CellSelection, Mesh
from vizdask.mesh.planes import heights_above, lies_in
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.seams import PiecePoints, Pieces, bounds_of, stencil_across, weld
from vizdask.mesh.stencil import SparseMatrix, Stencil, renumber
from vizdask.mesh.topology import Surroundings, rings, selection_of
from vizdask.sources.model import Source

Progress = Callable[[str], None]

_ROUGHNESS = 1e-3  # of a face's width


@dataclass(frozen=True)
class Shape:
    fans: Polygons
    stencil: Stencil  # gives a value per corner if `smooth`, else per polygon
    at_corners: Stencil  # from a point field
    smooth: bool
    layers: Array = field(default_factory=lambda: np.empty(0, int))  # each polygon's plane

    def stencils(self) -> dict[Association, Stencil]:
        if self.smooth:
            return {"cell": self.stencil, "point": self.at_corners}
        means = SparseMatrix.averaging(self.fans.hubs, self.fans.rims[:, 0])
        return {"cell": self.stencil, "point": self.at_corners.then(means)}


def slice_shape(case: Source, planes: Array, smooth: bool, progress: Progress) -> Shape | None:
    """`planes` is (planes, 2, 3): origins and normals. None if they all miss the mesh."""
    pieces = Pieces(case)
    shape = _slice(pieces, planes, smooth, progress)
    missed = np.setdiff1d(np.arange(len(planes)), shape.layers if shape else []).astype(int)
    if not len(missed):
        return shape
    # A plane on the mesh's very boundary cuts cells only when seen from one of its two sides.
    turned = planes.copy()
    turned[missed, 1] *= -1
    shape = _slice(pieces, turned, smooth, progress)
    if shape is None and len(planes) == 1:
        return _patch_shape(case, lambda mesh: _sheets_in(mesh, *planes[0]), smooth, progress)
    return shape


def _sheets_in(mesh: Mesh, origin: Array, normal: Array) -> tuple[Array, Array]:
    """The slice of planar data is that data."""
    faces = mesh.faces_of([patch for patch in mesh.patches if patch.kind == "sheet"])
    edges, hubs = rings(mesh, faces)
    off = ~lies_in(mesh.points, origin, normal)[edges[:, 0]]
    faces = faces[np.bincount(hubs, off, len(faces)) == 0]
    return faces, np.zeros(len(faces), int)


def _heights(mesh: Mesh, origin: Array, normal: Array) -> Array:
    """A mesher leaves a flat wall slightly rough. A plane that runs through it counts as on it."""
    heights = heights_above(mesh.points, origin, normal / np.linalg.norm(normal))
    faces = mesh.faces_of([patch for patch in mesh.patches if patch.kind != "seam"])
    first = mesh.face_points[mesh.face_offsets[faces, None] + np.arange(3)]
    across = np.linalg.norm(mesh.points[first[:, 0]] - mesh.points[first[:, 2]], axis=1)
    near = np.abs(heights[first]).max(axis=1, initial=0) < _ROUGHNESS * across
    edges, hubs = rings(mesh, faces[near])
    tilt = selection_of(mesh, 0, np.empty(0, np.int64), faces[near])[0].normals @ normal
    points = edges[np.abs(tilt[hubs]) > 0.99 * np.linalg.norm(normal), 0]
    if len(points) and heights[points].min() <= 0 <= heights[points].max():
        heights[points] = 0
    return heights


def _slice(pieces: Pieces, planes: Array, smooth: bool, progress: Progress) -> Shape | None:
    bounds = np.empty((pieces.case.piece_count, 2, 3))
    selections: list[CellSelection] = []
    fans, layers, cells, anchors, ends, blends = [], [], [], [], [], []
    for piece in range(pieces.case.piece_count):
        progress(f"piece {piece}")
        mesh = pieces[piece]
        bounds[piece] = bounds_of(mesh.points)
        cuts = [cut(mesh, _heights(mesh, *plane)) for plane in planes]
        if any(len(part.cells) for part in cuts):
            fans += [part.polygons for part in cuts]
            layers.append(np.repeat(np.arange(len(cuts)), [len(part.cells) for part in cuts]))
            used, places = renumber(np.concatenate([part.cells for part in cuts]))
            cells.append(places + sum(map(len, selections)))
            selections.append(selection_of(mesh, piece, used, np.empty(0, np.int64))[0])
            labels, places = renumber(np.concatenate([part.ends for part in cuts]))
            anchors.append(PiecePoints.of(mesh, piece, labels))
            ends.append(places)
            blends += [part.blend for part in cuts]
    if not fans:
        return None
    starts = offsets_of(np.array([len(anchor.labels) for anchor in anchors]))
    own_ends = np.concatenate([end + start for end, start in zip(ends, starts, strict=False)])
    points = tuple(CellSelection.of_points(anchor.piece, anchor.labels) for anchor in anchors)
    at_corners = Stencil(points, (SparseMatrix.blending(own_ends, np.concatenate(blends)),))
    if smooth:
        stencil, rows = stencil_across(pieces, anchors, bounds)
        joined_ends = np.concatenate([row[end] for row, end in zip(rows, ends, strict=True)])
        stencil = stencil.then(SparseMatrix.blending(joined_ends, np.concatenate(blends)))
    else:
        stencil = Stencil(tuple(selections), (SparseMatrix.picking(np.concatenate(cells)),))
    return Shape(Polygons.join(fans), stencil, at_corners, smooth, np.concatenate(layers))


def surface_shape(
    case: Source, names: Collection[str], smooth: bool, progress: Progress
) -> Shape | None:
    """None if the patches have no faces. Values are not smoothed from one patch into the next."""
    numbers = {name: number for number, name in enumerate(names)}

    def choose(mesh: Mesh) -> tuple[Array, Array]:
        patches = [patch for patch in mesh.patches if patch.name in numbers]
        sizes = np.array([patch.size for patch in patches], int)
        return mesh.faces_of(patches), np.repeat([numbers[p.name] for p in patches], sizes)

    return _patch_shape(case, choose, smooth, progress)


def _patch_shape(
    case: Source, choose: Callable[[Mesh], tuple[Array, Array]], smooth: bool, progress: Progress
) -> Shape | None:
    """`choose` gives a piece's faces, rising, and the group within which each is smoothed."""
    points: list[CellSelection] = []
    fans, parts, shared, groups, picks = [], [], [], [], []
    for piece in range(case.piece_count):
        progress(f"piece {piece}")
        mesh = case.mesh(piece)
        faces, group = choose(mesh)
        if not len(faces):
            continue
        edges, hubs = rings(mesh, faces)
        keys, rims = np.unique(group[hubs, None] * len(mesh.points) + edges, return_inverse=True)
        corner_groups, labels = np.divmod(keys, len(mesh.points))
        rims = rims.reshape(-1, 2).astype(np.int32)
        selection, centres = selection_of(mesh, piece, np.empty(0, np.int64), faces)
        centres = np.concatenate([np.zeros((len(selection.cells), 3)), centres])
        fans.append(Polygons(mesh.points[labels], rims, hubs))
        parts.append(Surroundings(selection, centres, rims[:, 0], hubs + len(selection.cells)))
        has_sheets = faces[-1] >= len(mesh.solid().owner)  # their seams are not marked
        shared.append(np.isin(labels, mesh.seam_points()) | has_sheets)
        groups.append(corner_groups)
        used, places = renumber(labels)
        picks.append(places + sum(map(len, points)))
        points.append(CellSelection.of_points(piece, used))
    if not fans:
        return None
    whole = Polygons.join(fans)
    remaining, places = weld(whole.corners, np.concatenate(shared), np.concatenate(groups))
    whole = Polygons(whole.corners[remaining], places[whole.rims], whole.hubs)
    at_corners = Stencil(tuple(points), (SparseMatrix.picking(np.concatenate(picks)[remaining]),))
    if smooth:
        starts = offsets_of(np.array([len(part.corners) for part in fans]))
        parts = [replace(p, rows=places[p.rows + s]) for p, s in zip(parts, starts, strict=False)]
        return Shape(whole, point_stencil(parts, whole.corners), at_corners, smooth)
    selections = tuple(part.selection for part in parts)
    is_face = np.concatenate(
        [np.arange(len(selection)) >= len(selection.cells) for selection in selections]
    )
    stencil = Stencil(selections, (SparseMatrix.picking(np.flatnonzero(is_face)),))
    return Shape(whole, stencil, at_corners, smooth)


def body_of(case: Source, names: Collection[str], progress: Progress) -> Polygons | None:
    """Patches that are drawn plain, without values."""
    shape = surface_shape(case, names, False, progress) if names else None
    return shape.fans if shape else None
