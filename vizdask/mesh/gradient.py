"""Gradients that are exact for linear fields, on any cells.

A cell's is Gauss's sum over its faces, with the least change to its weights that makes it exact.
That is none on an unskewed mesh, and stays small in thin wall layers, where solving for the
gradient would be nearly singular. A face may have neither a value nor a neighbour. If the others
do not surround its cell, that is fitted by least squares to all the cells that touch it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array, distinct, joined_ranges, offsets_of
from vizdask._util.jit import inner_kernel, kernel
from vizdask.mesh import topology
from vizdask.mesh.gauss import gauss_weights
from vizdask.mesh.loaded_piece import LoadedPiece
from vizdask.mesh.piece import CellSelection, Mesh
from vizdask.mesh.sparse import looked_up, marked, places_of, renumber
from vizdask.mesh.stencil import narrowed
from vizdask.mesh.vectors import dot, plus, triple

_LEAST_SPREAD = 0.5  # three directions at right angles have 1, and all six of a cube 8
_FLAT = 1e-4  # a direction with less than this share of a fit's data gets no gradient
_NO_WALLS = np.empty(0, np.int64), np.empty((0, 2), np.int32), np.empty((0, 3))


class _Rows(NamedTuple):
    """For some cells: which values they take, and the vector by which each difference counts."""

    cells: Array  # places in the selection
    own: Array  # the column that each is compared with
    offsets: Array
    columns: Array
    weights: Array  # (entries, 3) float32


@dataclass(frozen=True)
class GradientStencil:
    """It takes the selections' values, joined in order."""

    selections: tuple[CellSelection, ...]
    rows: tuple[_Rows, ...]  # the first has all cells, and a later one replaces some
    target: CellSelection
    walls: Array  # those of the target's faces that have values
    wall_columns: Array  # (walls, 2): the cell's, and the face's
    wall_arms: Array  # from the one to the other

    def apply(self, values: Array) -> Array:
        """(rows, 3 × components): the derivatives along x of all components come first."""
        target, values = self.target, np.ascontiguousarray(values, np.float64)
        result = np.empty((len(target), 3, values.shape[1]), np.float32)
        for rows in self.rows:
            _apply(*rows, values, result)
        faces = result[len(target.cells) :]
        faces[:] = result.take(target.owners, axis=0)
        normals = target.normals.take(self.walls, axis=0).astype(float)
        _meet_walls(self.walls, self.wall_columns, self.wall_arms, normals, values, faces)
        return result.reshape(len(target), -1)


def gradient_of_points(piece: LoadedPiece, target: CellSelection) -> GradientStencil:
    """Of a point field: each cell is fitted to its own points."""
    mesh = piece.mesh.solid()
    cells, _ = topology.local_numbers(mesh, target)
    points, places = topology.points_of_cells(mesh, cells)
    counts = np.bincount(places, minlength=len(cells))
    labels, columns = renumber(points)
    positions, offsets = mesh.points[labels], offsets_of(counts)
    means = np.column_stack([np.bincount(places, c[columns], len(cells)) for c in positions.T])
    weights = _fit(offsets, columns, positions, means / np.maximum(counts, 1)[:, None], False)
    selection, selected = mesh.point_selection(piece.number, labels)
    own = np.append(selected[columns], np.int32(0))[offsets[:-1]]
    rows = _Rows(np.arange(len(cells)), own, offsets, selected[columns], weights)
    return GradientStencil((selection,), (rows,), target, *_NO_WALLS)


