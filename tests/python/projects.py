"""Small cases whose fields are known everywhere."""

import numpy as np

from tests.support import foam

MID = {"v": {"slice": {"z": 0.5}}}


def plate(path, factor=1.0, times=("1", "2")):
    """The unit cube, with p = factor * (x + t) and U = (y, 1, 0)."""
    fields = {"p": lambda x, y, z, t: factor * (x + t), "U": lambda x, y, z, t: (y, 1, 0)}
    return foam.write_case(path, foam.hexes(6, 6, np.array([0, 1.0])), fields, times)
