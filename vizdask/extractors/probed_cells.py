"""One piece's part of some probes."""

from dataclasses import replace

import numpy as np

from vizdask._util.arrays import Array, joined_ranges, offsets_of
from vizdask.extractors.geometry import Part, from_points
from vizdask.extractors.patch_faces import patch_parts
from vizdask.extractors.probes import Probes
from vizdask.mesh.loaded_piece import LoadedPiece
from vizdask.mesh.locator import Cells, find
from vizdask.mesh.piece import Mesh
from vizdask.mesh.planes import flatness
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.sparse import SparseMatrix, renumber
from vizdask.mesh.stencil import Stencil
from vizdask.mesh.topology import cell_centres, local_numbers, rings, selection_of

_SLACK = 1e-6  # of a triangle's size


def probe_parts(piece: LoadedPiece, probes: Probes) -> list[Part]:
    """Their corners are the probes' own positions, also on a copy of the model."""
    points, parts = np.array(probes.points), []
    images = [copy.inverse().apply(points) for copy in probes.copies]
    if not piece.index.has_solid_cells:
        return _on_sheets(piece, probes, images)
    cells = Cells.of(mesh := piece.mesh.solid())
    for layer, positions in enumerate(images):
        places = find(cells, positions)
        if not len(inside := np.flatnonzero(places.tetrahedra[:, 0] >= 0)):
            continue
        places, polygons = places.some(inside), Polygons.of_points(points[inside])
        if probes.interpolation == "flat":
            taken, columns = renumber(places.tetrahedra[:, 0])
            selection, _ = selection_of(mesh, piece.number, taken, np.empty(0, np.int64))
            stencil = Stencil((selection,), SparseMatrix.picking(columns))
        else:
            found = places.tetrahedra[:, 0], positions[inside]
            stencil = _between(piece, cells, *found, probes.interpolation == "cellpoint")
        at_points = from_points(mesh, piece.number, places.from_points(cells), polygons, True)
        parts.append(Part(polygons, {"cell": stencil, "point": at_points}, layer=layer))
    return parts


def _between(
    piece: LoadedPiece, cells: Cells, holders: Array, positions: Array, by_distance: bool
) -> Stencil:
    """Linear between a cell's own value at its centre, and the values at three of its points."""
    corners, weights = _tetrahedra(piece.mesh.solid(), cells, holders, positions)
    labels, rows = renumber(corners)
    stencil = piece.stencil_at(labels, by_distance)
    own = next(number for number, each in enumerate(stencil.selections) if piece.is_own(each))
    numbers, _ = local_numbers(piece.mesh, stencil.selections[own])
    centres = sum(map(len, stencil.selections[:own])) + numbers.searchsorted(holders)
    both = SparseMatrix.stacked([stencil.matrix, SparseMatrix.picking(centres)])
    columns = np.column_stack([len(labels) + np.arange(len(holders)), rows]).astype(np.int32)
    offsets, weights = 4 * np.arange(len(holders) + 1), weights.astype(np.float32)
    return replace(stencil, matrix=both).then(
        SparseMatrix(offsets, columns.ravel(), weights.ravel())
    )


def _tetrahedra(mesh: Mesh, cells: Cells, holders: Array, positions: Array) -> tuple[Array, Array]:
    """Each position's three points, and the weights of the cell's centre and of those."""
    taken, places = renumber(holders)
    centres, counts = cell_centres(mesh, taken)[places], np.diff(cells.offsets)[holders]
    faces = cells.faces[joined_ranges(cells.offsets[holders], counts)]
    owners = np.repeat(np.arange(len(holders)), counts)
    triangles, numbers = _fans(mesh, faces, centres[owners], mesh.owner[faces] == holders[owners])
    probes = owners[numbers]
    a, b, c = mesh.points[triangles.T] - centres[probes]
    normals = np.stack([np.cross(b, c), np.cross(c, a), np.cross(a, b)], axis=1)
    volumes = np.einsum("ij,ij->i", a, normals[:, 0])
    with np.errstate(all="ignore"):
        weights = np.einsum("ikj,ij->ik", normals, (positions - centres)[probes]) / volumes[:, None]
        weights = np.column_stack([1 - weights.sum(axis=1), weights])
    fit = np.nan_to_num(weights.min(axis=1), nan=-np.inf)
    best = np.lexsort([-fit, probes])[offsets_of(np.bincount(probes))[:-1]]
    return triangles[best], weights[best]


