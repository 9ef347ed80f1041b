"""Any of VTK's data sets as plain, checked lists of cells."""

import hashlib
from dataclasses import dataclass, field, fields, replace

import numpy as np

from vizdask._util.arrays import Array, offsets_of
from vizdask.errors import Place
from vizdask.sources.remarks import remark
from vizdask.sources.vtk import shapes
from vizdask.sources.vtk.assembly import lattice_points, numpy_of
from vizdask.sources.vtk.file_format import Vtk, damaged
from vizdask.sources.vtk.loading import Block

_MOST_LABELS = 2**31 - 1
_LEFT_OUT_CELL = 1 | 8 | 32  # another piece's, refined or blanked


@dataclass(frozen=True)
class Lists:
    offsets: Array = field(default_factory=lambda: np.zeros(1, np.int64))
    items: Array = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(cls, array: Vtk) -> "Lists":
        if array is None or not array.GetNumberOfCells():
            return cls()
        parts = array.GetOffsetsArray(), array.GetConnectivityArray()
        return cls(*(numpy_of(part).astype(np.int64, copy=False) for part in parts))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    def is_sound(self, limit: int) -> bool:
        spans = self.offsets[0] == 0 and self.offsets[-1] == len(self.items)
        inside = self.items.min(initial=0) >= 0 and self.items.max(initial=-1) < limit
        return bool(spans and inside and (self.sizes >= 0).all())


@dataclass(frozen=True)
class Cells:
    """Every cell and point keeps VTK's number. Cells that are left out have the type EMPTY."""

    points: Array
    types: Array
    corners: Lists
    faces: Lists = field(default_factory=Lists)  # the polyhedra's, as points
    faces_of_cells: Lists = field(default_factory=Lists)

    def used_points(self) -> Array:
        used = np.zeros(len(self.points), bool)
        drawn = self.types != shapes.EMPTY
        labels = self.corners.items
        used[labels if drawn.all() else labels[np.repeat(drawn, self.corners.sizes)]] = True
        return used

    def digest(self) -> str:
        digest = hashlib.sha1(usedforsecurity=False)
        for part in (getattr(self, entry.name) for entry in fields(self)):
            for array in (part.offsets, part.items) if isinstance(part, Lists) else (part,):
                digest.update(str(array.shape).encode())
                digest.update(np.ascontiguousarray(array).ravel().data)
        return digest.hexdigest()


def cells_of(block: Block) -> Cells:
    data = block.data
    if data is None:
        return Cells(np.empty((0, 3)), np.empty(0, np.uint8), Lists())
    if max(data.GetNumberOfCells(), data.GetNumberOfPoints()) > _MOST_LABELS:
        raise Place(block.path).error("a block has over 2^31 cells or points. Write it in pieces.")
    if data.IsA("vtkPointSet") and data.GetPoints() is None:
        raise damaged(block.path, "it has cells but no points")
    if data.IsA("vtkUnstructuredGrid"):
        cells = _unstructured(data)
    elif data.IsA("vtkPolyData"):
        cells = _polygonal(data)
    elif hasattr(data, "GetDimensions"):
        cells = _structured(data)
    else:
        raise Place(block.path).error(
            f"a {data.GetClassName()} cannot be drawn. Save it as an unstructured grid."
        )
    if fault := _fault(cells, data):
        raise damaged(block.path, f"in block '{block.name}', {fault}")
    cells = replace(cells, types=_drawn_types(block, cells))
    finite = np.isfinite(cells.points)
    if not finite.all() and not finite[cells.used_points()].all():
        raise damaged(block.path, f"in block '{block.name}', some coordinates are not numbers")
    return cells


def _unstructured(data: Vtk) -> Cells:
    types = data.GetCellTypes()
    return Cells(
        numpy_of(data.GetPoints().GetData()),
        np.empty(0, np.uint8) if types is None else numpy_of(types),
        Lists.of(data.GetCells()),
        Lists.of(data.GetPolyhedronFaces()),
        Lists.of(data.GetPolyhedronFaceLocations()),
    )


