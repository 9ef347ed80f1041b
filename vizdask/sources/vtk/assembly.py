"""VTK's data sets from NumPy's arrays, and its arrays as NumPy's."""

import numpy as np

from vizdask._util.arrays import Array, distinct, offsets_of
from vizdask.mesh.piece import Association
from vizdask.sources.vtk.file_format import Vtk, new

Rows = tuple[Array, Array]  # the length of each row, and the items of all


def array_of(values: Array, name: str = "") -> Vtk:
    from vtkmodules.util.numpy_support import numpy_to_vtk

    dtype = values.dtype.newbyteorder("=")
    if dtype.kind == "f":  # HDF5 also has half and extended precision, which VTK lacks
        dtype = np.dtype(f"f{min(max(dtype.itemsize, 4), 8)}")
    array = numpy_to_vtk(np.ascontiguousarray(values, dtype))
    array.SetName(name)
    return array


def numpy_of(array: Vtk) -> Array:
    from vtkmodules.util.numpy_support import vtk_to_numpy

    if array.IsA("vtkBitArray"):
        bits, array = array, array.CreateDataArray(3)  # bytes
        array.DeepCopy(bits)
    return np.asarray(vtk_to_numpy(array))


def add_field(data: Vtk, association: Association, name: str, values: Array) -> None:
    table = data.GetCellData() if association == "cell" else data.GetPointData()
    table.AddArray(array_of(values, name))


def points_of(positions: Array) -> Vtk:
    points = new("CommonCore", "vtkPoints")
    points.SetData(array_of(positions))
    return points


def lattice_points(axes: list[Array]) -> Array:
    """All combinations, with the first axis running fastest."""
    grids = np.meshgrid(*axes[::-1], indexing="ij", copy=False)
    return np.stack(grids[::-1], axis=-1).reshape(-1, 3)


def lists_of(offsets: Array, items: Array) -> Vtk:
    lists = new("CommonDataModel", "vtkCellArray")
    arrays = [new("CommonCore", "vtkTypeInt64Array") for _ in range(2)]
    for array, values in zip(arrays, (offsets, items), strict=True):
        # Arrays of just this class are kept as they are, so their memory need not be copied.
        array._numpy_reference = labels = np.ascontiguousarray(values, np.int64)
        array.SetVoidArray(labels, labels.size, 1)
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


def structured_grid(shape: tuple[int, ...], positions: Array) -> Vtk:
    grid = new("CommonDataModel", "vtkStructuredGrid")
    grid.SetDimensions(*shape)
    grid.SetPoints(points_of(positions))
    return grid


def unstructured_grid(
    points: Array, types: Array, corners: Rows, faces: Rows | None = None, sides: Rows | None = None
) -> Vtk:
    """Polyhedra also need `faces`, as points, and for every cell its `sides`, as faces."""
    polyhedra = (_lists(sides), _lists(faces)) if faces and sides else None
    return grid_of(points, types, _lists(corners), polyhedra)


def corners_of_polyhedra(faces: Rows, sides: Rows, point_count: int) -> Rows:
    sizes, firsts = faces[0][sides[1]], offsets_of(faces[0])[sides[1]]
    starts = offsets_of(sizes)
    points = faces[1][np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(sizes)]
    cells = np.arange(len(sides[0])).repeat(sides[0]).repeat(sizes)
    cells, points = np.divmod(distinct(cells * point_count + points), max(point_count, 1))
    return np.bincount(cells, minlength=len(sides[0])), points


def _lists(rows: Rows) -> Vtk:
    return lists_of(offsets_of(rows[0]), rows[1])
