"""Renumbering without sorting, against NumPy's way."""

import numpy as np
import pytest

from vizdask.mesh.sparse import renumber


@pytest.mark.parametrize("shape", [(0,), (1,), (500,), (0, 2), (40, 2)])
@pytest.mark.parametrize("limit", [1, 30, 10_000])
def test_labels_become_places_among_those_in_use(shape, limit):
    labels = np.random.default_rng(limit).integers(limit, size=shape, dtype=np.int32)
    for given in (labels, labels[::-1], labels.T):
        used, places = renumber(given)
        np.testing.assert_array_equal(used, np.unique(given))
        np.testing.assert_array_equal(used[places], given)
