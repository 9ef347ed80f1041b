"""One piece's part of an integral over the volume."""

import functools
from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.threads import SharedCache
from vizdask.extractors.cell_sums import CellSums
from vizdask.extractors.geometry import Part
from vizdask.extractors.indexed_mesh import IndexedMesh
from vizdask.fields.evaluation import Location, evaluate, location_of
from vizdask.fields.formula import Expression
from vizdask.mesh import sums
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.sparse import SparseMatrix
from vizdask.mesh.stencil import Stencil
from vizdask.mesh.topology import points_of_cells, selection_of
from vizdask.sources.model import Step

_NO_VALUES = Stencil((), SparseMatrix.picking(np.empty(0)))


class _Placed(NamedTuple):
    """The cells on one copy of the model."""

    volumes: Array  # within the box
    extents: Array | None  # along the axis


class SummedCells:
    def __init__(self, indexed: IndexedMesh, number: int, wanted: CellSums) -> None:
        self._wanted, self._associations = wanted, indexed.reader.associations
        self._stations = sums.stations_over(wanted.extent(indexed.index.bounds))
        volumes = sums.cell_volumes(mesh := indexed.load(number).mesh.solid())
        self._volumes = volumes[cells := np.flatnonzero(volumes)]
        if not len(cells):
            return
        selections = {"cell": selection_of(mesh, number, cells, np.empty(0, np.int64))[0]}
        self._points, fields = mesh.points, wanted.followed.fields
        has_points = "point" in map(self._associations.get, fields)
        if has_points or wanted.box or wanted.axis is not None:
            self._labels, self._cells = points_of_cells(mesh, cells)
        if has_points:
            selections["point"], rows = mesh.point_selection(number, np.arange(len(mesh.points)))
            self._from_points = SparseMatrix.averaging(self._cells, rows[self._labels])
        self._placed_copies = SharedCache[_Placed](2)  # a model may have hundreds
        self._fields = {f: indexed.field(f, selections[self._associations[f]]) for f in fields}

    def parts(self, step: Step) -> list[Part]:
        """One, with the terms that fall to each station. Its corners hold the stations' numbers."""
        if not len(self._volumes):
            return []
        read = functools.cache(lambda field: self._fields[field](step))

        def in_cells(expression: Expression) -> Array:
            values = evaluate(
                expression, self._associations, step.time, lambda f, _: read(f), self._to_cells
            )
            return self._to_cells(values, location_of(expression, self._associations))

        shares = []
        for copy, integrand in enumerate(self._wanted.integrand):
            volumes, extents = self._placed_copies.get(copy, functools.partial(self._place, copy))
            for condition in self._wanted.conditions:
                volumes = volumes * (in_cells(condition[copy])[:, 0] > 0)
            with np.errstate(invalid="ignore"):
                terms = sums.terms_of(volumes, volumes[:, None] * in_cells(integrand))
            shares.append(
                terms.sum(axis=0, keepdims=True)
                if extents is None
                else sums.shares_along(self._stations, extents, terms)
            )
        total = np.sum(shares, axis=0)
        filled = np.flatnonzero(total[:, :2].any(axis=1) | (np.arange(len(total)) == 0))
        polygons = Polygons.of_points(filled[:, None] * np.ones(3))
        return [Part(polygons, {"cell": _NO_VALUES, "point": _NO_VALUES}, sums=total[filled])]

    def _to_cells(self, values: Array, location: Location) -> Array:
        return self._from_points.apply(values) if location == "point" else values

    def _place(self, copy: int) -> _Placed:
        """A cell that the box cuts counts with the share of its bounding box that is inside."""
        box, volumes, extents = self._wanted.box, self._volumes, None
        points = self._wanted.copies[copy].apply(self._points)
        for axis in range(3):
            low, high = (box[0][axis], box[1][axis]) if box else (-np.inf, np.inf)
            is_cut = points[:, axis].min() < low or points[:, axis].max() > high
            if is_cut or axis == self._wanted.axis:
                whole = sums.spans(self._cells, points[self._labels, axis], len(volumes))
                inside = whole.clip(low, high)
                volumes = volumes * (inside[1] - inside[0]) / (whole[1] - whole[0])
                extents = inside if axis == self._wanted.axis else extents
        return _Placed(volumes, extents)
