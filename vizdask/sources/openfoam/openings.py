"""Sliding interfaces that are a wall in part: `cyclicACMI`, and non-conformal couples.

Their files have a wall over the whole interface. Its faces that meet the other side are open, and
move to the coupled patch here, so that they take their cells' values.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vizdask._util.arrays import Array, offsets_of
from vizdask._util.threads import SharedCache
from vizdask.mesh.piece import FileNumbering, Mesh, Patch
from vizdask.mesh.topology import rings, selection_of
from vizdask.sources.openfoam.blocks import read_patch
from vizdask.sources.openfoam.mesh import MeshFiles
from vizdask.sources.openfoam.overlaps import are_covered
from vizdask.sources.openfoam.patches import Coupling, read_patches
from vizdask.sources.remarks import remark

_far_sides = SharedCache[Array](16)


def with_openings(mesh: Mesh, couplings: Sequence[Coupling], ranks: Sequence[MeshFiles]) -> Mesh:
    """The other side may lie in any of the `ranks`."""
    count, inner = len(mesh.owner), len(mesh.neighbour)
    file = mesh.numbering or FileNumbering(
        mesh.cell_count, mesh.patches, 0, np.arange(inner, count), np.arange(len(mesh.points))
    )
    patches = {patch.name: patch for patch in mesh.patches}
    in_file = {patch.name: patch for patch in file.patches}
    # Open faces are numbered beyond the file's faces, and beyond those between blocks.
    number = 2 * max(patch.start + patch.size for patch in file.patches)
    stays, moved, numbers, added, added_in_file = np.ones(count, bool), [], [], [], []
    for coupling in couplings:
        wall, coupled = patches[coupling.wall], patches[coupling.name]
        stays[mesh.faces_of([coupled])] = False  # they repeat the wall's
        faces = mesh.faces_of([wall])
        faces = faces[stays[faces]]
        if len(faces) and coupling.doubt in ("", "scale"):  # a scale can only close it further
            faces = faces[_are_open(mesh, faces, _far_side(ranks, coupling.far_wall))]
        if coupling.doubt:
            coupled = replace(wall, kind="other")
            remark(
                f"{ranks[0].boundary.case}: where '{coupling.name}' is open depends on its "
                f"{coupling.doubt}, so '{wall.name}' shows its cells' values wherever it may be."
            )
        stays[faces], whole = False, in_file[wall.name]
        moved.append(faces)
        numbers.append(file.boundary_faces[faces - inner] - whole.start + number)
        added.append(replace(coupled, size=len(faces)))
        added_in_file.append(replace(coupled, start=number, size=whole.size))
        number += whole.size
    order, places = np.concatenate([np.flatnonzero(stays), *moved]), offsets_of(stays)
    kept = [
        replace(p, start=int(places[p.start]), size=int(stays[p.start : p.start + p.size].sum()))
        for p in mesh.patches
    ]
    starts = (places[-1] + offsets_of(np.array([patch.size for patch in added]))).tolist()
    added = [replace(patch, start=start) for patch, start in zip(added, starts, strict=False)]
    boundary = np.concatenate([file.boundary_faces[stays[inner:]], *numbers])
    first, outer = int(mesh.face_offsets[inner]), order[inner:]
    return replace(
        mesh,
        face_offsets=offsets_of(np.diff(mesh.face_offsets)[order]),
        face_points=np.concatenate([mesh.face_points[:first], rings(mesh, outer)[0][:, 0]]),
        owner=mesh.owner[order],
        patches=(*kept, *added),
        numbering=replace(file, patches=(*file.patches, *added_in_file), boundary_faces=boundary),
    )


def _are_open(mesh: Mesh, faces: Array, triangles: Array) -> Array:
    selection, centres = selection_of(mesh, 0, np.empty(0, np.int64), faces)
    edges, hubs = rings(mesh, faces)
    radii = np.zeros(len(faces))
    np.maximum.at(radii, hubs, np.linalg.norm(mesh.points[edges[:, 0]] - centres[hubs], axis=1))
    return are_covered(centres, selection.normals.astype(np.float64), radii, triangles)


def _far_side(ranks: Sequence[MeshFiles], name: str) -> Array:
    def read() -> Array:
        found = ((files, p) for files in ranks for p in read_patches(files.boundary))
        parts = [_triangles(files, p) for files, p in found if p.name == name and p.size]
        return np.concatenate([np.empty((0, 3, 3)), *parts])

    return _far_sides.get((ranks[0], ranks[0].stamps(), ranks[-1].stamps(), name), read)


def _triangles(files: MeshFiles, patch: Patch) -> Array:
    corners, offsets = read_patch(files, patch)
    sizes = np.diff(offsets)
    hubs = np.add.reduceat(corners, offsets[:-1]) / sizes[:, None]
    following = np.arange(1, len(corners) + 1)
    following[offsets[1:] - 1] = offsets[:-1]
    return np.stack([hubs.repeat(sizes, axis=0), corners, corners[following]], axis=1)
