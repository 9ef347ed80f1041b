"""Geometry with its values, as files that ParaView opens."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.polygons import Polygons

_VTK_ORDER = {6: [0, 3, 5, 1, 4, 2]}  # of a symmetric tensor


class Exported(NamedTuple):
    polygons: Polygons
    values: Array  # at the corners if it is smooth, else on the polygons
    smooth: bool
    is_surface: bool  # else lines, or points


def as_cells(part: Exported) -> tuple[Array, Array, Array]:
    """Its vertices; the corners of its triangles, lines or points; and the values on either."""
    polygons, values, smooth, is_surface = part
    vertices, corners = polygons.triangles() if is_surface else (polygons.corners, polygons.rims)
    if is_surface:
        values = np.vstack([values, polygons.at_hubs(values)]) if smooth else values[polygons.hubs]
    elif np.array_equal(*corners.T):
        corners = corners[:, :1]
    return vertices, corners, values


def _poly_data(name: str, part: Exported) -> Any:
    from vtkmodules.util.numpy_support import numpy_to_vtk  # VTK is slow to import
    from vtkmodules.vtkCommonCore import vtkPoints
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData

    vertices, corners, values = as_cells(part)
    data, points, cells = vtkPolyData(), vtkPoints(), vtkCellArray()
    points.SetData(numpy_to_vtk(vertices, deep=True))
    cells.SetData(corners.shape[1], numpy_to_vtk(corners.ravel(), deep=True))
    data.SetPoints(points)
    (data.SetVerts, data.SetLines, data.SetPolys)[corners.shape[1] - 1](cells)
    columns = values[:, _VTK_ORDER.get(values.shape[1], slice(None))]
    array = numpy_to_vtk(np.ascontiguousarray(columns, np.float32), deep=True)
    array.SetName(name)
    (data.GetPointData() if part.smooth else data.GetCellData()).AddArray(array)
    return data


def write_vtp(path: Path, name: str, parts: Sequence[Exported]) -> None:
    """Surfaces become the triangles that we draw."""
    from vtkmodules.vtkFiltersCore import vtkAppendPolyData
    from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

    parts = [part for part in parts if len(part.values)] or parts[:1]
    if len({part.smooth for part in parts}) > 1:  # one array must serve all
        parts = [part if part.smooth else _with_own_corners(part) for part in parts]
    data, *others = (_poly_data(name, part) for part in parts)
    if others:
        joiner = vtkAppendPolyData()
        for each in (data, *others):
            joiner.AddInputData(each)
        joiner.Update()
        data = joiner.GetOutput()
    writer = vtkXMLPolyDataWriter()
    writer.SetInputData(data)
    writer.SetDataModeToBinary()
    writer.SetCompressionLevel(1)
    writer.WriteToOutputStringOn()  # so that a full disk is Python's error
    writer.Write()
    path.write_text(writer.GetOutputString(), encoding="utf-8")


def _with_own_corners(part: Exported) -> Exported:
    polygons = part.polygons
    pairs = polygons.hubs[:, None] * np.int64(len(polygons.corners)) + polygons.rims
    keys, rims = np.unique(pairs, return_inverse=True)
    hubs, corners = np.divmod(keys, len(polygons.corners))
    apart = Polygons(polygons.corners[corners], rims.reshape(-1, 2).astype(np.int32), polygons.hubs)
    return Exported(apart, part.values[hubs], smooth=True, is_surface=True)


def write_pvd(path: Path, files: Iterable[tuple[float, str]]) -> None:
    """Each file has its time, and its path from the folder of this one."""
    root = ElementTree.Element("VTKFile", type="Collection", version="1.0")
    collection = ElementTree.SubElement(root, "Collection")
    for time, name in files:
        ElementTree.SubElement(collection, "DataSet", timestep=repr(time), part="0", file=name)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
