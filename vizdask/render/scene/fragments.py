"""Fragments: what one triangle, tube or sphere covers of one pixel; and which of them are seen.

A pixel has five samples, no two in one row or column. The first is its centre.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter
from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.render.raster.viewmap import planes_of

SAMPLES = np.array([[0.5, 0.5], [0.1, 0.3], [0.3, 0.9], [0.7, 0.1], [0.9, 0.7]])
# By a fragment's mask: where in its pixel it is evaluated, which is always on what it shows.
PLACES = np.array(
    [
        SAMPLES[[n for n in range(5) if mask >> n & 1] if mask and ~mask & 1 else [0]].mean(axis=0)
        for mask in range(32)
    ]
)
UNSEEN = 1 / 2048  # of a pixel's colour
MOST_FRAGMENTS = 5_000_000  # of a layer, before those that are hidden are dropped

_OFFSETS = (SAMPLES[None] - PLACES[:, None]).astype(np.float32)


class Fragments(NamedTuple):
    pixels: Array  # int32
    masks: Array  # uint8, a bit for each sample that it covers
    depths: Array  # (fragments, 3) float32: its depth, and that one's slopes across the screen
    light: Array  # (fragments, 2) float32: the factor of its colour, and its highlight
    data: Array  # (fragments, any) float32

    @classmethod
    def join(cls, parts: Sequence["Fragments"], width: int = 1) -> "Fragments":
        if len(parts) == 1:
            return parts[0]
        return cls(*map(np.concatenate, zip(*parts or [cls.empty(0, width)], strict=True)))

    @classmethod
    def empty(cls, count: int, width: int) -> "Fragments":
        tables = (np.empty((count, columns), np.float32) for columns in (3, 2, width))
        return cls(np.empty(count, np.int32), np.empty(count, np.uint8), *tables)

    @classmethod
    def load(cls, file: ArrayFile) -> "Fragments":
        return cls(*(file[f"fragments/{name}"] for name in cls._fields))

    def save(self, file: ArrayWriter) -> None:
        for name, array in self._asdict().items():
            file.add(f"fragments/{name}", array)

    def some(self, kept: Array) -> "Fragments":
        return self if kept.all() else Fragments(*(a.compress(kept, axis=0) for a in self))

    def nearest(self, pixel_count: int) -> Array:
        """For each pixel, the fragment that is nearest at its centre, or -1."""
        return _nearest(self.pixels, self.masks, self.depths, pixel_count)


class Blend(NamedTuple):
    """How much each fragment adds to its pixel."""

    order: Array  # the fragments by pixel, the nearest first
    starts: Array  # of each pixel's among those
    weights: Array

    @classmethod
    def of(cls, fragments: Fragments, opacities: Array, pixel_count: int) -> "Blend":
        order, starts = _by_pixel(fragments.pixels, pixel_count)
        arrays = fragments.masks, fragments.depths, opacities.astype(np.float32, copy=False)
        return cls(order, starts, _weigh(order, starts, *arrays, _OFFSETS))


def without_hidden(
    fragments: Fragments, opacity: float, pixel_count: int
) -> tuple[Fragments, bool]:
    """Of one layer. With them comes whether faint ones had to go too, for lack of room."""
    opacities = np.full(len(fragments.pixels), opacity, np.float32)
    weights, least = Blend.of(fragments, opacities, pixel_count).weights, UNSEEN
    while opacity < 1 and (weights > least).sum() > max(MOST_FRAGMENTS, 5 * pixel_count):
        least *= 2
    return fragments.some(weights > least), least > UNSEEN


def front_only(fragments: Fragments, pixel_count: int) -> Fragments:
    """Of tubes, whose segments overlap: each sample keeps one. Their depths have no slopes."""
    masks = _front_samples(fragments.pixels, fragments.masks, fragments.depths, pixel_count)
    return fragments._replace(masks=masks).some(masks > 0)


def interpolated(data: Array, values: Array, rims: Array, hubs: Array) -> Array:
    """At fragments whose data are two weights and the bits of a triangle's number."""
    return _interpolated(data, data.view(np.int32), planes_of(values, rims, hubs))


@kernel
def _interpolated(weights: Array, numbers: Array, planes: Array) -> Array:
    found = np.empty(len(weights), np.float32)
    for i in range(len(found)):
        t = np.uint32(numbers[i, 2] + 1)
        found[i] = planes[t, 0] + weights[i, 0] * planes[t, 1] + weights[i, 1] * planes[t, 2]
    return found


