"""Geometry with its values, as files that ParaView opens."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.polygons import Polygons

_VTK_ORDER = {6: [0, 3, 5, 1, 4, 2]}  # of a symmetric tensor


def write_vtp(path: Path, polygons: Polygons, name: str, values: Array, smooth: bool) -> None:
    """As the triangles that we draw. `values` are those of the corners, or of the polygons."""
    from vtkmodules.util.numpy_support import numpy_to_vtk  # VTK is slow to import
    from vtkmodules.vtkCommonCore import vtkPoints
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
    from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

    vertices, triangles = polygons.triangles()
    values = np.concatenate([values, polygons.at_hubs(values)]) if smooth else values[polygons.hubs]
    data, points, cells = vtkPolyData(), vtkPoints(), vtkCellArray()
    points.SetData(numpy_to_vtk(vertices, deep=True))
    cells.SetData(3, numpy_to_vtk(triangles.ravel(), deep=True))
    data.SetPoints(points)
    data.SetPolys(cells)
    columns = values[:, _VTK_ORDER.get(values.shape[1], slice(None))]
    array = numpy_to_vtk(np.ascontiguousarray(columns, np.float32), deep=True)
    array.SetName(name)
    (data.GetPointData() if smooth else data.GetCellData()).AddArray(array)
    writer = vtkXMLPolyDataWriter()
    writer.SetInputData(data)
    writer.SetDataModeToBinary()
    writer.SetCompressionLevel(1)
    writer.WriteToOutputStringOn()  # so that a full disk is Python's error
    writer.Write()
    path.write_text(writer.GetOutputString(), encoding="utf-8")


def write_pvd(path: Path, files: Iterable[tuple[float, str]]) -> None:
    """Each file has its time, and its path from the folder of this one."""
    root = ElementTree.Element("VTKFile", type="Collection", version="1.0")
    collection = ElementTree.SubElement(root, "Collection")
    for time, name in files:
        ElementTree.SubElement(collection, "DataSet", timestep=repr(time), part="0", file=name)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
