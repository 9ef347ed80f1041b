"""Line integral convolution in image space.

Each pass averages the image at two points along the flow and then doubles the stride, so a
streak of 32 pixels costs five passes. The noise is fixed, so a steady flow gives a steady picture.
"""

import functools

import numpy as np

from vizdask.arrays import Array, Real, kernel
from vizdask.render.camera import Lens
from vizdask.render.fans import Fans
from vizdask.render.viewmap import ViewMap

_FIRST_PASSES, _SECOND_PASSES = 5, 4
_CONTRAST = 4.6  # brings the convolved noise to a deviation of about 1
_DARKEN, _LIGHTEN = 0.42, 0.30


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
    fine = _convolve(_noise(*x.shape), x, y, _FIRST_PASSES)
    # A second, shorter convolution of the sharpened result makes the streaks thin and even.
    gain = _to_gain(_convolve(_sharpen(fine), x, y, _SECOND_PASSES)).reshape(-1)
    gain = np.concatenate([gain, np.repeat(gain[view_map.edges], view_map.edge_samples)])
    return gain * view_map.gain if len(view_map.gain) else gain


@functools.lru_cache(maxsize=1)
def _noise(height: int, width: int) -> Array:
    # RandomState, unlike Generator, promises the same numbers in every NumPy release.
    noise = np.random.RandomState(1).uniform(-1, 1, (height + 3, width + 3)).astype(np.float32)
    # Finer noise would give streaks along the pixel grid more contrast than oblique ones.
    for _ in range(3):
        noise = noise[:-1, :-1] + noise[1:, :-1] + noise[:-1, 1:] + noise[1:, 1:]
    return noise / noise.std()  # type: ignore[no-any-return]


def _convolve(image: Array, x: Array, y: Array, passes: int) -> Array:
    state = _start(image, x, y)
    following = np.zeros_like(state)
    for _ in range(passes):
        _double(state, following)
        state, following = following, state
    return np.ascontiguousarray(state[:-1, :-1, 0])


@kernel
def _start(image: Array, x: Array, y: Array) -> Array:
    """Per pixel: the value, then half a pixel's stride forwards and backwards.

    A spare row and column let `_double` interpolate at the last ones. Where there is no flow
    there is no noise either, so the colour stays plain.
    """
    state = np.zeros((image.shape[0] + 1, image.shape[1] + 1, 5), np.float32)
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            u, v = np.float64(x[row, column]), np.float64(y[row, column])
            length = 2 * np.sqrt(u * u + v * v)
            if 0 < length < np.inf:
                state[row, column, 0] = image[row, column]
                state[row, column, 1], state[row, column, 2] = u / length, v / length
                state[row, column, 3], state[row, column, 4] = -u / length, -v / length
    return state


@kernel
def _double(state: Array, following: Array) -> None:
    height, width = state.shape[0] - 1, state.shape[1] - 1
    old, new, stride = state.reshape(-1), following.reshape(-1), 5 * (width + 1)
    zero, one, half = np.float32(0), np.float32(1), np.float32(0.5)
    for row in range(height):
        for column in range(width):
            here = row * stride + 5 * column
            value = zero
            for way in (1, 3):
                dx, dy = old[np.uint64(here + way)], old[np.uint64(here + way + 1)]
                if dx != 0 or dy != 0:
                    x = min(max(np.float32(column) + dx, zero), np.float32(width - 1))
                    y = min(max(np.float32(row) + dy, zero), np.float32(height - 1))
                    left, top = np.int32(x), np.int32(y)
                    s, t = x - np.float32(left), y - np.float32(top)
                    a, b, c, d = (one - s) * (one - t), s * (one - t), (one - s) * t, s * t
                    there = top * stride + 5 * left
                    value += _blend(old, there, stride, a, b, c, d)
                    dx += _blend(old, there + way, stride, a, b, c, d)
                    dy += _blend(old, there + way + 1, stride, a, b, c, d)
                new[np.uint64(here + way)], new[np.uint64(here + way + 1)] = dx, dy
            new[np.uint64(here)] = half * value


@kernel
def _blend(flat: Array, at: int, stride: int, a: Real, b: Real, c: Real, d: Real) -> Real:
    above = a * flat[np.uint64(at)] + b * flat[np.uint64(at + 5)]
    return above + c * flat[np.uint64(at + stride)] + d * flat[np.uint64(at + stride + 5)]  # type: ignore[no-any-return]


@kernel
def _sharpen(image: Array) -> Array:
    sharp = image.copy()
    for row in range(1, image.shape[0] - 1):
        for column in range(1, image.shape[1] - 1):
            around = image[row - 1, column] + image[row + 1, column]
            around += image[row, column - 1] + image[row, column + 1]
            sharp[row, column] += np.float32(0.5) * (np.float32(4) * image[row, column] - around)
    return sharp


@kernel
def _to_gain(image: Array) -> Array:
    gain = np.empty_like(image)
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            value = image[row, column] * np.float32(_CONTRAST)
            value /= np.sqrt(np.float32(2) + value * value)
            gain[row, column] = 1 + value * np.float32(_LIGHTEN if value > 0 else _DARKEN)
    return gain
