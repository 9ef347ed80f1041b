"""XDMF's Topology and Geometry, as VTK's data sets."""

import math
import re

import numpy as np

from vizdask._util.arrays import Array, offsets_of
from vizdask.sources.vtk.assembly import array_of, grid_of, lists_of, points_of
from vizdask.sources.vtk.file_format import Vtk, new
from vizdask.sources.vtk.formats.xdmf.document import Document, Element, setting
from vizdask.sources.vtk.formats.xdmf.items import Items, dimensions
from vizdask.sources.vtk.shapes import POLYHEDRON

# XDMF's number for each, VTK's, and the points of a cell: 0 if each cell says how many.
_CELLS = {
    "polyvertex": (1, 2, 0),
    "polyline": (2, 4, 0),
    "polygon": (3, 7, 0),
    "triangle": (4, 5, 3),
    "quadrilateral": (5, 9, 4),
    "tetrahedron": (6, 10, 4),
    "pyramid": (7, 14, 5),
    "wedge": (8, 13, 6),
    "hexahedron": (9, 12, 8),
    "polyhedron": (16, POLYHEDRON, -1),
    "edge_3": (34, 21, 3),
    "quadrilateral_9": (35, 28, 9),
    "triangle_6": (36, 22, 6),
    "quadrilateral_8": (37, 23, 8),
    "tetrahedron_10": (38, 24, 10),
    "pyramid_13": (39, 27, 13),
    "wedge_15": (40, 26, 15),
    "wedge_18": (41, 32, 18),
    "hexahedron_20": (48, 25, 20),
    "hexahedron_24": (49, 33, 24),
    "hexahedron_27": (50, 29, 27),
}
_LONG_NAMES = {
    "tri": "triangle",
    "quad": "quadrilateral",
    "tet": "tetrahedron",
    "hex": "hexahedron",
}
_UNKNOWN = -2
_VTK_TYPES, _SIZES = np.zeros(64, np.uint8), np.full(64, _UNKNOWN)
for _number, _kind, _size in _CELLS.values():
    _VTK_TYPES[_number], _SIZES[_number] = _kind, _size
_MOST_POINTS = 2**31 - 1


