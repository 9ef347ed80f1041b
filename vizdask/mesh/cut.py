"""Cutting any polyhedra where a value at their points passes zero: slices and iso-surfaces."""

from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.mesh.piece import Mesh
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.sparse import renumber


@dataclass(frozen=True)
class Cut:
    polygons: Polygons  # they face the greater heights
    cells: Array  # each polygon's cell
    ends: Array  # (corners, 2): the mesh edge on which each corner lies
    blend: Array  # how far along that edge


def cut(mesh: Mesh, height: Array) -> Cut:
    """A point at exactly zero counts as above, so a face in the cut is drawn once, not twice."""
    above = height >= 0
    outlines = (mesh.face_offsets, mesh.face_points, above)
    crossings = _cross_faces(_mixed_faces(*outlines), *outlines)
    if not np.isfinite(height).all():
        crossings = crossings[np.isfinite(height[crossings[:, :4]]).all(axis=1)]

    rims, ends = _number_corners(crossings, height)
    # Corners in the order of their points lie near one another, which spares the cache.
    order = (ends[:, 0].astype(np.int64) * len(height) + ends[:, 1]).argsort()
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    rims, ends = places.take(rims), ends.take(order, axis=0)
    below, rise = height.take(ends).astype(float).T
    blend = below / np.where(below == rise, 1, below - rise)
    start, end = (mesh.points.take(ends[:, side], axis=0) for side in range(2))
    corners = start + blend[:, None] * (end - start)

    real = rims[:, 0] != rims[:, 1]
    rims, faces = rims.compress(real, axis=0), crossings[:, 4][real]
    inner = faces < len(mesh.neighbour)
    cells, hubs = renumber(np.concatenate([mesh.owner[faces], mesh.neighbour[faces[inner]]]))
    rims = np.concatenate([rims[:, ::-1], rims.compress(inner, axis=0)])
    rims, hubs = _by_polygon(rims, hubs, len(cells))
    return Cut(Polygons(corners, rims, hubs), cells, ends, blend)


@kernel
def _number_corners(crossings: Array, height: Array) -> tuple[Array, Array]:
    """Each crossing's two corners, and each corner's edge. Edges are chained to their top."""
    rims = np.empty((len(crossings), 2), np.int32)
    ends = np.empty((2 * len(crossings), 2), np.int32)
    latest, earlier, count = np.full(len(height), -1, np.int32), np.empty(len(ends), np.int32), 0
    for row in range(len(crossings)):
        for side in range(2):
            high = crossings[row, 2 * side + 1]
            # All edges into a point at exactly zero share one corner.
            low, corner = high if height[high] == 0 else crossings[row, 2 * side], latest[high]
            while corner >= 0 and ends[corner, 0] != low:
                corner = earlier[corner]
            if corner < 0:
                ends[count, 0], ends[count, 1], earlier[count] = low, high, latest[high]
                corner = latest[high] = count
                count += 1
            rims[row, side] = corner
    return rims, ends[:count].copy()


@kernel
def _by_polygon(rims: Array, hubs: Array, count: int) -> tuple[Array, Array]:
    """Triangles that follow one another then lie together, which spares the processor's cache."""
    places = np.zeros(count + 1, np.int64)
    for hub in hubs:
        places[hub + 1] += 1
    places, new_rims, new_hubs = places.cumsum(), np.empty_like(rims), np.empty_like(hubs)
    for triangle, hub in enumerate(hubs):
        place = places[hub]
        new_rims[place, 0], new_rims[place, 1] = rims[triangle, 0], rims[triangle, 1]
        new_hubs[place], places[hub] = hub, place + 1
    return new_rims, new_hubs


@kernel
def _mixed_faces(face_offsets: Array, face_points: Array, above: Array) -> Array:
    is_mixed, flags = np.empty(len(face_offsets) - 1, np.bool_), above.view(np.uint8)
    for face in range(len(is_mixed)):
        start, end = np.uint64(face_offsets[face]), np.uint64(face_offsets[face + 1])
        count, entry = np.uint64(0), start
        while entry < end:  # a range would be unrolled for far more points than a face has
            count += flags[np.uint32(face_points[entry])]
            entry += np.uint64(1)
        is_mixed[face] = 0 < count < end - start
    return np.flatnonzero(is_mixed)


@kernel
def _cross_faces(faces: Array, face_offsets: Array, face_points: Array, above: Array) -> Array:
    """The stretches of the faces' outlines that are above.

    A row is the edge into the stretch and the edge out of it, each as (below, above), and the face.
    """
    room = count = 0
    for face in faces:
        room += (face_offsets[face + 1] - face_offsets[face]) // 2
    crossings = np.empty((room, 5), np.int32)
    for face in faces:
        start, end = face_offsets[face], face_offsets[face + 1]
        before = face_points[end - 1]
        for entry in range(start, end):
            point = face_points[entry]
            if above[point] and not above[before]:
                last, following = entry, entry
                while above[face_points[following]]:
                    last = following
                    following = following + 1 if following + 1 < end else start
                crossings[count, 0], crossings[count, 1] = before, point
                crossings[count, 2] = face_points[following]
                crossings[count, 3] = face_points[last]
                crossings[count, 4] = face
                count += 1
            before = point
    return crossings[:count]
