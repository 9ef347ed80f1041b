"""The fragments of some layers, pixel by pixel, and how much each adds to its pixel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.render.scene.fragments import Fragments
from vizdask.render.scene.samples import PLACES, SAMPLES

UNSEEN = 1 / 2048  # of a pixel's colour
MOST_FRAGMENTS = 5_000_000  # of a layer, before those that are hidden are dropped

# A record's columns. The last holds bits: a colour's 24, a mask's 5, and 3 of its layer's traits.
DEPTH, _ACROSS, _DOWN, OPACITY, FACTOR, GLOSS, VALUE, BITS = range(8)
CENTRE, TRAITS = 1 << 24, 29

_FEW = 40  # fragments in a pixel: to compare every pair then costs less than to sort them
# By mask and sample, padded to vectors.
_OFFSETS = np.pad(SAMPLES[None] - PLACES[:, None], ((0, 0), (0, 3), (0, 0)))
_RIGHT, _BELOW = _OFFSETS[..., 0].copy(), _OFFSETS[..., 1].copy()
_COVERS = (np.arange(32)[:, None] >> np.arange(8) & 1).astype(np.float32)


class Stacked(NamedTuple):
    """A layer, as it goes into stacks."""

    fragments: Fragments
    colours: Array  # uint32
    opacity: float
    traits: int = 0
    lift: tuple[float, float] = (0.0, 0.0)  # it is set forward by a + b * depth


class Stacks(NamedTuple):
    busy: Array  # the pixels that have any, rising
    starts: Array  # of each pixel's records
    records: Array  # (fragments, 8) float32
    weights: Array

    @classmethod
    def of(cls, layers: Sequence[Stacked], pixel_count: int) -> "Stacks":
        starts = np.zeros(pixel_count + 2, np.uint32)
        for layer in layers:
            _count(layer.fragments.pixels, starts)
        busy, most = _accumulate(starts[2:])
        records = np.empty((starts[-1], 8), np.float32)
        for fragments, *rest in layers:
            arguments: tuple[Any, ...] = *fragments[:4], fragments.data[:, 0].ravel(), *rest
            _file(starts, records, *arguments)
        return cls(busy, starts[:-1], records, _weigh(busy, starts[:-1], records, most))

    def by_depth(self) -> Array:
        """The records' numbers, with each pixel's nearest first."""
        return _by_depth(self.starts, self.records[:, DEPTH].copy())


def weights_of(fragments: Fragments, opacity: float, pixel_count: int) -> Array:
    """Of one layer, in its own order."""
    numbers = np.arange(len(fragments.pixels), dtype=np.uint32)
    tagged = fragments._replace(data=numbers.view(np.float32)[:, None])
    stacks = Stacks.of([Stacked(tagged, numbers, float(opacity))], pixel_count)
    weights = np.empty_like(stacks.weights)
    weights[stacks.records.view(np.uint32)[:, VALUE]] = stacks.weights
    return weights


def without_hidden(
    fragments: Fragments, opacity: float, pixel_count: int
) -> tuple[Fragments, bool]:
    """Of one layer. With them comes whether faint ones had to go too, for lack of room."""
    weights, least = weights_of(fragments, opacity, pixel_count), UNSEEN
    while opacity < 1 and (weights > least).sum() > max(MOST_FRAGMENTS, 5 * pixel_count):
        least *= 2
    return fragments.some(weights > least), least > UNSEEN


@kernel
def _count(pixels: Array, starts: Array) -> None:
    for i in range(len(pixels)):
        starts[np.uint32(pixels[i] + 2)] += 1


@kernel
def _accumulate(counts: Array) -> tuple[Array, int]:
    """Returns the places of those that are not 0, and the largest."""
    total = most = found = 0
    busy = np.empty(len(counts) + 1, np.uint32)
    for i in range(len(counts)):
        busy[np.uint64(found)], found = i, found + (counts[i] > 0)
        total, most = total + counts[i], max(most, counts[i])
        counts[i] = total
    return busy[:found], most


@kernel
def _file(
    starts: Array,
    records: Array,
    pixels: Array,
    masks: Array,
    depths: Array,
    lights: Array,
    values: Array,
    colours: Array,
    opacity: float,
    traits: int,
    lift: tuple[float, float],
) -> None:
    words = records.view(np.uint32)
    for i in range(len(pixels)):
        later = pixels[np.uint64(min(i + 24, len(pixels) - 1))]
        simd.prefetch(records, 8 * starts[np.uint32(later + 1)])
        slot = starts[np.uint32(pixels[i] + 1)]
        starts[np.uint32(pixels[i] + 1)] = slot + 1
        depth = np.float32(depths[i, 0] - lift[0] - lift[1] * depths[i, 0])
        place = depth, depths[i, 1], depths[i, 2], np.float32(opacity)
        simd.store(
            records, 8 * slot, simd.of((*place, lights[i, 0], lights[i, 1], values[i], depth))
        )
        words[slot, BITS] = colours[i] & CENTRE - 1 | masks[i] * CENTRE | traits << TRAITS


@kernel
def _sort(keys: Array, items: Array) -> None:
    """Both, by the keys. A shell sort, so that a few cost little."""
    gap = 1
    while 9 * gap < len(keys):
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, len(keys)):
            key, item, j = keys[i], items[i], i
            while j >= gap and keys[j - gap] > key:
                keys[j], items[j], j = keys[j - gap], items[j - gap], j - gap
            keys[j], items[j] = key, item
        gap //= 3


@kernel
def _by_depth(starts: Array, depths: Array) -> Array:
    order = np.empty(len(depths), np.uint32)
    for i in range(len(order)):
        order[i] = i
    for pixel in range(len(starts) - 1):
        start, end = starts[pixel], starts[pixel + 1]
        if end > start + 1:
            _sort(depths[start:end], order[start:end])
    return order


@kernel
def _pass_in_order(count: int, depths: Array, clear: Array, reaching: Array) -> None:
    """Finds the light that reaches each of many fragments, by sorting those of each sample."""
    keys, items = np.empty(count, np.float32), np.empty(count, np.uint32)
    for sample in range(5):
        found, left = 0, np.float32(1)
        for i in range(count):
            keys[found], items[found], reaching[i, sample] = depths[i, sample], i, 0
            found += clear[i, sample] < 1
        _sort(keys[:found], items[:found])
        for i in range(found):
            reaching[items[i], sample] = left
            left *= clear[items[i], sample]


@kernel
def _weigh(busy: Array, starts: Array, records: Array, most: int) -> Array:
    """Each sample has an order of its own, so layers may cross within a pixel."""
    weights, words = np.empty(len(records), np.float32), records.view(np.uint32)
    depths, clear = np.empty((most, 8), np.float32), np.empty((most, 8), np.float32)
    reaching = np.empty((most, 8), np.float32)
    for pixel in busy:
        start, count = np.int64(starts[pixel]), np.int64(starts[pixel + 1]) - starts[pixel]
        for i in range(count):
            slot = np.uint64(start + i)
            row = 8 * (words[slot, BITS] // CENTRE & 31)
            depth = records[slot, DEPTH] + records[slot, _ACROSS] * simd.load(_RIGHT, row, 8)
            depth += records[slot, _DOWN] * simd.load(_BELOW, row, 8)
            passing = 1 - records[slot, OPACITY] * simd.load(_COVERS, row, 8)
            left = simd.full(np.float32(1), 8)
            for j in range(i if count <= _FEW else 0):
                is_behind = simd.load(depths, 8 * j, 8) <= depth
                left = simd.where(is_behind, left * simd.load(clear, 8 * j, 8), left)
                theirs = simd.load(reaching, 8 * j, 8)
                simd.store(reaching, 8 * j, simd.where(is_behind, theirs, theirs * passing))
            simd.store(depths, 8 * i, depth)
            simd.store(clear, 8 * i, passing)
            simd.store(reaching, 8 * i, left)
        if count > _FEW:
            _pass_in_order(count, depths, clear, reaching)
        for i in range(count):
            shares = simd.load(reaching, 8 * i, 8) * (1 - simd.load(clear, 8 * i, 8))
            weights[np.uint64(start + i)] = simd.total(shares) * np.float32(0.2)
    return weights
