"""The terms of an integral: the sizes of cells and polygons, and their shares along an axis."""

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.measures import measure_faces
from vizdask.mesh.piece import Mesh
from vizdask.mesh.polygons import Polygons

STATIONS = 201  # of a running sum

_FACES_AT_ONCE = 500_000


def cell_volumes(mesh: Mesh) -> Array:
    """By Gauss's theorem. A sheet's cell has none."""
    mesh, volumes = mesh.solid(), np.zeros(mesh.cell_count)
    for first in range(0, len(mesh.owner), _FACES_AT_ONCE):
        faces = np.arange(first, min(first + _FACES_AT_ONCE, len(mesh.owner)))
        centres, areas = measure_faces(mesh.points, mesh.face_offsets, mesh.face_points, faces)
        cones = np.einsum("ij,ij->i", centres - mesh.points[0], areas) / 3
        beyond = mesh.neighbour[first : first + _FACES_AT_ONCE]
        np.add.at(volumes, mesh.owner[faces], cones)
        np.subtract.at(volumes, beyond, cones[: len(beyond)])
    return np.abs(volumes)


def polygon_integrals(polygons: Polygons, at_corners: Array) -> Array:
    """Of values that are linear on each triangle of a polygon's fan."""
    arms = polygons.corners[polygons.rims] - polygons.centres[polygons.hubs, None]
    areas = np.linalg.norm(np.cross(arms[:, 0], arms[:, 1]), axis=1) / 2
    thrice = at_corners[polygons.rims].sum(axis=1) + polygons.at_hubs(at_corners)[polygons.hubs]
    return sums_by(polygons.hubs, thrice * (areas / 3)[:, None], polygons.polygon_count)


def stations_over(coordinates: Array) -> Array:
    return np.linspace(coordinates.min(), coordinates.max(), STATIONS)


def spans(groups: Array, coordinates: Array, count: int) -> Array:
    """(2, count): the least and the greatest coordinate of each group."""
    found = np.repeat([[np.inf], [-np.inf]], count, axis=1)
    np.minimum.at(found[0], groups, coordinates)
    np.maximum.at(found[1], groups, coordinates)
    return found


def shares_along(stations: Array, extents: Array, amounts: Array) -> Array:
    """What lies between each of the evenly spaced stations and the one before it.

    Each amount is spread evenly over its extent, so that a coarse mesh gives no staircase.
    """
    count, spacing = len(stations), (stations[1] - stations[0]) or 1.0
    low, high = ((extents - stations[0]) / spacing).clip(0, count - 1)
    first, last = np.ceil(low).astype(int), np.ceil(high).astype(int)
    width = np.where(last > first, high - low, 1.0)
    at_first = np.where(last > first, (first - low) / width, 0.0)
    at_last = np.where(last > first, (high - last + 1) / width, 1.0)
    found = sums_by(first, amounts * at_first[:, None], count)
    found += sums_by(last, amounts * at_last[:, None], count)
    wide = np.flatnonzero(last > first + 1)
    each = amounts[wide] / width[wide, None]
    changes = sums_by(first[wide] + 1, each, count) - sums_by(last[wide], each, count)
    return np.asarray(found + changes.cumsum(axis=0))


def terms_of(sizes: Array, amounts: Array) -> Array:
    """For each cell or polygon: its size if it has a value, its size if not, and its amounts."""
    is_known = np.asarray(np.isfinite(amounts).all(axis=1))
    known = np.where(is_known[:, None], amounts, 0.0)
    return np.column_stack([sizes * is_known, sizes * ~is_known, known])


def sums_by(groups: Array, values: Array, count: int) -> Array:
    return np.column_stack([np.bincount(groups, column, count) for column in values.T]) + 0.0
