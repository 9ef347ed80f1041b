"""The fragments of polygons. Their data are two weights and the bits of a triangle's number."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.mesh.vectors import Vector, dot, scaled, triple
from vizdask.render.raster.rasteriser import Projected, Rasteriser, edge_through, pixel_span
from vizdask.render.scene.fragments import PLACES, SAMPLES, Fragments
from vizdask.render.scene.lights import Sky, light
from vizdask.render.scene.normals import Normals

# Off any regular grid, so that no sample lies on an edge and is blended twice.
_NUDGED = SAMPLES + np.array([1e-5, 6.18e-6])
_AT_ONCE, _BLOCK = 2_000_000, 512
_signed: Any = np.int64

Covered = tuple[Array, Array, Array]  # pixels, masks and triangles


def nearest_covered(scene: Projected, rasteriser: Rasteriser) -> Iterator[Covered]:
    """Of an opaque layer."""
    width, _, left, top, right, bottom = scene.projection.viewport
    low, high = _screen_box(scene.screen)
    (left, top), (right, bottom) = np.clip([low, high], [left, top], [right, bottom]).astype(int)
    rows, columns = (np.arange(*ends, dtype=np.int32) for ends in ((top, bottom), (left, right)))
    if len(pixels := (rows[:, None] * width + columns).ravel()):
        yield _merged(pixels, rasteriser(scene, pixels, SAMPLES))


def all_covered(scene: Projected) -> Iterator[Covered]:
    """Of a translucent layer, a few million at a time."""
    width, height, *box = scene.projection.viewport
    done, room = 0, _AT_ONCE + width * height
    while done < len(scene.triangles):
        found = np.empty(room, np.int32), np.empty(room, np.uint8), np.empty(room, np.int32)
        done, count = _cover(scene.screen, scene.triangles, done, width, tuple(box), *found)
        yield found[0][:count], found[1][:count], found[2][:count]


def fragments_of(
    scene: Projected, covered: Covered, normals: Normals | None, hubs: Array, sky: Sky
) -> Fragments:
    """Without normals they are unlit."""
    pixels, masks, triangles = covered
    found = Fragments.empty(len(pixels), 3)._replace(pixels=pixels, masks=masks)
    none, width = np.empty((0, 3), np.float32), scene.projection.viewport.width
    lit = normals or Normals(none, none, np.empty((0, 2), np.int32))
    axes = np.ascontiguousarray(scene.projection.axes)
    rest: tuple[Any, ...] = *found, *lit, hubs, axes, sky
    _describe(scene.screen, scene.triangles, width, PLACES, triangles, *rest)
    found.data.view(np.int32)[:, 2] = triangles
    return found


@kernel
def _screen_box(screen: Array) -> tuple[tuple[float, float], tuple[float, float]]:
    left = top = np.inf
    right = bottom = -np.inf
    for vertex in range(len(screen)):
        if screen[vertex, 2] <= 0:
            return (-np.inf, -np.inf), (np.inf, np.inf)
        x, y = screen[vertex, 0] / screen[vertex, 2], screen[vertex, 1] / screen[vertex, 2]
        left, right, top, bottom = min(left, x), max(right, x + 1), min(top, y), max(bottom, y + 1)
    return (left, top), (right, bottom)


@kernel
def _merged(pixels: Array, seen: Array) -> Covered:
    found, count = np.empty(seen.size, np.int32), 0  # most is never touched
    masks, triangles = np.empty(seen.size, np.uint8), np.empty(seen.size, np.int32)
    for slot in range(len(pixels)):
        first = count
        for sample in range(5):
            if seen[slot, sample] >= 0:
                place = first
                while place < count and triangles[place] != seen[slot, sample]:
                    place += 1
                if place == count:
                    found[count], masks[count], triangles[count] = (
                        pixels[slot],
                        0,
                        seen[slot, sample],
                    )
                    count += 1
                masks[place] |= 1 << sample
    return found[:count], masks[:count], triangles[:count]


@kernel
def _inside(edge: Vector, column: int, row: int) -> int:
    """The mask of a pixel's samples that lie on the edge's positive side."""
    corner, mask = edge[0] * column + edge[1] * row + edge[2], 0
    for sample in range(5):
        mask |= (corner > -(edge[0] * _NUDGED[sample, 0] + edge[1] * _NUDGED[sample, 1])) << sample
    return mask


@kernel
def _cover(
    screen: Array,
    triangles: Array,
    first: int,
    width: int,
    box: tuple[int, ...],
    pixels: Array,
    masks: Array,
    numbers: Array,
) -> tuple[int, int]:
    """Returns the triangle at which it stopped for lack of room, and the count of fragments."""
    count, reach = 0, (0.099, 0.901)
    for triangle in range(first, len(triangles)):
        if count > _AT_ONCE:
            return triangle, count
        a, b = np.uint32(triangles[triangle, 0]), np.uint32(triangles[triangle, 1])
        c = np.uint32(triangles[triangle, 2])
        left, top, right, bottom = box[0], box[1], box[2], box[3]
        if min(screen[a, 2], screen[b, 2], screen[c, 2]) > 0:
            p, q, r = 1 / screen[a, 2], 1 / screen[b, 2], 1 / screen[c, 2]
            low, high = pixel_span(
                screen[a, 0] * p, screen[b, 0] * q, screen[c, 0] * r, right, reach
            )
            left, right = max(_signed(low), left), _signed(high)
            low, high = pixel_span(
                screen[a, 1] * p, screen[b, 1] * q, screen[c, 1] * r, bottom, reach
            )
            top, bottom = max(_signed(low), top), _signed(high)
        elif max(screen[a, 2], screen[b, 2], screen[c, 2]) <= 0:
            continue
        e0, e1, e2 = (
            edge_through(screen, b, c),
            edge_through(screen, c, a),
            edge_through(screen, a, b),
        )
        sign = np.sign(e0[0] * screen[a, 0] + e0[1] * screen[a, 1] + e0[2] * screen[a, 2])
        e0, e1, e2 = scaled(e0, sign), scaled(e1, sign), scaled(e2, sign)
        row, column = top, left
        # One loop, since the ends of several short ones are mispredicted.
        for _ in range(max(right - left, 0) * max(bottom - top, 0)):
            mask = _inside(e0, column, row) & _inside(e1, column, row) & _inside(e2, column, row)
            pixels[count], masks[count], numbers[count] = row * width + column, mask, triangle
            count += mask != 0
            is_last = column + 1 == right
            row, column = row + is_last, left if is_last else column + 1
    return len(triangles), count


@kernel
def _describe(
    screen: Array,
    triangles: Array,
    width: int,
    places: Array,
    numbers: Array,
    pixels: Array,
    masks: Array,
    depths: Array,
    lights: Array,
    weights: Array,
    at_hubs: Array,
    at_corners: Array,
    rims: Array,
    hubs: Array,
    axes: Array,
    sky: Sky,
) -> None:
    normals = np.empty((3, _BLOCK), np.float32)
    for start in range(0, len(numbers), _BLOCK):
        end = min(start + _BLOCK, len(numbers))
        for i in range(np.uint64(start), np.uint64(end)):
            t, row = np.uint32(numbers[i]), np.uint32(pixels[i]) // np.uint32(width)
            a, b, c = (
                np.uint32(triangles[t, 0]),
                np.uint32(triangles[t, 1]),
                np.uint32(triangles[t, 2]),
            )
            e0, e1, e2 = (
                edge_through(screen, b, c),
                edge_through(screen, c, a),
                edge_through(screen, a, b),
            )
            x, y = (
                pixels[i] - np.int64(row) * width + places[masks[i], 0],
                row + places[masks[i], 1],
            )
            u, v = e0[0] * x + e0[1] * y + e0[2], e1[0] * x + e1[1] * y + e1[2]
            w = e2[0] * x + e2[1] * y + e2[2]
            sign = 1.0 if u + v + w >= 0 else -1.0
            u, v, w = max(u * sign, 1e-300), max(v * sign, 0.0), max(w * sign, 0.0)
            scale = 1 / (u + v + w)
            u, v, w = u * scale, v * scale, w * scale
            depth = u * screen[a, 3] + v * screen[b, 3] + w * screen[c, 3]
            p, q, r = screen[a, 3] - depth, screen[b, 3] - depth, screen[c, 3] - depth
            depths[i, 0], weights[i, 0], weights[i, 1] = depth, v, w
            depths[i, 1] = (e0[0] * p + e1[0] * q + e2[0] * r) * scale * sign
            depths[i, 2] = (e0[1] * p + e1[1] * q + e2[1] * r) * scale * sign
            if not len(rims):
                lights[i, 0], lights[i, 1] = 1, 0
                continue
            hub, one, other = np.uint32(hubs[t]), np.uint32(rims[t, 0]), np.uint32(rims[t, 1])
            p = u * at_hubs[hub, 0] + v * at_corners[one, 0] + w * at_corners[other, 0]
            q = u * at_hubs[hub, 1] + v * at_corners[one, 1] + w * at_corners[other, 1]
            r = u * at_hubs[hub, 2] + v * at_corners[one, 2] + w * at_corners[other, 2]
            slot = i - np.uint64(start)  # the normal is turned towards the side that is seen
            normals[0, slot], normals[1, slot], normals[2, slot] = -sign * p, -sign * q, -sign * r
        if len(rims):
            _light_all(normals[0], normals[1], normals[2], axes, sky, lights[start:end].ravel())


@kernel
def _light_all(xs: Array, ys: Array, zs: Array, axes: Array, sky: Sky, lights: Array) -> None:
    """A loop of its own, so that it takes several normals in one instruction."""
    right, up, back = triple(axes, 0), triple(axes, 1), triple(axes, 2)
    for i in range(len(lights) // 2):
        normal = xs[i], ys[i], zs[i]
        scale = 1 / max(np.sqrt(dot(normal, normal)), 1e-12)
        x, y, z = dot(right, normal) * scale, dot(up, normal) * scale, dot(back, normal) * scale
        lights[2 * i], lights[2 * i + 1] = light(x, y, z, sky)
