"""Which cell a position lies in, and values there, in cells of any shape.

A cell is split into tetrahedra, each from its hub to a face's hub and one of that face's edges. A
hub is a plain mean, of positions as of values, so linear fields come out exactly.
"""

from typing import Any, NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.mesh.piece import Mesh
from vizdask.mesh.sparse import SparseMatrix
from vizdask.mesh.topology import faces_of_cells
from vizdask.mesh.vectors import Vector, cross, dot, plus, scaled, triple

SLACK = 1e-7  # of a cell's size: so far beyond a face is still inside

_MOST_HOPS = 60


class Cells(NamedTuple):
    """A mesh as the kernels take it."""

    points: Array
    face_offsets: Array
    face_points: Array
    owner: Array
    neighbour: Array
    offsets: Array  # of each cell's faces
    faces: Array
    hubs: Array
    boxes: Array  # (cells, 2, 3) float32: low and high, from the hub

    @classmethod
    def of(cls, mesh: Mesh) -> "Cells":
        lists = mesh.points, mesh.face_offsets, mesh.face_points
        faces = faces_of_cells(mesh, np.arange(mesh.cell_count))
        return cls(*lists, mesh.owner, mesh.neighbour, *faces, *_measure(*lists, *faces))


class Places(NamedTuple):
    """Positions in a mesh."""

    tetrahedra: Array  # (places, 3) int64: cell, face, and the edge's entry in `face_points`
    weights: (
        Array  # (places, 3): of the face's hub and the edge's ends. The cell's hub has the rest
    )

    @classmethod
    def empty(cls, count: int) -> "Places":
        return cls(np.full((count, 3), -1), np.zeros((count, 3)))

    def some(self, rows: Array | slice) -> "Places":
        return Places(self.tetrahedra[rows], self.weights[rows])

    def from_points(self, cells: Cells) -> SparseMatrix:
        """From values at the mesh's points to those at these places."""
        return SparseMatrix(*_point_weights(cells, *self))


def find(cells: Cells, positions: Array) -> Places:
    """The cell is -1 for a position that lies in none."""
    axis = int(np.ptp(positions, axis=0).argmax())
    order, found = positions[:, axis].argsort(), Places.empty(len(positions))
    _find(cells, positions, order, positions[order, axis], axis, *found)
    return found


def find_lattice(cells: Cells, first: Array, spacing: Array, shape: Array) -> tuple[Array, Places]:
    """Those of a lattice's points that lie in the mesh, and their places."""
    found = Places(np.empty((shape.prod(), 3), np.int64), np.empty((shape.prod(), 3)))
    positions = _find_lattice(cells, first, spacing, shape, *found)
    return positions, found.some(slice(len(positions)))


@kernel
def face_mean(values: Array, face_offsets: Array, face_points: Array, face: int) -> Vector:
    start, end = np.uint64(face_offsets[face]), np.uint64(face_offsets[face + 1])
    x = y = z = 0.0
    for entry in range(start, end):
        point = np.uint32(face_points[entry])
        x, y, z = x + values[point, 0], y + values[point, 1], z + values[point, 2]
    share = 1 / (end - start)
    return x * share, y * share, z * share


@kernel
def edge_ends(cells: Cells, face: int, entry: int) -> tuple[int, int]:
    before = entry - 1 if entry > cells.face_offsets[face] else cells.face_offsets[face + 1] - 1
    return cells.face_points[before], cells.face_points[entry]


@kernel
def _towards(cells: Cells, cell: int, position: Vector) -> tuple[int, int, Vector]:
    """The tetrahedron that points from the hub to the position, and the weights that reach it."""
    points, face_offsets, face_points = cells.points, cells.face_offsets, cells.face_points
    hub = triple(cells.hubs, cell)
    arm, best, found = plus(position, -1.0, hub), -np.inf, (-1, -1, (np.inf, 0.0, 0.0))
    for slot in range(cells.offsets[cell], cells.offsets[cell + 1]):
        face: Any = np.int64(cells.faces[slot])
        middle = plus(face_mean(points, face_offsets, face_points, face), -1.0, hub)
        one = plus(triple(points, face_points[face_offsets[face + 1] - 1]), -1.0, hub)
        across = cross(middle, arm)
        for entry in range(face_offsets[face], face_offsets[face + 1]):
            other = plus(triple(points, face_points[entry]), -1.0, hub)
            normal = cross(one, other)
            scale = 1 / dot(middle, normal)
            u, v, w = (
                dot(arm, normal) * scale,
                dot(other, across) * scale,
                -dot(one, across) * scale,
            )
            fit, one = min(u, v, w) / (abs(u) + abs(v) + abs(w) + 1e-300), other
            if fit > best:
                best, found = fit, (face, entry, (u, v, w))
                if fit > -1e-12:
                    return found
    return found


@kernel
def walk(cells: Cells, cell: int, position: Vector) -> tuple[int, int, int, Vector]:
    """From a cell near by. Weights that add up to more than 1 tell that it lies beyond the face."""
    for _ in range(_MOST_HOPS):
        face, entry, weights = _towards(cells, cell, position)
        if weights[0] + weights[1] + weights[2] <= 1 + SLACK or not 0 <= face < len(
            cells.neighbour
        ):
            return cell, face, entry, weights
        cell = cells.owner[face] + cells.neighbour[face] - cell
    return cell, -1, -1, (np.inf, 0.0, 0.0)


