"""Lines over a picture: a mesh's edges, and the outline of patches in a plane."""

from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.render.camera import Projection
from vizdask.render.layout import text_unit

_DEPTH_TOLERANCE = 4.0  # in pixel widths


class Lines(NamedTuple):
    points: Array
    ends: Array  # (lines, 2)
    is_outline: bool  # then it also runs beside the shape, and is bolder


def darken_along(
    lines: Lines, projection: Projection, seen: Array, depth: Array, shape_triangles: int
) -> Array:
    """How much of its light each pixel keeps. `seen` and `depth` are those at its centre."""
    width, height, left, top, right, bottom = projection.viewport
    thickness, strength = (2.4, 0.9) if lines.is_outline else (1.1, 0.6)
    reach = max(thickness * text_unit(width, height), 1.0) / 2 + 0.5
    is_drawn = seen >= 0 if lines.is_outline else (seen >= 0) & (seen < shape_triangles)
    depths = np.where(is_drawn, depth, np.inf).reshape(height, width)
    cover = np.zeros((height, width), np.float32)
    tolerance = _DEPTH_TOLERANCE * projection.pixel_size
    screen, box = projection.project(lines.points), (left, top, right, bottom)
    _cover(screen, lines.ends, depths, box, reach, tolerance, lines.is_outline, cover)
    return 1 - strength * cover.ravel()


@kernel
def _cover(
    screen: Array,
    ends: Array,
    depths: Array,
    box: tuple[int, int, int, int],
    reach: float,
    tolerance: float,
    may_be_in_front: bool,
    cover: Array,
) -> None:
    for line in range(len(ends)):
        a, b = screen[ends[line, 0]], screen[ends[line, 1]]
        if min(a[2], b[2]) <= 0:
            continue
        x, y = a[0] / a[2], a[1] / a[2]
        dx, dy = b[0] / b[2] - x, b[1] / b[2] - y
        length = max(dx * dx + dy * dy, 1e-12)
        first, last = max(min(y, y + dy) - reach, box[1]), min(max(y, y + dy) + reach + 1, box[3])
        for row in range(int(min(first, box[3])), int(max(last, 0))):
            # The stretch of the line that passes this row.
            one, other = 0.0, 1.0
            if abs(dy) > 1e-6:
                one = min(max((row + 0.5 - reach - y) / dy, 0.0), 1.0)
                other = min(max((row + 0.5 + reach - y) / dy, 0.0), 1.0)
            low = max(x + min(one * dx, other * dx) - reach, box[0])
            high = min(x + max(one * dx, other * dx) + reach + 1, box[2])
            for column in range(int(min(low, box[2])), int(max(high, 0))):
                u, v = column + 0.5 - x, row + 0.5 - y
                t = min(max((u * dx + v * dy) / length, 0.0), 1.0)
                share = min(reach - np.hypot(u - t * dx, v - t * dy), 1.0)
                w = 1 / ((1 - t) / a[2] + t / b[2])
                gap = ((1 - t) * a[3] / a[2] + t * b[3] / b[2]) * w - depths[row, column]
                is_seen = gap <= tolerance * w and (may_be_in_front or gap >= -tolerance * w)
                if is_seen and share > cover[row, column]:
                    cover[row, column] = share
