"""The fragments of polygons. Their data are two weights and the bits of a triangle's number."""

from typing import Any

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask._util.simd import Lanes
from vizdask.render.scene.covering import Triangles
from vizdask.render.scene.fragments import Fragments
from vizdask.render.scene.lights import Sky, light
from vizdask.render.scene.normals import Normals
from vizdask.render.scene.samples import LANES, Covered, places_of


def fragments_of(
    triangles: Triangles, covered: Covered, normals: Normals | None, axes: Array, sky: Sky
) -> Fragments:
    """Without normals they are unlit."""
    found, (vectors, rows) = Fragments.of(covered), normals or (np.empty((0, 4), np.float32), None)
    lit = vectors, triangles.corners if rows is None else rows
    rest: tuple[Any, ...] = *found, *lit, np.ascontiguousarray(axes, np.float32), sky
    _describe(triangles.vertices, triangles.corners, triangles.width, covered.numbers, *rest)
    return found


@kernel
def _from_place(vertex: tuple[Lanes, ...], x: Lanes, y: Lanes) -> tuple[Lanes, ...]:
    return vertex[0] - x * vertex[2], vertex[1] - y * vertex[2], vertex[2], vertex[3]


@kernel
def _describe(
    vertices: Array,
    corners: Array,
    width: int,
    numbers: Array,
    pixels: Array,
    masks: Array,
    depths: Array,
    lights: Array,
    data: Array,
    normals: Array,
    rows: Array,
    axes: Array,
    sky: Sky,
) -> None:
    for i in range(0, len(numbers), LANES):
        t = simd.load(numbers, i, LANES)
        x, y = places_of(simd.load(pixels, i, LANES), simd.load(masks, i, LANES), width)
        for later in range(i + LANES, min(i + 2 * LANES, len(numbers))):
            simd.prefetch(corners, 3 * numbers[later])
        a, b, c = simd.columns(corners, t, 3)
        ax, ay, aw, ad = _from_place(simd.columns(vertices, a, 4), x, y)
        bx, by, bw, bd = _from_place(simd.columns(vertices, b, 4), x, y)
        cx, cy, cw, cd = _from_place(simd.columns(vertices, c, 4), x, y)
        u, v, w = bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx
        ones = simd.full(np.float32(1), LANES)
        sign = simd.where(u + v + w >= 0, ones, -1)
        u, v, w = (
            simd.maximum(u * sign, 1e-30),
            simd.maximum(v * sign, 0),
            simd.maximum(w * sign, 0),
        )
        scale = 1 / (u + v + w)
        u, v, w = u * scale, v * scale, w * scale
        rise = v * (bd - ad) + w * (cd - ad)
        p, q, r = 0 - rise, bd - ad - rise, cd - ad - rise
        across = (by * cw - bw * cy) * p + (cy * aw - cw * ay) * q + (ay * bw - aw * by) * r
        down = (bw * cx - bx * cw) * p + (cw * ax - cx * aw) * q + (aw * bx - ax * bw) * r
        simd.store_rows(depths, i, (ad + rise, across * scale * sign, down * scale * sign))
        simd.store_rows(data, i, (v, w, simd.reinterpret(t, np.float32)))
        if not len(normals):
            simd.store_rows(lights, i, (ones, ones - 1))
            continue
        a, b, c = simd.columns(rows, t, 3)
        hub = simd.columns(normals, a, 4)
        one, other = simd.columns(normals, b, 4), simd.columns(normals, c, 4)
        p, q = u * hub[0] + v * one[0] + w * other[0], u * hub[1] + v * one[1] + w * other[1]
        r = u * hub[2] + v * one[2] + w * other[2]
        # The normal is turned towards the side that is seen.
        scale = (0 - sign) / simd.maximum(simd.sqrt(p * p + q * q + r * r), 1e-12)
        x = (p * axes[0, 0] + q * axes[0, 1] + r * axes[0, 2]) * scale
        y = (p * axes[1, 0] + q * axes[1, 1] + r * axes[1, 2]) * scale
        z = (p * axes[2, 0] + q * axes[2, 1] + r * axes[2, 2]) * scale
        simd.store_rows(lights, i, light(x, y, z, sky))
