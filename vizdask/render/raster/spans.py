"""A view map's samples as short stretches over which the weights change evenly.

Replaying a span takes one vector store, where each sample would look up its triangle.
"""

import bisect
from dataclasses import dataclass, field

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import inner_kernel, kernel

LONGEST = 8
_RAMP = np.arange(LONGEST, dtype=np.float32)
_TOLERANCE = 1e-5  # of a weight: perspective bends it

Source = tuple[Array, Array, Array]  # the planes, and the spans' places and weights


@dataclass(frozen=True, eq=False)
class Spans:
    places: Array  # (spans, 2) uint32: its first sample, and 1 + its triangle
    weights: Array  # (spans, 4) float32: the two weights there, and their steps
    sample_count: int
    _thinned: dict[int, "Spans"] = field(default_factory=dict)

    @classmethod
    def of(cls, seen: Array, weights: Array) -> "Spans":
        starts = _find_starts(seen, weights)
        return cls(*_describe(starts, seen, weights), len(seen))

    def replay(self, planes: Array) -> Array:
        """`planes` has, for each triangle, a value and how each weight changes it."""
        samples = np.empty(self.sample_count + 2 * LONGEST, np.float32)
        replay_stretch((planes, self.places, self.weights), 0, 0, self.sample_count, samples)
        return samples[LONGEST:-LONGEST]

    def with_ending(self, start: int, ending: "Spans") -> "Spans":
        """With those samples in place of its own from `start` on."""
        count = bisect.bisect_left(self.places, start, key=lambda place: place[0])
        places = np.concatenate([self.places[:count], ending.places])
        places[count:, 0] += np.uint32(start)
        weights = np.concatenate([self.weights[:count], ending.weights])
        return Spans(places, weights, start + ending.sample_count)

    def every(self, stride: int) -> "Spans":
        """Of one in so many of its samples."""
        if stride not in self._thinned:
            self._thinned[stride] = self._thin(stride)
        return self._thinned[stride]

    def _thin(self, stride: int) -> "Spans":
        samples = np.arange(0, self.sample_count, stride, dtype=np.uint32)
        spans = np.ascontiguousarray(self.places[:, 0]).searchsorted(samples, "right") - 1
        places, weights = self.places[spans], self.weights[spans]
        weights[:, :2] += weights[:, 2:] * (samples - places[:, 0])[:, None]
        places[:, 0] = range(len(samples))
        return Spans(places, weights, len(samples))


@dataclass(frozen=True)
class Replay:
    """A frame's samples, which are worked out only as they are needed.

    They are the values on a view's triangles, less those on any baseline's.
    """

    sides: tuple[tuple[Spans, Array], ...]  # each with its planes
    masked: Array  # samples that have no value

    def __getitem__(self, chosen: slice) -> Array:
        """All of them, or one in so many."""
        stride = chosen.step or 1
        samples, *others = (
            (spans if stride == 1 else spans.every(stride)).replay(planes)
            for spans, planes in self.sides
        )
        for theirs in others:
            samples -= theirs
        samples[self.masked[self.masked % stride == 0] // stride] = np.nan
        return samples

    def sources(self) -> tuple[Source, Source]:
        """The second has no spans if there is no baseline."""
        ours, *others = ((planes, spans.places, spans.weights) for spans, planes in self.sides)
        return ours, others[0] if others else (ours[0], ours[1][:0], ours[2][:0])


@kernel
def _find_starts(seen: Array, weights: Array) -> Array:
    starts, count, start = np.empty(len(seen) + 1, np.uint32), 0, -LONGEST
    for sample in range(len(seen)):
        steps = sample - start
        goes_on = steps < LONGEST and seen[sample] == seen[start]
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


@inner_kernel
def replay_stretch(source: Source, span: int, start: int, end: int, padded: Array) -> int:
    """Writes these samples after a margin of `LONGEST`, and needs as much room behind them.

    The search for their first span begins at `span`. Returns their last one.
    """
    planes, places, weights = source
    while span + 1 < len(places) and places[span + 1, 0] <= start:
        span += 1
    ramp = simd.load(_RAMP, 0, LONGEST)
    # Each span writes eight samples, and the next one overwrites those that are not its own.
    while span < len(places):
        place = simd.load(places, 2 * span, 2)
        if place[0] >= end:
            break
        plane, line = simd.load(planes, 3 * np.int64(place[1]), 3), simd.load(weights, 4 * span, 4)
        value = plane[0] + plane[1] * line[0] + plane[2] * line[1]
        step = plane[1] * line[2] + plane[2] * line[3]
        simd.store(padded, LONGEST + np.int64(place[0]) - start, value + step * ramp)
        span += 1
    return max(span - 1, 0)