@kernel
def vector_at(cells: Cells, values: Array, place: tuple[int, int, int, Vector]) -> Vector:
    cell, face, entry, (u, v, w) = place
    if face < 0:
        return np.nan, np.nan, np.nan
    one, other = edge_ends(cells, face, entry)
    start, end = cells.offsets[cell], cells.offsets[cell + 1]
    total = plus(scaled(triple(values, one), v), w, triple(values, other))
    share = 1 - u - v - w
    for slot in range(start, end):
        mean = face_mean(values, cells.face_offsets, cells.face_points, cells.faces[slot])
        total = plus(total, share / (end - start) + u * (cells.faces[slot] == face), mean)
    return total


@kernel
def _measure(
    points: Array, face_offsets: Array, face_points: Array, offsets: Array, faces: Array
) -> tuple[Array, Array]:
    hubs, boxes = np.zeros((len(offsets) - 1, 3)), np.zeros((len(offsets) - 1, 2, 3), np.float32)
    for cell in range(len(hubs)):
        start, end = offsets[cell], offsets[cell + 1]
        for axis in range(3 if end > start else 0):
            total, low, high = 0.0, np.inf, -np.inf
            for slot in range(start, end):
                first, last = face_offsets[faces[slot]], face_offsets[faces[slot] + 1]
                own = 0.0
                for entry in range(np.uint64(first), np.uint64(last)):
                    value = points[np.uint32(face_points[entry]), axis]
                    own, low, high = own + value, min(low, value), max(high, value)
                total += own / (last - first)
            hubs[cell, axis] = hub = total / (end - start)
            boxes[cell, 0, axis], boxes[cell, 1, axis] = 1.001 * (low - hub), 1.001 * (high - hub)
    return hubs, boxes


@kernel
def _settle(cells: Cells, cell: int, position: Vector, tetrahedron: Array, weights: Array) -> bool:
    face, entry, (u, v, w) = _towards(cells, cell, position)
    if not u + v + w <= 1 + 10 * SLACK:
        return False
    tetrahedron[0], tetrahedron[1], tetrahedron[2] = cell, face, entry
    weights[0], weights[1], weights[2] = u, v, w
    return True


@kernel
def _find(
    cells: Cells,
    positions: Array,
    order: Array,
    along: Array,
    axis: int,
    tetrahedra: Array,
    weights: Array,
) -> None:
    hubs, boxes = cells.hubs, cells.boxes
    for cell in range(len(hubs)):
        low, high = hubs[cell, axis] + boxes[cell, 0, axis], hubs[cell, axis] + boxes[cell, 1, axis]
        slot = np.searchsorted(along, low)
        while slot < len(along) and along[slot] <= high:
            number, slot = order[slot], slot + 1
            is_near = tetrahedra[number, 0] < 0
            for each in range(3):
                offset = positions[number, each] - hubs[cell, each]
                is_near &= boxes[cell, 0, each] <= offset <= boxes[cell, 1, each]
            if is_near:
                _settle(cells, cell, triple(positions, number), tetrahedra[number], weights[number])


@kernel
def _find_lattice(
    cells: Cells, first: Array, spacing: Array, shape: Array, tetrahedra: Array, weights: Array
) -> Array:
    is_found = np.zeros((shape[0], shape[1], shape[2]), np.bool_)
    positions, count, span = np.empty((len(weights), 3)), 0, np.empty((3, 2), np.int64)
    for cell in range(len(cells.hubs)):
        for axis in range(3):
            offset, step = cells.hubs[cell, axis] - first[axis], spacing[axis]
            low, high = offset + cells.boxes[cell, 0, axis], offset + cells.boxes[cell, 1, axis]
            span[axis, 0] = min(max(np.ceil(low / step), 0), shape[axis])
            span[axis, 1] = min(max(np.floor(high / step) + 1, 0), shape[axis])
        for i in range(span[0, 0], span[0, 1]):
            for j in range(span[1, 0], span[1, 1]):
                for k in range(span[2, 0], span[2, 1]):
                    at = (
                        first[0] + i * spacing[0],
                        first[1] + j * spacing[1],
                        first[2] + k * spacing[2],
                    )
                    if not is_found[i, j, k] and _settle(
                        cells, cell, at, tetrahedra[count], weights[count]
                    ):
                        is_found[i, j, k] = True
                        positions[count, 0], positions[count, 1], positions[count, 2] = at
                        count += 1
    return positions[:count]


@kernel
def _point_weights(cells: Cells, tetrahedra: Array, weights: Array) -> tuple[Any, Any, Any]:
    face_offsets, room = cells.face_offsets, 0
    for cell in tetrahedra[:, 0]:
        for face in cells.faces[cells.offsets[cell] : cells.offsets[cell + 1]]:
            room += face_offsets[face + 1] - face_offsets[face]
    offsets, slots, count = np.zeros(len(weights) + 1, np.int64), np.full(len(cells.points), -1), 0
    columns, found = np.empty(room, np.int32), np.empty(room, np.float32)  # most is never touched
    for place in range(len(weights)):
        cell, own, (u, v, w) = tetrahedra[place, 0], tetrahedra[place, 1], triple(weights, place)
        faces = cells.faces[cells.offsets[cell] : cells.offsets[cell + 1]]
        for face in faces:
            share = (1 - u - v - w) / len(faces) + u * (face == own)
            for point in cells.face_points[face_offsets[face] : face_offsets[face + 1]]:
                if slots[point] < offsets[place]:
                    slots[point], columns[count], found[count], count = count, point, 0, count + 1
                found[slots[point]] += share / (face_offsets[face + 1] - face_offsets[face])
        one, other = edge_ends(cells, own, tetrahedra[place, 2])
        found[slots[one]] += v
        found[slots[other]] += w
        offsets[place + 1] = count
    return offsets, columns[:count], found[:count]
