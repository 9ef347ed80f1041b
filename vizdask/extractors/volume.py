"""The whole of the mesh, resampled at the centres of a brick's voxels."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask.config.campaign.layer import Layer
from vizdask.extractors import Extractor, PartsAt, ViewNames
from vizdask.mesh.model_checks import clip_in_model
from vizdask.mesh.planes import may_overlap
from vizdask.sources.model import Step

if TYPE_CHECKING:
    from vizdask.extractors.indexed_mesh import IndexedMesh

MOST_VOXELS = 1_500_000
VOXELS_PER_CELL = 30

_FEWEST_VOXELS = 20_000


class Lattice(NamedTuple):
    low: Array
    spacing: Array
    shape: Array


@dataclass(frozen=True)
class Volume(Extractor):
    FORM = "volume"
    IF_EMPTY = "a volume needs cells with a volume, and {} has none here. Use a slice."

    is_flat: bool  # each voxel takes its cell's value
    box: tuple[tuple[float, ...], ...] | None  # low and high

    def lattice(self, bounds: Array, cells: int) -> Lattice:
        """Of a mesh with these bounds. Its voxels are nearly cubes, unless the mesh is too thin."""
        low, high = np.clip(bounds, *np.array(self.box)) if self.box else bounds
        sides, count = (high - low).clip(min=1e-30), voxel_count(cells)
        shape = np.ones(3, int)
        for done, axis in enumerate(order := sides.argsort()):
            width = (sides[order[done:]].prod() / count) ** (1 / (3 - done))
            shape[axis] = max(round(sides[axis] / width), 1)
            count /= shape[axis]
        return Lattice(low, sides / shape, shape)

    def touches(self, mesh: "IndexedMesh", piece: int, step: Step) -> bool:
        return not self.box or may_overlap(mesh.index.piece_bounds[piece], np.array(self.box))

    def prepare(self, mesh: "IndexedMesh", piece: int) -> PartsAt:
        from vizdask.extractors.voxels import voxel_parts

        lattice = self.lattice(mesh.index.bounds, mesh.index.cell_count)
        return lambda _: voxel_parts(mesh.load(piece), lattice, self.is_flat)


def voxel_count(cells: int) -> float:
    return min(max(VOXELS_PER_CELL * cells, _FEWEST_VOXELS), MOST_VOXELS)


def title(view: Layer) -> str:
    return "volume"


def extractor(view: Layer, names: ViewNames) -> Extractor:
    return Volume(True, view.interpolate == "flat", clip_in_model(view))
