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

_ARRAYS = ("corners", "rims", "hubs", "ranks")
_OPPOSED = -0.7  # the cosine between two normals
_SCATTER = np.sqrt([2.0, 3.0, 5.0])  # gives each cube of a grid a number of its own


@dataclass(frozen=True)
class Polygons:
    corners: Array  # (corners, 3) float64
    rims: Array  # (triangles, 2) int32: the two corners of each triangle
    hubs: Array  # (triangles) int32: its polygon
    ranks: Array | None = None  # (corners): where overset meshes overlap, the higher one is seen

    @classmethod
    def join(cls, parts: Sequence["Polygons"]) -> "Polygons":
        if len(parts) == 1:
            return parts[0]
        corners = offsets_of(np.array([len(part.corners) for part in parts], int)).tolist()
        hubs = offsets_of(np.array([part.polygon_count for part in parts], int)).tolist()
        ranks = [np.zeros(len(p.corners), np.int8) if p.ranks is None else p.ranks for p in parts]
        return cls(
            np.concatenate([np.empty((0, 3)), *(part.corners for part in parts)]),
            np.concatenate(
                [np.empty((0, 2), np.int32), *(p.rims + corners[i] for i, p in enumerate(parts))]
            ),
            np.concatenate(
                [np.empty(0, np.int32), *(p.hubs + hubs[i] for i, p in enumerate(parts))]
            ),
            np.concatenate(ranks) if any(part.ranks is not None for part in parts) else None,
        )

    @classmethod
    def of_lines(cls, corners: Array, ends: Array) -> "Polygons":
        """Each is a polygon of one rim."""
        return cls(corners, ends.astype(np.int32), np.arange(len(ends), dtype=np.int32))

    @classmethod
    def of_points(cls, corners: Array) -> "Polygons":
        return cls.of_lines(corners, np.arange(len(corners)).repeat(2).reshape(-1, 2))

    @classmethod
    def load(cls, file: ArrayFile, prefix: str) -> "Polygons":
        return cls(*(file[name] for key in _ARRAYS if (name := f"{prefix}/{key}") in file))

    def save(self, file: ArrayWriter, prefix: str) -> None:
        for name in _ARRAYS:
            if getattr(self, name) is not None:
                file.add(f"{prefix}/{name}", getattr(self, name))

    @cached_property
    def polygon_count(self) -> int:
        return int(self.hubs.max(initial=-1)) + 1

    @cached_property
    def centres(self) -> Array:
        return self.at_hubs(self.corners)

    def at_hubs(self, values: Array) -> Array:
        """Each polygon's mean of the values at its corners."""
        return _hub_means(values, self.rims, self.hubs, self.polygon_count)

    def triangles(self) -> tuple[Array, Array]:
        """Plain vertices and triangles: the hub, then the rim's two corners."""
        vertices = np.concatenate([self.corners, self.centres])
        return vertices, np.column_stack([self.hubs + len(self.corners), self.rims])

    @cached_property
    def normals(self) -> tuple[Array, Array]:
        """Unit normals at the corners and of the polygons."""
        at_corners, of_polygons = self.areas()
        return unit(at_corners).astype(np.float32), unit(of_polygons).astype(np.float32)

    @cached_property
    def thin_widths(self) -> tuple[Array, Array]:
        """At the corners and of the polygons: the width of those that lie back to back, else 0."""
        normals, areas = self.normals[1], np.linalg.norm(self.areas()[1], axis=1)
        widths, is_thin = np.sqrt(areas / 2), np.zeros(len(areas), bool)
        cubes = 2 ** np.floor(np.log2(widths.clip(min=1e-30)))
        for shift in (0.21, 0.71):  # two faces may lie either side of one grid's plane
            keys = (np.floor(self.centres / cubes[:, None] + shift) @ _SCATTER) * cubes
            one, other = (order := keys.argsort())[:-1], order[1:]
            facing = np.einsum("ij,ij->i", normals[one], normals[other])
            are_twins = (keys[one] == keys[other]) & (facing < _OPPOSED)
            is_thin[one[are_twins]] = is_thin[other[are_twins]] = True
        at_corners = np.zeros(len(self.corners))
        (thin,) = np.nonzero(is_thin[self.hubs])
        np.maximum.at(at_corners, self.rims[thin, 0], widths[self.hubs[thin]])
        return at_corners, self.at_hubs(at_corners[:, None])[:, 0]

    def restricted(self, triangles: Array) -> tuple["Polygons", Array, Array]:
        """Only some triangles (a mask), with the corners and the polygons that remain."""
        corners, rims = renumber(self.rims.compress(triangles, axis=0))
        polygons, hubs = renumber(self.hubs[triangles])
        return self._with_corners(corners, rims, hubs), corners, polygons

    def welded(self, remaining: Array, places: Array) -> "Polygons":
        return self._with_corners(remaining, places[self.rims], self.hubs)

    def _with_corners(self, corners: Array, rims: Array, hubs: Array) -> "Polygons":
        ranks = None if self.ranks is None else self.ranks[corners]
        return Polygons(self.corners.take(corners, axis=0), rims, hubs, ranks)

    def areas(self) -> tuple[Array, Array]:
        """Twice the area vectors of the triangles at each corner, and of each polygon."""
        return _areas(self.corners, self.centres, self.rims, self.hubs)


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
