"""A few points that stand for the convex hull of many."""

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel

_COUNT = 61
_RUN = 16  # points that follow one another, and so mostly lie close together

_heights = (np.arange(_COUNT) + 0.5) / _COUNT
_turns, _radii = np.arange(_COUNT) * np.pi * (3 - 5**0.5) + 0.1, np.sqrt(1 - _heights**2)
_SPIRAL = np.array([_radii * np.cos(_turns), _radii * np.sin(_turns), _heights])
# The axes lean a little, so that one point of a flat side is the furthest, and not any of them.
_HALF = np.hstack([np.eye(3) + 1e-6 * _SPIRAL[:, 20:23], _SPIRAL])
_DIRECTIONS = np.ascontiguousarray(np.hstack([_HALF, -_HALF]))


def outermost(points: Array) -> Array:
    """Those that lie furthest in fixed directions all around.

    Those of several sets include those of their union, so a mesh's pieces make no difference.
    """
    if not len(points):
        return points
    reach, found = np.full(_DIRECTIONS.shape[1], -np.inf), np.zeros(_DIRECTIONS.shape[1], np.int64)
    (xs, ys, zs), given = _DIRECTIONS, np.ascontiguousarray(points, float)
    for stride in (16 * _RUN, _RUN):  # a sample reaches so far that few runs get beyond it
        _reach(given, stride, xs, ys, zs, reach, found)
    return np.asarray(points[np.unique(found)])


@kernel
def _reach(
    points: Array, stride: int, xs: Array, ys: Array, zs: Array, reach: Array, found: Array
) -> None:
    for first in range(0, len(points), stride):
        last = min(first + _RUN, len(points))
        x0 = y0 = z0 = np.inf
        x1 = y1 = z1 = -np.inf
        for i in range(first, last):
            x, y, z = points[i, 0], points[i, 1], points[i, 2]
            x0, y0, z0 = min(x0, x), min(y0, y), min(z0, z)
            x1, y1, z1 = max(x1, x), max(y1, y), max(z1, z)
        may_pass = False
        for n in range(len(xs)):
            x, y, z = x1 if xs[n] > 0 else x0, y1 if ys[n] > 0 else y0, z1 if zs[n] > 0 else z0
            may_pass |= x * xs[n] + y * ys[n] + z * zs[n] > reach[n]
        for i in range(first, last if may_pass else first):
            x, y, z, is_beyond = points[i, 0], points[i, 1], points[i, 2], False
            for n in range(len(xs)):
                is_beyond |= x * xs[n] + y * ys[n] + z * zs[n] > reach[n]
            if is_beyond:
                for n in range(len(xs)):
                    along = x * xs[n] + y * ys[n] + z * zs[n]
                    if along > reach[n]:
                        reach[n], found[n] = along, i
