"""Line integral convolution in image space.

A pass averages the image at four points along the flow, so passes with falling strides make a long
streak from few samples. There are few passes, since each blurs a little. Streamlines are traced
once for each block of 2 × 2 pixels. The noise is fixed and a pixel depends only on the flow near
it, so the picture stands still wherever the flow does.
"""

import functools

import numpy as np

from vizdask.arrays import Array, Real
from vizdask.kernels import kernel
from vizdask.render.camera import Lens
from vizdask.render.fans import Fans
from vizdask.render.viewmap import ViewMap

_SHARPNESS = 4.0
_CONTRAST = 1.0  # brings the convolved noise to a deviation of about 1
_DARKEN, _LIGHTEN = 0.52, 0.38
_SHIFT = 0.21  # off the pixel grid, or streaks along it would blur less than oblique ones
_MARGIN = 2  # pixels of nothing about the image, into which streamlines may end


def screen_directions(fans: Fans, lens: Lens, smooth: bool) -> Array:
    """For each value of a shape, the (2, 3) matrix from a vector to its streak on screen."""
    at_corners, of_polygons = fans.normals()
    normals = at_corners if smooth else of_polygons
    motion = lens.screen_motion(fans.corners if smooth else fans.at_hubs(fans.corners))
    tangential = motion - np.einsum("nij,nj->ni", motion, normals)[:, :, None] * normals[:, None]
    return (tangential / (np.abs(motion).max(initial=0) or 1)).astype(np.float32)  # type: ignore[no-any-return]


def streak_gain(view_map: ViewMap, directions: Array, vectors: Array) -> Array:
    """Each sample's gain: its lighting, with the streaks on top."""
    on_screen = np.einsum("nij,nj->in", directions, vectors).astype(np.float32)
    # What is left of a vector that stands straight on the shape is only rounding.
    on_screen[:, np.abs(on_screen).max(axis=0) < 1e-6 * np.abs(vectors).max(axis=1)] = 0
    x, y = (view_map.picture(view_map.replay(np.ascontiguousarray(c))) for c in on_screen)
    x.reshape(-1)[view_map.edges] = np.nan  # streaks stop at edges
    gain = _streaks(x, y).reshape(-1)
    gain = np.concatenate([gain, np.repeat(gain[view_map.edges], view_map.edge_samples)])
    return gain * view_map.gain if len(view_map.gain) else gain


def _streaks(x: Array, y: Array) -> Array:
    """The gain of each pixel, from the flow on screen. Steps are named by their length."""
    one = _directions(x, y)
    two = _follow(one, one)
    four = _follow(two, two)
    twelve = _follow(four, _follow(four, four))
    image = _noise(2 * one.shape[0], 2 * one.shape[1])
    image = _average(image, four, twelve, 1.0, 1.0, _SHIFT)
    image = _average(image, one, one, 1.0, 3.0, -_SHIFT)
    # A second convolution of the sharpened result makes the streaks thin, long and even.
    image = _average(_sharpen(image), four, twelve, 1.0, 1.0, _SHIFT)
    image = _average(image, one, one, 1.0, 3.0, -_SHIFT)
    image = _average(_sharpen(image), one, one, 0.5, 1.5, 0.0)
    return _to_gain(image[_MARGIN : _MARGIN + len(x), _MARGIN : _MARGIN + x.shape[1]])


@functools.lru_cache(maxsize=1)
def _noise(height: int, width: int) -> Array:
    # RandomState, unlike Generator, promises the same numbers in every NumPy release.
    noise = np.random.RandomState(1).uniform(-1, 1, (height, width)).astype(np.float32)
    return np.pad(noise, _MARGIN)


