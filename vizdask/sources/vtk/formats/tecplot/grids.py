"""A zone's points and lists as a data set of VTK's."""

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import Place
from vizdask.sources.vtk import shapes
from vizdask.sources.vtk.assembly import (
    corners_of_polyhedra,
    structured_grid,
    unstructured_grid,
)
from vizdask.sources.vtk.file_format import Vtk
from vizdask.sources.vtk.formats.rings import polygons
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
        edges = labels.reshape(-1, 2)[sides[1]]
        rings, faults = polygons(edges, owners[order], zone.cells)
        if len(faults):
            raise Place(file.path).error(
                f"in zone {zone.number + 1}, polygon {faults[0] + 1} is not closed, or has a hole. "
                "Export it with triangles."
            )
        return unstructured_grid(points, types, (sides[0], rings.nodes))
    if sizes.min() < 0 or sizes.sum() != len(labels):
        raise file.fault(zone, "the faces' sizes do not add up to TOTALNUMFACENODES")
    corners = corners_of_polyhedra((sizes, labels), sides, zone.points)
    return unstructured_grid(points, types, corners, (sizes, labels), sides)
