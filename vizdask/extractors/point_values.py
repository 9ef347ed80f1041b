"""A quantity at all the points of one piece, for any step."""

from functools import cached_property, partial

import numpy as np

from vizdask._util.arrays import Array, joined
from vizdask.extractors.indexed_mesh import IndexedMesh
from vizdask.fields.evaluation import Location, Term, evaluate, location_of
from vizdask.fields.formula import Expression
from vizdask.fields.reading import AtStep
from vizdask.mesh.sparse import SparseMatrix
from vizdask.sources.model import Step


class PointValues:
    """Holds the piece's mesh and its stencil to points, which serve all steps."""

    def __init__(self, indexed: IndexedMesh, number: int, quantity: Expression) -> None:
        self._indexed, self.piece, self._quantity = indexed, indexed.load(number), quantity
        self.mesh = mesh = self.piece.mesh.solid()
        self.labels = np.arange(len(mesh.points), dtype=np.int32)
        self._points, self._point_rows = mesh.point_selection(number, self.labels)
        self.stencil = self.piece.stencil_at(self.labels)
        self._location = location_of(quantity, indexed.reader.associations)
        is_mixed = self._location == "shape"
        terms = list(map(Expression.of_field, quantity.fields)) if is_mixed else [quantity]
        self._values = {term: self._prepare(term) for term in terms}

    def stored(self, step: Step) -> Array:
        """Where its fields are, and with all its digits."""

        def read(term: Term, location: Location) -> Array:
            assert isinstance(term, str)
            return self._values[Expression.of_field(term)](step)

        if self._location != "shape":
            return self._values[self._quantity](step)
        associations = self._indexed.reader.associations
        return evaluate(self._quantity, associations, step.time, read, self._from)

    def at_points(self, stored: Array) -> Array:
        return self._from(stored, self._location)

    @cached_property
    def to_points(self) -> SparseMatrix:
        """What `at_points` does, as a matrix."""
        if self._location == "cell":
            return self.stencil.matrix
        return SparseMatrix.picking(self._point_rows if self._location == "point" else self.labels)

    def _prepare(self, expression: Expression) -> AtStep:
        indexed = self._indexed  # a cycle through self would hold the mesh
        if location_of(expression, indexed.reader.associations) == "point":
            return indexed.expression(expression, self._points)

        def at_border(piece: int, rows: Array, step: Step) -> Array:
            return indexed.border_values(expression, piece, step)[rows]

        parts = [
            indexed.expression(expression, s)
            if self.piece.is_own(s)
            else partial(at_border, s.piece, indexed.index.border_rows(s))
            for s in self.stencil.selections
        ]
        return lambda step: joined([part(step) for part in parts])

    def _from(self, values: Array, location: Location) -> Array:
        if location == "cell":
            return self.stencil.matrix.apply(values)
        return values[self._point_rows] if location == "point" else values
