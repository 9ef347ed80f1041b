"""Blending the fragments of all layers, and any volumes, into one picture."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vizdask._util.arrays import Array, Real
from vizdask._util.jit import kernel
from vizdask.render.camera import Projection
from vizdask.render.scene.fragments import UNSEEN, Blend, Fragments
from vizdask.render.scene.occlusion import ambient_light
from vizdask.render.scene.volume import Brick, cast_rays

_ON_TOP = 0.03  # in pixel widths: a later layer wins where two lie in one place
_LEAST_OCCLUDING = 0.3  # opacity


class PaintedLayer(NamedTuple):
    fragments: Fragments  # their data are their values
    colours: Array  # uint32
    opacity: float
    is_lit: bool
    is_marking: bool = False  # such as arrows, under which a picture's values go on
    is_thin: bool = False  # such as tubes, whose shade on other layers would only be noise


def composite(
    canvas: Array, layers: Sequence[PaintedLayer], bricks: Sequence[Brick], projection: Projection
) -> Array:
    """Paints over the canvas, and returns each pixel's value."""
    (width, height, *_), counts = projection.viewport, [len(each.colours) for each in layers]
    fragments = Fragments.join([layer.fragments for layer in layers] + [Fragments.empty(0, 1)])
    colours = np.concatenate([np.empty(0, np.uint32), *(layer.colours for layer in layers)])
    numbers = np.arange(len(layers), dtype=np.int8).repeat(counts)
    rows = [(each.opacity, each.is_lit, each.is_marking, each.is_thin) for each in layers]
    traits = np.array(rows, np.float32).reshape(-1, 4)
    unit = np.float32(projection.pixel_size)
    fronts = np.full((2, (height + 1) // 2, (width + 1) // 2), np.inf, np.float32)
    _prepare(*fragments[:3], numbers, traits, width, unit, projection.perspective, fronts)
    blend = Blend.of(fragments, traits[:, 0].repeat(counts), width * height)
    fronts = fronts[: 1 + any(_LEAST_OCCLUDING <= layer.opacity < 1 for layer in layers)]
    ambient = np.ones_like(fronts)
    if any(layer.is_lit for layer in layers):
        ambient = np.array([ambient_light(front, projection) for front in fronts])
    glow = np.empty((0, 5), np.float32)
    if bricks:
        glow = cast_rays(bricks, projection, blend, fragments.depths)
    values = np.full(width * height, np.nan, np.float32)
    ordered = *blend, *fragments[1:], colours, numbers, traits
    shading = fronts, ambient, unit, projection.perspective, glow
    arguments: tuple[Any, ...] = *ordered, *shading, values
    _blend(canvas, *arguments)
    return values.reshape(height, width)


@kernel
def _prepare(
    pixels: Array,
    masks: Array,
    depths: Array,
    numbers: Array,
    traits: Array,
    width: int,
    unit: Real,
    perspective: bool,
    fronts: Array,
) -> None:
    """Sets later layers forward. Finds the nearest opaque depths, and the nearest that occlude."""
    for i in range(len(pixels)):
        depths[i, 0] -= _ON_TOP * numbers[i] * unit * (depths[i, 0] if perspective else 1)
        row = np.uint32(pixels[i]) // np.uint32(width)
        column, opacity = np.uint32(pixels[i]) - row * np.uint32(width), traits[numbers[i], 0]
        if (
            masks[i] & 1
            and not (row | column) & 1
            and opacity >= _LEAST_OCCLUDING
            and not traits[numbers[i], 3]
        ):
            for front in range(opacity < 1, 2):
                at = front, row >> 1, column >> 1
                fronts[at] = min(fronts[at], depths[i, 0])


@kernel
def _ambient_at(
    fronts: Array, ambient: Array, row: int, column: int, depth: float, near: Real
) -> float:
    """From the places around, the more the nearer they lie to its own depth."""
    total, weight = np.float32(1e-4), np.float32(1e-4)
    for front in range(len(fronts)):
        for y in range(row >> 1, min((row + 1) >> 1, fronts.shape[1] - 1) + 1):
            for x in range(column >> 1, min((column + 1) >> 1, fronts.shape[2] - 1) + 1):
                apart = np.float32(abs(fronts[front, y, x] - depth) / near)
                if apart < 8:
                    share = np.float32(1) / (np.float32(1) + np.float32(4) * apart * apart)
                    total, weight = total + share * ambient[front, y, x], weight + share
    return total / weight  # type: ignore[return-value]


@kernel
def _blend(
    canvas: Array,
    order: Array,
    starts: Array,
    weights: Array,
    masks: Array,
    depths: Array,
    lights: Array,
    data: Array,
    colours: Array,
    numbers: Array,
    traits: Array,
    fronts: Array,
    ambient: Array,
    unit: Real,
    perspective: bool,
    glow: Array,
    values: Array,
) -> None:
    real = np.float32
    for row in range(canvas.shape[0]):
        for column in range(canvas.shape[1]):
            pixel = row * canvas.shape[1] + column
            red = green = blue = covered = real(0)
            has_value = False
            if len(glow) and glow[pixel, 3] > 0:
                red, green, blue = glow[pixel, 0], glow[pixel, 1], glow[pixel, 2]
                covered = glow[pixel, 3]
                if covered > 4 * UNSEEN:
                    values[pixel], has_value = glow[pixel, 4], True
            elif starts[pixel] == starts[pixel + 1]:
                continue
            shaded, share = real(np.inf), real(1)
            for slot in range(starts[pixel], starts[pixel + 1]):
                i = order[slot]
                weight, layer = weights[i], numbers[i]
                if masks[i] & 1 and not has_value and not traits[layer, 2]:
                    values[pixel], has_value = data[i, 0], True
                if weight == 0:
                    continue
                factor, gloss = lights[i, 0], lights[i, 1]
                if traits[layer, 1] and weight > 0.02:
                    near = 12 * unit * (depths[i, 0] if perspective else real(1))
                    if abs(depths[i, 0] - shaded) > near / 4:  # else it is of the same sheet
                        shaded = depths[i, 0]
                        share = real(_ambient_at(fronts, ambient, row, column, shaded, near))
                    factor, gloss = factor * share, gloss * share * share
                factor, gloss = weight * factor * (real(1) - gloss), weight * gloss * real(255)
                red += real(colours[i] & 255) * factor + gloss
                green += real(colours[i] >> 8 & 255) * factor + gloss
                blue += real(colours[i] >> 16 & 255) * factor + gloss
                covered += weight
            rest = max(real(1) - covered, real(0))
            canvas[row, column, 0] = min(red + rest * canvas[row, column, 0] + 0.5, 255)
            canvas[row, column, 1] = min(green + rest * canvas[row, column, 1] + 0.5, 255)
            canvas[row, column, 2] = min(blue + rest * canvas[row, column, 2] + 0.5, 255)
