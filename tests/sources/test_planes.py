"""Rounding is forgiven, and nothing more, wherever a mesh lies."""

import numpy as np
import pytest

from tests.support.formats import lattice
from vizdask.mesh.planes import heights_above, lies_in

NORTH = np.array([0.0, 1.0, 0.0])


@pytest.mark.parametrize("corner", [(0, 0, 0), (4.3e5, 5.4e6, 120), (-1e7, -1e7, 0)])
def test_points_half_a_metre_off_a_plane_are_off_it_in_map_coordinates_too(corner):
    points = lattice((21, 21, 5), corner)
    origin = np.add(corner, (0, 10.5, 0))
    np.testing.assert_allclose(heights_above(points, origin, NORTH), points[:, 1] - origin[1])
    assert not lies_in(points, origin, NORTH).any()


def test_single_precision_does_not_keep_points_off_their_plane():
    points = (lattice((11, 11, 11)) / 10).astype(np.float32).astype(float)
    assert (heights_above(points, 0.3 * NORTH, NORTH) == 0).sum() == 11 * 11