@kernel
def _directions(x: Array, y: Array) -> Array:
    """Each block's step of one pixel, forwards and backwards. It is 0 where there is no flow."""
    height, width = x.shape
    steps = np.zeros(((height + 1) // 2, (width + 1) // 2, 4), np.float32)
    for row in range(steps.shape[0]):
        for column in range(steps.shape[1]):
            u = v = 0.0
            for i in (2 * row, min(2 * row + 1, height - 1)):
                for j in (2 * column, min(2 * column + 1, width - 1)):
                    u, v = u + x[i, j], v + y[i, j]
            length = np.sqrt(u * u + v * v)
            if 0 < length < np.inf:
                steps[row, column, 0], steps[row, column, 1] = u / length, v / length
                steps[row, column, 2], steps[row, column, 3] = -u / length, -v / length
    return steps


@kernel
def _follow(first: Array, then: Array) -> Array:
    """The step that takes `first`, and from where that ends, `then`."""
    height, width = first.shape[0], first.shape[1]
    steps = np.zeros_like(first)
    zero, one, half = np.float32(0), np.float32(1), np.float32(0.5)
    for row in range(height):
        for column in range(width):
            for way in (0, 2):
                dx, dy = first[row, column, way], first[row, column, way + 1]
                if dx == 0 and dy == 0:
                    continue
                x = min(max(np.float32(column) + half * dx, zero), np.float32(width - 1))
                y = min(max(np.float32(row) + half * dy, zero), np.float32(height - 1))
                left, top = np.uint32(x), np.uint32(y)
                right, bottom = (
                    np.uint32(min(left + 1, width - 1)),
                    np.uint32(min(top + 1, height - 1)),
                )
                s, t = x - np.float32(left), y - np.float32(top)
                for axis in (way, way + 1):
                    above = (one - s) * then[top, left, axis] + s * then[top, right, axis]
                    below = (one - s) * then[bottom, left, axis] + s * then[bottom, right, axis]
                    steps[row, column, axis] = (
                        first[row, column, axis] + above + t * (below - above)
                    )
    return steps


@kernel
def _average(
    image: Array, near: Array, far: Array, near_scale: float, far_scale: float, shift: float
) -> Array:
    """The mean of the image at the ends of two steps, each taken both ways.

    Where there is no flow there is no noise either, so the colour stays plain.
    """
    height, width = image.shape
    old, result = image.reshape(-1), np.zeros_like(image)
    zero, one, stride = np.float32(0), np.float32(1), np.uint64(width)
    for row in range(near.shape[0]):
        for column in range(near.shape[1]):
            if near[row, column, 0] == 0 and near[row, column, 1] == 0:
                continue
            top, left = 2 * row + _MARGIN, 2 * column + _MARGIN
            a = b = c = d = zero
            for tap in range(4):
                way, scale = 2 * (tap % 2), np.float32(near_scale if tap < 2 else far_scale)
                dx = near[row, column, way] if tap < 2 else far[row, column, way]
                dy = near[row, column, way + 1] if tap < 2 else far[row, column, way + 1]
                x = min(max(np.float32(left + shift) + scale * dx, zero), np.float32(width - 3))
                y = min(max(np.float32(top + shift) + scale * dy, zero), np.float32(height - 3))
                s, t = x - np.float32(np.int32(x)), y - np.float32(np.int32(y))
                at = np.uint64(np.int32(y) * width + np.int32(x))
                upper_left, upper_right = _pair(old, at, s)
                middle_left, middle_right = _pair(old, at + stride, s)
                lower_left, lower_right = _pair(old, at + stride + stride, s)
                a += (one - t) * upper_left + t * middle_left
                b += (one - t) * upper_right + t * middle_right
                c += (one - t) * middle_left + t * lower_left
                d += (one - t) * middle_right + t * lower_right
            result[top, left], result[top, left + 1] = a / 4, b / 4
            result[top + 1, left], result[top + 1, left + 1] = c / 4, d / 4
    return result


@kernel
def _pair(flat: Array, at: np.uint64, part: Real) -> tuple[Real, Real]:
    """Two neighbouring values, each `part` of a pixel to the right."""
    first, second, third = flat[at], flat[at + np.uint64(1)], flat[at + np.uint64(2)]
    return first + part * (second - first), second + part * (third - second)


@kernel
def _sharpen(image: Array) -> Array:
    sharp = np.zeros_like(image)
    for row in range(1, image.shape[0] - 1):
        above, here, below, out = image[row - 1], image[row], image[row + 1], sharp[row]
        for i in range(len(here) - 2):
            around = above[i + 1] + below[i + 1] + here[i] + here[i + 2]
            peak = np.float32(4) * here[i + 1] - around
            out[i + 1] = here[i + 1] + np.float32(_SHARPNESS) * peak
    return sharp


@kernel
def _to_gain(image: Array) -> Array:
    gain = np.empty(image.shape, np.float32)
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            value = image[row, column] * np.float32(_CONTRAST)
            value /= np.sqrt(np.float32(2) + value * value)
            gain[row, column] = 1 + value * np.float32(_LIGHTEN if value > 0 else _DARKEN)
    return gain
