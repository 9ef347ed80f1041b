"""Casting rays through bricks of values, which glow in their colours and absorb by Beer's law."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.render.camera import Projection
from vizdask.render.scene.stacks import DEPTH, UNSEEN, Stacks

TABLE_SIZE = 2048

_STEP = 0.75  # of a voxel
_BLOCK = 4  # voxels a side, of which it is known whether they are all clear


class Brick(NamedTuple):
    levels: Array  # (x, y, z) float32: places in the table, and NaN where there is no fluid
    to_voxels: Array  # (3, 4), from the world; the brick spans from 0 to its shape
    table: Array  # (TABLE_SIZE, 5) float32: red, green, blue, extinction per length, and value


def cast_rays(bricks: Sequence[Brick], projection: Projection, stacks: Stacks) -> Array:
    """For each pixel: the light that the bricks add, their share of it, and their mean value.

    It dims the fragments' weights by what lies before them.
    """
    if projection.perspective:  # a point is eye + depth * rays @ (x, y, 1)
        rays = np.linalg.inv(projection.matrix[:3, :3])
        eyes = np.outer(-rays @ projection.matrix[:3, 3], [0, 0, 1])
    else:
        inverse = np.linalg.inv(projection.matrix)
        eyes, rays = inverse[:3, :3].copy(), np.outer(inverse[:3, 3], [0, 0, 1])
    busy = [_busy_blocks(brick.levels, brick.table[:, 3].copy()) for brick in bricks]
    sizes = [(brick.levels.size, each.size) for brick, each in zip(bricks, busy, strict=True)]
    shapes = np.column_stack(
        [[b.levels.shape for b in bricks], np.cumsum([(0, 0), *sizes], 0)[:-1]]
    )
    width, height, *box = projection.viewport
    found = np.zeros((width * height, 5), np.float32)
    arrays = (
        np.concatenate([brick.levels.ravel() for brick in bricks]),
        np.concatenate([each.ravel() for each in busy]),
        shapes,
        np.array([brick.to_voxels for brick in bricks]),
        np.array([brick.table for brick in bricks]),
    )
    nearest = 0.0 if projection.perspective else -np.inf
    _cast(*arrays, eyes, rays, nearest, width, tuple(box), stacks.by_depth(), *stacks[1:], found)
    return found


@kernel
def _busy_blocks(levels: Array, extinctions: Array) -> Array:
    """Whether a ray can meet anything within a block's length of each block."""
    nx, ny, nz = levels.shape
    shape = nx // _BLOCK + 1, ny // _BLOCK + 1, nz // _BLOCK + 1
    low, high = np.full(shape, np.inf), np.full(shape, -np.inf)
    for x in range(nx):
        for y in range(ny):
            for z in range(nz):
                if levels[x, y, z] == levels[x, y, z]:
                    at = x // _BLOCK, y // _BLOCK, z // _BLOCK
                    low[at], high[at] = (
                        min(low[at], levels[x, y, z]),
                        max(high[at], levels[x, y, z]),
                    )
    sums, busy = np.cumsum(extinctions > 0), np.zeros(shape, np.bool_)
    for x, y, z in np.ndindex(shape):
        a, b, c = max(x - 1, 0), max(y - 1, 0), max(z - 1, 0)
        least = low[a : x + 2, b : y + 2, c : z + 2].min()
        most = high[a : x + 2, b : y + 2, c : z + 2].max()
        if least <= most:
            first, last = int(least), min(int(most) + 1, len(sums) - 1)
            busy[x, y, z] = sums[last] > sums[first] or extinctions[first] > 0
    return busy


@kernel
def _level(
    levels: Array, start: int, nx: int, ny: int, nz: int, x: float, y: float, z: float
) -> float:
    x, y = min(max(x - 0.5, 0.0), nx - 1.0), min(max(y - 0.5, 0.0), ny - 1.0)
    z = min(max(z - 0.5, 0.0), nz - 1.0)
    i, j, k = int(x), int(y), int(z)
    x, y, z, at = x - i, y - j, z - k, np.uint64(start + (i * ny + j) * nz + k)
    a, b, c = np.uint64(ny * nz * (i < nx - 1)), np.uint64(nz * (j < ny - 1)), np.uint64(k < nz - 1)
    p = levels[at] + z * (levels[at + c] - levels[at])
    q = levels[at + b] + z * (levels[at + b + c] - levels[at + b])
    r = levels[at + a] + z * (levels[at + a + c] - levels[at + a])
    s = levels[at + a + b] + z * (levels[at + a + b + c] - levels[at + a + b])
    p, r = p + y * (q - p), r + y * (s - r)
    return p + x * (r - p)  # type: ignore[no-any-return]


