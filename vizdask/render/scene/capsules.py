"""Tubes, cones and spheres, drawn exactly from their axes. Their data are like triangles'."""

from collections.abc import Iterator

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.render.camera import Projection
from vizdask.render.scene.fragments import PLACES, SAMPLES, Fragments
from vizdask.render.scene.lights import Sky, light

_THINNEST = 0.6  # in pixels: anything less would flicker
_AT_ONCE = 2_000_000


def capsule_fragments(
    points: Array, radii: Array, ends: Array, projection: Projection, sky: Sky
) -> Iterator[Fragments]:
    """Each has two points, which may be the same. One that ends with no radius is a cone."""
    screen = projection.project(points)
    with np.errstate(all="ignore"):
        sizes = np.where(screen[:, 2] > 0, projection.pixel_size * screen[:, 2], np.nan)
        reach = np.where(radii == 0, 0, np.maximum(radii / sizes, _THINNEST))
        table = np.column_stack([screen[:, :2] / screen[:, 2:3], screen[:, 3], reach, sizes])
    (width, height, *box), done = projection.viewport, 0
    while done < len(ends):
        found = Fragments.empty(_AT_ONCE + width * height, 3)
        arrays = (*found, found.data.view(np.int32))
        done, count = _cover(table, ends, done, width, tuple(box), sky, *arrays)
        yield Fragments(*(array[:count] for array in found))


@kernel
def _from_axis(
    x: float, y: float, dx: float, dy: float, inverse: float, flatter: float, ar: float, dr: float
) -> tuple[float, float, float, float]:
    """On screen: the way from the axis's nearest point, how far along that is, and its radius."""
    along = (x * dx + y * dy) * inverse
    t, behind = min(max(along, 0.0), 1.0), min(along, 0.0) * flatter
    return x + (behind - t) * dx, y + (behind - t) * dy, t, ar + t * dr


@kernel
def _on_tube(
    x: float, y: float, dx: float, dy: float, dz: float, radius: float
) -> tuple[float, float, float, float]:
    """Where the ray at x and y meets it: the way there from its axis, and the depth. All in pixels.

    A tube that leans away hides the spheres at its joints only if this is exact.
    """
    flat, along = dx * dx + dy * dy, x * dx + y * dy
    squared, aside = flat + dz * dz, x * x + y * y - along * along / flat
    depth = along * dz / flat - np.sqrt(max(radius * radius - aside, 0.0) * squared / flat)
    t = (along + depth * dz) / squared
    if not 0 <= t <= 1:
        t = min(max(t, 0.0), 1.0)
        depth = t * dz - np.sqrt(max(radius * radius - (x - t * dx) ** 2 - (y - t * dy) ** 2, 0.0))
    return x - t * dx, y - t * dy, t * dz - depth, depth


@kernel
def _cover(
    table: Array,
    ends: Array,
    first: int,
    width: int,
    box: tuple[int, ...],
    sky: Sky,
    pixels: Array,
    masks: Array,
    depths: Array,
    lights: Array,
    weights: Array,
    numbers: Array,
) -> tuple[int, int]:
    count = 0
    for number in range(first, len(ends)):
        if count > _AT_ONCE:
            return number, count
        a, b = ends[number, 0], ends[number, 1]
        ax, ay, ar, size = table[a, 0], table[a, 1], table[a, 3], (table[a, 4] + table[b, 4]) / 2
        dx, dy, dz, dr = (
            table[b, 0] - ax,
            table[b, 1] - ay,
            table[b, 2] - table[a, 2],
            table[b, 3] - ar,
        )
        most, squared = max(ar, ar + dr), dx * dx + dy * dy
        if not (np.isfinite(size + most + squared) and most > 0):
            continue
        # A cone's base is a disc, which looks the flatter the more its axis lies in the screen.
        stretch = np.sqrt(1 + squared * size * size / max(dz * dz, 1e-300)) if ar + dr == 0 else 1.0
        axis = dx, dy, 1 / max(squared, 1e-12), min(stretch, 1e3) - 1, ar, dr
        left, right = max(min(ax, ax + dx) - most, box[0]), min(max(ax, ax + dx) + most + 1, box[2])
        top, bottom = max(min(ay, ay + dy) - most, box[1]), min(max(ay, ay + dy) + most + 1, box[3])
        for row in range(int(min(top, box[3])), int(max(bottom, 0))):
            for column in range(int(min(left, box[2])), int(max(right, 0))):
                x, y, _, _ = _from_axis(column - ax + 0.5, row - ay + 0.5, *axis)
                if x * x + y * y > (most + 1) * (most + 1) * stretch:
                    continue
                mask = 0
                for sample in range(5):
                    x, y = column - ax + SAMPLES[sample, 0], row - ay + SAMPLES[sample, 1]
                    x, y, _, radius = _from_axis(x, y, *axis)
                    mask |= (x * x + y * y < radius * radius) << sample
                if mask:
                    x, y = column - ax + PLACES[mask, 0], row - ay + PLACES[mask, 1]
                    x, y, t, radius = _from_axis(x, y, *axis)
                    away = x * x + y * y
                    radius = max(radius, 1e-6)
                    z = np.sqrt(max(radius * radius - away, 0.0))
                    depth = t * dz / size - z
                    if ar + dr > 0 and squared > 1e-6:
                        x, y, z, depth = _on_tube(x + t * dx, y + t * dy, dx, dy, dz / size, radius)
                    pixels[count], masks[count] = row * width + column, mask
                    depths[count, 0] = table[a, 2] + depth * size
                    depths[count, 1] = depths[count, 2] = 0
                    lights[count, 0], lights[count, 1] = light(
                        x / radius, -y / radius, z / radius, sky
                    )
                    weights[count, 0], weights[count, 1], numbers[count, 2] = 1 - t, t, number
                    count += 1
    return len(ends), count
