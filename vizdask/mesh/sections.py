"""The curves along which a plane cuts a surface."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.seams import weld
from vizdask.mesh.sparse import SparseMatrix


class Section(NamedTuple):
    """The points of its curves, one curve after another."""

    positions: Array
    lengths: Array  # along the curves, which go on from one to the next
    curves: Array  # each point's number of its curve
    values: SparseMatrix  # from the surface's corners, or its polygons if it is not smooth


class CuttingPlane(NamedTuple):
    origin: Array
    normal: Array  # of length 1
    tolerance: float  # corners so near count as below it, so a surface that ends on it is cut

    def heights(self, points: Array) -> Array:
        return np.asarray((points - self.origin) @ self.normal)

    def cut_rims(self, polygons: Polygons) -> Array:
        """A mask."""
        is_above = self.heights(polygons.corners) > self.tolerance
        return np.asarray(np.not_equal(*is_above[polygons.rims].T))

    def cuts(self, polygons: Polygons) -> Array:
        """A mask of the polygons."""
        return np.bincount(polygons.hubs, self.cut_rims(polygons), polygons.polygon_count) > 0


def section_of(
    polygons: Polygons, plane: CuttingPlane, smooth: bool, quantum: float, axis: int
) -> Section:
    """An open curve runs up the axis, and a closed one starts at its highest point along it.

    A smooth one has a point on each edge that is cut, and any other one on each polygon.
    """
    is_cut = plane.cut_rims(polygons)
    edges, hubs = polygons.rims[is_cut], polygons.hubs[is_cut]
    heights = plane.heights(polygons.corners)
    edges = np.take_along_axis(edges, heights[edges].argsort(axis=1), 1)  # alike from both sides
    (one, other), (start, end) = heights[edges].T, polygons.corners[edges.T]
    blend = (one / (one - other)).clip(0, 1)
    points = start + blend[:, None] * (end - start)
    ahead = np.cross(polygons.areas()[1][hubs], plane.normal)
    segments = np.lexsort([np.einsum("ij,ij->i", points, ahead), hubs]).reshape(-1, 2)
    remaining, nodes = weld(points, np.arange(len(points)), quantum)
    segments = segments[np.not_equal(*nodes[segments].T)]
    rank = np.lexsort(np.roll(points[remaining], -axis, axis=1).T[::-1]).argsort()
    chains = [segments[chain] for chain in _chains(rank[nodes[segments]])]
    chains = [
        c[::-1, ::-1] if points[c[0, 0], axis] > points[c[-1, 1], axis] + quantum else c
        for c in chains
    ]
    chains.sort(key=lambda chain: rank[nodes[chain]].min())
    segments = np.concatenate([np.empty((0, 2), int), *chains])
    curves = np.repeat(np.arange(len(chains)), [len(chain) for chain in chains])
    sizes = np.linalg.norm(points[segments[:, 1]] - points[segments[:, 0]], axis=1)
    if not smooth:
        values = SparseMatrix.picking(hubs[segments[:, 0]])
        return Section(points[segments].mean(axis=1), sizes.cumsum() - sizes / 2, curves, values)
    firsts = np.flatnonzero(np.diff(curves, prepend=-1))
    rows = np.insert(segments[:, 1], firsts, segments[firsts, 0])
    lengths, curves = (
        np.insert(sizes, firsts, 0).cumsum(),
        np.insert(curves, firsts, curves[firsts]),
    )
    return Section(points[rows], lengths, curves, SparseMatrix.blending(edges[rows], blend[rows]))


def _chains(ends: Array) -> list[list[int]]:
    """Directed segments, head to tail. Open chains come first, and then loops from the top."""
    leaving = defaultdict[int, list[int]](list)
    for number in np.lexsort(ends.T[::-1]).tolist():
        leaving[int(ends[number, 0])].append(number)
    count, heads = int(ends.max(initial=-1)) + 1, ends[:, 1].tolist()
    surplus = np.bincount(ends[:, 0], minlength=count) - np.bincount(ends[:, 1], minlength=count)
    starts, chains = np.repeat(np.arange(count), surplus.clip(min=0)).tolist(), []
    for node in [*starts, *np.sort(ends[:, 0])[::-1].tolist()]:
        chain, before = [], -1
        while ways := leaving[node]:
            # The two sides of a thin wall share their points, so it turns back only at the end.
            onward = [way for way in ways if heads[way] != before] or ways
            chain.append(way := onward[-1])
            ways.remove(way)
            before, node = node, heads[way]
        chains += [chain] * bool(chain)
    return chains
