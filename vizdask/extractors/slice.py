"""A plane through the mesh."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from vizdask.config.campaign.layer import Layer
from vizdask.config.campaign.values import Point
from vizdask.config.units import listed
from vizdask.extractors import Extractor, Instance, PartsAt, ViewNames
from vizdask.mesh.planes import may_reach
from vizdask.mesh.transforms import copies_of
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


def title(view: Layer) -> str:
    (origin, normal), *others = view.planes()
    axes = np.flatnonzero(normal)
    if len(axes) == 1:
        places = listed([f"{each[axes[0]]:g}" for each, _ in view.planes()])
        return f"slice{'s' * bool(others)} at {'xyz'[axes[0]]} = {places}"
    return f"slice through ({', '.join(f'{value:g}' for value in origin)})"


def extractor(view: Layer, names: ViewNames) -> Extractor:
    return Slice(view.interpolate == "smooth", tuple(planes_in_model(view)[0]))


def planes_in_model(view: Layer) -> tuple[list[tuple[Point, Point]], list[list[Instance]]]:
    """Where the model must be cut so that its copies meet the view's planes; and for each of the
    view's planes, which of those cuts each copy shows.
    """
    planes, layers, instances = list[Any](), dict[tuple[float, ...], int](), []
    for origin, normal in view.planes():
        across = np.linalg.svd([normal])[2][1:]
        known, own = set[tuple[float, ...]](), []
        for number, copy in enumerate(copy.inverse() for copy in copies_of(view)):
            points = copy.apply(np.array([origin, *(origin + across)], float))
            turned = copy.matrix @ normal
            # A plane on the mirror would be shown twice.
            if (place := tuple(points.round(9).ravel().tolist())) not in known:
                known.add(place)
                key = tuple(np.round([*turned, turned @ points[0]], 12).tolist())
                if layers.setdefault(key, len(layers)) == len(planes):
                    planes.append((tuple(points[0].tolist()), tuple(turned.tolist())))
                own.append(Instance(layers[key], number))
        instances.append(own)
    return planes, instances
