"""Quadratic, Lagrange and Bézier cells, subdivided into straight ones with their values."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array, offsets_of
from vizdask.errors import Place
from vizdask.sources.vtk import shapes
from vizdask.sources.vtk.assembly import array_of, grid_of, lists_of, numpy_of, points_of
from vizdask.sources.vtk.file_format import Vtk, damaged, new, text_of
from vizdask.sources.vtk.lattices import Lattice, lattice_of

_SHAPES = {
    kind: shape
    for shape, kinds in shapes.CURVED.items()
    for kind in kinds
    if kind not in shapes.UNDEFINED_PYRAMIDS
}
_IS_DIVIDED = np.isin(np.arange(shapes.TYPES), list(_SHAPES))
_QUADRATIC_SIZES = {22: 6, 34: 7, 23: 8, 28: 9, 30: 6, 24: 10, 25: 20, 29: 27, 33: 24, 26: 15}
_QUADRATIC_SIZES |= {31: 12, 32: 18, 27: 13, 37: 19}
# Complete quadratic cells, with points in the middles of their faces.
_BUBBLE_SIZES = {shapes.TRIANGLE: 7, shapes.TETRAHEDRON: 15, shapes.WEDGE: 21}
_FIRST_BEZIER = 75
_MOST_DEGREE = 16
_CELLS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class _Group:
    """Cells that are alike."""

    kind: int
    degrees: tuple[int, ...]
    cells: Array
    nodes: Array  # (cells, their points)


@dataclass(frozen=True)
class _NewPoints:
    """Those that a group is the first to need."""

    nodes: Array  # (cells, their points)
    basis: Array  # (points of the lattice, points of a cell)
    is_own: Array  # (cells, points of the lattice)
    weights: Array | None  # of each point of the mesh, if its cells are rational

    def values(self, at_nodes: Array) -> Iterator[Array]:
        for start in range(0, len(self.nodes), _CELLS_AT_ONCE):
            nodes = self.nodes[start : start + _CELLS_AT_ONCE]
            values = at_nodes[nodes].astype(np.float64)
            with np.errstate(all="ignore"):  # what is no number stays none
                if self.weights is None:
                    found = self.basis @ values
                else:
                    weights = self.weights[nodes][:, :, None]
                    found = self.basis @ (values * weights) / (self.basis @ weights)
            yield found[self.is_own[start : start + _CELLS_AT_ONCE]]


def subdivided(path: Path, data: Vtk) -> tuple[Vtk, Array | None]:
    """Also the cell that each new one is part of. Other or unsound data stays as it is."""
    if not data.IsA("vtkUnstructuredGrid") or data.GetCellTypes() is None:
        return data, None
    types = numpy_of(data.GetCellTypes())
    if not _IS_DIVIDED[types].any() or not data.GetNumberOfPoints():
        return data, None
    offsets, labels = _lists(data.GetCells())
    sizes, count = np.diff(offsets), data.GetNumberOfPoints()
    is_sound = len(sizes) == len(types) and sizes.min() >= 0 and offsets[0] == 0
    if not (is_sound and offsets[-1] == len(labels) > 0 <= labels.min() <= labels.max() < count):
        return data, None
    groups = list(_groups(path, data, types, offsets, labels))
    divisions = max(max(group.degrees) for group in groups)
    if divisions > 1 and not shapes.IS_SOLID[types].any():
        divisions *= 2  # sheets are cheap
    lattices = [lattice_of(_SHAPES[group.kind], divisions) for group in groups]
    numbered = _number_points(groups, lattices, count, divisions)

    straight = ~_IS_DIVIDED[types]
    rows: list[tuple[Array, ...]] = [(np.flatnonzero(straight), types[straight], sizes[straight])]
    corners = [labels[np.repeat(straight, sizes)]]
    added, weights = [], _mesh_array(path, data.GetPointData(), "RationalWeights", count)
    for group, lattice, (points, is_own) in zip(groups, lattices, numbered, strict=True):
        for kind, local in lattice.cells.items():
            parents = np.repeat(group.cells, len(local))
            rows.append((parents, *(np.full(len(parents), n) for n in (kind, local.shape[1]))))
            corners.append(points[:, local].ravel())
        basis = _basis(group.kind, group.nodes.shape[1], group.degrees, divisions)
        rational = weights[:, 0] if weights is not None and group.kind >= _FIRST_BEZIER else None
        added.append(_NewPoints(group.nodes, basis, is_own, rational))
    origins, new_types, new_sizes = map(np.concatenate, zip(*rows, strict=True))

    def extended(values: Array) -> Array:
        parts = [values, *(part for points in added for part in points.values(values))]
        return np.concatenate(parts, dtype=np.result_type(values, np.float32))

    grid = grid_of(
        extended(numpy_of(data.GetPoints().GetData()).astype(np.float64)),
        new_types,
        lists_of(offsets_of(new_sizes), np.concatenate(corners)),
        _polyhedra(data, origins),
    )
    for array, values in _arrays(path, data.GetCellData(), len(types)):
        _add(grid.GetCellData(), array, values[origins])
    for array, values in _arrays(path, data.GetPointData(), count):
        if array.GetName() == "vtkGhostType":
            more = grid.GetNumberOfPoints() - count
            _add(grid.GetPointData(), array, np.pad(values, ((0, more), (0, 0))))
        else:
            _add(grid.GetPointData(), array, extended(values))
    return grid, origins


def _groups(path: Path, data: Vtk, types: Array, offsets: Array, labels: Array) -> Iterator[_Group]:
    cells = np.flatnonzero(_IS_DIVIDED[types])
    given = _mesh_array(path, data.GetCellData(), "HigherOrderDegrees", len(types))
    traits = np.column_stack([types, np.diff(offsets), *([] if given is None else [given])])[cells]
    traits = np.nan_to_num(traits).astype(np.int64)
    while len(cells):
        is_alike = (traits == traits[0]).all(axis=1)
        kind, size, *stated = traits[0].tolist()
        if not (degrees := _degrees(kind, size, stated)):
            raise damaged(path, f"cell {cells[0]} has the wrong number of points for its type")
        if max(degrees) > _MOST_DEGREE:
            raise Place(path).error(
                f"cell {cells[0]} is of degree {max(degrees)}, and {_MOST_DEGREE} is the most that "
                "is drawn. Apply Tessellate in ParaView, and save that."
            )
        own = cells[is_alike]
        yield _Group(kind, degrees, own, labels[offsets[own, None] + np.arange(size)])
        cells, traits = cells[~is_alike], traits[~is_alike]


def _degrees(kind: int, size: int, stated: list[int]) -> tuple[int, ...]:
    """Along each axis. Empty if no such cell has so many points."""
    shape = _SHAPES[kind]
    if kind in _QUADRATIC_SIZES:
        return (2, 2, 2) if size == _QUADRATIC_SIZES[kind] else ()
    if size == _BUBBLE_SIZES.get(shape) and (shape != shapes.WEDGE or stated in ([], [2, 2, 2])):
        return 2, 2, 2
    candidates = [(n, n, n) for n in range(1, math.isqrt(2 * size) + 1)]
    if len(stated) == 3 and shape in (shapes.QUAD, shapes.HEXAHEDRON, shapes.WEDGE):
        p, q, r = stated
        own = {shapes.QUAD: (p, q, 1), shapes.WEDGE: (p, p, r)}.get(shape, (p, q, r))
        candidates = [own] if min(own) > 0 else candidates
    for p, q, r in candidates:
        triangle, square = math.comb(p + 2, 2), (p + 1) * (q + 1)
        sizes = {shapes.TRIANGLE: triangle, shapes.QUAD: square, shapes.WEDGE: triangle * (r + 1)}
        sizes |= {shapes.TETRAHEDRON: math.comb(p + 3, 3), shapes.HEXAHEDRON: square * (r + 1)}
        if sizes[shape] == size:
            return p, q, r
    return ()


@lru_cache(maxsize=32)
def _basis(kind: int, size: int, degrees: tuple[int, ...], divisions: int) -> Array:
    """VTK's own shape functions, at the points of the lattice."""
    lattice, labels = lattice_of(_SHAPES[kind], divisions), np.arange(size)
    grid = new("CommonDataModel", "vtkUnstructuredGrid")
    grid.SetPoints(points_of(np.zeros((size, 3))))
    grid.InsertNextCell(kind, size, labels.tolist())
    grid.GetCellData().SetHigherOrderDegrees(array_of(np.array([degrees], float), "degrees"))
    cell, places = grid.GetCell(0), lattice.places
    if cell.IsA("vtkTriQuadraticPyramid"):  # unlike the others, it is no collapsed cube
        places = lattice.blends @ np.reshape(cell.GetParametricCoords(), (-1, 3))[:5]
    basis = np.zeros((len(places), size))
    for place, row in zip(places.tolist(), basis, strict=True):
        cell.InterpolateFunctions(place, row)
    # A point of the file keeps its very position, by which pieces are joined.
    return np.where(np.abs(basis - basis.round()) < 1e-11, basis.round(), basis)