def gradient_of_cells(piece: LoadedPiece, target: CellSelection) -> GradientStencil:
    """Of a cell field. Until the end, a column is a cell, a face after those, or a halo's cell."""
    mesh = piece.mesh.solid()
    cells, target_faces = topology.local_numbers(mesh, target)
    offsets, faces = topology.faces_of_cells(mesh, cells)
    across = _across(mesh, cells, offsets, faces)
    halo = _Halo(piece, cells, offsets, faces, across)
    poor = _poorly_surrounded(halo, cells, offsets, across)
    poor_offsets, touching = halo.touching(poor)
    selections, places, centres, valued = halo.gather(cells, across, touching)

    mine, touching = places[cells], places[touching]
    unknown = np.flatnonzero(across < 0)
    across[unknown] = cells[_rows_of(offsets, unknown)]  # a cell does not differ from itself
    columns = looked_up(places, across)
    weights = gauss_weights(mesh, cells, offsets, faces, columns, mine, centres)
    fitted = _fit(poor_offsets, touching, centres, centres[mine[poor]], True)
    rows = (
        _Rows(np.arange(len(cells)), mine, offsets, columns, weights),
        _Rows(poor, mine[poor], poor_offsets, touching, fitted),
    )
    walls = np.flatnonzero(np.isin(target_faces, valued))
    ends = np.column_stack(
        [mine[target.owners[walls]], places[mesh.cell_count + target_faces[walls]]]
    )
    arms = centres[ends[:, 1]] - centres[ends[:, 0]]
    return GradientStencil(selections, rows, target, walls, ends, arms)


def _poorly_surrounded(halo: "_Halo", cells: Array, offsets: Array, across: Array) -> Array:
    """The places of those that have unknown faces, and whose other faces do not surround them."""
    opened = distinct(_rows_of(offsets, np.flatnonzero(across < 0)))
    if not len(opened):
        return opened
    sizes = np.diff(offsets)[opened]
    beyond = across[joined_ranges(offsets[opened], sizes)]
    beyond = np.where(beyond < 0, cells[opened].repeat(sizes), beyond)
    _, places, centres, _ = halo.gather(beyond)
    return opened[
        _is_nearly_flat(offsets_of(sizes), places[beyond], places[cells[opened]], centres)
    ]


def _across(mesh: Mesh, cells: Array, offsets: Array, faces: Array) -> Array:
    """For each face of each cell: the column of what lies there, or -1 if that is not known."""
    inner, across = len(mesh.neighbour), np.empty(len(faces), np.int32)
    outside = np.full(len(mesh.owner) - inner, -1, np.int32)
    valued = mesh.faces_of([p for p in mesh.patches if p.kind == "boundary" or p.is_flat])
    outside[valued - inner] = mesh.cell_count + valued
    _look_across(
        mesh.owner, mesh.neighbour, outside, cells.astype(np.int32), offsets, faces, across
    )
    return across


def _rows_of(offsets: Array, entries: Array) -> Array:
    return offsets.searchsorted(entries, "right") - 1


