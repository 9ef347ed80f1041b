"""Whether a plane misses a result's mesh, found out without loading the mesh."""

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.planes import heights_above, lies_in
from vizdask.sources.model import Source


def _bounds(case: Source) -> Array:
    """(low, high), from a few points at a time. Infinite if the case gives none."""
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for piece in range(case.piece_count):
        for points in case.point_blocks(piece):
            low = np.minimum(low, points.min(axis=0, initial=np.inf))
            high = np.maximum(high, points.max(axis=0, initial=-np.inf))
    return np.array([low, high])


def bounds_if_missed(case: Source, origin: Array, normal: Array) -> Array | None:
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
