"""Particles' places, from their coordinates in the tetrahedra into which OpenFOAM divides cells."""

import re

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import Place
from vizdask.mesh.piece import Mesh
from vizdask.sources.openfoam.mesh import MeshFiles, read_mesh
from vizdask.sources.openfoam.patches import read_cyclics
from vizdask.sources.openfoam.syntax.files import File
from vizdask.sources.openfoam.syntax.particles import Records

# Of a usable tetrahedron, by the file that holds such coordinates: openfoam.com's, or .org's.
_LEAST_QUALITY = {"coordinates": 1e-30, "positions": 2.0**-104}


def from_tetrahedra(records: Records, files: MeshFiles, file: File) -> Array:
    """Each has a cell's centre, and a triangle from the base point of one of its faces."""
    own, (cells, faces, turns) = read_mesh(files), records.labels.T
    is_sound = (cells >= 0) & (cells < own.cell_count) & (faces >= 0) & (faces < len(own.owner))
    if not is_sound.all():
        raise Place(file.path).error("its particles lie in cells of another mesh. Restore it.")
    distinct, places = np.unique(faces, return_inverse=True)
    bases = _base_points(own, distinct, files, _LEAST_QUALITY[file.path.name])[places]
    starts, sizes = own.face_offsets[faces], np.diff(own.face_offsets)[faces]
    is_turned = own.owner[faces] != cells
    entries = (starts + (bases + n) % sizes for n in (0, turns + is_turned, turns + ~is_turned))
    corners = [_centres(own, cells), *(own.points[own.face_points[e]] for e in entries)]
    return np.asarray(np.einsum("pc,cpx->px", records.coordinates, np.array(corners)))


def _base_points(mesh: Mesh, faces: Array, files: MeshFiles, least: float) -> Array:
    """Each face's first point from which no triangle is flat or folded, as by a hanging node."""
    near, far = mesh.owner[faces], mesh.owner[faces]
    is_inner = faces < len(mesh.neighbour)
    far[is_inner] = mesh.neighbour[faces[is_inner]]
    apexes = _centres(mesh, near), _centres(mesh, far)
    starts, sizes = mesh.face_offsets[faces], np.diff(mesh.face_offsets)[faces]
    ways = np.where(_follows_its_twin(mesh, faces, files), -1, 1)
    bases, left = np.zeros(len(faces), int), np.flatnonzero(sizes > 3)
    for attempt in range(sizes.max()):
        left = left[sizes[left] > attempt]
        is_good = np.ones(len(left), bool)
        for turn in range(1, sizes[left].max(initial=0) - 1):
            rows = left[is_asked := sizes[left] > turn + 1]
            turns = ((attempt * ways[rows] + n) % sizes[rows] for n in (0, turn, turn + 1))
            a, b, c = (mesh.points[mesh.face_points[starts[rows] + n]] for n in turns)
            is_good[is_asked] &= _is_usable(apexes[0][rows], a, b, c, least) & (
                _is_usable(apexes[1][rows], a, c, b, least) | ~is_inner[rows]
            )
        bases[left[is_good]], left = attempt * ways[left[is_good]], left[~is_good]
    return bases


def _follows_its_twin(mesh: Mesh, faces: Array, files: MeshFiles) -> Array:
    """Of two coupled faces, the first chooses for both, and its points run the other way."""
    order = {patch.name: number for number, patch in enumerate(mesh.patches)}
    halves = {c.patch: order[c.half] > order[c.far_half] for c in read_cyclics(files.boundary, 0)}
    follows = np.zeros(len(faces), bool)
    for patch in mesh.patches:
        ranks = re.fullmatch(r"procBoundary(\d{1,9})to(\d{1,9})", patch.name)
        if int(ranks[1]) > int(ranks[2]) if ranks else halves.get(patch.name):
            follows |= (faces >= patch.start) & (faces < patch.start + patch.size)
    return follows


def _is_usable(apex: Array, a: Array, b: Array, c: Array, least: float) -> Array:
    """By its signed volume, as a part of the regular tetrahedron's in the same sphere."""
    u, v, w = a - apex, b - apex, c - apex
    sides = np.cross(v, w), np.cross(w, u), np.cross(u, v)
    box = np.einsum("nx,nx->n", u, sides[0])
    middle = sum((e * e).sum(1, keepdims=True) * s for e, s in zip((u, v, w), sides, strict=True))
    with np.errstate(all="ignore"):
        radius = np.linalg.norm(middle, axis=1) / np.abs(2 * box)
        return np.asarray(box / 6 > least * 8 / (9 * np.sqrt(3)) * radius**3)


def _centres(mesh: Mesh, cells: Array) -> Array:
    from vizdask.mesh.topology import cell_centres  # planning needs no kernel

    distinct, places = np.unique(cells, return_inverse=True)
    return np.asarray(cell_centres(mesh, distinct)[places])
