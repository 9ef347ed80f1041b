"""Jumps between the halves of a cyclic pair, as at a fan or along a periodic channel.

The two halves of a face with a jump are always in one rank.
"""

from functools import lru_cache

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.threads import SharedCache
from vizdask.mesh.piece import CellSelection, Crossing, Patch
from vizdask.sources.model import Step
from vizdask.sources.openfoam.patches import read_cyclics, read_patches
from vizdask.sources.openfoam.pieces import Pieces
from vizdask.sources.openfoam.syntax.files import File, open_foam
from vizdask.sources.openfoam.syntax.labels import plain_list
from vizdask.sources.remarks import remark

Halves = dict[str, tuple[Patch, Array]]  # those with a jump: the far half, and values on both

_MOST_UNEVEN = 0.01  # of the jump
_ROUNDING = 1e-5  # of the values, which may have six digits
_known = SharedCache[Halves](16)


def values_at_jump(
    pieces: Pieces, field: str, step: Step, selection: CellSelection, crossing: Crossing
) -> Array | None:
    """The field on the near half and on the far one, if it has a jump between them.

    Halves that lie back to back give each row its cell's face, and others give their means.
    """
    if crossing.piece is None:
        return None
    region, rank, _, _ = pieces[selection.piece if crossing.is_in_place else crossing.piece]
    if pieces.lacks(field, step, region, rank):
        return None
    halves = _halves(pieces, field, step, region, rank)
    if crossing.near not in halves:
        return None
    patch, ends = halves[crossing.near]
    if crossing.is_in_place:
        file = pieces.mesh_files(region, rank).owner
        cells, faces = _cells_on(file, file.stamp(), patch)
        own = faces[cells.searchsorted(selection.cells).clip(max=len(cells) - 1)]
        return ends[:, np.append(own, own[selection.owners])]
    jumps = np.diff(np.linalg.norm(ends, axis=2) if ends.shape[2] > 1 else ends, axis=0)
    if np.ptp(jumps) > _MOST_UNEVEN * np.abs(jumps).max() + _ROUNDING * np.abs(ends).max():
        remark(
            f"{pieces.layout.case}: the jump of '{field}' varies along "
            f"'{min(crossing.near, crossing.far)}', so smooth pictures and gradients take its "
            "mean in the cells beside that patch."
        )
    return np.asarray(ends.mean(axis=1, keepdims=True))


def _halves(pieces: Pieces, field: str, step: Step, region: str, rank: int) -> Halves:
    file = pieces.field_file(field, step, region, rank)
    boundary = pieces.mesh_files(region, rank).boundary

    def read() -> Halves:
        patches = {patch.name: patch for patch in read_patches(boundary) if patch.size}
        pairs = {
            (patches[cyclic.half], patches[cyclic.far_half])
            for cyclic in read_cyclics(boundary, rank)
            if cyclic.half in patches and cyclic.far_half in patches
        }
        with pieces.open_field(field, step, region, rank) as opened:
            found = [(near, far, opened.beside_jump(near, far, step.time)) for near, far in pairs]
        return {near.name: (far, ends) for near, far, ends in found if ends is not None}

    return _known.get((file, file.stamp(), boundary.stamp()), read)


@lru_cache(maxsize=16)
def _cells_on(owner: File, stamp: object, patch: Patch) -> tuple[Array, Array]:
    """Rising, each with one of its faces in the patch."""
    with open_foam(owner) as parser:
        cells = plain_list(parser, "label").take(patch.start + np.arange(patch.size), np.int64)
    return np.unique(cells, return_index=True)
