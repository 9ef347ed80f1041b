"""Single points in the mesh."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from vizdask.config.campaign.layer import Interpolation, Layer
from vizdask.config.campaign.values import Point
from vizdask.config.campaign.view import View
from vizdask.extractors import Extractor, PartsAt, ViewNames
from vizdask.mesh.transforms import Transform, copies_of
from vizdask.sources.model import Step

if TYPE_CHECKING:
    from vizdask.extractors.indexed_mesh import IndexedMesh

_MARGIN = 1e-5  # of a piece's size


@dataclass(frozen=True)
class Probes(Extractor):
    """Each copy of the model is a layer, with those of the points that lie in it."""

    FORM = "probes"

    points: tuple[Point, ...]
    copies: tuple[Transform, ...]
    interpolation: Interpolation

    @classmethod
    def of(cls, points: Iterable[Point], view: Layer) -> "Probes":
        return cls(True, tuple(sorted(set(points))), tuple(copies_of(view)), view.interpolate)

    @property
    def most_points(self) -> int:
        return len(self.points)

    def touches(self, mesh: "IndexedMesh", piece: int, step: Step) -> bool:
        low, high = mesh.index.piece_bounds[piece]
        margin, points = _MARGIN * (high - low).max(), np.array(self.points)
        images = (copy.inverse().apply(points) for copy in self.copies)
        return any(((low - margin <= at) & (at <= high + margin)).all(1).any() for at in images)

    def prepare(self, mesh: "IndexedMesh", piece: int) -> PartsAt:
        from vizdask.extractors.probed_cells import probe_parts

        return lambda _: probe_parts(mesh.load(piece), self)


def title(view: Layer) -> str:
    return "probes"


def extractor(view: Layer, names: ViewNames) -> Extractor:
    return Probes.of((cast(View, view).probes or {}).values(), view)
