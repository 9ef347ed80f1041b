"""What surrounds a mesh's points: their cells and boundary faces, and where those are."""

from dataclasses import dataclass, replace

import numpy as np

from vizdask._util.arrays import Array, offsets_of
from vizdask._util.jit import kernel
from vizdask.mesh.piece import CellSelection, Crossings, Mesh, motion_of
from vizdask.mesh.polygons import Polygons, unit
from vizdask.mesh.sparse import renumber

CELLS_AT_ONCE = 256  # whose faces' centres and areas stay in the processor's cache


@dataclass(frozen=True)
class Surroundings:
    """One piece's part of what touches some numbered points (rows)."""

    selection: CellSelection
    centres: Array  # of the selection's cells and faces
    rows: Array  # with `columns`, the pairs of a point and a place in the selection that touch
    columns: Array

    def seen_across(self, crossings: Crossings) -> "Surroundings":
        centres = motion_of(crossings).apply(self.centres)
        return replace(self, selection=self.selection.seen_across(crossings), centres=centres)


def surroundings(mesh: Mesh, piece: int, row_of_point: Array) -> Surroundings:
    """`row_of_point` is -1 for the points that are of no interest."""
    arrays = (mesh.face_offsets, mesh.face_points)
    touching = _touching(*arrays, row_of_point)
    wanted = np.zeros(mesh.cell_count, bool)
    wanted[mesh.owner[touching]] = True
    wanted[mesh.neighbour[touching[: len(mesh.neighbour)]]] = True
    faces = mesh.faces_of([patch for patch in mesh.patches if patch.kind == "boundary"])
    cells, faces = np.flatnonzero(wanted), faces[touching[faces]]
    selection, face_centres = selection_of(mesh, piece, cells, faces)
    offsets, cell_faces = faces_of_cells(mesh, cells)
    centres = _cell_centres(mesh.points, *arrays, offsets, cell_faces)
    # A boundary face joins the list as a "cell" that has only that face.
    offsets = np.concatenate([offsets, offsets[-1] + 1 + np.arange(len(faces))])
    cell_faces = np.concatenate([cell_faces, faces.astype(np.int32)])
    rows, columns = _pairs(*arrays, offsets, cell_faces, row_of_point)
    return Surroundings(selection, np.concatenate([centres, face_centres]), rows, columns)


def selection_of(mesh: Mesh, piece: int, cells: Array, faces: Array) -> tuple[CellSelection, Array]:
    """A selection of these cells, these rising faces and their owners; and the faces' centres."""
    all_cells, places = renumber(np.concatenate([mesh.owner[faces], cells]))
    centres, areas = measure_faces(mesh.points, mesh.face_offsets, mesh.face_points, faces)
    normals = unit(areas).astype(np.float32)
    owners = places[: len(faces)].copy()
    return mesh.selection(piece, all_cells, faces, owners, normals), centres


def local_numbers(mesh: Mesh, selection: CellSelection) -> tuple[Array, Array]:
    """Its cells and faces as this mesh numbers them. It undoes `Mesh.selection`."""
    if not (file := mesh.numbering):
        return selection.cells, selection.faces
    faces = len(mesh.neighbour) + file.boundary_faces.searchsorted(selection.faces)
    return selection.cells - file.first_cell, faces


def cell_centres(mesh: Mesh, cells: Array) -> Array:
    arrays = (mesh.points, mesh.face_offsets, mesh.face_points)
    return _cell_centres(*arrays, *faces_of_cells(mesh, cells))


def points_of_cells(mesh: Mesh, cells: Array) -> tuple[Array, Array]:
    """Each point of each cell once, and that cell's place among `cells`."""
    labels = np.arange(len(mesh.points), dtype=np.int32)
    return _pairs(mesh.face_offsets, mesh.face_points, *faces_of_cells(mesh, cells), labels)


