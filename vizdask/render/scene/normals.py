"""Normals that are smooth across polygons, but not across creases."""

import math
from typing import NamedTuple

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask._util.simd import Lanes
from vizdask.mesh.polygons import Polygons

_CREASE = math.cos(math.radians(38))
_SMOOTHING_PASSES = 2


class Normals(NamedTuple):
    vectors: Array  # float32, in rows of four that end with 0: the corners', then the hubs'
    rows: Array | None = None  # each triangle's three, unless they are those of its vertices

    @classmethod
    def smooth(cls, polygons: Polygons) -> "Normals":
        """For an iso-surface, whose small steps from cell to cell are no part of the flow."""
        # So that the squares of areas fit single precision, whatever the unit of length.
        scale = 1e6 / (float(np.ptp(polygons.corners)) or 1.0) ** 2
        sums = _areas(polygons.corners, polygons.centres, polygons.rims, polygons.hubs, scale)
        at_corners, at_hubs = np.split(sums, [len(polygons.corners)])
        firsts = polygons.rims[:, 0].copy()
        for turn in range(_SMOOTHING_PASSES + 1):
            if turn:
                _add(at_corners, firsts, at_hubs, polygons.hubs)
                at_hubs.fill(0)
            _add(at_hubs, polygons.hubs, _normalise(at_corners), firsts)
            _normalise(at_hubs)
        return cls(sums)

    @classmethod
    def creased(cls, polygons: Polygons) -> "Normals":
        units, corners = polygons.normals[1], polygons.rims[:, 0]
        order = corners.argsort(kind="stable")
        starts = corners[order].searchsorted(np.arange(len(polygons.corners) + 1))
        vectors = _creased(units, polygons.rims, polygons.hubs, polygons.hubs[order], starts)
        own = np.arange(polygons.rims.size, dtype=np.int32).reshape(-1, 2)
        return cls(vectors, np.column_stack([polygons.hubs + own.size, own]))


@kernel
def _normalise(vectors: Array) -> Array:
    for row in range(len(vectors)):
        vector = simd.load(vectors, 4 * row, 4)
        length = np.sqrt(simd.total(vector * vector))
        simd.store(vectors, 4 * row, vector / max(length, np.float32(1e-30)))
    return vectors


@kernel
def _cross(one: Lanes, other: Lanes) -> Lanes:
    turned = one * simd.shuffle(other, other, (1, 2, 0, 3))
    turned -= simd.shuffle(one, one, (1, 2, 0, 3)) * other
    return simd.shuffle(turned, turned, (1, 2, 0, 3))


@kernel
def _areas(corners: Array, centres: Array, rims: Array, hubs: Array, scale: float) -> Array:
    """The area vectors of the triangles at each corner, followed by zeros for the hubs."""
    at_corners, zeros = np.zeros((len(corners) + len(centres), 4), np.float32), simd.full(0.0, 3)
    for t in range(len(hubs)):
        hub, one, other = simd.load(centres, 3 * hubs[t], 3), rims[t, 0], rims[t, 1]
        a = simd.shuffle(simd.load(corners, 3 * one, 3) - hub, zeros, (0, 1, 2, 3))
        b = simd.shuffle(simd.load(corners, 3 * other, 3) - hub, zeros, (0, 1, 2, 3))
        area = simd.astype(_cross(a, b) * scale, np.float32)
        simd.store(at_corners, 4 * one, simd.load(at_corners, 4 * one, 4) + area)
        simd.store(at_corners, 4 * other, simd.load(at_corners, 4 * other, 4) + area)
    return at_corners


@kernel
def _add(sums: Array, targets: Array, terms: Array, sources: Array) -> None:
    """`np.add.at(sums, targets, terms[sources])`."""
    for i in range(len(targets)):
        target, source = 4 * targets[i], 4 * sources[i]
        simd.store(sums, target, simd.load(sums, target, 4) + simd.load(terms, source, 4))


@kernel
def _creased(units: Array, rims: Array, hubs: Array, around: Array, starts: Array) -> Array:
    """A polygon's corner takes the mean of those polygons there that bend little from it."""
    vectors = np.zeros((rims.size + len(units), 4), np.float32)
    at_corners, at_hubs = vectors[: rims.size], vectors[rims.size :]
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
    _normalise(at_hubs)
    return vectors