@kernel
def _enter(shape: Array, to_voxels: Array, eye: Array, ray: Array, line: Array) -> float:
    """Fills in the ray in a brick's voxels, and its depths there. Returns the depth of a voxel."""
    line[6], line[7], fastest = -np.inf, np.inf, 0.0
    for axis in range(3):
        row = to_voxels[axis]
        line[axis] = row[0] * eye[0] + row[1] * eye[1] + row[2] * eye[2] + row[3]
        line[3 + axis] = rate = row[0] * ray[0] + row[1] * ray[1] + row[2] * ray[2] + 1e-300
        one, other = -line[axis] / rate, (shape[axis] - line[axis]) / rate
        line[6], line[7] = max(line[6], min(one, other)), min(line[7], max(one, other))
        fastest = max(fastest, abs(rate))
    return 1 / fastest


@kernel
def _cast(
    levels: Array,
    busy: Array,
    shapes: Array,
    to_voxels: Array,
    tables: Array,
    eyes: Array,
    rays: Array,
    nearest: float,
    width: int,
    box: tuple[int, ...],
    order: Array,
    starts: Array,
    records: Array,
    weights: Array,
    found: Array,
) -> None:
    eye, ray, lines = np.empty(3), np.empty(3), np.empty((len(shapes), 8))
    for row in range(box[1], box[3]):
        for column in range(box[0], box[2]):
            for axis in range(3):
                eye[axis] = (
                    eyes[axis, 0] * (column + 0.5) + eyes[axis, 1] * (row + 0.5) + eyes[axis, 2]
                )
                ray[axis] = (
                    rays[axis, 0] * (column + 0.5) + rays[axis, 1] * (row + 0.5) + rays[axis, 2]
                )
            depth, last, voxel = np.inf, -np.inf, np.inf
            for n in range(len(shapes)):
                own = _enter(shapes[n], to_voxels[n], eye, ray, lines[n])
                if lines[n, 6] < lines[n, 7]:
                    depth = min(depth, lines[n, 6])
                    last = max(last, lines[n, 7])
                    voxel = min(voxel, own)
            pixel, depth = row * width + column, max(depth, nearest)
            length = np.sqrt(ray[0] * ray[0] + ray[1] * ray[1] + ray[2] * ray[2])
            clear, uncovered, slot, stride = 1.0, 1.0, starts[pixel], _STEP * voxel
            while depth < last and clear * uncovered > UNSEEN:
                while slot < starts[pixel + 1] and records[order[slot], DEPTH] <= depth:
                    uncovered -= weights[order[slot]]
                    weights[order[slot]] *= clear
                    slot += 1
                limit = records[order[slot], DEPTH] if slot < starts[pixel + 1] else np.inf
                end, is_clear = min(depth + stride, limit), True
                for n in range(len(shapes)):
                    near, far = max(depth, lines[n, 6]), min(end, lines[n, 7])
                    if near >= far:
                        is_clear &= not end <= lines[n, 6] < depth + _BLOCK * voxel
                        continue
                    at, nx, ny, nz = (near + far) / 2, shapes[n, 0], shapes[n, 1], shapes[n, 2]
                    x, y = lines[n, 0] + at * lines[n, 3], lines[n, 1] + at * lines[n, 4]
                    z = lines[n, 2] + at * lines[n, 5]
                    block = int(x) // _BLOCK * (ny // _BLOCK + 1) + int(y) // _BLOCK
                    if not busy[shapes[n, 4] + block * (nz // _BLOCK + 1) + int(z) // _BLOCK]:
                        continue
                    level, is_clear = _level(levels, shapes[n, 3], nx, ny, nz, x, y, z), False
                    if not level >= 0:
                        continue
                    i = min(int(level), TABLE_SIZE - 2)
                    extinction = tables[n, i, 3] + (level - i) * (
                        tables[n, i + 1, 3] - tables[n, i, 3]
                    )
                    if extinction > 0:
                        taken = -clear * np.expm1(-extinction * (far - near) * length)
                        clear, share = clear - taken, taken * uncovered
                        for channel in range(3):
                            found[pixel, channel] += share * tables[n, int(level + 0.5), channel]
                        value = tables[n, i, 4] + (level - i) * (
                            tables[n, i + 1, 4] - tables[n, i, 4]
                        )
                        found[pixel, 3] += share
                        found[pixel, 4] += share * value
                depth = min(depth + (_BLOCK - 1) * voxel, limit) if is_clear else end
            for rest in range(slot, starts[pixel + 1]):
                weights[order[rest]] *= clear
            found[pixel, 4] /= found[pixel, 3]
