"""One piece's part of an iso-surface, and whether it can have any."""

import numpy as np

from vizdask._util.arrays import Array
from vizdask.extractors.geometry import Part, part_of_cut, with_seam
from vizdask.extractors.indexed_mesh import IndexedMesh
from vizdask.extractors.point_values import PointValues
from vizdask.fields.evaluation import location_of
from vizdask.fields.formula import Expression
from vizdask.fields.functions import drawn, magnitude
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
    def __init__(
        self, indexed: IndexedMesh, number: int, height: Expression, level: float, smooth: bool
    ) -> None:
        self._values = PointValues(indexed, number, height)
        self._level = level
        self._smooth = smooth

    def parts(self, step: Step) -> list[Part]:
        values, piece = self._values, self._values.piece
        found = cut(values.mesh, self._heights(step))
        if not len(found.cells):
            return []
        stencil = values.stencil if self._smooth else None
        part = part_of_cut(values.mesh, piece.number, found, stencil, values.labels)
        return [with_seam(part, piece, found)]

    def _heights(self, step: Step) -> Array:
        """At the piece's points. A scalar loses its level while it still has all its digits."""
        values, at_points = self._values.stored(step), self._values.at_points
        if values.shape[1] == 1:
            return drawn(at_points(values - np.float64(self._level)))
        return drawn(at_points(values)) - np.float32(self._level)
