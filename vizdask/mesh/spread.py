"""Points that are spread evenly over polygons, however large or small those are."""

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.mesh.polygons import Polygons

_CANDIDATES, _ROUNDS = 24, 12  # for each point that is chosen


def area_of(polygons: Polygons) -> float:
    return float(np.linalg.norm(polygons.areas()[1], axis=1).sum() / 2)


def on_lattice(polygons: Polygons, origin: Array, spacing: float) -> tuple[Array, Array, Array]:
    """Where a cubic lattice's lines pierce them, each polygon by those that it faces most.

    Returns the positions, their triangles, and the weights of those triangles' two corners.
    """
    vertices, triangles = polygons.triangles()
    axes = np.abs(polygons.areas()[1] * [1, 1.001, 1.002]).argmax(axis=1)[polygons.hubs]
    # Off the round numbers, so that no line meets an edge.
    arrays = (vertices - origin) / spacing + [1.3e-5, 0.7e-5, 1.9e-5], triangles, axes
    count = _pierce(*arrays, np.empty(0, np.int32), np.empty((0, 2)))
    _pierce(*arrays, numbers := np.empty(count, np.int32), weights := np.empty((count, 2)))
    hubs, ones, others = vertices[triangles[numbers].T]
    return (
        hubs + weights[:, :1] * (ones - hubs) + weights[:, 1:] * (others - hubs),
        numbers,
        weights,
    )


def evenly(polygons: Polygons, count: int) -> tuple[Array, Array]:
    """That many positions with their polygons, or none if those have no area."""
    middle = (polygons.corners.min(axis=0) + polygons.corners.max(axis=0)) / 2
    spacing = np.sqrt(area_of(polygons) / (2 * _CANDIDATES * count))
    if not spacing > 0:
        return np.empty((0, 3)), np.empty(0, int)
    while len((found := on_lattice(polygons, middle, spacing))[0]) < _CANDIDATES * count:
        spacing /= 1.5
    # In an order that does not depend on how the mesh is numbered.
    order = np.lexsort(((found[0] - middle) / spacing).round(3).T)
    chosen = order[_middles(((found[0][order] - middle) / spacing).round(3), count)]
    return found[0][chosen], polygons.hubs[found[1][chosen]]


def _middles(points: Array, count: int) -> Array:
    """Those that are nearest to the middles of equal clusters, by Lloyd's method."""
    chosen, distances = list[int](), np.full(len(points), np.inf)
    for _ in range(count):
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
    middles = points[chosen]
    for _ in range(_ROUNDS):
        sizes = np.bincount(owners := _nearest(points, middles), minlength=count)[:, None]
        sums = np.column_stack([np.bincount(owners, column, count) for column in points.T])
        middles = np.where(sizes > 0, sums / np.maximum(sizes, 1), middles)
    return _nearest(middles, points)


@kernel
def _nearest(points: Array, others: Array) -> Array:
    found = np.zeros(len(points), np.int64)
    for i in range(len(points)):
        least = 1e300
        for j in range(len(others)):
            x, y = points[i, 0] - others[j, 0], points[i, 1] - others[j, 1]
            squared = x * x + y * y + (points[i, 2] - others[j, 2]) ** 2
            if squared < least:
                found[i], least = j, squared
    return found


@kernel
def _pierce(vertices: Array, triangles: Array, axes: Array, numbers: Array, weights: Array) -> int:
    count = 0
    for number in range(len(triangles)):
        i, j = (axes[number] + 1) % 3, (axes[number] + 2) % 3
        a, b, c = triangles[number, 0], triangles[number, 1], triangles[number, 2]
        x, y = vertices[a, i], vertices[a, j]
        p, q, r, s = vertices[b, i] - x, vertices[b, j] - y, vertices[c, i] - x, vertices[c, j] - y
        for column in range(int(np.ceil(x + min(0, p, r))), int(np.floor(x + max(0, p, r))) + 1):
            for line in range(int(np.ceil(y + min(0, q, s))), int(np.floor(y + max(0, q, s))) + 1):
                v = ((column - x) * s - (line - y) * r) / (p * s - q * r)
                w = ((line - y) * p - (column - x) * q) / (p * s - q * r)
                if v >= 0 and w >= 0 and v + w <= 1:
                    if len(numbers):
                        numbers[count], weights[count, 0], weights[count, 1] = number, v, w
                    count += 1
    return count
