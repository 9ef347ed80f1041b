"""What surrounds a mesh's points: their cells and boundary faces, and where those are."""

from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array, offsets_of
from vizdask._util.jit import kernel
from vizdask.mesh.piece import CellSelection, Mesh
from vizdask.mesh.polygons import Polygons, unit
from vizdask.mesh.sparse import renumber


@dataclass(frozen=True)
class Surroundings:
    """One piece's part of what touches some numbered points (rows)."""

    selection: CellSelection
    centres: Array  # of the selection's cells and faces
    rows: Array  # with `columns`, the pairs of a point and a place in the selection that touch
    columns: Array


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
    centres, areas = _face_geometry(mesh.points, mesh.face_offsets, mesh.face_points, faces)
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
    middles, _ = _face_geometry(mesh.points, mesh.face_offsets, mesh.face_points, faces)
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


def _pairs(
    face_offsets: Array, face_points: Array, offsets: Array, faces: Array, row_of_point: Array
) -> tuple[Array, Array]:
    def scan(room: int) -> tuple[int, Array, Array]:
        rows, columns = np.empty(room, np.int32), np.empty(room, np.int32)
        last = np.full(len(row_of_point), -1, np.int32)
        arrays = (face_offsets, face_points, offsets, faces, row_of_point, last)
        return _scan_pairs(*arrays, rows, columns), rows, columns

    return scan(scan(0)[0])[1:]


@kernel
def _scan_pairs(
    face_offsets: Array,
    face_points: Array,
    offsets: Array,
    faces: Array,
    row_of_point: Array,
    last_cell: Array,
    rows: Array,
    columns: Array,
) -> int:
    count = 0
    for cell in range(len(offsets) - 1):
        for slot in range(offsets[cell], offsets[cell + 1]):
            for entry in range(face_offsets[faces[slot]], face_offsets[faces[slot] + 1]):
                point = face_points[entry]
                if row_of_point[point] >= 0 and last_cell[point] != cell:
                    last_cell[point] = cell
                    if len(rows):
                        rows[count], columns[count] = row_of_point[point], cell
                    count += 1
    return count


@kernel
def measure_face(points: Array, labels: Array, centre: Array, area: Array) -> None:
    """The centroid and area vector of a polygon, from the triangles about its mean point."""
    mx = my = mz = cx = cy = cz = ax = ay = az = total = 0.0
    for point in labels:
        mx, my, mz = mx + points[point, 0], my + points[point, 1], mz + points[point, 2]
    mx, my, mz = mx / len(labels), my / len(labels), mz / len(labels)
    last = labels[len(labels) - 1]
    ux, uy, uz = points[last, 0] - mx, points[last, 1] - my, points[last, 2] - mz
    for point in labels:
        vx, vy, vz = points[point, 0] - mx, points[point, 1] - my, points[point, 2] - mz
        nx, ny, nz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        size = np.sqrt(nx * nx + ny * ny + nz * nz)
        cx, cy, cz = cx + size * (ux + vx), cy + size * (uy + vy), cz + size * (uz + vz)
        ax, ay, az, total = ax + nx, ay + ny, az + nz, total + size
        ux, uy, uz = vx, vy, vz
    scale = 1 / (3 * total) if total > 0 else 0.0
    centre[0], centre[1], centre[2] = mx + cx * scale, my + cy * scale, mz + cz * scale
    area[0], area[1], area[2] = ax / 2, ay / 2, az / 2


@kernel
def _face_geometry(
    points: Array, face_offsets: Array, face_points: Array, faces: Array
) -> tuple[Array, Array]:
    centres, areas = np.empty((len(faces), 3)), np.empty((len(faces), 3))
    for place in range(len(faces)):
        labels = face_points[face_offsets[faces[place]] : face_offsets[faces[place] + 1]]
        measure_face(points, labels, centres[place], areas[place])
    return centres, areas


@kernel
def _cell_centres(
    points: Array, face_offsets: Array, face_points: Array, offsets: Array, faces: Array
) -> Array:
    """Centroids, from the pyramids between each face and the mean of the faces' centres."""
    centres = np.zeros((len(offsets) - 1, 3))
    most = 1
    for cell in range(len(centres)):
        most = max(most, offsets[cell + 1] - offsets[cell])
    middles, areas, apex = np.empty((most, 3)), np.empty((most, 3)), np.empty(3)
    for cell in range(len(centres)):
        count = offsets[cell + 1] - offsets[cell]
        apex[0] = apex[1] = apex[2] = 0.0
        for side in range(count):
            face = faces[offsets[cell] + side]
            labels = face_points[face_offsets[face] : face_offsets[face + 1]]
            measure_face(points, labels, middles[side], areas[side])
            for axis in range(3):
                apex[axis] += middles[side, axis] / count
        total = 0.0
        for side in range(count):
            volume = 0.0
            for axis in range(3):
                volume += areas[side, axis] * (middles[side, axis] - apex[axis])
            total += abs(volume)
            for axis in range(3):
                centres[cell, axis] += abs(volume) * 0.75 * (middles[side, axis] - apex[axis])
        for axis in range(3):
            centres[cell, axis] = apex[axis] + (centres[cell, axis] / total if total > 0 else 0.0)
    return centres
