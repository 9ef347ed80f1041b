"""A few points that stand for the convex hull of many."""

import numpy as np

from vizdask._util.arrays import Array

_COUNT, _MOST_POINTS = 40, 20_000

_heights = (np.arange(_COUNT) + 0.5) / _COUNT
_turns, _radii = np.arange(_COUNT) * np.pi * (3 - 5**0.5), np.sqrt(1 - _heights**2)
_SPIRAL = np.column_stack([_radii * np.cos(_turns), _radii * np.sin(_turns), _heights])


def outermost(points: Array) -> Array:
    """Those that lie furthest in directions all around. They have the bounds of all."""
    if len(points) <= 2 * _COUNT:
        return points
    ends = points[[f(column) for column in points.T for f in (np.argmin, np.argmax)]]
    some = points[:: -(-len(points) // _MOST_POINTS)]
    # Scaled to its box, so that a long shape has as many on its flanks as a round one.
    along = _SPIRAL / np.maximum(np.ptp(ends, axis=0), 1e-300) @ (some - ends[0]).T
    return np.concatenate([ends, some[along.argmin(axis=1)], some[along.argmax(axis=1)]])
