"""Where a quantity has a level."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from vizdask.config.campaign.view import View
from vizdask.extractors import Extractor, Names, PartsAt
from vizdask.fields.formula import Expression, Statistic
from vizdask.sources.model import Step

if TYPE_CHECKING:
    from vizdask.extractors.indexed_mesh import IndexedMesh


@dataclass(frozen=True)
class IsoSurface(Extractor):
    LIGHTING = "smooth"

    quantity: Expression
    level: float

    @property
    def height(self) -> Expression:
        return self.quantity

    def with_fields_for(self, names: Mapping[Statistic, str]) -> Extractor:
        return replace(self, quantity=self.quantity.with_fields_for(names))

    def touches(self, mesh: "IndexedMesh", piece: int, step: Step) -> bool:
        from vizdask.extractors.level_cuts import may_cross

        return may_cross(mesh, piece, step, self.quantity, self.level)

    def prepare(self, mesh: "IndexedMesh", piece: int) -> PartsAt:
        from vizdask.extractors.level_cuts import LevelCutter

        return LevelCutter(mesh, piece, self.quantity, self.level, self.smooth).parts


def title(view: View) -> str:
    levels = (view.iso or {}).items()
    return "iso-surface " + "".join(f"{name} = {level:g}" for name, level in levels)


def extractor(view: View, names: Names) -> Extractor:
    ((name, level),) = (view.iso or {}).items()
    return IsoSurface(view.interpolate == "smooth", names.quantity("iso", name), level)
