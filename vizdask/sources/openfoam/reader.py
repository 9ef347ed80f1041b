"""What workers read of an OpenFOAM case: a piece's mesh, and selected values of a field."""

from dataclasses import dataclass, field, replace

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.piece import CellSelection, Mesh
from vizdask.sources.model import Step
from vizdask.sources.openfoam import blocks, fields, mesh
from vizdask.sources.openfoam.patches import neighbours
from vizdask.sources.openfoam.pieces import Pieces


@dataclass(frozen=True)
class FoamReader:
    pieces: Pieces
    _digested: dict[int, Mesh] = field(default_factory=dict)  # it is likely to be asked for next

    @property
    def piece_count(self) -> int:
        return len(self.pieces)

    def mesh(self, piece: int) -> Mesh:
        return self._digested.pop(piece, None) or self._load(piece)

    def mesh_digest(self, piece: int) -> str:
        self._digested.clear()
        loaded = self._digested[piece] = self._load(piece)
        return loaded.digest()

    def _load(self, piece: int) -> Mesh:
        region, rank, block, count = self.pieces[piece]
        files = self.pieces.mesh_files(region, rank)
        read = mesh.read_mesh(files) if count == 1 else blocks.read_block(files, block, count)
        self.pieces.layout.check_neighbours(neighbours(read.patches))
        if numbering := read.numbering:
            numbering = replace(numbering, patches=self.pieces.in_region(numbering.patches, region))
        patches = self.pieces.in_region(read.patches, region)
        name = self.pieces.name_of(region)
        return replace(read, patches=patches, numbering=numbering, part=name, region=name)

    def read(self, field: str, step: Step, selection: CellSelection) -> Array:
        region, rank, _, _ = self.pieces[selection.piece]
        if self.pieces.lacks(field, step, region, rank):
            return self._blank(field, step, len(selection))
        rows = selection.cell_count + sum(patch.size for patch in selection.patches)
        with fields.open_field(self.pieces.field_file(field, step, region, rank), rows) as opened:
            return opened.at_selection(selection)

    def read_points(self, field: str, step: Step, piece: int, labels: Array) -> Array:
        region, rank, _, _ = self.pieces[piece]
        if self.pieces.lacks(field, step, region, rank):
            return self._blank(field, step, len(labels))
        count = mesh.count_points(self.pieces.mesh_files(region, rank))
        with fields.open_field(self.pieces.field_file(field, step, region, rank), count) as opened:
            return opened.at_points(count, labels)

    def _blank(self, field: str, step: Step, rows: int) -> Array:
        return np.full((rows, self.pieces.field_info(field, step).components), np.nan)
