"""One piece's part of an iso-surface, and whether it can have any."""

from dataclasses import replace
from functools import partial

import numpy as np

from vizdask._util.arrays import Array
from vizdask.extractors.geometry import Part, part_of_cut
from vizdask.extractors.indexed_mesh import IndexedMesh
from vizdask.fields.evaluation import Location, Term, evaluate, location_of
from vizdask.fields.formula import Expression
from vizdask.fields.functions import drawn, magnitude
from vizdask.fields.reading import AtStep, joined
from vizdask.mesh.cut import cut
from vizdask.sources.model import Step


def extremes_of(values: Array) -> Array:
    """The least and the greatest of each component; infinite, and turned round, if it has none."""
    ends = [
        (np.fmin.reduce(c, initial=np.inf), np.fmax.reduce(c, initial=-np.inf)) for c in values.T
    ]
    return np.array(ends, float).T


def may_cross(mesh: IndexedMesh, piece: int, step: Step, height: Expression, level: float) -> bool:
    """A point's value lies between those of its cells, of which some may be a neighbour's."""
    own = mesh.scanned.extremes(piece, step)
    if own is None or _spans(level, own):
        return True
    if location_of(height, mesh.reader.associations) == "point":
        return False
    for image in mesh.index.images_around(piece):
        values = mesh.border_values(height, image.piece, step)[mesh.index.border_rows(image)]
        if _spans(level, own := _hull(own, extremes_of(values))):
            return True
    others = {other: mesh.scanned.extremes(other, step) for other in mesh.index.neighbours(piece)}
    known = {other: theirs for other, theirs in others.items() if theirs is not None}
    if not _spans(level, own, *known.values()):
        return False
    for other, theirs in known.items():
        if own.shape[1] > 1 or _spans(level, own, theirs):  # a vector's neighbours may add up
            rows = mesh.border_rows_near(other, piece)
            own = _hull(own, extremes_of(mesh.border_values(height, other, step)[rows]))
            if _spans(level, own):
                return True
    return False


def _hull(*extremes: Array) -> Array:
    return np.array([np.min(extremes, axis=0)[0], np.max(extremes, axis=0)[1]])


def _spans(level: float, *extremes: Array) -> bool:
    low, high = _hull(*extremes)
    if not (low <= high).all():
        return False
    if len(low) > 1:
        ends = np.array([np.clip(0, low, high), np.maximum(-low, high)])
        low, high = magnitude(ends) * [[1 - 1e-6], [1 + 1e-6]]  # points have single precision
    return bool(low[0] <= level <= high[0])


class LevelCutter:
    """Holds a piece's mesh and its stencil to points, which serve all steps."""

    def __init__(
        self,
        indexed: IndexedMesh,
        number: int,
        height: Expression,
        level: float,
        smooth: bool,
    ) -> None:
        self._indexed, self._piece = indexed, indexed.load(number)
        self._height, self._level, self._smooth = height, level, smooth
        self._mesh = mesh = self._piece.mesh.solid()
        self._rows = np.arange(len(mesh.points), dtype=np.int32)
        self._points, self._point_rows = mesh.point_selection(number, self._rows)
        self._stencil = self._piece.stencil_at(self._rows)
        is_mixed = location_of(height, indexed.reader.associations) == "shape"
        terms = list(map(Expression.of_field, height.fields)) if is_mixed else [height]
        self._values = {term: self._prepare(term) for term in terms}

    def parts(self, step: Step) -> list[Part]:
        found = cut(self._mesh, self._heights(step))
        if not len(found.cells):
            return []
        stencil = self._stencil if self._smooth else None
        part = part_of_cut(self._mesh, self._piece.number, found, stencil, self._rows)
        shared = np.flatnonzero(self._piece.is_shared[found.ends].all(axis=1))
        sides = self._piece.sides(found.ends[shared]).sum(axis=1)
        groups = self._piece.index.seam_groups(self._piece.number, np.zeros_like(shared), sides)
        return [replace(part, seam=np.column_stack([shared, groups]))]

    def _heights(self, step: Step) -> Array:
        """At the piece's points. A scalar loses its level while it still has all its digits."""
        associations = self._indexed.reader.associations

        def read(term: Term, location: Location) -> Array:
            assert isinstance(term, str)
            return self._values[Expression.of_field(term)](step)

        if (location := location_of(self._height, associations)) == "shape":
            values = evaluate(self._height, associations, step.time, read, self._at_points)
        else:
            values = self._values[self._height](step)
        if values.shape[1] == 1:
            return drawn(self._at_points(values - np.float64(self._level), location))
        return drawn(self._at_points(values, location)) - np.float32(self._level)

    def _prepare(self, expression: Expression) -> AtStep:
        indexed = self._indexed  # a cycle through self would hold the mesh
        if location_of(expression, indexed.reader.associations) == "point":
            return indexed.expression(expression, self._points)

        def at_border(piece: int, rows: Array, step: Step) -> Array:
            return indexed.border_values(expression, piece, step)[rows]

        parts = [
            indexed.expression(expression, s)
            if self._piece.is_own(s)
            else partial(at_border, s.piece, indexed.index.border_rows(s))
            for s in self._stencil.selections
        ]
        return lambda step: joined([part(step) for part in parts])

    def _at_points(self, values: Array, location: Location) -> Array:
        if location == "cell":
            return self._stencil.matrix.apply(values)
        return values[self._point_rows] if location == "point" else values
