"""Blending the fragments of all layers, and any volumes, into one picture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array, Real
from vizdask._util.jit import kernel
from vizdask._util.simd import Lanes
from vizdask.render.camera import Projection
from vizdask.render.scene.fragments import Fragments
from vizdask.render.scene.occlusion import ambient_light
from vizdask.render.scene.stacks import (
    BITS,
    CENTRE,
    DEPTH,
    FACTOR,
    GLOSS,
    OPACITY,
    TRAITS,
    UNSEEN,
    VALUE,
    Stacked,
    Stacks,
)
from vizdask.render.scene.volume import Brick, cast_rays

_ON_TOP = 0.03  # in pixel widths: a later layer wins where two lie in one place
_LEAST_OCCLUDING = 0.3  # opacity
_FAINT = 0.02  # of a pixel's colour: no shade on such a fragment would show
_LIT, _MARKING, _OCCLUDING = (1 << TRAITS + bit for bit in range(3))
# The row, the column and the front of eight places about a pixel.
_AROUND = np.indices((2, 2, 2), np.int32).reshape(3, 8)


class PaintedLayer(NamedTuple):
    fragments: Fragments  # their data are their values
    colours: Array  # uint32
    opacity: float
    is_lit: bool
    is_marking: bool = False  # such as arrows, under which a picture's values go on
    is_thin: bool = False  # such as tubes, whose shade on other layers would only be noise

    def stacked(self, number: int, projection: Projection) -> Stacked:
        occludes = self.opacity >= _LEAST_OCCLUDING and not self.is_thin
        traits = _LIT * self.is_lit | _MARKING * self.is_marking | _OCCLUDING * occludes
        lift = _ON_TOP * number * projection.pixel_size
        lifts = (0.0, lift) if projection.perspective else (lift, 0.0)
        return Stacked(self.fragments, self.colours, float(self.opacity), traits >> TRAITS, lifts)


def composite(
    canvas: Array, layers: Sequence[PaintedLayer], bricks: Sequence[Brick], projection: Projection
) -> Array:
    """Paints over the canvas, and returns each pixel's value."""
    width, height = projection.viewport[:2]
    stacks = Stacks.of([e.stacked(n, projection) for n, e in enumerate(layers)], width * height)
    count = 1 + any(_LEAST_OCCLUDING <= layer.opacity < 1 for layer in layers)
    fronts = np.full((count, (height + 1) // 2, (width + 1) // 2), np.inf, np.float32)
    ambient, glow = np.ones_like(fronts), np.empty((0, 5), np.float32)
    if any(layer.is_lit for layer in layers):
        _find_fronts(*stacks[:3], width, fronts)
        for front, light in zip(fronts, ambient, strict=True):
            light[:] = ambient_light(front, projection)
    if bricks:
        glow = cast_rays(bricks, projection, stacks)
        is_busy = (glow[:, 3] > 0) | (np.diff(stacks.starts) > 0)
        stacks = stacks._replace(busy=np.flatnonzero(is_busy).astype(np.uint32))
    values, unit = np.full((height, width), np.nan, np.float32), np.float32(projection.pixel_size)
    _blend(canvas, *stacks, fronts, ambient, unit, projection.perspective, glow, values)
    return values


@kernel
def _find_fronts(busy: Array, starts: Array, records: Array, width: int, fronts: Array) -> None:
    """At every other pixel and row: the nearest opaque depth, and the nearest that occludes."""
    words, wanted, far = records.view(np.uint32), CENTRE | _OCCLUDING, np.float32(np.inf)
    for pixel in busy:
        row, column = pixel // np.uint32(width), pixel % np.uint32(width)
        if (row | column) & 1:
            continue
        opaque = nearest = far
        for i in range(starts[pixel], starts[pixel + 1]):
            depth = records[i, DEPTH] if words[i, BITS] & wanted == wanted else far
            nearest = min(nearest, depth)
            opaque = min(opaque, depth if records[i, OPACITY] == 1 else far)
        fronts[-1, row >> 1, column >> 1] = nearest
        fronts[0, row >> 1, column >> 1] = opaque


@kernel
def _ambient_at(fronts: Lanes, ambient: Lanes, depth: Real, near: Real) -> Real:
    """From the places around, the more the nearer they lie to its own depth."""
    apart, least = abs(fronts - depth) * (np.float32(1) / near), np.float32(1e-4)
    shares = simd.where(apart < 8, 1 / (1 + 4 * apart * apart), 0)
    return (simd.total(shares * ambient) + least) / (simd.total(shares) + least)  # type: ignore[no-any-return]


@kernel
def _blend(
    canvas: Array,
    busy: Array,
    starts: Array,
    records: Array,
    weights: Array,
    fronts: Array,
    ambient: Array,
    unit: Real,
    perspective: bool,
    glow: Array,
    values: Array,
) -> None:
    real, words, colours = np.float32, records.view(np.uint32), records.view(np.uint8)
    width, (count, rows, columns) = values.shape[1], fronts.shape
    second, is_colour = np.int32((count - 1) * rows * columns), simd.of((0, 1, 2, 3)) < 3
    for pixel in busy:
        row, column = pixel // np.uint32(width), pixel % np.uint32(width)
        colour, covered, value, nearest = simd.full(real(0), 4), real(0), real(np.nan), real(np.inf)
        if len(glow) and glow[pixel, 3] > 0:
            colour, covered = simd.load(glow, 5 * pixel, 4), glow[pixel, 3]
            if covered > 4 * UNSEEN:
                value, nearest = glow[pixel, 4], real(-np.inf)
        ys = simd.minimum(simd.load(_AROUND, 0, 8) + row >> 1, rows - 1)
        xs = simd.minimum(simd.load(_AROUND, 8, 8) + column >> 1, columns - 1)
        around = simd.load(_AROUND, 16, 8) * second + ys * columns + xs
        depths, lights = simd.gather(fronts, around), simd.gather(ambient, around)
        for i in range(starts[pixel], starts[pixel + 1]):
            depth, weight, word = records[i, DEPTH], weights[i], words[i, BITS]
            is_first = (word & (CENTRE | _MARKING) == CENTRE) & (depth < nearest)
            value = records[i, VALUE] if is_first else value
            nearest = depth if is_first else nearest
            near = real(12) * unit * (depth if perspective else real(1))
            is_shaded = word & _LIT and weight > _FAINT
            share = _ambient_at(depths, lights, depth, near) if is_shaded else real(1)
            factor, gloss = records[i, FACTOR] * share, records[i, GLOSS] * share * share
            own = simd.astype(simd.load(colours, 32 * i + 4 * BITS, 4), np.float32)
            colour += own * (weight * factor * (real(1) - gloss)) + weight * gloss * real(255)
            covered += weight
        behind = simd.astype(simd.load(canvas, 4 * pixel, 4), np.float32)
        colour = simd.minimum(colour + max(real(1) - covered, real(0)) * behind + 0.5, 255)
        colour = simd.astype(simd.where(is_colour, colour, behind), np.int32)
        simd.store(canvas, 4 * pixel, simd.astype(colour, np.uint8))
        values[row, column] = value
