"""Streamlines on their way through a mesh. Each waits at a seam until the next piece is loaded."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask.config.units import listed
from vizdask.errors import Place
from vizdask.extractors import PartsAt
from vizdask.extractors.geometry import Part, from_points
from vizdask.extractors.indexed_mesh import IndexedMesh
from vizdask.extractors.point_values import PointValues
from vizdask.extractors.seeding import flat_directions, seeds_on
from vizdask.extractors.streamlines import CELLS_KEPT, Streamlines, in_words
from vizdask.extractors.surface import Surface
from vizdask.mesh import tracer
from vizdask.mesh.locator import Cells, Places, find
from vizdask.mesh.piece import Association, Patch
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.stencil import Stencil
from vizdask.sources.model import Step
from vizdask.sources.remarks import remark

# Unless a length is given, a line ends after so many of the mesh's diagonals, or so many turns.
_DIAGONALS, _TURNS = 5, 12
_MOST_STEPS = 20_000
_LONGEST_STEP = 1 / 300  # of the diagonal


class _Line(NamedTuple):
    state: Array
    pieces: tuple[int, ...]  # that may hold it, the likeliest first
    seed: int = -1  # while it has yet to start
    may_jump: bool = False  # the two sides of a sliding interface leave gaps


class _Piece:
    def __init__(self, mesh: IndexedMesh, number: int, lines: Streamlines) -> None:
        self.values = values = PointValues(mesh, number, lines.velocity)
        self.cells, own = Cells.of(values.mesh), values.mesh
        self.patches = [patch for patch in own.patches if patch.size]
        self.exits = np.full(len(own.owner) - len(own.neighbour), tracer.ENDS, np.int8)
        for patch in self.patches:
            self.exits[patch.start - len(own.neighbour) :][: patch.size] = _rule(patch)
        self.across = flat_directions(own)
        self._cell_of_seed: dict[int, int] = {}

    def velocity(self, step: Step) -> tracer.Velocity:
        found = self.values.stored(step)
        with np.errstate(all="ignore"):
            found = found - found @ self.across.T @ self.across if len(self.across) else found
        return tracer.Velocity.of(self.cells, self.values.to_points, found)

    def first_cells(self, lines: Sequence[_Line]) -> Array:
        """-1 for those outside it. Seeds are the same at every step, and are looked for once."""
        known = self._cell_of_seed
        if all(line.seed in known for line in lines):
            return np.array([known[line.seed] for line in lines])
        cells = find(self.cells, np.array([line.state[:3] for line in lines])).tetrahedra[:, 0]
        known |= {line.seed: n for line, n in zip(lines, cells, strict=True) if line.seed >= 0}
        return cells


def _rule(patch: Patch) -> int:
    if patch.is_symmetry or patch.is_flat:
        return tracer.GLIDES
    if patch.kind in ("seam", "skin") or _is_coupled(patch):
        return tracer.PASSES
    return tracer.GRAZES if "wall" in patch.groups else tracer.ENDS


def _is_coupled(patch: Patch) -> bool:
    kinds = ("cyclic", "processorCyclic", "nonConformal", "overset")
    return patch.kind == "other" and any(group.startswith(kinds) for group in patch.groups)


class Tracing:
    def __init__(self, lines: Streamlines, mesh: IndexedMesh, pieces: Sequence[int]) -> None:
        self._lines, self._mesh, self._chosen = lines, mesh, np.array(pieces, int)
        self._diagonal = float(np.linalg.norm(np.ptp(mesh.index.bounds, axis=0)))
        self._waiting: dict[Step, dict[int, list[_Line]]] = {}  # then by piece
        self._started, self._kept = set[int](), dict[int, _Piece]()
        self._visiting: dict[Step, list[_Line]] = {}

    def pieces(self, steps: Sequence[Step]) -> Iterator[int]:
        """Raises `InputError` if the mesh is flat."""
        place, seeds = Place(self._mesh.reader.source.path), self._seeds()
        if not self._mesh.index.has_solid_cells:
            raise place.error("streamlines need cells with a volume, and it has none. Use 'lic'.")
        self._waiting = {step: defaultdict(list) for step in steps}
        # Seeds on the two sides of a mirror give the same line.
        twins: dict[tuple[float, ...], tuple[Sequence[float], list[int]]] = {}
        for number, images in enumerate(seeds):
            for image in images:
                key = tuple(np.round(np.divide(image, self._mesh.index.quantum)))
                twins.setdefault(key, (image, []))[1].append(number)
        for number, (position, _) in enumerate(twins.values()):
            pieces = self._holding(np.array(position))
            for step in steps:
                for sense in (1, -1):
                    self._wait(step, _Line(self._start(position, sense), pieces, number))
        while counts := self._counts():
            piece = max(counts, key=lambda number: (number in self._kept, counts[number], -number))
            self._visiting = {step: own.pop(piece, []) for step, own in self._waiting.items()}
            yield piece
        inside = {
            seed for n, (_, own) in enumerate(twins.values()) if n in self._started for seed in own
        }
        outside = [in_words(images[0]) for n, images in enumerate(seeds) if n not in inside]
        if outside and (self._lines.seeds or not inside):
            remark(f"{place}: seeds outside its mesh give no streamlines: {listed(outside)}.")

    def touches(self, piece: int, step: Step) -> bool:
        return bool(self._visiting[step])

    def prepare(self, piece: int) -> PartsAt:
        if not (loaded := self._kept.pop(piece, None)):
            while sum(len(each.cells.hubs) for each in self._kept.values()) > CELLS_KEPT:
                del self._kept[next(iter(self._kept))]
            loaded = _Piece(self._mesh, piece, self._lines)
        self._kept[piece] = loaded
        return partial(self._parts, loaded)

    def _seeds(self) -> Sequence[Sequence[Sequence[float]]]:
        lines = self._lines
        if not lines.patches:
            return lines.seeds
        spread = seeds_on(
            self._mesh, self._chosen.tolist(), Surface(False, lines.patches), lines.count
        )
        return [[position] for position in spread.tolist()]

    def _start(self, position: Sequence[float], sense: int) -> Array:
        length = self._lines.length
        limits = (length, math.inf) if length else (_DIAGONALS * self._diagonal, _TURNS * math.tau)
        return np.array([*position, 0, 0, 0, sense, 0, 0, *limits, _MOST_STEPS], float)

    def _counts(self) -> dict[int, int]:
        counts = defaultdict[int, int](int)
        for by_piece in self._waiting.values():
            for piece, lines in by_piece.items():
                counts[piece] += len(lines)
        return counts

    def _holding(self, position: Array) -> tuple[int, ...]:
        boxes, slack = self._mesh.index.piece_bounds[self._chosen], self._mesh.index.quantum
        inside = (boxes[:, 0] - slack <= position) & (position <= boxes[:, 1] + slack)
        return tuple(self._chosen[inside.all(axis=1)].tolist())

    def _wait(self, step: Step, line: _Line) -> None:
        if line.may_jump and not line.pieces:
            line.state[:3] += 0.3 * line.state[tracer.STRIDE] * line.state[3:6]
            line = _Line(line.state, self._holding(line.state[:3]))
        if line.pieces:
            self._waiting[step][line.pieces[0]].append(line)

    def _parts(self, piece: _Piece, step: Step) -> list[Part]:
        lines, cells, traced = self._visiting[step], piece.cells, []
        firsts = piece.first_cells(lines)
        self._started.update(line.seed for line, n in zip(lines, firsts, strict=True) if n >= 0)
        velocity = piece.velocity(step) if (firsts >= 0).any() else None
        positions, places = np.empty((_MOST_STEPS, 3)), Places.empty(_MOST_STEPS)
        for line, cell in zip(lines, firsts.tolist(), strict=True):
            if velocity is None or cell < 0:
                self._wait(step, line._replace(pieces=line.pieces[1:]))
                continue
            settings = piece.exits, _LONGEST_STEP * self._diagonal, cell, line.state
            count, face = tracer.trace(cells, velocity, *settings, positions, *places)
            traced += [[array[:count].copy() for array in (positions, *places)]] * (count > 1)
            if face >= 0:
                self._wait(step, self._beyond(piece, face, line.state))
        return [_part(piece, traced)] if traced else []

    def _beyond(self, piece: _Piece, face: int, state: Array) -> _Line:
        index, number = self._mesh.index, piece.values.piece.number
        patch = next(patch for patch in piece.patches if 0 <= face - patch.start < patch.size)
        if crossing := index.crossing(number, patch.name):
            back = crossing.motion.inverse()
            state[:3], state[3:6] = back.apply(state[:3]), back.matrix @ state[3:6]
        pieces = [n for n in self._holding(state[:3]) if n != number or _is_coupled(patch)]
        if len(pieces) > 1:  # loading is dear, so the one with the nearest border is tried first
            borders = {n: index.border(n, "cells").positions - state[:3] for n in pieces}
            pieces.sort(key=lambda n: (borders[n] ** 2).sum(axis=1).min(initial=np.inf))
        return _Line(state, tuple(pieces), may_jump=_is_coupled(patch))


def _part(piece: _Piece, traced: Sequence[Sequence[Array]]) -> Part:
    positions, *places = map(np.concatenate, zip(*traced, strict=True))
    lasts = np.cumsum([len(line[0]) for line in traced]) - 1
    starts = np.delete(np.arange(len(positions)), lasts)
    polygons = Polygons.of_lines(positions, np.column_stack([starts, starts + 1]))
    matrix, values = Places(*places).from_points(piece.cells), piece.values
    points = from_points(values.mesh, values.piece.number, matrix, polygons, smooth=True)
    stencils: dict[Association, Stencil] = {"cell": values.stencil.then(matrix), "point": points}
    return Part(polygons, stencils, across=piece.across.tolist())
