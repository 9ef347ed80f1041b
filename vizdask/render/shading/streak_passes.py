"""The passes of LIC on the CPU.

Steps are arrays of (rows, columns, 4): for each block of 2 × 2 pixels, how far its streamline leads
forwards and backwards, in pixels. They are 0 where there is no flow.
"""

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array, Real
from vizdask._util.jit import kernel
from vizdask._util.simd import Lanes

SHARPNESS = 4.0
DARKEN, LIGHTEN = 0.52, 0.38
MARGIN = 2  # pixels of nothing about the image, into which streamlines may end


def load(image: Array) -> Array:
    return image


@kernel
def directions(x: Array, y: Array) -> Array:
    """The steps of one pixel."""
    height, width = x.shape
    steps = np.empty(((height + 1) // 2, (width + 1) // 2, 4), np.float32)
    sums = np.empty((2, width + 1))
    us, vs = sums[0], sums[1]
    for row in range(len(steps)):
        upper, lower, out = 2 * row, min(2 * row + 1, height - 1), steps[row].reshape(-1)
        for total, one, other in ((us, x[upper], x[lower]), (vs, y[upper], y[lower])):
            for i in range(width):
                total[i] = np.float64(one[i]) + other[i]
            total[width] = total[width - 1]
        for i in range(steps.shape[1]):
            u, v = us[2 * i] + us[2 * i + 1], vs[2 * i] + vs[2 * i + 1]
            scale = 1 / np.sqrt(u * u + v * v)
            flows = (scale > 0) & (scale < np.inf)
            u, v = u * scale if flows else 0.0, v * scale if flows else 0.0
            out[4 * i], out[4 * i + 1], out[4 * i + 2], out[4 * i + 3] = u, v, -u, -v
    return steps


@kernel
def follow(first: Array, then: Array) -> Array:
    """The steps that take `first`, and from where that ends, `then`."""
    height, width = first.shape[0], first.shape[1]
    steps, onward, one = np.empty_like(first), then.reshape(-1), np.float32(1)
    right, down = 4 * (width > 1), 4 * width * (height > 1)
    places, parts = np.empty((2, width), np.int32), np.empty((2, 2, width), np.float32)
    for row in range(height):
        strides, out = first[row].reshape(-1), steps[row].reshape(-1)
        for way in range(2):
            origin, room = (np.float32(0), np.float32(row)), (width - 1, height - 1)
            _find_ends(strides[2 * way :], 0.5, origin, 1, room, width, places[way], parts[way])
        for i in range(width):
            on, back = 4 * np.int64(places[0, i]), 4 * np.int64(places[1, i])
            s = simd.of((parts[0, 0, i], parts[0, 0, i], parts[1, 0, i], parts[1, 0, i]))
            t = simd.of((parts[0, 1, i], parts[0, 1, i], parts[1, 1, i], parts[1, 1, i]))
            above = _between(
                _both_ways(onward, on, back), _both_ways(onward, on + right, back + right), s
            )
            on, back = on + down, back + down
            below = _between(
                _both_ways(onward, on, back), _both_ways(onward, on + right, back + right), s
            )
            stride = simd.load(strides, 4 * i, 4)
            flows = one if (stride[0] != 0) | (stride[1] != 0) else one - one
            simd.store(out, 4 * i, stride + _between(above, below, t) * flows)
    return steps


@kernel
def _both_ways(steps: Array, on: np.int64, back: np.int64) -> Lanes:
    return simd.shuffle(simd.load(steps, on, 4), simd.load(steps, back, 4), (0, 1, 6, 7))


@kernel
def _between(start: Lanes, end: Lanes, part: Lanes) -> Lanes:
    return start + part * (end - start)


@kernel
def _find_ends(
    strides: Array,
    scale: float,
    origin: tuple[Real, Real],
    spacing: int,
    room: tuple[int, int],
    width: int,
    places: Array,
    parts: Array,
) -> None:
    """Where a row's strides end within `room`: in which square of the grid, and how far into it."""
    zero, factor, across, down = np.float32(0), np.float32(scale), parts[0], parts[1]
    right, bottom = np.float32(room[0]), np.float32(room[1])
    last_left, last_top = np.int32(max(room[0] - 1, 0)), np.int32(max(room[1] - 1, 0))
    for i in range(len(places)):
        x = origin[0] + np.float32(np.int32(spacing * i)) + factor * strides[4 * i]
        y = origin[1] + factor * strides[4 * i + 1]
        x, y = x if x > zero else zero, y if y > zero else zero
        x, y = x if x < right else right, y if y < bottom else bottom
        left, top = min(np.int32(x), last_left), min(np.int32(y), last_top)
        places[i] = top * np.int32(width) + left
        across[i], down[i] = x - np.float32(left), y - np.float32(top)


@kernel
def average(
    image: Array, near: Array, far: Array, scales: tuple[float, float], shift: float
) -> Array:
    """The mean of the image at the ends of two steps, each taken both ways.

    Where there is no flow there is no noise either, so the colour stays plain.
    """
    (height, width), count = image.shape, near.shape[1]
    old, result, zero = image.reshape(-1), _bordered(image, MARGIN), np.float32(0)
    places, parts = np.empty((4, count), np.int32), np.empty((4, 2, count), np.float32)
    for row in range(len(near)):
        top, flow = 2 * row + MARGIN, near[row].reshape(-1)
        origin, room = (
            (np.float32(MARGIN + shift), np.float32(top + shift)),
            (width - 3, height - 3),
        )
        for tap in range(4):
            strides = (flow if tap < 2 else far[row].reshape(-1))[2 * (tap % 2) :]
            _find_ends(strides, scales[tap // 2], origin, 2, room, width, places[tap], parts[tap])
        upper_row, lower_row = result[top, MARGIN:], result[top + 1, MARGIN:]
        for i in range(count):
            share = np.float32(0.25) if (flow[4 * i] != 0) | (flow[4 * i + 1] != 0) else zero
            mean = simd.full(zero, 4)
            for tap in range(4):
                at, s, t = np.int64(places[tap, i]), parts[tap, 0, i], parts[tap, 1, i]
                middle = simd.load(old, at + width, 4)
                upper = _between(simd.load(old, at, 4), middle, t)
                lower = _between(middle, simd.load(old, at + 2 * width, 4), t)
                left = simd.shuffle(upper, lower, (0, 1, 4, 5))
                mean += _between(left, simd.shuffle(upper, lower, (1, 2, 5, 6)), s) * share
            upper_row[2 * i], upper_row[2 * i + 1] = mean[0], mean[1]
            lower_row[2 * i], lower_row[2 * i + 1] = mean[2], mean[3]
    return result


@kernel
def _bordered(image: Array, border: int) -> Array:
    """An image of this size in which only the border is cleared."""
    fresh = np.empty_like(image)
    fresh[:border] = fresh[-border:] = 0
    fresh[:, :border] = fresh[:, -border:] = 0
    return fresh


@kernel
def sharpen(image: Array) -> Array:
    sharp = _bordered(image, 1)
    for row in range(1, image.shape[0] - 1):
        above, here, below, out = image[row - 1], image[row], image[row + 1], sharp[row]
        for i in range(len(here) - 2):
            around = above[i + 1] + below[i + 1] + here[i] + here[i + 2]
            peak = np.float32(4) * here[i + 1] - around
            out[i + 1] = here[i + 1] + np.float32(SHARPNESS) * peak
    return sharp


@kernel
def to_gain(image: Array, height: int, width: int) -> Array:
    """The convolved noise has a deviation of about 1."""
    gain = np.empty((height, width), np.float32)
    for row in range(height):
        values, out = image[row + MARGIN, MARGIN:], gain[row]
        for i in range(width):
            value = values[i] / np.sqrt(np.float32(2) + values[i] * values[i])
            out[i] = np.float32(1) + value * np.float32(LIGHTEN if value > 0 else DARKEN)
    return gain
