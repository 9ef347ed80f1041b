"""A plane through the mesh."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from vizdask.config.campaign.values import Point
from vizdask.config.campaign.view import View
from vizdask.extractors import Extractor, Names, PartsAt
from vizdask.mesh.planes import may_reach
from vizdask.sources.model import Step

if TYPE_CHECKING:
    from vizdask.extractors.indexed_mesh import IndexedMesh


@dataclass(frozen=True)
class Slice(Extractor):
    LIGHTING = "none"  # so that its colours match the legend
    IF_EMPTY = "the plane cuts no cell of {}. Move it into the mesh."

    planes: tuple[tuple[Point, Point], ...]  # origins and normals

    @property
    def layer_count(self) -> int:
        return len(self.planes)

    def touches(self, mesh: "IndexedMesh", piece: int, step: Step) -> bool:
        return bool(may_reach(mesh.index.piece_bounds[piece], np.array(self.planes)).any())

    def prepare(self, mesh: "IndexedMesh", piece: int) -> PartsAt:
        from vizdask.extractors.plane_cuts import plane_parts

        return lambda _: plane_parts(mesh, piece, np.array(self.planes), self.smooth)


def title(view: View) -> str:
    ((origin, normal),) = view.planes()
    axes = np.flatnonzero(normal)
    if len(axes) == 1:
        return f"slice at {'xyz'[axes[0]]} = {origin[axes[0]]:g}"
    return f"slice through ({', '.join(f'{value:g}' for value in origin)})"


def extractor(view: View, names: Names) -> Extractor:
    return Slice(view.interpolate == "smooth", tuple(view.planes()))
