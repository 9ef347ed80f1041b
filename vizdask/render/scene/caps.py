"""Lids for a body that the mesh's boundary cuts open, as a pillar that reaches the ceiling."""

from collections.abc import Iterator

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.polygons import Polygons

_FLATNESS = 1e-5  # of the mesh's size


def with_caps(polygons: Polygons, bounds: Array) -> Polygons:
    """A duct's ends stay open, and so does a rim that its middle cannot see all of."""
    tolerance, caps = _FLATNESS * np.ptp(bounds, axis=0).max(), []
    for axis in range(3):
        for side, inward in ((0, 1), (1, -1)):
            is_on = np.abs(polygons.corners[:, axis] - bounds[side, axis]) <= tolerance
            edges = polygons.corners[polygons.rims[is_on[polygons.rims].all(axis=1)]]
            is_flat = np.bincount(polygons.hubs, ~is_on[polygons.rims[:, 0]]) == 0
            edges = edges[~is_flat[polygons.hubs[is_on[polygons.rims].all(axis=1)]]]
            for ring in _rings(edges, tolerance):
                spokes = ring - ring.mean(axis=0)
                # A patch's normals point out of the fluid, and so into a body.
                if (inward * np.cross(spokes, np.roll(spokes, -1, axis=0))[:, axis] > 0).all():
                    numbers = np.arange(len(ring), dtype=np.int32)
                    caps.append(
                        Polygons(
                            ring, np.column_stack([numbers, np.roll(numbers, -1)]), 0 * numbers
                        )
                    )
    return Polygons.join([polygons, *caps])


def _rings(edges: Array, tolerance: float) -> Iterator[Array]:
    """The closed ones, each run backwards, as the polygon on its other side would run."""
    keys = [[tuple(point) for point in edge] for edge in np.round(edges / tolerance).tolist()]
    before = {end: (start, edges[n, 1]) for n, (start, end) in enumerate(keys) if start != end}
    while before:
        first, (key, point) = before.popitem()
        ring = [point]
        while key in before:
            key, point = before.pop(key)
            ring.append(point)
        if key == first and len(ring) > 2:
            yield np.array(ring)
