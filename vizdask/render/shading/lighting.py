"""Two-sided lights that move with the camera."""

import math

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.mesh.polygons import Polygons

# A corner whose normal leaves its polygon's by more than this lies on a sharp edge.
CREASE = math.cos(math.radians(25))

_AMBIENT, _HEADLIGHT, _KEY, _GLOSS = 0.36, 0.36, 0.40, 0.22
_KEY_DIRECTION = (-0.40, 0.56, 0.725)  # right, up, back
_HALFWAY = (-0.215, 0.301, 0.929)  # between the key light and the viewer


class Shader:
    def __init__(self, polygons: Polygons, axes: Array, crease: float) -> None:
        at_corners, of_polygons = (
            normals @ axes.T.astype(np.float32) for normals in polygons.normals
        )
        self._arrays = (at_corners, of_polygons, polygons.rims, polygons.hubs, crease)
        self._at_hubs = _hub_normals(*self._arrays)

    def gain(self, seen: Array, weights: Array) -> Array:
        """For each sample: 0 is black, 1 the colour itself and 2 white."""
        return _shade(*self._arrays, self._at_hubs, seen, weights)


@kernel
def _normal_at(
    at_corners: Array, of_polygons: Array, corner: int, hub: int, crease: float
) -> tuple[float, float, float]:
    x, y, z = at_corners[corner, 0], at_corners[corner, 1], at_corners[corner, 2]
    a, b, c = of_polygons[hub, 0], of_polygons[hub, 1], of_polygons[hub, 2]
    return (x, y, z) if x * a + y * b + z * c >= crease else (a, b, c)


@kernel
def _hub_normals(
    at_corners: Array, of_polygons: Array, rims: Array, hubs: Array, crease: float
) -> Array:
    sums, sizes = np.zeros(of_polygons.shape, np.float32), np.zeros(len(of_polygons), np.float32)
    for triangle, hub in enumerate(hubs):
        for end in range(2):
            x, y, z = _normal_at(at_corners, of_polygons, rims[triangle, end], hub, crease)
            sums[hub, 0] = sums[hub, 0] + x
            sums[hub, 1] = sums[hub, 1] + y
            sums[hub, 2] = sums[hub, 2] + z
            sizes[hub] += 1
    for hub in range(len(sums)):
        for axis in range(3):
            sums[hub, axis] /= sizes[hub]
    return sums


@kernel
def _shade(
    at_corners: Array,
    of_polygons: Array,
    rims: Array,
    hubs: Array,
    crease: float,
    at_hubs: Array,
    seen: Array,
    weights: Array,
) -> Array:
    gain = np.ones(len(seen), np.float32)
    for sample in range(len(seen)):
        if seen[sample] < 0:
            continue
        t = np.uint32(seen[sample])
        v, w, hub = weights[sample, 0], weights[sample, 1], hubs[t]
        one = _normal_at(at_corners, of_polygons, rims[t, 0], hub, crease)
        other = _normal_at(at_corners, of_polygons, rims[t, 1], hub, crease)
        u = 1 - v - w
        x = u * at_hubs[hub, 0] + v * one[0] + w * other[0]
        y = u * at_hubs[hub, 1] + v * one[1] + w * other[1]
        z = u * at_hubs[hub, 2] + v * one[2] + w * other[2]
        scale = (1.0 if z >= 0 else -1.0) / max(np.sqrt(x * x + y * y + z * z), 1e-12)
        key = (x * _KEY_DIRECTION[0] + y * _KEY_DIRECTION[1] + z * _KEY_DIRECTION[2]) * scale
        glint = max((x * _HALFWAY[0] + y * _HALFWAY[1] + z * _HALFWAY[2]) * scale, 0.0)
        diffuse = min(_AMBIENT + _HEADLIGHT * z * scale + _KEY * max(key, 0.0), 1.0)
        gain[sample] = diffuse + _GLOSS * glint**64
    return gain
