"""Normals that are smooth across polygons, but not across creases."""

import math
from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.mesh.polygons import Polygons

_CREASE = math.cos(math.radians(38))
_SMOOTHING_PASSES = 2


class Normals(NamedTuple):
    at_hubs: Array
    at_corners: Array
    rims: Array  # each triangle's two rows of those

    @classmethod
    def smooth(cls, polygons: Polygons) -> "Normals":
        """For an iso-surface, whose small steps from cell to cell are no part of the flow."""
        sums = polygons.areas()[0].astype(np.float32)
        arrays = _smoothed(sums, polygons.rims, polygons.hubs, polygons.polygon_count)
        return cls(*arrays, polygons.rims)

    @classmethod
    def creased(cls, polygons: Polygons) -> "Normals":
        areas, corners = polygons.areas()[1], polygons.rims[:, 0]
        order = corners.argsort(kind="stable")
        starts = corners[order].searchsorted(np.arange(len(polygons.corners) + 1))
        arrays = _creased(areas, polygons.rims, polygons.hubs, polygons.hubs[order], starts)
        return cls(*arrays, np.arange(polygons.rims.size, dtype=np.int32).reshape(-1, 2))


@kernel
def _normalise(vectors: Array) -> Array:
    for row in range(len(vectors)):
        x, y, z = (
            np.float64(vectors[row, 0]),
            np.float64(vectors[row, 1]),
            np.float64(vectors[row, 2]),
        )
        scale = 1 / max(np.sqrt(x * x + y * y + z * z), 1e-300)
        vectors[row, 0], vectors[row, 1], vectors[row, 2] = x * scale, y * scale, z * scale
    return vectors


@kernel
def _smoothed(at_corners: Array, rims: Array, hubs: Array, count: int) -> tuple[Array, Array]:
    at_hubs = np.zeros((count, 3), np.float32)
    for turn in range(_SMOOTHING_PASSES + 1):
        _normalise(at_corners)
        at_hubs[:] = 0
        for triangle in range(len(hubs)):
            hub, corner = np.uint32(hubs[triangle]), np.uint32(rims[triangle, 0])
            for axis in range(3):
                at_hubs[hub, axis] += at_corners[corner, axis]
        _normalise(at_hubs)
        for triangle in range(len(hubs) if turn < _SMOOTHING_PASSES else 0):
            hub, corner = np.uint32(hubs[triangle]), np.uint32(rims[triangle, 0])
            for axis in range(3):
                at_corners[corner, axis] += at_hubs[hub, axis]
    return at_hubs, at_corners


@kernel
def _creased(
    areas: Array, rims: Array, hubs: Array, around: Array, starts: Array
) -> tuple[Array, Array]:
    """A polygon's corner takes the mean of those polygons there that bend little from it."""
    units = _normalise(areas.copy())
    at_corners, at_hubs = np.zeros((rims.size, 3), np.float32), np.zeros(areas.shape, np.float32)
    for triangle, hub in enumerate(hubs):
        for end in range(2):
            corner, row = rims[triangle, end], 2 * triangle + end
            for other in around[starts[corner] : starts[corner + 1]]:
                cosine = 0.0
                for axis in range(3):
                    cosine += units[hub, axis] * units[other, axis]
                for axis in range(3 if cosine >= _CREASE else 0):
                    at_corners[row, axis] += units[other, axis]
    _normalise(at_corners)
    for triangle, hub in enumerate(hubs):
        for axis in range(3):
            at_hubs[hub, axis] += at_corners[2 * triangle, axis]
    return _normalise(at_hubs), at_corners
