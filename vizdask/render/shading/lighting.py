"""Two-sided lights that move with the camera."""

import math

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.mesh.polygons import Polygons

# A corner whose normal leaves its polygon's by more than this lies on a sharp edge.
CREASE = math.cos(math.radians(25))
NO_CREASE = -1.0

_AMBIENT, _HEADLIGHT, _KEY, _GLOSS = 0.36, 0.36, 0.40, 0.22
_KEY_DIRECTION = (-0.40, 0.56, 0.725)  # right, up, back
_HALFWAY = (-0.215, 0.301, 0.929)  # between the key light and the viewer


def triangle_normals(polygons: Polygons, axes: Array, crease: float) -> Array:
    """(triangles, 3 vertices, 3), in the camera's axes."""
    at_corners, of_polygons = (normals @ axes.T for normals in polygons.normals())
    return _vertex_normals(at_corners, of_polygons, polygons.rims, polygons.hubs, crease)


@kernel
def _vertex_normals(
    at_corners: Array, of_polygons: Array, rims: Array, hubs: Array, crease: float
) -> Array:
    normals = np.empty((len(hubs), 3, 3), np.float32)
    sums, sizes = np.zeros(of_polygons.shape), np.zeros(len(of_polygons))
    for triangle in range(len(hubs)):
        hub = hubs[triangle]
        for end in range(2):
            corner, agreement = rims[triangle, end], 0.0
            for axis in range(3):
                agreement += at_corners[corner, axis] * of_polygons[hub, axis]
            sizes[hub] += 1
            for axis in range(3):
                value = at_corners[corner, axis] if agreement >= crease else of_polygons[hub, axis]
                normals[triangle, end + 1, axis] = value
                sums[hub, axis] += value
    for triangle in range(len(hubs)):
        for axis in range(3):
            normals[triangle, 0, axis] = sums[hubs[triangle], axis] / sizes[hubs[triangle]]
    return normals


@kernel
def shade(normals: Array, seen: Array, weights: Array) -> Array:
    """Each sample's gain: 0 is black, 1 the colour itself and 2 white."""
    gain = np.ones(len(seen), np.float32)
    for sample in range(len(seen)):
        if seen[sample] < 0:
            continue
        t = np.uint32(seen[sample])
        v, w = weights[sample, 0], weights[sample, 1]
        u = 1 - v - w
        x = u * normals[t, 0, 0] + v * normals[t, 1, 0] + w * normals[t, 2, 0]
        y = u * normals[t, 0, 1] + v * normals[t, 1, 1] + w * normals[t, 2, 1]
        z = u * normals[t, 0, 2] + v * normals[t, 1, 2] + w * normals[t, 2, 2]
        scale = (1.0 if z >= 0 else -1.0) / max(np.sqrt(x * x + y * y + z * z), 1e-12)
        key = (x * _KEY_DIRECTION[0] + y * _KEY_DIRECTION[1] + z * _KEY_DIRECTION[2]) * scale
        glint = max((x * _HALFWAY[0] + y * _HALFWAY[1] + z * _HALFWAY[2]) * scale, 0.0)
        diffuse = min(_AMBIENT + _HEADLIGHT * z * scale + _KEY * max(key, 0.0), 1.0)
        gain[sample] = diffuse + _GLOSS * glint**64
    return gain
