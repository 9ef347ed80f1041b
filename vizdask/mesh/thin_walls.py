"""Keeping the two sides of a wall without thickness apart, although they share their points.

The cells around a point are on one side if faces lead from each to the others.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.mesh.piece import FileNumbering, Mesh
from vizdask.mesh.seams import weld
from vizdask.mesh.sparse import count_entries
from vizdask.mesh.topology import faces_touching, faces_with, rings


class WallSeams(NamedTuple):
    """Where a piece's seams meet its walls: each pair of a wall's point and a seam's face at it."""

    rows: Array  # of the piece's border
    positions: Array
    middles: Array  # of the faces

    @classmethod
    def of(cls, mesh: Mesh, border: Array, is_on_wall: Array) -> "WallSeams":
        faces = mesh.faces_of([patch for patch in mesh.patches if patch.kind == "seam"])
        edges, hubs = rings(mesh, faces[faces_touching(mesh, faces, is_on_wall)])
        corners, starts = mesh.points[edges[:, 0]], np.flatnonzero(np.diff(hubs, prepend=-1))
        # The other piece lists the corners in reverse, and its sum must round the same.
        ordered = corners[np.lexsort((*corners.T, hubs))]
        middles = np.add.reduceat(ordered, starts) / np.bincount(hubs)[:, None]
        kept = is_on_wall[edges[:, 0]]
        return cls(border.searchsorted(edges[kept, 0]), corners[kept], middles[hubs[kept]])


def wall_points(mesh: Mesh) -> Array:
    """A mask. The two halves of a cyclic may lie back to back too, as those of a fan do."""
    mask = np.zeros(len(mesh.points), bool)
    walls = [patch for patch in mesh.patches if patch.kind == "boundary"]
    mask[mesh.points_of(walls + mesh.cyclic_patches())] = True
    return mask


def with_split_points(mesh: Mesh) -> Mesh:
    """With a point of its own for each side."""
    if not (is_on_wall := wall_points(mesh)).any():
        return mesh
    faces = faces_with(mesh, is_on_wall.view(np.uint8), 1)
    entries, sides = _find_sides(
        mesh.face_offsets, mesh.face_points, mesh.owner, mesh.neighbour, faces, is_on_wall
    )
    if not len(moved := np.flatnonzero(sides)):
        return mesh
    entries, sides = entries[moved], sides[moved]
    counts = np.ones(len(mesh.points), np.int32)
    np.maximum.at(counts, mesh.face_points[entries], sides + 1)
    face_points = (np.cumsum(counts, dtype=np.int32) - counts)[mesh.face_points]
    face_points[entries] += sides
    boundary, origins = np.arange(len(mesh.neighbour), len(mesh.owner)), np.arange(len(counts))
    file = mesh.numbering or FileNumbering(mesh.cell_count, mesh.patches, 0, boundary, origins)
    return replace(
        mesh,
        points=mesh.points.repeat(counts, axis=0),
        face_points=face_points,
        numbering=replace(file, points=file.points.repeat(counts)),
        overlay=None if mesh.overlay is None else mesh.overlay.repeat(counts),
    )


def joined_sides(seams: Sequence[WallSeams], sides: Array, quantum: float) -> Array:
    """Each point begins as a side of its own, given for each pair in `seams`. Those with a face in
    common get the least of theirs, or 0 if the face leads to cells that touch no wall there.
    """
    positions, middles = (np.concatenate([each[n] for each in seams]) for n in (1, 2))
    everything = np.arange(len(sides))
    _, faces = weld(middles, everything, quantum)
    _, pairs = weld(positions, everything, quantum, faces)
    points = np.unique(sides, return_inverse=True)[1]
    joined = np.where(np.bincount(pairs)[pairs] == 1, 0, sides)
    while True:
        before = joined
        for groups in (points, pairs):
            least = np.full(len(sides), np.iinfo(np.int64).max)
            np.minimum.at(least, groups, joined)
            joined = least[groups]
        if (joined == before).all():
            return joined


@kernel
def _find_sides(
    face_offsets: Array,
    face_points: Array,
    owner: Array,
    neighbour: Array,
    faces: Array,
    is_on_wall: Array,
) -> tuple[Array, Array]:
    """The faces' entries of `face_points` that are on a wall, and the side of each."""
    room, count = count_entries(face_offsets, faces)[0], 0
    entries, cells = np.empty(room, np.int64), np.empty((room, 2), np.int32)
    latest, earlier = np.full(len(is_on_wall), -1, np.int32), np.empty(room, np.int32)
    for face in faces:
        for entry in range(np.uint64(face_offsets[face]), np.uint64(face_offsets[face + 1])):
            point = np.uint32(face_points[entry])
            if is_on_wall[point]:
                entries[count], cells[count, 0] = entry, owner[face]
                cells[count, 1] = neighbour[face] if face < len(neighbour) else owner[face]
                earlier[count], latest[point] = latest[point], count
                count += 1
    entries, sides, around = entries[:count], np.zeros(count, np.int32), np.empty(count, np.int32)
    for link in latest:
        count = 0
        while link >= 0:
            around[count], link, count = link, earlier[link], count + 1
        side, reached = -1, 0  # the faces that have been reached are moved to the front
        for done in range(count):
            if done == reached:
                side, reached = side + 1, reached + 1
            sides[around[done]], a, b = side, cells[around[done], 0], cells[around[done], 1]
            for other in range(reached, count):
                c, d = cells[around[other], 0], cells[around[other], 1]
                if (a == c) | (a == d) | (b == c) | (b == d):
                    around[other], around[reached] = around[reached], around[other]
                    reached += 1
    return entries, sides