def _number_points(
    groups: list[_Group], lattices: list[Lattice], count: int, divisions: int
) -> Iterator[tuple[Array, Array]]:
    """For each group, the labels of its cells' lattice points, and which of them are new.

    Neighbours know a shared point by a hash of where it lies between their shared corners.
    """
    marks = np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64)
    keys, inner = [], [lattice.blends.max(axis=1) < 1 - 1e-9 for lattice in lattices]
    for group, lattice, is_inner in zip(groups, lattices, inner, strict=True):
        shares = (lattice.blends[is_inner] * divisions**3 * 999).round().astype(np.uint64)
        keys.append(marks[group.nodes[:, : shares.shape[1]]] @ shares.T)
    _, firsts, which = np.unique(np.concatenate(keys, axis=None), True, True)
    is_first = np.zeros(len(which), bool)
    is_first[firsts] = True
    numbers, start = (count - 1 + np.cumsum(is_first))[firsts][which], 0
    for group, lattice, is_inner, own in zip(groups, lattices, inner, keys, strict=True):
        span, start = slice(start, start + own.size), start + own.size
        points = group.nodes[:, lattice.blends.argmax(axis=1)].astype(np.int64)
        is_own = np.zeros(points.shape, bool)
        points[:, is_inner] = numbers[span].reshape(own.shape)
        is_own[:, is_inner] = is_first[span].reshape(own.shape)
        yield points, is_own


