"""What workers read of an OpenFOAM case: a piece's mesh, and selected values of a field."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import InputError
from vizdask.mesh.piece import CellSelection, Crossing, Mesh
from vizdask.sources.clouds import cloud_of
from vizdask.sources.model import Step
from vizdask.sources.openfoam import blocks, mesh
from vizdask.sources.openfoam.conditions.surroundings import PieceSurroundings
from vizdask.sources.openfoam.jumps import values_at_jump
from vizdask.sources.openfoam.lagrangian import Cloud
from vizdask.sources.openfoam.overset import CELL_TYPES, HOLE, ZONES, is_overset, overlay_of
from vizdask.sources.openfoam.patches import (
    has_couplings,
    has_cyclics,
    neighbours,
    read_couplings,
    read_cyclics,
)
from vizdask.sources.openfoam.pieces import Pieces
from vizdask.sources.remarks import remark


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

    def read(self, field: str, step: Step, selection: CellSelection) -> Array:
        pieces, (region, rank, *block) = self.pieces, self.pieces[selection.piece]
        if pieces.lacks(field, step, region, rank):
            return self._blank(field, step, len(selection))
        file, files = pieces.field_file(field, step, region, rank), pieces.mesh_files(region, rank)
        load = partial(self._load_cells, selection.piece)
        surroundings = PieceSurroundings(step.time, file, region, files, tuple(block), load)
        with pieces.open_field(field, step, region, rank) as opened:
            values = opened.at_selection(selection, surroundings)
        if not pieces.has_holes(field, step, region, rank):
            return values
        with pieces.open_field(CELL_TYPES, step, region, rank) as opened:
            is_hole = opened.at_cells(selection.cell_count, selection.cells) == HOLE
        return np.where(np.concatenate([is_hole, is_hole[selection.owners]]), np.nan, values)

    def read_points(self, field: str, step: Step, piece: int, labels: Array) -> Array:
        if (own := cloud_of(field))[0]:
            return Cloud(self.pieces, own[0], step).values(own[1], piece, labels)
        region, rank, _, _ = self.pieces[piece]
        if self.pieces.lacks(field, step, region, rank):
            return self._blank(field, step, len(labels))
        count = mesh.count_points(self.pieces.mesh_files(region, rank))
        with self.pieces.open_field(field, step, region, rank) as opened:
            return opened.at_points(count, labels)

    def particles(self, cloud: str, step: Step, piece: int) -> Array:
        return Cloud(self.pieces, cloud, step).positions(piece)

    def jump(
        self, field: str, step: Step, selection: CellSelection, crossing: Crossing
    ) -> Array | None:
        return values_at_jump(self.pieces, field, step, selection, crossing)

    def _load(self, piece: int) -> Mesh:
        region, rank, _, _ = self.pieces[piece]
        read, name = self._load_cells(piece), self.pieces.name_of(region)
        if numbering := read.numbering:
            numbering = replace(numbering, patches=self.pieces.in_region(numbering.patches, region))
        patches, overlay = self.pieces.in_region(read.patches, region), None
        if is_overset(boundary := self.pieces.mesh_files(region, rank).boundary):
            overlay = self._overlay(read, region, rank)
        if has_cyclics(patches):
            read = replace(read, cyclics=read_cyclics(boundary, rank))
        return replace(
            read, patches=patches, numbering=numbering, part=name, region=name, overlay=overlay
        )

    def _load_cells(self, piece: int) -> Mesh:
        region, rank, block, count = self.pieces[piece]
        files = self.pieces.mesh_files(region, rank)
        read = mesh.read_mesh(files) if count == 1 else blocks.read_block(files, block, count)
        self.pieces.layout.check_neighbours(neighbours(read.patches))
        if has_couplings(read.patches) and (couplings := read_couplings(files.boundary)):
            from vizdask.sources.openfoam.openings import with_openings  # planning needs no kernel

            ranks = [self.pieces.mesh_files(region, each) for each in self.pieces.ranks]
            return with_openings(read, couplings, ranks)
        return read

    def _overlay(self, read: Mesh, region: str, rank: int) -> Array | None:
        file = read.numbering
        count, first = (file.cell_count, file.first_cell) if file else (read.cell_count, 0)

        def in_cells(name: str) -> Array | None:
            if (step := self.pieces.nearest_with(name, region)) is None:
                return None
            with self.pieces.open_field(name, step, region, rank) as opened:
                return opened.at_cells(count, first + np.arange(read.cell_count))[:, 0]

        if (zones := in_cells(ZONES)) is None:
            remark(
                f"{self.pieces.layout.case}: no step has '{ZONES}', so it is not known which of "
                "its overset meshes to draw on top."
            )
            return None
        is_hole = np.zeros(read.cell_count, bool)
        with suppress(InputError):  # that step's own fields report it
            is_hole |= in_cells(CELL_TYPES) == HOLE
        return overlay_of(read, zones, is_hole)

    def _blank(self, field: str, step: Step, rows: int) -> Array:
        return np.full((rows, self.pieces.field_info(field, step).components), np.nan)