def positions_of(mesh: Mesh, selection: CellSelection, on_points: bool) -> Array:
    if on_points:
        return mesh.points[
            mesh.file_points(np.arange(len(mesh.points))).searchsorted(selection.cells)
        ]
    cells, faces = local_numbers(mesh, selection)
    middles, _ = measure_faces(mesh.points, mesh.face_offsets, mesh.face_points, faces)
    return np.concatenate([cell_centres(mesh, cells), middles])


def face_surroundings(
    mesh: Mesh, piece: int, faces: Array, groups: Array
) -> tuple[Polygons, Array, Array, Surroundings]:
    """Rising boundary faces as polygons, which share corners only within their group.

    With them come each corner's point and group, and the faces around each corner.
    """
    edges, hubs = rings(mesh, faces)
    numbers, places = np.unique(groups, return_inverse=True)
    keys, rims = np.unique(places[hubs, None] * len(mesh.points) + edges, return_inverse=True)
    places, labels = np.divmod(keys, max(len(mesh.points), 1))
    rims = rims.reshape(-1, 2).astype(np.int32)
    selection, centres = selection_of(mesh, piece, np.empty(0, np.int64), faces)
    centres = np.concatenate([np.zeros((len(selection.cells), 3)), centres])
    around = Surroundings(selection, centres, rims[:, 0].copy(), hubs + len(selection.cells))
    return Polygons(mesh.points[labels], rims, hubs), labels, numbers[places], around


def faces_touching(mesh: Mesh, faces: Array, points: Array) -> Array:
    """For each of the faces, whether it has a point of this mask."""
    edges, hubs = rings(mesh, faces)
    return np.bincount(hubs, points[edges[:, 0]], len(faces)) > 0


def rings(mesh: Mesh, faces: Array) -> tuple[Array, Array]:
    """The faces' edges as pairs of points, and for each the place of its face in `faces`."""
    starts = mesh.face_offsets[faces]
    sizes = mesh.face_offsets[faces + 1] - starts
    places = np.repeat(np.arange(len(faces), dtype=np.int32), sizes)
    turn = np.arange(len(places)) - offsets_of(sizes)[places]
    ends = [starts[places] + turn, starts[places] + (turn + 1) % sizes[places]]
    return mesh.face_points[np.stack(ends, axis=1)], places


@kernel
def _touching(face_offsets: Array, face_points: Array, row_of_point: Array) -> Array:
    touching = np.zeros(len(face_offsets) - 1, np.bool_)
    for face in range(len(touching)):
        for entry in range(face_offsets[face], face_offsets[face + 1]):
            touching[face] |= row_of_point[face_points[entry]] >= 0
    return touching


def faces_of_cells(mesh: Mesh, cells: Array) -> tuple[Array, Array]:
    """Offsets for each cell, into the faces."""
    owner, neighbour, place = mesh.owner, mesh.neighbour, np.full(mesh.cell_count, -1, np.int32)
    place[cells] = np.arange(len(cells))
    counts = np.zeros(len(cells), np.int64)
    _deal_faces(owner, neighbour, place, counts, np.empty(0, np.int32))
    offsets = offsets_of(counts)
    faces = np.empty(offsets[-1], np.int32)
    _deal_faces(owner, neighbour, place, offsets[:-1].copy(), faces)
    return offsets, faces


@kernel
def _deal_faces(owner: Array, neighbour: Array, place: Array, cursor: Array, faces: Array) -> None:
    """Advances each cell's cursor once per face, and stores the face there if there is room."""
    for side in (owner, neighbour):
        for face in range(len(side)):
            cell = place[side[face]]
            if cell >= 0:
                if len(faces):
                    faces[cursor[cell]] = face
                cursor[cell] += 1