class _Halo:
    """The cells that touch those with unknown faces. Making one fills in `across` at seams."""

    def __init__(
        self, piece: LoadedPiece, cells: Array, offsets: Array, faces: Array, across: Array
    ) -> None:
        self._mesh = mesh = piece.mesh.solid()
        self._number = piece.number
        self._cells, self._offsets, self._across = cells, offsets, across
        slots = np.flatnonzero(across < 0)
        points, _ = topology.points_of_cells(mesh, distinct(cells[_rows_of(offsets, slots)]))
        labels, self._row_of_point = distinct(points), np.zeros(len(mesh.points), np.int64)
        found = piece.around(labels)
        self._row_of_point[labels] = found.rows
        self.start = self.end = mesh.cell_count + len(mesh.owner)
        self._parts, rows, columns = [], [], []
        for part in found.parts:
            is_cell = part.columns < len(part.selection.cells)
            rows.append(part.rows[is_cell])
            if piece.is_own(part.selection):
                columns.append(
                    topology.local_numbers(mesh, part.selection)[0][part.columns[is_cell]]
                )
            else:
                columns.append(self.end + part.columns[is_cell].astype(np.int64))
                self._parts.append(part)
                self.end += len(part.selection)
        order = np.concatenate(rows).argsort(kind="stable")
        self._columns = np.concatenate(columns)[order]
        self._starts = offsets_of(np.bincount(np.concatenate(rows), minlength=len(found.positions)))

        cyclics = piece.index.joined_patches(piece.number)
        seams = [p for p in mesh.patches if p.kind in ("seam", "skin") or p.name in cyclics]
        slots = slots[np.isin(faces[slots], mesh.faces_of(seams))]
        edges, places = topology.rings(mesh, faces[slots])
        keys, counts = np.unique(self._at(edges[:, 0], places, True), return_counts=True)
        place, column = np.divmod(keys, self.end)
        has_all_points = counts == np.bincount(places)[place]
        across[slots[place[has_all_points]]] = column[has_all_points]

    def _at(self, points: Array, owners: Array, only_halo: bool) -> Array:
        """`owner × end + column`, for each cell at each of the points."""
        rows = self._row_of_point[points]
        sizes = self._starts[rows + 1] - self._starts[rows]
        columns = self._columns[joined_ranges(self._starts[rows], sizes)]
        keys = np.repeat(owners.astype(np.int64) * self.end, sizes) + columns
        return np.asarray(keys[columns >= self.start] if only_halo else keys)

    def touching(self, places: Array) -> tuple[Array, Array]:
        """For some of the cells: offsets into the columns of all the cells and faces about them."""
        keys = self._at(*topology.points_of_cells(self._mesh, self._cells[places]), False)
        sizes = np.diff(self._offsets)[places]
        beyond = self._across[joined_ranges(self._offsets[places], sizes)]
        own = (np.repeat(np.arange(len(places)) * self.end, sizes) + beyond)[beyond >= 0]
        place, column = np.divmod(distinct(np.concatenate([keys, own])), self.end)
        is_other = column != self._cells[places][place]
        return offsets_of(np.bincount(place[is_other], minlength=len(places))), column[is_other]

    def gather(self, *columns: Array) -> tuple[tuple[CellSelection, ...], Array, Array, Array]:
        """Their selections, each column's place among those, the centres, and the piece's faces."""
        mesh, used = self._mesh, marked(self.end, *columns)
        cells, faces = map(np.flatnonzero, np.split(used[: self.start], [mesh.cell_count]))
        own, face_centres = topology.selection_of(mesh, self._number, cells, faces)
        selections, centres = [own], [topology.cell_centres(mesh, cells), face_centres]
        start = self.start
        for part in self._parts:
            kept, start = used[start : start + len(part.selection)], start + len(part.selection)
            if kept.any():
                selections.append(narrowed(part.selection, kept))
                centres.append(part.centres[kept])
        places = places_of(np.flatnonzero(used))
        return tuple(selections), places, np.concatenate(centres), faces


@kernel
def _invert(matrix: Array, inverse: Array) -> None:
    for i in range(3):
        for j in range(3):
            a, b, c, d = (j + 1) % 3, (j + 2) % 3, (i + 1) % 3, (i + 2) % 3
            inverse[i, j] = matrix[a, c] * matrix[b, d] - matrix[a, d] * matrix[b, c]
    size = (
        inverse[0, 0] * matrix[0, 0] + inverse[0, 1] * matrix[1, 0] + inverse[0, 2] * matrix[2, 0]
    )
    for i in range(3):
        for j in range(3):
            inverse[i, j] /= size


@kernel
def _is_nearly_flat(offsets: Array, columns: Array, own: Array, centres: Array) -> Array:
    """Whether the directions to what lies across a cell's faces come near to one plane."""
    is_poor, spread, arm = np.empty(len(own), np.bool_), np.empty((3, 3)), np.empty(3)
    for place in range(len(own)):
        spread[:] = 0
        for slot in range(offsets[place], offsets[place + 1]):
            for i in range(3):
                arm[i] = centres[columns[slot], i] - centres[own[place], i]
            length = max(arm[0] ** 2 + arm[1] ** 2 + arm[2] ** 2, 1e-300)
            for i in range(3):
                for j in range(3):
                    spread[i, j] += arm[i] * arm[j] / length
        size = 0.0
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            size += spread[0, i] * (spread[1, j] * spread[2, k] - spread[1, k] * spread[2, j])
        is_poor[place] = size < _LEAST_SPREAD
    return is_poor


@kernel
def _weigh(inverse: Array, pulls: Array, count: int, weights: Array, start: int) -> None:
    for n in range(count):
        for i in range(3):
            total = inverse[i, 0] * pulls[n, 0] + inverse[i, 1] * pulls[n, 1]
            weights[start + n, i] = total + inverse[i, 2] * pulls[n, 2]


@kernel
def _look_across(
    owner: Array,
    neighbour: Array,
    outside: Array,
    cells: Array,
    offsets: Array,
    faces: Array,
    across: Array,
) -> None:
    for place in range(len(cells)):
        for slot in range(np.uint64(offsets[place]), np.uint64(offsets[place + 1])):
            face = np.uint32(faces[slot])
            if face < len(neighbour):
                across[slot] = owner[face] + neighbour[face] - cells[place]
            else:
                across[slot] = outside[face - len(neighbour)]


