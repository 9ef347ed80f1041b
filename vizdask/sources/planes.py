"""Where a mesh lies relative to a plane."""

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.model import Case

# Coordinates are often stored in single precision, or as a few decimals.
_ROUNDING = 2e-7
_FLATNESS = 1e-6
# Of the mesh's size. In map coordinates, those shares of a coordinate would be metres.
_MOST_ROUNDING, _MOST_FLATNESS = 1e-5, 1e-4
_POINTS_SAMPLED = 4096


def _size(points: Array) -> float:
    sample = points[:: max(len(points) // _POINTS_SAMPLED, 1)]
    return float(np.ptp(sample, axis=0).max()) if len(points) else 0.0


def flatness(points: Array) -> float:
    """How far planar data may be off its plane, by the rounding of its other coordinates."""
    return min(_FLATNESS * float(np.abs(points).max(initial=0)), _MOST_FLATNESS * _size(points))


def heights_above(points: Array, origin: Array, normal: Array) -> Array:
    """Signed distances, exactly 0 for points that only rounding keeps off the plane."""
    heights = np.zeros(len(points))
    tolerance = np.zeros(len(points))
    for axis in np.flatnonzero(normal):
        heights += (points[:, axis] - origin[axis]) * normal[axis]
        tolerance += (np.abs(points[:, axis]) + abs(origin[axis])) * abs(normal[axis] * _ROUNDING)
    most = _MOST_ROUNDING * _size(points) * np.linalg.norm(normal)
    heights[np.abs(heights) <= np.minimum(tolerance, most, out=tolerance)] = 0
    return heights


def lies_in(points: Array, origin: Array, normal: Array) -> Array:
    reach = flatness(points) * np.linalg.norm(normal)
    return np.abs(heights_above(points, origin, normal)) <= reach  # type: ignore[no-any-return]


def _bounds(case: Case) -> Array:
    """(low, high), from a few points at a time. Infinite if the case gives none."""
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for piece in range(case.piece_count):
        for points in case.point_blocks(piece):
            low = np.minimum(low, points.min(axis=0, initial=np.inf))
            high = np.maximum(high, points.max(axis=0, initial=-np.inf))
    return np.array([low, high])


def bounds_if_missed(case: Case, origin: Array, normal: Array) -> Array | None:
    """The mesh's (low, high) if it lies wholly to one side. It reads no more than it must."""
    reaches_down = reaches_up = False
    # The two ends of a decomposition are the likeliest to lie on either side.
    for piece in dict.fromkeys([0, case.piece_count - 1, *range(case.piece_count)]):
        for points in case.point_blocks(piece):
            heights = heights_above(points, origin, normal)
            reaches_down |= bool((heights <= 0).any())
            reaches_up |= bool((heights >= 0).any())
            if reaches_down and reaches_up:
                return None
    bounds = _bounds(case)
    is_known = reaches_down or reaches_up  # a mesh may be too large to look at here
    return bounds if is_known and not lies_in(bounds, origin, normal).all() else None
