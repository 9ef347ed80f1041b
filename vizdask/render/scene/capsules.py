"""Tubes, cones and spheres, drawn exactly from their axes. Their data are like triangles'."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask._util.simd import Lanes
from vizdask.render.camera import Projection
from vizdask.render.scene.fragments import Fragments
from vizdask.render.scene.lights import Sky, light
from vizdask.render.scene.samples import AT_ONCE, LANES, STRIP_Y, Covered, places_of, strip_x

_THINNEST = 0.6  # in pixels: anything less would flicker


def capsule_fragments(
    points: Array, radii: Array, ends: Array, projection: Projection, sky: Sky
) -> Iterator[Fragments]:
    """Each has two points, which may be the same. One that ends with no radius is a cone."""
    table = np.empty((len(ends), 12), np.float32)
    _tabulate(projection.project(points), radii, ends, projection.pixel_size, table)
    (width, height, *box), done = projection.viewport, 0
    while done < len(ends):
        room = Covered.empty(AT_ONCE + width * height)
        done, count = _cover(table, done, width, tuple(box), *room)
        found = Fragments.of(covered := room.first(count))
        _describe(table.reshape(-1, 4), width, sky, covered.numbers, *found)
        yield found


@kernel
def _tabulate(screen: Array, radii: Array, ends: Array, pixel: float, table: Array) -> None:
    """Lengths are in pixels, but for the first end's depth and the size of a pixel."""
    for number in range(len(ends)):
        a, b, row = np.uint32(ends[number, 0]), np.uint32(ends[number, 1]), table[number]
        aw, bw = screen[a, 2], screen[b, 2]
        ax, ay, size = screen[a, 0] / aw, screen[a, 1] / aw, pixel * (aw + bw) / 2
        dx, dy = screen[b, 0] / bw - ax, screen[b, 1] / bw - ay
        dz, squared = (screen[b, 3] - screen[a, 3]) / size, dx * dx + dy * dy
        ar = max(radii[a] / (pixel * aw), _THINNEST) if radii[a] else 0.0
        br = max(radii[b] / (pixel * bw), _THINNEST) if radii[b] else 0.0
        # A cone's base is a disc, which looks the flatter the more its axis lies in the screen.
        stretch = 1.0 if br else min(np.sqrt(1 + squared / max(dz * dz, 1e-300)), 1e3)
        is_seen = min(aw, bw) > 0 and np.isfinite(size + squared + radii[a] + radii[b])
        row[0], row[1], row[2], row[3] = ax, ay, dx, dy
        row[4], row[5], row[6], row[7] = 1 / max(squared, 1e-12), stretch - 1, ar, br - ar
        row[8], row[9], row[10], row[11] = screen[a, 3], dz, size, max(ar, br) if is_seen else 0


@kernel
def _from_axis(
    x: Lanes, y: Lanes, dx: Lanes, dy: Lanes, form: tuple[Lanes, ...]
) -> tuple[Lanes, ...]:
    """On screen: the way from the axis's nearest point, how far along that is, and its radius."""
    inverse, flatter, radius, widening = form
    along = (x * dx + y * dy) * inverse
    t, behind = simd.minimum(simd.maximum(along, 0), 1), simd.minimum(along, 0) * flatter
    return x + (behind - t) * dx, y + (behind - t) * dy, t, radius + t * widening


@kernel
def _cover(
    table: Array,
    first: int,
    width: int,
    box: tuple[int, ...],
    pixels: Array,
    masks: Array,
    numbers: Array,
) -> tuple[int, int]:
    """Returns the capsule at which it stopped for lack of room, and the count of fragments."""
    count = 0
    for number in range(first, len(table)):
        if count > AT_ONCE:
            return number, count
        own = simd.load(table, 12 * number, 12)
        ax, ay, dx, dy, most = own[0], own[1], own[2], own[3], own[11]
        if not most > 0:
            continue
        way = simd.full(dx, LANES), simd.full(dy, LANES)
        form = simd.full(own[4], LANES), simd.full(own[5], LANES)
        radii = simd.full(own[6], LANES), simd.full(own[7], LANES)
        # Samples lie from 0.1 to 0.9.
        column = int(min(max(ax + min(dx, 0) - most + 0.09, box[0]), box[2]))
        right = int(min(max(ax + max(dx, 0) + most + 0.91, box[0]), box[2]))
        top = int(min(max(ay + min(dy, 0) - most + 0.09, box[1]), box[3]))
        bottom = int(min(max(ay + max(dy, 0) + most + 0.91, box[1]), box[3]))
        while column < right:
            xs = strip_x(column, right) - ax
            for row in range(top, bottom):
                ys = simd.load(STRIP_Y, 0, LANES) + row - ay
                x, y, _, radius = _from_axis(xs, ys, way[0], way[1], form + radii)
                inside = simd.bits(x * x + y * y < radius * radius)
                for step in range(3):  # always written, since a branch would be mispredicted
                    mask, slot = inside >> 5 * step & 31, np.uint64(count)
                    pixels[slot], masks[slot] = row * width + column + step, mask
                    numbers[slot], count = number, count + (mask != 0)
            column += 3
    return len(table), count


@kernel
def _height(radius: Lanes, squared: Lanes) -> Any:
    """Of a circle, at a distance from its middle that has this square."""
    return simd.sqrt(simd.maximum(radius * radius - squared, 0))


@kernel
def _describe(
    quarters: Array,
    width: int,
    sky: Sky,
    numbers: Array,
    pixels: Array,
    masks: Array,
    depths: Array,
    lights: Array,
    data: Array,
) -> None:
    """`quarters` is the table, in rows of four."""
    for i in range(0, len(numbers), LANES):
        number = simd.load(numbers, i, LANES)
        ax, ay, dx, dy = simd.columns(quarters, 3 * number, 4)
        form = simd.columns(quarters, 3 * number + 1, 4)
        start, dz, size, _ = simd.columns(quarters, 3 * number + 2, 4)
        x, y = places_of(simd.load(pixels, i, LANES), simd.load(masks, i, LANES), width)
        x, y = x - ax, y - ay
        out_x, out_y, t, radius = _from_axis(x, y, dx, dy, form)
        radius = simd.maximum(radius, 1e-6)
        # A tube that leans away hides the spheres at its joints only if the ray meets it exactly.
        flat, along, aside = dx * dx + dy * dy, x * dx + y * dy, x * dy - y * dx
        squared, is_tube = flat + dz * dz, (form[2] + form[3] > 0) & (flat > 1e-6)
        wall = _height(radius, aside * aside * form[0]) * simd.sqrt(squared * form[0])
        wall = along * dz * form[0] - wall
        met = (along + wall * dz) / squared
        foot = simd.where(is_tube, simd.minimum(simd.maximum(met, 0), 1), t)
        x, y = simd.where(is_tube, x - foot * dx, out_x), simd.where(is_tube, y - foot * dy, out_y)
        z = simd.where(is_tube & (met == foot), foot * dz - wall, _height(radius, x * x + y * y))
        zeros, scale = simd.full(np.float32(0), LANES), 1 / radius
        simd.store_rows(depths, i, (start + (foot * dz - z) * size, zeros, zeros))
        simd.store_rows(lights, i, light(x * scale, 0 - y * scale, z * scale, sky))
        simd.store_rows(data, i, (1 - t, t, simd.reinterpret(number, np.float32)))
