"""Iso-surfaces, with other fields' values on them, built one piece at a time."""

import functools
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.threads import in_order
from vizdask.errors import InputError
from vizdask.fields.formula import Expression
from vizdask.mesh.cut import Cut, cut
from vizdask.mesh.interpolation import point_stencil
from vizdask.mesh.piece import Mesh
from vizdask.mesh.seams import PiecePoints, Pieces, bounds_of, bounds_of_all, stencil_across
from vizdask.mesh.stencil import SparseMatrix, Stencil
from vizdask.mesh.topology import surroundings
from vizdask.sources.model import Source, Step

KnownCuts = Callable[[Step, int], Cut | None]  # by piece, from an earlier run


@dataclass(frozen=True)
class ContourPart:
    """One piece's part of the surface at one step."""

    step: Step
    piece: int
    cut: Cut
    values: dict[str, Array]


class Contourer:
    """A field that cannot be read is left out, and its error noted in `problems`."""

    def __init__(
        self,
        case: Source,
        height: Expression,
        level: float,
        point_fields: Container[str],
        progress: Callable[[str], None],
    ) -> None:
        self._point_fields = point_fields
        self.problems: dict[tuple[Step, str], str] = {}
        self._case, self._height, self._level, self._progress = case, height, level, progress
        self._pieces = Pieces(case)
        bounds, seams = [], []
        for piece in range(case.piece_count):
            progress(f"piece {piece}")
            mesh = self._pieces[piece]
            bounds.append(bounds_of(mesh.points))
            seams.append(PiecePoints.of(mesh, piece, mesh.seam_points()))
        self.bounds = bounds_of_all(bounds)
        self._seam, self._seam_rows = stencil_across(self._pieces, seams, np.array(bounds))
        self._seam_labels = [seam.labels for seam in seams]
        self._seam_values: dict[tuple[Step, str], Array] = {}

    def parts(
        self,
        work: Sequence[tuple[Step, Sequence[str]]],
        smooth: bool,
        known: KnownCuts | None,
        threads: int = 1,
    ) -> Iterator[ContourPart]:
        """For each step, the surface with the fields named. Each mesh serves all steps."""
        for piece in range(self._case.piece_count):
            mesh = self._pieces[piece]
            everywhere = np.arange(len(mesh.points), dtype=np.int32)
            stencil = point_stencil([surroundings(mesh, piece, everywhere)], mesh.points)
            part = functools.partial(self._part, mesh, stencil, smooth, known)
            yield from filter(None, in_order(part, work, threads))

    def _part(
        self,
        mesh: Mesh,
        stencil: Stencil,
        smooth: bool,
        known: KnownCuts | None,
        wanted: tuple[Step, Sequence[str]],
    ) -> ContourPart | None:
        (step, fields), piece = wanted, stencil.selections[0].piece
        self._progress(f"t = {step.name}")
        in_cells, at_points = dict[str, Array](), dict[str, Array]()
        if known:
            found = known(step, piece)
        else:
            in_cells, at_points = self._read(stencil, step, self._height.fields)
            found = self._cut(mesh, step, at_points)
        if found is None or not len(found.cells):
            return None
        others = self._read(stencil, step, [f for f in fields if f not in at_points])
        in_cells, at_points = in_cells | others[0], at_points | others[1]
        values = {
            field: _on_cut(found, stencil, in_cells.get(field), at_points[field], smooth)
            for field in fields
            if field in at_points
        }
        return ContourPart(step, piece, found, values)

    def _cut(self, mesh: Mesh, step: Step, at_points: dict[str, Array]) -> Cut | None:
        if any((step, field) in self.problems for field in self._height.fields):
            return None
        return cut(mesh, self._height.scalar(dict(at_points.items())) - np.float32(self._level))

    def _read(
        self, stencil: Stencil, step: Step, fields: Sequence[str]
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        """The fields in a piece's cells, and at its points."""
        selection, in_cells, at_points = stencil.selections[0], {}, {}
        for field in fields:
            try:
                if field in self._point_fields:
                    everywhere = np.arange(len(stencil.mixes[0].offsets) - 1)
                    at_points[field] = self._case.read_points(
                        field, step, selection.piece, everywhere
                    )
                    continue
                probed = self._case.read(field, step, selection)
                mixed = stencil.apply([probed])
                if len(labels := self._seam_labels[selection.piece]):
                    mixed[labels] = self._on_seams(step, field)[self._seam_rows[selection.piece]]
                in_cells[field], at_points[field] = probed, mixed
            except InputError as error:
                self.problems.setdefault((step, field), str(error))
        return in_cells, at_points

    def _on_seams(self, step: Step, field: str) -> Array:
        """Shared points get one value for all their pieces, so the surface has no cracks."""
        if (step, field) in self.problems:
            raise InputError(self.problems[step, field])
        if (step, field) not in self._seam_values:
            probed = [
                self._case.read(field, step, selection) for selection in self._seam.selections
            ]
            self._seam_values[step, field] = self._seam.apply(probed)
        return self._seam_values[step, field]


def _on_cut(
    found: Cut, stencil: Stencil, in_cells: Array | None, at_points: Array, smooth: bool
) -> Array:
    if not smooth and in_cells is not None:
        return in_cells[stencil.selections[0].cells.searchsorted(found.cells)]
    at_corners = SparseMatrix.blending(found.ends, found.blend).apply(at_points)
    return at_corners if smooth else found.polygons.at_hubs(at_corners).astype(np.float32)
