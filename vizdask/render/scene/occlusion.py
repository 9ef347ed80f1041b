"""Ambient occlusion, from the picture's depths at half its size.

Two points on opposite sides of a pixel make an angle with it. On any plane that is straight, and
in a hollow it is less, so no normals are needed.
"""

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.render.camera import Projection
from vizdask.render.layout import text_unit

_PAIRS, _NEAREST, _FURTHEST = 10, 1.5, 30.0  # in pixels of half of 1080p
_STRENGTH, _DARKEST = 1.8, 0.5
_FLAT = np.float32(0.3)  # a fold that is shallower than this is only a coarse mesh's facets
_PATTERN = 3  # pixels a side, after which the turns of the pairs repeat


def ambient_light(depths: Array, projection: Projection) -> Array:
    """The part of it that reaches each pixel. `depths` are infinite where there is nothing."""
    order = (np.arange(_PAIRS) + np.arange(_PATTERN**2)[:, None] / _PATTERN**2) / _PAIRS
    radii = _NEAREST * (_FURTHEST / _NEAREST) ** order * text_unit(*projection.viewport[:2])
    turns = 2.39996 * (np.arange(_PAIRS) + _PAIRS * np.arange(_PATTERN**2)[:, None])
    steps = np.stack([np.cos(turns), np.sin(turns)], axis=2) * np.maximum(radii, 1)[..., None]
    steps = np.rint(steps).astype(np.int64)
    lengths = (2 * projection.pixel_size * np.linalg.norm(steps, axis=2)).astype(np.float32)
    shade = _hollows(depths, steps, lengths, projection.perspective)
    return _blurred(shade, depths, 2 * projection.pixel_size, projection.perspective)


@kernel
def _hollows(depths: Array, steps: Array, lengths: Array, perspective: bool) -> Array:
    (height, width), real = depths.shape, np.float32
    shade = np.zeros(depths.shape, np.float32)
    for row in range(height):
        for column in range(width):
            here, total = depths[row, column], real(0)
            if here == np.inf:
                continue
            turn = row % _PATTERN * _PATTERN + column % _PATTERN
            for pair in range(_PAIRS):
                x, y = steps[turn, pair, 0], steps[turn, pair, 1]
                if abs(x) > min(column, width - 1 - column) or abs(y) > min(row, height - 1 - row):
                    continue
                scale = real(1) / (lengths[turn, pair] * (here if perspective else real(1)))
                one = max((here - depths[row + y, column + x]) * scale, real(-1e3))
                other = max((here - depths[row - y, column - x]) * scale, real(-1e3))
                sines = one / np.sqrt(real(1) + one * one)
                sines += other / np.sqrt(real(1) + other * other)
                nearer = max(one, other)  # what stands far in front hides little of the sky
                total += max(sines - _FLAT, real(0)) / (real(1) + real(0.05) * nearer * nearer)
            shade[row, column] = total / _PAIRS
    return shade


@kernel
def _blurred(shade: Array, depths: Array, pixel: float, perspective: bool) -> Array:
    height, width = depths.shape
    light = np.ones(depths.shape, np.float32)
    for row in range(height):
        for column in range(width):
            here, total, count = depths[row, column], 0.0, 0
            if here == np.inf:
                continue
            near = 6 * pixel * (here if perspective else 1.0)
            down, across = min(row, height - 1 - row, 1), min(column, width - 1 - column, 1)
            for y in range(-down, down + 1):
                for x in range(-across, across + 1):
                    # On a steep plane, the opposite neighbour is as much nearer as this is further.
                    rise, fall = depths[row + y, column + x] - here, depths[row - y, column - x]
                    if abs(rise) <= near or abs(rise + fall - here) <= near:
                        total, count = total + shade[row + y, column + x], count + 1
            light[row, column] = max(1 - _STRENGTH * total / max(count, 1), _DARKEST)
    return light
