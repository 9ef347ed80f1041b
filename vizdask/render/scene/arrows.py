"""Arrows: where they stand on a surface, and their shafts and heads."""

from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.spread import area_of, on_lattice

ROWS = 28  # in the picture's height

_MOST = 40_000
_LONGEST, _SHORTEST = 1.1, 0.05  # of their spacing
_HEAD, _HEAD_RADIUS, _SHAFT_RADIUS = 0.36, 0.125, 0.036  # of an arrow's length


class ArrowPlaces(NamedTuple):
    positions: Array
    normals: Array
    data: Array  # like those of fragments
    spacing: float

    @classmethod
    def on(cls, polygons: Polygons, spacing: float) -> "ArrowPlaces":
        spacing = max(spacing, np.sqrt(area_of(polygons) / _MOST))
        positions, triangles, weights = on_lattice(polygons, np.full(3, spacing / 2), spacing)
        data = np.column_stack([weights, triangles]).astype(np.float32)
        data.view(np.int32)[:, 2] = triangles
        return cls(positions, polygons.normals[1][polygons.hubs[triangles]], data, spacing)

    def capsules(self, vectors: Array) -> tuple[Array, Array, Array, Array]:
        """Their points, radii and ends, and each one's arrow. A vector of 1 is the longest."""
        sizes = np.linalg.norm(vectors, axis=1)
        (shown,) = np.nonzero(np.isfinite(sizes) & (sizes > _SHORTEST))
        lengths = _LONGEST * self.spacing * np.minimum(sizes[shown], 1)
        spans = vectors[shown] * (lengths / sizes[shown])[:, None]
        points = [self.positions[shown] + part * spans for part in (-0.5, *[0.5 - _HEAD] * 2, 0.5)]
        radii = np.outer(lengths, [_SHAFT_RADIUS, _SHAFT_RADIUS, _HEAD_RADIUS, 0]).ravel()
        ends = np.arange(len(radii), dtype=np.int32).reshape(-1, 2)
        return np.stack(points, axis=1).reshape(-1, 3), radii, ends, shown.repeat(2)

    @property
    def thickness(self) -> float:
        return _HEAD_RADIUS * _LONGEST * self.spacing
