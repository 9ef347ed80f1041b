"""Fragments: what one triangle, tube or sphere covers of one pixel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter
from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.render.raster.viewmap import planes_of
from vizdask.render.scene.samples import LANES, Covered


class Fragments(NamedTuple):
    pixels: Array  # int32
    masks: Array  # uint8, a bit for each sample that it covers
    depths: Array  # (fragments, 3) float32: its depth, and that one's slopes across the screen
    light: Array  # (fragments, 2) float32: the factor of its colour, and its highlight
    data: Array  # (fragments, any) float32

    @classmethod
    def join(cls, parts: Sequence["Fragments"]) -> "Fragments":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def empty(cls, count: int, width: int) -> "Fragments":
        tables = (np.empty((count, columns), np.float32) for columns in (3, 2, width))
        return cls(np.empty(count, np.int32), np.empty(count, np.uint8), *tables)

    @classmethod
    def of(cls, covered: Covered) -> "Fragments":
        """Yet to be described, with room after them for a kernel to write whole vectors."""
        count = len(covered.pixels)
        return cls(*covered[:2], *(table[:count] for table in cls.empty(count + LANES, 3)[2:]))

    @classmethod
    def load(cls, file: ArrayFile) -> "Fragments":
        return cls(*(file[f"fragments/{name}"] for name in cls._fields))

    def save(self, file: ArrayWriter) -> None:
        for name, array in self._asdict().items():
            file.add(f"fragments/{name}", array)

    def some(self, kept: Array) -> "Fragments":
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        return Fragments(*(array.take(rows, axis=0) for array in self))

    def nearest(self, pixel_count: int) -> Array:
        """For each pixel, the fragment that is nearest at its centre, or -1."""
        return _nearest(self.pixels, self.masks, self.depths, pixel_count)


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
