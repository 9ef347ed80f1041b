"""Seeds that are spread evenly over patches."""

from collections.abc import Sequence

import numpy as np

from vizdask._util.arrays import Array
from vizdask.extractors.indexed_mesh import IndexedMesh
from vizdask.extractors.surface import Surface
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.spread import evenly
from vizdask.mesh.topology import cell_centres, rings
from vizdask.sources.model import TIMELESS

_INWARDS = 0.5  # of the way to the first cell's centre: on a wall, nothing moves


def seeds_on(mesh: IndexedMesh, pieces: Sequence[int], patches: Surface, count: int) -> Array:
    parts, shifts = [], []
    for piece in (piece for piece in pieces if patches.touches(mesh, piece, TIMELESS)):
        own = mesh.load(piece).mesh.solid()
        faces = own.faces_of([patch for patch in own.patches if patches.number_of(patch) >= 0])
        edges, hubs = rings(own, faces)
        part = Polygons(own.points, edges, hubs).restricted(np.ones(len(hubs), bool))[0]
        cells, owners = np.unique(own.owner[faces], return_inverse=True)
        normals, arms = part.normals[1], cell_centres(own, cells)[owners] - part.centres
        parts.append(part)
        shifts.append(_INWARDS * normals * (arms * normals).sum(axis=1, keepdims=True))
    if not len((polygons := Polygons.join(parts)).hubs):
        return np.empty((0, 3))
    positions, faces = evenly(polygons, count)
    return np.asarray(positions + np.concatenate(shifts)[faces])
