"""A pixel has five samples, no two in one row or column. The first is its centre.

Kernels test a *strip* at once: the samples of three pixels side by side, in a vector of 16.
"""

from typing import NamedTuple

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask._util.simd import Lanes

SAMPLES = np.array([[0.5, 0.5], [0.1, 0.3], [0.3, 0.9], [0.7, 0.1], [0.9, 0.7]], np.float32)
# By a mask of samples: where in its pixel it is evaluated, which is always on what it shows.
PLACES = np.array(
    [
        SAMPLES[[n for n in range(5) if mask >> n & 1] if mask and ~mask & 1 else [0]].mean(axis=0)
        for mask in range(32)
    ]
)
LANES = 16
AT_ONCE = 2_000_000  # fragments

_LANE_PIXELS = np.arange(LANES, dtype=np.float32) // 5
_LANE_X, STRIP_Y = np.vstack([SAMPLES] * 3 + [np.full(2, np.nan, np.float32)]).T.copy()


class Covered(NamedTuple):
    """Fragments, before more is known of them than what they cover."""

    pixels: Array  # int32
    masks: Array  # uint8, a bit for each sample
    numbers: Array  # int32: their triangles or capsules

    @classmethod
    def empty(cls, room: int) -> "Covered":
        room += LANES
        return cls(np.empty(room, np.int32), np.empty(room, np.uint8), np.empty(room, np.int32))

    def first(self, count: int) -> "Covered":
        """Harmless ones follow them in memory, so that a kernel may read whole vectors."""
        for array in self:
            array[count : count + LANES] = 0
        return Covered(*(array[:count] for array in self))


@kernel
def strip_x(column: int, end: int) -> Lanes:
    """Of the strip that starts at this column. NaN from `end` on, so nothing is covered there."""
    columns = simd.load(_LANE_PIXELS, 0, LANES) + column
    return simd.where(columns < end, columns + simd.load(_LANE_X, 0, LANES), np.nan)


@kernel
def places_of(pixels: Lanes, masks: Lanes, width: int) -> tuple[Lanes, Lanes]:
    """Where on screen these fragments are evaluated."""
    rows = simd.astype((simd.astype(pixels, np.float64) + 0.5) * (1 / width), np.int32)
    x, y = simd.columns(PLACES, simd.astype(masks, np.int32), 2)
    return simd.astype(pixels - rows * width, np.float32) + x, simd.astype(rows, np.float32) + y
