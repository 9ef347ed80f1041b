"""Overset meshes: which lies on top, and which cells the solver has cut out."""

from functools import lru_cache

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.piece import Mesh
from vizdask.sources.openfoam.patches import read_patches
from vizdask.sources.openfoam.syntax.files import File

CELL_TYPES, ZONES = "cellTypes", "zoneID"  # fields that the solver writes at every step
HOLE = 2


def is_overset(boundary: File) -> bool:
    return _is_overset(boundary, boundary.stamp())


@lru_cache(maxsize=4096)
def _is_overset(boundary: File, stamp: object) -> bool:
    """Every rank lists every patch, with or without faces."""
    return any(p.kind == "other" and "overset" in p.groups for p in read_patches(boundary))


def overlay_of(mesh: Mesh, zones: Array, is_hole: Array) -> Array:
    """For each point, from the zone of each cell. Meshes share no points.

    Blank cells of an upper mesh go to the bottom, so that they hide no other mesh's values.
    """
    levels = np.nan_to_num(zones).round().clip(0, np.iinfo(np.int8).max).astype(np.int8)
    overlay = np.zeros(len(mesh.points), np.int8)
    overlay[mesh.face_points] = levels[mesh.owner].repeat(np.diff(mesh.face_offsets))
    if (is_hole := is_hole & (levels > 0)).any():
        overlay[_points_of(mesh, _cells_at(mesh, _points_of(mesh, is_hole)))] = -1
    return overlay


def _points_of(mesh: Mesh, cells: Array) -> Array:
    """This and `_cells_at` take and give masks."""
    faces, points = cells[mesh.owner], np.zeros(len(mesh.points), bool)
    faces[: len(mesh.neighbour)] |= cells[mesh.neighbour]
    points[mesh.face_points[faces.repeat(np.diff(mesh.face_offsets))]] = True
    return points


def _cells_at(mesh: Mesh, points: Array) -> Array:
    faces = np.logical_or.reduceat(points[mesh.face_points], mesh.face_offsets[:-1])
    cells = np.zeros(mesh.cell_count, bool)
    cells[mesh.owner[faces]] = cells[mesh.neighbour[faces[: len(mesh.neighbour)]]] = True
    return cells
