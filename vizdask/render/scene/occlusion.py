"""Ambient occlusion, from the picture's depths at half its size.

Two points on opposite sides of a pixel make an angle with it. On any plane that is straight, and
in a hollow it is less, so no normals are needed.
"""

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.render.camera import Projection
from vizdask.render.layout import text_unit

_PAIRS, _NEAREST, _FURTHEST = 10, 1.5, 30.0  # in pixels of half of 1080p
_STRENGTH, _DARKEST = 1.8, 0.5
_FLAT = np.float32(0.3)  # a fold that is shallower than this is only a coarse mesh's facets
_PATTERN = 3  # pixels a side, after which the turns of the pairs repeat
_LANES = 16
_NEIGHBOURS = np.array([[-1, 0, 1, -1, 1, -1, 0, 1], [-1, -1, -1, 0, 0, 1, 1, 1]], np.int32)


def ambient_light(depths: Array, projection: Projection) -> Array:
    """The part of it that reaches each pixel. `depths` are infinite where there is nothing."""
    order = (np.arange(_PAIRS) + np.arange(_PATTERN**2)[:, None] / _PATTERN**2) / _PAIRS
    radii = _NEAREST * (_FURTHEST / _NEAREST) ** order * text_unit(*projection.viewport[:2])
    turns = 2.39996 * (np.arange(_PAIRS) + _PAIRS * np.arange(_PATTERN**2)[:, None])
    steps = np.stack([np.cos(turns), np.sin(turns)], axis=2) * np.maximum(radii, 1)[..., None]
    steps = np.rint(steps).astype(np.int32)
    lengths = (2 * projection.pixel_size * np.linalg.norm(steps, axis=2)).astype(np.float32)
    # Spare lanes pair a pixel with itself, which is no hollow.
    spare = (0, 0), (0, _LANES - _PAIRS)
    across, down, inverses = (
        np.pad(each, spare) for each in (steps[..., 0], steps[..., 1], 1 / lengths)
    )
    places = np.flatnonzero(depths < np.inf)
    shade = _hollows(depths, places, across, down, inverses, projection.perspective)
    return _blurred(shade, depths, places, 2 * projection.pixel_size, projection.perspective)


@kernel
def _hollows(
    depths: Array, places: Array, across: Array, down: Array, inverses: Array, perspective: bool
) -> Array:
    """`inverses` are those of the lengths of the steps."""
    height, width = depths.shape
    shade = np.zeros(depths.shape, np.float32)
    for place in places:
        row, column = np.uint32(place) // np.uint32(width), np.uint32(place) % np.uint32(width)
        here, turn = depths[row, column], _LANES * (row % _PATTERN * _PATTERN + column % _PATTERN)
        x, y = simd.load(across, turn, _LANES), simd.load(down, turn, _LANES)
        fits = simd.maximum(x, 0 - x) <= min(column, width - 1 - column)
        fits &= simd.maximum(y, 0 - y) <= min(row, height - 1 - row)
        steps = simd.where(fits, y * width + x, 0)
        scale = simd.load(inverses, turn, _LANES) * (1 / here if perspective else 1.0)
        one = simd.maximum((here - simd.gather(depths, place + steps)) * scale, -1e3)
        other = simd.maximum((here - simd.gather(depths, place - steps)) * scale, -1e3)
        sines = one / simd.sqrt(1 + one * one) + other / simd.sqrt(1 + other * other)
        nearer = simd.maximum(one, other)  # what stands far in front hides little of the sky
        hidden = simd.maximum(sines - _FLAT, 0) / (1 + 0.05 * nearer * nearer)
        shade[row, column] = simd.total(hidden) / _PAIRS
    return shade


@kernel
def _blurred(shade: Array, depths: Array, places: Array, pixel: float, perspective: bool) -> Array:
    height, width = depths.shape
    light, ones = np.ones(depths.shape, np.float32), simd.full(np.float32(1), 8)
    x, y = simd.load(_NEIGHBOURS, 0, 8), simd.load(_NEIGHBOURS, 8, 8)
    for place in places:
        row, column = np.uint32(place) // np.uint32(width), np.uint32(place) % np.uint32(width)
        here = depths[row, column]
        near = 6 * pixel * (here if perspective else 1.0)
        fits = (x * x <= min(column, width - 1 - column)) & (y * y <= min(row, height - 1 - row))
        around = place + simd.where(fits, y * width + x, 0)
        rise = simd.gather(depths, around) - here
        # On a steep plane, the opposite neighbour is as much nearer as this is further.
        bend = rise + simd.shuffle(rise, rise, (7, 6, 5, 4, 3, 2, 1, 0))
        counts = fits & ((abs(rise) <= near) | (abs(bend) <= near))
        total = shade[row, column] + simd.total(simd.where(counts, simd.gather(shade, around), 0))
        mean = total / (1 + simd.total(simd.where(counts, ones, 0)))
        light[row, column] = max(1 - _STRENGTH * mean, _DARKEST)
    return light
