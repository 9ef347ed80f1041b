"""Which cell a position lies in, and values there, in cells of any shape.

A cell is split into tetrahedra, each from its hub to a face's hub and one of that face's edges. A
hub is a plain mean, of positions as of values, so linear fields come out exactly.
"""

from typing import Any, NamedTuple

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import inner_kernel, kernel
from vizdask.mesh.piece import Mesh
from vizdask.mesh.sparse import SparseMatrix
from vizdask.mesh.topology import faces_of_cells
from vizdask.mesh.vectors import Vector, cross, dot, plus, triple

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
        hubs, boxes = np.zeros((mesh.cell_count, 3)), np.zeros((mesh.cell_count, 2, 3), np.float32)
        _measure(*lists, *faces, hubs, boxes)
        return cls(*lists, mesh.owner, mesh.neighbour, *faces, hubs, boxes)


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
        room = _count_corners(cells, holders := self.tetrahedra[:, 0].copy())  # mostly untouched
        offsets, slots = (
            np.zeros(len(holders) + 1, np.int64),
            np.full(len(cells.points), -1, np.int32),
        )
        columns, weights = np.empty(room, np.int32), np.empty(room, np.float32)
        _point_weights(cells, self.tetrahedra, self.weights, slots, offsets, columns, weights)
        return SparseMatrix(offsets, columns[: offsets[-1]], weights[: offsets[-1]])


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


@inner_kernel
def face_mean(values: Array, face_offsets: Array, face_points: Array, face: int) -> Vector:
    start, end = np.uint64(face_offsets[face]), np.uint64(face_offsets[face + 1])
    x = y = z = 0.0
    share = 1 / (end - start)
    while start < end:  # a range would be unrolled for far more points than a face has
        point, start = np.uint32(face_points[start]), start + np.uint64(1)
        x, y, z = x + values[point, 0], y + values[point, 1], z + values[point, 2]
    return x * share, y * share, z * share


@inner_kernel
def edge_ends(cells: Cells, face: int, entry: int) -> tuple[int, int]:
    before = entry - 1 if entry > cells.face_offsets[face] else cells.face_offsets[face + 1] - 1
    return cells.face_points[before], cells.face_points[entry]


@inner_kernel
def _towards(cells: Cells, cell: int, position: Vector) -> tuple[int, int, Vector]:
    """The tetrahedron that points from the hub to the position, and the weights that reach it."""
    points, face_offsets, face_points = cells.points, cells.face_offsets, cells.face_points
    hub = triple(cells.hubs, cell)
    arm, best, found = plus(position, -1.0, hub), -np.inf, (-1, -1, (np.inf, 0.0, 0.0))
    start, end = cells.offsets[cell], cells.offsets[cell + 1]
    # The search begins at the face that would hold it if the cell were a box.
    likeliest, furthest = start, 0.0
    for slot in range(start, end):
        face: Any = np.int64(cells.faces[slot])
        middle = plus(face_mean(points, face_offsets, face_points, face), -1.0, hub)
        along = dot(middle, arm) / dot(middle, middle)
        likeliest, furthest = (slot, along) if along > furthest else (likeliest, furthest)
    for slot in range(likeliest, likeliest + end - start):
        face = np.int64(cells.faces[slot if slot < end else slot - (end - start)])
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


@inner_kernel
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


@inner_kernel
def _measure(
    points: Array,
    face_offsets: Array,
    face_points: Array,
    offsets: Array,
    faces: Array,
    hubs: Array,
    boxes: Array,
) -> None:
    """The three axes lie in the lanes of a vector."""
    zero = simd.full(0.0, 4)
    for cell in range(len(hubs)):
        start, end = np.uint64(offsets[cell]), np.uint64(offsets[cell + 1])
        total, low, high = zero, zero + np.inf, zero - np.inf
        for slot in range(start, end):
            face, own = np.uint32(faces[slot]), zero
            first, last = np.uint64(face_offsets[face]), np.uint64(face_offsets[face + 1])
            for entry in range(first, last):
                point = np.uint32(face_points[entry])
                at = simd.of((points[point, 0], points[point, 1], points[point, 2], 0.0))
                low, high = simd.where(at < low, at, low), simd.where(at > high, at, high)
                own = own + at
            total = total + own / np.float64(last - first)
        for axis in range(3 if end > start else 0):
            hubs[cell, axis] = hub = total[axis] / (end - start)
            boxes[cell, 0, axis] = 1.001 * (low[axis] - hub)
            boxes[cell, 1, axis] = 1.001 * (high[axis] - hub)


@inner_kernel
def _settle(cells: Cells, cell: int, position: Vector, tetrahedron: Array, weights: Array) -> bool:
    face, entry, (u, v, w) = _towards(cells, cell, position)
    if not u + v + w <= 1 + 10 * SLACK:
        return False
    tetrahedron[0], tetrahedron[1], tetrahedron[2] = cell, face, entry
    weights[0], weights[1], weights[2] = u, v, w
    return True


@inner_kernel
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
        slot, beyond = 0, len(along) if high >= along[0] else 0
        while slot < beyond:  # `np.searchsorted` takes long to compile
            half = (slot + beyond) // 2
            slot, beyond = (half + 1, beyond) if along[half] < low else (slot, half)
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


@inner_kernel
def _count_corners(cells: Cells, holders: Array) -> int:
    count = 0
    for cell in holders:
        for slot in range(cells.offsets[cell], cells.offsets[cell + 1]):
            count += (
                cells.face_offsets[cells.faces[slot] + 1] - cells.face_offsets[cells.faces[slot]]
            )
    return count


@inner_kernel
def _point_weights(
    cells: Cells,
    tetrahedra: Array,
    weights: Array,
    slots: Array,
    offsets: Array,
    columns: Array,
    found: Array,
) -> None:
    face_offsets, face_points, count = cells.face_offsets, cells.face_points, 0
    for place in range(len(weights)):
        cell, own, (u, v, w) = tetrahedra[place, 0], tetrahedra[place, 1], triple(weights, place)
        start, end, first = cells.offsets[cell], cells.offsets[cell + 1], count
        for slot in range(start, end):
            face = cells.faces[slot]
            share = (1 - u - v - w) / (end - start) + u * (face == own)
            share /= face_offsets[face + 1] - face_offsets[face]
            for entry in range(np.uint64(face_offsets[face]), np.uint64(face_offsets[face + 1])):
                point = np.uint32(face_points[entry])
                if slots[point] < first:
                    slots[point], columns[count], found[count], count = count, point, 0, count + 1
                found[np.uint32(slots[point])] += share
        one, other = edge_ends(cells, own, tetrahedra[place, 2])
        found[slots[one]] += v
        found[slots[other]] += w
        offsets[place + 1] = count
