"""Which triangle each sample of a picture sees, and where on it.

Triangles stay in homogeneous coordinates, so those that pass behind the camera need no clipping.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.render.camera import Projection

CENTRE = np.array([[0.5, 0.5]])
# Places within a pixel, no two in one row or column: the usual 8× multisample pattern.
EIGHT_SAMPLES = (
    np.array([[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]]) / 16
)

# A sample this close to a triangle counts as inside, so rounding opens no pinholes.
SLACK = 1e-7


@dataclass(frozen=True)
class Projected:
    screen: Array  # (vertices, 4), from `Projection.project`
    triangles: Array  # (triangles, 3) int32
    projection: Projection


def rasterise(scene: Projected, pixels: Array, offsets: Array) -> Array:
    slots = slots_of(scene, pixels)
    seen = np.full((len(pixels), len(offsets)), -1, np.int32)
    _rasterise(scene.screen, scene.triangles, slots, offsets, seen, np.full(seen.shape, np.inf))
    return seen


def slots_of(scene: Projected, pixels: Array) -> Array:
    """For each pixel of the frame, its place among the rising `pixels`, or -1."""
    viewport = scene.projection.viewport
    if len(pixels) == viewport.height * viewport.width:
        return pixels.reshape(viewport.height, viewport.width)
    slots = np.full((viewport.height, viewport.width), -1, np.int32)
    slots.reshape(-1)[pixels] = np.arange(len(pixels), dtype=np.int32)
    return slots


def locate(scene: Projected, pixels: Array, offsets: Array, seen: Array) -> tuple[Array, Array]:
    """For each sample, the weights of its triangle's second and third vertex, and its depth."""
    weights, depth = np.zeros((seen.size, 2), np.float32), np.zeros(seen.size, np.float32)
    width = scene.projection.viewport.width
    _locate(scene.screen, scene.triangles, width, pixels, offsets, seen, weights, depth)
    return weights, depth


@kernel
def edge_through(screen: Array, one: np.uint32, other: np.uint32) -> tuple[float, float, float]:
    """The line through two vertices, as the coefficients of x, y and 1."""
    ax, ay, aw = screen[one, 0], screen[one, 1], screen[one, 2]
    bx, by, bw = screen[other, 0], screen[other, 1], screen[other, 2]
    return ay * bw - aw * by, aw * bx - ax * bw, ax * by - ay * bx


@kernel
def pixel_span(
    p: float, q: float, r: float, size: int, reach: tuple[float, float]
) -> tuple[Any, Any]:
    """The pixels along an axis that a triangle may cover at offsets within `reach`."""
    low, high = min(p, q, r) + 1 - reach[1], max(p, q, r) + 1 - reach[0]
    return np.uint32(min(max(low, 0.0), size)), np.uint32(min(max(high, 0.0), size))


@kernel
def _has_slot(slots: Array, left: Any, right: Any, top: Any, bottom: Any) -> bool:
    for row in range(top, bottom):
        for column in range(left, right):
            if slots[row, column] >= 0:
                return True
    return False


@kernel
def _rasterise(
    screen: Array, triangles: Array, slots: Array, offsets: Array, seen: Array, nearest: Array
) -> None:
    (height, width), reach = slots.shape, (offsets.min() - 1e-3, offsets.max() + 1e-3)
    at = np.empty((len(screen), 2), np.float32)  # NaN behind the camera
    for vertex in range(len(screen)):
        scale = 1 / screen[vertex, 2] if screen[vertex, 2] > 0 else np.nan
        at[vertex, 0], at[vertex, 1] = screen[vertex, 0] * scale, screen[vertex, 1] * scale
    for triangle in range(len(triangles)):
        a, b = np.uint32(triangles[triangle, 0]), np.uint32(triangles[triangle, 1])
        c = np.uint32(triangles[triangle, 2])
        left, right, top, bottom = np.uint32(0), np.uint32(width), np.uint32(0), np.uint32(height)
        if not np.isnan(at[a, 0] + at[b, 0] + at[c, 0]):
            left, right = pixel_span(at[a, 0], at[b, 0], at[c, 0], width, reach)
            top, bottom = pixel_span(at[a, 1], at[b, 1], at[c, 1], height, reach)
        if not _has_slot(slots, left, right, top, bottom):
            continue
        e0, e1, e2 = (
            edge_through(screen, b, c),
            edge_through(screen, c, a),
            edge_through(screen, a, b),
        )
        # With this sign, the weights of a sample that sees the triangle are all positive.
        sign = np.sign(e0[0] * screen[a, 0] + e0[1] * screen[a, 1] + e0[2] * screen[a, 2])
        if not (abs(sign) == 1 and max(screen[a, 2], screen[b, 2], screen[c, 2]) > 0):
            continue
        e0, e1, e2 = _times(sign, e0), _times(sign, e1), _times(sign, e2)
        closest = min(screen[a, 3], screen[b, 3], screen[c, 3])
        closest -= 1e-6 * (max(screen[a, 3], screen[b, 3], screen[c, 3]) - closest)
        for row in range(top, bottom):
            for column in range(left, right):
                if slots[row, column] < 0:
                    continue
                slot = np.uint32(slots[row, column])
                for sample in range(len(offsets)):
                    if nearest[slot, sample] < closest:
                        continue
                    x, y = column + offsets[sample, 0], row + offsets[sample, 1]
                    u, v = e0[0] * x + e0[1] * y + e0[2], e1[0] * x + e1[1] * y + e1[2]
                    w = e2[0] * x + e2[1] * y + e2[2]
                    total, least = u + v + w, u if u < v else v
                    if (least if least < w else w) < -SLACK * total:
                        continue
                    depth = (u * screen[a, 3] + v * screen[b, 3] + w * screen[c, 3]) / total
                    if depth < nearest[slot, sample] and total > 1e-9 * screen[a, 2] ** 2:
                        nearest[slot, sample], seen[slot, sample] = depth, triangle


@kernel
def _times(factor: float, line: tuple[float, float, float]) -> tuple[float, float, float]:
    return factor * line[0], factor * line[1], factor * line[2]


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
        for sample in range(len(offsets)):
            triangle = seen[slot, sample]
            if triangle < 0:
                continue
            row = np.uint32(pixels[slot]) // np.uint32(width)
            a, b = np.uint32(triangles[triangle, 0]), np.uint32(triangles[triangle, 1])
            c = np.uint32(triangles[triangle, 2])
            e0, e1, e2 = (
                edge_through(screen, b, c),
                edge_through(screen, c, a),
                edge_through(screen, a, b),
            )
            x = pixels[slot] - np.int64(row) * width + offsets[sample, 0]
            y = row + offsets[sample, 1]
            u, v = e0[0] * x + e0[1] * y + e0[2], e1[0] * x + e1[1] * y + e1[2]
            w = e2[0] * x + e2[1] * y + e2[2]
            sign = 1.0 if u + v + w >= 0 else -1.0
            # A sample may lie just outside its triangle.
            u, v, w = max(u * sign, 1e-300), max(v * sign, 0.0), max(w * sign, 0.0)
            place, total = slot * len(offsets) + sample, u + v + w
            weights[place, 0], weights[place, 1] = v / total, w / total
            depth[place] = (u * screen[a, 3] + v * screen[b, 3] + w * screen[c, 3]) / total
