"""The particles of a cloud."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from vizdask.config.campaign.layer import Layer
from vizdask.extractors import Extractor, PartsAt, ViewNames
from vizdask.fields.formula import Expression
from vizdask.mesh.piece import CellSelection
from vizdask.sources.clouds import POSITIONS, cloud_field
from vizdask.sources.model import Step

if TYPE_CHECKING:
    from vizdask.extractors.geometry import Part
    from vizdask.extractors.indexed_mesh import IndexedMesh


@dataclass(frozen=True)
class Particles(Extractor):
    """They have the cloud's fields, and none of the mesh's."""

    FORM = "points"

    cloud: str

    @property
    def followed(self) -> Expression:
        return Expression.of_field(cloud_field(self.cloud, POSITIONS))

    def touches(self, mesh: "IndexedMesh", piece: int, step: Step) -> bool:
        return True

    def prepare(self, mesh: "IndexedMesh", piece: int) -> PartsAt:
        from vizdask.extractors.geometry import Part
        from vizdask.mesh.polygons import Polygons
        from vizdask.mesh.sparse import SparseMatrix
        from vizdask.mesh.stencil import Stencil

        def parts(step: Step) -> list["Part"]:
            positions = mesh.reader.reader(step).particles(self.cloud, step, piece)
            if not len(labels := np.arange(len(positions))):
                return []
            own = Stencil((CellSelection.of_points(piece, labels),), SparseMatrix.picking(labels))
            return [Part(Polygons.of_points(positions), {"point": own})]

        return parts


def title(view: Layer) -> str:
    return view.particles or ""


def extractor(view: Layer, names: ViewNames) -> Extractor:
    return Particles(True, view.particles or "")
