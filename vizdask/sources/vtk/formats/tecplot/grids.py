"""A zone's points and lists as a data set of VTK's."""

import numpy as np

from vizdask._util.arrays import Array, offsets_of
from vizdask.errors import Place
from vizdask.sources.vtk import shapes
from vizdask.sources.vtk.assembly import (
    corners_of_polyhedra,
    structured_grid,
    unstructured_grid,
)
from vizdask.sources.vtk.file_format import Vtk
from vizdask.sources.vtk.formats.tecplot.zones import CORNERS, TecplotFile, Zone

_TYPES = {
    "lineseg": shapes.LINE,
    "triangle": shapes.TRIANGLE,
    "quadrilateral": shapes.QUAD,
    "tetrahedron": shapes.TETRAHEDRON,
    "brick": shapes.HEXAHEDRON,
    "polygon": shapes.POLYGON,
    "polyhedron": shapes.POLYHEDRON,
}


def grid_of(file: TecplotFile, zone: Zone, points: Array, lists: list[Array]) -> Vtk:
    if zone.kind == "ordered":
        return structured_grid(zone.shape, points)
    labels = lists[0] if zone.kind in CORNERS else lists[1]
    if labels.min(initial=0) < 0 or labels.max(initial=0) >= zone.points:
        raise file.fault(zone, f"cells refer to points other than the {zone.points} that it has")
    if zone.kind in CORNERS:
        sizes = np.full(zone.cells, CORNERS[zone.kind])
        return unstructured_grid(points, np.full(zone.cells, _TYPES[zone.kind]), (sizes, labels))
    # A face has a cell on its left and its right. A negative one is none, or another zone's.
    sizes, owners = lists[0], np.concatenate(lists[2:])
    if owners.max(initial=0) >= zone.cells or len(owners) < zone.cells:
        raise file.fault(zone, f"the faces are not those of {zone.cells} cells")
    order = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
    sides = np.bincount(owners[order], minlength=zone.cells), order % (len(owners) // 2)
    types = np.full(zone.cells, _TYPES[zone.kind])
    if zone.kind == "polygon":
        rings = _rings(file, zone, sides[0], labels.reshape(-1, 2)[sides[1]].ravel())
        return unstructured_grid(points, types, (sides[0], rings))
    if sizes.min() < 0 or sizes.sum() != len(labels):
        raise file.fault(zone, "the faces' sizes do not add up to TOTALNUMFACENODES")
    corners = corners_of_polyhedra((sizes, labels), sides, zone.points)
    return unstructured_grid(points, types, corners, (sizes, labels), sides)


def _rings(file: TecplotFile, zone: Zone, sizes: Array, ends: Array) -> Array:
    """Joins the edges of each polygon, whichever way they run. `ends` has two points for each."""
    keys = np.arange(len(sizes)).repeat(2 * sizes) * zone.points + ends
    one, other = np.argsort(keys, kind="stable").reshape(-1, 2).T
    if (keys[one] != keys[other]).any():
        raise file.fault(zone, "the edges of a polygon do not close")
    onward = np.empty_like(ends)
    onward[one ^ 1], onward[other ^ 1] = other, one
    firsts = offsets_of(sizes)[:-1][sizes > 0]
    rings, places, lasts, at = np.empty(sizes.sum(), np.int64), firsts, sizes.cumsum(), 2 * firsts
    lasts, visited = lasts[sizes > 0], np.zeros(len(rings), bool)
    while len(places):
        rings[places], visited[at // 2] = ends[at], True
        is_open = places + 1 < lasts
        places, lasts, at = places[is_open] + 1, lasts[is_open], onward[at[is_open]]
    if not visited.all():
        raise Place(file.path).error(
            f"in zone {zone.number + 1}, a polygon has a hole. Export it with triangles."
        )
    return rings
