"""VTK's data sets from arrays, for the formats that we parse ourselves."""

import numpy as np

from vizdask._util.arrays import Array, distinct, offsets_of
from vizdask.mesh.piece import Association
from vizdask.sources.vtk.file_format import Vtk, new

Rows = tuple[Array, Array]  # the length of each row, and the items of all


def vtk_array(values: Array) -> Vtk:
    from vtkmodules.util.numpy_support import numpy_to_vtk

    return numpy_to_vtk(np.ascontiguousarray(values, values.dtype.newbyteorder("=")), deep=True)


def add_field(data: Vtk, association: Association, name: str, values: Array) -> None:
    array = vtk_array(values)
    array.SetName(name)
    (data.GetCellData() if association == "cell" else data.GetPointData()).AddArray(array)


def structured_grid(shape: tuple[int, ...], points: Array) -> Vtk:
    data = _with_points("vtkStructuredGrid", points)
    data.SetDimensions(*shape)
    return data


def unstructured_grid(
    points: Array, types: Array, corners: Rows, faces: Rows | None = None, sides: Rows | None = None
) -> Vtk:
    """Polyhedra also need `faces`, as points, and for every cell its `sides`, as faces."""
    data, kinds = _with_points("vtkUnstructuredGrid", points), vtk_array(types.astype(np.uint8))
    if faces is None or sides is None:
        data.SetCells(kinds, _cell_array(corners))
    else:
        data.SetPolyhedralCells(kinds, *map(_cell_array, (corners, sides, faces)))
    return data


def corners_of_polyhedra(faces: Rows, sides: Rows, point_count: int) -> Rows:
    sizes, firsts = faces[0][sides[1]], offsets_of(faces[0])[sides[1]]
    starts = offsets_of(sizes)
    points = faces[1][np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(sizes)]
    cells = np.arange(len(sides[0])).repeat(sides[0]).repeat(sizes)
    cells, points = np.divmod(distinct(cells * point_count + points), max(point_count, 1))
    return np.bincount(cells, minlength=len(sides[0])), points


def _with_points(kind: str, positions: Array) -> Vtk:
    data, points = new("CommonDataModel", kind), new("CommonCore", "vtkPoints")
    points.SetData(vtk_array(positions))
    data.SetPoints(points)
    return data


def _cell_array(rows: Rows) -> Vtk:
    cells = new("CommonDataModel", "vtkCellArray")
    cells.SetData(vtk_array(offsets_of(rows[0])), vtk_array(rows[1].astype(np.int64, copy=False)))
    return cells
