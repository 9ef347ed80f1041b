"""Array types."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Real = np.floating[Any]  # in a kernel, a Python float would widen the arithmetic to 64 bits


def offsets_of(counts: Array) -> Array:
    """Where each row starts, and the last one ends, when rows of these lengths are joined."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def distinct(labels: Array) -> Array:
    """Rising. `np.unique` hashes integers, which takes far longer."""
    rising = np.sort(labels, axis=None)
    return rising.compress(np.append(True, rising[1:] != rising[:-1])[: len(rising)])


def between(rising: Array, start: int, end: int) -> slice:
    """The places of the numbers from `start` up to `end`."""
    # `searchsorted` would first convert all the numbers to the keys' type.
    return slice(bisect_left(rising, start), bisect_left(rising, end))


def joined_ranges(starts: Array, sizes: Array) -> Array:
    """The numbers of all these ranges, one range after another."""
    offsets = offsets_of(sizes)
    return np.asarray(np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1]))


def joined(parts: Sequence[Array]) -> Array:
    """A single part is not copied."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
