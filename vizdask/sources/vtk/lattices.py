"""Each shape of cell, divided evenly into straight ones."""

from dataclasses import dataclass
from functools import cache
from itertools import permutations, product

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.vtk.shapes import HEXAHEDRON, PYRAMID, QUAD, TETRAHEDRON, TRIANGLE, WEDGE

_Point = tuple[int, ...]
_Cells = list[tuple[int, list[_Point]]]

_SQUARE = ((0, 0), (1, 0), (1, 1), (0, 1))


@dataclass(frozen=True)
class Lattice:
    places: Array  # (points, 3), in VTK's parametric coordinates
    blends: Array  # (points, corners): where each lies between the corners of a straight cell
    cells: dict[int, Array]  # by type, as points


@cache
def lattice_of(shape: int, divisions: int) -> Lattice:
    """Cells of any shapes that share a face divide it alike."""
    numbers: dict[_Point, int] = {}
    cells: dict[int, list[list[int]]] = {}
    for kind, points in _cells(shape, divisions):
        cells.setdefault(kind, []).append([numbers.setdefault(p, len(numbers)) for p in points])
    places = np.array([(*point, 0)[:3] for point in numbers]) / divisions
    if shape == PYRAMID:  # it is a cube whose top has collapsed
        places[:, :2] /= np.where(places[:, 2:] < 1, 1 - places[:, 2:], 1)
    return Lattice(places, _blends(shape, places), {k: np.array(c) for k, c in cells.items()})


def _blends(shape: int, places: Array) -> Array:
    r, s, t = places.T
    triangle, square = [1 - r - s, r, s], [(1 - r) * (1 - s), r * (1 - s), r * s, (1 - r) * s]
    columns = {
        TRIANGLE: triangle,
        QUAD: square,
        TETRAHEDRON: [1 - r - s - t, r, s, t],
        PYRAMID: [*(weight * (1 - t) for weight in square), t],
        WEDGE: [weight * level for level in (1 - t, t) for weight in triangle],
        HEXAHEDRON: [weight * level for level in (1 - t, t) for weight in square],
    }
    return np.stack(columns[shape], axis=1)


def _cells(shape: int, count: int) -> _Cells:
    if shape == QUAD:
        origins = product(range(count), repeat=2)
        return [(QUAD, [(i + a, j + b) for a, b in _SQUARE]) for i, j in origins]
    if shape in (TRIANGLE, TETRAHEDRON):
        return [(shape, points) for points in _simplices(2 if shape == TRIANGLE else 3, count)]
    if shape == PYRAMID:
        return [cell for level in range(count) for cell in _pyramid_layer(count - level, level)]
    return [
        (shape, [(*point, level + up) for up in (0, 1) for point in base])
        for _, base in _cells(QUAD if shape == HEXAHEDRON else TRIANGLE, count)
        for level in range(count)
    ]


def _simplices(axes: int, count: int) -> list[list[_Point]]:
    """Freudenthal's: the paths through unit cubes that stay where x ≥ y ≥ z, then sheared."""
    found = []
    for origin, order in product(product(range(count), repeat=axes), permutations(range(axes))):
        path = np.cumsum([origin, *np.eye(axes, dtype=int)[list(order)]], axis=0)
        points = -np.diff(path, append=0)
        if points.min() >= 0:
            is_turned = np.linalg.det(points[1:] - points[0]) < 0
            rows = points[[1, 0, *range(2, axes + 1)]] if is_turned else points
            found.append([tuple(row) for row in rows.tolist()])
    return found


def _pyramid_layer(width: int, k: int) -> _Cells:
    """Upright pyramids, inverted ones between their tips, and tetrahedra in the gaps."""
    cells: _Cells = []
    for i, j in product(range(width), repeat=2):
        tip = (i, j, k + 1)
        cells.append((PYRAMID, [*((i + a, j + b, k) for a, b in _SQUARE), tip]))
        if i:
            cells.append((TETRAHEDRON, [(i, j, k), (i, j + 1, k), (i - 1, j, k + 1), tip]))
        if j:
            cells.append((TETRAHEDRON, [(i, j, k), (i + 1, j, k), (i, j - 1, k + 1), tip]))
        if i and j:
            cells.append((PYRAMID, [*((i - a, j - b, k + 1) for a, b in _SQUARE), (i, j, k)]))
    return cells
