"""Which samples triangles cover, in single precision.

Each vertex is taken relative to the sample, and an edge's side is a cross product of two such. Both
triangles at an edge so get the same number with opposite signs: there are no cracks, and no sample
is covered twice. Vertices stay homogeneous, so those behind the camera need no clipping.

The picture is worked through in bands of rows, whose tables stay in the processor's cache.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import inner_kernel, kernel
from vizdask._util.simd import Lanes
from vizdask.render.raster.rasteriser import Projected
from vizdask.render.scene.samples import AT_ONCE, LANES, STRIP_Y, Covered, strip_x

Box = tuple[int, int, int, int]  # left, top, right and bottom

_BAND = 16  # rows
_PIECES_AT_ONCE = 200_000
_SHEETS = 8  # of a pixel, that pieces can join
_SHEET_DEPTH = 1.0  # in pixel widths


class Triangles(NamedTuple):
    # (vertices, 8) float32: X, Y, W and depth; and left, top, -right and -bottom of the pixels
    # that it brings into a triangle's box, which is so the least of three.
    vertices: Array
    corners: Array  # (triangles, 3) int32
    box: Box  # of them all
    width: int  # of the frame
    nearest: float  # the depth at which sight begins
    # Samples are of one sheet with their pixel's centre if their depths differ from its depth by
    # less than a + b * depth. They then share its fragment.
    sheet: tuple[float, float]

    @classmethod
    def of(cls, scene: Projected, is_smooth: bool) -> "Triangles":
        """`is_smooth` says that neither light nor colour jumps from one triangle to the next."""
        projection, vertices = scene.projection, np.empty((len(scene.screen), 8), np.float32)
        width, _, *limits = projection.viewport
        left, top, right, bottom = _place(scene.screen, tuple(limits), vertices)
        box, near = (left, top, right, bottom), is_smooth * _SHEET_DEPTH * projection.pixel_size
        nearest, sheet = (0.0, (0.0, near)) if projection.perspective else (-np.inf, (near, 0.0))
        return cls(vertices, scene.triangles, box, width, nearest, sheet)

    def bands(self) -> Iterator[tuple[Box, Array]]:
        """Each with the rising numbers of the triangles that reach into it."""
        left, top, right, bottom = self.box
        numbers, starts = _by_band(self.vertices, self.corners, bottom // _BAND + 1)
        for band in np.flatnonzero(np.diff(starts)).tolist():
            box = left, max(band * _BAND, top), right, min((band + 1) * _BAND, bottom)
            yield box, numbers[starts[band] : starts[band + 1]]

    def samples_in(self, rows: int) -> int:
        return 5 * rows * (self.box[2] - self.box[0])


def nearest_covered(triangles: Triangles) -> Covered:
    """Of an opaque layer."""
    size, count = triangles.samples_in(_BAND) + LANES, 0
    seen, depths = np.empty(size, np.int32), np.empty(size, np.float32)
    found = Covered.empty(triangles.samples_in(triangles.box[3] - triangles.box[1]))
    for box, numbers in triangles.bands():
        depths.fill(np.inf)
        _keep_nearest(*triangles[:2], numbers, box, triangles.nearest, seen, depths)
        count = collect(seen, depths, box, triangles.width, triangles.sheet, *found, count)
    return found.first(count)


def all_covered(triangles: Triangles) -> Iterator[Covered]:
    """Of a translucent layer, a few million at a time."""
    width, area = triangles.width, _BAND * triangles.width
    pieces = np.empty((_PIECES_AT_ONCE + area + LANES, 3), np.int32)
    tables = np.empty((area, _SHEETS), np.float32), np.empty((area, 2, _SHEETS), np.int32)
    found, count = Covered.empty(AT_ONCE + len(pieces)), 0
    for box, numbers in triangles.bands():
        while len(numbers):
            if count > AT_ONCE:
                yield found.first(count)
                found, count = Covered.empty(AT_ONCE + len(pieces)), 0
            done, made = _cut_up(*triangles[:2], numbers, box, width, triangles.nearest, pieces)
            rest: tuple[Any, ...] = box[1] * width, triangles.sheet, *tables, *found, count
            numbers, count = numbers[done:], _join_sheets(pieces[:made], *rest)
    yield found.first(count)


@kernel
def _place(screen: Array, limits: tuple[int, ...], vertices: Array) -> Box:
    low = simd.astype(simd.of((limits[0], limits[1], limits[0], limits[1])), np.float64)
    high = simd.astype(simd.of((limits[2], limits[3], limits[2], limits[3])), np.float64)
    whole, signs = simd.shuffle(low, high, (0, 1, 6, 7)), simd.of((1, 1, -1, -1))
    reach = simd.of((0.09, 0.09, 0.91, 0.91))  # samples lie from 0.1 to 0.9
    box = simd.astype(simd.shuffle(high, low, (0, 1, 6, 7)), np.int64) * signs
    for vertex in range(len(screen)):
        at = simd.load(screen, 4 * vertex, 4)
        ends = simd.shuffle(at, at, (0, 1, 0, 1)) / at[2] + reach if at[2] > 0 else whole
        own = simd.astype(simd.minimum(simd.maximum(ends, low), high), np.int64) * signs
        box = simd.minimum(box, own)
        simd.store(vertices, 8 * vertex, simd.astype(at, np.float32))
        simd.store(vertices, 8 * vertex + 4, simd.astype(own, np.float32))
    return box[0], box[1], max(-box[2], box[0]), max(-box[3], box[1])


@kernel
def _box_of(a: Lanes, b: Lanes, c: Lanes) -> Box:
    ends = simd.astype(simd.minimum(simd.minimum(a, b), c), np.int32)
    return ends[4], ends[5], -ends[6], -ends[7]


@kernel
def _by_band(vertices: Array, corners: Array, count: int) -> tuple[Array, Array]:
    spans, starts = np.empty((len(corners), 2), np.uint16), np.zeros(count + 2, np.int64)
    for t in range(len(corners)):
        a, b = simd.load(vertices, 8 * corners[t, 0], 8), simd.load(vertices, 8 * corners[t, 1], 8)
        c = simd.load(vertices, 8 * corners[t, 2], 8)
        left, top, right, bottom = _box_of(a, b, c)
        is_seen = (left < right) & (top < bottom) & (max(a[2], b[2], c[2]) > 0)
        first, end = top // _BAND * is_seen, (bottom + _BAND - 1) // _BAND * is_seen
        spans[t, 0], spans[t, 1] = first, end
        starts[np.uint32(first + 1)] += 1
        starts[np.uint32(end + 1)] -= 1
    size, filled = 0, np.zeros(count + 2, np.int64)
    for band in range(1, count + 2):  # so far, `starts` has the changes from one size to the next
        size += starts[band]
        filled[band] = starts[band] = starts[band - 1] + size
    numbers = np.empty(starts[-1], np.int32)
    for t in range(len(corners)):
        for band in range(spans[t, 0], spans[t, 1]):
            numbers[np.uint64(filled[band])] = t
            filled[band] += 1
    return numbers, starts


@inner_kernel
def _fetch(vertices: Array, corners: Array, numbers: Array, i: int) -> tuple[Any, ...]:
    """A band's triangle and its vertices. They lie scattered, so later ones are sent for."""
    last = len(numbers) - 1
    simd.prefetch(corners, 3 * numbers[np.uint64(min(i + 16, last))])
    t, soon = np.uint32(numbers[np.uint64(i)]), np.uint32(numbers[np.uint64(min(i + 6, last))])
    for corner in range(3):
        simd.prefetch(vertices, 8 * corners[soon, corner])
    a, b = simd.load(vertices, 8 * corners[t, 0], 8), simd.load(vertices, 8 * corners[t, 1], 8)
    return t, a, b, simd.load(vertices, 8 * corners[t, 2], 8)


