"""Cutting any polyhedra where a value at their points passes zero: slices and iso-surfaces."""

from dataclasses import dataclass

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.mesh.piece import Mesh
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.sparse import count_entries, renumber
from vizdask.mesh.topology import faces_with

_BELOW, _ABOVE = 1, 2  # a point's marks
_AHEAD = 12  # faces, for which the memory is asked in advance


@dataclass(frozen=True)
class Cut:
    polygons: Polygons  # they face the greater heights
    cells: Array  # each polygon's cell
    ends: Array  # (corners, 2): the mesh edge on which each corner lies
    blend: Array  # how far along that edge


def cut(mesh: Mesh, height: Array) -> Cut:
    """A point at exactly zero counts as above, so a face in the cut is drawn once, not twice."""
    above = height >= 0
    faces = faces_with(mesh, above.view(np.uint8) + np.uint8(_BELOW), _BELOW | _ABOVE)
    crossings = np.empty((count_entries(mesh.face_offsets, faces)[0] // 2, 5), np.int32)
    crossings = crossings[
        : _cross_faces(faces, mesh.face_offsets, mesh.face_points, above, crossings)
    ]
    if not np.isfinite(height).all():
        crossings = crossings[np.isfinite(height[crossings[:, :4]]).all(axis=1)]

    rims, ends = (
        np.empty((len(crossings), 2), np.int32),
        np.empty((2 * len(crossings), 2), np.int32),
    )
    chains = np.full(len(height), -1, np.int32), np.empty(len(ends), np.int32)
    ends = ends[: _number_corners(crossings, height == 0, *chains, rims, ends)]
    # Corners in the order of their points lie near one another, which spares the cache.
    order = (ends[:, 0].astype(np.int64) * len(height) + ends[:, 1]).argsort()
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    ends, corners = ends.take(order, axis=0), np.empty((len(ends), 3))
    below, rise = height.take(ends).astype(float).T
    blend = below / np.where(below == rise, 1, below - rise)
    _place_corners(mesh.points, ends, blend, corners)

    sides, cells = np.empty((2 * len(rims), 2), np.int32), np.empty(2 * len(rims), np.int32)
    count = _both_sides(crossings, rims, places, mesh.owner, mesh.neighbour, sides, cells)
    cells, hubs = renumber(cells[:count])
    rims, sorted_hubs = np.empty((count, 2), np.int32), np.empty(count, np.int32)
    _by_polygon(sides, hubs, np.zeros(len(cells) + 1, np.int32), rims, sorted_hubs)
    return Cut(Polygons(corners, rims, sorted_hubs), cells, ends, blend)


@kernel
def _cross_faces(
    faces: Array, face_offsets: Array, face_points: Array, above: Array, crossings: Array
) -> int:
    """The stretches of the faces' outlines that are above.

    A row is the edge into the stretch and the edge out of it, each as (below, above), and the face.
    """
    count, one = 0, np.uint64(1)
    for place in range(len(faces)):
        if place + 2 * _AHEAD < len(faces):
            simd.prefetch(face_offsets, faces[place + 2 * _AHEAD])
            simd.prefetch(face_points, face_offsets[faces[place + _AHEAD]])
        face = np.uint32(faces[place])
        start, end = np.uint64(face_offsets[face]), np.uint64(face_offsets[face + 1])
        before = np.uint32(face_points[end - one])
        entry = start
        while entry < end:
            point = np.uint32(face_points[entry])
            if above[point] & ~above[before]:
                last, following = entry, entry
                while above[np.uint32(face_points[following])]:
                    last = following
                    following = following + one if following + one < end else start
                crossings[count, 0], crossings[count, 1] = before, point
                crossings[count, 2], crossings[count, 3] = face_points[following], face_points[last]
                crossings[count, 4] = face
                count += 1
            before, entry = point, entry + one
    return count


@kernel
def _number_corners(
    crossings: Array, is_level: Array, latest: Array, earlier: Array, rims: Array, ends: Array
) -> int:
    """Each crossing's two corners, and each corner's edge. Edges are chained to their top."""
    count = 0
    for row in range(len(crossings)):
        for side in range(2):
            high = crossings[row, 2 * side + 1]
            top = np.uint32(high)
            # All edges into a point at exactly zero share one corner.
            low, corner = high if is_level[top] else crossings[row, 2 * side], latest[top]
            while corner >= 0 and ends[np.uint32(corner), 0] != low:
                corner = earlier[np.uint32(corner)]
            if corner < 0:
                ends[count, 0], ends[count, 1], earlier[count] = low, high, latest[top]
                corner = latest[top] = count
                count += 1
            rims[row, side] = corner
    return count


@kernel
def _place_corners(points: Array, ends: Array, blend: Array, corners: Array) -> None:
    for corner in range(len(ends)):
        low, high = np.uint32(ends[corner, 0]), np.uint32(ends[corner, 1])
        for axis in range(3):
            start = points[low, axis]
            corners[corner, axis] = start + blend[corner] * (points[high, axis] - start)


@kernel
def _both_sides(
    crossings: Array,
    rims: Array,
    places: Array,
    owner: Array,
    neighbour: Array,
    sides: Array,
    cells: Array,
) -> int:
    """Each rim that has a length, in its corners' new places, for each of its face's cells."""
    count = 0
    for row in range(len(rims)):
        one, other = places[np.uint32(rims[row, 0])], places[np.uint32(rims[row, 1])]
        face = np.uint32(crossings[row, 4])
        if one != other:
            sides[count, 0], sides[count, 1], cells[count] = other, one, owner[face]
            count += 1
            if face < len(neighbour):
                sides[count, 0], sides[count, 1], cells[count] = one, other, neighbour[face]
                count += 1
    return count


@kernel
def _by_polygon(rims: Array, hubs: Array, places: Array, new_rims: Array, new_hubs: Array) -> None:
    """Triangles that follow one another then lie together, which spares the processor's cache."""
    for triangle in range(len(hubs)):
        places[np.uint32(hubs[triangle] + 1)] += 1
    for polygon in range(len(places) - 1):
        places[polygon + 1] += places[polygon]
    for triangle in range(len(hubs)):
        hub = np.uint32(hubs[triangle])
        place = np.uint32(places[hub])
        new_rims[place, 0], new_rims[place, 1] = rims[triangle, 0], rims[triangle, 1]
        new_hubs[place], places[hub] = hub, place + 1
