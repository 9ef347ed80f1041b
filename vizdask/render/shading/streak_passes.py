"""The passes of LIC on the CPU.

Steps are arrays of (rows, columns, 4): for each block of 2 × 2 pixels, how far its streamline leads
forwards and backwards, in pixels. They are 0 where there is no flow.
"""

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array, Real
from vizdask._util.jit import inner_kernel, kernel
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
    (height, width), steps, real = first.shape[:2], np.empty_like(first), np.float32
    right, down = 4 * (width > 1), 4 * width * (height > 1)
    room, one = (
        simd.of((real(width - 1), real(height - 1), real(width - 1), real(height - 1))),
        real(1),
    )
    for row in range(height):
        origin = simd.of((real(0), real(row), real(0), real(row)))
        for block in range(row * width, (row + 1) * width):
            stride = simd.load(first, 4 * block, 4)
            squares, parts = _ends(origin + stride * 0.5, room)
            on, back = (squares[1] * width + squares[0]) * 4, (squares[3] * width + squares[2]) * 4
            s, t = (
                simd.shuffle(parts, parts, (0, 0, 2, 2)),
                simd.shuffle(parts, parts, (1, 1, 3, 3)),
            )
            above = _between(
                _both_ways(then, on, back), _both_ways(then, on + right, back + right), s
            )
            on, back = on + down, back + down
            below = _between(
                _both_ways(then, on, back), _both_ways(then, on + right, back + right), s
            )
            flows = one if simd.bits(stride != 0) & 3 else one - one
            simd.store(steps, 4 * block, stride + _between(above, below, t) * flows)
            origin += simd.of((one, one - one, one, one - one))
    return steps


@inner_kernel
def _both_ways(steps: Array, on: np.int64, back: np.int64) -> Lanes:
    return simd.shuffle(simd.load(steps, on, 4), simd.load(steps, back, 4), (0, 1, 6, 7))


@inner_kernel
def _between(start: Lanes, end: Lanes, part: Lanes) -> Lanes:
    return start + part * (end - start)


@inner_kernel
def _ends(places: Lanes, room: Lanes) -> tuple[Lanes, Lanes]:
    """Of pairs of x and y, kept within `room`: their grid squares, and how far into those."""
    places = simd.where(places > 0, places, 0)
    places = simd.where(places < room, places, room)
    last = simd.where(room > 1, room - 1, 0)
    squares = simd.astype(simd.where(places < last, places, last), np.int32)
    return squares, places - simd.astype(squares, np.float32)


@inner_kernel
def _block_at(image: Array, left: int, top: int, across: Real, down: Real) -> Lanes:
    """Its upper two pixels are in the lanes 0 and 1, and its lower two in 4 and 5."""
    width = image.shape[1]
    at, both = top * width + left, (0, 1, 2, 3, 4, 5, 6, 7)
    middle = simd.load(image, at + width, 4)
    upper = simd.shuffle(simd.load(image, at, 4), middle, both)
    rows = _between(upper, simd.shuffle(middle, simd.load(image, at + 2 * width, 4), both), down)
    return _between(rows, simd.shuffle(rows, rows, (1, 2, 3, 3, 5, 6, 7, 7)), across)


@kernel
def average(
    image: Array, near: Array, far: Array, scales: tuple[float, float], shift: float
) -> Array:
    """The mean of the image at the ends of two steps, each taken both ways.

    Where there is no flow there is no noise either, so the colour stays plain.
    """
    (height, width), count, real = image.shape, near.shape[1], np.float32
    result, room, onward = _bordered(image, MARGIN), _pairs(width - 3, height - 3), _pairs(2, 0)
    factors = simd.of((real(scales[0]), real(scales[1])))
    factors = simd.shuffle(factors, factors, (0, 0, 0, 0, 1, 1, 1, 1))
    for row in range(len(near)):
        origin, at = (
            _pairs(MARGIN + shift, 2 * row + MARGIN + shift),
            (2 * row + MARGIN) * width + MARGIN,
        )
        for i in range(count):
            block = 4 * (row * count + i)
            flow = simd.load(near, block, 4)
            strides = simd.shuffle(flow, simd.load(far, block, 4), (0, 1, 2, 3, 4, 5, 6, 7))
            squares, parts = _ends(origin + onward * i + factors * strides, room)
            mean = _block_at(image, squares[0], squares[1], parts[0], parts[1])
            for tap in (2, 4, 6):
                mean += _block_at(image, squares[tap], squares[tap + 1], parts[tap], parts[tap + 1])
            mean *= 0.25 if simd.bits(flow != 0) & 3 else 0.0
            simd.store(result, at + 2 * i, simd.shuffle(mean, mean, (0, 1)))
            simd.store(result, at + 2 * i + width, simd.shuffle(mean, mean, (4, 5)))
    return result


@inner_kernel
def _pairs(x: float, y: float) -> Lanes:
    pair = simd.of((np.float32(x), np.float32(y)))
    return simd.shuffle(pair, pair, (0, 1, 0, 1, 0, 1, 0, 1))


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
