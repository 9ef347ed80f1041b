"""The centres and areas of faces, and the centres of cells, eight side by side.

A lane that has run out of corners or faces repeats its last one, which then counts for nothing.
So no result depends on those beside it, and all pieces agree on it to the last bit.
"""

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import inner_kernel, kernel
from vizdask._util.simd import Lanes
from vizdask.mesh.sparse import count_entries

LANES = 8
Vectors = tuple[Lanes, Lanes, Lanes]  # x, y and z

_TURNS = np.arange(LANES)


def measure_faces(
    points: Array, face_offsets: Array, face_points: Array, faces: Array
) -> tuple[Array, Array]:
    """Centroids and area vectors, from the triangles about each one's mean point."""
    faces = np.ascontiguousarray(faces, np.int32)
    centres, areas = np.empty((len(faces), 3)), np.empty((len(faces), 3))
    outlines = np.ascontiguousarray(points), np.ascontiguousarray(face_offsets), face_points
    _measure_faces(*outlines, faces, room_for_corners(face_offsets, faces), centres, areas)
    return centres, areas


def measure_cells(
    points: Array, face_offsets: Array, face_points: Array, offsets: Array, faces: Array
) -> Array:
    """Centroids, from the pyramids between each face and the mean of the faces' centres."""
    centres = np.zeros((len(offsets) - 1, 3))
    if len(faces):
        outlines = np.ascontiguousarray(points), np.ascontiguousarray(face_offsets), face_points
        rooms = room_for_corners(face_offsets, faces), room_for_sides(offsets)
        _measure_cells(*outlines, offsets, faces, *rooms, centres)
    return centres


def room_for_corners(face_offsets: Array, faces: Array) -> Array:
    """For `keep` to hold each corner of any of these faces."""
    return np.empty((count_entries(face_offsets, faces)[1], 3, LANES))


def room_for_sides(offsets: Array) -> Array:
    """Likewise two vectors for each face of any of these cells."""
    return np.empty((2 * np.diff(offsets).max(initial=0), 3, LANES))


@kernel
def lanes_from(first: int, count: int) -> Lanes:
    """The next numbers below `count`."""
    numbers = simd.load(_TURNS, 0, LANES) + first
    return simd.where(numbers < count, numbers, count - 1)


@inner_kernel
def labels_at(labels: Array, start: Lanes, sizes: Lanes, turn: int) -> Lanes:
    """That entry of each lane's list, or else its last."""
    entries = start + simd.where(sizes > turn, turn, sizes - 1)
    return simd.astype(simd.gather(labels, simd.where(entries < 0, 0, entries)), np.int64)


@inner_kernel
def vectors_at(table: Array, rows: Lanes) -> Vectors:
    xs = rows * 3
    return simd.gather(table, xs), simd.gather(table, xs + 1), simd.gather(table, xs + 2)


@inner_kernel
def keep(room: Array, place: int, vectors: Vectors) -> None:
    simd.store(room, 3 * place * LANES, vectors[0])
    simd.store(room, (3 * place + 1) * LANES, vectors[1])
    simd.store(room, (3 * place + 2) * LANES, vectors[2])


@inner_kernel
def kept(room: Array, place: int) -> Vectors:
    x, y, z = 3 * place * LANES, (3 * place + 1) * LANES, (3 * place + 2) * LANES
    return simd.load(room, x, LANES), simd.load(room, y, LANES), simd.load(room, z, LANES)


@inner_kernel
def _put(table: Array, first: int, vectors: Vectors) -> None:
    for lane in range(min(LANES, len(table) - first)):
        row = np.uint64(first + lane)
        table[row, 0], table[row, 1] = vectors[0][lane], vectors[1][lane]
        table[row, 2] = vectors[2][lane]


