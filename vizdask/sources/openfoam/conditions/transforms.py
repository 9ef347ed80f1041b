"""Values on slip walls, symmetry planes and wedges, which files do not store."""

import numpy as np

from vizdask._util.arrays import Array

_FULL_TENSOR = {6: [0, 1, 2, 1, 3, 4, 2, 4, 5], 9: list(range(9))}
_STORED_PART = {6: [0, 1, 2, 4, 5, 8], 9: list(range(9))}


def mirrored(inside: Array, normals: Array) -> Array:
    """The mean of each cell's value and its mirror image."""
    if inside.shape[1] == 1:
        return inside
    with np.errstate(over="ignore", invalid="ignore"):
        if inside.shape[1] == 3:
            normals = normals.astype(inside.dtype, copy=False)
            return np.asarray(inside - normals * (inside * normals).sum(axis=1, keepdims=True))
        return np.asarray((inside + _transformed(inside, _mirrors(normals))) / 2)


def projected(inside: Array, normals: Array) -> Array:
    """What remains of each value within its face."""
    if inside.shape[1] == 1:
        return inside
    return _transformed(inside, (np.eye(3) + _mirrors(normals)) / 2)


def turned_to_wedge(inside: Array, normals: Array) -> Array:
    """Each cell's value, turned from the wedge's middle plane, which is a coordinate plane."""
    if inside.shape[1] == 1:
        return inside
    middles = np.rint(normals)  # a wedge is only a few degrees wide
    halfway = middles + normals
    with np.errstate(over="ignore", invalid="ignore"):
        halfway /= np.linalg.norm(halfway, axis=1, keepdims=True)
        return _transformed(inside, _mirrors(halfway) @ _mirrors(middles))


def _mirrors(normals: Array) -> Array:
    return np.asarray(np.eye(3) - 2 * normals[:, :, None] * normals[:, None, :])


def _transformed(values: Array, matrices: Array) -> Array:
    width = values.shape[1]
    if width == 3:
        return np.asarray(np.einsum("nij,nj->ni", matrices, values), values.dtype)
    tensors = matrices @ values[:, _FULL_TENSOR[width]].reshape(-1, 3, 3) @ matrices.swapaxes(1, 2)
    return np.asarray(tensors.reshape(-1, 9)[:, _STORED_PART[width]], values.dtype)
