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
_LIT, _MARKING, _OCCLUDING = (1 << TRAITS + bit for bit in range(3))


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
    fronts = np.empty((count, (height + 1) // 2, (width + 1) // 2), np.float32)
    _find_fronts(stacks.starts, stacks.records, width, fronts)
    ambient = np.ones_like(fronts)
    if any(layer.is_lit for layer in layers):
        for front, light in zip(fronts, ambient, strict=True):
            light[:] = ambient_light(front, projection)
    glow = cast_rays(bricks, projection, stacks) if bricks else np.empty((0, 5), np.float32)
    values, unit = np.empty((height, width), np.float32), np.float32(projection.pixel_size)
    _blend(canvas, *stacks, fronts, ambient, unit, projection.perspective, glow, values)
    return values


@kernel
def _find_fronts(starts: Array, records: Array, width: int, fronts: Array) -> None:
    """At every other pixel and row: the nearest opaque depth, and the nearest that occludes."""
    words, wanted, far = records.view(np.uint32), CENTRE | _OCCLUDING, np.float32(np.inf)
    for row in range(fronts.shape[1]):
        for column in range(fronts.shape[2]):
            pixel, opaque, nearest = 2 * (row * width + column), far, far
            for i in range(starts[np.uint64(pixel)], starts[np.uint64(pixel + 1)]):
                depth = records[i, DEPTH] if words[i, BITS] & wanted == wanted else far
                nearest = min(nearest, depth)
                opaque = min(opaque, depth if records[i, OPACITY] == 1 else far)
            fronts[-1, row, column] = nearest
            fronts[0, row, column] = opaque


@kernel
def _ambient_at(fronts: Lanes, ambient: Lanes, depth: Real, near: Real) -> Real:
    """From the places around, the more the nearer they lie to its own depth."""
    apart, least = abs(fronts - depth) * (np.float32(1) / near), np.float32(1e-4)
    shares = simd.where(apart < 8, 1 / (1 + 4 * apart * apart), 0)
    return (simd.total(shares * ambient) + least) / (simd.total(shares) + least)  # type: ignore[no-any-return]


@kernel
def _blend(
    canvas: Array,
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
    (height, width), (count, rows, columns) = values.shape, fronts.shape
    second = (count - 1) * rows * columns
    is_colour = simd.of((0, 1, 2, 3)) < 3
    for row in range(height):
        above, below = (row >> 1) * columns, min(row + 1 >> 1, rows - 1) * columns
        for column in range(width):
            pixel = row * width + column
            start, end = starts[np.uint64(pixel)], starts[np.uint64(pixel + 1)]
            colour, covered, value, nearest = simd.full(real(0), 4), real(0), real(np.nan), np.inf
            if len(glow) and glow[pixel, 3] > 0:
                colour, covered = simd.load(glow, 5 * pixel, 4), glow[pixel, 3]
                if covered > 4 * UNSEEN:
                    value, nearest = glow[pixel, 4], -np.inf
            elif start == end:
                values[row, column] = value
                continue
            left, right = column >> 1, min(column + 1 >> 1, columns - 1)
            four = simd.of((above + left, above + right, below + left, below + right))
            around = simd.astype(
                simd.shuffle(four, four + second, (0, 1, 2, 3, 4, 5, 6, 7)), np.int32
            )
            depths, lights = simd.gather(fronts, around), simd.gather(ambient, around)
            for i in range(start, end):
                depth, weight, word = records[i, DEPTH], weights[i], words[i, BITS]
                is_first = (word & (CENTRE | _MARKING) == CENTRE) & (depth < nearest)
                value = records[i, VALUE] if is_first else value
                nearest = depth if is_first else nearest
                near = real(12) * unit * (depth if perspective else real(1))
                share = _ambient_at(depths, lights, depth, near) if word & _LIT else real(1)
                factor, gloss = records[i, FACTOR] * share, records[i, GLOSS] * share * share
                own = simd.astype(simd.load(colours, 32 * i + 4 * BITS, 4), np.float32)
                colour += own * (weight * factor * (real(1) - gloss)) + weight * gloss * real(255)
                covered += weight
            behind = simd.astype(simd.load(canvas, 4 * pixel, 4), np.float32)
            colour = simd.minimum(colour + max(real(1) - covered, real(0)) * behind + 0.5, 255)
            colour = simd.astype(simd.where(is_colour, colour, behind), np.int32)
            simd.store(canvas, 4 * pixel, simd.astype(colour, np.uint8))
            values[row, column] = value
