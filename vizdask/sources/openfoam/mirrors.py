"""Values on slip walls and symmetry planes, which files do not store."""

import numpy as np

from vizdask._util.arrays import Array

_FULL_TENSOR = {6: [0, 1, 2, 1, 3, 4, 2, 4, 5], 9: list(range(9))}
_STORED_PART = {6: [0, 1, 2, 4, 5, 8], 9: list(range(9))}


def mirrored(inside: Array, normals: Array) -> Array:
    """The mean of each cell's value and its mirror image."""
    width = inside.shape[1]
    if width == 1:
        return inside
    normals = normals.astype(inside.dtype, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):
        if width == 3:
            return np.asarray(inside - normals * (inside * normals).sum(axis=1, keepdims=True))
        mirrors = np.eye(3) - 2 * normals[:, :, None] * normals[:, None, :]
        tensors = inside[:, _FULL_TENSOR[width]].reshape(-1, 3, 3)
        means = (tensors + mirrors @ tensors @ mirrors) / 2
        return np.asarray(means.reshape(-1, 9)[:, _STORED_PART[width]], inside.dtype)