def _fans(mesh: Mesh, faces: Array, centres: Array, is_owned: Array) -> tuple[Array, Array]:
    """The faces' triangles, and the place of each one's face. `centres` are those of their cells.

    As in OpenFOAM, a fan is about the first point from which no triangle folds over.
    """
    edges, numbers = rings(mesh, faces)
    starts, sizes = mesh.face_offsets[faces], np.bincount(numbers)
    turns, signs = np.zeros(len(faces), int), np.where(is_owned, 1, -1)[numbers]
    for _ in range(sizes.max() + 1):
        triangles = np.column_stack([mesh.face_points[starts + turns % sizes][numbers], edges])
        is_real = (edges != triangles[:, :1]).all(axis=1)
        volumes = signs * np.linalg.det(mesh.points[triangles] - centres[numbers, None])
        folds = (np.bincount(numbers, is_real & (volumes <= 0)) > 0) & (turns < sizes)
        if not folds.any():
            break
        turns += folds
    return triangles[is_real], numbers[is_real]


def _on_sheets(piece: LoadedPiece, probes: Probes, images: list[Array]) -> list[Part]:
    """In a result that has only flat cells."""
    smooth, parts = probes.interpolation != "flat", []
    for sheet in patch_parts(piece, lambda patch: 0 if patch.kind == "sheet" else -1, smooth):
        polygons, count = sheet.polygons, len(sheet.polygons.corners)
        vertices, triangles = polygons.triangles()
        means = SparseMatrix.averaging(polygons.hubs, polygons.rims[:, 0])
        at_vertices = SparseMatrix.stacked([SparseMatrix.picking(np.arange(count)), means])
        for layer, positions in enumerate(images):
            inside, found, weights = _triangles_at(vertices[triangles], positions)
            if not len(inside):
                continue
            columns, offsets = triangles[found].astype(np.int32), 3 * np.arange(len(found) + 1)
            matrix = SparseMatrix(offsets, columns.ravel(), weights.ravel()).after(
                at_vertices, count
            )
            matrix = matrix if smooth else SparseMatrix.picking(polygons.hubs[found])
            stencils = {key: stencil.then(matrix) for key, stencil in sheet.stencils.items()}
            corners = np.array(probes.points)[inside]
            parts.append(Part(Polygons.of_points(corners), stencils, layer=layer))
    return parts


def _triangles_at(corners: Array, positions: Array) -> tuple[Array, Array, Array]:
    """The positions that lie in a triangle, with those and the weights of their corners."""
    reach = flatness(corners[:, 0]) + _SLACK * np.ptp(corners, axis=1).max(axis=1, keepdims=True)
    low, high = corners.min(axis=1) - reach, corners.max(axis=1) + reach
    near = np.flatnonzero(((low <= positions.max(axis=0)) & (positions.min(axis=0) <= high)).all(1))
    low, high, inside, found, weights = low[near], high[near], [], [], []
    for number, position in enumerate(positions):
        for triangle in near[((low <= position) & (position <= high)).all(axis=1)]:
            sides, arm = (
                corners[triangle, 1:] - corners[triangle, 0],
                position - corners[triangle, 0],
            )
            u, v = along = np.linalg.lstsq(sides.T, arm)[0]
            is_on = np.linalg.norm(along @ sides - arm) <= reach[triangle, 0]
            if is_on and min(u, v, 1 - u - v) >= -_SLACK:
                inside.append(number)
                found.append(triangle)
                weights.append((1 - u - v, u, v))
                break
    return np.array(inside, int), np.array(found, int), np.array(weights, np.float32)
