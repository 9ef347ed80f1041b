"""A quick look at a frame's values, by which blank and frozen movies are found."""

import zlib
from typing import Literal, NamedTuple

import numpy as np

from vizdask._util.arrays import Array

_STRIDE = 251  # a prime, so that it keeps to no column

Spread = Literal["empty", "outside", "uniform", "varied"]


class Impression(NamedTuple):
    spread: Spread
    digest: int
    coverage: float | None


def impression_of(
    samples: Array, limits: tuple[float, float], coverage: float | None
) -> Impression:
    few = np.ascontiguousarray(samples[::_STRIDE])
    spread = _spread(few, limits)
    if spread != "varied":  # it may be small, so look at all of it
        few, spread = samples, _spread(samples, limits)
    return Impression(spread, zlib.crc32(few.data), coverage)


def _spread(samples: Array, limits: tuple[float, float]) -> Spread:
    low, high = (ufunc.reduce(samples, initial=np.nan) for ufunc in (np.fmin, np.fmax))
    if np.isnan(low):
        return "empty"
    if high < limits[0] or low > limits[1]:
        return "outside"
    return "uniform" if low == high else "varied"
