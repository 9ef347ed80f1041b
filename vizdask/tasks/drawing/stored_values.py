"""Reading extracts back, and evaluating formulas of them on a shape."""

import functools
from collections.abc import Callable

import numpy as np

from vizdask._util.arrayfile import ArrayFile, CacheFile
from vizdask._util.arrays import Array
from vizdask._util.threads import SharedCache
from vizdask.errors import InputError, Place
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.fields.evaluation import Location, Term, evaluate, location_of
from vizdask.fields.formula import Expression
from vizdask.fields.reading import ONE_MESH
from vizdask.mesh.piece import Association
from vizdask.mesh.sparse import SparseMatrix
from vizdask.tasks.drawing.specs import Extracts
from vizdask.tasks.extraction.specs import GeometryFiles


class Rows:
    """Some of a layer's corners or polygons, and the way from its stored values to them."""

    def __init__(
        self, layer: int, rows: Array, matrix: Callable[[Association], tuple[SparseMatrix, Array]]
    ) -> None:
        self.layer, self.rows, self._matrix = layer, rows, matrix
        self._matrices = SharedCache[tuple[SparseMatrix, Array]](2)

    @classmethod
    def of(cls, geometry: StoredGeometry, layer: int, rows: Array) -> "Rows":
        return cls(layer, rows, lambda association: geometry.layer(layer).matrix(association, rows))

    def matrix(self, association: Association) -> tuple[SparseMatrix, Array]:
        """With the places of the stored values that it takes."""
        return self._matrices.get(association, lambda: self._matrix(association))

    def needed(self, values: Array, location: Location) -> Array:
        places = self.rows if location == "shape" else self.matrix(location)[1]
        return values if len(places) == len(values) else values.take(places, axis=0)

    def interpolate(self, needed: Array, location: Location) -> Array:
        return needed if location == "shape" else self.matrix(location)[0].apply(needed)


class StoredValues:
    """Its methods raise `InputError` for a step whose data could not be read."""

    def __init__(self, extracts: Extracts) -> None:
        self._extracts = extracts
        self._open = functools.lru_cache(256)(ArrayFile)
        self._geometries = SharedCache[StoredGeometry](4)
        self._statistics = {key: CacheFile(path) for key, path in extracts.statistics.items()}
        self._signature = functools.lru_cache(4)(StoredGeometry.signature)

    def open_geometry(self, files: GeometryFiles) -> StoredGeometry:
        return self._geometries.get(
            files, lambda: StoredGeometry([self._open(path) for path in files.paths], files.name)
        )

    def geometry(self, step: str) -> StoredGeometry:
        for by_step in self._extracts.values.values():  # only these know of a purge
            for path in by_step[step]:
                self._open(path).check(step)
        geometry = self.open_geometry(self._extracts.geometries[step])
        for file in self._statistics.values():
            file.check("all")
            if file.meta["geometry"] != geometry.digest:
                raise InputError(ONE_MESH.format(f" at t = {step}"))
        return geometry

    def at_rows(self, expression: Expression, step: str, rows: Rows) -> Array:
        """Evaluated where its fields are stored, and then interpolated."""
        associations = self._extracts.associations

        def read(term: Term, location: Location) -> Array:
            return rows.needed(self.read(term, step, rows.layer), location)

        values = evaluate(expression, associations, read, rows.interpolate)
        return rows.interpolate(values, location_of(expression, associations))

    def everywhere(self, expression: Expression, step: str, rows: Rows) -> Array:
        """Not interpolated, unless it mixes cells and points. `rows` must be all of the layer's."""
        return evaluate(
            expression,
            self._extracts.associations,
            lambda term, _: self.read(term, step, rows.layer),
            lambda values, location: rows.interpolate(rows.needed(values, location), location),
        )

    def read(self, term: Term, step: str, layer: int) -> Array:
        if not isinstance(term, str):
            return self._statistics[term][str(layer)]
        geometry, parts = self.open_geometry(self._extracts.geometries[step]), []
        signature = self._signature(geometry, self._extracts.associations[term])
        for file in map(self._open, self._extracts.values[term][step]):
            if file.meta["signatures"][step] != signature:
                raise Place(file.path).error(
                    f"its values at t = {step} belong to a geometry that has since been made anew. "
                    "Run with --force, or leave that step out with 'times'."
                )
            if (name := f"{file.meta['entries'][step]}/{layer}") in file:
                parts.append(file[name])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
