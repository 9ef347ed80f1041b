"""A view map's samples as short stretches over which the weights change evenly.

Replaying a span takes two vector stores, where each sample would look up its triangle.
"""

from typing import NamedTuple

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import kernel

_LONGEST = 8
_RAMP = np.arange(_LONGEST, dtype=np.float32)
_TOLERANCE = 1e-5  # of a weight: perspective bends it


class Spans(NamedTuple):
    places: Array  # (spans, 2) uint32: its first sample, and 1 + its triangle
    weights: Array  # (spans, 4) float32: the two weights there, and their steps
    sample_count: int

    @classmethod
    def of(cls, seen: Array, weights: Array) -> "Spans":
        starts = _find_starts(seen, weights)
        return cls(*_describe(starts, seen, weights), len(seen))

    def replay(self, planes: Array) -> Array:
        """`planes` has, for each triangle, a value and how each weight changes it."""
        samples = np.empty(self.sample_count + _LONGEST, np.float32)
        _replay(planes, self.places, self.weights, samples)
        return samples[: self.sample_count]


@kernel
def _find_starts(seen: Array, weights: Array) -> Array:
    starts, count, start = np.empty(len(seen) + 1, np.uint32), 0, -_LONGEST
    for sample in range(len(seen)):
        steps = sample - start
        goes_on = steps < _LONGEST and seen[sample] == seen[start]
        for axis in range(2 if goes_on and steps > 1 and seen[sample] >= 0 else 0):
            even = weights[start, axis] + steps * (weights[start + 1, axis] - weights[start, axis])
            goes_on &= abs(weights[sample, axis] - even) < _TOLERANCE
        if not goes_on:
            starts[count], count, start = sample, count + 1, sample
    starts[count] = len(seen)
    return starts[: count + 1]


@kernel
def _describe(starts: Array, seen: Array, weights: Array) -> tuple[Array, Array]:
    places = np.empty((len(starts) - 1, 2), np.uint32)
    lines = np.empty((len(starts) - 1, 4), np.float32)
    for span in range(len(places)):
        first, last = starts[span], starts[span + 1] - np.uint32(1)
        places[span, 0], places[span, 1] = first, seen[first] + 1
        for axis in range(2):
            lines[span, axis] = weights[first, axis]
            lines[span, axis + 2] = (weights[last, axis] - weights[first, axis]) / max(
                last - first, 1
            )
    return places, lines


@kernel
def _replay(planes: Array, places: Array, weights: Array, samples: Array) -> None:
    """Each span writes eight samples, and the next one overwrites those that are not its own."""
    flat_planes, at, lines = planes.ravel(), places.ravel(), weights.ravel()
    ramp = simd.load(_RAMP, 0, _LONGEST)
    for span in range(len(places)):
        start, row = np.int64(at[2 * span]), 3 * np.int64(at[2 * span + 1])
        a, b = flat_planes[row + 1], flat_planes[row + 2]
        value = flat_planes[row] + a * lines[4 * span] + b * lines[4 * span + 1]
        step = a * lines[4 * span + 2] + b * lines[4 * span + 3]
        simd.store(samples, start, value + step * ramp)
