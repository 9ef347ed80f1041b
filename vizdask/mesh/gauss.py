"""The weights of Gauss's sum over a cell's faces, changed to be exact for linear fields."""

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import inner_kernel
from vizdask.mesh import measures
from vizdask.mesh.measures import LANES, keep, kept, labels_at, vectors_at
from vizdask.mesh.piece import Mesh
from vizdask.mesh.vectors import cross, dot, plus


def gauss_weights(
    mesh: Mesh,
    cells: Array,
    offsets: Array,
    faces: Array,
    columns: Array,
    own: Array,
    centres: Array,
) -> Array:
    """A vector for each face of each cell. `columns` and `own` are the rows of `centres` that lie
    across each face, and in each cell.
    """
    weights = np.empty((len(faces), 3), np.float32)
    if len(faces):
        starts, owner = map(np.ascontiguousarray, (mesh.face_offsets, mesh.owner))
        outlines = np.ascontiguousarray(mesh.points), starts, mesh.face_points
        lists = owner, cells.astype(np.int32), offsets, faces, columns, own
        corners = measures.room_for_corners(mesh.face_offsets, faces)
        _weigh(*outlines, *lists, centres, corners, measures.room_for_sides(offsets), weights)
    return weights


@inner_kernel
def _weigh(
    points: Array,
    face_offsets: Array,
    face_points: Array,
    owner: Array,
    cells: Array,
    offsets: Array,
    faces: Array,
    columns: Array,
    own: Array,
    centres: Array,
    corners: Array,
    sides: Array,
    weights: Array,
) -> None:
    zero, minus = simd.full(0.0, LANES), simd.full(-1.0, LANES)
    none = zero, zero, zero
    for first in range(0, len(cells), LANES):
        places = measures.lanes_from(first, len(cells))
        start, labels = simd.gather(offsets, places), simd.gather(cells, places)
        sizes, count = simd.gather(offsets, places + 1) - start, 0
        here = vectors_at(centres, simd.astype(simd.gather(own, places), np.int64))
        # The rows of the sums of pull ⊗ arm, and of arm ⊗ arm.
        px, py, pz, sx, sy, sz, volume = none, none, none, none, none, none, zero
        while simd.bits(sizes > count):
            face = labels_at(faces, start, sizes, count)
            middle, area = measures.centres_and_areas(
                points, face_offsets, face_points, face, corners
            )
            counts = simd.where(sizes > count, 1.0, zero)
            there = vectors_at(centres, labels_at(columns, start, sizes, count))
            arm = plus(none, counts, plus(there, minus, here))
            near, far = dot(area, plus(middle, minus, here)), dot(area, arm)
            side, share = (
                simd.where(simd.gather(owner, face) == labels, counts, zero - counts),
                near / far,
            )
            share = simd.where(share < 0.01, 0.01, simd.where(share > 1.0, 1.0, share))
            pull = plus(none, simd.where(far == 0.0, 0.0, side * share), area)
            px, py, pz = plus(px, pull[0], arm), plus(py, pull[1], arm), plus(pz, pull[2], arm)
            sx, sy, sz = plus(sx, arm[0], arm), plus(sy, arm[1], arm), plus(sz, arm[2], arm)
            keep(sides, 2 * count, arm)
            keep(sides, 2 * count + 1, pull)
            volume, count = volume + side * near, count + 1
        volume = volume * (1 / 3)
        ix, iy, iz = cross(sy, sz), cross(sz, sx), cross(sx, sy)  # the inverse, but for a factor
        factor, scale = 1.0 / dot(sx, ix), 1.0 / volume
        for turn in range(count):
            arm, pull = kept(sides, 2 * turn), kept(sides, 2 * turn + 1)
            # An exact sum of pull ⊗ arm is the volume times the identity. Each arm adds its share
            # of what that lacks.
            dual = plus(none, factor, (dot(ix, arm), dot(iy, arm), dot(iz, arm)))
            reached = dot(px, dual), dot(py, dual), dot(pz, dual)
            x, y, z = plus(dual, scale, plus(pull, minus, reached))
            for lane in range(LANES):
                if turn < sizes[lane]:
                    slot = np.uint64(start[lane] + turn)
                    weights[slot, 0], weights[slot, 1], weights[slot, 2] = x[lane], y[lane], z[lane]
