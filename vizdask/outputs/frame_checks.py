"""A quick look at a frame's values, by which blank and frozen movies are found."""

import zlib
from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np

from vizdask._util.arrays import Array

_STRIDE = 251  # a prime, so that it keeps to no column

Appearance = Literal["empty", "outside", "uniform", "varied"]
Limits = Sequence[tuple[float, float]]


class Samples(Protocol):
    def __getitem__(self, chosen: slice, /) -> Array: ...


class FrameCheck(NamedTuple):
    appearance: Appearance
    digest: int
    coverage: float | None


def check_frame(samples: Samples, limits: Limits, coverage: float | None) -> FrameCheck:
    """The samples are values, with their legend's limits; or else colours, as integers."""
    few = np.ascontiguousarray(samples[::_STRIDE])
    appearance = _appearance(few, limits)
    if appearance != "varied":  # it may be small, so look at all of it
        appearance = _appearance(few := samples[:], limits)
    return FrameCheck(appearance, zlib.crc32(few.data), coverage)


def _appearance(samples: Array, limits: Limits) -> Appearance:
    if samples.dtype.kind == "u":
        return "empty" if samples.min() == samples.max() else "varied"
    low, high = (ufunc.reduce(samples, initial=np.nan) for ufunc in (np.fmin, np.fmax))
    if np.isnan(low):
        return "empty"
    if any(high < least or low > most for least, most in limits):
        return "outside"
    return "uniform" if low == high else "varied"
