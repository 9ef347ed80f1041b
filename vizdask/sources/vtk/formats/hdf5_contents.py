"""Reading HDF5 files with h5py, whose complaints become errors that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.vtk.file_format import damaged, mapped
from vizdask.sources.vtk.formats import hdf5

# h5py raises most of Python's exceptions, and a damaged file may have any item in any place.
_FAULTS = (OSError, RuntimeError, LookupError, ValueError, TypeError, AttributeError, OverflowError)
_BEST_COMPRESSION = 1100


def check(path: Path) -> None:
    hdf5.check_size(path)
    with mapped(path) as content:
        if content[:4] != hdf5.SIGNATURE:
            raise damaged(path, "it is not an HDF5 file")


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    import h5py  # slow to import

    check(path)
    try:
        with h5py.File(path, "r", locking=False) as file:  # a lock would stop the solver
            yield file
    except _FAULTS as error:
        raise damaged(path, f'its contents are not as expected: "{error}"') from None


def array_of(item: Any, kinds: str = "fiu") -> Array:
    if item.dtype.kind not in kinds:
        raise TypeError(f"{item.name} has the type {item.dtype}")
    if item.nbytes > _BEST_COMPRESSION * item.file.id.get_filesize():
        raise ValueError(f"{item.name} is larger than the file can hold")
    values = np.asarray(item[()])
    return values.astype(values.dtype.newbyteorder("="), copy=False)
