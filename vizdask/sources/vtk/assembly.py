"""VTK's data sets from NumPy's arrays."""

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.vtk.file_format import Vtk, new


def array_of(values: Array, name: str = "") -> Vtk:
    from vtkmodules.util.numpy_support import numpy_to_vtk

    array = numpy_to_vtk(np.ascontiguousarray(values, values.dtype.newbyteorder("=")))
    array.SetName(name)
    return array


def points_of(positions: Array) -> Vtk:
    points = new("CommonCore", "vtkPoints")
    points.SetData(array_of(positions))
    return points


def lists_of(offsets: Array, items: Array) -> Vtk:
    lists = new("CommonDataModel", "vtkCellArray")
    arrays = [new("CommonCore", "vtkTypeInt64Array") for _ in range(2)]
    for array, values in zip(arrays, (offsets, items), strict=True):
        array.DeepCopy(array_of(values.astype(np.int64, copy=False)))
    lists.SetData(*arrays)
    return lists


def grid_of(
    positions: Array, types: Array, corners: Vtk, polyhedra: tuple[Vtk, Vtk] | None = None
) -> Vtk:
    """`polyhedra` lists each cell's faces, and each face's points."""
    grid = new("CommonDataModel", "vtkUnstructuredGrid")
    grid.SetPoints(points_of(positions))
    kinds = array_of(types.astype(np.uint8, copy=False))
    grid.SetPolyhedralCells(kinds, corners, *(polyhedra or (None, None)))
    return grid