@kernel
def _nearest(pixels: Array, masks: Array, depths: Array, pixel_count: int) -> Array:
    nearest = np.full(pixel_count, -1, np.int32)
    for fragment, pixel in enumerate(pixels):
        known = nearest[pixel]
        if masks[fragment] & 1 and (known < 0 or depths[fragment, 0] < depths[known, 0]):
            nearest[pixel] = fragment
    return nearest


@kernel
def _front_samples(pixels: Array, masks: Array, depths: Array, pixel_count: int) -> Array:
    """Each fragment takes samples from the earlier ones of its pixel, or leaves them its own."""
    latest, before = np.full(pixel_count, -1, np.int32), np.empty(len(pixels), np.int32)
    kept = masks.copy()
    for fragment, pixel in enumerate(pixels):
        other = before[fragment] = latest[pixel]
        while other >= 0:
            if depths[fragment, 0] < depths[other, 0]:
                kept[other] &= ~masks[fragment]
            else:
                kept[fragment] &= ~kept[other]
            other = before[other]
        if kept[fragment]:
            latest[pixel] = fragment
    return kept


@kernel
def _by_pixel(pixels: Array, pixel_count: int) -> tuple[Array, Array]:
    starts, order = np.zeros(pixel_count + 2, np.uint32), np.empty(len(pixels), np.uint32)
    for pixel in pixels:
        starts[np.uint32(pixel + 2)] += 1
    for pixel in range(pixel_count):
        starts[pixel + 2] += starts[pixel + 1]
    for fragment, pixel in enumerate(pixels):
        order[starts[np.uint32(pixel + 1)]] = fragment
        starts[np.uint32(pixel + 1)] += 1
    return order, starts[:-1]


@kernel
def _sort(keys: Array, items: Array, count: int) -> None:
    """The first items, by their keys. A shell sort, so that a few cost little."""
    gap = 1
    while 9 * gap < count:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, count):
            key, item, j = keys[i], items[i], i
            while j >= gap and keys[j - gap] > key:
                keys[j], items[j], j = keys[j - gap], items[j - gap], j - gap
            keys[j], items[j] = key, item
        gap //= 3


@kernel
def _weigh(
    order: Array, starts: Array, masks: Array, depths: Array, opacities: Array, offsets: Array
) -> Array:
    """Each sample has an order of its own, so layers may cross within a pixel. It sorts `order`."""
    weights = np.zeros(len(order), np.float32)
    most = np.diff(starts).max()
    keys, own = np.empty(most, np.float32), np.empty(most, np.uint32)
    left, reached, fifth = np.empty(5, np.float32), np.empty(5, np.float32), np.float32(0.2)
    for pixel in range(len(starts) - 1):
        start, count = starts[pixel], int(starts[pixel + 1] - starts[pixel])
        if count == 0:
            continue
        for i in range(count):
            own[i] = order[start + i]
            keys[i] = depths[own[i], 0]
        _sort(keys, own, count)
        # In most pixels all samples have this order, and one pass serves them all.
        is_crossed = False
        for sample in range(5):
            left[sample], reached[sample] = fifth, -np.inf
        for i in range(count):
            fragment = order[start + i] = own[i]
            mask, weight = masks[fragment], np.float32(0)
            for sample in range(5):
                is_covered = np.bool_(mask >> sample & 1)
                key = keys[i] + depths[fragment, 1] * offsets[mask, sample, 0]
                key += depths[fragment, 2] * offsets[mask, sample, 1]
                is_crossed |= is_covered & (key < reached[sample])
                reached[sample] = key if is_covered else reached[sample]
                share = left[sample] * opacities[fragment] * np.float32(is_covered)
                left[sample], weight = left[sample] - share, weight + share
            weights[fragment] = weight
        if not is_crossed:
            continue
        for i in range(count):
            weights[own[i]] = 0
        for sample in range(5):
            found = 0
            for i in range(count):
                fragment = order[start + i]
                mask = masks[fragment]
                if mask >> sample & 1:
                    key = depths[fragment, 0] + depths[fragment, 1] * offsets[mask, sample, 0]
                    keys[found] = key + depths[fragment, 2] * offsets[mask, sample, 1]
                    own[found], found = fragment, found + 1
            _sort(keys, own, found)
            rest = fifth
            for i in range(found):
                weights[own[i]] += rest * opacities[own[i]]
                rest -= rest * opacities[own[i]]
                if rest == 0:
                    break
    return weights
