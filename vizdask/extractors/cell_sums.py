"""An integral over the volume. Only its sums are kept, since its cells are the whole field."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from vizdask._util.arrays import Array
from vizdask.extractors import Extractor, PartsAt
from vizdask.fields.formula import Expression, Statistic
from vizdask.mesh.model_checks import box_corners
from vizdask.mesh.planes import bounds_of, may_overlap
from vizdask.mesh.transforms import Transform
from vizdask.sources.model import Step

if TYPE_CHECKING:
    from vizdask.extractors.indexed_mesh import IndexedMesh

OnCopies = tuple[Expression, ...]


@dataclass(frozen=True)
class CellSums(Extractor):
    FORM = "sums"
    IF_EMPTY = "{} has no cells with a volume here. Use a slice or a surface."

    integrand: OnCopies
    conditions: tuple[OnCopies, ...]  # a cell counts if all are above 0 in it
    copies: tuple[Transform, ...]
    box: tuple[tuple[float, ...], ...] | None  # low and high
    axis: int | None  # of a running sum

    @property
    def followed(self) -> Expression:
        every = (each.tree for own in (self.integrand, *self.conditions) for each in own)
        return Expression(("numbers", *dict.fromkeys(every)))

    @property
    def most_points(self) -> int:
        return 0

    def with_fields_for(self, names: Mapping[Statistic, str]) -> Extractor:
        integrand, *conditions = (
            tuple(each.with_fields_for(names) for each in own)
            for own in (self.integrand, *self.conditions)
        )
        return replace(self, integrand=integrand, conditions=tuple(conditions))

    def extent(self, bounds: Array) -> Array:
        """Along its axis, of all copies of a mesh with these bounds."""
        corners = np.concatenate([copy.apply(box_corners(*bounds)) for copy in self.copies])
        corners = corners.clip(*np.array(self.box)) if self.box else corners
        return bounds_of(corners)[:, self.axis or 0]

    def touches(self, mesh: "IndexedMesh", piece: int, step: Step) -> bool:
        corners = box_corners(*mesh.index.piece_bounds[piece])
        boxes = (bounds_of(copy.apply(corners)) for copy in self.copies)
        return not self.box or any(may_overlap(box, np.array(self.box)) for box in boxes)

    def prepare(self, mesh: "IndexedMesh", piece: int) -> PartsAt:
        from vizdask.extractors.summed_cells import SummedCells

        return SummedCells(mesh, piece, self).parts
