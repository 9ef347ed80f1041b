"""Patches of the boundary."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from vizdask.config.campaign.layer import Layer
from vizdask.extractors import Extractor, PartsAt, ViewNames
from vizdask.mesh.piece import Patch
from vizdask.sources.model import Step

if TYPE_CHECKING:
    from vizdask.extractors.indexed_mesh import IndexedMesh


@dataclass(frozen=True)
class Surface(Extractor):
    """Values are not smoothed from one patch into the next."""

    LIGHTING = "creased"
    IF_EMPTY = "these patches have no faces in {}. Choose others."

    patches: tuple[str, ...]  # a name that several regions have may stand behind its region's

    def touches(self, mesh: "IndexedMesh", piece: int, step: Step) -> bool:
        own, region = mesh.index.patches(piece), mesh.index.part(piece)
        return not set(self.patches).isdisjoint([*own, *(f"{region}/{name}" for name in own)])

    def number_of(self, patch: Patch) -> int:
        """-1 if it is not chosen."""
        if self.parts and patch.kind in ("skin", "sheet") and patch.name not in self.parts:
            return -1
        names = (patch.name, *(group for group in patch.groups if "/" in group))
        return next((self._numbers[name] for name in names if name in self._numbers), -1)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.patches)}

    def prepare(self, mesh: "IndexedMesh", piece: int) -> PartsAt:
        from vizdask.extractors.patch_faces import patch_parts

        loaded = mesh.load(piece)
        return lambda _: patch_parts(loaded, self.number_of, self.smooth)


def title(view: Layer) -> str:
    return "surface" if view.surface == ("*",) else ", ".join(view.surface or ())


def extractor(view: Layer, names: ViewNames) -> Extractor:
    return Surface(view.interpolate == "smooth", names.patches("surface"))
