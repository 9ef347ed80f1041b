"""Where a quantity has a level."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from vizdask.config.campaign.layer import Layer
from vizdask.extractors import Extractor, PartsAt, ViewNames
from vizdask.fields.formula import Expression, Statistic
from vizdask.mesh.model_checks import clip_in_model
from vizdask.mesh.planes import may_overlap
from vizdask.sources.model import Step

if TYPE_CHECKING:
    from vizdask.extractors.indexed_mesh import IndexedMesh


@dataclass(frozen=True)
class IsoSurface(Extractor):
    IS_SCANNED = True

    quantity: Expression
    level: float
    box: tuple[tuple[float, ...], ...] | None = None  # low and high; it needs no piece beyond

    @property
    def followed(self) -> Expression:
        return self.quantity

    def with_fields_for(self, names: Mapping[Statistic, str]) -> Extractor:
        return replace(self, quantity=self.quantity.with_fields_for(names))

    def touches(self, mesh: "IndexedMesh", piece: int, step: Step) -> bool:
        from vizdask.extractors.level_cuts import may_cross

        if self.box and not may_overlap(mesh.index.piece_bounds[piece], np.array(self.box)):
            return False
        return may_cross(mesh, piece, step, self.quantity, self.level)

    def prepare(self, mesh: "IndexedMesh", piece: int) -> PartsAt:
        from vizdask.extractors.level_cuts import LevelCutter

        return LevelCutter(mesh, piece, self.quantity, self.level, self.smooth).parts


def title(view: Layer) -> str:
    levels = (view.iso or {}).items()
    return "iso-surface " + "".join(f"{name} = {level:g}" for name, level in levels)


def extractor(view: Layer, names: ViewNames) -> Extractor:
    ((name, level),) = (view.iso or {}).items()
    quantity = names.quantity("iso", name)
    return IsoSurface(view.interpolate == "smooth", quantity, level, clip_in_model(view))
