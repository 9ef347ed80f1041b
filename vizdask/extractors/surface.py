"""Patches of the boundary."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from vizdask.config.campaign.view import View
from vizdask.extractors import Extractor, PartsAt, ViewNames
from vizdask.sources.model import Step

if TYPE_CHECKING:
    from vizdask.extractors.indexed_mesh import IndexedMesh


@dataclass(frozen=True)
class Surface(Extractor):
    """Values are not smoothed from one patch into the next."""

    LIGHTING = "creased"
    IF_EMPTY = "these patches have no faces in {}. Choose others."

    patches: tuple[str, ...]

    def touches(self, mesh: "IndexedMesh", piece: int, step: Step) -> bool:
        return not set(self.patches).isdisjoint(mesh.index.patches(piece))

    def prepare(self, mesh: "IndexedMesh", piece: int) -> PartsAt:
        from vizdask.extractors.patch_faces import patch_parts

        numbers = {name: number for number, name in enumerate(self.patches)}
        loaded = mesh.load(piece)
        return lambda _: patch_parts(loaded, lambda p: numbers.get(p.name, -1), self.smooth)


def title(view: View) -> str:
    return "surface" if view.surface == ("*",) else ", ".join(view.surface or ())


def extractor(view: View, names: ViewNames) -> Extractor:
    return Surface(view.interpolate == "smooth", names.patches("surface"))
