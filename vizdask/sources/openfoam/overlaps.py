"""Which faces of one side of a sliding interface have the other side in front of them."""

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel

_EDGE = 1e-4  # of a triangle, so that a ray between two of them hits one


def are_covered(centres: Array, normals: Array, radii: Array, triangles: Array) -> Array:
    """Whether each face's normal meets one of the triangles (count, 3, 3) nearby.

    The sides of a curved interface gape, by less than the size of their faces.
    """
    if not len(triangles):
        return np.zeros(len(centres), bool)
    middles = triangles.mean(axis=1)
    sizes = np.linalg.norm(triangles - middles[:, None], axis=2).max(axis=1)
    axis = int(np.ptp(middles, axis=0).argmax())
    order = middles[:, axis].argsort()
    triangles, middles, sizes = triangles[order], middles[order], sizes[order]
    reach = radii + 2 * sizes.max()
    firsts, ends = (middles[:, axis].searchsorted(centres[:, axis] + r) for r in (-reach, reach))
    return _meet(centres, normals, radii, firsts, ends, triangles, middles, sizes)


@kernel
def _meet(
    centres: Array,
    normals: Array,
    radii: Array,
    firsts: Array,
    ends: Array,
    triangles: Array,
    middles: Array,
    sizes: Array,
) -> Array:
    met = np.zeros(len(centres), np.bool_)
    for face in range(len(centres)):
        for other in range(firsts[face], ends[face]):
            apart = 0.0
            for axis in range(3):
                apart += (middles[other, axis] - centres[face, axis]) ** 2
            gap = max(radii[face], sizes[other]) / 2
            if apart <= (gap + sizes[other]) ** 2 and _hits(
                centres[face], normals[face], triangles[other], gap
            ):
                met[face] = True
                break
    return met


@kernel
def _hits(start: Array, direction: Array, corners: Array, gap: float) -> bool:
    """Cramer's rule for start + t direction = a + u (b - a) + v (c - a)."""
    one, other, arm = corners[1] - corners[0], corners[2] - corners[0], start - corners[0]
    whole = _volume(direction, one, other)
    if whole == 0:
        return False
    u, v = _volume(direction, arm, other) / whole, _volume(direction, one, arm) / whole
    is_near = abs(_volume(arm, one, other) / whole) <= gap
    return is_near and u >= -_EDGE and v >= -_EDGE and u + v <= 1 + _EDGE


@kernel
def _volume(a: Array, b: Array, c: Array) -> float:
    x, y, z = b[1] * c[2] - b[2] * c[1], b[2] * c[0] - b[0] * c[2], b[0] * c[1] - b[1] * c[0]
    return float(a[0] * x + a[1] * y + a[2] * z)