class MeshReader:
    def __init__(self, document: Document, items: Items, topology: Element, geometry: Element):
        self._document, self._items = document, items
        self._topology, self._geometry = topology, geometry
        self._layout = setting(geometry, "GeometryType", "Type", default="xyz")

    def read(self) -> Vtk:
        kind = setting(self._topology, "TopologyType", "Type")
        if not re.fullmatch(r"([23]d)?(s|rect|corect)mesh", kind):
            short, bar, count = kind.partition("_")
            return self._unstructured(_LONG_NAMES.get(short, short) + bar + count)
        # The fastest axis is listed last, and is x also in two dimensions.
        counts = dimensions(self._document, self._topology, "NumberOfElements")[::-1]
        if not 2 <= len(counts) <= 3 or not 0 < math.prod(counts) <= _MOST_POINTS:
            raise self._document.damaged(self._topology, "its dimensions are no mesh's")
        counts = (*counts, 1)[:3]
        if self._layout.startswith(("origin", "vx")):
            data = new("CommonDataModel", "vtkRectilinearGrid")
            for name, axis in zip("XYZ", self._axes(kind, counts), strict=True):
                getattr(data, f"Set{name}Coordinates")(array_of(axis))
        else:
            data, points = new("CommonDataModel", "vtkStructuredGrid"), self._points()
            if len(points) != math.prod(counts):
                cause = f"it has {len(points)} points for a mesh of {math.prod(counts)}"
                raise self._document.damaged(self._geometry, cause)
            data.SetPoints(points_of(points))
        data.SetDimensions(*counts)
        return data

    def _arrays(self) -> list[Array]:
        parts = self._document.children(self._geometry, "DataItem")
        return [self._items.values(part).astype(np.float64, copy=False).ravel() for part in parts]

    def _axes(self, kind: str, counts: tuple[int, ...]) -> list[Array]:
        arrays = self._arrays()
        if self._layout.startswith("vx"):
            axes = [*arrays, np.zeros(1)][:3]
        elif len(arrays) == 2 and all(len(array) in (2, 3) for array in arrays):
            # As in ParaView, a CoRectMesh gives its origin and spacing in the order z, y, x.
            turn = -1 if "corect" in kind else 1
            origin, spacing = ([*array[::turn], 0.0] for array in arrays)
            axes = [origin[a] + spacing[a] * np.arange(count) for a, count in enumerate(counts)]
        else:
            axes = []
        if len(axes) < 3 or any(len(axis) < n for axis, n in zip(axes, counts, strict=True)):
            cause = f"its axes do not fit a mesh of {' × '.join(map(str, counts))} points"
            raise self._document.damaged(self._geometry, cause)
        return [axis[:count] for axis, count in zip(axes, counts, strict=True)]

    def _points(self) -> Array:
        if self._layout not in ("xyz", "xy", "x_y_z", "x_y"):
            raise self._document.refusal(self._geometry, f"geometry '{self._layout}' for this mesh")
        arrays, width = self._arrays(), len(self._layout.replace("_", ""))
        try:
            if "_" not in self._layout:
                (joined,) = arrays
                arrays = list(joined.reshape(-1, width).T)
            elif len(arrays) == 1:
                arrays = list(arrays[0].reshape(width, -1))
            if len(arrays) < width:
                raise ValueError
            points = np.stack([*arrays[:width], np.zeros_like(arrays[0])][:3], axis=1)
            origin = [float(word) for word in setting(self._geometry, "Origin").split()]
            points[:, : len(origin)] += origin
        except ValueError:
            cause = f"its values are not those of points in {width} dimensions"
            raise self._document.damaged(self._geometry, cause) from None
        return points

    def _unstructured(self, kind: str) -> Vtk:
        topology = self._topology
        if kind not in (*_CELLS, "mixed"):
            raise self._document.refusal(topology, f"topology '{kind}'")
        points, item = self._points(), self._document.child(topology, "DataItem")
        labels = np.arange(len(points)) if item is None else self._items.whole_numbers(item)
        base = self._count("BaseOffset", "Offset")
        if kind in ("mixed", "polyhedron"):
            return self._mixed(points, labels.ravel(), base, kind == "polyhedron")
        _, vtk_type, size = _CELLS[kind]
        size = size or self._count("NodesPerElement") or (labels.shape[1:] or (1,))[-1]
        stated = dimensions(self._document, topology, "NumberOfElements")
        count = stated[0] if len(stated) == 1 else labels.size // max(size, 1)
        if labels.size < count * size or not size or (labels.size % size and not stated):
            cause = f"it has {labels.size} labels for {count} cells of {size} points"
            raise self._document.damaged(topology, cause)
        if labels.ndim == 2 and len(labels) == count and labels.shape[1] != size:
            cause = f"its cells have {labels.shape[1]} points, and their type has {size}"
            raise self._document.damaged(topology, cause)
        rows = labels.ravel()[: count * size].reshape(count, size)
        if order := setting(topology, "Order").split():
            if len(order) != size or set(order) != set(map(str, range(size))):
                raise self._document.damaged(topology, "its Order does not fit its cells")
            rows = rows[:, [*map(int, order)]]
        corners = lists_of(np.arange(count + 1) * size, rows.ravel() - base if base else rows)
        return grid_of(points, np.full(count, vtk_type, np.uint8), corners)

    def _count(self, *names: str) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", text := setting(self._topology, *names, default="0")):
            raise self._document.damaged(self._topology, f"its {names[0]} is not a whole number")
        return int(text)

    def _mixed(self, points: Array, stream: Array, base: int, are_polyhedra: bool) -> Vtk:
        first = int(stream[0]) if len(stream) and not are_polyhedra else 0
        size = int(_SIZES[first]) if 0 <= first < len(_SIZES) else _UNKNOWN
        if size > 0 and not len(stream) % (size + 1) and (stream[:: size + 1] == first).all():
            rows = stream.reshape(-1, size + 1)
            corners = lists_of(np.arange(len(rows) + 1) * size, rows[:, 1:].ravel() - base)
            return grid_of(points, _VTK_TYPES[rows[:, 0]], corners)
        from vizdask.sources.vtk.formats.xdmf import mixed  # other meshes need no kernel

        roles = np.zeros(len(stream), np.uint8)
        stream = np.require(stream, requirements=["C", "W"])
        if (end := mixed.mark(stream, _SIZES, are_polyhedra, roles)) < len(stream):
            cause = f"its list of cells is cut short or has an unknown type, at number {end + 1}"
            raise self._document.damaged(self._topology, cause)
        starts = np.flatnonzero(roles & mixed.CELL)
        types = np.full(len(starts), POLYHEDRON) if are_polyhedra else _VTK_TYPES[stream[starts]]

        def lists(firsts: Array, is_item: Array) -> Array:
            return offsets_of(is_item).take(np.append(firsts, len(stream)))

        # A polyhedron's own points are those of all its faces.
        is_point, is_face = roles & mixed.POINT != 0, roles & mixed.FACE != 0
        corners = lists_of(lists(starts, is_point), stream[is_point] - base)
        if not is_face.any():
            return grid_of(points, types, corners)
        of_face = roles & mixed.OF_FACE != 0
        sides = lists_of(lists(starts, is_face), np.arange(is_face.sum()))
        faces = lists_of(lists(np.flatnonzero(is_face), of_face), stream[of_face] - base)
        return grid_of(points, types, corners, (sides, faces))
