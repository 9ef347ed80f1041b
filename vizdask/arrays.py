"""Array types, and the compiler for loops over them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Real = np.floating[Any]  # in a kernel, a Python float would widen the arithmetic to 64 bits
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiles a loop to machine code that runs without the GIL, and caches it on disk."""
    import numba  # slow to import, and planning needs no kernel

    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def offsets_of(counts: Array) -> Array:
    """Where each row starts, and the last one ends, when rows of these lengths are joined."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets
