"""One piece's part of some planes."""

from dataclasses import replace

import numpy as np

from vizdask._util.arrays import Array
from vizdask.extractors.geometry import Part, part_of_cut
from vizdask.extractors.indexed_mesh import IndexedMesh
from vizdask.extractors.patch_faces import patch_parts
from vizdask.mesh.cut import Cut, cut
from vizdask.mesh.piece import Mesh
from vizdask.mesh.planes import heights_above, lies_in, may_reach
from vizdask.mesh.sparse import renumber
from vizdask.mesh.topology import rings, selection_of

_ROUGHNESS = 1e-3  # of a face's width
_TURNED, _SHEETS = 1, 2  # what a plane falls back on, if it cuts no cell of any piece


def plane_parts(indexed: IndexedMesh, number: int, planes: Array, smooth: bool) -> list[Part]:
    """`planes` is (planes, 2, 3): origins and normals. Each is a layer."""
    piece = indexed.load(number)
    mesh, cuts = piece.mesh.solid(), dict[tuple[int, int], Cut]()
    for layer in np.flatnonzero(may_reach(indexed.index.piece_bounds[number], planes)).tolist():
        heights = _heights(mesh, *planes[layer])
        if len((found := cut(mesh, heights)).cells):
            cuts[layer, 0] = found
        # A plane on the mesh's very boundary cuts cells only when seen from one of its two sides.
        elif (heights == 0).any() and len((found := cut(mesh, -heights)).cells):
            turned = replace(found.polygons, rims=found.polygons.rims[:, ::-1].copy())
            cuts[layer, _TURNED] = replace(found, polygons=turned)
    if not cuts and len(planes) == 1:  # the slice of planar data is that data
        parts = patch_parts(
            piece,
            lambda patch: 0 if patch.kind == "sheet" else -1,
            smooth,
            lambda points: lies_in(points, *planes[0]),
        )
        return [replace(part, fallback=_SHEETS) for part in parts]
    at_points, row_of_point = None, np.zeros(len(mesh.points), np.int32)
    if smooth and cuts:
        labels, _ = renumber(np.concatenate([found.ends for found in cuts.values()]))
        at_points, row_of_point[labels] = piece.stencil_at(labels), np.arange(len(labels))
    return [
        replace(
            part_of_cut(mesh, number, found, at_points, row_of_point),
            layer=layer,
            fallback=fallback,
        )
        for (layer, fallback), found in cuts.items()
    ]


def _heights(mesh: Mesh, origin: Array, normal: Array) -> Array:
    """A mesher leaves a flat wall slightly rough. A plane that runs through it counts as on it."""
    heights = heights_above(mesh.points, origin, normal / np.linalg.norm(normal))
    faces = mesh.faces_of([p for p in mesh.patches if p.kind not in ("seam", "wedge")])
    first = mesh.face_points[mesh.face_offsets[faces, None] + np.arange(3)]
    across = np.linalg.norm(mesh.points[first[:, 0]] - mesh.points[first[:, 2]], axis=1)
    if any(patch.is_flat and patch.size for patch in mesh.patches):
        across = np.minimum(across, np.ptp(heights))  # its cells may be far wider than thick
    near = np.abs(heights[first]).max(axis=1, initial=0) < _ROUGHNESS * across
    edges, hubs = rings(mesh, faces[near])
    tilt = selection_of(mesh, 0, np.empty(0, np.int64), faces[near])[0].normals @ normal
    points = edges[np.abs(tilt[hubs]) > 0.99 * np.linalg.norm(normal), 0]
    if len(points) and heights[points].min() <= 0 <= heights[points].max():
        heights[points] = 0
    return heights
