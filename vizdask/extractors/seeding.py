"""Seeds that are spread evenly over patches."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vizdask._util.arrays import Array
from vizdask.extractors.indexed_mesh import IndexedMesh
from vizdask.extractors.surface import Surface
from vizdask.mesh.measures import measure_faces
from vizdask.mesh.piece import Mesh
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.spread import area_of, evenly
from vizdask.mesh.topology import cell_centres, rings
from vizdask.sources.model import TIMELESS

_INWARDS = 0.5  # of the way to the first cell's centre: on a wall, nothing moves


def flat_directions(mesh: Mesh) -> Array:
    """Those in which a plane or axisymmetric mesh is one cell thick. Lines keep to its plane."""
    faces = mesh.faces_of([patch for patch in mesh.patches if patch.is_flat])
    areas = measure_faces(mesh.points, mesh.face_offsets, mesh.face_points, faces)[1]
    normals = areas / np.linalg.norm(areas, axis=1, keepdims=True).clip(min=1e-300)
    shares, directions = np.linalg.eigh(normals.T @ normals)
    return np.asarray(directions.T[shares > 0.1 * max(len(faces), 1)])


def seeds_on(mesh: IndexedMesh, pieces: Sequence[int], patches: Surface, count: int) -> Array:
    parts, shifts, across = [], [], np.empty((0, 3))
    for piece in (piece for piece in pieces if patches.touches(mesh, piece, TIMELESS)):
        own = mesh.load(piece).mesh.solid()
        faces = own.faces_of([patch for patch in own.patches if patches.number_of(patch) >= 0])
        edges, hubs = rings(own, faces)
        part = Polygons(own.points, edges, hubs).restricted(np.ones(len(hubs), bool))[0]
        cells, owners = np.unique(own.owner[faces], return_inverse=True)
        normals, arms = part.normals[1], cell_centres(own, cells)[owners] - part.centres
        parts.append(part)
        across = flat_directions(own)
        shifts.append(_INWARDS * normals * (arms * normals).sum(axis=1, keepdims=True))
    if not len((polygons := Polygons.join(parts)).hubs):
        return np.empty((0, 3))
    if len(across) == 1:
        polygons = _narrowed(polygons, across[0], count)
    positions, faces = evenly(polygons, count)
    return np.asarray(positions + np.concatenate(shifts)[faces])


def _narrowed(polygons: Polygons, across: Array, count: int) -> Polygons:
    """To a strip with room for only one row of seeds, as two rows would give twin lines."""
    heights = polygons.corners @ across
    heights -= (heights.min() + heights.max()) / 2
    share = min(area_of(polygons) / np.ptp(heights) ** 2 / (10 * count), 1)
    return replace(polygons, corners=polygons.corners - (1 - share) * np.outer(heights, across))
