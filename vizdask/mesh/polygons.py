"""Polygons as fans of triangles about their mean point.

A fan needs no ordering of a polygon's edges and favours no diagonal, so the picture does not
depend on how a mesh is numbered or decomposed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter
from vizdask._util.arrays import Array, offsets_of
from vizdask._util.jit import kernel
from vizdask.mesh.sparse import renumber

_ARRAYS = ("corners", "rims", "hubs")


@dataclass(frozen=True)
class Polygons:
    corners: Array  # (corners, 3) float64
    rims: Array  # (triangles, 2) int32: the two corners of each triangle
    hubs: Array  # (triangles) int32: its polygon

    @classmethod
    def join(cls, parts: Sequence["Polygons"]) -> "Polygons":
        if len(parts) == 1:
            return parts[0]
        corners = offsets_of(np.array([len(part.corners) for part in parts], int)).tolist()
        hubs = offsets_of(np.array([part.polygon_count for part in parts], int)).tolist()
        return cls(
            np.concatenate([np.empty((0, 3)), *(part.corners for part in parts)]),
            np.concatenate(
                [np.empty((0, 2), np.int32), *(p.rims + corners[i] for i, p in enumerate(parts))]
            ),
            np.concatenate(
                [np.empty(0, np.int32), *(p.hubs + hubs[i] for i, p in enumerate(parts))]
            ),
        )

    @classmethod
    def load(cls, file: ArrayFile, prefix: str) -> "Polygons":
        return cls(*(file[f"{prefix}/{name}"] for name in _ARRAYS))

    def save(self, file: ArrayWriter, prefix: str) -> None:
        for name in _ARRAYS:
            file.add(f"{prefix}/{name}", getattr(self, name))

    @cached_property
    def polygon_count(self) -> int:
        return int(self.hubs.max(initial=-1)) + 1

    @cached_property
    def _centres(self) -> Array:
        return self.at_hubs(self.corners)

    def at_hubs(self, values: Array) -> Array:
        """Each polygon's mean of the values at its corners."""
        return _hub_means(values, self.rims, self.hubs, self.polygon_count)

    def triangles(self) -> tuple[Array, Array]:
        """Plain vertices and triangles: the hub, then the rim's two corners."""
        vertices = np.concatenate([self.corners, self._centres])
        return vertices, np.column_stack([self.hubs + len(self.corners), self.rims])

    def normals(self) -> tuple[Array, Array]:
        """Unit normals at the corners and of the polygons."""
        at_corners, of_polygons = _areas(self.corners, self._centres, self.rims, self.hubs)
        return unit(at_corners), unit(of_polygons)

    def restricted(self, triangles: Array) -> tuple["Polygons", Array, Array]:
        """Only some triangles (a mask), with the corners and the polygons that remain."""
        corners, rims = renumber(self.rims.compress(triangles, axis=0))
        polygons, hubs = renumber(self.hubs[triangles])
        return Polygons(self.corners.take(corners, axis=0), rims, hubs), corners, polygons


def unit(vectors: Array) -> Array:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors / np.where(lengths > 0, lengths, 1)


@kernel
def _hub_means(values: Array, rims: Array, hubs: Array, count: int) -> Array:
    sums, sizes = np.zeros((count, values.shape[1])), np.zeros(count)
    for triangle in range(len(hubs)):
        hub = np.uint32(hubs[triangle])
        one, other = np.uint32(rims[triangle, 0]), np.uint32(rims[triangle, 1])
        sizes[hub] += 2
        for column in range(values.shape[1]):
            sums[hub, column] += np.float64(values[one, column]) + values[other, column]
    for polygon in range(count):
        for column in range(values.shape[1]):
            sums[polygon, column] /= sizes[polygon]
    return sums


@kernel
def _areas(corners: Array, centres: Array, rims: Array, hubs: Array) -> tuple[Array, Array]:
    at_corners, of_polygons = np.zeros(corners.shape), np.zeros(centres.shape)
    for triangle in range(len(hubs)):
        hub, one, other = hubs[triangle], rims[triangle, 0], rims[triangle, 1]
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            area = (corners[one, i] - centres[hub, i]) * (corners[other, j] - centres[hub, j])
            area -= (corners[one, j] - centres[hub, j]) * (corners[other, i] - centres[hub, i])
            of_polygons[hub, axis] += area
            at_corners[one, axis] += area
            at_corners[other, axis] += area
    return at_corners, of_polygons