@kernel
def _tie(one: Lanes, other: Lanes) -> Any:
    """What an edge's side must exceed. A sample on it counts as a little to the right, or below."""
    rightward, downward = (
        one[1] * other[2] - one[2] * other[1],
        one[2] * other[0] - one[0] * other[2],
    )
    return np.float32(-1e-37 if (rightward if rightward else downward) > 0 else 0)


@kernel
def _depths(a: Lanes, b: Lanes, c: Lanes, x: Lanes, y: Lanes, nearest: float) -> Lanes:
    """Of a triangle at these samples. They are infinite where it does not cover them."""
    ax, bx, cx = a[0] - x * a[2], b[0] - x * b[2], c[0] - x * c[2]
    ay, by, cy = a[1] - y * a[2], b[1] - y * b[2], c[1] - y * c[2]
    u, v, w = bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx
    depths, side = (u * a[3] + v * b[3] + w * c[3]) / (u + v + w), u > _tie(b, c)
    is_inside = (side == (v > _tie(c, a))) & (side == (w > _tie(a, b))) & (depths > nearest)
    return simd.where(is_inside, depths, np.inf)


@inner_kernel
def _keep_nearest(
    vertices: Array,
    corners: Array,
    numbers: Array,
    band: Box,
    nearest: float,
    seen: Array,
    depths: Array,
) -> None:
    for i in range(len(numbers)):
        t, a, b, c = _fetch(vertices, corners, numbers, i)
        column, top, right, bottom = _box_of(a, b, c)
        while column < right:
            x = strip_x(column, right)
            for row in range(max(top, band[1]), min(bottom, band[3])):
                own = _depths(a, b, c, x, simd.load(STRIP_Y, 0, LANES) + row, nearest)
                at = 5 * ((row - band[1]) * (band[2] - band[0]) + column - band[0])
                known = simd.load(depths, at, LANES)
                simd.store(depths, at, simd.minimum(own, known))
                simd.store(seen, at, simd.where(own < known, t, simd.load(seen, at, LANES)))
            column += 3


