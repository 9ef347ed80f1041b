"""Points that several pieces share. They are recognised by position, so no addressing is needed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array, offsets_of
from vizdask.mesh.interpolation import point_stencil
from vizdask.mesh.piece import Mesh
from vizdask.mesh.stencil import Stencil
from vizdask.mesh.topology import surroundings
from vizdask.sources.model import Source

# Positions that agree to this part of the largest coordinate are one point.
_RESOLUTION = 2.0**-32


class Pieces:
    """A case's volume meshes, one in memory at a time."""

    def __init__(self, case: Source) -> None:
        self.case = case
        self._held: dict[int, Mesh] = {}

    def __getitem__(self, piece: int) -> Mesh:
        if piece not in self._held:
            self._held.clear()
            self._held[piece] = self.case.mesh(piece).solid()
        return self._held[piece]


@dataclass(frozen=True)
class PiecePoints:
    """Some of one piece's points."""

    piece: int
    labels: Array
    positions: Array
    shared: Array  # whether other pieces have the point too

    @classmethod
    def of(cls, mesh: Mesh, piece: int, labels: Array) -> "PiecePoints":
        return cls(piece, labels, mesh.points[labels], np.isin(labels, mesh.seam_points()))


def weld(positions: Array, shared: Array, groups: Array | None = None) -> tuple[Array, Array]:
    """Merges the `shared` points that coincide within a group.

    Returns the points that remain, and for every point its place among those.
    """
    candidates = np.flatnonzero(shared)
    keys = _keys(
        positions[candidates], _quantum(positions), None if groups is None else groups[shared]
    )
    _, first, twins = np.unique(keys, return_index=True, return_inverse=True)
    leader = np.arange(len(positions))
    leader[candidates] = candidates[first][twins]
    remains = leader == np.arange(len(positions))
    return np.flatnonzero(remains), (np.cumsum(remains, dtype=np.int32) - 1)[leader]


def stencil_across(
    pieces: Pieces, wanted: Sequence[PiecePoints], bounds: Array
) -> tuple[Stencil, list[Array]]:
    """A stencil for points of several pieces, as if the mesh were whole, and each part's rows.

    `bounds` is every piece's (low, high): a piece may border on a point without being in `wanted`.
    """
    positions = np.concatenate([part.positions for part in wanted])
    shared = np.concatenate([part.shared for part in wanted])
    remaining, places = weld(positions, shared)
    rows = np.split(places, offsets_of(np.array([len(part.labels) for part in wanted]))[1:-1])
    own = {part.piece: (part.labels, row) for part, row in zip(wanted, rows, strict=True)}
    quantum, positions = _quantum(positions), positions[remaining]
    seam_rows = np.flatnonzero(shared[remaining])
    seam = positions[seam_rows]
    parts = []
    for piece, (low, high) in enumerate(bounds):
        near = ((seam >= low - quantum) & (seam <= high + quantum)).all(axis=1)
        if piece not in own and not near.any():
            continue
        mesh = pieces[piece]
        row_of_point = np.full(len(mesh.points), -1, np.int32)
        if near.any():
            labels, keys = mesh.seam_points(), _keys(seam[near], quantum)
            order, local = keys.argsort(), _keys(mesh.points[labels], quantum)
            match = order[keys.searchsorted(local, sorter=order).clip(max=len(keys) - 1)]
            found = keys[match] == local
            row_of_point[labels[found]] = seam_rows[near][match[found]]
        if piece in own:
            row_of_point[own[piece][0]] = own[piece][1]
        parts.append(surroundings(mesh, piece, row_of_point))
    return point_stencil(parts, positions), rows


def bounds_of(points: Array) -> Array:
    """(low, high), column by column: that is several times faster than reducing along axis 0."""
    return np.array([(c.min(initial=np.inf), c.max(initial=-np.inf)) for c in points.T]).T


def bounds_of_all(parts: Sequence[Array]) -> Array:
    """From each part's bounds, which are infinite if it is empty."""
    return np.array([np.min(parts, axis=0)[0], np.max(parts, axis=0)[1]])


def _quantum(positions: Array) -> float:
    largest = float(np.abs(positions).max(initial=0)) or 1.0
    return _RESOLUTION * float(2 ** np.ceil(np.log2(largest)))


def _keys(positions: Array, quantum: float, groups: Array | None = None) -> Array:
    keys = np.zeros((len(positions), 4))
    keys[:, :3] += np.round(positions / quantum)  # adding turns -0.0 into 0.0
    keys[:, 3] = 0 if groups is None else groups
    return keys.view("S32")[:, 0]
