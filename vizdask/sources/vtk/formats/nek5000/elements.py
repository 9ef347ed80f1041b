"""Spectral elements: their cells, and their values at the points of another order."""

import numpy as np
from numpy.polynomial import legendre

from vizdask._util.arrays import Array
from vizdask.sources.vtk import shapes
from vizdask.sources.vtk.assembly import unstructured_grid
from vizdask.sources.vtk.file_format import Vtk


def at_order(values: Array, shape: tuple[int, ...], is_gauss: bool = False) -> Array:
    """Evaluates each element's polynomial at the Gauss-Lobatto points of this shape."""
    result = values
    for axis, count in enumerate(shape, 2):
        if count > 1:
            known = values.shape[axis]
            nodes = legendre.leggauss(known)[0] if is_gauss else _lobatto(known)
            basis = (legendre.legvander(at, known - 1) for at in (nodes, _lobatto(count)))
            weights = np.linalg.solve(next(basis).T, next(basis).T)
            result = np.moveaxis(np.tensordot(result, weights, (axis, 0)), -1, axis)
    return result.astype(values.dtype)


def _lobatto(count: int) -> Array:
    inner = legendre.Legendre.basis(count - 1).deriv().roots()
    return np.concatenate([[-1], inner.real, [1]])


def by_point(values: Array) -> Array:
    """One row for each point. Vectors in 2D get a third component."""
    components = values.shape[1]
    rows = np.zeros((len(values), *values.shape[2:], 1 if components == 1 else 3), values.dtype)
    rows[..., :components] = np.moveaxis(values, 1, -1)
    return rows.reshape(-1, rows.shape[-1])


def grid_of(positions: Array) -> Vtk:
    """A cell lies between each element's neighbouring points."""
    elements, _, z, y, x = positions.shape
    labels = np.arange(elements * z * y * x).reshape(elements, z, y, x)
    floor = np.array([0, 1, x + 1, x])
    steps = np.concatenate([floor, floor + x * y]) if z > 1 else floor
    corners = labels[:, : max(z - 1, 1), :-1, :-1].reshape(-1, 1) + steps
    types = np.full(len(corners), shapes.HEXAHEDRON if z > 1 else shapes.QUAD, np.uint8)
    sizes = np.full(len(corners), len(steps), np.uint8)
    return unstructured_grid(by_point(positions), types, (sizes, corners.ravel()))