@kernel
def collect(
    seen: Array,
    depths: Array,
    box: Box,
    width: int,
    sheet: tuple[float, float],
    pixels: Array,
    masks: Array,
    numbers: Array,
    count: int,
) -> int:
    """Adds the fragments of a box's nearest samples, after which a few spare ones must follow."""
    at = -5
    for row in range(box[1], box[3]):
        for pixel in range(row * width + box[0], row * width + box[2]):
            at += 5
            own = simd.load(depths, at, 8)
            left = simd.bits(own < np.inf) & 31
            if not left:
                continue
            triangles = simd.load(seen, at, 8)
            joined = simd.bits(abs(own - own[0]) < sheet[0] + sheet[1] * own[0])
            while left:
                number, slot = seen[np.uint64(at + simd.lowest_bit(left))], np.uint64(count)
                mask = left & (simd.bits(triangles == number) | joined)
                pixels[slot], masks[slot], numbers[slot] = pixel, mask, number
                left, joined, count = left ^ mask, 0, count + 1
    return count


@kernel
def _cut_up(
    vertices: Array,
    corners: Array,
    numbers: Array,
    band: Box,
    width: int,
    nearest: float,
    pieces: Array,
) -> tuple[int, int]:
    """A piece is 32 times a pixel of the band plus a mask, a triangle, and the bits of a depth.

    Returns how many triangles there was room for, and the count of pieces.
    """
    count, depths = np.uint64(0), np.zeros(2 * LANES, np.int32)
    for i in range(len(numbers)):
        if count > _PIECES_AT_ONCE:
            return i, np.int64(count)  # type: ignore[return-value]
        t, a, b, c = _fetch(vertices, corners, numbers, i)
        column, top, right, bottom = _box_of(a, b, c)
        while column < right:
            x = strip_x(column, right)
            for row in range(max(top, band[1]), min(bottom, band[3])):
                own = _depths(a, b, c, x, simd.load(STRIP_Y, 0, LANES) + row, nearest)
                simd.store(depths, 0, simd.reinterpret(own, np.int32))
                inside = simd.bits(own < np.inf)
                at = (row - band[1]) * width + column
                for step in range(3):  # always written, since a branch would be mispredicted
                    mask = inside >> 5 * step & 31
                    pieces[count, 0], pieces[count, 1] = 32 * (at + step) + mask, t
                    pieces[count, 2] = depths[np.uint64(5 * step + simd.lowest_bit(mask | 32))]
                    count += np.uint64(mask != 0)
            column += 3
    return len(numbers), np.int64(count)  # type: ignore[return-value]


@kernel
def _join_sheets(
    pieces: Array,
    first_pixel: int,
    sheet: tuple[float, float],
    depths: Array,
    sheets: Array,
    pixels: Array,
    masks: Array,
    numbers: Array,
    count: int,
) -> int:
    """Adds them as fragments. One without its pixel's centre joins one with it, if it can."""
    own_depths, counts = pieces.view(np.float32), np.zeros(len(depths), np.uint8)
    order, centres, others = np.empty(len(pieces), np.uint32), 0, len(pieces) - 1
    for i in range(len(pieces)):
        order[np.uint64(centres)] = order[np.uint64(others)] = i
        centres, others = centres + (pieces[i, 0] & 1), others - (~pieces[i, 0] & 1)
    for turn in range(len(pieces)):
        i, slot = order[turn], np.uint64(count)
        at, mask, depth = np.uint32(pieces[i, 0] >> 5), pieces[i, 0] & 31, own_depths[i, 2]
        pixels[slot], masks[slot], numbers[slot] = first_pixel + at, mask, pieces[i, 1]
        if turn < centres:
            last = np.uint32(min(counts[at], _SHEETS - 1))
            depths[at, last], sheets[at, 0, last], sheets[at, 1, last] = depth, mask, count
            counts[at], count = last + 1, count + 1
            continue
        apart = abs(simd.load(depths, _SHEETS * at, _SHEETS) - depth)
        is_free = (simd.load(sheets, 2 * _SHEETS * at, _SHEETS) & mask) == 0
        fits = simd.bits(is_free & (apart < sheet[0] + sheet[1] * depth)) & (1 << counts[at]) - 1
        if fits:
            chosen = np.uint32(simd.lowest_bit(fits))
            sheets[at, 0, chosen] |= mask
            masks[np.uint32(sheets[at, 1, chosen])] |= mask
        else:
            count += 1
    return count
