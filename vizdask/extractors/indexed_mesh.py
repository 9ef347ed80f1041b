"""What an extractor works on: a mesh's index, its pieces one at a time, and its fields."""

import functools
from typing import Protocol

import numpy as np

from vizdask._util.arrays import Array
from vizdask.fields.formula import Expression
from vizdask.fields.reading import FieldReader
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
        self.border_values = functools.lru_cache(room)(self._border_values)
        self.border_rows_near = functools.lru_cache(64)(self._border_rows_near)
        self._at_border = functools.lru_cache(32)(
            lambda expression, piece: self.expression(expression, index.border_selection(piece))
        )

    def _border_values(self, expression: Expression, piece: int, step: Step) -> Array:
        known = self.scanned.border(piece, step)
        return self._at_border(expression, piece)(step) if known is None else known

    def _border_rows_near(self, piece: int, other: int) -> Array:
        """The rows of the piece's border that may count for the other one's points."""
        border, quantum = self.index.border(piece, "cells"), self.index.quantum
        is_near = np.zeros(len(border.positions), bool)
        box = self.index.piece_bounds[other] + [[-quantum], [quantum]]
        is_near[within(border.positions, box)] = True
        return border.around.columns[is_near[border.around.rows]]
