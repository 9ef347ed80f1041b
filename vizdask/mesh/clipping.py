"""Cutting polygons where a value at their corners passes zero."""

from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.sparse import SparseMatrix


class Clipped(NamedTuple):
    polygons: Polygons
    corners: SparseMatrix  # from values at the old corners to the new ones
    parents: Array  # the old polygon of each


def clip(polygons: Polygons, heights: Array) -> Clipped:
    """What has a height above 0. Each crossed triangle becomes a polygon, so no value changes."""
    count, ends = len(polygons.corners), heights[polygons.rims[:, 0]]
    above, below, unknown = (
        np.bincount(polygons.hubs, mask, polygons.polygon_count) > 0
        for mask in (ends > 0, ends < 0, np.isnan(ends))
    )
    whole, corners, parents = polygons.restricted((above & ~below & ~unknown)[polygons.hubs])
    is_crossed = (above & below & ~unknown)[polygons.hubs]
    hubs, rims = polygons.hubs[is_crossed], polygons.rims[is_crossed]
    crossed, places = np.unique(hubs, return_inverse=True)
    means = SparseMatrix.averaging(np.repeat(places, 2), rims.ravel())
    at_vertices = SparseMatrix.stacked([SparseMatrix.picking(np.arange(count)), means])
    heights = np.concatenate([heights, polygons.at_hubs(heights[:, None])[crossed, 0]])
    points = np.concatenate([polygons.corners, polygons.at_hubs(polygons.corners)[crossed]])

    # With the odd vertex first, a triangle keeps its tip, or its base, or all or nothing.
    triangles = np.column_stack([count + places, rims])
    inside = heights[triangles] > 0
    kept = inside.sum(axis=1)
    turn = (
        np.where(kept == 1, inside.argmax(axis=1), inside.argmin(axis=1))[:, None] + range(3)
    ) % 3
    a, b, c = np.take_along_axis(triangles, turn, axis=1).T
    outlines = {1: [(a, a), (a, b), (a, c)], 2: [(b, a), (b, b), (c, c), (c, a)]}
    outlines[3] = [(a, a), (b, b), (c, c)]
    size = len(points)
    rings = [np.column_stack([p * size + q for p, q in outlines[n]])[kept == n] for n in outlines]
    keys, numbers = np.unique(
        np.concatenate([corners * (size + 1), *map(np.ravel, rings)]), return_inverse=True
    )
    edges = np.column_stack(np.divmod(keys, size))
    high, low = heights[edges].T.astype(float)
    blend = np.where(high == low, 0, high / np.where(high == low, 1, high - low))
    positions = points[edges[:, 0]] + blend[:, None] * (points[edges[:, 1]] - points[edges[:, 0]])

    new_rims = [numbers[whole.rims]]
    new_hubs = [whole.hubs]
    start = len(corners)
    first = len(parents)
    for ring in rings:
        own, start = numbers[start : start + ring.size].reshape(ring.shape), start + ring.size
        new_rims.append(np.stack([own, np.roll(own, -1, axis=1)], axis=2).reshape(-1, 2))
        new_hubs.append(np.repeat(first + np.arange(len(ring)), ring.shape[1]))
        first += len(ring)
    matrix = SparseMatrix.blending(edges, blend).after(at_vertices, count)
    ranks = None if polygons.ranks is None else polygons.ranks[matrix.columns[matrix.offsets[:-1]]]
    topology = (np.concatenate(each).astype(np.int32) for each in (new_rims, new_hubs))
    parents = np.concatenate([parents, *(hubs[kept == n] for n in outlines)])
    return Clipped(Polygons(positions, next(topology), next(topology), ranks), matrix, parents)


def clip_lines(lines: Polygons, heights: Array) -> Clipped:
    """Likewise, of lines or points."""
    ends = heights[lines.rims]
    kept, corners, parents = lines.restricted(ends.min(axis=1) > 0)
    is_crossed = (ends.max(axis=1) > 0) & (ends.min(axis=1) <= 0)
    edges = np.take_along_axis(lines.rims[is_crossed], (-ends[is_crossed]).argsort(axis=1), 1)
    high, low = heights[edges].T.astype(float)
    pairs = np.concatenate([np.column_stack([corners, corners]), edges[:, [0, 0]], edges])
    blend = np.concatenate([np.zeros(len(corners) + len(edges)), high / (high - low)])
    one, other = lines.corners[pairs.T]
    rims = len(corners) + np.arange(2 * len(edges)).reshape(2, -1).T
    cut = Polygons.of_lines(one + blend[:, None] * (other - one), np.vstack([kept.rims, rims]))
    parents = np.concatenate([parents, np.flatnonzero(is_crossed)])
    return Clipped(cut, SparseMatrix.blending(pairs, blend), parents)


def crossings(polygons: Polygons, heights: Array) -> Array:
    """(segments, 2, 3): the lines along which the height is 0."""
    above = heights > 0 if (heights > 0).any() else heights >= 0
    is_mixed = np.bincount(polygons.hubs, np.not_equal(*above[polygons.rims].T)) > 0
    near, corners, _ = polygons.restricted(is_mixed[polygons.hubs])
    points, triangles = near.triangles()
    heights = np.concatenate([heights[corners], near.at_hubs(heights[corners, None])[:, 0]])
    above = np.concatenate([above[corners], heights[len(corners) :] > 0])
    edges = np.stack([triangles, np.roll(triangles, -1, axis=1)], axis=2)
    start, end = edges[above[edges[..., 0]] != above[edges[..., 1]]].T
    span = heights[start] - heights[end]
    blend = heights[start] / np.where(span == 0, 1, span)
    return (points[start] + blend[:, None] * (points[end] - points[start])).reshape(-1, 2, 3)  # type: ignore[no-any-return]
