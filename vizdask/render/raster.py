"""Which triangle each sample of a picture sees, and where on it.

Triangles stay in homogeneous coordinates, so those that pass behind the camera need no clipping.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from vizdask.arrays import Array
from vizdask.kernels import kernel
from vizdask.render.camera import Lens

CENTRE = np.array([[0.5, 0.5]])
# Places within a pixel, no two in one row or column: the usual 4× and 8× multisample patterns.
FOUR_SAMPLES = np.array([[6, 2], [14, 6], [2, 10], [10, 14]]) / 16
EIGHT_SAMPLES = (
    np.array([[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]]) / 16
)

# A sample this close to a triangle counts as inside, so rounding opens no pinholes.
_SLACK = 1e-7
_MARGIN = 0.005  # pixels about a triangle, for that and for single precision

_Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Scene:
    screen: Array  # (vertices, 4), from `Lens.project`
    triangles: Array  # (triangles, 3) int32
    lens: Lens


class Rasteriser(Protocol):
    def __call__(self, scene: Scene, pixels: Array, offsets: Array) -> Array:
        """The nearest triangle, or -1, at each offset in each pixel: (pixels, offsets) int32."""


def rasterise(scene: Scene, pixels: Array, offsets: Array) -> Array:
    viewport = scene.lens.viewport
    slots = np.full((viewport.height, viewport.width), -1, np.int32)
    slots.reshape(-1)[pixels] = np.arange(len(pixels), dtype=np.int32)
    seen = np.full((len(pixels), len(offsets)), -1, np.int32)
    _rasterise(scene.screen, scene.triangles, slots, offsets, seen, np.full(seen.shape, np.inf))
    return seen


def locate(scene: Scene, pixels: Array, offsets: Array, seen: Array) -> tuple[Array, Array]:
    """For each sample, the weights of its triangle's second and third vertex, and its depth."""
    weights, depth = np.zeros((seen.size, 2), np.float32), np.zeros(seen.size, np.float32)
    width = scene.lens.viewport.width
    _locate(scene.screen, scene.triangles, width, pixels, offsets, seen, weights, depth)
    return weights, depth


@kernel
def _edge(one: _Triple, other: _Triple, sign: float) -> _Triple:
    """The line through two vertices, as the coefficients of x, y and 1."""
    (ax, ay, aw), (bx, by, bw) = one, other
    return sign * (ay * bw - aw * by), sign * (aw * bx - ax * bw), sign * (ax * by - ay * bx)


@kernel
def _places(screen: Array) -> Array:
    """Each vertex's pixel coordinates, or NaN if it is behind the camera."""
    places = np.full((len(screen), 2), np.nan, np.float32)
    for vertex in range(len(screen)):
        if screen[vertex, 2] > 0:
            places[vertex, 0] = screen[vertex, 0] / screen[vertex, 2]
            places[vertex, 1] = screen[vertex, 1] / screen[vertex, 2]
    return places


