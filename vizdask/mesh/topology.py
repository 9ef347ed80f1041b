"""What surrounds a mesh's points: their cells and boundary faces, and where those are."""

from dataclasses import dataclass, replace

import numpy as np

from vizdask._util.arrays import Array, offsets_of
from vizdask._util.jit import kernel
from vizdask.mesh.measures import measure_cells, measure_faces
from vizdask.mesh.piece import CellSelection, Crossings, Mesh, motion_of
from vizdask.mesh.polygons import Polygons, unit
from vizdask.mesh.sparse import count_entries, looked_up, marked, renumber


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
    touching = faces_with(mesh, (row_of_point >= 0).view(np.uint8), 1)
    inner = touching.searchsorted(np.int32(len(mesh.neighbour)))
    both_sides = looked_up(mesh.owner, touching), looked_up(mesh.neighbour, touching[:inner])
    cells = np.flatnonzero(marked(mesh.cell_count, *both_sides))
    faces = mesh.faces_of([patch for patch in mesh.patches if patch.kind == "boundary"])
    faces = faces[marked(len(mesh.owner), touching[inner:])[faces]]
    del touching, both_sides
    selection, face_centres = selection_of(mesh, piece, cells, faces)
    offsets, cell_faces = faces_of_cells(mesh, cells)
    centres = measure_cells(mesh.points, *arrays, offsets, cell_faces)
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
    return measure_cells(*arrays, *faces_of_cells(mesh, cells))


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


def faces_with(mesh: Mesh, marks: Array, wanted: int) -> Array:
    """Those whose points' marks, a byte of bits each, together make `wanted`."""
    found = np.empty(len(mesh.face_offsets) - 1, np.int32)  # most is never touched
    return found[: _faces_with(mesh.face_offsets, mesh.face_points, marks, wanted, found)]


@kernel
def _faces_with(
    face_offsets: Array, face_points: Array, marks: Array, wanted: int, found: Array
) -> int:
    count, one, two = 0, np.uint64(1), np.uint64(2)
    for face in range(len(found)):
        start, last = np.uint64(face_offsets[face]), np.uint64(face_offsets[face + 1] - 1)
        # A face has at least three points, and seldom more than four.
        bits = marks[np.uint32(face_points[start])] | marks[np.uint32(face_points[start + one])]
        bits |= marks[np.uint32(face_points[last])] | marks[np.uint32(face_points[last - one])]
        entry = start + two
        while entry + one < last:
            bits |= marks[np.uint32(face_points[entry])]
            entry += one
        found[np.uint64(count)] = face
        count += bits == wanted
    return count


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
            cell = place[np.uint32(side[face])]
            if cell >= 0:
                if len(faces):
                    faces[np.uint64(cursor[np.uint32(cell)])] = face
                cursor[np.uint32(cell)] += 1


def _pairs(
    face_offsets: Array, face_points: Array, offsets: Array, faces: Array, row_of_point: Array
) -> tuple[Array, Array]:
    """Each cell with the row of each of its points that has one."""
    room = count_entries(face_offsets, faces)[0]
    rows, columns = np.empty(room, np.int32), np.empty(room, np.int32)  # most is never touched
    next_cell = np.where(row_of_point < 0, np.int32(len(offsets)), np.int32(0))
    count = _pair(face_offsets, face_points, offsets, faces, row_of_point, next_cell, rows, columns)
    return rows[:count], columns[:count]


@kernel
def _pair(
    face_offsets: Array,
    face_points: Array,
    offsets: Array,
    faces: Array,
    row_of_point: Array,
    next_cell: Array,
    rows: Array,
    cells: Array,
) -> int:
    """`next_cell` is the first with which each point is still to be paired."""
    count, one = 0, np.uint64(1)
    for cell in range(len(offsets) - 1):
        for slot in range(np.uint64(offsets[cell]), np.uint64(offsets[cell + 1])):
            face = np.uint32(faces[slot])
            entry, end = np.uint64(face_offsets[face]), np.uint64(face_offsets[face + 1])
            while entry < end:
                point = np.uint32(face_points[entry])
                rows[np.uint64(count)], cells[np.uint64(count)] = row_of_point[point], cell
                count += next_cell[point] <= cell
                next_cell[point], entry = max(next_cell[point], cell + 1), entry + one
    return count
