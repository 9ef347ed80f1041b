"""Line integral convolution in image space.

A pass averages the image at four points along the flow, so passes with falling strides make a long
streak from few samples. There are few passes, since each blurs a little. Streamlines are traced
once for each block of 2 × 2 pixels. The noise is fixed and a pixel depends only on the flow near
it, so the picture stands still wherever the flow does.
"""

import functools
from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.polygons import Polygons
from vizdask.render.camera import Projection
from vizdask.render.raster.viewmap import ViewMap
from vizdask.render.shading import streak_passes

Image = TypeVar("Image")
Streaker = Callable[[Array, Array], Array]  # like `streaks`

_BLOCK = 2**15
_SHIFT = 0.21  # off the pixel grid, or streaks along it would blur less than oblique ones


class Passes(Protocol[Image]):
    """On images in one device's memory. `streak_passes` says what each does."""

    def load(self, image: Array) -> Image: ...
    def directions(self, x: Image, y: Image) -> Image: ...
    def follow(self, first: Image, then: Image) -> Image: ...
    def average(
        self, image: Image, near: Image, far: Image, scales: tuple[float, float], shift: float
    ) -> Image: ...
    def sharpen(self, image: Image) -> Image: ...
    def to_gain(self, image: Image, height: int, width: int) -> Array: ...


def screen_directions(
    polygons: Polygons, projection: Projection, smooth: bool, rows: Array
) -> Array:
    """For some corners or polygons, the (2, 3) matrix from a vector to its streak on screen."""
    normals = polygons.normals[0 if smooth else 1]
    points = polygons.corners if smooth else polygons.centres
    directions = np.empty((len(rows), 2, 3), np.float32)
    scale = np.abs(projection.screen_motion(points[rows[:1]])).max(initial=0) or 1
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        motion, normal = projection.screen_motion(points[block]), normals[block]
        motion -= np.einsum("nij,nj->ni", motion, normal)[:, :, None] * normal[:, None]
        directions[start : start + _BLOCK] = motion / scale
    return directions


def screen_flow(directions: Array, vectors: Array) -> Array:
    """The two components of the flow on screen, each as a row."""
    on_screen = np.einsum("nij,nj->in", directions, vectors).astype(np.float32)
    # What is left of a vector that stands straight on the shape is only rounding.
    on_screen[:, np.abs(on_screen).max(axis=0, initial=0) < 1e-6 * np.abs(vectors).max(axis=1)] = 0
    return np.ascontiguousarray(on_screen)


def streak_gain(view_map: ViewMap, flow: Array, streaker: Streaker) -> Array:
    """Each sample's gain: its lighting, with the streaks on top."""
    (x, y), lighting = (view_map.picture(view_map.replay(row)[:]) for row in flow), view_map.gain
    x.reshape(-1)[view_map.edges] = np.nan  # streaks stop at edges
    gain = streaker(x, y).reshape(-1)
    gain = np.concatenate([gain, np.repeat(gain[view_map.edges], view_map.edge_samples)])
    return gain * lighting if len(lighting) else gain


def streaks(x: Array, y: Array) -> Array:
    return convolve(streak_passes, x, y)


def convolve(passes: Passes[Image], x: Array, y: Array) -> Array:
    """The gain of each pixel, from the flow on screen. Steps are named by their length."""
    one = passes.directions(passes.load(x), passes.load(y))
    two = passes.follow(one, one)
    four = passes.follow(two, two)
    twelve = passes.follow(four, passes.follow(four, four))
    image = passes.load(_noise(*(side + side % 2 for side in x.shape)))
    image = passes.average(image, four, twelve, (1.0, 1.0), _SHIFT)
    image = passes.average(image, one, one, (1.0, 3.0), -_SHIFT)
    # A second convolution of the sharpened result makes the streaks thin, long and even.
    image = passes.average(passes.sharpen(image), four, twelve, (1.0, 1.0), _SHIFT)
    image = passes.average(image, one, one, (1.0, 3.0), -_SHIFT)
    image = passes.average(passes.sharpen(image), one, one, (0.5, 1.5), 0.0)
    return passes.to_gain(image, *x.shape)


@functools.lru_cache(maxsize=1)
def _noise(height: int, width: int) -> Array:
    # RandomState, unlike Generator, promises the same numbers in every NumPy release.
    noise = np.random.RandomState(1).uniform(-1, 1, (height, width)).astype(np.float32)
    return np.pad(noise, streak_passes.MARGIN)