@kernel
def _pairs(
    face_offsets: Array, face_points: Array, offsets: Array, faces: Array, row_of_point: Array
) -> tuple[Array, Array]:
    room, count = 0, np.uint64(0)
    for face in faces:
        room += face_offsets[np.uint32(face) + 1] - face_offsets[np.uint32(face)]
    rows, columns = np.empty(room, np.int32), np.empty(room, np.int32)  # most is never touched
    last_cell = np.full(len(row_of_point), -1, np.int32)
    for cell in range(len(offsets) - 1):
        for slot in range(np.uint64(offsets[cell]), np.uint64(offsets[cell + 1])):
            face = np.uint32(faces[slot])
            for entry in range(np.uint64(face_offsets[face]), np.uint64(face_offsets[face + 1])):
                point = np.uint32(face_points[entry])
                if row_of_point[point] >= 0 and last_cell[point] != cell:
                    last_cell[point] = cell
                    rows[count], columns[count] = row_of_point[point], cell
                    count += np.uint64(1)
    return rows[:count], columns[:count]


@kernel
def measure_faces(
    points: Array, face_offsets: Array, face_points: Array, faces: Array
) -> tuple[Array, Array]:
    """Centroids and area vectors, from the triangles about each one's mean point."""
    centres, areas = np.empty((len(faces), 3)), np.empty((len(faces), 3))
    for place in range(len(faces)):
        face = np.uint32(faces[place])
        start, end = np.uint64(face_offsets[face]), np.uint64(face_offsets[face + 1])
        mx = my = mz = cx = cy = cz = ax = ay = az = total = 0.0
        last = np.uint32(face_points[end - np.uint64(1)])
        for entry in range(start, end):
            point = np.uint32(face_points[entry])
            mx, my, mz = mx + points[point, 0], my + points[point, 1], mz + points[point, 2]
        mx, my, mz = mx / (end - start), my / (end - start), mz / (end - start)
        ux, uy, uz = points[last, 0] - mx, points[last, 1] - my, points[last, 2] - mz
        for entry in range(start, end):
            point = np.uint32(face_points[entry])
            vx, vy, vz = points[point, 0] - mx, points[point, 1] - my, points[point, 2] - mz
            nx, ny, nz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
            size = np.sqrt(nx * nx + ny * ny + nz * nz)
            cx, cy, cz = cx + size * (ux + vx), cy + size * (uy + vy), cz + size * (uz + vz)
            ax, ay, az, total = ax + nx, ay + ny, az + nz, total + size
            ux, uy, uz = vx, vy, vz
        scale = 1 / (3 * total) if total > 0 else 0.0
        centres[place, 0], centres[place, 1] = mx + cx * scale, my + cy * scale
        centres[place, 2] = mz + cz * scale
        areas[place, 0], areas[place, 1], areas[place, 2] = ax / 2, ay / 2, az / 2
    return centres, areas


@kernel
def _cell_centres(
    points: Array, face_offsets: Array, face_points: Array, offsets: Array, faces: Array
) -> Array:
    """Centroids, from the pyramids between each face and the mean of the faces' centres."""
    centres = np.zeros((len(offsets) - 1, 3))
    for first in range(0, len(centres), CELLS_AT_ONCE):
        last = min(first + CELLS_AT_ONCE, len(centres))
        own = faces[offsets[first] : offsets[last]]
        middles, areas = measure_faces(points, face_offsets, face_points, own)
        for cell in range(first, last):
            start = np.uint64(offsets[cell] - offsets[first])
            end = np.uint64(offsets[cell + 1] - offsets[first])
            mx = my = mz = cx = cy = cz = total = 0.0
            for side in range(start, end):
                mx, my, mz = mx + middles[side, 0], my + middles[side, 1], mz + middles[side, 2]
            count = max(np.float64(end - start), 1.0)
            mx, my, mz = mx / count, my / count, mz / count
            for side in range(start, end):
                x, y, z = middles[side, 0] - mx, middles[side, 1] - my, middles[side, 2] - mz
                volume = abs(areas[side, 0] * x + areas[side, 1] * y + areas[side, 2] * z)
                cx, cy, cz = cx + volume * x, cy + volume * y, cz + volume * z
                total += volume
            scale = 0.75 / total if total > 0 else 0.0
            centres[cell, 0], centres[cell, 1] = mx + cx * scale, my + cy * scale
            centres[cell, 2] = mz + cz * scale
    return centres