def _polygonal(data: Vtk) -> Cells:
    arrays = data.GetVerts(), data.GetLines(), data.GetPolys(), data.GetStrips()
    lists = [Lists.of(array) for array in arrays]
    kinds = np.array([shapes.LINE, shapes.LINE, shapes.POLYGON, shapes.STRIP], np.uint8)
    offsets = offsets_of(np.concatenate([part.sizes for part in lists]))
    corners = Lists(offsets, np.concatenate([part.items for part in lists]))
    return Cells(numpy_of(data.GetPoints().GetData()), kinds.repeat([*map(len, lists)]), corners)


def _structured(data: Vtk) -> Cells:
    extent = np.reshape(data.GetExtent(), (3, 2))
    counts = extent[:, 1] - extent[:, 0] + 1
    if data.IsA("vtkPointSet"):
        points = numpy_of(data.GetPoints().GetData())
    elif data.IsA("vtkRectilinearGrid"):
        axes = data.GetXCoordinates(), data.GetYCoordinates(), data.GetZCoordinates()
        points = lattice_points([numpy_of(axis) for axis in axes])
    else:
        matrix = np.reshape(data.GetIndexToPhysicalMatrix().GetData(), (4, 4))
        indices = lattice_points([np.arange(low, high + 1.0) for low, high in extent])
        points = indices @ matrix[:3, :3].T + matrix[:3, 3]
    if len(points) != counts.prod():
        return Cells(points, np.empty(0, np.uint8), Lists())
    strides = np.array([1, counts[0], counts[0] * counts[1]])
    firsts = lattice_points([np.arange(max(count - 1, 1)) for count in counts]) @ strides
    steps = np.zeros(1, np.int64)
    for stride in strides[counts > 1]:
        steps = np.concatenate([steps, steps + stride])
    kind = {8: shapes.VOXEL, 4: shapes.PIXEL}.get(len(steps), shapes.LINE)
    corners = Lists(np.arange(len(firsts) + 1) * len(steps), (firsts[:, None] + steps).ravel())
    return Cells(points, np.full(len(firsts), kind, np.uint8), corners)


def _fault(cells: Cells, data: Vtk) -> str | None:
    """Kernels check no bounds, so every label is checked here."""
    points, types = cells.points, cells.types
    if points.shape[1:] != (3,) or not len(types) == len(cells.corners) == data.GetNumberOfCells():
        return "the numbers of points, cells and cell types do not agree"
    if not cells.corners.is_sound(len(points)) or not cells.faces.is_sound(len(points)):
        return f"cells refer to points other than the {len(points)} that there are"
    sizes, fewest = cells.corners.sizes, shapes.FEWEST_POINTS[types]
    wrong = (sizes < fewest) | ((sizes > fewest) & (fewest > 0) & ~shapes.IS_CURVED[types])
    if wrong.any():
        return f"cell {wrong.argmax()} has the wrong number of points for its type"
    polyhedra, lists = types == shapes.POLYHEDRON, cells.faces_of_cells
    if polyhedra.any() and not (
        len(lists) == len(types)
        and lists.is_sound(len(cells.faces))
        and lists.sizes[polyhedra].all()
    ):
        return "polyhedra lack their faces"
    ghosts = (data.GetCellGhostArray(), len(types)), (data.GetPointGhostArray(), len(points))
    if any(array is not None and array.GetNumberOfValues() != count for array, count in ghosts):
        return "the marks of ghost cells are incomplete"
    return None


def _drawn_types(block: Block, cells: Cells) -> Array:
    types = cells.types.astype(np.uint8)
    if (ghosts := block.data.GetCellGhostArray()) is not None:
        types[numpy_of(ghosts) & _LEFT_OUT_CELL != 0] = shapes.EMPTY
    if (ghosts := block.data.GetPointGhostArray()) is not None:
        blanked = offsets_of((numpy_of(ghosts) & shapes.BLANKED_POINT)[cells.corners.items])
        types[np.diff(blanked[cells.corners.offsets]) > 0] = shapes.EMPTY
    if np.isin(types, shapes.UNDEFINED_PYRAMIDS).any():
        remark(f"{block.path}: Lagrange and Bézier pyramids are drawn by their corners only.")
    lost = ~(shapes.IS_SOLID | shapes.IS_SHEET)[types] & (types != shapes.EMPTY)
    if lost.any():
        kinds = np.unique(types[lost])
        what = "points or lines" if kinds.max() < 5 else f"of VTK type {', '.join(map(str, kinds))}"
        remark(f"{block.path}: {lost.sum()} cells that are {what} are left out.")
        types[lost] = shapes.EMPTY
    return types
