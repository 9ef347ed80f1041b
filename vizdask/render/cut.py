"""Cutting any polyhedra where a value at their points passes zero: slices and iso-surfaces."""

from dataclasses import dataclass

import numpy as np

from vizdask.arrayfile import ArrayFile, ArrayWriter
from vizdask.arrays import Array, kernel
from vizdask.cases.model import Mesh
from vizdask.render.fans import Fans
from vizdask.render.stencil import renumber


@dataclass(frozen=True)
class Cut:
    fans: Fans
    cells: Array  # each polygon's cell
    ends: Array  # (corners, 2): the mesh edge on which each corner lies
    blend: Array  # how far along that edge

    @classmethod
    def load(cls, file: ArrayFile, prefix: str) -> "Cut":
        arrays = (file[f"{prefix}/{name}"] for name in ("cells", "ends", "blend"))
        return cls(Fans.load(file, prefix), *arrays)

    def save(self, file: ArrayWriter, prefix: str) -> None:
        self.fans.save(file, prefix)
        file.add(f"{prefix}/cells", self.cells.astype(np.int32))
        file.add(f"{prefix}/ends", self.ends.astype(np.int32))
        file.add(f"{prefix}/blend", self.blend)


def cut(mesh: Mesh, height: Array) -> Cut:
    """A point at exactly zero counts as above, so a face in the cut is drawn once, not twice."""
    above = height >= 0
    crossings = np.empty((0, 5), np.int32)
    arrays = (mesh.face_offsets, mesh.face_points, above)
    crossings = np.empty((_cross_faces(*arrays, crossings), 5), np.int32)
    _cross_faces(*arrays, crossings)
    crossings = crossings[np.isfinite(height[crossings[:, :4]]).all(axis=1)]

    low, high = crossings[:, [0, 2]].astype(np.int64), crossings[:, [1, 3]]
    low = np.where(height[high] == 0, high, low)  # all edges into such a point share one corner
    edges, rims = np.unique((low * len(height) + high).ravel(), return_inverse=True)
    rims = rims.reshape(-1, 2).astype(np.int32)
    ends = np.stack(np.divmod(edges, max(len(height), 1)), axis=1)
    below, rise = height[ends[:, 0]].astype(float), height[ends[:, 1]].astype(float)
    blend = below / np.where(below == rise, 1, below - rise)
    start = mesh.points[ends[:, 0]]
    corners = start + blend[:, None] * (mesh.points[ends[:, 1]] - start)

    real = rims[:, 0] != rims[:, 1]
    rims, faces = rims[real], crossings[real, 4]
    inner = faces < len(mesh.neighbour)
    cells, hubs = renumber(np.concatenate([mesh.owner[faces], mesh.neighbour[faces[inner]]]))
    return Cut(Fans(corners, np.concatenate([rims, rims[inner, ::-1]]), hubs), cells, ends, blend)


@kernel
def _cross_faces(face_offsets: Array, face_points: Array, above: Array, crossings: Array) -> int:
    """Counts the stretches of the faces' outlines that are above; stores them if there is room.

    A row is the edge into the stretch and the edge out of it, each as (below, above), and the face.
    """
    count = 0
    for face in range(len(face_offsets) - 1):
        start, end = face_offsets[face], face_offsets[face + 1]
        before = face_points[end - 1]
        for entry in range(start, end):
            point = face_points[entry]
            if above[point] != above[before] and above[point]:
                if len(crossings):
                    last, following = entry, entry
                    while above[face_points[following]]:
                        last = following
                        following = following + 1 if following + 1 < end else start
                    crossings[count, 0], crossings[count, 1] = before, point
                    crossings[count, 2] = face_points[following]
                    crossings[count, 3] = face_points[last]
                    crossings[count, 4] = face
                count += 1
            before = point
    return count
