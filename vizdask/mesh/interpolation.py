"""Values at mesh points, from the cells or boundary faces around them."""

from collections.abc import Sequence

import numpy as np

from vizdask._util.arrays import Array, joined, offsets_of
from vizdask._util.jit import inner_kernel, kernel
from vizdask.mesh.piece import CellSelection
from vizdask.mesh.sparse import SparseMatrix
from vizdask.mesh.stencil import Stencil
from vizdask.mesh.topology import Surroundings

# From an exact fit towards the plain mean; the first that leaves out no neighbour is taken.
_RIDGES = 1e-10, 1e-6, 1e-3, 1e-1
_LEAST_WEIGHT, _MOST_STEPS = 1e-5, 12
_BALANCED = 1e-11  # of the centres' reach along an axis: a mean so near is off only by rounding
# A point takes only the highest kind that touches it, so a wall keeps its value up to a mirror.
_CELL, _SYMMETRY, _BOUNDARY = range(3)


def point_stencil(
    parts: Sequence[Surroundings], points: Array, by_distance: bool = False
) -> Stencil:
    """A point on a boundary takes the faces around it, and any other point its cells.

    The weights are the most even ones (of maximum entropy) that reproduce a linear field, which
    a plain mean does not where cell sizes change. All are positive, so nothing overshoots.
    `by_distance` gives OpenFOAM's instead, which are inverse to the distances.
    """
    starts = offsets_of(np.array([len(part.selection) for part in parts], int))
    kinds, taken = [_kinds(part.selection) for part in parts], np.zeros(len(points), np.int8)
    mirrors = np.zeros((len(points) * any(_SYMMETRY in each for each in kinds), 3), np.float32)
    for part, own in zip(parts, kinds, strict=True):
        first_face = len(part.selection.cells)
        pairs = np.flatnonzero(part.columns >= first_face)
        rows, columns = part.rows[pairs], part.columns[pairs]
        np.maximum.at(taken, rows, own[columns])
        on_mirror = own[columns] == _SYMMETRY
        mirrors[rows[on_mirror]] = part.selection.seen_normals[columns[on_mirror] - first_face]

    def deal(cursor: Array, columns: Array) -> None:
        for part, own, start in zip(parts, kinds, starts, strict=False):
            _deal(part.rows, part.columns, own, start, taken, cursor, columns)

    counts = np.zeros(len(points), np.int64)
    deal(counts, np.empty(0, np.int32))
    offsets = offsets_of(counts)
    columns, weights = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32)
    deal(offsets[:-1].copy(), columns)
    centres = joined([part.centres for part in parts] or [np.empty((0, 3))])
    if by_distance:
        rows = np.repeat(np.arange(len(points)), counts)
        nearness = 1 / np.linalg.norm(centres[columns] - points[rows], axis=1)
        weights[:] = nearness / np.bincount(rows, nearness)[rows]
    else:
        room = np.empty((most := counts.max(initial=0), 3)), np.empty(most)
        _fit(offsets, columns, centres, points, mirrors, *room, weights)
    return Stencil(tuple(part.selection for part in parts), SparseMatrix(offsets, columns, weights))


def _kinds(selection: CellSelection) -> Array:
    kinds = np.full(len(selection), _BOUNDARY, np.int8)
    kinds[: len(selection.cells)] = _CELL
    for patch in (patch for patch in selection.patches if patch.is_symmetry):
        kinds[len(selection.cells) :][selection.faces_in(patch)] = _SYMMETRY
    return kinds


@kernel
def _deal(
    rows: Array,
    places: Array,
    kinds: Array,
    start: int,
    taken: Array,
    cursor: Array,
    columns: Array,
) -> None:
    for pair in range(len(rows)):
        row = np.uint32(rows[pair])
        if taken[row] == kinds[np.uint32(places[pair])]:
            if len(columns):
                columns[np.uint64(cursor[row])] = start + places[pair]
            cursor[row] += 1