@kernel
def _fit(
    offsets: Array, columns: Array, centres: Array, origins: Array, may_be_flat: bool
) -> Array:
    weights, most = np.empty((len(columns), 3), np.float32), 1
    for row in range(len(origins)):
        most = max(most, offsets[row + 1] - offsets[row])
    pulls, matrix, inverse = np.empty((most, 3)), np.empty((3, 3)), np.empty((3, 3))
    square, arm = np.empty((3, 3)), np.empty(3)
    for row in range(len(origins)):
        start, count = offsets[row], offsets[row + 1] - offsets[row]
        matrix[:] = 0
        for n in range(count):
            for i in range(3):
                arm[i] = centres[columns[start + n], i] - origins[row, i]
            scale = 1 / (count * (arm[0] ** 2 + arm[1] ** 2 + arm[2] ** 2)) if may_be_flat else 1.0
            for i in range(3):
                pulls[n, i] = scale * arm[i]
                for j in range(3):
                    matrix[i, j] += scale * arm[i] * arm[j]
        if may_be_flat:  # M / (M² + ε²) inverts M, but for the directions that it lacks
            _product(matrix, matrix, square)
            for i in range(3):
                square[i, i] += _FLAT**2
            _invert(square, inverse)
            _product(inverse, matrix, square)
        else:
            _invert(matrix, square)
        _weigh(square, pulls, count, weights, start)
    return weights


@kernel
def _product(left: Array, right: Array, result: Array) -> None:
    for i in range(3):
        for j in range(3):
            result[i, j] = (
                left[i, 0] * right[0, j] + left[i, 1] * right[1, j] + left[i, 2] * right[2, j]
            )


@inner_kernel
def _apply(
    cells: Array,
    own: Array,
    offsets: Array,
    columns: Array,
    weights: Array,
    values: Array,
    out: Array,
) -> None:
    """Three components at a time, in the lanes of a vector. The last one fills those left over."""
    last, one = values.shape[1] - 1, np.uint64(1)
    for first in range(0, last + 1, 3):
        a, b, c = np.uint32(first), np.uint32(min(first + 1, last)), np.uint32(min(first + 2, last))
        for row in range(len(cells)):
            entry, end = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
            x = y = z = simd.full(np.float32(0 if entry < end else np.nan), 4)
            here = _components(values, own[row], a, b, c) if entry < end else simd.full(0.0, 4)
            while entry < end:
                there = _components(values, columns[entry], a, b, c)
                rise = simd.astype(there - here, np.float32)
                x, y = x + rise * weights[entry, 0], y + rise * weights[entry, 1]
                z, entry = z + rise * weights[entry, 2], entry + one
            cell = np.uint32(cells[row])
            out[cell, 0, a], out[cell, 0, b], out[cell, 0, c] = x[0], x[1], x[2]
            out[cell, 1, a], out[cell, 1, b], out[cell, 1, c] = y[0], y[1], y[2]
            out[cell, 2, a], out[cell, 2, b], out[cell, 2, c] = z[0], z[1], z[2]


@inner_kernel
def _components(values: Array, column: int, a: Any, b: Any, c: Any) -> simd.Lanes:
    row = np.uint32(column)
    return simd.of((values[row, a], values[row, b], values[row, c], 0.0))


@inner_kernel
def _meet_walls(
    walls: Array, columns: Array, arms: Array, normals: Array, values: Array, faces: Array
) -> None:
    """Along a wall's normal, the slope is that from the cell to the wall."""
    for n in range(len(walls)):
        wall, arm, normal = walls[n], triple(arms, n), triple(normals, n)
        for part in range(values.shape[1]):
            x, y, z = faces[wall, 0, part], faces[wall, 1, part], faces[wall, 2, part]
            slope: Any = np.float64(x), np.float64(y), np.float64(z)
            rise = values[columns[n, 1], part] - values[columns[n, 0], part] - dot(arm, slope)
            slope = plus(slope, rise / dot(arm, normal), normal)
            faces[wall, 0, part], faces[wall, 1, part], faces[wall, 2, part] = slope
