"""Values at mesh points, from the cells or boundary faces around them."""

from collections.abc import Sequence

import numpy as np

from vizdask.arrays import Array, kernel, offsets_of
from vizdask.render.stencil import Mix, Stencil
from vizdask.render.topology import Surroundings

# From an exact fit towards the plain mean; the first that gives no negative weight is taken.
_RIDGES = np.array([1e-10, 1e-7, 1e-4, 1e-2, 1e-1, 1.0])


def point_stencil(parts: Sequence[Surroundings], points: Array) -> Stencil:
    """A point on a boundary takes the faces around it, and any other point its cells.

    The weights are the nearest to a plain mean that reproduce a linear field, which a plain mean
    does not where cell sizes change. None is negative, so no value leaves its neighbours' range.
    """
    starts = offsets_of(np.array([len(part.probe) for part in parts], int))
    on_boundary = np.zeros(len(points), bool)
    for part in parts:
        on_boundary[part.rows[part.columns >= len(part.probe.cells)]] = True

    def deal(cursor: Array, columns: Array) -> None:
        for part, start in zip(parts, starts, strict=False):
            cells = len(part.probe.cells)
            _deal(part.rows, part.columns, cells, start, on_boundary, cursor, columns)

    counts = np.zeros(len(points), np.int64)
    deal(counts, np.empty(0, np.int32))
    offsets = offsets_of(counts)
    columns, weights = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32)
    deal(offsets[:-1].copy(), columns)
    centres = np.concatenate([np.empty((0, 3)), *(part.centres for part in parts)])
    _fit(offsets, columns, centres, points, _RIDGES, weights)
    return Stencil(tuple(part.probe for part in parts), (Mix(offsets, columns, weights),))


@kernel
def _deal(
    rows: Array,
    places: Array,
    cell_count: int,
    start: int,
    on_boundary: Array,
    cursor: Array,
    columns: Array,
) -> None:
    for pair in range(len(rows)):
        row = rows[pair]
        if on_boundary[row] == (places[pair] >= cell_count):
            if len(columns):
                columns[cursor[row]] = start + places[pair]
            cursor[row] += 1


@kernel
def _fit(
    offsets: Array, columns: Array, centres: Array, points: Array, ridges: Array, weights: Array
) -> None:
    for row in range(len(points)):
        start, end = offsets[row], offsets[row + 1]
        count = end - start
        mx = my = mz = xx = xy = xz = yy = yz = zz = 0.0
        for entry in range(start, end):
            centre = columns[entry]
            mx, my, mz = mx + centres[centre, 0], my + centres[centre, 1], mz + centres[centre, 2]
        mx, my, mz = mx / count, my / count, mz / count
        for entry in range(start, end):
            centre = columns[entry]
            x, y, z = centres[centre, 0] - mx, centres[centre, 1] - my, centres[centre, 2] - mz
            xx, xy, xz = xx + x * x, xy + x * y, xz + x * z
            yy, yz, zz = yy + y * y, yz + y * z, zz + z * z
        dx, dy, dz = points[row, 0] - mx, points[row, 1] - my, points[row, 2] - mz
        fitted = False
        for ridge in ridges:
            # Solves (covariance + ridge) g = point - mean by an LDL factorisation.
            extra = ridge * (xx + yy + zz)
            d0 = xx + extra
            l10, l20 = xy / d0, xz / d0
            d1 = yy + extra - l10 * xy
            l21 = (yz - l20 * xy) / d1
            d2 = zz + extra - l20 * xz - l21 * l21 * d1
            ey = dy - l10 * dx
            gz = (dz - l20 * dx - l21 * ey) / d2
            gy = ey / d1 - l21 * gz
            gx = dx / d0 - l10 * gy - l20 * gz
            fitted = True
            for entry in range(start, end):
                centre = columns[entry]
                x, y, z = centres[centre, 0] - mx, centres[centre, 1] - my, centres[centre, 2] - mz
                weights[entry] = 1 / count + x * gx + y * gy + z * gz
                fitted &= weights[entry] >= -1e-6
            if fitted:
                break
        if not fitted:
            for entry in range(start, end):
                weights[entry] = 1 / count
