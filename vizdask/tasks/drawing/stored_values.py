"""Reading extracts back, and evaluating formulas of them on a shape."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from vizdask._util.arrayfile import ArrayFile, CacheFile
from vizdask._util.arrays import Array
from vizdask._util.threads import SharedCache
from vizdask.errors import InputError, Place
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.extractors.value_files import read_values
from vizdask.fields.evaluation import Location, Term, evaluate, location_of
from vizdask.fields.formula import NORMAL, Expression
from vizdask.fields.reading import ONE_MESH
from vizdask.mesh.piece import Association
from vizdask.mesh.sparse import SparseMatrix
from vizdask.tasks.drawing.specs import Extracts
from vizdask.tasks.extraction.specs import GeometryFiles

Interpolation = tuple[SparseMatrix, Array]  # with the places of the stored values that it takes


class Rows:
    """Some of a layer's corners or polygons, and the way from its stored values to them."""

    def __init__(
        self,
        geometry: StoredGeometry,
        layer: int,
        rows: Array,
        cached: Callable[[Association], Interpolation] | None = None,
    ) -> None:
        self.layer, self.rows, self._geometry = layer, rows, geometry
        self._find = cached or (lambda association: geometry.layer(layer).matrix(association, rows))
        self._found = SharedCache[Interpolation](2)

    def some(self, places: Array) -> "Rows":
        return Rows(self._geometry, self.layer, self.rows[places])

    def interpolation(self, association: Association) -> Interpolation:
        return self._found.get(association, lambda: self._find(association))

    def places(self, location: Location) -> Array:
        return self.rows if location == "shape" else self.interpolation(location)[1]

    def interpolate(self, at_places: Array, location: Location) -> Array:
        return (
            at_places if location == "shape" else self.interpolation(location)[0].apply(at_places)
        )

    @functools.cached_property
    def normals(self) -> Array:
        return self._geometry.layer(self.layer).normals(self.rows)


def check_statistic(taken_on: Mapping[str, Any], geometry: StoredGeometry, step: str) -> None:
    """Raises unless its values lie at the same places as those of this step's geometry."""
    if taken_on["geometry"] == geometry.digest:
        return
    if taken_on.get("mesh", geometry.mesh) != geometry.mesh:
        raise InputError(ONE_MESH.format(f" at t = {step}"))
    if taken_on.get("rows") != geometry.rows:
        raise InputError(
            f"t = {step} and the first step of its statistic were extracted by two versions of "
            "vizdask, which take different cells. Run with --force, or narrow 'times'."
        )


class StoredValues:
    """Its methods raise `InputError` for a step whose data could not be read."""

    def __init__(self, extracts: Extracts) -> None:
        self._extracts = extracts
        self._open = functools.lru_cache(256)(ArrayFile)
        self._geometries = SharedCache[StoredGeometry](6)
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
            check_statistic(file.meta, geometry, step)
        return geometry

    def at_rows(self, expression: Expression, step: str, rows: Rows) -> Array:
        """Evaluated where its fields are stored, and then interpolated."""
        associations, time = self._extracts.associations, self._extracts.times[step]

        def read(term: Term, location: Location) -> Array:
            return self._read(term, step, rows, rows.places(location))

        values = evaluate(expression, associations, time, read, rows.interpolate)
        return rows.interpolate(values, location_of(expression, associations))

    def everywhere(self, expression: Expression, step: str, rows: Rows) -> Array:
        """At its own location, and not interpolated. `rows` must be all of the layer's."""
        return evaluate(
            expression,
            self._extracts.associations,
            self._extracts.times[step],
            lambda term, _: self._read(term, step, rows, None),
            lambda values, location: rows.interpolate(values[rows.places(location)], location),
        )

    def _read(self, term: Term, step: str, rows: Rows, places: Array | None) -> Array:
        if term == NORMAL:
            return rows.normals
        if not isinstance(term, str):
            values = self._statistics[term][str(rows.layer)]
            return values if places is None else values.take(places, axis=0)
        geometry = self.open_geometry(self._extracts.geometries[step])
        signature = self._signature(geometry, self._extracts.associations[term])
        for file in (files := list(map(self._open, self._extracts.values[term][step]))):
            if file.meta["signatures"][step] != signature:
                raise Place(file.path).error(
                    f"its values at t = {step} belong to a geometry that has since been made anew. "
                    "Run with --force, or leave that step out with 'times'."
                )
        return read_values(files, step, rows.layer, places)