@kernel
def _from_the_top(places: Array, triangles: Array, height: int) -> Array:
    """An order in which the rows that are being drawn stay in the processor's cache."""
    bands, starts = np.empty(len(triangles), np.uint32), np.zeros(height // 8 + 2, np.int64)
    for triangle in range(len(triangles)):
        row = places[np.uint32(triangles[triangle, 0]), 1]
        bands[triangle] = int(min(row, height)) // 8 if row > 0 else 0
        starts[bands[triangle] + 1] += 1
    starts, order = starts.cumsum(), np.empty(len(triangles), np.uint32)
    for triangle, band in enumerate(bands):
        order[starts[band]] = triangle
        starts[band] += 1
    return order


@kernel
def _span(p: float, q: float, r: float, size: int) -> tuple[float, float]:
    """What a triangle may cover along an axis."""
    if p + q + r != p + q + r:
        return 0.0, float(size)
    return min(max(min(p, q, r) - _MARGIN, 0.0), size), min(max(p, q, r) + _MARGIN, size)


@kernel
def _rasterise(
    screen: Array, triangles: Array, slots: Array, offsets: Array, seen: Array, nearest: Array
) -> None:
    places, least, most = _places(screen), offsets.min(), offsets.max()
    for triangle in _from_the_top(places, triangles, slots.shape[0]):
        a, b = np.uint32(triangles[triangle, 0]), np.uint32(triangles[triangle, 1])
        c = np.uint32(triangles[triangle, 2])
        left, right = _span(places[a, 0], places[b, 0], places[c, 0], slots.shape[1])
        top, bottom = _span(places[a, 1], places[b, 1], places[c, 1], slots.shape[0])
        first_column, end_column = int(left + 1 - most), int(max(right + 1 - least, 0.0))
        first_row, end_row = int(top + 1 - most), int(max(bottom + 1 - least, 0.0))
        is_met = len(seen) == slots.size  # else only pixels on edges are asked for
        for row in range(first_row, first_row if is_met else end_row):
            for column in range(first_column, end_column):
                is_met |= slots[np.uint32(row), np.uint32(column)] >= 0
        if not is_met or not max(screen[a, 2], screen[b, 2], screen[c, 2]) > 0:
            continue
        pa, pb = (
            (screen[a, 0], screen[a, 1], screen[a, 2]),
            (screen[b, 0], screen[b, 1], screen[b, 2]),
        )
        pc = screen[c, 0], screen[c, 1], screen[c, 2]
        e0 = _edge(pb, pc, 1.0)
        volume = e0[0] * pa[0] + e0[1] * pa[1] + e0[2] * pa[2]
        # With this sign, all three lines are positive just where it is seen, in front of us.
        sign = 1.0 if volume > 0 else -1.0
        e0, e1, e2 = _edge(pb, pc, sign), _edge(pc, pa, sign), _edge(pa, pb, sign)
        za, zb, zc, smallest = screen[a, 3], screen[b, 3], screen[c, 3], 1e-9 * pa[2] * pa[2]
        for sample in range(len(offsets)):
            across, down = offsets[sample, 0], offsets[sample, 1]
            first_column, end_column = int(left + 1 - across), int(max(right + 1 - across, 0.0))
            for row in range(int(top + 1 - down), int(max(bottom + 1 - down, 0.0))):
                y = row + down
                u0, v0, w0 = e0[1] * y + e0[2], e1[1] * y + e1[2], e2[1] * y + e2[2]
                for column in range(first_column, end_column):
                    x, slot = column + across, slots[np.uint32(row), np.uint32(column)]
                    u, v, w = e0[0] * x + u0, e1[0] * x + v0, e2[0] * x + w0
                    total = u + v + w
                    least_weight = -_SLACK * total
                    is_inside = (u >= least_weight) & (v >= least_weight) & (w >= least_weight)
                    if is_inside & (slot >= 0) & (total > smallest):
                        depth, at = (u * za + v * zb + w * zc) / total, np.uint32(slot)
                        if depth < nearest[at, sample]:
                            nearest[at, sample], seen[at, sample] = depth, triangle


@kernel
def _locate(
    screen: Array,
    triangles: Array,
    width: int,
    pixels: Array,
    offsets: Array,
    seen: Array,
    weights: Array,
    depth: Array,
) -> None:
    for slot in range(len(pixels)):
        row = pixels[slot] // width
        for sample in range(len(offsets)):
            triangle = seen[slot, sample]
            if triangle < 0:
                continue
            a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
            pa, pb = (
                (screen[a, 0], screen[a, 1], screen[a, 2]),
                (screen[b, 0], screen[b, 1], screen[b, 2]),
            )
            pc = screen[c, 0], screen[c, 1], screen[c, 2]
            e0, e1, e2 = _edge(pb, pc, 1.0), _edge(pc, pa, 1.0), _edge(pa, pb, 1.0)
            x, y = pixels[slot] - row * width + offsets[sample, 0], row + offsets[sample, 1]
            u, v = e0[0] * x + e0[1] * y + e0[2], e1[0] * x + e1[1] * y + e1[2]
            w = e2[0] * x + e2[1] * y + e2[2]
            sign = 1.0 if u + v + w >= 0 else -1.0
            # OpenGL snaps vertices to a grid, so a sample may lie just outside its triangle.
            u, v, w = max(u * sign, 1e-300), max(v * sign, 0.0), max(w * sign, 0.0)
            place, total = slot * len(offsets) + sample, u + v + w
            weights[place, 0], weights[place, 1] = v / total, w / total
            depth[place] = (u * screen[a, 3] + v * screen[b, 3] + w * screen[c, 3]) / total
