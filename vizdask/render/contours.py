"""Iso-surfaces, with other fields' values on them, built one piece at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vizdask.arrays import Array
from vizdask.campaign.expressions import Expression
from vizdask.cases.model import Case, Mesh, Step
from vizdask.errors import InputError
from vizdask.render.cut import cut
from vizdask.render.fans import Fans
from vizdask.render.seams import PiecePoints, Pieces, bounds_of, stencil_across
from vizdask.render.stencil import Mix, Stencil
from vizdask.render.topology import surroundings
from vizdask.render.weights import point_stencil


@dataclass(frozen=True)
class ContourPart:
    """One piece's part of the surface at one step."""

    step: Step
    piece: int
    fans: Fans
    values: dict[str, Array]


class Contourer:
    """A field that cannot be read is left out, and its error noted in `problems`."""

    def __init__(
        self, case: Case, height: Expression, level: float, progress: Callable[[str], None]
    ) -> None:
        self.problems: dict[tuple[Step, str], str] = {}
        self._case, self._height, self._level, self._progress = case, height, level, progress
        self._pieces = Pieces(case)
        bounds, seams = [], []
        for piece in range(case.piece_count):
            progress(f"piece {piece}")
            mesh = self._pieces[piece]
            bounds.append(bounds_of(mesh.points))
            seams.append(PiecePoints.of(mesh, piece, mesh.seam_points()))
        self.bounds = bounds_of(np.concatenate(bounds))
        self._seam, self._seam_rows = stencil_across(self._pieces, seams, np.array(bounds))
        self._seam_labels = [seam.labels for seam in seams]
        self._seam_values: dict[tuple[Step, str], Array] = {}

    def parts(
        self, work: Sequence[tuple[Step, Sequence[str]]], smooth: bool
    ) -> Iterator[ContourPart]:
        """For each step, the surface with the fields named. Each mesh serves all steps."""
        for piece in range(self._case.piece_count):
            mesh = self._pieces[piece]
            everywhere = np.arange(len(mesh.points), dtype=np.int32)
            stencil = point_stencil([surroundings(mesh, piece, everywhere)], mesh.points)
            for step, fields in work:
                self._progress(f"t = {step.name}")
                if part := self._part(mesh, stencil, step, fields, smooth):
                    yield part

    def _part(
        self, mesh: Mesh, stencil: Stencil, step: Step, fields: Sequence[str], smooth: bool
    ) -> ContourPart | None:
        probe = stencil.probes[0]
        in_cells, at_points = {}, {}
        for field in dict.fromkeys([*self._height.fields, *fields]):
            try:
                in_cells[field] = self._case.read(field, step, probe)
                at_points[field] = stencil.apply([in_cells[field]])
                if len(labels := self._seam_labels[probe.piece]):
                    at_points[field][labels] = self._on_seams(step, field)[
                        self._seam_rows[probe.piece]
                    ]
            except InputError as error:
                self.problems.setdefault((step, field), str(error))
        if any((step, field) in self.problems for field in self._height.fields):
            return None
        found = cut(mesh, self._height.scalar(at_points) - np.float32(self._level))
        mix = Mix.blending(found.ends, found.blend)
        values = {
            field: mix.apply(at_points[field])
            if smooth
            else in_cells[field][probe.cells.searchsorted(found.cells)]
            for field in fields
            if (step, field) not in self.problems
        }
        return ContourPart(step, probe.piece, found.fans, values)

    def _on_seams(self, step: Step, field: str) -> Array:
        """Shared points get one value for all their pieces, so the surface has no cracks."""
        if (step, field) in self.problems:
            raise InputError(self.problems[step, field])
        if (step, field) not in self._seam_values:
            probed = [self._case.read(field, step, probe) for probe in self._seam.probes]
            self._seam_values[step, field] = self._seam.apply(probed)
        return self._seam_values[step, field]
