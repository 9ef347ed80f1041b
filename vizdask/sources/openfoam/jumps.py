"""Jumps between the halves of a cyclic pair, such as the pressure drop of a periodic channel.

Every such condition writes the values on both halves, which differ by the jump.
"""

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.threads import SharedCache
from vizdask.sources.model import Step
from vizdask.sources.openfoam.patches import read_cyclics, read_patches
from vizdask.sources.openfoam.pieces import Pieces
from vizdask.sources.remarks import remark

Ends = dict[tuple[str, str], Array]  # by half and other half: the values on both

_MOST_UNEVEN = 0.01  # of the jump
_ROUNDING = 1e-5  # of the values, which may have six digits
_known = SharedCache[Ends](16)


def means_at_jump(
    pieces: Pieces, field: str, step: Step, piece: int, near: str, far: str
) -> Array | None:
    """The field's means on the two halves, if it has a jump between them."""
    region, rank, _, _ = pieces[piece]
    if pieces.lacks(field, step, region, rank):
        return None
    if (ends := _values_at_jumps(pieces, field, step, region, rank).get((near, far))) is None:
        return None
    jumps = np.diff(np.linalg.norm(ends, axis=2) if ends.shape[2] > 1 else ends, axis=0)
    if np.ptp(jumps) > _MOST_UNEVEN * np.abs(jumps).max() + _ROUNDING * np.abs(ends).max():
        remark(
            f"{pieces.layout.case}: the jump of '{field}' varies along '{min(near, far)}', so "
            "smooth pictures and gradients take its mean in the cells beside that patch."
        )
    return np.asarray(ends.mean(axis=1))


def _values_at_jumps(pieces: Pieces, field: str, step: Step, region: str, rank: int) -> Ends:
    file = pieces.field_file(field, step, region, rank)
    boundary = pieces.mesh_files(region, rank).boundary

    def read() -> Ends:
        patches = {patch.name: patch for patch in read_patches(boundary) if patch.size}
        halves = [
            c for c in read_cyclics(boundary, rank) if c.half in patches and c.patch == c.half
        ]
        with pieces.open_field(field, step, region, rank) as opened:
            values = {each.half: opened.beside_jump(patches[each.half]) for each in halves}
        ends = {(c.half, c.far_half): (values[c.half], values.get(c.far_half)) for c in halves}
        return {
            pair: np.array([near, far], float)
            for pair, (near, far) in ends.items()
            if near is not None and far is not None and len(near) == len(far)
        }

    return _known.get((file, file.stamp(), boundary.stamp()), read)
