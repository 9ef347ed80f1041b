"""Lists of nodes that close on themselves: the faces of 3D cells, and 2D cells."""

from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array, distinct, offsets_of

_MOST_LEVELS = 12  # of refinement around one edge


@dataclass(frozen=True)
class Rings:
    offsets: Array
    nodes: Array

    def take(self, rows: Array, is_turned: Array | None = None) -> "Rings":
        sizes = self.offsets[rows + 1] - self.offsets[rows]
        offsets = offsets_of(sizes)
        places = np.arange(offsets[-1])
        shifts = self.offsets[rows] - offsets[:-1]
        if is_turned is not None:
            np.negative(places, out=places, where=is_turned.repeat(sizes))
            shifts = np.where(is_turned, self.offsets[rows + 1] - 1 + offsets[:-1], shifts)
        places += shifts.repeat(sizes)
        return Rings(offsets, self.nodes[places])

    def following(self) -> Array:
        """The other end of the edge that starts at each node."""
        nodes, filled = np.roll(self.nodes, -1), np.flatnonzero(np.diff(self.offsets))
        nodes[self.offsets[filled + 1] - 1] = self.nodes[self.offsets[filled]]
        return nodes

    def edges(self) -> Array:
        return _pairs(self.nodes, self.following())


def _pairs(one: Array, other: Array) -> Array:
    keys: Array = np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other)
    return keys


def open_cells(faces: Rings, sides: Array, count: int) -> Array:
    """Whether each cell has an edge that only one of its faces has. `sides` may have -1."""
    bits = faces.edges().view(np.uint64)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        bits *= np.uint64(factor)
        bits ^= bits >> np.uint64(29)
    filled, of_cells = np.flatnonzero(np.diff(faces.offsets)), np.zeros(count + 1, np.uint64)
    of_faces = np.bitwise_xor.reduceat(bits, faces.offsets[filled])
    for cells in sides[filled].T:
        np.bitwise_xor.at(of_cells, cells, of_faces)
    return np.not_equal(of_cells[:-1], 0)


def with_hanging_nodes(faces: Rings, sides: Array, is_open: Array, points: Array) -> Rings:
    """Beside finer cells, a cell has the halves of an edge in some faces, and the whole in another.

    The middle node is put into every face that has the whole edge, so that cells close and
    neighbours still share their faces.
    """
    rows, columns = np.nonzero(np.append(is_open, False)[sides])
    around = faces.take(rows)
    cells, edges = sides[rows, columns].repeat(np.diff(around.offsets)), around.edges()
    lone = _runs_of(1, cells, edges)
    ends = np.stack([edges[lone] >> 32, edges[lone] & 0xFFFFFFFF])
    nodes, others = ends.ravel(), ends[::-1].ravel()
    twice = _runs_of(2, np.tile(cells[lone], 2), nodes).reshape(-1, 2)
    middles, (one, other) = nodes[twice[:, 0]], others[twice].T
    is_between = ((points[one] - points[middles]) * (points[other] - points[middles])).sum(1) < 0
    split, firsts = np.unique(_pairs(one, other)[is_between], return_index=True)
    middles, most = middles[is_between][firsts], 4 * len(faces.nodes)
    for _ in range(_MOST_LEVELS if len(split) else 0):
        edges = faces.edges()
        found = np.searchsorted(split, edges).clip(max=len(split) - 1)
        places = np.flatnonzero(split[found] == edges)
        if not len(places) or len(edges) > most:
            break
        nodes = np.insert(faces.nodes, places + 1, middles[found[places]])
        faces = Rings(faces.offsets + np.searchsorted(places, faces.offsets), nodes)
    return faces


def _runs_of(length: int, cells: Array, keys: Array) -> Array:
    """The places of the keys that their cell has so many times, with equal ones side by side."""
    order = np.lexsort((keys, cells))
    starts = np.flatnonzero((np.diff(cells[order]) != 0) | (np.diff(keys[order]) != 0)) + 1
    lengths = np.diff(starts, prepend=0, append=len(order))
    return np.compress((lengths == length).repeat(lengths), order)


def polygons(edges: Array, cells: Array, count: int) -> tuple[Rings, Array]:
    """From each cell's edges in any order and sense; and the cells that fail."""
    keys = (cells.astype(np.int64)[:, None] << 32 | edges).ravel()
    order = np.argsort(keys)
    one, other = order[::2], order[1::2]
    sizes = np.bincount(cells, minlength=count)
    rings = Rings(offsets_of(sizes), np.empty(len(edges), np.int32))
    faults = np.append(np.flatnonzero(sizes < 3), keys[one][keys[one] != keys[other]] >> 32)
    if len(faults):
        return rings, faults
    meets = np.empty(len(keys), np.int64)  # the end of the next edge that lies at each end
    meets[one], meets[other] = other, one
    rows, ends, step = np.arange(count), one[rings.offsets[:-1]], 0
    is_used = np.zeros(len(edges), bool)
    while len(rows):
        rings.nodes[rings.offsets[rows] + step] = keys[ends] & 0xFFFFFFFF
        is_used[ends >> 1], step = True, step + 1
        going = sizes[rows] > step
        rows, ends = rows[going], meets[ends[going] ^ 1]
    return rings, distinct(cells[~is_used])


def anticlockwise(rings: Rings, points: Array) -> Rings:
    sizes = np.diff(rings.offsets)
    origins = points[rings.nodes[rings.offsets[:-1]]].repeat(sizes, axis=0)
    (ax, ay), (bx, by) = ((points[n] - origins).T for n in (rings.nodes, rings.following()))
    areas = np.add.reduceat(ax * by - ay * bx, rings.offsets[:-1])
    return rings.take(np.arange(len(sizes)), areas < 0)
