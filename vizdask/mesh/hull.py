"""A few points that stand for the convex hull of many."""

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel

_COUNT = 61

_heights = (np.arange(_COUNT) + 0.5) / _COUNT
_turns, _radii = np.arange(_COUNT) * np.pi * (3 - 5**0.5) + 0.1, np.sqrt(1 - _heights**2)
_SPIRAL = np.array([_radii * np.cos(_turns), _radii * np.sin(_turns), _heights])
# The axes lean a little, so that one point of a flat side is the furthest, and not any of them.
_HALF = np.hstack([np.eye(3) + 1e-6 * _SPIRAL[:, 20:23], _SPIRAL])
_DIRECTIONS = np.hstack([_HALF, -_HALF])


def outermost(points: Array) -> Array:
    """Those that lie furthest in fixed directions all around.

    Those of several sets include those of their union, so a mesh's pieces make no difference.
    """
    if not len(points):
        return points
    found: Array = points[np.unique(_furthest(np.ascontiguousarray(points, float), _DIRECTIONS))]
    return found


@kernel
def _furthest(points: Array, directions: Array) -> Array:
    xs, ys, zs = directions[0], directions[1], directions[2]
    reach, found = np.full(len(xs), -np.inf), np.zeros(len(xs), np.int64)
    for i in range(len(points)):
        x, y, z, is_beyond = points[i, 0], points[i, 1], points[i, 2], False
        for n in range(len(xs)):
            is_beyond |= x * xs[n] + y * ys[n] + z * zs[n] > reach[n]
        if is_beyond:
            for n in range(len(xs)):
                along = x * xs[n] + y * ys[n] + z * zs[n]
                if along > reach[n]:
                    reach[n], found[n] = along, i
    return found
