"""What an extractor works on: a mesh's index, its pieces one at a time, and its fields."""

from typing import Protocol

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.threads import SharedCache
from vizdask.fields.formula import Expression
from vizdask.fields.reading import AtStep, FieldReader
from vizdask.fields.sampling import MeshFields
from vizdask.mesh.index import MeshIndex
from vizdask.mesh.seams import within
from vizdask.sources.model import Step

BORDER_CACHE_BYTES = 96 * 2**20


class Scanned(Protocol):
    """What is known of the quantity that an extractor follows. Each gives None if it is not."""

    def extremes(self, piece: int, step: Step) -> Array | None:
        """The least and the greatest of each component."""

    def border(self, piece: int, step: Step) -> Array | None: ...


class IndexedMesh(MeshFields):
    def __init__(self, fields: FieldReader, index: MeshIndex, step: Step, scanned: Scanned) -> None:
        super().__init__(fields, index, step)
        self.scanned = scanned
        # Each of a piece's many neighbours asks for the same values.
        room = BORDER_CACHE_BYTES // (8 * index.largest_border + 1024)
        self._border_values, self._at_border = SharedCache[Array](room), SharedCache[AtStep](32)
        self._rows_near = SharedCache[Array](64)

    def border_values(self, expression: Expression, piece: int, step: Step) -> Array:
        """At all of the piece's `border_selections`."""

        def prepare() -> AtStep:
            return self.expression(expression, *self.index.border_selections(piece))

        def read() -> Array:
            known = self.scanned.border(piece, step)
            return (
                self._at_border.get((expression, piece), prepare)(step) if known is None else known
            )

        return self._border_values.get((expression, piece, step), read)

    def border_rows_near(self, piece: int, other: int) -> Array:
        """The rows of the piece's border that may count for the other one's points."""
        return self._rows_near.get((piece, other), lambda: self._find_rows_near(piece, other))

    def _find_rows_near(self, piece: int, other: int) -> Array:
        border, quantum = self.index.border(piece, "cells"), self.index.quantum
        is_near = np.zeros(len(border.positions), bool)
        box = self.index.piece_bounds[other] + [[-quantum], [quantum]]
        is_near[within(border.positions, box)] = True
        return border.around.columns[is_near[border.around.rows]]
