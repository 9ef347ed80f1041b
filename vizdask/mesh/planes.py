"""Where a mesh lies relative to a plane or a box."""

import numpy as np

from vizdask._util.arrays import Array

# Coordinates are often stored in single precision, or as a few decimals.
_ROUNDING = 2e-7
_FLATNESS = 1e-6
# Of the mesh's size. In map coordinates, those shares of a coordinate would be metres.
_MOST_ROUNDING, _MOST_FLATNESS = 1e-5, 1e-4
_POINTS_SAMPLED, _SIDE_BY_SIDE = 4096, 512
_MARGIN = 0.005  # of a box, which covers all of those, and rough walls


def _size(points: Array) -> float:
    sample = points[:: max(len(points) // _POINTS_SAMPLED, 1)]
    return float(np.ptp(sample, axis=0).max()) if len(points) else 0.0


def flatness(points: Array) -> float:
    """How far planar data may be off its plane, by the rounding of its other coordinates."""
    return min(_FLATNESS * float(np.abs(points).max(initial=0)), _MOST_FLATNESS * _size(points))


def heights_above(points: Array, origin: Array, normal: Array) -> Array:
    """Signed distances, exactly 0 for points that only rounding keeps off the plane."""
    heights, axes = np.zeros(len(points)), np.flatnonzero(normal)
    for axis in axes:
        along = np.subtract(points[:, axis], origin[axis], dtype=float)
        heights += np.multiply(along, normal[axis], out=along)
    most = _MOST_ROUNDING * _size(points) * np.linalg.norm(normal)
    near = np.flatnonzero((-most <= heights) & (heights <= most))
    tolerance = np.zeros(len(near))
    for axis in axes:
        tolerance += (np.abs(points[near, axis]) + abs(origin[axis])) * abs(
            normal[axis] * _ROUNDING
        )
    heights[near[np.abs(heights[near]) <= tolerance]] = 0
    return heights


def lies_in(points: Array, origin: Array, normal: Array) -> Array:
    reach = flatness(points) * np.linalg.norm(normal)
    return np.abs(heights_above(points, origin, normal)) <= reach  # type: ignore[no-any-return]


def may_reach(bounds: Array, planes: Array) -> Array:
    """For each of the (origin, normal) pairs, false if it certainly misses the box."""
    if not np.isfinite(bounds).all():
        return np.zeros(len(planes), bool)
    middle, half, normals = bounds.mean(axis=0), np.ptp(bounds, axis=0) / 2, planes[:, 1]
    reach = np.abs(normals) @ (half + _MARGIN * half.max())
    return np.abs(((middle - planes[:, 0]) * normals).sum(axis=1)) <= reach  # type: ignore[no-any-return]


def bounds_of(points: Array) -> Array:
    """(low, high). NumPy is slow along short rows, so many points are first laid side by side."""
    if whole := len(points) // _SIDE_BY_SIDE * _SIDE_BY_SIDE:
        rows = points[:whole].reshape(-1, _SIDE_BY_SIDE, points.shape[1])
        points = np.concatenate([rows.min(axis=0), rows.max(axis=0), points[whole:]])
    return np.array([(c.min(initial=np.inf), c.max(initial=-np.inf)) for c in points.T]).T


def may_overlap(one: Array, other: Array) -> bool:
    """Of two boxes, each as (low, high)."""
    return bool((one[0] <= other[1]).all() and (other[0] <= one[1]).all())