def _polyhedra(data: Vtk, origins: Array) -> tuple[Vtk, Vtk] | None:
    sides = data.GetPolyhedronFaceLocations()
    if sides is None or sides.GetNumberOfCells() != data.GetNumberOfCells():
        return None
    offsets, faces = _lists(sides)
    return lists_of(offsets_of(np.diff(offsets)[origins]), faces), data.GetPolyhedronFaces()


def _lists(lists: Vtk) -> tuple[Array, Array]:
    return numpy_of(lists.GetOffsetsArray()), numpy_of(lists.GetConnectivityArray())


def _rows(path: Path, array: Vtk, count: int) -> Array:
    if (found := array.GetNumberOfTuples()) != count:
        raise damaged(path, f"'{text_of(array.GetName())}' has {found} values, and not {count}")
    return numpy_of(array).reshape(count, -1)


def _mesh_array(path: Path, table: Vtk, role: str, count: int) -> Array | None:
    array = getattr(table, f"Get{role}")()
    array = table.GetArray(role) if array is None else array
    return None if array is None else _rows(path, array, count)


def _arrays(path: Path, table: Vtk, count: int) -> Iterator[tuple[Vtk, Array]]:
    of_mesh = table.GetHigherOrderDegrees(), table.GetRationalWeights()
    for array in map(table.GetArray, range(table.GetNumberOfArrays())):
        if array is not None and array.GetName() and not any(array is own for own in of_mesh):
            yield array, _rows(path, array, count)


def _add(table: Vtk, like: Vtk, values: Array) -> None:
    array = array_of(values, like.GetName())
    array.CopyComponentNames(like)
    table.AddArray(array)