@inner_kernel
def _fit(
    offsets: Array,
    columns: Array,
    centres: Array,
    points: Array,
    mirrors: Array,
    arms: Array,
    found: Array,
    weights: Array,
) -> None:
    for row in range(len(points)):
        start, count = offsets[row], offsets[row + 1] - offsets[row]
        px, py, pz = points[row, 0], points[row, 1], points[row, 2]
        mx = my = mz = rx = ry = rz = 0.0
        for i in range(count):
            column = np.uint32(columns[np.uint64(start + i)])
            x, y, z = centres[column, 0] - px, centres[column, 1] - py, centres[column, 2] - pz
            if len(mirrors):  # across a plane of symmetry, each centre's image balances it
                nx, ny, nz = mirrors[row, 0], mirrors[row, 1], mirrors[row, 2]
                across = x * nx + y * ny + z * nz
                x, y, z = x - across * nx, y - across * ny, z - across * nz
            arms[i, 0], arms[i, 1], arms[i, 2] = x, y, z
            mx, my, mz, rx, ry, rz = mx + x, my + y, mz + z, rx + abs(x), ry + abs(y), rz + abs(z)
        is_tilted = False
        if max(abs(mx) - _BALANCED * rx, abs(my) - _BALANCED * ry, abs(mz) - _BALANCED * rz) > 0:
            for ridge in _RIDGES:
                is_tilted = is_tilted or _balance(arms, count, ridge, found)
        even = 1 / count
        for i in range(count):
            weights[np.uint64(start + i)] = found[i] if is_tilted else even


@inner_kernel
def _balance(arms: Array, count: int, ridge: float, weights: Array) -> bool:
    """Newton's method for the tilt t at which weights exp(t · arm) have their mean at the point.

    The ridge penalises t, which settles directions in which the centres do not surround the point.
    """
    tx = ty = tz = penalty = 0.0
    for i in range(count):
        weights[i] = 1 / count
    for step in range(_MOST_STEPS):
        mx = my = mz = xx = xy = xz = yy = yz = zz = 0.0
        for i in range(count):
            w = weights[i]
            mx, my, mz = mx + w * arms[i, 0], my + w * arms[i, 1], mz + w * arms[i, 2]
        for i in range(count):
            w, x, y, z = weights[i], arms[i, 0] - mx, arms[i, 1] - my, arms[i, 2] - mz
            xx, xy, xz = xx + w * x * x, xy + w * x * y, xz + w * x * z
            yy, yz, zz = yy + w * y * y, yz + w * y * z, zz + w * z * z
        penalty = penalty if step else ridge * (xx + yy + zz)
        # Solves (covariance + penalty) g = -(mean + penalty t) by an LDL factorisation.
        dx, dy, dz = -mx - penalty * tx, -my - penalty * ty, -mz - penalty * tz
        d0 = xx + penalty
        l10, l20 = xy / d0, xz / d0
        d1 = yy + penalty - l10 * xy
        l21 = (yz - l20 * xy) / d1
        ey = dy - l10 * dx
        gz = (dz - l20 * dx - l21 * ey) / (zz + penalty - l20 * xz - l21 * l21 * d1)
        gy = ey / d1 - l21 * gz
        gx = dx / d0 - l10 * gy - l20 * gz
        tx, ty, tz = tx + gx, ty + gy, tz + gz
        change = total = 0.0
        for i in range(count):
            tilt = (arms[i, 0] - mx) * gx + (arms[i, 1] - my) * gy + (arms[i, 2] - mz) * gz
            weights[i] *= np.exp(tilt) if abs(tilt) > 1e-4 else 1 + tilt
            change, total = max(change, abs(tilt)), total + weights[i]
        share = 1 / total
        for i in range(count):
            weights[i] *= share
            if not weights[i] > _LEAST_WEIGHT:
                return False
        if change < 1e-4:
            return True
    return False