@inner_kernel
def centres_and_areas(
    points: Array, face_offsets: Array, face_points: Array, faces: Lanes, corners: Array
) -> tuple[Vectors, Vectors]:
    start = simd.gather(face_offsets, faces)
    sizes, count = simd.gather(face_offsets, faces + 1) - start, 1
    while simd.bits(sizes > count):
        count += 1
    for lane in range(LANES):  # through memory, which is faster than filling vectors lane by lane
        entry, last = np.uint64(start[lane]), np.uint64(start[lane] + sizes[lane] - 1)
        turn = np.uint64(0)
        while turn < np.uint64(count):
            point = np.uint32(face_points[min(entry + turn, last)])
            corners[turn, 0, lane], corners[turn, 1, lane] = points[point, 0], points[point, 1]
            corners[turn, 2, lane], turn = points[point, 2], turn + np.uint64(1)
    mx = my = mz = cx = cy = cz = ax = ay = az = ux = uy = uz = total = simd.full(0.0, LANES)
    for corner in range(count):
        (ux, uy, uz), is_new = kept(corners, corner), sizes > corner
        mx, my = simd.where(is_new, mx + ux, mx), simd.where(is_new, my + uy, my)
        mz = simd.where(is_new, mz + uz, mz)
    share = 1.0 / simd.astype(sizes, np.float64)
    mx, my, mz = mx * share, my * share, mz * share
    ux, uy, uz = ux - mx, uy - my, uz - mz
    for corner in range(count):
        x, y, z = kept(corners, corner)
        vx, vy, vz = x - mx, y - my, z - mz
        nx, ny, nz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        size = simd.sqrt(nx * nx + ny * ny + nz * nz)
        cx, cy, cz = cx + size * (ux + vx), cy + size * (uy + vy), cz + size * (uz + vz)
        ax, ay, az, total = ax + nx, ay + ny, az + nz, total + size
        ux, uy, uz = vx, vy, vz
    scale = simd.where(total > 0.0, 1.0 / (total * 3.0), 0.0)
    return (mx + cx * scale, my + cy * scale, mz + cz * scale), (ax * 0.5, ay * 0.5, az * 0.5)


@inner_kernel
def _measure_faces(
    points: Array,
    face_offsets: Array,
    face_points: Array,
    faces: Array,
    corners: Array,
    centres: Array,
    areas: Array,
) -> None:
    for first in range(0, len(faces), LANES):
        own = simd.astype(simd.gather(faces, lanes_from(first, len(faces))), np.int64)
        centre, area = centres_and_areas(points, face_offsets, face_points, own, corners)
        _put(centres, first, centre)
        _put(areas, first, area)


@inner_kernel
def _measure_cells(
    points: Array,
    face_offsets: Array,
    face_points: Array,
    offsets: Array,
    faces: Array,
    corners: Array,
    sides: Array,
    centres: Array,
) -> None:
    for first in range(0, len(centres), LANES):
        cells = lanes_from(first, len(centres))
        start = simd.gather(offsets, cells)
        sizes, count = simd.gather(offsets, cells + 1) - start, 0
        mx = my = mz = cx = cy = cz = total = simd.full(0.0, LANES)
        while simd.bits(sizes > count):
            own = labels_at(faces, start, sizes, count)
            (x, y, z), area = centres_and_areas(points, face_offsets, face_points, own, corners)
            keep(sides, 2 * count, (x, y, z))
            keep(sides, 2 * count + 1, area)
            is_new, count = sizes > count, count + 1
            mx, my = simd.where(is_new, mx + x, mx), simd.where(is_new, my + y, my)
            mz = simd.where(is_new, mz + z, mz)
        share = simd.where(sizes > 0, 1.0 / simd.astype(sizes, np.float64), 0.0)
        mx, my, mz = mx * share, my * share, mz * share
        for turn in range(count):
            (x, y, z), (ax, ay, az) = kept(sides, 2 * turn), kept(sides, 2 * turn + 1)
            x, y, z = x - mx, y - my, z - mz
            volume = simd.where(sizes > turn, abs(ax * x + ay * y + az * z), 0.0)
            cx, cy, cz, total = cx + volume * x, cy + volume * y, cz + volume * z, total + volume
        scale = simd.where(total > 0.0, 0.75 / total, 0.0)
        _put(centres, first, (mx + cx * scale, my + cy * scale, mz + cz * scale))
