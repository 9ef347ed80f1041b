"""Outer faces of a block that lie against another's. Many formats do not mark them."""

from collections.abc import Iterable, Iterator

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.piece import Mesh, Patch
from vizdask.mesh.seams import Border, SharedPoints
from vizdask.mesh.topology import face_surroundings

Interface = tuple[Patch, Array]  # what lies beyond some faces, and those faces


def interfaces(own: Border, others: Iterable[Border], quantum: float) -> Iterator[Interface]:
    """Of a border of patches. Both sides of a face must have the same corners."""
    known = SharedPoints(own.positions, np.arange(len(own.positions)), quantum)
    salts = np.random.default_rng(0).integers(2**64, size=(2, len(own.positions)), dtype=np.uint64)
    faces, (keys, _) = own.around.selection.faces, _keys(own, known, salts)
    for other in others:
        selection, (same_way, turned) = other.around.selection, _keys(other, known, salts)
        for patch in selection.patches:
            places = selection.faces_in(patch)
            # A sheet may face either way. Faces of cells that overlap turn the same way.
            ways = (turned, same_way) if patch.kind == "sheet" else (turned,)
            theirs = np.concatenate([way[places] for way in ways])
            if len(theirs := theirs[theirs != 0]):
                yield patch, faces[np.isin(keys, theirs)]


def cut_faces(mesh: Mesh, patch: Patch, quantum: float) -> Array:
    """Those that lie against others of the same patch."""
    faces = mesh.faces_of([patch])
    polygons, _, _, around = face_surroundings(mesh, 0, faces, np.zeros(len(faces), int))
    border = Border(polygons.corners, around)
    found = (inner for _, inner in interfaces(border, [border], quantum))
    return np.concatenate([np.empty(0, np.int64), *found])


def _keys(border: Border, known: SharedPoints, salts: Array) -> Array:
    """A hash of each face's edges, and of those edges reversed. 0 if a corner is unknown."""
    around = border.around
    points = known.rows_at(border.positions)[around.rows]
    faces = around.columns - len(around.selection.cells)
    keys = np.zeros((2, len(around.selection.faces)), np.uint64)
    is_whole = (np.bincount(faces, points < 0) == 0)[faces]
    points, faces = points[is_whole], faces[is_whole]
    firsts = np.flatnonzero(np.diff(faces, prepend=-1))
    following = np.roll(points, -1)
    following[np.roll(firsts, -1) - 1] = points[firsts]
    np.add.at(keys[0], faces, salts[0, points] * salts[1, following])
    np.add.at(keys[1], faces, salts[0, following] * salts[1, points])
    return keys
